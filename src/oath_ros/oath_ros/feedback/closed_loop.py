"""Closed-loop targets for the stream: the plan, plus one correction for each row's time, interpolated linearly.

It asks a whole step ahead, so that a tick never waits. Only checked corrections are played: if the next is late, the
clock brakes short of the last. It does the same for a tracker that falls behind.
"""

import math
import time
from collections import deque
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from oath_ros.devices.state import PERIOD, RobotState
from oath_ros.fault import Fault
from oath_ros.feedback.open_loop import Correction, OpenLoop
from oath_ros.feedback.pose_gate import MISSING, Sighting
from oath_ros.feedback.synchronizer import PoseSynchronizer
from oath_ros.safety.trial_plan import TrialPlan
from oath_ros.settings import Control, Feedback
from oath_sim.robot.robot import HAND
from oath_sim.signals import RATE

_LAG = 0.3  # seconds for which a joint may still show an earlier correction
_RESUME = 0.1  # seconds from standing to full pace
_FORGIVEN = 0.1  # of the time without waiting; a controller that keeps the robot waiting for more is late in the end


@dataclass(frozen=True, eq=False)
class Measurement:
    position: np.ndarray  # (J,) as measured
    velocity: np.ndarray  # (J,) rad in a second of the trajectory
    poses: list[np.ndarray | Fault]  # each object's (7,), or why there is no new one
    delays: list[int]  # steps since each was there
    forces: np.ndarray | None  # (2,) as in `RobotState`
    trailing: float  # steps by which the robot is behind the newest targets

    @property
    def believed(self) -> list[np.ndarray | None]:
        return [None if isinstance(pose, Fault) else pose for pose in self.poses]


class ControllerPipe(Protocol):
    """To a `FeedbackController`, such as the `Child` that runs one."""

    def send(self, *message: Any) -> None: ...

    def has_message(self) -> bool: ...

    def receive(self, timeout: float) -> Any: ...


class ClosedLoop(OpenLoop):
    def __init__(self, plan: TrialPlan, settings: Feedback, controller: ControllerPipe, control: Control) -> None:
        super().__init__(plan)
        self.control = control
        self._settings, self._controller, self._period = settings, controller, 1 / (RATE * plan.speed)
        start, none = plan.phases["grasp"], np.zeros(plan.command.shape[1])
        self._steps = deque([(start, start, none)])  # what the clock shows, the plan's time, and the correction
        self._recent = deque([none], maxlen=3 + math.ceil((_LAG + abs(plan.latency)) / self._period))
        self._recent_times = deque([0.0], maxlen=self._recent.maxlen)
        self._low = self._high = none
        self._furthest = 0.0  # of those times
        self._played, self._pace, self._waited = 0.0, 1.0, 0.0
        self._unanswered = False
        self._synchronizers = [PoseSynchronizer() for _ in plan.labels]
        self._problems = [MISSING] * len(plan.labels)
        self._seen_at = [0.0] * len(plan.labels)  # monotonic times; zero stands for the next tick
        self._unreported: list[Correction] = []

    def see(self, sightings: list[Sighting]) -> None:
        for each in sightings:
            if isinstance(each.pose, Fault):
                self._problems[each.number] = each.pose
            else:
                self._synchronizers[each.number].see(each.stamp, each.pose)
                self._problems[each.number], self._seen_at[each.number] = MISSING, 0.0

    def pace(self, state: RobotState, scaling: float) -> float:
        self._check_tracker()
        if self._controller.has_message():  # which is also how its end shows
            self._unanswered = False
            self._take(self._controller.receive(0))
        played, planned, _ = self._steps[-1]
        left = math.inf if planned >= self.plan.duration else (played - self._played) / self._period  # in steps
        blind = (
            self._synchronizers[self.plan.handled[self.plan.row(self.time)]].outrun
            and self.time < self.plan.phases["hold"]
        )
        if left <= 1 and not (self._unanswered or blind):
            self._ask(state, max(self.plan.speed * scaling * self._pace, 1e-3), left)
        late = left < 0.5 and self._unanswered
        self._waited = self._waited + PERIOD if late else max(self._waited - _FORGIVEN * PERIOD, 0.0)
        if self._waited > (most := self._settings.late_after):
            who = "policy" if self.control == "external" else "controller"
            raise Fault(
                f"{who}_late",
                f"the robot has waited {most:g} s for the {who} (feedback.late_after): "
                "it hangs, or this computer is too busy",
            )
        # The root brakes evenly, to rest at the last correction.
        self._pace = min(math.sqrt(max(2 * left, 0.0)), self._pace + PERIOD / _RESUME, 1.0)
        return self._pace

    def target(self, played: float) -> np.ndarray:
        steps, self._played = self._steps, played
        while len(steps) > 1 and played >= steps[1][0]:
            steps.popleft()
        (start, planned, correction), (_, next_planned, next_correction) = steps[0], steps[min(1, len(steps) - 1)]
        if played < start:  # the approach
            return super().target(played)
        share = (played - start) / self._period
        return super().target(planned + share * (next_planned - planned)) + (
            correction + share * (next_correction - correction)
        )

    def band(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = super().band()
        if (earlier := self._furthest) > self._steps[-1][1]:  # the plan is played backward
            rows = slice(self.plan.row(self.time), self.plan.row(earlier) + 1)
            low, high = self.plan.low[rows].min(axis=0), self.plan.high[rows].max(axis=0)
        return low + self._low, high + self._high

    def poll(self) -> list[Correction]:
        corrections, self._unreported = self._unreported, []
        return corrections

    def _check_tracker(self) -> None:
        """The handled object must be in sight, and each that it is meant for until it has come beside it."""
        plan, now, most = self.plan, time.monotonic(), self._settings.lost_after
        self._seen_at, row = [each or now for each in self._seen_at], plan.row(self.time)
        for number, (seen_at, problem) in enumerate(zip(self._seen_at, self._problems, strict=True)):
            needed = self.time < plan.phases["hold"] and (number == plan.handled[row] or plan.awaited[row, number])
            if needed and now - seen_at > most:
                detail = f"no usable pose of {plan.labels[number]} for {most:g} s (feedback.lost_after)"
                raise Fault(problem.cause, f"{detail}: it {problem.detail}")

    def _ask(self, state: RobotState, rate: float, left: float) -> None:
        """The trajectory runs at that `rate`, and the last correction is `left` steps ahead."""
        velocity = np.concatenate([state.arm.velocity, state.hand.velocity]) / rate
        trailing = left + abs(self.plan.latency) * rate * RATE
        now, measurement = time.time_ns(), Measurement(state.position, velocity, [], [], state.forces, trailing)
        for synchronizer, problem in zip(self._synchronizers, self._problems, strict=True):
            pose, delay = synchronizer.step(now) or (problem, 0)
            measurement.poses.append(pose)
            measurement.delays.append(delay)
        self._controller.send("step", measurement)
        self._unanswered = True

    def _take(self, correction: Correction) -> None:
        self._steps.append((self._steps[-1][0] + self._period, correction.time, correction.joints))
        self._recent.append(correction.joints)
        self._recent_times.append(correction.time)
        self._furthest, self.may_regrasp = max(self._recent_times), correction.may_regrasp
        self._unreported.append(correction)
        self._low, self._high = np.min(self._recent, axis=0), np.max(self._recent, axis=0)
        # The object may keep a finger from following its correction.
        self._low[HAND], self._high[HAND] = np.minimum(self._low[HAND], 0), np.maximum(self._high[HAND], 0)
