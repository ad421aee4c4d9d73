"""`oath-doctor`: check a cell without moving it."""

import argparse
import json
from pathlib import Path

from oath_ros.commands.device_options import add_devices, devices_from, sdk_from
from oath_ros.drivers.checkup import check_cell, check_controllers
from oath_ros.settings import HardwareSettings
from oath_ros.start import exit_with
from oath_sim.formats.trajectory_file import load_trajectory
from oath_sim.scene.cell import Cell


def examine() -> int:
    parser = argparse.ArgumentParser(
        description="Check a cell without moving it or changing any setting.",
        epilog="Status: 0 no problem, 1 a problem, 2 bad input.",
    )
    parser.add_argument("--cell", type=Path, metavar="YAML", help="the cell file")
    parser.add_argument("--trajectory", type=Path, metavar="FILE", help="also run pre-flight and plan the approach")
    parser.add_argument("--json", action="store_true", help="print the checks as JSON, for scripts")
    parser.add_argument("--ros2-control", action="store_true", help="check the controllers of hardware:=ros2_control")
    add_devices(parser)
    args = parser.parse_args()
    if args.ros2_control and args.emulator:
        parser.error("--ros2-control does not go with --emulator")
    cell = Cell.load(args.cell)
    trajectory = load_trajectory(args.trajectory) if args.trajectory else None
    if args.ros2_control:
        found = check_controllers(
            cell, HardwareSettings.load(args.hardware_config).at(None, args.hand_address), trajectory
        )
    else:
        found = check_cell(cell, devices_from(args), sdk_from(args), trajectory)
    checks = []
    for check in found:
        checks.append(check)
        if not args.json:
            print(f"{check.level:<8} {check.subject:<12} {check.text}", flush=True)
    if args.json:
        print(json.dumps([check._asdict() for check in checks], indent=2))
    return int(any(check.level == "problem" for check in checks))


def main() -> None:
    exit_with(examine)
