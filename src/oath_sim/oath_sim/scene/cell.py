"""The cell: everything about one robot and its table that a trajectory depends on."""

import hashlib
import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
)

from oath_sim.fingerprints import fingerprint
from oath_sim.robot.robot import ARM, HAND, RobotModel
from oath_sim.robot.vendor_hand import vendor_hand
from oath_sim.scene.cameras import Cameras
from oath_sim.scene.obstacles.obstacle import MAX_OBSTACLES, Obstacle, check_names
from oath_sim.scene.robot_choice import RobotChoice
from oath_sim.scene.trackers import LiveTrackers
from oath_sim.settings import FilePath, Settings
from oath_sim.settings import Pose as Pose


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value,)


def _for_each_joint(name: str, values: tuple[Any, ...], robot: RobotModel) -> tuple[Any, ...]:
    count = len(robot.hand.joints)
    if len(values) not in (1, count):
        raise ValueError(f"{name} has {len(values)} numbers; give one, or one for each of the hand's {count} joints")
    return values * (count // len(values))


PerHandJoint = (Field(min_length=1), BeforeValidator(_listed))  # the cell repeats a single number
PerArmJoint = Annotated[tuple[PositiveFloat, ...], Field(min_length=6, max_length=6)]


class Physics(Settings):
    """The verification world's simulator."""

    rate: PositiveInt = Field(default=960, multiple_of=30, le=30_000)  # Hz
    integrator: Literal["implicitfast", "discrete"] = "implicitfast"
    impratio: PositiveFloat = 10.0
    solref: tuple[PositiveFloat, PositiveFloat] = (0.008, 1.0)
    solimp: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (0.95, 0.99, 0.001)
    friction: PositiveFloat = 1.0
    torsional_friction: NonNegativeFloat = 0.005


class Servos(Settings):
    """Position servos: N m/rad, N m s/rad and N m. The hand's figures are for its MIT_V2 mode."""

    arm_kp: PerArmJoint = (40_000, 40_000, 40_000, 4_000, 4_000, 4_000)
    arm_kd: PerArmJoint = (800, 800, 800, 80, 80, 80)
    hand_kp: PositiveFloat = 2.0
    hand_kd: PositiveFloat = 0.04
    hand_torque: Annotated[tuple[PositiveFloat, ...], *PerHandJoint] = ()  # the cell fills in the hand's rating

    @property
    def kp(self) -> np.ndarray:
        return np.array([*self.arm_kp, *[self.hand_kp] * len(self.hand_torque)])

    @property
    def kd(self) -> np.ndarray:
        return np.array([*self.arm_kd, *[self.hand_kd] * len(self.hand_torque)])


class Motion(Settings):
    """Limits that a trajectory's commands keep."""

    arm_speed: float = Field(default=1.5, gt=0, lt=math.pi)  # rad/s
    arm_acceleration: PositiveFloat = 5.0  # rad/s^2
    object_acceleration: PositiveFloat = 1.5  # m/s^2 along each axis
    hold: float = Field(default=0.5, ge=0.1, le=10)  # seconds at the end


class Forces(Settings):
    """Newtons of summed normal force that the robot may sustain."""

    table: PositiveFloat = 20.0
    object: PositiveFloat = 100.0


class Placement(Settings):
    """Where the demonstration goes on the table."""

    x: float  # the object's mesh origin in the table's frame, metres
    y: float
    yaw: float | None = None  # degrees by which the demonstration is turned about z; None picks the best


class Residuals(Settings):
    """How well each measurement of `oath-calibrate` fitted; None where it was never taken."""

    hand: float | None = None  # rad between two readings of the flat hand, the largest
    mount: float | None = None  # metres, root mean square
    table: float | None = None
    latency: float | None = None  # rad between the measured arm and its delayed targets, root mean square


class Calibration(Settings):
    """What was measured on the cell."""

    table: Pose = (0, 0, 0, 1, 0, 0, 0)  # in the base frame; its z = 0 plane is the table top
    mount: Pose = ()  # the hand's root in the flange's frame; the cell fills in the hand's own
    # device angle = sign * model angle + offset
    hand_signs: Annotated[tuple[Literal[-1, 1], ...], *PerHandJoint] = (1,)
    hand_offsets: Annotated[tuple[float, ...], *PerHandJoint] = (0.0,)
    latency: float = Field(default=0.0, ge=-0.5, le=0.5)  # seconds by which the arm trails the hand
    revision: int = Field(default=0, ge=0)  # counts the runs of `oath-calibrate`
    residuals: Residuals = Residuals()

    @property
    def geometry_id(self) -> str:
        """Names the part of the calibration that shapes a trajectory. The rest is applied while playing."""
        figures = np.round([*self.table, *self.mount], 6) + 0.0  # adding zero turns -0.0 into 0.0
        return hashlib.sha256(figures.tobytes()).hexdigest()[:12]


class Cell(Settings):
    """The defaults are the verification world."""

    format_version: Literal[1] = 1
    robot: RobotChoice = RobotChoice()
    physics: Physics = Physics()
    servos: Servos = Field(default=Servos(), validate_default=True)
    motion: Motion = Motion()
    forces: Forces = Forces()
    calibration: Calibration = Field(default=Calibration(), validate_default=True)
    placement: Placement | None = None  # None chooses one for each clip
    hand_model: FilePath | None = None  # the vendor's MJCF, for its meshes in place of our hulls
    obstacles: tuple[Obstacle, ...] = ()
    cameras: Cameras = ()  # for the videos of a data set
    visuals: tuple[FilePath, ...] = ()  # vendors' URDF files, whose visual meshes those show
    trackers: LiveTrackers = ()  # for requests and feedback on the robot

    @field_validator("servos")
    @classmethod
    def _sized_servos(cls, servos: Servos, info: ValidationInfo) -> Servos:
        if "robot" not in info.data:  # its own error is the one to report
            return servos
        robot = info.data["robot"].described()
        torque = servos.hand_torque or tuple(robot.joint_torque[HAND].tolist())
        return servos.model_copy(update={"hand_torque": _for_each_joint("hand_torque", torque, robot)})

    @field_validator("calibration")
    @classmethod
    def _sized_calibration(cls, calibration: Calibration, info: ValidationInfo) -> Calibration:
        if "robot" not in info.data:
            return calibration
        robot = info.data["robot"].described()
        sized = {key: _for_each_joint(key, getattr(calibration, key), robot) for key in ("hand_signs", "hand_offsets")}
        return calibration.model_copy(update={**sized, "mount": calibration.mount or robot.hand.mount})

    @field_validator("obstacles", mode="before")
    @classmethod
    def _listed_obstacles(cls, given: Any) -> Any:
        if not isinstance(given, list | tuple | None):
            raise ValueError("must be a list, with a dash before each obstacle")
        if len(given or ()) > MAX_OBSTACLES:
            raise ValueError(f"lists {len(given or ())}; the limit is {MAX_OBSTACLES}")
        return given or ()

    @field_validator("obstacles")
    @classmethod
    def _beside_the_robot(cls, obstacles: tuple[Obstacle, ...], info: ValidationInfo) -> tuple[Obstacle, ...]:
        if obstacles and "robot" in info.data:
            from oath_sim.scene.obstacles.bodies import through_base  # few of the programs that read a cell need MuJoCo

            check_names(obstacles, robot := info.data["robot"].described())
            if obstacle := through_base(obstacles, robot.arm.links[1].origin[2]):
                raise ValueError(f"'{obstacle.name}' passes through the robot's base, which stands at the origin")
        return obstacles

    @property
    def torque(self) -> np.ndarray:
        """(J,) N m that each servo may exert."""
        return np.array([*robot_of(self).joint_torque[ARM], *self.servos.hand_torque])

    def replace(self, **changes: Any) -> Self:
        """A checked copy. With another robot, what was only filled in from the old hand comes from the new one."""
        if "robot" in changes:
            plain = Cell(robot=self.robot)
            changes = {
                "servos": _stated(self.servos, plain.servos),
                "calibration": _stated(self.calibration, plain.calibration),
                **changes,
            }
        return super().replace(**changes)


def robot_of(cell: Cell) -> RobotModel:
    return cell.robot.described()


def _stated(group: Settings, plain: Settings) -> dict[str, Any]:
    """What differs from `plain`, with a number that all of the hand's joints share given once."""
    stated = {key: value for key, value in group if value != getattr(plain, key)}
    lists = {key: value for key, value in stated.items() if key.startswith("hand_") and isinstance(value, tuple)}
    return stated | {key: value[:1] for key, value in lists.items() if len(set(value)) == 1}


def cell_fingerprint(cell: Cell) -> str:
    """The robot counts as it is described, which covers the meshes that its files only name. Trackers do not."""
    hulls = [link.hulls for link in vendor_hand(cell.hand_model).values()] if cell.hand_model else None
    stated = {**dict(cell), "robot": robot_of(cell), "hand_model": hulls}
    stated["obstacles"] = [(obstacle.name, repr(obstacle.geometry)) for obstacle in cell.obstacles]
    del stated["trackers"]
    stated["visuals"] = list(map(str, cell.visuals))
    return fingerprint(stated)
