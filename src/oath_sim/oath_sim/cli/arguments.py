"""Options that several commands share: `add_x` declares them and `x_from` reads them back."""

import argparse
import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from oath_sim.errors import InputError
from oath_sim.formats.trajectory import Trajectory
from oath_sim.motion.placement.given_poses import Measured, checked_poses
from oath_sim.retarget.options import BACKENDS, GRASPS, METHODS, REFERENCES, Options
from oath_sim.robot.vendor_hand import vendor_hand
from oath_sim.scene.cell import Cell, Placement, robot_of


def positive(text: str) -> float:
    if not 0 < (value := float(text)) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not above zero")
    return value


def count(text: str) -> int:
    if (value := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not 1 or more")
    return value


def seed(text: str) -> int:
    if not 0 <= (value := int(text)) < 2**32:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and {2**32 - 1}")
    return value


def npz_files(paths: list[Path]) -> list[Path]:
    """The given files, with each folder replaced by the `.npz` files in it."""
    files = []
    for path in paths:
        if not (found := sorted(path.glob("[!.]*.npz")) if path.is_dir() else [path]):
            raise InputError(path, "holds no .npz file")
        files += found
    return list(dict.fromkeys(files))


def add_hand_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--hand-model", type=Path, metavar="MJCF", help="the vendor's hand model, for its meshes")


def add_cell(parser: argparse.ArgumentParser, *, place: bool = True) -> None:
    parser.add_argument("--cell", type=Path, metavar="YAML", help="the cell's configuration")
    add_hand_model(parser)
    if place:
        parser.add_argument(
            "--place",
            type=float,
            nargs="+",
            metavar="X Y",
            help="X Y [YAW]: where the object stands on the table, in metres and degrees (default: automatic)",
        )


def cell_from(args: argparse.Namespace, default: Cell | None = None) -> Cell:
    """The cell of `--cell`, or else `default`, with the changes that the other options ask for."""
    path = getattr(args, "cell", None)
    cell = default if default and not path else Cell.load(path)
    if args.hand_model:
        cell = cell.replace(hand_model=args.hand_model.resolve())
    if cell.hand_model and (path or args.hand_model):
        vendor_hand(cell.hand_model, robot_of(cell).hand)  # a wrong file is reported once, before any work
    if place := getattr(args, "place", None):
        if len(place) not in (2, 3):
            raise InputError("--place", "takes X Y, or X Y YAW")
        cell = cell.replace(placement=Placement.parse(dict(zip(("x", "y", "yaw"), place, strict=False)), "--place"))
    return cell


def add_poses(parser: argparse.ArgumentParser) -> None:
    numbers = ("X", "Y", "Z", "QW", "QX", "QY", "QZ")
    for flag, meaning in (
        ("--object-pose", "where the first object was measured: its mesh's frame in the base frame, in metres"),
        ("--goal-pose", "where to set it down last, likewise"),
    ):
        parser.add_argument(flag, type=float, nargs=7, metavar=numbers, help=meaning)
    meaning = "the same for the object of that name, or of that number from 0; once for each that was measured"
    parser.add_argument("--pose", action="append", nargs=8, metavar=("NAME", *numbers), help=meaning)
    # A tracker prints small numbers such as -1.2e-05, which argparse would take for options.
    parser._negative_number_matcher = re.compile(r"-(\.?\d|inf|nan)", re.IGNORECASE)


def poses_from(args: argparse.Namespace) -> tuple[Measured, np.ndarray | None]:
    """The objects' and the goal."""
    poses: dict[str | int, Any] = {0: args.object_pose} if args.object_pose else {}
    for name, *numbers in args.pose or ():
        if poses.setdefault(name, numbers) is not numbers:
            raise InputError("--pose", f"is given twice for '{name}'; objects of one name go by their numbers")
    if poses and getattr(args, "place", None):
        flag = "--object-pose" if args.object_pose else "--pose"
        raise InputError(flag, "and --place both say where the object stands; give one")
    return checked_poses(poses, args.goal_pose)


def add_demonstration(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--mass", type=positive, metavar="KG", help="the object's mass (default: from masses.csv)")
    parser.add_argument("--friction", type=positive, help="the object's friction (default: masses.csv, or the cell)")
    parser.add_argument(
        "--mirror", action="store_true", help="mirror demonstrations of the other hand onto the robot's"
    )


def add_grasp(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--grasp", choices=GRASPS, default=Options.grasp, help="any: the robot may hold it otherwise than the person"
    )


def add_method(parser: argparse.ArgumentParser, *, method: bool = True) -> None:
    if method:
        parser.add_argument(
            "--method",
            choices=METHODS,
            default=Options.method,
            help="policy is one rollout; auto goes on to its samples, then firms and searches (default: %(default)s)",
        )
    add_grasp(parser)
    parser.add_argument("--seed", type=seed, default=Options.seed, help="the same seed gives the same result")
    parser.add_argument("--draws", type=int, default=Options.draws, metavar="N", help="for robustness; 0 skips it")
    add_budget(parser)
    parser.add_argument(
        "--reference",
        choices=REFERENCES,
        default=Options.reference,
        help="followed is the policy's; firmed, the search's",
    )
    parser.add_argument("--backend", choices=BACKENDS, default=Options.backend, help="the search's simulator")
    parser.add_argument("--policy", metavar="FILE", help="weights to roll out, or the word 'shipped' (the default)")


def options_from(args: argparse.Namespace, method: str | None = None) -> Options:
    return Options(
        method or args.method,
        args.seed,
        args.policy,
        draws=args.draws,
        backend=args.backend,
        reference=args.reference,
        grasp=args.grasp,
        budget=args.budget,
    )


def add_budget(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--budget",
        type=float,
        default=Options.budget,
        metavar="REPLAYS",
        help="the most work on samples, firming, other grasps and search (default: %(default)s)",
    )


def add_stored_grasp(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--grasp", choices=GRASPS, help="whether it must be the person's (default: as it was made)")


def with_grasp(trajectory: Trajectory, grasp: str | None, path: Path) -> Trajectory:
    """The stored `trajectory`, to be judged as `--grasp` asks."""
    if not grasp:
        return trajectory
    reference = trajectory.reference.requiring(shown := grasp == "shown")
    if shown and not reference.same_grasp:
        raise InputError(path, "is from a release that did not store the person's fingertips; retarget it")
    return replace(trajectory, reference=reference)


def add_workers(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=count, default=1, metavar="N", help="clips at once, sharing the cores")
    where.add_argument("--ray", metavar="ADDRESS", help="spread the clips over a running Ray cluster")
    parser.add_argument("--force", action="store_true", help="compute again what an earlier run has finished")
