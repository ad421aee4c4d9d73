"""The joints of one device: targets to a forward position controller, and their state from `joint_states`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from oath_ros.devices.realtime import Age
from oath_ros.devices.subscription import take_messages
from oath_ros.fault import Fault, stale
from oath_ros.link import NODE, Link
from oath_ros.settings import ForwardController

_HELD_WITHIN = 0.03  # rad, which at a wrist moves the fingertips by about 5 mm


class Joints:
    """Arrays are in our order of the joints, and in the controller's own angles."""

    def __init__(
        self,
        link: Link,
        device: str,
        settings: ForwardController,
        names: Sequence[str],
        stale_after: float,
        held: Sequence[tuple[str, float]] = (),
    ) -> None:
        """It only listens until `claim`. `device` is "arm" or "hand". Something else keeps its `held` joints still."""
        self._link, self._device, self._stale_after = link, device, stale_after
        self._key = f"ros2_control.{device}"
        self._names = [settings.prefix + name for name in settings.joints or names]
        if len(set(self._names)) != len(names) or len(self._names) != len(names):
            raise Fault("refused", f"{self._key}.joints must give a name of its own to each of {', '.join(names)}")
        assert settings.controller
        self.controller = link.node.resolve_topic_name(settings.controller)
        self._topic = f"{self.controller}/commands"
        self._states = link.listen(JointState, settings.joint_states)
        self._publisher: Any = None
        self._heard: set[str] = set()
        self._held = {settings.prefix + name: angle for name, angle in held}
        self._angles: dict[str, float] = {}  # the newest of each joint on the topic, if any is held
        self._stamp, self._count, self._age = (-1, -1), 0, Age()
        self._state = np.full((3, len(names)), math.nan)

    def claim(self) -> None:
        """Learn the controller's order of the joints. Raises a `Fault` unless it would take our targets as such."""
        link, controller = self._link, self.controller
        self._publisher = self._publisher or link.node.create_publisher(Float64MultiArray, self._topic, 1)
        if not link.soon(lambda: controller in link.subscribers(self._topic) and self._matched):
            raise Fault(
                "refused",
                f"{controller} does not listen on {self._topic}; load and activate it, and check "
                f"{self._key}.controller, ROS_DOMAIN_ID and, if it runs on another computer, OATH_DISCOVERY_RANGE",
            )
        theirs = link.parameter(controller, "joints")
        if not (isinstance(theirs, list) and theirs):
            raise Fault("refused", f"the joint order of {controller} is unknown: it gives no parameter `joints`")
        if sorted(theirs, key=str) != sorted(self._names):
            raise Fault(
                "refused",
                f"the joint order of {controller} is unknown: it has {', '.join(map(str, theirs))}, and the "
                f"{self._device} has {', '.join(self._names)}; set {self._key}.prefix or {self._key}.joints",
            )
        if (interface := link.parameter(controller, "interface_name")) not in (None, "position"):
            raise Fault("refused", f"{controller} commands each joint's {interface}, not its position")
        if others := sorted(node for node in link.publishers(self._topic) if not node.endswith(f"/{NODE}")):
            raise Fault("refused", f"{others[0]} publishes on {self._topic} too, and the {self._device} would jump")
        self._order, self._age = [self._names.index(name) for name in theirs], Age()

    def look(self) -> np.ndarray:
        """(3, J): new positions, velocities and efforts. What the controller does not measure is NaN."""
        link, topic = self._link, self._states.topic_name
        self._drain()  # what queued up while nobody read may be old
        seen = self._count
        if link.soon(lambda: self._drain() > seen):
            if f"{link.node.get_namespace().rstrip('/')}/bridge" in link.publishers(topic):
                raise Fault("refused", f"our bridge publishes {topic} too; remap its joint_states, as the launch does")
            for name, angle in self._held.items():
                if abs((found := self._angles.get(name, angle)) - angle) > _HELD_WITHIN:
                    raise Fault("refused", f"{name} is at {found:.2f} rad; the hand file has it held at {angle:g}")
            return self._state
        if self._count:
            raise stale(self._device, link.patience)
        if missing := self._heard and [name for name in self._names if name not in self._heard]:
            advice = f"set {self._key}.prefix or {self._key}.joints"
            raise Fault("refused", f"the joint order is unknown: {topic} never names {missing[0]}; {advice}")
        raise Fault(
            "refused",
            f"nothing gives the {self._device}'s joints on {topic}; activate joint_state_broadcaster, and check "
            f"{self._key}.joint_states, ROS_DOMAIN_ID and, if it runs on another computer, OATH_DISCOVERY_RANGE",
        )

    def read(self) -> np.ndarray:
        """As `look`, without waiting."""
        if self._age.of(self._drain()) > self._stale_after:
            raise stale(self._device, self._stale_after)
        if not self._matched:
            raise Fault(f"{self._device}_link_lost", f"{self.controller} no longer listens on {self._topic}")
        return self._state

    @property
    def timestamp(self) -> float:
        return self._stamp[0] + self._stamp[1] / 1e9

    def send(self, target: np.ndarray) -> None:
        if not np.isfinite(target).all():
            raise Fault("bad_target", f"a target for the {self._device} was not finite")
        self._publisher.publish(Float64MultiArray(data=target[self._order].tolist()))

    @property
    def _matched(self) -> bool:
        return self._publisher.get_subscription_count() > 0

    def _drain(self) -> int:
        """Return how many states have come so far. Other devices may share the topic, in any order of the joints."""
        newest = None
        for message in take_messages(self._states):
            self._heard.update(message.name)
            if self._held:
                self._angles.update(zip(message.name, message.position, strict=False))
            if len(message.position) == len(message.name) and set(message.name).issuperset(self._names):
                newest = message
        # A stamp that stands still is a relay that repeats itself. One that was never set says nothing.
        if newest and (
            (stamp := (newest.header.stamp.sec, newest.header.stamp.nanosec)) != self._stamp or not stamp[0]
        ):
            columns, size = [newest.name.index(name) for name in self._names], len(newest.name)
            rows = [row if len(row) == size else [math.nan] * size for row in _measured(newest)]
            state = np.array(rows)[:, columns]
            if np.isfinite(state[0]).all():  # hardware that is not yet active reports NaN
                self._stamp, self._count, self._state = stamp, self._count + 1, state
        return self._count


def _measured(message: JointState) -> tuple[Sequence[float], ...]:
    return message.position, message.velocity, message.effort
