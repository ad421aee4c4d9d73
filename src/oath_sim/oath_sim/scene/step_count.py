"""The simulation steps that each thread has asked for: a measure of work that no machine's speed or cores change."""

import threading


class _Count(threading.local):
    steps = 0


_COUNT = _Count()


def count_steps(steps: int) -> None:
    """To be called by the thread that hands out the steps, and not by those that share them."""
    _COUNT.steps += steps


def steps_taken() -> int:
    return _COUNT.steps
