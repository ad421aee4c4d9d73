"""A reference and its cell as named arrays, for the files and messages that hold one."""

import json
import re
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from oath_sim.demos.demonstration import MAX_SECONDS
from oath_sim.demos.recording import Recording
from oath_sim.errors import InputError
from oath_sim.findings import Finding
from oath_sim.formats.stored import Arrays, CheckedArrays
from oath_sim.grasp.contacts import Contacts
from oath_sim.motion.grasp_plan import HOLD, LET_GO, TAKE, TRANSIT
from oath_sim.motion.schedule import Segment
from oath_sim.reference.reference import Reference, lift_segments
from oath_sim.robot.textures import MAX_TEXTURE_BYTES
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.scene.index import object_body
from oath_sim.scene.objects.decomposition import has_volume
from oath_sim.scene.objects.labels import MAX_OBJECTS
from oath_sim.scene.objects.mass_table import MAX_FRICTION
from oath_sim.scene.objects.rigid_object import RigidObject
from oath_sim.signals import RATE

_OPTIONAL = ("friction", "max_force", "max_table_force")  # of the object; NaN stands for the cell's
_RANGES = {"mass": (1e-9, 100.0), "friction": (0.0, MAX_FRICTION)}  # training makes objects heavier than a table may
_MAX_OBJECT_SIZE = 5.0  # metres that a stored object may span
_MOST_PARTS = 256  # convex parts that it may have
_LEAST_AREA = 1e-8  # square metres
_MOST_FRAMES = round(2 * MAX_SECONDS * RATE)
_TAKE = " ".join(TAKE)
_LET_GO = " ".join(LET_GO)
_SEQUENCE = re.compile(f"({_TAKE} {_LET_GO} {TRANSIT} )*{_TAKE} ({HOLD}|{_LET_GO})")


def reference_arrays(reference: Reference, cell: Cell) -> dict[str, Any]:
    recording, several = reference.recording, len(reference.objects) > 1
    arrays = {
        "name": reference.name,
        "cell": cell.model_dump_json(),
        "reference_joint_pos": reference.joint_pos,
        "reference_object_pose": reference.object_pose,
        "human_hand": reference.human_hand,
        **{f"contact_{key.name}": getattr(reference.contacts, key.name) for key in fields(Contacts)},
        "phase_rows": (reference.close_row, reference.touch_row, reference.lift_row),
        "segment_names": [segment.name for segment in reference.segments],
        "segment_rows": [(segment.start, segment.end) for segment in reference.segments],
        "placement": reference.placement,
        "mirrored": reference.mirrored,
        "grasp": "shown" if reference.same_grasp else "any",
        "quality": json.dumps([asdict(finding) for finding in reference.findings]),
        "object_names": [each.name for each in reference.objects],
        "handled_objects": reference.handled,
        "joint_groups": robot_of(cell).joint_groups,
    }
    for number, obj in enumerate(reference.objects):
        arrays |= _object_arrays(obj, number)
    if several:
        arrays["reference_object_poses"] = reference.object_poses
    if recording:
        arrays["recording_object_pose"] = recording.object_pose
        if several:
            arrays["recording_object_poses"] = recording.object_poses
        arrays["recording_releases"] = np.array(recording.releases, dtype=int)
        if recording.fingertips is not None:
            arrays["recording_fingertips"] = recording.fingertips
        if recording.goal_pose is not None:
            arrays["goal_pose"] = recording.goal_pose
    return arrays


def _object_arrays(obj: RigidObject, number: int) -> dict[str, Any]:
    arrays = {
        "name": obj.name,
        "mass": obj.mass,
        **{key: getattr(obj, key) or np.nan for key in _OPTIONAL},
        "vertices": obj.vertices,
        "faces": obj.faces,
        "part_vertices": np.concatenate(obj.parts),
        "part_sizes": [len(part) for part in obj.parts],
    }
    if obj.texture:
        arrays["texture"] = np.frombuffer(obj.texture, np.uint8)
    return {f"{object_body(number)}_{key}": value for key, value in arrays.items()}


def read_reference(arrays: Arrays, source: str | Path) -> tuple[Reference, Cell]:
    """Those of any format. Damage raises `InputError`, in which `source` names the origin."""
    stored = CheckedArrays(arrays, source)
    stored.require(isinstance(settings := stored.json("cell"), dict), "cell", "must hold a cell's settings")
    try:
        cell = Cell.parse(settings, source)
    except InputError as error:
        cause = error.cause if error.source == str(source) else error
        raise InputError(source, f"'cell' cannot be used: {cause}") from error
    robot = robot_of(cell)
    joint_pos = stored.numbers("reference_joint_pos", None, robot.size)
    rows, slots = len(joint_pos), len(robot.hand.slots)
    stored.require(rows >= 2, "reference_joint_pos", "has fewer than two rows")
    points = {key: stored.numbers(f"contact_{key}", rows, slots, 3) for key in ("object_point", "link_point", "normal")}
    try:
        findings = TypeAdapter(tuple[Finding, ...]).validate_python(stored.json("quality"))
    except ValidationError as error:
        raise InputError(source, "'quality' must list findings, each with fault, detail and repaired") from error
    segments = _read_segments(stored, rows, cell)
    grasp = stored.text("grasp") if "grasp" in stored else "any"  # as formats 1 and 2 were made
    stored.require(grasp in ("shown", "any"), "grasp", "must be 'shown' or 'any'")
    stored.require(grasp == "any" or "recording_fingertips" in stored, "recording_fingertips", "is missing")
    objects, grasps = _read_objects(stored), sum(segment.name == TAKE[0] for segment in segments)
    known = "handled_objects" in stored or len(objects) > 1
    handled = tuple(stored.integers("handled_objects", grasps, below=len(objects)).tolist()) if known else (0,) * grasps
    reference = Reference(
        name=stored.text("name"),
        objects=objects,
        joint_pos=joint_pos,
        object_poses=stored.object_poses("reference_object_pose", rows, len(objects)),
        human_hand=stored.numbers("human_hand", rows, 21, 3),
        contacts=Contacts(flag=stored.flags("contact_flag", rows, slots), **points),
        segments=segments,
        handled=handled,
        placement=stored.numbers("placement", 3),
        mirrored=bool(stored.flags("mirrored")),
        findings=findings,
        recording=_read_recording(stored, segments, len(objects), handled),
        same_grasp=grasp == "shown",
    )
    return reference, cell


