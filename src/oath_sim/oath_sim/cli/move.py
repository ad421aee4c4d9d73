"""`oath move`"""

import argparse
from pathlib import Path

from oath_sim.cli import arguments
from oath_sim.cli.output import add_json, print_json, progress_bar
from oath_sim.errors import InputError
from oath_sim.formats.summary import summary
from oath_sim.formats.trajectory_file import load_trajectory, save_trajectory
from oath_sim.outputs import TRAJECTORY
from oath_sim.retarget.move import CHANGED_CELL, move_trajectory
from oath_sim.retarget.options import Options
from oath_sim.view.inspection.facts import trajectory_facts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = "solved trajectories of one object, or folders of them; the first that succeeds is taken"
    parser.add_argument("trajectories", type=Path, nargs="+", metavar="TRAJECTORY", help=what)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="gets the moved trajectory")
    arguments.add_poses(parser)
    arguments.add_cell(parser, place=False)
    arguments.add_stored_grasp(parser)
    parser.add_argument("--seed", type=arguments.seed, default=Options.seed, help="of a repair, and of the draws")
    parser.add_argument("--draws", type=int, default=0, metavar="N", help="for robustness (default: none)")
    arguments.add_budget(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    pose, goal = arguments.poses_from(args)
    if not pose and goal is None and not args.cell:
        raise InputError("oath move", "needs --object-pose, --pose, --goal-pose or --cell")
    paths = arguments.npz_files(args.trajectories)
    if args.out.suffix != ".npz":
        raise InputError(args.out, "--out takes a file that ends in .npz")
    if args.out.exists() and any(path.exists() and args.out.samefile(path) for path in paths):
        raise InputError(args.out, "is a trajectory to be moved; write the result elsewhere")
    TRAJECTORY.check(args.out)
    sources = [arguments.with_grasp(load_trajectory(path), args.grasp, path) for path in paths]
    cell = arguments.cell_from(args, sources[0].cell) if args.cell or args.hand_model else None
    with progress_bar(1) as bar:

        def progress(stage: str, fraction: float) -> None:
            bar.set_description_str(stage, refresh=False)
            bar.update(max(0.0, fraction - bar.n))

        options = Options(seed=args.seed, draws=args.draws, budget=args.budget)
        moved = move_trajectory(sources, pose, goal_pose=goal, cell=cell, options=options, progress=progress)
    save_trajectory(moved, args.out)
    line = f"{args.out}: {f'from {moved.reference.name}, ' * (len(sources) > 1)}{summary(moved)}"
    if args.json:
        print_json({"path": args.out, **trajectory_facts(moved), "line": line})
    else:
        print(line, *(each.detail for each in moved.reference.findings if each.fault == CHANGED_CELL), sep="\n  ")
    return int(not moved.success)
