"""How well a grasp bears a load, with the script's firm grip and one action of the residual: a quick replay."""

from dataclasses import replace

import mujoco
import numpy as np

from oath_sim.control.grasp_inputs import finger_share, grasp_terms, wrist_share
from oath_sim.control.plan import Plan
from oath_sim.control.settings import Authority
from oath_sim.geometry import to_transform, turn_angles
from oath_sim.physics.perturbation import Perturbation
from oath_sim.physics.replay import CpuReplayer, replay
from oath_sim.reference.reference import GraspRows
from oath_sim.robot.kinematics import jacobian, link_transforms
from oath_sim.robot.robot import ARM, HAND
from oath_sim.verdict.rule import force_limits

_WORLDS = Perturbation(friction=(0.4, 0.9), mass=(0.85, 1.15), position=0.003, yaw=1)  # the script leaves that much
_USUAL_FRICTION = 0.6  # at which a load is the factor on the mass
_LOADS, _LOAD_STEP = (0.7, 3.5), 1.15
_LOST = np.array([0.06, np.radians(55)])  # metres and radians from the plan
_FREE_FORCE, _FORCE_COST, _HELD = 0.6, 0.5, 0.4  # the share of its limit; what that limit costs; what holding earns
_WRIST_LAG, _FINGER_LAG = 6, 3  # rows by which the controller's filters delay an offset


class LoadTest:
    """It runs from the closing to just before the landing. The load follows what the grasp can just bear."""

    def __init__(self, plan: Plan, grasp: GraspRows, model: mujoco.MjModel, authority: Authority) -> None:
        self.inputs = np.concatenate([np.ravel(values) for values in grasp_terms(plan, grasp).values()])
        self.load = 1.5
        self._model, self._robot, self._item = model, plan.robot, plan.item
        self._scale, self._limits = authority.scales(plan.robot.size), force_limits(plan.cell, plan.item)
        rows = np.arange(max(grasp.start, grasp.close - 2), max(grasp.land - 4, grasp.lift + 1))
        self._command, self._carried = plan.command[rows], slice(grasp.lift - rows[0], len(rows))
        self._command[:, HAND] += [plan.at(row).firm for row in rows.tolist()]
        self._start, self._meant = plan.reference.object_pose[rows[0]], to_transform(plan.reference.object_pose[rows])
        self._centres = plan.item.centres(self._meant)

        # The wrist's offset is in the flange's axes, about the object's centre. The script keeps it through the carry.
        angles = self._command[:, ARM]
        to_flange = link_transforms(plan.robot.arm, angles)[:, -1, :3, :3]
        in_base = jacobian(plan.robot.arm, angles, self._centres).mT
        moves = np.concatenate([in_base[..., :3] @ to_flange, in_base[..., 3:] @ to_flange], 2)
        arm = np.maximum.accumulate(wrist_share(grasp, rows - _WRIST_LAG))[:, None, None]
        self._to_arm = arm * np.linalg.solve(moves @ moves.mT + 1e-4 * np.eye(6), moves)
        self._to_hand = finger_share(grasp, rows - _FINGER_LAG)[:, None]

    def scores(self, actions: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """For `actions` (A, J), all in one world: each one's score, and whether it held."""
        world = _WORLDS.draw(1, random, self._robot)
        world = replace(world, mass=world.mass * self.load * world.friction / _USUAL_FRICTION)
        offsets = (actions * self._scale)[:, None]
        changes = np.concatenate([np.matvec(self._to_arm, offsets[..., ARM]), self._to_hand * offsets[..., HAND]], 2)
        commands, worlds = self._robot.clipped(self._command + changes), world[np.zeros(len(actions), dtype=int)]
        scores, held = np.zeros(len(actions)), np.zeros(len(actions), dtype=bool)
        replayer = CpuReplayer(self._model, len(actions))
        for index, played in enumerate(replay(replayer, commands, self._start, worlds, self._ended)):
            frames, meant = to_transform(played.object_pose[self._carried]), self._meant[self._carried]
            apart = np.linalg.norm(self._item.centres(frames) - self._centres[self._carried], axis=1)
            error = np.maximum.accumulate(np.maximum(apart / _LOST[0], turn_angles(frames, meant) / _LOST[1]))
            force = played.forces.max(axis=0) / self._limits
            held[index] = error[-1] < 1 and force.max() < 1 and not played.diverged
            cost = _FORCE_COST * np.clip((force - _FREE_FORCE) / (1 - _FREE_FORCE), 0, 1).sum()
            scores[index] = np.clip(1 - error, 0, 1).mean() - cost + _HELD * held[index]
        self.load = float(np.clip(self.load * _LOAD_STEP ** (2 * held.mean() - 1), *_LOADS))
        return scores, held

    def _ended(self, row: int, poses: np.ndarray) -> np.ndarray:
        meant = self._centres[min(row, len(self._centres) - 1)]
        apart = np.linalg.norm(self._item.centres(to_transform(poses)) - meant, axis=1)
        return (apart > _LOST[0]) | (row >= len(self._centres))
