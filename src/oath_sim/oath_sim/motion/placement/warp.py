"""Warp a stretch of a carry, so that all that follows it is moved as a whole. Transforms are in the table's frame."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from oath_sim.demos.recording import Recording
from oath_sim.geometry import apply, to_pose, to_transform, transform
from oath_sim.motion.grasp_plan import GraspPlan, Task
from oath_sim.scene.objects.rigid_object import RigidObject
from oath_sim.signals import interpolate, rows_at, smoothstep, transforms_at

ARCS = (0.0, 0.06, 0.14, 0.25, 0.4)  # metres above the higher of its ends, for a carry that meets something
_STRAIGHT = 0.02  # metres of the path at either end that stay as they are, for the lift-off and the landing
_SHORTEST = 0.08  # metres of the path that a warp takes, if the carry has as many
_CLIMB = 0.4  # the share of the way that a rise or a descent takes
_RIGID = 0.3  # the last share of the way, in which the path's own heading turns too
_STEP = 0.01  # metres that the bend may add between two frames of the recording


@dataclass(frozen=True, eq=False)
class Bend:
    """What is to be done to one carry."""

    grasp: int
    frames: tuple[float, float]  # of the person's, between which it grows
    move: np.ndarray  # (4, 4) a turn about the vertical and a shift, of all that comes after
    turn: float  # rad of that turn, one way round or the other
    goal: np.ndarray | None = None  # (4, 4) in which the recording is to leave the object


@dataclass(frozen=True, eq=False)
class PathWarp:
    """A shift and a yaw that grow along a carry, and take one of its points to another place."""

    end: np.ndarray  # (3,) the centre of mass where the warp is whole
    goal: np.ndarray  # (3,) and where that is to be
    turn: float  # rad about the vertical
    base: np.ndarray  # (2,) the arm's, which the carry goes round and not over
    arc: float = 0.0

    @property
    def sweep(self) -> float:
        """Rad round the base."""
        return float(np.angle(self._around(self.goal) * np.conj(self._around(self.end))))

    def moves(self, progress: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """(N, 4, 4) to apply where the unbent carry has got so far (N,), with the object's centre at (N, 3)."""
        rise = self.goal[2] - self.end[2]
        top = max(rise, 0) + self.arc
        height = top * smoothstep(progress / _CLIMB) - (top - rise) * smoothstep((progress - 1) / _CLIMB + 1)
        wait = _CLIMB / 2 * min(1.0, (2 * top - rise) / ARCS[1])  # it goes up before it goes across
        share = smoothstep((progress - wait) / (1 - 2 * wait))
        first, last = self._around(self.end), self._around(self.goal)
        radius = abs(first) + share * (abs(last) - abs(first))
        shift = radius * np.exp(1j * (np.angle(first) + share * self.sweep)) - first
        pivots = centres + smoothstep((progress - 1) / _RIGID + 1)[:, None] * (self.end - centres)
        return _about(pivots, np.outer(share, [0, 0, self.turn]), np.column_stack([shift.real, shift.imag, height]))

    def _around(self, point: np.ndarray) -> complex:
        return complex(*(point[:2] - self.base))


def windings(warp: PathWarp) -> Iterator[float]:
    """The same turn either way round. First that which leaves the wrist the least to do as the base turns."""
    own = (warp.turn - warp.sweep + np.pi) % (2 * np.pi) - np.pi
    yield warp.sweep + own
    if abs(own) > np.pi / 2:
        yield warp.sweep + own - np.copysign(2 * np.pi, own)


