"""A real-time process's own node in the graph. Nothing spins it: a thread of callbacks would hold up the ticks."""

import logging
import time
from collections.abc import Callable, Sequence
from typing import Any

import rclpy
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from rclpy.subscription import Subscription

from oath_ros.devices.state import PERIOD
from oath_ros.middleware import prepare_middleware

NODE = "oath_player"
_NEWEST = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)  # which suits any publisher
_LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Link:
    def __init__(self, namespace: str, patience: float, ros_arguments: Sequence[str] = (), name: str = NODE) -> None:
        """`patience` is the seconds that anything in the graph may take to appear or to answer."""
        prepare_middleware()
        self._warned: set[str] = set()
        self._context, self.patience = rclpy.Context(), patience
        rclpy.init(context=self._context, args=list(ros_arguments), signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node(
            name, context=self._context, namespace=namespace, enable_rosout=False, start_parameter_services=False
        )

    def listen(self, kind: Any, topic: str, *, latched: bool = False) -> Subscription:
        return self.node.create_subscription(kind, topic, lambda _: None, _LATCHED if latched else _NEWEST)

    def publishers(self, topic: str) -> set[str]:
        """The full names of their nodes."""
        return _nodes(self.node.get_publishers_info_by_topic(self.node.resolve_topic_name(topic)))

    def subscribers(self, topic: str) -> set[str]:
        return _nodes(self.node.get_subscriptions_info_by_topic(self.node.resolve_topic_name(topic)))

    def soon(self, condition: Callable[[], object]) -> bool:
        deadline = time.monotonic() + self.patience
        while not condition():
            if time.monotonic() > deadline:
                return False
            time.sleep(PERIOD)
        return True

    def parameter(self, node: str, name: str) -> Any:
        """Another node's. None if it has no such parameter, or does not answer."""
        client = self.node.create_client(GetParameters, f"{node}/get_parameters")
        answers = []

        def answered() -> bool:
            with client.handle:
                answers.append(client.handle.take_response(GetParameters.Response)[1])
            return answers[-1] is not None

        try:
            if not self.soon(client.service_is_ready):
                return None
            client.call_async(GetParameters.Request(names=[name]))
            values = answers[-1].values if self.soon(answered) else []
            return parameter_value_to_python(values[0]) if values else None
        finally:
            self.node.destroy_client(client)

    def warn(self, text: str) -> None:
        """Once, though each trial checks twice."""
        if text not in self._warned:
            self._warned.add(text)
            logging.getLogger(__name__).warning(text)

    def close(self) -> None:
        self.node.destroy_node()
        self._context.try_shutdown()


def _nodes(endpoints: list[Any]) -> set[str]:
    return {f"{each.node_namespace.rstrip('/')}/{each.node_name}" for each in endpoints}
