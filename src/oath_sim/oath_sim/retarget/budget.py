"""The one budget of the solver's fall-backs, in simulation steps, so that a seed gives the same result anywhere."""

from dataclasses import dataclass, replace
from typing import Self

from oath_sim.reference.reference import Reference
from oath_sim.scene.cell import Cell
from oath_sim.scene.step_count import steps_taken

# The share that may be used up before each kind of work stops. What comes later, or wins more, keeps the rest.
SAMPLES = 0.25
ROBUSTNESS = 0.5  # any work on commands that succeed already
SEARCH = 0.75


@dataclass(frozen=True)
class Budget:
    """It counts this thread's steps. Work that has begun is finished, so it may be overdrawn."""

    steps: float
    start: int  # the count when it was opened
    share: float = 1.0

    @classmethod
    def of(cls, replays: float, reference: Reference, cell: Cell) -> Self:
        """From now on, as many steps as so many `replays` of the task take in the verification world."""
        return cls(replays * reference.duration * cell.physics.rate, steps_taken())

    def up_to(self, share: float) -> Self:
        """The same budget, for work that must stop once that `share` of it is used."""
        return replace(self, share=min(self.share, share))

    def given(self, success: bool) -> Self:
        return self.up_to(ROBUSTNESS) if success else self

    @property
    def spent(self) -> bool:
        return steps_taken() - self.start >= self.share * self.steps
