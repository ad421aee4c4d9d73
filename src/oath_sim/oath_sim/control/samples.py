"""Samples of a policy that keep their noise for a whole rollout: on its action, and on its gains."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from oath_sim.control import moves
from oath_sim.control.context import StepContext
from oath_sim.control.policy import Policy
from oath_sim.robot.robot import ARM, HAND

# The ranges of what is added to these gains. Most grasps that fail are too shallow, or too far from the centre of mass.
_DEEPER = {
    "wrist_to_centre": (0.5, 2.8),
    "wrist_up": (-1.0, 0.0),
    "wrist_inward": (-0.3, 0.6),
    "fingers_apart": (0.0, 2.0),
    "fingers_together": (0.0, 1.5),
}


@dataclass(frozen=True, eq=False)
class Samples:
    noise: np.ndarray  # (E, J) added to every action, in the policy's own standard deviations
    gains: dict[str, np.ndarray] = field(default_factory=dict)  # (E,) added to the gain on the move of that name

    def __len__(self) -> int:
        return len(self.noise)

    @classmethod
    def mean(cls, joints: int) -> Self:
        return cls(np.zeros((1, joints)))

    @classmethod
    def antithetic(cls, pairs: int, joints: int, spread: float, random: np.random.Generator) -> Self:
        noise = spread * random.standard_normal((pairs, joints))
        return cls(np.vstack([noise, -noise]))

    def deeper(self, policy: Policy, random: np.random.Generator) -> Self:
        """With more of those of the policy's moves that deepen a grasp."""
        known = (name for name in _DEEPER if name in policy.inputs.moves)
        return replace(self, gains={name: random.uniform(*_DEEPER[name], len(self)) for name in known})

    def actions(self, policy: Policy, at: StepContext) -> np.ndarray:
        """(E, J)"""
        actions = policy(at) + self.noise * policy.noise
        for name, gain in self.gains.items():
            actions[:, HAND if name.startswith("fingers") else ARM] += gain[:, None] * getattr(moves, name)(at)
        return actions
