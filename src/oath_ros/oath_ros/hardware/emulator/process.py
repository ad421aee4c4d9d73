"""An emulator of one's own, for tests and benchmarks."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oath_ros.hardware.emulator.remote import Remote, new_address
from oath_ros.lifetime import LAUNCHER


@contextmanager
def running_emulator(cell: Path | None = None) -> Iterator[Remote]:
    """`cell` is the file of the true cell."""
    remote = Remote(new_address())
    command = [sys.executable, "-c", "from oath_ros.commands.emulator import main; main()", "--address", remote.address]
    with subprocess.Popen(
        [*command, *(["--cell", cell] if cell else [])], env=os.environ | {LAUNCHER: str(os.getpid())}
    ) as process:
        try:
            remote.wait()
            yield remote
        finally:
            process.kill()
