"""LeRobot's v3.0 layout, written one episode at a time. LeRobot itself is not needed."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from oath_sim.datasets.statistics import Statistics
from oath_sim.signals import RATE

_CHUNK = 1000  # files in a folder
_FILE_MEGABYTES = 100  # of a data file, after which the next one starts
_FILE_ROW_GROUPS = 250  # in one file, since its writer keeps the index of each in memory
_FILE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_DATA = f"data/{_FILE}.parquet"
_EPISODES = f"meta/episodes/{_FILE}.parquet"
_VIDEO = f"videos/{{video_key}}/{_FILE}.mp4"
_LISTED = 100  # episodes in a row group of their table


@dataclass(frozen=True, eq=False)
class Column:
    names: Sequence[str]
    values: np.ndarray  # (N, len(names))


@dataclass(frozen=True, eq=False)
class Video:
    path: Path  # of an H.264 file with one frame for each row
    size: tuple[int, int]  # width and height
    pixels: np.ndarray  # (P, 3) a sample of its colours, from 0 to 1
    pixel_format: str = "yuv420p"


class DataSetWriter:
    """Fills `folder`. Every episode must have the first one's columns and videos."""

    def __init__(self, folder: Path, fps: int = RATE) -> None:
        self._folder, self._fps = folder, fps
        self._data, self._table = _Shards(folder, _DATA), _Shards(folder, _EPISODES)
        self._features: dict[str, dict[str, Any]] = {}
        self._statistics: dict[str, Statistics] = {}
        self._listed: list[dict[str, Any]] = []
        self.tasks: dict[str, int] = {}
        self.episodes = self.frames = 0

    def add(self, task: str, columns: Mapping[str, Column], videos: Mapping[str, Video], source: str) -> None:
        """The videos' files are moved into the data set."""
        arrays: dict[str, np.ndarray] = {key: column.values.astype(np.float32) for key, column in columns.items()}
        rows = np.arange(len(next(iter(arrays.values()))), dtype=np.int64)
        arrays |= {
            "timestamp": (rows / self._fps).astype(np.float32),
            "frame_index": rows,
            "episode_index": np.full_like(rows, self.episodes),
            "index": self.frames + rows,
            "task_index": np.full_like(rows, self.tasks.setdefault(task, len(self.tasks))),
        }
        if not self._features:
            self._describe(arrays, columns, videos)
        entry: dict[str, Any] = {"episode_index": self.episodes, "tasks": [task], "length": len(rows)}
        entry |= _within("data", self._data.place)
        entry |= {"dataset_from_index": self.frames, "dataset_to_index": self.frames + len(rows)}
        self._data.write(pa.table({key: _arrow(values) for key, values in arrays.items()}))
        for key, video in videos.items():
            path = self._folder / _VIDEO.format(video_key=key, **_place(self.episodes))
            path.parent.mkdir(parents=True, exist_ok=True)
            video.path.rename(path)
            span = {"from_timestamp": 0.0, "to_timestamp": len(rows) / self._fps}
            entry |= _within(f"videos/{key}", _place(self.episodes) | span)
        self.episodes, self.frames = self.episodes + 1, self.frames + len(rows)
        for key, values in (arrays | {key: video.pixels for key, video in videos.items()}).items():
            (own := Statistics(values[0].size)).add(values)
            self._statistics[key].add(values)
            entry |= _within(f"stats/{key}", self._figures(key, own, len(rows)))
        self._listed.append(entry | {"source": source} | _within("meta/episodes", self._table.place))
        if len(self._listed) == _LISTED:
            self._list()

    def finish(self, robot: str) -> None:
        """Write what describes the whole, and last the file by which a reader knows a data set."""
        self._list()
        self._data.close()
        self._table.close()
        pq.write_table(_task_table(list(self.tasks)), self._folder / "meta/tasks.parquet")
        filmed = any(feature["dtype"] == "video" for feature in self._features.values())
        info = {
            "codebase_version": "v3.0",
            "robot_type": robot,
            "total_episodes": self.episodes,
            "total_frames": self.frames,
            "total_tasks": len(self.tasks),
            "chunks_size": _CHUNK,
            "data_files_size_in_mb": _FILE_MEGABYTES,
            "video_files_size_in_mb": 2 * _FILE_MEGABYTES,
            "fps": self._fps,
            "splits": {"train": f"0:{self.episodes}"},
            "data_path": _DATA,
            "video_path": _VIDEO if filmed else None,
            "features": self._features,
        }
        statistics = {key: self._figures(key, each, self.frames) for key, each in self._statistics.items()}
        for name, content in (("stats", statistics), ("info", info)):
            (self._folder / f"meta/{name}.json").write_text(json.dumps(content, indent=4) + "\n", encoding="utf-8")

    def close(self) -> None:
        """Let go of files that a failure left open."""
        for shards in (self._data, self._table):
            with suppress(OSError):
                shards.close()

    def _describe(
        self, arrays: dict[str, np.ndarray], columns: Mapping[str, Column], videos: Mapping[str, Video]
    ) -> None:
        for key, values in arrays.items():
            names = list(columns[key].names) if key in columns else None
            self._features[key] = {"dtype": str(values.dtype), "shape": [values[0].size], "names": names}
            self._statistics[key] = Statistics(values[0].size)
        for key, video in videos.items():
            (width, height), names = video.size, ["height", "width", "channels"]
            stream = {"height": height, "width": width, "codec": "h264", "pix_fmt": video.pixel_format}
            stream["is_depth_map"] = False  # which would be LeRobot's own encoding
            info = _within("video", stream | {"fps": self._fps, "channels": 3}, ".") | {"has_audio": False}
            self._features[key] = {"dtype": "video", "shape": [height, width, 3], "names": names, "info": info}
            self._statistics[key] = Statistics(3)

    def _figures(self, key: str, statistics: Statistics, frames: int) -> dict[str, list]:
        shape = (3, 1, 1) if self._features[key]["dtype"] == "video" else (-1,)
        figures = statistics.figures().items()
        return {name: [frames] if name == "count" else values.reshape(shape).tolist() for name, values in figures}

    def _list(self) -> None:
        if self._listed:
            self._table.write(pa.Table.from_pylist(self._listed))
            self._listed.clear()


