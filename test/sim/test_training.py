"""The network, checkpoints, and `oath train` as a tool."""

import json
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import torch

from oath_sim.benchmarks.policies import SQUEEZE, ZEROED, compare_policies, held_out_clips
from oath_sim.control.policy import Policy
from oath_sim.control.weights import SHIPPED, read_weights
from oath_sim.demos.dataset import Entry, list_clips
from oath_sim.errors import InputError
from oath_sim.learning import corpus as corpus_module
from oath_sim.learning.advantages import Experience, advantages
from oath_sim.learning.corpus import Corpus, load_corpus, role_of
from oath_sim.learning.environment import Environment
from oath_sim.learning.learner import Learner
from oath_sim.learning.network import Mlp
from oath_sim.learning.recipe import Data, ObjectVariant, Ppo, Recipe
from oath_sim.learning.rollout import roll_out
from oath_sim.learning.training import default_recipe, train
from oath_sim.learning.validation import validate
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.scene.world import verification_model

CELL = Cell()
OATH = "import sys; from oath_sim.cli.main import main; sys.exit(main())"


@pytest.fixture
def small(recipe, tmp_path):
    """The file of a recipe that takes 96 steps an iteration and saves after each."""
    short = recipe.replace(environments=4, steps=192, validate_every=96, ppo=recipe.ppo.replace(horizon=4))
    short.replace(data=Data(reference="followed", validation=0)).save(tmp_path / "small.yaml")
    return tmp_path / "small.yaml"


def test_the_published_network_convolves_the_window_in_time():
    network = Mlp(64 + 260, 26, (("contact_error", 64), ("robot_window", 260)), Recipe().hidden)
    assert [layer.out_features for layer in network.layers[::2]] == [512, 256, 128, 26]
    window = torch.randn(1, 10, 26)
    changed = window.clone()
    changed[0, 0] += 1
    before, after = (network.windows["1"](each.flatten(1)).view(32, 3) for each in (window, changed))
    assert not torch.equal(before[:, 0], after[:, 0]) and torch.equal(before[:, 1:], after[:, 1:])
    assert network(torch.randn(5, 324)).shape == (5, 26)


def test_an_advantage_is_the_reward_to_come_less_the_groups():
    """Two groups of two. In the first, one loses the object at once; in the second, both finish alike."""
    played, lost, finished = (
        np.array([[[1, 1, 1, 1], [0, 1, 1, 1]], [[1, 0, 0, 0], [0] * 4], [[0] * 4, [0, 1, 1, 1]]]) > 0
    )
    experience = Experience(played, played * 0.8, lost, finished, np.full((3, 4), 0.3))
    advantage, targets = advantages(experience, Ppo(group=2, discount=0.5, gae=1))
    np.testing.assert_allclose(targets[played], [0.4, 0.8, 0.8, 0.8, 0.8, 0.8, 0.8])
    assert advantage[0, 1] == pytest.approx(-advantage[0, 0]) and advantage[0, 1] > 1
    np.testing.assert_allclose([advantage[1, :2], *advantage[:, 2:]], 0, atol=1e-6)


def test_a_forfeit_takes_its_share_of_all_later_rewards():
    played, lost = np.ones((2, 1), dtype=bool), np.array([[0.25], [0]])
    experience = Experience(played, np.full((2, 1), 0.8), lost, np.array([[False], [True]]), np.full((3, 1), 0.3))
    _, targets = advantages(experience, Ppo(discount=0.5, gae=1))
    np.testing.assert_allclose(targets[:, 0], [0.4 + 0.75 * 0.4, 0.8])


def test_a_grip_that_is_too_weak_is_learned(references, recipe, tmp_path):
    ppo = recipe.ppo.replace(learning_rate=0.001, average=0.5, initial_gains={"fingers_to_grip": 0.05})
    recipe = recipe.replace(environments=16, steps=10 * 16 * 20 * 6, hidden=(64,), ppo=ppo)
    history = train(Corpus(references[:1], references[:1], [], []), recipe, CELL, tmp_path, threads=1)
    assert [each["success"] for each in history["validation"]] == [0, 1]


