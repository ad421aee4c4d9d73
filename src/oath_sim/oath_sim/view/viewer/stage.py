"""A clip's layers as viser's scene."""

from typing import Any

import numpy as np
import viser

from oath_sim.view.framing import FIELD_OF_VIEW, gaze, viewpoint
from oath_sim.view.layers import CONTACT_RADIUS, LINE_RADIUS, SWITCHES, TABLE_SIZE, Layers, Solid
from oath_sim.view.palette import COLOURS, as_bytes
from oath_sim.view.viewer.clips import LoadedClip

_ASPECT = 0.7  # of what the panel leaves of a window


def aim(camera: Any, layers: Layers) -> None:
    view = viewpoint(layers, "grasp", _ASPECT)
    camera.position, camera.look_at = view.centres[0] - view.distance * gaze(view.azimuth), view.centres[0]
    camera.fov = np.radians(FIELD_OF_VIEW)


class Stage:
    def __init__(self, scene: viser.SceneApi) -> None:
        self._scene = scene
        self._groups: dict[str, viser.FrameHandle] = {}

    def clear(self) -> None:
        while self._groups:
            self._groups.popitem()[1].remove()

    def build(self, clip: LoadedClip) -> None:
        scene, layers = self._scene, clip.layers
        self._layers, self._row, self._shown = layers, -1, set[str]()
        self._groups = {name: scene.add_frame(f"/{name}", show_axes=False, visible=False) for name in SWITCHES}
        self._solids = [(self._add_solid(index, solid), solid) for index, solid in enumerate(clip.solids)]
        above = layers.table_pose[:3] + np.array([0, 0, TABLE_SIZE[2] / 2 + 0.0005])
        scene.add_grid("/table/grid", *TABLE_SIZE[:2], cell_size=0.1, position=above, wxyz=layers.table_pose[3:])
        for name, segments in layers.paths().items():
            self._add_lines(f"/path/{name}", name, LINE_RADIUS).points = segments.astype(np.float32)
        labels = [
            scene.add_label(f"/labels/{index}", text, position=position, anchor="center-left", font_screen_scale=0.9)
            for index, (text, position) in enumerate([*layers.places.items(), *layers.obstacle_tops.items()])
        ]
        self._obstacle_labels = labels[len(layers.places) :]
        self._errors = self._add_lines("/contacts/errors", "contact_error", LINE_RADIUS)
        style: dict[str, Any] = {"point_size": CONTACT_RADIUS, "point_shape": "circle", "precision": "float32"}
        self._contacts = scene.add_point_cloud(
            "/contacts/points", np.zeros((1, 3)), as_bytes(COLOURS["contacts"]), **style
        )

    def show(self, names: set[str]) -> None:
        if names != self._shown:
            self._shown = names
            for name, group in self._groups.items():
                group.visible = name in names
            for label in self._obstacle_labels:
                label.visible = "obstacles" in names
            for handle, solid in self._solids:
                handle.opacity = opacity if (opacity := solid.colour(names)[3]) < 1 else None

    def draw(self, row: int) -> bool:
        """Return whether that changed the picture."""
        if row == self._row:
            return False
        self._row, errors = row, self._layers.contact_errors(row).astype(np.float32)
        for handle, solid in self._solids:
            handle.position, handle.wxyz = solid.poses[row, :3], solid.poses[row, 3:]
        self._errors.visible = self._contacts.visible = bool(len(errors))
        if len(errors):
            self._errors.points, self._contacts.points = errors, errors[:, 1]
        return True

    def _add_solid(self, index: int, solid: Solid) -> viser.MeshHandle:
        return self._scene.add_mesh_simple(
            f"/{solid.layer}/{index}",  # a link's name is the user's, and may hold a slash
            solid.mesh.vertices,
            solid.mesh.faces,
            color=as_bytes(solid.colour()),
            side="double" if solid.layer in ("object", "obstacles") else "front",  # a user's mesh may be open
        )

    def _add_lines(self, name: str, colour: str, radius: float) -> viser.LineSegmentsHandle:
        return self._scene.add_line_segments(name, np.zeros((1, 2, 3)), as_bytes(COLOURS[colour]), thickness=2 * radius)
