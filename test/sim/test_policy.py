"""The policy as the method: one rollout, then its samples, and only then firming and search."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import oath_sim
from oath_sim.benchmarks.policies import zeroed
from oath_sim.control.samples import Samples
from oath_sim.control.weights import SHIPPED, read_weights
from oath_sim.formats.summary import summary
from oath_sim.geometry import to_transform
from oath_sim.learning import rollout
from oath_sim.motion.inverse_kinematics import wrist_transforms
from oath_sim.retarget import policy_solver
from oath_sim.retarget.budget import Budget
from oath_sim.retarget.optimizer import FRAGILE, GOOD
from oath_sim.retarget.options import Options
from oath_sim.retarget.pipeline import references
from oath_sim.retarget.policy_solver import PolicySolver
from oath_sim.retarget.solver import policy_for
from oath_sim.scene.cell import Cell
from oath_sim.scene.quick_physics import QUICK, quick_model
from oath_sim.verdict.verification import Verifier
from oath_sim.view.story import story_of
from oath_sim.view.viewer.panel import contact_chart


@pytest.fixture
def retarget(examples):
    def run(name, method="auto", cell=None, **options):
        options = oath_sim.Options(method, draws=0, **options)
        return oath_sim.retarget_clip(examples / f"{name}.npz", examples / "objects", cell, options)

    return run


@pytest.fixture
def without_firming(monkeypatch):
    monkeypatch.setattr("oath_sim.grasp.fitting.firm_up", lambda *_: pytest.fail("the grasp was firmed"))


@pytest.fixture
def idle(tmp_path):
    zeroed(read_weights(SHIPPED)).save(path := tmp_path / "idle.safetensors")
    return path


@pytest.mark.parametrize("name", ["can", "place"])
def test_the_method_policy_is_one_rollout_and_no_second_replay(retarget, monkeypatch, without_firming, name):
    monkeypatch.setattr("oath_sim.retarget.solution.plan_put_back", lambda *_: None)
    monkeypatch.setattr(Verifier, "play", lambda *_: pytest.fail("the rollout was replayed"))
    result = retarget(name, "policy")
    assert result.success and result.origin == "policy" and result.policy_hash == read_weights(SHIPPED).digest
    assert "by the policy" in summary(result)


@pytest.mark.parametrize(("name", "drops"), [("can", False), ("place", False), ("bottle", True), ("pour", False)])
def test_a_rollout_is_judged_bit_for_bit_as_the_replay_of_its_commands(retarget, idle, name, drops):
    result = retarget(name, "policy", policy=idle if drops else None)
    own, replayed = result.grasp, Verifier(result.reference, result.cell).verify(result.grasp.command)
    assert own.verdict == replayed.verdict and not (drops and own.verdict.success)
    for key in ("joint_pos", "object_poses", "forces"):
        np.testing.assert_array_equal(getattr(own, key), getattr(replayed, key))


def test_a_rollout_whose_commands_were_changed_afterwards_is_replayed(retarget, monkeypatch):
    monkeypatch.setattr(rollout, "playable", lambda command, base, cell: base)
    assert retarget("bottle", "policy").grasp.verdict.cause == "not_lifted"


def test_auto_starts_with_the_policy(retarget, without_firming):
    assert retarget("box").origin == "policy"


def test_auto_takes_a_sample_where_the_rollout_fails(retarget, monkeypatch, without_firming):
    monkeypatch.setattr(policy_solver, "recorded_rollout", lambda _, reference, *__: (reference.joint_pos, None))
    alone, together = (retarget("can", threads=threads) for threads in (1, 2))
    assert alone.success and alone.origin == "sample" and alone.policy_hash
    np.testing.assert_array_equal(alone.grasp.command, together.grasp.command)


@pytest.mark.parametrize(("succeeds", "batches"), [(False, 1), (True, 2)])
def test_samples_end_when_none_of_them_holds(examples, monkeypatch, succeeds, batches):
    reference = references(examples / "can.npz", examples / "objects", Cell(), reference="followed").first.reference
    solver, drawn = PolicySolver(policy_for(Cell(), Options()), reference, Cell(), Options()), []
    if not succeeds:
        monkeypatch.setattr(policy_solver, "recorded_rollout", lambda *_: (reference.joint_pos, None))
    monkeypatch.setattr(policy_solver, "roll_out", lambda *_: [reference.joint_pos] * 4)  # which press on nothing
    first = solver.rollout()
    assert solver.improved(first, 0.0, Budget.of(np.inf, reference, Cell()), drawn.append) == (first, 0.0)
    assert (first.leg.verdict.success, len(drawn)) == (succeeds, batches)


def test_auto_firms_where_the_policy_cannot_hold_the_object(retarget, idle, monkeypatch):
    monkeypatch.setattr(policy_solver, "_BATCHES", ((0.5, False),))  # deeper samples would close the hand for it
    assert retarget("bottle", "policy", policy=idle).grasp.verdict.cause == "not_lifted"
    result = retarget("bottle", policy=idle)
    assert result.success and result.origin == "squeeze" and not result.policy_hash


def test_a_robot_without_weights_goes_without_unless_they_are_asked_for(retarget):
    cell = oath_sim.Cell.parse({"robot": {"arm": "ur10e"}}, "test")
    assert retarget("can", cell=cell).origin == "squeeze"
    with pytest.raises(oath_sim.InputError, match="was trained for the ur5e with wuji2_right"):
        retarget("can", cell=cell, policy="shipped")


def test_the_word_shipped_names_the_weights(oath, examples, tmp_path):
    words = ("--objects", examples / "objects", "--out", tmp_path, "--method", "policy", "--draws", 0)
    assert oath("retarget", examples / "can.npz", *words, "--policy", "shipped")[0] == 0
    assert oath_sim.load_trajectory(tmp_path / "can.npz").policy_hash == read_weights(SHIPPED).digest


def test_a_checkpoint_for_lifts_runs_on_the_reference_that_it_learned_on(retarget, format1):
    result = retarget("place", "policy", policy=format1 / "checkpoint.safetensors")
    grasp = result.reference.grasps[0]
    assert result.success and np.ptp(result.reference.joint_pos[grasp.lift : grasp.land, 6:], axis=0).max() < 1e-6


def test_the_file_holds_the_contact_errors_and_the_viewer_charts_them(trajectory, trajectory_file):
    stored, flags = np.load(trajectory_file)["contact_error"], trajectory.reference.contacts.flag
    lengths = np.linalg.norm(stored, axis=2)
    assert lengths.shape == flags.shape and not lengths[~flags].any() and 0.0005 < lengths[flags].mean() < 0.03
    dropped = replace(trajectory.grasp, object_poses=trajectory.grasp.object_poses[[0] * len(flags)])
    story = story_of(replace(trajectory, grasp=dropped))
    assert story.contact_errors["thumb"][-1] > 0.15 and np.isnan(story.contact_errors["thumb"][0])
    assert f"thumb {story.contact_errors['thumb'][-1] * 1000:.0f}" in contact_chart(story, len(flags) - 1)


def test_no_method_loads_torch(examples):
    program = """import sys, oath_sim
