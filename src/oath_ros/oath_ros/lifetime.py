"""How a launched process learns that it must stop."""

import ctypes
import os
import signal
from collections.abc import Callable
from pathlib import Path

from oath_ros.hardware.child import on_stop_signal
from oath_ros.hardware.fault import Fault

LAUNCHER = "OATH_LAUNCHER_PID"
_SET_PARENT_DEATH_SIGNAL = 1


def on_shutdown(handler: Callable[[Fault], None]) -> None:
    """A launcher that is killed counts as SIGTERM, or the robot would move on with nobody in charge."""
    on_stop_signal(handler)
    if launcher := os.environ.get(LAUNCHER):
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, int(signal.SIGTERM))
        if not Path("/proc", launcher).exists():
            signal.raise_signal(signal.SIGTERM)
