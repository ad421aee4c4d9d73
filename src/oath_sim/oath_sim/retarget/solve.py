"""The four methods that turn a reference into a verified trajectory."""

import time
from collections.abc import Callable

import mujoco
import numpy as np

from oath_sim.cell import Cell
from oath_sim.reference.reference import Reference
from oath_sim.retarget.fidelity import fidelity
from oath_sim.retarget.options import Options
from oath_sim.retarget.put_back import plan_put_back
from oath_sim.retarget.robustness import robustness
from oath_sim.retarget.search import Search
from oath_sim.retarget.trajectory import Leg, Trajectory
from oath_sim.retarget.verification import verify
from oath_sim.robot.description import JOINT_RANGE
from oath_sim.robot.scene import verification_model
from oath_sim.task.squeeze import squeeze_offsets

Progress = Callable[[str, float], None]

_PATIENCE = 6  # candidates that are looked at after one has held in all its worlds, for closer tracking


def solve(
    reference: Reference, cell: Cell, options: Options = Options(), progress: Progress | None = None
) -> Trajectory:
    """`progress(stage, fraction)` is called along the way, and cancels the work if it raises."""
    report = progress or (lambda stage, fraction: None)
    method = options.method if reference.reachable else "kinematic"
    command, policy_hash, metrics = reference.joint_pos, "", {}
    if method in ("policy", "auto"):
        from oath_sim.retarget.rollout import load_policy, policy_command  # torch takes seconds to import

        policy = load_policy(options.policy)

    started = time.perf_counter()
    model = verification_model(cell, reference.item)
    if method in ("policy", "auto"):
        report("policy", 0.05)
        command, policy_hash = policy_command(policy, reference, model, cell), policy.checkpoint.digest
        metrics["rollout_seconds"] = time.perf_counter() - started
    elif method == "search":
        command = np.clip(command + squeeze_offsets(reference, model, cell), *JOINT_RANGE.T)

    if method in ("search", "auto"):
        search = Search(reference, cell, command, options)
        grasp = _best_verified(search, reference, cell, model, lambda done: report("search", 0.1 + 0.75 * done))
        metrics["searched"] = float(not np.allclose(grasp.command, command))
    else:
        report("verification", 0.5)
        grasp = verify(reference, cell, command, model)
    report("robustness", 0.85)
    robust = robustness(reference, model, grasp.command, options.seed, options.threads) if reference.reachable else 0.0
    report("return", 0.95)
    put_back = plan_put_back(reference, cell, grasp) if grasp.verdict.success else None
    metrics |= fidelity(reference, grasp, model) | {"solve_seconds": time.perf_counter() - started}
    report("done", 1.0)
    return Trajectory(reference, cell, grasp, put_back, options.method, options.seed, policy_hash, robust, metrics)


def _best_verified(
    search: Search, reference: Reference, cell: Cell, model: mujoco.MjModel, progress: Callable[[float], None]
) -> Leg:
    """The search's best candidate among those that the verification world passes, or else among all."""
    best: tuple[bool, float, Leg] | None = None
    patience = _PATIENCE
    for candidate in search.candidates(progress):
        if best is None or not best[0] or candidate.score > best[1]:
            leg = verify(reference, cell, candidate.command, model)
            if best is None or (leg.verdict.success, candidate.score) > best[:2]:
                best = (leg.verdict.success, candidate.score, leg)
            if leg.verdict.success and candidate.good:
                break
        patience -= best[0] and best[1] > 1.2
        if patience < 0:
            break
    assert best is not None
    return best[2]
