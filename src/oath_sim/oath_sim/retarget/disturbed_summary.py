"""Success in the disturbed worlds, and the paired gain of each control over the one before it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats


@dataclass(frozen=True)
class ControlSummary:
    """Intervals are of 95%, and take the clip as the unit, since its worlds are not independent."""

    control: str
    clips: int
    runs: int
    success: float
    success_interval: tuple[float, float]  # Wilson
    over: str | None  # the control that it is compared with
    gain: float | None
    gain_interval: tuple[float, float] | None  # Student's, of the clips' differences
    won: int  # runs that only this one succeeds in
    lost: int
    causes: dict[str, int]

    @property
    def shown_success(self) -> str:
        return "{:.1%} ({:.0f} to {:.0f})".format(self.success, *np.multiply(self.success_interval, 100))

    @property
    def shown_gain(self) -> str:
        if self.gain is None:
            return "-"
        interval = " ({:+.1f} to {:+.1f})".format(*np.multiply(self.gain_interval, 100)) if self.gain_interval else ""
        return f"{self.gain * 100:+.1f}{interval} over {self.over}"


def compare_controls(clips: Sequence[Mapping[str, Sequence[str]]]) -> list[ControlSummary]:
    """Each clip gives each control's causes of failure, "" for a success. One with none was refused, and fails."""
    played = [clip for clip in clips if clip]
    if not played:
        return []
    refused = ["refused"] * len(next(iter(played[0].values())))
    rows: list[ControlSummary] = []
    before = None
    for control in (control for control in played[0] if all(control in clip for clip in played)):
        causes = np.array([clip[control] if clip else refused for clip in clips])
        success = (causes == "").astype(float)
        change = np.zeros_like(success) if before is None else success - before
        interval = stats.binomtest(round(success.mean() * len(clips)), len(clips)).proportion_ci(method="wilson")
        rows.append(
            ControlSummary(
                control=control,
                clips=len(clips),
                runs=success.size,
                success=float(success.mean()),
                success_interval=(float(interval.low), float(interval.high)),
                over=rows[-1].control if rows else None,
                gain=float(change.mean()) if rows else None,
                gain_interval=gain_interval(change.mean(axis=1)) if rows else None,
                won=int((change > 0).sum()),
                lost=int((change < 0).sum()),
                causes=dict(Counter(causes[causes != ""].tolist()).most_common()),
            )
        )
        before = success
    return rows


def gain_interval(changes: np.ndarray) -> tuple[float, float] | None:
    """Student's, of each clip's change in its share of successes. None where the clips show no spread to judge by."""
    if not np.ptp(changes):
        return None
    low, high = np.clip(stats.ttest_1samp(changes, 0).confidence_interval(), -1, 1).tolist()
    return low, high
