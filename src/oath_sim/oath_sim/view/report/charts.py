"""The pages' charts. Each function returns an SVG as a data URI."""

import io
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import ParamSpec

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from oath_sim.robot.description import FINGERS, JOINT_NAMES
from oath_sim.view.facts import SLOT_NAMES
from oath_sim.view.report.page import data_uri

Arguments = ParamSpec("Arguments")
Marks = Sequence[tuple[float, str]]  # named moments
Curve = tuple[np.ndarray, np.ndarray]  # times and values

_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "oath",
    "text.parse_math": False,  # users' names may hold dollar signs
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.xmargin": 0,
    "axes.titlesize": 9,
    "lines.linewidth": 1.3,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}
_GROUPS = {"arm": slice(0, 6)} | {
    finger.removesuffix("_finger"): slice(6 + 4 * index, 10 + 4 * index) for index, finger in enumerate(FINGERS)
}
_WIDTH = 10  # inches


def _chart(draw: Callable[Arguments, Figure]) -> Callable[Arguments, str]:
    @wraps(draw)
    def svg(*args: Arguments.args, **kwargs: Arguments.kwargs) -> str:
        with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
            draw(*args, **kwargs).savefig(content := io.BytesIO(), format="svg", metadata={"Date": None})
        return data_uri("image/svg+xml", content.getvalue())

    return svg


@_chart
def over_time(curves: Mapping[str, Curve], unit: str, marks: Marks) -> Figure:
    axes = (figure := Figure((_WIDTH, 2.5))).subplots()
    for label, curve in curves.items():
        axes.plot(*curve, label=label)
    axes.set(xlabel="time (s)", ylabel=unit, ylim=(0, None))
    if len(curves) > 1:
        figure.legend(loc="outside upper right", ncols=len(curves))
    _mark(axes, marks)
    return figure


@_chart
def contact_timeline(times: np.ndarray, planned: np.ndarray, touching: np.ndarray, marks: Marks) -> Figure:
    """`planned` and `touching` are (N, 16) flags."""
    axes = (figure := Figure((_WIDTH, 3.8))).subplots()
    kinds = (("in the reference", planned, 0.42, "#bcd7f6"), ("in the replay", touching, 0.18, "#17803d"))
    for _, flags, half, colour in kinds:
        for slot, active in enumerate(flags.T):
            edges = np.flatnonzero(np.diff(np.concatenate([[0], active, [0]]))).reshape(-1, 2)
            spans = [(times[start], (end - start) * (times[1] - times[0])) for start, end in edges]
            axes.broken_barh(spans, (slot - half, 2 * half), color=colour, linewidth=0)
    axes.set_yticks(range(16), SLOT_NAMES)
    axes.set(xlabel="time (s)", xlim=(times[0], times[-1]), ylim=(15.6, -0.6))
    figure.legend(handles=[Patch(color=kind[3], label=kind[0]) for kind in kinds], loc="outside upper right", ncols=2)
    _mark(axes, marks)
    return figure


@_chart
def joints(solid: Curve, dashed: Curve | None, marks: Marks) -> Figure:
    """A panel for the arm and each finger, from (T, 26) radians."""
    figure = Figure((_WIDTH, 5.6))
    for axes, (name, group) in zip(figure.subplots(2, 3, sharex=True).flat, _GROUPS.items(), strict=True):
        for index, joint in enumerate(range(26)[group]):
            label = JOINT_NAMES[joint].removeprefix(f"r_{name}_").removeprefix("finger_").removesuffix("_joint")
            axes.plot(solid[0], np.degrees(solid[1][:, joint]), f"C{index}", label=label)
            if dashed:
                axes.plot(dashed[0], np.degrees(dashed[1][:, joint]), f"C{index}--", linewidth=0.9)
        axes.legend(
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=3 if name == "arm" else 2,
            fontsize=7,
            title=name,
            alignment="left",
            columnspacing=0.8,
            handlelength=1,
        )
        _mark(axes, marks, named=False)
    figure.supxlabel("time (s)", fontsize=9)
    figure.supylabel("degrees", fontsize=9)
    return figure


@_chart
def ticks(times: np.ndarray, intervals: np.ndarray, marks: Marks) -> Figure:
    counts, course = (figure := Figure((_WIDTH, 2.6))).subplots(1, 2, width_ratios=(1, 2))
    counts.hist(intervals * 1000, bins=60, range=(0, 1100 * intervals.max()), log=True)
    counts.set(xlabel="interval (ms)", ylabel="ticks")
    counts.yaxis.set_major_formatter("{x:.0f}")
    counts.minorticks_off()
    moments, first = np.unique(times, return_index=True)
    course.plot(moments, np.maximum.reduceat(intervals, first) * 1000)
    course.set(xlabel="time (s)", ylabel="longest interval (ms)", ylim=(0, None))
    _mark(course, marks, named=False)
    return figure


@_chart
def shares(rows: Sequence[str], series: Mapping[str, Sequence[float]], label: str) -> Figure:
    """A group of bars from 0 to 1 for each of `rows`."""
    axes = (figure := Figure((_WIDTH, 0.8 + len(rows) * (0.12 + 0.1 * len(series))))).subplots()
    height = 0.8 / len(series)
    for index, (name, values) in enumerate(series.items()):
        axes.barh(np.arange(len(rows)) - 0.4 + (index + 0.5) * height, np.multiply(values, 100), height, label=name)
    axes.set_yticks(range(len(rows)), rows)
    axes.set(xlabel=label, xlim=(0, 100), ylim=(len(rows) - 0.5, -0.5))
    figure.legend(loc="outside right upper")
    return figure


def _mark(axes: Axes, marks: Marks, *, named: bool = True) -> None:
    start, end = axes.get_xlim()
    for time, name in marks:
        if start <= time <= end:
            axes.axvline(time, color="0.75", linewidth=0.7, zorder=0)
            if named:
                axes.text(time, 1.01, name, transform=axes.get_xaxis_transform(), color="0.4", fontsize=8)
