"""Judging a trial from what was measured, never from what was sent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from oath_ros.playback.observed import Observed, Rows
from oath_ros.playback.stream import Run
from oath_ros.playback.tracked import Seen, Tracked, judge_tracked
from oath_ros.safety.trial_plan import TrialPlan
from oath_ros.settings import Control
from oath_sim.formats.trajectory import Trajectory
from oath_sim.physics.replay import Replay
from oath_sim.robot.robot import ARM, HAND
from oath_sim.scene.forces import ON_OBJECT, ON_TABLE
from oath_sim.scene.objects.rigid_object import labels_of
from oath_sim.verdict.displaced import displaced
from oath_sim.verdict.disturbed import disturbed_judgement
from oath_sim.verdict.own_clock import own_clock_failure
from oath_sim.verdict.rule import Judgement

_ARRIVED = 0.02  # rad, for an arm that has had time to settle
_LOST = ("slipped", "not_lifted", "knocked_over", "pushed_away")  # failures of the rule that mean `object_lost`


@dataclass(frozen=True)
class Outcome:
    """How a trial ended: the fields of `oath_msgs/Outcome` and `oath_msgs/TaskOutcome`, and `stopped_at`."""

    success: bool
    cause: str
    reason: str
    object_seen: bool = False
    object_arrived: bool = False
    object_error: float = math.nan
    grip: float = math.nan
    arm_tracking_error: float = math.nan
    hand_tracking_error: float = math.nan
    planned_duration: float = math.nan
    duration: float = math.nan
    tick_p99: float = math.nan
    tick_max: float = math.nan
    last_command: tuple[float, ...] = ()
    stopped_at: float = math.nan  # see `Run`
    grips: tuple[float, ...] = ()
    failure: str = ""
    time: float = math.nan
    path_error: float = math.nan
    path_angle: float = math.nan
    rest_error: float = math.nan
    rest_angle: float = math.nan
    table_force: float = math.nan
    object_force: float = math.nan
    force_excess: float = math.nan


def judge(run: Run, observed: Observed, trajectory: Trajectory, plan: TrialPlan, seen: Sequence[Seen] = ()) -> Outcome:
    """`seen` are a tracker's poses of each object. They count where the truth is not `observed`."""
    intervals = run.intervals or [math.nan]
    outcome = Outcome(
        success=False,
        cause="",
        reason=_by_grip(run.grips),
        grip=next((grip for grip in reversed(run.grips) if not math.isnan(grip)), math.nan),
        grips=tuple(run.grips),
        arm_tracking_error=float(run.tracking[ARM].max(initial=0)),
        hand_tracking_error=float(run.tracking[HAND].max(initial=0)),
        planned_duration=plan.duration,
        duration=run.duration,
        tick_p99=float(np.percentile(intervals, 99)),
        tick_max=max(intervals),
        last_command=() if run.command is None else tuple(run.command.tolist()),
        stopped_at=run.stopped_at,
        force_excess=run.force_excess,
    )
    if rows := observed.rows(trajectory, plan):
        outcome = _by_rule(outcome, trajectory, run.control, observed.nudged(trajectory), rows)
    elif not run.fault:
        outcome = _by_tracker(
            outcome, judge_tracked(seen, trajectory, plan, run.control == "feedback"), plan.labels[plan.handled[-1]]
        )
    if run.fault:
        shown = outcome.object_seen or run.fault.cause in ("object_lost", "not_released", "object_misplaced")
        return replace(outcome, cause=run.fault.cause, reason=run.fault.detail, object_seen=shown)
    assert run.last and run.command is not None
    if (miss := np.abs(run.last.position - run.command)[ARM].max()) > _ARRIVED:
        return replace(outcome, cause="not_arrived", reason=f"the arm ended {miss:.3f} rad from its last target")
    return replace(outcome, success=not outcome.cause)


def _by_grip(grips: list[float]) -> str:
    """All that can be said of a trial that nothing stopped, where the object cannot be seen."""
    if not grips:
        return "the robot followed its path; the grip was not checked (guards.grip)"
    light = [str(number) for number, grip in enumerate(grips, 1) if math.isnan(grip)]
    if not light:
        return "the robot followed its path, and the fingers met the object" + " in every carry" * (len(grips) > 1)
    where = f" in carry {', '.join(light)}" if len(grips) > 1 else ""
    return f"the robot followed its path; the grip{where} is too light to tell whether it held the object"


def _by_tracker(outcome: Outcome, tracked: Tracked, last: str) -> Outcome:
    if tracked.end_errors is not None:
        error = float(tracked.end_errors[0])
        reason = f"the tracker shows that {last} arrived, {error * 1000:.0f} mm from its goal"
        outcome = replace(outcome, object_seen=True, object_arrived=True, object_error=error, reason=reason)
    if not (failure := tracked.failure):
        return outcome
    outcome = replace(outcome, cause=failure.cause, reason=failure.reason, failure=failure.cause)
    return replace(outcome, time=float(failure.time), object_seen=True, object_arrived=False)


def _by_rule(outcome: Outcome, trajectory: Trajectory, control: Control, nudged: bool, measured: Rows) -> Outcome:
    """With feedback or a nudge, path and goal stay as planned, but for following the objects that they meet.

    A user's policy is otherwise judged as in the environment.
    """
    reference, cell, (rows, poses, forces, joint_pos) = trajectory.reference, trajectory.cell, measured
    if nudged or control == "feedback":
        reference = displaced(reference, cell, poses[0])
    if nudged or control != "open_loop":
        judgement = disturbed_judgement(reference, cell, rows, poses, forces)
    else:
        judgement = Judgement(reference, cell, poses, forces, joint_pos=joint_pos)
    failure = judgement.failure
    if control == "external" and reference.recording and not nudged:
        failure = own_clock_failure(reference, cell, Replay(joint_pos, poses, forces), len(rows))
    last, labels = reference.handled[-1], labels_of(reference.objects)
    error = float(np.linalg.norm(poses[-1, last, :3] - reference.object_poses[-1, last, :3]))
    path = judgement.following.row_errors.max(axis=0) if judgement.following else (math.nan, math.nan)
    rest = judgement.rest_errors()
    outcome = replace(
        outcome,
        object_seen=True,
        object_error=error,
        path_error=float(path[0]),
        path_angle=float(path[1]),
        rest_error=math.nan if rest is None else float(rest[0]),
        rest_angle=math.nan if rest is None else float(rest[1]),
        table_force=float(forces[:, ON_TABLE].max()),
        object_force=float(forces[:, ON_OBJECT].max()),
    )
    if not failure:
        reason = f"{labels[last]} arrived, {error * 1000:.0f} mm from its goal"
        return replace(outcome, object_arrived=True, reason=reason)
    lost, steps = failure.cause in _LOST, np.arange(len(rows)) * trajectory.dt
    return replace(
        outcome,
        cause="object_lost" if lost else failure.cause,
        reason=f"the object did not arrive: {failure.reason}" if lost and len(labels) == 1 else failure.reason,
        object_arrived=judgement.paper_success and failure.cause.endswith("_force"),
        failure=failure.cause,
        time=float(failure.time - np.interp(failure.time, steps, steps - rows * trajectory.dt)),
    )
