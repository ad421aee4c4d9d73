"""The rest with which an episode ends. A policy that never saw one does not stop when its task is done."""

from dataclasses import replace

import numpy as np

from oath_sim.formats.trajectory import Trajectory
from oath_sim.verdict.disturbed import retimed

_ROWS = 24


def with_final_rest(trajectory: Trajectory) -> Trajectory:
    """As it is, if it ends with a hold already or the rule has no time for more."""
    reference, command = trajectory.reference, trajectory.grasp.command
    if reference.ends_held or not trajectory.success:
        return trajectory
    rows = np.minimum(np.arange(len(command) + _ROWS), len(command) - 1)
    longer = replace(
        trajectory, reference=retimed(reference, rows), grasp=replace(trajectory.grasp, command=command[rows])
    )
    return rested if (rested := longer.replayed()).success else trajectory
