"""What a trial's page says about feedback, and about an object that did not start as planned."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from oath_sim.formats.trial import Trial
from oath_sim.reference.reference import Reference
from oath_sim.robot.robot import ARM, HAND
from oath_sim.verdict.disturbed import DISTURBED_TOLERANCE
from oath_sim.verdict.following import PathComparison
from oath_sim.view.report import charts
from oath_sim.view.report.axes import span_key
from oath_sim.view.report.page import Section
from oath_sim.view.report.trajectory_page import error_section
from oath_sim.view.story import MM_AND_DEGREES, Figure, apart, object_errors
from oath_sim.view.timeline import Timeline
from oath_sim.view.wording import words

_LIMITS = (DISTURBED_TOLERANCE * MM_AND_DEGREES).round().tolist()


def feedback_sections(trial: Trial, timeline: Timeline) -> list[Section]:
    if not (feedback := trial.feedback):
        return []
    times, angles, seen = feedback.joints.times, np.degrees(np.abs(feedback.joints.values)), feedback.seen
    corrections = [
        charts.Panel("hand (mm)", (times, feedback.shift.values * 1000)),
        charts.Panel("arm (°)", (times, angles[:, ARM].max(axis=1))),
        charts.Panel("fingers (°)", (times, angles[:, HAND].max(axis=1))),
    ]
    note = (
        f"How far {'the policy' if feedback.external else 'feedback'} moved the hand from its plan, "
        "and the most that it added to any joint's target. "
        f"Of {len(times):,} steps, {_counted(feedback.limits)} were held back by a limit. "
        f"A step took {np.median(feedback.step_time.values) * 1000:.1f} ms in the median."
    )
    sections = [Section("Corrections", note, charts.over_time(corrections, timeline))]
    note = f"Of the steps, {_counted(feedback.dropouts)} had no new pose."
    if feedback.poses_heard:
        note += f" The bag holds {feedback.poses_heard:,} poses from the tracker."
    if not len(seen.times):
        return [*sections, Section("Tracked object", note)]
    last = seen.times[np.maximum(np.searchsorted(seen.times, times, side="right") - 1, 0)]
    _, first, own = np.unique(feedback.seen_objects, return_index=True, return_inverse=True)
    moved = np.linalg.norm(seen.values[:, :3] - seen.values[first[own], :3], axis=1)
    tracked = [
        charts.Panel("from its start (mm)", (seen.times, moved * 1000)),
        charts.Panel("unseen for (ms)", (times, np.maximum(times - last, 0) * 1000)),
    ]
    return [*sections, Section("Tracked object", note, charts.over_time(tracked, timeline))]


def disturbed_error(reference: Reference, times: np.ndarray, poses: np.ndarray, timeline: Timeline) -> Section:
    """For `poses` (N, K, 7) at the first N rows."""
    if len(poses) < len(reference) or not reference.recording:
        return error_section(times, *object_errors(replace(reference, recording=None), poses), timeline)
    errors = PathComparison(poses, reference.recording, reference.objects, tolerance=DISTURBED_TOLERANCE).row_errors
    columns = zip(("position (mm)", "angle (°)"), (errors * MM_AND_DEGREES).T, _LIMITS, strict=True)
    panels = [charts.Panel(label, (times, values), limit) for label, values, limit in columns]
    note = "The most that any object's centre of mass and rotation are from the planned path. Being slower is no error."
    return Section("Object error", note, charts.over_time(panels, timeline), key=span_key(timeline))


def disturbed_figure(measures: Mapping[str, float]) -> list[Figure]:
    if "path_error" not in measures:
        return []
    errors = np.array([measures["path_error"], measures["path_angle"]])
    note, over = "limit {:.0f} mm, {:.0f}°".format(*_LIMITS), bool((errors > DISTURBED_TOLERANCE).any())
    return [Figure("Largest error from the planned path", apart(errors), note, over)]


def _counted(kinds: list[str]) -> str:
    counts = Counter(filter(None, kinds))
    each = ", ".join(f"{words(kind)} {count}" for kind, count in counts.most_common())
    return f"{counts.total()} ({each})" if counts else "none"
