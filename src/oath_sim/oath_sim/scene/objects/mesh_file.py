"""An object's mesh, checked and made ready for the simulator."""

import gc
from pathlib import Path

import numpy as np
import trimesh

from oath_sim.errors import InputError
from oath_sim.robot.meshes import MAX_FACES as MAX_FACES
from oath_sim.robot.meshes import MESH_SUFFIXES as MESH_SUFFIXES
from oath_sim.robot.meshes import parse_mesh
from oath_sim.scene.objects.decomposition import has_volume
from oath_sim.scene.objects.mesh_repair import TOLERANCE, right_side_out, simplified, without_specks
from oath_sim.scene.objects.mesh_repair import WORKING_FACES as WORKING_FACES
from oath_sim.scene.objects.rigid_object import Note

SIZES = (0.005, 1.0)  # metres along the longest side
_LID = 0.05  # of a mesh's area; a larger hole may be a vessel's opening
_LARGE = 100_000  # faces
# Formats that scanners and CAD programs write and we do not read.
UNREAD_MESHES = (
    *(".usdz", ".usd", ".usda", ".usdc", ".fbx", ".gltf", ".dae", ".3mf", ".3ds", ".off", ".blend"),
    *(".step", ".stp", ".iges", ".igs"),
)


def read_mesh(path: Path) -> trimesh.Trimesh:
    """All the file's parts as one mesh in metres, which need not be closed."""
    return checked_mesh(parse_object_mesh(path), path, "it seems to be in millimetres or centimetres")


def parse_object_mesh(path: Path) -> trimesh.Trimesh:
    """In the file's own units."""
    if path.is_file() and path.suffix.lower() not in MESH_SUFFIXES:
        raise unread_mesh(path)
    return parse_mesh(path)


def unread_mesh(path: Path) -> InputError:
    name = path.suffix[1:].upper() or "a file without a suffix"
    return InputError(path, f"is {name}, a format that oath does not read; export the mesh as OBJ, STL, PLY or GLB")


def checked_mesh(mesh: trimesh.Trimesh, path: Path, too_large: str) -> trimesh.Trimesh:
    """`too_large` is the likely cause of that."""
    size = (mesh if mesh.extents.max() <= SIZES[1] else without_specks(mesh)[0]).extents.max()
    if not SIZES[0] <= size <= SIZES[1]:
        hint = f"; {too_large}" if size > SIZES[1] else ""
        raise InputError(path, f"is {size:.3g} m long, outside {SIZES[0]:g} to {SIZES[1]:g} m{hint}")
    if not has_volume(mesh.vertices):
        raise InputError(path, "is flat, so it has no volume to hold")
    return mesh


def working_mesh(mesh: trimesh.Trimesh, notes: list[Note] | None = None) -> trimesh.Trimesh:
    """Without specks, with few faces, holes capped and faces pointing outward. `notes` gets what a user should know."""
    notes = [] if notes is None else notes
    mesh, turned = right_side_out(mesh)
    if turned:
        notes.append(Note(f"{turned} of the mesh's bodies {'were' if turned > 1 else 'was'} inside out", True))
    mesh, specks = without_specks(mesh)
    if specks:
        notes.append(Note(f"{specks} loose speck{'s were' if specks > 1 else ' was'} left out of the mesh", True))
    if len(mesh.faces) > _LARGE:  # let go of its cached edges and the parser's leavings, which refer to themselves
        mesh = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
        gc.collect()
    mesh, moved = simplified(mesh)
    if moved > TOLERANCE:
        failure = f"the mesh could not be simplified within {TOLERANCE * 1000:g} mm"
        cure = f"smooth it, or bring it under {WORKING_FACES:,} faces yourself"
        notes.append(Note(f"{failure}: its surface moved by up to {moved * 1000:.1f} mm; {cure}", False))
    if not mesh.is_volume:
        area, mesh = mesh.area, _capped(mesh)
        if (lids := mesh.area - area) > _LID * area:
            hollow = "a cup needs walls with a thickness to stay hollow"
            notes.append(Note(f"the mesh is open, and was closed over {lids * 1e4:.0f} cm²; {hollow}", True))
        mesh.fix_normals(multibody=mesh.is_watertight)
    return mesh


def _capped(mesh: trimesh.Trimesh) -> trimesh.Trimesh:
    """Close each hole with a fan. CoACD would take a scan without a bottom for a thin shell, and need minutes."""
    rim = mesh.edges[trimesh.grouping.group_rows(mesh.edges_sorted, require_count=1)].reshape(-1, 2)
    vertices, faces = [np.array(mesh.vertices)], [np.array(mesh.faces)]
    for index, hole in enumerate(trimesh.graph.connected_components(rim)):
        edges = rim[np.isin(rim[:, 0], hole)]
        vertices.append(mesh.vertices[hole].mean(axis=0, keepdims=True))
        faces.append(np.column_stack([edges[:, ::-1], np.full(len(edges), len(mesh.vertices) + index)]))
    return trimesh.Trimesh(np.concatenate(vertices), np.concatenate(faces))
