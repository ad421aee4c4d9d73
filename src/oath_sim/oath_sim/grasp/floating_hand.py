"""The hand without its arm beside the resting object: keypoints, gaps and their Jacobians.

A posture is the pose of the hand's root in the table's frame, then its H driven joints. A step is a translation and a
rotation vector about the palm's centre, both in the table's axes, then the joints.
"""

from copy import copy
from dataclasses import dataclass
from functools import lru_cache

import mujoco
import numpy as np

from oath_sim.geometry import apply, cross, inverse, to_pose, to_transform
from oath_sim.grasp.surroundings import BARE_TABLE, Surroundings
from oath_sim.robot.links import Rod
from oath_sim.scene.bodies import GeomKind, add_hand
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.scene.index import OBJECT
from oath_sim.scene.objects.rigid_object import RigidObject
from oath_sim.scene.world import add_fixed_objects, add_object, add_table, empty_spec

SIGHT = 0.03  # metres within which gaps to the object and the table are seen
_FOREARM = "the arm's wrist"  # a body's name that no hand's link has
_FINGER_SIGHT = 0.006
_NEIGHBOUR_SIGHT = 0.02
_ROOM = np.array([0.03, -0.03])  # rad that are left for a residual at both ends of a joint's range
ROOT = slice(0, 7)  # of a posture: the root's position and quaternion
FINGERS = slice(7, None)  # of a posture: the joints' angles
FINGER_STEP = slice(6, None)  # of a step
_CROSSING = cross(np.eye(3)[:, None], np.eye(3))  # crosses each axis with each point
_REMEMBERED = 128  # postures: those of a whole approach, which is checked for several faults in turn


@dataclass(frozen=True, eq=False)
class Gaps:
    """The nearest points between shapes of the hand and shapes in sight of them."""

    distance: np.ndarray  # (C,) negative in penetration
    gradient: np.ndarray  # (C, 6 + H) of the distance, by a step
    body: np.ndarray  # (C,) of the hand
    point: np.ndarray  # (C, 3) midway
    normal: np.ndarray  # (C, 3) away from the hand
    to_object: np.ndarray  # (C,) bool
    to_table: np.ndarray  # (C,) bool, or to anything else around it; a gap to neither lies within the hand
    to_neighbour: np.ndarray  # (C,) bool: of those, to another object
    to_wrist: np.ndarray  # (C,) bool: between a finger and the arm's wrist

    @property
    def table_depth(self) -> float:
        """Metres by which the hand is in a floor. Other objects may yet be moved, so the planner sees to those."""
        return float(-self.distance[self.to_table & ~self.to_neighbour].min(initial=0))


