"""One rollout of a policy file in the verification world."""

from functools import lru_cache
from pathlib import Path

import mujoco
import numpy as np
import torch

from oath_sim.cell import Cell
from oath_sim.learning.checkpoint import SHIPPED, load_checkpoint
from oath_sim.learning.policy import Policy
from oath_sim.reference.reference import Reference


def load_policy(path: Path | None) -> Policy:
    """The policy in `path`, or the shipped one."""
    return _shipped() if path is None else Policy(load_checkpoint(Path(path)))


@lru_cache(maxsize=1)
def _shipped() -> Policy:
    return Policy(load_checkpoint(SHIPPED))


def policy_command(policy: Policy, reference: Reference, model: mujoco.MjModel, cell: Cell) -> np.ndarray:
    # One thread is quickest for one environment, and keeps the result the same on any number of cores.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        return policy.roll_out([reference], model, cell)[0]
    finally:
        torch.set_num_threads(threads)
