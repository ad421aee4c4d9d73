"""`Controller`, the disturbed worlds, and `oath eval --disturbed`."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import mujoco
import numpy as np
import pytest

import oath_sim
from oath_sim.control.controller import Controller
from oath_sim.control.nominal import nominal_trajectory
from oath_sim.control.policy import Policy
from oath_sim.control.pose_filter import ObjectPoseFilter, RobustPoseMean
from oath_sim.control.weights import SHIPPED, read_weights
from oath_sim.formats.trajectory_file import load_trajectory, save_trajectory
from oath_sim.geometry import to_pose, to_transform, transform
from oath_sim.learning.closed_loop import ClosedLoop
from oath_sim.motion.limits import breaches, cell_limits
from oath_sim.physics.perturbation import NOMINAL
from oath_sim.physics.pose_tracker import PoseTracker
from oath_sim.retarget import disturbed_runs
from oath_sim.retarget.disturbed_summary import compare_controls
from oath_sim.scene.collisions import CollisionChecker
from oath_sim.signals import rows_at
from oath_sim.verdict.verification import Verifier


@pytest.fixture(scope="module")
def task(examples):
    result = oath_sim.retarget_clip(examples / "place.npz", examples / "objects", None, oath_sim.Options(draws=0))
    assert result.success
    return result


@pytest.fixture(scope="module")
def plan(task):
    return nominal_trajectory(task)


def world(plan, friction=0.6, mass=1.5, position=(0.028, -0.025), yaw=14):
    nominal = NOMINAL.draw(1, np.random.default_rng(0), plan.robot)
    changes = {"friction": friction, "mass": mass, "position": position, "yaw": np.radians(yaw)}
    return replace(nominal, **{key: np.array([value]) for key, value in changes.items()})


def loop_of(plan, disturbed, tracker=None, policy=None):
    verifier = Verifier(plan.reference, plan.cell)
    trackers = [tracker or PoseTracker(np.random.default_rng(0))]
    return ClosedLoop(Controller(plan, policy=policy), verifier, disturbed, trackers)


def commands(plan, pose_at):
    """Of a robot that is always where it was sent. `pose_at` gets the controller's row."""
    controller, sent = Controller(plan), [plan.command[0]]
    while not controller.done:
        sent.append(controller.step(sent[-1], 0 * sent[-1], pose_at(controller.row)))
        assert len(sent) <= 2 * plan.last
    return np.array(sent)


class Blind:
    def report(self, pose):
        return None


def test_feedback_does_a_task_that_open_loop_fails(plan):
    loop = loop_of(plan, world(plan))
    assert loop.failure() is None
    assert loop.error()[0] < 0.01 and loop.error()[1] < np.radians(5)
    assert loop_of(plan, world(plan), Blind()).failure()


def test_a_lift_is_brought_back_to_its_path(trajectory):
    plan = nominal_trajectory(trajectory)
    loop = loop_of(plan, world(plan, friction=0.7, mass=1.2, position=(-0.03, 0.03), yaw=-15))
    assert loop.failure() is None and loop.error()[0] < 0.012


def test_the_goal_stays_where_it_was_planned(plan):
    """A controller that is told of no error after the lift takes the offset along, and fails."""
    loop = loop_of(plan, world(plan, friction=1, mass=1))
    while loop.controller.row < plan.grasps[0].rows.lift:
        loop.play(loop.controller.step(*loop.measured()))
    loop._trackers = [Blind()]
    assert loop.failure().cause == "misplaced"


@pytest.mark.parametrize("bias", [0.03, 0.05, -0.03])
def test_a_tracker_that_is_wrong_in_height_neither_presses_nor_drops_the_object(plan, bias):
    class Biased(PoseTracker):
        def report(self, pose):
            return super().report(np.add(pose, [0, 0, bias, 0, 0, 0, 0]))

    loop = loop_of(plan, world(plan, 1, 1, (0, 0), 0), Biased(np.random.default_rng(0)))
    assert loop.failure() is None
    landed = next(step for step, row in enumerate(loop.rows) if row > plan.grasps[0].rows.land)
    assert abs(loop.world.object_poses[landed][0, 2] - plan.reference.object_pose[-1, 2]) < 0.004


def test_it_stops_when_the_object_has_left_the_grasp(plan):
    rows, controller, sent = plan.grasps[0].rows, Controller(plan), [plan.command[0]]
    while not controller.done:
        sent.append(controller.step(sent[-1], 0 * sent[-1], plan.reference.object_pose[0]))
    assert controller.dropped and controller.regrasps and rows.lift < controller.row < rows.land
    assert not breaches(np.array(sent), cell_limits(plan.cell))


