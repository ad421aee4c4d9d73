"""The paper's own experiment."""

import shutil

import numpy as np

from oath_sim.benchmarks import paper
from oath_sim.learning.learner import Learner
from oath_sim.learning.recipe import Recipe


def test_the_papers_experiment_prints_its_table_and_resumes(examples, recipes, tmp_path, capsys, monkeypatch):
    shutil.copytree(examples, data := tmp_path / "data")
    (data / "clips.csv").write_text("name,split\ncan,train\n")
    for name in paper.RUNS:
        recipe = Recipe.load(recipes / "paper" / f"{name}.yaml")
        assert (recipe.steps, recipe.data.reference, recipe.actions.squeeze) == (1_000_000, "followed", False)
        recipe.replace(environments=4, hidden=(16,)).save(tmp_path / f"{name}.yaml")
    only = ["--only", "current-object", "no-contacts", "--splits", "train"]
    words = [str(word) for word in (data, tmp_path, "--out", tmp_path / "runs", "--steps", 48, "--threads", 1, *only)]
    paper.main(words)
    table = capsys.readouterr().out
    cells = [[cell.strip() for cell in line.split("|")[1:5]] for line in table.splitlines()[2:]]
    assert cells == [["current-object", "0", "480", "385"], *(["no-contacts", n, "480", "375"] for n in "012")]
    monkeypatch.setattr(paper, "rollout_verdict", None)
    monkeypatch.setattr(Learner, "iterate", None)
    paper.main(words)
    assert capsys.readouterr().out == table


def test_the_gain_of_the_contacts_is_paired_by_clip():
    with_contacts, without = np.array([[1, 1, 1, 0], [1, 1, 0, 0]]), np.array([[1, 0, 0, 0], [1, 1, 0, 0]])
    assert paper.paired_gain(with_contacts, without) == "+25 (-21 to +71)"  # t(3) = 3.18, and the standard error 14.4
    assert paper.paired_gain(without, without) == "+0"
