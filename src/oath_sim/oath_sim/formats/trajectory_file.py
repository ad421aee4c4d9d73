"""A trajectory as named arrays and as an `.npz` file; `docs/formats.md` lists the keys.

Each format only adds keys to the one before, so one reader takes all: what is absent is derived, or was not measured.
"""

import json
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, cast

import numpy as np

from oath_sim.errors import InputError
from oath_sim.files import ArrayFile, write_arrays
from oath_sim.formats.reference_arrays import read_reference, reference_arrays
from oath_sim.formats.stored import Arrays, CheckedArrays
from oath_sim.formats.trajectory import ORIGINS, Origin, Trajectory
from oath_sim.outputs import TRAJECTORY
from oath_sim.scene.cell import robot_of
from oath_sim.signals import RATE
from oath_sim.verdict.verdict import Leg, Verdict

FORMAT_VERSION = 3
_RETURN = "return_"
_WILD = 1e12  # what a simulation may reach before MuJoCo calls it diverged
_MEASURES = [key.name for key in fields(Verdict) if key.type == float | None]


def save_trajectory(trajectory: Trajectory, path: str | Path) -> None:
    with TRAJECTORY.writing(path) as scratch:
        write_arrays(scratch, trajectory_arrays(trajectory))


def load_trajectory(path: str | Path) -> Trajectory:
    arrays = ArrayFile(Path(path))
    if "command" not in arrays:
        raise InputError(path, "is not a trajectory; `oath retarget` makes one from a demonstration")
    return read_trajectory(arrays, path)


def trajectory_arrays(trajectory: Trajectory) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "frame": "base",
        "dt": trajectory.dt,
        "joint_names": robot_of(trajectory.cell).joint_names,
        **_leg_arrays(trajectory.grasp, ""),
        **(_leg_arrays(trajectory.put_back, _RETURN) if trajectory.put_back else {}),
        **reference_arrays(trajectory.reference, trajectory.cell),
        "method": trajectory.method,
        "seed": trajectory.seed,
        "policy_hash": trajectory.policy_hash,
        "origin": trajectory.origin,
        "contact_error": trajectory.contact_errors.astype(np.float32),  # for other programs; reading derives it anew
        "robustness": trajectory.robustness,
        "metrics": json.dumps(trajectory.metrics),
    }


def read_trajectory(arrays: Arrays, source: str | Path) -> Trajectory:
    """Damage raises `InputError`, in which `source` names the origin."""
    stored = CheckedArrays(arrays, source)
    if not 1 <= (version := int(stored.integers("format_version"))) <= FORMAT_VERSION:
        raise InputError(source, f"has format version {version}; this release reads 1 to {FORMAT_VERSION}")
    reference, cell = read_reference(arrays, source)
    robot = robot_of(cell)
    stored.require(stored.texts("joint_names") == robot.joint_names, "joint_names", f"are not those of {robot.name}")
    dt, robustness, metrics = float(stored.numbers("dt")), stored.optional("robustness"), stored.json("metrics")
    stored.require(1e-4 <= dt <= 1, "dt", f"is {dt}; it must be from 0.0001 to 1 s")
    stored.require(robustness is None or 0 <= robustness <= 1, "robustness", f"is {robustness}; it must be a share")
    numeric = isinstance(metrics, dict) and all(
        isinstance(value, int | float) and not abs(value) > _WILD for value in metrics.values()
    )
    stored.require(numeric, "metrics", "must hold a number for each name")
    origin = stored.text("origin") if "origin" in stored else ""
    stored.require(origin in ORIGINS, "origin", f"must be one of {', '.join(filter(None, ORIGINS))}")
    returns = any(_RETURN + key in stored for key in ("command", "success"))
    return Trajectory(
        reference=reference,
        cell=cell,
        grasp=_read_leg(stored, "", len(reference), robot.size, len(reference.objects)),
        put_back=_read_leg(stored, _RETURN, None, robot.size, len(reference.objects)) if returns else None,
        method=stored.text("method"),
        seed=int(stored.integers("seed")),
        policy_hash=stored.text("policy_hash"),
        robustness=np.nan if robustness is None else robustness,
        metrics=metrics,
        dt=dt,
        origin=cast(Origin, origin),
    )


def check_rate(trajectory: Trajectory, source: str | Path) -> None:
    """Refuse a trajectory that a replay would play at another speed than its own."""
    if abs(trajectory.dt * RATE - 1) > 1e-6:
        raise InputError(source, f"has rows {trajectory.dt:g} s apart; a replay needs {RATE} rows a second")


def _leg_arrays(leg: Leg, prefix: str) -> dict[str, Any]:
    arrays = {"command": leg.command, "joint_pos": leg.joint_pos, "object_pose": leg.object_pose, "forces": leg.forces}
    arrays["object_poses"] = leg.object_poses
    return {prefix + key: value for key, value in (arrays | asdict(leg.verdict)).items() if value is not None}


def _read_leg(stored: CheckedArrays, prefix: str, rows: int | None, joints: int, objects: int) -> Leg:
    command = stored.numbers(f"{prefix}command", rows, joints)
    stored.require((rows := len(command)) >= 2, f"{prefix}command", "has fewer than two rows")
    flags = {key: bool(stored.flags(prefix + key)) for key in ("hazard", "paper_success") if prefix + key in stored}
    verdict = Verdict(
        success=bool(stored.flags(f"{prefix}success")),
        cause=stored.text(f"{prefix}cause"),
        reason=stored.text(f"{prefix}reason"),
        object_error=float(stored.numbers(f"{prefix}object_error", limit=_WILD)),
        final_error=float(stored.numbers(f"{prefix}final_error", limit=_WILD)),
        **flags,
        **{key: stored.optional(prefix + key) for key in _MEASURES},  # type: ignore[arg-type]
    )
    stored.require(
        0 <= (verdict.time or 0) <= _WILD, f"{prefix}time", f"is {verdict.time}; it must be a time of the replay"
    )
    forces = stored.numbers(f"{prefix}forces", rows, 2, limit=_WILD) if f"{prefix}forces" in stored else None
    joint_pos = stored.numbers(f"{prefix}joint_pos", rows, joints, limit=_WILD)
    return Leg(command, joint_pos, stored.object_poses(f"{prefix}object_pose", rows, objects, _WILD), verdict, forces)
