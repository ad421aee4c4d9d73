"""A user's policy as the pilot, in the loop of `loop.py`."""

import numpy as np
import pytest

from oath_ros.feedback.closed_loop import Measurement
from oath_ros.feedback.observer import Observer
from oath_ros.feedback.phase_estimate import PhaseEstimate
from oath_sim.control.nominal import nominal_trajectory
from oath_sim.control.rotations import difference, moved
from oath_sim.geometry import to_pose, to_transform
from oath_sim.motion.limits import cell_limits
from oath_sim.signals import rows_at

from .loop import Loop


def replaying(task, pace=1.0, seen=None, change=lambda step, targets: targets):
    """A policy that plays the task's commands on a clock of its own."""

    def ask(step, observation):
        if seen is not None:
            seen.append(observation)
        return change(step, rows_at(task.grasp.command, np.array([pace * (step + 1)]))[0])

    return ask


def test_a_slower_policy_does_the_task_and_sees_what_a_data_set_holds(monkeypatch, place):
    robot = Loop(monkeypatch, place, policy=replaying(place, 0.7, seen := []), lag=30)
    outcome = robot.play()
    assert outcome.success and outcome.rest_error < 0.01, outcome.reason
    assert outcome.duration > place.duration / 0.75
    robot.assert_smooth()
    names = "state", "object_pose", "environment_state", "contacts", "forces"
    assert list(seen[0]) == [f"observation.{name}" for name in names]
    rows = 0.7 * np.arange(len(seen) - 1)  # the first is the warm-up
    arm = np.array([each["observation.state"][:6] for each in seen[1:]])
    assert np.abs(arm - rows_at(place.grasp.joint_pos[:, :6], rows)).max() < 0.02  # though it is three steps late
    for key, replayed, tolerance in (
        ("state", place.grasp.joint_pos, 0.12),
        ("object_pose", place.grasp.object_pose, np.repeat([0.03, 0.08], [3, 4])),
    ):
        given = np.array([each[f"observation.{key}"] for each in seen[1:]])
        assert (np.abs(given - rows_at(replayed, rows)) < tolerance).all()
    assert seen[round((place.reference.lift_row + 20) / 0.7)]["observation.contacts"].sum() >= 2


def test_a_resting_object_is_seated_on_its_support_unless_it_has_left_it(place):
    rest, joints = place.grasp.object_poses[0, 0], place.grasp.command[0]

    def observed(shift, degrees):
        observer = Observer(place)
        pose = to_pose(moved(to_transform(rest), np.r_[shift, np.radians(degrees)]))
        for _ in range(20):
            observer.update(Measurement(joints, 0 * joints, [pose], [0], None, 0.0), joints, 0)
        return difference(to_transform(observer.poses[0]), to_transform(rest))

    noisy, tipped = observed([0.02, 0, 0.004], [1, -1, 10]), observed([0, 0, 0], [30, 0, 0])
    assert np.allclose(noisy, [0.02, 0, 0, 0, 0, np.radians(10)], atol=0.002) and np.abs(noisy[2:5]).max() < 1e-4
    assert tipped[3] == pytest.approx(np.radians(30))


def test_a_lift_is_put_back_after_the_policy_has_finished(monkeypatch, trajectory):
    robot = Loop(monkeypatch, trajectory, policy=replaying(trajectory))
    assert robot.play().success
    assert np.linalg.norm(robot.object_poses[0, :3] - trajectory.put_back.object_pose[-1, :3]) < 0.015


@pytest.mark.parametrize(
    ("offset", "cause", "words"),
    [
        (lambda steps: np.nan * np.eye(26)[7], "policy_wild", "asks for nan"),
        (lambda steps: np.eye(26)[0], "policy_wild", "to leap by 1.00 rad"),
        (lambda steps: 0.01 * steps * np.eye(26)[0], "policy_blocked", "max_shift"),
        (lambda steps: 0.004 * steps * np.eye(26)[1], "policy_blocked", "the table"),
    ],
)
def test_a_wild_policy_is_stopped_before_it_touches_anything(monkeypatch, place, offset, cause, words):
    last = 5
    sign = np.sign(
        np.diff(
            nominal_trajectory(place).flange(place.grasp.command[last] + np.outer([0.01, 0], np.eye(26)[1]))[:, 2, 3]
        )
    )

    def change(step, targets):
        return targets if step < last else place.grasp.command[last] + sign * offset(step - last)

    robot = Loop(monkeypatch, place, policy=replaying(place, change=change))
    outcome = robot.play()
    assert outcome.cause == cause and words in outcome.reason, outcome.reason
    assert max(sample.state.forces[0] for sample in robot.samples) == 0
    robot.assert_smooth()


def test_jitter_is_held_to_the_cells_limits_and_a_policy_that_gets_nowhere_is_stopped(monkeypatch, trajectory):
    random, start = np.random.default_rng(0), trajectory.grasp.command[0]
    robot = Loop(monkeypatch, trajectory, policy=lambda *_: start + random.normal(0, 0.01, 26))
    assert robot.play().cause == "policy_too_slow"
    played = np.array([robot.plan.target(each.time) + each.joints for each in robot.corrections])
    assert np.abs(np.diff(played[:, :6], 2, axis=0)).max() * 30**2 <= cell_limits(trajectory.cell).acceleration + 1e-6


def test_a_late_policy_is_a_stop(monkeypatch, place):
    robot = Loop(monkeypatch, place, policy=replaying(place))
    outcome = robot.play(late=(0.5, lambda: setattr(robot, "slowness", np.inf)))
    assert outcome.cause == "policy_late" and len(robot.sent) < 500


def test_the_phase_follows_a_policy_that_waits_goes_back_and_is_a_little_off(place):
    plan = nominal_trajectory(place)
    lift, close = place.reference.lift_row, place.reference.close_row
    rows = np.r_[np.zeros(60), 0 : lift + 20, lift + 20 : close - 15 : -1, close - 15 : plan.last : 0.8]
    estimate, errors = PhaseEstimate(plan.command, plan.flange), []
    for targets in rows_at(plan.command, rows):
        estimate.update(targets + 0.005)
        flanges = plan.flange(np.array([targets, plan.at(estimate.row).command]))
        errors.append(np.linalg.norm(np.diff(flanges[:, :3, 3], axis=0)))
    assert max(errors) < 0.1 and np.median(errors) < 0.01 and estimate.row > plan.last - 10


def test_a_policy_that_presses_on_the_object_meets_the_force_guard(monkeypatch, place):
    close = place.reference.close_row
    down = place.grasp.command[close] - place.grasp.command[close - 15]

    def change(step, targets):
        return (
            targets if step < close else place.grasp.command[close] + (step - close) / 40 * down * (np.arange(26) < 6)
        )

    assert Loop(monkeypatch, place, policy=replaying(place, change=change)).play().cause == "tool_force"
