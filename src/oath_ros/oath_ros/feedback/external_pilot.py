"""A user's policy as the pilot of a trial. Its targets pass the limiter of the environment that it was tried in."""

from collections import deque
from collections.abc import Callable

import numpy as np

from oath_ros.fault import Fault
from oath_ros.feedback.closed_loop import Measurement
from oath_ros.feedback.observer import Observer
from oath_ros.feedback.phase_estimate import PhaseEstimate
from oath_sim.control.joint_targets import TargetLimiter
from oath_sim.control.regrasp import LOW
from oath_sim.formats.trajectory import Trajectory
from oath_sim.motion.limits import cell_limits
from oath_sim.robot.robot import ARM
from oath_sim.scene.cell import robot_of
from oath_sim.signals import RATE, rows_at
from oath_sim.verdict.following import centres
from oath_sim.verdict.own_clock import most_steps
from oath_sim.verdict.run_monitor import AT_REST_ROWS, at_rest

_WILD = 0.5  # rad of an arm joint between a target and the last that was played
_ARRIVING = 6  # rows before the end of a lift, from which a policy that rests has finished

Ask = Callable[[int, dict[str, np.ndarray]], np.ndarray]  # from a step's number and observation to its targets


class ExternalPilot:
    """The trajectory is only the guards' model of the task: the row that the policy has got to is estimated."""

    may_be_held_back = False  # or it would get the plan's success for its own

    def __init__(self, trajectory: Trajectory, ask: Ask) -> None:
        """The policy is asked once in vain, which shows before any motion that it answers, and warms it up."""
        self._reference, self._ask, command = trajectory.reference, ask, trajectory.grasp.command
        self._names, self._observer = robot_of(trajectory.cell).joint_names, Observer(trajectory)
        self._limiter = TargetLimiter(cell_limits(trajectory.cell), command[0])
        self._phase = PhaseEstimate(command, self._observer.flange)
        last, recording = self._reference.grasps[-1], self._reference.recording
        self._near_end = last.land - _ARRIVING if last.opened is None else last.opened
        self._most_steps = most_steps(recording) if recording else 2 * len(command)
        self._sent, self._steps, self._finished = deque([command[0]], maxlen=AT_REST_ROWS + 1), 0, False
        self.row, self.done, self.may_regrasp = 0.0, False, False
        self._checked(ask(0, self._observer.observation(command[0], np.zeros(2))))

    def step(self, measurement: Measurement) -> np.ndarray:
        limiter, phase, last = self._limiter, self._phase, len(self._reference) - 1
        self._observer.update(measurement, joint_pos := self._predicted(measurement), int(self.row))
        if self._finished:
            limiter.brake()
            phase.finish()
        else:
            if self._steps >= self._most_steps:
                raise Fault("policy_too_slow", f"the policy is not done after the {self._steps / RATE:.0f} s allowed")
            observation = self._observer.observation(joint_pos, measurement.forces)
            self._sent.append(limiter.next(self._checked(self._ask(self._steps, observation))))
            self._steps += 1
            phase.update(limiter.targets)
            rests = len(self._sent) > AT_REST_ROWS and at_rest(np.array(self._sent))
            self._finished = phase.row >= last or (phase.row >= self._near_end and rests)
        self.row, self.done = phase.row, self._finished and limiter.still and phase.row >= last
        self.may_regrasp = self._left_behind()
        return limiter.targets.copy()

    def _predicted(self, measurement: Measurement) -> np.ndarray:
        """The joints (J,) once the targets that are on their way have been played, by a Smith predictor.

        A data set has no such delay, so a policy that saw the joints as measured would go back with each new chunk.
        """
        sent = np.array(self._sent)
        followed = rows_at(sent, np.array([len(sent) - 1 - measurement.trailing]))[0]
        return measurement.position + sent[-1] - followed

    def _left_behind(self) -> bool:
        """In the first half of a carry, the object is still low and near where it was to be taken."""
        reference, row = self._reference, int(self.row)
        grasp, number = reference.grasps[reference.grasp_at[row]], reference.handled_at[row]
        poses = np.array([reference.object_poses[grasp.start, number], self._observer.poses[number]])
        rise = np.diff(centres(poses, reference.objects[number])[:, 2])[0]
        return bool(row < (grasp.lift + grasp.land) / 2 and abs(rise) < LOW)

    def _checked(self, targets: np.ndarray) -> np.ndarray:
        names, leap = self._names, np.abs(targets - self._limiter.targets)[ARM]
        if not (finite := np.isfinite(targets)).all():
            raise Fault("policy_wild", f"the policy asks for {targets[finite.argmin()]} on {names[finite.argmin()]}")
        if leap.max() > _WILD:
            detail = f"{names[leap.argmax()]} to leap by {leap.max():.2f} rad, where {_WILD:g} are allowed"
            raise Fault("policy_wild", f"the policy asks {detail}")
        return targets
