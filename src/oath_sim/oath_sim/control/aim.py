"""The one way to aim the wrist: task-space corrections that meet the object where it lies, and bring it to its plan.

A correction is a twist (6,) in the planned object's axes: a shift, and a turn about its centre of mass. In those axes
neither a misplaced object nor one that has slipped in the hand needs a correction that changes. The controller takes
corrections from its tracker, and `replay_aim` from a replay.
"""

import mujoco
import numpy as np
from numpy.linalg import inv
from scipy.spatial.transform import Rotation

from oath_sim.control.rotations import difference, heading_of, lengths, limited, moved, turn_matrix, turn_of
from oath_sim.geometry import apply, inverse, to_transform, transform
from oath_sim.reference.reference import GraspRows
from oath_sim.robot.kinematics import link_transforms
from oath_sim.robot.mujoco_links import bounding_balls
from oath_sim.robot.robot import ARM
from oath_sim.scene.bodies import GeomKind
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.scene.index import SceneIndex
from oath_sim.scene.objects.rigid_object import RigidObject

MOST_CORRECTION = np.array([0.08, np.radians(40)])  # metres and radians
FAR = np.array([0.12, np.radians(75)])  # from the plan: such an object is lost, or the tracker is
_FLOOR = 0.004  # metres that the hand keeps from the table, unless the plan has it nearer
_WRIST_ROOM = 0.004  # metres more for the arm's wrist
_ABOVE = 0.001  # metres. A palm that pressed the object onto the table by as much would pass the limit of force
_TILT_SHARES = (1.0, 0.8, 0.6, 0.4, 0.2, 0.0)


class WristAim:
    """Computes corrections of the wrist for one object and cell.

    Frames (4, 4) are in the table's frame, and the object's have their origin at its centre of mass.
    """

    def __init__(self, obj: RigidObject, cell: Cell, model: mujoco.MjModel) -> None:
        self.obj, self.cell, self.robot, self.model = obj, cell, robot_of(cell), model
        self.to_base = to_transform(cell.calibration.table)
        self.from_base = inverse(self.to_base)
        self._hull = np.array(obj.hull.vertices) - obj.centre

    def frames(self, poses: np.ndarray) -> np.ndarray:
        """The object's, for poses (..., 7) of its mesh in the base frame."""
        frames = self.from_base @ to_transform(poses)
        frames[..., :3, 3] = self.obj.centres(frames)
        return frames

    def pose(self, frame: np.ndarray) -> np.ndarray:
        """The inverse of `frames`."""
        frame, quat = self.to_base @ frame, np.empty(4)
        mujoco.mju_mat2Quat(quat, frame[:3, :3].ravel())
        return np.concatenate([frame[:3, 3] - frame[:3, :3] @ self.obj.centre, quat])

    def flange(self, joint_pos: np.ndarray) -> np.ndarray:
        return self.from_base @ link_transforms(self.robot.arm, joint_pos[..., ARM])[..., -1, :, :]

    def lowest(self, frame: np.ndarray) -> float:
        """The height of the object's lowest point."""
        return float((self._hull @ frame[2, :3]).min() + frame[2, 3])

    def outline(self, joint_pos: np.ndarray, grasp: GraspRows) -> np.ndarray:
        """(P, 4) balls with their radii, in the flange's frame: around the wrist and the gripping and opened hand."""
        model, data, wrist = self.model, mujoco.MjData(self.model), self.robot.arm.wrist
        balls = [np.column_stack([wrist, np.full(len(wrist), _WRIST_ROOM)])]
        for angles in joint_pos[[grasp.land, grasp.opened or grasp.land]]:
            data.qpos[SceneIndex(model).hinges] = self.robot.coupling.angles(angles)
            mujoco.mj_kinematics(model, data)
            balls.append(hand := bounding_balls(model, data, np.flatnonzero(model.geom_contype == GeomKind.HAND)))
            hand[:, :3] = apply(inverse(self.to_base @ self.flange(angles)), hand[:, :3])
        return np.vstack(balls)

    def carrying(
        self, meant: np.ndarray, flange: np.ndarray, held: np.ndarray, outline: np.ndarray, slack: float
    ) -> np.ndarray | None:
        """For an object at the frame `held` of the `flange`, which may stay turned by `slack` rad from the `meant` one.

        Its tilt is undone only as far as that keeps the hand's `outline` off the table. The table rights the rest.
        """
        carried = flange @ held
        error = difference(meant, carried)
        if (lengths(error) > FAR * [1, 2]).any():
            return None
        turn = limited(error - limited(error, np.array([np.inf, slack])), MOST_CORRECTION)[3:]
        balls, radii = outline[:, :3] @ flange[:3, :3].T + flange[:3, 3], outline[:, 3]
        floor, height = np.minimum(balls[:, 2] - radii, _FLOOR) + radii, self.lowest(meant)
        goal, levers = meant.copy(), balls - carried[:3, 3]
        for share in _TILT_SHARES:
            rotation = turn_matrix(turn * [share, share, 1])
            goal[:3, :3], goal[2, 3] = rotation @ carried[:3, :3], meant[2, 3]
            goal[2, 3] += height + _ABOVE - self.lowest(goal)
            if (sunk := (floor - levers @ rotation[2] - goal[2, 3]).max()) <= _ABOVE:
                break
        goal[2, 3] += max(sunk, 0.0)
        return _correction(goal @ inv(carried), meant)

    def corrected(self, meant: np.ndarray, flanges: np.ndarray, corrections: np.ndarray) -> np.ndarray:
        """The `flanges` (..., 4, 4) in the base frame, after `corrections` (..., 6) about the `meant` object."""
        moves = transform(Rotation.from_rotvec(corrections[..., 3:]).as_matrix(), corrections[..., :3])
        return self.to_base @ meant @ moves @ inv(meant) @ flanges


def approach_correction(
    rest: np.ndarray, seen: np.ndarray, meant: np.ndarray, deeper: np.ndarray | None = None
) -> np.ndarray | None:
    """The twist from a resting frame to the `seen` one. The object lies on the table, so only x, y and yaw count.

    `deeper` (3,) shifts the hand against the object first.
    """
    twist = np.array([*(seen - rest)[:2, 3], 0, 0, 0, heading_of(seen[:3, :3] @ rest[:3, :3].T)])
    if (lengths(twist) > FAR).any():
        return None
    shift = np.eye(4) if deeper is None else transform(np.eye(3), deeper)
    return _correction(moved(rest, twist) @ inv(rest) @ shift, meant)


def scaled_correction(correction: np.ndarray, share: float, held: bool) -> np.ndarray:
    """As `share` falls from 1 to 0, first the turn goes and then the shift. A `held` object's centre stays put."""
    if share >= 1:
        return correction
    turn = correction[3:] * max(2 * share - 1, 0)
    shift = turn_matrix(turn - correction[3:]) @ correction[:3] if held else correction[:3]
    return np.concatenate([shift * min(2 * share, 1), turn])


def reexpressed(correction: np.ndarray, frame: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The same move of the wrist as `correction` about `frame`, as a twist about the `other` frame."""
    if np.array_equal(frame, other):
        return correction
    return _correction(frame @ moved(np.eye(4), correction) @ inv(frame), other)


def _correction(move: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """The rigid `move` (4, 4) as a twist in the axes of `frame`."""
    own = inv(frame) @ move @ frame
    return np.concatenate([own[:3, 3], turn_of(own[:3, :3])])
