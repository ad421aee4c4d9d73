"""How often commands still succeed when the world is not quite the planned one."""

import mujoco
import numpy as np

from oath_sim.reference.reference import Reference
from oath_sim.task.perturbation import Perturbation
from oath_sim.task.trials import CpuReplayer, Trials

DRAWS = 16


def robustness(
    reference: Reference,
    model: mujoco.MjModel,
    command: np.ndarray,
    seed: int,
    threads: int = 0,
    perturbation: Perturbation = Perturbation(),
) -> float:
    """Open-loop success from row 0 in the verification `model`, over draws that no search has seen."""
    worlds = perturbation.draw(DRAWS, np.random.default_rng([seed, 2]))
    return float(Trials(CpuReplayer(model, DRAWS, threads), reference).run(command, worlds).success.mean())
