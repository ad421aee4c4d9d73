"""An action client for a node whose executor spins in another thread than the one that sends."""

import threading
from typing import Any

from rclpy.action import ActionClient
from rclpy.node import Node


class ThreadSafeActionClient(ActionClient):
    """rclpy notes a request only after sending it, and drops an answer that comes in between. So answers wait."""

    def __init__(self, node: Node, kind: type, name: str) -> None:
        self._sending = threading.Lock()
        super().__init__(node, kind, name)

    def take_data(self) -> Any:
        with self._sending:
            return super().take_data()

    def send_goal_async(self, *args: Any, **options: Any) -> Any:
        with self._sending:
            return super().send_goal_async(*args, **options)

    def _get_result_async(self, goal_handle: Any) -> Any:
        with self._sending:
            return super()._get_result_async(goal_handle)

    def _cancel_goal_async(self, goal_handle: Any) -> Any:
        with self._sending:
            return super()._cancel_goal_async(goal_handle)
