"""What the commands share."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from oath_ros.hardware.emulator.remote import loopback
from oath_ros.hardware.settings import HardwareSettings
from oath_sim.errors import InputError, OathError


def exit_with(command: Callable[[], int]) -> NoReturn:
    """One line for an expected failure: status 2 for bad input, else 1."""
    try:
        sys.exit(command())
    except (OathError, OSError) as error:
        print(f"{Path(sys.argv[0]).name}: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError | OSError) else 1)
    except KeyboardInterrupt:
        sys.exit(130)


def add_devices(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--hardware-config", type=Path, metavar="YAML", help="the hardware configuration")
    parser.add_argument("--arm-address", metavar="IP", help="overrides that file")
    parser.add_argument("--hand-address", metavar="IP", help="overrides that file")
    parser.add_argument("--emulator", metavar="IP", help="use the `oath-emulator` at this address instead")


def devices_from(args: argparse.Namespace) -> HardwareSettings:
    settings = HardwareSettings.load(args.hardware_config)
    if args.emulator:
        return settings.at(loopback(args.emulator), args.emulator)
    settings = settings.at(args.arm_address, args.hand_address)
    if not (settings.arm.address and settings.hand.address):
        raise InputError("addresses", "give --arm-address and --hand-address, or both in --hardware-config")
    return settings
