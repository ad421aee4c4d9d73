"""Objects from a folder of meshes with a `masses.csv`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from oath_sim.errors import InputError
from oath_sim.files import name_key, nearest, readable
from oath_sim.scene.objects.appearance import object_texture
from oath_sim.scene.objects.decomposition import convex_parts
from oath_sim.scene.objects.mass_table import (
    MAX_TABLE_BYTES,
    checked_friction,
    checked_mass,
    read_mass_table,
    table_path,
)
from oath_sim.scene.objects.mesh_file import MESH_SUFFIXES, UNREAD_MESHES, read_mesh, unread_mesh, working_mesh
from oath_sim.scene.objects.rigid_object import Note, RigidObject
from oath_sim.tables import read_text


def load_object(
    folder: Path,
    name: str,
    mass: float | None = None,
    friction: float | None = None,
    check: Callable[[RigidObject], object] = lambda hull: None,
) -> RigidObject:
    """The object `name`. A `mass` in kg or a `friction` given here overrides the folder's table.

    Before a new mesh is split, `check` gets the object as its convex hull, and may raise a refusal.
    """
    path = mesh_path(folder, name)
    mass, friction = mass_and_friction(folder, path.stem, mass, friction)
    limits = listed_force_limits(folder, path.stem)
    notes: list[Note] = []
    mesh = working_mesh(read_mesh(path), notes)
    vertices, faces = np.array(mesh.vertices), np.array(mesh.faces)
    try:
        texture = object_texture(path, vertices[faces])
    except InputError as error:  # the shape is all that a task needs
        texture = b""
        notes.append(Note(f"the mesh {error.cause}, so pictures show it in one", False))
    hull = RigidObject(
        readable(path.stem), mass, vertices, faces, (vertices,), friction, notes=tuple(notes), texture=texture, **limits
    )
    return replace(hull, parts=convex_parts(vertices, faces, str(path), lambda: check(hull)))


def load_objects(
    folder: Path,
    names: Sequence[str],
    mass: float | None = None,
    friction: float | None = None,
    check: Callable[[RigidObject], object] = lambda hull: None,
) -> tuple[RigidObject, ...]:
    """As `load_object` for each of a scene's. `mass` and `friction` are the first one's."""
    given = [(mass, friction), *[(None, None)] * (len(names) - 1)]
    for name, own in zip(names, given, strict=True):  # before any is split
        mass_and_friction(folder, mesh_path(folder, name).stem, *own)
    load = cache(lambda name, own: load_object(folder, name, own[0], own[1], check))
    return tuple(map(load, names, given))


def mesh_path(folder: Path, name: str) -> Path:
    """The mesh called `name`, with or without its suffix. Of several formats, the first of `MESH_SUFFIXES` wins."""
    if not folder.is_dir():
        raise InputError(folder, "no such folder of objects")
    meshes = [path for path in folder.iterdir() if path.suffix.lower() in MESH_SUFFIXES]
    if found := [path for path in meshes if name_key(name) in (name_key(path.stem), name_key(path.name))]:
        return min(found, key=lambda path: (path.stem != name, MESH_SUFFIXES.index(path.suffix.lower())))
    for path in folder.iterdir():
        if path.suffix.lower() in UNREAD_MESHES and name_key(name) in (name_key(path.stem), name_key(path.name)):
            raise unread_mesh(path)
    hint = f"; did you mean '{match}'?" if (match := nearest(name, (path.stem for path in meshes))) else ""
    raise InputError(folder, f"has no mesh '{name}' ({', '.join(MESH_SUFFIXES)}){hint}")


def mass_and_friction(
    folder: Path, name: str, mass: float | None = None, friction: float | None = None
) -> tuple[float, float | None]:
    """What is given, or else what the table says. A friction of None leaves it to the cell."""
    if (path := table_path(folder)).exists() and (mass is None or friction is None):
        table = read_mass_table(path)
        mass = table.mass(name) if mass is None else mass
        friction = table.friction(name) if friction is None else friction
    if mass is None:
        raise InputError(path, f"no such file, so '{name}' has no mass; write one or pass --mass")
    return checked_mass(mass, name), None if friction is None else checked_friction(friction, name)


def listed_force_limits(folder: Path, name: str) -> dict[str, float]:
    """What the object's row sets in place of the cell's limits."""
    path = table_path(folder)
    if not path.is_file() or "force" not in read_text(path, MAX_TABLE_BYTES).casefold():
        return {}  # with --mass and --friction, a table that sets no force need not be readable
    return read_mass_table(path).force_limits(name)