class _Shards:
    """Numbered Parquet files, each of which is filled before the next begins."""

    def __init__(self, folder: Path, pattern: str) -> None:
        self._folder, self._pattern, self._number, self._groups = folder, pattern, 0, 0
        self._writer: pq.ParquetWriter | None = None

    @property
    def place(self) -> dict[str, Any]:
        """Of the next table."""
        return _place(self._number)

    def write(self, table: pa.Table) -> None:
        path = self._folder / self._pattern.format(**self.place)
        if not self._writer:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._writer, self._groups = pq.ParquetWriter(path, table.schema, compression="snappy"), 0
        self._writer.write_table(table)
        self._groups += 1
        if self._groups == _FILE_ROW_GROUPS or path.stat().st_size > _FILE_MEGABYTES * 2**20:
            self.close()
            self._number += 1

    def close(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.close()


def _place(number: int) -> dict[str, Any]:
    return {"chunk_index": number // _CHUNK, "file_index": number % _CHUNK}


def _within(group: str, entries: Mapping[str, Any], mark: str = "/") -> dict[str, Any]:
    return {f"{group}{mark}{key}": value for key, value in entries.items()}


def _arrow(values: np.ndarray) -> pa.Array:
    return pa.array(values) if values.ndim == 1 else pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])


def _task_table(tasks: list[str]) -> pa.Table:
    """LeRobot reads it with pandas, and takes the texts from the frame's index."""
    columns = [
        {"name": name, "field_name": name, "pandas_type": kind, "numpy_type": stored, "metadata": None}
        for name, kind, stored in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ]
    about = {"index_columns": ["task"], "column_indexes": [], "columns": columns}
    return pa.table({"task_index": list(range(len(tasks))), "task": tasks}, metadata={"pandas": json.dumps(about)})
