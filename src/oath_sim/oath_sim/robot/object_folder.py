"""Objects from a folder of meshes with a `masses.csv`."""

import csv
from pathlib import Path

import numpy as np
import trimesh

from oath_sim.errors import InputError
from oath_sim.robot.decomposition import convex_parts
from oath_sim.robot.objects import RigidObject


def load_object(folder: Path, name: str, mass: float | None = None, friction: float | None = None) -> RigidObject:
    """The object `name`. A `mass` in kg or a `friction` given here overrides the folder's table."""
    path = folder / f"{name}.obj"
    if not path.is_file():
        raise InputError(path, "no such mesh")
    if mass is None:
        with (folder / "masses.csv").open() as table:
            mass = {row["object"]: float(row["mass_kg"]) for row in csv.DictReader(table)}[name]
    mesh = trimesh.load_mesh(path)
    vertices, faces = np.array(mesh.vertices), np.array(mesh.faces)
    return RigidObject(name, mass, vertices, faces, convex_parts(vertices, faces), friction)
