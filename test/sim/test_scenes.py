"""Tasks between several objects, from the file to the verdict."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull

import oath_sim
from oath_sim.demos.demonstration import load_demonstration
from oath_sim.geometry import apply, inverse, to_transform
from oath_sim.learning.environment import Environment
from oath_sim.physics.replay import with_wait
from oath_sim.reference.carries import find_carries
from oath_sim.reference.cleaning import clean
from oath_sim.retarget.pipeline import prepare
from oath_sim.scene.objects.exact_cut import exact_parts
from oath_sim.scene.objects.folder import load_objects
from oath_sim.verdict.rule import Judgement
from oath_sim.verdict.verification import Verifier

CELL, QUICK = oath_sim.Cell(), oath_sim.Options(draws=0)


def cleaned(demo, scenes, mirror=False):
    objects = load_objects(scenes / "objects", demo.object_names)
    return clean(demo, objects, CELL, mirror), objects


def failure(trajectory, change):
    """Of its own replay, after `change(poses)`."""
    change(poses := with_wait(trajectory.grasp.object_poses.swapaxes(0, 1)).swapaxes(0, 1).copy())
    return Judgement(trajectory.reference, CELL, poses, with_wait(trajectory.grasp.forces)).failure


@pytest.mark.parametrize(
    ("name", "number", "start", "end"),
    [("stack", 0, 0, 0.06), ("unstack", 1, 0.06, 0), ("tidy", 0, 0, 0.005), ("tidy", 1, 0, 0.005)],
)
def test_an_object_is_taken_from_and_left_on_or_in_another(solved_scene, name, number, start, end):
    result = solved_scene(name)
    obj, poses = result.reference.objects[number], result.grasp.object_poses
    np.testing.assert_allclose(obj.lowest(to_transform(poses[[0, -1], number])), [start, end], atol=1e-3)
    assert np.linalg.norm(poses[-1, number, :2] - poses[0, number, :2]) > 0.2
    still = set(range(poses.shape[1])) - set(result.reference.handled)
    assert np.ptp(poses[:, list(still), :3], axis=0).max() < 0.002


def test_the_spout_goes_over_the_cup(solved_scene):
    result = solved_scene("pour_into")
    frames = to_transform(result.grasp.object_poses)
    tipped = frames[:, 0, 2, 2].argmin()
    spout, cup = apply(frames[tipped, 0], np.array([[0, 0, 0.21]]))[0], frames[tipped, 1, :3, 3]
    assert np.linalg.norm((spout - cup)[:2]) < 0.03 and 0.1 < spout[2] < 0.17
    assert 0 < result.grasp.verdict.target_error < 0.025


def test_what_lies_on_an_object_goes_along(solved_scene):
    result = solved_scene("lidded")
    assert result.reference.handled == (0,)
    for poses in (result.reference.object_poses, result.grasp.object_poses):
        np.testing.assert_allclose(poses[-1, 1, :3] - poses[-1, 0, :3], [0, 0, 0.125], atol=3e-3)


def test_a_file_holds_every_object_in_the_demonstrations_order(solved_scene, tmp_path):
    result = solved_scene("unstack")
    oath_sim.save_trajectory(result, path := tmp_path / "scene.npz")
    arrays, stored = np.load(path), oath_sim.load_trajectory(path)
    assert arrays["object_names"].tolist() == ["stand", "box"] and arrays["handled_objects"].tolist() == [1]
    assert (arrays["object_name"], arrays["object_mass"], arrays["object_1_mass"]) == ("stand", 0.4, 0.15)
    np.testing.assert_array_equal(arrays["object_poses"][:, 0], arrays["object_pose"])
    np.testing.assert_array_equal(stored.reference.recording.object_poses, result.reference.recording.object_poses)
    again = stored.replayed()
    assert again.success
    np.testing.assert_allclose(again.grasp.object_poses, result.grasp.object_poses, atol=1e-9)


def test_the_verdict_names_an_object_that_should_have_stayed(solved_scene):
    result = solved_scene("pour_into")

    def shifted(metres):
        return lambda poses: np.add(poses[93:, 1, 0], metres, out=poses[93:, 1, 0])

    def knocked(poses):
        poses[93:, 1, 3:] = np.sqrt([0.5, 0.5, 0, 0])

    assert failure(result, shifted(0.009)) is None
    assert failure(result, shifted(0.012)).reason == "the cup was moved by 12 mm at 3.1 s"
    assert failure(result, knocked).reason == "the cup was knocked over at 3.1 s"


def test_a_pour_beside_the_cup_fails_although_it_is_within_the_paths_tolerance(solved_scene):
    result = solved_scene("pour_into")

    def aside(metres):
        def change(poses):
            frames = to_transform(poses[:, 0])
            tipped, axis = np.clip((1 - frames[:, 2, 2]) * 2, 0, 1), frames[frames[:, 2, 2].argmin(), :2, 2]
            poses[:, 0, :2] += np.outer(tipped * metres, [-axis[1], axis[0]])

        return change

    assert failure(result, aside(0.008)) is None
    missed = failure(result, aside(0.038))
    assert missed.cause == "off_target" and "the bottle is" in missed.reason and "by the cup" in missed.reason


def test_one_matching_serves_all_objects_so_their_order_counts(solved_scene):
    result = solved_scene("tidy")
    split = result.reference.grasps[1].start

    def second_first(poses):
        poses[:, 1] = poses[np.minimum(np.arange(len(poses)) + split, len(poses) - 1), 1]

    assert failure(result, lambda poses: None) is None
    assert "the box (number 1)" in failure(result, second_first).reason


def test_the_arm_may_touch_no_object(solved_scene):
    result = solved_scene("stack")
    poses = result.reference.object_poses.copy()
    poses[:, 1, :3] = 0.14, 0, 0
    verdict = Verifier(replace(result.reference, object_poses=poses), CELL).verify(result.grasp.command).verdict
    assert verdict.cause == "collision" and verdict.hazard and "hits the stand" in verdict.reason


@pytest.mark.parametrize("method", ["search", "policy"])
def test_a_robot_without_weights_takes_the_objects_in_turn(scenes, method):
    cell, options = oath_sim.Cell(robot={"arm": "ur10e"}), replace(QUICK, method=method)
    result = oath_sim.retarget_clip(scenes / "tidy.npz", scenes / "objects", cell, options)
    assert result.success and result.reference.handled == (0, 1), result.grasp.verdict.reason


def test_a_set_down_on_an_obstacle_is_placed_over_it(scenes, tmp_path):
    load_demonstration(scenes / "stack.npz").only(0).save(clip := tmp_path / "shelf.npz")
    with pytest.raises(oath_sim.InputError, match="6 cm above the table, where it has no support"):
        prepare(clip, scenes / "objects", CELL)
    cell = oath_sim.Cell(
        obstacles=[{"name": "block", "box": [0.14, 0.14, 0.06], "pose": [0.1, -0.5, 0.03, 1, 0, 0, 0]}]
    )
    result = oath_sim.retarget_clip(clip, scenes / "objects", cell, QUICK)
    assert result.success, result.grasp.verdict.reason
    np.testing.assert_allclose(result.grasp.object_pose[-1, :3], [0.1, -0.5, 0.06], atol=0.015)
    with pytest.raises(oath_sim.InputError, match="no obstacle stands where"):
        prepare(clip, scenes / "objects", cell.replace(placement={"x": -0.5, "y": 0.2}))


def test_a_left_hands_scene_is_mirrored_as_a_whole(scenes):
    demo, flip = load_demonstration(scenes / "stack.npz"), np.array([-1, 1, 1, 1, 1, -1, -1])
    left = replace(demo, side="left", hand_joints=demo.hand_joints * flip[:3])
    tracks, objects = cleaned(left.with_objects([(name, pose * flip) for name, pose in demo.objects]), scenes, True)
    box, stand = (each.recording[-1, :3, 3] for each in tracks)
    np.testing.assert_allclose(box - stand, [0, 0, 0.06], atol=2e-3)
    assert [carry.left is not None for carry in find_carries(tracks, objects)] == [True]


def test_a_convention_that_one_object_betrays_is_undone_for_all(scenes):
    demo = load_demonstration(scenes / "pour_into.npz")
    swapped = demo.with_objects([(name, pose[:, [0, 1, 2, 4, 5, 6, 3]]) for name, pose in demo.objects])
    for ours, theirs in zip(cleaned(swapped, scenes)[0], cleaned(demo, scenes)[0], strict=True):
        np.testing.assert_allclose(ours.recording, theirs.recording, atol=1e-6)


def test_an_object_that_is_hidden_at_rest_stays_there(scenes):
    demo = load_demonstration(scenes / "pour_into.npz")
    cup = demo.objects[1].pose.copy()
    cup[:20] = cup[80:150] = np.nan
    ours, theirs = cleaned(replace(demo, others=[("cup", cup)]), scenes)[0], cleaned(demo, scenes)[0]
    np.testing.assert_allclose(ours[1].recording, theirs[1].recording, atol=1e-9)
    assert "the cup is hidden in 90 frames" in ours[0].findings[0].detail


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda a: a | {"object_name": ["bottle", "jug"]}, "has no mesh 'jug'"),
        (lambda a: a | {"object_name": ["bottle"]}, "but 'object_name' lists 1"),
        (lambda a: a | {"object_name": ["bottle"] + ["cup"] * 8}, "lists 9 objects; a demonstration holds 1 to 8"),
        (lambda a: a | {"second_hand_joints": a["hand_joints"]}, "shows two hands"),
        (lambda a: a | {"object_quat_wxyz": a["object_quat_wxyz"] * [[1], [2]]}, "the cup's quaternion has the length"),
        (
            lambda a: a | {"object_name": ["bottle", "can"], "object_pos": a["object_pos"] + [[0, 0, 0], [0.2, 0, 0]]},
            "the bottle and the can start inside each other",
        ),
    ],
)
def test_bad_input_gets_one_line_with_the_cause(oath, scenes, tmp_path, change, cause):
    np.savez(clip := tmp_path / "bad.npz", **change(dict(np.load(scenes / "pour_into.npz"))))
    status, _, error = oath("retarget", clip, "--objects", scenes / "objects", "--out", tmp_path / "out")
    assert status == 2 and cause in error and error.count("\n") == 1


def test_an_object_that_moves_apart_from_the_handled_one_is_refused(scenes):
    demo = load_demonstration(scenes / "pour_into.npz")
    cup = demo.objects[1].pose.copy()
    cup[:, 1] += 0.15 * np.clip((np.arange(len(cup)) - 80) / 30, 0, 1)
    with pytest.raises(oath_sim.InputError, match=r"the cup moves at 2.\d s, while the hand has the bottle"):
        find_carries(*cleaned(replace(demo, others=[("cup", cup)]), scenes))


def test_one_object_in_the_shapes_for_several_is_the_same_demonstration(examples, tmp_path):
    arrays = dict(np.load(examples / "can.npz"))
    wide = {key: arrays[key][:, None] for key in ("object_pos", "object_quat_wxyz")}
    np.savez(tmp_path / "can.npz", **arrays | wide | {"object_name": ["can"]})
    ours, theirs = load_demonstration(tmp_path / "can.npz"), load_demonstration(examples / "can.npz")
    assert ours.object_names == ["can"] and np.array_equal(ours.object_pose, theirs.object_pose)


@pytest.mark.parametrize("name", ["tray", "cup", "stand"])
def test_a_simple_hollow_mesh_is_cut_exactly(scenes, name):
    mesh = trimesh.load_mesh(scenes / "objects" / f"{name}.obj")
    parts, points = exact_parts(mesh, 32), np.random.default_rng(0).uniform(*mesh.bounds, (400, 3))
    planes = [ConvexHull(part).equations for part in parts]
    inside = np.sum([(points @ each[:, :3].T + each[:, 3] < 0).all(axis=1) for each in planes], axis=0)
    corners = mesh.triangles - points[:, None, None]
    first, second, third = np.moveaxis(corners / np.linalg.norm(corners, axis=3, keepdims=True), 2, 0)
    dots = 1 + np.vecdot(first, second) + np.vecdot(second, third) + np.vecdot(third, first)
    winding = np.arctan2(np.vecdot(first, np.cross(second, third)), dots).sum(axis=1) / (2 * np.pi)
    np.testing.assert_array_equal(inside, winding.round())
    assert len(parts) == 1 or exact_parts(mesh, len(parts) - 1) is None


def test_training_takes_each_grasp_among_the_other_objects(solved_scene, references, recipe):
    scenes = [solved_scene(name).reference for name in ("unstack", "tidy")]
    environment = Environment([*scenes, references[0]], recipe.replace(environments=64), CELL, 1, 0)
    for _ in range(2):
        step = environment.step(np.zeros((64, 26)))
    at = environment.commander.context(environment.simulator.state())
    assert (
        not step.forfeit.any()
        and len(np.unique(np.hstack([at.now.object_position, at.now.mass]).round(3), axis=0)) == 4
    )
    np.testing.assert_allclose(at.state.object_position, at.now.object_position, atol=0.012)


def test_a_hand_that_leaves_a_stacked_object_without_opening_is_no_drift(scenes):
    demo = load_demonstration(scenes / "stack.npz")
    heights, frames = demo.object_pose[:, 2], np.arange(len(demo.times))
    lifted, landed = (heights > 0.03).argmax(), np.flatnonzero(np.abs(np.diff(heights)) > 1e-5).max()
    held = apply(inverse(to_transform(demo.object_pose[lifted])), demo.hand_joints[lifted])
    slid = np.outer(0.045 * np.clip((frames - lifted - 10) / 20, 0, 1), [1, 0, 0])
    away = np.outer(0.4 * np.clip((frames - landed - 3) / 25, 0, 1), [0, 0, 1])
    hand = apply(to_transform(demo.object_pose), held + (slid + away)[:, None])
    hand[:lifted] = demo.hand_joints[:lifted]
    (carry,) = find_carries(*cleaned(replace(demo, hand_joints=hand), scenes))
    assert carry.left is not None