@pytest.mark.parametrize("name", ["paper", "oath"])
def test_a_saved_policy_acts_like_the_learner(references, recipes, tmp_path, name):
    recipe = Recipe.load(recipes / f"{name}.yaml").replace(environments=4)
    recipe = recipe.replace(ppo=recipe.ppo.replace(average=0))
    learner = Learner(Environment(references, recipe, CELL, 1, 0), recipe)
    assert all(np.isfinite(list(learner.iterate(0.0).values())))
    learner.weights({}, resumable=True).save(tmp_path / "state.safetensors")
    policy, seen = Policy(read_weights(tmp_path / "state.safetensors")), learner.environment.observe()[0]
    action = learner.actor(torch.tensor(seen)).detach()
    assert action.abs().max() > 0.01
    np.testing.assert_allclose(policy.network(seen), action, atol=1e-5)
    (command,) = roll_out(policy, references[0], verification_model(CELL, references[0].item), CELL)
    assert command.shape == references[0].joint_pos.shape

    resumed = Learner(Environment(references, recipe, CELL, 1, 1), recipe)
    resumed.resume(policy.weights)
    np.testing.assert_equal(resumed.weights({}, resumable=True).arrays, policy.weights.arrays)


def test_mismatched_or_damaged_weights_are_refused(references, tmp_path):
    shipped, model = read_weights(SHIPPED), verification_model(CELL, references[0].item)
    with pytest.raises(InputError, match="was trained on the inputs"):
        roll_out(Policy(replace(shipped, layout=shipped.layout[::-1])), references[0], model, CELL)
    with pytest.raises(InputError, match="do not fit"):
        Policy(replace(shipped, arrays=shipped.arrays | {"actor.mlp.layers.2.weight": np.zeros((8, 8))}))
    (tmp_path / "cut.safetensors").write_bytes(SHIPPED.read_bytes()[:50_000])
    with pytest.raises(InputError, match="damaged"):
        read_weights(tmp_path / "cut.safetensors")
    assert SHIPPED.stat().st_size < 5e6


def test_only_the_train_split_is_read(examples, tmp_path):
    shutil.copytree(examples, tmp_path, dirs_exist_ok=True)
    (tmp_path / "clips.csv").write_text("\ufeffName;Split\r\ncan;train\r\nbox;test\r\nbottle;unseen\r\ngone;train\r\n")
    corpus = load_corpus(list_clips(tmp_path), tmp_path / "objects", Data(validation=0), CELL)
    assert [reference.name for reference in corpus.training] == ["can"]
    assert len(corpus.skipped) == 1 and "gone.npz" in corpus.skipped[0]


def test_whole_tasks_are_trained_on_and_objects_are_held_out(examples):
    data = Data(reference="followed", validation=0, validation_objects=("box",))
    corpus = load_corpus(list_clips(examples), examples / "objects", data, CELL, jobs=2)
    assert [reference.name for reference in corpus.held_out_objects] == ["box", "place"]
    assert [reference.name for reference in corpus.training] == [
        "bottle",
        "can",
        "pour",
        "pour_into",
    ] and not corpus.skipped


def test_a_task_is_held_out_with_the_lift_that_it_was_made_of():
    lifts = [role_of(Entry(Path(f"{number}.npz")), Data()) for number in range(200)]
    assert lifts == [role_of(Entry(Path(f"pour-{number}.npz"), task="pour"), Data()) for number in range(200)]
    assert 10 < lifts.count("held_out_clips") < 30


def test_variants_reshape_the_object_and_leave_held_out_clips_alone(examples):
    variants = (ObjectVariant(size=0.9, stretch=(1.0, 1.0, 1.2), mass=2), ObjectVariant(size=1.1))
    entries = [entry for entry in list_clips(examples) if entry.path.stem == "box"]
    data = Data(variants=variants, variants_per_clip=3, validation=0)
    plain, *others = (each.item for each in load_corpus(entries, examples / "objects", data, CELL).training)
    changes = sorted([*(obj.hull.extents / plain.hull.extents), obj.mass / plain.mass] for obj in others)
    np.testing.assert_allclose(changes, [[0.9, 0.9, 1.08, 2], [1.1, 1.1, 1.1, 1]])
    corpus = load_corpus(entries, examples / "objects", data.replace(validation=0.999), CELL)
    assert (len(corpus.training), len(corpus.validation)) == (0, 1)


