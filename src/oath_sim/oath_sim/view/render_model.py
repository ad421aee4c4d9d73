"""A MuJoCo model that is only drawn: a background, and meshes on bodies to move. Its user adds the lights."""

import mujoco
import numpy as np
import trimesh

from oath_sim.robot.textures import atlas_coordinates
from oath_sim.view.palette import Colour

CLIPPING = (0.01, 20.0)  # metres; a wrist camera sits just beside the hand
_SMOOTH = np.cos(np.radians(40))  # edges that are sharper are shaded as edges


def empty_spec(size: tuple[int, int], field_of_view: float, background: np.ndarray) -> mujoco.MjSpec:
    """For pictures of that width and height, and that angle in degrees. The background is (S, S, 3) bytes."""
    spec = mujoco.MjSpec()
    spec.stat.extent, spec.stat.center = 1.0, (0, 0, 0)  # so that the clipping planes are in metres
    visual = spec.visual
    visual.map.znear, visual.map.zfar = CLIPPING
    visual.global_.offwidth, visual.global_.offheight, visual.global_.fovy = *size, field_of_view
    _add_texture(spec, "background", np.tile(background, (6, 1, 1)), mujoco.mjtTexture.mjTEXTURE_SKYBOX)
    return spec


def add_mesh(
    spec: mujoco.MjSpec, name: str, mesh: trimesh.Trimesh, colour: Colour, atlas: np.ndarray | None = None
) -> mujoco.MjsGeom:
    """On the next mocap body. The pixels of an `atlas` become the texture of that name, which the colour tints."""
    added = spec.add_mesh(name=name, inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL)
    flat, corners = mesh.face_normals[:, None], np.arange(mesh.faces.size)
    smooth = trimesh.geometry.mean_vertex_normals(len(mesh.vertices), mesh.faces, mesh.face_normals)[mesh.faces]
    added.uservert, added.userface = mesh.vertices.ravel(), mesh.faces.ravel()
    added.usernormal = np.where(np.vecdot(smooth, flat)[..., None] > _SMOOTH, smooth, flat).ravel()
    added.userfacenormal = corners
    body = spec.worldbody.add_body(mocap=True)
    geom = body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, rgba=colour, contype=0, conaffinity=0)
    if atlas is not None:
        added.usertexcoord, added.userfacetexcoord = atlas_coordinates(len(mesh.faces)).ravel(), corners
        geom.material = add_material(spec, name, atlas).name
    return geom


def add_material(spec: mujoco.MjSpec, name: str, pixels: np.ndarray) -> mujoco.MjsMaterial:
    _add_texture(spec, name, pixels, mujoco.mjtTexture.mjTEXTURE_2D)
    material = spec.add_material(name=name)
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    return material


def _add_texture(spec: mujoco.MjSpec, name: str, pixels: np.ndarray, kind: mujoco.mjtTexture) -> None:
    spec.add_texture(name=name, type=kind, height=len(pixels), width=pixels.shape[1]).data = pixels.tobytes()
