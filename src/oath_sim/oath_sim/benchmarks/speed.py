"""Where the time and the memory go."""

import cProfile
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import mujoco
import numpy as np
import torch

from oath_sim.benchmarks.command import cost_of
from oath_sim.control.policy import Policy
from oath_sim.control.squeeze import squeezed_command
from oath_sim.control.weights import SHIPPED, read_weights
from oath_sim.learning.environment import Environment
from oath_sim.learning.learner import Learner
from oath_sim.learning.recipe import Recipe
from oath_sim.learning.rollout import roll_out
from oath_sim.physics.stepping import substep_controls
from oath_sim.reference.reference import Reference
from oath_sim.retarget.budget import Budget
from oath_sim.retarget.options import Options
from oath_sim.retarget.pipeline import prepare, references
from oath_sim.retarget.search import EvolutionStrategy
from oath_sim.retarget.search_space import NEAR
from oath_sim.retarget.solution import first_candidate
from oath_sim.scene.cell import Cell
from oath_sim.scene.index import SceneIndex
from oath_sim.scene.quick_physics import QUICK, quick_model
from oath_sim.scene.world import verification_model
from oath_sim.verdict.scoring import Scorer


def measure_speed(clips: Sequence[Path], objects: Path) -> dict[str, float]:
    cell, policy = Cell(), Policy(read_weights(SHIPPED))
    torch.set_num_threads(1)
    prepare(clips[0], objects, cell)  # imports and first calls
    built, building, rollout, stepping = [], [], 0.0, 0.0
    for clip in clips:
        started = time.perf_counter()
        reference = first_candidate(references(clip, objects, cell, reference=policy.reference)).reference
        building.append(time.perf_counter() - started)
        model = verification_model(cell, *reference.objects)
        started = time.perf_counter()
        (command,) = roll_out(policy, reference, model, cell)
        rollout += time.perf_counter() - started
        stepping += _bare_stepping(model, reference, command)
        built.append(reference)

    recipe = Recipe.of(policy.weights)
    learner = Learner(Environment(built, recipe, cell, 1, 0), recipe)
    learner.load_weights(policy.weights)
    learner.iterate(1.0)
    figures, firmed = learner.iterate(1.0), [prepare(clip, objects, cell) for clip in clips[::4]]
    rows = figures["episode/decisions"] * recipe.actions.period
    searching, one_core = _profiled(partial(search_twice, firmed, cell, Options(threads=1)))
    _, two_cores = _profiled(partial(search_twice, firmed, cell, Options(threads=2)))
    with tempfile.TemporaryDirectory() as out:
        peak_mb = cost_of(["retarget", clips[0], "--objects", objects, "--out", out], [0]).peak_mb
    return {
        "reference_seconds_mean": float(np.mean(building)),
        "reference_seconds_max": max(building),
        "rollout_seconds_per_second": rollout / sum(reference.duration for reference in built),
        "rollout_over_bare_stepping": rollout / stepping,
        "training_rows_per_second": rows / (figures["time/collect"] + figures["time/learn"]),
        "search_share_in_mujoco": searching / one_core,
        "search_two_cores_over_one": one_core / two_cores,
        "peak_memory_gb": peak_mb / 1000,
    }


def _bare_stepping(model: mujoco.MjModel, reference: Reference, command: np.ndarray) -> float:
    """Seconds for `mj_step` over the same rows."""
    data, controls = mujoco.MjData(model), substep_controls(model, command)
    data.qpos = SceneIndex(model).qpos(command[0], reference.object_pose[0])
    ctrl, started = data.ctrl, time.perf_counter()
    for control in controls:
        ctrl[:] = control
        mujoco.mj_step(model, data)
    return time.perf_counter() - started


def search_twice(firmed: Sequence[Reference], cell: Cell, options: Options) -> None:
    """Up to a search's second improvement, which is the same work on any number of threads."""
    for reference in firmed:
        base = squeezed_command(reference, verification_model(cell), cell)
        model = quick_model(cell, reference.objects, QUICK)
        search = EvolutionStrategy(
            reference, cell, model, options, reference.object_pose[0], Scorer(reference, cell, False)
        )
        list(islice(search.improvements(base, NEAR, Budget.of(np.inf, reference, cell), lambda done: None), 2))


def _profiled(work: Callable[[], object]) -> tuple[float, float]:
    """The work's seconds in `mujoco.batch`'s compiled code, and its seconds in all."""
    with cProfile.Profile() as profile:
        started = time.perf_counter()
        work()
        seconds = time.perf_counter() - started
    return sum(entry.inlinetime for entry in profile.getstats() if "mujoco._batch" in str(entry.code)), seconds
