"""The robot's links as a camera sees them: the vendors' visual meshes where the cell names them, made quick to draw."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import trimesh

from oath_sim.robot.textures import SurfaceColours, baked
from oath_sim.robot.vendor.visuals import visual_files, visual_parts
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.view.meshes import link_meshes

_FACES = (300, 1200)  # of a small link and of a large one, at most
_SIZES = (0.05, 0.2)  # metres of those

Surface = tuple[trimesh.Trimesh, bytes]  # with its texture, which may be empty


@lru_cache(maxsize=2)
def link_surfaces(cell: Cell) -> dict[str, Surface]:
    """Each visible link's, in its own frame. A hand's description serves if all its visual meshes are there."""
    robot, described = robot_of(cell), cell.robot.hand_description
    surfaces = {name: (_coarse(mesh), b"") for name, mesh in link_meshes(cell).items()}
    paths = list(cell.visuals)
    if described and described.is_file() and not robot.hand.held and (files := visual_files(described)):
        paths[:0] = [described] * all(map(Path.is_file, files))
    for path in paths:
        surfaces |= _vendor_surfaces(path, tuple(link.name for link in robot.links))
    return surfaces


def _vendor_surfaces(path: Path, links: tuple[str, ...]) -> dict[str, Surface]:
    surfaces = {}
    for name, parts in visual_parts(path, links).items():
        mesh = _coarse(sum((trimesh.Trimesh(part.vertices, part.faces) for part in parts), trimesh.Trimesh()))
        colours = SurfaceColours(parts)
        surfaces[name] = mesh, baked(mesh.triangles, colours) if colours.painted else b""
    return surfaces


def _coarse(mesh: trimesh.Trimesh) -> trimesh.Trimesh:
    if len(mesh.faces) <= (most := round(np.interp(mesh.extents.max(), _SIZES, _FACES))):
        return mesh
    # The simplifier's thresholds are absolute, and suit millimetres.
    coarse = trimesh.Trimesh(1000 * mesh.vertices, mesh.faces).simplify_quadric_decimation(face_count=most)
    return trimesh.Trimesh(coarse.vertices / 1000, coarse.faces, process=False)
