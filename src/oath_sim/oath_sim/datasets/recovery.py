"""Recoveries, by noise injection as in DART: the robot is disturbed, and the recorded action is the way back.

The object first lies elsewhere than the hand has set out for, and the controller's filter takes the wrist over to it.
Later, pushes move wrist and fingers off their targets, which stay those of the verified motion.
"""

from dataclasses import replace

import numpy as np

from oath_sim.control.joint_targets import CorrectionFilter, TargetLimiter
from oath_sim.formats.trajectory import Trajectory
from oath_sim.geometry import cross
from oath_sim.motion.inverse_kinematics import twist_jacobians, wrist_transforms
from oath_sim.motion.limits import cell_limits
from oath_sim.physics.perturbation import DISTURBED
from oath_sim.reference.reference import Reference
from oath_sim.robot.robot import ARM
from oath_sim.scene.cell import robot_of
from oath_sim.signals import RATE, ramp
from oath_sim.verdict.following import centres

_PUSH = (0.012, np.radians(3), 0.06)  # standard deviations: metres and rad of the wrist, and rad of a finger joint
_SECONDS = (0.7, 1.2)  # that a push lasts
_CAREFUL = 0.25  # the share of a push that is left where the object is taken or set down
_NEAR = 12  # rows before and after that
_WEIGHTS = np.repeat([1.0, 0.15], 3)  # of a twist, in metres
_DAMPING = 0.04  # metres a radian, since a wrist near its singularity would swing far for a small push
_STRENGTHS = (1.0, 0.5)  # that are tried in turn


def with_recoveries(trajectory: Trajectory, random: np.random.Generator) -> tuple[Trajectory, np.ndarray]:
    """The replay of the disturbed commands, which may fail, and the undisturbed targets (N, J) of its rows."""
    command, cell = trajectory.grasp.command, trajectory.cell
    weighted = _WEIGHTS[:, None] * twist_jacobians(command[:, ARM], cell)
    to_joints = np.linalg.solve(weighted.mT @ weighted + _DAMPING**2 * np.eye(6), weighted.mT * _WEIGHTS)
    met, pushes = np.zeros_like(command), _pushes(trajectory.reference, command.shape[1], random)
    met[:, ARM] = np.matvec(to_joints, _meeting(trajectory, random))
    pushes[:, ARM] = np.matvec(to_joints, pushes[:, ARM])
    for strength in _STRENGTHS:
        targets = robot_of(cell).clipped(command + strength * met)
        limiter = TargetLimiter(cell_limits(cell), targets[0])
        disturbed = np.array([targets[0], *map(limiter.next, (targets + strength * pushes)[1:])])
        result = replace(trajectory, grasp=replace(trajectory.grasp, command=disturbed)).replayed(cell)
        if result.success:
            break
    return result, targets


def _meeting(trajectory: Trajectory, random: np.random.Generator) -> np.ndarray:
    """(N, 6) twists of the wrist, from a start that was meant for the first object at a disturbed pose."""
    reference, cell, arm = trajectory.reference, trajectory.cell, trajectory.grasp.command[:, ARM]
    world, number = DISTURBED.draw(1, random, robot_of(cell)), reference.handled[0]
    wrists, turn = wrist_transforms(arm, cell), np.array([0, 0, world.yaw[0]])
    lever = wrists[0, :3, 3] - centres(reference.object_poses[0, number], reference.objects[number])
    (wrist := CorrectionFilter()).restart(np.r_[np.r_[world.position[0], 0] + cross(turn, lever), turn])
    twists = np.array([wrist.correction, *(wrist.follow(np.zeros(6)) for _ in arm[1:])])
    return (twists.reshape(-1, 2, 3) @ wrists[:, :3, :3]).reshape(-1, 6)


def _pushes(reference: Reference, joints: int, random: np.random.Generator) -> np.ndarray:
    """(N, J) a twist of the wrist and the fingers' offsets: one raised cosine after another."""
    rows, start = np.arange(len(reference)), 0
    pushes, scale = np.zeros((len(rows), joints)), np.repeat(_PUSH, [3, 3, joints - ARM.stop])
    while (end := start + round(random.uniform(*_SECONDS) * RATE)) < len(rows) - _NEAR:
        pushes[start:end] = np.outer(np.hanning(end - start), scale * random.normal(size=joints).clip(-2, 2))
        start = end
    care = np.zeros(len(rows))
    for grasp in reference.grasps:
        for first, last in ((grasp.close, grasp.lift), (grasp.land, grasp.opened or grasp.end)):
            care = np.maximum(care, ramp(rows, first - 2 * _NEAR, first - 3) - ramp(rows, last + 3, last + 2 * _NEAR))
    return pushes * (1 - (1 - _CAREFUL) * care)[:, None]
