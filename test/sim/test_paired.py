"""Learning a grip from paired load tests."""

import json

import numpy as np
import pytest

from oath_sim.control.plan import plan_of
from oath_sim.control.residual import ResidualPolicy
from oath_sim.learning.checkpoint import load_checkpoint
from oath_sim.learning.load_test import LoadTest
from oath_sim.learning.paired import PairedLearner
from oath_sim.learning.recipe import Recipe
from oath_sim.physics.fast import fast_model


@pytest.fixture(scope="module")
def recipe(recipes):
    recipe = Recipe.load(recipes / "grip.yaml")
    return recipe.replace(environments=2, ppo=recipe.ppo.replace(horizon=2), data={"validation": 0})


def test_an_open_hand_bears_no_load_and_the_load_follows_the_grasp(trajectory, recipe):
    plan, random = plan_of(trajectory), np.random.default_rng(0)
    model = fast_model(plan.cell, plan.item, recipe.physics, forces=True)
    test = LoadTest(plan, plan.grasps[0].rows, model, recipe.feedback.authority)
    test.load, opening = 1.0, np.array([0.0] * 6 + [-4.0, 0, -4, -4] * 5)
    scores, held = test.scores(np.stack([0 * opening, opening]), random)
    assert held.tolist() == [True, False] and scores[0] > scores[1] + 0.5 and test.load == 1
    test.scores(0 * opening[None], random)
    assert test.load > 1
    for _ in range(2):
        test.scores(opening[None], random)
    assert test.load < 1


def test_it_learns_the_action_that_scores_best_from_the_planned_grasp_alone(trajectory, recipe, monkeypatch):
    best = np.linspace(-0.5, 0.5, 26)

    def scores(self, actions, random):
        return -np.square(actions - best).sum(axis=1), np.ones(2)

    monkeypatch.setattr(LoadTest, "scores", scores)
    learner = PairedLearner([trajectory] * 2, recipe, 1, 0)
    learner.warm_up()
    for progress in np.linspace(0, 1, 600):
        learner.iterate(progress)
    policy = ResidualPolicy(learner.checkpoint({}, resumable=False).weights(), "trained")
    actions = [policy(seen.numpy()) for seen in learner.environment.observe()[0]]
    np.testing.assert_allclose(actions[0], best, atol=0.15)
    np.testing.assert_allclose(actions[1], actions[0], atol=1e-3)


def test_a_run_resumes_and_ppo_goes_on_from_it(oath, recipe, examples, trajectory_file, tmp_path):
    recipe.save(tmp_path / "paired.yaml")
    recipe.replace(feedback=recipe.feedback.replace(learner="ppo")).save(tmp_path / "ppo.yaml")
    words, name = (
        ["train", examples, "--solved", trajectory_file.parent, "--json", "--out"],
        "actor.mlp.layers.0.weight",
    )
    assert oath(*words, tmp_path / "a", "--config", tmp_path / "paired.yaml", "--steps", 2)[0] == 0
    assert json.loads(oath(*words, tmp_path / "a", "--steps", 6)[1])["steps"] == 6
    start = tmp_path / "a/last.safetensors"
    assert oath(*words, tmp_path / "b", "--config", tmp_path / "ppo.yaml", "--init", start, "--steps", 4)[0] == 0
    before, after = (load_checkpoint(tmp_path / run / "last.safetensors").tensors[name] for run in "ab")
    assert not before[:, -26:].any() and after[:, -26:].any()
