"""The learned part of feedback: what it sees, what it may add to the script, and its network in NumPy."""

from collections import deque
from pathlib import Path

import numpy as np
from numpy.linalg import inv

from oath_sim.control.estimate import Estimate, difference
from oath_sim.control.grasp_inputs import finger_share, grasp_terms, wrist_share
from oath_sim.control.plan import Plan, Planned
from oath_sim.control.script import Script
from oath_sim.control.settings import Authority
from oath_sim.control.weights import (
    FIRST_ROBOT,
    MOST_INPUT,
    NORMALIZER_EPSILON,
    Layout,
    Weights,
    check_layout,
    check_robot,
    damage_reported,
    read_weights,
)
from oath_sim.control.wrist import Easing
from oath_sim.errors import InputError
from oath_sim.reference.reference import RATE
from oath_sim.robot.robot import HAND, Robot
from oath_sim.scene.cell import Cell
from oath_sim.verdict.rule import force_limits

SHIPPED = Path(__file__).with_name("feedback.safetensors")
_HISTORY = (0, 3, 9)  # steps ago
_RESPONSE = 0.3  # the share of a change of the fingers' action that one step passes on


class Residual:
    """Vectors are in the flange's axes, so that a grasp looks the same wherever it is placed."""

    def __init__(self, plan: Plan, script: Script, estimate: Estimate, authority: Authority) -> None:
        self._plan, self._script, self._estimate, self._authority = plan, script, estimate, authority
        self.action, self._wrist = np.zeros(plan.robot.size), Easing()
        self._fingers = np.zeros_like(self.action[HAND])
        self._scale = authority.scales(plan.robot.size)
        self._grasps = {grasp.rows: grasp_terms(plan, grasp.rows) for grasp in plan.grasps}
        self._slips = deque([np.zeros(6)] * (max(_HISTORY) + 1), maxlen=max(_HISTORY) + 1)
        start = plan.at(0)
        self.sense(start.command, np.zeros_like(start.command), start.command, start)

    @property
    def due(self) -> bool:
        """Whether it decides in this step. It does not until a pose has come."""
        return self._script.clock.steps % self._authority.period == 0 and self._estimate.age < np.inf

    @property
    def layout(self) -> Layout:
        return tuple((name, np.size(values)) for name, values in self._terms().items())

    def sense(self, joint_pos: np.ndarray, joint_vel: np.ndarray, targets: np.ndarray, planned: Planned) -> None:
        self._hand, self._planned = (joint_pos[HAND], joint_vel[HAND], targets[HAND]), planned
        self._slips.appendleft(self._script.slip)

    def inputs(self) -> np.ndarray:
        return np.concatenate([np.ravel(values) for values in self._terms().values()])

    def decide(self, action: np.ndarray) -> None:
        self.action = np.clip(np.nan_to_num(action), -self._authority.limit, self._authority.limit)

    def offsets(self, planned: Planned) -> tuple[np.ndarray, np.ndarray]:
        """A correction (6,) of the wrist and offsets (H,) of the fingers."""
        rows, row, scaled = self._script.clock.grasp.rows, np.array(self._script.clock.row), self.action * self._scale
        self._fingers = self._fingers + _RESPONSE * (finger_share(rows, row) * scaled[HAND] - self._fingers)
        twist = wrist_share(rows, row) * scaled[:6].reshape(2, 3) @ planned.flange[:3, :3].T @ planned.object[:3, :3]
        return self._wrist.follow(twist.ravel()), self._fingers

    def _terms(self) -> dict[str, np.ndarray]:
        plan, script, estimate, planned = self._plan, self._script, self._estimate, self._planned
        (angles, speeds, targets), rows, row = self._hand, script.clock.grasp.rows, script.clock.row
        meant = inv(planned.flange) @ planned.object
        held, events = (
            estimate.held.frame if estimate.held.count else meant,
            np.array([rows.close, rows.lift, rows.land]),
        )
        return {
            **self._grasps[rows],
            "joint_position": angles,
            "joint_velocity": speeds,
            "deflection": angles - planned.touching,
            "effort": np.clip(plan.cell.servos.hand_kp * (targets - angles) / plan.hand_torque, -1, 1),
            "object_error": difference(held, meant),
            "slip_history": np.array([self._slips[steps] for steps in _HISTORY]),
            "correction": script.wrist.correction.reshape(2, 3) @ meant[:3, :3].T,
            "gravity": -np.array([planned.flange[2, :3], plan.at(min(row + RATE / 2, plan.last)).flange[2, :3]]),
            "phase": np.clip((row - events) / RATE, -1, 1),
            "state": np.array([min(plan.lowest(planned.object), 0.1), script.tightness, min(estimate.age, 10)]),
            "previous_action": self.action,
        }


class ResidualPolicy:
    def __init__(self, weights: Weights, source: str) -> None:
        self.robot, self._layout, self._source = weights.robot, weights.layout, source
        if not weights.recipe.get("feedback"):
            raise InputError(source, "is a policy for planning; feedback takes one from a recipe with `feedback`")
        arrays = {name: value.astype(float) for name, value in weights.arrays.items() if name.startswith("actor.")}
        if not all(np.isfinite(value).all() for value in arrays.values()):
            raise InputError(source, "has weights that are not finite")
        with damage_reported(source):
            self.authority = Authority.parse(weights.recipe["feedback"]["authority"], source)
            self._mean, std = (arrays[f"actor.obs_normalizer.{name}"].ravel() for name in ("_mean", "_std"))
            self._std = std + NORMALIZER_EPSILON
            names = (f"actor.mlp.layers.{2 * index}" for index in range(len(weights.recipe["hidden"]) + 1))
            self._layers = [(arrays[f"{name}.weight"], arrays[f"{name}.bias"]) for name in names]
            self(np.zeros(sum(width for _, width in self._layout))).reshape(dict(self._layout)["previous_action"])

    def check(self, robot: Robot, layout: Layout) -> None:
        check_robot(self._source, self.robot, robot.name)
        check_layout(self._source, self._layout, layout)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        values = np.clip((inputs - self._mean) / self._std, -MOST_INPUT, MOST_INPUT)
        for weight, bias in self._layers[:-1]:
            values = weight @ values + bias
            values = np.where(values > 0, values, np.expm1(np.minimum(values, 0)))
        return self._layers[-1][0] @ values + self._layers[-1][1]


def shipped_suits(plan: Plan) -> bool:
    """It has met only the default robot, servos and limits of force, and nothing verifies what it adds in a run."""
    usual = Cell()
    same = plan.robot.name == FIRST_ROBOT and plan.cell.servos == usual.servos
    return bool(same and (force_limits(plan.cell, plan.item) >= [usual.forces.table, usual.forces.object]).all())


def load_residual(path: str | Path | None = None) -> ResidualPolicy:
    """The policy in `path`; with None or the word "shipped", the shipped one."""
    path = SHIPPED if path is None or path == "shipped" else Path(path)
    return ResidualPolicy(read_weights(path), str(path))
