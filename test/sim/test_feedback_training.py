"""Training the residual of feedback, and the paper's own experiment."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from oath_sim.benchmarks import paper
from oath_sim.control.controller import Controller
from oath_sim.control.plan import plan_of
from oath_sim.control.residual import SHIPPED, ResidualPolicy, load_residual
from oath_sim.control.weights import read_weights
from oath_sim.demos.demonstration import load_demonstration
from oath_sim.errors import InputError
from oath_sim.learning.checkpoint import load_checkpoint
from oath_sim.learning.closed_loop import ClosedLoop
from oath_sim.learning.composing import composed
from oath_sim.learning.feedback_environment import FeedbackEnvironment, scaled
from oath_sim.learning.learner import Learner
from oath_sim.learning.policy import load_policy
from oath_sim.learning.recipe import Recipe
from oath_sim.physics.perturbation import DISTURBED, NOMINAL
from oath_sim.physics.pose_tracker import PoseTracker
from oath_sim.reference.carries import find_carries
from oath_sim.reference.cleaning import clean
from oath_sim.reference.frame_by_frame import paper_reference
from oath_sim.scene.cell import Cell
from oath_sim.verdict.limits import breaches, cell_limits
from oath_sim.verdict.verification import Verifier


@pytest.fixture(scope="module")
def feedback(recipes):
    recipe = Recipe.load(recipes / "feedback.yaml")
    return recipe.replace(environments=2, ppo=recipe.ppo.replace(horizon=6), data={"validation": 0})


def played(plan, policy):
    controller, sent = Controller(plan, policy=policy), [plan.command[0]]
    while not controller.done:
        sent.append(controller.step(sent[-1], 0 * sent[-1], plan.reference.object_pose[int(controller.row)]))
    return np.array(sent)


def shipped_but(change):
    weights = read_weights(SHIPPED)
    arrays = {name: change(value) if ".mlp." in name else value for name, value in weights.arrays.items()}
    return ResidualPolicy(replace(weights, arrays=arrays), "changed")


def test_the_shipped_weights_carry_a_heavier_can_than_zeroed_ones(trajectory):
    plan, verifier = plan_of(trajectory), Verifier(trajectory.reference, trajectory.cell)
    slick = replace(NOMINAL.draw(1, np.random.default_rng(0), plan.robot), friction=np.array([0.5]))

    def heaviest(policy):
        held, lost = 1.5, 5.0
        for _ in range(6):
            world, tracker = replace(slick, mass=np.sqrt([held * lost])), PoseTracker(np.random.default_rng(0))
            failed = ClosedLoop(Controller(plan, policy=policy), verifier, world, tracker).failure()
            held, lost = (held, world.mass[0]) if failed else (world.mass[0], lost)
        return held

    assert heaviest("auto") > 1.04 * heaviest(shipped_but(np.zeros_like))


def test_the_default_leaves_the_shipped_weights_out_where_they_were_not_trained(trajectory):
    reference, cell = trajectory.reference, trajectory.cell
    fragile = replace(trajectory, reference=replace(reference, item=replace(reference.item, max_force=40)))
    softer = replace(trajectory, cell=cell.replace(servos=cell.servos.replace(hand_kp=1.5)))
    for plan in map(plan_of, (fragile, softer)):
        np.testing.assert_array_equal(played(plan, "auto"), played(plan, None))


def test_zeroed_weights_leave_the_script_and_wild_ones_keep_the_limits(trajectory):
    plan = plan_of(trajectory)

    def changed(change):
        return played(plan, shipped_but(change))

    scripted = played(plan, None)
    np.testing.assert_allclose(changed(lambda value: 0 * value), scripted, atol=1e-9)
    assert np.abs(played(plan, load_residual())[-1] - scripted[-1]).max() > 1e-4
    assert not breaches(changed(lambda value: 30 * value), cell_limits(plan.cell))
    with pytest.raises(InputError, match="not finite"):
        changed(lambda value: np.nan * value)
    with pytest.raises(InputError, match="for feedback"):
        load_policy(SHIPPED)


def test_numpy_acts_like_the_learner(trajectory, feedback):
    learner = Learner(FeedbackEnvironment([trajectory], feedback, 0), feedback)
    learner.warm_up()
    assert np.isfinite(list(learner.iterate(0.0).values())).all()
    policy, seen = ResidualPolicy(learner.checkpoint({}, resumable=False).weights(), "trained"), learner._observe()
    np.testing.assert_allclose(policy(seen["policy"][0].numpy()), learner._ppo.actor(seen)[0].detach(), atol=1e-5)


def test_an_open_hand_fails_and_earns_less_than_the_script(trajectory, feedback):
    def episode(action):
        environment = FeedbackEnvironment([trajectory], feedback.replace(environments=1), 0)
        while not (step := environment.step(action)).done[0]:
            pass
        return bool(step.timed_out[0]), float(step.returns[0])

    opening = torch.tensor([[0.0] * 6 + [-4.0, 0, -4, -4] * 5])
    (held, earned), (held_open, earned_open) = episode(0 * opening), episode(opening)
    assert held and not held_open and earned > earned_open


def test_the_curriculum_grows_from_the_planned_world():
    half = scaled(DISTURBED, 0.5)
    assert (half.friction, half.mass, half.position, half.yaw) == ((0.7, 0.9), (0.85, 1.5), 0.015, 7.5)


def test_a_composed_task_is_one_carry_that_ends_on_the_table_elsewhere(examples, trajectory):
    item = trajectory.reference.item
    for seed in range(3):
        tracks = clean(
            composed(load_demonstration(examples / "can.npz"), item, np.random.default_rng(seed)), item, Cell()
        )
        (carry,) = find_carries(tracks, item)
        assert carry.left is not None and abs(tracks.height[-1]) < 0.002
        assert np.linalg.norm(tracks.object[-1, :2, 3] - tracks.object[0, :2, 3]) > 0.05


def test_a_run_starts_from_the_shipped_weights_and_resumes(oath, feedback, examples, trajectory_file, tmp_path):
    feedback.save(tmp_path / "small.yaml")
    words = ["train", examples, "--solved", trajectory_file.parent, "--out", tmp_path / "run", "--json"]
    assert oath(*words, "--config", tmp_path / "small.yaml", "--init", "shipped", "--steps", 12)[0] == 0
    status, out, _ = oath(*words, "--steps", 24)
    assert status == 0 and (json.loads(out)["steps"], json.loads(out)["training_clips"]) == (24, 1)
    name, tuned = "actor.mlp.layers.0.weight", load_checkpoint(tmp_path / "run/policy.safetensors")
    assert 0 < (tuned.tensors[name] - load_checkpoint(SHIPPED).tensors[name]).abs().max() < 0.05


def test_the_papers_reference_follows_each_frame_and_touches_only_in_contact(examples, references):
    firmed = references[0]
    reference = paper_reference(load_demonstration(examples / "can.npz"), firmed.item, Cell())
    flags = reference.contacts.flag
    assert not flags[0].any() and 0 < flags[-1].sum() <= firmed.contacts.flag[-1].sum() + 2
    assert reference.object_pose[-1, 2] == pytest.approx(firmed.object_pose[-1, 2], abs=0.02)
    assert not {"weak_grasp", "missing_contact"} & {finding.fault for finding in reference.findings}
    assert not breaches(reference.joint_pos, cell_limits(Cell()))
    with pytest.raises(InputError, match="not one lift"):
        paper_reference(load_demonstration(examples / "place.npz"), references[1].item, Cell())


def test_the_papers_experiment_prints_its_table_and_resumes(examples, recipes, tmp_path, capsys, monkeypatch):
    shutil.copytree(examples, data := tmp_path / "data")
    (data / "clips.csv").write_text("name,split\ncan,train\n")
    for name in paper.RUNS:
        recipe = Recipe.load(recipes / "paper" / f"{name}.yaml")
        assert (recipe.steps, recipe.data.reference, recipe.actions.squeeze) == (3_000_000, "paper", False)
        recipe.replace(environments=2, hidden=(16,)).save(tmp_path / f"{name}.yaml")
    only = ["--only", "current-object", "disturbed-no-contacts", "--splits", "train"]
    words = [str(word) for word in (data, tmp_path, "--out", tmp_path / "runs", "--steps", 48, "--threads", 1, *only)]
    paper.main(words)
    table = capsys.readouterr().out
    cells = [[cell.strip() for cell in line.split("|")[1:5]] for line in table.splitlines()[2:]]
    assert cells == [["current-object", "0", "48", "423"], *(["disturbed-no-contacts", n, "48", "413"] for n in "01")]
    monkeypatch.setattr(paper, "roll_out", None)
    monkeypatch.setattr(Learner, "iterate", None)
    paper.main(words)
    assert capsys.readouterr().out == table
