"""The two topics between the controller's process and a user's policy node. Each observation waits for its answer."""

import time

import numpy as np
from sensor_msgs.msg import JointState

from oath_msgs.msg import Observation
from oath_ros import names
from oath_ros.devices.subscription import take_messages
from oath_ros.fault import Fault
from oath_ros.link import Link
from oath_ros.messages.plain import header, nanoseconds
from oath_ros.messages.tasks import named_arrays

_POLL = 0.0005  # seconds
_DEPTH = 10


class PolicyLink:
    def __init__(self, namespace: str, patience: float) -> None:
        """`patience` is the seconds that the node may take to appear, and to give an answer."""
        self._link = Link(namespace, patience, name="oath_pilot")
        self._observations = self._link.node.create_publisher(Observation, names.OBSERVATION, _DEPTH)
        self._targets = self._link.listen(JointState, names.JOINT_TARGETS)

    def wait_for_policy(self) -> None:
        """Raises a `Fault` unless exactly one node is there."""
        link = self._link
        if not link.soon(lambda: self._observations.get_subscription_count() and self._targets.get_publisher_count()):
            topics = f"subscribes to {names.OBSERVATION} and publishes {names.JOINT_TARGETS}"
            raise Fault("policy_late", f"no node {topics} after {link.patience:g} s (feedback.policy_wait)")
        if len(nodes := link.publishers(names.JOINT_TARGETS)) > 1:
            raise Fault("policy_wild", f"{' and '.join(sorted(nodes))} both publish {names.JOINT_TARGETS}")

    def ask(self, task: str, joints: tuple[str, ...], step: int, features: dict[str, np.ndarray]) -> np.ndarray:
        """(J,) in the order of `joints`. Answers to earlier observations are dropped."""
        stamp, deadline = time.time_ns(), time.monotonic() + self._link.patience
        self._observations.publish(
            Observation(header=header(stamp), step=step, task=task, joint_names=joints, features=named_arrays(features))
        )
        while time.monotonic() < deadline:
            for answer in take_messages(self._targets):
                if nanoseconds(answer.header.stamp) == stamp:
                    return _in_order(answer, joints)
            time.sleep(_POLL)
        waited = f"{self._link.patience:g} s (feedback.policy_wait)"
        raise Fault("policy_late", f"no targets with the observation's stamp have come for {waited}")


def _in_order(answer: JointState, joints: tuple[str, ...]) -> np.ndarray:
    named = list(answer.name) or list(joints)
    if len(answer.position) != len(joints) or len(named) != len(joints):
        raise Fault("policy_wild", f"the policy gives {len(answer.position)} targets for {len(joints)} joints")
    if missing := set(joints) - set(named):
        raise Fault("policy_wild", f"the policy gives no target for {min(missing)}")
    return np.array(answer.position)[[named.index(joint) for joint in joints]]
