"""Writing what an importer made: demonstrations in `clips/`, and meshes and masses in `objects/`.

Nothing that an earlier import wrote is lost. Only a new reading of the same recording replaces a clip.
"""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import trimesh

from oath_sim.demos.demonstration import Demonstration
from oath_sim.errors import InputError
from oath_sim.files import ArrayFile, atomic_path, locked, name_key
from oath_sim.fingerprints import fingerprint
from oath_sim.outputs import SIGNATURE, OutputKind, check_folder, ends_of, holds_arrays, sign
from oath_sim.robot.textures import file_colours
from oath_sim.scene.objects.mass_table import listed_mass, record_masses, table_path
from oath_sim.scene.objects.mesh_file import MESH_SUFFIXES, read_mesh
from oath_sim.scene.objects.mesh_repair import TOLERANCE, deviation

_HEADER = f"{SIGNATURE} import, in metres"
_MESH = OutputKind("a mesh from `oath import`", lambda path: ends_of(path).startswith(f"# {_HEADER}".encode()))
_SIGNED = re.compile(rb"recording (\w+) from (\S+) to (\S+) s\Z")
_SAME_ARRAYS = 1e-6  # by which an import's numbers vary between machines
_SAME_SIZE = 1e-4  # metres, for meshes that were saved with few digits
_SAME_MASS = 1e-4  # of it; the table keeps six digits

T = TypeVar("T")


@dataclass(frozen=True)
class Origin:
    """What a clip was made of. It is kept in the file's comment, which is lost when a user saves changed arrays."""

    recording: str  # from `digest`
    start: float = 0.0  # seconds of it
    end: float = math.inf

    def __str__(self) -> str:
        return f"recording {self.recording} from {self.start:.3f} to {self.end:.3f} s"

    def made(self, clip: Path) -> bool:
        """Whether `clip` is of this recording, and mostly of this part of it."""
        if not (signed := _SIGNED.search(ends_of(clip))) or signed[1].decode() != self.recording:
            return False
        start, end = float(signed[2]), float(signed[3])
        return min(end, self.end) - max(start, self.start) >= min(end - start, self.end - self.start) / 2


def digest(name: str, *tracks: np.ndarray) -> str:
    """Tells recordings apart by their object's name and their numbers, wherever their files lie."""
    return fingerprint(name, *map(np.nan_to_num, tracks))[:16]


def store(
    demo: Demonstration,
    origin: Origin,
    clip: Path,
    meshes: Sequence[trimesh.Trimesh | None],
    masses: Sequence[float | None],
    table_wins: bool = False,
) -> list[str]:
    """Write all or nothing, and return a line for each earlier file that was replaced or mass that was passed over.

    Each object has a mesh and a mass, or None. A mass that contradicts the table is refused, unless it is only a
    default and `table_wins`.
    """
    objects, arrays = clip.parent.with_name("objects"), demo.arrays()
    shapes = _by_name(demo, meshes, _same_shape, "meshes")
    weights = _by_name(demo, masses, lambda first, second: abs(first / second - 1) <= _SAME_MASS, "masses")
    check_folder(objects)
    check_folder(clip.parent)
    with locked(objects.parent):  # against imports that run side by side
        changed = clip.is_file() and clip.stat().st_size > 0 and not holds_arrays(clip, arrays, _SAME_ARRAYS)
        if changed and not origin.made(clip):
            cure = "choose another --out, or for a capture another --name, or delete that file"
            raise InputError(clip, f"exists, and is not this capture as `oath import` wrote it; {cure}")
        notes = [f"{clip} replaces an earlier import of the same recording"] * changed
        notes += [note for name, mass in weights.items() for note in _check_mass(objects, name, mass, table_wins)]
        new = {}
        for name, mesh in shapes.items():
            if not (earlier := _meshes(objects, name)):
                new[objects / f"{name}.obj"] = mesh
            elif not _same_shape(read_mesh(earlier[0]), mesh):
                _check_mesh(earlier[0], mesh, clip, name)
                notes.append(f"{earlier[0]} replaces the mesh of that earlier import, which no other clip uses")
                new[earlier[0]] = mesh
        with atomic_path(clip) as scratch, ExitStack() as written:  # the clip comes last, never without its objects
            demo.save(scratch)
            sign(str(origin), scratch)
            for path, mesh in new.items():
                written.enter_context(_MESH.writing(path)).write_text(_obj_text(mesh))
            if weights:
                record_masses(objects, weights)
    return notes


