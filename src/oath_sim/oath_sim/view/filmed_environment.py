"""The environment of a folder of episodes, with the pictures of its cameras."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from oath_sim.datasets.environment import EpisodeEnvironment, Observation
from oath_sim.datasets.features import IMAGES
from oath_sim.errors import InputError, OathError
from oath_sim.scene.cameras import CellCamera
from oath_sim.signals import RATE
from oath_sim.view.filming import CameraView, overview_camera

ENVIRONMENT_ID = "oath_sim/Episodes-v0"


class FilmedEnvironment(EpisodeEnvironment):
    """It draws nothing until a camera or `render` asks."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": RATE}  # noqa: RUF012

    def __init__(
        self, episodes: str | Path, cameras: bool | Iterable[CellCamera] = False, render_mode: str | None = None
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise InputError("render_mode", f"is {render_mode!r}, and the only one is 'rgb_array'")
        given = tuple(cameras) if isinstance(cameras, Iterable) else ()
        super().__init__(episodes, filmed=cameras is True or bool(given))
        self._cameras, self.render_mode = self.cell.cameras if cameras is True else given, render_mode
        if cameras is True and not self._cameras:
            raise InputError(episodes, "was generated in a cell without `cameras`; give those of another cell")
        for camera in self._cameras:
            self.observation_space[IMAGES + camera.name] = gym.spaces.Box(0, 255, (*camera.size[::-1], 3), np.uint8)
        self._views: dict[CellCamera | None, CameraView] = {}  # None is the overview

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observation, dict]:
        self.close()
        return super().reset(seed=seed, options=options)

    def render(self) -> Any:
        """(240, 320, 3) bytes of the whole task, or None without a `render_mode`."""
        if self.render_mode and not hasattr(self, "world"):
            raise OathError("the environment needs a reset before it can be rendered")
        return self._picture(None) if self.render_mode else None

    def close(self) -> None:
        while self._views:
            self._views.popitem()[1].close()

    def _observe(self, forces: np.ndarray) -> Observation:
        return super()._observe(forces) | {IMAGES + camera.name: self._picture(camera) for camera in self._cameras}

    def _picture(self, camera: CellCamera | None) -> np.ndarray:
        start, world = self.start, self.world
        if camera not in self._views:
            source, placed = self.starts.trajectory(start.episode), camera or overview_camera(start.reference)
            self._views[camera] = CameraView(source, placed, start.look if camera else None)
        return self._views[camera].picture(world.joint_pos[-1], world.object_poses[-1])


def make_env(
    episodes: str | Path, cameras: bool | Iterable[CellCamera] = False, *, render_mode: str | None = None
) -> FilmedEnvironment:
    """A Gymnasium environment for the task and ranges of a folder from `oath generate`.

    `cameras` are none, those of the episodes' cell, or the given ones, as for the data set that a policy learned from.
    """
    cameras = tuple(cameras) if isinstance(cameras, Iterable) else bool(cameras)
    environment = FilmedEnvironment(episodes, cameras, render_mode)
    arguments = {"episodes": str(episodes), "cameras": cameras, "render_mode": render_mode}
    environment.spec = replace(gym.spec(ENVIRONMENT_ID), kwargs=arguments)
    return environment


gym.register(ENVIRONMENT_ID, f"{__name__}:{FilmedEnvironment.__name__}")
