"""How a reference is turned into a trajectory."""

from dataclasses import dataclass
from pathlib import Path

from oath_sim.control.weights import weights_path
from oath_sim.errors import InputError
from oath_sim.reference.grasp_planner import STAGES

METHODS = ("auto", "policy", "search", "kinematic")
BACKENDS = ("cpu", "warp")
AUTO = "auto"
REFERENCES = (AUTO, *STAGES)
GRASPS = ("shown", "any")
MAX_DRAWS = 1000


@dataclass(frozen=True)
class Options:
    method: str = "auto"
    seed: int = 0  # the same seed gives the same commands on any number of threads
    policy: Path | str | None = None  # weights, or "shipped". None takes the shipped ones if they are for the robot
    threads: int = 0  # 0 uses every core
    draws: int = 16  # perturbed worlds behind `robustness`; 0 leaves it unmeasured
    backend: str = "cpu"  # of the search; verification always runs on the CPU
    repair: bool = True  # False takes a failure as it comes, with no samples, no other grasp or heading and no search
    reference: str = AUTO  # the stages that it goes through. "auto" is the policy's own, and else "firmed"
    grasp: str = "shown"  # "any" lets the robot hold the object otherwise than the person did
    budget: float = 40  # of the fall-backs: as many simulation steps as so many replays of the task take

    def __post_init__(self) -> None:
        object.__setattr__(self, "policy", weights_path(self.policy) if self.policy else None)
        object.__setattr__(self, "budget", float(self.budget))  # 40 and 40.0 must have one fingerprint
        if not 0 <= self.draws <= MAX_DRAWS:
            raise InputError("draws", f"{self.draws} is not between 0 and {MAX_DRAWS}")
        if not self.budget >= 0:
            raise InputError("budget", f"{self.budget:g} is not 0 or more")
        for name, value, known in (
            ("method", self.method, METHODS),
            ("backend", self.backend, BACKENDS),
            ("reference", self.reference, REFERENCES),
            ("grasp", self.grasp, GRASPS),
        ):
            if value not in known:
                raise InputError(name, f"'{value}' is not one of {', '.join(known)}")
