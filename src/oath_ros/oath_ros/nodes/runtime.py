"""What all nodes share: parameters, quality of service, waiting on others, and an orderly end."""

import contextlib
import io
import os
import queue
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

import rclpy
from rclpy.executors import MultiThreadedExecutor, SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from oath_ros.arguments import Arguments
from oath_ros.fault import Fault
from oath_ros.lifetime import on_shutdown
from oath_ros.middleware import prepare_middleware
from oath_ros.qos import offer
from oath_sim.errors import OathError

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
TRACKER = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)  # which any publisher matches
_FEEDBACK_PERIOD = 0.2  # seconds


def profile(topic: str) -> QoSProfile:
    offered = offer(topic)
    durability = DurabilityPolicy.TRANSIENT_LOCAL if offered.latched else DurabilityPolicy.VOLATILE
    return QoSProfile(depth=offered.depth, durability=durability)


class OathNode(Node):
    threads = 1  # callbacks that may run at once

    def __init__(self, name: str) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        given = filter(self.has_parameter, Arguments.model_fields)
        self.arguments = Arguments.given({name: self.get_parameter(name).value for name in given})

    def work(self) -> int | None:
        """Runs beside the callbacks. A status that it returns ends the node."""
        return None

    def explain(self, error: Exception) -> str:
        """One line for a client, whose request must get an answer whatever has gone wrong."""
        if isinstance(error, OathError | OSError):
            return str(error)
        self.get_logger().debug("".join(traceback.format_exception(error)))
        return (
            f"the {self.get_name()} node could not handle it ({type(error).__name__}: {' '.join(str(error).split())})"
        )

    @staticmethod
    def conclude(handle: Any, success: bool, cancelled: bool) -> None:
        """End an action's goal. The robot is stopped even before the goal is marked as cancelled."""
        deadline = time.monotonic() + 2
        while cancelled and not handle.is_cancel_requested and time.monotonic() < deadline:
            time.sleep(0.01)
        if handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.succeed() if success else handle.abort()

    def close(self, reason: Fault) -> None:
        """Finish what must not be cut off. Callbacks still run."""


def run(make_node: Callable[[], OathNode]) -> NoReturn:
    # rclpy's own signal handlers would end the context at once, before a stop could be reported or recorded.
    endings: queue.SimpleQueue[Fault | int] = queue.SimpleQueue()
    on_shutdown(endings.put)
    try:
        prepare_middleware()
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = make_node()
    except OathError as error:
        print(f"oath: {error}", file=sys.stderr)
        sys.exit(2)
    executor = MultiThreadedExecutor(node.threads) if node.threads > 1 else SingleThreadedExecutor()
    executor.add_node(node)

    def guarded(job: Callable[[], int | None]) -> None:
        try:
            status = job()
        except Exception:
            traceback.print_exc()
            status = 1
        if status is not None:
            endings.put(status)

    for job in (executor.spin, node.work):
        threading.Thread(target=guarded, args=(job,), daemon=True).start()
    ending = None
    while ending is None:
        with contextlib.suppress(queue.Empty):  # a signal that another thread took is handled once this one wakes
            ending = endings.get(timeout=0.5)
    node.close(ending if isinstance(ending, Fault) else Fault("interrupted", "the node is shutting down"))
    sys.stdout.flush()
    # Without waiting for callbacks: a long search cannot be interrupted, and its result has no taker.
    # Those that are cut off would each print a traceback.
    sys.stderr = io.StringIO()
    with contextlib.suppress(Exception):
        executor.shutdown(timeout_sec=0)
        node.destroy_node()
        rclpy.shutdown()
    os._exit(0 if isinstance(ending, Fault) else ending)


def throttled(report: Callable[[str, float], None]) -> Callable[[str, float], None]:
    """Passes on each new stage of some work, and its progress a few times a second."""
    last = "", 0.0

    def progress(stage: str, fraction: float) -> None:
        nonlocal last
        if stage != last[0] or time.monotonic() > last[1] + _FEEDBACK_PERIOD:
            report(stage, fraction)
            last = stage, time.monotonic()

    return progress
