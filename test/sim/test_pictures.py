"""What a data set's cameras show: textures, vendors' visual meshes, each episode's look, depth and masks."""

import shutil
from dataclasses import replace

import imageio_ffmpeg
import numpy as np
import pytest
import trimesh
from PIL import Image

import oath_sim
from oath_sim.datasets.episodes import episode_path, save_episode
from oath_sim.demos.store import _obj_text
from oath_sim.geometry import apply, inverse, to_transform
from oath_sim.robot.textures import atlas_coordinates, atlas_pixels
from oath_sim.scene.cameras import CellCamera
from oath_sim.scene.objects.folder import load_object
from oath_sim.scene.objects.mesh_file import read_mesh
from oath_sim.view.filming import film
from oath_sim.view.looks import drawn_look

from .test_data_set import NOTE, meta

RED, BLUE = (220, 20, 20), (20, 20, 220)


def painted_box(kind):
    """Red above its middle and blue below."""
    box = trimesh.creation.box((0.05, 0.06, 0.1))
    if kind == "vertices":
        box = box.subdivide_to_size(0.008)
        box.visual.vertex_colors = np.where(box.vertices[:, 2:] > 0, RED, BLUE).astype(np.uint8)
    else:
        picture = Image.fromarray(np.repeat(np.array([[RED] * 2, [BLUE] * 2], np.uint8), 32, axis=0))
        heights = 0.5 + 9 * box.vertices[:, 2]
        box.visual = trimesh.visual.TextureVisuals(np.column_stack([0 * heights + 0.5, heights]), image=picture)
    return box


def assert_red_over_blue(obj):
    weights, pixels = np.array([0.7, 0.2, 0.1]), atlas_pixels(obj.texture, len(obj.faces), "")
    x, y = (weights @ atlas_coordinates(len(obj.faces)) * len(pixels)).astype(int).T
    heights = (weights @ obj.vertices[obj.faces])[:, 2]
    clear = np.abs(heights) > 0.01
    np.testing.assert_allclose(pixels[y, x][clear], np.where(heights[clear, None] > 0, RED, BLUE), atol=20)


def looking_at(trajectory, **keys):
    x, y, z = trajectory.grasp.object_pose[0, :3]
    return CellCamera(**{"name": "a", "position": (x - 0.3, y, 0.2), "look_at": (x, y, z), "size": (96, 72)} | keys)


def first_picture(trajectory, look=None, **keys):
    return next(film(trajectory, looking_at(trajectory, **keys), look)).astype(int)


@pytest.mark.parametrize(
    ("kind", "suffix"), [("image", "obj"), ("image", "glb"), ("vertices", "ply"), ("vertices", "obj")]
)
def test_a_meshs_own_colours_are_baked(tmp_path, kind, suffix):
    painted_box(kind).export(tmp_path / f"box.{suffix}")
    assert_red_over_blue(load_object(tmp_path, "box", mass=0.1))


def test_an_importer_keeps_a_scans_colours_and_a_plain_mesh_has_none(tmp_path, examples):
    painted_box("vertices").apply_scale(4).export(tmp_path / "scan.ply")
    (tmp_path / "box.obj").write_text(_obj_text(read_mesh(tmp_path / "scan.ply").apply_scale(0.25)))
    assert_red_over_blue(load_object(tmp_path, "box", mass=0.1))
    assert not load_object(examples / "objects", "can").texture
    painted_box("image").export(tmp_path / "bare.obj")
    (tmp_path / "material.mtl").unlink()
    assert not load_object(tmp_path, "bare", mass=0.1).texture


def test_a_texture_is_stored_and_filmed_the_right_way_up(trajectory, examples, tmp_path, can_draw):
    shutil.copytree(examples / "objects", objects := tmp_path / "objects")
    mesh, up = read_mesh(objects / "can.obj"), to_transform(trajectory.grasp.object_pose[0])[2, :3]
    heights = (mesh.vertices - mesh.centroid) @ up
    picture = painted_box("image").visual.material.image
    mesh.visual = trimesh.visual.TextureVisuals(np.column_stack([0 * heights + 0.5, 0.5 + 5 * heights]), image=picture)
    mesh.export(objects / "can.obj")
    painted = replace(trajectory, reference=replace(trajectory.reference, objects=(load_object(objects, "can"),)))
    oath_sim.save_trajectory(painted, tmp_path / "can.npz")
    red, green, blue = np.moveaxis(first_picture(oath_sim.load_trajectory(tmp_path / "can.npz")), 2, 0)
    above, below = (np.argwhere(each - green > 80)[:, 0] for each in (red, blue))
    assert min(len(above), len(below)) > 30 and above.mean() < below.mean() - 3

    damaged = replace(painted.reference.item, texture=b"\xff\xd8 no picture")
    with pytest.raises(oath_sim.InputError, match="damaged texture"):
        first_picture(replace(painted, reference=replace(painted.reference, objects=(damaged,))))


