"""MuJoCo on the CPU against MuJoCo Warp: `python -m oath_sim.benchmarks.backends DATA RECIPE`.

It times a recipe's training, and the search, on clips of the split `train`.
"""

import argparse
import time
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from oath_sim.cli.arguments import count
from oath_sim.cli.output import print_json
from oath_sim.control.squeeze import squeezed_command
from oath_sim.demos.dataset import list_clips
from oath_sim.errors import InputError, OathError
from oath_sim.learning.corpus import load_corpus
from oath_sim.learning.environment import Environment
from oath_sim.learning.learner import Learner
from oath_sim.learning.recipe import Recipe
from oath_sim.reference.reference import Reference
from oath_sim.retarget.budget import Budget
from oath_sim.retarget.options import BACKENDS, Options
from oath_sim.retarget.search import EvolutionStrategy
from oath_sim.retarget.search_space import NEAR
from oath_sim.scene.cell import Cell
from oath_sim.scene.quick_physics import QUICK, quick_model
from oath_sim.scene.world import verification_model
from oath_sim.verdict.scoring import Scorer
from oath_sim.workers import core_count

_ITERATIONS = 2  # that are timed, after one that compiles and brings the hands to the objects


def training_speed(references: Sequence[Reference], recipe: Recipe, threads: int) -> dict[str, object]:
    learner = Learner(Environment(references, recipe, Cell(), threads or core_count(), 0), recipe)
    _, *timed = (learner.iterate(0.0) for _ in range(1 + _ITERATIONS))
    collect, learn = (sum(each[f"time/{stage}"] for each in timed) for stage in ("collect", "learn"))
    return {
        "device": str(learner.actor.log_std.device),
        "rows_per_second": recipe.actions.period * sum(each["episode/decisions"] for each in timed) / (collect + learn),
        "share_learning": learn / (collect + learn),
        "reward": timed[-1]["episode/reward"],
        "diverged": timed[-1]["episode/diverged"],
    }


def search_seconds(references: Sequence[Reference], options: Options) -> float:
    """For one clip, once the kernels are compiled."""
    _search_twice(references, Cell(), options)
    started = time.perf_counter()
    _search_twice(references, Cell(), options)
    return (time.perf_counter() - started) / len(references)


def _search_twice(references: Sequence[Reference], cell: Cell, options: Options) -> None:
    """Up to a search's second improvement, which is the same work on any number of threads."""
    for reference in references:
        base = squeezed_command(reference, verification_model(cell), cell)
        model = quick_model(cell, reference.objects, QUICK)
        search = EvolutionStrategy(
            reference, cell, model, options, reference.object_pose[0], Scorer(reference, cell, False)
        )
        list(islice(search.improvements(base, NEAR, Budget.of(np.inf, reference, cell), lambda done: None), 2))


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m oath_sim.benchmarks.backends", description=__doc__)
    parser.add_argument("data", type=Path, help="a data set, as for `oath train`")
    parser.add_argument("recipe", type=Path)
    parser.add_argument("--backend", choices=BACKENDS, default="warp")
    parser.add_argument("--environments", type=count, nargs="*", help="each in turn (default: the recipe's)")
    parser.add_argument("--every", type=count, default=1, metavar="N", help="read every Nth clip of the data set")
    parser.add_argument("--threads", type=count, default=0, help="(default: every core)")
    parser.add_argument("--search", action="store_true", help="time the search too, up to its second improvement")
    args = parser.parse_args(words)
    try:
        recipe, entries = Recipe.load(args.recipe).replace(backend=args.backend), list_clips(args.data)
        references = load_corpus(entries[:: args.every], args.data / "objects", recipe.data, Cell()).training
        if not references:
            raise InputError(args.data, "has no usable clip to train on")
        sizes = [recipe.environments] if args.environments is None else args.environments
        figures: dict[str, object] = {
            str(size): training_speed(references, recipe.replace(environments=size), args.threads) for size in sizes
        }
        if args.search:
            options = Options(backend=args.backend, threads=args.threads)
            figures["search_s"] = search_seconds([references[0], references[-1]], options)
    except OathError as error:
        parser.exit(2, f"{error}\n")
    print_json(figures)


if __name__ == "__main__":
    main()