def test_validation_is_the_same_on_any_number_of_threads(references, recipe):
    corpus, policy = Corpus([], references[:2], references[2:], []), Policy(read_weights(SHIPPED))
    alone, together = (validate(policy, corpus, recipe.physics, CELL, threads) for threads in (1, 3))
    assert alone == together and alone["clips"] == alone["objects"] == 1


def test_the_shipped_network_does_the_work(examples):
    entries = [entry for entry in list_clips(examples) if entry.path.stem in ("can", "place")]
    figures = compare_policies(entries, examples / "objects", [SHIPPED], CELL, 1, lambda: None)
    assert list(figures) == [str(SHIPPED), ZEROED, SQUEEZE]
    assert (figures[str(SHIPPED)]["success"], figures[ZEROED]["success"]) == (1, 0)
    others = [Entry(Path(f"{number}.npz"), split) for number in range(50) for split in ("test", "unseen")]
    assert held_out_clips(others, read_weights(SHIPPED)) == []


def test_a_run_ends_at_its_time_limit_and_goes_on_from_there(oath, examples, small, tmp_path):
    words = ("train", examples, "--config", small, "--out", tmp_path, "--steps", 10**9, "--minutes", 1e-6, "--json")
    assert [json.loads(oath(*words, "--threads", 1)[1])["steps"] for _ in range(2)] == [96, 192]
    assert read_weights(tmp_path / "policy.safetensors").history["core_seconds"] > 0


