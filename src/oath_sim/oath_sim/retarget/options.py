"""How a reference is turned into a trajectory."""

from dataclasses import dataclass
from pathlib import Path

from oath_sim.errors import InputError

METHODS = ("auto", "policy", "search", "kinematic")


@dataclass(frozen=True)
class Options:
    method: str = "auto"
    seed: int = 0  # the same seed gives the same commands on any number of threads
    policy: Path | None = None  # None takes the shipped weights
    threads: int = 0  # 0 uses every core

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError("method", f"'{self.method}' is not one of {', '.join(METHODS)}")
