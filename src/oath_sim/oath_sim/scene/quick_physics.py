"""The one quick physics and its models: what grasp tests, search and training give up of the verification world."""

from collections.abc import Sequence
from copy import copy
from functools import lru_cache
from typing import Literal

import mujoco
import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from oath_sim.scene.bodies import GeomKind
from oath_sim.scene.cell import Cell
from oath_sim.scene.objects.rigid_object import RigidObject
from oath_sim.scene.world import add_free_objects, scene_spec
from oath_sim.settings import Settings


class QuickPhysics(Settings):
    """A training recipe may give up more, as these defaults do."""

    rate: PositiveInt = Field(default=120, multiple_of=30)  # Hz
    integrator: Literal["implicitfast", "discrete"] = "discrete"
    iterations: PositiveInt = 20  # of the constraint solver, at most
    finger_collisions: bool = True
    multiple_contacts: bool = True  # between one pair of shapes
    single_hull: PositiveFloat = 0.93  # an object that fills this share of its convex hull collides as that hull

    def apply(self, spec: mujoco.MjSpec) -> None:
        option = spec.option
        option.timestep, option.iterations = 1 / self.rate, self.iterations
        option.integrator = getattr(mujoco.mjtIntegrator, f"mjINT_{self.integrator.upper()}")
        option.tolerance, option.ls_tolerance, option.ccd_tolerance = 1e-5, 0.1, 1e-5
        option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND  # a grasp is one island, and finding it costs time
        if not self.multiple_contacts:
            option.disableflags |= mujoco.mjtDisableBit.mjDSBL_MULTICCD


# At lower rates contacts are softer than they were asked to be, and good grasps seem to slip.
QUICK = QuickPhysics(rate=360)


def collision_parts(obj: RigidObject, quick: QuickPhysics) -> tuple[np.ndarray, ...]:
    return obj.simple_parts(quick.single_hull)


def quick_model(cell: Cell, objects: Sequence[RigidObject], quick: QuickPhysics) -> mujoco.MjModel:
    """The caller's own, which it may change."""
    return copy(_compiled(cell, tuple(objects), quick))


@lru_cache(maxsize=4)
def _compiled(cell: Cell, objects: tuple[RigidObject, ...], quick: QuickPhysics) -> mujoco.MjModel:
    return quick_spec(cell, objects, quick).compile()


def quick_spec(cell: Cell, objects: Sequence[RigidObject], quick: QuickPhysics) -> mujoco.MjSpec:
    spec = scene_spec(cell)
    for geom in spec.geoms:
        if geom.contype == GeomKind.ARM:  # the reference keeps the arm clear, and verification checks that it stays so
            geom.contype = 0
        elif geom.contype == GeomKind.HAND and not quick.finger_collisions:
            geom.conaffinity = 0
    add_free_objects(spec, cell, objects, [collision_parts(obj, quick) for obj in objects])
    quick.apply(spec)
    if len(objects) > 1:  # those that rest are islands of their own, which the solver then leaves alone
        spec.option.disableflags &= ~mujoco.mjtDisableBit.mjDSBL_ISLAND.value
    return spec
