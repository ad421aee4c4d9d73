"""RViz2 is not among the wheels, so these check what it would be sent."""

from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
import trimesh
import yaml
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from visualization_msgs.msg import Marker, MarkerArray

from oath_msgs.msg import PlayerClock, TaskTrajectory
from oath_ros import names
from oath_ros.arguments import Arguments
from oath_ros.graph import plan_graph
from oath_ros.messages.plain import pose_from
from oath_ros.messages.tasks import task_trajectory_message
from oath_ros.nodes.markers import Markers
from oath_ros.nodes.runtime import LATCHED
from oath_sim.formats.trajectory_file import load_trajectory
from oath_sim.geometry import apply, inverse, to_transform
from oath_sim.retarget.options import Options
from oath_sim.retarget.pipeline import retarget
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.scene.world import verification_model
from oath_sim.verdict.following import centres


def world(trajectory, joints, object_pose):
    model = verification_model(trajectory.cell, *trajectory.reference.objects)
    data = mujoco.MjData(model)
    data.qpos = np.r_[joints, object_pose]
    mujoco.mj_kinematics(model, data)
    return data


def on_body(body, point):
    return body.xpos + body.xmat.reshape(3, 3) @ point


def layer(markers, name):
    return [marker for marker in markers.markers if marker.ns == name]


def points(marker):
    return np.array([(point.x, point.y, point.z) for point in marker.points])


def assert_poses(markers, bodies):
    """Each body has a marker at its pose."""
    shown = to_transform([pose_from(marker.pose) for marker in markers])
    for body in bodies:
        assert np.abs(shown - to_transform(np.r_[body.xpos, body.xquat])).max(axis=(1, 2)).min() < 1e-6, body.name


@pytest.fixture(scope="module")
def task(examples):
    """The built-in `place` on another arm and hand."""
    cell, options = Cell(robot={"arm": "ur10e", "hand": "wuji2_left"}), Options(method="kinematic", draws=0)
    return retarget(examples / "place.npz", examples / "objects", cell, options, mirror=True)


@pytest.fixture(scope="module")
def markers(task):
    return Markers(task)


def test_poses_and_contacts_are_mujocos(markers, task):
    grasp, reference, row, robot = task.grasp, task.reference, task.reference.lift_row + 10, robot_of(task.cell)
    motion, visible = markers.motion(row), [link.name for link in robot.links if link.shapes]
    data = world(task, grasp.joint_pos[row], grasp.object_pose[row])
    ghost = world(task, reference.joint_pos[row], reference.object_pose[row])
    assert_poses(layer(motion, "robot"), map(data.body, visible))
    assert_poses(layer(motion, "object"), [data.body("object")])
    assert_poses(layer(motion, "reference"), map(ghost.body, [*visible, "object"]))
    assert len({(marker.ns, marker.id) for marker in motion.markers}) == len(motion.markers)

    contacts, slots = reference.contacts, np.flatnonzero(reference.contacts.flag[row])
    on_link = [on_body(data.body(robot.hand.slots[slot]), contacts.link_point[row, slot]) for slot in slots]
    on_object = [on_body(data.body("object"), contacts.object_point[row, slot]) for slot in slots]
    np.testing.assert_allclose(points(layer(motion, "contacts")[0]), on_object, atol=1e-6)
    np.testing.assert_allclose(points(layer(motion, "contact_errors")[0])[::2], on_link, atol=1e-6)
    assert layer(markers.motion(0), "contacts")[0].action == Marker.DELETE
    assert layer(motion, "status")[0].text == f"ur10e with wuji2_left\npreview, {row * task.dt:.1f} s, carry"
    live = markers.motion(0, grasp.joint_pos[row], grasp.object_poses[row])
    assert_poses(layer(live, "robot") + layer(live, "object"), map(data.body, [*visible, "object"]))


def test_the_persons_hand_is_a_surface_round_its_keypoints(markers, task):
    row, inside = task.reference.lift_row + 10, []
    for marker in layer(markers.motion(row), "human_hand"):
        mesh = trimesh.load_mesh(unquote(urlparse(marker.mesh_resource).path))
        local = apply(inverse(to_transform(pose_from(marker.pose))), task.reference.human_hand[row])
        inside.append((np.abs(local) < mesh.bounds[1] - 0.004).all(axis=1))
    assert np.any(inside, axis=0).all()


def test_scene_has_the_table_the_path_and_the_objects_mesh(markers, task):
    table, path, start, *labels = markers.scene().markers
    assert [label.text.partition(",")[0] for label in labels[:2]] == ["start", "set-down"]
    assert table.pose.position.z + table.scale.z / 2 == pytest.approx(0)
    np.testing.assert_allclose(
        points(path)[[0, -1]], centres(task.reference.recording.object_pose[[0, -1]], task.reference.item)
    )
    mesh = trimesh.load_mesh(unquote(urlparse(start.mesh_resource).path))
    assert mesh.extents == pytest.approx(np.ptp(task.reference.item.vertices, axis=0), abs=1e-6)
    assert apply(to_transform(pose_from(start.pose)), mesh.vertices)[:, 2].min() == pytest.approx(0, abs=0.003)


