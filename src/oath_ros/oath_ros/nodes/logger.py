"""Writes one bag for each trial."""

import struct
import threading
import time
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.serialization import serialize_message
from rclpy.task import Future
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from oath_msgs import msg
from oath_msgs.srv import FinishRecording, StartTaskRecording
from oath_ros import names
from oath_ros.devices.subscription import take_messages
from oath_ros.fault import Fault
from oath_ros.messages.plain import nanoseconds
from oath_ros.messages.tasks import task_trajectory_from, task_trajectory_message
from oath_ros.nodes.runtime import TRACKER, OathNode, run
from oath_ros.nodes.telemetry import STREAMS
from oath_ros.qos import TRACKED_POSES
from oath_ros.recording.recorder import Recorder
from oath_sim.errors import InputError, OathError

_ONCE = {
    names.TASK_TRAJECTORY: msg.TaskTrajectory,
    names.CALIBRATION: String,
    names.HARDWARE_CONFIG: String,
}
_OTHERS = dict.fromkeys(TRACKED_POSES, PoseStamped) | {names.JOINT_TARGETS: JointState}  # from the user's nodes
_PATIENCE = 5.0  # seconds to wait for messages that are on their way
_GATHER = 0.03  # seconds
_DEPTH = 2000  # messages, so that a slow disk loses none
_STAMP = struct.Struct("<4xiI")  # after CDR's own four bytes


def _in_bag(topic: str) -> str:
    """A bag's names do not depend on the namespace in which it was recorded."""
    return "/" + topic.lstrip("/")


class LoggerNode(OathNode):
    def __init__(self) -> None:
        super().__init__("logger")
        if not self.arguments.record:
            raise InputError("logger", "needs the parameter record, a folder")
        self._root = self.arguments.record
        self._recorder: Recorder | None = None
        self._start, self._heard, self._idle = 0, 0.0, threading.Event()
        self._idle.set()
        self._streams = {
            topic: self.create_subscription(kind, topic, partial(self._add_all, topic), _DEPTH, raw=True)
            for topic, kind in STREAMS.items()
        }
        self._others = {
            topic: self.create_subscription(kind, topic, partial(self._add_other, topic), TRACKER, raw=True)
            for topic, kind in _OTHERS.items()
        }
        self.create_service(StartTaskRecording, names.START_TASK_RECORDING, self._on_start)
        apart = MutuallyExclusiveCallbackGroup()  # it waits for the subscriptions' callbacks
        self.create_service(FinishRecording, names.FINISH_RECORDING, self._on_finish, callback_group=apart)

    def close(self, reason: Fault) -> None:
        """The bridge is stopping too, and its last messages and outcome belong in the bag."""
        if not self._idle.wait(2 * _PATIENCE) and (recorder := self._recorder):
            self._recorder = None
            self.get_logger().error(recorder.finish({}) or f"{recorder.folder} ends without an outcome")

    def _add_all(self, topic: str, data: bytes) -> None:
        """With all else that is waiting, and then lets more gather."""
        self._add(topic, data)
        for other, stream in self._streams.items():
            for waiting in take_messages(stream):
                self._add(other, waiting)
        for other, stream in self._others.items():
            for waiting in take_messages(stream):
                self._add_other(other, waiting)
        time.sleep(_GATHER)

    def _add(self, topic: str, data: bytes) -> None:
        seconds, rest = _STAMP.unpack_from(data)
        if (recorder := self._recorder) and (stamp := seconds * 10**9 + rest) >= self._start:
            recorder.add(_in_bag(topic), stamp, data)
            if topic == names.JOINT_STATES:  # a backlog is still coming in
                self._heard = time.monotonic()

    def _add_other(self, topic: str, data: bytes) -> None:
        """At the time of its arrival, since their stamps may be the very thing that is wrong."""
        if recorder := self._recorder:
            recorder.add(_in_bag(topic), time.time_ns(), data)

    def _on_start(self, request: StartTaskRecording.Request, response: Any) -> StartTaskRecording.Response:
        if self._recorder:  # its bridge died
            self._recorder.finish({})
        self._recorder, self._start = None, nanoseconds(request.start)
        deadline = time.monotonic() + _PATIENCE
        while (
            not all(stream.get_publisher_count() for stream in self._streams.values()) and time.monotonic() < deadline
        ):
            time.sleep(0.01)
        kinds = STREAMS | _ONCE | _OTHERS
        types = {_in_bag(topic): f"{k.__module__.split('.')[0]}/msg/{k.__name__}" for topic, k in kinds.items()}
        once = {
            names.CALIBRATION: String(data=request.calibration),
            names.HARDWARE_CONFIG: String(data=request.hardware_config),
        }
        try:
            trajectory = task_trajectory_from(request.trajectory)
            once[names.TASK_TRAJECTORY] = task_trajectory_message(trajectory)
            recorder = Recorder(self._root, trajectory, types)
        except (OathError, OSError) as error:
            response.error = f"cannot record: {error}"
            return response
        for topic, message in once.items():
            recorder.add_own(_in_bag(topic), self._start, serialize_message(message))
        response.error, response.bag = recorder.error, str(recorder.folder)
        if not recorder.error:
            self._recorder = recorder
            self._idle.clear()
        return response

    async def _on_finish(self, request: FinishRecording.Request, response: Any) -> FinishRecording.Response:
        if not (recorder := self._recorder):
            response.error = "no trial is being recorded"
            return response
        published = dict(zip(map(_in_bag, request.topics), request.counts, strict=False))
        self._heard = time.monotonic()
        while not recorder.has(published) and time.monotonic() < self._heard + _PATIENCE:
            await self._pause(0.02)
        self._recorder = None
        response.error = recorder.finish(published)
        self._idle.set()
        return response

    async def _pause(self, seconds: float) -> None:
        """Let other callbacks run meanwhile."""
        over = Future(executor=self.executor)
        timer = self.create_timer(seconds, lambda: over.done() or over.set_result(None))
        await over
        self.destroy_timer(timer)


def main() -> None:
    run(LoggerNode)
