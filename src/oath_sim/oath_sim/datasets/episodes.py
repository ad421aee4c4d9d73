"""A folder of episodes: numbered trajectory files that each tell how they were drawn, and a ledger of the whole."""

import re
import zipfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from oath_sim.errors import InputError
from oath_sim.files import ARCHIVE_ERRORS, ArrayFile, check_size, readable
from oath_sim.fingerprints import fingerprint
from oath_sim.formats.trajectory import Trajectory
from oath_sim.formats.trajectory_file import save_trajectory
from oath_sim.outputs import LEDGER, TRAJECTORY

LEDGER_NAME = "episodes.json"
MAX_EPISODES = 1_000_000
_KEY = "episode"
_TARGETS = "recovery_targets"
_NAME = re.compile(r"episode_(\d{6})\.npz")


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Attempt(_Record):
    draw: dict[str, float]  # a `Draw`, by the names of the ledger's `ranges`
    cause: str = ""  # a short fixed name, or "" for a success
    reason: str = ""


class Episode(_Record):
    run: str  # the fingerprint of the settings
    clip: str
    seconds: float = Field(ge=0)
    attempts: list[Attempt] = Field(min_length=1)  # the last is the episode itself
    checksum: str = ""  # of the file's other arrays
    number: int = 0  # among those of its demonstration

    @property
    def look(self) -> int:
        return look_seed(self.attempts[-1].draw, self.number)


def look_seed(draw: dict[str, float], number: int) -> int:
    """Of an episode's pictures. Its draw follows from the run's seed."""
    return int(fingerprint([float(draw[name]) for name in sorted(draw)], number)[:8], 16)


class Dropped(_Record):
    """A demonstration that gave no episode."""

    clip: str
    reason: str
    attempts: list[Attempt] = []


class Ledger(_Record):
    kind: Literal["oath episodes"] = "oath episodes"
    format_version: Literal[1] = 1
    finished: bool = False
    episodes: int = Field(ge=1, le=MAX_EPISODES)  # that were asked for
    seed: int
    ranges: dict[str, tuple[float, float]]
    settings: dict[str, str]  # a fingerprint of each thing that the episodes depend on
    dropped: list[Dropped] = []
    result: dict = {}  # `Tally.facts`, for people and other programs

    @property
    def run(self) -> str:
        return fingerprint(self.settings)[:16]


@dataclass
class Tally:
    """How the attempts went. It does not grow with their number."""

    seconds: float = 0.0  # that the episodes last together
    kept: Counter[str] = field(default_factory=Counter)  # episodes by demonstration
    tried: Counter[str] = field(default_factory=Counter)  # attempts likewise
    failures: Counter[str] = field(default_factory=Counter)  # by cause
    examples: dict[str, str] = field(default_factory=dict)  # one reason for each cause
    dropped: dict[str, str] = field(default_factory=dict)  # why each of these demonstrations gave no episode
    notes: dict[str, list[str]] = field(default_factory=dict)  # what was repaired or is doubtful in a capture
    resumed: int = 0  # episodes that an earlier run had made

    @property
    def episodes(self) -> int:
        return self.kept.total()

    @property
    def attempts(self) -> int:
        return self.tried.total()

    @property
    def yield_(self) -> float:
        return self.episodes / max(self.attempts, 1)

    def add(self, entry: Episode | Dropped) -> None:
        if isinstance(entry, Episode):
            self.kept[entry.clip] += 1
            self.seconds += entry.seconds
        else:
            self.dropped[entry.clip] = entry.reason
        self.tried[entry.clip] += len(entry.attempts)
        for attempt in (each for each in entry.attempts if each.cause):
            self.failures[attempt.cause] += 1
            # The least, and not the first, so that the order in which workers finish does not show.
            self.examples[attempt.cause] = min(self.examples.get(attempt.cause, attempt.reason), attempt.reason)

    def causes(self) -> list[tuple[str, int]]:
        """The commonest first."""
        return sorted(self.failures.items(), key=lambda each: (-each[1], each[0]))

    def facts(self) -> dict:
        clips = {clip: {"episodes": self.kept[clip], "attempts": self.tried[clip]} for clip in sorted(self.tried)}
        return {
            "episodes": self.episodes,
            "attempts": self.attempts,
            "yield": self.yield_,
            "duration_s": round(self.seconds, 2),
            "failures": dict(self.causes()),
            "demonstrations": clips,
            "dropped": self.dropped,
        }


