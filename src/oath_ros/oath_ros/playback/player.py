"""The bridge's end of the player's process."""

import contextlib
from collections.abc import Callable

from oath_ros.child import Child
from oath_ros.devices.state import RobotState
from oath_ros.fault import Fault
from oath_ros.feedback.pose_gate import Sighting
from oath_ros.playback.stream import Run, Sample
from oath_ros.safety.trial_plan import TrialPlan
from oath_ros.settings import Control, Hardware, HardwareSettings
from oath_sim.formats.trajectory import Trajectory
from oath_sim.scene.cell import Cell

_PATIENCE = 120.0  # seconds; the player times its devices out long before
_SILENCE = 15.0  # seconds without a sample, which is longer than it takes to stop devices that do not answer


class Player:
    """It connects to the devices with the first `connect` or `stage`."""

    silence = _SILENCE

    def __init__(self, namespace: str = "/") -> None:
        """`namespace` is the ROS one, for a driver that is a node."""
        self._child = Child("oath_ros.playback.player_process", "player")
        self._usable, self._connected, self._namespace = True, False, namespace

    @property
    def pid(self) -> int:
        return self._child.process.pid

    def connect(self, hardware: Hardware, cell: Cell, settings: HardwareSettings) -> RobotState:
        """Unless it is connected already, and `look`."""
        if self._connected:
            return self.look()
        self._child.send("connect", (hardware, cell, settings, self._namespace))
        state, self._connected = self._child.receive(_PATIENCE), True
        return state

    def stage(self, hardware: Hardware, cell: Cell, settings: HardwareSettings, trajectory: Trajectory) -> RobotState:
        self._child.send("stage", (hardware, cell, settings, self._namespace), trajectory)
        return self._child.receive(_PATIENCE)

    def look(self) -> RobotState:
        self._child.send("look")
        return self._child.receive(_PATIENCE)

    def start(self, plan: TrialPlan, control: Control = "open_loop") -> None:
        self._child.send("play", plan, control)

    def see(self, sightings: list[Sighting]) -> None:
        with contextlib.suppress(Fault):  # `follow` reports it
            self._child.send("see", sightings)

    def follow(self, on_sample: Callable[[Sample], None]) -> Run:
        """Pass on the samples of the stream that was started, until it ends."""
        patience = _PATIENCE  # for taking control
        try:
            while isinstance(message := self._child.receive(patience), Sample):
                on_sample(message)
                patience = self.silence
        except Fault:
            self.kill()  # one that hangs keeps the hand's only connection, and might wake up and go on
            raise
        return message

    def stop(self, fault: Fault) -> None:
        """From any thread."""
        with contextlib.suppress(Fault):
            self._child.send("stop", fault)

    def disconnect(self) -> bool:
        """Return whether this player can be used again."""
        self._connected = False
        try:
            if self._usable:
                self._child.send("close")
                self._usable = self._child.receive(_PATIENCE) is True
        except Fault:
            self._usable = False
        return self._usable

    def kill(self) -> None:
        """From any thread. The arm's process notices, and stops the arm."""
        self._child.process.kill()
        self._child.process.wait()

    def close(self) -> None:
        self._child.close(patience=8)
