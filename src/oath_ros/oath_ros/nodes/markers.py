"""A trajectory's layers as RViz markers, all in the fixed frame so that they need no TF."""

import hashlib
import unicodedata
from dataclasses import replace
from typing import Any

import numpy as np
import trimesh
from geometry_msgs.msg import Pose, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from oath_ros.messages.plain import header, point_message, pose_message
from oath_sim.files import atomic_path, cache_dir
from oath_sim.formats.trajectory import Trajectory
from oath_sim.scene.cell import robot_of
from oath_sim.scene.index import object_body
from oath_sim.view.layers import CONTACT_RADIUS, LINE_RADIUS, TABLE_SIZE, LinkPoser, Solid, scene_layers, solids
from oath_sim.view.palette import COLOURS, Colour
from oath_sim.view.timeline import timeline_of

_NAMESPACES = {"human": "human_hand"}  # of the layers that have another name in RViz
_WHITE = (1.0, 1.0, 1.0, 1.0)  # RGBA of labels
_FAINT = 0.3  # the opacity of an object at its start
_LETTERS = 0.03  # metres, the height of a label
_ABOVE_BASE = np.array([0.0, 0.0, 0.9])  # metres


class Markers:
    def __init__(self, trajectory: Trajectory) -> None:
        self.layers, self._robot = scene_layers(trajectory), robot_of(trajectory.cell)
        self._timeline, self._poser = timeline_of(trajectory), LinkPoser(trajectory.cell)
        everything = solids(trajectory, self.layers)
        self._solids = [solid for solid in everything if solid.layer not in ("table", "obstacles")]
        self._meshes = _meshes(self._solids)
        self._obstacles = _meshes([solid for solid in everything if solid.layer == "obstacles"])

    def scene(self) -> MarkerArray:
        """What does not move. `object_start` is where the operator places each object."""
        layers = self.layers
        table = _marker("table", Marker.CUBE, COLOURS["table"], TABLE_SIZE, pose=pose_message(layers.table_pose))
        objects = [solid for solid in self._solids if solid.layer == "object"]
        starts = _meshes([replace(solid, layer="object_start") for solid in objects])
        for marker in starts:
            marker.color.a = _FAINT
        path = _lines("object_path", layers.paths()["path"], COLOURS["path"], LINE_RADIUS)
        above = np.array([0, 0, layers.object_radius + _LETTERS])
        places = [(text, at + above) for text, at in layers.places.items()]
        places += [(name, top + np.array([0, 0, _LETTERS])) for name, top in layers.obstacle_tops.items()]
        labels = [_text("labels", text, at, index) for index, (text, at) in enumerate(places)]
        return MarkerArray(markers=[table, path, *starts, *labels, *self._obstacles])

    def motion(self, row: int, joints: np.ndarray | None = None, object_poses: Any = ()) -> MarkerArray:
        """One row. Measured `joints` and `object_poses` (K, 7) replace the simulated ones and their contacts."""
        layers, live = self.layers, {}
        if joints is not None:
            live = {
                ("robot", link.name): pose for link, pose in zip(self._robot.links, self._poser(joints), strict=True)
            }
        live |= {("object", object_body(number)): pose for number, pose in enumerate(object_poses)}
        for solid, marker in zip(self._solids, self._meshes, strict=True):
            marker.pose = pose_message(live.get((solid.layer, solid.name), solid.poses[row]))
        errors, time = layers.contact_errors(row)[: 0 if live else None], row * layers.dt
        status = "as measured" if live else f"preview, {time:.1f} s, {self._timeline.at(time).name}"
        return MarkerArray(
            markers=[
                *self._meshes,
                _dots("contacts", errors[:, 1], COLOURS["contacts"], CONTACT_RADIUS),
                _lines("contact_errors", errors, COLOURS["contact_error"], LINE_RADIUS),
                _text("status", f"{self._robot.name}\n{status}", _ABOVE_BASE),
            ]
        )


def cleared(markers: MarkerArray) -> MarkerArray:
    """`markers` after an order to drop those of an earlier trajectory, whose robot may have had more links."""
    return MarkerArray(markers=[Marker(header=header(0), action=Marker.DELETEALL), *markers.markers])


def _meshes(shown: list[Solid]) -> list[Marker]:
    markers = []
    for index, solid in enumerate(shown):
        fields = {"id": index, "mesh_resource": _mesh_uri(solid.mesh), "pose": pose_message(solid.poses[0])}
        name = _NAMESPACES.get(solid.layer, solid.layer)
        markers.append(_marker(name, Marker.MESH_RESOURCE, solid.colour(), 1.0, **fields))
    return markers


def _text(name: str, text: str, point: np.ndarray, index: int = 0) -> Marker:
    """RViz takes the width of a space from the scale's x, and else makes it over half a metre. Its font is ASCII."""
    letters = "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    fields = {"text": letters.encode("ascii", "replace").decode(), "pose": Pose(position=point_message(point))}
    return _marker(name, Marker.TEXT_VIEW_FACING, _WHITE, (_LETTERS / 2, 0, _LETTERS), id=index, **fields)


def _lines(name: str, segments: np.ndarray, colour: Colour, radius: float) -> Marker:
    return _with_points(_marker(name, Marker.LINE_LIST, colour, (2 * radius, 0, 0)), segments)


def _dots(name: str, points: np.ndarray, colour: Colour, radius: float) -> Marker:
    return _with_points(_marker(name, Marker.SPHERE_LIST, colour, 2 * radius), points)


def _with_points(marker: Marker, points: np.ndarray) -> Marker:
    marker.points = [point_message(point) for point in points.reshape(-1, 3)]
    marker.action = Marker.ADD if marker.points else Marker.DELETE  # RViz complains of an empty list
    return marker


def _marker(name: str, kind: int, colour: Colour, size: Any, **fields: Any) -> Marker:
    """The stamp is zero, which RViz takes for the latest."""
    scale = Vector3(**dict(zip("xyz", np.broadcast_to(size, 3).astype(float).tolist(), strict=True)))
    rgba = ColorRGBA(**dict(zip("rgba", map(float, colour), strict=True)))
    return Marker(header=header(0), ns=name, type=kind, scale=scale, color=rgba, **fields)


def _mesh_uri(mesh: trimesh.Trimesh) -> str:
    """A file, because sending every triangle with every frame would be far too slow."""
    data = trimesh.exchange.stl.export_stl(mesh)
    path = cache_dir().absolute() / "preview" / f"{hashlib.sha256(data).hexdigest()[:20]}.stl"
    if not path.exists():
        with atomic_path(path) as scratch:
            scratch.write_bytes(data)
    return path.as_uri()
