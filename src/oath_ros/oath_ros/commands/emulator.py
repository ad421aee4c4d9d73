"""`oath-emulator`: a UR controller and a Wuji hand on a loopback address."""

import argparse
import contextlib
import gc
import json
import os
import time
from pathlib import Path

from oath_ros.emulator.faults import parse_fault
from oath_ros.emulator.remote import parse_nudge
from oath_ros.emulator.server import Emulator
from oath_ros.lifetime import on_shutdown
from oath_ros.start import exit_with
from oath_sim.errors import InputError
from oath_sim.scene.cell import Cell

_LINGER = 5.0  # seconds for which clients may still stop their devices after a signal


def emulate() -> int:
    parser = argparse.ArgumentParser(description="Emulate the cell's UR arm and Wuji Hand 2 until Ctrl-C.")
    parser.add_argument("--address", required=True, metavar="IP", help="a loopback address, such as 127.0.0.2")
    parser.add_argument("--cell", type=Path, metavar="YAML", help="the true cell, which a calibration should find")
    parser.add_argument("--hand-model", type=Path, metavar="MJCF", help="the vendor's, in place of the cell's")
    parser.add_argument("--fault", metavar="NAME[@SECONDS]", help="inject this, so long after the first target")
    parser.add_argument("--nudge", metavar="X,Y[,YAW]", help="place each object off its plan, in metres and degrees")
    args = parser.parse_args()
    signalled: list[float] = []
    on_shutdown(lambda _: signalled.append(time.monotonic()))
    fault, nudge = parse_fault(args.fault) if args.fault else None, parse_nudge(args.nudge) if args.nudge else None
    cell = _true_cell(args.cell)
    if args.hand_model:
        cell = cell.replace(hand_model=args.hand_model.absolute())
    emulator = Emulator(args.address, cell, fault, nudge)
    # A real controller is never starved of time, nor does it pause to collect garbage.
    with contextlib.suppress(PermissionError):
        os.nice(-10)
    gc.freeze()
    emulator.run(lambda: bool(signalled) and (not emulator.in_use or time.monotonic() > signalled[0] + _LINGER))
    return 0


def _true_cell(path: Path | None) -> Cell:
    """As JSON it is whole, as a trajectory holds it, and may be larger than a file of settings."""
    if not (path and path.suffix == ".json"):
        return Cell.load(path)
    try:
        return Cell.parse(json.loads(path.read_bytes()), path, path.parent)
    except ValueError as error:
        raise InputError(path, f"is not JSON: {error}") from error


def main() -> None:
    exit_with(emulate)
