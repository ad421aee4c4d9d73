"""The budget of the solver's fall-backs."""

import numpy as np
import pytest

import oath_sim
from oath_sim.benchmarks.policies import zeroed
from oath_sim.control.weights import SHIPPED, read_weights
from oath_sim.fingerprints import fingerprint
from oath_sim.physics.perturbation import NOMINAL
from oath_sim.physics.replay import WAIT
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.scene.step_count import steps_taken
from oath_sim.verdict.robustness import holds
from oath_sim.verdict.verification import Verifier


@pytest.fixture
def idle(tmp_path):
    zeroed(read_weights(SHIPPED)).save(path := tmp_path / "idle.safetensors")
    return path


@pytest.fixture
def slick(examples):
    """The result for a can that nothing holds, and its steps in replays."""

    def run(**options):
        before, options = steps_taken(), oath_sim.Options(draws=0, **options)
        result = oath_sim.retarget_clip(examples / "can.npz", examples / "objects", None, options, friction=0.02)
        return result, (steps_taken() - before) / (result.reference.duration * Cell().physics.rate)

    return run


def test_every_world_of_a_replay_counts_its_steps(trajectory):
    verifier, worlds = (
        Verifier(trajectory.reference, Cell()),
        NOMINAL.draw(2, np.random.default_rng(0), robot_of(Cell())),
    )
    before = steps_taken()
    assert holds(verifier, trajectory.grasp.command, worlds, threads=2).all()
    assert steps_taken() - before == round(2 * (trajectory.reference.duration + WAIT) * Cell().physics.rate)


def test_a_hopeless_task_ends_with_its_budget_on_any_number_of_threads(slick):
    (alone, steps), (together, same) = (slick(budget=5, threads=threads) for threads in (1, 2))
    assert not alone.success and 5 < steps == same < 17
    np.testing.assert_array_equal(alone.grasp.command, together.grasp.command)


def test_without_a_budget_auto_is_the_policys_rollout(oath, examples, idle, tmp_path):
    words = (examples / "bottle.npz", "--objects", examples / "objects", "--out", tmp_path, "--policy", idle)
    assert oath("retarget", *words, "--draws", 0, "--budget", 0)[0] == 1
    assert oath_sim.load_trajectory(tmp_path / "bottle.npz").origin == "policy"
    assert oath("retarget", *words, "--draws", 0)[0] == 0


def test_without_a_budget_the_search_still_squeezes_its_first_grasp(examples):
    options = oath_sim.Options("search", draws=0, budget=0)
    result = oath_sim.retarget_clip(examples / "can.npz", examples / "objects", None, options)
    assert result.success and result.origin == "squeeze"


@pytest.mark.parametrize("budget", [-1, float("nan")])
def test_a_budget_that_is_no_amount_is_refused(budget):
    with pytest.raises(oath_sim.InputError, match="is not 0 or more"):
        oath_sim.Options(budget=budget)


def test_a_budget_has_one_fingerprint_however_it_is_typed():
    whole, typed, other = (fingerprint(oath_sim.Options(budget=budget)) for budget in (40, 40.0, 41))
    assert whole == typed != other
