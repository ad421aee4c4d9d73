"""`oath generate`"""

import argparse
from pathlib import Path

from oath_sim.cli import arguments
from oath_sim.cli.output import add_json, complain, counting, print_json
from oath_sim.datasets.attempts import GaveUp
from oath_sim.datasets.episodes import Tally
from oath_sim.datasets.generation import generate_episodes
from oath_sim.datasets.variation import Variation
from oath_sim.view.wording import with_cause

_PAIR = ("LOW", "HIGH")
_RANGES: dict[str, tuple[str | tuple[str, str], str]] = {
    "start": ("M", "shift each object's start, and its path with it, along x and y (default: %(default)s)"),
    "heading": ("DEG", "turn each about the vertical (default: %(default)s)"),
    "goal": ("M", "shift the goal along x and y"),
    "goal_heading": ("DEG", "turn the goal about the vertical"),
    "size": (_PAIR, "factors on the object's size; each episode is then solved anew"),
    "mass": (_PAIR, "factors on each object's mass"),
    "friction": (_PAIR, "its coefficient of friction"),
    "grasp": ("M", "shift the hand on the object along x, y and z; each episode is then solved anew"),
    "grasp_turn": ("DEG", "turn the hand round the object; likewise"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("clips", type=Path, nargs="+", metavar="CLIP", help="demonstrations, or folders of them")
    parser.add_argument("--objects", type=Path, required=True, metavar="DIR", help="the meshes and masses.csv")
    parser.add_argument("--episodes", type=arguments.count, required=True, metavar="N", help="from all clips together")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets a trajectory for each episode")
    parser.add_argument("--seed", type=arguments.seed, default=0, help="the same seed gives the same episodes")
    ranges = parser.add_argument_group("ranges", "Each is uniform, and a single number counts either way.")
    for name, (metavar, meaning) in _RANGES.items():
        ranges.add_argument(
            f"--vary-{name.replace('_', '-')}",
            type=float,
            nargs=2 if metavar == _PAIR else None,
            default=getattr(Variation, name),
            metavar=metavar,
            help=meaning,
        )
    parser.add_argument(
        "--recoveries",
        type=float,
        nargs="?",
        const=0.5,
        default=Variation.recoveries,
        metavar="SHARE",
        help="disturb the robot in that share of the episodes (0.5 if none is given), and record its way back",
    )
    arguments.add_cell(parser)
    arguments.add_demonstration(parser)
    arguments.add_grasp(parser)
    arguments.add_budget(parser)
    arguments.add_workers(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    variation = Variation(**{name: getattr(args, f"vary_{name}") for name in _RANGES}, recoveries=args.recoveries)
    try:
        with counting("episodes") as progress:
            tally = generate_episodes(
                arguments.npz_files(args.clips),
                args.objects,
                args.out,
                args.episodes,
                variation,
                arguments.cell_from(args),
                seed=args.seed,
                mirror=args.mirror,
                mass=args.mass,
                friction=args.friction,
                grasp=args.grasp,
                budget=args.budget,
                jobs=args.jobs,
                ray=args.ray,
                force=args.force,
                progress=lambda tally: progress(tally.episodes, args.episodes, _note(tally)),
            )
    except GaveUp as error:
        complain(error)
        return 1
    for clip, reason in tally.dropped.items():
        complain(f"{clip} gave no episode: {reason}")
    if args.json:
        print_json({"output": args.out, "resumed": tally.resumed, "notes": tally.notes} | tally.facts())
        return 0
    for clip, notes in tally.notes.items():
        print(f"{clip}: {'; '.join(notes)}")
    earlier = f" ({tally.resumed} from an earlier run)" * bool(tally.resumed)
    print(
        f"{args.out}: {tally.episodes} of {tally.attempts} attempts became episodes{earlier}: "
        f"yield {tally.yield_:.1%}, {tally.seconds:.0f} s of motion"
    )
    for cause, count in tally.causes():
        print(f"  {count} failed like this: {with_cause(cause, tally.examples[cause])}")
    return 0


def _note(tally: Tally) -> str:
    return f"yield {tally.yield_:.0%}" if tally.episodes else "solving the demonstrations"
