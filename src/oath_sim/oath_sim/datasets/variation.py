"""What differs between episodes, and within which ranges."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oath_sim.errors import InputError
from oath_sim.scene.index import object_body
from oath_sim.scene.objects.mass_table import MAX_FRICTION

Draw = dict[str, float]  # by the names of `Variation.ranges`, and for objects after the first as "object_1.mass"

# The most that each may be either way, and its unit; then the least and the most of each pair.
_WIDEST = {
    "start": (2.0, "metres"),
    "heading": (180.0, "degrees"),
    "goal": (2.0, "metres"),
    "goal_heading": (180.0, "degrees"),
    "grasp": (0.05, "metres"),
    "grasp_turn": (180.0, "degrees"),
}
_BOUNDS = {
    "size": (0.5, 2.0, "factors on the object's size"),
    "mass": (0.01, 100.0, "factors on the object's mass"),
    "friction": (0.01, MAX_FRICTION, "coefficients of friction"),
}
_AXES = {"start": "xy", "goal": "xy", "grasp": "xyz"}
_OF_A_STACK = ("start_x", "start_y", "heading")  # drawn once for objects that start on or in each other
_OF_AN_OBJECT = ("mass", "friction")  # drawn for each


@dataclass(frozen=True)
class Variation:
    """Uniform ranges. A single number counts either way, and a length along each of the table's axes."""

    start: float = 0.1  # metres, for each object by itself; its path moves with it
    heading: float = 30.0  # degrees about the vertical through the object's centre of mass
    goal: float = 0.0  # metres from where the moved path would end
    goal_heading: float = 0.0  # degrees
    size: tuple[float, float] | None = None  # factors on every length of the object
    mass: tuple[float, float] | None = None  # factors
    friction: tuple[float, float] | None = None  # the coefficient itself
    grasp: float = 0.0  # metres by which the person's hand is shifted on the object, upward too
    grasp_turn: float = 0.0  # degrees by which it is turned round the object
    recoveries: float = 0.0  # the share of episodes in which the robot is disturbed, and recovers

    def __post_init__(self) -> None:
        if not 0 <= self.recoveries <= 1:
            raise InputError("the share of recoveries", f"is {self.recoveries:g}; it must be 0 to 1")
        for name, (most, unit) in _WIDEST.items():
            if not 0 <= (value := getattr(self, name)) <= most:
                raise InputError(f"the range of the {_words(name)}", f"is {value:g}; it must be 0 to {most:g} {unit}")
        for name, (least, most, what) in _BOUNDS.items():
            if (pair := getattr(self, name)) is None:
                continue
            if np.shape(pair) != (2,) or not least <= pair[0] <= pair[1] <= most:
                wanted = f"it must be two {what}, the lower first, from {least:g} to {most:g}"
                raise InputError(f"the range of the {name}", f"is {' to '.join(map(str, np.ravel(pair)))}; {wanted}")
            object.__setattr__(self, name, (float(pair[0]), float(pair[1])))

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """Of each quantity that is drawn."""
        ranges = {}
        for name, value in vars(self).items():
            if name in _BOUNDS and value is not None:
                ranges[name] = value
            elif name in _WIDEST and value:
                names = [f"{name}_{axis}" for axis in _AXES.get(name, "")] or [name]
                ranges |= dict.fromkeys(names, (-float(value), float(value)))
        return ranges

    @property
    def regrasps(self) -> bool:
        """Whether each episode needs a grasp of its own."""
        return bool(self.grasp or self.grasp_turn) or self.size not in (None, (1, 1))

    def recovers(self, episode: int) -> bool:
        """Whether a demonstration's episode of that number has recoveries. They are spread evenly."""
        return math.floor((episode + 1) * self.recoveries) > math.floor(episode * self.recoveries)

    def draw(self, seed: int, clip: str, episode: int, attempt: int, stacks: Sequence[int] = (0,)) -> Draw:
        """Each quantity has a stream of its own, so that another range leaves the others' draws as they were.

        `stacks` has for each object the number of the one whose start it shares.
        """
        ranges = self.ranges
        for number, stack in list(enumerate(stacks))[1:]:
            own = _OF_AN_OBJECT + _OF_A_STACK * (stack == number)
            ranges |= {_prefix(number) + name: pair for name, pair in self.ranges.items() if name in own}
        return {
            name: np.random.default_rng([seed, zlib.crc32(f"{clip}/{name}".encode()), episode, attempt]).uniform(*pair)
            for name, pair in ranges.items()
        }


def shifted_draw(draw: Draw, stacks: Sequence[int], shift: np.ndarray, degrees: float) -> Draw:
    """With every start moved on by `shift` (2,) metres, and turned on its spot."""
    changes = dict(zip(_OF_A_STACK, (*shift.tolist(), degrees), strict=True))
    moved = {_prefix(stack) + name: change for stack in stacks for name, change in changes.items()}
    return draw | {name: draw.get(name, 0.0) + change for name, change in moved.items()}


def plain_name(name: str) -> str:
    """That of the range from which any object's quantity is drawn."""
    return name.rpartition(".")[2]


def own_draw(draw: Draw, number: int) -> Draw:
    """What was drawn for that object, under the plain names."""
    prefix = _prefix(number)
    return {name.removeprefix(prefix): value for name, value in draw.items() if name.startswith(prefix)}


def drawn_shift(draw: Draw, name: str) -> np.ndarray:
    """(3,) metres."""
    return np.array([draw.get(f"{name}_{axis}", 0.0) for axis in "xyz"])


def drawn_turn(draw: Draw, name: str) -> float:
    """Rad."""
    return math.radians(draw.get(name, 0.0))


def _prefix(number: int) -> str:
    return f"{object_body(number)}." if number else ""


def _words(name: str) -> str:
    return name.replace("_", "'s ")