def test_every_object_has_its_start_and_follows_its_measured_pose(solved_scene):
    stack = solved_scene("stack")
    markers, poses = Markers(stack), stack.grasp.object_poses
    starts = layer(markers.scene(), "object_start")
    np.testing.assert_allclose([pose_from(each.pose) for each in starts], poses[0])
    assert len({each.id for each in starts}) == len({each.mesh_resource for each in starts}) == 2
    live = layer(markers.motion(0, stack.grasp.joint_pos[0], measured := poses[-1] + np.eye(7)[0]), "object")
    np.testing.assert_allclose([pose_from(each.pose) for each in live], measured)


def test_obstacles_stand_in_the_scene_with_labels_that_rviz_can_draw(task):
    post = {"name": "Säule 柱", "box": [0.06, 0.06, 0.5], "pose": [0.6, 0.6, 0.25, 1, 0, 0, 0]}
    markers = Markers(replace(task, cell=task.cell.replace(obstacles=[post])))
    scene, motion = markers.scene(), markers.motion(0)
    assert [pose_from(each.pose) for each in layer(scene, "obstacles")] == [post["pose"]]
    label = layer(scene, "labels")[-1]
    assert label.text == "Saule ?" and label.pose.position.z > 0.5 and not layer(motion, "obstacles")
    # With a scale.x of 0, RViz2 made each space over half a metre wide.
    assert all(0 < text.scale.x < text.scale.z for text in (label, *layer(motion, "status")))


def test_each_trajectory_takes_the_place_of_the_last(launch, format1, task):
    graph, lift = launch(command="preview_node"), task_trajectory_message(load_trajectory(format1 / "success.npz"))
    scenes, joints = (
        graph.listen(MarkerArray, names.PREVIEW_SCENE, LATCHED),
        graph.listen(JointState, names.PREVIEW_JOINTS),
    )
    tasks = graph.node.create_publisher(TaskTrajectory, names.TASK_TRAJECTORY, LATCHED)
    tasks.publish(lift)
    graph.until(lambda: scenes and joints and joints[-1].name == lift.grasp.command.joint_names)

    tasks.publish(task_trajectory_message(task))
    graph.until(lambda: len(scenes) == 2 and tuple(joints[-1].name) == robot_of(task.cell).joint_names)
    assert scenes[-1].markers[0].action == Marker.DELETEALL and layer(scenes[-1], "object_start")

    tasks.publish(TaskTrajectory())
    graph.until(lambda: len(scenes) == 3 and "cannot show that trajectory" in graph.output)
    assert [marker.action for marker in scenes[-1].markers] == [Marker.DELETEALL] and graph.process.poll() is None


def test_preview_loops_until_confirmed_for_late_subscribers_of_the_shipped_topics(launch, trajectory, trajectory_file):
    rviz = plan_graph(Arguments(rviz=True))[-1]
    with Path(rviz.arguments[1]).open("rb") as stream:
        manager = yaml.safe_load(stream)["Visualization Manager"]
    topics = [display.get("Topic") or display["Description Topic"] for display in manager["Displays"]]
    assert {topic["Durability Policy"] for topic in topics} == {"Transient Local"}

    graph = launch(f"trajectory:={trajectory_file}", "hardware:=emulated", "rviz:=true", "speed:=0.1")
    joints, clock = graph.listen(JointState, names.PREVIEW_JOINTS), graph.listen(PlayerClock, names.CLOCK)

    def rows():
        return [np.abs(trajectory.grasp.joint_pos - message.position).sum(axis=1).argmin() for message in joints]

    graph.until(lambda: (np.diff(rows()) < -30).any() and "Press Enter" in graph.output)  # it has started over
    kinds = MarkerArray, MarkerArray, String
    heard = [graph.listen(kind, topic["Value"], LATCHED) for kind, topic in zip(kinds, topics, strict=True)]
    graph.until(lambda: all(heard))
    scene, motion, description = (messages[0] for messages in heard)
    frame, urdf = manager["Global Options"]["Fixed Frame"], ElementTree.fromstring(description.data)
    assert {marker.header.frame_id for marker in scene.markers + motion.markers} == {frame}
    assert urdf.find("link").get("name") == frame
    hulls = [Path(unquote(urlparse(mesh.get("filename")).path)) for mesh in urdf.iter("mesh")]
    assert len(hulls) > 20 and all(hull.is_file() for hull in hulls)
    assert (
        tuple(joint.get("name") for joint in urdf.iterfind("joint[@type='revolute']"))
        == robot_of(trajectory.cell).joint_names
    )

    assert not clock and graph.call(names.CONFIRM).success
    graph.until(lambda: clock)
    graph.until(lambda: abs(joints[-1].position[2]) < 0.2)  # still upright
    graph.process.terminate()
    assert graph.finish() == 143
