"""Plays trajectories, on a simulated, emulated or real robot."""

import threading
import time
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup, ReentrantCallbackGroup
from std_srvs.srv import Trigger

from oath_msgs.action import PlayTask
from oath_ros import names
from oath_ros.devices.state import RobotState
from oath_ros.fault import Fault
from oath_ros.messages.outcomes import outcome_message
from oath_ros.messages.plain import filled
from oath_ros.messages.tasks import task_trajectory_from
from oath_ros.nodes.logger_client import LoggerClient
from oath_ros.nodes.runtime import OathNode, run
from oath_ros.nodes.telemetry import Telemetry, watch_robot
from oath_ros.nodes.tracked_poses import tracked_poses
from oath_ros.playback.outcome import Outcome
from oath_ros.playback.stream import Sample
from oath_ros.playback.trials import WAITING, Listener, Trials
from oath_sim.errors import InputError
from oath_sim.formats.trajectory import Trajectory
from oath_sim.scene.cell import robot_of

_FEEDBACK_PERIOD = 0.25  # seconds


class BridgeNode(OathNode):
    threads = 4  # a trial holds one, and a stop must always find another

    def __init__(self) -> None:
        super().__init__("bridge")
        given = self.arguments
        cell = given.load_cell() if given.cell or given.hand_model else None
        settings, feedback = given.load_hardware(), given.control != "open_loop"
        real = given.hardware in ("real", "ros2_control")  # the others have trackers of their own
        tracker = tracked_poses(self, cell.trackers if cell and real else (), settings) if feedback or real else None
        self._trials = Trials(
            given.hardware, cell, settings, given.confirm, tracker, self.get_namespace(), given.control
        )
        self._telemetry = Telemetry(self, given.hardware, lambda: self._trials.status, settings.base_frame)
        self._logger_client = LoggerClient(self, self._telemetry) if given.record else None
        self._playing, self._recording = threading.Lock(), False
        self.create_timer(1.0, self._report, callback_group=MutuallyExclusiveCallbackGroup())
        group = ReentrantCallbackGroup()
        for name, callback in ((names.CONFIRM, self._confirm), (names.STOP, self._stop), (names.RESET, self._reset)):
            self.create_service(Trigger, name, callback, callback_group=group)
        self._server = ActionServer(
            self,
            PlayTask,
            names.PLAY_TASK,
            self._play,
            callback_group=group,
            goal_callback=lambda _: GoalResponse.ACCEPT if self._playing.acquire(False) else GoalResponse.REJECT,
            cancel_callback=self._cancel,
            result_timeout=30,
        )

    def work(self) -> int | None:
        if self.arguments.serves:
            watch_robot(self, self._trials, self._telemetry, lambda: self._recording)
        return None

    def close(self, reason: Fault) -> None:
        self._trials.stop(reason)
        playing = self._playing.locked()
        self._trials.close()
        if playing and self._playing.acquire(timeout=3):  # the logger finishes its bag without us
            time.sleep(0.2)  # for the result to reach its client

    def _play(self, handle: ServerGoalHandle) -> PlayTask.Result:
        result = PlayTask.Result()
        try:
            try:
                outcome = self._trial(handle, result)
            except Exception as error:  # `Trials` has stopped whatever moved
                outcome = Outcome(False, "internal_error", self.explain(error))
            self._telemetry.flush()
            self._telemetry.diagnostics()
            result.outcome = outcome_message(outcome, self._trials.hardware, self._speed(handle.request))
            self._telemetry.outcome(result.outcome)
            if result.bag and self._logger_client:
                result.recording_error = self._logger_client.finish()
        finally:
            self._recording = False
            self._playing.release()
        self.conclude(handle, outcome.success, outcome.cause == "cancelled")
        return result

    def _trial(self, handle: ServerGoalHandle, result: PlayTask.Result) -> Outcome:
        goal, next_feedback, asked = handle.request, 0.0, ""
        try:
            trajectory = task_trajectory_from(goal.trajectory)
        except InputError as error:
            return Outcome(False, "refused", str(error))
        joints = robot_of(trajectory.cell).joint_names

        def waiting(state: RobotState) -> None:
            nonlocal asked
            status, _, prompt = self._trials.status
            if status == WAITING and prompt != asked:
                self.get_logger().info(asked := prompt)
            self._telemetry.state(state, joints)
            self._telemetry.safety()
            handle.publish_feedback(PlayTask.Feedback(phase=WAITING))

        def starting(replayed: Trajectory) -> None:
            if self._logger_client:
                self._recording = True
                setup = self._trials.cell_for(trajectory), self._trials.settings
                result.bag = self._logger_client.start(replayed, *setup)

        def sampled(sample: Sample) -> None:
            nonlocal next_feedback
            self._telemetry.sample(sample, joints)
            if time.monotonic() > next_feedback:
                next_feedback = time.monotonic() + _FEEDBACK_PERIOD
                handle.publish_feedback(filled(PlayTask.Feedback(), _progress(sample, trajectory)))

        return self._trials.run(trajectory, self._speed(goal), goal.put_back, Listener(waiting, starting, sampled))

    def _speed(self, goal: PlayTask.Goal) -> float:
        """At most the launch's. One above 1 stays, for pre-flight to refuse."""
        return float(goal.speed if goal.speed > 1 else min(goal.speed, self.arguments.speed))

    def _cancel(self, _: ServerGoalHandle) -> CancelResponse:
        self._trials.stop(Fault("cancelled", "the trial was cancelled"))
        return CancelResponse.ACCEPT

    def _confirm(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success = self._trials.confirm()
        response.message = "confirmed" if response.success else "no trial is waiting for confirmation"
        return response

    def _stop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._trials.stop(Fault("stop_requested", "the stop service was called"))
        self._report()
        response.success, response.message = True, "stopped until reset"
        return response

    def _reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success = self._trials.reset()
        response.message = "reset; nothing moves until a new trial" if response.success else "a trial is running"
        self._report()
        return response

    def _report(self) -> None:
        self._telemetry.safety()
        self._telemetry.diagnostics()


def _progress(sample: Sample, trajectory: Trajectory) -> dict[str, Any]:
    progress = {"phase": sample.phase, "progress": min(sample.progress, 1.0)}
    if sample.phase != "grasp":
        return progress
    reference, row = trajectory.reference, sample.trajectory_time / trajectory.dt
    segment = [each.name for each in reference.segments if each.start <= row][-1]
    return progress | {"segment": segment, "grasp": sum(grasp.start <= row for grasp in reference.grasps)}


def main() -> None:
    run(BridgeNode)