def test_an_object_that_the_table_already_holds_is_not_chased(plan):
    """It has touched down beside its place, and no longer follows the hand."""
    poses, land = plan.reference.object_pose, plan.grasps[0].rows.land
    controller, sent, furthest = Controller(plan, delay=0), plan.command[0], 0.0
    while not controller.done:
        beside = np.clip((controller.row - land + 6) / 6, 0, 1) * np.array([0.015, 0, 0, 0, 0, 0, 0])
        sent = controller.step(sent, 0 * sent, poses[int(controller.row)] + beside)
        if controller.row == land:
            furthest = max(furthest, np.linalg.norm((plan.flange(sent) - plan.at(land).flange)[:3, 3]))
    assert 0.005 < furthest < 0.03 and not controller.dropped


def test_no_tracker_makes_it_let_go_of_an_object_that_the_hand_has_carried_high(plan):
    """This one jumps back to the object's rest once that is 6 cm up."""
    poses, controller, sent = plan.reference.object_pose, Controller(plan, delay=0), [plan.command[0]]
    high = int(np.argmax(poses[:, 2] > poses[0, 2] + 0.06))
    while not controller.done:
        row = int(controller.row)
        sent.append(controller.step(sent[-1], 0 * sent[-1], poses[row * (row < high)]))
    assert controller.dropped and not controller.regrasps


@pytest.mark.parametrize("policy", [None, "shipped"])
def test_a_failed_grasp_is_taken_again_from_where_the_object_now_lies(plan, policy):
    loop, rows = loop_of(plan, world(plan, 1, 1, (0, 0), 0), policy=policy), plan.grasps[0].rows
    controller, furthest = loop.controller, [0.0]
    while not controller.regrasps or controller.target_row > rows.close:
        assert not controller.done
        targets, failed = controller.step(*loop.measured()), len(furthest) > 1
        loop.play(np.r_[targets[:6], plan.command[rows.close, 6:]] if controller.row > rows.close else targets)
        if controller.regrasps:  # with fingers that stayed open
            furthest.append(controller.row)
            loop.world._replayer._batch.qpos[0, -7] += 0.015 * (not failed)
    assert (np.diff(furthest) >= 0).all() and controller.row > rows.lift
    while controller.target_row < rows.lift:
        assert not controller.done
        loop.play(controller.step(*loop.measured()))
    shift = plan.flange(loop.world.joint_pos[-1])[0, 3] - plan.flange(plan.command[rows.lift])[0, 3]
    assert shift == pytest.approx(0.015 + controller._script._deeper[0], abs=0.005)
    assert loop.failure() is None and controller.regrasps == 1


def test_the_policy_leaves_a_run_that_goes_as_verified_alone_and_reacts_to_another(plan):
    def reaction(deflection):
        """The largest, on any finger, for a robot that does what the replay did."""
        controllers, most = [Controller(plan, policy=each, delay=0) for each in (None, "shipped")], 0.0
        poses = [plan.poses(frames) for frames in plan.played]
        while not controllers[0].done:
            row = np.array([controllers[0].row])
            joints = rows_at(plan.joint_pos, row)[0] + np.r_[np.zeros(6), np.full(20, deflection)]
            speeds = rows_at(np.gradient(plan.joint_pos, axis=0) * 30, row)[0]
            script, learned = (each.step(joints, speeds, poses[int(row[0])]) for each in controllers)
            most = max(most, np.abs(learned - script)[6:].max())
        return most

    assert reaction(0.0) < 0.05 and reaction(-0.15) > 0.1


def test_the_policy_in_the_loop_does_a_disturbed_task(plan):
    assert loop_of(plan, world(plan), policy="shipped").failure() is None


def test_with_no_pose_it_plays_open_loop_and_steps_no_physics(task, monkeypatch):
    for name in ("mj_step", "mj_forward"):
        monkeypatch.setattr(mujoco, name, None)
    sent = commands(nominal_trajectory(task), lambda row: None)
    np.testing.assert_allclose(sent[-len(task.grasp.command) :], task.grasp.command, atol=1e-9)
    np.testing.assert_allclose(sent[: -len(task.grasp.command)] - sent[0], 0, atol=1e-9)


