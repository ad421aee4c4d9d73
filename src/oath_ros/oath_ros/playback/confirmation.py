"""What the operator is asked to confirm, and the wait for the answer."""

import threading
from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

from oath_ros.devices.state import RobotState
from oath_ros.devices.ur import at_rest, check_arm
from oath_ros.safety.trial_plan import TrialPlan, way_back
from oath_ros.settings import Control
from oath_sim.formats.trajectory import Trajectory
from oath_sim.robot.robot import ARM
from oath_sim.verdict.following import REST_TOLERANCE, angles_between

_JOGGED = 0.02  # rad


class Confirmation:
    def __init__(self) -> None:
        self.question = ""  # empty unless one is open
        self._answered = threading.Event()

    def answer(self) -> None:
        """From any thread."""
        self._answered.set()

    def wait(
        self,
        state: RobotState,
        ask: Callable[[RobotState], str],
        look: Callable[[], RobotState],
        waiting: Callable[[RobotState], None],
    ) -> RobotState:
        """If the operator jogs the arm, the question is put again for the new approach. `look` may raise to end it."""
        asked = state.arm.position
        self._answered.clear()
        self.question = ask(state)
        try:
            while True:
                confirmed, state = self._answered.wait(0.1), look()
                check_arm(state.arm, streaming=False)
                if np.abs(np.subtract(state.arm.position, asked)).max() > _JOGGED:
                    if at_rest(state.arm):
                        asked, self.question = state.arm.position, ask(state)
                    self._answered.clear()
                elif confirmed:
                    return state
                waiting(state)
        finally:
            self.question = ""


def prompt(
    trajectory: Trajectory, plan: TrialPlan, state: RobotState, displaced: bool, control: Control = "open_loop"
) -> str:
    """`displaced` says that the last trial has left an object elsewhere."""
    reference, poses = trajectory.reference, trajectory.grasp.object_poses
    move = np.degrees(np.abs(plan.target(plan.phases["grasp"]) - state.position)[ARM].max())
    ends = zip(reference.grasps, reference.handled, strict=True)
    rests = [_spot(poses[grasp.end, number]) for grasp, number in ends if grasp.opened]
    names = [obj.name for obj in reference.objects]
    called = [f"'{name}'" + f" (number {number})" * (names.count(name) > 1) for number, name in enumerate(names)]
    it = "it" if len(names) == 1 else "them"
    sentences = (
        *(f"Place {name} {_stance(pose)}." for name, pose in zip(called, poses[0], strict=True)),
        displaced and f"The last trial did not leave {it} there.",
        rests and f"Keep clear where the robot sets {it} down: at {'; then at '.join(rests)}.",
        "Empty the hand, which may go limp for a moment, and stand clear.",
        f"The approach turns a joint by up to {move:.0f} degrees, and the trial takes {plan.duration:.0f} s.",
        control == "external" and "After the approach your policy drives, so path and time may differ.",
        state.arm.slider < 1 and f"The speed slider is at {state.arm.slider:.0%}.",
    )
    return " ".join(sentence for sentence in sentences if isinstance(sentence, str))


def moves_objects(trajectory: Trajectory, put_back: bool) -> bool:
    """Whether a trial leaves any elsewhere, or turned."""
    first, last = (
        trajectory.grasp.object_poses[0],
        (way_back(trajectory, put_back) or trajectory.grasp).object_poses[-1],
    )
    apart = np.linalg.norm((last - first)[:, :3], axis=1).max(), angles_between(first, last).max()
    return bool(np.greater(apart, REST_TOLERANCE).any())


def _stance(pose: np.ndarray) -> str:
    roll, pitch, yaw = Rotation.from_quat(pose[3:], scalar_first=True).as_euler("xyz", True, suppress_warnings=True)
    angles = f"roll {roll:z.0f}, pitch {pitch:z.0f}, yaw {yaw:z.0f} degrees"
    return f"with its mesh origin at {_spot(pose)} in the base frame, at {angles}"


def _spot(pose: np.ndarray) -> str:
    x, y, z = pose[:3] * 1000
    return f"x {x:z.0f}, y {y:z.0f}, z {z:z.0f} mm"
