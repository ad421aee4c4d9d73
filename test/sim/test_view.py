"""Layers and renderings."""

from contextlib import closing
from dataclasses import replace

import imageio_ffmpeg
import mujoco
import numpy as np
import pytest
import viser
from PIL import Image

from oath_sim.demos.demonstration import BONE_STARTS
from oath_sim.formats.trajectory_file import load_trajectory
from oath_sim.geometry import apply, to_transform
from oath_sim.outputs import SIGNATURE
from oath_sim.scene.cameras import CellCamera
from oath_sim.scene.cell import robot_of
from oath_sim.scene.index import SceneIndex, object_body
from oath_sim.scene.objects.labels import MAX_OBJECTS
from oath_sim.scene.world import verification_model
from oath_sim.view.camera import Shot, pictures
from oath_sim.view.captions import Captions
from oath_sim.view.filming import CameraView
from oath_sim.view.framing import FIELD_OF_VIEW, gaze, viewpoint
from oath_sim.view.human_surface import human_surface
from oath_sim.view.layers import LAYER_NAMES, SWITCHES, key_of, scene_layers, solids
from oath_sim.view.meshes import link_meshes
from oath_sim.view.palette import COLOURS
from oath_sim.view.story import object_errors, story_of
from oath_sim.view.timeline import key_moments, timeline_of
from oath_sim.view.viewer.clips import LoadedClip
from oath_sim.view.viewer.server import HOST
from oath_sim.view.viewer.stage import Stage
from oath_sim.view.wording import joint_groups

from .shown import two_grasps


@pytest.fixture(scope="module")
def task_file(examples):
    return two_grasps(examples)


@pytest.fixture(scope="module")
def task(task_file):
    return load_trajectory(task_file)


@pytest.fixture(scope="module")
def unstack(solved_scene):
    """The handled object is not the first."""
    return solved_scene("unstack")


@pytest.mark.parametrize("which", ["trajectory", "task", "unstack"])
def test_the_layers_agree_with_mujoco(request, which):
    trajectory = request.getfixturevalue(which)
    layers, contacts, robot = scene_layers(trajectory), trajectory.reference.contacts, robot_of(trajectory.cell)
    data = mujoco.MjData(model := verification_model(trajectory.cell, *trajectory.reference.objects))
    row = trajectory.reference.grasps[-1].lift
    data.qpos = [*trajectory.grasp.joint_pos[row], *trajectory.grasp.object_poses[row].ravel()]
    mujoco.mj_kinematics(model, data)
    handled = object_body(trajectory.reference.handled[-1])
    np.testing.assert_allclose(layers.replayed_centres[row], data.xipos[SceneIndex(model).object_bodies], atol=1e-9)
    np.testing.assert_allclose(layers.focus[row], data.body(handled).xipos, atol=1e-9)

    shown = {solid.name: solid for solid in solids(trajectory, layers) if solid.layer == "robot"}
    for geom in np.flatnonzero(np.isin(model.geom_bodyid, [model.body(link.name).id for link in robot.links])):
        solid = shown[model.body(model.geom_bodyid[geom]).name]
        corners = apply(to_transform(solid.poses[row]), solid.mesh.vertices)
        assert (corners.min(axis=0) < data.geom_xpos[geom]).all() and (data.geom_xpos[geom] < corners.max(axis=0)).all()

    def point(name, local):
        return data.body(name).xpos + data.body(name).xmat.reshape(3, 3) @ local

    ends = [
        (point(robot.hand.slots[i], contacts.link_point[row, i]), point(handled, contacts.object_point[row, i]))
        for i in np.flatnonzero(contacts.flag[row])
    ]
    assert len(ends) >= 2 and not len(layers.contact_errors(0))
    np.testing.assert_allclose(layers.contact_errors(row), ends, atol=1e-9)


def test_the_persons_surface_follows_every_bone(task):
    points = task.reference.human_hand
    for bone, (mesh, poses) in enumerate(human_surface(points)[: len(BONE_STARTS)]):
        half = mesh.bounds[1, 2] - mesh.bounds[1, 0]
        ends = apply(to_transform(poses), np.array([[0, 0, -half], [0, 0, half]]))
        np.testing.assert_allclose(ends, points[:, [BONE_STARTS[bone], bone + 1]], atol=0.003)


def test_keypoints_that_coincide_still_give_a_surface():
    assert all(mesh.is_volume and np.isfinite(poses).all() for mesh, poses in human_surface(np.ones((2, 21, 3))))


def test_a_hand_model_from_another_machine_falls_back_to_our_hulls(trajectory, tmp_path):
    elsewhere = trajectory.cell.replace(hand_model=tmp_path / "gone.xml")
    assert link_meshes(elsewhere).keys() == link_meshes(trajectory.cell).keys()


def test_each_joint_is_in_the_group_of_its_finger(task):
    robot = robot_of(task.cell)
    groups = joint_groups(robot)
    assert sorted(joint for group in groups.values() for joint in group.values()) == list(range(robot.size))
    thumb = [link.joint.name for link in robot.hand.chain(robot.hand.fingers[0].slots[-1]) if link.joint]
    assert [robot.joint_names[joint] for joint in groups["thumb"].values()] == thumb


