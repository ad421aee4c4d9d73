"""What each process does before `rclpy.init`."""

import contextlib
import os
import sys
import time
from pathlib import Path

from oath_ros.discovery import discovery_environment

_INITIALIZED = 2  # the first word of a Boost.Interprocess segment, once its maker has finished it
_ABANDONED_AFTER = 2.0  # seconds; the maker of a younger port may still be at work


def prepare_middleware() -> None:
    """Confine discovery, and clear away what would hang a node."""
    os.environ.update(discovery_environment())
    _remove_abandoned_ports()


def _remove_abandoned_ports() -> None:
    """Fast DDS waits for a shared-memory port whose maker was killed half way. Some ports serve every domain."""
    for port in Path("/dev/shm").glob("fastrtps_port*[0-9]"):
        with contextlib.suppress(FileNotFoundError, PermissionError), port.open("rb") as segment:
            unfinished = int.from_bytes(segment.read(4), sys.byteorder) < _INITIALIZED
            if unfinished and time.time() - port.stat().st_mtime > _ABANDONED_AFTER:
                port.unlink()
