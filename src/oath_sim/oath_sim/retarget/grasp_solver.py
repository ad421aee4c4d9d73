"""Commands without the policy: for each grasp, the first candidate that holds, or else a search from the best."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, pairwise

import mujoco
import numpy as np

from oath_sim.control.squeeze import squeezed_command
from oath_sim.formats.trajectory import Origin
from oath_sim.learning.closed_loop import rolled_out
from oath_sim.physics.replay import Replay
from oath_sim.reference.candidates import GraspKind, ReferenceCandidate, ReferenceCandidates
from oath_sim.reference.reference import Reference
from oath_sim.retarget.budget import SEARCH, Budget
from oath_sim.retarget.optimizer import GOOD, GraspOptimizer, ScoredCommands, stage_progress
from oath_sim.retarget.options import Options
from oath_sim.retarget.solution import Progress, Solution, Source, first_candidate
from oath_sim.scene.cell import Cell
from oath_sim.scene.world import verification_model
from oath_sim.signals import ramp
from oath_sim.verdict.imitation import has_shown_grasp
from oath_sim.verdict.rule import fatal_failure
from oath_sim.verdict.verification import Verifier

_ALTERNATIVES = 4  # other grasps that are tried before any search, since each costs less than one of its rounds
_PLACEMENTS = 4  # of commands that succeeded elsewhere, which are only replayed
_MAKERS: dict[Origin, Callable[[Reference, mujoco.MjModel, Cell], np.ndarray]] = {
    "squeeze": squeezed_command,
    "script": rolled_out,
}
_COSTLIER = ("moved", "squeeze", "script", "search")  # a task's origin is the last of these that a grasp has


def solve_grasp_by_grasp(source: Source, cell: Cell, options: Options, budget: Budget, report: Progress) -> Solution:
    """Where the person's grasp fails, the result is another that would succeed with `--grasp any`, if there is one."""
    solver = _Solver(source, cell, options, budget, report)
    first, reference = solver.first, solver.first.reference
    if first.command is not None:
        first, solution = solver.replayed()
        if solution.settled or not options.repair:
            return solution
    elif options.method in ("kinematic", "policy") or fatal_failure(reference):
        return solver.unrepaired()
    # No tuning makes another grasp the person's. It is tuned to hold, so that its verdict can name the cure.
    same_grasp = options.grasp == "shown" and has_shown_grasp(first.reference, cell)
    chosen, solved = solver.grasp_by_grasp(first, same_grasp)
    solution = solver.joined(chosen, solved)
    if solution.settled or not (same_grasp and options.repair) or budget.spent:
        return solution
    other = solver.joined(*solver.grasp_by_grasp(chosen, same_grasp=False, kept=solved[:-1]))
    return other if other.settled else solution


def join_grasps(reference: Reference, commands: Sequence[np.ndarray]) -> np.ndarray:
    """The task's commands from each grasp's. On the way between two, the one's last residual fades into the next's."""
    command = reference.joint_pos.copy()
    for grasp, own in zip(reference.grasps, commands, strict=True):
        command[grasp.start : grasp.end + 1] = own
    for before, after in pairwise(reference.grasps):
        left, met = (command - reference.joint_pos)[[before.end, after.start]]
        between = np.arange(before.end + 1, after.start)
        command[between] += left + ramp(between[:, None], before.end, after.start) * (met - left)
    return command


