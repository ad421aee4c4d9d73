"""The bridge's client of the logger."""

import time

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node

from oath_msgs.srv import FinishRecording, StartTaskRecording
from oath_ros import names
from oath_ros.fault import Fault
from oath_ros.messages.plain import header
from oath_ros.messages.tasks import task_trajectory_message
from oath_ros.nodes.handshake import result_of
from oath_ros.nodes.telemetry import STREAMS, Telemetry
from oath_ros.settings import HardwareSettings
from oath_sim.formats.trajectory import Trajectory
from oath_sim.scene.cell import Cell

_PATIENCE = 30.0  # seconds


class LoggerClient:
    def __init__(self, node: Node, telemetry: Telemetry) -> None:
        self._node, self._telemetry, group = node, telemetry, ReentrantCallbackGroup()
        self._start = node.create_client(StartTaskRecording, names.START_TASK_RECORDING, callback_group=group)
        self._finish = node.create_client(FinishRecording, names.FINISH_RECORDING, callback_group=group)

    def start(self, trajectory: Trajectory, cell: Cell, settings: HardwareSettings) -> str:
        """Return the bag's folder once the logger hears every topic, or raise a `Fault`."""
        deadline = time.monotonic() + _PATIENCE
        while not self._listening():
            if time.monotonic() > deadline:
                raise Fault("recorder_failed", "the logger is not running, so nothing has moved")
            time.sleep(0.05)
        stamp = header(self._telemetry.restart_count()).stamp
        request = StartTaskRecording.Request(start=stamp, trajectory=task_trajectory_message(trajectory))
        request.calibration, request.hardware_config = cell.model_dump_json(), settings.model_dump_json()
        response = result_of(self._start.call_async(request), _PATIENCE)
        if response is None or response.error:
            raise Fault("recorder_failed", response.error if response else "the logger gave no answer")
        return response.bag

    def finish(self) -> str:
        """Return what is wrong with the bag, if anything."""
        counts = self._telemetry.counts()
        request = FinishRecording.Request(topics=list(counts), counts=list(counts.values()))
        future, deadline = self._finish.call_async(request), time.monotonic() + _PATIENCE
        while (response := result_of(future, 0.5)) is None:
            if time.monotonic() > deadline or not self._finish.service_is_ready():
                return "the logger gave no answer; `oath-recover` can save what it wrote"
        return response.error

    def _listening(self) -> bool:
        node = self._node
        readers = (node.get_subscriptions_info_by_topic(node.resolve_topic_name(topic)) for topic in STREAMS)
        hears = all(any(reader.node_name == "logger" for reader in found) for found in readers)
        return hears and self._start.service_is_ready() and self._finish.service_is_ready()
