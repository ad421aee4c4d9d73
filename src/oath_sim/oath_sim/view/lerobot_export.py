"""Trajectories as a data set to train on, with a video from each camera."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from oath_sim.datasets.episodes import ledger_folder, read_ledger, shortfall
from oath_sim.datasets.folder_output import DATA_SET
from oath_sim.errors import InputError
from oath_sim.files import ArrayFile, name_key, nearest, readable
from oath_sim.scene.cameras import CellCamera
from oath_sim.scene.objects.labels import MAX_OBJECTS
from oath_sim.workers import map_in_order


@dataclass
class Exported:
    episodes: int = 0
    frames: int = 0
    tasks: list[str] = field(default_factory=list)
    left_out: dict[Path, str] = field(default_factory=dict)  # files whose task failed, each with the reason


def export_lerobot(
    source: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    cameras: Iterable[CellCamera] | None = None,
    task: str | None = None,
    tasks: Mapping[str, str] | None = None,
    jobs: int = 1,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Exported:
    """Write trajectory files, or folders of them, in LeRobot's v3.0 layout. Those whose task fails are left out.

    `cameras` take the place of those in the trajectories' cell. An episode's text is that of its demonstration's name
    in `tasks`, or else `task`, or else made from its motion.
    """
    from oath_sim.datasets.lerobot import DataSetWriter  # pyarrow is slow to import
    from oath_sim.view.episode_frames import EpisodeFrames, FilmingJob, episode_frames
    from oath_sim.view.kept_videos import kept_videos

    out, result = Path(out), Exported()
    files = _files([Path(source)] if isinstance(source, str | Path) else list(map(Path, source)))
    texts, chosen = _texts(files, task, tasks or {}), None if cameras is None else tuple(cameras)
    root = os.path.commonpath([path.parent.resolve() for path in files])
    first: tuple[Path, EpisodeFrames] | None = None
    starts: dict[tuple[str, int], np.ndarray] = {}
    count = max(map(_object_count, files))
    with DATA_SET.writing(out) as scratch, kept_videos(out) as kept, closing(DataSetWriter(scratch)) as writer:
        work = [FilmingJob(path, scratch, kept, number, chosen) for number, path in enumerate(files)]
        with closing(map_in_order(episode_frames, work, jobs)) as answers:
            for done, (path, frames) in enumerate(zip(files, answers, strict=True), start=1):
                if isinstance(frames, str):
                    result.left_out[path] = frames
                else:
                    first = first or (path, frames)
                    frames.check_like(first[1], path, first[0])
                    text = texts.get(name_key(frames.name)) or texts.get("") or frames.task
                    writer.add(
                        text,
                        frames.columns(starts, count),
                        frames.videos,
                        readable(str(path.parent.resolve().relative_to(root) / path.name)),
                    )
                progress(done, len(files))
        if not first:
            others = f", and so do the other {len(files) - 1}" * (len(files) > 1)
            raise InputError(files[0], f"fails in verification{others}; nothing to export: {result.left_out[files[0]]}")
        writer.finish(first[1].robot)
    return replace(result, episodes=writer.episodes, frames=writer.frames, tasks=list(writer.tasks))


def _files(sources: list[Path]) -> list[Path]:
    def listed(source: Path) -> Iterator[Path]:
        if (folder := ledger_folder(source)) and (lack := shortfall(folder, read_ledger(folder))):
            raise InputError(folder, lack)
        if not source.exists():
            raise InputError(source, "no such file or folder")
        if not (found := sorted((folder or source).glob("[!.]*.npz")) if folder or source.is_dir() else [source]):
            raise InputError(source, "holds no .npz file")
        yield from found

    if not sources:
        raise InputError("source", "names no trajectory")
    return list({path.resolve(): path for source in sources for path in listed(source)}.values())


def _object_count(path: Path) -> int:
    """From the array's header. A file that lists too many is refused when it is read."""
    arrays = ArrayFile(path)
    return min(math.prod(arrays.shape("object_names")), MAX_OBJECTS) if "object_names" in arrays else 1


def _texts(files: list[Path], task: str | None, tasks: Mapping[str, str]) -> dict[str, str]:
    """By the key of a demonstration's name, and by "" for the rest."""
    texts = {name_key(Path(name).name.removesuffix(".npz")): text for name, text in tasks.items()}
    if texts:
        known = {name_key(str(ArrayFile(path)["name"])) for path in files}
        for name in sorted(texts.keys() - known):
            raise InputError("--task", f"no episode is of '{name}'; did you mean '{nearest(name, known, 0.0)}'?")
    texts |= {} if task is None else {"": task}
    if not all(text.strip() for text in texts.values()):
        raise InputError("--task", "is empty")
    return {name: readable(text.strip()) for name, text in texts.items()}