def test_a_killed_run_resumes(oath, examples, small, tmp_path):
    words = ["train", examples, "--config", small, "--out", tmp_path / "run"]
    process = subprocess.Popen([sys.executable, "-c", OATH, *words, "--steps", "10000000"])
    try:
        while not (tmp_path / "run/last.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.05)
    finally:
        process.kill()
        process.wait()
    done = read_weights(tmp_path / "run/last.safetensors").history["steps"]
    status, out, _ = oath(*words, "--steps", done + 96, "--json")
    assert status == 0
    assert [entry["steps"] for entry in json.loads(out)["validation"]] == list(range(0, done + 97, 96))
    status, _, err = oath(*words, "--seed", 5)
    assert status == 2 and "other settings for seed" in err

    status, out, _ = oath("train", examples, "--out", tmp_path / "run", "--steps", done + 192, "--json")
    assert status == 0 and json.loads(out)["steps"] == done + 192  # with its own recipe, not the shipped one


@pytest.mark.parametrize("held_out", [False, True])
def test_an_interrupted_run_leaves_its_newest_weights(oath, examples, small, tmp_path, monkeypatch, held_out):
    def iterate(learner, progress, real=Learner.iterate):
        if len(iterations) == 2:
            signal.raise_signal(signal.SIGTERM if held_out else signal.SIGINT)
        iterations.append(progress)
        return real(learner, progress)

    iterations, scores = [], count()
    monkeypatch.setattr(Learner, "iterate", iterate)
    monkeypatch.setattr(
        corpus_module,
        "role_of",
        lambda entry, _: "held_out_clips" if held_out and entry.path.stem == "can" else "training",
    )
    monkeypatch.setattr("oath_sim.learning.training.validate", lambda *_: {"success": next(scores), "robustness": 0})
    monkeypatch.setattr("oath_sim.cli.output._SILENT", 0)
    monkeypatch.setattr("oath_sim.cli.output._QUIET", 0)
    Recipe.load(small).replace(steps=10**9, validate_every=10**9).save(small)
    status, _, err = oath("train", examples, "--config", small, "--out", tmp_path / "run", "--threads", 1)
    policy, last = (read_weights(tmp_path / f"run/{name}.safetensors") for name in ("policy", "last"))
    assert status == 130 and policy.history["steps"] == last.history["steps"] > 0
    np.testing.assert_equal(policy.part("actor."), last.part("actor."))
    assert f"{last.history['steps']} of {10**9} steps, reward" in err


def test_training_starts_with_the_first_recipe_and_fine_tuning_with_the_last(recipes, tmp_path):
    assert default_recipe(tmp_path, None, 100) == Recipe.load(recipes / "oath.yaml")
    assert default_recipe(tmp_path, read_weights(SHIPPED), 100) == Recipe.of(read_weights(SHIPPED))
    few = default_recipe(tmp_path, read_weights(SHIPPED), 10).data
    assert (few.validation, few.validation_objects, few.variants, few.pushes) == (0, (), (), 0)
    assert default_recipe(tmp_path, None, 10).data.variants
    tuning = default_recipe(tmp_path, read_weights(SHIPPED), 10)
    assert (tuning.environments, tuning.episodes.assistance) == (64, 0)


def test_the_shipped_policy_can_be_fine_tuned(oath, examples, small, recipes, tmp_path):
    assert oath("train", examples, "--config", small, "--init", "shipped", "--out", tmp_path / "tuned")[0] == 0
    tuned, shipped = read_weights(tmp_path / "tuned/policy.safetensors"), read_weights(SHIPPED)
    change = tuned.arrays["actor.mlp.layers.0.weight"] - shipped.arrays["actor.mlp.layers.0.weight"]
    assert 0 < np.abs(change).max() < 0.05
    assert tuned.history["stages"][-1]["steps"] == shipped.history["steps"]
    assert Recipe.parse(tuned.history["stages"][-1]["recipe"], SHIPPED) == Recipe.of(shipped)

    Recipe.load(recipes / "paper.yaml").replace(environments=2, data=Data(validation=0)).save(small)
    status, _, err = oath("train", examples, "--config", small, "--init", "shipped", "--out", tmp_path / "other")
    assert status == 2 and "was trained on the inputs" in err


RANK = """
import sys
from oath_sim.cli.main import main
from oath_sim.learning import ranks, training

class Telling(training.Learner):
    def iterate(self, progress):
        figures = super().iterate(progress)
        self.weights(figures, False).save(training.Path(f"rank{ranks.rank()}.safetensors"))
        return figures

training.Learner = Telling
sys.exit(main())
"""


def test_two_ranks_learn_one_policy_from_different_episodes(examples, small, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    (tmp_path / "rank.py").write_text(RANK)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    meeting = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    words = ["train", examples, "--config", small, "--steps", "384", "--out", "run", "--threads", "1"]
    subprocess.run([*torchrun, *meeting, "rank.py", *words], cwd=tmp_path, check=True, timeout=400)
    first, second = (read_weights(tmp_path / f"rank{rank}.safetensors") for rank in (0, 1))
    np.testing.assert_equal(first.arrays, second.arrays)
    assert first.history["episode/reward"] != second.history["episode/reward"]
    history = read_weights(tmp_path / "run/last.safetensors").history
    assert [entry["steps"] for entry in history["validation"]] == [0, 192, 384]


def test_weights_and_runs_of_another_robot_are_refused(oath, examples, format1, tmp_path):
    first = read_weights(format1 / "checkpoint.safetensors")
    assert first.robot == robot_of(CELL).name
    replace(first, robot="ur10e with leap_right").save(path := tmp_path / "run/last.safetensors")
    for words in (("--out", path.parent), ("--init", path, "--out", tmp_path / "new")):
        status, _, err = oath("train", examples, *words)
        assert status == 2 and "for the ur10e with leap_right, but the cell has the ur5e with wuji2_right" in err


def test_a_run_replaces_no_weights_of_the_users(oath, examples, tmp_path):
    (tmp_path / "policy.safetensors").write_text("theirs")
    status, _, err = oath("train", examples, "--out", tmp_path)
    assert status == 2 and "exists, and is not a policy" in err and len(list(tmp_path.iterdir())) == 1


def test_cached_references_follow_the_robot_and_the_code(examples, references, tmp_path, monkeypatch):
    built, robot = [], robot_of(CELL)
    monkeypatch.setattr(corpus_module, "cache_dir", lambda: tmp_path)
    monkeypatch.setattr(corpus_module, "build_reference", lambda *args: built.append(1) or references[0])

    def builds():
        load_corpus([Entry(examples / "can.npz")], examples / "objects", Data(), CELL)
        return len(built)

    assert [builds(), builds()] == [1, 1]
    other = replace(robot, hand=replace(robot.hand, palm_centre=(0.0, 0.0, 0.1)))
    monkeypatch.setattr("oath_sim.scene.cell.robot_of", lambda cell: other)
    assert [builds(), builds()] == [2, 2]
    monkeypatch.setattr(corpus_module, "program_fingerprint", lambda *without: "edited")
    assert builds() == 3
