"""Constraints as terminations: nearing a limit of the rule puts all later rewards at risk.

A penalty costs a brief press a few decisions' rewards, where the rule fails the whole task for it.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from oath_sim.control.context import StepContext
from oath_sim.learning.rewards import object_distance, orientation_distance
from oath_sim.scene.forces import ON_OBJECT, WINDOW
from oath_sim.signals import RATE
from oath_sim.verdict.following import PATH_TOLERANCE, REST_TOLERANCE

_RISKY = (0.6, 1.2)  # the shares of a limit from which it is at risk, and from which it is surely broken


def limit_shares(at: StepContext, forces: np.ndarray) -> np.ndarray:
    """(E,) the most that is used of a limit: on the `forces` (E, K, 2) since the last decision, or on the object."""
    windows = sliding_window_view(forces, min(round(WINDOW * RATE), forces.shape[1]), axis=1)
    sustained = np.median(windows, axis=-1)
    turned = orientation_distance(at.state.object_rotation, at.now.object_rotation)
    errors = np.column_stack([object_distance(at), 2 * np.arcsin(np.sqrt(turned.clip(max=1)))])
    left = (at.now.left == 0) & (at.now.since_landing[:, 0] > 0)
    shares = np.hstack(
        [sustained.max(axis=1) / at.now.force_limits, errors / np.where(left[:, None], REST_TOLERANCE, PATH_TOLERANCE)]
    )
    return np.where(left & (sustained[:, -1, ON_OBJECT] > 0), np.inf, shares.max(axis=1))


def risk(shares: np.ndarray) -> np.ndarray:
    """From 0 to 1, for those `shares` of the limits."""
    return np.interp(shares, _RISKY, (0, 1))
