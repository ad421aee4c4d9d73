"""A robot that ros2_control or its pendant moves, to which the camera's calibration only listens."""

from collections.abc import Generator, Sequence

import numpy as np

from oath_ros.drivers.ros2_control.forward import Joints
from oath_ros.link import Link
from oath_ros.settings import HardwareSettings
from oath_sim.robot.robot import ARM
from oath_sim.scene.cell import Cell, robot_of


class PassiveArm:
    """See `Holder`. It commands nothing, so the hand may be any."""

    def __init__(self, cell: Cell, settings: HardwareSettings, ros_arguments: Sequence[str]) -> None:
        self._link = Link("/", settings.arm.connect_timeout, ros_arguments)
        names, limit = robot_of(cell).joint_names[ARM], settings.guards.stale_after
        self._arm = Joints(self._link, "arm", settings.ros2_control.arm, names, limit)
        self.arm_angles()

    def take(self, cell: Cell) -> Generator[str, None, None]:
        yield "Close the hand firmly on an object that the tracker follows. Move the arm by your own means from now on."

    def arm_angles(self) -> np.ndarray:
        return self._arm.look()[0]

    def give_back(self) -> Generator[str, None, None]:
        yield from ()

    def close(self) -> None:
        self._link.close()
