"""The player's loop: read, check, advance the clock, send. The same for every kind of robot."""

import gc
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from oath_ros.devices.state import RobotState
from oath_ros.devices.ur import check_arm
from oath_ros.drivers.robot import Robot
from oath_ros.fault import Fault
from oath_ros.feedback.open_loop import Correction, OpenLoop
from oath_ros.playback.clock import Clock, ticks
from oath_ros.playback.force_guard import ForceGuard
from oath_ros.playback.grip_guard import GripGuard
from oath_ros.safety.trial_plan import TrialPlan
from oath_ros.settings import Control, HardwareSettings
from oath_sim.formats.trajectory import Trajectory
from oath_sim.robot.robot import ARM
from oath_sim.scene.cell import robot_of

_TICKS_PER_SAMPLE = 4  # 125 Hz


@dataclass(frozen=True, eq=False)
class Sample:
    stamp: int  # nanoseconds of system time
    phase: str
    time: float  # seconds of the plan
    played: float  # seconds on the clock, which gets ahead of the plan when feedback slows down or waits
    trajectory_time: float
    progress: float
    command: np.ndarray  # (J,)
    state: RobotState
    intervals: list[float]  # seconds between the ticks since the last sample
    corrections: list[Correction]  # likewise
    may_regrasp: bool = False  # see `OpenLoop`


@dataclass(eq=False)
class Run:
    """What happened in one stream."""

    control: Control = "open_loop"
    fault: Fault | None = None
    stopped_at: float = math.nan  # the monotonic time by which both devices had been told to stop
    duration: float = math.nan
    intervals: list[float] = field(default_factory=list)
    tracking: np.ndarray = field(default_factory=lambda: np.zeros(0))  # each joint's largest error
    command: np.ndarray | None = None  # the last one sent
    grips: list[float] = field(default_factory=list)  # see `GripGuard`; empty if it is switched off
    force_excess: float = math.nan  # see `ForceGuard`
    last: RobotState | None = None


def stream(
    robot: Robot,
    trajectory: Trajectory,
    plan: TrialPlan,
    settings: HardwareSettings,
    check_requests: Callable[[], None],
    report: Callable[[Sample], None],
    closed_loop: OpenLoop | None = None,
) -> Run:
    """Play the plan until it ends or anything raises a `Fault`. Neither callback may block."""
    names, guards = robot_of(trajectory.cell).joint_names, settings.guards
    grip, course = GripGuard(plan), closed_loop or OpenLoop(plan)
    force = ForceGuard(plan, guards.force_margin if guards.force else math.inf, guards.force_share)
    run, clock, reported = (
        Run(course.control, tracking=np.zeros(len(names)), grips=grip.grips if guards.grip else []),
        Clock(),
        0,
    )
    tolerance = np.full(len(names), guards.hand_tracking)
    tolerance[ARM] = guards.arm_tracking

    def sample() -> None:
        nonlocal reported
        if run.last and run.command is not None:
            now = course.time
            where = plan.phase(now), now, clock.time, plan.trajectory_time(now), now / plan.duration
            since = run.intervals[reported:], course.poll()
            report(Sample(time.time_ns(), *where, run.command, run.last, *since, course.may_regrasp))
            reported = len(run.intervals)

    gc.disable()  # a collection takes several ticks
    try:
        check_requests()
        robot.engage(trajectory, plan.command)
        start, elapsed, carried = time.monotonic(), 0, None
        for periods, interval in ticks():
            run.intervals.append(interval)
            check_requests()
            run.last = state = robot.read()
            check_arm(state.arm, streaming=True)
            force.check(course.time, state.arm)
            _check_tracking(run, course, state, tolerance, names)
            if run.command is not None and guards.grip:
                grip.check(course.time, run.command, state, course.may_regrasp)
            if course.time >= plan.duration:
                run.duration = time.monotonic() - start
                break
            if (carry := plan.load(course.time)) != carried:
                robot.carry(carried := carry)
            scaling = min(max(state.arm.scaling, 0.0), 1.0)
            scaling *= course.pace(state, scaling)
            clock.elapse(periods, scaling)
            if not robot.busy:
                step = clock.advance(scaling)
                run.command = course.target(clock.time)
                robot.send(run.command, step)
            elapsed += periods
            if elapsed >= _TICKS_PER_SAMPLE:
                elapsed %= _TICKS_PER_SAMPLE
                sample()
    except Fault as fault:
        run.fault = fault
    finally:
        run.stopped_at = robot.stop(release=_releases(run, plan, settings))
        gc.enable()
    run.force_excess = force.excess
    sample()
    return run


def _releases(run: Run, plan: TrialPlan, settings: HardwareSettings) -> bool:
    """A hand that is known to be empty goes limp, to stay cool."""
    if math.isfinite(run.duration):
        return not plan.ends_held
    return settings.hand.on_stop == "release"


def _check_tracking(
    run: Run, course: OpenLoop, state: RobotState, tolerance: np.ndarray, names: tuple[str, ...]
) -> None:
    """Angles are compared as they are: a whole turn is an error too."""
    (low, high), position = course.band(), state.position
    error = np.maximum(low - position, position - high)
    np.maximum(run.tracking, error, out=run.tracking)
    if not (error <= tolerance).all():  # NaN fails too
        joint = int(np.argmax(error / tolerance))
        raise Fault("tracking_error", f"{names[joint]} is {error[joint]:.2f} rad off its path")
