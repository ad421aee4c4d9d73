"""Domain randomization of pictures: the light, table, background and colours of one episode, and its cameras' poses."""

import colorsys
import zlib
from dataclasses import dataclass, field

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from oath_sim.geometry import transform
from oath_sim.scene.cameras import CellCamera
from oath_sim.view.palette import COLOURS, Colour

_MISPLACED = {"fixed": (0.02, 1.5), "wrist": (0.003, 1.0)}  # metres and degrees either way, on each axis
_HUE = 0.06  # of the colour wheel, either way, so that a scene's objects stay apart
_PATTERN = 128  # pixels along a side


def _flat(colour: Colour) -> np.ndarray:
    return np.full((2, 2, 3), np.multiply(colour[:3], 255)).round().astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Look:
    """The defaults are the plain one, which varies nothing."""

    seed: int | None = None
    light: tuple[float, ...] = (0.2, 0.1, -1.0)  # its direction
    light_colour: tuple[float, ...] = (0.45, 0.45, 0.45)
    ambient: float = 0.55
    table: np.ndarray = field(default_factory=lambda: _flat(COLOURS["table"]))  # (S, S, 3) bytes
    background: np.ndarray = field(default_factory=lambda: _flat((0.97, 0.98, 1.0)))

    def colour(self, paint: str, textured: bool) -> Colour:
        """For what has that name in `COLOURS`. On a texture it is a tint."""
        plain = (1.0, 1.0, 1.0) if textured else COLOURS[paint][:3]
        if self.seed is None:
            return (*plain, 1.0)
        random = np.random.default_rng([self.seed, zlib.crc32(paint.encode())])
        if textured:
            return (*random.uniform(0.85, 1, 3).tolist(), 1.0)
        hue, saturation, value = np.array(colorsys.rgb_to_hsv(*plain)) * [1, *random.uniform(0.6, 1.2, 2)]
        return (*colorsys.hsv_to_rgb((hue + random.uniform(-_HUE, _HUE)) % 1, min(saturation, 1), min(value, 1)), 1.0)

    def frame(self, camera: CellCamera) -> np.ndarray:
        """(4, 4) in its mount's. Cameras of one pose are misplaced alike, as a depth camera's two are."""
        if self.seed is None:
            return camera.frame
        place = zlib.crc32(f"{camera.mount} {(camera.frame.round(3) + 0).tolist()}".encode())
        shift, turn = np.random.default_rng([self.seed, place]).uniform(-1, 1, (2, 3))
        metres, degrees = _MISPLACED[camera.mount]
        return camera.frame @ transform(Rotation.from_rotvec(degrees * turn, degrees=True).as_matrix(), metres * shift)


def drawn_look(seed: int) -> Look:
    random = np.random.default_rng(seed)
    light = (*random.uniform(-0.7, 0.7, 2).tolist(), -1.0)
    colour = random.uniform(0.3, 0.7) * random.uniform(0.8, 1, 3)
    return Look(seed, light, tuple(colour.tolist()), random.uniform(0.3, 0.6), _pattern(random), _pattern(random))


def _pattern(random: np.random.Generator) -> np.ndarray:
    """Value noise between two near colours, from blotches to a grain as of wood."""
    base = np.array(colorsys.hsv_to_rgb(random.random(), random.uniform(0, 0.5), random.uniform(0.35, 0.95)))
    noise = Image.fromarray(random.integers(0, 256, 2 ** random.integers(2, 8, 2), np.uint8))
    share = np.asarray(noise.resize((_PATTERN, _PATTERN), Image.Resampling.BICUBIC))[..., None] / 255 - 0.5
    return (255 * base * (1 + share * random.uniform(0, 0.4) * random.uniform(0.7, 1, 3))).clip(0, 255).astype(np.uint8)
