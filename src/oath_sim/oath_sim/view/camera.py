"""Pictures of a trajectory, drawn by MuJoCo without a display."""

import atexit
import os
import sys
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from typing import Any

import mujoco
import numpy as np
from scipy.ndimage import gaussian_filter

from oath_sim.errors import OathError
from oath_sim.formats.trajectory import Trajectory
from oath_sim.view.framing import ELEVATION, FIELD_OF_VIEW, viewpoint
from oath_sim.view.layers import (
    CONTACT_RADIUS,
    LAYER_NAMES,
    LINE_RADIUS,
    Layers,
    Solid,
    scene_layers,
    solids,
)
from oath_sim.view.palette import COLOURS

_SPARE_GEOMS = 500  # for the person's hand and the contacts
_PENUMBRA = 0.006  # of a picture's height
_OPACITY = {"human": (0.7, 0.35), "contacts": (1.0, 0.5)}  # where it is in sight, and where it is hidden


@dataclass(frozen=True)
class Shot:
    """What a picture shows."""

    size: tuple[int, int] = (640, 480)  # width and height in pixels
    layers: Collection[str] = LAYER_NAMES
    camera: str = "grasp"  # "grasp" frames the whole motion, "hand" follows the object, "cell" shows all the arm
    azimuth: float = 0.0  # degrees by which the camera walks round from where it would stand
    labels: bool = True  # write the time, the failure and a colour key on a rendering
    obstacles: bool = True

    def shows(self, layer: str) -> bool:
        return self.obstacles if layer == "obstacles" else layer in self.layers


def pictures(trajectory: Trajectory, rows: Iterable[int], shot: Shot) -> Iterator[np.ndarray]:
    """(height, width, 3) bytes for each row."""
    layers = scene_layers(trajectory)
    shown = [solid for solid in solids(trajectory, layers) if shot.shows(solid.layer)]
    view, paths = viewpoint(layers, shot.camera, shot.size[0] / shot.size[1], shot.azimuth), layers.paths()
    model = stage(shown, shot, view.centres.mean(axis=0))
    scene = mujoco.MjvScene(model, len(shown) + sum(map(len, paths.values())) + _SPARE_GEOMS)
    data, camera = mujoco.MjData(model), mujoco.MjvCamera()
    camera.distance, camera.azimuth, camera.elevation = view.distance, view.azimuth, ELEVATION
    with closing(Canvas(model, shot.size)) as canvas:
        for row in rows:
            for index, solid in enumerate(shown):
                data.mocap_pos[index], data.mocap_quat[index] = solid.poses[row, :3], solid.poses[row, 3:]
            mujoco.mj_forward(model, data)
            camera.lookat = view.centres[row]
            mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, camera, mujoco.mjtCatBit.mjCAT_ALL, scene)
            for geom in scene.geoms[: scene.ngeom]:
                if (solid := shown[geom.objid]).layer in ("table", "reference", "obstacles"):
                    geom.category = mujoco.mjtCatBit.mjCAT_DECOR  # casts no shadow
                if solid.layer == "obstacles":
                    geom.rgba = solid.colour()
            if "path" in shot.layers:
                for name, segments in paths.items():
                    _add_rods(scene, segments, LINE_RADIUS, name)
            picture = _with_soft_shadows(canvas, scene)
            nearest = canvas.depth()
            # These lie within hand and object, so each is laid over the picture, and shines through.
            for layer, add in (("human", _add_human), ("contacts", _add_contacts)):
                scene.ngeom = 0
                if layer in shot.layers:
                    add(scene, layers, row)
                if scene.ngeom:
                    marks, depth = canvas.colours(scene, sky=False), canvas.depth()
                    drawn = depth < 1
                    opacity = np.where(depth <= nearest, *_OPACITY[layer])[drawn, None]
                    picture[drawn] = (1 - opacity) * picture[drawn] + opacity * marks[drawn]
            yield picture


def _with_soft_shadows(canvas: "Canvas", scene: mujoco.MjvScene) -> np.ndarray:
    """A shadow map has hard, stepped edges. So the share of light that it takes is blurred."""
    pictures = []
    for scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] in (True, False):
        pictures.append(canvas.colours(scene))
    shaded, lit = (each.sum(axis=2, dtype=np.float32) + 1 for each in pictures)
    share = gaussian_filter(shaded / lit, _PENUMBRA * len(lit), truncate=2)
    return (pictures[1] * share[..., None].clip(max=1)).round().astype(np.uint8)


@cache
def _gl_context(process: int, thread: int) -> Any:
    """In software on Linux, unless `MUJOCO_GL` names another way. It is kept, since each compiles its shaders anew."""
    if sys.platform == "linux" and not os.environ.get("MUJOCO_GL"):
        from mujoco.osmesa import GLContext
    else:
        from mujoco import GLContext
    atexit.register((context := GLContext(1, 1)).free)  # its destructor would run after its library has gone
    return context


