"""Where the robot might hold the object for one carry: as the person did, and then in the next best ways."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from oath_sim.geometry import apply, inverse, transform, turn_angles
from oath_sim.reference.carries import Carry
from oath_sim.reference.cleaning import Tracks
from oath_sim.reference.interaction_mesh import PALM_POINTS
from oath_sim.reference.plain_grasp import plain_grasps
from oath_sim.reference.reference import RATE, Finding
from oath_sim.scene.objects import RigidObject

_FRAMES = 6  # after lift-off the grasp has formed, and the object has not yet turned in the fingers
NOTABLE_TURN = 15.0  # degrees of turning within the hand
_SYMMETRIC = 0.004  # metres between the object and itself turned, on average
_TURNS = (40, -40, 90, -90, 180)  # degrees about the vertical
_TIPS = (25, -25)  # degrees about the line between thumb and fingers


@dataclass(frozen=True, eq=False)
class Hold:
    points: np.ndarray  # (21, 3) a person's, around the resting object
    change: Finding | None = None  # if this is not how the person took it


def holds(tracks: Tracks, carry: Carry, item: RigidObject, rest: np.ndarray) -> Iterator[Hold]:
    points, turning = _around_rest(tracks, carry, rest), in_hand_turning(tracks, carry)
    first = points[:_FRAMES].mean(axis=0)
    yield Hold(first)

    def slid(how: str) -> Finding:
        return Finding("moved_grasp", f"the grasp at {carry.lift / RATE:.1f} s {how}", False)

    def later(frame: int) -> Hold:
        when = f"is the person's of {(carry.grip + frame) / RATE:.1f} s"
        return Hold(points[frame : frame + _FRAMES].mean(axis=0), slid(when))

    turned = turning.max() > NOTABLE_TURN
    if turned:
        yield later(int(np.abs(turning - turning.max() / 2).argmin()))
    for plain in plain_grasps(item, rest, first):
        yield Hold(plain, slid("is not the person's, but a plain one about the object's centre of mass"))
    if turned:
        yield later(max(0, len(points) - _FRAMES))
    surface, centre = apply(rest, item.surface_points(4000)), item.centres(rest)
    tree = KDTree(surface)
    for degrees in _TURNS:
        turn = turn_about(centre, np.array([0, 0, 1.0]), degrees)
        if tree.query(apply(turn, surface[:200]))[0].mean() < _SYMMETRIC:
            yield Hold(apply(turn, first), slid(f"was turned by {degrees}° about the object's axis of symmetry"))
    thumb, fingers = first[4], first[[8, 12]].mean(axis=0)
    for degrees in _TIPS:
        turn = turn_about((thumb + fingers) / 2, (fingers - thumb) / np.linalg.norm(fingers - thumb), degrees)
        yield Hold(apply(turn, first), slid(f"was slid round the object by {abs(degrees)}°"))


def in_hand_turning(tracks: Tracks, carry: Carry) -> np.ndarray:
    """Degrees by which the object has turned against the person's palm, at each frame since the grasp formed."""
    palms = _around_rest(tracks, carry, np.eye(4))[:, PALM_POINTS]
    palms = palms - palms.mean(axis=1, keepdims=True)
    first = palms[:_FRAMES].mean(axis=0)
    left, _, right = np.linalg.svd(palms.mT @ first)  # Kabsch's fit, for all frames at once
    left[:, :, 2] *= np.linalg.det(left @ right)[:, None]
    return np.degrees(turn_angles(left @ right, np.eye(3)))


def _around_rest(tracks: Tracks, carry: Carry, rest: np.ndarray) -> np.ndarray:
    """(F, 21, 3) from lift-off on, for as long as the object is in the air."""
    airborne = np.flatnonzero(tracks.height[carry.grip : carry.land + 1] > 0.02)
    frames = slice(carry.grip + 1, min(carry.land, carry.grip + max(_FRAMES, airborne.max(initial=0))) + 1)
    return apply(rest @ inverse(tracks.object[frames]), tracks.hand[frames])


def turn_about(pivot: np.ndarray, axis: np.ndarray, degrees: float) -> np.ndarray:
    turn = Rotation.from_rotvec(axis * degrees, degrees=True)
    return transform(turn.as_matrix(), pivot - turn.apply(pivot))
