import argparse
import importlib
import json
import os
from pathlib import Path

from oath_ros.benchmarks.bench import positive
from oath_ros.start import exit_with


def measure() -> int:
    parser = argparse.ArgumentParser(prog="python -m oath_ros.benchmarks", description="Measure emulated hardware.")
    commands = parser.add_subparsers(required=True)

    def add_for_many(name: str, purpose: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=purpose)
        command.add_argument("sources", type=Path, nargs="+", metavar="TRAJECTORY", help="files, or folders of them")
        add_run_options(command, name)
        return command

    def add_run_options(command: argparse.ArgumentParser, name: str) -> None:
        command.add_argument("--hardware-config", type=Path, metavar="YAML", help="in place of the default settings")
        command.add_argument("--out", type=Path, metavar="JSON", help="keeps each trial; the same one resumes a run")
        command.set_defaults(module=name)

    play = add_for_many("play", "how many verified trajectories succeed over the wire, and false stops by force")
    play.add_argument("--count", type=positive, help="play only so many, spread evenly over the verified ones")
    press = add_for_many("press", "an unplanned press on the table or an obstacle at a random time")
    press.add_argument("--count", type=positive, default=100, help="trials (default: 100)")
    press.add_argument("--tasks", type=positive, default=10, help="trajectories to spread them over (default: 10)")
    press.add_argument("--jobs", type=positive, default=1, help="emulators at once; each needs most of a core")
    press.add_argument("--seed", type=positive, default=1)
    external = commands.add_parser("external", help="how often a learned policy does its task, at new layouts")
    external.add_argument("policy", metavar="POLICY", help="as for `oath eval-policy`")
    external.add_argument("episodes", type=Path, metavar="EPISODES", help="of one demonstration")
    external.add_argument("--count", type=positive, default=20, help="trials (default: 20)")
    add_run_options(external, "external")
    stops = commands.add_parser("stops", help="recorded trials with a random fault at a random time")
    stops.add_argument("file", type=Path, metavar="TRAJECTORY")
    stops.add_argument("--count", type=positive, default=300, help="trials (default: 300)")
    stops.set_defaults(module="stops")
    stops.add_argument("--seed", type=int, default=0)
    stops.add_argument("--out", type=Path, default=Path("stops"), metavar="DIR", help="the same one resumes a run")
    given = vars(parser.parse_args())
    figures = importlib.import_module(f"oath_ros.benchmarks.{given.pop('module')}").measure(**given)
    print(json.dumps(figures | {"cores": os.cpu_count(), "load_average": round(os.getloadavg()[0], 1)}, indent=2))
    return 0


if __name__ == "__main__":
    exit_with(measure)
