"""The videos that an export has filmed so far. They outlive a kill, so that the same export goes on from there."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np

from oath_sim.datasets.lerobot import Video
from oath_sim.errors import InputError
from oath_sim.files import ArrayFile, atomic_path, locked, write_arrays
from oath_sim.fingerprints import fingerprint, program_fingerprint
from oath_sim.scene.cameras import CellCamera

_FOLDER = ".oath-videos"


@contextmanager
def kept_videos(out: Path) -> Iterator[Path]:
    """Yield their folder within `out`. It stays only after a kill or an interrupt: a full disk needs the room."""
    with locked(out, "another export is writing into it"):
        try:
            yield out / _FOLDER
        except Exception:
            shutil.rmtree(out / _FOLDER, ignore_errors=True)
            raise
        shutil.rmtree(out / _FOLDER, ignore_errors=True)


def kept_video(folder: Path, source: Path, camera: CellCamera, path: Path, film: Callable[[Path], np.ndarray]) -> Video:
    """That camera's video of the trajectory file `source`, at `path`.

    Unless `folder` has it, `film` writes it to the file that it is given, and returns a sample of its pixels.
    """
    video = folder / f"{fingerprint(source, camera, _filming_fingerprint())}.mp4"
    sample = video.with_suffix(".npz")
    try:
        note = ArrayFile(sample)
        pixels = note["pixels"] if str(note["video"]) == fingerprint(video) else None
    except InputError:
        pixels = None
    if pixels is None:
        with atomic_path(video) as scratch:
            pixels = film(scratch)
        write_arrays(sample, {"pixels": pixels, "video": fingerprint(video)})
    try:
        path.hardlink_to(video)
    except OSError:  # a file system without links
        shutil.copyfile(video, path)
    return Video(path, camera.size, pixels / np.float32(255), "yuv420p" if camera.kind == "colour" else "gbrp")


@cache
def _filming_fingerprint() -> str:
    return fingerprint(program_fingerprint(), sorted(Path(__file__).parent.glob("*.py")))
