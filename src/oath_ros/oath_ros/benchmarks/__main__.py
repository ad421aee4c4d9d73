import argparse
import json
import os
from pathlib import Path

from oath_ros.benchmarks import faults, lift, soak, timing
from oath_ros.commands.cli import exit_with


def measure() -> int:
    parser = argparse.ArgumentParser(prog="python -m oath_ros.benchmarks", description="Measure emulated hardware.")
    commands = parser.add_subparsers(required=True)
    for module in (lift, timing, faults, soak):
        command = commands.add_parser(module.__name__.rpartition(".")[2], help=module.__doc__)
        command.add_argument("files", type=Path, nargs="+" if module is lift else 1, metavar="TRAJECTORY")
        if default := getattr(module, "COUNT", None):
            command.add_argument("--count", type=int, default=default, help=module.COUNT_HELP)
        command.set_defaults(module=module, count=default)
    args = parser.parse_args()
    figures = lift.measure(args.files) if args.module is lift else args.module.measure(args.files[0], args.count)
    print(json.dumps(figures | {"cores": os.cpu_count(), "load_average": round(os.getloadavg()[0], 1)}, indent=2))
    return 0


if __name__ == "__main__":
    exit_with(measure)
