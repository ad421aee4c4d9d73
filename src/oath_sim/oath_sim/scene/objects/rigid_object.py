"""A rigid object as the simulator sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import trimesh
from scipy.spatial import ConvexHull

from oath_sim.geometry import apply, cross, turn_angles
from oath_sim.scene.objects.labels import object_labels

_LEVER = 0.08  # metres of a path that a radian of turn counts as


@dataclass(frozen=True)
class Note:
    """A fault of an input: one that was repaired, or a warning."""

    text: str
    repaired: bool


@dataclass(frozen=True, eq=False)
class RigidObject:
    """All lengths are metres in the mesh's frame."""

    name: str
    mass: float  # kg
    vertices: np.ndarray  # (V, 3) of the mesh, for display
    faces: np.ndarray  # (F, 3)
    parts: tuple[np.ndarray, ...]  # the vertices of each convex part, for collisions
    friction: float | None = None  # None takes the cell's, here and in the two limits
    max_force: float | None = None  # newtons that the robot may press on it with
    max_table_force: float | None = None  # and on the table while it handles it
    notes: tuple[Note, ...] = ()  # on its mesh's file; a reference keeps them among its findings
    texture: bytes = b""  # its own colours, as `robot/textures.py` bakes them; empty if its mesh has none

    @cached_property
    def solid(self) -> trimesh.Trimesh:
        """The convex parts as one mesh of uniform density. Unlike the user's mesh, it is always closed."""
        corners = np.concatenate([_hull_triangles(part) for part in self.parts]).reshape(-1, 3)
        solid = trimesh.Trimesh(corners, np.arange(len(corners)).reshape(-1, 3), process=False)
        solid.density = self.mass / solid.volume
        return solid

    @cached_property
    def hull(self) -> trimesh.Trimesh:
        return trimesh.convex.convex_hull(np.concatenate(self.parts))

    @cached_property
    def centre(self) -> np.ndarray:
        """The centre of mass."""
        return np.array(self.solid.center_mass)

    def lowest(self, frames: np.ndarray) -> np.ndarray:
        """(...,) the height of its lowest point at transforms (..., 4, 4)."""
        return (frames[..., 2, :3] @ self.hull.vertices.T).min(axis=-1) + frames[..., 2, 3]

    def centres(self, frames: np.ndarray) -> np.ndarray:
        """(..., 3) its centre of mass at transforms (..., 4, 4)."""
        return apply(frames, self.centre[None])[..., 0, :]

    def steps(self, frames: np.ndarray) -> np.ndarray:
        """(N - 1,) metres from each of its transforms (N, 4, 4) to the next, with its turning counted in."""
        return np.linalg.norm(np.diff(self.centres(frames), axis=0), axis=1) + _LEVER * turn_angles(
            frames[1:], frames[:-1]
        )

    def simple_parts(self, share: float) -> tuple[np.ndarray, ...]:
        """Its convex hull if it fills that `share` of it, which is quicker to collide, and otherwise its parts."""
        return (np.array(self.hull.vertices),) if self.solid.volume >= share * self.hull.volume else self.parts

    def surface_points(self, count: int) -> np.ndarray:
        """(count, 3) points spread over the mesh, the same on every call."""
        if count not in self._samples:
            self._samples[count] = np.asarray(trimesh.sample.sample_surface(self._mesh, count, seed=0)[0])
        return self._samples[count].copy()

    @cached_property
    def _samples(self) -> dict[int, np.ndarray]:
        return {}

    @cached_property
    def _mesh(self) -> trimesh.Trimesh:
        return trimesh.Trimesh(self.vertices, self.faces, process=False)


@dataclass(frozen=True, eq=False)
class PlacedObject:
    """An object that stands still beside the one that is handled."""

    obj: RigidObject
    frame: np.ndarray  # (4, 4)
    label: str = ""  # names it in messages

    def moved(self, by: np.ndarray) -> "PlacedObject":
        return PlacedObject(self.obj, by @ self.frame, self.label)


def labels_of(objects: Sequence[RigidObject]) -> list[str]:
    return object_labels([obj.name for obj in objects])


def centres_of(objects: Sequence[RigidObject], frames: np.ndarray) -> np.ndarray:
    """(..., K, 3) their centres of mass at transforms (..., K, 4, 4)."""
    return np.matvec(frames[..., :3, :3], [obj.centre for obj in objects]) + frames[..., :3, 3]


def _hull_triangles(points: np.ndarray) -> np.ndarray:
    """(F, 3, 3) wound to face outward. trimesh takes five times as long, to mend what no integral depends on."""
    hull = ConvexHull(points)
    triangles = hull.points[hull.simplices]
    normals = cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    inward = np.vecdot(normals, hull.equations[:, :3]) < 0
    triangles[inward] = triangles[inward, ::-1]
    return triangles
