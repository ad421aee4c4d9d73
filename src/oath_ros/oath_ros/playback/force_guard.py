"""The force guard: collision detection from the arm's own force sensor, against what the replay foresees."""

import math

import numpy as np

from oath_ros.devices.ur import PERIOD, ArmState
from oath_ros.fault import Fault
from oath_ros.safety.foresight import SMOOTHING
from oath_ros.safety.trial_plan import TrialPlan


class ForceGuard:
    """Only sizes are compared, so the frame in which an arm reports does not matter."""

    def __init__(self, plan: TrialPlan, margin: float, share: float) -> None:
        """The force may pass the foreseen one by `margin` newtons, and by that `share` of it."""
        self._plan, self._margin, self._share = plan, margin, share
        self._force = np.zeros(3)
        self.excess = math.nan  # the most newtons by which the force has passed the foreseen one; NaN without a sensor

    def check(self, now: float, arm: ArmState) -> None:
        """Call it at each tick. Raises a `Fault` past the margin."""
        if arm.force is None:
            return
        plan = self._plan
        self._force += (arm.force - self._force) * (PERIOD / SMOOTHING)
        force, foreseen = math.hypot(*self._force), float(plan.force[plan.row(now), int(arm.loaded)])
        self.excess = float(np.fmax(self.excess, max(force - foreseen, 0.0)))
        if not force <= foreseen + (margin := self._margin + self._share * foreseen):  # NaN fails too
            at = plan.trajectory_time(now)
            raise Fault(
                "tool_force",
                f"the force at the tool is {force:.0f} N {'in the approach' if at < 0 else f'at {at:.1f} s'}, where "
                f"the replay foresees {foreseen:.0f} N and {margin:.0f} N more are allowed (guards.force_margin); "
                "the hand may still be pressing, so jog the arm clear",
            )
