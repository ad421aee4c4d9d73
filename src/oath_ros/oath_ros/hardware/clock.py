"""The one clock that arm and hand follow."""

import contextlib
import os
import time
from collections.abc import Iterator

from oath_ros.hardware.robot import PERIOD

MAX_RATE = 1.02  # while making up for late ticks


def ticks() -> Iterator[tuple[int, float]]:
    """Wake at absolute deadlines, `PERIOD` apart. Yield the periods and the seconds since the last tick.

    Deadlines that have passed are skipped, since serving them in a burst would jerk the arm.
    """
    start = last = time.monotonic()
    served = 0
    while True:
        time.sleep(max(0.0, start + (served + 1) * PERIOD - time.monotonic()))
        now = time.monotonic()
        periods = max(1, int((now - start) / PERIOD) - served)
        served += periods
        yield periods, now - last
        last = now


class Clock:
    """Seconds of the plan played so far."""

    def __init__(self) -> None:
        self.time = 0.0
        self._owed = 0.0

    def elapse(self, periods: int, scaling: float) -> None:
        """Note that time has passed, stretched as the arm's speed scaling stretches it."""
        self._owed += periods * PERIOD * scaling

    def advance(self, scaling: float) -> float:
        """Take one step, and return its length."""
        step = min(self._owed, MAX_RATE * PERIOD * scaling)
        self._owed -= step
        self.time += step
        return step


class Age:
    """How long a device's counter has stood still while we were watching."""

    _LONGEST_GAP = 0.01  # a pause of this process is no silence of the device

    def __init__(self) -> None:
        self._counter: float | None = None
        self._seen = self._age = 0.0

    def of(self, counter: float) -> float:
        now = time.monotonic()
        self._age = self._age + min(now - self._seen, self._LONGEST_GAP) if counter == self._counter else 0.0
        self._counter, self._seen = counter, now
        return self._age


def prefer_real_time() -> None:
    """Ask for real-time scheduling of this thread. Most accounts may not, and then ticks are only less even."""
    with contextlib.suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(20))


def leave_real_time() -> None:
    os.sched_setscheduler(0, os.SCHED_OTHER | os.SCHED_RESET_ON_FORK, os.sched_param(0))
