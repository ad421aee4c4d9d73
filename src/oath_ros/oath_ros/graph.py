"""The graph's plan: which processes the launch arguments call for. Both launchers start exactly these."""

from xml.etree.ElementTree import SubElement, fromstring, tostring

from ament_index_python import get_package_share_path
from scipy.spatial.transform import Rotation

from oath_ros import names
from oath_ros.arguments import Arguments
from oath_ros.emulator.remote import new_address
from oath_ros.names import FRAME
from oath_ros.process import Process
from oath_ros.settings import HardwareSettings
from oath_sim.formats.trajectory_file import load_trajectory
from oath_sim.scene.cell import Cell
from oath_sim.scene.urdf import urdf_text

_CELL = "cell placement hand_model"  # launch arguments that make the cell
_DEVICES = "hardware hardware_config arm_address hand_address"  # and those that reach the devices
_TASK = "demo example objects trajectory out mirror mass friction object_pose poses goal_pose"
_SOLVER = "method grasp seed policy budget"
_PARAMETERS = {
    "reference": _CELL,
    "simulation": _CELL,
    "bridge": f"cell hand_model {_DEVICES} confirm control speed record trials keep_running",
    "logger": "record",
    "tracker": "arm_address",
    "preview": "hardware_config",
    "session": f"{_TASK} {_SOLVER} {_DEVICES} cell speed trials put_back keep_running",
}


def plan_graph(arguments: Arguments) -> list[Process]:
    """Raises `InputError`. Processes of other packages may not be `installed`."""
    arguments.check()
    processes, emulated = [], arguments.hardware == "emulated"
    if emulated:
        address = new_address()
        arguments = arguments.replace(arm_address=address, hand_address=address)
        options = {"address": address, "cell": arguments.cell, "fault": arguments.fault, "nudge": arguments.nudge}
        options["hand-model"] = arguments.hand_model
        words = tuple(f"--{option}={value}" for option, value in options.items() if value)
        processes.append(Process("oath-emulator", None, arguments=words))

    values = arguments.model_dump(mode="json", exclude_none=True)
    unwanted = {
        "reference": arguments.trajectory,
        "logger": not arguments.record,
        "tracker": not (emulated and arguments.control != "open_loop"),
        "preview": not arguments.rviz,
    }
    # The bridge's driver listens to ros2_control's joint states, and must never take its own for them.
    own = ((names.JOINT_STATES, names.OWN_JOINT_STATES),) if arguments.hardware == "ros2_control" else ()
    for node, wanted in _PARAMETERS.items():
        if not unwanted.get(node):
            parameters = {name: values[name] for name in wanted.split() if name in values}
            processes.append(Process(f"{node}_node", node, parameters, remappings=own))
    if arguments.rviz or arguments.serves:
        processes.append(_state_publisher(arguments))
    if arguments.rviz:
        configuration = get_package_share_path("oath_ros") / "config" / "preview.rviz"
        base = arguments.load_hardware().base_frame
        words = ("-d", str(configuration), *(("-f", base) if base != FRAME else ()))
        processes.append(Process("rviz2", "rviz2", arguments=words, package="rviz2"))
    return processes


def _state_publisher(arguments: Arguments) -> Process:
    """A server's TF is the measured robot's. A preview that was asked for with trials has TF for itself."""
    cell = load_trajectory(arguments.trajectory).cell if arguments.trajectory else arguments.load_cell()
    name, remappings, beside = "robot_state_publisher", {}, arguments.hardware == "ros2_control"
    if beside:  # whose own publisher has these names, and the arm's frames
        remappings = {names.JOINT_STATES: names.OWN_JOINT_STATES, "robot_description": names.OWN_DESCRIPTION}
        remappings["__node"] = "oath_state_publisher"
    if arguments.rviz and arguments.trials:
        remappings[names.JOINT_STATES] = names.PREVIEW_JOINTS
    description = frames_text(cell, arguments.load_hardware(), "oath/" if beside else "")
    return Process(name, name, {"robot_description": description}, remappings=tuple(remappings.items()), package=name)


def frames_text(cell: Cell, settings: HardwareSettings, prefix: str) -> str:
    """The URDF for TF: the robot with `prefix` before each link but the base, and the camera if it is calibrated.

    The camera's frame gets the prefix `oath/` always, since its own driver may have given it a parent.
    """
    robot, camera, base = fromstring(urdf_text(cell)), settings.camera, settings.base_frame
    for tag, key in (("link", "name"), ("parent", "link"), ("child", "link")):
        for element in robot.iter(tag):
            name = element.attrib[key]
            element.set(key, base if name == FRAME else prefix + name)
    if camera.pose:
        SubElement(robot, "link", name=(name := f"oath/{camera.frame}"))
        joint = SubElement(robot, "joint", name=name, type="fixed")
        angles = Rotation.from_quat(camera.pose[3:], scalar_first=True).as_euler("xyz", suppress_warnings=True)
        SubElement(joint, "origin", xyz=" ".join(map(str, camera.pose[:3])), rpy=" ".join(map(str, angles)))
        SubElement(joint, "parent", link=base)
        SubElement(joint, "child", link=name)
    return tostring(robot, encoding="unicode")
