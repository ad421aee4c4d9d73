"""Fixtures for every suite."""

import ctypes.util
import functools
import os
import runpy
import signal
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share a worker. So do all that play on a robot: a trial in real time needs most of two cores."""
    for item in items:
        plays = item.path.parent.name in ("hardware", "ros")
        item.add_marker(pytest.mark.xdist_group("robot" if plays else item.path.stem))


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """Keep the tests out of the user's cache. Set OATH_CACHE to reuse the decompositions of real meshes."""
    with pytest.MonkeyPatch.context() as patch:
        if not os.environ.get("OATH_CACHE"):
            patch.setenv("OATH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield Path(os.environ["OATH_CACHE"])


@pytest.fixture(scope="session", autouse=True)
def ctrl_c():
    """A shell's background job ignores Ctrl-C, which the programs that the tests interrupt would inherit."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout that holds `data/` and `robot/`."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def examples(tmp_path_factory):
    """A folder with the built-in demonstrations and objects/. Copy a file before changing it."""
    from oath_sim.demos.example_files import write_examples

    folder = tmp_path_factory.mktemp("examples")
    write_examples(folder)
    return folder


@pytest.fixture(scope="session")
def scenes(examples, tmp_path_factory):
    """A folder with demonstrations of several objects and objects/: those of `composed_scenes.py`, and `pour_into`."""
    folder = tmp_path_factory.mktemp("scenes")
    runpy.run_path(str(Path(__file__).with_name("composed_scenes.py")))["write_scenes"](examples, folder)
    return folder


@pytest.fixture(scope="session")
def solved_scene(scenes):
    """Gives the successful trajectory for a scene's name."""
    from oath_sim.retarget.options import Options
    from oath_sim.retarget.pipeline import retarget

    @functools.cache
    def solved(name):
        result = retarget(scenes / f"{name}.npz", scenes / "objects", options=Options(draws=0))
        assert result.success, result.grasp.verdict.reason
        return result

    return solved


@pytest.fixture(scope="session")
def trajectory(examples):
    """The built-in can, retargeted with success."""
    from oath_sim.retarget.pipeline import retarget

    result = retarget(examples / "can.npz", examples / "objects")
    assert result.success, result.grasp.verdict.reason
    return result


@pytest.fixture(scope="session")
def trajectory_file(trajectory, tmp_path_factory):
    from oath_sim.formats.trajectory_file import save_trajectory

    path = tmp_path_factory.mktemp("trajectories") / "can.npz"
    save_trajectory(trajectory, path)
    return path


@pytest.fixture
def oath(capsys):
    """Run the `oath` command in this process, and return its status, standard output and standard error."""
    from oath_sim.cli.main import main

    def run(*words):
        status = main([str(word) for word in words])
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def can_draw():
    if sys.platform == "linux" and not (os.environ.get("MUJOCO_GL") or ctypes.util.find_library("OSMesa")):
        pytest.skip("needs libosmesa6")


@pytest.fixture(scope="session")
def failed_file(trajectory, tmp_path_factory):
    """The can's trajectory with a hand that opens during the lift."""
    from oath_sim.formats.trajectory_file import save_trajectory
    from oath_sim.verdict.verification import Verifier

    command = trajectory.grasp.command.copy()
    opening = np.clip((np.arange(len(command))[:, None] - trajectory.reference.lift_row - 18) / 5, 0, 1)
    command[:, 6:] += opening * (command[trajectory.reference.close_row, 6:] - command[:, 6:])
    grasp = Verifier(trajectory.reference, trajectory.cell).verify(command)
    path = tmp_path_factory.mktemp("failed") / "drop.npz"
    assert grasp.verdict.cause == "slipped"
    save_trajectory(replace(trajectory, grasp=grasp, put_back=None), path)
    return path


@pytest.fixture(scope="session")
def format1():
    """The folder of files that release 855b9e9 wrote. Copy one before changing it."""
    return Path(__file__).parent / "release" / "format1"


@pytest.fixture(scope="session")
def format2():
    """The folder of files that release 08c6489 wrote. Copy one before changing it."""
    return Path(__file__).parent / "release" / "format2"
