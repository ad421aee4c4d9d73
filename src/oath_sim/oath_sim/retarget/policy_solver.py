"""Commands from the policy: its rollout, and where that fails or is fragile, the best of its samples."""

from collections.abc import Callable, Iterator
from itertools import compress

import mujoco
import numpy as np

from oath_sim.control.policy import Policy
from oath_sim.control.samples import Samples
from oath_sim.learning.rollout import recorded_rollout, roll_out
from oath_sim.physics.perturbation import Perturbation, Worlds
from oath_sim.reference.reference import Reference
from oath_sim.retarget.budget import SAMPLES, Budget
from oath_sim.retarget.optimizer import FRAGILE, GOOD
from oath_sim.retarget.options import Options
from oath_sim.retarget.solution import Solution
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.scene.quick_physics import QUICK, quick_model
from oath_sim.verdict.imitation import has_shown_grasp
from oath_sim.verdict.robustness import holds
from oath_sim.verdict.rule import fatal_failure
from oath_sim.verdict.verification import Verifier
from oath_sim.workers import core_count

_WORLDS = 8  # of an examination
_CLEAR = 4  # of them, after which commands that held in all are taken
_SAMPLES = 4  # in a batch
# Each batch's noise, in the policy's own standard deviations, and whether it grasps more deeply.
_BATCHES = ((0.4, True), (0.5, False), (0.4, True), (1.0, False))


class PolicySolver:
    def __init__(self, policy: Policy, reference: Reference, cell: Cell, options: Options) -> None:
        self._policy, self._cell, self._options = policy, cell, options
        self._verifier = Verifier(reference.requiring(options.grasp == "shown"), cell)

    def rollout(self) -> Solution:
        """Exactly one, in the verification world."""
        verifier, reference = self._verifier, self._verifier.reference
        if not reference.reachable:
            return Solution(verifier, verifier.verify(reference.joint_pos.copy()), "reference")
        command, played = recorded_rollout(self._policy, reference, verifier.model, self._cell)
        return Solution(verifier, verifier.verify(command, played), "policy")

    def rated(self, rollout: Solution) -> float:
        """The share of perturbed worlds in which it holds."""
        if not rollout.leg.verdict.success:
            return 0.0
        with rollout.planning_way_back(self._options.threads):
            held = examine(rollout, self._options)
            if held >= GOOD and self._options.threads != 1:  # it will most likely be taken, and a core is idle
                rollout.robustness(self._options)
        return _rated(rollout, held)

    def improved(
        self, best: Solution, share: float, budget: Budget, progress: Callable[[float], None]
    ) -> tuple[Solution, float]:
        """The first that is robust, or else the best, with its share of the worlds. That of `best` is `share`."""
        verifier, options = self._verifier, self._options
        if share >= GOOD or not options.repair or self._hopeless():
            return best, share
        quick, budget = _quick(verifier), budget.up_to(SAMPLES)
        for command in self._samples(quick, budget, 2 if best.leg.verdict.success else 1, progress):
            held = _held_share(verifier, quick, command, options, passed=1)
            if held > share and (leg := verifier.verify(command)).verdict.success:
                sample = Solution(verifier, leg, "sample")
                if (held := _rated(sample, held)) > share:
                    best, share = sample, held
            if share >= GOOD or budget.spent:
                break
        return best, share

    def _samples(
        self, quick: mujoco.MjModel, budget: Budget, patience: int, progress: Callable[[float], None]
    ) -> Iterator[np.ndarray]:
        """Those that hold in the examination's first world, until `patience` batches have had none."""
        verifier, cell, threads = self._verifier, self._cell, self._options.threads or core_count()
        random = np.random.default_rng([self._options.seed, 3])
        one_world = _worlds(verifier, self._options)[np.zeros(_SAMPLES, dtype=int)]
        for batch, (spread, deeper) in enumerate(_BATCHES):
            if budget.spent or not patience:
                return
            progress(batch / len(_BATCHES))
            samples = Samples.antithetic(_SAMPLES // 2, robot_of(cell).size, spread, random)
            samples = samples.deeper(self._policy, random) if deeper else samples
            commands = roll_out(self._policy, verifier.reference, quick, cell, samples, threads)
            held = holds(verifier, np.array(commands), one_world, threads, quick)
            patience -= not held.any()
            yield from compress(commands, held)

    def _hopeless(self) -> bool:
        """No residual mends a task that is out of reach, or makes another grasp the person's."""
        reference = self._verifier.reference
        return bool(fatal_failure(reference)) or (reference.same_grasp and not has_shown_grasp(reference, self._cell))


def examine(solution: Solution, options: Options) -> float:
    """The share of perturbed worlds in which it holds. They are not those of the trajectory's `robustness`."""
    return _held_share(solution.verifier, _quick(solution.verifier), solution.leg.command, options)


def _rated(solution: Solution, held: float) -> float:
    """Commands that cannot put the object back count as fragile, since a trial would end with it in the air."""
    if held > FRAGILE and solution.needs_way_back and not (solution.way_back and solution.way_back.verdict.success):
        return FRAGILE
    return held


def _held_share(
    verifier: Verifier, quick: mujoco.MjModel, command: np.ndarray, options: Options, passed: int = 0
) -> float:
    """It is known to hold in the first `passed` worlds."""
    worlds = _worlds(verifier, options)
    held = np.append(np.ones(passed), holds(verifier, command, worlds[passed:_CLEAR], options.threads, quick))
    if held.sum() == _CLEAR - 1:
        held = np.append(held, holds(verifier, command, worlds[_CLEAR:], options.threads, quick))
    return float(held.mean())


def _quick(verifier: Verifier) -> mujoco.MjModel:
    return quick_model(verifier.cell, verifier.reference.objects, QUICK)


def _worlds(verifier: Verifier, options: Options) -> Worlds:
    """A little harsher than those of `robustness`, and with the object misplaced toward each corner in turn."""
    ranges, random = Perturbation(friction=(0.68, 0.85), mass=(1.0, 1.2)), np.random.default_rng([options.seed, 4])
    worlds = ranges.draw(_WORLDS, random, robot_of(verifier.cell))
    turns = np.pi / 4 * np.array([1, 5, 3, 7, 0, 4, 2, 6])
    worlds.position[:] = ranges.position * np.column_stack([np.cos(turns), np.sin(turns)])
    return worlds
