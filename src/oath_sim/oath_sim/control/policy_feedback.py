"""The policy in closed loop with a tracker: its reaction to how a run departs from the verified replay.

It decides twice, on what is measured and on what the replay had at that row. The difference of the two is added to the
trajectory's commands. So a rollout gets the policy's own commands, and any trajectory stays as verified while all goes
as planned.
"""

from dataclasses import replace

import mujoco
import numpy as np
from numpy.linalg import inv

from oath_sim.control.commander import Commander
from oath_sim.control.nominal import NominalTrajectory
from oath_sim.control.policy import Policy
from oath_sim.control.pose_filter import ObjectPoseFilter
from oath_sim.control.reference_table import reference_rows
from oath_sim.physics.simulator import FIELDS, State, read_state
from oath_sim.scene.index import SceneIndex
from oath_sim.scene.world import verification_model
from oath_sim.signals import RATE, interpolate, rows_at

_BOTH = np.arange(2)
_LAG = 6  # rows by which the filtered pose in the hand trails the true one


class PolicyFeedback:
    def __init__(self, plan: NominalTrajectory, policy: Policy) -> None:
        policy.weights.check_robot(plan.robot)
        self._plan, self._policy, self._model = plan, policy, verification_model(plan.cell, plan.reference.item)
        table = reference_rows(plan.reference, plan.model, plan.cell, policy.inputs, policy.actions)
        self._commander = Commander(len(_BOTH), table, plan.cell, policy.inputs, policy.actions)
        self._velocity = np.gradient(plan.joint_pos, axis=0) * RATE
        self._index, self._data = SceneIndex(self._model), mujoco.MjData(self._model)
        self.restart(0)
        policy.check_inputs(self._commander.context(self._state(plan.joint_pos[[0, 0]], self._velocity[:2], np.eye(4))))

    def restart(self, row: int) -> None:
        """With no residual."""
        self._commander.start(_BOTH, np.full(len(_BOTH), row))
        self._rows, self._reaction = np.array([row - 1, row]), np.zeros((2, self._plan.robot.size))

    def reaction(
        self, row: float, before: float, joint_pos: np.ndarray, joint_vel: np.ndarray, estimate: ObjectPoseFilter
    ) -> np.ndarray:
        """(J,) to add to the command of `row`, from the joints as measured at the row `before`.

        The arm's angles are without the script's correction, so the policy sees the task where it was planned.
        """
        commander = self._commander
        while row > (decided := int(commander.row[0])):
            action = np.zeros_like(commander.residual)
            if commander.table.gate[decided, 0]:
                action = self._policy(commander.context(self._seen(before, joint_pos, joint_vel, estimate)))
            measured, replayed = commander.advance(action, stride := commander.table.stride[decided])
            self._rows, self._reaction = decided + np.arange(stride + 1), measured - replayed
        return interpolate(np.array([row]), self._rows, self._reaction)[0]

    def _seen(self, row: float, joint_pos: np.ndarray, joint_vel: np.ndarray, estimate: ObjectPoseFilter) -> State:
        plan, whole = self._plan, int(row)
        grasp = plan.grasps[plan.reference.grasp_at[whole]]
        replayed = [rows_at(each, np.array([row]))[0] for each in (plan.joint_pos, self._velocity)]
        joints, speeds = np.array([joint_pos, replayed[0]]), np.array([joint_vel, replayed[1]])
        flanges, earlier = plan.flange(joints), max(whole - _LAG, 0)
        if row <= grasp.rows.lift:  # the script has met the object, which the tracker shows too late to see it pushed
            frames = np.array([plan.played[earlier, grasp.handled]] * 2)
        else:
            held = inv(plan.flange(plan.joint_pos[earlier])) @ plan.played[earlier, grasp.handled]
            frames = flanges @ np.array([estimate.held.frame if estimate.held.count else held, held])
        aim = plan.aims[grasp.handled]
        frames = aim.to_base @ frames
        frames[:, :3, 3] -= frames[:, :3, :3] @ aim.obj.centre
        return replace(self._state(joints, speeds, frames), object_twist=plan.twist(whole, grasp.handled)[[0, 0]])

    def _state(self, joint_pos: np.ndarray, joint_vel: np.ndarray, frames: np.ndarray) -> State:
        """By forward kinematics, with the mesh at those `frames` (2, 4, 4) in the base frame."""
        model, data, fields = self._model, self._data, []
        for angles in joint_pos:
            data.qpos[self._index.hinges] = self._plan.robot.coupling.angles(angles)
            mujoco.mj_kinematics(model, data)
            fields.append([getattr(data, name).copy() for name in FIELDS])
        stacked = [np.array(each) for each in zip(*fields, strict=True)]
        state = read_state(model, self._plan.robot.hand, stacked, np.zeros(3), np.zeros(len(_BOTH), dtype=bool))
        frames = np.broadcast_to(frames, (len(_BOTH), 4, 4))
        return replace(state, joint_vel=joint_vel, object_position=frames[:, :3, 3], object_rotation=frames[:, :3, :3])
