"""Repair a grasp that the robot's thin, hard fingers could not hold: too shallow, off centre or unopposed.

A person's soft pads hold an edge that a hard finger slides off. This moves the grasp by a few centimetres until its
contacts can carry the object: first judged by statics, and then, if it still slips there, in the stability test.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from oath_sim.demos.human_hand import ALONG_A_FINGER
from oath_sim.findings import Finding
from oath_sim.grasp.contacts import TOUCH
from oath_sim.grasp.floating_hand import FINGER_STEP, FloatingHand
from oath_sim.grasp.interaction_mesh import FLAT, KeypointCost, qp_step
from oath_sim.grasp.stability import StabilityTest
from oath_sim.grasp.statics import GRAVITY, Loads, solve_grip
from oath_sim.robot.hand import Hand
from oath_sim.robot.robot import HAND
from oath_sim.scene.cell import Cell
from oath_sim.scene.objects.rigid_object import RigidObject
from oath_sim.signals import RATE

_ROUNDS = 3  # of a hill climb, at most
_STATICS_TRIES = 50  # in a round that is judged by statics
_TEST_TRIES = 50  # in a round that is judged by the stability test
_FIRM = 0.17  # the weakness below which nothing is gained
_WEAK = 0.3  # the weakness above which grasps start to fail
_STEADY = 0.6  # the slip in the stability test below which nothing is gained
_SLIPPING = 1.3  # the slip above which grasps start to fail
_HOPELESS = 0.35  # by so much more than the best, a cost by statics is not worth the stability test's time
_SLIP = 0.008  # metres by which the object may sink in the hand, and still be held
_FLAT_SLIP = 0.002  # the same for a flat one
_DISTANCE_COST = 0.04 / 0.01**2  # of a mean squared metre from the person's points, beside the weakness's logarithm
_TEST_DISTANCE_COST = _DISTANCE_COST / 2
_EXCESS_COST = 1000.0  # a metre, so that no firmness pays for leaving the rule
_LOAD = 1.3  # times the weight, for the lift's acceleration and a margin
_LOADS = 4  # directions of the weight that a grasp is firmed for, at most
_LOAD_ANGLE = np.radians(50)  # between them
_SLOWER = 1.8  # than the person, that a carry usually is
_PENETRATION_COST = 200.0  # a metre
# A change is a shift and a turn of the whole hand, and shifts of the thumb's and of the other fingers' tips.
_SHIFT = slice(0, 3)
_TURN = slice(3, 6)
_THUMB = slice(6, 9)
_OTHERS = slice(9, 12)
_SPREAD = np.array([0.009] * 3 + [0.12] * 3 + [0.012] * 6)


@dataclass(frozen=True, eq=False)
class Firming:
    """The settings of `firm_up`."""

    loads: Loads
    cell: Cell
    seed: int  # of the trials, so the same demonstration always gives the same reference
    excess: Callable[[np.ndarray], float] | None  # metres by which fingertips are too far from the person's


def loads_along(path: np.ndarray, obj: RigidObject) -> Loads:
    """For the object's transforms (L, 4, 4): its weight at the start, and where that pulls most differently."""
    downs = -path[:, 2, :3] @ path[0, :3, :3].T
    chosen = downs[:1]
    while len(chosen) < _LOADS:
        nearest = (downs @ chosen.T).max(axis=1)
        if len(chosen) > 1 and nearest.min() > np.cos(_LOAD_ANGLE):
            break
        chosen = np.vstack([chosen, downs[nearest.argmin()]])
    return Loads(obj.mass * np.linalg.norm(GRAVITY) * chosen, _SLOWER * len(path) / RATE + 1)


def firm_up(
    hand: FloatingHand, goal: KeypointCost, pull: np.ndarray, obj: RigidObject, rest: np.ndarray, firming: Firming
) -> list[Finding]:
    """Hill-climb from `goal` to a firmer grasp of the object at `rest`, and leave `hand` in the firmest found."""
    centre, weights, seed, excess = obj.centres(rest), firming.loads.weights, firming.seed, firming.excess
    limit, test = firming.cell.torque[HAND], StabilityTest(firming.cell, obj, rest, firming.loads)
    start, climb = hand.keypoints(), _Climb(hand, goal, pull, centre, seed)
    steady = _STEADY / (1 + seed)  # another seed is asked for because the first result failed, so it must do better

    def straying() -> float:
        return _EXCESS_COST * excess(hand.keypoints()[hand.described.tip_points]) if excess else 0.0

    def rated(distance_cost: float, bound: float) -> tuple[float, float]:
        """The cost and the weakness. A trial that goes too far to beat `bound` with any grip needs no statics."""
        cost = distance_cost * climb.distance() + straying()
        if cost + np.log(_FIRM) >= bound:
            return np.inf, np.inf
        weakness = _weakness(hand, centre, weights, limit)
        return cost + np.log(max(weakness, _FIRM)), weakness

    def by_test(bound: float) -> tuple[float, float]:
        worthwhile = min(bound - np.log(steady), climb.statics + _HOPELESS)
        if (cost := rated(_TEST_DISTANCE_COST, worthwhile)[0]) >= worthwhile:
            return np.inf, np.inf
        slip = test.slip(hand)
        if (total := cost + np.log(max(slip, steady))) < bound:
            climb.statics = cost
        return total, slip

    climb.run(partial(rated, _DISTANCE_COST), _STATICS_TRIES, (_FIRM, _WEAK))
    slip = climb.run(by_test, _TEST_TRIES, (steady, _SLIPPING))
    if not climb.change.any() and slip < _SLIPPING:
        return []
    moved = np.linalg.norm(hand.keypoints() - start, axis=1).mean()
    outcome = "where its contacts carry the object" if slip < _SLIPPING else "but its contacts may still slip"
    return [Finding("weak_grasp", f"the hand was moved {moved * 1000:.0f} mm on average, {outcome}", slip < _SLIPPING)]


