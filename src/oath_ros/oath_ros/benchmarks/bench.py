"""What the benchmarks share. They use the default hardware settings unless they are given others."""

import argparse
import json
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from oath_ros.devices.state import RobotState
from oath_ros.emulator.process import running_emulator
from oath_ros.emulator.remote import Remote
from oath_ros.playback.trials import Trials
from oath_ros.process import Process
from oath_ros.settings import Control, HardwareSettings
from oath_sim.errors import InputError
from oath_sim.files import write_text
from oath_sim.formats.trajectory import Trajectory
from oath_sim.formats.trajectory_file import load_trajectory
from oath_sim.robot.robot import ARM
from oath_sim.scene.cell import Cell

_LOOKS = 100
_THERE = 0.001  # rad


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return number


@contextmanager
def emulated_trials(
    cell: Cell, settings: HardwareSettings | None = None, control: Control = "open_loop"
) -> Iterator[tuple[Trials, Remote]]:
    with running_emulator(cell) as emulator:
        settings = (settings or HardwareSettings()).at(emulator.address, emulator.address)
        tracker = None if control == "open_loop" else emulator.tracker()
        with closing(Trials("emulated", cell, settings, confirm=False, tracker=tracker, control=control)) as trials:
            yield trials, emulator


def start_at(trials: Trials, emulator: Remote, trajectory: Trajectory) -> None:
    """Clear faults and latch, and put the robot at the first row, where the last trial's objects may have stood."""
    trials.reset()
    emulator.inject("no_object")
    emulator.guide(first := trajectory.grasp.command[0])
    emulator.clear()
    seen: list[RobotState] = []
    for _ in range(_LOOKS):  # a busy driver may still hold states from before
        trials.watch(seen.append)
        if seen and np.abs(seen[-1].position - first)[ARM].max() < _THERE:
            break


class Rig(ExitStack):
    """An emulator and its player, which last for as long as the trajectories are of one cell."""

    def __init__(self, settings: HardwareSettings, control: Control = "open_loop") -> None:
        super().__init__()
        self._settings, self._control = settings, control
        self._cell: Cell | None = None

    def ready(self, trajectory: Trajectory) -> tuple[Trials, Remote]:
        """With no fault or latch, and the robot at the first row."""
        if trajectory.cell != self._cell:
            self.close()
            self._cell = trajectory.cell
            self._trials, self._emulator = self.enter_context(
                emulated_trials(self._cell, self._settings, self._control)
            )
        start_at(self._trials, self._emulator, trajectory)
        return self._trials, self._emulator


class Results(dict[str, dict[str, Any]]):
    """Each trial's, under a fingerprint of its inputs. With a file, a run that was stopped resumes."""

    def __init__(self, file: Path | None) -> None:
        self._file, self._lock = file, threading.Lock()
        if file and file.exists():
            try:
                self.update(json.loads(file.read_bytes())["results"])
            except (ValueError, TypeError, KeyError) as error:
                raise InputError(file, "does not hold a benchmark's results; choose another --out") from error

    def add(self, key: str, result: dict[str, Any]) -> None:
        with self._lock:
            self[key] = result
            print(json.dumps(result), file=sys.stderr)
            if self._file:
                write_text(self._file, json.dumps({"results": self}))


def verified_files(sources: list[Path]) -> list[Path]:
    """Of these files and folders."""
    files = [file for source in sources for file in (sorted(source.rglob("*.npz")) if source.is_dir() else [source])]
    if not (verified := [file for file in files if load_trajectory(file).success]):
        raise InputError(sources[0], "holds no verified trajectory")
    return verified


def spread(files: list[Path], count: int | None) -> list[Path]:
    """So many of them at even steps, or all."""
    return [files[round(pick)] for pick in np.linspace(0, len(files) - 1, min(count or len(files), len(files)))]


def has_way_back(trajectory: Trajectory) -> bool:
    return bool(trajectory.put_back and trajectory.put_back.verdict.success)


def launch_recorded(trajectory: Path, folder: Path, *words: str, log: IO[str] | None = None) -> subprocess.Popen:
    """The whole graph on emulated hardware, in a process group of its own."""
    fixed = [f"trajectory:={trajectory}", "hardware:=emulated", "confirm:=false", f"record:={folder}"]
    command = [str(Process("oath-launch", None).path), *fixed, *words]
    return subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