class FloatingHand:
    """A kinematic MuJoCo model of the hand on a free root. A posture is (7 + H,) and a step (6 + H,)."""

    def __init__(self, cell: Cell, obj: RigidObject, rest: np.ndarray, around: Surroundings = BARE_TABLE) -> None:
        self.described = hand = robot_of(cell).hand
        self.model = copy(_floating_model(cell, obj, around))
        self.data = mujoco.MjData(self.model)
        self.slot_bodies = np.array([self.model.body(name).id for name in hand.slots])
        self._point_bodies = np.array([self.model.body(point.link).id for point in hand.points])
        self._point_offsets = np.array([point.offset for point in hand.points])
        self._palm_centre = np.array(hand.palm_centre)
        ranges = np.array([joint.range for joint in hand.joints]) + _ROOM
        self.natural_range = np.clip([joint.natural or joint.range for joint in hand.joints], *np.hsplit(ranges, 2))
        self.object_height = float(np.ptp(obj.hull.vertices @ rest[2, :3]))  # as it rests
        self.forearm = self.model.body(_FOREARM).id
        self._object, self._floors = self.model.body(OBJECT).id, len(around.floors)  # which are the first shapes
        self._moves = np.zeros((self.model.nbody, self.model.nv))  # which degrees of freedom move each body
        for body in range(1, self._object):
            self._moves[body] = self._moves[self.model.body_parentid[body]]
            self._moves[body, self.model.dof_bodyid == body] = 1
        self._screws = np.zeros((self.model.nv, 6))
        self._screws[:3, :3] = self._screws[3:6, 3:] = np.eye(3)
        self._pivot = np.zeros(3)
        self._coupling, self._posture = hand.coupling, np.r_[self.data.qpos[ROOT], np.zeros(len(hand.joints))]
        self._gaps: dict[bytes, Gaps] = {}
        self.put_object(rest)

    @property
    def posture(self) -> np.ndarray:
        return self._posture.copy()

    def set(self, posture: np.ndarray) -> None:
        data = self.data
        self._posture[:] = posture
        data.qpos[ROOT], data.qpos[FINGERS] = posture[ROOT], self._coupling.angles(posture[FINGERS])
        mujoco.mj_kinematics(self.model, data)
        wrist = self.slot_bodies[0]
        self._pivot = data.xpos[wrist] + data.xmat[wrist].reshape(3, 3) @ self._palm_centre
        self._screws[FINGER_STEP, 3:] = data.xaxis[1:]
        anchors = np.empty((self.model.nv - 3, 3))
        anchors[:3], anchors[3:] = self._pivot, data.xanchor[1:]
        self._screws[3:, :3] = cross(anchors, self._screws[3:, 3:])

    def put_object(self, frame: np.ndarray) -> None:
        body, pose = self.model.body(OBJECT), to_pose(frame)
        body.pos, body.quat = pose[:3], pose[3:]
        self._gaps.clear()
        self.set(self.posture)

    def move(self, step: np.ndarray) -> None:
        posture, turn, lever = self.posture, np.array([1.0, 0, 0, 0]), np.zeros(3)
        mujoco.mju_quatIntegrate(turn, step[3:6], 1.0)
        mujoco.mju_rotVecQuat(lever, posture[:3] - self._pivot, turn)
        mujoco.mju_mulQuat(posture[3:7], turn, self.data.qpos[3:7])
        posture[:3] = self._pivot + lever + step[:3]
        posture[FINGERS] += step[FINGER_STEP]
        self.set(posture)

    def point_jacobians(self, bodies: np.ndarray, points: np.ndarray) -> np.ndarray:
        """(P, 3, 6 + H): how a step moves points that are fixed to `bodies`."""
        turning = (points @ (_CROSSING @ self._screws[:, 3:].T).reshape(3, -1)).reshape(-1, 3, self.model.nv)
        return self._by_step(self._moves[bodies, None] * (self._screws[:, :3].T + turning))

    def _by_step(self, jacobians: np.ndarray) -> np.ndarray:
        """(..., 6 + H) from Jacobians by the root and every hinge."""
        if self._coupling.is_identity:
            return jacobians
        root, hinges = np.split(jacobians, [FINGER_STEP.start], axis=-1)
        return np.concatenate([root, self._coupling.reduced(hinges)], axis=-1)

    def keypoints(self) -> np.ndarray:
        """(K, 3) the points that follow the person's."""
        bodies = self._point_bodies
        return self.data.xpos[bodies] + np.matvec(self.data.xmat[bodies].reshape(-1, 3, 3), self._point_offsets)

    def follow(self, person: np.ndarray) -> np.ndarray:
        """(..., K, 3) where the keypoints belong when a person's points are at (..., 21, 3)."""
        return person[..., self.described.followed, :]

    def keypoint_jacobian(self, keypoints: np.ndarray) -> np.ndarray:
        """(K, 3, 6 + H)"""
        return self.point_jacobians(self._point_bodies, keypoints)

    def gaps(self) -> Gaps:
        key = self.data.qpos.tobytes()
        self._gaps[key] = gaps = self._gaps.pop(key, None) or self._measured()
        if len(self._gaps) > _REMEMBERED:
            del self._gaps[next(iter(self._gaps))]
        return gaps

    def _measured(self) -> Gaps:
        mujoco.mj_collision(self.model, self.data)
        contact = self.data.contact
        bodies = self.model.geom_bodyid[contact.geom]
        swap = (bodies[:, 0] == 0) | (bodies[:, 0] == self._object)
        body, other = np.where(swap[:, None], bodies[:, ::-1], bodies).T
        point, normal = contact.pos.copy(), contact.frame[:, :3] * np.where(swap, -1.0, 1.0)[:, None]
        along = np.concatenate([normal, cross(point, normal)], axis=1) @ self._screws.T
        gradient = self._by_step((self._moves[other] - self._moves[body]) * along)
        neighbour = (other == 0) & (contact.geom.min(axis=1) >= self._floors)
        to_object, to_table = other == self._object, other == 0
        to_wrist = (bodies == self.forearm).any(axis=1) & ~to_object & ~to_table
        return Gaps(contact.dist.copy(), gradient, body, point, normal, to_object, to_table, neighbour, to_wrist)

    def nearest(self, gaps: Gaps) -> np.ndarray:
        """(S,) the index of each slot's smallest gap to the object, or -1 where none is in sight."""
        if not len(gaps.distance):
            return np.full(len(self.slot_bodies), -1)
        seen = (gaps.body == self.slot_bodies[:, None]) & gaps.to_object
        return np.where(seen.any(axis=1), np.where(seen, gaps.distance, np.inf).argmin(axis=1), -1)

    def slot_distances(self, gaps: Gaps) -> np.ndarray:
        """(S,) from each slot's link to the object; infinite out of sight."""
        return np.append(gaps.distance, np.inf)[self.nearest(gaps)]


@lru_cache(maxsize=4)  # a grasp plan needs several hands, most of them in the same surroundings
def _floating_model(cell: Cell, obj: RigidObject, around: Surroundings) -> mujoco.MjModel:
    spec = empty_spec(cell.physics)
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_MULTICCD
    spec.option.ccd_tolerance = 1e-5
    for index, table in enumerate(around.floors):
        add_table(spec, tuple(to_pose(table)), str(index)).margin = SIGHT
    for geom in add_fixed_objects(spec, around.neighbours):
        geom.margin = _NEIGHBOUR_SIGHT
    mount = add_hand(spec, spec.worldbody, cell)
    mount.add_freejoint()
    hand = robot_of(cell).hand
    for name in hand.slots:
        body = spec.body(name)
        for geom in body.geoms:
            geom.margin = _FINGER_SIGHT / 2
        rod = next(iter(hand.link(name).shapes), None)
        if isinstance(rod, Rod):
            # A capsule that lies along a face has one nearest point, which hops between its ends. This pins one.
            body.add_geom(pos=rod.end, size=(rod.radius, 0, 0), contype=GeomKind.HAND, conaffinity=0)

    # The arm's last two links come along with the hand, and are thicker than a person's forearm.
    wrist = apply(inverse(to_transform(cell.calibration.mount)), robot_of(cell).arm.wrist)
    spec.add_mesh(name=_FOREARM, uservert=wrist.ravel())
    mount.add_body(name=_FOREARM).add_geom(
        type=mujoco.mjtGeom.mjGEOM_MESH,
        meshname=_FOREARM,
        contype=GeomKind.ARM,
        conaffinity=GeomKind.HAND,
        margin=_FINGER_SIGHT,
    )
    for geom in add_object(spec, obj).geoms:
        geom.margin = SIGHT
    return spec.compile()