def test_every_grasp_has_its_segments_and_key_moments(task):
    timeline, moments = timeline_of(task), {moment.name: moment.time for moment in key_moments(task)}
    for number, grasp in enumerate(task.reference.grasps, start=1):
        lift, land = grasp.lift * task.dt, grasp.land * task.dt
        assert lift == moments[f"Lift {number}"] < moments[f"Carry {number}"] < moments[f"Set-down {number}"] == land
        assert timeline.at((lift + land) / 2).name == f"carry {number}"
    assert (timeline.end, timeline.failure.time) == (task.duration, task.grasp.verdict.time)


def test_an_object_that_stays_behind_is_furthest_off_when_it_should_have_arrived(task):
    """Matched with the recording, which returns to its start, it would be off at one arbitrary row only."""
    against, errors = object_errors(task.reference, task.reference.object_poses[[0] * len(task.reference)])
    between = slice(task.reference.grasps[0].land, task.reference.grasps[1].lift)
    assert against == "reference" and errors[between, 0].min() > 0.1 > errors[-1, 0]
    assert object_errors(task.reference, task.reference.object_poses)[0] == "recording"


def test_a_failure_of_format_1_has_the_time_that_its_reason_gives(format1):
    failed = load_trajectory(format1 / "failure.npz")
    assert f" at {timeline_of(failed).failure.time:.1f} s" in failed.grasp.verdict.reason


@pytest.mark.parametrize("aspect", [0.5, 2.0])
@pytest.mark.parametrize("which", ["task", "unstack"])
def test_the_camera_frames_the_whole_scene(request, which, aspect):
    task = request.getfixturevalue(which)
    layers, half = scene_layers(task), np.tan(np.radians(FIELD_OF_VIEW / 2))
    view = viewpoint(layers, "grasp", aspect)
    forward = gaze(view.azimuth)
    right = np.cross(forward, [0, 0, 1]) / np.linalg.norm(forward[:2])
    frames = to_transform(task.reference.object_poses).swapaxes(0, 1)
    meant = [apply(own, obj.vertices).reshape(-1, 3) for own, obj in zip(frames, task.reference.objects, strict=True)]
    points = np.concatenate([*meant, layers.link_pose[:, layers.hand_links, :3].reshape(-1, 3)])
    x, y, depth = np.array([right, np.cross(right, forward), forward]) @ (points - view.centres[0]).T
    assert 0.6 < np.abs([x / aspect, y] / (depth + view.distance) / half).max() < 1


def test_each_layer_draws_something_of_its_own(trajectory, can_draw):
    def picture(*layers):
        return next(pictures(trajectory, [trajectory.reference.lift_row], Shot((160, 120), layers, "hand")))

    assert len({picture(*layers).tobytes() for layers in [(), *zip(LAYER_NAMES)]}) == len(LAYER_NAMES) + 1


def test_each_object_has_its_colour_and_its_name(unstack):
    layers, key = scene_layers(unstack), {meaning: colour for _, colour, meaning in key_of(unstack)}
    stand, box = (solid for solid in solids(unstack, layers) if solid.layer == "object")
    assert key["stand"] == stand.colour() != box.colour() == key["box"]
    assert len({COLOURS[object_body(number)] for number in range(MAX_OBJECTS)}) == MAX_OBJECTS
    np.testing.assert_array_equal(box.poses, unstack.grasp.object_poses[:, 1])
    assert list(layers.places) == ["stand", "box: start", "box: set-down"] and layers.moving == [1]
    moments = {moment.name: moment.time for moment in key_moments(unstack)}
    assert moments["Lift"] + 0.3 < moments["Carry"] < moments["Set-down"] - 0.3


def test_an_obstacle_is_drawn_and_hides_nothing(trajectory, can_draw):
    x, y = trajectory.reference.object_pose[0, :2]
    case = {"name": "case", "box": [0.15, 0.15, 0.3], "pose": [x, y, 0.15, 1, 0, 0, 0]}
    cased = replace(trajectory, cell=trajectory.cell.replace(obstacles=[case]))
    shots = [Shot((160, 120), layers, "hand", obstacles=shown) for layers in ((), ["object"]) for shown in (0, 1)]
    assert len({next(pictures(cased, [0], shot)).tobytes() for shot in shots}) == 4
    np.testing.assert_allclose(scene_layers(cased).obstacle_tops["case"], [x, y, 0.3])


def test_an_obstacles_label_goes_with_the_obstacles_in_the_viewer(trajectory):
    post = {"name": "post", "box": [0.06, 0.06, 0.5], "pose": [0.6, 0.6, 0.25, 1, 0, 0, 0]}
    posted = replace(trajectory, cell=trajectory.cell.replace(obstacles=[post]))
    layers, server = scene_layers(posted), viser.ViserServer(host=HOST, port=0, verbose=False)
    try:
        (stage := Stage(server.scene)).build(LoadedClip(posted, layers, solids(posted, layers), story_of(posted)))
        labels = [server.scene.get_handle_by_name(f"/labels/{index}") for index in range(len(layers.places) + 1)]
        for hidden, names in (({"obstacles"}, []), (set(), ["post"]), ({"obstacles"}, [])):
            stage.show(set(SWITCHES) - hidden)
            assert [label.text for label in labels if label.visible] == [*layers.places, *names]
    finally:
        server.stop()


