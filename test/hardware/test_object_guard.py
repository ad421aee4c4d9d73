"""A tracker that is wrong in ways that no single pose shows, and an object that is not where the hand has it."""

import contextlib
import time
from types import SimpleNamespace

import numpy as np
import pytest

from oath_ros.fault import Fault
from oath_ros.playback.object_tracking import ObjectTracking
from oath_ros.playback.tracked import judge_tracked
from oath_ros.playback.trials import Listener, Trials
from oath_ros.safety.trial_plan import plan_trial
from oath_sim.physics.pose_tracker import PoseTracker

from .loop import Loop


def distort(robot, change):
    """From now on, the tracker's poses pass through `change`."""
    take = robot.pose_gate._tracker
    robot.pose_gate._tracker = lambda *which: [(*head, change(np.array(pose))) for *head, pose in take(*which)]


def when(robot, condition, action):
    """Once, as soon as the plan's time meets the condition."""
    tick, pending = robot._tick, [action]

    def ticked():
        if pending and robot.samples and condition(robot.samples[-1].time):
            pending.pop()()
        return tick()

    robot._tick = ticked


def descent(robot, height):
    """The plan's time at which the object is last that far above its goal."""
    heights = robot.plan.object_poses[:, 0, 2]
    return robot.plan.times[np.flatnonzero(heights > heights[-1] + height)[-1]]


@pytest.mark.parametrize(("error", "words"), [(0.05, "floats by"), (0.015, "floats by"), (-0.03, "is sunk by")])
def test_tracker_that_is_wrong_in_height_is_refused_before_any_motion(monkeypatch, trajectory, error, words):
    robot = Loop(monkeypatch, trajectory)
    distort(robot, lambda pose: pose + error * np.eye(7)[2])
    with pytest.raises(Fault, match=words) as refusal:
        robot.play()
    assert refusal.value.cause == "refused" and not robot.sent


@pytest.mark.parametrize(("noise", "height"), [(0.0, 0.05), (0.0, 0.01), (0.002, 0.06)])
def test_tracker_that_freezes_in_the_descent_stops_the_robot_before_it_presses(monkeypatch, place, noise, height):
    robot, random, stuck = Loop(monkeypatch, place), np.random.default_rng(0), []

    def frozen(pose):
        stuck.append(pose)
        return stuck[0] + np.r_[random.normal(0, noise, 3), 0, 0, 0, 0]

    freeze = (lambda: distort(robot, frozen)) if noise else lambda: robot.faults.add("tracker_frozen")
    start = descent(robot, height)
    when(robot, lambda time: time > start, freeze)
    outcome = robot.play()
    assert outcome.cause == "pose_frozen" and outcome.force_excess < 20, outcome.reason


def test_tracker_that_goes_wrong_in_height_during_the_carry_is_stopped_by_the_force(monkeypatch, place):
    robot = Loop(monkeypatch, place)
    start = robot.plan.carries[0][0] + 0.5
    when(robot, lambda time: time > start, lambda: distort(robot, lambda pose: pose + 0.03 * np.eye(7)[2]))
    outcome = robot.play()
    assert outcome.cause == "tool_force", outcome.reason


@pytest.mark.parametrize(("after", "cause"), [("lift", "object_lost"), ("opened", "not_released")])
def test_object_that_hangs_from_the_fingers_stops_the_robot(monkeypatch, place, after, cause):
    robot = Loop(monkeypatch, place)
    start = robot.plan.phases["grasp"] + getattr(place.reference.grasps[0], after) * place.dt

    def hanging(pose):
        """It slides 10 cm through the hand, or rises with it."""
        return pose + min(0.3 * (robot.samples[-1].time - start), 0.1) * np.eye(7)[0 if after == "lift" else 2]

    robot.blind = True
    when(robot, lambda time: time > start, lambda: distort(robot, hanging))
    outcome = robot.play(feedback=False)
    assert outcome.cause == cause and "hangs from the fingers" in outcome.reason
    assert robot.samples[-1].time < start + 0.6


@pytest.mark.parametrize("feedback", [True, False])
def test_real_trial_is_judged_by_its_tracker(monkeypatch, place, feedback):
    robot = Loop(monkeypatch, place)
    robot.blind = True
    outcome = robot.play(feedback)
    assert outcome.success and outcome.object_arrived and "tracker shows" in outcome.reason, outcome.reason

    landed = robot.plan.carries[0][1]
    (seen,) = robot.guard.seen
    seen[:] = [(time, pose + 0.04 * (time > landed) * np.eye(7)[0]) for time, pose in seen]
    missed = robot.judged()
    assert (missed.success, missed.cause, missed.object_arrived) == (False, "misplaced", False)


def test_what_the_tracker_did_not_see_is_not_judged_and_a_detour_is(place):
    plan, tracker = (
        plan_trial(place, place.grasp.command[[0, 0]], 1.0, True, 0.0),
        PoseTracker(np.random.default_rng(0)),
    )
    seen = [(time, tracker.report(pose)) for time, pose in zip(plan.times, plan.object_poses[:, 0], strict=True)]
    seen, (lift, land) = [each for each in seen if each[1] is not None], plan.carries[0]
    hidden = judge_tracked([[each for each in seen if not lift < each[0] < land]], place, plan, False)
    assert hidden.failure is None and hidden.end_errors[0] < 0.02
    unseen = judge_tracked([[each for each in seen if each[0] < lift]], place, plan, False)
    assert unseen.failure is None and unseen.end_errors is None
    high = [(time, pose + 0.2 * (lift < time < land) * np.eye(7)[2]) for time, pose in seen]
    assert judge_tracked([high], place, plan, False).failure.cause == "off_path"


def standing(pose):
    """A tracker by which the object never leaves the table."""
    random = np.random.default_rng(0)
    return lambda *_: [(time.time_ns(), "base", pose + np.r_[random.normal(0, 1e-3, 3), 0, 0, 0, 0])]


def test_without_feedback_a_tracker_stops_the_trial_too(trajectory, settings):
    tracker = standing(trajectory.reference.object_pose[0])
    with contextlib.closing(Trials("sim", None, settings, False, tracker, control="open_loop")) as trials:
        trials._sight = ObjectTracking(settings, tracker, simulated=False)
        outcome = trials.run(trajectory, 1.0, False, Listener())
        assert outcome.cause == trials.fault.cause == "object_lost" and "tracker shows" in outcome.reason


def test_without_feedback_a_tracker_of_something_else_is_not_heeded(trajectory, settings):
    sight = ObjectTracking(
        settings, standing(trajectory.reference.object_pose[0] + 0.5 * np.eye(7)[0]), simulated=False
    )
    sight.overhear(trajectory)
    sample = SimpleNamespace(stamp=0, state=SimpleNamespace(object_poses=None))
    assert not any(sight.poll(sample) for _ in range(10))
