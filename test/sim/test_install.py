"""The library installs alone, from a wheel and from git, and works outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-cache-dir"]
OFFLINE = ["--no-index", "--no-build-isolation"]
IMPORT_ALL = """
import importlib, importlib.util, pkgutil, sys, oath_sim
assert oath_sim.__file__.startswith(sys.prefix) and not importlib.util.find_spec("rclpy")
for module in pkgutil.walk_packages(oath_sim.__path__, "oath_sim."):
    if "warp" not in module.name:
        importlib.import_module(module.name)
"""


def run(*words, cwd=None):
    environment = {
        key: value for key, value in os.environ.items() if key != "PYTHONPATH" and not key.startswith("GIT_")
    }
    done = subprocess.run(list(map(str, words)), cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def link_dependencies(requirements, site_packages):
    """Lend the new environment what the package declares, and nothing else, without downloading it again."""
    waiting, seen = [Requirement(text) for text in requirements], set()
    while waiting:
        wanted = waiting.pop()
        found = distribution(wanted.name)
        if (key := (found.name, *wanted.extras)) in seen:
            continue
        seen.add(key)
        for name in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
            if not (site_packages / name).exists():
                (site_packages / name).symlink_to(found.locate_file(name))
        for each in map(Requirement, found.requires or ()):
            if not each.marker or any(each.marker.evaluate({"extra": extra}) for extra in ("", *wanted.extras)):
                waiting.append(each)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_install_and_retarget_outside_the_checkout(source, tmp_path, pytestconfig):
    checkout, prefix = tmp_path / "checkout", tmp_path / "venv"
    ignored = shutil.ignore_patterns("__pycache__", "*.egg-info", "build")
    package = shutil.copytree(pytestconfig.rootpath / "src/oath_sim", checkout / "src/oath_sim", ignore=ignored)
    venv.create(prefix, symlinks=True)
    site_packages = Path(sysconfig.get_path("purelib", "venv", {"base": prefix}))
    link_dependencies(tomllib.loads((package / "pyproject.toml").read_text())["project"]["dependencies"], site_packages)
    if source == "wheel":
        run(*PIP, "wheel", *OFFLINE, "--no-deps", "--wheel-dir", tmp_path, package)
        (target,) = tmp_path.glob("oath_sim-*.whl")
    else:
        shutil.copy(pytestconfig.rootpath / ".gitignore", checkout)
        for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "Copy"]):
            run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", *words, cwd=checkout)
        target = f"git+{checkout.as_uri()}#subdirectory=src/oath_sim"
    run(*PIP, "--python", prefix / "bin/python", "install", *OFFLINE, "--no-compile", target)
    shutil.rmtree(checkout)

    oath = prefix / "bin/oath"
    run(oath, "example", "--out", "demo", cwd=tmp_path)
    (result,) = json.loads(
        run(oath, "retarget", "demo/can.npz", "--objects", "demo/objects", "--out", "out", "--json", cwd=tmp_path)
    )
    assert result["success"] and result["policy_hash"]
    if source == "wheel":
        run(prefix / "bin/python", "-c", IMPORT_ALL, cwd=tmp_path)
        assert (site_packages / "oath_sim/view/report/page.html").is_file()
