"""Open-loop targets for the stream, straight from the trial's plan. `ClosedLoop` adds corrections to them."""

from dataclasses import dataclass

import numpy as np

from oath_ros.devices.state import RobotState
from oath_ros.safety.trial_plan import TrialPlan
from oath_ros.settings import Control


@dataclass(frozen=True, eq=False)
class Correction:
    """One step of feedback: the fields of `oath_msgs/Correction`, `time` and `may_regrasp`."""

    time: float  # seconds of the plan, at which it applies
    trajectory_time: float
    joints: np.ndarray  # (J,) rad
    object_pose: np.ndarray  # (7,) the handled object's
    shift: float = 0.0
    limit: str = ""
    dropout: str = ""
    step_time: float = 0.0
    may_regrasp: bool = False


class OpenLoop:
    """The plan as it is: open loop. No method may block."""

    control: Control = "open_loop"

    def __init__(self, plan: TrialPlan) -> None:
        self.plan = plan
        self.time = 0.0  # seconds of the plan, at the last target
        self.may_regrasp = False  # so the hand may be empty, though the plan has the object in it

    def pace(self, state: RobotState, scaling: float) -> float:
        """Called at each tick. The share of its rate at which the clock may run; or it raises a `Fault`."""
        return 1.0

    def target(self, played: float) -> np.ndarray:
        """(J,) for when the clock shows `played`."""
        self.time = played
        return self.plan.target(played)

    def band(self) -> tuple[np.ndarray, np.ndarray]:
        """Between which angles each joint now belongs."""
        row = self.plan.row(self.time)
        return self.plan.low[row], self.plan.high[row]

    def poll(self) -> list[Correction]:
        """Those since the last call."""
        return []
