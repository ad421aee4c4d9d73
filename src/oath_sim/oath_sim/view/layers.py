"""What there is to see of a trajectory. The browser viewer, the video and the RViz preview all draw this."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

import mujoco
import numpy as np
import trimesh
from scipy.spatial import ConvexHull

from oath_sim.formats.trajectory import Trajectory
from oath_sim.geometry import apply, to_pose, to_transform
from oath_sim.reference.departures import path_name
from oath_sim.reference.reference import Reference
from oath_sim.robot.links import Shape
from oath_sim.robot.meshes import shape_mesh
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.scene.index import object_body
from oath_sim.scene.objects.rigid_object import centres_of
from oath_sim.scene.obstacles.obstacle import Obstacle
from oath_sim.scene.world import verification_model
from oath_sim.signals import interpolate
from oath_sim.verdict.between_objects import LEFT_ALONE
from oath_sim.view.human_surface import human_surface
from oath_sim.view.meshes import inset, link_meshes, shaded
from oath_sim.view.palette import COLOURS, SEE_THROUGH, VEIL, Colour, ColourKey, colour_key
from oath_sim.view.places import labelled_places
from oath_sim.view.wording import object_titles

LAYER_NAMES = ("robot", "object", "table", "reference", "human", "path", "contacts")
SWITCHES = (*LAYER_NAMES, "obstacles", "labels")  # all that a user can hide
TABLE_SIZE = (3.0, 3.0, 0.04)
CONTACT_RADIUS = 0.005  # metres
LINE_RADIUS = 0.0015  # metres
_GHOST_INSET = {"arm": 0.008, "hand": 0.002, "object": 0.002}  # metres
_STEP = 0.002  # metres along a path between the points that are drawn


@dataclass(frozen=True, eq=False)
class Layers:
    """N rows, `dt` apart, of L links, K objects and S slots. Metres in the base frame; poses are x y z qw qx qy qz."""

    dt: float
    hand_links: slice  # of the L links
    arm_hulls: tuple[np.ndarray, ...]  # (P, 4) the planes round each link before those, in its own frame
    link_pose: np.ndarray  # (N, L, 7) in the verification world
    object_poses: np.ndarray  # (N, K, 7) likewise
    object_radii: np.ndarray  # (K,) about their centres of mass
    handled: np.ndarray  # (N,) the number of the object that the contacts are with
    reference_link_pose: np.ndarray  # (N, L, 7): the ghost
    reference_object_poses: np.ndarray  # (N, K, 7)
    shown_centres: np.ndarray  # (M, K, 3) of mass in the recording, or in the reference of a file that holds none
    replayed_centres: np.ndarray  # (N, K, 3)
    focus: np.ndarray  # (N, 3) the handled object's of those, which goes evenly to the next one's between grasps
    places: dict[str, np.ndarray]  # (3,) by their labels: where each object starts, is set down, ends and is lost
    obstacles: tuple[Obstacle, ...]
    table_pose: np.ndarray  # (7,) of the centre of a box of `TABLE_SIZE`
    human_points: np.ndarray  # (N, 21, 3)
    contact_flag: np.ndarray  # (N, S) bool
    contact_on_object: np.ndarray  # (N, S, 3) where each slot should touch
    contact_on_link: np.ndarray  # (N, S, 3) the point that should be there; the error runs from it to the other

    def __len__(self) -> int:
        return len(self.link_pose)

    @property
    def object_pose(self) -> np.ndarray:
        """(N, 7) the first object's."""
        return self.object_poses[:, 0]

    @property
    def object_radius(self) -> float:
        """The largest of those that are handled."""
        return float(self.object_radii[self.handled].max())

    @property
    def moving(self) -> list[int]:
        """The numbers of the objects whose paths are drawn: those that are handled, or leave their places."""
        both = self.shown_centres, self.replayed_centres
        furthest = np.max([np.linalg.norm(each - each[0], axis=2).max(axis=0) for each in both], axis=0)
        return np.union1d(self.handled, np.flatnonzero(furthest > LEFT_ALONE)).tolist()

    @property
    def obstacle_tops(self) -> dict[str, np.ndarray]:
        """(3,) by their names, for labels."""
        return {obstacle.name: _top(obstacle) for obstacle in self.obstacles}

    def contact_errors(self, row: int) -> np.ndarray:
        """(active slots, 2, 3) line segments, from the link to the object."""
        return np.stack([self.contact_on_link[row], self.contact_on_object[row]], axis=1)[self.contact_flag[row]]

    def paths(self) -> dict[str, np.ndarray]:
        """(segments, 2, 3) by their names in `COLOURS`."""
        both = {"path": self.shown_centres, "replayed_path": self.replayed_centres}
        return {name: np.vstack([_line(each[:, number]) for number in self.moving]) for name, each in both.items()}


@dataclass(frozen=True, eq=False)
class Solid:
    """A mesh that moves rigidly."""

    layer: str
    name: str
    mesh: trimesh.Trimesh  # in its own frame
    paint: str  # its name in `COLOURS`
    poses: np.ndarray  # (N, 7)

    def colour(self, shown: Collection[str] = LAYER_NAMES) -> Colour:
        """Among the layers that are `shown`, where nothing can be drawn through a solid."""
        colour = COLOURS[self.paint]
        if self.paint in ("obstacle", "human"):
            return (*colour[:3], VEIL)
        return (*colour[:3], SEE_THROUGH) if self.paint == "hand" and "human" in shown else colour


