"""What a clip costs in plain replays: `python -m oath_sim.benchmarks.replays DATA`.

A plain replay steps the finished commands once, on one thread, in the verification world.
"""

import argparse
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar
from unittest.mock import patch

import mujoco
import numpy as np

from oath_sim.cli.arguments import count
from oath_sim.cli.output import print_json
from oath_sim.demos.dataset import select_clips
from oath_sim.demos.demonstration import load_demonstration
from oath_sim.errors import InputError, OathError
from oath_sim.formats.trajectory import Trajectory
from oath_sim.physics.stepping import substep_controls
from oath_sim.retarget.options import METHODS, Options
from oath_sim.retarget.pipeline import retarget
from oath_sim.scene.index import SceneIndex
from oath_sim.scene.objects.folder import load_object
from oath_sim.scene.world import verification_model
from oath_sim.verdict.robustness import robustness
from oath_sim.verdict.verification import Verifier

T = TypeVar("T")


def measure(clip: Path, objects: Path, options: Options, agreement: bool) -> dict[str, float]:
    trajectory, wall, cpu = _timed(partial(retarget, clip, objects, options=options))
    replay = _replay_seconds(trajectory)
    figures = {"success": float(trajectory.success), "replay_seconds": replay, "replays": wall / replay}
    figures |= {"cpu_replays": cpu / replay, "reference_replays": trajectory.metrics["reference_seconds"] / replay}
    if agreement:
        verifier = Verifier(trajectory.reference, trajectory.cell)
        full = robustness(verifier, trajectory.grasp.command, options.draws, options.seed, options.threads)
        figures |= {"robustness": trajectory.robustness, "points_off": 100 * abs(trajectory.robustness - full)}
    return figures


def splitting(name: str, clips: Sequence[Path], objects: Path) -> dict[str, float]:
    """The time to load the object `name` with an empty cache, against replays of its first few `clips`."""
    own = [clip for clip in clips if load_demonstration(clip).object_name == name][:3]
    if not own:
        raise InputError(name, "is the object of no clip")
    replay = float(np.median([_replay_seconds(retarget(clip, objects, options=Options(draws=0))) for clip in own]))
    with TemporaryDirectory() as cache, patch.dict(os.environ, OATH_CACHE=cache):
        _, wall, _ = _timed(partial(load_object, objects, name))
    return {"seconds": wall, "replays": wall / replay}


def _replay_seconds(trajectory: Trajectory) -> float:
    model = verification_model(trajectory.cell, *trajectory.reference.objects)
    return _timed(partial(_plain_replay, model, trajectory))[2]


def _plain_replay(model: mujoco.MjModel, trajectory: Trajectory) -> None:
    data, command = mujoco.MjData(model), trajectory.grasp.command
    data.qpos = SceneIndex(model).qpos(command[0], trajectory.reference.object_poses[0])
    ctrl = data.ctrl
    for control in substep_controls(model, command):
        ctrl[:] = control
        mujoco.mj_step(model, data)


def _timed(work: Callable[[], T]) -> tuple[T, float, float]:
    """The result, and its wall and CPU seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    return work(), time.perf_counter() - wall, time.process_time() - cpu


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m oath_sim.benchmarks.replays", description=__doc__)
    parser.add_argument("data", type=Path, help="a data set, as for `oath eval`")
    parser.add_argument("--objects", type=Path, metavar="DIR", help="(default: the data set's)")
    parser.add_argument("--splits", nargs="+", help="(default: the benchmark's)")
    parser.add_argument("--every", type=count, default=1, metavar="N", help="take every Nth clip, in name order")
    parser.add_argument("--method", choices=METHODS, default=Options.method)
    parser.add_argument("--draws", type=int, default=Options.draws)
    parser.add_argument("--budget", type=float, default=Options.budget, metavar="REPLAYS")
    parser.add_argument("--agreement", action="store_true", help="compare `robustness` with that of all its draws")
    parser.add_argument("--uncached", nargs="+", default=[], metavar="OBJECT", help="only time the splitting of these")
    args = parser.parse_args(words)
    try:
        clips = sorted(entry.path for entry in select_clips(args.data, args.splits))[:: args.every]
        objects = args.objects or args.data / "objects"
        options = Options(args.method, draws=args.draws, budget=args.budget)
        if args.uncached:
            print_json({name: splitting(name, clips, objects) for name in args.uncached})
            return
        retarget(clips[0], objects, options=replace(options, draws=0, budget=0))  # imports, which a batch pays once
        rows = [measure(clip, objects, options, args.agreement) for clip in clips]
    except OathError as error:
        parser.exit(2, f"{error}\n")
    columns = {key: [row[key] for row in rows] for key in rows[0]}
    figures = {
        key: {"mean": np.mean(each), "median": np.median(each), "most": max(each)} for key, each in columns.items()
    }
    print_json({"clips": len(clips)} | figures)


if __name__ == "__main__":
    main()
