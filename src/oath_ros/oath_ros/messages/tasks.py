"""References and trajectories as messages, by way of the arrays of a trajectory file.

What goes into a field is taken out of `arrays`, and what stays there travels as `NamedArray`s.
"""

import json
import math
from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Pose
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from oath_msgs import msg
from oath_ros.messages.plain import doubles, filled, header, pose_from, pose_message
from oath_sim.errors import InputError
from oath_sim.formats.reference_arrays import read_reference, reference_arrays
from oath_sim.formats.trajectory import Trajectory
from oath_sim.formats.trajectory_file import read_trajectory, trajectory_arrays
from oath_sim.reference.reference import Reference
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.signals import RATE

_SOURCE = "message"  # of errors
_RETURN = "return_"  # before the keys of the way back
_SETTINGS = ("dt", "method", "seed", "policy_hash", "robustness", "metrics")  # fields named like their keys
_VALUES = {"f": "numbers", "i": "integers", "u": "integers", "b": "flags", "U": "texts"}  # by NumPy's kind
_MAX_AXES = 8  # of an array; no key has as many

Arrays = dict[str, Any]


def task_reference_message(reference: Reference, cell: Cell) -> msg.TaskReference:
    arrays = reference_arrays(reference, cell)
    segments = zip(arrays.pop("segment_names"), arrays.pop("segment_rows"), strict=True)
    return msg.TaskReference(
        **_take_reference(arrays, cell),
        segments=[msg.Segment(name=name, start_row=int(start), end_row=int(end)) for name, (start, end) in segments],
        recording=[pose_message(pose) for pose in arrays.pop("recording_object_pose", ())],
        releases=[int(frame) for frame in arrays.pop("recording_releases", ())],
        arrays=named_arrays(arrays),
    )


def task_reference_from(message: msg.TaskReference) -> tuple[Reference, Cell]:
    """Raises `InputError`, since a message can come from any client."""
    reference, cell = read_reference(_unpack_reference(message), _SOURCE)
    if tuple(message.joints.joint_names) != (robot := robot_of(cell)).joint_names:
        raise InputError(_SOURCE, f"must name the {robot.size} joints of the {robot.name}, in order")
    return reference, cell


def task_trajectory_message(trajectory: Trajectory) -> msg.TaskTrajectory:
    message = msg.TaskTrajectory(reference=task_reference_message(trajectory.reference, trajectory.cell))
    arrays = _fill_trajectory(message, trajectory)
    for prefix, leg in _legs_of(message):
        leg.table_forces, leg.object_forces = map(doubles, arrays.pop(f"{prefix}forces", np.zeros((0, 2))).T)
    elsewhere = {*reference_arrays(trajectory.reference, trajectory.cell), *_SETTINGS, "joint_names", "contact_error"}
    message.arrays = named_arrays({key: value for key, value in arrays.items() if key not in elsewhere})
    return message


def task_trajectory_from(message: msg.TaskTrajectory) -> Trajectory:
    """Raises `InputError`."""
    arrays = _unnamed(message.arrays) | _unpack_reference(message.reference) | _trajectory_part(message)
    for prefix, leg in _legs_of(message):
        if len(leg.table_forces) != len(leg.object_forces):
            raise InputError(_SOURCE, "a leg needs as many forces on the table as on the object")
        if leg.table_forces:
            arrays[f"{prefix}forces"] = np.column_stack([leg.table_forces, leg.object_forces])
    return read_trajectory(arrays, _SOURCE)


def _unpack_reference(message: msg.TaskReference) -> Arrays:
    arrays = _unnamed(message.arrays) | _reference_part(message)
    arrays["segment_names"] = [each.name for each in message.segments]
    arrays["segment_rows"] = [(each.start_row, each.end_row) for each in message.segments]
    if message.recording:
        arrays["recording_object_pose"] = _pose_rows(message.recording)
        arrays["recording_releases"] = np.array(message.releases)
    return arrays


def named_arrays(arrays: Arrays) -> list[msg.NamedArray]:
    return [
        msg.NamedArray(key=key, shape=array.shape, **{_VALUES[array.dtype.kind]: array.ravel().tolist()})
        for key, array in zip(arrays, map(np.asarray, arrays.values()), strict=True)
    ]


def _unnamed(messages: Sequence[msg.NamedArray]) -> Arrays:
    arrays = {}
    for each in messages:
        values = max((each.numbers, each.integers, each.flags, each.texts), key=len)
        if (
            len(each.shape) > _MAX_AXES
            or math.prod(each.shape) != len(values)
            or math.prod(filter(None, each.shape)) >> 32
        ):
            raise InputError(_SOURCE, f"'{each.key}' has {len(values)} values, which do not fill its shape")
        arrays[each.key] = np.reshape(values, each.shape)
    return arrays


