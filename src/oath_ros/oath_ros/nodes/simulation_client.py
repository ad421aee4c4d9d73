"""The session's client of the simulation node: one goal at a time, with its progress and its cancelling."""

import threading
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from oath_msgs.action import RetargetTask
from oath_ros import names
from oath_ros.fault import Fault
from oath_ros.nodes.action_client import ThreadSafeActionClient
from oath_ros.nodes.handshake import require, result_of
from oath_sim.retarget.solution import Progress

CANCELLED_UNPLAYED = "the request was cancelled before any motion"
_CANCEL_PERIOD = 0.05  # seconds between looks for a cancel, which no operator notices


class SimulationClient:
    def __init__(self, node: Node) -> None:
        self._node, self._met = node, False
        self._retarget = ThreadSafeActionClient(node, RetargetTask, names.RETARGET_TASK)

    def meet(self) -> None:
        if not self._met:
            require(self._node, "simulation", self._retarget.wait_for_server)
            self._met = True

    def retarget(
        self, goal: RetargetTask.Goal, progress: Progress, cancelled: Callable[[], bool] = lambda: False
    ) -> RetargetTask.Result:
        """Raises a `Fault` with the result's cause. A cancel does not wait for the solver to notice it."""
        ended, reporting = threading.Event(), threading.Lock()

        def heard(message: Any) -> None:
            with reporting:  # feedback can trail the result
                if not ended.is_set():
                    progress(message.feedback.stage, message.feedback.progress)

        self.meet()
        handle = result_of(self._retarget.send_goal_async(goal, heard))
        answer = handle.get_result_async()
        answer.add_done_callback(lambda _: ended.set())
        while not (ended.wait(_CANCEL_PERIOD) or cancelled()):
            pass
        with reporting:
            ended.set()
        if cancelled():
            handle.cancel_goal_async()
            raise Fault("cancelled", CANCELLED_UNPLAYED)
        if (result := answer.result().result).cause:
            raise Fault(result.cause, result.error)
        return result