def _read_segments(stored: CheckedArrays, rows: int, cell: Cell) -> tuple[Segment, ...]:
    phases = stored.integers("phase_rows", 3, below=rows).tolist()
    stored.require(phases == sorted(phases), "phase_rows", "must not run backward")
    if "segment_names" not in stored and "segment_rows" not in stored:  # format 1 knows one lift
        return lift_segments(phases[0], phases[1], phases[2], rows, cell.motion.hold)
    names = stored.texts("segment_names")
    stored.require(_SEQUENCE.fullmatch(" ".join(names)), "segment_names", "are not those of whole grasps, in order")
    bounds = stored.integers("segment_rows", len(names), 2, below=rows)
    joined = np.array_equal([0, *bounds[:, 1]], [*bounds[:, 0], rows - 1]) and (np.diff(bounds) >= 0).all()
    stored.require(joined, "segment_rows", "must cover every row, each segment starting where the last one ends")
    return tuple(Segment(name, *ends) for name, ends in zip(names, bounds.tolist(), strict=True))


def _read_recording(
    stored: CheckedArrays, segments: tuple[Segment, ...], objects: int, handled: tuple[int, ...]
) -> Recording | None:
    count = sum(segment.name == LET_GO[0] for segment in segments)
    if not (count or "recording_object_pose" in stored or "recording_releases" in stored):
        return None
    poses = stored.object_poses("recording_object_pose", None, objects)
    stored.require(2 <= len(poses) <= _MOST_FRAMES, "recording_object_pose", f"must have 2 to {_MOST_FRAMES} frames")
    releases = stored.integers("recording_releases", count, below=len(poses))
    stored.require((np.diff(releases) > 0).all(), "recording_releases", "must run forward")
    if bent := "goal_pose" in stored:
        ends = count and np.allclose(stored.numbers("goal_pose", 7), poses[-1, handled[-1]], atol=1e-6)
        stored.require(ends, "goal_pose", "must be where 'recording_object_pose' leaves the object")
    fingertips = (
        stored.numbers("recording_fingertips", len(handled), 5, 3) if "recording_fingertips" in stored else None
    )
    return Recording(poses, tuple(releases.tolist()), handled[-1] if bent else None, fingertips)


def _read_objects(stored: CheckedArrays) -> tuple[RigidObject, ...]:
    count = len(stored.texts("object_names")) if "object_names" in stored else 1
    stored.require(1 <= count <= MAX_OBJECTS, "object_names", f"must list 1 to {MAX_OBJECTS} objects")
    return tuple(_read_object(stored, number) for number in range(count))


def _read_object(stored: CheckedArrays, number: int) -> RigidObject:
    own = object_body(number)
    figures = {key: stored.optional(f"{own}_{key}") for key in _OPTIONAL}
    mass = float(stored.numbers(f"{own}_mass"))
    for key, value in {**figures, "mass": mass}.items():
        low, high = _RANGES.get(key, (0, np.inf))
        bounds = f"is {value}; it must be above {low:g}" + (f" and at most {high:g}" if high < np.inf else "")
        stored.require(value is None or low < value <= high, f"{own}_{key}", bounds)
    vertices, corners = (stored.numbers(key, None, 3) for key in (f"{own}_vertices", f"{own}_part_vertices"))
    sizes = stored.integers(f"{own}_part_sizes", None)
    stored.require(sizes.sum() == len(corners), f"{own}_part_sizes", "must add up to the number of the parts' vertices")
    stored.require(1 <= len(sizes) <= _MOST_PARTS, f"{own}_part_sizes", f"must list 1 to {_MOST_PARTS} parts")
    parts = tuple(np.split(corners, np.cumsum(sizes)[:-1]))
    stored.require(all(map(has_volume, parts)), f"{own}_part_vertices", "holds a part without volume")
    faces = stored.integers(f"{own}_faces", None, 3, below=len(vertices))
    sides = np.diff(vertices[faces], axis=1)
    area = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1).sum() / 2
    stored.require(area > _LEAST_AREA and has_volume(vertices), f"{own}_faces", f"and '{own}_vertices' make no surface")
    size = np.ptp(np.vstack([vertices, corners]), axis=0).max()
    stored.require(
        size <= _MAX_OBJECT_SIZE,
        f"{own}_vertices",
        f"and the parts' span {size:.3g} m; the limit is {_MAX_OBJECT_SIZE:g} m",
    )
    jpeg = stored.integers(key, None, below=256) if (key := f"{own}_texture") in stored else np.zeros(0)
    stored.require(len(jpeg) <= MAX_TEXTURE_BYTES, key, f"is larger than {MAX_TEXTURE_BYTES >> 20} MB")
    name, texture = stored.text(f"{own}_name"), jpeg.astype(np.uint8).tobytes()
    return RigidObject(name, mass, vertices, faces, parts, **figures, notes=(), texture=texture)
