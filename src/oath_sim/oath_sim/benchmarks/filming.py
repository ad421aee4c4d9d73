"""How many frames a second an export films, with all its work counted: the encoder's, and each video's set-up."""

import argparse
import resource
from pathlib import Path
from tempfile import TemporaryDirectory

from oath_sim import Cell, export_lerobot

_CAMERAS = [
    {"name": "front", "position": [-1.1, 0.3, 0.6], "look_at": [-0.4, -0.1, 0.1]},
    {"name": "wrist", "mount": "wrist", "position": [0, -0.12, 0], "look_at": [0, 0, 0.25], "fov": 80},
]


def _cpu_seconds() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m oath_sim.benchmarks.filming", description=__doc__)
    parser.add_argument("episodes", type=Path, nargs="+", help="files, or folders of them")
    episodes, cameras = parser.parse_args().episodes, Cell.parse({"cameras": _CAMERAS}, "the cameras").cameras
    with TemporaryDirectory() as folder:
        export_lerobot(episodes, Path(folder, "warm"), cameras=())  # for the imports
        started = _cpu_seconds()
        frames = len(cameras) * export_lerobot(episodes, Path(folder, "set"), cameras=cameras).frames
        print(f"{frames} frames of 320 x 240, {frames / (_cpu_seconds() - started):.0f} in a CPU second")


if __name__ == "__main__":
    main()
