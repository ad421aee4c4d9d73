"""The way into and out of every executable."""

import gc
import importlib
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from oath_sim.errors import InputError, OathError


def start(module: str) -> None:
    """Imports take seconds, in which Ctrl-C should end the process without a traceback."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.disable()  # imports make many objects and no garbage
    program = importlib.import_module(module)
    gc.enable()
    program.main()


def node() -> None:
    start(f"oath_ros.nodes.{Path(sys.argv[0]).name.removesuffix('_node')}")


def command() -> None:
    start(f"oath_ros.commands.{Path(sys.argv[0]).name.removeprefix('oath-')}")


def command_line(module: str) -> list[str]:
    """How to run a module's `main` in a new process."""
    return [sys.executable, "-c", f"from oath_ros.start import start; start({module!r})"]


def exit_with(command: Callable[[], int]) -> NoReturn:
    """One line for an expected failure: status 2 for bad input, else 1."""
    try:
        sys.exit(command())
    except (OathError, OSError) as error:
        print(f"{Path(sys.argv[0]).name}: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError | OSError) else 1)
