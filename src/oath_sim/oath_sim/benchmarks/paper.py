"""`python -m oath_sim.benchmarks.paper DATA RECIPES --out DIR`: the paper's experiment on its inputs.

It trains each run into DIR/<recipe>-<seed>, and prints the table. Run again, it goes on where it stopped.
"""

import argparse
import json
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from scipy.stats import binomtest
from tabulate import tabulate

from oath_sim.benchmarks.policies import clip_verifier, rollout_verdict
from oath_sim.cli.arguments import count
from oath_sim.cli.output import progress_bar
from oath_sim.control.policy import Policy
from oath_sim.control.weights import read_weights
from oath_sim.demos.dataset import Entry, select_clips
from oath_sim.errors import InputError, OathError
from oath_sim.files import write_text
from oath_sim.fingerprints import fingerprint, program_fingerprint
from oath_sim.learning.corpus import load_corpus
from oath_sim.learning.recipe import Recipe
from oath_sim.learning.training import LAST, train
from oath_sim.retarget.disturbed_summary import gain_interval
from oath_sim.scene.cell import Cell
from oath_sim.workers import core_count, map_in_order

SPLITS = ("train", "test", "unseen")
# Each recipe, with its number of seeds and the paper's success on the three splits.
RUNS = {
    "both-windows": (3, "89 / 53 / 46"),
    "no-contacts": (3, "69 / 31 / 38"),
    "no-robot-window": (1, "89 / 47 / 52"),
    "current-robot": (1, "89 / 56 / 52"),
    "current-object": (1, "90 / 58 / 54"),
}
CONTACT_PAIR = ("both-windows", "no-contacts")
Arrivals = dict[str, dict[Path, list[bool]]]  # for each split and run, whether each clip meets the paper's rule


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m oath_sim.benchmarks.paper")
    parser.add_argument("data", type=Path, help="lifts, with the splits train, test and unseen in a clips.csv")
    parser.add_argument("recipes", type=Path, help="the folder config/train/paper")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--only", nargs="+", choices=RUNS, default=list(RUNS), help="these recipes")
    parser.add_argument("--splits", nargs="+", choices=SPLITS, default=SPLITS, help="to report on")
    parser.add_argument("--steps", type=count, help="in place of the recipes'")
    parser.add_argument("--judged", type=count, default=70, help="at most so many clips of a split, evenly spread")
    parser.add_argument("--threads", type=count, default=0)
    args = parser.parse_args(words)
    if args.threads:
        torch.set_num_threads(args.threads)
    runs = {args.out / f"{name}-{seed}": (name, seed) for name in args.only for seed in range(RUNS[name][0])}
    try:
        for out, (name, seed) in runs.items():
            _train(Recipe.load(args.recipes / f"{name}.yaml").replace(seed=seed), out, args)
        arrivals = {split: _arrivals(list(runs), split, args) for split in args.splits}
    except OathError as error:
        parser.exit(2, f"{error}\n")
    print(tabulate([_row(out, *run, arrivals) for out, run in runs.items()], "keys", "github", disable_numparse=True))
    if set(CONTACT_PAIR) <= set(args.only):
        print("\nPoints that the contacts gain, paired by clip:")
        for split, arrived in arrivals.items():
            pair = ([arrived[out] for out, (name, _) in runs.items() if name == own] for own in CONTACT_PAIR)
            print(f"{split}: {paired_gain(*map(np.array, pair))}")


def paired_gain(first: np.ndarray, second: np.ndarray) -> str:
    """Of successes (seeds, clips), with Student's interval over the clips. It does not cover other seeds."""
    gains = first.mean(axis=0) - second.mean(axis=0)
    interval = gain_interval(gains)
    within = " ({:+.0f} to {:+.0f})".format(*np.multiply(interval, 100)) if interval else ""
    return f"{100 * gains.mean():+.0f}{within}"


def _train(recipe: Recipe, out: Path, args: argparse.Namespace) -> None:
    recipe, cell, jobs = recipe.replace(steps=args.steps or recipe.steps), Cell(), args.threads or core_count()
    corpus = load_corpus(select_clips(args.data, ["train"]), args.data / "objects", recipe.data, cell, jobs)
    if not corpus.training:
        raise InputError(args.data, "has no usable clip to train on")
    with progress_bar(recipe.steps, out.name) as bar:
        train(corpus, recipe, cell, out, None, jobs, report=lambda steps, figures: bar.update(steps - bar.n))


def _arrivals(runs: list[Path], split: str, args: argparse.Namespace) -> dict[Path, list[bool]]:
    """Clip by clip, so that all runs share each reference."""
    clips, paths = _clips(args.data, split, args.judged), [out / LAST for out in runs]
    stored = args.out / f"{split}-{fingerprint(program_fingerprint(), paths, clips)[:16]}.json"
    if not stored.exists():
        policies = [Policy(read_weights(path)) for path in paths]
        rows = map_in_order(partial(_arrive, policies, args.data / "objects"), clips, args.threads or core_count())
        write_text(stored, json.dumps(list(zip(*rows, strict=True))))
    return dict(zip(runs, json.loads(stored.read_bytes()), strict=True))


def _arrive(policies: list[Policy], objects: Path, entry: Entry) -> list[bool]:
    """By the paper's rule, open loop in the verification world. A clip that gives no reference does not."""
    verifier = cache(partial(clip_verifier, entry, objects, Cell()))
    return [bool(rollout_verdict(policy, verifier(policy.reference)).paper_success) for policy in policies]


def _row(out: Path, name: str, seed: int, arrivals: Arrivals) -> dict[str, object]:
    weights = read_weights(out / LAST)
    return {
        "Recipe": name,
        "Seed": seed,
        "Steps": f"{weights.history['steps']:,}",
        "Inputs": sum(width for _, width in weights.layout),
        **{f"{split}, % of {len(arrived[out])}": _share(arrived[out]) for split, arrived in arrivals.items()},
        "The paper's": RUNS[name][1],
    }


def _share(arrived: list[bool]) -> str:
    low, high = binomtest(sum(arrived), len(arrived)).proportion_ci(method="wilson")
    return f"{100 * np.mean(arrived):.0f} ({100 * low:.0f} to {100 * high:.0f})"


def _clips(data: Path, split: str, most: int) -> list[Entry]:
    entries = select_clips(data, [split])
    return [entries[index] for index in np.unique(np.linspace(0, len(entries) - 1, most).round().astype(int))]


if __name__ == "__main__":
    main()
