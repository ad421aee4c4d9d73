"""Pictures of a trajectory, drawn by MuJoCo without a display."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass

import mujoco
import numpy as np
from scipy.ndimage import gaussian_filter

from oath_sim.formats.trajectory import Trajectory
from oath_sim.view.canvas import Canvas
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
from oath_sim.view.looks import Look
from oath_sim.view.palette import COLOURS
from oath_sim.view.render_model import add_mesh, empty_spec

_SPARE_GEOMS = 500  # for the contacts
_SKY = Look().background
_PENUMBRA = 0.006  # of a picture's height
_OPACITY = {"human": (0.8, 0.45), "contacts": (1.0, 0.5)}  # where it is in sight, and where it is hidden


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
    model = _lit_model(shown, shot.size, view.centres.mean(axis=0))
    scene = mujoco.MjvScene(model, len(shown) + sum(map(len, paths.values())) + _SPARE_GEOMS)
    data, camera = mujoco.MjData(model), mujoco.MjvCamera()
    camera.distance, camera.azimuth, camera.elevation = view.distance, view.azimuth, ELEVATION
    with closing(Canvas(model, shot.size)) as canvas:
        for row in rows:
            for index, solid in enumerate(shown):
                data.mocap_pos[index], data.mocap_quat[index] = solid.poses[row, :3], solid.poses[row, 3:]
            mujoco.mj_forward(model, data)
            camera.lookat = view.centres[row]
            _fill(scene, model, data, camera, human=False)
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
            if "human" in shot.layers:
                _fill(scene, model, data, camera, human=True)
                _lay_over(picture, nearest, canvas, scene, _OPACITY["human"])
            if "contacts" in shot.layers and layers.contact_flag[row].any():
                scene.ngeom = 0
                _add_contacts(scene, layers, row)
                _lay_over(picture, nearest, canvas, scene, _OPACITY["contacts"])
            yield picture


def _fill(
    scene: mujoco.MjvScene, model: mujoco.MjModel, data: mujoco.MjData, camera: mujoco.MjvCamera, *, human: bool
) -> None:
    """With the person's hand alone, or with every other solid."""
    options = mujoco.MjvOption()
    options.geomgroup[:2] = not human, human
    mujoco.mjv_updateScene(model, data, options, None, camera, mujoco.mjtCatBit.mjCAT_ALL, scene)


def _lay_over(
    picture: np.ndarray, nearest: np.ndarray, canvas: Canvas, scene: mujoco.MjvScene, opacities: tuple[float, float]
) -> None:
    """Blend the scene into a picture whose depths are `nearest`."""
    on_sky, on_black, depth = canvas.colours(scene), canvas.colours(scene, sky=False), canvas.depth()
    # The sky shows in a pixel as far as the scene leaves it free, which keeps the outline smooth.
    covered = 1 - (on_sky[..., 2] - on_black[..., 2].astype(np.float32)) / _SKY[0, 0, 2]
    drawn = covered > 0
    opacity = np.where(depth <= nearest, *opacities)[drawn, None]
    blend = (1 - opacity * covered[drawn, None]) * picture[drawn] + opacity * on_black[drawn]
    picture[drawn] = blend.round().clip(0, 255)


def _with_soft_shadows(canvas: Canvas, scene: mujoco.MjvScene) -> np.ndarray:
    """A shadow map has hard, stepped edges. So the share of light that it takes is blurred."""
    pictures = []
    for scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] in (True, False):
        pictures.append(canvas.colours(scene))
    shaded, lit = (each.sum(axis=2, dtype=np.float32) + 1 for each in pictures)
    share = gaussian_filter(shaded / lit, _PENUMBRA * len(lit), truncate=2)
    return (pictures[1] * share[..., None].clip(max=1)).round().astype(np.uint8)


def _lit_model(shown: list[Solid], size: tuple[int, int], centre: np.ndarray) -> mujoco.MjModel:
    spec = empty_spec(size, FIELD_OF_VIEW, _SKY)
    look = spec.visual
    look.quality.shadowsize, look.quality.numslices, look.quality.numstacks = 2048, 10, 6
    look.headlight.ambient, look.headlight.diffuse, look.headlight.specular = [0.6] * 3, [0.4] * 3, [0.1] * 3
    above = (centre[0] / 2 - 0.4, centre[1] / 2 - 0.2, 2)  # shadows fall within a metre of where it points
    spec.worldbody.add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, pos=above, dir=(0.2, 0.1, -1), diffuse=[0.2] * 3
    )
    for index, solid in enumerate(shown):
        add_mesh(spec, str(index), solid.mesh, COLOURS[solid.paint]).group = int(solid.layer == "human")
    return spec.compile()


def _add_contacts(scene: mujoco.MjvScene, layers: Layers, row: int) -> None:
    _add_rods(scene, layers.contact_errors(row)[:, [1, 1]], CONTACT_RADIUS, "contacts")
    _add_rods(scene, layers.contact_errors(row), LINE_RADIUS, "contact_error")


def _add_rods(scene: mujoco.MjvScene, segments: np.ndarray, radius: float, colour: str) -> None:
    for start, end in segments:
        geom, kind = scene.geoms[scene.ngeom], mujoco.mjtGeom.mjGEOM_CAPSULE
        scene.ngeom += 1
        mujoco.mjv_initGeom(geom, kind, np.zeros(3), np.zeros(3), np.eye(3).ravel(), np.array(COLOURS[colour], "f"))
        mujoco.mjv_connector(geom, kind, radius, start, end)
        if np.array_equal(start, end):
            geom.type, geom.size[:] = mujoco.mjtGeom.mjGEOM_SPHERE, radius
        geom.category, geom.emission = mujoco.mjtCatBit.mjCAT_DECOR, 0.3
