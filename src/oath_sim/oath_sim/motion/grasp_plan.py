"""A task without an arm and without a clock: where hand and object go at every point, in the table's frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from oath_sim.demos.recording import Recording
from oath_sim.findings import Finding
from oath_sim.geometry import apply, inverse, to_pose, to_transform
from oath_sim.grasp.candidates import GraspCandidate
from oath_sim.grasp.contacts import Contacts
from oath_sim.grasp.floating_hand import FINGERS, ROOT
from oath_sim.scene.objects.rigid_object import PlacedObject, RigidObject, labels_of

# The segments of one grasp, in order. It ends with the object held or let go, and a transit leads to the next.
TAKE = ("approach", "close", "squeeze", "carry")
HOLD = "hold"
LET_GO = ("ease", "open", "withdraw")
TRANSIT = "transit"
_SAME_FRAME = np.eye(4)


@dataclass(frozen=True, eq=False)
class HandPath:
    """A floating hand and the object that it handles at F points. All of it may change from each to the next."""

    roots: np.ndarray  # (F, 4, 4) of the hand
    fingers: np.ndarray  # (F, H)
    objects: np.ndarray  # (F, 4, 4)

    def __getitem__(self, points: np.ndarray | slice) -> Self:
        return type(self)(self.roots[points], self.fingers[points], self.objects[points])

    def moved(self, by: np.ndarray, relabel: np.ndarray) -> Self:
        return replace(self, roots=by @ self.roots, objects=by @ self.objects @ relabel)


@dataclass(frozen=True, eq=False)
class Replayed:
    """What the verified commands of a grasp did, row by row."""

    path: HandPath  # the root as it was commanded; the fingers and the object as they went
    command: np.ndarray  # (F, H) of the fingers
    keeps_pace: bool = True  # the rows still hold good, unless they break a limit


@dataclass(frozen=True, eq=False)
class GraspPlan:
    """One grasp at F points, from its approach to the end of its withdrawal or hold."""

    path: HandPath
    contacts: Contacts
    segments: np.ndarray  # (F,) the name of the segment that leads to each point
    steps: np.ndarray  # (F,) the least seconds from the point before
    stops: np.ndarray  # (F,) bool: the robot is at rest there
    frames: np.ndarray  # (F,) fractional, of the task's `human`
    findings: tuple[Finding, ...] = ()
    candidate: GraspCandidate | None = None  # that it was made from
    replayed: Replayed | None = None  # if it comes from a solved trajectory
    handled: int = 0  # the number of its object
    riders: tuple[int, ...] = ()  # and of those on or in that one, which go along
    on_obstacle: bool = False  # it is set down on one, so the placement must bring it there

    def __len__(self) -> int:
        return len(self.segments)

    def __getitem__(self, points: np.ndarray | slice) -> Self:
        """With only those points, and at rest at the first and the last."""
        stops, replayed = self.stops[points].copy(), self.replayed
        stops[[0, -1]] = True
        return replace(
            self,
            path=self.path[points],
            contacts=self.contacts[points],
            segments=self.segments[points],
            steps=self.steps[points],
            stops=stops,
            frames=self.frames[points],
            replayed=replayed and replace(replayed, path=replayed.path[points], command=replayed.command[points]),
        )

    @property
    def played(self) -> HandPath:
        """The path that the arm must follow, and that must be clear."""
        return self.replayed.path if self.replayed else self.path

    @property
    def lands(self) -> bool:
        return bool(np.isin(self.segments[-1], LET_GO))

    @property
    def names(self) -> tuple[str, ...]:
        """Of its segments, also of those that have no length."""
        return (*TAKE, *(LET_GO if self.lands else [HOLD]))

    def retimed(self) -> Self:
        """To be timed anew, even where its proven rows would keep the limits."""
        return replace(self, replayed=self.replayed and replace(self.replayed, keeps_pace=False))

    def end_of(self, name: str) -> int:
        """The point at which that segment ends."""
        reached = np.isin(self.segments, self.names[: self.names.index(name) + 1])
        return int(np.flatnonzero(reached).max(initial=0))

    def moved(self, by: np.ndarray, relabel: np.ndarray = _SAME_FRAME) -> Self:
        """With the hand at `by @ before` and the object at `by @ before @ relabel`. `by` may be one a point."""
        replayed = self.replayed and replace(self.replayed, path=self.replayed.path.moved(by, relabel))
        contacts = self.contacts.moved(inverse(relabel))
        return replace(self, path=self.path.moved(by, relabel), contacts=contacts, replayed=replayed)


@dataclass(frozen=True, eq=False)
class Move:
    """A part of a grasp plan, from rest to rest. It starts at the point at which the one before it ends."""

    segments: str | np.ndarray  # one name, or one for each point
    postures: np.ndarray  # (F, 7 + H)
    objects: np.ndarray  # (F, 4, 4)
    contacts: Contacts
    seconds: np.ndarray  # (F,) before which no point is reached
    frames: np.ndarray  # (F,)


def grasp_plan(moves: Sequence[Move], findings: Sequence[Finding], candidate: GraspCandidate | None) -> GraspPlan:
    """The `moves`, one after the other."""
    counts = [len(move.postures) for move in moves]
    postures = np.concatenate([move.postures for move in moves])
    repeated = np.cumsum(counts[:-1], dtype=int)
    return GraspPlan(
        HandPath(
            to_transform(postures[:, ROOT]), postures[:, FINGERS], np.concatenate([move.objects for move in moves])
        ),
        Contacts.joined([move.contacts for move in moves]),
        segments=np.concatenate([np.broadcast_to(move.segments, len(move.postures)) for move in moves]),
        steps=np.concatenate([np.diff(move.seconds, prepend=move.seconds[0]) for move in moves]),
        stops=np.isin(np.arange(len(postures)), repeated - 1),
        frames=np.concatenate([move.frames for move in moves]),
        findings=tuple(findings),
        candidate=candidate,
    )[np.delete(np.arange(len(postures)), repeated)]


@dataclass(frozen=True, eq=False)
class Task:
    """A plan for each grasp, with what the person did."""

    name: str
    objects: tuple[RigidObject, ...]
    starts: np.ndarray  # (K, 4, 4)
    supports: np.ndarray  # (K,) metres above the table of what each starts on
    grasps: tuple[GraspPlan, ...]
    human: np.ndarray  # (T, 21, 3) the person's cleaned keypoints
    recording: Recording | None  # None where it came from format 1
    recorded: np.ndarray  # (M,) the fractional frame of `human` that goes with each of the recording's
    mirrored: bool
    findings: tuple[Finding, ...]  # those that belong to no one grasp
    yaw: float = 0.0  # degrees by which the demonstration has been turned

    def object_of(self, plan: GraspPlan) -> RigidObject:
        return self.objects[plan.handled]

    def before(self, index: int) -> np.ndarray:
        """(K, 4, 4) the objects before that grasp."""
        return self.scene(index - 1, self.grasps[index - 1].path.objects[-1:])[0] if index else self.starts

    def scene(self, index: int, handled: np.ndarray) -> np.ndarray:
        """(F, K, 4, 4) all objects during that grasp, while its own is at the transforms `handled` (F, 4, 4)."""
        plan, frames = self.grasps[index], np.tile(self.before(index), (len(handled), 1, 1, 1))
        frames[:, plan.riders] = (handled @ inverse(plan.path.objects[0]))[:, None] @ frames[:, plan.riders]
        frames[:, plan.handled] = handled
        return frames

    def neighbours(self, index: int, handled: np.ndarray) -> tuple[PlacedObject, ...]:
        """The other objects during that grasp, while its own is at the transform `handled`."""
        placed = map(PlacedObject, self.objects, self.scene(index, handled[None])[0], labels_of(self.objects))
        return tuple(each for number, each in enumerate(placed) if number != self.grasps[index].handled)

    @property
    def handled_at(self) -> np.ndarray:
        """(T,) the number of the object that the person's hand is busy with in each frame."""
        changes = [(first.frames[-1] + second.frames[0]) / 2 for first, second in pairwise(self.grasps)]
        return np.array([plan.handled for plan in self.grasps])[np.searchsorted(changes, np.arange(len(self.human)))]

    def with_grasps(self, plans: Mapping[int, GraspPlan]) -> Self:
        return replace(self, grasps=tuple(plans.get(index, plan) for index, plan in enumerate(self.grasps)))

    def noting(self, *findings: Finding) -> Self:
        return replace(self, findings=(*self.findings, *findings))

    def moved(self, by: np.ndarray, relabel: np.ndarray = _SAME_FRAME) -> Self:
        """Each object with its grasps, to `by @ before @ relabel`. Both are (K, 4, 4), or (4, 4) for all alike."""
        by, relabel = (np.broadcast_to(each, self.starts.shape) for each in (by, relabel))
        grasps = tuple(plan.moved(by[plan.handled], relabel[plan.handled]) for plan in self.grasps)
        if recording := self.recording:
            poses, fingertips = to_pose(by @ to_transform(recording.object_poses) @ relabel), recording.fingertips
            if fingertips is not None:
                fingertips = apply(inverse(relabel[[plan.handled for plan in grasps]]), fingertips)
            recording = replace(recording, object_poses=poses, fingertips=fingertips)
        human = apply(by[self.handled_at], self.human)
        return replace(self, starts=by @ self.starts @ relabel, grasps=grasps, human=human, recording=recording)
