"""The result of retargeting, which holds all that it takes to replay, preview and trust it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from oath_sim.grasp.contacts import contact_errors
from oath_sim.reference.reference import Reference
from oath_sim.scene.cell import Cell
from oath_sim.signals import RATE
from oath_sim.verdict.verdict import Leg
from oath_sim.verdict.verification import Verifier, verify_put_back

# What gave the commands. Files of formats 1 and 2 do not say. "moved" ones came from another trajectory.
Origin = Literal["", "policy", "sample", "squeeze", "script", "search", "reference", "moved"]
EPISODE = "episode"  # the metric that marks what `oath generate` made
BY_POLICY = ("policy", "sample")
ORIGINS: dict[Origin, str] = {
    "": "",
    "policy": "the policy",
    "sample": "a sample of the policy",
    "squeeze": "the squeeze",
    "script": "the scripted controller",
    "search": "the search",
    "reference": "the bare reference",
    "moved": "another trajectory",
}


@dataclass(frozen=True, eq=False)
class Trajectory:
    """The whole demonstration in the base frame, then the way back if it ends with the object in the hand."""

    reference: Reference
    cell: Cell
    grasp: Leg  # every grasp, carry and set-down
    put_back: Leg | None = None  # starts at the last row of `grasp`
    method: str = "kinematic"
    seed: int = 0
    policy_hash: str = ""
    robustness: float = float("nan")  # the share of perturbed worlds in which the commands succeed
    metrics: dict[str, float] = field(default_factory=dict)
    dt: float = 1 / RATE
    origin: Origin = ""

    @property
    def success(self) -> bool:
        return self.grasp.verdict.success

    @property
    def duration(self) -> float:
        return (len(self.grasp.command) - 1) * self.dt

    @property
    def hazard(self) -> str:
        """Why its commands could harm the robot, in either leg; empty if its verdicts know of nothing."""
        legs = ((self.grasp, ""), (self.put_back, "on the way back, "))
        return next((where + leg.verdict.reason for leg, where in legs if leg and leg.verdict.hazard), "")

    @cached_property
    def contact_errors(self) -> np.ndarray:
        """(N, S, 3) the paper's, in the verified replay."""
        handled = self.reference.of_handled(self.grasp.object_poses)
        return contact_errors(self.reference.contacts, self.cell, self.grasp.joint_pos, handled)

    def replayed(self, cell: Cell | None = None) -> Self:
        """With both legs computed again from their commands, in its own cell or in another with the same robot."""
        verifier = Verifier(self.reference, cell or self.cell)
        grasp = verifier.verify(self.grasp.command)
        back = self.put_back and verify_put_back(verifier, grasp, self.put_back.command)
        return replace(self, cell=verifier.cell, grasp=grasp, put_back=back)
