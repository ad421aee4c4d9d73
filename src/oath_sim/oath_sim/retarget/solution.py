"""What the solvers take and give."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from oath_sim.formats.trajectory import Origin
from oath_sim.reference.candidates import ReferenceCandidate, ReferenceCandidates
from oath_sim.reference.reference import Reference
from oath_sim.retarget.options import Options
from oath_sim.retarget.put_back import plan_put_back
from oath_sim.verdict.imitation import OTHER_GRASP
from oath_sim.verdict.robustness import robustness
from oath_sim.verdict.verdict import Leg
from oath_sim.verdict.verification import Verifier

Progress = Callable[[str, float], None]
Source = ReferenceCandidates | Reference  # a lone reference is taken as it is
References = Callable[[str], Source]  # of a task, by the name of their stages


@dataclass(frozen=True, eq=False)
class Solution:
    """Verified commands, whether or not they succeed."""

    verifier: Verifier  # with the reference that the commands are for
    leg: Leg
    origin: Origin
    _robustness: dict[Options, float] = field(default_factory=dict, init=False, repr=False)

    @property
    def settled(self) -> bool:
        """It succeeds, or would with `--grasp any`."""
        return self.leg.verdict.success or self.leg.verdict.cause == OTHER_GRASP

    @property
    def needs_way_back(self) -> bool:
        return self.leg.verdict.success and self.verifier.reference.ends_held

    def robustness(self, options: Options) -> float:
        if options not in self._robustness:
            self._robustness[options] = robustness(
                self.verifier, self.leg.command, options.draws, options.seed, options.threads, settle=True
            )
        return self._robustness[options]

    @cached_property
    def way_back(self) -> Leg | None:
        if not self.needs_way_back:
            return None
        verifier = self.verifier  # a checker serves one thread, so this takes its own
        return plan_put_back(Verifier(verifier.reference, verifier.cell, verifier.model), self.leg)

    @contextmanager
    def planning_way_back(self, threads: int) -> Iterator[None]:
        """Has `way_back` planned beside the body, unless there is to be one thread."""
        with ThreadPoolExecutor(1) as pool:  # MuJoCo releases the interpreter's lock
            if threads != 1:
                pool.submit(lambda: self.way_back)  # an error there is raised again when it is asked for
            yield


def first_candidate(source: Source) -> ReferenceCandidate:
    return source.first if isinstance(source, ReferenceCandidates) else ReferenceCandidate(source)


def no_progress(stage: str, fraction: float) -> None:
    pass
