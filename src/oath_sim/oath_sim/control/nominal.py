"""The nominal trajectory that the controller corrects, at any fractional row. Frames are in the table's frame."""

from dataclasses import dataclass

import numpy as np

from oath_sim.control.aim import WristAim
from oath_sim.control.clearance import ClearanceCheck
from oath_sim.control.playable import rate_limited
from oath_sim.control.rotations import difference, lengths, matrix_of
from oath_sim.control.squeeze import firmer_grips, squeeze_offsets
from oath_sim.formats.trajectory import Trajectory
from oath_sim.formats.trajectory_file import check_rate
from oath_sim.geometry import continuous_quats, inverse, to_pose
from oath_sim.reference.reference import GraspRows, Reference
from oath_sim.robot.robot import HAND
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.scene.objects.rigid_object import labels_of
from oath_sim.scene.world import verification_model
from oath_sim.signals import RATE
from oath_sim.verdict.targets import targets_of
from oath_sim.verdict.verdict import Leg

_AIMED = 0.04  # metres from the reference within which a later grasp was aimed at where the replay left the object
_CATMULL_ROM = np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2


@dataclass(frozen=True, eq=False)
class SetPoint:
    """The nominal command, grips and frames at one row."""

    command: np.ndarray  # (J,)
    firm: np.ndarray  # (H,) to add to it, for a grip that holds an object that is slicker and heavier than planned
    tight: np.ndarray  # (H,) to add instead once the object slips
    fingers: np.ndarray  # (H,) where they were in the verified replay
    objects: np.ndarray  # (K, 4, 4) each with its origin at the centre of mass
    flange: np.ndarray  # (4, 4) as commanded
    handled: int  # the number of the object about which a correction is taken
    aim: WristAim  # that object's

    @property
    def object(self) -> np.ndarray:
        return self.objects[self.handled]


@dataclass(frozen=True, eq=False)
class NominalGrasp:
    rows: GraspRows
    handled: int  # the number of the object that it takes
    rest: np.ndarray  # (4, 4) of that object, where the commands take it
    outline: np.ndarray  # (P, 4) balls around the gripping and the opened hand, in the flange's frame, with their radii
    lever: np.ndarray  # (3,) from the middle of the contacts to the centre of mass, in the object's axes
    slip: np.ndarray  # (L, 2) the most metres and rad that it has moved in the hand by each row of the replay's carry


class NominalTrajectory:
    """A trajectory's commands and object frames as a Catmull-Rom spline. Any number of controllers may share one."""

    def __init__(self, reference: Reference, cell: Cell, leg: Leg | None = None) -> None:
        """Without a verified `leg` it is the squeezed reference, to be played at exactly one row a step."""
        self.reference, self.cell, self.robot = reference, cell, robot_of(cell)
        self.labels, self.last = labels_of(reference.objects), len(reference) - 1
        allowed = min(2 * reference.duration, reference.recording.allowed_duration if reference.recording else np.inf)
        self.most_steps = max(self.last, int(allowed * RATE) - 1) if leg else self.last

        self.model = verification_model(self.cell)
        self.aims = [WristAim(obj, cell, self.model) for obj in reference.objects]
        squeeze, known = squeeze_offsets(reference, self.model, cell), leg or reference
        self.command = (
            leg.command if leg else rate_limited(self.robot.clipped(reference.joint_pos + squeeze), self.robot)
        )
        meant, played = self.frames(reference.object_poses), self.frames(known.object_poses)
        self.joint_pos, self.played = known.joint_pos, played  # (N, J) and (N, K, 4, 4) of the verified replay
        poses, grips = to_pose(meant), firmer_grips(reference, self.model, cell, self.command, squeeze)
        poses[..., 3:] = continuous_quats(poses[..., 3:])
        columns = [self.command, *grips, known.joint_pos[:, HAND], poses.reshape(len(poses), -1)]
        ends = np.cumsum([0, *(column.shape[1] for column in columns)])
        self._columns = [slice(*ends[index : index + 2]) for index in range(len(columns))]
        self._table = np.pad(np.hstack(columns), [(1, 2), (0, 0)], mode="edge")
        self.guard, self.targets = ClearanceCheck(self.cell, reference), targets_of(reference)
        self._handled = reference.handled_at
        aimed = np.linalg.norm((played - meant)[..., :3, 3], axis=-1) < _AIMED
        self.grasps = [
            NominalGrasp(
                rows,
                number,
                (played if aimed[rows.start, number] else meant)[rows.start, number],
                self.aims[number].outline(known.joint_pos, rows),
                self._lever(rows, number),
                self._slip(rows, number),
            )
            for rows, number in zip(reference.grasps, reference.handled, strict=True)
        ]

    def _lever(self, rows: GraspRows, number: int) -> np.ndarray:
        contacts = self.reference.contacts[rows.lift]
        levers = self.aims[number].obj.centre - contacts.object_point[contacts.flag]
        return levers.sum(axis=0) / max(len(levers), 1)

    def _slip(self, rows: GraspRows, number: int) -> np.ndarray:
        carry = slice(rows.lift, rows.land + 1)
        held = inverse(self.flange(self.joint_pos[carry])) @ self.played[carry, number]
        return np.maximum.accumulate([lengths(difference(each, held[0])) for each in held])

    def twist(self, row: int, number: int) -> np.ndarray:
        """(1, 6) that object's velocity in the replay, in the base frame, and its spin in its own axes."""
        before, now = self.played[[max(row - 1, 0), row], number]
        shift, turn = RATE * difference(now, before).reshape(2, 3)
        return np.concatenate([self.aims[number].to_base[:3, :3] @ shift, turn @ now[:3, :3]])[None]

    def frames(self, poses: np.ndarray) -> np.ndarray:
        """The objects' (..., K, 4, 4), for poses (..., K, 7) of their meshes in the base frame."""
        return np.stack([aim.frames(poses[..., number, :]) for number, aim in enumerate(self.aims)], axis=-3)

    def poses(self, frames: np.ndarray) -> np.ndarray:
        """(K, 7) for `frames` (K, 4, 4)."""
        return np.array([aim.pose(frame) for aim, frame in zip(self.aims, frames, strict=True)])

    def flange(self, joint_pos: np.ndarray) -> np.ndarray:
        return self.aims[0].flange(joint_pos)

    def at(self, row: float, handled: int | None = None) -> SetPoint:
        """Between rows it is cubic, since the corners of a straight line would count as acceleration.

        The `handled` object is by default that of the row's grasp. A transit goes with the grasp before it.
        """
        whole, part = divmod(row, 1.0)
        values = np.array([1, part, part**2, part**3]) @ _CATMULL_ROM @ self._table[int(whole) : int(whole) + 4]
        command, firm, tight, fingers, poses = (values[column] for column in self._columns)
        frames = np.tile(np.eye(4), (len(self.aims), 1, 1))
        for frame, pose in zip(frames, poses.reshape(-1, 7), strict=True):
            frame[:3, :3], frame[:3, 3] = matrix_of(pose[3:]), pose[:3]
        handled = int(self._handled[int(whole)]) if handled is None else handled
        return SetPoint(command, firm, tight, fingers, frames, self.flange(command), handled, self.aims[handled])


def nominal_trajectory(trajectory: Trajectory) -> NominalTrajectory:
    check_rate(trajectory, trajectory.reference.name)
    return NominalTrajectory(trajectory.reference, trajectory.cell, trajectory.grasp)
