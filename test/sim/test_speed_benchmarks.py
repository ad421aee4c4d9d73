"""The benchmarks of time run on the built-in clips, and count what they say. No test here times the product."""

import json
import shutil
from statistics import median

import pytest

from oath_sim.benchmarks import backends, cores, replays
from oath_sim.benchmarks.command import cost_of


@pytest.fixture
def one_lift(examples, tmp_path):
    shutil.copytree(examples / "objects", tmp_path / "objects")
    shutil.copy(examples / "can.npz", tmp_path)
    return tmp_path


def test_a_command_that_ends_otherwise_than_expected_gives_no_figure(one_lift):
    words = ["retarget", one_lift / "missing.npz", "--objects", one_lift / "objects", "--out", one_lift / "out"]
    with pytest.raises(SystemExit, match=r"missing\.npz"):
        cost_of(words)


def test_a_result_as_json_comes_without_the_complaints(one_lift, capfd):
    (empty := one_lift / "empty.npz").touch()
    cost = cost_of(["retarget", empty, "--objects", one_lift / "objects", "--out", one_lift / "out", "--json"], [2])
    assert [row["success"] for row in json.loads(cost.output)] == [False]
    assert "empty.npz" in capfd.readouterr().err


def test_cores_compares_the_same_batch_on_one_and_on_two(one_lift, monkeypatch, capsys):
    calls = []

    def recorded(words, *more, **options):
        calls.append((words, options, cost_of(words, *more, **options)))
        return calls[-1][2]

    monkeypatch.setattr(cores, "cost_of", recorded)
    cores.main([str(one_lift)])
    figures, (one, two) = json.loads(capsys.readouterr().out), calls[-2:]
    assert one[0][:-1] == two[0][:-1] and "--force" in two[0]  # or the second would only resume
    assert [(words[-1], options["cores"]) for words, options, _ in (one, two)] == [(1, 1), (2, 2)]
    assert figures["ratio"] == pytest.approx(one[2].wall_s / two[2].wall_s)
    starts = [cost for _, _, cost in calls[:-2]]
    assert figures["start_up_s"] == median(cost.first_line_s for cost in starts)
    assert all(0 < cost.first_line_s <= cost.wall_s for cost in starts) and one[2].peak_mb > 50


def test_a_clip_costs_at_least_the_replay_that_verifies_it(one_lift, capsys):
    replays.main([str(one_lift), "--draws", "4", "--agreement"])
    figures = json.loads(capsys.readouterr().out)
    assert figures["clips"] == 1 and figures["success"]["mean"] == 1 and figures["points_off"]["mean"] == 0
    assert figures["cpu_replays"]["mean"] > 1 and figures["replays"]["mean"] > figures["reference_replays"]["mean"]


def test_a_back_end_is_timed_at_each_size(one_lift, recipes, capsys):
    recipe = one_lift / "recipe.yaml"
    recipe.write_text(f"base: {recipes / 'oath.yaml'}\ndata: {{variants: [], validation: 0}}\nppo: {{horizon: 4}}\n")
    backends.main([str(one_lift), str(recipe), "--backend", "cpu", "--environments", "4", "8", "--threads", "1"])
    figures = json.loads(capsys.readouterr().out)
    assert list(figures) == ["4", "8"]
    assert all(each["device"] == "cpu" and each["reward"] > 0 and not each["diverged"] for each in figures.values())