class _Solver:
    def __init__(self, source: Source, cell: Cell, options: Options, budget: Budget, report: Progress) -> None:
        self._candidates = source if isinstance(source, ReferenceCandidates) else None
        self.first = first_candidate(source)
        self._cell, self._options, self._report, self._done = cell, options, report, 0.0
        self._budget = budget

    def grasp_by_grasp(
        self, chosen: ReferenceCandidate, same_grasp: bool, kept: list[ScoredCommands] | None = None
    ) -> tuple[ReferenceCandidate, list[ScoredCommands]]:
        """Each grasp from where the last one really left the objects, until one fails. Any budget allows one try.

        It goes on after the grasps that are `kept` of an earlier pass, which has tried the person's for the next.
        """
        solved = list(kept or ())
        count, order, poses = len(chosen.reference.grasps), chosen.reference.order, None
        for index in range(len(solved), count):
            tried: list[tuple[ScoredCommands, ReferenceCandidate, GraspOptimizer]] = []
            progress = stage_progress(partial(self._progress, "search"), index / count, 1 / count)
            if solved:
                poses = solved[-1].played.object_poses[-1, np.argsort(order(index - 1))][order(index)]
            kind: GraspKind = "other" if kept is not None and index == len(kept) else "shown" if same_grasp else "any"
            for candidate in chain([chosen], self._alternatives(chosen, index, kind)):
                progress(0.3 * len(tried) / _ALTERNATIVES)
                part = candidate.reference.requiring(same_grasp).part(index)
                optimizer = GraspOptimizer(Verifier(part, self._cell), self._options, poses)
                tried.append((optimizer.aimed(self._starts(candidate, index)), candidate, optimizer))
                budget = self._budget.given(any(each[0].score.success for each in tried))
                if tried[-1][0].holds(GOOD) or budget.spent:
                    break
            best, chosen, optimizer = max(tried, key=lambda each: (each[0].holds(GOOD), each[0].rank))
            if self._options.repair:
                best = optimizer.searched(best, self._budget.up_to(SEARCH), stage_progress(progress, 0.3, 0.7))
            solved.append(best)
            if not solved[-1].score.success:  # the object is not there for the next
                break
        return chosen, solved

    def joined(self, chosen: ReferenceCandidate, solved: list[ScoredCommands]) -> Solution:
        """The whole task's commands. Grasps after the last that was `solved` take their cheapest."""
        rest = (next(self._starts(chosen, index))[0] for index in range(len(solved), len(chosen.reference.grasps)))
        command = join_grasps(chosen.reference, [*(each.command for each in solved), *rest])
        # A success comes from the verification world, so that replay need not be repeated.
        played = solved[0].played if chosen.reference.handled == (0,) and solved[0].score.success else None
        origin = max((each.origin for each in solved), key=_COSTLIER.index)
        return self._verified(chosen, command, origin, played)

    def replayed(self) -> tuple[ReferenceCandidate, Solution]:
        """Commands that succeeded elsewhere, at the first placement at which they do again, or else at the best."""
        assert self._candidates
        tried = []
        for candidate in islice(self._candidates.placements(), _PLACEMENTS if self._options.repair else 1):
            assert candidate.command is not None
            tried.append((candidate, self._verified(candidate, candidate.command, "moved")))
            if tried[-1][1].leg.verdict.success:
                return tried[-1]
        return min(tried, key=lambda each: (not each[1].settled, each[1].leg.verdict.object_error))

    def unrepaired(self) -> Solution:
        """The reference itself, or its squeeze, or one rollout of the scripted controller."""
        reference, method = self.first.reference, self._options.method
        if method == "kinematic" or not reference.reachable:
            return self._verified(self.first, reference.joint_pos.copy(), "reference")
        origin: Origin = "squeeze" if method == "search" else "script"
        self._progress(origin, 0.0)
        return self._verified(self.first, self._made(reference, origin), origin)

    def _made(self, reference: Reference, origin: Origin) -> np.ndarray:
        """The controller watches one object, so it takes the grasps of several one by one."""
        if len(reference.objects) == 1:
            return _MAKERS[origin](reference, verification_model(self._cell, *reference.objects), self._cell)
        parts, cell = map(reference.part, range(len(reference.grasps))), self._cell
        commands = [_MAKERS[origin](part, verification_model(cell, *part.objects), cell) for part in parts]
        return join_grasps(reference, commands)

    def _alternatives(self, chosen: ReferenceCandidate, index: int, kind: GraspKind) -> Iterator[ReferenceCandidate]:
        if self._candidates and self._options.repair:
            yield from islice(self._candidates.alternatives(chosen, index, kind), _ALTERNATIVES)

    def _starts(self, candidate: ReferenceCandidate, index: int) -> Iterator[tuple[np.ndarray, Origin]]:
        """The commands for one grasp that need no search, the cheapest first."""
        part, grasp = candidate.reference.part(index), candidate.reference.grasps[index]
        if candidate.command is not None:
            yield candidate.command[grasp.start : grasp.end + 1], "moved"
        for origin, make in islice(_MAKERS.items(), 1 if self._options.method == "search" else None):
            yield make(part, verification_model(self._cell, *part.objects), self._cell), origin

    def _verified(
        self, candidate: ReferenceCandidate, command: np.ndarray, origin: Origin, played: Replay | None = None
    ) -> Solution:
        self._progress("verification", self._done)
        reference = candidate.reference.requiring(self._options.grasp == "shown")
        verifier = Verifier(reference, self._cell)
        return Solution(verifier, verifier.verify(command, played), origin)

    def _progress(self, stage: str, done: float) -> None:
        """It never goes back, though a second round of grasps starts anew."""
        self._done = max(self._done, done)
        self._report(stage, self._done)
