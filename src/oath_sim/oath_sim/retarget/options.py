"""How a reference is turned into a trajectory."""

from dataclasses import dataclass
from pathlib import Path

from oath_sim.errors import InputError

METHODS = ("auto", "policy", "search", "kinematic")
BACKENDS = ("cpu", "warp")


@dataclass(frozen=True)
class Options:
    method: str = "auto"
    seed: int = 0  # the same seed gives the same commands on any number of threads
    policy: Path | None = None  # None takes the shipped weights
    threads: int = 0  # 0 uses every core
    backend: str = "cpu"  # of the search; verification always runs on the CPU

    def __post_init__(self) -> None:
        for name, value, known in (("method", self.method, METHODS), ("backend", self.backend, BACKENDS)):
            if value not in known:
                raise InputError(name, f"'{value}' is not one of {', '.join(known)}")
