"""A node starts, whatever a killed one has left in shared memory."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from oath_ros.middleware import prepare_middleware

from .conftest import DOMAINS


@pytest.fixture
def port():
    """A domain, and the file of its first participant's port, by the formula of RTPS."""
    domain = next(DOMAINS)
    (file := Path(f"/dev/shm/fastrtps_port{7411 + 250 * domain}")).with_name(f"{file.name}_el").unlink(missing_ok=True)
    yield domain, file
    file.unlink(missing_ok=True)


def write(file, content, age):
    file.write_bytes(content)
    os.utime(file, (time.time() - age,) * 2)


@pytest.mark.parametrize("content", [b"", bytes(52400)], ids=["created", "sized"])
def test_a_node_starts_beside_a_half_made_port(port, content):
    domain, file = port
    write(file, content, age=60)
    node = "from oath_ros.link import Link; Link('', 1).close()"
    subprocess.run(
        [sys.executable, "-c", node], env=os.environ | {"ROS_DOMAIN_ID": str(domain)}, timeout=30, check=True
    )


@pytest.mark.parametrize(("content", "age"), [(b"", -60), ((2).to_bytes(4, sys.byteorder), 60)], ids=["new", "whole"])
def test_other_ports_stay(port, content, age):
    write(file := port[1], content, age)
    prepare_middleware()
    assert file.exists()
