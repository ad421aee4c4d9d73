"""The grasp: the posture in which the hand holds the object, with its missing contacts restored."""

from dataclasses import replace

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from oath_sim.demos.demonstration import FINGERTIPS
from oath_sim.findings import Finding
from oath_sim.geometry import apply, inverse, transform
from oath_sim.grasp.approach import ways_out
from oath_sim.grasp.candidates import UP
from oath_sim.grasp.contacts import TOUCH
from oath_sim.grasp.firming import Firming, firm_up
from oath_sim.grasp.floating_hand import FloatingHand
from oath_sim.grasp.interaction_mesh import FLAT, OBJECT_SAMPLES, KeypointCost, laplacian_goal, qp_step, warm_start
from oath_sim.grasp.surroundings import BARE_TABLE, Site, Surroundings
from oath_sim.scene.objects.rigid_object import RigidObject

_TIP_HOVER = 0.02  # metres from the object within which a tracked fingertip holds it in life
_LINK_HOVER = 0.01  # metres within which another link does
_THUMB_OFF = 0.035  # metres from the object at which a thumb takes no part
_PINCHED = 0.003  # metres of the object's hull, at least, above the middle between the thumb and a finger
TIP_PULL = 10.0  # the weight with which such a fingertip is pulled onto the object
LINK_PULL = 1.0  # the weight for another link
_NEAR_FLAT = 0.025  # metres from a flat object within which a fingertip means to hold it
_EDGE = 0.03  # metres from its edge within which it is put there
_BESIDE = 0.008  # metres outside that edge, so that it does not come down on top
_CLAW = np.radians(15)  # by which its last bone leans away from the object
_TO_THE_CLAW = (0.0, 0.6, 1.0)  # the shares of the last joint's shift that a finger's joints take
_GIVES = (0.002, 0.005, 0.01)  # metres
_CAUGHT = 0.002  # metres that a hand may stay in something
_BACK_OFF = 0.04  # metres from which it comes in otherwise
_DEPTH_COST = 5.0  # of a metre more, beside one from the person's points
_FOREARM = 2.5  # lengths of a palm behind the knuckles
_FOREARM_ROOM = 0.06  # metres that it needs below it there
_NEAR_TABLE = 0.025  # metres
_PASSING = 0.06  # metres from a person's points within which the robot's larger hand may meet a thing


def fit_grasp(
    hand: FloatingHand, points: np.ndarray, rest: np.ndarray, obj: RigidObject, firming: Firming | None, push: bool
) -> list[Finding]:
    """Leave `hand` in the grasp that the person's `points` (21, 3) show around the object at `rest`.

    A `push` is no grasp, so it keeps to the fingers that the person uses.
    """
    described = hand.described
    points = points if push or hand.object_height >= FLAT[1] else _round_the_edge(points, obj, rest)
    points, tip_slots = hand.follow(points), described.tip_slots
    goal = laplacian_goal(hand, points, apply(rest, obj.surface_points(OBJECT_SAMPLES)))
    warm_start(hand, points)
    _settle_in(hand, goal)

    before = hand.slot_distances(hand.gaps())
    tips = np.minimum(
        before[tip_slots], KDTree(apply(rest, obj.surface_points(2000))).query(points[described.tip_points])[0]
    )
    holding = tips < _TIP_HOVER
    # No grasp holds with less than a thumb and two fingers.
    holding[[tips.argmin()] if push else [0, *(1 + np.argsort(tips[1:])[:2])]] = True
    pull = LINK_PULL * (before < _LINK_HOVER)
    pull[tip_slots] = TIP_PULL * holding
    for step in range(8):
        qp_step(hand, goal, pull=pull, damping=1.0 + step)

    findings = firm_up(hand, goal, pull, obj, rest, firming) if firming else []
    for give in _GIVES:  # a finger between the object and the table: the object gives way to it, and the table does not
        for _ in range(3 * (hand.gaps().table_depth > _GIVES[0] / 2)):
            qp_step(hand, replace(goal, points=hand.keypoints()), -give)
    after = hand.slot_distances(hand.gaps())
    for finger, slot, held in zip(described.fingers, tip_slots, holding, strict=True):
        if held and (gap := max(before[slot], after[slot])) > TOUCH:
            distance = f"{gap * 1000:.0f} mm" if np.isfinite(gap) else "far"
            detail = f"the {finger.name.replace('_', ' ')} hovered {distance} from the object"
            findings.append(Finding("missing_contact", detail, bool(after[slot] <= TOUCH)))
    return findings


