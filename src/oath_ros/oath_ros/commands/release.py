"""`oath-release`: let go after a stop that left the hand holding."""

import argparse

from oath_ros.commands.device_options import add_devices, devices_from, sdk_from
from oath_ros.drivers.wuji.link import release_hand
from oath_ros.start import exit_with


def release() -> int:
    parser = argparse.ArgumentParser(description="Switch the hand's motors off. Whatever it holds will fall.")
    add_devices(parser, arm=False)
    args = parser.parse_args()
    if offline := release_hand(sdk_from(args), devices_from(args).hand):
        print(f"The hand is limp, as far as it answers. Offline: {', '.join(offline)}.")
    else:
        print("The hand is limp.")
    return 0


def main() -> None:
    exit_with(release)
