"""The reference frame by frame, and the optional stages that hold the fingers still and firm the grasp."""

from dataclasses import replace

import numpy as np
import pytest

from oath_sim.demos.demonstration import load_demonstration
from oath_sim.formats.trajectory_file import read_trajectory, trajectory_arrays
from oath_sim.geometry import inverse, to_transform
from oath_sim.motion.limits import breaches, cell_limits
from oath_sim.physics.replay import with_wait
from oath_sim.reference.build import build_candidates, build_reference
from oath_sim.reference.grasp_planner import STAGES
from oath_sim.retarget.options import Options
from oath_sim.retarget.pipeline import retarget
from oath_sim.retarget.solve import solve
from oath_sim.robot.kinematics import link_transforms
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.scene.objects.folder import load_object
from oath_sim.verdict.imitation import grasp_error, has_shown_grasp
from oath_sim.verdict.rule import Judgement

from .motion_capture import Capture, many_lifts
from .posing import at, near

CELL = Cell()
PAPER = Options("kinematic", reference="paper", draws=0)


def in_the_hand(reference, rows):
    """(K, 3) the object's origin in the flange's frame."""
    flanges = link_transforms(robot_of(CELL).arm, reference.joint_pos[rows, :6])[:, -1]
    return (inverse(flanges) @ to_transform(reference.object_pose[rows]))[:, :3, 3]


def check(reference):
    """It keeps the limits, starts and ends clear of the object, and would succeed if the object went along."""
    assert not breaches(reference.joint_pos, cell_limits(CELL))
    flags = reference.contacts.flag.any(axis=1)
    for grasp in reference.grasps:
        assert not flags[grasp.start] and flags[grasp.lift : grasp.land].mean() > 0.8
        assert flags[grasp.end] == (grasp.opened is None)
    forces = with_wait(np.outer(flags, [0, 1.0]))
    assert not Judgement(reference, CELL, with_wait(reference.object_pose), forces).failure


def test_the_papers_reference_repairs_nothing(examples, references):
    firmed = references[0]
    reference = build_reference(load_demonstration(examples / "can.npz"), [firmed.item], CELL, stages=STAGES["paper"])
    check(reference)
    assert 0 < reference.contacts.flag[-1].sum() <= firmed.contacts.flag[-1].sum() + 2
    assert not {"weak_grasp", "missing_contact"} & {finding.fault for finding in reference.findings}


@pytest.mark.parametrize(
    ("stages", "changes"), [("paper", True), ("followed", True), ("held", False), ("firmed", False)]
)
def test_fingers_and_grip_change_in_the_carry_unless_they_are_held_still(examples, references, stages, changes):
    can = references[0].item
    capture = Capture(load_demonstration(examples / "can.npz"), can.centre).take()
    demo = capture.carry((1, 0, 0, 0.2, 0, 0, 0), (2, 0.1, 0, 0, 0, 0, 0), in_hand=25).release().demonstration(30)
    check(reference := build_reference(demo, [can], CELL, stages=STAGES[stages]))
    rows = slice(reference.grasps[0].lift, reference.grasps[0].land + 1)
    assert (np.ptp(reference.joint_pos[rows, 6:], axis=0).max() > 0.02) == changes
    assert (np.ptp(in_the_hand(reference, rows), axis=0).max() > 0.01) == changes


def test_holding_still_needs_no_firming(examples, references):
    demo = load_demonstration(examples / "can.npz")
    high = replace(demo, hand_joints=demo.hand_joints + np.array([0, 0, 0.03]))
    built = {
        name: build_reference(high, [references[0].item], CELL, stages=STAGES[name]) for name in ("held", "firmed")
    }
    weak = {name: "weak_grasp" in {each.fault for each in own.findings} for name, own in built.items()}
    assert weak == {"held": False, "firmed": True}


def test_the_papers_reference_takes_regrasps_and_a_recording_that_starts_and_ends_on_the_object(examples, references):
    can = references[0].item
    capture = many_lifts(Capture(load_demonstration(examples / "can.npz"), can.centre), 2)
    demo = capture.take().carry((0.8, 0, 0, 0.15, 0, 0, 0), (1.6, 0.1, 0, 0, 0, 0, 0)).idle(0.3).demonstration(30)
    start = int(np.argmax(np.abs(demo.object_pose[:, 2] - demo.object_pose[0, 2]) > 0.005)) - 6
    demo = replace(demo, hand_joints=demo.hand_joints[start:], object_pose=demo.object_pose[start:])
    reference = build_reference(demo, [can], CELL, stages=STAGES["paper"])
    assert len(reference.grasps) == 3
    check(reference)


def test_the_papers_reference_goes_to_a_measured_pose_and_a_goal_and_into_a_file(examples):
    first = load_demonstration(examples / "pour.npz").object_pose[0]
    pose, goal = at(first, -0.5, 0.2, 90), at(first, -0.45, -0.1, 120)
    result = retarget(examples / "pour.npz", examples / "objects", options=PAPER, object_pose=pose, goal_pose=goal)
    reference = read_trajectory(trajectory_arrays(result), "stored").reference
    assert near(reference.object_pose[0], pose, 1e-3, 0.5) and near(reference.object_pose[-1], goal, 0.005, 3)
    check(reference)


def test_a_flat_object_is_taken_by_its_edge_from_the_table(examples):
    demo, box = load_demonstration(examples / "box.npz"), load_object(examples / "objects", "box")
    flat = replace(box, mass=0.12, vertices=box.vertices * [1, 1, 0.1], parts=(box.parts[0] * [1, 1, 0.1],))
    demo = replace(demo, hand_joints=demo.hand_joints - [0, 0, 0.04])
    result = solve(build_candidates(demo, [flat], CELL), CELL, Options(method="search", draws=0, repair=False))
    assert result.success, result.grasp.verdict.reason
    contacts = result.reference.contacts[result.reference.lift_row]
    assert contacts.flag.sum() >= 4 and contacts.normal[:, 2].min() > -0.6  # none presses on its top


def test_the_persons_grasp_is_kept_round_a_handle(shared):
    mocap = shared / "data" / "mocap"
    demo = load_demonstration(mocap / "clips" / "mug1-2.npz")
    obj = load_object(mocap / "objects", demo.object_name)
    reference = build_reference(demo, [obj], CELL, mirror=True, stages=STAGES["followed"])
    assert "moved_grasp" not in [finding.fault for finding in reference.findings]
    assert grasp_error(reference, CELL, reference.joint_pos, reference.object_poses)[0] < 0.02


def test_the_grasp_leans_toward_the_hold_by_which_the_object_is_first_dragged(examples):
    demo, can = load_demonstration(examples / "can.npz"), load_object(examples / "objects", "can")
    capture = Capture(demo, can.centre).take().carry((0.8, 0.06, 0, 0, 0, 0, 0))
    dragged = len(capture.poses)
    demo = capture.carry((0.3, 0.03, 0, 0, 0, 0, 0), (1.2, 0.03, 0, 0.2, 0, 0, 0)).demonstration(30)
    lower = 0.05 * np.clip((dragged - np.arange(len(demo.times))) / 8, 0, 1)
    demo = replace(demo, hand_joints=demo.hand_joints - lower[:, None, None] * [0, 0, 1], warnings=())
    reference = build_reference(demo, [can], CELL, stages=STAGES["followed"])
    assert len(reference.grasps) == 1 and has_shown_grasp(reference, CELL)
