import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from oath_msgs.action import RetargetTask
from oath_ros import names
from oath_ros.arguments import Arguments
from oath_ros.graph import plan_graph
from oath_ros.messages.requests import launch_goal, options_from
from oath_sim.errors import InputError
from oath_sim.retarget.options import Options

MANUAL = (Path(__file__).resolve().parents[2] / "docs" / "ros.md").read_text()


def plan(words):
    processes = plan_graph(Arguments.given(dict(word.split(":=") for word in words.split())))
    return {process.name or process.executable: process for process in processes}


@pytest.mark.parametrize(
    ("words", "processes"),
    [
        ("", "reference simulation bridge session"),
        ("trajectory:=a.npz hardware:=emulated record:=bags", "oath-emulator simulation bridge logger session"),
        ("trials:=0 objects:=o", "reference simulation bridge session robot_state_publisher"),
        ("trajectory:=a.npz hardware:=emulated control:=feedback", "oath-emulator simulation bridge tracker session"),
        ("trajectory:={} rviz:=true", "simulation bridge preview session robot_state_publisher rviz2"),
    ],
)
def test_arguments_choose_the_processes(words, processes, format1):
    assert list(plan(words.format(format1 / "success.npz"))) == processes.split()


@pytest.mark.parametrize("budget", ["0", "80", "inf"])
def test_the_budget_reaches_the_solver(budget):
    given = Arguments.given(
        {name: str(value) for name, value in plan(f"budget:={budget}")["session"].parameters.items()}
    )
    assert options_from(launch_goal(given, given.load_poses())).budget == float(budget)
    assert options_from(RetargetTask.Goal()).budget == Options.budget


def test_emulation_never_uses_the_real_addresses():
    graph = plan("hardware:=emulated arm_address:=arm.invalid hand_address:=hand.invalid fault:=arm_bump@1.5")
    address = graph["bridge"].parameters["arm_address"]
    assert address.startswith("127.") and graph["bridge"].parameters["hand_address"] == address
    assert graph["oath-emulator"].arguments == (f"--address={address}", "--fault=arm_bump@1.5")


def test_beside_ros2_control_the_labs_names_and_frames_are_left_alone(tmp_path):
    (config := tmp_path / "hardware.yaml").write_text("camera: {frame: eye, pose: [1, 0, 0.5, 0, 1, 0, 0]}")
    graph = plan(f"trials:=0 hardware:=ros2_control hand_address:=hand.invalid hardware_config:={config} rviz:=true")
    for name in ("bridge", "preview", "robot_state_publisher"):
        assert dict(graph[name].remappings)["joint_states"] == "oath/joint_states"
    robot = ElementTree.fromstring(graph["robot_state_publisher"].parameters["robot_description"])
    links = {link.get("name") for link in robot.iter("link")}
    assert {link for link in links if not link.startswith("oath/")} == {"base"}
    assert {child.get("link") for child in robot.iter("child")} == links - {"base"}
    assert robot.find("joint[@name='oath/eye']/origin").get("xyz") == "1.0 0.0 0.5"
    assert plan("trials:=0")["robot_state_publisher"].remappings == ()


@pytest.mark.parametrize("node", ["reference", "simulation"])
def test_placement_and_hand_model_reach_the_cell(node):
    parameters = plan("placement:=0.5,-0.1,90 hand_model:=/models/right.xml")[node].parameters
    cell = Arguments.given(parameters).load_cell()
    assert dict(cell.placement) == {"x": 0.5, "y": -0.1, "yaw": 90} and cell.hand_model == Path("/models/right.xml")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("hardware:=real confirm:=false", "refused for real hardware"),
        ("hardware:=real", "needs arm_address:="),
        ("hardware:=ursim", "hardware: Input should be"),
        ("sped:=0.2", "did you mean 'speed'"),
        ("speed:=1.5", "speed:"),
        ("speed:=nan", "speed:"),
        ("budget:=-1", "budget:"),
        ("budget:=nan", "budget:"),
        ("trials:=-1", "trials:"),
        ("trials:=0 mass:=0.2", "it has none"),
        ("hardware:=ros2_control confirm:=false", "refused for real hardware"),
        ("hardware:=ros2_control", "needs hand_address:="),
        ("poses:=0.5,0,0,1,0,0,0", "takes NAME=X,Y,Z,QW,QX,QY,QZ;NAME="),
        ("poses:=cup=0.5,0,0", "poses: cup: takes X,Y,Z,QW,QX,QY,QZ"),
        ("poses:=cup=0.5,0,0,1,0,0,0;cup=0,0.5,0,1,0,0,0", "has 'cup' twice"),
        ("poses:=cup=0.5,0,0,1,0,0,0 placement:=0.5,0", "does not go with placement:="),
        ("object_pose:=0.5,0,0", "takes X,Y,Z,QW,QX,QY,QZ"),
        ("object_pose:=0.5,0,0,1,0,0,nan", "takes X,Y,Z,QW,QX,QY,QZ"),
        ("goal_pose:=500,0,0,1,0,0,0", "goal_pose: lies more than 10 m away"),
        ("object_pose:=0.5,0,0,0,0,0,0", "quaternion of length 0"),
        ("object_pose:=0.5,0,0,1,0,0,0 placement:=0.5,0", "does not go with placement:="),
        ("control:=closed", "control:"),
        ("nudge:=0.02,0", "needs hardware:=emulated"),
        ("hardware:=emulated nudge:=25,0", "in metres"),
        ("hardware:=emulated fault:=tracker_jump@1", "needs control:=feedback"),
        ("mass:=-1", "mass:"),
        ("method:=best", "method: must be one of"),
        ("demo:=a.npz", "needs objects:="),
        ("demo:=a.npz objects:=o trajectory:=b.npz", "which trajectory:= skips"),
        ("demo:=a.npz objects:=o example:=pour", "does not go with demo:="),
        ("placement:=0.5", "X,Y"),
        ("fault:=arm_bump", "needs hardware:=emulated"),
        ("hardware:=emulated fault:=gremlins@2", "one of protective_stop"),
        ("cell:=missing.yaml", "missing.yaml: "),
    ],
)
def test_bad_arguments_are_refused_before_anything_starts(words, message):
    with pytest.raises(InputError, match=re.escape(message)):
        plan(words)


def test_manual_lists_every_argument_and_name():
    public = [*Arguments.model_fields, *(value for name, value in vars(names).items() if name.isupper())]
    assert [name for name in public if f"`{name}`" not in MANUAL] == []


@pytest.mark.parametrize("taken", ["another recording", "notes"])
def test_out_replaces_nothing_but_a_trajectory(examples, format1, tmp_path, taken):
    words = f"demo:={examples / 'can.npz'} objects:={examples / 'objects'} out:={tmp_path}"
    theirs = (examples / "box.npz").read_bytes() if taken == "another recording" else b"notes"
    (tmp_path / "can.npz").write_bytes(theirs)
    with pytest.raises(InputError, match="is not a trajectory"):
        plan(words)
    assert (tmp_path / "can.npz").read_bytes() == theirs
    (tmp_path / "can.npz").write_bytes((format1 / "success.npz").read_bytes())
    assert "session" in plan(words)
    with pytest.raises(InputError, match="a folder is needed"):
        plan(f"record:={tmp_path / 'can.npz'}")
