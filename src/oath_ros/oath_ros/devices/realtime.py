"""Keeping up with a device on a computer that has other work."""

import contextlib
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path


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
    """Ask for real-time scheduling. Most accounts may not have it, and then ticks are only less even.

    The drivers' own threads get it too, one step below the caller, or on a busy machine their state goes stale.
    """
    _schedule(os.SCHED_FIFO, own=20, others=19)


@contextlib.contextmanager
def behind_other_threads() -> Iterator[None]:
    """For a library call that spins until one of the library's threads has news, and would starve that thread."""
    _schedule(os.SCHED_FIFO, own=18, others=19)
    try:
        yield
    finally:
        prefer_real_time()


def leave_real_time() -> None:
    _schedule(os.SCHED_OTHER, own=0, others=0)


def schedule_thread(priority: int) -> None:
    """For work on which the player waits, if the account may. It affects the caller alone; 0 is ordinary scheduling."""
    with contextlib.suppress(PermissionError):
        policy = os.SCHED_FIFO if priority else os.SCHED_OTHER
        os.sched_setscheduler(0, policy | os.SCHED_RESET_ON_FORK, os.sched_param(priority))


def _schedule(policy: int, own: int, others: int) -> None:
    for thread in (int(path.name) for path in Path("/proc/self/task").iterdir()):
        priority = os.sched_param(own if thread == threading.get_native_id() else others)
        with contextlib.suppress(PermissionError, ProcessLookupError):
            os.sched_setscheduler(thread, policy | os.SCHED_RESET_ON_FORK, priority)
