"""The reference pipeline, stage by stage."""

from dataclasses import fields
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline

from oath_sim.cell import Cell
from oath_sim.demos.demonstration import Demonstration
from oath_sim.errors import OutOfReach
from oath_sim.geometry import apply, interpolate, inverse, to_pose, to_transform
from oath_sim.reference.approach import REACH, approach_frames, open_hand, retarget_approach
from oath_sim.reference.carry import carry_motion
from oath_sim.reference.cleaning import clean
from oath_sim.reference.contacts import read_contacts
from oath_sim.reference.floating_hand import FloatingHand
from oath_sim.reference.grasp import demonstrated_grasp, fit_grasp
from oath_sim.reference.placement import Placed, place
from oath_sim.reference.quality import inspect_path
from oath_sim.reference.reference import RATE, Contacts, Finding, Reference
from oath_sim.reference.timing import time_path
from oath_sim.robot.arm import link_transforms
from oath_sim.robot.description import ARM, HAND
from oath_sim.robot.objects import RigidObject

CLOSE_SECONDS, SQUEEZE_SECONDS = 0.4, 0.3
# What is given up, in turn, when the arm cannot follow: metres of approach kept, and the share of the lift's turning.
_CONCESSIONS = ((REACH, 1.0), (0.1, 1.0), (0.1, 0.5), (0.05, 0.0))


def build_reference(demo: Demonstration, item: RigidObject, cell: Cell, mirror: bool = False) -> Reference:
    """Raises `InputError` for a demonstration that shows no grasp, and `OutOfReach` if the arm cannot follow it."""
    tracks = clean(demo, item, cell.physics, mirror)
    hand = FloatingHand(cell, item, tracks.rest)
    held = demonstrated_grasp(tracks)
    findings = [*tracks.findings, *fit_grasp(hand, held, tracks, item, cell)]
    closing = open_hand(hand)
    person = approach_frames(tracks, held, REACH)
    approach = retarget_approach(hand, person, item, tracks.rest)
    findings += inspect_path(hand, tracks, item, person, approach, closing)

    for reach, turning in _CONCESSIONS:
        kept = len(approach_frames(tracks, held, reach))
        hand.set(closing[-1])
        carry = carry_motion(tracks, item, hand, turning)
        lift = np.hstack([to_pose(carry @ to_transform(closing[-1, :7])), np.tile(closing[-1, 7:], (len(carry), 1))])
        postures = np.vstack([approach[-kept:], closing[1:], lift[1:]])
        poses = np.concatenate([np.tile(np.eye(4), (len(postures) - len(carry), 1, 1)), carry]) @ tracks.rest
        try:
            placed = place(postures, poses, item, cell)
            break
        except OutOfReach:
            if (reach, turning) == _CONCESSIONS[-1]:
                raise
    if reach < REACH:
        detail = (
            f"the arm follows the last {reach * 100:.0f} cm of the approach and {turning:.0%} of the lift's turning"
        )
        findings.append(Finding("limited_reach", detail, True))

    frames, (close_row, touch_row, lift_row) = _schedule(
        placed, poses, kept - 1, len(postures) - len(carry), item, cell
    )
    known = np.arange(len(postures))
    joint_pos = CubicSpline(known, placed.joint_pos)(frames)
    joint_pos[:, HAND] = interpolate(frames, known, placed.joint_pos[:, HAND])  # a spline would overshoot the grasp
    mounts = link_transforms(joint_pos[:, ARM])[:, -1] @ to_transform(cell.calibration.mount)
    carried = mounts[np.maximum(np.arange(len(frames)), touch_row)] @ inverse(mounts[touch_row])

    reaching = np.hstack([to_pose(inverse(placed.frame) @ mounts), joint_pos[:, HAND]])[: touch_row + 1]
    contacts = read_contacts(hand, reaching, tracks.rest)
    rows = np.minimum(np.arange(len(frames)), touch_row)  # from then on the hand is fixed to the object
    arrival = np.linspace(person[-1], tracks.hand[tracks.lift_frame], len(closing))
    human = np.concatenate([person[-kept:], arrival[1:], tracks.hand[tracks.lift_frame + 1 :]])
    return Reference(
        name=Path(demo.source).stem,
        item=item,
        joint_pos=joint_pos,
        object_pose=to_pose(carried @ placed.frame @ tracks.rest),
        human_hand=apply(placed.frame, interpolate(frames, known, human)),
        contacts=Contacts(*(getattr(contacts, key.name)[rows] for key in fields(Contacts))),
        close_row=close_row,
        touch_row=touch_row,
        lift_row=lift_row,
        placement=placed.spot,
        mirrored=demo.side == "left",
        findings=tuple(findings),
    )


def _schedule(
    placed: Placed, poses: np.ndarray, opened: int, closed: int, item: RigidObject, cell: Cell
) -> tuple[np.ndarray, list[int]]:
    """The fractional frame at each row, and the rows at which approach, closing and squeeze end."""
    object_pos, last = (placed.frame @ poses)[:, :3, 3], len(poses) - 1

    def move(start: int, end: int, seconds: float, payload: float = 0.0) -> np.ndarray:
        span = slice(start, end + 1)
        return start + time_path(placed.joint_pos[span], object_pos[span], seconds, payload, cell)[1:]

    phases = [
        np.concatenate([[0.0], move(0, opened, opened / RATE)]),
        move(opened, closed, CLOSE_SECONDS),
        np.full(round(SQUEEZE_SECONDS * RATE), closed),
        move(closed, last, (last - closed) / RATE, item.mass),
        np.full(round(cell.motion.hold * RATE), last),
    ]
    return np.concatenate(phases), (np.cumsum([len(phase) for phase in phases[:3]]) - 1).tolist()