class Canvas:
    """An off-screen buffer."""

    def __init__(self, model: mujoco.MjModel, size: tuple[int, int]) -> None:
        try:
            self.gl = _gl_context(os.getpid(), threading.get_ident())
            self.gl.make_current()
            self.context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
        except (ImportError, AttributeError, RuntimeError, OSError, mujoco.FatalError) as error:
            raise OathError(f"cannot draw: install libosmesa6, or set MUJOCO_GL=egl ({error})") from error
        self.frame = mujoco.MjrRect(0, 0, *size)

    def colours(self, scene: mujoco.MjvScene, sky: bool = True) -> np.ndarray:
        """(height, width, 3) bytes."""
        self.gl.make_current()
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self.context)  # several may be open
        scene.flags[mujoco.mjtRndFlag.mjRND_SKYBOX] = sky
        picture = np.empty((self.frame.height, self.frame.width, 3), np.uint8)
        mujoco.mjr_render(self.frame, scene, self.context)
        mujoco.mjr_readPixels(picture, None, self.frame, self.context)
        return picture[::-1].copy()

    def depth(self, scene: mujoco.MjvScene | None = None) -> np.ndarray:
        """The depth buffer, from 0 at the near plane to 1 at the far one: of `scene`, or else of the last picture."""
        if scene:
            self.colours(scene, sky=False)
        depth = np.empty((self.frame.height, self.frame.width), np.float32)
        mujoco.mjr_readPixels(None, depth, self.frame, self.context)
        return depth[::-1]

    def limit_mipmaps(self, texture: int, levels: int) -> None:
        from OpenGL import GL  # only once the context has chosen the platform

        GL.glBindTexture(GL.GL_TEXTURE_2D, int(self.context.texture[texture]))
        GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MAX_LEVEL, levels)

    def close(self) -> None:
        self.gl.make_current()
        self.context.free()


def stage(shown: list[Solid], shot: Shot, centre: np.ndarray) -> mujoco.MjModel:
    """A model with no physics, only a body to move for each solid."""
    spec = mujoco.MjSpec()
    spec.stat.extent, spec.stat.center = 1.0, (0, 0, 0)
    look = spec.visual
    look.map.znear, look.map.zfar = 0.05, 20
    look.global_.offwidth, look.global_.offheight, look.global_.fovy = *shot.size, FIELD_OF_VIEW
    look.quality.shadowsize, look.quality.numslices, look.quality.numstacks = 2048, 10, 6
    look.headlight.ambient, look.headlight.diffuse, look.headlight.specular = [0.6] * 3, [0.4] * 3, [0.1] * 3
    spec.add_texture(
        type=mujoco.mjtTexture.mjTEXTURE_SKYBOX,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_FLAT,
        rgb1=(0.97, 0.98, 1),
        rgb2=(0.97, 0.98, 1),
        width=8,
        height=48,
    )
    above = (centre[0] / 2 - 0.4, centre[1] / 2 - 0.2, 2)  # shadows fall within a metre of where it points
    spec.worldbody.add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, pos=above, dir=(0.2, 0.1, -1), diffuse=[0.2] * 3
    )
    for index, solid in enumerate(shown):
        mesh = spec.add_mesh(name=str(index), inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL, smoothnormal=True)
        mesh.uservert, mesh.userface = solid.mesh.vertices.ravel(), solid.mesh.faces.ravel()
        spec.worldbody.add_body(mocap=True).add_geom(
            type=mujoco.mjtGeom.mjGEOM_MESH,
            meshname=mesh.name,
            rgba=COLOURS[solid.paint],
            contype=0,
            conaffinity=0,
        )
    return spec.compile()


def _add_human(scene: mujoco.MjvScene, layers: Layers, row: int) -> None:
    _add_rods(scene, *layers.human_skin(row), "human")


def _add_contacts(scene: mujoco.MjvScene, layers: Layers, row: int) -> None:
    _add_rods(scene, layers.contact_errors(row)[:, [1, 1]], CONTACT_RADIUS, "contacts")
    _add_rods(scene, layers.contact_errors(row), LINE_RADIUS, "contact_error")


def _add_rods(scene: mujoco.MjvScene, segments: np.ndarray, radii: float | np.ndarray, colour: str) -> None:
    for (start, end), radius in zip(segments, np.broadcast_to(radii, len(segments)), strict=True):
        geom, kind = scene.geoms[scene.ngeom], mujoco.mjtGeom.mjGEOM_CAPSULE
        scene.ngeom += 1
        mujoco.mjv_initGeom(geom, kind, np.zeros(3), np.zeros(3), np.eye(3).ravel(), np.array(COLOURS[colour], "f"))
        mujoco.mjv_connector(geom, kind, radius, start, end)
        if np.array_equal(start, end):
            geom.type, geom.size[:] = mujoco.mjtGeom.mjGEOM_SPHERE, radius
        geom.category, geom.emission = mujoco.mjtCatBit.mjCAT_DECOR, 0.3
