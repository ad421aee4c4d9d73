"""What the learned residual is told of a grasp as it was planned, and when its offsets come and go."""

import numpy as np
from numpy.linalg import inv

from oath_sim.control.plan import Plan
from oath_sim.geometry import ramp
from oath_sim.reference.reference import RATE, GraspRows
from oath_sim.robot.robot import HAND

_LOOKS = 12  # at the carry


def grasp_terms(plan: Plan, rows: GraspRows) -> dict[str, np.ndarray]:
    """At the lift, in the flange's axes, so that a grasp looks the same wherever it is placed."""
    planned, contacts = plan.at(rows.lift), plan.reference.contacts[rows.lift]
    meant = inv(planned.flange) @ planned.object
    downs = -np.array([plan.at(row).flange[2, :3] for row in np.linspace(rows.lift, rows.land, _LOOKS)])
    return {
        "contact_flag": contacts.flag,
        "contact_normal": contacts.normal @ meant[:3, :3].T,
        "contact_lever": (contacts.object_point - plan.item.centre) @ meant[:3, :3].T * contacts.flag[:, None],
        "planned_posture": planned.touching,
        "planned_grip": planned.command[HAND] + planned.firm - planned.touching,
        "object_place": meant[:3, 3],
        "planned_gravity": downs[[0, (downs @ downs[0]).argmin()]],  # at the lift, and where it differs most
        "mass": np.sqrt(plan.item.mass),
    }


def wrist_share(rows: GraspRows, row: np.ndarray) -> np.ndarray:
    """The wrist's offset comes as the hand arrives. After the lift the script steers, and keeps what it did."""
    arriving = ramp(row, max(rows.start, rows.close - 8), rows.touch - 6)
    return arriving * (1 - lifted(rows, row))


def finger_share(rows: GraspRows, row: np.ndarray) -> np.ndarray:
    """The fingers' offsets come as they close, and go as the grip eases."""
    leaving = 0.0 if rows.eased is None else ramp(row, rows.land, rows.eased)
    return ramp(row, rows.close + 1, rows.lift - 5) - leaving


def lifted(rows: GraspRows, row: np.ndarray) -> np.ndarray:
    """From 0 to 1 as the object gets clear of the table."""
    return ramp(row, rows.lift + 6, min(rows.lift + RATE, (rows.lift + rows.land) // 2))
