"""How often a learned policy does its task on emulated hardware, behind the guards, at new layouts."""

import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import binomtest

from oath_ros.benchmarks.bench import Results, Rig
from oath_ros.playback.stream import Sample
from oath_ros.playback.trials import Listener
from oath_ros.settings import HardwareSettings
from oath_sim.datasets.starts import Starts
from oath_sim.errors import OutOfReach
from oath_sim.fingerprints import fingerprint
from oath_sim.formats.trajectory import Trajectory
from oath_sim.retarget.move import move_trajectory
from oath_sim.scene.collisions import CollisionChecker

_EVERY = 4  # samples between two that are checked for a collision, which also looks between them


def measure(policy: str, episodes: Path, count: int, hardware_config: Path | None, out: Path | None) -> dict[str, Any]:
    """The layouts are those of `oath eval-policy`'s first seeds. The first episode is moved to each."""
    starts, settings, results, trials = Starts(episodes), HardwareSettings.load(hardware_config), Results(out), []
    with (
        subprocess.Popen([sys.executable, "-m", "oath_ros.commands.policy", policy]) as node,
        Rig(settings, "external") as rig,
    ):
        try:
            for seed in range(count):
                if (key := fingerprint("external", policy, str(episodes), seed, settings)) not in results:
                    poses = starts.drawn(np.random.default_rng(seed)).reference.object_poses[0]
                    results.add(key, {"seed": seed} | _trial(rig, starts.trajectory(0), poses))
                trials.append(results[key])
        finally:
            node.terminate()
    succeeded = sum(not trial["cause"] for trial in trials)
    interval = binomtest(succeeded, count).proportion_ci(method="wilson")
    return {
        "played": count,
        "succeeded": succeeded,
        "rate_95_percent": [interval.low, interval.high],
        "failures": Counter(trial["cause"] for trial in trials if trial["cause"]),
        "collisions": sum(bool(trial.get("collision")) for trial in trials),
    }


def _trial(rig: Rig, episode: Trajectory, poses: np.ndarray) -> dict[str, Any]:
    try:
        moved = move_trajectory(episode, dict(enumerate(poses)))
    except OutOfReach as error:
        return {"cause": "out_of_reach", "reason": str(error)}
    samples: list[Sample] = []
    outcome = rig.ready(moved)[0].run(moved, 1.0, False, Listener(sample=samples.append))
    facts = {"cause": outcome.cause, "reason": outcome.reason}
    if not (states := [sample.state for sample in samples[::_EVERY]]):
        return facts
    joint_pos, objects = np.array([each.position for each in states]), np.array([each.object_poses for each in states])
    gap = CollisionChecker(moved.cell, moved.reference.objects).nearest(joint_pos, objects)
    return facts | {"collision": str(gap) if gap.distance < 0 else ""}
