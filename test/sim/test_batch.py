"""Batches resume, outlive their workers, and give the same results wherever they run."""

import multiprocessing
import os
import re
import shutil
import signal
import threading
import time

import numpy as np
import pytest

from oath_sim.formats.trajectory_file import load_trajectory
from oath_sim.retarget import batch
from oath_sim.retarget.batch import retarget_batch
from oath_sim.retarget.options import Options
from oath_sim.scene.cell import Cell, Physics
from oath_sim.workers import map_processes

from .built_hand import write_hand

SEARCH = Options("search", seed=3, draws=0)
HEAVY = 2.6  # kg, so that the search has to draw random numbers


def commands(results):
    return {result.clip.name: np.load(result.path)["command"].tobytes() for result in results}


@pytest.fixture(scope="module")
def clips(examples):
    return [examples / "can.npz", examples / "box.npz"]


@pytest.fixture(scope="module")
def expected(clips, examples, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    results = list(retarget_batch(clips, examples / "objects", out, None, SEARCH, mass=HEAVY))
    assert load_trajectory(out / "box.npz").metrics["searched"]
    return commands(results)


@pytest.fixture
def stored(format1):
    return load_trajectory(format1 / "success.npz")


def test_only_an_output_of_the_same_inputs_is_kept(examples, stored, tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "retarget", lambda *args, **settings: stored)
    data = shutil.copytree(examples, tmp_path / "data")

    def resumed(folder=data, **settings):
        (result,) = retarget_batch([folder / "can.npz"], folder / "objects", tmp_path / "out", **settings)
        assert result.path, result.error
        return result.resumed

    assert [resumed(), resumed(), resumed(examples), resumed(options=Options(threads=1))] == [False, True, True, True]
    policy = tmp_path / "policy.safetensors"
    policy.write_bytes(b"first")
    options = [Options(seed=1), Options("search"), Options(policy=policy)]
    changes = [{"mass": 1}, {"friction": 0.5}, {"mirror": True}, {"cell": Cell(physics=Physics(rate=480))}]
    for change in changes + [{"options": each} for each in options]:
        assert [resumed(**change), resumed(**change), resumed()] == [False, True, False], change
    assert not resumed(force=True)
    edits = {
        policy: b"second",
        data / "can.npz": (data / "box.npz").read_bytes(),
        data / "objects/box.obj": (data / "objects/can.obj").read_bytes(),
        data / "objects/masses.csv": b"object,mass_kg\nbox,0.9",
        tmp_path / "out/can.npz": b"PK",
    }
    resumed(options=options[2])
    for path, content in edits.items():
        path.write_bytes(content)
        assert [resumed(options=options[2]), resumed(options=options[2])] == [False, True], path


def test_resuming_follows_the_robots_files_and_not_their_place(examples, stored, tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "retarget", lambda *args, **settings: stored)

    def resumed(folder):
        cell = Cell.load(folder / "cell.yaml")
        return next(retarget_batch([examples / "can.npz"], examples / "objects", tmp_path / "out", cell)).resumed

    (tmp_path / "hand").mkdir()
    first = write_hand(tmp_path / "hand")
    moved = shutil.copytree(first, tmp_path / "moved")
    assert [resumed(first), resumed(first), resumed(moved)] == [False, True, True]
    description = moved / "claw/urdf/claw.urdf"
    description.write_text(re.sub(r'effort="[\d.]+"', 'effort="0.77"', description.read_text()))
    assert [resumed(moved), resumed(moved)] == [False, True]


def test_a_bug_on_one_clip_spares_the_next(clips, examples, stored, tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "retarget", lambda clip, *args, **settings: {clips[1]: stored}[clip])
    first, second = retarget_batch(clips, examples / "objects", tmp_path)
    assert "unexpected failure (KeyError" in first.error and second.path.exists()


def test_a_killed_worker_changes_no_result(clips, examples, expected, tmp_path):
    others, victims = set(multiprocessing.active_children()), []

    def kill_one():
        while not (workers := set(multiprocessing.active_children()) - others):
            time.sleep(0.05)
        time.sleep(1)
        victims.append(workers.pop())
        os.kill(victims[0].pid, signal.SIGKILL)

    threading.Thread(target=kill_one, daemon=True).start()
    assert commands(retarget_batch(clips, examples / "objects", tmp_path, None, SEARCH, mass=HEAVY, jobs=2)) == expected
    assert victims and set(multiprocessing.active_children()) == others
    assert sorted(path.name for path in tmp_path.iterdir()) == ["box.npz", "can.npz"]


def test_a_task_that_kills_every_worker_is_given_up():
    tasks = ["1 + 1", "__import__('os')._exit(9)", "2 + 2"]
    assert dict(map_processes(eval, tasks, jobs=2, threads=1)) == dict(zip(tasks, [2, None, 4], strict=True))


@pytest.fixture
def ray_address(monkeypatch):
    """A cluster of one machine on loopback."""
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system, this keeps Ray to 127.0.0.1
    monkeypatch.setenv("RAY_worker_niceness", "0")  # at Ray's default of 15, any other work starves its workers
    cluster = pytest.importorskip("ray.cluster_utils").Cluster()
    # Even with the dashboard and usage statistics off, that process asks cloud providers' addresses where it runs.
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *args, **settings: None)
    try:
        cluster.add_node(
            num_cpus=1, num_gpus=0, node_ip_address="127.0.0.1", include_dashboard=False, object_store_memory=2**27
        )
        yield cluster.address
    finally:
        cluster.shutdown()


def test_ray_gives_the_same_results(oath, examples, expected, ray_address, tmp_path, monkeypatch):
    monkeypatch.chdir(examples)  # the cluster's workers stand elsewhere
    words = ["retarget", "can.npz", "absent.npz", "--objects", "objects", "--out", tmp_path, "--mass", HEAVY]
    status, _, err = oath(*words, "--draws", 0, "--method", SEARCH.method, "--seed", SEARCH.seed, "--ray", ray_address)
    assert status == 2 and "absent.npz: no such file" in err
    assert {path.name: np.load(path)["command"].tobytes() for path in tmp_path.iterdir()} == {
        "can.npz": expected["can.npz"]
    }
