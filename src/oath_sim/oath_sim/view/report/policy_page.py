"""The page about a user's policy: how often it succeeds, why it fails, and films of both."""

import io
from collections import Counter
from collections.abc import Sequence
from contextlib import closing

from PIL import Image

from oath_sim.datasets.starts import Starts
from oath_sim.errors import OathError
from oath_sim.view.filming import CameraView
from oath_sim.view.policy_evaluation import Footage, PolicyTest, Run, rates_by_world, success_rate
from oath_sim.view.report.page import Card, Page, Section, Share, data_uri
from oath_sim.view.story import Figure
from oath_sim.view.wording import with_cause, words

_SLOWEST = 0.15  # seconds for which a film shows a frame, at most
_LAST_FRAME = 1.0  # seconds, before it starts again


def policy_page(test: PolicyTest, runs: Sequence[Run], films: int) -> Page:
    rates, seeds = rates_by_world(runs), [run.seed for run in runs]
    sections = [Section("By demonstration", table=_demonstrations(runs))]
    if failed := [run for run in runs if run.cause]:
        sections.append(Section("Why runs failed", table=_causes(failed)))
    if films:
        sections.append(_films(test, _filmed(runs)[:films]))
    every = [(str(run.seed), run.world, run.demonstration, f"{run.seconds:.1f}", _outcome(run)) for run in runs]
    sections.append(
        Section("Every run", table=[("Seed", "World", "Demonstration", "Seconds", "Outcome"), *every], folded=True)
    )
    return Page(
        kind="policy evaluation",
        title=test.policy,
        about=f"{test.episodes.resolve().name} · seeds {min(seeds)} to {max(seeds)} · in the verification world",
        headline=f"{rates['nominal'].successes} of {rates['nominal'].runs} new starts",
        verdict="end in a success by the whole rule",
        good=None,
        figures=[
            Figure(f"Success, {world}", str(rate), f"{rate.successes} of {rate.runs}, with a 95% interval")
            for world, rate in rates.items()
        ],
        sections=sections,
    )


def _outcome(run: Run) -> str:
    return with_cause(run.cause, run.reason) if run.cause else "success"


def _demonstrations(runs: Sequence[Run]) -> list[Sequence[str | Share]]:
    table: list[Sequence[str | Share]] = [("Demonstration", "World", "Success", "With its 95% interval")]
    for name in sorted({run.demonstration for run in runs}):
        for world, rate in rates_by_world([run for run in runs if run.demonstration == name]).items():
            table.append((name, world, Share(rate.successes, rate.runs), str(rate)))
    return table


def _causes(failed: Sequence[Run]) -> list[Sequence[str | Share]]:
    table: list[Sequence[str | Share]] = [("Cause", "World", "Runs", "For example")]
    for world, rate in rates_by_world(failed).items():
        for cause, count in rate.causes.items():
            first = next(run for run in failed if (run.cause, run.world) == (cause, world))
            table.append((words(cause), world, str(count), f"seed {first.seed}: {first.reason}"))
    return table


def _filmed(runs: Sequence[Run]) -> list[Run]:
    """A success and one run of each cause, the commonest first; then a second of each, and so on."""
    order, seen, turns = ["", *success_rate(runs).causes], Counter[str](), {}
    for run in runs:
        turns[run] = seen[run.cause], order.index(run.cause)
        seen[run.cause] += 1
    return sorted(runs, key=turns.__getitem__)


def _films(test: PolicyTest, runs: Sequence[Run]) -> Section:
    starts, cards = Starts(test.episodes), []
    for run in runs:
        try:
            film = _film(starts, run.footage)
        except OathError as error:  # the figures are worth having on a machine that cannot draw
            return Section("Films", f"There are none: {error}")
        pace = f", {run.footage.interval / _SLOWEST:.1f} times as fast" * (run.footage.interval > _SLOWEST)
        cards.append(Card(film, f"Seed {run.seed}, {run.world}{pace}", _outcome(run)))
    return Section("Films", "A success where there is one, and the commonest causes of failure.", cards=cards)


def _film(starts: Starts, footage: Footage) -> str:
    with closing(CameraView(starts.trajectory(footage.episode), footage.camera)) as view:
        first, *others = map(Image.fromarray, map(view.picture, footage.joint_pos, footage.object_poses))
    durations = [round(1000 * seconds) for seconds in [min(footage.interval, _SLOWEST)] * len(others) + [_LAST_FRAME]]
    first.save(content := io.BytesIO(), "WEBP", save_all=True, append_images=others, duration=durations, quality=70)
    return data_uri("image/webp", content.getvalue())
