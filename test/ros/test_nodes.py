"""The services and actions, as a user's own client meets them."""

import os
import signal
import time
from dataclasses import replace

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from rclpy.task import Future

from oath_msgs.action import PlayTask, RetargetTask
from oath_msgs.msg import SafetyState, TaskReference, TaskTrajectory
from oath_msgs.srv import BuildTask
from oath_ros import names
from oath_ros.arguments import Arguments
from oath_ros.benchmarks.processes import session_members
from oath_ros.graph import plan_graph
from oath_ros.messages.plain import pose_message
from oath_ros.messages.tasks import task_reference_message, task_trajectory_from, task_trajectory_message
from oath_ros.nodes.action_client import ThreadSafeActionClient
from oath_ros.nodes.runtime import LATCHED


class Action:
    def __init__(self, graph, kind, name):
        self.graph, self.client = graph, ThreadSafeActionClient(graph.node, kind, name)
        graph.until(self.client.server_is_ready)

    def start(self, goal):
        self.feedback = feedback = []
        return self.graph.wait(self.client.send_goal_async(goal, lambda news: feedback.append(news.feedback)))

    def result(self, handle):
        return self.graph.wait(handle.get_result_async())


@pytest.fixture(scope="module")
def play(module_launch):
    return Action(module_launch("--ros-args", "-p", "speed:=0.9", command="bridge_node"), PlayTask, names.PLAY_TASK)


@pytest.fixture
def slow_goal(trajectory, play):
    assert play.graph.call(names.RESET).success
    return PlayTask.Goal(trajectory=task_trajectory_message(trajectory), speed=0.05)


@pytest.fixture(scope="module")
def retarget(module_launch):
    return Action(module_launch(command="simulation_node"), RetargetTask, names.RETARGET_TASK)


def test_client_builds_retargets_and_plays_a_task_with_its_choice_of_grasp(launch, retarget, play, examples):
    graph = launch(command="reference_node")
    request = BuildTask.Request(demo=str(examples / "place.npz"), objects=str(examples / "objects"))
    built = graph.wait(graph.client(names.BUILD_TASK, BuildTask).call_async(request))
    assert built.error == ""
    heard = graph.listen(TaskReference, names.TASK_REFERENCE, LATCHED)  # a late subscriber
    assert graph.until(lambda: heard)[0].joints == built.reference.joints

    latched = retarget.graph.listen(TaskTrajectory, names.TASK_TRAJECTORY, LATCHED)
    solved = retarget.result(retarget.start(RetargetTask.Goal(reference=built.reference, grasp="any"))).result
    assert solved.trajectory.grasp.verdict.success, solved.error
    assert not task_trajectory_from(solved.trajectory).reference.same_grasp and RetargetTask.Goal().grasp == "shown"
    assert retarget.graph.until(lambda: latched)[0].grasp.verdict.rest_error < 0.02

    ending = play.result(play.start(PlayTask.Goal(trajectory=solved.trajectory))).result.outcome
    assert ending.outcome.success and ending.outcome.object_arrived and 0 < ending.path_error < 0.05


def test_simulation_node_moves_a_trajectory_publishes_it_and_names_each_refusal(retarget, trajectory):
    def at(*shift):
        pose = pose_message(np.add(trajectory.reference.object_pose[0], (*shift, 0, 0, 0, 0)))
        goal = RetargetTask.Goal(trajectory=[task_trajectory_message(trajectory)], object_pose=[pose], draws=0)
        return retarget.result(retarget.start(goal)).result

    heard = retarget.graph.listen(TaskReference, names.TASK_REFERENCE, LATCHED)
    moved = at(0.04, 0, 0)
    assert moved.reused and moved.trajectory.grasp.verdict.success, moved.error
    start = moved.trajectory.reference.object_poses[0]
    assert start.position.x == pytest.approx(trajectory.reference.object_pose[0, 0] + 0.04, abs=1e-3)
    retarget.graph.until(lambda: heard and heard[-1].object_poses[0] == start)
    assert (at(0, 0, 0.1).cause, at(3, 0, 0).cause) == ("bad_input", "refused")


