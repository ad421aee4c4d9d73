"""What the cell's cameras see: the robot, the objects and their surroundings, with no marks."""

from collections.abc import Iterator
from contextlib import closing

import mujoco
import numpy as np

from oath_sim.formats.trajectory import Trajectory
from oath_sim.geometry import to_transform
from oath_sim.reference.reference import Reference
from oath_sim.robot.textures import BLOCK, atlas_layout
from oath_sim.scene.cameras import CellCamera
from oath_sim.scene.cell import robot_of
from oath_sim.scene.objects.rigid_object import centres_of
from oath_sim.view.canvas import Canvas
from oath_sim.view.film_set import TABLE, Prop, props_of, set_model
from oath_sim.view.layers import LinkPoser
from oath_sim.view.looks import Look, drawn_look
from oath_sim.view.render_model import CLIPPING

_SHADE = 0.0004  # metres above the table at which shadows lie
_FLAT = 0.001  # the share of a prop's height that its shadow keeps, so that it has normals
_MASK_STEP = 20  # grey levels from one number of a mask to the next
_MOST_DEPTH = 4095  # mm
_ROOM = 0.25  # metres round the objects' paths that an overview shows, for the hand
_OVERVIEW = (0.85, 0.5, 0.65)  # the way from the task to such a camera: away from the base, sideways and up


class CameraView:
    """One camera's pictures of a trajectory's robot and objects, at any poses.

    Shadows are planar: each prop is drawn again, flattened onto the table along the light.
    """

    def __init__(self, trajectory: Trajectory, camera: CellCamera, look_seed: int | None = None) -> None:
        """Without a `look_seed`, nothing is varied."""
        cell, robot, self._kind = trajectory.cell, robot_of(trajectory.cell), camera.kind
        look = drawn_look(look_seed) if camera.vary and look_seed is not None else Look()
        props, self._obstacles = props_of(trajectory)
        self._model = model = set_model(props, cell.calibration.table, camera, look)
        self._data, self._scene = mujoco.MjData(model), mujoco.MjvScene(model, 2 * model.ngeom)
        self._places, self._numbers = [prop.place for prop in props], np.array([0, TABLE, *(p.number for p in props)])
        self._frame, self._links = look.frame(camera), LinkPoser(cell)
        self._mount = None if camera.mount == "fixed" else [link.name for link in robot.links].index(robot.arm.flange)
        self._canvas = Canvas(model, camera.size)
        self._keep_cells_apart(props)

        mujoco.mj_forward(model, self._data)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(model, self._data, mujoco.MjvOption(), None, mujoco.MjvCamera(), everything, self._scene)
        if self._kind == "colour":
            mujoco.mjv_addGeoms(model, self._data, mujoco.MjvOption(), mujoco.MjvPerturb(), everything, self._scene)
            self._paint_shadows(look)
        for flag in (mujoco.mjtRndFlag.mjRND_SEGMENT, mujoco.mjtRndFlag.mjRND_IDCOLOR):
            self._scene.flags[flag] = self._kind == "mask"
        self._geoms = [(geom.pos, geom.mat) for geom in self._scene.geoms[: self._scene.ngeom]]
        table, light = to_transform(cell.calibration.table), np.array(look.light)
        self._flatten = np.eye(3) - (1 - _FLAT) * np.outer(light, table[:3, 2]) / (light @ table[:3, 2])
        self._floor = table[:3, 3] + _SHADE * table[:3, 2]

    def picture(self, joint_pos: np.ndarray, object_poses: np.ndarray) -> np.ndarray:
        """(height, width, 3) bytes, at joint angles (J,) and the objects' poses (K, 7)."""
        data, poses = self._data, np.vstack([self._links(joint_pos), object_poses, self._obstacles])
        data.mocap_pos, data.mocap_quat = poses[self._places, :3], poses[self._places, 3:]
        mujoco.mj_kinematics(self._model, data)
        places, turns = data.geom_xpos, data.geom_xmat.reshape(-1, 3, 3)
        places = np.vstack([places, self._floor + (places - self._floor) @ self._flatten.T])
        for (pos, mat), place, turn in zip(self._geoms, places, [*turns, *self._flatten @ turns], strict=False):
            pos[:], mat[:] = place, turn
        frame = self._frame if self._mount is None else to_transform(poses[self._mount]) @ self._frame
        for eye in self._scene.camera:
            eye.pos, eye.forward, eye.up = frame[:3, 3], frame[:3, 2], -frame[:3, 1]
        if self._kind == "depth":
            return _depth_picture(self._canvas.depth(self._scene))
        picture = self._canvas.colours(self._scene, sky=self._kind == "colour")
        if self._kind == "mask":
            numbers = self._numbers[picture[..., 0] + 256 * picture[..., 1].astype(int)]
            return np.repeat(_MASK_STEP * numbers[..., None], 3, axis=2).astype(np.uint8)
        return picture

    def close(self) -> None:
        self._canvas.close()

    def _paint_shadows(self, look: Look) -> None:
        """As the table is by the ambient light alone. The table's own is left out."""
        lit = look.ambient - np.multiply(look.light_colour, look.light[2] / np.linalg.norm(look.light))
        shade = look.table.mean(axis=(0, 1)) / 255 * look.ambient / lit
        for geom in self._scene.geoms[self._model.ngeom : self._scene.ngeom]:
            geom.rgba[:3], geom.matid, geom.texid, geom.specular = shade, -1, -1, 0
        self._scene.geoms[self._model.ngeom].type = mujoco.mjtGeom.mjGEOM_NONE

    def _keep_cells_apart(self, props: list[Prop]) -> None:
        """A coarser mipmap would mix the colours of faces that only the atlas has side by side."""
        for index, prop in enumerate(props):
            if prop.texture:
                levels = (atlas_layout(len(prop.mesh.faces))[1] // BLOCK).bit_length() - 1
                self._canvas.limit_mipmaps(self._model.texture(str(index)).id, levels)


def _depth_picture(buffer: np.ndarray) -> np.ndarray:
    """Millimetres along the optical axis are 16 times red plus green over 16, and zero where there is nothing."""
    near, far = CLIPPING
    depth = np.rint(1000 * near / (1 - buffer.astype(float) * (1 - near / far))).astype(int)
    coarse, fine = np.divmod(depth * (depth <= _MOST_DEPTH), 16)
    return np.stack([coarse, 16 * fine, coarse], axis=2).astype(np.uint8)


def film(trajectory: Trajectory, camera: CellCamera, look_seed: int | None = None) -> Iterator[np.ndarray]:
    """(height, width, 3) bytes for each row."""
    leg = trajectory.grasp
    with closing(CameraView(trajectory, camera, look_seed)) as view:
        yield from map(view.picture, leg.joint_pos, leg.object_poses)


def overview_camera(reference: Reference) -> CellCamera:
    """One that faces the arm across the task, and sees all of the objects' paths."""
    points = centres_of(reference.objects, to_transform(reference.object_poses)).reshape(-1, 3)
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    way = complex(*_OVERVIEW[:2]) * np.exp(1j * np.arctan2(middle[1], middle[0]))
    position = middle + 1.2 * (np.linalg.norm(points - middle, axis=1).max() + _ROOM) * np.array(
        [way.real, way.imag, _OVERVIEW[2]]
    )
    return CellCamera(name="overview", position=tuple(position.tolist()), look_at=tuple(middle.tolist()))
