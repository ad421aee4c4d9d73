"""The references that a task can have, the nearest to what the person did first. Each is made when it is asked for."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Literal

import numpy as np

from oath_sim.errors import OutOfReach
from oath_sim.geometry import apply, inverse, to_pose, to_transform
from oath_sim.grasp.candidates import GraspCandidate
from oath_sim.motion.grasp_plan import GraspPlan, Task
from oath_sim.motion.placement.layout import Layout
from oath_sim.motion.placement.planner import Blocked, PlacedTask, PlacementPlanner
from oath_sim.motion.placement.search import ArmConfiguration
from oath_sim.motion.routes import CLEARANCE
from oath_sim.reference.grasp_planner import GraspPlanner
from oath_sim.reference.reference import Reference
from oath_sim.scene.cell import Cell, Placement
from oath_sim.signals import rows_at

_CONCESSIONS = 5  # times that another grasp is tried for a carry that the arm cannot follow
_CONCESSIONS_TO_OBSTACLES = 1  # where the spot is free, since each takes a look all round the base
GraspKind = Literal["shown", "other", "any"]  # the person's by the rule, one that is not, or either


@dataclass(frozen=True, eq=False)
class ReferenceCandidate:
    """A placed and timed reference that the solver may try."""

    reference: Reference
    task: Task | None = None  # that it was placed from
    command: np.ndarray | None = None  # (N, J) if every grasp has commands that succeeded elsewhere


class ReferenceCandidates:
    """Makes a task's candidates lazily: other placements, and other grasps."""

    def __init__(
        self,
        task: Task,
        planners: Sequence[GraspPlanner],
        cell: Cell,
        layout: Layout | None = None,
        configuration: ArmConfiguration | None = None,
        clearance: float = CLEARANCE,
        other_grasps: bool = True,
    ) -> None:
        """Raises `OutOfReach` if there is none. Without `other_grasps`, no grasp is turned or made anew for the arm."""
        self._planners, self._cell, self._given, self._varied = planners, cell, layout is not None, other_grasps
        self._planner = PlacementPlanner(task.objects, cell, layout, configuration, clearance)
        self._task = task
        self.first, self._later = self._within_reach()

    def placements(self) -> Iterator[ReferenceCandidate]:
        """`first`, and then its grasps in the other ways in which the arm can do them. To be gone through once."""
        yield self.first
        with suppress(OutOfReach):
            yield from self._later

    def alternatives(self, candidate: ReferenceCandidate, index: int, kind: GraspKind) -> Iterator[ReferenceCandidate]:
        """Those that are like `candidate` until grasp `index`, and then take the object otherwise.

        The same grasp firmed anew comes first.
        """
        planner, reference = self._planners[index], candidate.reference
        if not (planner.stages.fit and candidate.task):
            return
        tried = candidate.task.grasps[index].candidate or planner.own
        others = (each for each in chain([planner.own], self._others(index)) if each is not tried)
        task, asked, anew = self._task, None, [(tried, 1)] * planner.stages.firm
        if index:
            task, asked = candidate.task, Placement(**dict(zip(("x", "y", "yaw"), reference.placement, strict=True)))
        for grasp, seed in chain(anew, ((each, 0) for each in others)):
            if kind != "any" and planner.as_shown(grasp) != (kind == "shown"):
                continue
            for plan in self._planned(task, index, grasp, seed):
                with suppress(OutOfReach):
                    other = self._candidate(next(self._placed(task.with_grasps({index: plan}), asked)))
                    if _same_before(reference, other.reference, index):
                        yield other

    def _within_reach(self) -> tuple[ReferenceCandidate, Iterator[ReferenceCandidate]]:
        """Where the arm cannot follow a grasp, the next is taken."""
        spare = [self._spare_plans(index) for index in range(len(self._planners))]
        refusal: OutOfReach | None = None
        for concessions in range(_CONCESSIONS + len(spare)):
            candidates = map(self._candidate, self._placed(self._task))
            try:
                return next(candidates), candidates
            except Blocked as error:
                refusal = refusal or error
                if error.obstacle and not self._given and concessions >= _CONCESSIONS_TO_OBSTACLES + len(spare):
                    break
                if not (others := {index: plan for index in error.grasps for plan in islice(spare[index], 1)}):
                    break
                self._task = self._task.with_grasps(others)
            except OutOfReach as error:
                refusal = refusal or error
                break
        if not self._given:
            raise OutOfReach(str(refusal))
        blocked = isinstance(refusal, Blocked) and refusal.obstacle
        raise OutOfReach(f"the task is {'blocked' if blocked else 'out of reach there'}: {refusal}")

    def _spare_plans(self, index: int) -> Iterator[GraspPlan]:
        """Those that the rule counts as the person's grasp first, and among them those that the arm may reach."""
        first, planner = self._task.grasps[index].candidate, self._planners[index]

        def rank(grasp: GraspCandidate) -> tuple[bool, bool]:
            return not planner.as_shown(grasp), not (self._given or self._may_reach(self._task, index, grasp))

        for grasp in sorted(self._others(index) if self._varied else (), key=rank):
            if grasp is not first:
                yield from self._planned(self._task, index, grasp, 0)

    def _others(self, index: int) -> Iterator[GraspCandidate]:
        yield from self._planners[index].others(all_round=self._given)

    def _planned(self, task: Task, index: int, grasp: GraspCandidate, seed: int) -> Iterator[GraspPlan]:
        """Its plan, if it has one. At a given pose, what the arm cannot reach is not worth the second of firming."""
        if seed or not self._given or self._may_reach(task, index, grasp):
            with suppress(OutOfReach):
                yield self._planners[index].plan(grasp, seed)

    def _may_reach(self, task: Task, index: int, grasp: GraspCandidate) -> bool:
        return self._planner.may_reach(task.with_grasps({index: self._planners[index].sketch(grasp)}), index)

    def _placed(self, task: Task, asked: Placement | None = None) -> Iterator[PlacedTask]:
        return self._planner.placed(task, self._given and self._varied, asked)

    def _candidate(self, placed: PlacedTask) -> ReferenceCandidate:
        task, spot, rows = placed.task, placed.spot, placed.rows
        x, y = (inverse(to_transform(self._cell.calibration.table)) @ rows.objects[0, 0])[:2, 3]
        own = [
            replace(finding, detail=grasp_label(index, len(task.grasps)) + finding.detail)
            for index, plan in enumerate(task.grasps)
            for finding in plan.findings
        ]
        reference = Reference(
            name=task.name,
            objects=task.objects,
            joint_pos=rows.joint_pos,
            object_poses=to_pose(rows.objects),
            human_hand=apply(spot.frame, rows_at(task.human, rows.frames)),
            contacts=rows.contacts,
            segments=rows.segments,
            handled=tuple(plan.handled for plan in task.grasps),
            placement=np.array([x, y, task.yaw + spot.yaw]).round(12),
            mirrored=task.mirrored,
            findings=tuple(dict.fromkeys([*task.findings, *own, *spot.route.findings])),
            recording=task.recording and task.recording.moved(spot.frame),
        )
        return ReferenceCandidate(
            reference, placed.variant, rows.command if all(plan.replayed for plan in task.grasps) else None
        )


def grasp_label(index: int, count: int) -> str:
    """What starts the detail of a finding about one of `count` grasps."""
    return f"grasp {index + 1}: " * (count > 1)


def _same_before(first: Reference, second: Reference, index: int) -> bool:
    before = slice(first.grasps[index - 1].end + 1 if index else 0)
    ours, theirs = first.joint_pos[before], second.joint_pos[before]
    return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=0, atol=1e-6)