def bent(task: Task, bend: Bend, base: np.ndarray, arc: float) -> Task:
    """With that carry warped, and with the person's hand and their recording. The arm stands at `base` (2,)."""
    plan, frames = task.grasps[bend.grasp], np.arange(len(task.human))
    obj, taken = task.object_of(plan), (plan.handled, *plan.riders)
    progress, centres = _carry_progress(plan, obj, bend.frames), obj.centres(plan.path.objects)
    end = centres[progress.argmax()]
    warp = PathWarp(end, apply(bend.move, end[None])[0], bend.turn, base, arc)
    own = plan.moved(warp.moves(progress, centres))
    own = own.retimed()
    later = (each.moved(bend.move) if each.handled in taken else each for each in task.grasps[bend.grasp + 1 :])
    shown = np.interp(frames, plan.frames, progress)
    following = shown * np.isin(task.handled_at, taken)
    task = replace(
        task,
        grasps=(*task.grasps[: bend.grasp], own, *later),
        human=apply(warp.moves(following, interpolate(frames, plan.frames, centres)), task.human),
    )
    if not task.recording:
        return task
    recording, at = _bent_recording(task.recording, rows_at(shown, task.recorded), obj, taken, warp, bend.goal)
    return replace(task, recording=recording, recorded=rows_at(task.recorded, at))


def _carry_progress(plan: GraspPlan, obj: RigidObject, frames: tuple[float, float]) -> np.ndarray:
    """(F,) along the carry's length between those frames: 0 until it has left its support, and 1 before it lands."""
    along = np.r_[0, np.cumsum(obj.steps(plan.path.objects))]
    lift, land = along[[plan.end_of("squeeze"), plan.end_of("carry")]]
    straight = min(_STRAIGHT, (land - lift) / 4)
    first, last = np.interp(frames, plan.frames, along).clip(lift + straight, land - straight)
    spare = max(0.0, _SHORTEST - (last - first)) / 2
    first, last = max(first - spare, lift + straight), min(last + spare, land - straight)
    return np.clip((along - first) / max(last - first, 1e-9), 0, 1)


def _bent_recording(
    recording: Recording,
    progress: np.ndarray,
    obj: RigidObject,
    taken: tuple[int, ...],
    warp: PathWarp,
    goal: np.ndarray | None,
) -> tuple[Recording, np.ndarray]:
    """`progress` (M,) is the carry's at each frame, which moves the objects `taken`, the handled one first.

    Where the bend adds much to the way, it adds frames too. Also returns the old fractional frame of each.
    """
    progress[[0, -1]] = 0, 1
    fine = np.linspace(0, 1, 200)
    added = np.r_[0, np.cumsum(obj.steps(warp.moves(fine, np.tile(warp.end, (len(fine), 1))) @ _at(warp.end, obj)))]
    counts = np.maximum(np.ceil(np.diff(np.interp(progress, fine, added)) / _STEP), 1).astype(int)
    places = np.r_[0, np.cumsum(counts)]
    at = np.interp(np.arange(places[-1] + 1), places, np.arange(len(places)))
    frames, progress = transforms_at(to_transform(recording.object_poses), at), rows_at(progress, at)
    frames[:, taken] = warp.moves(progress, obj.centres(frames[:, taken[0]]))[:, None] @ frames[:, taken]
    if goal is not None:  # what is left is the tracker's error at the person's set-down
        share, centres = smoothstep(progress)[:, None], obj.centres(frames[:, taken[0]])
        turn = Rotation.from_matrix(goal[:3, :3] @ frames[-1, taken[0], :3, :3].T).as_rotvec()
        frames[:, taken] = (
            _about(centres, share * turn, share * (obj.centres(goal) - centres[-1]))[:, None] @ frames[:, taken]
        )
        recording = replace(recording, bent_object=taken[0])
    releases = tuple(places[list(recording.releases)].tolist())
    return replace(recording, object_poses=to_pose(frames), releases=releases), at


def _at(centre: np.ndarray, obj: RigidObject) -> np.ndarray:
    return transform(np.eye(3), centre - obj.centre)


def _about(centres: np.ndarray, turns: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    rotations = Rotation.from_rotvec(turns)
    return transform(rotations.as_matrix(), centres + shifts - rotations.apply(centres))