for method in ("auto", "policy"):
    assert oath_sim.retarget_clip(*sys.argv[1:], None, oath_sim.Options(method, draws=0)).policy_hash
assert "torch" not in sys.modules"""
    subprocess.run([sys.executable, "-c", program, examples / "can.npz", examples / "objects"], check=True)


def test_commands_without_a_way_back_count_as_fragile(examples, monkeypatch):
    reference = references(examples / "can.npz", examples / "objects", Cell(), reference="followed").first.reference
    options = Options(draws=0, repair=False)
    solver = PolicySolver(policy_for(Cell(), options), reference, Cell(), options)
    rollout = solver.rollout()
    assert solver.rated(rollout) >= GOOD
    monkeypatch.setattr("oath_sim.retarget.solution.plan_put_back", lambda *_: None)
    assert solver.rated(replace(rollout)) == FRAGILE


def test_deeper_samples_take_the_object_nearer_its_centre_of_mass(examples):
    cell, policy, random = Cell(), policy_for(Cell(), Options()), np.random.default_rng(0)
    reference = references(examples / "box.npz", examples / "objects", cell, reference="followed").first.reference
    plain, row = Samples.antithetic(2, 26, 0.4, random), reference.lift_row
    centre = reference.item.centres(to_transform(reference.object_pose[row]))

    def distances(samples):
        commands = np.array(
            rollout.roll_out(policy, reference, quick_model(cell, reference.objects, QUICK), cell, samples)
        )
        return np.linalg.norm(wrist_transforms(commands[:, row, :6], cell)[:, :3, 3] - centre, axis=1)

    assert (distances(plain.deeper(policy, random)) < distances(plain) - 0.002).all()
