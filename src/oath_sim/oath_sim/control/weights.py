"""The file of a policy, read without torch: safetensors, with one entry of JSON that gives them meaning."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from oath_sim.errors import InputError
from oath_sim.files import check_size
from oath_sim.outputs import CHECKPOINT
from oath_sim.robot.robot import RobotModel

SHIPPED = Path(__file__).parents[1] / "learning" / "policy.safetensors"
FORMAT_VERSION = 2
FIRST_ROBOT = "ur5e with wuji2_right"  # that of every file of format 1
NORMALIZER_EPSILON = 0.002  # added to the size by which each input is divided
MOST_INPUT = 8.0  # times its size, so that an unfamiliar scene cannot blow an input up
_MAX_BYTES = 512 * 2**20

Layout = tuple[tuple[str, int], ...]  # each input's name and width, in order


@dataclass(frozen=True, eq=False)
class Weights:
    """Arrays are named `actor.*` and `critic.*`, normalization included, and `training.*` for resuming a run."""

    arrays: dict[str, np.ndarray]
    recipe: dict[str, Any]
    layout: Layout
    history: dict[str, Any]  # steps, seconds and validation results
    robot: str  # the name of the one that it was trained on
    digest: str = ""  # of the file
    source: str = "the policy"

    def part(self, prefix: str) -> dict[str, np.ndarray]:
        return {name.removeprefix(prefix): value for name, value in self.arrays.items() if name.startswith(prefix)}

    def check_robot(self, robot: RobotModel) -> None:
        if self.robot != robot.name:
            raise InputError(self.source, f"was trained for the {self.robot}, but the cell has the {robot.name}")

    def check_layout(self, given: Layout) -> None:
        if self.layout != given:
            own, other = (", ".join(f"{name} ({width})" for name, width in each) for each in (self.layout, given))
            raise InputError(self.source, f"was trained on the inputs [{own}], but would be given [{other}]")

    def save(self, path: Path) -> None:
        # One entry, since safetensors writes several in no fixed order and the file's hash names the policy.
        header = {name: getattr(self, name) for name in ("robot", "recipe", "layout", "history")}
        metadata = {"oath": json.dumps({"format_version": FORMAT_VERSION, **header})}
        with CHECKPOINT.writing(path) as scratch:
            scratch.write_bytes(safetensors.numpy.save(self.arrays, metadata))


def weights_path(name: str | Path) -> Path:
    """The word `shipped` names the weights that come with oath. As a path it is a user's file."""
    return SHIPPED if name == "shipped" else Path(name)


def read_weights(path: Path) -> Weights:
    check_size(path, _MAX_BYTES, "a policy")
    with damage_reported(path):
        content = path.read_bytes()
        # The file starts with the length of its JSON header. `safe_open` would read it, but takes only UTF-8 paths.
        header = json.loads(json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])["__metadata__"]["oath"])
        if (version := header["format_version"]) not in (1, FORMAT_VERSION):
            raise InputError(path, f"has format version {version}; this release reads up to {FORMAT_VERSION}")
        return Weights(
            safetensors.numpy.load(content),
            dict(header["recipe"]),
            tuple((str(name), int(width)) for name, width in header["layout"]),
            dict(header["history"]),
            FIRST_ROBOT if version == 1 else str(header["robot"]),
            hashlib.sha256(content).hexdigest()[:16],
            str(path),
        )


@contextmanager
def damage_reported(source: str | Path) -> Iterator[None]:
    try:
        yield
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(source, "is damaged, or is not a policy from `oath train`") from error


def refuse_residual(source: str | Path, feedback: object) -> None:
    """A recipe's `feedback` marks it, and the weights that it gave, as of a method that can no longer be run."""
    if feedback:
        step = "leave it out, and the scripted controller runs alone; to train, take a recipe without `feedback`"
        raise InputError(source, f"is for the feedback residual, which has been removed: {step}")
