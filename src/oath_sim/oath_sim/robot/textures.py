"""Texture baking: a mesh file's own colours, of whatever kind, as one picture for a simpler mesh of the same shape.

The picture is an atlas with a square cell for each face, so the count of faces is all that it takes to map it.
"""

import io
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image
from scipy.spatial import KDTree

from oath_sim.errors import InputError

MAX_TEXTURE_BYTES = 8 * 2**20
BLOCK = 8  # pixels of a JPEG's blocks, which keep a cell's colours out of its neighbours
_SIDE = 512  # pixels of an atlas, unless its faces need more
_SAMPLES = 200_000
_UNPAINTED = (100, 102)  # the greys that trimesh gives a mesh whose material is missing, and one that has none


class SurfaceColours:
    """The colours of some meshes' surfaces, at any point near them."""

    def __init__(self, parts: Sequence[trimesh.Trimesh]) -> None:
        total = sum(part.area for part in parts)
        points, colours = zip(*(_sampled(part, 1 + round(_SAMPLES * part.area / total)) for part in parts), strict=True)
        self._tree, self._colours = KDTree(np.vstack(points)), np.vstack(colours)
        self.painted = not np.isin(self._colours, _UNPAINTED).all()
        self.size = float(np.ptp(np.vstack([part.bounds for part in parts]), axis=0).max())

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """(..., 3) bytes."""
        return self._colours[self._tree.query(points)[1]]


def painted_parts(path: Path) -> list[trimesh.Trimesh]:
    """A file's meshes with their materials, each where the file puts it."""
    try:
        return [part for part in trimesh.load_scene(path, process=False).dump() if isinstance(part, trimesh.Trimesh)]
    except Exception as error:  # each of trimesh's parsers fails in ways of its own
        raise InputError(path, f"cannot be read with its colours ({error})") from error


def file_colours(path: Path) -> SurfaceColours | None:
    """None if the file has none. Most that have none are told without parsing them."""
    if (suffix := path.suffix.lower()) == ".stl":
        return None
    if suffix == ".obj":
        content = path.read_bytes()
        first = content[content.find(b"\nv ") + 1 :][:200].partition(b"\n")[0].partition(b"#")[0]
        if b"mtllib" not in content and len(first.split()) < 7:
            return None
    colours = SurfaceColours(painted_parts(path))
    return colours if colours.painted else None


def baked(triangles: np.ndarray, colours: SurfaceColours) -> bytes:
    """The JPEG for a mesh's `triangles` (F, 3, 3)."""
    columns, cell = atlas_layout(len(triangles))
    steps = ((np.arange(cell) + 0.5) / cell - 1 / BLOCK) / (1 - 2 / BLOCK)
    weights = np.stack(np.broadcast_arrays(1 - steps - steps[:, None], steps, steps[:, None]), axis=2).clip(0)
    cells = np.zeros((columns**2, cell, cell, 3), np.uint8)
    cells[: len(triangles)] = colours(weights / weights.sum(axis=2, keepdims=True) @ triangles[:, None])
    atlas = cells.reshape(columns, columns, cell, cell, 3).swapaxes(1, 2).reshape(columns * cell, -1, 3)
    Image.fromarray(atlas).save(stream := io.BytesIO(), "JPEG", quality=85, subsampling=0)
    return stream.getvalue()


def atlas_layout(faces: int) -> tuple[int, int]:
    """The cells along a side, and the pixels along a cell's."""
    columns = math.isqrt(faces - 1) + 1
    return columns, BLOCK * 2 ** max(0, round(math.log2(_SIDE / columns / BLOCK)))


def atlas_coordinates(faces: int) -> np.ndarray:
    """(F, 3, 2) of each corner, from the picture's top left."""
    columns = atlas_layout(faces)[0]
    corners = 1 / BLOCK + (1 - 2 / BLOCK) * np.array([[0, 0], [1, 0], [0, 1]])
    return (np.column_stack(np.divmod(np.arange(faces), columns)[::-1])[:, None] + corners) / columns


def atlas_pixels(texture: bytes, faces: int, source: str) -> np.ndarray:
    """(side, side, 3) bytes."""
    try:
        with Image.open(io.BytesIO(texture), formats=["JPEG"]) as picture:
            if picture.size != (math.prod(atlas_layout(faces)),) * 2:
                raise InputError(source, "has a texture that does not fit its faces")
            return np.asarray(picture.convert("RGB"))
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(source, "has a damaged texture") from error


def _sampled(mesh: trimesh.Trimesh, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Points (N, 3) on it, and their colours as bytes."""
    random, visual = np.random.default_rng(0), mesh.visual
    faces = random.choice(len(mesh.faces), count, p=(areas := mesh.area_faces + 1e-18) / areas.sum())
    weights = random.dirichlet(np.ones(3), count)

    def between(corners: np.ndarray) -> np.ndarray:
        return np.vecmat(weights, corners[mesh.faces[faces]])

    if isinstance(visual, trimesh.visual.TextureVisuals):
        material = visual.material
        picture = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
        colours = np.tile(material.main_color, (count, 1))
        if picture is not None and visual.uv is not None and len(visual.uv) == len(mesh.vertices):
            colours = trimesh.visual.uv_to_color(between(visual.uv), picture)
    else:
        assert visual is not None
        colours = between(visual.vertex_colors) if visual.kind == "vertex" else visual.face_colors[faces]
    return between(mesh.vertices), np.rint(colours[:, :3]).astype(np.uint8)
