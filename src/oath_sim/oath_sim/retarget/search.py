"""Search for a change to the commands of one grasp that succeeds in many perturbed worlds.

An evolution strategy over a few numbers, with racing: every candidate gets one world, and only the best get more.
"""

from collections.abc import Callable, Iterator, Sequence

import mujoco
import numpy as np

from oath_sim.physics.perturbation import Perturbation, Worlds
from oath_sim.physics.replay import CpuReplayer, Replayer, replay
from oath_sim.reference.reference import Reference
from oath_sim.retarget.budget import Budget
from oath_sim.retarget.options import Options
from oath_sim.retarget.search_space import SearchScope, SearchSpace
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.scene.objects.rigid_object import RigidObject
from oath_sim.scene.quick_physics import QUICK
from oath_sim.verdict.robustness import lost_beyond
from oath_sim.verdict.scoring import Scorer

ROUNDS = 8  # generations of one search
_ROUNDS_TO_RESTART = 4  # without a promising score, after which it starts anew or gives up
_POPULATION = 14  # changes drawn in each round, in mirrored pairs
_ELITE = 4  # the best of them, which are raced on and move the mean
_RACE_WORLDS = 2  # further worlds in which the elite is raced
_EXAM_WORLDS = 4  # fresh worlds in which a result is examined
_WORLDS = Perturbation(friction=(0.65, 0.9), mass=(0.9, 1.25), position=0.006, yaw=2, hand_offset=0.5)
_LOST = 0.08  # metres
_PROMISING = 0.45  # a score at which the object has at least left the table


class EvolutionStrategy:
    """Weighted recombination with antithetic samples, scored on common random worlds."""

    def __init__(
        self,
        reference: Reference,
        cell: Cell,
        model: mujoco.MjModel,
        options: Options,
        poses: np.ndarray,
        scorer: Scorer,
    ) -> None:
        """For the `reference` of one grasp, whose objects lie at `poses` (K, 7). `model` has the search's physics."""
        self._reference, self._cell, self._poses, self._scorer = reference, cell, poses, scorer
        self._random = np.random.default_rng([options.seed, 1])
        self._replayer, self._lost = _replayer(cell, reference.objects, model, options), lost_beyond(reference, _LOST)

    def examine(self, command: np.ndarray) -> tuple[float, float]:
        """The share of fresh worlds in which `command` succeeds, and its mean score. A near miss gets more worlds."""
        results = np.vstack(self._score(command[None], self._draw(_EXAM_WORLDS)))
        if results[0].sum() == _EXAM_WORLDS - 1:
            results = np.hstack([results, np.vstack(self._score(command[None], self._draw(_EXAM_WORLDS)))])
        held, score = results.mean(axis=1)
        return float(held), float(score)

    def improvements(
        self, base: np.ndarray, scope: SearchScope, budget: Budget, progress: Callable[[float], None]
    ) -> Iterator[np.ndarray]:
        """Each round's best commands if they held in most of its worlds, and last the best of all."""
        changes = SearchSpace(self._reference, self._cell, base, scope)
        mean, spread = np.zeros(changes.size), 1.0
        best, best_score, given = mean, -np.inf, None
        for turn in range(ROUNDS):
            if turn and budget.spent:
                break
            progress(turn / ROUNDS)
            if turn and turn % _ROUNDS_TO_RESTART == 0 and best_score < _PROMISING:
                if not scope.restarts:
                    break
                mean, spread = np.zeros(changes.size), 2.0
            noise = self._random.normal(size=(_POPULATION // 2, changes.size))
            tried = mean + spread * np.vstack([noise, -noise])
            tried[-1] = mean
            order, scores = self._race(changes.commands(tried), scope.cost * np.square(tried).mean(axis=1))
            weights = np.log(_ELITE + 0.5) - np.log(np.arange(1, _ELITE + 1))
            mean = weights @ tried[order] / weights.sum()
            # Wide while nothing lifts the object, narrow once most worlds hold.
            spread = float(np.clip(spread * (1.1 if scores[0] < _PROMISING else 0.9), 0.5, max(spread, 1.8)))
            if scores[0] > best_score:
                best, best_score = tried[order[0]], scores[0]
            if scores[0] > 1.3:
                given = tried[order[0]]
                yield changes.commands(given[None])[0]
        if given is None or not np.array_equal(given, best):
            yield changes.commands(best[None])[0]

    def _race(self, commands: np.ndarray, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which are the best, and their scores, best first. All meet the same worlds, so that luck cancels."""
        worlds = self._draw(1 + _RACE_WORLDS)
        first = self._score(commands, worlds[:1])[1][:, 0] - costs
        order = np.argsort(-first, kind="stable")[:_ELITE]
        scores = first[order]
        if scores[0] > 1:
            later = self._score(commands[order], worlds[1:])[1] - costs[order, None]
            scores = (scores + later.sum(axis=1)) / (1 + _RACE_WORLDS)
        ranks = np.argsort(-scores, kind="stable")
        return order[ranks], scores[ranks]

    def _draw(self, count: int) -> Worlds:
        return _WORLDS.draw(count, self._random, robot_of(self._cell))

    def _score(self, commands: np.ndarray, worlds: Worlds) -> tuple[np.ndarray, np.ndarray]:
        """(C, W) each: success, and the score."""
        each, every = np.repeat(commands, len(worlds), axis=0), worlds[np.tile(np.arange(len(worlds)), len(commands))]
        played = replay(self._replayer, each, self._poses, every, self._lost, first=self._reference.near_row)
        scores = list(map(self._scorer, each, played))
        table = np.reshape([(score.success, score.value) for score in scores], (len(commands), len(worlds), 2))
        return table[..., 0], table[..., 1]


def _replayer(cell: Cell, objects: Sequence[RigidObject], model: mujoco.MjModel, options: Options) -> Replayer:
    if options.backend == "warp" and len(objects) == 1:
        from oath_sim.physics.warp_simulator import WarpReplayer  # an optional extra

        return WarpReplayer(cell, objects[0], QUICK, _POPULATION)
    return CpuReplayer(model, _POPULATION, options.threads)
