"""Reference to verified trajectory."""

import time
from pathlib import Path

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup

from oath_msgs.action import Retarget
from oath_msgs.msg import Trajectory
from oath_ros import names
from oath_ros.convert import reference_from, trajectory_message
from oath_ros.nodes.runtime import LATCHED, OathNode, run
from oath_sim.errors import InputError, OathError
from oath_sim.retarget.options import METHODS, Options
from oath_sim.retarget.solve import solve

_FEEDBACK_PERIOD = 0.2  # seconds


class SimulationNode(OathNode):
    threads = 3

    def __init__(self) -> None:
        super().__init__("simulation")
        self._trajectories = self.create_publisher(Trajectory, names.TRAJECTORY, LATCHED)
        self._server = ActionServer(
            self,
            Retarget,
            names.RETARGET,
            self._retarget,
            callback_group=ReentrantCallbackGroup(),
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            result_timeout=30,
        )

    def _retarget(self, handle: ServerGoalHandle) -> Retarget.Result:
        goal, last = handle.request, ("", 0.0)

        def progress(stage: str, fraction: float) -> None:
            nonlocal last
            if handle.is_cancel_requested:
                raise OathError("cancelled")
            if stage != last[0] or time.monotonic() > last[1] + _FEEDBACK_PERIOD:
                handle.publish_feedback(Retarget.Feedback(stage=stage, progress=float(fraction)))
                last = stage, time.monotonic()

        try:
            if goal.method not in METHODS or goal.seed < 0:
                raise InputError("goal", f"needs a seed of 0 or more, and a method among {', '.join(METHODS)}")
            options = Options(method=goal.method, seed=goal.seed, policy=Path(goal.policy) if goal.policy else None)
            trajectory = trajectory_message(solve(*reference_from(goal.reference), options, progress))
        except (OathError, OSError) as error:
            handle.canceled() if handle.is_cancel_requested else handle.abort()
            return Retarget.Result(error=str(error))
        self._trajectories.publish(trajectory)
        handle.succeed()
        return Retarget.Result(trajectory=trajectory)


def main() -> None:
    run(SimulationNode)
