"""The page about a folder of episodes: its yield, and how well it covers its ranges."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure as Drawing
from matplotlib.patches import Rectangle

from oath_sim.datasets.episodes import Ledger, Tally, read_ledger
from oath_sim.files import readable
from oath_sim.view.inspection.episode_facts import entries, trouble
from oath_sim.view.palette import BAD, GOOD
from oath_sim.view.report.axes import WIDTH, chart
from oath_sim.view.report.page import Page, Section, Share
from oath_sim.view.story import Figure
from oath_sim.view.wording import DASH, words

_START = ("start_x", "start_y", "heading")
_PARTS = 3  # into which coverage cuts each range of the start
_MOST_MAPS = 12  # demonstrations that get a map
_MOST_DOTS = 600  # attempts that are drawn on one
_KEY = ((GOOD, "episode"), (BAD, "failed attempt"))
_UNITS = {"heading": "degrees", "turn": "degrees", "size": "factor", "mass": "factor", "friction": "coefficient"}


@dataclass(frozen=True, eq=False)
class _Draws:
    values: dict[str, np.ndarray]  # (A,) for each range
    kept: np.ndarray  # (A,) bool


def episodes_page(folder: Path) -> Page:
    ledger, tally, rows = read_ledger(folder), Tally(), defaultdict(list)
    for entry in entries(folder, ledger):
        tally.add(entry)
        for attempt in entry.attempts:
            rows[entry.clip].append([not attempt.cause, *(attempt.draw.get(name, np.nan) for name in ledger.ranges)])
    by_clip = {clip: _draws(rows[clip], ledger) for clip in sorted(rows)}
    every, lack = _draws([row for own in rows.values() for row in own], ledger), trouble(folder, ledger, tally)
    covered, cells = _coverage(every, ledger), f"of {_PARTS} equal parts along each of the start's ranges"
    sections = [Section("By demonstration", table=_demonstrations(tally, by_clip, ledger))]
    if tally.failures:
        causes = [(words(cause), str(count), tally.examples[cause]) for cause, count in tally.causes()]
        sections.append(Section("Why attempts failed", table=[("Cause", "Attempts", "For example"), *causes]))
    if by_clip and "start_x" in ledger.ranges:
        note = "From above, about the middle of each range. Each stroke is a heading; straight up is the middle one."
        note += f" These are the first {_MOST_MAPS} demonstrations." * (len(by_clip) > _MOST_MAPS)
        note += " Of a scene, these and the ranges below show the first object."
        sections.append(Section("Where the object starts", note, _maps(by_clip, ledger.ranges["start_x"][1]), key=_KEY))
    if by_clip and ledger.ranges:
        note = "Attempts are drawn evenly, so where they fail, the episodes are thinner."
        sections.append(Section("Coverage of each range", note, _histograms(every, ledger.ranges), key=_KEY))
    return Page(
        kind="episodes",
        title=folder.resolve().name,
        about=f"seed {ledger.seed} · replayed in the verification world",
        headline="Not whole" if lack else f"{tally.episodes:,} episodes",
        verdict=f"the folder {lack}" if lack else "each passes the verdict",
        good=not lack,
        figures=[
            Figure("Yield", f"{tally.yield_:.1%}", f"{tally.episodes:,} of {tally.attempts:,} attempts"),
            Figure("Coverage", f"{covered.count} of {covered.total} cells", cells),
            Figure(
                "Motion", f"{tally.seconds / 60:.1f} min", f"{tally.seconds / max(tally.episodes, 1):.1f} s an episode"
            ),
            Figure("Demonstrations", str(len(tally.kept)), f"{len(tally.dropped)} dropped", bool(tally.dropped)),
        ],
        sections=sections,
    )


def _draws(rows: Sequence[Sequence[float]], ledger: Ledger) -> _Draws:
    kept, *columns = np.reshape(rows, (-1, 1 + len(ledger.ranges))).T
    return _Draws(dict(zip(ledger.ranges, columns, strict=True)), kept > 0)


def _coverage(draws: _Draws, ledger: Ledger) -> Share:
    """The cells of the start's ranges that hold an episode."""
    if not (names := [name for name in _START if name in ledger.ranges]):
        return Share(int(draws.kept.any()), 1)
    points = np.column_stack([draws.values[name][draws.kept] for name in names])
    counts = np.histogramdd(points, _PARTS, [ledger.ranges[name] for name in names])[0]
    return Share(int(np.count_nonzero(counts)), counts.size)


def _demonstrations(tally: Tally, by_clip: Mapping[str, _Draws], ledger: Ledger) -> list[Sequence[str | Share]]:
    table: list[Sequence[str | Share]] = [
        ("Demonstration", "Yield", "Coverage", "Dropped because" * bool(tally.dropped))
    ]
    for clip, tried in sorted(tally.tried.items()):
        shares = (Share(tally.kept[clip], tried), _coverage(by_clip[clip], ledger)) if tried else (DASH, DASH)
        table.append((clip, *shares, tally.dropped.get(clip, "")))
    return table


def _panels(count: int, height: float) -> tuple[Drawing, np.ndarray]:
    rows = -(-count // 4)
    drawing = Drawing((WIDTH, height * rows), layout="constrained")
    panels = drawing.subplots(rows, 4, squeeze=False).ravel()
    for spare in panels[count:]:
        spare.set_axis_off()
    return drawing, panels[:count]


@chart
def _maps(by_clip: Mapping[str, _Draws], reach: float) -> Drawing:
    drawing, panels = _panels(min(len(by_clip), _MOST_MAPS), 2.8)
    side = 100 * reach
    for axes, (clip, draws) in zip(panels, by_clip.items(), strict=False):
        x, y = (100 * draws.values[name][:_MOST_DOTS] for name in _START[:2])
        turn = np.radians(draws.values.get("heading", np.zeros(len(x)))[:_MOST_DOTS])
        colours = np.where(draws.kept[:_MOST_DOTS], GOOD, BAD)
        axes.add_patch(Rectangle((-side, -side), 2 * side, 2 * side, facecolor="#f1f3f6", zorder=0))
        axes.quiver(
            x, y, -np.sin(turn), np.cos(turn), color=colours, scale=18, width=0.005, headwidth=1, headlength=0.01
        )
        axes.scatter(x, y, 8, colours, linewidths=0)
        axes.margins(0.07)
        axes.set(aspect="equal", adjustable="datalim", xlabel="x (cm)", ylabel="y (cm)")
        axes.set_title(readable(clip if len(clip) < 26 else f"{clip[:17]}…{clip[-6:]}"), fontsize=8)
    return drawing


@chart
def _histograms(draws: _Draws, ranges: Mapping[str, tuple[float, float]]) -> Drawing:
    drawing, panels = _panels(len(ranges), 2.0)
    for axes, (name, bounds) in zip(panels, ranges.items(), strict=True):
        unit = _UNITS.get(name.split("_")[-1], "cm")
        values, span = (np.multiply(each, 100 if unit == "cm" else 1) for each in (draws.values[name], bounds))
        axes.hist(
            [values[draws.kept], values[~draws.kept]], 10, range=span, stacked=True, color=[GOOD, BAD], rwidth=0.9
        )
        axes.set(xlabel=f"{readable(words(name))} ({unit})", ylabel="attempts")
        axes.yaxis.get_major_locator().set_params(integer=True)
    return drawing
