"""Hand retargeting that keeps how the hand's points lie among themselves and around the object."""

from dataclasses import dataclass

import daqp
import numpy as np
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation

from oath_sim.demos.demonstration import BONE_STARTS
from oath_sim.geometry import to_pose, transform
from oath_sim.reference.floating_hand import FloatingHand, Gaps
from oath_sim.robot.description import HAND, JOINT_RANGE

OBJECT_SAMPLES = 50
TABLE_CLEARANCE = 0.002  # metres
_FOREARM_CLEARANCE = 0.012
_FINGER_CLEARANCE = 0.001
_EDGE_FALLOFF = 30.0  # per metre
_PALM = [0, 1, 5, 9, 13, 17]
_BONES = np.eye(21)[1:] - np.eye(21)[BONE_STARTS]  # (20, 21): keypoints to bone vectors

# The joints' ranges, without bending fingers backward as no person does, and with room left for a residual.
_RANGE = JOINT_RANGE[HAND] + [0.03, -0.03]
_RANGE[2::4, 0] = _RANGE[3::4, 0] = -0.15
_RANGE[2:4, 0] = -0.5
_RANGE[4::4, 0] = -0.6
# What one step may do, and what it costs beside a squared metre of keypoint error.
_MAX_STEP = np.array([0.008] * 3 + [0.1] * 3 + [0.2] * 20)
_STEP_COST = np.array([0.2] * 3 + [2e-3] * 3 + [1.5e-4] * 20)
# Keypoints also keep their places, since the mesh alone hardly anchors a hand that is far from the object.
_ANCHOR = np.diag([0.02] + [0.03, 0.05, 0.1, 0.4] * 5)


@dataclass(frozen=True, eq=False)
class Goal:
    """A quadratic cost on the 21 keypoints."""

    points: np.ndarray  # (21, 3)
    weights: np.ndarray  # (21, 21) on their displacements from `points`


def laplacian_goal(points: np.ndarray, object_samples: np.ndarray) -> Goal:
    """Keep the Laplacian coordinates of a Delaunay mesh over the hand's points and the object's."""
    vertices = np.vstack([points, object_samples])
    cells = Delaunay(vertices, qhull_options="QJ").simplices
    linked = np.zeros((len(vertices), len(vertices)), dtype=bool)
    linked[cells[:, :, None], cells[:, None, :]] = True
    np.fill_diagonal(linked, False)
    edges = linked * np.exp(-_EDGE_FALLOFF * np.linalg.norm(vertices[:, None] - vertices, axis=2))
    laplacian = np.eye(len(vertices)) - edges / edges.sum(axis=1, keepdims=True)
    moving = laplacian[:, :21]  # the object's vertices stay where they are
    return Goal(points, moving.T @ moving + _ANCHOR)


def warm_start(hand: FloatingHand, points: np.ndarray) -> None:
    """Lay the palm on the person's, and give each bone the direction of theirs."""
    hand.set(np.array([0, 0, 0, 1, 0, 0, 0] + [0.3, 0.0, 0.3, 0.2] * 5, dtype=float))
    own, theirs = hand.keypoints()[_PALM], points[_PALM]
    turn = Rotation.align_vectors(theirs - theirs.mean(axis=0), own - own.mean(axis=0))[0]
    pose = to_pose(transform(turn.as_matrix(), theirs.mean(axis=0) - turn.apply(own.mean(axis=0))))
    hand.set(np.concatenate([pose, hand.posture[7:]]))

    bones = _BONES @ points
    bones *= np.linalg.norm(_BONES @ hand.keypoints(), axis=1, keepdims=True) / np.linalg.norm(bones, axis=1)[:, None]
    target = np.vstack([points[:1], np.zeros((20, 3))])
    for bone, start in enumerate(BONE_STARTS):
        target[bone + 1] = target[start] + bones[bone]
    for _ in range(8):
        _solve(hand, *_linearize(hand, Goal(target, _BONES.T @ _BONES + 0.01 * np.eye(21))), None, np.zeros(0))


def improve(
    hand: FloatingHand,
    goal: Goal,
    clearance: float = 0.0,
    pull: np.ndarray | None = None,
    damping: float = 1.0,
    table_clearance: float = TABLE_CLEARANCE,
) -> None:
    """One QP step toward `goal`, within the joint limits and `clearance` metres from the object.

    `pull` (16,) weighs the squared gap of each slot that should touch. `damping` scales the cost of moving, which
    is what smooths one frame into the next.
    """
    hessian, slope = _linearize(hand, goal, damping)
    gaps = hand.gaps()
    if pull is not None:
        nearest = hand.nearest(gaps)
        rows, weights = nearest[nearest >= 0], pull[nearest >= 0]
        hessian += gaps.gradient[rows].T * weights @ gaps.gradient[rows]
        slope += gaps.gradient[rows].T @ (weights * gaps.distance[rows])
    least = np.where(gaps.to_object, clearance, np.where(gaps.to_table, table_clearance, _FINGER_CLEARANCE))
    least[gaps.body == hand.forearm] = _FOREARM_CLEARANCE
    _solve(hand, hessian, slope, gaps, least)


def _linearize(hand: FloatingHand, goal: Goal, damping: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    keypoints = hand.keypoints()
    jacobian = hand.keypoint_jacobian(keypoints)
    weighted = (goal.weights @ jacobian.reshape(21, -1)).reshape(63, 26)
    hessian = weighted.T @ jacobian.reshape(63, 26) + np.diag(damping * _STEP_COST)
    return hessian, weighted.T @ (keypoints - goal.points).ravel()


def _solve(hand: FloatingHand, hessian: np.ndarray, slope: np.ndarray, gaps: Gaps | None, least: np.ndarray) -> None:
    joints = hand.posture[7:]
    lower, upper = -_MAX_STEP, _MAX_STEP.copy()
    lower[6:], upper[6:] = np.clip((_RANGE - joints[:, None]).T, lower[6:], upper[6:])
    rows, needed = np.zeros((0, 26)), np.zeros(0)
    if gaps is not None:
        near = gaps.distance < least + 0.012
        # A deep penetration is left over several steps, as its normal is only a local guide.
        rows, needed = gaps.gradient[near], np.minimum(least - gaps.distance, 0.006)[near]
    # The gaps are soft constraints, so that a finger caught between two others still gives a step.
    # Millimetres suit the solver's tolerances.
    sense = np.concatenate([np.zeros(26), np.full(len(rows), 8)]).astype(np.intc)
    upper, lower = np.concatenate([1e3 * upper, np.full(len(rows), 1e30)]), 1e3 * np.concatenate([lower, needed])
    step, _, status, _ = daqp.solve(
        hessian, 1e3 * slope, np.ascontiguousarray(rows), upper, lower, sense, rho_soft=2e-3
    )
    if status > 0:
        hand.move(step / 1e3)
