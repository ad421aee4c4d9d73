"""A folder of demonstrations, with or without an index that splits them.

FOLDER/*.npz or FOLDER/clips/*.npz
FOLDER/objects/
FOLDER/clips.csv        optional, with the columns name and split, and perhaps side and clean
"""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from oath_sim.errors import InputError
from oath_sim.files import check_size

BENCHMARK = ("test", "unseen")
_MAX_INDEX_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Entry:
    path: Path
    split: str = ""  # empty without an index
    side: str = "right"  # as far as the index tells
    clean: bool = True


def list_clips(folder: Path) -> list[Entry]:
    if not folder.is_dir():
        raise InputError(folder, "no such folder")
    clips, index = folder / "clips" if (folder / "clips").is_dir() else folder, folder / "clips.csv"
    entries = _read_index(index, clips) if index.exists() else [Entry(path) for path in sorted(clips.glob("[!.]*.npz"))]
    if not entries:
        raise InputError(folder, "holds no demonstration")
    return entries


def select_clips(
    folder: Path, splits: Sequence[str] | None = None, clean: bool = True, left: bool = False
) -> list[Entry]:
    """By default the clean right hands of the benchmark splits, or of every split where there are no such."""
    entries = list_clips(folder)
    present = {entry.split for entry in entries}
    if unknown := set(splits or ()) - present:
        raise InputError(folder, f"has no split '{min(unknown)}'; it has {', '.join(sorted(present)) or 'none'}")
    wanted = splits or present.intersection(BENCHMARK) or present
    chosen = [
        each for each in entries if each.split in wanted and each.clean == clean and (left or each.side == "right")
    ]
    if not chosen:
        raise InputError(folder, "has no clip of the kind asked for")
    return chosen


def _read_index(index: Path, clips: Path) -> list[Entry]:
    check_size(index, _MAX_INDEX_BYTES, "an index")
    lines = index.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    table = csv.DictReader(lines, delimiter=max(",;\t", key=lines[0].count) if lines else ",", restval="")
    table.fieldnames = [name.strip().lower() for name in table.fieldnames or ()]
    if not {"name", "split"} <= set(table.fieldnames):
        raise InputError(index, "needs the columns name and split in its first line")
    entries = []
    for row in table:
        split, side, clean = (row.get(key, "").strip().lower() for key in ("split", "side", "clean"))
        if clean not in ("", "0", "1", "false", "true"):
            raise InputError(index, f"line {table.line_num}: clean is '{clean}', not 0 or 1")
        if name := row["name"].strip().removesuffix(".npz"):
            entries.append(Entry(clips / f"{name}.npz", split, side or "right", clean not in ("0", "false")))
    return entries
