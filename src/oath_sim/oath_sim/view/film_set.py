"""What a cell's camera films, as a MuJoCo model with no physics: robot, objects, obstacles and table, in one look."""

from dataclasses import dataclass

import mujoco
import numpy as np
import trimesh

from oath_sim.formats.trajectory import Trajectory
from oath_sim.geometry import to_pose, to_transform
from oath_sim.robot.textures import atlas_pixels
from oath_sim.scene.cameras import CellCamera
from oath_sim.scene.cell import robot_of
from oath_sim.scene.index import object_body
from oath_sim.view.layers import TABLE_SIZE
from oath_sim.view.link_surfaces import link_surfaces
from oath_sim.view.looks import Look
from oath_sim.view.render_model import add_material, add_mesh, empty_spec

TABLE, OBSTACLE, ARM, HAND, FIRST_OBJECT = range(1, 6)  # the numbers in a mask, whose background is 0


@dataclass(frozen=True, eq=False)
class Prop:
    """A mesh in its own frame."""

    mesh: trimesh.Trimesh
    texture: bytes
    paint: str  # its name in `COLOURS`
    number: int  # in a mask
    place: int  # in the poses of all links, then objects, then obstacles


def props_of(trajectory: Trajectory) -> tuple[list[Prop], np.ndarray]:
    """With the obstacles' poses (O, 7)."""
    cell, objects = trajectory.cell, trajectory.reference.objects
    robot, surfaces, props = robot_of(cell), link_surfaces(cell), []
    for place, link in enumerate(robot.links):
        if link.name in surfaces:
            paint, number = ("arm", ARM) if place < len(robot.arm.links) else ("hand", HAND)
            props.append(Prop(*surfaces[link.name], paint, number, place))
    for number, obj in enumerate(objects):
        mesh = trimesh.Trimesh(obj.vertices, obj.faces, process=False)
        props.append(Prop(mesh, obj.texture, object_body(number), FIRST_OBJECT + number, len(robot.links) + number))
    for place, obstacle in enumerate(cell.obstacles, len(robot.links) + len(objects)):
        props.append(Prop(obstacle.surface(), b"", "obstacle", OBSTACLE, place))
    return props, np.reshape([to_pose(to_transform(each.pose)) for each in cell.obstacles], (-1, 7))


def set_model(props: list[Prop], table: tuple[float, ...], camera: CellCamera, look: Look) -> mujoco.MjModel:
    """The table is the first geom. Each prop then has a body to move, and a texture of its number's name if any."""
    spec = empty_spec(camera.size, camera.fov, look.background)
    visual = spec.visual
    visual.quality.shadowsize = visual.quality.offsamples = 0  # in software, each would double a picture's time
    visual.quality.numquads, visual.quality.numslices, visual.quality.numstacks = 1, 4, 2
    visual.headlight.active = False
    spec.worldbody.add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
        dir=look.light,
        diffuse=look.light_colour,
        ambient=[look.ambient] * 3,
        specular=[0.1] * 3,
        castshadow=False,
    )
    add_material(spec, "table", look.table).specular = 0
    size, plane = (TABLE_SIZE[0] / 2, TABLE_SIZE[1] / 2, 10), mujoco.mjtGeom.mjGEOM_PLANE
    spec.worldbody.add_geom(type=plane, size=size, pos=table[:3], quat=table[3:], material="table", rgba=[1] * 4)
    for index, prop in enumerate(props):
        atlas = atlas_pixels(prop.texture, len(prop.mesh.faces), prop.paint) if prop.texture else None
        add_mesh(spec, str(index), prop.mesh, look.colour(prop.paint, bool(prop.texture)), atlas)
    return spec.compile()
