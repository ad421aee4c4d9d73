"""A pull-out test in training: once the object is lifted, a force on it grows until the episode ends.

How long a grasp lasts then measures its strength, where a plain carry tells only whether it was strong enough.
"""

import numpy as np

from oath_sim.control.reference_table import ReferenceRows

_START, END = 0.2, 1.6  # seconds after lift-off
_GROWTH = (4.0, 6.0)  # newtons a second, and further ones for each kilogram


def draw_directions(count: int, share: float, random: np.random.Generator) -> np.ndarray:
    """(count, 3) uniform on the sphere for that `share` of episodes, and zero for the others."""
    directions = random.standard_normal((count, 3))
    return directions / np.linalg.norm(directions, axis=1, keepdims=True) * (random.random((count, 1)) < share)


def pull_forces(directions: np.ndarray, table: ReferenceRows, rows: np.ndarray) -> np.ndarray:
    """(E, 3) newtons at those `rows` (E,) of the table."""
    growth = _GROWTH[0] + _GROWTH[1] * table.mass[rows]
    return directions * growth * (table.since_lift[rows] - _START).clip(0)