@pytest.mark.parametrize("fault", ["nan", "zero_quaternion", "huge", "spikes", "millimetres"])
def test_impossible_and_stray_poses_move_the_arm_nowhere(plan, fault):
    poses, random = plan.reference.object_pose, np.random.default_rng(0)

    def pose_at(row):
        pose = poses[0].copy()
        if fault == "spikes":
            return np.r_[pose[:3] + random.uniform(-0.1, 0.1, 3), pose[3:]]
        factors = {
            "nan": np.nan,
            "zero_quaternion": [1] * 3 + [0] * 4,
            "huge": 1e300,
            "millimetres": [1e3] * 3 + [1] * 4,
        }
        return pose * factors[fault]

    sent = commands(plan, lambda row: pose_at(row) if row < plan.grasps[0].rows.close else None)
    assert not breaches(sent, cell_limits(plan.cell))
    np.testing.assert_allclose(sent[-1, :6], plan.command[-1, :6], atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_poses_that_jump_about_leave_the_commands_playable_and_clear(plan, seed):
    random, poses, offset = np.random.default_rng(seed), plan.reference.object_pose, [np.eye(4)]

    def pose_at(row):
        if random.random() < 0.06:
            offset[0] = to_transform([*random.uniform(-0.07, 0.07, 3), 1, *random.uniform(-0.25, 0.25, 3)])
        return to_pose(to_transform(poses[round(row)]) @ offset[0])

    sent = commands(plan, pose_at)
    assert not breaches(sent, cell_limits(plan.cell))
    assert np.abs(sent[:, None] - plan.command)[..., :6].max(axis=2).min(axis=1).max() > 0.03
    sent[:, 6:] = plan.at(plan.grasps[0].rows.lift).fingers
    assert CollisionChecker(plan.cell).nearest(sent).distance >= -0.002


def test_a_correction_stops_short_of_an_obstacle(task):
    """The object seems to lie 6 cm aside, where the hand would meet a wall."""
    start, rows = task.reference.object_pose[0], task.reference.grasps[0]
    wall = {"name": "wall", "box": [0.4, 0.02, 0.4], "pose": [start[0], start[1], 0.2, 1, 0, 0, 0]}

    def gap(cell, joint_pos):
        return CollisionChecker(cell, (), 0.02).nearest(joint_pos).distance

    cells = []
    for side in (1, -1):
        for away in np.arange(0.05, 0.6, 0.02):
            wall["pose"][1] = start[1] + side * away
            if gap(cell := task.cell.replace(obstacles=[wall]), task.grasp.joint_pos[: rows.lift : 4]) > 0.012:
                cells.append((away, side, cell))
                break
    _, side, cell = min(cells, key=lambda each: each[0])

    def approach(plan):
        controller, sent = Controller(plan), [task.grasp.command[0]]
        while controller.row < rows.close + 2:
            sent.append(controller.step(sent[-1], 0 * sent[-1], np.add(start, [0, 0.06 * side, 0, 0, 0, 0, 0])))
        return np.array(sent)

    assert (
        gap(cell, approach(nominal_trajectory(task)))
        < 0
        <= gap(cell, approach(nominal_trajectory(replace(task, cell=cell))))
    )


def test_the_delay_is_made_up_for_with_the_flange_of_that_moment():
    estimate, held = ObjectPoseFilter(np.eye(4), np.zeros(3)), transform(np.eye(3), [0.0, 0.02, 0.15])
    flanges = [to_transform([0.01 * step, 0, 0.3, 1, 0.02 * step, 0, 0]) for step in range(12)]
    for step, flange in enumerate(flanges):
        estimate.update(flange, to_pose(flanges[max(step - 2, 0)] @ held), 2)
    np.testing.assert_allclose(estimate.held.frame, held, atol=1e-9)


def test_an_object_that_slides_fast_is_believed_and_stray_poses_are_not():
    def believed(*heights):
        mean = RobustPoseMean(5)
        for height in (0, 0, 0, *heights):
            mean.add(to_transform([0, 0, height, 1, 0, 0, 0]))
        return mean.frame[2, 3]

    assert believed(-0.015, -0.03, -0.05) == -0.05
    assert believed(0.05, -0.05, 0.05, 0.02) == believed(0.05, 0.05, 0, 0.05) == 0


def test_an_object_that_stays_behind_is_seen_to_at_once():
    estimate = ObjectPoseFilter(np.eye(4), np.zeros(3))
    for height in (*[0.1] * 10, 0.12):
        estimate.update(to_transform([0, 0, height, 1, 0, 0, 0]), [0, 0, 0, 1, 0, 0, 0], 0)
    assert estimate.held.frame[2, 3] == pytest.approx(-0.12)


@pytest.mark.parametrize("seed", range(6))
def test_an_empty_hand_is_noticed_in_time_for_a_regrasp(plan, seed):
    controller, sent, tracker = Controller(plan), plan.command[0], PoseTracker(np.random.default_rng(seed))
    while not (controller.done or controller.regrasps):
        sent = controller.step(sent, 0 * sent, tracker.report(plan.reference.object_pose[0]))
    assert controller.regrasps and not controller.dropped


def test_wrong_arguments_are_named(plan):
    joints = plan.command[0]
    for arguments, name in (((joints[:6], joints, None), "joint_pos"), ((joints, joints, np.eye(4)), "object_pose")):
        with pytest.raises(oath_sim.InputError, match=name):
            Controller(plan).step(*arguments)
    with pytest.raises(oath_sim.InputError, match="delay"):
        Controller(plan, delay=-1)
    foreign = Policy(replace(read_weights(SHIPPED), robot="ur5e with leap_right"))
    with pytest.raises(oath_sim.InputError, match="was trained for the ur5e with leap_right"):
        Controller(plan, policy=foreign)
    assert np.isfinite(Controller(plan).step(joints * np.nan, list(joints), None)).all()


def test_a_file_of_format_1_is_controlled_without_torch(format1):
    script = """
import sys, oath_sim
trajectory = oath_sim.load_trajectory(sys.argv[1])
for policy in (None, "shipped"):
    controller, joints = oath_sim.Controller(trajectory, policy=policy), trajectory.grasp.command[0]
    while not controller.done:
        joints = controller.step(joints, 0 * joints, trajectory.grasp.object_pose[int(controller.row)])
    assert controller.row == len(trajectory.grasp.command) - 1
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, format1 / "success.npz"], check=True)


def test_the_tracker_is_late_noisy_biased_and_sometimes_blind():
    tracker = PoseTracker(np.random.default_rng(1))
    seen = {frame: tracker.report(np.array([frame, 0, 0, 1, 0, 0, 0])) for frame in range(2000)}
    errors = np.array([pose - [frame - 2, 0, 0, 1, 0, 0, 0] for frame, pose in seen.items() if pose is not None][2:])
    assert len(errors) == pytest.approx(1800, abs=45)
    assert 0.001 < np.abs(errors[:, :3].mean(axis=0)).max() < 0.0031
    np.testing.assert_allclose(errors.std(axis=0)[[0, 1, 2, 4, 5, 6]], [0.002] * 3 + [np.radians(0.5)] * 3, rtol=0.06)


def test_gains_are_paired_and_a_refusal_fails():
    clips = [{"a": ["slipped", ""], "b": ["", ""]}] * 6 + [{"a": ["", ""], "b": ["", "turned"]}] * 2 + [{}] * 2
    first, second = compare_controls(clips)
    assert (first.success, second.success, second.won, second.lost) == (0.5, 0.7, 6, 2)
    assert second.gain_interval == pytest.approx((0.2 - 0.3016, 0.2 + 0.3016), abs=1e-3)
    assert second.causes == {"refused": 4, "turned": 2} and first.gain is None


def test_eval_compares_the_controls_resumes_and_reports(oath, task, examples, tmp_path, monkeypatch):
    (data := tmp_path / "data").mkdir()
    shutil.copy(examples / "place.npz", data)
    save_trajectory(task, tmp_path / "solved/place.npz")
    words = [
        "eval",
        data,
        "--objects",
        examples / "objects",
        "--out",
        tmp_path / "out",
        "--solved",
        tmp_path / "solved",
    ]
    status, out, _ = oath(*words, "--disturbed", "--worlds", 1, "--json")
    causes = json.loads(out)["clips"][0]["disturbed"]
    assert status == 0 and list(causes) == ["open loop", "scripted", "learned"]
    assert causes["open loop"] != [""] == causes["scripted"]
    np.testing.assert_array_equal(load_trajectory(tmp_path / "out/auto/place.npz").grasp.command, task.grasp.command)

    monkeypatch.setattr(disturbed_runs, "disturbed_failures", None)
    status, out, _ = oath(*words, "--disturbed", "--worlds", 1)
    assert status == 0 and "+100.0 over open loop" in out
    assert oath("report", tmp_path / "out", "--out", tmp_path / "page.html")[0] == 0
    assert "+100.0 over open loop" in (tmp_path / "page.html").read_text()
    for wrong, cause in ((["--worlds", 1], "needs --disturbed"), (["--method", "search"], "was solved by `auto`")):
        status, _, err = oath(*words, *wrong)
        assert status == 2 and cause in err
