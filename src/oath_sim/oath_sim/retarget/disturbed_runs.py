"""Play trajectories in the disturbed worlds, with and without feedback, on the same draws."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from oath_sim.control.controller import Controller
from oath_sim.control.nominal import nominal_trajectory
from oath_sim.errors import OathError
from oath_sim.files import cache_dir, write_text
from oath_sim.findings import Failure
from oath_sim.fingerprints import fingerprint, program_fingerprint
from oath_sim.formats.trajectory import Trajectory
from oath_sim.formats.trajectory_file import check_rate, load_trajectory
from oath_sim.learning.closed_loop import ClosedLoop, disturbed_draw, run_failure
from oath_sim.physics.perturbation import Worlds
from oath_sim.physics.pose_tracker import PoseTracker
from oath_sim.physics.replay import CpuReplayer, replay
from oath_sim.retarget.evaluation import ClipScore
from oath_sim.retarget.options import Options
from oath_sim.retarget.solver import policy_for
from oath_sim.verdict.robustness import lost_beyond
from oath_sim.verdict.rule import fatal_failure
from oath_sim.verdict.verification import Verifier
from oath_sim.workers import ATTEMPTS, map_processes, map_ray

OPEN_LOOP = "open loop"
SCRIPTED = "scripted"
LEARNED = "learned"  # the policy beside the script
Causes = dict[str, list[str]]  # for each control, the cause of its failure in each world, or "" for a success


@dataclass(frozen=True)
class Disturbance:
    worlds: int = 2  # for each trajectory
    seed: int = 0
    force: bool = False  # play again what an earlier run has played
    policy: Path | None = None  # in place of the shipped one


_Task = tuple[Path, Disturbance]


def with_disturbed(
    scores: Sequence[ClipScore],
    folder: Path,
    disturbance: Disturbance,
    jobs: int = 1,
    ray: str | None = None,
    advance: Callable[[], object] = lambda: None,
) -> list[ClipScore]:
    """The scores of the evaluation in `folder`, with what became of each trajectory in the disturbed worlds."""
    tasks, causes = {(folder.absolute() / each.path, disturbance): each.path for each in scores if each.path}, {}
    answers: Iterable[tuple[_Task, Causes | None]] = ((task, _causes(task)) for task in tasks)
    if ray or jobs > 1:
        answers = map_ray(_causes, list(tasks), ray) if ray else map_processes(_causes, list(tasks), jobs, 1)
    for task, answer in answers:
        if answer is None:
            raise OathError(f"{task[0]}: its worker died {ATTEMPTS} times; is memory short?")
        causes[tasks[task]] = answer
        advance()
    return [replace(score, disturbed=causes[score.path]) if score.path else score for score in scores]


def _causes(task: _Task) -> Causes:
    """For one trajectory's file. Results are kept in the cache, under everything that they depend on."""
    path, disturbance = task
    key = fingerprint(program_fingerprint(), path, disturbance.worlds, disturbance.seed, disturbance.policy)
    stored = cache_dir() / "disturbed" / f"{key[:32]}.json"
    if not disturbance.force:
        with suppress(OSError, ValueError):
            return json.loads(stored.read_bytes())
    check_rate(trajectory := load_trajectory(path), path)
    causes = {
        control: [failure.cause if failure else "" for failure in failures]
        for control, failures in disturbed_failures(trajectory, disturbance).items()
    }
    write_text(stored, json.dumps(causes))
    return causes


def disturbed_failures(trajectory: Trajectory, disturbance: Disturbance) -> dict[str, list[Failure | None]]:
    reference = trajectory.reference
    policy = policy_for(trajectory.cell, Options(policy=disturbance.policy))
    if fatal := fatal_failure(reference):
        return {control: [fatal] * disturbance.worlds for control in (OPEN_LOOP, SCRIPTED, *[LEARNED] * bool(policy))}
    verifier, plan = Verifier(reference, trajectory.cell), nominal_trajectory(trajectory)

    def open_loop(world: Worlds, trackers: list[PoseTracker]) -> Failure | None:
        command, replayer = trajectory.grasp.command, CpuReplayer(verifier.model)
        (played,) = replay(replayer, command[None], reference.object_poses[0], world, lost_beyond(reference))
        return run_failure(verifier, np.arange(len(command)), command, played)

    plays: dict[str, Callable[[Worlds, list[PoseTracker]], Failure | None]] = {
        OPEN_LOOP: open_loop,
        SCRIPTED: lambda *drawn: ClosedLoop(Controller(plan, policy=None), verifier, *drawn).failure(),
    }
    if policy:
        plays[LEARNED] = lambda *drawn: ClosedLoop(Controller(plan, policy=policy), verifier, *drawn).failure()
    return {
        control: [play(*disturbed_draw(trajectory, disturbance.seed, n)) for n in range(disturbance.worlds)]
        for control, play in plays.items()
    }
