"""From a file or folder to its page."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from oath_sim.datasets.episodes import ledger_folder
from oath_sim.errors import InputError
from oath_sim.files import readable
from oath_sim.formats.trajectory_file import load_trajectory
from oath_sim.formats.trial import bag_folder, read_trial
from oath_sim.outputs import REPORT
from oath_sim.view.report.episodes_page import episodes_page
from oath_sim.view.report.page import Page
from oath_sim.view.report.trajectory_page import trajectory_page
from oath_sim.view.report.trial_page import trial_page


def write_report(source: str | Path, out: str | Path, progress: Callable[[float], object] = lambda done: None) -> None:
    """Write one HTML file about a trajectory file, or the folder of episodes, of an evaluation or of a trial."""
    source, out = Path(source), Path(out)
    check_page(out)
    if folder := bag_folder(source):
        page = trial_page(read_trial(folder))
    elif folder := ledger_folder(source):
        page = episodes_page(folder)
    elif source.is_dir() or source.suffix == ".json":
        # These import the whole pipeline, which would take longer than a trial's page does.
        from oath_sim.retarget.evaluation import FILE_NAME, load_evaluation
        from oath_sim.view.report.evaluation_page import evaluation_page

        if not (file := source / FILE_NAME if source.is_dir() else source).is_file():
            raise InputError(
                source, f"is neither a recorded trial nor an evaluation with its {FILE_NAME}, nor episodes"
            )
        page = evaluation_page(load_evaluation(file), file.parent, progress)
    else:
        page = trajectory_page(load_trajectory(source))
        page = replace(page, title=readable(source.name), about=f"{page.title} · {page.about}")
    save_page(page, out)


def check_page(out: Path) -> None:
    """Refuse an output before the slow work."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(out, "must end in .html")
    REPORT.check(out)


def save_page(page: Page, out: Path) -> None:
    with REPORT.writing(out) as scratch:
        scratch.write_text(page.html(), encoding="utf-8")
