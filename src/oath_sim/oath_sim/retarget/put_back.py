"""The way back from a task that ends with the object in the hand: set it down where it stood, and withdraw."""

from collections.abc import Iterator

import numpy as np

from oath_sim.geometry import inverse, to_transform
from oath_sim.motion.inverse_kinematics import damped_solution
from oath_sim.motion.limits import CommandLimits, breaches, cell_limits
from oath_sim.reference.reference import GraspRows, Reference
from oath_sim.robot.arm import Arm
from oath_sim.robot.kinematics import link_transforms
from oath_sim.robot.robot import ARM, RobotModel
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.scene.collisions import CollisionChecker
from oath_sim.signals import RATE, interpolate, smoothstep
from oath_sim.verdict.verdict import Leg
from oath_sim.verdict.verification import Verifier, verify_put_back

_SETTLING = RATE // 6  # rows for which the object stands before the grip eases
_MAX_CORRECTION = 0.5  # rad of any arm joint
_SLOWER = (1.0, 1.15, 1.3, 1.6, 2.0, 3.0)  # factors on the time, until the cell's limits are kept


def plan_put_back(verifier: Verifier, grasp: Leg) -> Leg | None:
    """The first way back that verifies, or the nearest safe miss. It runs from `grasp`'s last row to its first."""
    misses, cell = [], verifier.cell
    checker, limits = CollisionChecker(cell), cell_limits(cell)
    for candidate in _candidates(verifier.reference, grasp, robot_of(cell)):
        if _arm_collides(command := _within(candidate, limits), checker, cell):
            continue
        leg = verify_put_back(verifier, grasp, command)
        if leg.verdict.success:
            return leg
        misses += [leg] * (not leg.verdict.hazard)
    return min(misses, key=lambda leg: leg.verdict.final_error, default=None)


def _candidates(reference: Reference, grasp: Leg, robot: RobotModel) -> Iterator[np.ndarray]:
    """The task backwards. The object has shifted in the hand since, and the candidates undo less and less of that."""
    rows, obj = reference.grasps[-1], reference.objects[reference.handled[-1]]
    flange, landing = link_transforms(robot.arm, np.array([grasp.joint_pos[-1], grasp.command[rows.lift]])[:, ARM])[
        :, -1
    ]
    start, held = to_transform(grasp.object_poses[[rows.start, -1], reference.handled[-1]])
    upright = start @ inverse(held) @ flange  # brings the object to exactly the pose in which it was last taken
    lowered = landing.copy()  # only brings its lowest point to the table
    lowered[2, 3] += obj.lowest(start) - obj.lowest(landing @ inverse(flange) @ held)
    for goal, rise, retreat in ((upright, 0, 0), (lowered, 0, 0), (upright, 0.004, 0.1), (lowered, 0.004, 0.1)):
        goal = goal.copy()
        goal[2, 3] += rise
        offset = _arm_offset(robot.arm, grasp.command[rows.lift, ARM], goal)
        if np.abs(offset).max() < _MAX_CORRECTION:
            yield _backwards(robot, rows, grasp.command, offset, retreat)
    for retreat in (0, 0.1):
        yield _backwards(robot, rows, grasp.command, np.zeros_like(offset), retreat)


def _arm_collides(command: np.ndarray, checker: CollisionChecker, cell: Cell) -> bool:
    """With itself or the cell. The arm is judged where it is sent, so that needs no replay, as the fingers do."""
    gap, hand = checker.nearest(command), {link.name for link in robot_of(cell).hand.links}
    return gap.distance < 0 and not {gap.first, gap.second} & hand


def _arm_offset(arm: Arm, angles: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """(6,) the change of `angles` that takes the flange to the nearby transform `goal`."""
    return damped_solution(arm, angles, goal, 10) - angles


def _backwards(
    robot: RobotModel, rows: GraspRows, command: np.ndarray, offset: np.ndarray, retreat: float
) -> np.ndarray:
    """Lower and let go with the arm's `offset`, and retrace the approach in an arc `retreat` metres above it."""
    down = command[: rows.lift - 1 : -1].copy()
    down[:, ARM] += _ramp(len(down)) * offset

    away = command[np.maximum(np.arange(rows.lift, min(rows.close - RATE // 2, rows.start) - 1, -1), rows.start)]
    opened = rows.lift - rows.close
    leaving = np.vstack([np.zeros((opened, 1)), _ramp(len(away) - opened)])
    up = link_transforms(robot.arm, command[rows.close, ARM])[-1]
    up[2, 3] += retreat
    arc = 4 * leaving * (1 - leaving) * _arm_offset(robot.arm, command[rows.close, ARM], up)
    away[:, ARM] += (1 - leaving) * offset + arc
    return robot.clipped(np.vstack([down, np.tile(down[-1], (_SETTLING, 1)), away, command[: rows.start][::-1]]))


def _ramp(rows: int) -> np.ndarray:
    return smoothstep(np.linspace(0, 1, rows))[:, None]


def _within(rows: np.ndarray, limits: CommandLimits) -> np.ndarray:
    known = np.arange(len(rows))
    for factor in _SLOWER:
        slowed = interpolate(np.linspace(0, known[-1], 1 + int(np.ceil(known[-1] * factor))), known, rows)
        if not breaches(slowed, limits):
            break
    return slowed