def test_a_vendors_visual_mesh_takes_the_place_of_a_links_hull(trajectory, tmp_path, can_draw):
    """It is fixed to the base, and stands where the can does."""
    x, y, _ = trajectory.grasp.object_pose[0, :3]
    trimesh.creation.box((1, 1, 4)).export(tmp_path / "post.stl")
    (urdf := tmp_path / "arm.urdf").write_text(f"""<robot name="arm"><link name="base"/>
      <link name="shell"><visual><origin xyz="{-x} {-y} 0"/><material name="m"><color rgba="0 1 0 1"/></material>
        <geometry><mesh filename="package://arm/post.stl" scale="0.1 0.1 0.1"/></geometry></visual></link>
      <joint name="j" type="fixed"><origin rpy="0 0 {np.pi}"/>
        <parent link="shell"/><child link="base"/></joint></robot>""")
    shown = replace(trajectory, cell=trajectory.cell.replace(visuals=[urdf]))
    red, green, _ = first_picture(shown)[36, 48]
    assert green > 100 > red and first_picture(trajectory)[36, 48, 0] > 100

    (other := tmp_path / "other.urdf").write_text(urdf.read_text().replace("post.stl", "gone.dae"))
    with pytest.raises(oath_sim.InputError, match=r"visual mesh is missing: .*gone\.dae"):
        first_picture(replace(trajectory, cell=trajectory.cell.replace(visuals=[other])))


def test_a_look_follows_from_its_seed_and_a_camera_may_keep_the_plain_one(trajectory, can_draw):
    plain, first, again, second = (first_picture(trajectory, look) for look in (None, 1, 1, 2))
    np.testing.assert_array_equal(first, again)
    np.testing.assert_array_equal(first_picture(trajectory, 1, vary=False), plain)
    assert np.abs(first - second).mean() > 10
    camera = looking_at(trajectory)
    moved = np.array([(inverse(camera.frame) @ drawn_look(seed).frame(camera))[:3, 3] for seed in range(20)])
    assert 0.015 < np.abs(moved).max() <= 0.02


def test_depth_and_mask_are_exact_in_the_video_and_share_the_colour_cameras_pose(trajectory, tmp_path, can_draw):
    save_episode(trajectory, NOTE, episode := episode_path(tmp_path, 0))
    cameras = [looking_at(trajectory, name=kind, kind=kind) for kind in ("depth", "mask")]
    oath_sim.export_lerobot(episode, root := tmp_path / "set", cameras=cameras)

    def first_frame(name):
        path = meta(root, "info")["video_path"].format(
            video_key=f"observation.images.{name}", chunk_index=0, file_index=0
        )
        return (
            np.frombuffer([*imageio_ffmpeg.read_frames(str(root / path))][1], np.uint8).reshape(72, 96, 3).astype(int)
        )

    depth, mask = first_frame("depth"), first_frame("mask")[..., 0]
    metres = (16 * depth[..., 0] + depth[..., 1] / 16) / 1000
    rays = np.dstack(
        [*np.meshgrid(np.arange(96) - 47.5, np.arange(72) - 35.5), np.full((72, 96), 36 / np.tan(np.radians(29)))]
    )
    points = apply(drawn_look(NOTE.look).frame(looking_at(trajectory)), rays / rays[..., 2:] * metres[..., None])
    assert set(np.unique(mask)) <= {0, 20, 60, 80, 100} and (mask == 100).sum() > 100
    assert np.abs(points[(mask == 20) & (metres > 0), 2]).max() < 0.002
    on_can = apply(inverse(to_transform(trajectory.grasp.object_pose[0])), points[mask == 100])
    assert np.abs(trimesh.proximity.closest_point_naive(trajectory.reference.item.solid, on_can[::10])[1]).max() < 0.002
