"""The page about one recorded trial."""

import numpy as np

from oath_sim.formats.trial import TimeSeries, Trial
from oath_sim.geometry import continuous_quats
from oath_sim.reference.departures import departures
from oath_sim.robot.robot import ARM, HAND
from oath_sim.scene.cell import robot_of
from oath_sim.scene.objects.rigid_object import labels_of
from oath_sim.signals import interpolate
from oath_sim.verdict.displaced import displaced
from oath_sim.view.report import charts
from oath_sim.view.report.feedback_sections import disturbed_error, disturbed_figure, feedback_sections
from oath_sim.view.report.page import Page, Section
from oath_sim.view.report.trajectory_page import error_section
from oath_sim.view.report.trial_clock import PLAYING, phase_name, regrasp_times, row_times, trial_timeline
from oath_sim.view.story import Figure, about, measured_figures, object_errors
from oath_sim.view.timeline import Timeline
from oath_sim.view.wording import DASH, figure, joint_groups, slot_names, with_cause, words


def trial_page(trial: Trial) -> Page:
    outcome, trajectory, timeline = trial.outcome, trial.trajectory, trial_timeline(trial)
    sections = [_events(trial, timeline)]
    if trial.last_tick is not None:
        sections += [_object_error(trial, timeline), *feedback_sections(trial, timeline)]
        sections += [*_joints(trial, timeline), *_ticks(trial, timeline)]
        sections += _planned_contacts(trial, timeline)
    played = [f"{outcome['hardware']} hardware at {outcome['speed']:.0%} speed"] if outcome else []
    played += ["by a policy" if trial.feedback.external else "with feedback"] if trial.feedback else []
    headline, verdict = _verdict(trial, timeline)
    return Page(
        kind="trial",
        title=f"{trial.name}: {trajectory.reference.name}" if trajectory else trial.name,
        about=" · ".join([about(trajectory), *played] if trajectory else played),
        headline=headline,
        verdict=verdict,
        good=outcome.get("success"),
        changes=departures(trajectory.reference) if trajectory else (),
        figures=_figures(trial) if trial.last_tick is not None else (),
        sections=sections,
    )


def _verdict(trial: Trial, timeline: Timeline) -> tuple[str, str]:
    if not (outcome := trial.outcome):
        until = "before any motion" if trial.last_tick is None else _when(trial, timeline)
        return f"The recording ends {until}", "the bag holds no outcome, so what became of the trial is not known"
    reason = with_cause(outcome["cause"], outcome["reason"])
    if trial.stopped:
        return f"Stopped {_when(trial, timeline)}", reason
    if outcome["success"]:
        return "Success", reason
    if failure := timeline.failure:
        return f"Failed at {failure.time:.2f} s ({timeline.at(failure.time).name})", reason
    if trial.last_tick is None:
        return "Refused before any motion", reason.removeprefix("refused: ")
    return "Failed", reason


def _when(trial: Trial, timeline: Timeline) -> str:
    when = f"at {timeline.end:.2f} s"
    if not trial.phases:
        return when
    phase = trial.phases[-1][1]
    segment = f" ({timeline.spans[-1].name})" if phase == PLAYING and trial.trajectory else ""
    return f"{when} in the {phase_name(phase)}{' phase' * (phase_name(phase) == phase)}{segment}"


def _figures(trial: Trial) -> list[Figure]:
    """Those that were measured."""
    outcome, intervals = trial.outcome, trial.tick_intervals.values
    ticks = np.percentile(intervals, [99, 100]) * 1000 if len(intervals) else (None, None)
    planned = figure(outcome.get("planned_duration"), "of {:.1f} s planned").strip(DASH)
    measures = trial.measures | ({"path_error": None} if trial.disturbed else {})
    figures = [
        Figure("Played", figure(trial.last_tick, "{:.1f} s"), planned),
        *(disturbed_figure(trial.measures) if trial.disturbed else ()),
        *(measured_figures(trial.trajectory, measures) if trial.trajectory else ()),
        Figure("Object from the goal", figure(outcome.get("object_error"), "{:.1f} mm", 1000)),
        Figure("Grip", figure(outcome.get("grip"), "{:.0%}"), "of the simulated deflection of the fingers"),
        Figure("Force at the tool", figure(measures.get("force_excess"), "{:.0f} N"), "at most, past the foreseen one"),
        Figure("Arm lag", figure(trial.lag(ARM), "{:z.0f} ms", 1000)),
        Figure("Hand lag", figure(trial.lag(HAND), "{:z.0f} ms", 1000)),
        Figure("99% of ticks within", figure(ticks[0], "{:.2f} ms"), figure(ticks[1], "the longest took {:.1f} ms")),
    ]
    return [each for each in figures if each.value != DASH]


