"""What a hand must keep clear of, apart from the object that it handles. All is in the table's frame."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from oath_sim.geometry import transform
from oath_sim.scene.objects.rigid_object import PlacedObject


@dataclass(frozen=True, eq=False)
class Surroundings:
    floors: tuple[np.ndarray, ...]  # transforms, whose z = 0 each is
    neighbours: tuple[PlacedObject, ...]

    @classmethod
    def on(cls, height: float, neighbours: Sequence[PlacedObject]) -> Self:
        """The table, or an obstacle of that `height`, which is taken to be as wide."""
        return cls((transform(np.eye(3), [0, 0, height]),), tuple(neighbours))

    def moved(self, by: np.ndarray) -> Self:
        return type(self)(tuple(by @ floor for floor in self.floors), tuple(each.moved(by) for each in self.neighbours))

    def __add__(self, other: Self) -> Self:
        return type(self)(self.floors + other.floors, self.neighbours + other.neighbours)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Surroundings) and self._content() == other._content()

    def __hash__(self) -> int:
        return hash(self._content())

    def _content(self) -> tuple[Hashable, ...]:
        floors = (floor.tobytes() for floor in self.floors)
        return *floors, *((each.obj, each.frame.tobytes()) for each in self.neighbours)


BARE_TABLE = Surroundings.on(0, ())


@dataclass(frozen=True, eq=False)
class Site:
    """Where one carry takes place."""

    rest: np.ndarray  # (4, 4) of the object before it
    landing: np.ndarray | None  # and after it, unless it ends in the hand
    start: Surroundings
    passing: Surroundings  # what the carry goes past
    end: Surroundings

    @property
    def rests(self) -> list[np.ndarray]:
        return [self.rest] if self.landing is None else [self.rest, self.landing]
