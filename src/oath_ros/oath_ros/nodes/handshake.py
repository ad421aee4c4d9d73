"""Discovery handshakes. A server drops its answer to a client that it has not yet discovered, so these wait for it."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rcl_interfaces.srv import ListParameters
from rclpy.node import Node, NodeNameNonExistentError

from oath_sim.errors import OathError

_STARTUP = 120.0  # seconds that another node may take to appear
_GREETINGS = 15  # a server that is not ours may have another name, and is then taken on trust
_DISCOVERY = 3.0  # seconds


def result_of(future: Any, timeout: float | None = None) -> Any:
    """Wait in a thread that is not the executor's only one. None means that time ran out."""
    done = threading.Event()
    future.add_done_callback(lambda _: done.set())
    return future.result() if done.wait(timeout) else None


def require(node: Node, server: str, wait: Callable[[float], bool]) -> None:
    """Wait until we know the server, and until its node knows our clients.

    It learns of a node's clients in the order of their making, so an answer to a new client shows that it knows them
    all. That question can be asked again.
    """
    if not wait(_STARTUP):
        raise OathError(f"the {server} node did not appear; check ROS_DOMAIN_ID and that loopback traffic is allowed")
    client = node.create_client(ListParameters, f"{server}/list_parameters")
    for _ in range(_GREETINGS):
        if client.wait_for_service(1.0) and result_of(client.call_async(ListParameters.Request()), 1.0):
            break


def greet_server(node: Node, service: str) -> None:
    """As `require`, for whichever node offers `service`."""
    name, deadline = node.resolve_service_name(service), time.monotonic() + _DISCOVERY
    while time.monotonic() < deadline:
        for server, namespace in node.get_node_names_and_namespaces():
            with suppress(NodeNameNonExistentError):  # it has just ended
                if name in dict(node.get_service_names_and_types_by_node(server, namespace)):
                    require(node, f"{namespace.rstrip('/')}/{server}", lambda _: True)
                    return
        time.sleep(0.02)


def await_clients(node: Node, action: str) -> None:
    """For clients that take no such care: wait until each that can send us a goal is also known to listen.

    An action's client subscribes to its feedback after it has made the readers of its answers.
    """
    name, deadline = f"{node.resolve_topic_name(action)}/_action", time.monotonic() + _DISCOVERY
    while time.monotonic() < deadline:
        senders = node.get_publishers_info_by_topic(f"rq{name}/send_goalRequest", no_mangle=True)  # as DDS names it
        if node.count_subscribers(f"{name}/feedback") >= len(senders):
            return
        time.sleep(0.02)
