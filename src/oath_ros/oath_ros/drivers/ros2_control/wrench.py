"""The force at the tool, from a `force_torque_sensor_broadcaster`."""

import numpy as np
from geometry_msgs.msg import WrenchStamped

from oath_ros.devices.realtime import Age
from oath_ros.devices.subscription import take_messages
from oath_ros.fault import Fault
from oath_ros.link import Link
from oath_ros.settings import ArmController

WRENCH = "force_torque_sensor_broadcaster/wrench"
_STALE = 0.1  # seconds at the least; its broadcaster may be set to a lower rate than the joints'
_AVERAGED = 10  # readings that make the zero


class Wrench:
    """It comes in a frame that is fixed to the tool, as the sensor's offset is, so a constant takes that out."""

    def __init__(self, link: Link, settings: ArmController, controller: str, stale_after: float) -> None:
        """Unless `settings` name it, the topic is looked for beside `controller`, a full name."""
        self._link, self._stated, self._stale_after = link, bool(settings.wrench), max(stale_after, _STALE)
        self._source = link.listen(WrenchStamped, settings.wrench or f"{controller.rpartition('/')[0]}/{WRENCH}")
        self._zero: np.ndarray | None = None
        self._newest, self._count, self._age = np.zeros(3), 0, Age()

    def tare(self) -> None:
        """With the hand free and at rest. Raises a `Fault` if a force should come, and does not."""
        link, topic, readings = self._link, self._source.topic_name, list[np.ndarray]()
        self._drain()  # what queued up while nobody read may be old
        if not (self._stated or self._count or link.publishers(topic)):
            link.warn(f"Nothing publishes {topic}, so the force at the tool is not guarded.")
            return

        def enough() -> bool:
            readings.extend(self._drain())
            return len(readings) >= _AVERAGED

        if not link.soon(enough):
            raise Fault("refused", f"no force comes on {topic}; activate its broadcaster")
        if not np.isfinite(readings).all():
            raise Fault("refused", f"the force on {topic} is not a number; guards.force: false plays without it")
        self._zero, self._age = np.mean(readings, axis=0), Age()

    def read(self) -> tuple[float, ...] | None:
        """(3,) N since `tare`, without waiting; None where there is no sensor."""
        self._drain()
        if self._zero is None:
            return None
        if self._age.of(self._count) > self._stale_after:
            raise Fault("arm_stale", f"no new force from the arm for {self._stale_after * 1000:.0f} ms")
        return tuple((self._newest - self._zero).tolist())

    def _drain(self) -> list[np.ndarray]:
        forces = [message.wrench.force for message in take_messages(self._source)]
        readings = [np.array([force.x, force.y, force.z]) for force in forces]
        self._newest, self._count = [self._newest, *readings][-1], self._count + len(readings)
        return readings
