"""What the simulation node solves, and what it only moves."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from oath_ros.serving import task_cache
from oath_ros.serving.clip import Clip
from oath_sim.errors import OathError
from oath_sim.formats.trajectory_file import load_trajectory
from oath_sim.retarget.options import Options
from oath_sim.retarget.solution import no_progress
from oath_sim.scene.cell import Cell


@pytest.fixture
def plan(monkeypatch, trajectory, failed_file):
    """Solving is only noted. A file whose name begins with `bad` fails."""

    def retarget(demo, *_, object_pose=None, **__):
        solved.append((demo.stem, bool(object_pose)))
        return load_trajectory(failed_file) if demo.stem.startswith("bad") else trajectory

    def plan(*clips, pose=None):
        solved.clear()
        return known.solve(clips, {} if pose is None else {0: pose}, None, Options(draws=0), no_progress), list(solved)

    monkeypatch.setattr(task_cache, "retarget", retarget)
    solved, known = [], task_cache.TaskCache(None)
    return plan


@pytest.fixture
def clip(examples, tmp_path):
    shutil.copytree(examples / "objects", tmp_path / "objects")
    return lambda name: Clip(shutil.copy(examples / "can.npz", tmp_path / f"{name}.npz"), tmp_path / "objects")


def test_task_is_solved_again_only_when_what_it_rests_on_has_changed(plan, clip, monkeypatch):
    take = clip("take")
    assert [len(plan(each)[1]) for each in (take, take, replace(take, mass=0.2), take)] == [1, 0, 1, 0]
    for file in (take.objects / "masses.csv", take.objects / "can.obj"):
        file.write_text(file.read_text() + "\n")
        assert not plan(take)[0].reused and plan(take)[0].reused
    monkeypatch.setattr(task_cache, "CAPACITY", 4)
    assert all(plan(clip(f"other{number}"))[1] and not plan(take)[1] for number in range(4))
    assert not plan(clip("other3"))[1] and plan(clip("other0"))[1]


def test_task_is_solved_apart_for_each_choice_of_options_but_draws(clip, trajectory, monkeypatch):
    asked, take, known = [], clip("take"), task_cache.TaskCache(None)
    monkeypatch.setattr(task_cache, "retarget", lambda *given, **_: asked.append(given[3]) or trajectory)
    different = [Options(), Options(grasp="any"), Options(seed=1), Options(method="search"), Options(budget=80)]
    for options in (*different, *different, Options(draws=0)):
        known.solve([take], {}, None, options, no_progress)
    assert asked == different


def test_trajectory_is_not_moved_into_a_wall_that_only_it_knows(trajectory):
    pose = np.add(trajectory.reference.object_pose[0], (0, 0.4, 0, 0, 0, 0, 0))
    wall = {"name": "wall", "box": [0.2, 0.05, 0.4], "pose": [*pose[:2], 0.2, 1, 0, 0, 0]}
    walled = replace(trajectory, cell=trajectory.cell.replace(obstacles=[wall]))
    with pytest.raises(OathError, match="'wall'"):
        task_cache.TaskCache(Cell()).solve([walled], {0: pose}, None, Options(draws=0), no_progress)


def test_first_demonstration_that_succeeds_at_the_pose_is_taken(plan, clip, trajectory):
    pose = np.add(trajectory.reference.object_pose[0], (0.05, 0, 0, 0, 0, 0, 0))
    planned, solved = plan(clip("bad"), clip("good"), clip("spare"), pose=pose)
    assert planned.trajectory.success and solved == [("bad", False), ("bad", True), ("good", False)]
    np.testing.assert_allclose(planned.trajectory.reference.object_pose[0, :3], pose[:3], atol=1e-3)
    assert plan(clip("good"))[0].trajectory is trajectory  # and not where the last request had it
    assert not plan(clip("bad"))[0].trajectory.success
