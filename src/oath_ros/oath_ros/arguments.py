"""The launch arguments, which are also the nodes' parameters. Their defaults live here."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, ValidationInfo, field_validator

from oath_ros.devices.support import check_support
from oath_ros.emulator.faults import parse_fault
from oath_ros.emulator.remote import parse_nudge
from oath_ros.fault import Fault
from oath_ros.feedback.poses import in_base
from oath_ros.names import FRAME
from oath_ros.settings import Camera, Control, Hardware, HardwareSettings
from oath_ros.typed import typed_numbers
from oath_sim.errors import InputError
from oath_sim.motion.placement.given_poses import Measured
from oath_sim.outputs import TRAJECTORY, check_folder
from oath_sim.retarget.options import GRASPS, METHODS, Options
from oath_sim.scene.cell import Cell, Placement
from oath_sim.settings import Settings

_POSE = "X,Y,Z,QW,QX,QY,QZ"
_POSES = f"NAME={_POSE};NAME=..."


def add_pose(starts: Measured, key: str, pose: np.ndarray) -> None:
    """For the object of that name or number."""
    if starts.setdefault(key, pose) is not pose:
        raise InputError("poses", f"has '{key}' twice; objects of one name go by their numbers")


class Arguments(Settings):
    demo: Path | None = Field(default=None, description="A demonstration file; without one, a built-in demonstration")
    example: str | None = Field(
        default=None, pattern=r"^\w+$", description="can, box, bottle, place, pour or pour_into"
    )
    objects: Path | None = Field(default=None, description="The folder of meshes")
    trajectory: Path | None = Field(default=None, description="Play this saved result, without retargeting")
    out: Path | None = Field(default=None, description="A folder in which to save the retargeted trajectory")
    cell: Path | None = Field(default=None, description="The cell file")
    method: str = Field(default=Options.method, description=", ".join(METHODS))
    grasp: str = Field(default=Options.grasp, description="shown, or any to allow other grasps than the person's")
    seed: int = Field(default=Options.seed, ge=0, lt=2**32, description="The same seed gives the same result")
    policy: Path | None = Field(default=None, description="Weights to roll out, or the word shipped (the default)")
    budget: float = Field(default=Options.budget, ge=0, allow_inf_nan=True, description="Of the fall-backs, in replays")
    placement: str | None = Field(default=None, description="X,Y or X,Y,YAW on the table, in metres and degrees")
    object_pose: str | None = Field(default=None, description=f"{_POSE} of the first object's mesh in the base frame")
    poses: str | None = Field(default=None, description=f"{_POSES}: the same for objects by name or number")
    goal_pose: str | None = Field(default=None, description="The same for the last set-down")
    mirror: bool = Field(default=False, description="Mirror a recording of the other hand")
    mass: PositiveFloat | None = Field(default=None, description="The object's mass in kg")
    friction: PositiveFloat | None = Field(default=None, description="The object's friction")
    hand_model: Path | None = Field(default=None, description="The vendor's MJCF of the hand")
    hardware: Hardware = Field(default="sim", description="sim, emulated, real or ros2_control")
    hardware_config: Path | None = Field(default=None, description="The hardware configuration file")
    arm_address: str | None = Field(default=None, description="The real arm's address")
    hand_address: str | None = Field(default=None, description="The real hand's address")
    confirm: bool = Field(default=True, description="Wait for the operator before each trial on hardware")
    control: Control = Field(
        default="open_loop",
        description="feedback corrects the motion by a tracker's poses; external plays the targets of your own node",
    )
    speed: float = Field(default=1.0, ge=0.01, le=1, description="Below 1 for a slow rehearsal")
    trials: NonNegativeInt = Field(default=1, description="How often to play; 0 only waits for requests")
    put_back: bool = Field(default=True, description="false ends a lift with the object in the hand")
    record: Path | None = Field(default=None, description="A folder that gets one bag for each trial")
    rviz: bool = Field(default=False, description="Start the preview")
    fault: str | None = Field(default=None, description="NAME@SECONDS, to inject into emulated hardware")
    nudge: str | None = Field(default=None, description="X,Y or X,Y,YAW by which the emulator misplaces each object")
    keep_running: bool = Field(default=False, description="Wait for requests after the last trial")

    @field_validator("method", "grasp")
    @classmethod
    def _known(cls, choice: str, info: ValidationInfo) -> str:
        if choice not in (known := METHODS if info.field_name == "method" else GRASPS):
            raise ValueError(f"must be one of {', '.join(known)}")
        return choice

    @classmethod
    def given(cls, values: Mapping[str, Any]) -> "Arguments":
        """An empty value takes the default. The tilde in `name:=~/file`, which a shell may leave, is expanded."""
        arguments = cls.parse({name: value for name, value in values.items() if value != ""}, "launch arguments")
        paths = {name: value.expanduser() for name, value in arguments if isinstance(value, Path)}
        return arguments.model_copy(update=paths)

    @property
    def saved(self) -> Path | None:
        """Where the retargeted trajectory goes."""
        return self.out and self.out / (self.demo.name if self.demo else f"{self.example or 'example'}.npz")

    @property
    def serves(self) -> bool:
        """Whether the nodes stay up for requests."""
        return self.keep_running or not self.trials

    @property
    def names_task(self) -> bool:
        """Whether the launch has a task of its own, be it the first built-in one."""
        poses = self.object_pose, self.poses, self.goal_pose
        return any((self.trials, self.demo, self.example, self.trajectory, self.out, *poses))

    @property
    def names_cell(self) -> bool:
        return any((self.cell, self.placement, self.hand_model))

    def load_poses(self) -> tuple[Measured, np.ndarray | None]:
        """The objects' and the goal's."""

        def read(text: str, name: str) -> np.ndarray:
            try:
                return in_base(FRAME, typed_numbers(text, name, (7,), _POSE), Camera())
            except Fault as fault:
                raise InputError(name, fault.detail) from fault

        starts: Measured = {0: read(self.object_pose, "object_pose")} if self.object_pose else {}
        for entry in filter(str.strip, (self.poses or "").split(";")):
            key, _, numbers = map(str.strip, entry.partition("="))
            if not (key and numbers) or "=" in numbers:
                raise InputError("poses", f"takes {_POSES}, not {entry!r:.80}")
            add_pose(starts, key, read(numbers, f"poses: {key}"))
        return starts, read(self.goal_pose, "goal_pose") if self.goal_pose else None

    def load_cell(self) -> Cell:
        cell = Cell.load(self.cell)
        if self.hand_model:
            cell = cell.replace(hand_model=self.hand_model.absolute())
        if self.placement:
            numbers = typed_numbers(self.placement, "placement", (2, 3), "X,Y or X,Y,YAW")
            spot = Placement.parse(dict(zip(("x", "y", "yaw"), numbers, strict=False)), "placement")
            cell = cell.replace(placement=spot)
        return cell

    def load_hardware(self) -> HardwareSettings:
        settings = HardwareSettings.load(self.hardware_config).at(self.arm_address, self.hand_address)
        if self.hardware == "real" and not (settings.arm.address and settings.hand.address):
            raise InputError("hardware:=real", "needs arm_address:= and hand_address:=, or both in hardware_config:=")
        return settings

    def check(self) -> None:
        """Refuse what does not go together, wrong settings and outputs that are taken, before any process starts."""
        retargeting = "demo example objects out policy placement mirror mass friction hand_model".split()  # noqa: SIM905
        real, of_tracker = self.hardware not in ("sim", "emulated"), (self.fault or "").startswith("tracker_")
        conflicts = [
            (real and not self.confirm, "confirm:=false", "is refused for real hardware"),
            (self.demo and not self.objects, "demo", "needs objects:=DIR, the folder of meshes"),
            (self.objects and not (self.demo or self.serves), "objects", "needs demo:=CLIP"),
            (self.demo and self.example, "example", "names a built-in demonstration, so it does not go with demo:="),
            (self.fault and self.hardware != "emulated", "fault", "needs hardware:=emulated"),
            (self.nudge and self.hardware != "emulated", "nudge", "needs hardware:=emulated"),
            (of_tracker and self.control == "open_loop", "fault", "is the tracker's, so it needs control:=feedback"),
            (self.placement and self.object_pose, "object_pose", "does not go with placement:="),
            (self.placement and self.poses, "poses", "does not go with placement:="),
            *(
                (not self.names_task and getattr(self, name), name, "concerns the launch's own task, and it has none")
                for name in ("mirror", "mass", "friction")
            ),
            *(
                (self.trajectory and getattr(self, name), name, "concerns retargeting, which trajectory:= skips")
                for name in retargeting
            ),
        ]
        for wrong, source, cause in conflicts:
            if wrong:
                raise InputError(source, cause)
        if self.saved:
            TRAJECTORY.check(self.saved)
        if self.record:
            check_folder(self.record)
        if self.fault:
            parse_fault(self.fault)
        if self.nudge:
            parse_nudge(self.nudge)
        self.load_poses()
        check_support(self.hardware, self.load_cell(), self.load_hardware())
