"""Recordings with the traits of real motion captures, composed from a lift's reach and grasp."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.spatial.transform import Rotation

from oath_sim.geometry import apply, inverse, to_pose, to_transform, transform
from oath_sim.signals import interpolate, smoothstep

FAR = np.array([0.35, -0.55, -0.45])  # from the object to a hand that hangs beside the table, below its top


class Capture:
    """Appends one deed after the other at 30 Hz. The hand's points are kept in the object's frame."""

    def __init__(self, lift, pivot):
        """`pivot` is the point of the object that it turns about."""
        poses = to_transform(lift.object_pose)
        grasped = int(np.argmax(np.linalg.norm(poses[:, :3, 3] - poses[0, :3, 3], axis=1) > 0.005)) + 1
        reach = apply(inverse(poses[:grasped]), lift.hand_joints[:grasped])
        self._lift, self._pivot, self._reach = lift, np.array(pivot), reach[np.isfinite(reach).all(axis=(1, 2))]
        self.poses, self.hand = [poses[0]], [self._reach[0] + FAR @ poses[0, :3, :3]]
        self._grasp = self._reach

    def _still(self, hands):
        self.hand += list(hands)
        self.poses += self.poses[-1:] * len(hands)
        return self

    def _hand_to(self, points, seconds):
        shares = smoothstep(np.linspace(0, 1, round(seconds * 30) + 1)[1:])[:, None, None]
        return self._still(self.hand[-1] + shares * (points - self.hand[-1]))

    def idle(self, seconds):
        return self._still(self.hand[-1:] * round(seconds * 30))

    def take(self, yaw=0, frames=None):
        """Reach and close, from `yaw` degrees further round the object. `frames` keeps only the last of the reach."""
        turn = Rotation.from_rotvec(yaw * self.poses[-1][2, :3], degrees=True)
        self._grasp = apply(transform(turn.as_matrix(), self._pivot - turn.apply(self._pivot)), self._reach)
        self._grasp = self._grasp[-frames::2] if frames else self._grasp
        return self._hand_to(self._grasp[0], 0.2 if frames else 0.8)._still(self._grasp)

    def carry(self, *waypoints, in_hand=0):
        """Each waypoint is seconds, x, y, z and a rotation vector in degrees. The object turns by `in_hand` degrees."""
        seconds = [-1, 0, *(each[0] for each in waypoints), waypoints[-1][0] + 1]
        values = [np.zeros(6)] * 2 + [each[1:] for each in (*waypoints, waypoints[-1])]
        times = np.arange(1, round(seconds[-2] * 30) + 1) / 30
        shift, turn = np.hsplit(PchipInterpolator(seconds, values)(times), [3])
        turns, pivot = Rotation.from_rotvec(turn, degrees=True), apply(self.poses[-1], self._pivot[None])[0]
        self.poses += list(transform(turns.as_matrix(), pivot + shift - turns.apply(pivot)) @ self.poses[-1])
        points = self.hand[-1]
        axis = (points[12] - points[4]) / np.linalg.norm(points[12] - points[4])
        slips = Rotation.from_rotvec(np.outer(in_hand * np.sin(np.pi * times / times[-1]) ** 2, axis), degrees=True)
        self.hand += list(apply(transform(slips.as_matrix(), points[4] - slips.apply(points[4])), points))
        return self

    def roll(self, *waypoints):
        """As `carry`, but all of the turn is within the fingers."""
        first = len(self.hand)
        self.carry(*waypoints)
        for frame in range(first, len(self.hand)):
            back = self.poses[frame][:3, :3].T @ self.poses[first - 1][:3, :3]
            slip = transform(back, self._pivot - back @ self._pivot)
            self.hand[frame] = apply(slip, self.hand[frame])
        self._grasp = apply(slip, self._grasp)
        return self

    def release(self):
        return self._still(self._grasp[::-1])

    def leave(self):
        return self._hand_to(self._grasp[0] + FAR @ self.poses[-1][:3, :3], 0.8)

    def demonstration(self, fps=120):
        """With a third of a millimetre of noise."""
        poses = np.array(self.poses)
        known, times = np.arange(len(poses)) / 30, np.arange((len(poses) - 1) * fps // 30 + 1) / fps
        rows = to_pose(poses)
        rows[1:, 3:] *= np.cumprod(np.sign(np.sum(rows[1:, 3:] * rows[:-1, 3:], axis=1)))[:, None]
        hand, rows = (interpolate(times, known, each) for each in (apply(poses, np.array(self.hand)), rows))
        random = np.random.default_rng(0)
        rows[:, :3] += random.normal(0, 3e-4, (len(rows), 3))
        rows[:, 3:] /= np.linalg.norm(rows[:, 3:], axis=1, keepdims=True)
        return replace(self._lift, hand_joints=hand + random.normal(0, 3e-4, hand.shape), object_pose=rows, fps=fps)


def many_lifts(capture, count):
    """Three seconds each, with a new grasp every time and hardly a pause."""
    for number in range(count):
        side = 1 - 2 * (number % 2)
        capture.take(yaw=(0, 25, -20)[number % 3], frames=24 if number else None)
        capture.carry((0.8, 0.04 * side, -0.05, 0.22, 15, 0, 0), (1.7, 0.1 * side, 0, 0, 0, 0, 12 * side))
        capture._still(capture._grasp[::-1][:12] if number else capture._grasp[:-25:-2])
    return capture.leave()
