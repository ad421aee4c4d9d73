"""Time scaling: the fractional row of the nominal trajectory, which may slow down, wait, and go back for a regrasp."""

import numpy as np

from oath_sim.control.nominal import NominalGrasp, NominalTrajectory

PACE = 0.9  # rows a step, which leaves some of the cell's acceleration to the corrections
_PATIENCE = 45  # steps that one wait may take
_RESERVE = 20  # steps that are kept for regaining the full pace and for coming to rest
_SLOWING = 0.03  # rows a step by which the pace may fall in one step
_SPEEDING = 0.015  # rows a step by which it may rise
_REVERSING = 0.15  # likewise, on the way back from a lift that has hardly begun


class PhaseClock:
    """It waits only where the plan is at rest: before an approach or a closing, and at a set-down. It ends in time."""

    def __init__(self, plan: NominalTrajectory) -> None:
        self._plan = plan
        self.row, self.steps, self.grasp = 0.0, 0, plan.grasps[0]
        self.rewinding = False  # to the row at which the fingers start to close
        self._later: list[NominalGrasp] = plan.grasps[1:]
        self._pace, self._waited = 1.0, 0

    @property
    def can_rewind(self) -> bool:
        """Whether there is time to go back, to wait there, and to play the rest."""
        return self._steps_left > self._steps_needed(rewinding=True) + _PATIENCE / 3

    @property
    def halted(self) -> bool:
        """At the turn, between the lift and the way back."""
        return self.rewinding and self._pace == 0

    def tick(self, pace: float, wait: bool) -> None:
        """Go on by about `pace` rows, unless it is to `wait` and has the time."""
        spare = self._steps_left > self._steps_needed(self.rewinding)
        self.steps += 1
        self._waited = self._waited + 1 if wait and spare and self._waited < _PATIENCE else 0
        if self._waited:
            return
        if self.rewinding:
            self._rewind()
        else:
            self._advance(pace if spare else 1.0)

    @property
    def _steps_left(self) -> int:
        return self._plan.most_steps - _RESERVE - self.steps

    def _steps_needed(self, rewinding: bool) -> float:
        """At the full pace."""
        close = self.grasp.rows.close
        back = (self.row - close) * (1 + 1 / PACE) + 2 * PACE / _REVERSING
        return self._plan.last - self.row + rewinding * back

    def _advance(self, pace: float) -> None:
        rows = self.grasp.rows
        self._pace += float(np.clip(pace - self._pace, -_SLOWING, _SPEEDING))
        stops = (row for row in (rows.start, rows.close, rows.land, rows.end) if row > self.row)
        self.row = float(min(self.row + self._pace, *stops, self._plan.last))
        if self.row >= rows.end and self._later:
            self.grasp, *self._later = self._later

    def _rewind(self) -> None:
        rows = self.grasp.rows
        self._pace = max(self._pace - _REVERSING, 0.0 if self._pace > 0 else -PACE)
        self.row = float(np.clip(self.row + self._pace, rows.close, rows.land))
        if self.row == rows.close:
            self.rewinding, self._pace = False, PACE
