"""The way into every executable."""

import importlib
import signal
import sys
from pathlib import Path


def start(module: str) -> None:
    """Imports take seconds, in which Ctrl-C should end the process without a traceback."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    importlib.import_module(module).main()


def node() -> None:
    start(f"oath_ros.nodes.{Path(sys.argv[0]).name.removesuffix('_node')}")


def command() -> None:
    start(f"oath_ros.commands.{Path(sys.argv[0]).name.removeprefix('oath-')}")


def command_line(module: str) -> list[str]:
    """How to run a module's `main` in a new process."""
    return [sys.executable, "-c", f"from oath_ros.start import start; start({module!r})"]
