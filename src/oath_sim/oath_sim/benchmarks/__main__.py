"""`python -m oath_sim.benchmarks`"""

import argparse
from pathlib import Path

from oath_sim.benchmarks.learning_curves import plot_learning_curves
from oath_sim.benchmarks.policies import compare_policies, held_out_clips
from oath_sim.cli.arguments import add_cell, cell_from
from oath_sim.cli.output import print_json, progress_bar
from oath_sim.control.weights import SHIPPED, read_weights, weights_path
from oath_sim.demos.dataset import list_clips, select_clips
from oath_sim.errors import InputError, OathError
from oath_sim.workers import core_count


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m oath_sim.benchmarks")
    commands = parser.add_subparsers(dest="command", required=True)
    policies = commands.add_parser("policies", help="rollouts beside those with no output, and beside the squeeze")
    policies.add_argument("data", type=Path, help="a data set, as for `oath eval`")
    policies.add_argument("policies", type=weights_path, nargs="*", default=[SHIPPED], help="(default: shipped)")
    policies.add_argument("--objects", type=Path, metavar="DIR", help="(default: DATA/objects)")
    policies.add_argument("--held-out", action="store_true", help="on the first one's validation clips, of `train`")
    add_cell(policies, place=False)
    curves = commands.add_parser("curves", help="plot the learning curves of checkpoints")
    curves.add_argument("checkpoints", type=Path, nargs="+")
    curves.add_argument("--plot", type=Path, metavar="PNG", required=True)
    args = parser.parse_args()
    try:
        _run(args)
    except OathError as error:
        parser.exit(2, f"{error}\n")


def _run(args: argparse.Namespace) -> None:
    if args.command == "curves":
        plot_learning_curves(args.checkpoints, args.plot)
    else:
        first, objects = read_weights(args.policies[0]), args.objects or args.data / "objects"
        entries = held_out_clips(list_clips(args.data), first) if args.held_out else select_clips(args.data)
        if not entries:
            raise InputError(args.data, "has no clip that is held out")
        with progress_bar(len(entries)) as bar:
            compared = compare_policies(entries, objects, args.policies, cell_from(args), core_count(), bar.update)
        print_json(compared)


if __name__ == "__main__":
    main()
