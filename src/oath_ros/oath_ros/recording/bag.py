"""Turning a journal into a standard rosbag2 folder. A finished trial and a recovered one take the same path."""

import shutil
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_path
from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from oath_ros.recording.journal import JOURNAL, read_journal


@cache
def typestore() -> Typestore:
    store, types = get_typestore(Stores.ROS2_JAZZY), dict[str, Any]()
    for path in (get_package_share_path("oath_msgs") / "msg").glob("*.msg"):
        types |= get_types_from_msg(path.read_text(encoding="utf-8"), f"oath_msgs/msg/{path.stem}")
    store.register(types)
    return store


def seal(folder: Path) -> Counter[str]:
    """Write the bag and count its messages. The journal goes only once the bag is whole."""
    scratch = folder / ".sealing"
    shutil.rmtree(scratch, ignore_errors=True)  # of a recorder that died while sealing
    name, counts = folder.resolve().name, Counter[str]()
    try:
        with Writer(scratch / name, version=9, storage_plugin=StoragePlugin.MCAP) as bag:
            connections: dict[str, Connection] = {}
            for topic, kind, stamp, data in sorted(read_journal(folder), key=lambda message: message[2]):
                if topic not in connections:
                    connections[topic] = bag.add_connection(topic, kind, typestore=typestore())
                bag.write(connections[topic], stamp, data)
                counts[topic] += 1
        for path in sorted((scratch / name).iterdir(), key=lambda path: path.name == "metadata.yaml"):
            path.replace(folder / path.name)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    (folder / JOURNAL).unlink()
    return counts
