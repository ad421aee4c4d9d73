"""How to reach the devices, and what the player lets them do. Unlike the cell, none of it shapes a trajectory."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from oath_ros.names import FRAME
from oath_sim.settings import Pose, Settings

Hardware = Literal["sim", "emulated", "real", "ros2_control"]
Control = Literal["open_loop", "feedback", "external"]
Point = tuple[float, float, float]
Address = Annotated[str, Field(pattern=r"^[\w.-]+(:\d+)?$")]
RosName = Annotated[str, Field(pattern=r"^/?[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*$", max_length=200)]


def _gain_for(stated: dict[str, Any]) -> float:
    """UR's driver pairs a lookahead of 0.03 s with a gain of 2000, and URScript pairs 0.1 s with 300."""
    return float(round(np.interp(stated["lookahead"], (0.03, 0.1), (2000, 300))))


class ArmSettings(Settings):
    address: Address | None = None
    lookahead: float = Field(default=0.03, ge=0.03, le=0.2)  # servoJ's, seconds; longer is smoother and later
    gain: float = Field(default_factory=_gain_for, ge=100, le=2000)  # servoJ's
    watchdog: float = Field(default=0.1, ge=0.02, le=2)  # seconds without a target before the controller stops the arm
    extra_mass: NonNegativeFloat = 0.0  # kg of adapter and cables, at the flange
    connect_timeout: PositiveFloat = 10.0  # seconds


class HandSettings(Settings):
    address: Address | None = None  # "IP" or "IP:port"
    serial_number: str | None = None  # refuse any other hand
    on_stop: Literal["hold", "release"] = "hold"  # holding builds heat; releasing drops the object
    max_temperature: PositiveFloat = 80.0  # degrees Celsius


class Limits(Settings):
    """What pre-flight accepts."""

    arm_speed: float = Field(default=math.pi, gt=0, le=math.pi)  # rad/s
    arm_acceleration: PositiveFloat = 40.0  # rad/s^2 between rows
    workspace_min: Point | None = None  # a box in the base frame that holds every link of the hand
    workspace_max: Point | None = None
    min_robustness: float = Field(default=0.0, ge=0, le=1)  # above 0, pre-flight measures it in perturbed worlds


class Approach(Settings):
    """The move from wherever the robot stands to the trajectory's first row."""

    speed: float = Field(default=0.8, gt=0, lt=math.pi)  # rad/s, the peak
    acceleration: PositiveFloat = 1.5  # rad/s^2
    clearance: PositiveFloat = 0.02  # metres from the table and the object
    max_move: float = Field(default=3.2, gt=0, lt=1.5 * math.pi)  # rad, of any arm joint


class Guards(Settings):
    """What stops a trial."""

    stale_after: float = Field(default=0.07, ge=0.01, le=5)  # seconds without a new state
    arm_tracking: PositiveFloat = 0.05  # rad outside the range of the recent targets
    hand_tracking: PositiveFloat = 0.5  # the same, where the range includes what contact does in simulation
    grip: bool = True  # whether fingers that meet nothing in a carry stop it; mock hardware meets nothing
    force: bool = True  # whether the force at the tool stops it
    force_margin: PositiveFloat = 20.0  # N past what the replay foresees; four times the sensor's accuracy
    force_share: NonNegativeFloat = 0.5  # of the foreseen force, on top: a contact's varies in proportion to its size


class Feedback(Settings):
    """Measured poses of the object, and how far feedback or a policy may depart from the plan."""

    request_age: PositiveFloat = 5.0  # seconds; an older pose in a request is refused
    pose_age: float = Field(default=0.2, gt=0, le=2)  # seconds; an older pose from the tracker is not used
    lost_after: float = Field(default=0.5, gt=0, le=5)  # seconds without a usable pose before the robot stops
    late_after: float = Field(default=0.25, gt=0, le=5)  # seconds that the robot may wait for the controller
    policy_wait: float = Field(default=20.0, gt=0, le=25)  # seconds for a policy's node, and for its first answer
    max_jump: PositiveFloat = 0.04  # metres between two poses, beyond what the object could have moved
    max_shift: float = Field(default=0.2, gt=0, le=0.3)  # metres by which any link of the hand may leave its plan
    max_fingers: PositiveFloat = 1.3  # rad by which a finger's target may
    arm_rate: PositiveFloat = 1.0  # rad/s at which a correction of the arm may change
    hand_rate: PositiveFloat = 3.0
    clearance: float = Field(default=0.005, ge=0, le=0.05)  # metres that a corrected robot keeps


class Camera(Settings):
    """The frame in which a tracker reports the object."""

    frame: str = Field(default="camera", min_length=1)
    pose: Pose | None = None  # of that frame in the base frame, once `oath-calibrate` has measured it


class ForwardController(Settings):
    """A forward position controller of ros2_control. Names without a leading slash count from our namespace."""

    controller: RosName | None = None
    joint_states: RosName = "joint_states"
    prefix: str = ""  # before each joint's name and the arm's frame `base`, as UR's `tf_prefix`
    joints: tuple[str, ...] | None = None  # the controller's names for our joints, in our order, if they differ


class ArmController(ForwardController):
    controller: RosName = "forward_position_controller"
    # Left out, these three are those of `ur_robot_driver`, and are heeded if they are there. Stated, they must be.
    speed_scaling: RosName | None = None  # a topic, in percent
    status: RosName | None = None  # the controller that reports the safety mode and whether the program runs
    wrench: RosName | None = None  # a topic with the force at the tool, in a frame that is fixed to it


class Ros2Control(Settings):
    arm: ArmController = ArmController()
    hand: ForwardController = ForwardController()  # without a controller, the hand goes through its SDK


class HardwareSettings(Settings):
    format_version: Literal[1] = 1
    arm: ArmSettings = ArmSettings()
    hand: HandSettings = HandSettings()
    limits: Limits = Limits()
    approach: Approach = Approach()
    guards: Guards = Guards()
    feedback: Feedback = Feedback()
    camera: Camera = Camera()
    ros2_control: Ros2Control = Ros2Control()

    @property
    def base_frame(self) -> str:
        """What the lab's TF calls the base frame."""
        return (self.ros2_control.arm.prefix + FRAME).removeprefix("/")

    def at(self, arm: str | None, hand: str | None) -> "HardwareSettings":
        """These settings with the addresses that are given."""
        return self.replace(
            arm=self.arm.replace(address=arm or self.arm.address),
            hand=self.hand.replace(address=hand or self.hand.address),
        )
