"""The policy in closed loop with a simulation, whose commands then make a trajectory."""

import mujoco
import numpy as np

from oath_sim.control.commander import Commander
from oath_sim.control.playable import playable
from oath_sim.control.policy import Policy
from oath_sim.control.reference_table import reference_rows
from oath_sim.control.samples import Samples
from oath_sim.learning.rewards import object_distance
from oath_sim.physics.recorded_simulator import RecordedSimulator
from oath_sim.physics.replay import Replay
from oath_sim.physics.simulator import CpuSimulator
from oath_sim.reference.reference import Reference
from oath_sim.scene.cell import Cell, robot_of

_LOST = 0.12  # metres from its reference, from where no object comes back


def roll_out(
    policy: Policy,
    reference: Reference,
    model: mujoco.MjModel,
    cell: Cell,
    samples: Samples | None = None,
    threads: int = 1,
) -> list[np.ndarray]:
    """The commands (N, J) of one rollout in `model`, or of each of the `samples`."""
    robot = robot_of(cell)
    samples = samples or Samples.mean(robot.size)
    simulator = CpuSimulator(lambda _: model, robot.hand, len(samples), threads)
    return _commands(policy, reference, model, cell, samples, simulator)


def recorded_rollout(
    policy: Policy, reference: Reference, model: mujoco.MjModel, cell: Cell
) -> tuple[np.ndarray, Replay | None]:
    """The commands (N, J) of one rollout, with their replay in `model` unless the limits changed them afterwards."""
    robot = robot_of(cell)
    simulator = RecordedSimulator(model, robot.hand)
    (command,) = _commands(policy, reference, model, cell, Samples.mean(robot.size), simulator)
    return command, simulator.finish(command)


def _commands(
    policy: Policy, reference: Reference, model: mujoco.MjModel, cell: Cell, samples: Samples, simulator: CpuSimulator
) -> list[np.ndarray]:
    policy.weights.check_robot(robot_of(cell))
    table, envs = reference_rows(reference, model, cell, policy.inputs, policy.actions), np.arange(len(samples))
    commander = Commander(len(envs), table, cell, policy.inputs, policy.actions)
    commander.start(envs, 0 * envs)
    simulator.reset(envs, 0 * envs, commander.command, reference.object_poses[0 * envs], None)
    policy.check_inputs(commander.context(simulator.state()))

    handled = reference.handled_at.tolist()
    commands, playing = [commander.command[:, None].copy()], np.ones(len(envs), dtype=bool)
    while left := table.left[row := commander.row[0]]:
        simulator.handle(handled[row])
        at = commander.context(simulator.state())
        playing &= (object_distance(at) < _LOST) & ~at.state.diverged
        # Without its object, a rollout keeps its residual, and verification says what went wrong.
        action = np.where(playing[:, None], samples.actions(policy, at), commander.residual)
        rows = commander.advance(action, min(left, table.stride[row]))
        simulator.play(envs[playing], rows[playing])
        commands.append(rows[:, 1:])
    return [playable(command, reference.joint_pos, cell) for command in np.hstack(commands)]
