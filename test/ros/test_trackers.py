"""Poses from TF, from detections and from a topic, in requests and in feedback, against `lab_trackers.py`."""

import contextlib
import time
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
import rclpy
from geometry_msgs.msg import PoseStamped
from scipy.spatial.transform import Rotation

from oath_msgs.action import Perform
from oath_ros import names
from oath_ros.arguments import Arguments
from oath_ros.calibration.fits import Unusable
from oath_ros.calibration.offset import fit_offset, stances
from oath_ros.devices.subscription import take_messages
from oath_ros.fault import Fault
from oath_ros.feedback.pose_gate import PoseGate
from oath_ros.graph import plan_graph
from oath_ros.messages import requests
from oath_ros.messages.detections import detected
from oath_ros.messages.plain import header, pose_from, pose_message
from oath_ros.messages.trackers import Trackers
from oath_ros.nodes.action_client import ThreadSafeActionClient
from oath_ros.nodes.runtime import LATCHED
from oath_ros.nodes.tracked_poses import tracked_poses
from oath_ros.settings import HardwareSettings
from oath_sim.errors import InputError
from oath_sim.formats.trajectory_file import load_trajectory
from oath_sim.geometry import inverse, to_pose, to_transform, transform
from oath_sim.scene.cell import Cell, cell_fingerprint, robot_of
from oath_sim.scene.trackers import LiveTracker

from .conftest import DOMAINS, PATIENT
from .lab import Lab
from .lab_trackers import (
    CAMERA,
    OFFSET,
    SOURCES,
    Wire,
    detection,
    detections,
    kind,
    published,
    report,
    sighted,
    transforms,
)

STANDING = to_transform((-0.5, 0.15, 0, 0.8, 0, 0, 0.6))
HALF_TURN = to_transform((0, 0, 0, 0, 0, 0, 1))
EYE = {"frame": "eye", "pose": to_pose(CAMERA).tolist()}
PLAIN = HardwareSettings(feedback={"request_age": 0.4, "lost_after": 0.05})
CALIBRATED = PLAIN.replace(camera=EYE)
PREFIXED = PLAIN.replace(ros2_control={"arm": {"prefix": "ur_"}})
PATIENCE = {"request_age": 30, "lost_after": 3, "pose_age": 2}  # where a pose is due, on a busy machine


def shifted(x, y=0.0, z=0.0):
    return transform(np.eye(3), [x, y, z])


def tracker(source, name="can"):
    return LiveTracker(object=name, offset=to_pose(OFFSET).tolist(), **{source: SOURCES[source]})


def lab(*listed, settings=CALIBRATED, lacking=()):
    wire = Wire(lacking)
    return wire, Trackers(listed, settings, wire.subscribe)


def requested(trackers, settings=CALIBRATED, example="can", **fields):
    goal = requests.request_goal(Perform.Goal(example=example, **fields), Arguments(), settings, trackers)
    return [to_transform(pose_from(pose)) for pose in (*goal.object_pose, *goal.goal_pose)]


def stamped(matrix, frame, stamp=0):
    return PoseStamped(header=header(stamp, frame), pose=pose_message(to_pose(matrix)))


@pytest.fixture(autouse=True)
def nothing_on_its_way(monkeypatch):
    monkeypatch.setattr(requests, "_TF_WAIT", 0.0)


@pytest.fixture(scope="module")
def stored(format1):
    return load_trajectory(format1 / "success.npz")


@pytest.mark.parametrize("source", SOURCES)
def test_a_request_without_a_pose_takes_its_objects_from_the_tracker(source):
    wire, trackers = lab(tracker(source, "Box"))
    wire.camera = lambda: report(source, sighted(STANDING))
    (pose,) = requested(trackers, CALIBRATED.replace(feedback=PATIENCE), "place")
    np.testing.assert_allclose(pose, STANDING, atol=1e-3)
    assert requested(trackers, example="can") == []
    (stated,) = requested(trackers, example="place", object_pose=stamped(shifted(-0.4), "base"))
    np.testing.assert_allclose(stated, shifted(-0.4))


