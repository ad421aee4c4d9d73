"""The whole graph on emulated hardware, kept up for one recorded trial after another, without a way back."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import rclpy
from action_msgs.srv import CancelGoal
from std_srvs.srv import Trigger

from oath_msgs.action import PlayTask
from oath_ros import names
from oath_ros.benchmarks.bench import launch_recorded
from oath_ros.benchmarks.processes import children, command_of, session_members
from oath_ros.emulator.remote import Remote
from oath_ros.messages.tasks import task_trajectory_message
from oath_ros.middleware import prepare_middleware
from oath_ros.nodes.action_client import ThreadSafeActionClient
from oath_ros.settings import HardwareSettings
from oath_sim.errors import OathError
from oath_sim.formats.trajectory_file import load_trajectory
from oath_sim.robot.robot import ARM

PLAYER = "player_process"  # words by which each process's command line is known
ARM_PROCESS = "ur.process"
BRIDGE = "bridge_node"
LAUNCHER = "oath-launch"
_PATIENCE = 60.0  # seconds
_APPROACH = 0.1  # rad of the last wrist joint from the first row, so that each trial has a short approach

T = TypeVar("T")


def until(condition: Callable[[], T], seconds: float) -> T:
    """The first true answer, or the last one when the time is up."""
    deadline = time.monotonic() + seconds
    while not (answer := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return answer


class Launch:
    def __init__(self, file: Path, folder: Path, on_stop: str) -> None:
        """`folder` is empty, and gets the bags and the launch's output."""
        self.on_stop, self._folder, self._trials = on_stop, folder, 0
        self._trajectory = trajectory = load_trajectory(file)
        trajectory.cell.save(folder / "cell.yaml")
        HardwareSettings().replace(hand={"on_stop": on_stop}).save(folder / "hardware.yaml")
        words = f"cell:={folder / 'cell.yaml'}", f"hardware_config:={folder / 'hardware.yaml'}", "keep_running:=true"
        with (folder / "output.txt").open("w") as log:
            self._process = launch_recorded(file, folder, *words, "put_back:=false", log=log)
        prepare_middleware()
        rclpy.init(args=[], signal_handler_options=rclpy.SignalHandlerOptions.NO)
        self._node = node = rclpy.create_node("benchmark")
        self._play = ThreadSafeActionClient(node, PlayTask, names.PLAY_TASK)
        self._reset, self._stop = node.create_client(Trigger, names.RESET), node.create_client(Trigger, names.STOP)
        self._cancel = node.create_client(CancelGoal, f"{names.PLAY_TASK}/_action/cancel_goal")

    def begin_trial(self) -> float:
        """Return the monotonic time of its first target. The launch itself asks for the first trial."""
        if not self._trials:
            (option,) = (word for word in command_of(self.pid_of("oath-emulator")) if word.startswith("--address="))
            self.emulator = Remote(option.partition("=")[2])
            self.emulator.wait()
        self.emulator.clear()
        pose = self._trajectory.grasp.command[0]
        self.emulator.guide(pose + _APPROACH * np.eye(len(pose))[ARM.stop - 1])
        if self._trials:
            goal = PlayTask.Goal(trajectory=task_trajectory_message(self._trajectory), speed=1.0, put_back=False)
            self._expect("the next trial", lambda: self._answer(self._play.send_goal_async(goal)).accepted)
        self._trials += 1
        self._expect("the bridge", lambda: self._stop.service_is_ready() and self._cancel.service_is_ready())
        return float(self._expect("a first target", lambda: self.emulator.report()["first_target_at"]))

    def bag(self) -> Path:
        """The present trial's folder, once it is sealed or the time for that is up."""
        folder = self._folder / f"trial_{self._trials:04d}"
        until(lambda: (folder / "metadata.yaml").exists() and not (folder / "journal.part").exists(), _PATIENCE)
        return folder

    def pid_of(self, name: str) -> int:
        return self._expect(name, lambda: self._named(name))[0]

    def stop(self) -> None:
        self._answer(self._stop.call_async(Trigger.Request()))

    def cancel(self) -> None:
        self._answer(self._cancel.call_async(CancelGoal.Request()))

    def reset(self) -> int:
        """Return the number of processes besides the launcher, its own children and one idle player.

        That player watches the robot, through one process for the arm.
        """
        self._expect("a reset", lambda: self._answer(self._reset.call_async(Trigger.Request())).success)
        player = self.pid_of(PLAYER)
        return self._left(lambda: {self._process.pid, *children(self._process.pid), player, *children(player)[-1:]})

    def left_at_end(self) -> int:
        """Return the number of processes that outlive the launch."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_PATIENCE)
        return self._left(set)

    def close(self) -> int:
        """End the launch as its user would, and return `left_at_end`. What is left is then killed."""
        self._process.terminate()
        left = self.left_at_end()
        for pid in session_members(self._process.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self._node.destroy_node()
        rclpy.shutdown()
        return left

    def _left(self, expected: Callable[[], set[int]]) -> int:
        def others() -> set[int]:
            return set(session_members(self._process.pid)) - expected()

        until(lambda: not others(), 20)  # a logger that has lost its bridge waits for it a while
        return len(others())

    def _named(self, name: str) -> list[int]:
        members = sorted(session_members(self._process.pid), key=lambda pid: pid != self._process.pid)
        return [pid for pid in members if any(name in word for word in command_of(pid)[:3])]

    def _answer(self, future: Any) -> Any:
        rclpy.spin_until_future_complete(self._node, future, timeout_sec=_PATIENCE)
        return self._expect("an answer", future.result, 0)

    def _expect(self, what: str, condition: Callable[[], T | None], seconds: float = _PATIENCE) -> T:
        if not (answer := until(condition, seconds)):
            raise OathError(f"waited in vain for {what}; see {self._folder / 'output.txt'}")
        return answer
