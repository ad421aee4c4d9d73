"""A trajectory as an `.npz` file; `docs/formats.md` lists the keys."""

import json
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from oath_sim.cell import Cell
from oath_sim.errors import InputError
from oath_sim.files import ArrayFile, write_arrays
from oath_sim.reference.reference import Contacts, Finding, Reference
from oath_sim.retarget.trajectory import Leg, Trajectory, Verdict
from oath_sim.robot.description import JOINT_NAMES
from oath_sim.robot.objects import RigidObject

FORMAT_VERSION = 1
_RETURN = "return_"


def save_trajectory(trajectory: Trajectory, path: Path) -> None:
    reference, item, cell = trajectory.reference, trajectory.reference.item, trajectory.cell
    arrays = {
        "format_version": FORMAT_VERSION,
        "frame": "base",
        "dt": trajectory.dt,
        "joint_names": JOINT_NAMES,
        **_leg_arrays(trajectory.grasp, ""),
        **(_leg_arrays(trajectory.put_back, _RETURN) if trajectory.put_back else {}),
        "name": reference.name,
        "reference_joint_pos": reference.joint_pos,
        "reference_object_pose": reference.object_pose,
        "human_hand": reference.human_hand,
        **{f"contact_{key.name}": getattr(reference.contacts, key.name) for key in fields(Contacts)},
        "phase_rows": (reference.close_row, reference.touch_row, reference.lift_row),
        "placement": reference.placement,
        "mirrored": reference.mirrored,
        "quality": json.dumps([asdict(finding) for finding in reference.findings]),
        "object_name": item.name,
        "object_mass": item.mass,
        "object_friction": np.nan if item.friction is None else item.friction,
        "object_vertices": item.vertices,
        "object_faces": item.faces,
        "object_part_vertices": np.concatenate(item.parts),
        "object_part_sizes": [len(part) for part in item.parts],
        "cell": cell.model_dump_json(),
        "method": trajectory.method,
        "seed": trajectory.seed,
        "policy_hash": trajectory.policy_hash,
        "robustness": trajectory.robustness,
        "metrics": json.dumps(trajectory.metrics),
    }
    write_arrays(path, arrays)


def load_trajectory(path: str | Path) -> Trajectory:
    arrays = ArrayFile(Path(path))
    if "command" not in arrays:
        raise InputError(path, "is not a trajectory; `oath retarget` makes one from a demonstration")
    try:
        if (version := int(arrays["format_version"])) != FORMAT_VERSION:
            raise InputError(path, f"has format version {version}; this release reads {FORMAT_VERSION}")
        if tuple(arrays["joint_names"]) != JOINT_NAMES:
            raise InputError(path, "'joint_names' are not those of the UR5e and the right Wuji Hand 2, in order")
        if not 0 < (dt := float(arrays["dt"])) <= 1:
            raise InputError(path, f"'dt' is {dt}; it must be above 0 and at most 1 s")
        grasp = _read_leg(arrays, "")
        return Trajectory(
            reference=_read_reference(arrays, len(grasp.command)),
            cell=Cell.parse(json.loads(str(arrays["cell"])), path),
            grasp=grasp,
            put_back=_read_leg(arrays, _RETURN) if f"{_RETURN}command" in arrays else None,
            method=str(arrays["method"]),
            seed=int(arrays["seed"]),
            policy_hash=str(arrays["policy_hash"]),
            robustness=float(arrays["robustness"]),
            metrics=json.loads(str(arrays["metrics"])),
            dt=dt,
        )
    except (TypeError, ValueError) as error:
        raise InputError(path, f"is not a valid trajectory ({error})") from error


def _leg_arrays(leg: Leg, prefix: str) -> dict[str, Any]:
    arrays = {"command": leg.command, "joint_pos": leg.joint_pos, "object_pose": leg.object_pose}
    return {prefix + key: value for key, value in (arrays | asdict(leg.verdict)).items()}


def _shaped(arrays: ArrayFile, key: str, *shape: int) -> np.ndarray:
    array = arrays[key]
    if array.shape != shape or not array.size or array.dtype.kind not in "biuf":
        raise InputError(arrays.path, f"'{key}' must hold numbers in the shape {shape}, not {array.shape}")
    return array


def _read_leg(arrays: ArrayFile, prefix: str) -> Leg:
    rows = len(arrays[f"{prefix}command"])
    return Leg(
        command=_shaped(arrays, f"{prefix}command", rows, 26),
        joint_pos=_shaped(arrays, f"{prefix}joint_pos", rows, 26),
        object_pose=_shaped(arrays, f"{prefix}object_pose", rows, 7),
        verdict=Verdict(**{key.name: arrays[prefix + key.name].item() for key in fields(Verdict)}),
    )


def _read_reference(arrays: ArrayFile, rows: int) -> Reference:
    close_row, touch_row, lift_row = _shaped(arrays, "phase_rows", 3).tolist()
    points = {key: _shaped(arrays, f"contact_{key}", rows, 16, 3) for key in ("object_point", "link_point", "normal")}
    return Reference(
        name=str(arrays["name"]),
        item=_read_object(arrays),
        joint_pos=_shaped(arrays, "reference_joint_pos", rows, 26),
        object_pose=_shaped(arrays, "reference_object_pose", rows, 7),
        human_hand=_shaped(arrays, "human_hand", rows, 21, 3),
        contacts=Contacts(flag=_shaped(arrays, "contact_flag", rows, 16), **points),
        close_row=close_row,
        touch_row=touch_row,
        lift_row=lift_row,
        placement=_shaped(arrays, "placement", 3),
        mirrored=bool(arrays["mirrored"]),
        findings=tuple(Finding(**finding) for finding in json.loads(str(arrays["quality"]))),
    )


def _read_object(arrays: ArrayFile) -> RigidObject:
    friction = float(arrays["object_friction"])
    return RigidObject(
        name=str(arrays["object_name"]),
        mass=float(arrays["object_mass"]),
        vertices=arrays["object_vertices"],
        faces=arrays["object_faces"],
        parts=tuple(np.split(arrays["object_part_vertices"], np.cumsum(arrays["object_part_sizes"])[:-1])),
        friction=None if np.isnan(friction) else friction,
    )