def test_captions_turn_red_at_the_failure_and_can_be_left_out(task):
    blank, failed_at = np.zeros((240, 320, 3), np.uint8), task.grasp.verdict.time
    captions = Captions(task, Shot((320, 240), layers=()))
    before, after = (captions.on(blank, time).astype(int) for time in (failed_at - 0.1, failed_at))
    assert before.any() and (before[..., 0] - before[..., 1]).max() < 10 < 100 < (after[..., 0] - after[..., 1]).max()
    assert not Captions(task, Shot((320, 240), labels=False)).on(blank, failed_at).any()


def test_the_persons_hand_shows_through_the_robots(trajectory, can_draw):
    def pink(*layers):
        picture = next(pictures(trajectory, [trajectory.reference.lift_row], Shot((240, 180), layers, "hand")))
        red, green, blue = picture.astype(int).transpose(2, 0, 1)
        return np.count_nonzero((red > green + 40) & (blue > 0.7 * green))

    assert pink("human", "robot", "object") > 0.7 * pink("human") > 100
    assert pink("robot", "object") < 10


@pytest.mark.parametrize("suffix", ["png", "gif", "mp4"])
def test_a_rendering_shows_the_object_rising(oath, trajectory, trajectory_file, tmp_path, suffix, can_draw):
    out = tmp_path / f"-ma prise é.{suffix}"
    hidden = ("--hide", "robot", "path")
    assert oath("render", trajectory_file, "--out", out, "--size", 160, 120, "--fps", 1, *hidden)[0] == 0
    if suffix == "png":
        frames = np.hsplit(np.array(Image.open(out)), 4)
    else:
        _, *raw = imageio_ffmpeg.read_frames(str(out))
        frames = [np.frombuffer(frame, np.uint8).reshape(120, 160, 3) for frame in raw]
        assert len(frames) == int(trajectory.duration) + 1
    first, last = (np.nonzero(frame[..., 0] > frame[..., 2] + 120.0)[0].mean() for frame in (frames[0], frames[-1]))
    assert last < first - 20
    assert list(tmp_path.iterdir()) == [out] and SIGNATURE.encode() in out.read_bytes()
    assert oath("inspect", out)[1].startswith(f"{out}: rendering")


def test_a_task_is_a_row_of_pictures_for_each_grasp(oath, task_file, tmp_path, can_draw):
    for width in (48, 64):  # the second replaces the first
        assert (
            oath("render", task_file, "--out", tmp_path / "a.png", "--size", width, 32, "--hide", "reference")[0] == 0
        )
    assert Image.open(tmp_path / "a.png").size == (4 * 64, 2 * 32)


@pytest.mark.parametrize("name", ["photo.png", "photo.gif"])
def test_a_rendering_replaces_no_other_picture(oath, trajectory_file, tmp_path, name):
    Image.new("RGB", (32, 32), "teal").save(photo := tmp_path / name)
    before = photo.read_bytes()
    status, _, err = oath("render", trajectory_file, "--out", photo)
    assert (status, photo.read_bytes()) == (2, before) and "exists, and is not" in err


def test_a_rendering_of_an_unknown_kind_is_refused(oath, trajectory_file, tmp_path):
    status, _, err = oath("render", trajectory_file, "--out", tmp_path / "a.avi")
    assert status == 2 and ".mp4, .gif or .png" in err


@pytest.mark.parametrize("name", ["mug_pour_fingers_inside", "walled", None])
def test_the_default_camera_sees_hand_and_object(name, trajectory, request, can_draw):
    shown = load_trajectory(request.getfixturevalue("shared") / f"cases/lab/{name}.npz") if name else trajectory
    (grasp,), layers = shown.reference.grasps, scene_layers(shown)
    view = viewpoint(layers, "grasp", 4 / 3)
    eye = view.centres[0] - view.distance * gaze(view.azimuth)
    camera = CellCamera(
        name="a", position=eye.tolist(), look_at=view.centres[0].tolist(), fov=FIELD_OF_VIEW, kind="mask"
    )
    with closing(CameraView(shown, camera)) as lens:
        rows = np.linspace(grasp.lift, grasp.land, 6).astype(int)
        masks = np.array([lens.picture(shown.grasp.joint_pos[row], shown.grasp.object_poses[row]) for row in rows])
    for grey in (80, 100, *[40] * bool(shown.cell.obstacles)):  # the hand, the object and the wall
        assert (masks == grey).mean(axis=(1, 2, 3)).min() > 0.003


def test_a_success_with_another_grasp_says_so_first(shared):
    story = story_of(load_trajectory(shared / "cases/lab/mug_pour_fingers_inside.npz"))
    assert story.headline == "Success, with another grasp than the person's"
