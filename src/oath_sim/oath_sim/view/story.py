"""What happened in a trajectory, in the words and figures that the viewer and the report share."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from oath_sim.formats.trajectory import ORIGINS, Trajectory
from oath_sim.geometry import to_transform
from oath_sim.grasp.shown_grasp import SAME_GRASP
from oath_sim.reference.departures import departures, path_name
from oath_sim.reference.reference import Reference
from oath_sim.scene.cell import robot_of
from oath_sim.scene.forces import ON_OBJECT, ON_TABLE
from oath_sim.scene.objects.rigid_object import centres_of, labels_of
from oath_sim.verdict.between_objects import ON_TARGET
from oath_sim.verdict.following import PATH_TOLERANCE, REST_TOLERANCE, angles_between
from oath_sim.verdict.rule import force_limits, path_errors
from oath_sim.view.timeline import KeyMoment, Timeline, key_moments, timeline_of
from oath_sim.view.wording import figure, finger_name, with_cause

MM_AND_DEGREES = np.array([1000, 180 / math.pi])  # from metres and rad
_CLEARANCE_REACH = 0.0999  # metres, up to which verification measures it


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    note: str = ""  # such as its limit
    bad: bool = False


@dataclass(frozen=True, eq=False)
class Story:
    success: bool
    headline: str
    reason: str
    about: str  # the robot and the objects
    handled: list[str]  # for each row, as "the cup"
    changes: list[str]  # to the person's motion
    figures: list[Figure]
    timeline: Timeline
    moments: list[KeyMoment]  # the key moments and the failure, in order
    path_name: str  # "recording", "bent path", or "reference" for a file that holds none
    against: str  # likewise, as `object_errors` chooses
    errors: np.ndarray  # (N, 2) metres and rad from that, of the object that is furthest off
    forces: np.ndarray | None  # (N, 2) newtons on the table and on the object
    contact_errors: dict[str, np.ndarray]  # (N,) metres for the palm and each finger, as `contact_curves` gives them


def story_of(trajectory: Trajectory) -> Story:
    reference, grasp, timeline = trajectory.reference, trajectory.grasp, timeline_of(trajectory)
    headline, moments = "Success" if trajectory.success else "Failed", key_moments(trajectory)
    if trajectory.success and _holds_otherwise(trajectory):
        headline += ", with another grasp than the person's"
    if failure := timeline.failure:
        headline += f" at {failure.time:.1f} s ({timeline.at(failure.time).name})"
        moments = sorted([*moments, KeyMoment("Failure", failure.time)], key=lambda moment: moment.time)
    against, errors = object_errors(reference, grasp.object_poses)
    return Story(
        success=trajectory.success,
        headline=headline,
        reason=with_cause(grasp.verdict.cause, grasp.verdict.reason),
        about=about(trajectory),
        handled=np.array(labels_of(reference.objects))[reference.handled_at].tolist(),
        changes=departures(reference),
        figures=_figures(trajectory),
        timeline=timeline,
        moments=moments,
        path_name=path_name(reference),
        against=against,
        errors=errors,
        forces=grasp.forces,
        contact_errors=contact_curves(trajectory),
    )


def _holds_otherwise(trajectory: Trajectory) -> bool:
    """By the fingertips; a file of format 1 or 2 lacks the person's, and says so in a finding."""
    if (error := trajectory.grasp.verdict.grasp_error) is not None:
        return error > SAME_GRASP
    return any(finding.fault == "moved_grasp" for finding in trajectory.reference.findings)


def contact_curves(trajectory: Trajectory) -> dict[str, np.ndarray]:
    """The longest contact error of each part of the hand that is meant to touch at all, and NaN while it is not."""
    hand, flags = robot_of(trajectory.cell).hand, trajectory.reference.contacts.flag
    lengths = np.where(flags, np.linalg.norm(trajectory.contact_errors, axis=2), np.nan)
    parts = np.fmax.reduceat(lengths, [0, 1, *(hand.tip_slots[:-1] + 1)], axis=1).T
    names = ("palm", *(finger_name(finger.name) for finger in hand.fingers))
    return {name: values for name, values in zip(names, parts, strict=True) if np.isfinite(values).any()}


def about(trajectory: Trajectory) -> str:
    objects = "; ".join(f"{obj.name}, {obj.mass * 1000:.0f} g" for obj in trajectory.reference.objects)
    method = f"method {trajectory.method}" + f", by {ORIGINS[trajectory.origin]}" * bool(trajectory.origin)
    return f"{robot_of(trajectory.cell).name} · {objects} · {method}"