def test_retargeting_reports_progress_and_can_be_cancelled(retarget, trajectory):
    hopeless = replace(trajectory.reference, objects=(replace(trajectory.reference.item, mass=3.0, friction=0.01),))
    handle = retarget.start(
        RetargetTask.Goal(reference=task_reference_message(hopeless, trajectory.cell), method="search")
    )
    assert retarget.graph.until(lambda: retarget.feedback)[0].stage == "search"
    handle.cancel_goal_async()
    assert retarget.result(handle).status == GoalStatus.STATUS_CANCELED

    ended = retarget.result(retarget.start(RetargetTask.Goal()))
    assert ended.status == GoalStatus.STATUS_ABORTED and "needs points" in ended.result.error


def test_no_answer_is_lost_that_comes_before_its_request_is_noted(retarget, monkeypatch):
    def late():
        time.sleep(0.3)
        return Future()

    monkeypatch.setattr("rclpy.action.client.Future", late)  # which rclpy makes between sending and noting
    handle = retarget.start(RetargetTask.Goal())
    assert retarget.result(handle).status == GoalStatus.STATUS_ABORTED
    assert not retarget.graph.wait(handle.cancel_goal_async()).goals_canceling


@pytest.mark.parametrize("cause", ["cancelled", "stop_requested"])
def test_stop_is_latched_until_reset(play, slow_goal, cause):
    graph, handle = play.graph, play.start(slow_goal)
    graph.until(lambda: play.feedback)
    assert not play.start(slow_goal).accepted and not graph.call(names.RESET).success
    handle.cancel_goal_async() if cause == "cancelled" else graph.call(names.STOP)
    ended = play.result(handle)
    assert ended.status == (GoalStatus.STATUS_CANCELED if cause == "cancelled" else GoalStatus.STATUS_ABORTED)
    assert ended.result.outcome.outcome.cause == cause

    assert "latched" in play.result(play.start(slow_goal)).result.outcome.outcome.reason
    states = graph.listen(SafetyState, names.SAFETY, LATCHED)
    graph.until(lambda: states and (states[-1].state, states[-1].cause) == ("stopped", cause))
    assert graph.call(names.RESET).success and not graph.call(names.CONFIRM).success
    graph.until(lambda: states[-1].state == "idle")


def test_launchs_speed_caps_every_goal(play, trajectory):
    (bridge,) = (each for each in plan_graph(Arguments(trials=0, speed=0.9)) if each.name == "bridge")
    assert bridge.parameters["speed"] == 0.9  # as the fixture's has it
    goal = PlayTask.Goal(trajectory=task_trajectory_message(trajectory), speed=1.0, put_back=False)
    outcome = play.result(play.start(goal)).result.outcome.outcome
    assert outcome.success and outcome.speed == 0.9 and outcome.planned_duration > trajectory.duration / 0.9 + 0.5


def test_refusal_lists_its_reasons(play, slow_goal):
    slow_goal.speed, slow_goal.trajectory.grasp.verdict.success = 0.0, False
    outcome = play.result(play.start(slow_goal)).result.outcome.outcome
    assert (outcome.success, outcome.cause, len(outcome.reason.splitlines())) == (False, "refused", 2)


def test_damaged_goal_is_refused_in_one_line(play, slow_goal):
    slow_goal.trajectory.reference.object.mass = float("nan")
    outcome = play.result(play.start(slow_goal)).result.outcome.outcome
    assert outcome.cause == "refused" and "object_mass" in outcome.reason and "\n" not in outcome.reason
    assert "Traceback" not in play.graph.output


def test_player_ends_with_a_killed_bridge(play, slow_goal):
    play.start(slow_goal)
    play.graph.until(lambda: play.feedback)
    assert len(session_members(play.graph.process.pid)) == 2
    os.kill(play.graph.process.pid, signal.SIGKILL)
    play.graph.until(lambda: not session_members(play.graph.process.pid))
