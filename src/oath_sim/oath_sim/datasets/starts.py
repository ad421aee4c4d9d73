"""The starts of a folder of episodes: their own, and new ones from its ranges. These are planned, but not replayed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from oath_sim.datasets.arrangement import arrangement_of, overlap_in
from oath_sim.datasets.attempts import LATER_TRIES, GaveUp
from oath_sim.datasets.augmentation import drawn_poses, with_drawn_mass
from oath_sim.datasets.episodes import (
    Episode,
    episode_path,
    ledger_folder,
    look_seed,
    read_episode,
    read_ledger,
    shortfall,
    stated_episode,
)
from oath_sim.datasets.variation import Draw, drawn_shift, drawn_turn, own_draw, plain_name, shifted_draw
from oath_sim.errors import InputError, OutOfReach
from oath_sim.formats.trajectory import Trajectory
from oath_sim.formats.trajectory_file import load_trajectory
from oath_sim.physics.perturbation import DISTURBED, NOMINAL, Worlds
from oath_sim.reference.reference import Reference
from oath_sim.retarget.move import moved_candidates
from oath_sim.retarget.solved_task import configuration_of
from oath_sim.scene.cell import robot_of
from oath_sim.scene.collisions import CollisionChecker
from oath_sim.verdict.rule import fatal_failure

_SOURCES = 200  # episodes of each demonstration from which new starts are made
_POSES = ("start", "heading", "goal")  # what the names of the drawn poses begin with
_OF_THE_GRASP = ("size", "grasp")  # and of what takes a new solution, and so stays as an episode has it


@dataclass(frozen=True, eq=False)
class Start:
    episode: int  # that it is, or was moved from
    draw: Draw
    reference: Reference  # with the objects, their poses and the recording that the rule takes
    joint_pos: np.ndarray  # (J,)
    world: Worlds  # one, which changes only mass and friction
    look: int  # the seed of its pictures


class Starts:
    def __init__(self, source: str | Path) -> None:
        """Raises `InputError` unless `source` is a whole folder of episodes."""
        if not (folder := ledger_folder(source := Path(source))):
            cause = "is not a folder of episodes from `oath generate`" if source.exists() else "no such folder"
            raise InputError(source, cause)
        self._folder, self._ledger = folder.absolute(), read_ledger(folder)
        if lack := shortfall(folder, self._ledger):
            raise InputError(folder, lack)
        self.episodes, self.trajectory = self._ledger.episodes, lru_cache(maxsize=16)(self._load)
        self._draws: dict[str, dict[int, Draw]] = {}  # by demonstration and episode; demonstrations take turns
        for index in range(self.episodes):
            episode = stated_episode(episode_path(folder, index))
            if len(own := self._draws.setdefault(episode.clip, {})) == _SOURCES:
                break
            own[index] = episode.attempts[-1].draw
        self.firsts = [min(own) for own in self._draws.values()]  # each demonstration's first episode

    def of_episode(self, index: int, random: np.random.Generator, disturbed: bool = False) -> Start:
        source, stated = self.trajectory(index), self._stated(index)
        world = NOMINAL.draw(1, random, robot_of(source.cell))
        start = Start(index, stated.attempts[-1].draw, source.reference, source.grasp.command[0], world, stated.look)
        return self._retried(lambda: self._disturbed(start, random)) if disturbed else start

    def drawn(self, random: np.random.Generator, disturbed: bool = False) -> Start:
        """A layout that `oath generate` would refuse before its replay is drawn again.

        The disturbed start of the same `random` has the same layout, but for the disturbance.
        """
        draws = list(self._draws.values())[random.integers(len(self._draws))]
        start = self._retried(lambda: self._drawn(draws, random))
        return self._retried(lambda: self._disturbed(start, random)) if disturbed else start

    def _drawn(self, draws: dict[int, Draw], random: np.random.Generator) -> Start:
        """It is moved from the nearest episode, so that its carries are bent much as they would be from the first."""
        ranges = {name: self._ledger.ranges[plain_name(name)] for name in next(iter(draws.values()))}
        draw = {name: float(random.uniform(*pair)) for name, pair in ranges.items()}
        spans = {
            name: high - low
            for name, (low, high) in ranges.items()
            if plain_name(name).startswith(_POSES + _OF_THE_GRASP) and high > low
        }
        index = min(
            draws, key=lambda each: sum(((draws[each][name] - draw[name]) / span) ** 2 for name, span in spans.items())
        )
        draw |= {name: value for name, value in draws[index].items() if name.startswith(_OF_THE_GRASP)}
        world = NOMINAL.draw(1, random, robot_of(self.trajectory(index).cell))
        return Start(index, draw, *self._planned(index, draw), world, look_seed(draw, index))

    def _disturbed(self, start: Start, random: np.random.Generator) -> Start:
        """The objects, and the task with them, are not where the robot would start for."""
        source = self.trajectory(start.episode)
        robot = robot_of(source.cell)
        world = DISTURBED.draw(1, random, robot)
        draw = shifted_draw(
            start.draw, arrangement_of(source).stacks, world.position[0], float(np.degrees(world.yaw[0]))
        )
        reference, _ = self._planned(start.episode, draw)
        gap = CollisionChecker(source.cell, reference.objects, free=True).nearest(
            start.joint_pos, reference.object_poses[0]
        )
        if gap.distance < 0:
            raise OutOfReach(f"at the start, {gap}")
        return replace(
            start, draw=draw, reference=reference, world=replace(world, position=0 * world.position, yaw=0 * world.yaw)
        )

    def _planned(self, index: int, draw: Draw) -> tuple[Reference, np.ndarray]:
        """That episode's task at another `draw`, and the joints (J,) at which the robot starts it."""
        source, own = self.trajectory(index), self._draw_of(index)
        shown, arrangement = source.reference, arrangement_of(source)
        change = _change(own, draw, arrangement.stacks[shown.handled[-1]])
        objects = tuple(with_drawn_mass(obj, obj, own_draw(change, number)) for number, obj in enumerate(shown.objects))
        if overload := robot_of(source.cell).overload(arrangement.heaviest(objects)):
            raise OutOfReach(overload)
        poses, goal = drawn_poses(shown, source.cell, change, arrangement.stacks)
        if overlap := overlap_in(source, poses):
            raise OutOfReach(overlap)
        weighed = replace(source, reference=replace(shown, objects=objects))
        cell, branches = source.cell.replace(placement=None), configuration_of(source, bound=True)
        try:
            placed = moved_candidates(weighed, dict(enumerate(poses)), goal, cell, False, branches).first
        except InputError as error:  # as for an object within an obstacle
            raise OutOfReach(error.cause) from error
        if failure := fatal_failure(placed.reference):
            raise OutOfReach(failure.reason)
        assert placed.command is not None
        return placed.reference.requiring(shown.same_grasp), placed.command[0]

    def _retried(self, attempt: Callable[[], Start]) -> Start:
        for _ in range(LATER_TRIES):
            try:
                return attempt()
            except OutOfReach as error:
                last = error
        raise GaveUp(f"{self._folder}: {LATER_TRIES} starts in a row cannot be used ({last})")

    def _draw_of(self, index: int) -> Draw:
        return self._stated(index).attempts[-1].draw

    def _stated(self, index: int) -> Episode:
        return stated_episode(episode_path(self._folder, index))

    def _load(self, index: int) -> Trajectory:
        if not (episode := read_episode(path := episode_path(self._folder, index))) or episode.run != self._ledger.run:
            raise InputError(path, "is damaged or changed; run the same `oath generate` again")
        return load_trajectory(path)


def _change(before: Draw, after: Draw, last: int) -> Draw:
    """The draw that makes an episode of `before` one of `after`. The goal turns with the start of object `last`."""
    change = {name: value - before.get(name, 0.0) for name, value in after.items()}
    for name, value in after.items():
        if plain_name(name) in ("mass", "friction"):
            change[name] = value / before[name] if plain_name(name) == "mass" else value
    if "goal_x" in after:
        turned = Rotation.from_euler("z", drawn_turn(own_draw(change, last), "heading")).apply(
            drawn_shift(before, "goal")
        )
        change["goal_x"], change["goal_y"] = (drawn_shift(after, "goal") - turned)[:2].tolist()
    return change
