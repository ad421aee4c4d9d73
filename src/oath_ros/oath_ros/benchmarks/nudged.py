"""How many tasks succeed on emulated hardware when the object is nudged after planning, with feedback and without."""

import argparse
import contextlib
import json
import sys
import zlib
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import binomtest

from oath_ros.benchmarks.bench import emulated_trials, positive, spread, start_at
from oath_ros.emulator.remote import Remote
from oath_ros.playback.stream import Sample
from oath_ros.playback.trials import Listener, Trials
from oath_ros.settings import HardwareSettings
from oath_ros.start import exit_with
from oath_sim.errors import InputError
from oath_sim.formats.trajectory import Trajectory
from oath_sim.formats.trajectory_file import load_trajectory

CONTROLS = ("feedback", "open_loop")


def play(trials: Trials, emulator: Remote, trajectory: Trajectory, metres: float, seed: int) -> dict[str, Any]:
    """From its row 0, without a way back. The nudge's direction follows from the task's name and the seed."""
    heading = np.random.default_rng([seed, zlib.crc32(trajectory.reference.name.encode())]).uniform(0, 2 * np.pi)
    start_at(trials, emulator, trajectory)
    emulator.misplace((metres * np.cos(heading), metres * np.sin(heading), 0.0))
    steps = []

    def note(sample: Sample) -> None:
        steps.extend(sample.corrections)

    outcome = trials.run(trajectory, 1.0, False, Listener(sample=note))
    facts = {key: getattr(outcome, key) for key in ("success", "cause", "reason", "duration", "rest_error")}
    times = [step.step_time for step in steps]
    held = {"limits": Counter(step.limit for step in steps), "dropouts": Counter(step.dropout for step in steps)}
    return facts | {"step_time": np.median(times) if times else None, **held}


def measure(args: argparse.Namespace) -> dict[str, Any]:
    """Every file counts: one that was not verified, a refusal and a stop are failures."""
    files = [file for each in args.sources for file in (sorted(each.rglob("*.npz")) if each.is_dir() else [each])]
    if not files:
        raise InputError(args.sources[0], "holds no trajectory")
    files = spread(files, args.count)
    run = {"control": args.control, "nudge": args.nudge, "seed": args.seed}
    lines = args.out.read_text(encoding="utf-8").splitlines() if args.out and args.out.exists() else []
    done = {each["file"]: each for each in map(json.loads, lines) if run.items() <= each.items()}
    settings, cell = HardwareSettings.load(args.hardware_config), None
    with contextlib.ExitStack() as rig:
        for file in (file for file in files if file.name not in done):
            trajectory, result = load_trajectory(file), {"success": False, "cause": "not_verified", "reason": ""}
            if trajectory.success:
                if trajectory.cell != cell:
                    rig.close()
                    cell = trajectory.cell
                    trials, emulator = rig.enter_context(emulated_trials(cell, settings, args.control))
                result = play(trials, emulator, trajectory, args.nudge, args.seed)
            done[file.name] = run | {"file": file.name} | result
            print(f"{file.name}: {result['cause'] or 'success'} {result['reason']}", file=sys.stderr)
            if args.out:
                with args.out.open("a", encoding="utf-8") as out:
                    print(json.dumps(done[file.name]), file=out)
    results = [done[file.name] for file in files]
    succeeded, causes = sum(each["success"] for each in results), Counter(each["cause"] for each in results)
    interval = binomtest(succeeded, len(results)).proportion_ci(method="wilson")
    times = [each["step_time"] for each in results if each.get("step_time")]
    return run | {
        "tasks": len(results),
        "verified": len(results) - causes["not_verified"],
        "succeeded": succeeded,
        "rate": succeeded / len(results),
        "rate_95_percent": [interval.low, interval.high],
        "failures": {cause: count for cause, count in causes.items() if cause},
        "median_step_ms": float(np.median(times)) * 1000 if times else None,
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m oath_ros.benchmarks.nudged", description=__doc__)
    parser.add_argument("sources", type=Path, nargs="+", metavar="TRAJECTORY", help="files, or folders of them")
    parser.add_argument("--control", choices=CONTROLS, default=CONTROLS[0])
    parser.add_argument("--nudge", type=float, default=0.025, metavar="METRES", help="default: 0.025")
    parser.add_argument("--count", type=positive, help="play only so many, spread evenly")
    parser.add_argument("--seed", type=positive, default=1)
    parser.add_argument(
        "--hardware-config", type=Path, metavar="YAML", help="such as patient guards for a busy machine"
    )
    parser.add_argument("--out", type=Path, metavar="JSONL", help="gets a line for each trial; the same one resumes")
    print(json.dumps(measure(parser.parse_args()), indent=2))
    return 0


if __name__ == "__main__":
    exit_with(main)
