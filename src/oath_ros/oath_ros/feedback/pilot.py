"""What gives the joints' targets in a closed loop: oath's own controller here, or a user's policy."""

from typing import Protocol

import numpy as np

from oath_ros.fault import Fault
from oath_ros.feedback.closed_loop import Measurement
from oath_sim.control.controller import Controller
from oath_sim.formats.trajectory import Trajectory


class Pilot(Protocol):
    row: float  # of the trajectory, that the last targets belong to
    done: bool
    may_regrasp: bool  # the hand may be empty, though the plan has the object in it
    may_be_held_back: bool  # by the safety filter; otherwise that ends the trial

    def step(self, measurement: Measurement) -> np.ndarray:
        """The targets (J,) for a row later. It may raise a `Fault`."""


class ControllerPilot:
    may_be_held_back = True

    def __init__(self, trajectory: Trajectory) -> None:
        self._controller = Controller(trajectory)
        self.row, self.done, self.may_regrasp = 0.0, False, False

    def step(self, measurement: Measurement) -> np.ndarray:
        controller, plan = self._controller, self._controller.plan
        targets = controller.step(
            measurement.position, measurement.velocity, measurement.believed, delay=measurement.delays
        )
        self.row, self.done, self.may_regrasp = controller.target_row, controller.done, controller.may_regrasp
        if controller.dropped:
            label = plan.labels[plan.reference.handled_at[int(self.row)]]
            raise Fault("object_lost", f"the tracker shows that {label} has dropped, or hangs from the fingers")
        if controller.misplaced:
            raise Fault("object_misplaced", f"the tracker shows that {controller.misplaced}")
        return targets
