"""What a cell's camera films, as a MuJoCo model with no physics: robot, objects, obstacles and table, in one look."""

from dataclasses import dataclass

import mujoco
import numpy as np
import trimesh

from oath_sim.formats.trajectory import Trajectory
from oath_sim.geometry import to_pose, to_transform
from oath_sim.robot.textures import atlas_coordinates, atlas_pixels
from oath_sim.scene.cameras import CellCamera
from oath_sim.scene.cell import robot_of
from oath_sim.scene.index import object_body
from oath_sim.view.layers import TABLE_SIZE
from oath_sim.view.link_surfaces import link_surfaces
from oath_sim.view.looks import Look

CLIPPING = (0.01, 20.0)  # metres; a wrist camera sits just beside the hand
TABLE, OBSTACLE, ARM, HAND, FIRST_OBJECT = range(1, 6)  # the numbers in a mask, whose background is 0
_SMOOTH = np.cos(np.radians(40))  # edges that are sharper are shaded as edges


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
    spec = mujoco.MjSpec()
    spec.stat.extent, spec.stat.center = 1.0, (0, 0, 0)
    visual = spec.visual
    visual.map.znear, visual.map.zfar = CLIPPING
    visual.global_.offwidth, visual.global_.offheight, visual.global_.fovy = *camera.size, camera.fov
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
    _add_texture(spec, "background", np.tile(look.background, (6, 1, 1)), mujoco.mjtTexture.mjTEXTURE_SKYBOX)
    material = _material(spec, "table", look.table)
    material.specular = 0
    size, plane = (TABLE_SIZE[0] / 2, TABLE_SIZE[1] / 2, 10), mujoco.mjtGeom.mjGEOM_PLANE
    spec.worldbody.add_geom(type=plane, size=size, pos=table[:3], quat=table[3:], material="table", rgba=[1] * 4)
    for index, prop in enumerate(props):
        geom = spec.worldbody.add_body(mocap=True).add_geom(
            type=mujoco.mjtGeom.mjGEOM_MESH,
            meshname=_add_mesh(spec, str(index), prop).name,
            rgba=look.colour(prop.paint, bool(prop.texture)),
            contype=0,
            conaffinity=0,
        )
        if prop.texture:
            geom.material = _material(
                spec, str(index), atlas_pixels(prop.texture, len(prop.mesh.faces), prop.paint)
            ).name
    return spec.compile()


def _add_mesh(spec: mujoco.MjSpec, name: str, prop: Prop) -> mujoco.MjsMesh:
    mesh, added = prop.mesh, spec.add_mesh(name=name, inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL)
    flat, corners = mesh.face_normals[:, None], np.arange(mesh.faces.size)
    smooth = trimesh.geometry.mean_vertex_normals(len(mesh.vertices), mesh.faces, mesh.face_normals)[mesh.faces]
    added.uservert, added.userface = mesh.vertices.ravel(), mesh.faces.ravel()
    added.usernormal = np.where(np.vecdot(smooth, flat)[..., None] > _SMOOTH, smooth, flat).ravel()
    added.userfacenormal = corners
    if prop.texture:
        added.usertexcoord, added.userfacetexcoord = atlas_coordinates(len(mesh.faces)).ravel(), corners
    return added


def _material(spec: mujoco.MjSpec, name: str, pixels: np.ndarray) -> mujoco.MjsMaterial:
    _add_texture(spec, name, pixels, mujoco.mjtTexture.mjTEXTURE_2D)
    material = spec.add_material(name=name)
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    return material


def _add_texture(spec: mujoco.MjSpec, name: str, pixels: np.ndarray, kind: mujoco.mjtTexture) -> None:
    spec.add_texture(name=name, type=kind, height=len(pixels), width=pixels.shape[1]).data = pixels.tobytes()