def test_objects_of_one_name_take_its_trackers_in_order_and_a_stated_pose_comes_first(scenes):
    wire, trackers = lab(tracker("tf", "box"), tracker("topic", "box"))
    task = {"demos": [str(scenes / "tidy.npz")], "objects": str(scenes / "objects")}
    wire.camera = lambda: report("topic", sighted(STANDING))
    request, settings = Perform.Goal(**task), CALIBRATED.replace(feedback=PATIENCE)
    with pytest.raises(InputError, match=r"the pose of 'box' \(number 0\) does not come"):
        requests.request_goal(request, Arguments(), CALIBRATED, trackers)
    request.object_pose = stamped(shifted(-0.4), "base")
    starts, _ = requests.poses_from(requests.request_goal(request, Arguments(), settings, trackers))
    assert list(starts) == [0, "1"]
    np.testing.assert_allclose(to_transform(np.array(list(starts.values()))), [shifted(-0.4), STANDING], atol=1e-3)
    assert trackers.of(["box", "box", "tray"], 2).topic == "oath/tracked_pose_2"


def test_the_launch_gives_each_object_its_pose():
    given = Arguments(example="pour_into", object_pose="1,0,0,1,0,0,0", poses="cup=2,0,0,1,0,0,0; 2 = 3 0 0 1 0 0 0;")
    starts, goal = requests.poses_from(requests.launch_goal(given, given.load_poses()))
    assert {key: pose[0] for key, pose in starts.items()} == {0: 1, "cup": 2, "2": 3} and goal is None
    assert next(each for each in plan_graph(given) if each.name == "session").parameters["poses"] == given.poses


def troubles(source, mesh):
    return {
        "does not come": None,
        "is stale": lambda: report(source, sighted(mesh), age=60),
        "is ambiguous": lambda: report(source, sighted(mesh), sighted(shifted(0.2) @ mesh)),
        "frame 'map'": lambda: report(source, sighted(mesh), frame="map"),
    }


@pytest.mark.parametrize("source", SOURCES)
def test_a_doubtful_pose_refuses_requests_and_feedback_in_one_line(source, stored):
    name = stored.reference.item.name
    for words, camera in troubles(source, to_transform(stored.reference.object_pose[0])).items():
        wire, trackers = lab(tracker(source, name))
        wire.camera, quick = camera, {"request_age": 0.15, "lost_after": 0.015}
        with pytest.raises(InputError, match=f"^trackers: the pose of '{name}' .*{words}.*$"):
            requested(trackers, CALIBRATED.replace(feedback=quick), name)
        time.sleep(0.02)  # for the next image
        with pytest.raises(Fault, match=f"^control:=feedback needs a tracker, .*{words}.*$"):
            PoseGate(
                CALIBRATED.replace(feedback=quick), lambda *which, known=trackers: known.poses(known.of(*which))
            ).find(stored, lambda: None)


@pytest.mark.parametrize("source", SOURCES)
def test_a_repeated_pose_is_frozen_only_from_a_tracker_that_has_shown_noise(source):
    (wire, trackers), settings = lab(tracker(source)), CALIBRATED.replace(feedback={"request_age": 0.4})
    wire.camera = repeating = lambda: report(source, sighted(STANDING, noise=0))
    np.testing.assert_allclose(requested(trackers, settings)[0], STANDING, atol=1e-6)
    sides = iter(np.tile([0.0, 0.001], 1000))
    wire.camera = lambda: report(source, sighted(shifted(next(sides)) @ STANDING, noise=0))
    for _ in range(2):
        requested(trackers, settings)
    wire.camera = repeating
    with pytest.raises(InputError, match="has frozen"):
        requested(trackers, settings)


def test_a_request_is_refused_while_the_tracker_goes_between_two_objects():
    wire, trackers = lab(tracker("tf"))
    sides = iter(np.tile([0.0, 0.2], 1000))
    wire.camera = lambda: report("tf", sighted(shifted(next(sides)) @ STANDING))
    with pytest.raises(InputError, match="follows two things"):
        requested(trackers, CALIBRATED.replace(feedback=PATIENCE))


def test_fast_poses_are_thinned_and_two_bodies_on_one_topic_give_none():
    (wire, trackers), start = lab(tracker("topic")), time.time_ns()

    def heard(milliseconds, x):
        wire.send(SOURCES["topic"], stamped(sighted(shifted(x)), "eye", start + milliseconds * 10**6))
        return [pose.cause if isinstance(pose, Fault) else "pose" for _, _, pose in trackers.poses(trackers.listed[0])]

    assert [heard(when, 0) for when in (0, 5, 10, 20)] == [["pose"], [], [], ["pose"]]
    assert {cause for when in (21, 50, 80) for cause in heard(when, 0.3) + heard(when + 1, 0)} == {"pose_ambiguous"}
    assert heard(400, 0) == ["pose"]


