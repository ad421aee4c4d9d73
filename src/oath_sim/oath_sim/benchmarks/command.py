"""An `oath` command in a process of its own, timed from outside."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

_MB_PER_KIB = 1024 / 1e6


@dataclass(frozen=True)
class Cost:
    first_line_s: float
    wall_s: float
    cpu_s: float
    peak_mb: float  # of its largest process
    output: bytes


def cost_of(words: Sequence[object], statuses: Sequence[int] = (0, 1), cores: int | None = None) -> Cost:
    """It may use so many `cores`, or all. Unless it ends with one of `statuses`, the benchmark ends with its output.

    The output includes standard error, except with `--json`.
    """
    confine = partial(os.sched_setaffinity, 0, sorted(os.sched_getaffinity(0))[:cores])
    errors = None if "--json" in words else subprocess.STDOUT
    command, started = [sys.executable, "-u", "-m", "oath_sim", *map(str, words)], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, preexec_fn=confine) as process:
        assert process.stdout
        output, first_line = process.stdout.readline(), time.perf_counter() - started
        output += process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in statuses:
        sys.exit(output.decode())
    wall, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    return Cost(first_line, wall, cpu, usage.ru_maxrss * _MB_PER_KIB, output)
