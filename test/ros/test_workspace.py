import ast
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).resolve().parents[2]
FROM_PIP = {"mcap", "mujoco", "numpy", "pydantic", "rosbags", "ruamel", "scipy", "trimesh", "yaml"}
HARDWARE = {"rtde_control", "rtde_receive", "ur_dashboard_msgs", "wuji_sdk"}


def imports(folder):
    found = set()
    for node in (node for path in folder.rglob("*.py") for node in ast.walk(ast.parse(path.read_text()))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            found |= {(getattr(node, "module", None) or alias.name).split(".")[0] for alias in node.names}
    return found - sys.stdlib_module_names


def test_package_declares_the_ros_packages_that_it_imports():
    declared = {entry.text for entry in ElementTree.parse(ROOT / "src/oath_ros/package.xml").iterfind("exec_depend")}
    used = imports(ROOT / "src/oath_ros/oath_ros") | imports(ROOT / "launch")
    assert used - FROM_PIP - HARDWARE - declared == {"oath_ros"}


@pytest.mark.parametrize(
    ("present", "advice"),
    [
        (["cmake"], "install build-essential"),
        (["c++"], "install cmake"),
        (["c++", "cmake"], "Python 3.11, 3.12 or 3.13"),
    ],
)
def test_setup_says_what_to_install(tmp_path, present, advice):
    for name in ("scripts", "requirements", "src"):
        (tmp_path / name).symlink_to(ROOT / name) if name != "scripts" else shutil.copytree(
            ROOT / name, tmp_path / name
        )
    shutil.copy(ROOT / "colcon.meta", tmp_path)
    (tools := tmp_path / "bin").mkdir()
    for tool in ("cat", "cksum", "dirname", *present):
        (tools / tool).symlink_to(shutil.which(tool))
    command = [shutil.which("bash"), tmp_path / "scripts/setup.sh"]
    done = subprocess.run(command, env={"PATH": tools, "PYTHON": "python2"}, capture_output=True, text=True)
    assert done.returncode == 1 and advice in done.stderr and len(done.stderr.splitlines()) == 1


def test_the_operators_stop_does_not_wait_for_the_simulator_to_load():
    code = "import sys, oath_ros.commands.operator; print(*sys.modules)"
    loaded = set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split())
    assert "rclpy" in loaded and not loaded & {"mujoco", "scipy", "trimesh"}
