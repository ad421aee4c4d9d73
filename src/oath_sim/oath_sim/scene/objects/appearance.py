"""An object's own colours, baked once for its working mesh and kept in the cache."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from oath_sim.errors import InputError
from oath_sim.files import ArrayFile, cache_dir, write_arrays
from oath_sim.fingerprints import fingerprint
from oath_sim.robot import textures

_MATERIALS = (".mtl", ".png", ".jpg", ".jpeg")  # of the files that a mesh may name


def object_texture(path: Path, triangles: np.ndarray) -> bytes:
    """For the `triangles` (F, 3, 3) that stand for the mesh at `path`. Empty if that has no colours."""
    beside = sorted(each for each in path.parent.iterdir() if each.suffix.lower() in _MATERIALS and each.is_file())
    changes = [(each.name, each.stat().st_mtime_ns) for each in beside]
    stored = cache_dir() / "textures" / f"{fingerprint(path, changes, triangles, Path(textures.__file__))[:32]}.npz"
    with suppress(InputError):
        return ArrayFile(stored)["jpeg"].tobytes()
    texture = textures.baked(triangles, colours) if (colours := textures.file_colours(path)) else b""
    write_arrays(stored, {"jpeg": np.frombuffer(texture, np.uint8)})
    return texture
