"""How far the ROS graph reaches. Anyone who can reach it can confirm a motion."""

import os

from oath_sim.errors import InputError

SETTING = "OATH_DISCOVERY_RANGE"
_RANGES = ("LOCALHOST", "SUBNET", "SYSTEM_DEFAULT")


def discovery_environment() -> dict[str, str]:
    """ROS's own variables are no sign of the user's choice: Jazzy's `setup.bash` sets the range to SUBNET."""
    reach = (os.environ.get(SETTING) or "LOCALHOST").upper()
    if reach not in _RANGES:
        raise InputError(SETTING, f"must be one of {', '.join(_RANGES)}, not {os.environ[SETTING]!r}")
    # Peers and servers are contacted whatever the range is.
    others = {"ROS_STATIC_PEERS": "", "ROS_DISCOVERY_SERVER": ""} if reach == "LOCALHOST" else {}
    return {"ROS_AUTOMATIC_DISCOVERY_RANGE": reach, **others}
