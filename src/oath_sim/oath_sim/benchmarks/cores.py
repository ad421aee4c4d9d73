"""The start-up of `oath retarget`, and a batch on two cores against one: `python -m oath_sim.benchmarks.cores DATA`."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from oath_sim.cli.arguments import count
from oath_sim.cli.output import print_json
from oath_sim.demos.dataset import select_clips


def seconds(clips: Sequence[Path], objects: Path, cores: int, statuses: Sequence[int]) -> float:
    """Of the whole command, with a job for each of the `cores` that it may use. It must end with one of `statuses`."""
    confine = partial(os.sched_setaffinity, 0, sorted(os.sched_getaffinity(0))[:cores])
    with TemporaryDirectory() as out:
        command = [sys.executable, "-m", "oath_sim", "retarget", *clips, "--objects", objects, "--out", out]
        started = time.perf_counter()
        done = subprocess.run(list(map(str, [*command, "--jobs", cores])), capture_output=True, preexec_fn=confine)
        if done.returncode not in statuses:
            sys.exit(done.stderr.decode())
        return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m oath_sim.benchmarks.cores", description=__doc__)
    parser.add_argument("data", type=Path, help="a data set, as for `oath eval`, whose meshes are cached")
    parser.add_argument("--every", type=count, default=1, metavar="N", help="take every Nth clip, in name order")
    args = parser.parse_args()
    clips, objects = sorted(entry.path for entry in select_clips(args.data))[:: args.every], args.data / "objects"
    with TemporaryDirectory() as folder:
        (empty := Path(folder, "empty.npz")).touch()  # reading it is the first work, and ends the command
        start_up = median(seconds([empty], objects, 1, [2]) for _ in range(5))
    one, two = (seconds(clips, objects, cores, [0, 1]) for cores in (1, 2))
    print_json({"start_up_s": start_up, "clips": len(clips), "one_core_s": one, "two_cores_s": two, "ratio": one / two})


if __name__ == "__main__":
    main()
