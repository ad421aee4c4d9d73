"""The grasp plans for one carry: from the person's own grasp or from another candidate, through the chosen stages."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from oath_sim.errors import OutOfReach
from oath_sim.findings import Finding
from oath_sim.geometry import apply, inverse
from oath_sim.grasp.candidates import (
    FORMED,
    NOTABLE_TURN,
    GraspCandidate,
    in_hand_turning,
    other_grasps,
    other_sides,
    own_grasp,
)
from oath_sim.grasp.contacts import Contacts
from oath_sim.grasp.firming import Firming, loads_along
from oath_sim.grasp.fitting import fit_grasp, is_push, surroundings_along
from oath_sim.grasp.floating_hand import FloatingHand
from oath_sim.grasp.interaction_mesh import warm_start
from oath_sim.grasp.shown_grasp import SAME_GRASP, ShownGrasp
from oath_sim.grasp.surroundings import Site
from oath_sim.motion.grasp_plan import GraspPlan, Move, grasp_plan
from oath_sim.reference.carries import Carry
from oath_sim.reference.cleaning import Tracks
from oath_sim.reference.fitted_grasp import fitted_moves, fixed_to
from oath_sim.reference.object_path import object_path
from oath_sim.reference.per_frame import per_frame_moves
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.scene.objects.rigid_object import RigidObject
from oath_sim.signals import RATE

_NEAR_ENOUGH = SAME_GRASP - 0.006  # metres; the rest is left for the object to settle in the squeeze
_TOWARD_THE_FIRST = (0.5, 0.75, 1.0)  # shares of the way from the grasp that lifts to the one that first moves
_TURNED_OVER = 90.0  # degrees within the hand, from which the wrist that makes up for it may meet the table
_AIRBORNE = 0.02  # metres of the object's lowest point


@dataclass(frozen=True)
class Stages:
    """What is done to the hand beyond retargeting it in every frame."""

    fit: bool  # the grasp gets its missing contacts back, and the approach and the release keep clear of the object
    still: bool = False  # the fingers keep that grasp through the carry
    firm: bool = False  # and it is moved until it carries the object


STAGES = {
    "paper": Stages(fit=False),
    "followed": Stages(fit=True),
    "held": Stages(fit=True, still=True),
    "firmed": Stages(fit=True, still=True, firm=True),
}


@dataclass(frozen=True, eq=False)
class GraspPlanner:
    """Each plan is made when it is first asked for."""

    tracks: Tracks
    carry: Carry
    site: Site
    fingertips: np.ndarray | None  # (5, 3) the person's in the object's frame, as the rule takes them
    obj: RigidObject
    cell: Cell
    stages: Stages

    @cached_property
    def own(self) -> GraspCandidate:
        """As the object rises. If the person first drags it by another hold, as near to that one as the rule asks."""
        tracks, moved, formed = self.tracks, self.carry.moved, own_grasp(self._holding)
        first = apply(self.site.rest @ inverse(tracks.object[moved]), tracks.hand[moved])
        between = (GraspCandidate(formed.points + share * (first - formed.points)) for share in _TOWARD_THE_FIRST)
        return next(filter(self._within_the_rule, chain([formed], between)), formed)

    def others(self, all_round: bool) -> list[GraspCandidate]:
        """From the person's side, or `all_round` the object."""
        if not self.stages.fit:
            return []
        return [*self._nearby, *(self._sides if all_round else [])]

    def as_shown(self, candidate: GraspCandidate) -> bool:
        return candidate is self.own or self._within_the_rule(candidate)

    def plan(self, candidate: GraspCandidate, seed: int = 0) -> GraspPlan:
        """Another `seed` firms it anew, and further. Raises `OutOfReach` if the table is in the way."""
        if (candidate, seed) not in self._made:
            try:
                self._made[candidate, seed] = self._in_the_scene(grasp_plan(*self._moves(candidate, seed), candidate))
            except OutOfReach as error:
                self._made[candidate, seed] = error
        if isinstance(made := self._made[candidate, seed], OutOfReach):
            raise made
        return made

    def sketch(self, candidate: GraspCandidate) -> GraspPlan:
        """Only the carry, by a hand that is laid on the candidate's points: enough to tell if the arm can follow."""
        hand, path, frames = self._bare_hand, self._path, np.arange(self.carry.lift, self.carry.land + 1)
        warm_start(hand, hand.follow(candidate.points))
        contacts = Contacts.none(len(path), len(hand.slot_bodies))
        carrying = Move("carry", fixed_to(path, hand.posture), path, contacts, frames / RATE, frames)
        return self._in_the_scene(grasp_plan([carrying], (), candidate))

    def _moves(self, candidate: GraspCandidate, seed: int) -> tuple[list[Move], list[Finding]]:
        tracks, carry, obj, cell = self.tracks, self.carry, self.obj, self.cell
        if not self.stages.fit:
            return per_frame_moves(tracks, carry, self.site, obj, cell), []
        path, firming = self._path, None
        push = carry.slides and is_push(candidate.points, obj, self.site.rest)
        if self.stages.firm and not push:
            firming = Firming(loads_along(path, obj), cell, seed, self._excess if self.as_shown(candidate) else None)
        hand = FloatingHand(cell, obj, path[0], surroundings_along(path, candidate.points, self.site))
        findings = fit_grasp(hand, candidate.points, path[0], obj, firming, push)
        findings += [candidate.change] if candidate.change else []
        if self.stages.still and self._turning > NOTABLE_TURN:
            detail = (
                f"the wrist makes up for the {self._turning:.0f}° that the object turns within the person's fingers"
            )
            findings.append(Finding("in_hand_turn", detail, False))
        try:
            moves, faults = fitted_moves(hand, candidate, path, tracks, carry, self.site, obj, cell, self.stages.still)
        except OutOfReach as error:
            if self._turning < _TURNED_OVER:
                raise
            cause = f"the person turns it by {self._turning:.0f}° within the fingers"
            raise OutOfReach(f"{error}, since {cause}") from error
        return moves, findings + faults

    def _in_the_scene(self, plan: GraspPlan) -> GraspPlan:
        carry = self.carry
        on_obstacle = carry.left is not None and bool(self.tracks.ledge[carry.left])
        return replace(plan, handled=carry.handled, riders=carry.riders, on_obstacle=on_obstacle)

    def _within_the_rule(self, candidate: GraspCandidate) -> bool:
        hand = robot_of(self.cell).hand
        return not self._excess(candidate.points[hand.followed[hand.tip_points]])

    def _excess(self, fingertips: np.ndarray) -> float:
        """The metres by which a hand's `fingertips` (F, 3) are further from the person's than they may be."""
        if not self._shown:
            return 0.0
        return max(0.0, self._shown.distance(apply(inverse(self.site.rest), fingertips)) - _NEAR_ENOUGH)

    @cached_property
    def _made(self) -> dict[tuple[GraspCandidate, int], GraspPlan | OutOfReach]:
        return {}

    @cached_property
    def _path(self) -> np.ndarray:
        return object_path(self.tracks, self.carry, self.obj, self.site.rests)

    @cached_property
    def _holding(self) -> np.ndarray:
        """(F, 21, 3) the person's hand around the resting object, from lift-off for as long as that is in the air."""
        tracks, carry = self.tracks, self.carry
        airborne = np.flatnonzero(tracks.height[carry.grip : carry.land + 1] > _AIRBORNE)
        frames = slice(carry.grip + 1, min(carry.land, carry.grip + max(FORMED, airborne.max(initial=0))) + 1)
        return apply(self.site.rest @ inverse(tracks.object[frames]), tracks.hand[frames])

    @cached_property
    def _turning(self) -> float:
        """The most degrees by which the object turns within the person's fingers."""
        return float(in_hand_turning(self._holding).max())

    @cached_property
    def _shown(self) -> ShownGrasp | None:
        if self.fingertips is None:
            return None
        return ShownGrasp(self.fingertips, self.obj, self.site.rest, robot_of(self.cell).hand)

    @cached_property
    def _nearby(self) -> list[GraspCandidate]:
        return list(other_grasps(self._holding, self.obj, self.site.rest, self.carry.grip / RATE))

    @cached_property
    def _sides(self) -> list[GraspCandidate]:
        return list(other_sides(self.own.points, self.obj, self.site.rest))

    @cached_property
    def _bare_hand(self) -> FloatingHand:
        return FloatingHand(self.cell, self.obj, self.site.rest)