def test_a_detection_is_chosen_by_its_likeliest_class_and_its_score():
    def found(*each, **stated):
        pose = detected(detections(1, *each), LiveTracker(object="can", detections="/output", **stated))[2]
        return pose.cause if isinstance(pose, Fault) else pose[0]

    can, box = detection(shifted(1), ("box", 0.1), ("Can", 0.9)), detection(shifted(2), ("can", 0.3), ("box", 0.7))
    ghost = detection(shifted(3), ("can", 0.2))
    assert (found(box, can), found(can, box, class_id="box"), found(can, ghost, min_score=0.5)) == (1, 2, 1)
    assert (found(can, ghost), found(box), found()) == ("pose_ambiguous", "pose_missing", "pose_missing")
    assert found(detection(shifted(4), ("can", 1.0), box=True)) == found(detection(shifted(4), box=True)) == 4
    assert found(detection(shifted(4), ("", 1.0)), class_id="7") == "pose_missing"
    assert found(detection(np.eye(4), ("can", 1.0))) == "pose_malformed"


def test_tf_leads_to_the_prefixed_base_from_a_frame_that_hangs_from_a_tag():
    wire, trackers = lab(LiveTracker(object="can", tf="can"), settings=PREFIXED)
    fixed = ("ur_base_link", "ur_base", HALF_TURN), ("ur_base_link", "eye", HALF_TURN @ CAMERA)
    wire.send("/tf_static", transforms(0, *fixed, (SOURCES["tf"], "can", OFFSET)))
    assert [pose.cause for _, _, pose in trackers.poses(trackers.listed[0])] == ["pose_missing"]
    wire.send("/tf", *report("tf", sighted(STANDING, noise=0))[1])
    ((_, frame, pose),) = trackers.poses(trackers.listed[0])
    assert frame == "base" and to_transform(pose) == pytest.approx(STANDING) and not trackers.poses(trackers.listed[0])

    given = {"object_pose": stamped(HALF_TURN @ STANDING, "ur_base_link"), "goal_pose": stamped(shifted(0.1), "can")}
    np.testing.assert_allclose(requested(trackers, PREFIXED, **given), [STANDING, STANDING @ shifted(0.1)], atol=1e-9)
    for frame in ("base", "ur_base"):
        assert requested(trackers, PREFIXED, object_pose=stamped(STANDING, frame))[0] == pytest.approx(STANDING)
    wire.send("/tf_static", transforms(0, ("base_link", "base", HALF_TURN)))  # another arm's
    with pytest.raises(InputError, match="'base', which TF does not link to 'ur_base'"):
        requested(trackers, PREFIXED, object_pose=stamped(STANDING, "base"))


