"""Whole manipulations, with the traits of real motion captures."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh

from oath_sim.demos.demonstration import load_demonstration
from oath_sim.errors import InputError, OutOfReach
from oath_sim.formats.summary import summary
from oath_sim.formats.trajectory_file import load_trajectory, save_trajectory
from oath_sim.geometry import to_pose, to_transform, transform, turn_angles
from oath_sim.motion.inverse_kinematics import branches_of
from oath_sim.reference.build import build_candidates, build_reference
from oath_sim.reference.carries import find_carries
from oath_sim.reference.cleaning import clean
from oath_sim.reference.grasp_planner import STAGES
from oath_sim.retarget.options import Options
from oath_sim.retarget.pipeline import retarget
from oath_sim.retarget.solve import solve
from oath_sim.scene.cell import Cell, Placement, robot_of
from oath_sim.scene.objects.rigid_object import RigidObject

from .motion_capture import Capture, many_lifts

CELL, QUICK = Cell(), Options(draws=0)
UP = (0.7, 0, -0.05, 0.2, 0, 0, 0)
DOWN = (1.5, 0.1, 0, 0, 0, 0, 0)


@pytest.fixture(scope="module")
def can(references):
    return references[0].item


@pytest.fixture
def capture(examples, can):
    return Capture(load_demonstration(examples / "can.npz"), can.centre).idle(1)


def carries(demo, obj):
    return find_carries(clean(demo, [obj], CELL), [obj])


def solved(demo, obj, cell=CELL):
    trajectory = solve(build_candidates(demo, [obj], cell), cell, QUICK)
    assert trajectory.success, trajectory.grasp.verdict.reason
    return trajectory


def test_the_built_in_pour_is_tipped_set_down_and_left(examples, tmp_path):
    trajectory = retarget(examples / "pour.npz", examples / "objects", options=Options("search", draws=0))
    verdict, frames = trajectory.grasp.verdict, to_transform(trajectory.grasp.object_pose)
    assert verdict.success and trajectory.put_back is None
    assert np.degrees(turn_angles(frames, frames[0]).max()) == pytest.approx(115, abs=8)
    assert verdict.rest_error < 0.005 and verdict.rest_angle < np.radians(3) and verdict.acceleration <= 5
    (grasp,) = trajectory.reference.grasps
    landing = np.abs(np.diff(trajectory.grasp.object_pose[grasp.land - 6 : grasp.land, 2])).max() * 30
    dragged = np.ptp(trajectory.grasp.object_pose[grasp.land :, :2], axis=0).max()
    assert landing < 0.08 and dragged < 0.003 and not trajectory.grasp.forces[grasp.opened :].any()
    save_trajectory(trajectory, tmp_path / "pour.npz")
    loaded = load_trajectory(tmp_path / "pour.npz")
    assert (loaded.reference.segments, loaded.replayed().grasp.verdict) == (trajectory.reference.segments, verdict)


def test_every_lift_is_found_however_short_the_pauses(capture, can):
    found = carries(many_lifts(capture, 12).idle(1).demonstration(), can)
    assert len(found) == 12 and all(carry.left for carry in found)


def test_touching_down_without_letting_go_is_one_carry_and_letting_go_makes_two(examples, capture, can):
    held = capture.take().carry(UP, DOWN).idle(0.5).carry(UP).idle(0.3).demonstration()
    assert [carry.left for carry in carries(held, can)] == [None]
    again = Capture(load_demonstration(examples / "can.npz"), can.centre).take().carry(UP, DOWN).release()
    first, second = carries(again.take().carry(UP).idle(0.3).demonstration(), can)
    assert first.land < first.left < second.lift and second.left is None


def test_a_hand_that_is_lost_while_idle_does_no_harm(capture, can):
    demo = capture.idle(1).take().carry(UP, DOWN).release().leave().idle(2).demonstration(fps=30)
    hand = demo.hand_joints.copy()
    hand[5:45] = hand[-50:-10] = np.nan
    assert carries(replace(demo, hand_joints=hand), can) == carries(demo, can)


def test_regrasps_with_hardly_a_pause_and_a_last_lift_that_is_put_back(capture, can):
    trajectory = solved(many_lifts(capture, 2).take().carry(UP).idle(0.3).demonstration(), can)
    reference = trajectory.reference
    assert trajectory.grasp.verdict.reason == "grasped 3 times, and held"
    transits = [segment for segment in reference.segments if segment.name == "transit"]
    assert len(transits) == 2 and not any(trajectory.grasp.forces[each.start : each.end].any() for each in transits)
    assert trajectory.put_back.verdict.success
    np.testing.assert_allclose(trajectory.put_back.command[-1], trajectory.grasp.command[0], atol=1e-6)


def test_a_quick_high_carry_that_turns_in_the_fingers_is_followed_and_said_to(capture, can):
    swing = ((0.6, 0, -0.1, 0.3, 0, 0, 0), (1.2, 0.1, -0.45, 0.65, 60, 0, 30), (1.9, -0.3, -0.3, 0.5, 0, -100, 0))
    demo = capture.take().carry(*swing, (2.7, 0, 0, 0.15, 0, 0, 0), (3.2, 0, 0, 0, 0, 0, 0), in_hand=40)
    trajectory = solved(demo.release().leave().idle(1).demonstration(), can)
    assert np.ptp(trajectory.grasp.object_pose[:, 2]) > 0.6
    (finding,) = (each for each in trajectory.reference.findings if each.fault == "in_hand_turn")
    assert not finding.repaired and " 39° " in finding.detail.replace("40", "39")
    assert "no turn in the hand" in summary(trajectory)


def test_a_small_light_cube_is_turned_over(examples):
    lift, mesh = load_demonstration(examples / "box.npz"), trimesh.creation.box([0.04] * 3)
    corners = np.array(mesh.vertices) + np.array([0, 0, 0.02])
    cube = RigidObject("cube", 0.01, corners, np.array(mesh.faces), (corners,))
    capture = Capture(replace(lift, hand_joints=lift.hand_joints - np.array([0, 0, 0.035])), cube.centre)
    turn = 90 * capture.poses[0][:3, 1]
    demo = capture.take().carry(UP, (1.6, 0.1, 0, 0.15, *turn), (2.2, 0.1, 0, 0, *turn))
    poses = to_transform((demo := demo.release().idle(0.5).demonstration()).object_pose)
    assert abs(poses[-1, 2, 2]) < 0.01
    solved(demo, cube)


def rolled_in_the_fingers(examples, mesh, degrees):
    """A thing of 4 cm, which the hand sets down as it took it, from above."""
    lift, corners = load_demonstration(examples / "box.npz"), np.array(mesh.vertices) + np.array([0, 0, 0.02])
    obj = RigidObject("thing", 0.05, corners, np.array(mesh.faces), (corners,))
    capture = Capture(replace(lift, hand_joints=lift.hand_joints - np.array([0, 0, 0.035])), obj.centre)
    turn = degrees * capture.poses[0][:3, 1]
    capture.take().roll(UP, (1.8, 0.1, 0, 0.15, *turn), (2.4, 0.1, 0, 0, *turn))
    return capture.release().idle(0.5).demonstration(), obj


def test_the_wrist_makes_up_for_a_large_turn_in_the_fingers_without_going_into_the_table(examples):
    spool = trimesh.creation.cylinder(0.02, segment=[[0, -0.022, 0], [0, 0.022, 0]])
    assert solved(*rolled_in_the_fingers(examples, spool, 130)).grasp.forces[:, 0].max() < 20


def test_a_half_turn_in_the_fingers_that_would_end_under_the_table_is_refused_as_that(examples):
    demo, cube = rolled_in_the_fingers(examples, trimesh.creation.box([0.04] * 3), 180)
    with pytest.raises(OutOfReach, match=r"into the table, since the person turns it by 1[78]\d° within the fingers"):
        build_reference(demo, [cube], CELL, stages=STAGES["held"])


@pytest.fixture(scope="module")
def tipping(examples, can):
    capture = Capture(load_demonstration(examples / "can.npz"), can.centre).take()
    capture.carry(UP, (1.8, 0, -0.3, 0.25, 0, 100, 0), (3, 0, 0, 0.15, 0, 0, 0), (3.5, 0, 0, 0, 0, 0, 0))
    return capture.release().demonstration()


def test_a_placement_near_the_base_takes_another_branch_or_says_what_it_changed(tipping, can):
    branches, changed = set(), []
    for yaw in (0, 120, 240):
        reference = build_reference(tipping, [can], Cell(placement=Placement(x=-0.5, y=0.1, yaw=yaw)))
        frames = to_transform(reference.object_pose)
        assert np.degrees(turn_angles(frames, frames[0]).max()) == pytest.approx(100, abs=15)
        branches |= {*branches_of(robot_of(CELL).arm, reference.joint_pos[[reference.lift_row], :6])}
        changed.append("moved_grasp" in {finding.fault for finding in reference.findings})
    assert len(branches) > 1 and changed == [False, False, True]


def test_a_carry_just_out_of_reach_is_bent_and_says_by_how_much(examples, can):
    capture = Capture(load_demonstration(examples / "can.npz"), can.centre).take()
    demo = capture.carry(UP, (2, 0, 0.2, 0.3, 0, 0, 0), (3, 0, 0, 0.2, 0, 0, 0)).idle(0.2).demonstration(30)
    cell = Cell(placement=Placement(x=-0.9, y=0, yaw=90))
    trajectory = solved(demo, can, cell)
    (finding,) = (each for each in trajectory.reference.findings if each.fault == "bent_path")
    assert "to stay within the arm's reach" in finding.detail and "path bent" in summary(trajectory)
    assert 1 <= int(finding.detail.split(" mm")[0].split()[-1]) <= 25


def test_another_hold_rescues_a_grasp_that_only_grazes_the_object(examples, can):
    lift = load_demonstration(examples / "can.npz")
    candidates = build_candidates(
        replace(lift, hand_joints=lift.hand_joints + np.array([0, 0, 0.05])), [can], CELL, stages=STAGES["held"]
    )
    assert not solve(candidates, CELL, replace(QUICK, method="search", repair=False, grasp="any")).success
    trajectory = solve(candidates, CELL, replace(QUICK, method="search", grasp="any"))
    assert trajectory.success and not trajectory.metrics["searched"]
    assert "moved_grasp" in {finding.fault for finding in trajectory.reference.findings}


@pytest.mark.parametrize(
    ("deed", "message"),
    [
        ("floats", r"let go at 5\.\d s, 20 cm above the table, where it has no support"),
        ("falls", r"thrown or dropped at 4\.\d s"),
        ("is taken", r"moves at 7\.\d s .* carried by a hand that is not in the file"),
    ],
)
def test_an_object_without_a_hand_on_it_gets_a_message_with_the_time(capture, can, deed, message):
    capture.take().carry(UP)
    if deed == "floats":
        capture.release().leave()
    elif deed == "is taken":
        capture.carry((0.7, 0, 0, -0.2, 0, 0, 0)).release().leave().carry(UP)
    demo = capture.idle(1).demonstration(fps=30)
    pose, hand = demo.object_pose.copy(), demo.hand_joints.copy()
    if deed == "falls":
        times = np.minimum(np.arange(30) / 30, 0.675)
        pose[-30:, :3] += np.outer(times, [1, 0, 3]) - np.outer(times**2, [0, 0, 4.9])
    elif deed == "is taken":
        hand[-52:] = hand[-52]
    with pytest.raises(InputError, match=message):
        carries(replace(demo, object_pose=pose, hand_joints=hand), can)


@pytest.mark.parametrize("name", ["pour-008_pudding_box-s03-20200820_141302", "twice-011_banana-s04-20200903_110150"])
def test_composed_training_tasks_succeed(shared, name):
    assert retarget(shared / f"data/tasks/clips/{name}.npz", shared / "data/objects", options=QUICK).success


@pytest.mark.parametrize("wait", [0.0, 0.5])
def test_a_round_object_that_settles_after_it_is_let_go_is_no_further_carry(examples, can, wait):
    capture = Capture(load_demonstration(examples / "can.npz"), can.centre).take()
    capture.carry((0.7, 0, 0, 0.1, 0, 0, 0), (1.5, 0.2, 0, 0, 0, 0, 0))
    landed = len(capture.poses)
    demo = capture.release().idle(2).demonstration(30)
    since = np.clip((np.arange(len(demo.times)) - landed) / 30 - 0.2 - wait, 0, 1.2) / 1.2
    frames = to_transform(demo.object_pose)
    rolled = transform(np.eye(3), np.outer(since, [0.035, 0.02, 0])) @ frames
    (carry,) = carries(replace(demo, object_pose=to_pose(rolled), warnings=()), can)
    assert abs(carry.land - landed) <= 6 and carry.left is not None