def episode_path(folder: Path, index: int) -> Path:
    return folder / f"episode_{index:06d}.npz"


def episode_indices(folder: Path) -> list[int]:
    return sorted(int(match[1]) for path in folder.iterdir() if (match := _NAME.fullmatch(path.name)))


def save_episode(trajectory: Trajectory, episode: Episode, path: Path, targets: np.ndarray | None = None) -> None:
    """`targets` (N, J) are those of an episode with recoveries, before its commands were disturbed."""
    with TRAJECTORY.writing(path) as scratch:
        save_trajectory(trajectory, scratch)
        with zipfile.ZipFile(scratch, "a") as archive:
            if targets is not None:
                _append(archive, _TARGETS, targets)
            text = episode.model_copy(update={"checksum": _checksum(archive)}).model_dump_json()
            _append(archive, _KEY, np.array(text))


def _append(archive: zipfile.ZipFile, key: str, values: np.ndarray) -> None:
    with archive.open(f"{key}.npy", "w") as member:
        np.save(member, values)


def recovery_targets(path: Path) -> np.ndarray | None:
    """Of a file that `read_episode` accepts."""
    return arrays[_TARGETS] if _TARGETS in (arrays := ArrayFile(path)) else None


def read_episode(path: Path) -> Episode | None:
    """None unless the file is an episode, whole, and unchanged since it was verified."""
    try:
        episode = stated_episode(path)
        with zipfile.ZipFile(path) as archive:
            return episode if episode.checksum == _checksum(archive) and not archive.testzip() else None
    except (InputError, OSError, *ARCHIVE_ERRORS):
        return None


def stated_episode(path: Path) -> Episode:
    """What the file says of itself, which is far quicker to read than to check. Raises `InputError`."""
    try:
        return Episode.model_validate_json(str(ArrayFile(path)[_KEY]))
    except ValidationError as error:
        raise InputError(path, "is damaged, and does not say how it was drawn") from error


def _checksum(archive: zipfile.ZipFile) -> str:
    return fingerprint(
        sorted((each.filename, each.CRC) for each in archive.infolist() if each.filename != f"{_KEY}.npy")
    )


def ledger_folder(path: Path) -> Path | None:
    """The folder of episodes that `path` is, or whose ledger it is."""
    folder = path.parent if path.name == LEDGER_NAME else path
    return folder if (folder / LEDGER_NAME).is_file() and LEDGER.recognises(folder / LEDGER_NAME) else None


def read_ledger(folder: Path) -> Ledger:
    check_size(path := folder / LEDGER_NAME, 2**26, "a ledger")
    try:
        return Ledger.model_validate_json(path.read_text(encoding="utf-8-sig", errors="replace"))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(path, f"is damaged ({' '.join(map(str, (*first['loc'], first['msg'])))})") from error


def save_ledger(ledger: Ledger, folder: Path) -> None:
    with LEDGER.writing(folder / LEDGER_NAME) as scratch:
        scratch.write_text(readable(ledger.model_dump_json(indent=2)) + "\n", encoding="utf-8")


def shortfall(folder: Path, ledger: Ledger) -> str:
    """Why the folder is not a whole set of episodes; empty if it is."""
    count = sum(index < ledger.episodes for index in episode_indices(folder))
    if ledger.finished and count == ledger.episodes:
        return ""
    return f"holds {count} of {ledger.episodes} episodes, and is unfinished; run the same `oath generate` again"