def _round_the_edge(points: np.ndarray, obj: RigidObject, rest: np.ndarray) -> np.ndarray:
    """A person's `points` (21, 3), with the fingertips near a flat object's edge put down on the table beside it.

    Their last bones stand like claws, since a hard finger that leans over the edge presses the object down and out.
    """
    surface, moved = apply(rest, obj.surface_points(3000)), points.copy()
    outline = ConvexHull(surface[:, :2]).equations
    for tip in FINGERTIPS:
        outside = outline @ np.r_[points[tip, :2], 1]
        if np.linalg.norm(surface - points[tip], axis=1).min() > _NEAR_FLAT or outside.max() < -_EDGE:
            continue
        outward, bone = np.r_[outline[outside.argmax(), :2], 0], np.linalg.norm(points[tip] - points[tip - 1])
        moved[tip] += (_BESIDE - outside.max()) * outward
        moved[tip, 2] = surface[:, 2].min()
        joint = moved[tip] + bone * (np.cos(_CLAW) * UP + np.sin(_CLAW) * outward)
        moved[tip - 3 : tip] += np.outer(_TO_THE_CLAW, joint - points[tip - 1])
    return moved


def _settle_in(hand: FloatingHand, goal: KeypointCost) -> None:
    """From the person's posture. If a finger is then caught in a thin wall or a handle, the hand comes from outside."""
    start, tried = hand.posture, []
    for shift in (np.zeros(3), *_BACK_OFF * ways_out(hand.described, start, np.zeros(3))[1:]):
        hand.set(start + np.pad(shift, (0, len(start) - 3)))
        for share in np.r_[np.linspace(1, 0, 8 * shift.any()), np.zeros(12)]:
            qp_step(hand, replace(goal, points=goal.points + share * shift))
        depth = max(0.0, -hand.gaps().distance.min(initial=0) - _CAUGHT)
        tried.append(
            (np.linalg.norm(hand.keypoints() - goal.points, axis=1).mean() + _DEPTH_COST * depth, hand.posture)
        )
        if not (depth or shift.any()):
            return
    hand.set(min(tried, key=lambda each: each[0])[1])


def is_push(points: np.ndarray, obj: RigidObject, rest: np.ndarray) -> bool:
    """Whether a person's `points` (21, 3) pinch nothing: the thumb is off the object, or beside the fingers on it."""
    surface = apply(rest, obj.surface_points(2000))
    distances, nearest = KDTree(surface).query(points[FINGERTIPS])
    if distances[0] > _THUMB_OFF:
        return True
    touching = surface[nearest][1:][distances[1:] <= max(_TIP_HOVER, distances[1:].min())]
    between = apply(inverse(rest), (touching + surface[nearest[0]]) / 2)
    planes = ConvexHull(obj.hull.vertices).equations
    return bool((between @ planes[:, :3].T + planes[:, 3]).max(axis=1).min() > -_PINCHED)


def surroundings_along(path: np.ndarray, points: np.ndarray, site: Site) -> Surroundings:
    """What limits the grasp, as seen from the object at its start.

    That is what lies around it there and at the set-down, the table at the carry's lowest dip, and each neighbour
    where the person's `points` come nearest to it.
    """
    forearm, lands = points[9] + _FOREARM * (points[0] - points[9]), site.landing is not None
    carried, back = apply(path @ inverse(path[0]), np.vstack([points, forearm])), path[0] @ inverse(path)
    heights = carried[:, :, 2].copy()
    heights[:, -1] -= _FOREARM_ROOM
    dips, around = heights.min(axis=1), site.start + site.end.moved(back[-1]) if lands else site.start
    if dips.min() < min(0.0, *dips[[0, -1] if lands else [0]]) - 0.005:
        lowered = transform(np.eye(3), [0, 0, -_NEAR_TABLE])  # the carry may be raised by that much
        around += BARE_TABLE.moved(back[dips.argmin()] @ lowered)
    for each in site.passing.neighbours:
        gaps = KDTree(apply(each.frame, each.obj.surface_points(1000))).query(carried)[0].min(axis=1)
        if gaps.min() < min(_PASSING, *gaps[[0, -1] if lands else [0]] - 0.005):
            around += Surroundings((), (each.moved(back[gaps.argmin()]),))
    return around
