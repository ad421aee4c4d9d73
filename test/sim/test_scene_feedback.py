"""`Controller` among several objects, each of which may stand off its plan."""

from dataclasses import replace

import numpy as np
import pytest

from oath_sim.control.controller import Controller
from oath_sim.control.nominal import nominal_trajectory
from oath_sim.errors import InputError
from oath_sim.geometry import to_transform
from oath_sim.learning.closed_loop import ClosedLoop, disturbed_draw
from oath_sim.motion.limits import breaches, cell_limits
from oath_sim.physics.perturbation import NOMINAL
from oath_sim.physics.pose_tracker import PoseTracker
from oath_sim.physics.stepped_world import SteppedWorld
from oath_sim.scene.collisions import CollisionChecker
from oath_sim.scene.objects.proximity import nearest_points
from oath_sim.verdict.targets import targets_of
from oath_sim.verdict.verification import Verifier

ON_ITS_SIDE = (0.5**0.5, 0.5**0.5, 0, 0)


class Hidden:
    def report(self, pose):
        return None


def shifted_loop(trajectory, shifts, hidden=()):
    """In the verification world, with each object that far (K, 2) from its plan."""
    reference, plan = trajectory.reference, nominal_trajectory(trajectory)
    verifier, world = Verifier(reference, trajectory.cell), NOMINAL.draw(1, np.random.default_rng(0), plan.robot)
    trackers = [Hidden() if n in hidden else PoseTracker(np.random.default_rng(n)) for n in range(len(shifts))]
    loop = ClosedLoop(Controller(plan), verifier, world, trackers)
    start = reference.object_poses[0] + np.pad(shifts, [(0, 0), (0, 5)])
    loop.world = SteppedWorld(verifier.model, world, plan.command[0], start)
    return loop


def followed(trajectory, changed):
    """The controller and its targets, for objects that go as planned. `changed` gives other poses by number."""
    controller, sent = Controller(trajectory, delay=0), [trajectory.grasp.command[0]]
    while not controller.done:
        poses = [changed.get(n, pose) for n, pose in enumerate(trajectory.grasp.object_poses[round(controller.row)])]
        sent.append(controller.step(sent[-1], 0 * sent[-1], poses))
    assert not breaches(np.array(sent), cell_limits(trajectory.cell))
    return controller, np.array(sent)


def test_a_box_is_stacked_where_its_stand_is_seen(solved_scene):
    stack, shifts = solved_scene("stack"), [(-0.02, 0.02), (0.03, -0.025)]
    loop = shifted_loop(stack, shifts)
    assert loop.failure() is None
    (box, stand), (meant_box, meant_stand) = loop.world.object_poses[-1], stack.reference.object_poses[-1]
    np.testing.assert_allclose((box - stand)[:3], (meant_box - meant_stand)[:3], atol=0.008)
    assert shifted_loop(stack, shifts, hidden=[1]).failure().cause == "off_target"


def test_each_grasp_meets_its_own_object(solved_scene):
    tidy = solved_scene("tidy")
    assert shifted_loop(tidy, [(0.025, -0.02), (-0.025, 0.02), (0.0, 0.03)]).failure() is None
    assert shifted_loop(tidy, [(0, 0), (-0.035, 0.035), (0, 0)], hidden=[1]).failure()


@pytest.mark.parametrize("name", ["unstack", "lidded"])
def test_what_starts_on_another_is_done_in_a_disturbed_world(solved_scene, name):
    """The one has the handled object second, and in the other a lid rides along."""
    task = solved_scene(name)
    loop = ClosedLoop(Controller(task), Verifier(task.reference, task.cell), *disturbed_draw(task, 0, 1))
    assert loop.failure() is None


def test_the_targets_are_what_a_carry_comes_beside(solved_scene):
    tidy, lidded = solved_scene("tidy").reference, targets_of(solved_scene("lidded").reference)
    targets = targets_of(tidy)
    for grasp, handled in zip(tidy.grasps, np.eye(3, dtype=bool), strict=False):
        assert (targets.carried[grasp.lift] == handled).all()
        assert targets.shares[grasp.land].sum() == 1 and not targets.shares[grasp.land, handled].any()
        assert not targets.ahead[grasp.end].any() and not targets.awaited[grasp.land].any()
    assert targets.beside[tidy.grasps[0].land, 2] and not targets.round.any()
    assert lidded.carried.all() and not lidded.shares.any()


def test_it_stops_with_the_name_of_a_target_that_it_cannot_meet(solved_scene):
    stack = solved_scene("stack")
    (box, stand), rows = stack.reference.object_poses[0], stack.reference.grasps[0]
    away = np.r_[stand[:2] - box[:2], np.zeros(5)] / np.linalg.norm(stand[:2] - box[:2])
    assert not followed(stack, {})[0].misplaced
    for pose, words in [
        (stand + 0.2 * away, "the stand stands 200 mm"),
        (np.r_[stand[:3], ON_ITS_SIDE], "the stand has been knocked over"),
    ]:
        controller, _ = followed(stack, {1: pose})
        assert controller.misplaced.startswith(words) and controller.row < rows.close
    loop = shifted_loop(stack, [(0, 0), 0.115 * away[:2]])
    assert loop.failure() and loop.controller.row < rows.land
    assert loop.controller.misplaced == "the box cannot be brought to the stand where that stands"


def test_it_stops_before_the_hand_runs_into_a_bystander(solved_scene):
    tidy = solved_scene("tidy")
    first = tidy.reference.grasps[0]
    hand = tidy.reference.human_hand[first.close, [0, 9]].mean(axis=0)
    pose = np.r_[hand[:2], tidy.reference.object_poses[0, 1, 2:]]
    controller, sent = followed(tidy, {1: pose})
    assert controller.misplaced == "the hand would hit the box (number 1) where that stands"
    checker = CollisionChecker(tidy.cell, tidy.reference.objects[1:2], free=True)
    assert (
        checker.nearest(tidy.grasp.joint_pos[: first.lift], pose).distance < 0 <= checker.nearest(sent, pose).distance
    )


def test_each_object_has_a_pose_or_none(solved_scene):
    stack = solved_scene("stack")
    controller, joints, poses = Controller(stack), stack.grasp.command[0], stack.reference.object_poses[0]
    for given, delay in ((poses, 1), ([None, poses[1].tolist()], [0, 3]), (None, None)):
        np.testing.assert_allclose(controller.step(joints, 0 * joints, given, delay=delay), joints, atol=1e-3)
    for given, delay, words in (
        (poses[0], 0, "each of the 2 objects"),
        (poses[:, :3], 0, "shape"),
        (poses, [1], "delay"),
    ):
        with pytest.raises(InputError, match=words):
            controller.step(joints, 0 * joints, given, delay=delay)


def test_a_pour_that_was_raised_within_the_rule_is_still_meant_for_the_cup(solved_scene):
    reference = solved_scene("pour_into").reference
    (poured, cup), frames = reference.objects, to_transform(reference.object_poses)
    gap = nearest_points(poured, frames[:, 0], cup, frames[:1, 1])[0].min()
    raised = reference.object_poses.copy()
    raised[:, 0, 2] += 0.058 - gap
    assert np.isinf(nearest_points(poured, to_transform(raised[:, 0]), cup, frames[:1, 1])[0]).all()
    assert targets_of(replace(reference, object_poses=raised)).beside[:, 1].any()
    assert not targets_of(replace(reference, object_poses=raised, recording=None)).beside.any()
