"""What a worker does for one episode: draw, move and verify, until an attempt passes."""

import logging
import zlib
from collections import Counter
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from oath_sim.datasets.arrangement import arrangement_of, overlap_in
from oath_sim.datasets.augmentation import drawn_poses, with_drawn_mass
from oath_sim.datasets.episodes import Attempt, Dropped, Episode, save_episode
from oath_sim.datasets.final_rest import with_final_rest
from oath_sim.datasets.recovery import with_recoveries
from oath_sim.datasets.sources import Source, solve_source, solve_variant
from oath_sim.datasets.start_range import centred_in_reach
from oath_sim.datasets.variation import Draw, own_draw
from oath_sim.errors import InputError, OathError, OutOfReach
from oath_sim.findings import OUT_OF_REACH, TOO_HEAVY
from oath_sim.formats.trajectory import EPISODE, Trajectory
from oath_sim.formats.trajectory_file import load_trajectory, save_trajectory
from oath_sim.retarget.move import move_one
from oath_sim.retarget.solved_task import configuration_of
from oath_sim.scene.cell import robot_of

FIRST_TRIES = 20  # attempts for a demonstration's first episode, and half as many where each is a whole solution
LATER_TRIES = 300  # attempts for a later one: once one has passed, a run of bad luck must not end the work


class GaveUp(OathError):
    """The ranges leave too little that the robot can do."""


@dataclass(frozen=True, eq=False)
class EpisodeJob:
    """One episode that a worker is to make."""

    source: Source
    number: int  # among the episodes of its demonstration
    path: Path
    solution: Path  # where the solved demonstration is kept
    run: str


def first_episode(slot: EpisodeJob) -> Episode | Dropped:
    """Solve the demonstration unless that was done, and see whether it gives an episode."""
    name = slot.source.name
    try:
        _solution(slot.solution, slot.run)
    except InputError:
        try:
            trajectory = solve_source(slot.source)
        except OutOfReach as error:
            return Dropped(clip=name, reason=f"the arm cannot do it: {error}")
        if not trajectory.success:
            return Dropped(clip=name, reason=f"it fails by itself: {trajectory.grasp.verdict.reason}")
        variation = slot.source.variation
        if (variation.goal or variation.goal_heading) and (why := arrangement_of(trajectory).no_goal):
            return Dropped(clip=name, reason=f"{why}, so it has no goal to vary")
        slot.solution.unlink(missing_ok=True)
        save_trajectory(centred_in_reach(with_final_rest(trajectory), variation, slot.source.options), slot.solution)
    return _episode(slot, FIRST_TRIES // 2 if slot.source.variation.regrasps else FIRST_TRIES)


def later_episode(slot: EpisodeJob) -> Episode:
    if isinstance(entry := _episode(slot, LATER_TRIES), Dropped):
        raise GaveUp(f"gave up. {entry.clip}: {entry.reason}")
    return entry


@lru_cache(maxsize=16)
def _solution(path: Path, run: str) -> Trajectory:
    """Always from the file, so that a resumed run starts from the same numbers. A new `run` is read anew."""
    return load_trajectory(path)


def _episode(slot: EpisodeJob, tries: int) -> Episode | Dropped:
    source, first, attempts = slot.source, _solution(slot.solution, slot.run), []
    for number in range(tries):
        draw = source.variation.draw(
            source.options.seed, source.name, slot.number, number, arrangement_of(first).stacks
        )
        trajectory, attempt = _attempt(source, first, draw)
        targets = None
        if trajectory and source.variation.recovers(slot.number):
            seed = [source.options.seed, zlib.crc32(source.name.encode()), slot.number, number]
            trajectory, targets = with_recoveries(trajectory, np.random.default_rng(seed))
            if not (verdict := trajectory.grasp.verdict).success:
                trajectory, attempt = None, Attempt(draw=draw, cause="not_recovered", reason=verdict.reason)
        attempts.append(attempt)
        if trajectory:
            episode = Episode(
                run=slot.run, clip=source.name, seconds=trajectory.duration, attempts=attempts, number=slot.number
            )
            save_episode(trajectory, episode, slot.path, targets)
            return episode
    cause, count = Counter(attempt.cause for attempt in attempts).most_common(1)[0]
    example = next(attempt.reason for attempt in attempts if attempt.cause == cause)
    reason = f"{tries} attempts in a row failed, {count} of them as {cause} ({example}); narrow the ranges"
    return Dropped(clip=source.name, reason=reason, attempts=attempts)


def _attempt(source: Source, first: Trajectory, draw: Draw) -> tuple[Trajectory | None, Attempt]:
    arrangement, pairs = arrangement_of(first), zip(first.reference.objects, source.objects, strict=True)
    objects = tuple(with_drawn_mass(*pair, own_draw(draw, number)) for number, pair in enumerate(pairs))
    if overload := robot_of(source.cell).overload(arrangement.heaviest(objects)):
        return None, Attempt(draw=draw, cause=TOO_HEAVY, reason=overload)
    try:
        if source.variation.regrasps:
            trajectory = with_final_rest(solve_variant(source, first, draw))
        else:
            trajectory = replace(first, reference=replace(first.reference, objects=objects))
        if trajectory.success:
            starts, goal = drawn_poses(trajectory.reference, trajectory.cell, draw, arrangement.stacks)
            if overlap := overlap_in(first, starts):
                return None, Attempt(draw=draw, cause="overlap", reason=overlap)
            options = replace(source.options, repair=False)
            # A policy would learn the mean of two branches' joints, which does the task on neither.
            configuration = configuration_of(first, bound=True)
            trajectory = move_one(trajectory, dict(enumerate(starts)), goal, None, options, configuration=configuration)
    except OutOfReach as error:
        return None, Attempt(draw=draw, cause=OUT_OF_REACH, reason=str(error))
    except InputError as error:  # as for an object within an obstacle, or a hand that no longer grasps it
        return None, Attempt(draw=draw, cause="unfit_pose", reason=error.cause)
    except (ArithmeticError, LookupError, RuntimeError, ValueError) as error:
        # A bug that one draw brings out would otherwise end the run at the same place each time.
        logging.getLogger(__name__).exception("unexpected failure on %s with %s", source.name, draw)
        return None, Attempt(draw=draw, cause="unexpected", reason=f"{type(error).__name__}: {error}")
    if not (verdict := trajectory.grasp.verdict).success:
        return None, Attempt(draw=draw, cause=verdict.cause, reason=verdict.reason)
    # Without timings, the same seed gives the same bytes.
    metrics = {name: value for name, value in trajectory.metrics.items() if not name.endswith("_seconds")}
    return replace(trajectory, metrics=metrics | {EPISODE: 1.0}), Attempt(draw=draw)
