"""`oath export`"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from oath_sim.cli.arguments import count
from oath_sim.cli.output import add_json, complain, counting, print_json, print_written
from oath_sim.errors import InputError
from oath_sim.formats.export import ExportedRows, exported_rows, write_csv
from oath_sim.formats.export_bag import check_bag, write_bag
from oath_sim.formats.export_scene import write_scene
from oath_sim.formats.trajectory_file import load_trajectory
from oath_sim.outputs import COMMAND_TABLE, SCENE
from oath_sim.scene.cell import Cell
from oath_sim.view.lerobot_export import export_lerobot

# name: (what refuses the output's path, its writer)
_FORMATS: dict[str, tuple[Callable[[Path], None], Callable[[ExportedRows, Path], None]]] = {
    "csv": (COMMAND_TABLE.check, write_csv),
    "rosbag": (check_bag, write_bag),
    "mjcf": (SCENE.check, write_scene),
}
_BY_SUFFIX = {".csv": "csv", ".xml": "mjcf", "": "rosbag"}
_ONLY_FOR = {
    "with_return": tuple(_FORMATS),
    "measured": ("csv",),
    **dict.fromkeys(("cell", "no_video", "task", "jobs"), ("lerobot",)),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="TRAJECTORY", help="for lerobot also a folder of episodes")
    parser.add_argument("more", type=Path, nargs="*", default=[], metavar="MORE", help="for lerobot, further ones")
    parser.add_argument("--out", type=Path, required=True, metavar="PATH", help="a .csv or .xml file, or a new folder")
    parser.add_argument(
        "--format", choices=(*_FORMATS, "lerobot"), help="default: by the suffix, and rosbag without one"
    )
    parser.add_argument("--with-return", action="store_true", help="add the way back, if the task ends in the hand")
    parser.add_argument("--measured", action="store_true", help="add the measured joints to a CSV table")
    group = parser.add_argument_group("for --format lerobot")
    cameras = group.add_mutually_exclusive_group()
    cameras.add_argument("--cell", type=Path, metavar="YAML", help="film with this cell's cameras, not the episodes'")
    cameras.add_argument("--no-video", action="store_true", help="leave the cameras out")
    group.add_argument(
        "--task",
        nargs="+",
        action="append",
        metavar=("TEXT", "CLIP"),
        help="the task in words, for all episodes or those of these demonstrations (default: from the motion)",
    )
    group.add_argument("--jobs", type=count, metavar="N", help="episodes at once")
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    kind, file = args.format or _BY_SUFFIX.get(args.out.suffix.lower()), args.file
    if kind != "lerobot" and (file.is_dir() or args.more):
        raise InputError(file, "only --format lerobot takes a folder or several files; name one trajectory")
    if not kind or args.out.suffix == ".npz":
        raise InputError(args.out, "name a .csv file, an .xml file or a new folder for a rosbag, or pass --format")
    for option, kinds in _ONLY_FOR.items():
        if getattr(args, option) and kind not in kinds:
            raise InputError(f"--{option.replace('_', '-')}", f"is for --format {' or '.join(kinds)}, not {kind}")
    if kind == "lerobot":
        return _data_set(args)
    trajectory, (check, write) = load_trajectory(file), _FORMATS[kind]
    write = partial(write_csv, measured=True) if args.measured else write
    check(args.out)
    write(rows := exported_rows(trajectory, args.with_return, file), args.out)
    if rows.failure:
        complain(f"{file}: exported, but this grasp failed in verification: {rows.failure}")
    print_written(args.out, args.json)
    return int(bool(rows.failure))


def _data_set(args: argparse.Namespace) -> int:
    cameras = () if args.no_video else args.cell and Cell.load(args.cell).cameras
    if args.cell and not cameras:
        raise InputError(args.cell, "lists no `cameras`, and an export takes nothing else from a cell")
    tasks = {clip: text for text, *clips in args.task or () for clip in clips}
    task = next((text for text, *clips in reversed(args.task or ()) if not clips), None)
    sources = [args.file, *args.more]
    with counting("episodes") as progress:
        made = export_lerobot(
            sources, args.out, cameras=cameras, task=task, tasks=tasks, jobs=args.jobs or 1, progress=progress
        )
    for path, reason in made.left_out.items():
        complain(f"{path}: left out, since it fails in verification: {reason}")
    if args.json:
        print_json({"output": args.out} | vars(made) | {"left_out": {str(k): v for k, v in made.left_out.items()}})
    else:
        print(f"{args.out}: {made.episodes} episode{'s' * (made.episodes > 1)}, {made.frames} frames")
    return int(bool(made.left_out))
