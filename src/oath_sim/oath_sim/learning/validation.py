"""How good a policy is on held-out clips, in the training physics."""

from collections.abc import Sequence

import numpy as np

from oath_sim.cell import Cell
from oath_sim.learning.policy import Policy
from oath_sim.reference.reference import Reference
from oath_sim.task.perturbation import NOMINAL, Perturbation
from oath_sim.task.physics import fast_model
from oath_sim.task.trials import CpuReplayer, Trials

_DRAWS = 2


def validate(policy: Policy, references: Sequence[Reference], cell: Cell, threads: int) -> dict[str, float]:
    """Success of one rollout a clip, and success and tracking when its commands are replayed in perturbed worlds."""
    random = np.random.default_rng(0)  # the same worlds every time
    results = []
    for item in dict.fromkeys(reference.item for reference in references):
        model = fast_model(cell, item, policy.checkpoint.recipe.physics)
        replayer = CpuReplayer(model, _DRAWS, threads)
        own = [reference for reference in references if reference.item is item]
        for reference, command in zip(own, policy.roll_out(own, model, cell, threads), strict=True):
            trials = Trials(replayer, reference)
            nominal = trials.run(command, NOMINAL.draw(1, random), reference.close_row)
            perturbed = trials.run(command, Perturbation().draw(_DRAWS, random), reference.close_row)
            results.append((nominal.success.mean(), perturbed.success.mean(), perturbed.tracking.mean()))
    return dict(zip(("success", "robustness", "tracking"), np.mean(results, axis=0).tolist(), strict=True))
