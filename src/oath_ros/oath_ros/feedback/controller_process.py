"""The controller's half of feedback, in a process of its own so that no step can hold up a tick."""

import contextlib
import gc
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from oath_ros.child import on_stop_signal, parent_pipe
from oath_ros.devices.realtime import schedule_thread
from oath_ros.fault import Fault
from oath_ros.feedback.closed_loop import Measurement
from oath_ros.feedback.open_loop import Correction
from oath_ros.feedback.pilot import ControllerPilot, Pilot
from oath_ros.feedback.safety_filter import SafetyFilter
from oath_ros.safety.trial_plan import TrialPlan, way_back
from oath_ros.settings import HardwareSettings
from oath_sim.control.rotations import difference
from oath_sim.formats.trajectory import Trajectory
from oath_sim.geometry import inverse
from oath_sim.robot.kinematics import jacobian, link_transforms
from oath_sim.robot.robot import ARM, HAND
from oath_sim.scene.cell import robot_of
from oath_sim.signals import interpolate

_FASTEST = 2  # rows in a step
_PRIORITY = 10  # real-time where the account may, as the player is, but behind it and the drivers


class FeedbackController:
    def __init__(self, trajectory: Trajectory, plan: TrialPlan, settings: HardwareSettings, pilot: Pilot) -> None:
        self._pilot = pilot
        self._safety_filter = SafetyFilter(trajectory, plan, settings)
        self._trajectory, self._plan = trajectory, plan
        self._time, self._seen = plan.phases["grasp"], trajectory.grasp.object_poses[0].copy()
        self._offset: np.ndarray | None = None  # (4, 4) of the flange from its plan, at the last row
        # The plan may keep joints a whole turn from the trajectory's.
        self._turns = np.zeros(plan.command.shape[1])
        self._turns[ARM] = (
            2 * np.pi * np.round((plan.target(self._time) - trajectory.grasp.command[0])[ARM] / 2 / np.pi)
        )

    def step(self, measurement: Measurement) -> Correction:
        began, plan, pilot, safety_filter = time.perf_counter(), self._plan, self._pilot, self._safety_filter
        handled = int(plan.handled[now := plan.row(self._time)])
        for number, pose in enumerate(measurement.believed):
            if pose is not None:
                self._seen[number] = pose
            elif number != handled and plan.carried[now, number]:  # a rider that is hidden does not stay behind
                self._seen[number] = plan.object_poses[now, number]
        period, stands = self._trajectory.dt / plan.speed, self._seen
        if finished := pilot.done:
            desired = self._kept(later := min(self._time + period, plan.duration))
            self._time = later
            if "put_back" in plan.phases and (back := way_back(self._trajectory, True)):
                # The tracker is no longer required.
                stands = np.where(plan.carried[-1, :, None], back.object_poses[-1], stands)
        else:
            targets = pilot.step(replace(measurement, position=measurement.position - self._turns))
            command, row = self._trajectory.grasp.command, pilot.row
            due = plan.phases["grasp"] + row * period
            if not (np.isfinite(targets).all() and abs(due - self._time) / period <= _FASTEST):
                raise Fault("controller_failed", "the controller's targets were not finite, or out of step")
            near = command[int(row) : int(row) + 2]
            self._time, desired = due, targets - interpolate(np.array([row % 1]), np.arange(len(near)), near)[0]
        shift, limit = safety_filter.step(self._time, desired, measurement.position[HAND], stands)
        if safety_filter.hindrance and not (pilot.may_be_held_back or finished):
            at = f"at {plan.trajectory_time(self._time):.1f} s"
            raise Fault("policy_blocked", f"the policy's target {at} is not played: {safety_filter.hindrance}")
        when, own = (self._time, plan.trajectory_time(self._time)), plan.handled[plan.row(self._time)]
        dropout = missed.cause.removeprefix("pose_") if isinstance(missed := measurement.poses[own], Fault) else ""
        seen, took = self._seen[own].copy(), time.perf_counter() - began
        return Correction(*when, safety_filter.correction, seen, shift, limit, dropout, took, pilot.may_regrasp)

    def _kept(self, later: float) -> np.ndarray:
        """After the last row the hand keeps its offset from the plan, so the object goes the planned way back.

        The fingers give up theirs once the object stands, or they might not let go of it.
        """
        plan, arm, desired = self._plan, robot_of(self._trajectory.cell).arm, self._safety_filter.correction.copy()
        angles = np.array(
            [plan.target(when)[ARM] + share * desired[ARM] for when in (self._time, later) for share in (0, 1)]
        )
        planned, corrected, next_planned, next_corrected = link_transforms(arm, angles)[:, -1]
        if self._offset is None:
            self._offset = inverse(planned) @ corrected
        twist = difference(next_planned @ self._offset, next_corrected)
        desired[ARM] += np.linalg.lstsq(jacobian(arm, angles[-1], next_corrected[:3, 3]), twist, rcond=0.01)[0]
        desired[HAND] *= plan.carry(later) is not None
        return desired


def main() -> None:
    serve(lambda trajectory, *_: ControllerPilot(trajectory))


def serve(pilot_for: Callable[[Trajectory, HardwareSettings, str], Pilot]) -> None:
    """Answer the player's requests until it ends. `pilot_for` gets each trial's task, and the ROS namespace."""
    on_stop_signal(lambda _: None)  # the player stops the robot, and its end is this process's
    pipe = parent_pipe()
    with contextlib.suppress(EOFError, OSError):
        while True:
            request, *arguments = pipe.recv()
            answer: Correction | Fault | None = None
            try:
                if request == "prepare":
                    schedule_thread(0)
                    gc.unfreeze()
                    trajectory, plan, settings, namespace = arguments
                    pilot = pilot_for(trajectory, settings, namespace)
                    controller = FeedbackController(trajectory, plan, settings, pilot)
                    gc.collect()
                    gc.freeze()  # a collection of all that is loaded takes several steps
                    schedule_thread(_PRIORITY)
                else:
                    answer = controller.step(*arguments)
            except Fault as fault:
                answer = fault
            except Exception as error:
                answer = Fault("controller_failed", f"the controller failed: {error!r}")
            pipe.send(answer)
