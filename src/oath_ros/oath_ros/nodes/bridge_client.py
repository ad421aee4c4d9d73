"""The session's client of the bridge: one trial, with its log and the question to the operator."""

import math
import threading
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger

from oath_msgs import msg
from oath_msgs.action import PlayTask
from oath_ros import names
from oath_ros.fault import Fault
from oath_ros.nodes.action_client import ThreadSafeActionClient
from oath_ros.nodes.handshake import require, result_of
from oath_ros.nodes.terminal import wait_for_enter


class BridgeClient:
    def __init__(self, node: Node) -> None:
        self._node, self._log = node, node.get_logger()
        self._confirm = node.create_client(Trigger, names.CONFIRM)
        self._play = ThreadSafeActionClient(node, PlayTask, names.PLAY_TASK)
        self._trial: Any = None
        self._step, self._met = "", False
        self._playing = threading.Lock()

    def meet(self) -> None:
        if not self._met:
            require(self._node, "bridge", self._play.wait_for_server)
            self._met = True

    def play(
        self,
        goal: PlayTask.Goal,
        title: str,
        on_feedback: Callable[[PlayTask.Feedback], None] = lambda _: None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> PlayTask.Result:
        """Raises a `Fault` if the bridge is busy. `cancelled` catches a `cancel` that came before the trial's start."""
        grasps = sum(segment.name == "carry" for segment in goal.trajectory.reference.segments)

        def heard(message: Any) -> None:
            feedback = message.feedback
            if self.announce(_step_name(feedback, grasps)) and feedback.phase == msg.SafetyState.WAITING:
                threading.Thread(target=self._ask_operator, daemon=True).start()
            on_feedback(feedback)

        self.meet()
        with self._playing:
            self._step = ""
            if not (trial := result_of(self._play.send_goal_async(goal, heard))).accepted:
                raise Fault("busy", "the bridge is busy with another client's trial")
            self._trial = trial
            if cancelled():
                self.cancel()
            result = result_of(trial.get_result_async()).result
            self._trial, self._step = None, ""
            self._tell(result, title)
        return result

    def cancel(self) -> None:
        """From any thread."""
        if trial := self._trial:
            trial.cancel_goal_async()

    def close(self) -> None:
        """A trial must not outlive the client that asked for it."""
        if not self._playing.acquire(timeout=0.05):
            self.cancel()
            self._playing.acquire(timeout=4)

    def announce(self, step: str) -> bool:
        """Log a step unless it is the last one still."""
        if changed := step != self._step:
            self._step = step
            self._log.info(f"  {step.replace('_', ' ')}")
        return changed

    def _tell(self, result: PlayTask.Result, title: str) -> None:
        log, outcome = self._log, result.outcome.outcome
        if outcome.success:
            log.info(f"{title} succeeded: {outcome.reason}.")
        for line in _figures(result.outcome):
            log.info(f"  {line}")
        for reason in outcome.reason.splitlines() if not outcome.success else ():
            log.error(f"{title} failed ({outcome.cause}): {reason}.")
        if result.recording_error:
            log.error(f"{title} was not recorded whole: {result.recording_error}.")
        elif result.bag:
            log.info(f"Recorded {result.bag}")

    def _ask_operator(self) -> None:
        self._log.info("Press Enter or run `oath-operator confirm` to move. Ctrl-C calls it off.")
        while wait_for_enter(lambda: self._step == msg.SafetyState.WAITING):  # the bridge may ask again
            self._confirm.call_async(Trigger.Request())


def _step_name(feedback: PlayTask.Feedback, grasps: int) -> str:
    if not feedback.segment:
        return str(feedback.phase)
    return f"grasp {feedback.grasp} of {grasps}: {feedback.segment}" if grasps > 1 else f"grasp: {feedback.segment}"


def _figures(result: msg.TaskOutcome) -> list[str]:
    """A line for each kind of thing that was measured."""
    lines, outcome = [], result.outcome
    if math.isfinite(result.table_force):
        notes = [
            f"{what} within {metres * 1000:.0f} mm and {math.degrees(angle):.0f}°{of}"
            for what, metres, angle, of in (
                ("kept", result.path_error, result.path_angle, " of the recording"),
                ("set down", result.rest_error, result.rest_angle, ""),
            )
            if math.isfinite(metres)
        ]
        notes.append(f"{result.object_force:.0f} N on the object and {result.table_force:.0f} N on the table")
        lines.append("; ".join(notes))
    if math.isfinite(result.force_excess):
        lines.append(f"the force at the tool passed the foreseen one by at most {result.force_excess:.0f} N")
    if math.isfinite(outcome.duration):
        lines.append(
            f"{outcome.duration:.2f} s for a plan of {outcome.planned_duration:.2f} s; 99% of ticks came "
            f"within {outcome.tick_p99 * 1000:.1f} ms, and all within {outcome.tick_max * 1000:.1f} ms"
        )
    return lines
