"""Recorded hand and object tracks: what marks a missing frame, and what betrays wrong units or axes."""

import numpy as np

from oath_sim.errors import InputError
from oath_sim.geometry import apply, continuous_quats, to_transform

PALM_LENGTHS = (0.05, 0.16)  # metres from the wrist to the middle knuckle, a child's to a giant's
MAX_TRAVEL = 5.0  # metres
_UNITS = {"millimetres": 1000.0, "centimetres": 100.0, "inches": 39.37}


def hand_track(hand: np.ndarray, source: str) -> np.ndarray:
    """(T, 21, 3) with NaN throughout each frame in which a point is NaN, all zeros or all -1."""
    unseen = ~np.isfinite(hand).all(axis=2) | (hand == 0).all(axis=2) | (hand == -1).all(axis=2)
    missing = unseen.any(axis=1)
    if missing.all():
        relative = unseen[:, 0].all() and not unseen.all()
        hint = "; the points seem relative to the wrist but must be in the table's frame" if relative else ""
        raise InputError(source, f"the hand is missing in every frame{hint}")
    palm = float(np.median(np.linalg.norm(hand[~missing, 9] - hand[~missing, 0], axis=1)))
    if not PALM_LENGTHS[0] <= palm <= PALM_LENGTHS[1]:
        units = [unit for unit, scale in _UNITS.items() if 0.07 <= palm / scale <= 0.125]
        cause = f"seems to be in {units[0]}, not metres" if units else "has other units than metres or another order"
        raise InputError(source, f"'hand_joints' {cause}: wrist to middle knuckle measures {palm:.3g}, not about 0.09")
    return np.where(missing[:, None, None], np.nan, hand)


def object_track(position: np.ndarray, quat: np.ndarray, source: str) -> np.ndarray:
    """(T, 7) with unit quaternions that keep their sign, and NaN where a number is NaN or the quaternion is zero."""
    norm = np.linalg.norm(quat, axis=1)
    known = np.flatnonzero(np.isfinite(position).all(axis=1) & np.isfinite(norm) & (norm > 0))
    if not len(known):
        raise InputError(source, "the object's pose is missing in every frame")
    if np.abs(norm[known] - 1).max() > 0.05:
        frame = known[np.abs(norm[known] - 1).argmax()]
        raise InputError(source, f"'object_quat_wxyz' has the length {norm[frame]:.3g} in frame {frame}, not 1")
    quats = continuous_quats(quat[known] / norm[known, None])
    pose = np.full((len(position), 7), np.nan)
    pose[known] = np.hstack([position[known], quats * np.sign(quats[0, np.abs(quats[0]).argmax()])])
    return pose


def check_scene(hand: np.ndarray, position: np.ndarray, side: str, source: str) -> None:
    """Refuse a scene in the wrong units, with y up, or with the other hand than `side` says."""
    position = position[np.isfinite(position[:, 0])]
    if (travel := np.ptp(position, axis=0).max()) > MAX_TRAVEL:
        raise InputError(source, f"'object_pos' moves by {travel:.3g}; it seems to be in millimetres or centimetres")
    start, rise = position[0], position.max(axis=0) - position[0]
    could_be_up = (start > -0.03) & (start < 0.25) & (rise > 0.04)
    if could_be_up[1] and not could_be_up[2] and rise[1] > rise[2]:
        raise _y_up(source, rise)
    # Fingers curl towards the palm, which tells the two hands apart.
    wrist, index, little = hand[:, 0], hand[:, 5], hand[:, 17]
    palm = np.cross(index - wrist, little - wrist) * (1 if side == "right" else -1)
    curl = np.vecdot(palm, hand[:, 4::4].mean(axis=1) - wrist) / (np.linalg.norm(palm, axis=1) + 1e-12)
    if np.nanmedian(curl) < -0.02:
        raise InputError(source, f"'side' is '{side}' but the points show the other hand; is one axis flipped?")


def check_up_axis(pose: np.ndarray, vertices: np.ndarray, source: str) -> None:
    """Refuse a y-up scene that the tracks alone do not betray: the mesh stands on y = 0 and is lifted along y."""
    pose = pose[np.isfinite(pose[:, 0])]
    clearance = np.abs(apply(to_transform(pose[0]), vertices).min(axis=0))
    rise = pose[:, :3].max(axis=0) - pose[0, :3]
    if clearance[1] < 0.01 and clearance[2] > 0.02 and rise[1] > 1.5 * rise[2]:
        raise _y_up(source, rise)


def _y_up(source: str, rise: np.ndarray) -> InputError:
    motion = f"the object moves {rise[1] * 100:.0f} cm along +y and rises {rise[2] * 100:.0f} cm along z"
    return InputError(source, f"the scene seems to be y-up ({motion}); z must be up, with the table at z = 0")
