"""Filter a tracker's late and noisy poses of an object, on the table and in the hand, by outlier-rejecting means.

A frame is a transform (4, 4) with its origin at the object's centre of mass.
"""

from collections import deque

import numpy as np
from numpy.linalg import inv
from numpy.typing import ArrayLike

from oath_sim.control.rotations import difference, lengths, matrix_of, moved
from oath_sim.errors import InputError

TRACKER_DELAY = 2  # steps by which poses are taken to be late
MAX_DELAY = 15
ENOUGH_POSES = 10  # that tell where an object rests
_JUMP = np.array([0.012, np.radians(8)])  # metres and radians from the average, past which a pose is suspect
_WITNESSES = 3  # suspects in a row that must agree before the object is believed to have moved
_REST_MEMORY = 20  # poses in the mean of a resting object, which can be long
_HAND_MEMORY = 5  # poses in the mean of a held object, short enough to show a slip
_FAR = 10.0  # metres


class RobustPoseMean:
    """A running mean of frames that ignores a stray one, and starts anew when several agree on a move."""

    def __init__(self, memory: int) -> None:
        self.frame, self.count, self._memory = np.eye(4), 0, memory
        self._suspects: list[np.ndarray] = []

    def add(self, frame: np.ndarray, trusted: bool = False) -> None:
        """A `trusted` frame needs no witnesses."""
        if not self.count:
            self.frame, self.count = frame, 1
        elif (lengths(twist := difference(frame, self.frame)) < _JUMP).all():
            self.count, self._suspects = self.count + 1, []
            self.frame = moved(self.frame, twist / min(self.count, self._memory))
        else:
            agrees = self._suspects and self._follows(self._suspects[-1], frame)
            self._suspects = [*self._suspects, frame] if agrees else [frame]
            if trusted or len(self._suspects) >= _WITNESSES:
                self.frame, self.count, self._suspects = frame, 1, []

    @property
    def sure(self) -> bool:
        return self.count >= _WITNESSES

    @property
    def steady(self) -> bool:
        """Many frames agree, and so does the newest."""
        return self.count >= ENOUGH_POSES and not self._suspects

    def _follows(self, last: np.ndarray, frame: np.ndarray) -> bool:
        """Whether `frame` is where the `last` suspect was, or further on the same way, as a sliding object is."""
        before, now = (difference(each, self.frame) / np.repeat(_JUMP, 3) for each in (last, frame))
        gain = max(now @ before / (before @ before), 1.0)
        return bool((lengths(now - gain * before) < gain).all())


class ObjectPoseFilter:
    """The object's resting frame and its frame in the flange, with the tracker's delay compensated.

    In the table's frame. The height at which the object first rests is known, and gives the tracker's bias in z.
    """

    def __init__(self, from_base: np.ndarray, centre: np.ndarray) -> None:
        self.resting = RobustPoseMean(_REST_MEMORY)
        self.held = RobustPoseMean(_HAND_MEMORY)  # in the flange's frame
        self.flange = np.eye(4)
        self.age = np.inf  # steps since the last pose came
        self._from_base, self._centre = from_base, centre
        self._flanges: deque[np.ndarray] = deque(maxlen=MAX_DELAY + 1)
        self._bias, self.calibrated = 0.0, False

    def update(self, flange: np.ndarray, pose: ArrayLike | None, delay: int) -> None:
        """With the measured `flange` of now, and the tracker's `pose` (7,) of `delay` steps ago, in the base frame."""
        self.flange = flange
        self._flanges.append(flange)
        self.age += 1
        if (frame := self._frame(pose)) is not None:
            self.age = 0
            self.resting.add(frame)
            # A pose of an object that still rests is no stray, however far the hand has gone from it.
            self.held.add(inv(self._flanges[max(-1 - delay, -len(self._flanges))]) @ frame, self.resting.steady)

    def forget(self) -> None:
        """Where the object has rested so far."""
        self.resting = RobustPoseMean(_REST_MEMORY)

    def calibrate(self, height: float) -> None:
        """The resting object's centre is at `height`."""
        self._bias = float(self.resting.frame[2, 3] - height)
        self.calibrated = True

    def _frame(self, pose: ArrayLike | None) -> np.ndarray | None:
        if pose is None:
            return None
        pose = np.asarray(pose, dtype=float)
        if pose.shape != (7,):
            raise InputError("object_pose", f"has the shape {pose.shape}; give x y z qw qx qy qz, or None")
        if not (np.abs(pose).max() < _FAR and 0.8 < pose[3:] @ pose[3:] < 1.2):  # which NaN fails too
            return None
        frame = np.eye(4)
        frame[:3, :3] = matrix_of(pose[3:])
        frame[:3, 3] = pose[:3] + frame[:3, :3] @ self._centre
        frame = self._from_base @ frame
        frame[2, 3] -= self._bias
        return frame