def test_a_moving_camera_is_taken_where_it_was_at_the_poses_stamp():
    (wire, trackers), now = lab(settings=PLAIN), time.time_ns()
    turned = transform(Rotation.from_rotvec([0, 0, 1.0]).as_matrix(), [0.4, 0, 0])
    wire.send("/tf", transforms(now, ("base", "tool", np.eye(4))), transforms(now + 10**8, ("base", "tool", turned)))
    pose = trackers.frames.in_base("tool", (1, 0, 0, 1, 0, 0, 0), now + 10**8 // 4)
    assert pose == pytest.approx([0.1 + np.cos(0.25), np.sin(0.25), 0, np.cos(0.125), 0, 0, np.sin(0.125)])
    for stamp in (now - 10**8, now + 2 * 10**8):
        with pytest.raises(Fault, match="no transform from 'base' to 'tool'"):
            trackers.frames.in_base("tool", pose, stamp)
    wire.send("/tf", transforms(now - 60 * 10**9, ("base", "tag", turned)), transforms(now, ("map", "tool", turned)))
    wire.send("/tf_static", transforms(0, ("base", "map", turned)))
    for frame, words in (("tag", "'tag', which is stale"), ("tool", "the parents 'base' and 'map'")):
        with pytest.raises(InputError, match=words):
            requested(
                trackers,
                PLAIN.replace(feedback=PATIENCE),
                object_pose=stamped(np.eye(4), frame, 0 if frame == "tag" else now),
            )


def test_the_calibrated_camera_links_its_own_tree_and_comes_before_tf():
    wire, trackers = lab()
    wire.send("/tf_static", transforms(0, ("rig", "eye", shifted(0.01)), ("rig", "depth", shifted(0.03))))
    for _ in range(2):
        pose = trackers.frames.in_base("depth", (0, 0, 0, 1, 0, 0, 0), 0)
        assert to_transform(pose) == pytest.approx(CAMERA @ shifted(0.02))
        wire.send("/tf_static", transforms(0, ("base", "world", np.eye(4)), ("world", "rig", shifted(1))))


@pytest.mark.parametrize(("source", "package"), [("tf", "tf2_msgs"), ("detections", "vision_msgs")])
def test_a_package_that_is_missing_is_named(source, package):
    with pytest.raises(InputError, match=f"'can' cannot be read .* since {package} is not installed"):
        lab(tracker(source), lacking=[package])[1].check_installed()


def test_our_frames_hang_from_the_prefixed_base(tmp_path):
    PREFIXED.replace(camera=EYE, hand={"address": "hand.invalid"}).save(config := tmp_path / "hardware.yaml")
    given = Arguments(trials=0, hardware="ros2_control", hardware_config=config, rviz=True)
    graph = {process.name: process for process in plan_graph(given)}
    robot = ElementTree.fromstring(graph["robot_state_publisher"].parameters["robot_description"])
    assert {each.get("link") for each in robot.iter("parent")} - {each.get("link") for each in robot.iter("child")} == {
        "ur_base"
    }
    assert graph["rviz2"].arguments[-2:] == ("-f", "ur_base")


def test_the_cell_states_one_tracker_for_each_object(tmp_path):
    (path := tmp_path / "cell.yaml").write_text("trackers:\n  - {object: can, detections: /output, class_id: 007}\n")
    cell = Cell.load(path)
    assert cell.trackers[0].class_id == "007" and cell_fingerprint(cell) == cell_fingerprint(Cell())
    for listed, words in [
        ("[{object: can}]", "exactly one of"),
        ("[{object: can, tf: a, class_id: b}]", "only with detections"),
        ("[{object: can, topic: a b}]", "must name a topic"),
        ("[{object: can, tf: a}, {object: Can, tf: a}]", "stands twice"),
        ("[{object: can, detections: a}, {object: box, detections: a}]", "needs a class_id"),
        ("[{object: can, tf: a, offset: [30, 0, 0, 1, 0, 0, 0]}]", "in metres"),
    ]:
        path.write_text(f"trackers: {listed}")
        with pytest.raises(InputError, match=words):
            Cell.load(path)


def test_quarter_turns_free_the_offset_of_an_error_in_the_spot(stored):
    middle, stands = stances(stored)
    seen = shifted(0.006, -0.004) @ stands @ inverse(OFFSET)
    pose, residual = fit_offset(seen, stands, middle)
    assert to_transform(pose) == pytest.approx(OFFSET) and residual == pytest.approx([0.0072, 0], abs=1e-4)
    for wrong in (seen[[0, 3, 2, 1]], seen[[0, 0, 0, 0]]):  # turned clockwise; not turned
        with pytest.raises(Unusable, match="not turned as asked"):
            fit_offset(wrong, stands, middle)


@pytest.fixture(params=SOURCES)
def source(request):
    """Those that this installation can carry between processes."""
    pytest.importorskip({"tf": "tf2_msgs", "detections": "vision_msgs", "topic": "geometry_msgs"}[request.param])
    return request.param


def test_calibration_saves_the_offset_without_a_robot(launch, source, stored, format1, tmp_path):
    other = LiveTracker(object="other", tf="elsewhere")
    unknown = tracker(source, stored.reference.item.name).replace(offset=(0.5, 0, 0, 1, 0, 0, 0))
    Cell(trackers=[other, unknown]).save(cell := tmp_path / "cell.yaml")
    CALIBRATED.save(config := tmp_path / "hardware.yaml")
    words = "--steps", "offset", "--trajectory", format1 / "success.npz", "--hardware-config", config
    graph, scene = launch(cell, *words, command="oath-calibrate"), SimpleNamespace(camera=lambda: report(source))
    with published(graph, source, scene):
        for stand in stances(stored)[1]:
            scene.camera = lambda stand=stand: report(source, sighted(stand))
            answer = graph.call(names.CALIBRATE)
            assert answer.success, answer.message
    assert "Saved 'offset'" in answer.message and graph.finish() == 0
    kept, found = Cell.load(cell).trackers
    assert kept == other and to_transform(found.offset) == pytest.approx(OFFSET, abs=1e-3)


def test_the_bridge_passes_the_meshs_poses_on_to_the_logger():
    rclpy.init(context=(context := rclpy.Context()), domain_id=next(DOMAINS), args=[])
    try:
        node = rclpy.create_node("bridge", context=context)
        poses = tracked_poses(node, (tracker("topic"),), PREFIXED.replace(camera=EYE))
        mocap = node.create_publisher(PoseStamped, SOURCES["topic"], 1)
        logger = node.create_subscription(PoseStamped, names.TRACKED_POSE, lambda _: None, 10)
        deadline = time.monotonic() + 30
        while not (recorded := list(take_messages(logger))):
            assert time.monotonic() < deadline
            mocap.publish(*report("topic", sighted(STANDING))[1])
            time.sleep(0.02)
            poses(["can"], 0)
    finally:
        context.try_shutdown()
    assert recorded[0].header.frame_id == "ur_base"
    np.testing.assert_allclose(to_transform(pose_from(recorded[0].pose)), STANDING, atol=1e-3)


@pytest.mark.parametrize("source", ["tf", "detections"], indirect=True)
def test_a_server_plays_at_the_tracked_pose_until_a_second_object_shows(launch, source, request, tmp_path, read_bag):
    trajectory, trajectory_file = map(request.getfixturevalue, ("trajectory", "trajectory_file"))  # unless skipped
    controllers = {"arm": {"prefix": "ur_"}, "hand": {"controller": "hand_controller"}}
    settings = HardwareSettings.load(PATIENT).replace(ros2_control=controllers, camera={} if source == "tf" else EYE)
    settings.save(config := tmp_path / "hardware.yaml")
    Cell(trackers=[tracker(source)]).save(cell := tmp_path / "cell.yaml")
    words = f"trajectory:={trajectory_file}", f"cell:={cell}", f"hardware_config:={config}", f"record:={tmp_path}"
    graph = launch(*words, "trials:=0", "hardware:=ros2_control", "control:=feedback", "speed:=0.3")
    if source == "tf":
        fixed = ("ur_base_link", "ur_base", HALF_TURN), ("ur_base_link", "eye", HALF_TURN @ CAMERA)
        graph.node.create_publisher(kind("tf2_msgs/TFMessage"), "/tf_static", LATCHED).publish(transforms(0, *fixed))
    mesh, joints = shifted(0.02) @ to_transform(trajectory.reference.object_pose[0]), robot_of(Cell()).joint_names
    arm, hand = [f"ur_{name}" for name in joints[:6]], list(joints[6:])
    listed = {"forward_position_controller": {"joints": arm}, "hand_controller": {"joints": hand}}
    first = dict(zip(arm + hand, trajectory.grasp.command[0], strict=True))
    doubled = troubles(source, mesh)["is ambiguous"]
    scene, server = SimpleNamespace(camera=doubled), ThreadSafeActionClient(graph.node, Perform, names.PERFORM)

    def ask():
        return graph.wait(server.send_goal_async(Perform.Goal(put_back=False))).get_result_async()

    with contextlib.closing(Lab(graph.domain, first, listed)) as robot, published(graph, source, scene):
        graph.until(server.server_is_ready)
        refused = graph.wait(ask()).result
        assert refused.cause == "refused" and "'can' is ambiguous" in refused.reason
        scene.camera = lambda: report(source, sighted(mesh))
        playing = ask()
        graph.until(lambda: "Press Enter" in graph.output or playing.done())
        assert not any(robot.commands.values()) and graph.call(names.CONFIRM).success, graph.output
        graph.until(lambda: len(robot.commands["hand_controller"]) > 100 or playing.done())
        scene.camera = doubled
        result = graph.wait(playing).result
    assert result.cause == "pose_ambiguous", result.reason
    played = load_trajectory(tmp_path / "trial_0001" / "trajectory.npz").reference.object_pose[0]
    recorded = read_bag(tmp_path / "trial_0001")["/oath/tracked_pose"][0]
    assert recorded.header.frame_id == "ur_base"
    np.testing.assert_allclose(to_transform([played, pose_from(recorded.pose)]), [mesh, mesh], atol=3e-3)
