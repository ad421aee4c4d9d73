"""The trajectories that feedback trains on: a data set's lifts and tasks, and more composed from its lifts."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from oath_sim.demos.dataset import Entry
from oath_sim.demos.demonstration import Demonstration, load_demonstration
from oath_sim.errors import InputError, OathError
from oath_sim.files import cache_dir
from oath_sim.fingerprints import fingerprint, program_fingerprint
from oath_sim.formats.trajectory import Trajectory
from oath_sim.formats.trajectory_file import check_rate, load_trajectory, save_trajectory
from oath_sim.learning.composing import composed
from oath_sim.learning.corpus import Corpus, ItemOf, collect, ends_raised, is_held_out, regripped
from oath_sim.learning.recipe import Recipe, Variant
from oath_sim.reference.build import build_draft
from oath_sim.retarget.options import Options
from oath_sim.retarget.solve import solve
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.scene.cell_fingerprint import cell_fingerprint
from oath_sim.scene.objects import RigidObject
from oath_sim.verdict.rule import fatal_failure


def load_tasks(
    entries: Sequence[Entry],
    objects: Path,
    recipe: Recipe,
    cell: Cell,
    solved: Path | None = None,
    advance: Callable[[], object] = lambda: None,
) -> Corpus[Trajectory]:
    """Each is solved once, without a search, and kept in the cache. PPO is not given those that fail as planned.

    With a folder of `solved` trajectories, the clips that have one there are taken as they are, and no others.
    """

    def usable(trajectory: Trajectory, source: Path) -> Trajectory:
        mendable = recipe.feedback and recipe.feedback.learner == "paired" and not fatal_failure(trajectory.reference)
        if not (trajectory.success or mendable):
            raise InputError(source, f"fails as planned: {trajectory.grasp.verdict.reason}")
        return trajectory

    def trajectories(entry: Entry, variant: Variant, item_of: ItemOf) -> Iterator[Trajectory]:
        if solved:
            if variant == Variant() and (path := solved / entry.path.name).exists():
                yield usable(load_solved(path, cell), path)
            return
        demo = load_demonstration(entry.path)
        item, demo = item_of(demo.object_name, variant), regripped(demo, variant, item_of)
        yield usable(_solved(demo, item, cell, recipe.data.mirror), entry.path)
        if recipe.feedback and ends_raised(demo, item) and not is_held_out(entry, recipe.data):
            random = np.random.default_rng(zlib.crc32(f"{entry.path.stem} {variant}".encode()))
            for _ in range(recipe.feedback.composed):
                with suppress(OathError):  # a drawn carry may well be out of reach
                    yield usable(_solved(composed(demo, item, random), item, cell, recipe.data.mirror), entry.path)

    return collect(entries, objects, recipe.data, trajectories, advance)


def load_solved(path: Path, cell: Cell) -> Trajectory:
    check_rate(trajectory := load_trajectory(path), path)
    if (own := robot_of(trajectory.cell).name) != robot_of(cell).name:
        raise InputError(path, f"was solved for the {own}, but the cell has the {robot_of(cell).name}")
    return trajectory


def _solved(demo: Demonstration, item: RigidObject, cell: Cell, mirror: bool) -> Trajectory:
    shown = replace(demo, source=Path(demo.source).stem)
    key = fingerprint(program_fingerprint("learning"), cell_fingerprint(cell), shown, item, mirror)
    stored = cache_dir() / "tasks" / f"{key[:32]}.npz"
    with suppress(InputError):
        return load_trajectory(stored)
    draft = build_draft(demo, item, cell, mirror)
    trajectory = solve(draft.reference, cell, Options("search", threads=1, draws=0, repair=False), draft=draft)
    stored.unlink(missing_ok=True)  # a damaged entry might not be known as ours
    save_trajectory(trajectory, stored)
    return trajectory