def _by_name(demo: Demonstration, values: Sequence[T | None], same: Callable[[T, T], bool], kind: str) -> dict[str, T]:
    """Those that are given. Objects of one name share a mesh and a mass."""
    found: dict[str, tuple[str, T]] = {}
    for name, value in zip(demo.object_names, values, strict=True):
        if (
            value is not None
            and (first := found.setdefault(name_key(name), (name, value))[1]) is not value
            and not same(first, value)
        ):
            raise InputError(
                demo.source, f"has two objects called '{name}' with different {kind}; name each with --object"
            )
    return dict(found.values())


def _check_mass(objects: Path, name: str, mass: float, table_wins: bool) -> list[str]:
    if (listed := listed_mass(objects, name)) is None or abs(listed / mass - 1) <= _SAME_MASS:
        return []
    if table_wins:
        return [f"{table_path(objects)} gives '{name}' {listed:g} kg, which counts in place of {mass:g}"]
    cure = "give this object another name with --object, or correct that row"
    raise InputError(table_path(objects), f"gives '{name}' {listed:g} kg already, and --mass says {mass:g}; {cure}")


def _meshes(objects: Path, name: str) -> list[Path]:
    """Of that name, the one that counts first."""
    found = [path for path in objects.glob("*") if path.suffix.lower() in MESH_SUFFIXES]
    found = [path for path in found if name_key(path.stem) == name_key(name)]
    return sorted(found, key=lambda path: (path.stem != name, MESH_SUFFIXES.index(path.suffix.lower())))


def _same_shape(first: trimesh.Trimesh, second: trimesh.Trimesh) -> bool:
    if not np.allclose(first.bounds, second.bounds, rtol=0, atol=_SAME_SIZE):
        return False
    if len(first.faces) == len(second.faces) and np.allclose(first.triangles, second.triangles, atol=_SAME_SIZE):
        return True
    return deviation(first, second) <= TOLERANCE


def _check_mesh(path: Path, mesh: trimesh.Trimesh, clip: Path, name: str) -> None:
    """Another mesh takes an object's name only to correct the one clip that uses it."""
    if _users(clip.parent, name) == [clip] and _MESH.recognises(path):
        return
    sizes = (" x ".join(f"{side * 1000:.0f}" for side in each.extents) for each in (read_mesh(path), mesh))
    cure = "give this object another name with --object, or choose another --out"
    raise InputError(path, "exists, and is another shape ({} mm, and the new one {}); ".format(*sizes) + cure)


def _users(clips: Path, name: str) -> list[Path]:
    users = []
    for path in clips.glob("*.npz"):
        with suppress(InputError):
            named = [name_key(each.strip()) for each in ArrayFile(path)["object_name"].astype(str).ravel()]
            if any(name_key(name) in (each, Path(each).stem) for each in named):
                users.append(path)
    return users


def _obj_text(mesh: trimesh.Trimesh) -> str:
    """The colours of the mesh's own file, which may be in other units, go to its vertices."""
    plain = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
    with suppress(InputError):  # the shape is all that a task needs
        if (source := mesh.metadata.get("file_path")) and (colours := file_colours(source)):
            plain.visual = trimesh.visual.ColorVisuals(
                plain, None, colours(mesh.vertices * colours.size / mesh.extents.max())
            )
    return trimesh.exchange.obj.export_obj(plain, digits=7, header=_HEADER)
