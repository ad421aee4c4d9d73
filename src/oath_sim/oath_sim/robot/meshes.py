"""Triangle meshes: of a link's shapes, and from an OBJ, STL, PLY or GLB file as other programs write them."""

import io
import re
from pathlib import Path

import numpy as np
import trimesh

from oath_sim.errors import InputError
from oath_sim.files import check_size
from oath_sim.geometry import to_transform, transform
from oath_sim.robot.links import Box, Hull, Shape, Sphere

MESH_SUFFIXES = (".obj", ".stl", ".ply", ".glb")
MAX_MESH_BYTES = 160 * 2**20
MAX_FACES = 500_000

_FACE_MARKS = {".obj": (b"\nf ", b"\nf\t"), ".stl": (b"endfacet", b"ENDFACET")}
_STL_HEADER = 84  # bytes before the faces of a binary file, of which the last four count them
_STL_FACE = 50  # bytes of one face


def parse_mesh(path: Path) -> trimesh.Trimesh:
    """All the file's parts as one mesh, in the file's own units."""
    check_size(path, MAX_MESH_BYTES, "a mesh")
    suffix, content = path.suffix.lower(), path.read_bytes()
    if suffix in _FACE_MARKS:  # counting is much quicker than parsing
        _check_faces(path, sum(map(content.count, _FACE_MARKS[suffix])))
    stream = _plain_obj(path, content) if suffix == ".obj" else io.BytesIO(content)
    if suffix == ".stl":
        stream.truncate(_stl_length(path, content))
    try:
        loaded = trimesh.load_mesh(stream, file_type=suffix[1:], process=False, skip_materials=True)
        _check_faces(path, len(loaded.faces))
        finite = np.isfinite(loaded.vertices[loaded.faces]).all()
    except InputError:
        raise
    except Exception as error:  # each of trimesh's parsers fails in ways of its own
        raise InputError(path, f"is truncated, damaged or not {suffix[1:].upper()} ({error})") from error
    if not len(loaded.faces):
        raise InputError(path, "has no faces; it is empty, truncated or a point cloud")
    if not finite:
        raise InputError(path, "has vertices that are not finite")
    # This joins the seams that textures and STL leave.
    return trimesh.Trimesh(loaded.vertices, loaded.faces, metadata={"file_path": path})


def _plain_obj(path: Path, content: bytes) -> io.StringIO:
    """The format allows any white space between words and a comment after them, and trimesh does not."""
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "replace")
    text = "\n".join(" ".join(line.partition("#")[0].split()) for line in lines)
    if comma := re.search(r"^v .*,", text, re.MULTILINE):
        line = text.count("\n", 0, comma.start()) + 1
        raise InputError(path, f"line {line} has commas in its numbers; export it with decimal points")
    return io.StringIO(text + "\n")


def _stl_length(path: Path, content: bytes) -> int:
    """Without the padding that some programs leave after a binary file's last face."""
    if b"\0" not in content[: _STL_HEADER + _STL_FACE]:  # text, or a count of faces far past the limit
        return len(content)
    faces = int.from_bytes(content[_STL_HEADER - 4 : _STL_HEADER], "little")
    length = _STL_HEADER + _STL_FACE * faces
    if len(content) < length or len(content[length:].rstrip(b"\0\x1a \r\n")) >= _STL_FACE - 2:
        held = max(len(content) - _STL_HEADER, 0) // _STL_FACE
        raise InputError(path, f"is truncated or damaged: its header counts {faces:,} faces, and it holds {held:,}")
    return length


def _check_faces(path: Path, count: int) -> None:
    if count > MAX_FACES:
        raise InputError(path, f"has {count:,} faces; the limit is {MAX_FACES:,}, so simplify it first")


def shape_mesh(shape: Shape) -> trimesh.Trimesh:
    """In the link's frame."""
    if isinstance(shape, Box):
        return trimesh.creation.box(2 * np.array(shape.half_size), to_transform((*shape.centre, *shape.axes)))
    if isinstance(shape, Sphere):
        return trimesh.creation.icosphere(2, shape.radius).apply_translation(shape.centre)
    if isinstance(shape, Hull):
        return trimesh.convex.convex_hull(np.array(shape.vertices))
    start, end = np.array(shape.start), np.array(shape.end)
    if shape.kind == "cylinder":
        return trimesh.creation.cylinder(shape.radius, segment=(start, end))
    placed = transform(trimesh.geometry.align_vectors((0, 0, 1), end - start)[:3, :3], (start + end) / 2)
    return trimesh.creation.capsule(float(np.linalg.norm(end - start)), shape.radius, (14, 12), placed)
