"""The start-up of `oath retarget`, and a batch on two cores against one: `python -m oath_sim.benchmarks.cores DATA`."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from oath_sim.benchmarks.command import cost_of
from oath_sim.cli.arguments import count
from oath_sim.cli.output import print_json
from oath_sim.demos.dataset import select_clips


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m oath_sim.benchmarks.cores", description=__doc__)
    parser.add_argument("data", type=Path, help="a data set, as for `oath eval`, whose meshes are cached")
    parser.add_argument("--every", type=count, default=1, metavar="N", help="take every Nth clip, in name order")
    args = parser.parse_args(words)
    clips, objects = sorted(entry.path for entry in select_clips(args.data))[:: args.every], args.data / "objects"
    with TemporaryDirectory() as folder:
        (empty := Path(folder, "empty.npz")).touch()  # reading it is the first work, and its refusal the first line
        given = ["--objects", objects, "--out", Path(folder, "out"), "--force"]
        start_up = median(cost_of(["retarget", empty, *given], [2]).first_line_s for _ in range(3))
        one, two = (cost_of(["retarget", *clips, *given, "--jobs", jobs], cores=jobs).wall_s for jobs in (1, 2))
    print_json({"start_up_s": start_up, "clips": len(clips), "one_core_s": one, "two_cores_s": two, "ratio": one / two})


if __name__ == "__main__":
    main()
