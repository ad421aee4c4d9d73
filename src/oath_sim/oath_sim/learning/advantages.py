"""Generalized advantage estimation, less the mean of each group."""

from dataclasses import dataclass

import numpy as np

from oath_sim.learning.recipe import Ppo


@dataclass(frozen=True, eq=False)
class Experience:
    """K decisions of E environments. Values are discounted means of rewards, and so of a reward's size."""

    played: np.ndarray  # (K, E) bool
    reward: np.ndarray  # (K, E)
    forfeit: np.ndarray  # (K, E) the share of later rewards
    finished: np.ndarray  # (K, E) bool
    value: np.ndarray  # (K + 1, E) the critic's


def advantages(experience: Experience, ppo: Ppo) -> tuple[np.ndarray, np.ndarray]:
    """(K, E) each, the advantages and the critic's targets.

    A lost object earns nothing more, and a finished episode its last reward for ever.
    """
    played, reward, value, kept = experience.played, experience.reward, experience.value, 1.0 - experience.forfeit
    after = kept * np.where(experience.finished, reward, value[1:])
    advantage = played * ((1 - ppo.discount) * reward + ppo.discount * after - value[:-1])
    for step in reversed(range(len(advantage) - 1)):
        advantage[step] += ppo.discount * ppo.gae * kept[step] * advantage[step + 1]
    targets = advantage + value[:-1]
    if ppo.group > 1:
        shape = len(played), -1, ppo.group
        advantage = _against_the_group(advantage.reshape(shape), played.reshape(shape), ppo.spread_floor)
        advantage = advantage.reshape(played.shape)
    return played * (advantage - advantage[played].mean()) / (advantage[played].std() + 1e-8), targets


def _against_the_group(advantage: np.ndarray, played: np.ndarray, floor: float) -> np.ndarray:
    """Both are (K, groups, members). With a low `floor`, groups that fared much alike count nearly as the others."""
    advantage = played * (advantage - advantage.sum(axis=2, keepdims=True) / played.sum(axis=2, keepdims=True).clip(1))
    spread = np.sqrt(np.square(advantage).sum(axis=(0, 2), keepdims=True) / played.sum(axis=(0, 2), keepdims=True))
    return advantage / (spread + floor * advantage[played].std() + 1e-8)
