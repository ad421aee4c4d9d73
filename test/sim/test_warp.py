"""MuJoCo Warp against the CPU back end. Without a GPU, Warp runs on the CPU too."""

import numpy as np
import pytest

from oath_sim.learning.environment import Environment
from oath_sim.physics.perturbation import Perturbation
from oath_sim.physics.replay import CpuReplayer, replay
from oath_sim.scene.cell import Cell
from oath_sim.scene.forces import ON_OBJECT
from oath_sim.scene.quick_physics import QuickPhysics, quick_model

pytest.importorskip("mujoco_warp")
EXACT_SHAPES = QuickPhysics(rate=240, single_hull=2.0)  # no object fills twice its hull


def test_both_back_ends_give_the_same_observations_and_rewards(references, recipe):
    episodes = recipe.episodes.replace(observation_noise=0.0, start_anywhere=0.5)
    recipe = recipe.replace(environments=6, ppo=recipe.ppo.replace(group=2), episodes=episodes, physics=EXACT_SHAPES)
    cpu, warp = (Environment(references, recipe.replace(backend=name), Cell(), 1, 1) for name in ("cpu", "warp"))
    assert len({len(reference.item.parts) for reference in references}) > 1  # some worlds have geoms to spare
    quick = ("joint_velocity", "object_state")
    slow = np.concatenate([np.full(width, name not in quick) for name, width in cpu.layout])
    lifted, random, rewards, forfeits, inputs = False, np.random.default_rng(0), [], [], []
    for step in range(4):
        action = 0.2 * random.standard_normal((6, 26))
        ours, theirs = cpu.step(action), warp.step(action)
        np.testing.assert_array_equal(ours.forfeit == 1, theirs.forfeit == 1)  # the object is lost
        forfeits.append(np.abs(theirs.forfeit - ours.forfeit))
        if step == 1:
            cpu.regroup()
            warp.regroup()
        rewards.append(np.abs(theirs.reward - ours.reward))
        inputs.append(np.abs(warp.observe()[0] - cpu.observe()[0])[cpu.playing][:, slow].max(axis=1))
        lifted |= bool(cpu.in_the_air.any())
    assert lifted
    # They agree to single precision until a contact differs, as the two engines' collision routines let it.
    for differences, largest in ((rewards, 0.06), (forfeits, 0.06), (inputs, 0.15)):
        assert np.median(np.concatenate(differences)) < 1e-3 and np.concatenate(differences).max() < largest


def test_search_trials_agree_on_what_holds_and_what_drops(trajectory):
    from oath_sim.physics.warp_simulator import WarpReplayer

    reference, cell = trajectory.reference, trajectory.cell
    open_handed = trajectory.grasp.command.copy()
    open_handed[:, 6:] = open_handed[reference.close_row, 6:]
    commands, worlds = (
        np.stack([trajectory.grasp.command, open_handed]),
        Perturbation().draw(2, np.random.default_rng(0), cell.robot.described()),
    )
    replayers = (
        CpuReplayer(quick_model(cell, reference.objects, EXACT_SHAPES), 2, 1),
        WarpReplayer(cell, reference.item, EXACT_SHAPES, 3),
    )
    row = reference.close_row
    cpu, warp = (replay(each, commands[:, row:], reference.object_pose[row], worlds) for each in replayers)
    for held, dropped in (cpu, warp):
        assert held.object_pose[-1, 2] > 0.2 > 0.05 > dropped.object_pose[-1, 2] and not held.diverged
    np.testing.assert_allclose(warp[0].object_pose[:, :3], cpu[0].object_pose[:, :3], atol=0.01)
    assert warp[0].forces[-1, ON_OBJECT] == pytest.approx(cpu[0].forces[-1, ON_OBJECT], rel=0.3)
    assert cpu[0].forces[-1, ON_OBJECT] > 1 > warp[1].forces[-1, ON_OBJECT]


def test_full_buffers_grow_and_lose_no_contact(trajectory, monkeypatch):
    from oath_sim.physics import warp_simulator

    reference, grasp = trajectory.reference, trajectory.grasp
    row = reference.lift_row + 10

    def after_a_row():
        simulator = warp_simulator.WarpSimulator(trajectory.cell, [reference.item], EXACT_SHAPES, 1)
        simulator.reset(np.arange(1), np.zeros(1, int), grasp.joint_pos[[row]], grasp.object_pose[[row]], None)
        simulator.play(np.arange(1), grasp.command[None, row : row + 2])
        return simulator.room, simulator.state()

    room, ample = after_a_row()
    monkeypatch.setattr(warp_simulator, "_CONTACTS", 3)
    monkeypatch.setattr(warp_simulator, "_MOST_ROOM", 64)
    grown, state = after_a_row()
    assert room == 1 < grown and not ample.diverged and not state.diverged
    np.testing.assert_allclose(state.joint_pos, ample.joint_pos, atol=1e-4, rtol=0)
    monkeypatch.setattr(warp_simulator, "_MOST_ROOM", 1)
    assert after_a_row()[1].diverged
