"""The options of the commands that talk to the devices."""

import argparse
import importlib
from pathlib import Path
from typing import Any

from oath_ros.devices.wuji import import_sdk
from oath_ros.emulator.remote import loopback
from oath_ros.settings import HardwareSettings
from oath_sim.errors import InputError


def add_devices(parser: argparse.ArgumentParser, *, arm: bool = True) -> None:
    parser.add_argument("--hardware-config", type=Path, metavar="YAML", help="the hardware configuration")
    if arm:
        parser.add_argument("--arm-address", metavar="IP", help="overrides that file")
    parser.add_argument("--hand-address", metavar="IP", help="overrides that file")
    parser.add_argument("--emulator", metavar="IP", help="use the `oath-emulator` at this address instead")


def devices_from(args: argparse.Namespace) -> HardwareSettings:
    settings = HardwareSettings.load(args.hardware_config)
    if args.emulator:
        return settings.at(loopback(args.emulator), args.emulator)
    settings = settings.at(getattr(args, "arm_address", None), args.hand_address)
    for device in ("arm", "hand"):
        if f"{device}_address" in args and not getattr(settings, device).address:
            raise InputError(f"--{device}-address", "is needed, unless --hardware-config gives the address")
    return settings


def sdk_from(args: argparse.Namespace) -> Any:
    return importlib.import_module("oath_ros.emulator.hand_sdk") if args.emulator else import_sdk()
