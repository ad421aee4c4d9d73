"""The arm through ros2_control, and the hand through it too or through its SDK."""

import contextlib
import time
from dataclasses import replace
from typing import Any

import numpy as np

from oath_ros.devices import wuji
from oath_ros.devices.state import PERIOD, RobotState
from oath_ros.devices.support import check_support
from oath_ros.devices.ur import PLAYING, ArmState, check_arm, check_start, check_step
from oath_ros.drivers.ros2_control.activity import check_active
from oath_ros.drivers.ros2_control.forward import Joints
from oath_ros.drivers.ros2_control.hand import ForwardHand
from oath_ros.drivers.ros2_control.ur_status import UrStatus
from oath_ros.drivers.ros2_control.wrench import Wrench
from oath_ros.drivers.wuji.hand import WujiHand
from oath_ros.fault import Fault
from oath_ros.link import Link
from oath_ros.settings import HardwareSettings
from oath_sim.errors import InputError
from oath_sim.formats.trajectory import Trajectory
from oath_sim.robot.robot import ARM, HAND
from oath_sim.scene.cell import Cell, robot_of

_SETTLING = 0.3  # seconds in which a healthy arm reaches its last target
_SHORT = 0.004  # rad from that target


class Ros2ControlRobot:
    """See `Robot`. It sends nothing before `engage`."""

    busy = False

    def __init__(self, cell: Cell, settings: HardwareSettings, namespace: str = "/", sdk: Any = None) -> None:
        try:
            check_support("ros2_control", cell, settings)
        except InputError as error:
            raise Fault("refused", error.cause) from error
        given, names, limit = settings.ros2_control, robot_of(cell).joint_names, settings.guards.stale_after
        self._link = link = Link(namespace, settings.arm.connect_timeout)
        self._target: np.ndarray | None = None  # the arm's last, while we command it
        self._empty = False  # whether the hand is on, and known to hold nothing
        self.hand: WujiHand | ForwardHand
        try:
            self._arm = Joints(link, "arm", given.arm, names[ARM], limit)
            self._status = UrStatus(link, given.arm, self._arm.controller, limit)
            self._wrench = Wrench(link, given.arm, self._arm.controller, limit) if settings.guards.force else None
            self._controlled = [self._arm]
            if given.hand.controller:
                self._controlled.append(Joints(link, "hand", given.hand, names[HAND], limit, robot_of(cell).hand.held))
                self.hand = ForwardHand(self._controlled[-1], cell)
            else:
                self.hand = WujiHand(sdk or wuji.import_sdk(), settings, cell)
        except Fault:
            link.close()
            raise

    def stage(self, trajectory: Trajectory) -> None:
        """The operator places the object, but is not asked to if the controllers would not play."""
        self.claim()

    def look(self) -> RobotState:
        return RobotState(self._arm_state(self._arm.look(), streaming=False), self.hand.look())

    def engage(self, trajectory: Trajectory, path: np.ndarray) -> None:
        self.claim()  # again, since controllers may have been switched while the operator was away
        self._empty = True
        self.hand.engage(trajectory.cell.servos, path[0, HAND])
        check_start(self._arm.look()[0], path[0, ARM])
        self._target = path[0, ARM]

    def read(self) -> RobotState:
        arm = self._arm_state(self._arm.read(), streaming=True)
        return RobotState(replace(arm, force=self._wrench.read() if self._wrench else None), self.hand.read())

    def send(self, target: np.ndarray, step: float) -> None:
        assert self._target is not None
        check_step(self._target.tolist(), target[ARM].tolist())
        self._empty, self._target = False, target[ARM]
        self._arm.send(target[ARM])
        self.hand.send(target[HAND])

    def carry(self, grasp: int | None) -> None:
        """The payload stays what the lab's driver or the pendant has set."""

    def stop(self, *, release: bool) -> float:
        """The arm's controller keeps the last target, so sending no more is what stops it."""
        try:
            self.hand.stop(release=release or self._empty)
            return time.monotonic()
        finally:
            self._empty = False
            with contextlib.suppress(Fault):  # without a new state, no place is known to be better
                self._withdraw_target()

    def close(self) -> None:
        self.hand.close()
        self._link.close()

    def claim(self) -> None:
        """Raise a `Fault` unless the controllers would play. Nothing is sent."""
        for joints in self._controlled:
            joints.claim()
        self._status.claim()
        arm = self._arm_state(self._arm.look(), streaming=False)
        check_arm(arm, streaming=False)
        if arm.runtime_state != PLAYING:
            raise Fault("refused", "the arm's program is not running; start External Control at the pendant")
        check_active(self._link, [joints.controller for joints in self._controlled])
        if self._wrench:
            self._wrench.tare()

    def _withdraw_target(self) -> None:
        """An arm that stopped short of its last target would leap to it when its pause or its obstacle is gone."""
        target, self._target = self._target, None
        if target is None:
            return
        deadline, seen = time.monotonic() + _SETTLING, self._arm.timestamp
        while np.abs((position := self._arm.read()[0]) - target).max() > _SHORT:
            if time.monotonic() > deadline:
                if self._arm.timestamp != seen:
                    self._arm.send(position)
                return
            time.sleep(PERIOD)

    def _arm_state(self, measured: np.ndarray, *, streaming: bool) -> ArmState:
        position, velocity = measured[0], np.nan_to_num(measured[1])
        state = ArmState(tuple(position.tolist()), tuple(velocity.tolist()), self._arm.timestamp)
        return self._status.describe(state, streaming=streaming)
