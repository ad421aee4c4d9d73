"""Whether the hand still holds the object. An object keeps the fingers from their targets, so no camera is needed."""

import math

import numpy as np

from oath_ros.devices.state import RobotState
from oath_ros.fault import Fault
from oath_ros.safety.trial_plan import TrialPlan
from oath_sim.robot.robot import HAND

_LEAST_GRIP = 0.5  # of the simulated deflection
_LEAST_CONTRAST = 0.01  # rad between the fingers with the object and without, below which nothing can be told
_PATIENCE = 0.25  # seconds of the plan; fingers give for a moment when the object shifts in them


class GripGuard:
    def __init__(self, plan: TrialPlan) -> None:
        self._plan, self._held_at = plan, 0.0
        self._deflection, self._contrast = _deflections(plan)
        self.grips = [math.nan] * len(plan.carries)  # the last in each carry, as a share of the simulated deflection

    def check(self, now: float, target: np.ndarray, state: RobotState, may_regrasp: bool = False) -> None:
        """`target` (J,) is the last that was sent. Raises a `Fault` once the object is gone for good."""
        plan = self._plan
        carry = plan.carry(now)
        row = plan.row(now - max(plan.latency, 0))  # the hand's targets wait for a slower arm
        if carry is None or may_regrasp or self._contrast[row] < _LEAST_CONTRAST:
            self._held_at = now
            return
        # Feedback may squeeze harder than planned, and then even empty fingers meet more, of each other.
        squeeze, met = np.linalg.norm((target - plan.target(now))[HAND]), target[HAND] - state.hand.position
        # Empty fingers are near their targets, or else near where their weight and each other leave them.
        grip = min(
            float(np.linalg.norm(met)) / math.hypot(max(self._deflection[row], _LEAST_CONTRAST), squeeze),
            float(np.linalg.norm(met - plan.empty[row])) / math.hypot(self._contrast[row], squeeze),
        )
        if grip >= _LEAST_GRIP:
            self._held_at = now
        if now - self._held_at > _PATIENCE:
            self.grips[carry] = grip
            where = f" in carry {carry + 1} of {len(self.grips)}" if len(self.grips) > 1 else ""
            raise Fault(
                "empty_hand" if state.object_poses is None else "object_lost",
                f"{plan.labels[plan.handled[row]]} is gone{where} at {plan.trajectory_time(self._held_at):.1f} s: "
                f"the fingers met {grip:.0%} of the simulated resistance, so the hand was empty",
            )
        if now < plan.phases.get("put_back", math.inf):
            self.grips[carry] = grip


def unfelt_carries(plan: TrialPlan) -> list[int]:
    """Those in most of which the fingers would stand just the same without the object."""
    contrast = _deflections(plan)[1]
    spans = (contrast[plan.row(start) : plan.row(end) + 1] for start, end in plan.carries)
    return [carry for carry, span in enumerate(spans) if np.median(span) < _LEAST_CONTRAST]


def _deflections(plan: TrialPlan) -> tuple[np.ndarray, np.ndarray]:
    """(N,) rad of the replay's fingers from their targets, and from those of an empty hand."""
    held = (plan.command - plan.joint_pos)[:, HAND]
    return np.linalg.norm(held, axis=1), np.linalg.norm(held - plan.empty, axis=1)