def _take_reference(arrays: Arrays, cell: Cell) -> dict[str, Any]:
    findings = json.loads(arrays.pop("quality"))
    return {
        "name": arrays.pop("name"),
        "cell": arrays.pop("cell"),
        "object": _take_object(arrays),
        "joints": _joints_message(arrays.pop("reference_joint_pos"), cell, 1 / RATE),
        "object_poses": [pose_message(pose) for pose in arrays.pop("reference_object_pose")],
        "human_hand": [msg.HandKeypoints(points=row.ravel().astype(float)) for row in arrays.pop("human_hand")],
        "placement": np.array(arrays.pop("placement"), dtype=float),
        "mirrored": bool(arrays.pop("mirrored")),
        "findings": [filled(msg.Finding(), finding) for finding in findings],
    }


def _reference_part(message: msg.TaskReference) -> Arrays:
    findings = [{"fault": each.fault, "detail": each.detail, "repaired": each.repaired} for each in message.findings]
    obj = message.object
    return {
        "name": message.name,
        "cell": message.cell or "{}",
        "reference_joint_pos": _joint_rows(message.joints),
        "reference_object_pose": _pose_rows(message.object_poses),
        "human_hand": np.reshape([row.points for row in message.human_hand], (-1, 21, 3)),
        "placement": np.array(message.placement),
        "mirrored": message.mirrored,
        "quality": json.dumps(findings),
        "object_name": obj.name,
        "object_mass": obj.mass,
        "object_friction": obj.friction,
        **{f"object_{key}": _triples(getattr(obj, key), key) for key in ("vertices", "faces", "part_vertices")},
        "object_part_sizes": np.array(obj.part_sizes),
    }


def _fill_trajectory(message: msg.TaskTrajectory, trajectory: Trajectory) -> Arrays:
    """All but its reference. Return the arrays that are left."""
    arrays, cell = trajectory_arrays(trajectory), trajectory.cell
    message.put_back = [msg.TaskLeg()] if trajectory.put_back else []
    for prefix, leg in _legs_of(message):
        leg.command = _joints_message(arrays.pop(f"{prefix}command"), cell, trajectory.dt)
        leg.simulated = _joints_message(arrays.pop(f"{prefix}joint_pos"), cell, trajectory.dt)
        leg.object_poses = [pose_message(pose) for pose in arrays.pop(f"{prefix}object_pose")]
        filled(leg.verdict, {key: arrays.pop(prefix + key, np.nan) for key in leg.verdict.get_fields_and_field_types()})
    filled(message, {key: arrays[key] for key in _SETTINGS})
    return arrays


def _legs_of(message: msg.TaskTrajectory) -> list[tuple[str, Any]]:
    """Each with the prefix of its keys."""
    return list(zip(("", _RETURN), (message.grasp, *message.put_back), strict=False))


def _trajectory_part(message: msg.TaskTrajectory) -> Arrays:
    """Without its reference."""
    names = list(message.reference.joints.joint_names)
    arrays = {key: getattr(message, key) for key in _SETTINGS} | {"metrics": message.metrics or "{}"}
    for prefix, leg in _legs_of(message):
        if any(list(joints.joint_names) != names for joints in (leg.command, leg.simulated)):
            raise InputError(_SOURCE, "its legs must name the same joints as its reference, in the same order")
        arrays[f"{prefix}command"], arrays[f"{prefix}joint_pos"] = _joint_rows(leg.command), _joint_rows(leg.simulated)
        arrays[f"{prefix}object_pose"] = _pose_rows(leg.object_poses)
        arrays |= {prefix + name: getattr(leg.verdict, name) for name in leg.verdict.get_fields_and_field_types()}
    return arrays | {"joint_names": names}


def _pose_rows(poses: Sequence[Pose]) -> np.ndarray:
    return np.reshape([pose_from(pose) for pose in poses], (-1, 7))


def _joints_message(rows: np.ndarray, cell: Cell, dt: float) -> JointTrajectory:
    stamps = (divmod(round(row * dt * 1e9), 10**9) for row in range(len(rows)))
    points = [
        JointTrajectoryPoint(positions=doubles(row), time_from_start=Duration(sec=sec, nanosec=nanosec))
        for row, (sec, nanosec) in zip(rows, stamps, strict=True)
    ]
    return JointTrajectory(header=header(0), joint_names=list(robot_of(cell).joint_names), points=points)


def _joint_rows(message: JointTrajectory) -> np.ndarray:
    if {len(point.positions) for point in message.points} != {len(message.joint_names)}:
        raise InputError(_SOURCE, "needs points that each hold a position for every joint that is named")
    return np.array([point.positions for point in message.points])


def _take_object(arrays: Arrays) -> msg.ObjectModel:
    return msg.ObjectModel(
        name=arrays.pop("object_name"),
        mass=float(arrays.pop("object_mass")),
        friction=float(arrays.pop("object_friction")),
        vertices=doubles(arrays.pop("object_vertices")),
        faces=array("I", arrays.pop("object_faces").astype(np.uint32).tobytes()),
        part_vertices=doubles(arrays.pop("object_part_vertices")),
        part_sizes=array("I", arrays.pop("object_part_sizes")),
    )


def _triples(values: array, field: str) -> np.ndarray:
    if len(values) % 3:
        raise InputError(_SOURCE, f"the object's {field} must come in threes, but it has {len(values)}")
    return np.reshape(values, (-1, 3))
