"""The tracker's poses against the robot's motion: is each object where it should be, and is the tracker alive?"""

from bisect import bisect_left
from dataclasses import replace

import numpy as np

from oath_ros.fault import Fault
from oath_ros.feedback.pose_gate import Sighting, apart, worded
from oath_ros.playback.stream import Sample
from oath_ros.safety.trial_plan import TrialPlan
from oath_sim.formats.trajectory import Trajectory
from oath_sim.geometry import apply, inverse, to_pose, to_transform
from oath_sim.robot.kinematics import link_transforms
from oath_sim.robot.robot import ARM
from oath_sim.scene.cell import robot_of
from oath_sim.scene.objects.labels import labelled
from oath_sim.scene.settling import MAX_TILT, tilt_between
from oath_sim.verdict.between_objects import ON_TARGET
from oath_sim.verdict.following import centres

_SLIPPED = np.array([0.06, np.radians(80)])  # m and rad in the hand, from which the controller takes it for dropped
_HANGING = 0.02  # metres above its place, for an object that has been let go; twice what a tracker may be wrong by
_MOVED = 0.001  # metres of the hand, after which the very same pose cannot be a new measurement
_NOISE = 0.01  # metres within which a tracker's poses of one place scatter
_CARRIED = 0.025  # metres of the hand, which no noise can hide
_AIRBORNE = 0.02  # metres; lower, an object that stands still may only have stayed behind
_SHOVED = 0.06  # metres of an object that the hand should leave alone, which is more than feedback makes up for
_WITNESSES = 3  # poses in a row, since one may be a stray
_FROZEN = Fault("pose_frozen", "stays the same while the hand carries the object, so the tracker has frozen")


class ObjectGuard:
    def __init__(self, trajectory: Trajectory, plan: TrialPlan, feedback: bool) -> None:
        """With `feedback`, the carries follow the objects that they are meant for."""
        self._watches = [_Watch(trajectory, plan, number, feedback) for number in range(len(plan.labels))]
        self._stamps: list[int] = []
        self._states: list[tuple[float, tuple[float, ...], bool]] = []  # `Sample`'s time, arm and `may_regrasp`
        self.fault: Fault | None = None  # the first that was raised
        self.seen = [watch.seen for watch in self._watches]  # for each object

    def check(self, sample: Sample, sightings: list[Sighting]) -> list[Sighting]:
        """Call it with every sample. Return the `sightings` with a frozen tracker's marked, or raise a `Fault`."""
        self._stamps.append(sample.stamp)
        self._states.append((sample.time, sample.state.arm.position, sample.may_regrasp))
        try:
            return [self._checked(each) for each in sightings]
        except Fault as fault:
            self.fault = self.fault or fault
            raise

    def _checked(self, sighting: Sighting) -> Sighting:
        if isinstance(sighting.pose, Fault):
            return sighting
        time, angles, may_regrasp = self._states[min(bisect_left(self._stamps, sighting.stamp), len(self._stamps) - 1)]
        alive = self._watches[sighting.number].believes(time, np.array(angles), sighting.pose, may_regrasp)
        return sighting if alive else replace(sighting, pose=_FROZEN)