def _events(trial: Trial, timeline: Timeline) -> Section:
    events = [(time, f"Safety state: {state}", detail) for time, state, detail in trial.safety]
    if trial.last_tick is None:
        note = "The bag holds no command to the robot."
    else:
        note = "Times count from the first command, here and in the charts."
        if len(rows := row_times(trial)):
            note += (
                f" A time within a reason counts from the trajectory's first row, which was played at {rows[0]:.2f} s."
            )
        events += [(time, f"Phase: {phase_name(phase)}", "") for time, phase in trial.phases]
        events += [(time, "Goes back to grasp again", "") for time in regrasp_times(trial)]
    if trial.stopped:
        played, held = len(row_times(trial)), ""
        if trial.trajectory and 0 < played < len(flags := trial.trajectory.reference.contacts.flag):
            reference = trial.trajectory.reference
            label = labels_of(reference.objects)[reference.handled_at[played - 1]]
            held = f"By the plan, the hand was {'on' if flags[played - 1].any() else 'clear of'} {label}."
        events.append((timeline.end, f"Stop begins: {words(trial.outcome['cause'])}", held))
    table = [(f"{time:z.2f} s", *texts) for time, *texts in sorted(events, key=lambda event: event[0])]
    return Section("What happened", note, table=[("Time", "Event", "Detail"), *table] if table else ())


def _object_error(trial: Trial, timeline: Timeline) -> Section:
    tracks, times = _object_tracks(trial), row_times(trial)
    if not (tracks and trial.trajectory):
        return Section("Object error", "The object's pose was not recorded; real hardware does not measure it.")
    if len(times) < 2:
        return Section("Object error", "The trial ended before the trajectory began.")
    poses = trial.trajectory.reference.object_poses[: len(times)].copy()  # one that was never seen shows no error
    for number, seen in tracks.items():
        steady = np.c_[seen.values[:, :3], continuous_quats(seen.values[:, 3:])]
        poses[:, number] = interpolate(times, seen.times, steady)
    poses[..., 3:] /= np.linalg.norm(poses[..., 3:], axis=2, keepdims=True)
    if trial.disturbed:
        return disturbed_error(
            displaced(trial.trajectory.reference, trial.trajectory.cell, poses[0]), times, poses, timeline
        )
    return error_section(times, *object_errors(trial.trajectory.reference, poses), timeline)


def _object_tracks(trial: Trial) -> dict[int, TimeSeries]:
    """(T, 7) by number. On real hardware only the tracker knows, and only of those that were handled."""
    if len(times := trial.object_poses.times):
        return {number: TimeSeries(times, own) for number, own in enumerate(trial.object_poses.values.swapaxes(0, 1))}
    if not (feedback := trial.feedback):
        return {}
    steps = {number: feedback.seen_objects == number for number in np.unique(feedback.seen_objects).tolist()}
    return {number: TimeSeries(feedback.seen.times[own], feedback.seen.values[own]) for number, own in steps.items()}


def _joints(trial: Trial, timeline: Timeline) -> list[Section]:
    sent, seen = trial.commanded, trial.measured
    if not (during := seen.times >= sent.times[0]).any():
        return [Section("Commanded and measured joints", "No joint was measured while it moved.")]
    times, angles = seen.times[during], seen.values[during]
    error = np.degrees(np.abs(interpolate(times, sent.times, sent.values) - angles))
    parts = {"arm": ARM, "hand": HAND}
    worst = [
        charts.Panel(f"{name} (°)", (times, error[:, part].max(axis=1, initial=0))) for name, part in parts.items()
    ]
    if trial.trajectory:
        groups = joint_groups(robot_of(trial.trajectory.cell))
    else:
        numbered = [(name, index) for index, name in enumerate(trial.joint_names)]
        groups = {"arm": dict(numbered[ARM])} | {"hand": dict(numbered[HAND])}
    return [
        Section(
            "Tracking error and lag",
            "The largest gap between any joint and its command; the hand's includes its squeeze. "
            "The lags above are the delays that best line up commanded and measured motion.",
            charts.over_time(worst, timeline),
        ),
        Section(
            "Commanded and measured joints",
            "Dashed: commanded. Solid: measured.",
            charts.joints(groups, (times, angles), (sent.times, sent.values), timeline),
        ),
    ]


def _ticks(trial: Trial, timeline: Timeline) -> list[Section]:
    if not len(intervals := trial.tick_intervals.values * 1000):
        return []
    moments, first = np.unique(np.minimum(trial.tick_intervals.times, timeline.end), return_index=True)
    longest = charts.Panel("longest interval (ms)", (moments, np.maximum.reduceat(intervals, first)))
    note = f"{len(intervals):,} ticks, with a median interval of {np.median(intervals):.2f} ms."
    return [Section("Tick timing", note, charts.over_time([longest], timeline))]


def _planned_contacts(trial: Trial, timeline: Timeline) -> list[Section]:
    times, trajectory = row_times(trial), trial.trajectory
    if not (trajectory and (flags := trajectory.reference.contacts.flag[: len(times)]).any()):
        return []
    note = "What the trajectory meant to touch, as far as the trial played it. No contact is measured."
    chart = charts.contacts(slot_names(robot_of(trajectory.cell).hand), times, flags, None, timeline)
    return [Section("Planned contacts", note, chart)]
