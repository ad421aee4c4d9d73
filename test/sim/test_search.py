"""The search, the changes that it makes, and the aiming of the wrist."""

from dataclasses import replace

import numpy as np
import pytest

from oath_sim.control.playable import playable
from oath_sim.control.squeeze import squeezed_command
from oath_sim.formats.trajectory_file import load_trajectory
from oath_sim.motion.limits import breaches, cell_limits
from oath_sim.physics.replay import CpuReplayer, replay
from oath_sim.retarget.budget import Budget
from oath_sim.retarget.grasp_solver import join_grasps
from oath_sim.retarget.optimizer import GraspOptimizer
from oath_sim.retarget.options import Options
from oath_sim.retarget.pipeline import prepare
from oath_sim.retarget.search import EvolutionStrategy
from oath_sim.retarget.search_space import NEAR, WIDE, SearchSpace
from oath_sim.scene.cell import Cell
from oath_sim.scene.quick_physics import QUICK, quick_model
from oath_sim.verdict.robustness import lost_beyond
from oath_sim.verdict.scoring import Scorer
from oath_sim.verdict.verification import Verifier

from .shown import two_grasps

CELL = Cell()


@pytest.fixture(scope="module")
def place(examples):
    return prepare(examples / "place.npz", examples / "objects", CELL)


def first_that_holds(reference, base, scope, options):
    model = quick_model(CELL, reference.objects, QUICK)
    search = EvolutionStrategy(
        reference, CELL, model, options, reference.object_pose[0], Scorer(reference, CELL, False)
    )
    assert search.examine(base)[0] < 0.5
    found = search.improvements(base, scope, Budget.of(np.inf, reference, CELL), lambda _: None)
    return next(each for each in found if search.examine(each)[0] > 0.7)


def test_it_finds_a_grasp_that_the_commands_lacked_on_any_number_of_threads(references):
    reference = references[0]
    found = [first_that_holds(reference, reference.joint_pos, NEAR, Options(seed=3, threads=n)) for n in (1, 2)]
    np.testing.assert_array_equal(*found)
    assert Verifier(reference, CELL).verify(found[0]).verdict.success


def test_the_wide_search_closes_a_hand_that_stayed_open(references):
    reference = references[0]
    base = reference.joint_pos.copy()
    base[reference.close_row :, 6:] = (2 * base[reference.close_row :, 6:] + base[reference.close_row, 6:]) / 3
    assert Verifier(reference, CELL).verify(first_that_holds(reference, base, WIDE, Options())).verdict.success


@pytest.mark.parametrize("scope", [NEAR, WIDE])
def test_a_change_comes_and_goes_smoothly_within_its_grasp(place, scope):
    changes = SearchSpace(place, CELL, place.joint_pos, scope)
    none, some = changes.commands(np.outer([0, 1], np.random.default_rng(0).normal(size=changes.size)))
    np.testing.assert_allclose(none, place.joint_pos, atol=1e-6)
    np.testing.assert_array_equal(some[: changes.start + 1], none[: changes.start + 1])
    np.testing.assert_allclose(some[-1], none[-1], atol=1e-9)
    assert np.abs(some - none)[place.lift_row].max() > 0.1 and np.abs(np.diff(some - none, axis=0)).max() < 0.08


def test_scores_rank_holding_over_dropping_over_missing_and_pay_for_force(trajectory):
    reference, held = trajectory.reference, trajectory.grasp.command
    dropped, untouched = held.copy(), held.copy()
    height = reference.object_pose[:, 2] - reference.object_pose[0, 2]
    dropped[np.argmax(height > height[-1] / 2) :, 6:] = held[reference.close_row, 6:]
    untouched[reference.close_row :] = held[reference.close_row]
    commands, scorer = np.array([held, dropped, untouched]), Scorer(reference, CELL, False)
    replayer = CpuReplayer(Verifier(reference, CELL).model, 3)
    played = replay(replayer, commands, reference.object_pose[0], lost=lost_beyond(reference, 0.08))
    scores = list(map(scorer, commands, played))
    assert [score.success for score in scores] == [True, False, False]
    assert scores[0].value > 1 > scores[1].value > scores[2].value
    pressing = scorer(held, replace(played[0], forces=played[0].forces + np.array([16, 0])))
    calm = np.tile(held[0], (len(held), 1))
    jolted = calm + np.outer(np.arange(len(held)) == len(held) - 5, np.eye(26)[5]) * 0.00275
    assert pressing.success and pressing.value < scores[0].value
    assert 1 < scorer(jolted, played[0]).value < scorer(calm, played[0]).value


def test_a_later_grasp_meets_the_object_where_it_was_left(place):
    verifier = Verifier(place, CELL)
    pose = place.object_pose[0] + np.array([0.014, -0.01, 0, 0, 0, 0, 0])
    attempt = GraspOptimizer(verifier, Options(threads=1), pose[None]).aimed(
        [(squeezed_command(place, verifier.model, CELL), "squeeze")]
    )
    path = attempt.played.object_pose[:, :3]
    assert attempt.score.success and np.linalg.norm(path[place.touch_row] - pose[:3]) < 0.003
    assert np.linalg.norm(path[-1] - place.object_pose[-1, :3]) < 0.003


def test_a_rough_residual_is_smoothed_until_it_is_playable(place):
    rough = place.joint_pos + np.random.default_rng(0).normal(0, 0.004, place.joint_pos.shape) + 0.02
    result = playable(rough, place.joint_pos, CELL)
    assert breaches(rough, cell_limits(CELL)) and not breaches(result, cell_limits(CELL))
    assert (result - place.joint_pos).mean(axis=0) == pytest.approx(0.02, abs=0.005)


def test_a_residual_that_a_grasp_ends_with_fades_on_the_way_to_the_next(examples):
    reference = load_trajectory(two_grasps(examples)).reference
    first, second = reference.grasps
    parts = [reference.part(0).joint_pos + 0.02, reference.part(1).joint_pos - 0.01]
    residual = join_grasps(reference, parts) - reference.joint_pos
    np.testing.assert_allclose(residual[: first.end + 1], 0.02)
    np.testing.assert_allclose(residual[second.start :], -0.01)
    assert np.abs(np.diff(residual, 2, axis=0)).max() < 0.002
