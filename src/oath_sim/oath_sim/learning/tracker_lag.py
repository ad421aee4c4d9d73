"""An object as the controller knows it from a tracker: a decision late, biased and noisy, in many environments."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from oath_sim.physics.pose_tracker import DISTURBED_TRACKING
from oath_sim.physics.simulator import State

_FILTERED = 1 / 3  # the share of a pose's noise that the controller's running mean leaves


class TrackerLag:
    """A held object is taken to have gone with the hand since it was seen, as the controller takes it."""

    def __init__(self, count: int) -> None:
        self._tracked, self._bias = np.zeros(count, dtype=bool), np.zeros((count, 3))
        self._frames = np.zeros((count, 2, 3, 4))  # the object's and the wrist's, at the last decision
        self._twist = np.zeros((count, 6))

    def reset(self, envs: np.ndarray, state: State, tracked: np.ndarray, bias: np.ndarray) -> None:
        """Those of `envs` that are `tracked` get a `bias` (E, 3), in shares of the tracker's largest."""
        self._tracked[envs], self._bias[envs] = tracked, DISTURBED_TRACKING.bias * bias
        self._frames[envs], self._twist[envs] = _frames(state)[envs], 0.0

    def branch(self, sources: np.ndarray, envs: np.ndarray) -> None:
        self._frames[envs], self._twist[envs] = self._frames[sources], self._twist[sources]

    def remember(self, state: State) -> None:
        self._frames, self._twist = _frames(state), state.object_twist.copy()

    def seen(self, state: State, held: np.ndarray, noise: np.ndarray) -> State:
        """`held` is (E,) bool, and `noise` (E, 6) standard normal."""
        (rotation, wrist), (position, origin) = (each.swapaxes(0, 1) for each in np.split(self._frames, [3], axis=3))
        turn = np.where(held[:, None, None], state.link_rotation[:, 0] @ wrist.mT, np.eye(3))
        carried = state.link_position[:, 0] + (turn @ (position - origin))[..., 0]
        position = np.where(held[:, None], carried, position[..., 0]) + self._bias
        position += _FILTERED * DISTURBED_TRACKING.position_noise * noise[:, :3]
        wobble = Rotation.from_rotvec(_FILTERED * DISTURBED_TRACKING.angle_noise * noise[:, 3:], degrees=True)
        tracked = self._tracked[:, None]
        return replace(
            state,
            object_position=np.where(tracked, position, state.object_position),
            object_rotation=np.where(tracked[..., None], wobble.as_matrix() @ turn @ rotation, state.object_rotation),
            object_twist=np.where(tracked, self._twist, state.object_twist),
        )


def _frames(state: State) -> np.ndarray:
    rotations = np.stack([state.object_rotation, state.link_rotation[:, 0]], axis=1)
    positions = np.stack([state.object_position, state.link_position[:, 0]], axis=1)
    return np.concatenate([rotations, positions[..., None]], axis=3)
