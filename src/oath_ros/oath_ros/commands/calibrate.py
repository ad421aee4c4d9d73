"""`oath-calibrate`: measure a cell, and save its file."""

import argparse
import sys
from functools import partial
from pathlib import Path

from rclpy.utilities import remove_ros_args

from oath_ros.calibration.camera import MOST_POSES, POSES, Holder, camera
from oath_ros.calibration.hand_eye import FEWEST
from oath_ros.calibration.offset import offset
from oath_ros.calibration.passive_arm import PassiveArm
from oath_ros.calibration.probe import Probe, uncorrected
from oath_ros.calibration.procedure import CellFile, Procedure, SavingStep
from oath_ros.calibration.steps import GUIDED, latency
from oath_ros.commands.device_options import add_devices, devices_from
from oath_ros.devices.wuji import check_driver
from oath_ros.drivers.emulated import EmulatedRobot
from oath_ros.drivers.real import RealRobot
from oath_ros.nodes.calibration import CalibrationNode
from oath_ros.nodes.runtime import OathNode, run
from oath_ros.nodes.tracked_poses import live_trackers, watch
from oath_ros.settings import HardwareSettings
from oath_ros.start import exit_with
from oath_sim.errors import InputError
from oath_sim.formats.trajectory import Trajectory
from oath_sim.formats.trajectory_file import load_trajectory
from oath_sim.formats.trial import read_trial
from oath_sim.scene.objects.labels import object_number
from oath_sim.scene.trackers import tracker_of


def calibrate() -> int:
    parser = argparse.ArgumentParser(description="Measure a cell step by step, and save what was found.")
    parser.add_argument("cell", type=Path, help="the cell file to update or create")
    what = parser.add_mutually_exclusive_group()
    what.add_argument(
        "--steps",
        nargs="+",
        choices=[*GUIDED, "camera", "offset"],
        default=list(GUIDED),
        help="default: the first four",
    )
    what.add_argument("--trial", type=Path, help="only measure the arm-to-hand latency, from this recorded trial")
    parser.add_argument("--poses", type=int, default=POSES, help="how many the step `camera` takes (%(default)s)")
    parser.add_argument(
        "--ros2-control", action="store_true", help="for `camera`: only listen to the lab's joint_states"
    )
    parser.add_argument(
        "--object",
        metavar="NAME",
        help="for `camera`, which of the cell's trackers to take; for `offset`, which of the trajectory's objects",
    )
    parser.add_argument("--trajectory", type=Path, metavar="FILE", help="for `offset`: one that holds the object")
    add_devices(parser)
    args = parser.parse_args(remove_ros_args(sys.argv)[1:])
    file = CellFile(args.cell)
    if args.trial:
        cell, result = latency(file.cell, read_trial(args.trial))
        file.save(cell)
        print(f"Saved 'latency' to {file.path}: {result}.")
        return 0
    _check_camera(args)
    trajectory = _offset_trajectory(args, file)
    names, number = _offset_object(args, file, trajectory) if trajectory else ([_camera_object(args, file)], 0)
    probe, steps = None if trajectory else _probe(args, file), dict[str, SavingStep]()
    if isinstance(probe, Probe):
        steps |= {name: partial(file.step, name, probe) for name in GUIDED if name in args.steps}

    def procedure(node: OathNode) -> Procedure:
        own = tracker_of(file.cell.trackers, names, number)
        trackers = live_trackers(node, (own,) if own else (), HardwareSettings.load(args.hardware_config))
        trackers.check_installed()
        look = partial(watch, trackers, own or trackers.of(names, number), in_base=bool(trajectory))
        if trajectory:
            steps["offset"] = partial(offset, file, trajectory, number, look)
        elif probe and "camera" in args.steps:
            steps["camera"] = lambda: camera(file.cell, probe, look, args.hardware_config, args.poses)
        return Procedure(steps)

    run(lambda: CalibrationNode(probe, procedure))


def _check_camera(args: argparse.Namespace) -> None:
    if "camera" in args.steps and not args.hardware_config:
        raise InputError("--steps camera", "needs --hardware-config, the file that gets the camera's pose")
    if args.ros2_control and (set(args.steps) != {"camera"} or args.emulator):
        raise InputError("--ros2-control", "goes only with --steps camera, and without --emulator")
    if args.object and not {"camera", "offset"} & set(args.steps):
        raise InputError("--object", "goes only with --steps camera or offset")
    if not FEWEST <= args.poses <= MOST_POSES:
        raise InputError("--poses", f"must be from {FEWEST} to {MOST_POSES}, not {args.poses}")
    if set(args.steps) == {"camera"} and not args.cell.exists():  # the default arm may be another, and nothing says so
        raise InputError(args.cell, "does not exist, and the step `camera` takes the arm's kinematics from it")


def _camera_object(args: argparse.Namespace, file: CellFile) -> str:
    """The object whose tracker the step `camera` takes. With no name, that is `oath/tracked_pose`."""
    listed = [each.object for each in file.cell.trackers]
    if "camera" not in args.steps:
        return ""
    if args.object and not tracker_of(file.cell.trackers, [args.object]):
        raise InputError(args.cell, f"lists no tracker of '{args.object}' under `trackers`")
    if not args.object and len(listed) > 1:
        raise InputError("--steps camera", f"needs --object, the one that the hand holds: {', '.join(listed)}")
    return str(args.object or next(iter(listed), ""))


def _offset_trajectory(args: argparse.Namespace, file: CellFile) -> Trajectory | None:
    if "offset" not in args.steps and not args.trajectory:
        return None
    if set(args.steps) != {"offset"} or not args.trajectory:
        raise InputError("--steps offset", "goes with --trajectory, which gives the object, and with no other step")
    trajectory = load_trajectory(args.trajectory)
    if trajectory.cell.calibration.geometry_id != file.cell.calibration.geometry_id:
        raise InputError(args.trajectory, f"was made for another calibration; retarget it with --cell {args.cell}")
    return trajectory


def _offset_object(args: argparse.Namespace, file: CellFile, trajectory: Trajectory) -> tuple[list[str], int]:
    """The names of the trajectory's objects, and the number of the one whose offset is measured."""
    names = [obj.name for obj in trajectory.reference.objects]
    if not args.object and len(names) > 1:
        raise InputError("--steps offset", f"needs --object, the name or number of one of: {', '.join(names)}")
    if not tracker_of(file.cell.trackers, names, number := object_number(args.object or 0, names, "--object")):
        raise InputError(
            args.cell, f"lists no tracker of '{names[number]}'; add one under `trackers`, without an offset"
        )
    return names, number


def _probe(args: argparse.Namespace, file: CellFile) -> Holder:
    if args.ros2_control:
        return PassiveArm(file.cell, HardwareSettings.load(args.hardware_config), sys.argv)
    check_driver(file.cell)
    return Probe((EmulatedRobot if args.emulator else RealRobot)(uncorrected(file.cell), devices_from(args)))


def main() -> None:
    exit_with(calibrate)
