"""Fill a folder with episodes. Each follows from the seed and its number alone, so any worker may make it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

from oath_sim.datasets.attempts import EpisodeJob, GaveUp, first_episode, later_episode
from oath_sim.datasets.episodes import (
    MAX_EPISODES,
    Dropped,
    Episode,
    Ledger,
    Tally,
    episode_path,
    read_episode,
    save_ledger,
)
from oath_sim.datasets.resuming import WORK, claimed_folder
from oath_sim.datasets.sources import Source, read_source
from oath_sim.datasets.variation import Variation
from oath_sim.errors import InputError
from oath_sim.fingerprints import fingerprint, program_fingerprint
from oath_sim.retarget.options import Options
from oath_sim.scene.cell import Cell, cell_fingerprint
from oath_sim.workers import map_tasks


def generate_episodes(
    clips: str | Path | Iterable[str | Path],
    objects: str | Path,
    out: str | Path,
    episodes: int,
    variation: Variation | None = None,
    cell: Cell | None = None,
    *,
    seed: int = 0,
    mirror: bool = False,
    mass: float | None = None,
    friction: float | None = None,
    grasp: str = Options.grasp,
    budget: float = Options.budget,
    jobs: int = 1,
    ray: str | None = None,
    force: bool = False,
    progress: Callable[[Tally], object] = lambda tally: None,
) -> Tally:
    """Write that many trajectory files that pass the verdict, from each demonstration in turn, or go on doing so.

    A demonstration that gives none is dropped. Raises `GaveUp` if all are, or if episodes become too rare.
    """
    out, variation, cell = Path(out), variation or Variation(), cell or Cell()
    if not 1 <= episodes <= MAX_EPISODES:
        raise InputError("episodes", f"{episodes:,} is not between 1 and {MAX_EPISODES:,}")
    if not 0 <= seed < 2**32:
        raise InputError("seed", f"{seed} is not between 0 and {2**32 - 1}")
    options = Options(seed=seed, draws=0, threads=1 if ray or jobs > 1 else 0, grasp=grasp, budget=budget)
    sources = [
        read_source(clip, Path(objects), cell, options, variation, mirror, mass, friction) for clip in _distinct(clips)
    ]
    wanted = Ledger(episodes=episodes, seed=seed, ranges=variation.ranges, settings=_settings(sources))
    with claimed_folder(out, wanted, force) as (folder, ledger):
        return _Run(folder.absolute(), ledger, jobs, ray, progress).fill(sources)


def _distinct(clips: str | Path | Iterable[str | Path]) -> list[Path]:
    """By name, so that the order in which they are given changes nothing."""
    given = [Path(clips)] if isinstance(clips, str | Path) else map(Path, clips)
    if not (paths := sorted({clip.resolve(): clip for clip in given}.values(), key=lambda clip: clip.stem)):
        raise InputError("clips", "names no demonstration")
    names = Counter(clip.stem for clip in paths)
    for clip in (clip for clip in paths if names[clip.stem] > 1):
        raise InputError(clip, "another clip has the same file name, by which episodes tell their origin")
    return paths


def _settings(sources: Sequence[Source]) -> dict[str, str]:
    first = sources[0]
    parts = {
        "seed": first.options.seed,
        "grasp": first.options.grasp,
        "budget": first.options.budget,
        "ranges": first.variation.ranges,
        "recoveries": first.variation.recoveries,
        "demonstrations": [(each.name, each.content) for each in sources],
        "objects": list({obj.name: obj for each in sources for obj in each.objects}.values()),
        "cell": cell_fingerprint(first.cell),
        "version of oath": program_fingerprint(),
    }
    return {name: fingerprint(value)[:16] for name, value in parts.items()}


class _Run:
    def __init__(
        self, out: Path, ledger: Ledger, jobs: int, ray: str | None, progress: Callable[[Tally], object]
    ) -> None:
        self._out, self._ledger, self._workers, self._progress = out, ledger, (jobs, ray), progress
        self._tally, self._missing = Tally(), set(range(ledger.episodes))

    def fill(self, sources: Sequence[Source]) -> Tally:
        self._tally.notes = {source.name: source.notes for source in sources if source.notes}
        for entry in self._ledger.dropped:
            self._tally.add(entry)
        for index in range(self._ledger.episodes):
            if (episode := read_episode(episode_path(self._out, index))) and episode.run == self._ledger.run:
                self._tally.resumed += 1
                self._count(index, episode)
        self._progress(self._tally)
        if self._missing:
            usable, indices = self._usable(sources), sorted(self._missing)
            slots = [
                self._slot(usable[index % len(usable)], index // len(usable), episode_path(self._out, index))
                for index in indices
            ]
            with closing(map_tasks(later_episode, slots, *self._workers)) as answers:
                for number, episode in answers:
                    self._count(indices[number], episode)
        self._note(finished=True, result=self._tally.facts())
        return self._tally

    def _usable(self, sources: Sequence[Source]) -> list[Source]:
        """Those that give a first episode, which is put in its place. No more are solved than there are episodes."""
        usable: list[Source] = []
        waiting = (source for source in sources if source.name not in self._tally.dropped)
        while batch := list(islice(waiting, self._ledger.episodes - len(usable))):
            slots = [self._slot(source, 0, self._out / WORK / f"{source.key}.first") for source in batch]
            for slot, (_, entry) in zip(slots, sorted(map_tasks(first_episode, slots, *self._workers)), strict=True):
                if isinstance(entry, Dropped):
                    self._tally.add(entry)
                    self._note(dropped=[*self._ledger.dropped, entry])
                    continue
                if (index := len(usable)) in self._missing:
                    slot.path.replace(episode_path(self._out, index))
                    self._count(index, entry)
                usable.append(slot.source)
        if not usable:
            reasons = [f"{clip}: {reason}" for clip, reason in self._tally.dropped.items()]
            raise GaveUp(
                "gave up. " + ". ".join(reasons[:3]) + f". {len(reasons) - 3} more failed" * (len(reasons) > 3)
            )
        return usable

    def _slot(self, source: Source, number: int, path: Path) -> EpisodeJob:
        return EpisodeJob(source, number, path, self._out / WORK / f"{source.key}.solved", self._ledger.run)

    def _count(self, index: int, episode: Episode) -> None:
        self._missing.remove(index)
        self._tally.add(episode)
        self._progress(self._tally)

    def _note(self, **changes: object) -> None:
        self._ledger = self._ledger.model_copy(update=changes)
        save_ledger(self._ledger, self._out)
