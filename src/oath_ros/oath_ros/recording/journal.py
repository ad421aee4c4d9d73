"""A trial's messages as they arrive, in a form that survives the death of the process that writes them."""

import contextlib
import io
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from mcap.exceptions import EndOfFile
from mcap.records import Channel, Message, Schema
from mcap.stream_reader import StreamReader
from mcap.writer import Writer

from oath_sim.errors import OathError

JOURNAL = "journal.part"  # MCAP without chunks; another suffix keeps rosbag2 from taking it for the bag
LEAST_FREE_BYTES = 100 * 2**20  # a minute of a trial takes about 15 MiB, and twice that while its bag is made


def new_trial_folder(root: Path) -> Path:
    """The next `trial_NNNN`. Creating the folder claims it, so no other recorder can get the same."""
    root.mkdir(parents=True, exist_ok=True)
    if (free := shutil.disk_usage(root).free) < LEAST_FREE_BYTES:
        raise OathError(f"{root}: the disk is full; {free >> 20} MiB are free and {LEAST_FREE_BYTES >> 20} are needed")
    taken = (re.fullmatch(r"trial_(\d+)", path.name) for path in root.iterdir())
    number = max((int(match[1]) for match in taken if match), default=0)
    while True:
        number += 1
        with contextlib.suppress(FileExistsError):
            (folder := root / f"trial_{number:04d}").mkdir()
            return folder


class Journal:
    """Any method raises `OSError` when the disk is full."""

    def __init__(self, folder: Path, types: dict[str, str]) -> None:
        """`types` gives the message type of each topic."""
        self._file = (folder / JOURNAL).open("xb")
        self._writer = Writer(self._file, use_chunking=False)
        self._writer.start()
        self._channels = {
            topic: self._writer.register_channel(topic, "cdr", self._writer.register_schema(name, "", b""))
            for topic, name in types.items()
        }

    def append(self, topic: str, stamp: int, data: bytes) -> None:
        self._writer.add_message(self._channels[topic], log_time=stamp, data=data, publish_time=stamp)
        self._file.flush()

    def close(self) -> None:
        with contextlib.suppress(OSError):  # `append` has reported it
            self._file.close()


class _WholeReads(io.BufferedReader):
    """mcap would pass a message that was cut short for a whole one."""

    def read(self, size: int | None = -1, /) -> bytes:
        if len(data := super().read(size)) < (size or 0):
            raise EndOfFile
        return data


def read_journal(folder: Path) -> Iterator[tuple[str, str, int, bytes]]:
    """The topic, type, stamp and data of each whole message."""
    types: dict[int, str] = {}
    channels: dict[int, Channel] = {}
    with _WholeReads(io.FileIO(folder / JOURNAL)) as stream, contextlib.suppress(EndOfFile):
        for record in StreamReader(stream).records:
            if isinstance(record, Schema):
                types[record.id] = record.name
            elif isinstance(record, Channel):
                channels[record.id] = record
            elif isinstance(record, Message):
                channel = channels[record.channel_id]
                yield channel.topic, types[channel.schema_id], record.log_time, record.data
