"""The cameras of a cell, from which a data set gets its videos. They have no body, and change no trajectory."""

import re
from collections import Counter
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from oath_sim.geometry import to_transform, transform
from oath_sim.settings import Pose, Settings

MAX_CAMERAS = 8

Point = Annotated[tuple[Annotated[float, Field(ge=-10, le=10)], ...], Field(min_length=3, max_length=3)]
Side = Annotated[int, Field(ge=16, le=4096, multiple_of=2)]  # a video's colours are stored for pairs of pixels


class CellCamera(Settings):
    """A pinhole camera, given by `pose`, or by `position` and `look_at`."""

    name: str
    mount: Literal["fixed", "wrist"] = "fixed"  # whether what follows is in the base frame or in the flange's
    pose: Pose | None = None  # of the optical frame, as in ROS and OpenCV: x right, y down, z ahead
    position: Point | None = None
    look_at: Point | None = None
    size: tuple[Side, Side] = (320, 240)  # width and height in pixels
    fov: float = Field(default=58.0, ge=5, le=150)  # degrees from the picture's top to its bottom
    kind: Literal["colour", "depth", "mask"] = "colour"
    vary: bool = True  # whether its pose and what it sees look different in each episode

    @field_validator("name")
    @classmethod
    def _plain(cls, name: str) -> str:
        if not re.fullmatch("[A-Za-z0-9_-]{1,64}", name):
            raise ValueError("names a folder of videos, so it takes only letters, digits, _ and -")
        return name

    @model_validator(mode="after")
    def _placed_once(self) -> Self:
        if bool(self.pose) == bool(self.position) or bool(self.position) != bool(self.look_at):
            raise ValueError(f"'{self.name}' needs either a pose, or a position and a point to look_at")
        if self.position and np.allclose(self.position, self.look_at or (), atol=1e-6):
            raise ValueError(f"'{self.name}' looks at its own position")
        return self

    @property
    def frame(self) -> np.ndarray:
        """(4, 4) the optical frame in its mount's. With `look_at` that one's z is up, or its x if z is dead ahead."""
        if self.pose:
            return to_transform(self.pose)
        ahead = np.subtract(self.look_at or (), self.position or ())
        right = np.cross(ahead, [0, 0, 1] if np.hypot(*ahead[:2]) > 1e-6 else [1, 0, 0])
        axes = np.column_stack([right, np.cross(ahead, right), ahead])
        return transform(axes / np.linalg.norm(axes, axis=0), self.position or ())


def _listed(given: Any) -> Any:
    if not isinstance(given, list | tuple | None):
        raise ValueError("must be a list, with a dash before each camera")
    return given or ()


def _distinct(cameras: tuple[CellCamera, ...]) -> tuple[CellCamera, ...]:
    for name, count in Counter(camera.name.lower() for camera in cameras).items():
        if count > 1:
            raise ValueError(f"the name '{name}' stands twice")
    return cameras


Cameras = Annotated[
    tuple[CellCamera, ...], Field(max_length=MAX_CAMERAS), BeforeValidator(_listed), AfterValidator(_distinct)
]
