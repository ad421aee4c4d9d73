"""A trajectory's segments and rows on the clock of a trial that played it."""

from dataclasses import replace

import numpy as np

from oath_sim.formats.trial import Trial
from oath_sim.motion.grasp_plan import HOLD
from oath_sim.view.timeline import KeyMoment, Span, Timeline, timeline_of
from oath_sim.view.wording import words

PLAYING = "grasp"  # the player's phase for all of a trajectory's rows
_REWOUND = 0.3  # seconds of the trajectory
_PHASE_NAMES = {"approach": "move to the start", "hold": "wait", "put_back": "way back"}


def phase_name(phase: str) -> str:
    """The player's `approach` and `hold` are not the segments of those names."""
    return _PHASE_NAMES.get(phase, words(phase))


def trial_timeline(trial: Trial) -> Timeline:
    """As far as the trial got."""
    end, spans = trial.last_tick or 0.0, []
    phases = [(min(time, end), phase) for time, phase in trial.phases] or [(0.0, "moving")]
    for (start, phase), (until, _) in zip(phases, [*phases[1:], (end, "")], strict=True):
        if phase == PLAYING and trial.trajectory:
            spans += _segments(trial, start, until)
        elif phase == HOLD and spans and spans[-1].kind == HOLD:
            spans[-1] = replace(spans[-1], end=until)
        else:
            spans.append(Span("", phase_name(phase), start, until))
    failed_at = end if trial.stopped else None
    if failed_at is None and "time" in trial.measures and trial.phases:
        failed_at = float(_on_trial_clock(trial, np.array(trial.measures["time"])))
    return Timeline(tuple(spans), None if failed_at is None else KeyMoment(words(trial.outcome["cause"]), failed_at))


def row_times(trial: Trial) -> np.ndarray:
    """When the trial played each of the trajectory's rows, for those that it reached."""
    clock, trajectory = trial.trajectory_time, trial.trajectory
    if not (trajectory and len(clock.times)):
        return np.zeros(0)
    rows = np.arange(len(trajectory.reference)) * trajectory.dt
    return _on_trial_clock(trial, rows[rows <= clock.values.max()])


def regrasp_times(trial: Trial) -> list[float]:
    """When the trajectory began to be played backward, by more than a policy's phase wavers."""
    clock = trial.trajectory_time
    behind = np.maximum.accumulate(clock.values) - clock.values > _REWOUND
    return clock.times[1:][behind[1:] & ~behind[:-1]].tolist()


def _segments(trial: Trial, start: float, end: float) -> list[Span]:
    assert trial.trajectory
    reached = max(trial.trajectory_time.values.max(), 0)
    spans = [span for span in timeline_of(trial.trajectory).spans if span.start <= reached]
    inner = np.clip(_on_trial_clock(trial, np.array([span.start for span in spans[1:]])), start, end).tolist()
    bounds = [start, *inner, end]
    return [replace(span, start=bounds[index], end=bounds[index + 1]) for index, span in enumerate(spans)]


def _on_trial_clock(trial: Trial, seconds: np.ndarray) -> np.ndarray:
    clock = trial.trajectory_time
    last_pass = np.minimum.accumulate(clock.values[::-1])[::-1]  # of those that a regrasp played twice
    return np.interp(seconds, last_pass, np.minimum(clock.times, trial.last_tick or 0.0))
