"""Tasks between objects, from measured poses through the server to emulated hardware."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

from oath_msgs.msg import ObjectPose
from oath_msgs.srv import Nudge
from oath_ros import names
from oath_sim import Options, retarget_clip
from oath_sim.formats.trajectory_file import save_trajectory
from oath_sim.formats.trial import read_trial
from oath_sim.geometry import to_pose, to_transform
from oath_sim.view.report.trial_page import trial_page

from .lab_trackers import SOURCES, published, report
from .test_server import Served, stamped


def moved(poses, changes):
    """Each of `poses` (K, 7) shifted by its own x and y, and turned on its spot by its own degrees."""
    frames, changes = to_transform(poses), np.array(changes)
    frames[:, :3, :3] = Rotation.from_euler("z", changes[:, 2:], degrees=True).as_matrix() @ frames[:, :3, :3]
    frames[:, :2, 3] += changes[:, :2]
    return to_pose(frames)


def given(**poses):
    return [ObjectPose(object=name.removeprefix("_"), pose=stamped(pose)) for name, pose in poses.items()]


def played(result, start):
    """The recorded trial, which has begun with the objects at `start` (K, 7) and has seen them all."""
    assert result.success, result.reason
    trial = read_trial(Path(result.bag))
    np.testing.assert_allclose(to_transform(trial.object_poses.values[0]), to_transform(start), atol=0.004)
    np.testing.assert_array_equal(trial.object_poses.values[:, 0], trial.object_pose.values)
    assert trial.feedback.poses_heard > 100 * len(start)
    assert next(each for each in trial_page(trial).sections if each.title == "Object error").chart
    return trial


@pytest.fixture(scope="module")
def server(module_launch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    (cell := folder / "cell.yaml").write_text(
        yaml.safe_dump({"trackers": [{"object": "tray", "topic": SOURCES["topic"]}]})
    )
    words = "hardware:=emulated", "confirm:=false", "control:=feedback", f"cell:={cell}", f"record:={folder}"
    return Served(module_launch("trials:=0", *words), folder)


def test_a_bottle_is_poured_into_the_cup_where_each_was_measured(server, scenes):
    # The policy's grasp lets the bottle go 5° from upright, and the machine's timing then decides how long it rocks.
    solved = retarget_clip(scenes / "pour_into.npz", scenes / "objects", options=Options(method="search", draws=0))
    save_trajectory(solved, file := server.folder / "pour_into.npz")
    start = moved(solved.reference.object_poses[0], [(0.04, -0.03, 15), (-0.03, 0.05, -20)])
    trial = played(server.ask(demos=[str(file)], poses=given(cup=start[1], bottle=start[0])), start)

    def spout_over_cup(poses):
        """(2,) when the bottle is tipped furthest."""
        bottle, cup = to_transform(poses[to_transform(poses[:, 0])[:, 2, 2].argmin()])
        return (bottle @ [0, 0, solved.reference.objects[0].vertices[:, 2].max(), 1] - cup[:, 3])[:2]

    assert np.linalg.norm(spout_over_cup(trial.object_poses.values)) < 0.03


def test_two_boxes_are_tidied_into_a_tray_that_its_tracker_has_found(server, solved_scene, scenes, read_bag):
    reference = solved_scene("tidy").reference
    start = moved(reference.object_poses[0], [(-0.02, 0.02, 10), (0.02, -0.03, -15), (0.03, 0.02, 12)])
    scene = SimpleNamespace(camera=lambda: report("topic", to_transform(start[2]), frame="base"))
    with published(server.graph, "topic", scene):
        task = {"demos": [str(scenes / "tidy.npz")], "objects": str(scenes / "objects")}
        result = server.ask(**task, object_pose=stamped(start[0]), poses=given(_1=start[1]))
    trial = played(result, start)
    *boxes, tray = to_transform(trial.object_poses.values[-1])
    *meant, meant_tray = to_transform(reference.object_poses[-1])
    in_tray = [(np.linalg.inv(own) @ each)[:, :3, 3] for own, each in ((tray, boxes), (meant_tray, meant))]
    np.testing.assert_allclose(*in_tray, atol=0.02)
    assert set(trial.feedback.seen_objects) == {0, 1} and "/oath/tracked_pose_2" in read_bag(Path(result.bag))

    def nudged(name):
        request = Nudge.Request(x=0.01, object=name)
        return server.graph.wait(server.graph.client(names.NUDGE, Nudge).call_async(request)).error

    assert not nudged("tray") and "there is no object 'cup'" in nudged("cup")


def test_poses_that_fit_no_object_are_refused_before_any_motion(server, scenes):
    bags, pose = server.bags(), (-0.5, 0.15, 0, 1, 0, 0, 0)
    tidy = {"demos": [str(scenes / "tidy.npz")], "objects": str(scenes / "objects")}
    for fields, words in [
        ({"example": "pour_into", "poses": given(mug=pose)}, "no object 'mug'; there are 0 'bottle', 1 'cup'"),
        ({"example": "pour_into", "poses": given(cup=pose) * 2}, "has 'cup' twice"),
        ({"example": "pour_into", "poses": given(cup=pose, _1=pose)}, "given twice for the cup"),
        ({"example": "pour_into", "poses": given(cup=np.full(7, np.nan))}, "poses: cup: .* not finite"),
        (tidy | {"poses": given(box=pose)}, "'box' names objects 0 and 1"),
    ]:
        for each in fields["poses"]:
            each.pose.header.stamp.sec = each.pose.header.stamp.nanosec = 0  # which means now
        result = server.ask(**fields)
        assert result.cause == "refused" and re.search(words, result.reason), (words, result.reason)
    assert server.bags() == bags and "Traceback" not in server.graph.output
