"""The parts of the control panel that are HTML. `panel.html` escapes every text."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from oath_sim.files import readable
from oath_sim.scene.forces import ON_OBJECT, ON_TABLE
from oath_sim.view import palette
from oath_sim.view.story import Story, apart

_LEAST_RANGE = 0.01  # metres, of the chart of contact errors
_CHART_POINTS = 120  # of each curve, since it is sent anew with every row


def title(name: str) -> str:
    """Markdown that names the browser's tab."""
    return _part("title", " ".join(name.split()))


def verdict(story: Story) -> str:
    return _part("verdict", story)


def refusal(error: Exception) -> str:
    return _part("refusal", f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else error)


def slider_style() -> str:
    return _part("slider_style")


def timeline(story: Story, row: int, time: float) -> str:
    """The segments, with what is true at that row."""
    now = [f"{apart(story.errors[row])} from the {story.against}"]
    if story.forces is not None:
        on_object, on_table = story.forces[row, [ON_OBJECT, ON_TABLE]]
        now.append(f"{on_object:.0f} N on {story.handled[row]}, {on_table:.0f} N on the table")
    return _part("timeline", story.timeline, time, now)


def contact_chart(story: Story, row: int) -> str:
    """The contact errors over time, with a line at that row."""
    if not (curves := story.contact_errors):
        return ""
    top = max(_LEAST_RANGE, *map(np.nanmax, curves.values()))
    lines = [(name, values[row] * 1000, _path(values / top)) for name, values in curves.items()]
    return _part("contact_chart", lines, top * 1000, row / (len(story.errors) - 1))


def _path(shares: np.ndarray) -> str:
    """For SVG, in a box of 100 by 100, with gaps where `shares` (N,) are NaN."""
    rows = np.unique(np.linspace(0, len(shares) - 1, _CHART_POINTS).astype(int))
    known = np.isfinite(shares[rows])
    points = zip(np.r_[False, known[:-1]][known], rows[known], strict=True)
    return "".join(
        f"{'L' if joins else 'M'}{100 * row / rows[-1]:.1f} {100 * (1 - shares[row]):.0f}" for joins, row in points
    )


def key(entries: palette.ColourKey) -> str:
    return _part("key", [(palette.on_white(colour), text) for _, colour, text in entries])


def figures(story: Story) -> str:
    return _part("figures", story.figures)


def _part(name: str, *arguments: object) -> str:
    return readable(str(getattr(_macros(), name)(*arguments)))


@cache
def _macros() -> Any:
    text = Path(__file__).with_name("panel.html").read_text(encoding="utf-8")
    return jinja2.Template(text, autoescape=True, trim_blocks=True, lstrip_blocks=True).make_module(
        {"palette": palette}
    )
