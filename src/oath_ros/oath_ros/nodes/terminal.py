"""The operator's Enter key. `ros2 launch` gives a node no standard input, so this reads the terminal itself."""

import contextlib
import os
import select
import termios
import time
from collections.abc import Callable


def wait_for_enter(still_wanted: Callable[[], bool]) -> bool:
    """Whether Enter was pressed while it was wanted. A key from before the question does not count."""
    with contextlib.suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:  # noqa: PTH123
        if os.tcgetpgrp(terminal.fileno()) == os.getpgrp():  # reading from the background would suspend us
            termios.tcflush(terminal, termios.TCIFLUSH)
            while still_wanted():
                # Anything but a bare Enter may well mean "no".
                if select.select([terminal], [], [], 0.1)[0] and terminal.readline() == b"\n":
                    return still_wanted()
    while still_wanted():
        time.sleep(0.1)
    return False
