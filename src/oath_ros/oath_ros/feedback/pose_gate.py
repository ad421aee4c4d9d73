"""Outlier gating of a tracker's poses, by their frame, their age and their jump from the last that was believed."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from oath_ros.fault import Fault
from oath_ros.feedback.poses import check_age, in_base
from oath_ros.settings import Control, HardwareSettings
from oath_sim.formats.trajectory import Trajectory
from oath_sim.geometry import to_transform
from oath_sim.motion.placement.given_poses import MAX_DROP
from oath_sim.scene.objects.rigid_object import RigidObject, labels_of
from oath_sim.verdict.following import angles_between, centres

MISSING = Fault("pose_missing", "does not come from the tracker")
_FASTEST = np.array([1.5, 6.0])  # m/s and rad/s of an object that the robot carries
_JUMP_ANGLE = np.radians(25)  # beside `max_jump`
_FARTHEST_START = (0.06, np.radians(30))  # from the plan, which the controller makes up for with room to spare
_FIRST_POSES = 7  # whose median says where the object stands, since one alone has a few millimetres of noise
_FIRST_WAIT = 10  # times `lost_after`, since a tracker may only be starting

# A stamp in nanoseconds, the name of a frame, and x y z qw qx qy qz in it or why the tracker's message gives none.
Frame = tuple[int, str, Sequence[float] | Fault]
# From the names of a task's objects and the number of one: that one's frames since the last call, without waiting.
PoseSource = Callable[[Sequence[str], int], Iterable[Frame]]


@dataclass(frozen=True, eq=False)
class Sighting:
    number: int  # of the object
    stamp: int  # nanoseconds of system time, of the measurement
    pose: np.ndarray | Fault  # (7,) in the base frame, or why it is not believed


class PoseGate:
    """For all objects of a task."""

    def __init__(self, settings: HardwareSettings, tracker: PoseSource) -> None:
        self._settings, self._tracker = settings, tracker
        self._names: list[str] = []
        self._gates: list[_ObjectGate] = []

    def poll(self) -> list[Sighting]:
        """Those since the last call, once the objects have been found."""
        return [gate.sighting(*frame) for gate in self._gates for frame in self._tracker(self._names, gate.number)]

    def follow(self, objects: Sequence[RigidObject]) -> None:
        """Start afresh, from whichever poses come next."""
        self._names = [obj.name for obj in objects]
        self._gates = [_ObjectGate(self._settings, obj, number) for number, obj in enumerate(objects)]
        for gate in self._gates:
            list(self._tracker(self._names, gate.number))  # these have waited since the last trial

    def find(self, trajectory: Trajectory, meanwhile: Callable[[], None], control: Control = "feedback") -> np.ndarray:
        """Wait for poses (K, 7) near the planned ones, from which later ones are then followed. Raises a refusal."""
        limits = self._settings.feedback
        deadline = time.monotonic() + _FIRST_WAIT * limits.lost_after
        self.follow(trajectory.reference.objects)
        searches = [_Search(trajectory, gate, limits.max_shift) for gate in self._gates]
        while time.monotonic() < deadline:
            time.sleep(0.01)
            meanwhile()
            for search in searches:
                for frame in self._tracker(self._names, search.gate.number):
                    search.add(frame)
            if all(search.found is not None for search in searches):
                return np.array([search.found for search in searches])
        labels = labels_of(trajectory.reference.objects)
        wrong = [
            f"{label}'s pose {each.problem}" for label, each in zip(labels, searches, strict=True) if each.found is None
        ]
        raise Fault("refused", "\n".join(f"control:={control} needs a tracker, but {each}" for each in wrong))


class _ObjectGate:
    def __init__(self, settings: HardwareSettings, obj: RigidObject, number: int) -> None:
        self._camera, self._limits, self._obj, self.number = settings.camera, settings.feedback, obj, number
        self.forget()

    def forget(self) -> None:
        self._believed: tuple[int, np.ndarray] | None = None
        self._jumped: np.ndarray | None = None

    def sighting(self, stamp: int, frame: str, pose: Sequence[float] | Fault) -> Sighting:
        if isinstance(pose, Fault):
            return Sighting(self.number, stamp, pose)
        try:
            return Sighting(self.number, stamp, self._checked(stamp, in_base(frame, pose, self._camera)))
        except Fault as fault:
            return Sighting(self.number, stamp, fault)

    def _checked(self, stamp: int, pose: np.ndarray) -> np.ndarray:
        check_age(stamp, self._limits.pose_age, "pose_age")
        if self._believed:
            then, last = self._believed
            if stamp <= then:
                raise Fault("pose_stale", "is stale: it is stamped no later than the one before")
            obj = self._obj
            unit, step = np.array([self._limits.max_jump, _JUMP_ANGLE]), apart(pose, last, obj)
            far = (step > unit + _FASTEST * (stamp - then) / 1e9).any()
            # In time the object could have got anywhere, but a pose that stays with a jump is still part of it.
            stays = self._jumped is not None and (apart(pose, self._jumped, obj) / unit).max() < (step / unit).max()
            if far or stays:
                self._jumped = pose
                raise Fault("pose_jump", f"has jumped by {worded(step)} (feedback.max_jump)")
        self._believed, self._jumped = (stamp, pose), None
        return pose


class _Search:
    """For one object at its start, by the median of its latest poses."""

    def __init__(self, trajectory: Trajectory, gate: _ObjectGate, max_shift: float) -> None:
        self._trajectory, self.gate, self._max_shift = trajectory, gate, max_shift
        self._poses = deque[np.ndarray](maxlen=_FIRST_POSES)
        self._heard = False  # anything but that the object is missing, which says less
        self.found: np.ndarray | None = None
        self.problem = MISSING.detail  # why it has not been

    def add(self, frame: Frame) -> None:
        pose = self.gate.sighting(*frame).pose
        if isinstance(pose, Fault) and pose.cause == MISSING.cause:
            self.problem = self.problem if self._heard else pose.detail
            return
        self._heard = True
        if isinstance(pose, Fault):
            self.problem = pose.detail
            if pose.cause in ("pose_jump", "pose_ambiguous"):  # neither of the two is known to be right
                self.gate.forget()
                self._poses.clear()
                self.found = None
            return
        self._poses.append(pose)
        middle = median_pose(np.array(self._poses))
        wrong = misfit(middle, self._trajectory, self.gate.number, self._max_shift)
        self.found = None if wrong or len(self._poses) < _FIRST_POSES else middle
        self.problem = wrong or "comes too seldom"


def misfit(pose: np.ndarray, trajectory: Trajectory, number: int, max_shift: float = np.inf) -> str:
    """Why the trajectory cannot start with that object at `pose` (7,), to go on from "the pose"; or empty."""
    obj, planned = trajectory.reference.objects[number], trajectory.reference.object_poses[0, number]
    allowed = np.minimum(_FARTHEST_START, (max_shift, np.inf))
    if ((off := apart(pose, planned, obj)) > allowed).any():
        return f"is {worded(off)} from the planned one, and feedback makes up for {worded(allowed)}; plan for that pose"
    up = to_transform(trajectory.cell.calibration.table)[:3, 2]
    if abs(height := (centres(pose, obj) - centres(planned, obj)) @ up) > MAX_DROP:
        return (
            f"{'floats' if height > 0 else 'is sunk'} by {abs(height) * 1000:.0f} mm, where a tracker may be wrong by "
            f"{MAX_DROP * 1000:.0f} mm; calibrate the camera and the table, and check the mesh's origin"
        )
    return ""


def apart(first: np.ndarray, second: np.ndarray, obj: RigidObject) -> np.ndarray:
    """(2,) metres of the centre of mass, and rad."""
    ends = centres(np.array([first, second]), obj)
    return np.array([np.linalg.norm(ends[1] - ends[0]), angles_between(first, second)])


def median_pose(poses: np.ndarray) -> np.ndarray:
    """(7,) of `poses` (N, 7) that lie near each other."""
    turns = np.median(np.copysign(1, poses[:, 3:] @ poses[-1, 3:])[:, None] * poses[:, 3:], axis=0)
    return np.r_[np.median(poses[:, :3], axis=0), turns / np.linalg.norm(turns)]


def worded(errors: np.ndarray) -> str:
    return f"{errors[0] * 1000:.0f} mm and {np.degrees(errors[1]):.0f}°"
