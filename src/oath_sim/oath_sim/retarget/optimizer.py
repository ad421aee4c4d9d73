"""Make the commands of one grasp succeed: aim them by their own replays, and search where that is not enough."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from oath_sim.control.playable import playable
from oath_sim.control.replay_aim import ReplayAim
from oath_sim.formats.trajectory import Origin
from oath_sim.physics.replay import CpuReplayer, Replay, replay
from oath_sim.retarget.budget import Budget
from oath_sim.retarget.options import Options
from oath_sim.retarget.search import EvolutionStrategy
from oath_sim.retarget.search_space import NEAR, WIDE
from oath_sim.scene.quick_physics import QUICK, quick_model
from oath_sim.verdict.robustness import lost_beyond
from oath_sim.verdict.scoring import Score, Scorer
from oath_sim.verdict.verification import Verifier

GOOD = 0.85  # the share of an examination's worlds that is enough; they are harsher than those of `robustness`
FRAGILE = 0.6  # the share under which a wider search is tried
_PATIENCE = 3  # results that are not fragile, after which a search ends
_AIMED = np.array([0.002, np.radians(1.5)])  # metres and radians of a correction that is not worth a replay
_COLLISION = 10.0  # what one costs, which puts it behind any other failure
_WORTH = 0.1  # what a correction must gain where it gives no success
_FINE = 2.0  # a score at which the carry needs no aiming


@dataclass(frozen=True, eq=False)
class ScoredCommands:
    """Commands, with what they did in the planned world and in the search's perturbed ones."""

    command: np.ndarray
    played: Replay
    score: Score
    held: float = 0.0
    perturbed_score: float = 0.0
    origin: Origin = "search"

    @property
    def rank(self) -> tuple[bool, float]:
        return self.score.success, self.perturbed_score if self.score.success else self.score.value

    def holds(self, share: float) -> bool:
        return self.score.success and self.held >= share


class GraspOptimizer:
    """Corrects one grasp's commands from their replays, and then by the evolution strategy."""

    def __init__(self, verifier: Verifier, options: Options, poses: np.ndarray | None) -> None:
        """For the verifier of one grasp. `poses` (K, 7) are where the one before it, if any, left the objects."""
        self._verifier, self._later = verifier, poses is not None
        self._reference, self._cell = reference, cell = verifier.reference, verifier.cell
        self._poses = reference.object_poses[0] if poses is None else poses
        self._scorer, self._aim = Scorer(reference, cell, self._later), ReplayAim(reference, cell, verifier.model)
        model = quick_model(cell, reference.objects, QUICK)
        self._replayer = CpuReplayer(verifier.model)
        self._search = EvolutionStrategy(reference, cell, model, options, self._poses, self._scorer)

    def aimed(self, starts: Iterable[tuple[np.ndarray, Origin]]) -> ScoredCommands:
        """The best of the commands in `starts`, which are taken in order until one is good."""
        attempts: list[ScoredCommands] = []
        for command, origin in starts:
            if self._later:
                command = self._with_corrections(command, self._aim.meeting(self._poses[0]))
            attempts.append(replace(self._judged(command), origin=origin))
            if attempts[-1].holds(GOOD):
                break
        return max(attempts, key=lambda attempt: attempt.rank)

    def searched(self, start: ScoredCommands, budget: Budget, progress: Callable[[float], None]) -> ScoredCommands:
        best = start
        for stage, (scope, enough) in enumerate(((NEAR, GOOD), (WIDE, FRAGILE))):
            if best.holds(enough) or budget.given(best.score.success).spent:
                break
            patience, report = _PATIENCE, stage_progress(progress, stage / 2, 1 / 2)
            for command in self._search.improvements(best.command, scope, budget.given(best.score.success), report):
                attempt = self._judged(command)
                best = max(best, attempt, key=lambda each: each.rank)
                patience -= attempt.holds(FRAGILE)
                if attempt.holds(GOOD) or not patience or budget.given(best.score.success).spent:
                    break
        return best

    def _judged(self, command: np.ndarray) -> ScoredCommands:
        """Undo with the wrist what the object does in the hand, as far as that helps, and see how well that holds."""
        aim, lands = self._aim, not self._reference.ends_held
        best = given = self._played(command)
        for _ in range(2):
            before = best
            if best.score.value < _FINE:
                best = self._corrected(best, aim.carrying)
            if best is before or best.score.success:
                break
        if not best.score.success and best.score.value < given.score.value + _WORTH:
            best = given  # the wrist cannot make up for an object that is not held
        if lands:
            best = self._corrected(best, aim.landing)
        gap = self._verifier.gap(best.command, best.played, None, measured=False)
        if gap and gap.distance < 0:
            return replace(best, score=Score(False, best.score.value - _COLLISION))
        if not best.score.success:
            return best
        held, score = self._search.examine(best.command)
        return replace(best, held=held, perturbed_score=score)

    def _corrected(
        self, attempt: ScoredCommands, correction: Callable[[np.ndarray, Replay], np.ndarray]
    ) -> ScoredCommands:
        if attempt.played.cut:
            return attempt
        twists = correction(attempt.command, attempt.played)
        if (np.linalg.norm(twists.reshape(-1, 2, 3), axis=2) < _AIMED).all():
            return attempt
        other = self._played(self._with_corrections(attempt.command, twists))
        return max(attempt, other, key=lambda each: each.score.value)

    def _with_corrections(self, command: np.ndarray, twists: np.ndarray) -> np.ndarray:
        return playable(self._aim.corrected(command, twists), command, self._cell)

    def _played(self, command: np.ndarray) -> ScoredCommands:
        (played,) = replay(self._replayer, command[None], self._poses, lost=lost_beyond(self._reference))
        return ScoredCommands(command, played, self._scorer(command, played))


def stage_progress(progress: Callable[[float], None], start: float, length: float) -> Callable[[float], None]:
    """Reports a stage's own progress, from 0 to 1, as that stretch of `progress`."""
    return lambda done: progress(start + length * done)
