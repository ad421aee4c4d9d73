"""`oath eval`"""

import argparse
import math
import shutil
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path

from tabulate import tabulate

from oath_sim.cli import arguments
from oath_sim.cli.output import add_json, complain, print_json, progress_bar
from oath_sim.control.weights import weights_path
from oath_sim.demos.dataset import BENCHMARK, select_clips
from oath_sim.errors import InputError
from oath_sim.formats.trajectory_file import load_trajectory
from oath_sim.outputs import EVALUATION, TRAJECTORY
from oath_sim.retarget.batch import Result, retarget_batch
from oath_sim.retarget.disturbed_runs import Disturbance, with_disturbed
from oath_sim.retarget.disturbed_summary import ControlSummary
from oath_sim.retarget.evaluation import (
    ALL,
    FILE_NAME,
    Summary,
    evaluation_record,
    save_evaluation,
    score_clip,
    summarize,
    summarize_disturbed,
)
from oath_sim.retarget.options import MAX_DRAWS, METHODS, Options
from oath_sim.retarget.solver import policy_for
from oath_sim.scene.cell import Cell


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DIR", help="demonstrations, perhaps with a clips.csv of splits")
    parser.add_argument("--objects", type=Path, metavar="DIR", help="the meshes and masses.csv (default: DIR/objects)")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets trajectories and evaluation.json")
    parser.add_argument("--method", nargs="+", choices=METHODS, default=[Options.method], help="(default: auto)")
    parser.add_argument("--split", nargs="+", help=f"of clips.csv (default: {' '.join(BENCHMARK)})")
    parser.add_argument("--unclean", action="store_true", help="take the clips with clean = 0 in place of the others")
    parser.add_argument("--mirror", action="store_true", help="take left hands too")
    parser.add_argument("--harsh", action="store_true", help="also score robustness in the harsher set of worlds")
    parser.add_argument("--disturbed", action="store_true", help="also compare open loop and feedback in such worlds")
    parser.add_argument("--worlds", type=arguments.count, metavar="N", help="disturbed ones for each clip (default: 2)")
    parser.add_argument("--feedback-policy", type=weights_path, metavar="FILE", help="weights for the learned control")
    parser.add_argument("--solved", type=Path, metavar="DIR", help="take a clip's trajectory from there, if it has one")
    arguments.add_method(parser, method=False)
    arguments.add_cell(parser)
    arguments.add_workers(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    """A failed grasp is a measurement here, so only bad input changes the status."""
    entries = {entry.path: entry for entry in select_clips(args.data, args.split, not args.unclean, args.mirror)}
    EVALUATION.check(args.out / FILE_NAME)
    cell, methods = arguments.cell_from(args), list(dict.fromkeys(args.method))
    options, scores, disturbance = arguments.options_from(args, methods[0]), [], _disturbance(args, cell)
    solved = _solved(entries, args.solved, methods) if args.solved else {}
    with progress_bar(len(entries) * len(methods)) as bar:
        for method in methods:
            bar.set_description_str(method)
            batch = retarget_batch(
                [clip for clip in entries if clip not in solved],
                args.objects or args.data / "objects",
                args.out / method,
                cell,
                replace(options, method=method),
                mirror=args.mirror,
                jobs=args.jobs,
                ray=args.ray,
                force=args.force,
            )
            for result in chain((_copied(clip, path, args.out / method) for clip, path in solved.items()), batch):
                if result.error:
                    complain(result.error)
                scores.append(score_clip(entries[result.clip], method, result, options if args.harsh else None))
                bar.update()
    scores.sort(key=lambda score: (methods.index(score.method), score.name))
    if disturbance:
        with progress_bar(sum(bool(score.path) for score in scores), "disturbed") as bar:
            scores = with_disturbed(scores, args.out, disturbance, args.jobs, args.ray, bar.update)
    save_evaluation(scores, args.out)
    if args.json:
        print_json(evaluation_record(scores))
    else:
        print(tabulate([_row(row) for row in summarize(scores)], "keys", "github", disable_numparse=True))
        if rows := [_disturbed_row(key, row) for key, own in summarize_disturbed(scores).items() for row in own]:
            print("\nIn disturbed worlds:\n", tabulate(rows, "keys", "github", disable_numparse=True), sep="\n")
    return 2 if any(score.path is None for score in scores) else 0


def _disturbance(args: argparse.Namespace, cell: Cell) -> Disturbance | None:
    if not args.disturbed:
        if args.worlds or args.feedback_policy:
            raise InputError("--worlds" if args.worlds else "--feedback-policy", "needs --disturbed")
        return None
    if (worlds := args.worlds or Disturbance.worlds) > MAX_DRAWS:
        raise InputError("--worlds", f"{worlds} is more than {MAX_DRAWS}")
    policy = args.feedback_policy and args.feedback_policy.absolute()
    policy_for(cell, Options(policy=policy))  # refuses wrong weights before any work
    return Disturbance(worlds, args.seed, args.force, policy)


def _solved(clips: Iterable[Path], folder: Path, methods: list[str]) -> dict[Path, Path]:
    if len(methods) > 1:
        raise InputError("--solved", "takes the trajectories of one method")
    if not (solved := {clip: folder / clip.name for clip in clips if (folder / clip.name).is_file()}):
        raise InputError(folder, "holds the trajectory of none of these clips")
    return solved


def _copied(clip: Path, path: Path, folder: Path) -> Result:
    """An evaluation's folder holds all that its report needs."""
    try:
        if (method := load_trajectory(path).method) != folder.name:
            raise InputError(path, f"was solved by `{method}`; give that as --method")
        with TRAJECTORY.writing(folder / clip.name) as scratch:
            shutil.copyfile(path, scratch)
    except InputError as error:
        return Result(clip, error=str(error))
    return Result(clip, folder / clip.name, resumed=True)


def _disturbed_row(group: tuple[str, str, str], row: ControlSummary) -> dict[str, object]:
    return {
        **dict(zip(("Method", "Split", "Task"), group, strict=True)),
        "Control": row.control,
        "Runs": row.runs,
        "Success (95% interval)": row.shown_success,
        "Gain in points (95% interval)": row.shown_gain,
        "Won, lost": f"{row.won}, {row.lost}" if row.over else "-",
    }


def _row(row: Summary) -> dict[str, str]:
    def shown(value: float | None, layout: str, factor: float = 1.0) -> str:
        return "-" if value is None else format(value * factor, layout)

    low, high = row.success_interval
    harsh = {} if row.harsh_robustness is None else {"Harsh": f"{row.harsh_robustness:.1%}"}
    return {
        "Method": row.method,
        "Split": row.split,
        "Object or task": row.object if row.task == ALL else row.task,
        "Clips": str(row.clips),
        "Success (95% interval)": f"{row.success:.1%} ({low * 100:.0f} to {high * 100:.0f})",
        "Paper's rule": shown(row.paper_success, ".1%"),
        "Perturbed": shown(row.robustness, ".1%"),
        **harsh,
        "By the policy": shown(row.by_policy, ".0%"),
        "Fingertips, mm": shown(row.grasp_error, ".0f", 1000),
        "Error, mm": f"{shown(row.object_error, '.1f', 1000)} ± {shown(row.object_error_margin, '.1f', 1000)}",
        "Set-down, mm, °": f"{shown(row.rest_error, '.1f', 1000)}, {shown(row.rest_angle, '.1f', math.degrees(1))}",
        "Length, s": shown(row.mean_duration, ".1f"),
        "Compute, s/s: median, mean": f"{shown(row.median_compute, '.2f')}, {shown(row.mean_compute, '.2f')}",
        "CPU, s/s": shown(row.mean_cpu, ".2f"),
    }