class _Climb:
    """A hill climb over changes of the retargeting's goal. It leaves the hand in the best posture so far."""

    def __init__(self, hand: FloatingHand, goal: KeypointCost, pull: np.ndarray, centre: np.ndarray, seed: int) -> None:
        self._hand, self._goal, self._pull, self._centre = hand, goal, pull, centre
        self._random = np.random.default_rng(seed)
        self.change, self.statics = np.zeros_like(_SPREAD), np.inf

    def distance(self) -> float:
        """The mean squared metres from the person's points."""
        return float(np.square(self._hand.keypoints() - self._goal.points).sum(axis=1).mean())

    def run(self, judge: Callable[[float], tuple[float, float]], tries: int, bars: tuple[float, float]) -> float:
        """`judge(cost to beat)` gives the hand's cost and its figure, which is returned for the best.

        The climb ends at a figure under the first of `bars`, or after a round of `tries` with one under the second.
        """
        hand, posture = self._hand, self._hand.posture
        cost, figure = judge(np.inf)
        for trial in range(_ROUNDS * tries):
            turn, step = divmod(trial, tries)
            if figure <= bars[0] or (turn and not step and figure < bars[1]):
                break
            # Each further round is for a grasp that is still weak, and reaches further.
            cures = _usual_cures(hand.described, hand.keypoints(), self._centre)
            if step < len(cures):
                change = self.change + (1 + turn) * cures[step]
            else:
                reach = (1 + turn / 4) * (1.2 - 0.8 * step / tries)
                change = self.change + reach * _SPREAD * self._random.normal(size=len(_SPREAD))
            changed = replace(self._goal, points=_changed(hand.described, self._goal.points, change))
            for _ in range(3 * (turn > 0 and step < len(cures))):  # let go first, or a finger stays hooked on its edge
                qp_step(hand, changed, clearance=0.006)
            for _ in range(4 + turn):
                qp_step(hand, changed, pull=self._pull)
            if (judged := judge(cost))[0] < cost:
                (cost, figure), self.change, posture = judged, change, hand.posture
            hand.set(posture)
        return float(figure)


def _usual_cures(hand: Hand, points: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Changes that go lower, nearer the centre of mass, and the same with the hand opened wider."""
    tips = points[hand.tip_points]
    toward, across = centre - tips.mean(axis=0), tips[0] - tips[1:4].mean(axis=0)  # a little finger counts for little
    toward, across = (0.012 * way / max(np.linalg.norm(way), 0.012) for way in (toward, across))
    shifts = np.array([[0, 0, -0.01], toward, 2 * toward])
    wider = [np.zeros(6), np.concatenate([across, -across]), np.concatenate([2 * across, np.zeros(3)])]
    return np.array([np.concatenate([shift, np.zeros(3), tips]) for tips in wider for shift in shifts])


def _changed(hand: Hand, points: np.ndarray, change: np.ndarray) -> np.ndarray:
    pivot = points[hand.tip_points].mean(axis=0)
    moved = pivot + change[_SHIFT] + Rotation.from_rotvec(change[_TURN]).apply(points - pivot)
    along = np.where(hand.followed > 0, ALONG_A_FINGER[(hand.followed - 1) % len(ALONG_A_FINGER)], 0.0)
    thumb = np.arange(len(points)) <= hand.tip_points[0]
    return moved + np.outer(along * thumb, change[_THUMB]) + np.outer(along * ~thumb, change[_OTHERS])


def _weakness(hand: FloatingHand, centre: np.ndarray, weights: np.ndarray, limit: np.ndarray) -> float:
    """How poorly the contacts carry the weight during the carry, and at its start once the object has sunk."""
    gaps = hand.gaps()
    slots = hand.slot_distances(gaps) <= TOUCH
    total = _PENETRATION_COST * max(0.0, -gaps.distance.min(initial=0) - 0.001)
    posture = hand.posture
    for loads, slip in ((weights[1:], 0.0), (weights[:1], np.interp(hand.object_height, FLAT, (_FLAT_SLIP, _SLIP)))):
        if slip:
            hand.move(slip * np.eye(len(posture) - 1)[2])
            gaps = hand.gaps()
        rows = hand.nearest(gaps)[slots]
        rows = rows[rows >= 0]
        jacobians = hand.point_jacobians(gaps.body[rows], gaps.point[rows])[:, :, FINGER_STEP]
        grips = (
            solve_grip(gaps.point[rows] - centre, gaps.normal[rows], jacobians, load, limit, _LOAD) for load in loads
        )
        total += np.log(max(grip.weakness for grip in grips)) / 2
    hand.set(posture)
    return float(np.exp(total))
