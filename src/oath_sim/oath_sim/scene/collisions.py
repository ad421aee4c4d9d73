"""The one collision checker, for planning, verification, export and pre-flight.

It watches the arm against itself, the hand against the arm, and both against the table and the objects. Fingers may
touch each other. The hand may touch an object, and may brush the table, unless it is meant to be moving freely.
Nothing may touch an obstacle, but an object may bear on one where it is taken or left.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import mujoco
import numpy as np

from oath_sim.geometry import continuous_quats, to_transform
from oath_sim.robot.robot import ARM, HAND
from oath_sim.scene.bodies import GeomKind
from oath_sim.scene.cell import Cell
from oath_sim.scene.index import TABLE, SceneIndex
from oath_sim.scene.objects.rigid_object import RigidObject, centres_of, labels_of
from oath_sim.scene.pairs import BRUSH as BRUSH
from oath_sim.scene.pairs import SKIN, ShapePairs
from oath_sim.scene.world import verification_model
from oath_sim.signals import interpolate

_ARM_STEP = 0.015  # rad of an arm joint between two checks: about a centimetre at the hand
_HAND_STEP = 0.15  # rad of a finger joint between two checks: less than a finger's thickness
WATCH = 0.02  # metres from which an obstacle is always seen coming
_AT_REST = 0.06  # metres from a place of rest within which the object counts as being taken or left


@dataclass(frozen=True)
class Gap:
    """Where two parts are nearest."""

    distance: float  # metres, negative in a collision
    first: str = ""
    second: str = ""
    row: float = 0.0  # of the path; a fraction lies between two rows
    obstacle: bool = False  # `second` is one

    def __str__(self) -> str:
        verb = f"comes within {self.distance * 1000:.0f} mm of" if self.distance > 0 else "hits"
        return f"{self.first} {verb} {self.second}"


@dataclass(frozen=True, eq=False)
class _Look:
    row: float
    qpos: np.ndarray
    gap: Gap | None  # None if nothing is in sight
    room: float = np.inf  # metres to the nearest obstacle, as far as `WATCH`
    frames: np.ndarray | None = None  # (G, 12) each shape's position and rotation, if there are obstacles


class CollisionChecker:
    def __init__(self, cell: Cell, objects: Sequence[RigidObject] = (), reach: float = 0.0, free: bool = False) -> None:
        """Gaps count as `reach` metres at most. A `free` hand keeps off table and objects, as the arm does."""
        self._model = model = _checking_model(cell, objects, reach, free)
        self.reach, self._data, self._index = reach, mujoco.MjData(model), SceneIndex(model)
        self._objects, self._obstacles, self._bodies = objects, bool(cell.obstacles), self._index.object_bodies
        self._pairs = ShapePairs(model, cell, labels_of(objects), reach, free)

    def nearest(
        self,
        joint_pos: np.ndarray,
        object_poses: np.ndarray | None = None,
        stop: float = 0.0,
        rests: np.ndarray | None = None,
    ) -> Gap:
        """The least gap along `joint_pos` (N, J), between rows too, or else the first one of less than `stop` metres.

        `object_poses` are (N, K, 7) or (K, 7). Rows are joined by straight lines, as the robot plays them. `rests`
        (R, K, 7) are where the objects are taken or left: by default, at both ends.
        """
        least = Gap(self.reach)
        for look in self._looks(np.atleast_2d(joint_pos), object_poses, rests):
            if look.gap and look.gap.distance < least.distance:
                least = look.gap
                if least.distance < stop:
                    break
        return least

    def first_within(self, joint_pos: np.ndarray, object_poses: np.ndarray | None, least: np.ndarray) -> Gap | None:
        """The first gap of less than the metres `least` (N,) that each row must keep, or touch of an obstacle."""
        for look in self._looks(joint_pos, object_poses, None):
            if (gap := look.gap) and (look.room < 0 or gap.distance < least[round(gap.row)]):
                return gap
        return None

    def rooms(self, joint_pos: np.ndarray, object_poses: np.ndarray, rests: np.ndarray) -> np.ndarray:
        """(N,) metres to the obstacles as far as `WATCH`, at the rows alone: a quick measure for a search."""
        places = self._places(rests)
        return np.array([self._look(0, qpos, places).room for qpos in self._index.qpos(joint_pos, object_poses)])

    def _places(self, rests: np.ndarray) -> np.ndarray:
        return centres_of(self._objects, to_transform(self._rows_of(rests)))

    def _rows_of(self, poses: np.ndarray) -> np.ndarray:
        return np.reshape(poses, (-1, len(self._objects), 7))

    def _looks(self, joint_pos: np.ndarray, poses: np.ndarray | None, rests: np.ndarray | None) -> Iterator[_Look]:
        """At short steps, and between two of those wherever an obstacle is too near to be ruled out."""
        (rows, states), places = self._states(joint_pos, poses), None
        if self._objects and self._obstacles and poses is not None:
            places = self._places(self._rows_of(poses)[[0, -1]] if rests is None else rests)
        yield (last := self._look(rows[0], states[0], places))
        for row, qpos in zip(rows[1:], states[1:], strict=True):
            ahead = [self._look(row, qpos, places)]
            while ahead:
                if self._obstacles and self._may_touch_between(last, ahead[-1]):
                    ahead.append(self._look((last.row + ahead[-1].row) / 2, (last.qpos + ahead[-1].qpos) / 2, places))
                else:
                    yield (last := ahead.pop())

    def _may_touch_between(self, first: _Look, second: _Look) -> bool:
        """No point gets to an obstacle and back unless it travels as far as the room on both sides adds up to."""
        assert first.frames is not None and second.frames is not None
        if min(first.room, second.room) < 0 or second.row - first.row < 1e-4:
            return False
        change = np.square(second.frames - first.frames)
        travel = np.sqrt(change[:, :3].sum(axis=1)) + self._model.geom_rbound * np.sqrt(change[:, 3:].sum(axis=1) / 2)
        return bool(travel.max() > first.room + second.room + 2 * SKIN)

    def _look(self, row: float, qpos: np.ndarray, places: np.ndarray | None) -> _Look:
        model, data, pairs = self._model, self._data, self._pairs
        data.qpos = qpos
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        frames = np.concatenate([data.geom_xpos, data.geom_xmat], axis=1) if self._obstacles else None
        if not data.ncon:
            return _Look(row, qpos, None, WATCH, frames)
        resting = np.zeros(len(self._objects), dtype=bool)
        if places is not None:
            resting = np.square(places - data.xipos[self._bodies]).sum(axis=2).min(axis=0) < _AT_REST**2
        distance, room = pairs.gaps(data.contact, resting)
        gap = None
        if np.isfinite(distance[index := distance.argmin()]):
            first, second, obstacle = pairs.named(*data.contact.geom[index])
            gap = Gap(float(distance[index]), first, second, float(row), obstacle)
        return _Look(row, qpos, gap, min(room, WATCH), frames)

    def _states(self, joint_pos: np.ndarray, object_poses: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Fractional rows at which no joint has moved far since the last, and the scene's `qpos` at them."""
        steps = np.abs(np.diff(joint_pos, axis=0))
        lengths = np.maximum(steps[:, ARM].max(axis=1) / _ARM_STEP, steps[:, HAND].max(axis=1) / _HAND_STEP)
        counts = np.maximum(np.ceil(lengths), 1).astype(int)
        known = np.arange(len(joint_pos))
        rows = np.interp(np.arange(counts.sum() + 1), np.r_[0, np.cumsum(counts)], known)
        before = rows.astype(int)
        after = np.minimum(before + 1, known[-1])
        joints = joint_pos[before] + (rows - before)[:, None] * (joint_pos[after] - joint_pos[before])
        if not self._objects:
            return rows, self._index.coupling.angles(joints)
        assert object_poses is not None
        if len(poses := self._rows_of(object_poses)) > 1:
            poses = interpolate(rows, known, np.concatenate([poses[..., :3], continuous_quats(poses[..., 3:])], axis=2))
        return rows, self._index.qpos(joints, poses)


def _checking_model(cell: Cell, objects: Sequence[RigidObject], reach: float, free: bool) -> mujoco.MjModel:
    """The verification world, in which only the pairs that are watched meet, and from `reach` metres apart."""
    model = verification_model(cell, *objects)
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_MULTICCD
    bodies = model.geom_bodyid
    obstacle = np.isin(bodies, [model.body(each.name).id for each in cell.obstacles])
    meets_hand = ~np.isin(model.geom_contype, (GeomKind.ARM, GeomKind.HAND)) & free
    meets_hand[model.geom(TABLE).id] = True
    model.geom_margin = np.where(obstacle, max(reach, WATCH) + SKIN - reach / 2, reach / 2)
    model.geom_conaffinity[~obstacle] = np.where(meets_hand, GeomKind.ARM | GeomKind.HAND, GeomKind.ARM)[~obstacle]
    # The broad phase goes by what the compiler summed up for each body.
    model.body_margin[bodies], model.body_conaffinity[bodies] = model.geom_margin, model.geom_conaffinity
    return model