def object_errors(reference: Reference, poses: np.ndarray) -> tuple[str, np.ndarray]:
    """What `poses` (N, K, 7) at the first N rows are compared with, and (N, 2) the most metres and rad from it.

    The matching with the recording says nothing of time once an object leaves the path, or if the motion is cut short.
    """
    errors = path_errors(reference, poses) if len(poses) == len(reference) else None
    if errors is not None and (errors <= PATH_TOLERANCE).all():
        return path_name(reference), errors
    meant = reference.object_poses[: len(poses)]
    ours, theirs = (centres_of(reference.objects, to_transform(each)) for each in (poses, meant))
    errors = np.stack([np.linalg.norm(ours - theirs, axis=2), angles_between(poses, meant)], axis=2)
    return "reference", errors.max(axis=1)


def handled_force_limits(trajectory: Trajectory) -> tuple[list[float], list[float]]:
    """The newtons that apply on the table, and on the objects, while any is handled: each value once, rising."""
    reference = trajectory.reference
    limits = np.array([force_limits(trajectory.cell, reference.objects[number]) for number in reference.handled])
    return np.unique(limits[:, 0]).tolist(), np.unique(limits[:, 1]).tolist()


def apart(errors: np.ndarray) -> str:
    """For (2,) metres and rad."""
    return "{:.1f} mm, {:.1f}°".format(*errors * MM_AND_DEGREES)


def measured_figures(trajectory: Trajectory, measures: Mapping[str, Any]) -> list[Figure]:
    """Each beside its limit, for those fields of a verdict that have a value in `measures`."""
    cell, figures = trajectory.cell, []
    for label, keys, limits in (
        (f"Largest error from the {path_name(trajectory.reference)}", ("path_error", "path_angle"), PATH_TOLERANCE),
        ("Set-down error", ("rest_error", "rest_angle"), REST_TOLERANCE),
    ):
        if None not in (errors := [measures.get(key) for key in keys]):
            note = "limit {:.0f} mm, {:.0f}°".format(*limits * MM_AND_DEGREES)
            figures.append(Figure(label, apart(np.array(errors)), note, bool((np.array(errors) > limits).any())))
    if (error := measures.get("grasp_error")) is not None:
        required = trajectory.reference.same_grasp
        note = f"limit {SAME_GRASP * 1000:.0f} mm" if required else "any grasp was allowed"
        figures.append(
            Figure("Fingertips from the person's", f"{error * 1000:.0f} mm", note, required and error > SAME_GRASP)
        )
    if (error := measures.get("target_error")) is not None:
        note = f"limit {ON_TARGET * 1000:.0f} mm"
        figures.append(Figure("Error at the target", f"{error * 1000:.1f} mm", note, error > ON_TARGET))
    most, plural = handled_force_limits(trajectory), "s" * (len(trajectory.reference.objects) > 1)
    for label, key, allowed, unit in (
        (f"Peak force on the object{plural}", "object_force", most[ON_OBJECT], "N"),
        ("Peak force on the table", "table_force", most[ON_TABLE], "N"),
        ("Peak acceleration", "acceleration", [cell.motion.arm_acceleration], "rad/s²"),
    ):
        if (value := measures.get(key)) is not None:
            note = f"limit {' or '.join(f'{each:g}' for each in allowed)} {unit}" + ", by object" * (len(allowed) > 1)
            over = round(value, 2) > allowed[-1] or measures.get("cause") == key
            figures.append(Figure(label, f"{value:.1f} {unit}", note, over))
    if (gap := measures.get("clearance")) is not None:
        text = f"{gap * 1000:.0f} mm{' or more' * (gap >= _CLEARANCE_REACH)}"
        figures.append(
            Figure("Least clearance", text, "of the arm" + ", and to obstacles" * bool(cell.obstacles), gap < 0)
        )
    return figures


def _figures(trajectory: Trajectory) -> list[Figure]:
    verdict = trajectory.grasp.verdict
    figures = measured_figures(trajectory, vars(verdict))
    if verdict.path_error is not None:
        return figures
    mean = Figure("Object error", figure(verdict.object_error, "{:.1f} mm", 1000), "mean, from the reference")
    return [mean, Figure("From the goal", figure(verdict.final_error, "{:.1f} mm", 1000), "at the end"), *figures]
