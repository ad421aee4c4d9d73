"""`oath-recover`: the bag of a trial whose recorder was killed or ran out of disk."""

import argparse
from pathlib import Path

from oath_ros.recording.bag import seal
from oath_ros.recording.journal import JOURNAL
from oath_ros.start import exit_with
from oath_sim.errors import InputError


def recover() -> int:
    parser = argparse.ArgumentParser(description="Make a bag from what an interrupted recorder had written.")
    parser.add_argument("trial", type=Path, help="a trial's folder, such as trials/trial_0007")
    folder = parser.parse_args().trial
    if not (folder / JOURNAL).is_file():
        whole = (folder / "metadata.yaml").is_file()
        raise InputError(folder, "is a whole bag already" if whole else f"holds no {JOURNAL} to recover from")
    print(f"Recovered {seal(folder).total()} messages into {folder}")
    return 0


def main() -> None:
    exit_with(recover)
