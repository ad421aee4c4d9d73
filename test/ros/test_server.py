"""`trials:=0`, as a lab's own client meets it."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState

from oath_msgs.action import Perform
from oath_msgs.msg import PlayerClock, SafetyState
from oath_msgs.srv import Nudge
from oath_ros import names
from oath_ros.messages.plain import header, nanoseconds, pose_message
from oath_ros.messages.tasks import task_trajectory_from, task_trajectory_message
from oath_ros.nodes.action_client import ThreadSafeActionClient
from oath_ros.nodes.runtime import LATCHED
from oath_sim.formats.trajectory_file import load_trajectory, trajectory_arrays
from oath_sim.formats.trial import read_trial
from oath_sim.geometry import inverse, to_pose, to_transform
from oath_sim.view.report.trial_page import trial_page

from .lab_trackers import SOURCES, published, report

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "ros.md"
CAMERA = (0.2, 0.1, 0.9, 0.0, 0.6, 0.8, 0.0)
POST = {"name": "post", "box": [0.1, 0.1, 0.3], "pose": [0.5, 0.3, 0.15, 1, 0, 0, 0]}
MOCAP = {"object": "bottle", "topic": SOURCES["topic"]}
UPRIGHT = (-0.5, 0.15, 0, 1, 0, 0, 0)


def stamped(pose=UPRIGHT, frame="base", age=0.0):
    return PoseStamped(header=header(time.time_ns() - round(age * 1e9), frame), pose=pose_message(pose))


class Served:
    def __init__(self, graph, folder):
        self.graph, self.folder = graph, folder
        self.client = ThreadSafeActionClient(graph.node, Perform, names.PERFORM)
        graph.until(self.client.server_is_ready)

    def start(self, **fields):
        self.feedback = feedback = []
        sent = self.client.send_goal_async(Perform.Goal(**fields), lambda heard: feedback.append(heard.feedback))
        return self.graph.wait(sent)

    def end(self, handle):
        return self.graph.wait(handle.get_result_async())

    def ask(self, **fields):
        return self.end(self.start(**fields)).result

    def bags(self):
        return sorted(self.folder.glob("trial_*"))


@pytest.fixture(scope="module")
def server(module_launch, tmp_path_factory, patient_config):
    folder = tmp_path_factory.mktemp("server")
    settings = yaml.safe_load(patient_config.read_text()) | {"camera": {"frame": "eye", "pose": list(CAMERA)}}
    (folder / "hardware.yaml").write_text(yaml.safe_dump(settings))
    (folder / "cell.yaml").write_text(yaml.safe_dump({"obstacles": [POST], "trackers": [MOCAP]}))
    files = f"hardware_config:={folder / 'hardware.yaml'}", f"cell:={folder / 'cell.yaml'}", f"record:={folder}"
    return Served(module_launch("trials:=0", "method:=search", *files), folder)


@pytest.fixture(scope="module")
def placed(server):
    """The trajectory file of the first request, which the manual's client makes."""
    states = server.graph.listen(JointState, names.JOINT_STATES)
    server.graph.until(lambda: len(states) > 5)
    assert len(states[-1].position) == 26 and not server.bags()
    (client,) = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    assert len(list(filter(None, client.splitlines()))) <= 20
    environment = server.graph.environment | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    done = subprocess.run([sys.executable, "-c", client], env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0 and "the object arrived" in done.stdout, done.stdout + done.stderr
    return Path(done.stdout.split()[-1]) / "trajectory.npz"


def test_client_of_the_manual_plays_at_its_pose(placed):
    np.testing.assert_allclose(load_trajectory(placed).reference.object_pose[0], UPRIGHT, atol=2e-3)


def test_solved_task_is_moved_to_a_cameras_pose_and_a_goal(server, placed, read_bag):
    first = load_trajectory(placed).reference.object_pose
    start, goal = first[0] + (0.04, -0.03, 0, 0, 0, 0, 0), first[-1] + (-0.02, 0.04, 0, 0, 0, 0, 0)
    seen = stamped(to_pose(inverse(to_transform(CAMERA)) @ to_transform(start)), "eye")
    result = server.ask(example="place", object_pose=seen, goal_pose=stamped(goal, age=100))
    assert result.success and result.reused and result.name == "place", result.reason
    played = load_trajectory(Path(result.bag) / "trajectory.npz")
    np.testing.assert_allclose(played.grasp.object_pose[[0, -1], :3], [start[:3], goal[:3]], atol=0.01)
    assert {"planning", "grasp"} <= {each.phase for each in server.feedback}
    bag = read_bag(Path(result.bag))
    assert len(bag["/joint_states"]) == len(bag["/oath/joint_commands"])  # none of the idle ones

    assert played.cell.obstacles and played.reference.recording.goal_pose is not None
    np.testing.assert_equal(
        trajectory_arrays(task_trajectory_from(task_trajectory_message(played))), trajectory_arrays(played)
    )


def test_bad_requests_are_refused_with_their_cause_before_any_motion(server, placed, examples, trajectory_file):
    def at(*pose, **how):
        return lambda: {"example": "place", "object_pose": stamped(pose or UPRIGHT, **how)}

    bags, lifts = server.bags(), [str(examples / "can.npz"), str(examples / "box.npz")]
    for fields, words in [
        (at(frame="map"), "object_pose: is in the unknown frame 'map'; use 'base' or 'eye'"),
        (at(frame=""), "names no frame"),
        (at(age=60), "is stale"),
        (at(age=-60), "in the future"),
        (at(np.nan, 0, 0, 1, 0, 0, 0), "not finite"),
        (at(-0.5, 0, 0, 0, 0, 0, 0), "quaternion"),
        (at(-500, 0, 0, 1, 0, 0, 0), "metres"),
        (at(-0.5, 0, 0.1, 1, 0, 0, 0), "floats"),
        (at(-2, 0, 0, 1, 0, 0, 0), "reach"),
        (at(0.5, 0.3, 0, 1, 0, 0, 0), "post"),
        (lambda: {"example": "place", "goal_pose": stamped(frame="base_link")}, "goal_pose: .* turned by 180°"),
        (lambda: {"example": "place", "speed": np.nan}, "speed"),
        (lambda: {"example": "place", "grasp": "best"}, "grasp: must be shown or any"),
        (dict, "needs demos, example or trajectory"),
        (lambda: {"example": "place", "demos": ["a.npz"]}, "both demos and example"),
        (lambda: {"demos": [str(placed), "missing.npz"]}, "missing.npz"),
        (lambda: {"demos": lifts}, "needs `objects`"),
        (lambda: {"demos": lifts, "objects": str(examples / "objects")}, "different objects"),
        (lambda: {"demos": [str(trajectory_file)], "mass": 1.0}, "solved already"),
    ]:
        result = server.ask(**fields())
        assert result.cause == "refused" and re.search(words, result.reason), (words, result.reason)
        assert not result.success and np.isnan(result.outcome.outcome.duration)
    assert server.bags() == bags and "Traceback" not in server.graph.output


def test_a_request_without_a_pose_asks_the_cells_tracker(server):
    two = to_transform([UPRIGHT, CAMERA])
    with published(server.graph, "topic", SimpleNamespace(camera=lambda: report("topic", *two))):
        result = server.ask(example="bottle")
    assert result.cause == "refused" and "the pose of 'bottle' is ambiguous" in result.reason


def test_busy_server_refuses_and_a_cancel_stops_until_reset(server, placed):
    graph, message = server.graph, task_trajectory_message(load_trajectory(placed))
    handle, feedback = server.start(trajectory=[message], speed=0.05), server.feedback
    graph.until(lambda: feedback and feedback[-1].phase != "planning")
    assert server.ask(example="place").cause == "busy"
    handle.cancel_goal_async()
    ended = server.end(handle)
    assert (ended.status, ended.result.cause) == (GoalStatus.STATUS_CANCELED, "cancelled")
    assert read_trial(Path(ended.result.bag)).outcome["cause"] == "cancelled"
    assert "latched" in server.ask(example="place").reason and graph.call(names.RESET).success

    handle = server.start(example="can", mass=3.0, friction=0.01)
    graph.until(lambda: server.feedback)
    handle.cancel_goal_async()
    assert "before any motion" in server.end(handle).result.reason
    states, joints = graph.listen(SafetyState, names.SAFETY, LATCHED), graph.listen(JointState, names.JOINT_STATES)
    graph.until(lambda: states and states[-1].state == "idle" and joints)


def test_emulated_task_with_feedback_plays_twice_and_stops_with_its_controller(launch, placed, tmp_path):
    """The task ends with a release, so the second approach starts from the withdrawal."""
    start = load_trajectory(placed).reference.object_pose[0] + (0.02, 0, 0, 0, 0, 0, 0)
    words = f"trajectory:={placed}", f"object_pose:={','.join(map(str, start))}", f"record:={tmp_path}", "trials:=2"
    graph = launch(*words, "hardware:=emulated", "confirm:=false", "control:=feedback", "nudge:=0,0.025")
    clock = graph.listen(PlayerClock, names.CLOCK, 1)
    assert "in metres" in graph.wait(graph.client(names.NUDGE, Nudge).call_async(Nudge.Request(x=25.0))).error
    graph.until(lambda: clock)
    controller = graph.pid_of("feedback.controller_process")
    graph.until((tmp_path / "trial_0002").exists)
    second = time.time_ns()  # its first tick is heard at once; on a busy machine later ones come when it is over
    graph.until(lambda: nanoseconds(clock[-1].header.stamp) > second)
    os.kill(controller, signal.SIGKILL)
    assert graph.finish() == 1 and "Trial 2 of 2 failed (controller_process_crashed)" in graph.output

    trial = read_trial(tmp_path / "trial_0001")
    assert trial.outcome["success"], graph.output
    np.testing.assert_allclose(trial.feedback.seen.values[0, :2], np.add(start[:2], (0, 0.025)), atol=0.012)
    assert trial.feedback.poses_heard > 100 and trial.feedback.shift.values.max() > 0.02
    assert {"Corrections", "Tracked object"} <= {section.title for section in trial_page(trial).sections}
