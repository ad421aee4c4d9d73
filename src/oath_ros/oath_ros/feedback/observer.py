"""A data set's observations on the robot: from its joints, and from a tracker's filtered poses."""

import numpy as np

from oath_ros.feedback.closed_loop import Measurement
from oath_sim.control.aim import WristAim
from oath_sim.control.pose_filter import ENOUGH_POSES, ObjectPoseFilter
from oath_sim.control.rotations import difference, heading_of, lengths, moved
from oath_sim.datasets.features import Features, signed
from oath_sim.formats.trajectory import Trajectory
from oath_sim.scene.cell import robot_of
from oath_sim.scene.touch import TouchSensor
from oath_sim.scene.world import verification_model
from oath_sim.verdict.targets import targets_of

_TRACKER_ERROR = np.array([0.009, np.radians(5)])  # in the height and the tilt of an object that rests


class Observer:
    """A resting object is where the mean of its poses seats it, and a carried one where the hand now has it."""

    def __init__(self, trajectory: Trajectory) -> None:
        self._reference = reference = trajectory.reference
        robot, model = robot_of(trajectory.cell), verification_model(trajectory.cell, *reference.objects)
        self._features = Features(robot.joint_names, robot.hand.slots, len(reference.objects), filmed=False)
        self._touch = TouchSensor(model, robot.hand, reference.handled)
        self._aims = [WristAim(obj, trajectory.cell, model) for obj in reference.objects]
        self._estimates = [ObjectPoseFilter(aim.from_base, aim.obj.centre) for aim in self._aims]
        self._carried, self._in_hand = targets_of(reference).carried, np.zeros(len(self._aims), dtype=bool)
        self.flange = self._aims[0].flange
        self._replayed = trajectory.grasp.object_poses
        self.poses = self._replayed[0].copy()  # (K, 7) with no jump in a quaternion's sign
        self._goals = signed(reference.object_poses, self.poses)[-1]

    def update(self, measurement: Measurement, joint_pos: np.ndarray, row: int) -> None:
        """To when the robot will be at `joint_pos`."""
        grasp, flange = self._reference.grasps[self._reference.grasp_at[row]], self.flange(measurement.position)
        in_hand, poses = self._carried[row] & (grasp.lift <= row <= grasp.land), self.poses.copy()
        for number, (aim, estimate) in enumerate(zip(self._aims, self._estimates, strict=True)):
            if self._in_hand[number] and not in_hand[number]:
                estimate.forget()
            estimate.update(flange, measurement.believed[number], measurement.delays[number])
            if in_hand[number] and estimate.held.count:
                poses[number] = aim.pose(self.flange(joint_pos) @ estimate.held.frame)
            elif estimate.resting.count:
                rest = aim.frames(self._replayed[grasp.start if row <= grasp.land else grasp.end, number])
                seated = _seated(estimate.resting.frame, rest)
                poses[number] = aim.pose(estimate.resting.frame if seated is None else seated)
                if seated is not None and not estimate.calibrated and estimate.resting.count >= ENOUGH_POSES:
                    estimate.calibrate(rest[2, 3])
        self._in_hand, self.poses = in_hand, signed(poses[None], self.poses)[0]

    def observation(self, joint_pos: np.ndarray, forces: np.ndarray | None) -> dict[str, np.ndarray]:
        """`forces` are NaN on a robot that does not measure them."""
        contacts = self._touch(joint_pos, self.poses)
        forces = np.full(2, np.nan) if forces is None else forces
        return self._features.values(joint_pos, self.poses, self._goals, contacts, forces)


def _seated(seen: np.ndarray, rest: np.ndarray) -> np.ndarray | None:
    """The frame `seen` with the height and tilt of `rest`, unless those differ by more than a tracker errs.

    In a data set they never vary, so a policy may answer to the least error there with any motion.
    """
    heading = heading_of(seen[:3, :3] @ rest[:3, :3].T)
    seated = moved(rest, np.r_[(seen - rest)[:2, 3], 0, 0, 0, heading])
    return seated if (lengths(difference(seen, seated)) < _TRACKER_ERROR).all() else None
