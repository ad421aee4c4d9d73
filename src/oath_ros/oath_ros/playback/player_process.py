"""The process that streams. No ROS callback or file write shares its GIL, and it outlives a crash of the arm's."""

import contextlib
import select
from collections import deque
from multiprocessing.connection import Connection
from typing import Any

from oath_ros.child import Child, on_stop_signal, parent_pipe
from oath_ros.devices.realtime import leave_real_time, prefer_real_time
from oath_ros.devices.state import RobotState
from oath_ros.drivers.emulated import EmulatedRobot
from oath_ros.drivers.real import RealRobot
from oath_ros.drivers.robot import Robot
from oath_ros.drivers.sim.robot import SimRobot
from oath_ros.fault import Fault
from oath_ros.feedback.closed_loop import ClosedLoop
from oath_ros.playback.stream import Run, Sample, stream
from oath_ros.safety.trial_plan import TrialPlan
from oath_ros.settings import Control, Hardware, HardwareSettings
from oath_sim.formats.trajectory import Trajectory
from oath_sim.scene.cell import Cell

_PILOT_START = 90.0  # seconds
_PILOTS = {"feedback": "oath_ros.feedback.controller_process", "external": "oath_ros.nodes.pilot"}  # their modules

Devices = tuple[Hardware, Cell, HardwareSettings, str]  # with the ROS namespace


class Requests:
    """Each public method is a request that the bridge can make."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe
        self._robot: Robot | None = None
        self._controller: Child | None = None
        self._closed_loop: ClosedLoop | None = None
        self._signals: list[Fault] = []
        self._samples: deque[Sample] = deque()
        on_stop_signal(self._signals.append)

    def connect(self, devices: Devices) -> RobotState:
        self._connected(*devices)
        return self.look()

    def stage(self, devices: Devices, trajectory: Trajectory) -> RobotState:
        (self._hardware, _, self._settings, self._namespace), self._trajectory = devices, trajectory
        self._connected(*devices).stage(trajectory)
        return self.look()

    def look(self) -> RobotState:
        assert self._robot
        return self._robot.look()

    def play(self, plan: TrialPlan, control: Control) -> Run:
        assert self._robot
        trajectory, settings, self._closed_loop = self._trajectory, self._settings, None
        if control != "open_loop":
            self._controller = self._controller or Child(_PILOTS[control], "controller")
            self._controller.send("prepare", trajectory, plan, settings, self._namespace)
            try:
                self._controller.receive(_PILOT_START)
            except Fault as fault:
                self._end_controller()
                return Run(control, fault)
            self._closed_loop = ClosedLoop(plan, settings.feedback, self._controller, control)
        if self._hardware != "sim":
            prefer_real_time()
        run = stream(self._robot, trajectory, plan, settings, self._check_requests, self._report, self._closed_loop)
        leave_real_time()
        if run.fault:  # an answer may be on its way
            self._end_controller()
        hand_over(self._pipe, self._samples)
        return run

    def close(self) -> bool:
        """Disconnect. Return whether this process can play again, which it cannot after a signal."""
        self._end_controller()
        robot, self._robot = self._robot, None
        if robot:
            robot.close()
        return not self._signals

    def _connected(self, hardware: Hardware, cell: Cell, settings: HardwareSettings, namespace: str) -> Robot:
        if self._robot is None and hardware == "ros2_control":
            from oath_ros.drivers.ros2_control.robot import Ros2ControlRobot  # the one driver that needs ROS

            self._robot = Ros2ControlRobot(cell, settings, namespace)
        elif self._robot is None:
            devices = EmulatedRobot if hardware == "emulated" else RealRobot
            self._robot = SimRobot(cell) if hardware == "sim" else devices(cell, settings)
        return self._robot

    def _end_controller(self) -> None:
        controller, self._controller = self._controller, None
        if controller:
            controller.close(patience=0)

    def _check_requests(self) -> None:
        if self._signals:
            raise self._signals[0]
        while select.select([self._pipe], [], [], 0)[0]:
            try:
                request, content = self._pipe.recv()
            except (EOFError, OSError) as error:
                raise Fault("bridge_lost", "the bridge's process ended") from error
            if request == "stop":
                raise content
            assert self._closed_loop  # nothing else comes during a stream
            self._closed_loop.see(content)

    def _report(self, sample: Sample) -> None:
        """Samples wait here while the bridge is slow, so that it can never hold up a tick."""
        self._samples.append(sample)
        with contextlib.suppress(OSError):  # the next tick notices a dead bridge
            while self._samples and select.select([], [self._pipe], [], 0)[1]:
                self._pipe.send(self._samples.popleft())


def hand_over(pipe: Connection, samples: deque[Sample]) -> None:
    """Send what a slow bridge has yet to take. It answers with poses, and would wait for ever were those not read."""
    while samples:
        if select.select([pipe], [pipe], [])[0]:
            pipe.recv()
        else:
            pipe.send(samples.popleft())


def main() -> None:
    pipe = parent_pipe()
    with contextlib.closing(Requests(pipe)) as requests, contextlib.suppress(EOFError, OSError):
        while True:
            request, *arguments = pipe.recv()
            if request not in ("stop", "see"):  # which came after their stream had ended
                try:
                    answer: Any = getattr(requests, request)(*arguments)
                except Fault as fault:
                    answer = fault
                pipe.send(answer)
