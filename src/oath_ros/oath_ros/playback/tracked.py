"""The rule's path and ends for a real trial, as far as a noisy tracker with gaps can show them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oath_ros.feedback.pose_gate import apart, median_pose, worded
from oath_ros.safety.trial_plan import TrialPlan
from oath_sim.findings import Failure
from oath_sim.formats.trajectory import Trajectory
from oath_sim.geometry import apply, to_transform
from oath_sim.physics.replay import WAIT
from oath_sim.reference.reference import Reference
from oath_sim.scene.objects.rigid_object import labels_of
from oath_sim.signals import RATE
from oath_sim.verdict.between_objects import ON_TARGET, Encounter, bystander_failure, encounters
from oath_sim.verdict.displaced import displaced
from oath_sim.verdict.disturbed import DISTURBED_TOLERANCE
from oath_sim.verdict.following import PATH_TOLERANCE, REST_TOLERANCE, angles_between, centres, started_from
from oath_sim.verdict.resting import nudged
from oath_sim.verdict.targets import targets_of

_MEDIAN = 5  # poses, as the rule takes of the person's
_GAP = 0.15  # seconds between two poses, in which an object beside another moves by less than the rule allows
_AT_END = 0.3  # seconds before a grasp's last row, in which the object counts as being at its end

Seen = Sequence[tuple[float, np.ndarray]]  # one object's poses (7,), each with the plan's time


@dataclass(frozen=True, eq=False)
class Tracked:
    failure: Failure | None
    end_errors: np.ndarray | None  # (2,) metres and rad of the last handled object from its goal, if its end was seen


@dataclass(frozen=True, eq=False)
class _Track:
    """One object's running median."""

    times: np.ndarray  # (T,) seconds of the trajectory, which stand still in a regrasp
    poses: np.ndarray  # (T, 7)


def judge_tracked(seen: Sequence[Seen], trajectory: Trajectory, plan: TrialPlan, feedback: bool) -> Tracked:
    """`seen` has an entry for each object. What was not seen is not held against the trial."""
    reference = trajectory.reference
    if not (tracks := {number: track for number, own in enumerate(seen) if (track := _track(own, plan))}):
        return Tracked(None, None)
    start = np.array([tracks[n].poses[0] if n in tracks else pose for n, pose in enumerate(reference.object_poses[0])])
    if reference.recording and not (feedback or nudged(reference, start)):
        paths, tolerance = started_from(reference.recording.object_poses, start, reference.objects), PATH_TOLERANCE
    else:
        meant = displaced(reference, trajectory.cell, start)
        paths, tolerance = (meant.recording or meant).object_poses, DISTURBED_TOLERANCE
    failures = [_departure(reference, number, track, paths, tolerance) for number, track in tracks.items()]
    met = encounters(reference.recording, reference.objects) if reference.recording else ()
    failures += [_miss(reference, each, tracks[each.mover], paths) for each in met if each.mover in tracks]
    errors, releases = None, iter(reference.recording.releases if reference.recording else ())
    for grasp, number in zip(reference.grasps, reference.handled, strict=True):
        end, left, errors = grasp.end * trajectory.dt, grasp.opened is not None, None
        goal, last = paths[next(releases, -1) if left else -1, number], grasp is reference.grasps[-1]
        if not (track := tracks.get(number)):
            continue
        there = track.poses[(track.times >= end - _AT_END) & ((track.times <= end) | last)]
        errors = apart(median_pose(there[-2 * _MEDIAN :]), goal, reference.objects[number]) if len(there) else None
        if errors is not None and (errors > (REST_TOLERANCE if left else tolerance)).any():
            reason = f"the tracker shows {plan.labels[number]} {worded(errors)} from its goal at {end:.1f} s"
            failures.append(Failure("misplaced", reason, end))
    failures.append(bystander_failure(reference, _at_rows(tracks, start, np.arange(len(reference)) * trajectory.dt)))
    return Tracked(min(filter(None, failures), key=lambda failure: failure.time, default=None), errors)


def _track(seen: Seen, plan: TrialPlan) -> _Track | None:
    if len(seen := [(time, pose) for time, pose in seen if time <= plan.phases["hold"] + WAIT]) < _MEDIAN:
        return None
    times, raw = plan.trajectory_time(np.array([time for time, _ in seen])), np.array([pose for _, pose in seen])
    poses = np.array([median_pose(raw[index : index + _MEDIAN]) for index in range(len(raw) - _MEDIAN + 1)])
    return _Track(np.maximum.accumulate(times)[_MEDIAN // 2 :][: len(poses)], poses)


def _departure(
    reference: Reference, number: int, track: _Track, paths: np.ndarray, tolerance: np.ndarray
) -> Failure | None:
    """The first pose of that object which no frame of the `paths` (M, K, 7) matches."""
    obj, labels, path = reference.objects[number], labels_of(reference.objects), paths[:, number]
    points = centres(path, obj)
    for time, pose, centre in zip(track.times, track.poses, centres(track.poses, obj), strict=True):
        near = np.linalg.norm(points - centre, axis=1) <= tolerance[0]
        if not (angles_between(path[near], pose) <= tolerance[1]).any():
            return Failure("off_path", f"the tracker shows {labels[number]} off its path at {time:.1f} s", time)
    return None


def _miss(reference: Reference, encounter: Encounter, track: _Track, paths: np.ndarray) -> Failure | None:
    """Of a target, if the `track` of what was meant for it has no gap there: some pose must match each frame."""
    beside = targets_of(reference).beside[:, encounter.other] & (reference.handled_at == encounter.mover)
    if not beside.any() or np.abs(np.flatnonzero(beside)[:, None] / RATE - track.times).min(axis=1).max() > _GAP / 2:
        return None
    meant = apply(to_transform(paths[encounter.frames, encounter.mover]), encounter.points[:, None])[:, 0]
    misses = np.linalg.norm(apply(to_transform(track.poses), encounter.points) - meant, axis=2)
    if (miss := misses.min(axis=0).max()) <= ON_TARGET:
        return None
    time, labels = track.times[misses[:, misses.min(axis=0).argmax()].argmin()], labels_of(reference.objects)
    what = f"{labels[encounter.mover]} missed {labels[encounter.other]} by {miss * 1000:.0f} mm"
    return Failure("off_target", f"the tracker shows that {what} at {time:.1f} s", time)


def _at_rows(tracks: dict[int, _Track], start: np.ndarray, times: np.ndarray) -> np.ndarray:
    """(N, K, 7) each object's last pose by those `times`, and its `start` until it has one."""
    poses = np.tile(start, (len(times), 1, 1))
    for number, track in tracks.items():
        poses[:, number] = track.poses[np.maximum(np.searchsorted(track.times, times) - 1, 0)]
    return poses
