"""The robot, the table, the obstacles and the free objects in a MuJoCo model, each under its name."""

from collections.abc import Sequence
from copy import copy
from functools import lru_cache

import mujoco
import numpy as np

from oath_sim.geometry import to_pose
from oath_sim.scene.bodies import GeomKind, add_robot
from oath_sim.scene.cell import Cell, Physics, robot_of
from oath_sim.scene.forces import add_force_sensors
from oath_sim.scene.index import OBJECT, TABLE, object_body
from oath_sim.scene.objects.rigid_object import PlacedObject, RigidObject
from oath_sim.scene.obstacles.bodies import add_obstacles


def scene_spec(cell: Cell, *objects: RigidObject) -> mujoco.MjSpec:
    """The verification world, open to additions such as cameras."""
    spec = empty_spec(cell.physics)
    add_table(spec, cell.calibration.table)
    add_robot(spec, cell)
    add_obstacles(spec, cell.obstacles)
    add_free_objects(spec, cell, objects, [obj.parts for obj in objects])
    return spec


def verification_model(cell: Cell, *objects: RigidObject) -> mujoco.MjModel:
    """The caller's own, which it may change."""
    return copy(_compiled(cell, objects))


@lru_cache(maxsize=4)  # planner, verifier and checkers all ask for the same, and a copy takes a thirtieth of the time
def _compiled(cell: Cell, objects: tuple[RigidObject, ...]) -> mujoco.MjModel:
    return scene_spec(cell, *objects).compile()


def add_free_objects(
    spec: mujoco.MjSpec, cell: Cell, objects: Sequence[RigidObject], parts: Sequence[tuple[np.ndarray, ...]]
) -> None:
    """Each with those convex `parts`, and with the sensors of the robot's forces."""
    for number, (obj, own) in enumerate(zip(objects, parts, strict=True)):
        add_object(spec, obj, own, object_body(number)).add_freejoint(name=object_body(number))
    if objects:
        add_force_sensors(spec, robot_of(cell).arm.links[0].name, len(objects))


def empty_spec(physics: Physics) -> mujoco.MjSpec:
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.memory = 16 * 2**20
    spec.option.timestep = 1 / physics.rate
    spec.option.integrator = getattr(mujoco.mjtIntegrator, f"mjINT_{physics.integrator.upper()}")
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = physics.impratio
    geom = spec.default.geom
    geom.solref, geom.solimp[:3] = physics.solref, physics.solimp
    geom.friction[:2] = physics.friction, physics.torsional_friction
    return spec


def add_table(
    spec: mujoco.MjSpec, pose: tuple[float, ...] = (0, 0, 0, 1, 0, 0, 0), name: str = TABLE
) -> mujoco.MjsGeom:
    return spec.worldbody.add_geom(
        name=name,
        type=mujoco.mjtGeom.mjGEOM_PLANE,
        size=(1.2, 1.2, 0.1),
        pos=pose[:3],
        quat=pose[3:],
        contype=0,
        conaffinity=GeomKind.ARM | GeomKind.HAND | GeomKind.OBJECT,
    )


def add_object(
    spec: mujoco.MjSpec, obj: RigidObject, parts: tuple[np.ndarray, ...] | None = None, name: str = OBJECT
) -> mujoco.MjsBody:
    """Add an object without a joint. It collides as its own parts, or as `parts`."""
    inertia = obj.solid.moment_inertia
    body = spec.worldbody.add_body(
        name=name,
        mass=obj.mass,
        ipos=obj.centre,
        fullinertia=inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]],
        explicitinertial=True,
    )
    for index, part in enumerate(parts or obj.parts):
        mesh = spec.add_mesh(name=f"{name} part {index}", uservert=part.ravel())
        geom = body.add_geom(
            type=mujoco.mjtGeom.mjGEOM_MESH,
            meshname=mesh.name,
            contype=GeomKind.OBJECT,
            conaffinity=GeomKind.ARM | GeomKind.HAND | GeomKind.OBJECT,
            condim=4,
            priority=1,  # the object's friction rules its contacts even when it is the lower one
        )
        if obj.friction is not None:
            geom.friction[0] = obj.friction
    return body


def add_fixed_objects(spec: mujoco.MjSpec, placed: Sequence[PlacedObject]) -> list[mujoco.MjsGeom]:
    """Objects that stand still, as shapes of the world, which meet what the table does."""
    geoms = []
    for number, each in enumerate(placed):
        pose, kinds = to_pose(each.frame), GeomKind.ARM | GeomKind.HAND | GeomKind.OBJECT
        shared = {"type": mujoco.mjtGeom.mjGEOM_MESH, "pos": pose[:3], "quat": pose[3:], "contype": 0}
        meshes = (
            spec.add_mesh(name=f"fixed {number} part {index}", uservert=part.ravel())
            for index, part in enumerate(each.obj.parts)
        )
        geoms += [spec.worldbody.add_geom(meshname=mesh.name, conaffinity=kinds, **shared) for mesh in meshes]
    return geoms