def scene_layers(trajectory: Trajectory) -> Layers:
    """The whole demonstration, without the way back."""
    reference, grasp, cell = trajectory.reference, trajectory.grasp, trajectory.cell
    robot, links, objects = robot_of(cell), link_poses(cell, grasp.joint_pos), reference.objects
    names = [link.name for link in robot.links]
    slots = to_transform(links[:, [names.index(name) for name in robot.hand.slots]])
    below_top = apply(to_transform(cell.calibration.table), np.array([[0, 0, -TABLE_SIZE[2] / 2]]))[0]
    frames = to_transform(grasp.object_poses)
    shown = centres_of(objects, to_transform((reference.recording or reference).object_poses))
    replayed = centres_of(objects, frames)
    return Layers(
        dt=trajectory.dt,
        hand_links=slice(len(robot.arm.links), None),
        arm_hulls=tuple(_planes(link.shapes) for link in robot.arm.links),
        link_pose=links,
        object_poses=grasp.object_poses,
        object_radii=np.array([np.linalg.norm(obj.vertices - obj.centre, axis=1).max() for obj in objects]),
        handled=reference.handled_at,
        reference_link_pose=link_poses(cell, reference.joint_pos),
        reference_object_poses=reference.object_poses,
        shown_centres=shown,
        replayed_centres=replayed,
        focus=_focus(reference, replayed),
        places=labelled_places(trajectory, shown, replayed),
        obstacles=cell.obstacles,
        table_pose=np.concatenate([below_top, cell.calibration.table[3:]]),
        human_points=reference.human_hand,
        contact_flag=reference.contacts.flag.astype(bool),
        contact_on_object=apply(reference.of_handled(frames), reference.contacts.object_point),
        contact_on_link=apply(slots, reference.contacts.link_point[:, :, None])[:, :, 0],
    )


def key_of(trajectory: Trajectory) -> ColourKey:
    reference = trajectory.reference
    return colour_key(path_name(reference), bool(trajectory.cell.obstacles), object_titles(reference.objects))


class LinkPoser:
    """Forward kinematics of all the robot's links."""

    def __init__(self, cell: Cell) -> None:
        self._model = verification_model(cell.replace(hand_model=None))
        self._data, self._coupling = mujoco.MjData(self._model), robot_of(cell).coupling
        self._bodies = [self._model.body(link.name).id for link in robot_of(cell).links]

    def __call__(self, joint_pos: np.ndarray) -> np.ndarray:
        """(L, 7) for joint angles (J,)."""
        self._data.qpos = self._coupling.angles(joint_pos)
        mujoco.mj_kinematics(self._model, self._data)
        return np.hstack([self._data.xpos[self._bodies], self._data.xquat[self._bodies]])


def link_poses(cell: Cell, joint_pos: np.ndarray) -> np.ndarray:
    """(N, L, 7) for joint angles (N, J)."""
    return np.array(list(map(LinkPoser(cell), joint_pos)))


def solids(trajectory: Trajectory, layers: Layers) -> list[Solid]:
    """The meshes of every layer but the paths and the contacts. An object's has its body's name."""
    meshes = link_meshes(trajectory.cell)
    table = shaded(trimesh.creation.box(TABLE_SIZE))
    result = [Solid("table", "top", table, "table", np.tile(layers.table_pose, (len(layers), 1)))]
    for obstacle in trajectory.cell.obstacles:
        poses = np.tile(to_pose(to_transform(obstacle.pose)), (len(layers), 1))
        result.append(Solid("obstacles", obstacle.name, shaded(obstacle.surface()), "obstacle", poses))

    def add(layer: str, name: str, mesh: trimesh.Trimesh, paint: str, poses: np.ndarray, meant: np.ndarray) -> None:
        result.append(Solid(layer, name, mesh := shaded(mesh), paint, poses))
        result.append(
            Solid(
                "reference", name, inset(mesh, _GHOST_INSET[layer if layer == "object" else paint]), "reference", meant
            )
        )

    for number, obj in enumerate(trajectory.reference.objects):
        mesh, name = trimesh.Trimesh(obj.vertices, obj.faces, process=False), object_body(number)
        add("object", name, mesh, name, layers.object_poses[:, number], layers.reference_object_poses[:, number])
    for index, link in enumerate(robot_of(trajectory.cell).links):
        if link.name in meshes:
            both = layers.link_pose[:, index], layers.reference_link_pose[:, index]
            add("robot", link.name, meshes[link.name], "arm" if index < layers.hand_links.start else "hand", *both)
    for number, (mesh, poses) in enumerate(human_surface(layers.human_points)):
        result.append(Solid("human", str(number), mesh, "human", poses))
    return result


@cache
def _planes(shapes: tuple[Shape, ...]) -> np.ndarray:
    return ConvexHull(np.vstack([shape_mesh(shape).vertices for shape in shapes])).equations


def _top(obstacle: Obstacle) -> np.ndarray:
    points = apply(to_transform(obstacle.pose), obstacle.surface().vertices)
    return np.r_[(points.min(axis=0) + points.max(axis=0))[:2] / 2, points[:, 2].max()]


def _focus(reference: Reference, replayed: np.ndarray) -> np.ndarray:
    rows = np.unique(np.concatenate([np.arange(grasp.start, grasp.end + 1) for grasp in reference.grasps]))
    return interpolate(np.arange(len(replayed)), rows, reference.of_handled(replayed)[rows])


def _line(points: np.ndarray) -> np.ndarray:
    """(segments, 2, 3) without the points at which nothing moves."""
    along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))]
    kept = points[[*np.unique(along // _STEP, return_index=True)[1], -1]]
    return np.stack([kept[:-1], kept[1:]], axis=1)