class _Watch:
    """Over one object."""

    def __init__(self, trajectory: Trajectory, plan: TrialPlan, number: int, feedback: bool) -> None:
        self._plan, self._arm, self._number, self._feedback = plan, robot_of(trajectory.cell).arm, number, feedback
        self._obj, self._poses = trajectory.reference.objects[number], plan.object_poses[:, number]
        self._table = to_transform(trajectory.cell.calibration.table)
        self._heights = centres(self._poses, self._obj) @ self._table[:3, 2]
        landings = (land for lift, land in plan.carries if plan.carried[plan.row(lift), number])
        self._landed = next(landings, np.inf)  # the plan's time from which it has been let go
        self._repeated: tuple[np.ndarray, np.ndarray] | None = None  # a pose, and the flange when it first came
        self._still: tuple[np.ndarray, np.ndarray] | None = None  # likewise, for all the poses near it
        self._place: np.ndarray | None = None  # its first pose since the hand has been busy with another
        self._frozen, self._suspects = False, 0
        self.seen: list[tuple[float, np.ndarray]] = []  # each pose that is believed, with the plan's time

    def believes(self, time: float, angles: np.ndarray, pose: np.ndarray, may_regrasp: bool) -> bool:
        """Whether a pose, which was taken with the arm at `angles`, is a new measurement. It may raise a `Fault`."""
        flange, taken = self._flange(angles), self._plan.carried[self._plan.row(time), self._number]
        carry = self._plan.carry(time) if taken and not may_regrasp else None
        if self._repeated is None or not np.array_equal(pose, self._repeated[0]):
            self._repeated, self._frozen = (pose, flange), False
        self._frozen |= carry is not None and self._carried(*self._repeated, flange) > _MOVED
        if self._frozen:
            return False
        if self._still is None or carry is None or apart(pose, self._still[0], self._obj)[0] > _NOISE:
            self._still = pose, flange
        self._place = None if taken else pose if self._place is None else self._place
        if carry is None:
            fault = self._hanging(time, pose) or self._disturbed(time, pose)
        else:
            fault = self._in_hand(time, carry, pose, flange)
        self._suspects = self._suspects + 1 if fault else 0
        if fault and self._suspects >= _WITNESSES:
            raise Fault(fault.cause, labelled(fault.detail, self._plan.labels[self._number]))
        self.seen.append((time, pose))
        return True

    def _in_hand(self, time: float, carry: int, pose: np.ndarray, flange: np.ndarray) -> Fault | None:
        plan, row = self._plan, self._plan.row(time)
        rest = self._heights[plan.row(plan.carries[carry][0])]
        assert self._still
        if self._carried(*self._still, flange) > _CARRIED and self._height(pose) > rest + _AIRBORNE:
            return Fault(_FROZEN.cause, f"the object's pose {_FROZEN.detail} {self._at(time)}")
        held = inverse(self._flange(plan.joint_pos[row, ARM])) @ to_transform(self._poses[row])
        if ((slip := apart(pose, to_pose(flange @ held), self._obj)) <= _SLIPPED).all():
            return None
        where = f"{worded(slip)} from its place in the hand {self._at(time)}"
        return Fault("object_lost", f"the tracker shows the object {where}: it has dropped, or hangs from the fingers")

    def _hanging(self, time: float, pose: np.ndarray) -> Fault | None:
        plan = self._plan
        above = self._height(pose) - self._heights[plan.row(time - plan.lag) : plan.row(time) + 2].max()
        if time < self._landed or above <= _HANGING:
            return None
        where = f"{above * 1000:.0f} mm above its place {self._at(time)}"
        return Fault("not_released", f"the tracker shows the object {where}: it hangs from the fingers")

    def _disturbed(self, time: float, pose: np.ndarray) -> Fault | None:
        """Of an object that is no part of the grasp at hand."""
        if self._place is None:
            return None
        row = self._plan.row(time)
        aimed_at = self._plan.ahead[row, self._number] and not self._feedback
        if tilt_between(*inverse(self._table) @ to_transform(np.array([pose, self._poses[row]]))) > MAX_TILT:
            what = "knocked over"
        elif (shift := apart(pose, self._place, self._obj)[0]) > _SHOVED:
            what = f"moved by {shift * 1000:.0f} mm"
        elif aimed_at and (off := apart(pose, self._poses[row], self._obj)[0]) > ON_TARGET:
            what = f"{off * 1000:.0f} mm from its planned place, where the carry would miss it,"
        else:
            return None
        return Fault("object_misplaced", f"the tracker shows the object {what} {self._at(time)}")

    def _carried(self, pose: np.ndarray, then: np.ndarray, now: np.ndarray) -> float:
        """Metres by which the flange has moved an object that was at `pose`."""
        centre = centres(pose, self._obj)
        return float(np.linalg.norm(apply(now @ inverse(then), centre[None])[0] - centre))

    def _height(self, pose: np.ndarray) -> float:
        return float(centres(pose, self._obj) @ self._table[:3, 2])

    def _flange(self, angles: np.ndarray) -> np.ndarray:
        return link_transforms(self._arm, angles)[-1]

    def _at(self, time: float) -> str:
        return "in the approach" if (at := self._plan.trajectory_time(time)) < 0 else f"at {at:.1f} s"
