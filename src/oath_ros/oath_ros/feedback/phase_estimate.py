"""Where in a trajectory a policy with its own clock has got to, by online dynamic time warping of its targets."""

from collections import deque
from collections.abc import Callable

import numpy as np

from oath_sim.geometry import apply
from oath_sim.robot.robot import HAND

_POINTS = 0.15 * np.eye(3)  # metres in the flange's frame, at about the hand's size
_FINGER = 0.05  # metres that a radian of a finger joint counts for
_MOVES = {3: 0.004, 2: 0.002, 1: 0.0, 0: 0.003, -1: 0.01, -2: 0.015}  # rows in a step, and the metres that each costs
_PACES = (-1.0, 1.9)  # rows a step, between which the estimate is followed
_SMOOTH = 0.15  # rows a step by which that pace may change
_GAIN = 0.25
_SPAN = 6  # steps over which the estimate's own pace is taken


class PhaseEstimate:
    """`row` changes smoothly, so that the targets' offset from the trajectory does too."""

    def __init__(self, command: np.ndarray, flange: Callable[[np.ndarray], np.ndarray]) -> None:
        self._flange = flange
        self._rows = self._features(command)
        self._cost = np.where(np.arange(len(command)), np.inf, 0.0)  # of the best matching that ends at each row
        self._best = deque([0] * (_SPAN + 1), maxlen=_SPAN + 1)
        self.row = self._pace = 0.0

    def update(self, targets: np.ndarray) -> None:
        reach, count = max(map(abs, _MOVES)), len(self._cost)
        padded = np.pad(self._cost, reach, constant_values=np.inf)
        before = np.min([padded[reach - rows :][:count] + metres**2 for rows, metres in _MOVES.items()], axis=0)
        self._cost = before + np.square(self._rows - self._features(targets[None])).sum(axis=1)
        self._best.append(int(self._cost.argmin()))
        pace = np.clip((self._best[-1] - self._best[0]) / _SPAN, *_PACES)
        self._follow(pace + _GAIN * (self._best[-1] - self.row - pace))

    def finish(self) -> None:
        """Go on toward the last row, whatever the targets."""
        self._follow(1.0)

    def _follow(self, pace: float) -> None:
        self._pace += float(np.clip(np.clip(pace, *_PACES) - self._pace, -_SMOOTH, _SMOOTH))
        self.row = float(np.clip(self.row + self._pace, 0, len(self._cost) - 1))

    def _features(self, joint_pos: np.ndarray) -> np.ndarray:
        points = apply(self._flange(joint_pos), _POINTS).reshape(len(joint_pos), -1)
        return np.hstack([points / np.sqrt(len(_POINTS)), _FINGER * joint_pos[:, HAND] / np.sqrt(len(_POINTS))])
