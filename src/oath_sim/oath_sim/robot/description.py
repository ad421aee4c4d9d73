"""The one description of the arm and the hand, read from `description.yaml`."""

from pathlib import Path
from typing import Literal

import numpy as np
import yaml
from pydantic import BaseModel

Vector = tuple[float, float, float]


class Inertia(BaseModel, frozen=True):
    mass: float
    centre: Vector
    moments: Vector
    axes: tuple[float, float, float, float]


class Joint(BaseModel, frozen=True):
    name: str
    axis: Vector
    range: tuple[float, float]
    torque: float
    speed: float
    armature: float


class Rod(BaseModel, frozen=True):
    kind: Literal["capsule", "cylinder"]
    radius: float
    start: Vector
    end: Vector


class Box(BaseModel, frozen=True):
    kind: Literal["box"]
    centre: Vector
    half_size: Vector


class Link(BaseModel, frozen=True):
    name: str
    parent: str | None = None
    origin: tuple[float, ...] = (0, 0, 0, 1, 0, 0, 0)
    inertia: Inertia
    joint: Joint | None = None
    shapes: tuple[Rod | Box, ...] = ()
    tip: Vector | None = None


_PARTS = yaml.safe_load(Path(__file__).with_name("description.yaml").read_bytes())
ARM_LINKS, HAND_LINKS = (
    tuple(Link(name=name, **fields) for name, fields in _PARTS[part].items()) for part in ("arm", "hand")
)
LINKS = {link.name: link for link in ARM_LINKS + HAND_LINKS}
JOINTS = tuple(link.joint for link in LINKS.values() if link.joint)

JOINT_NAMES = tuple(joint.name for joint in JOINTS)
JOINT_RANGE = np.array([joint.range for joint in JOINTS])  # (26, 2) rad
JOINT_SPEED = np.array([joint.speed for joint in JOINTS])  # (26,) rad/s
JOINT_TORQUE = np.array([joint.torque for joint in JOINTS])  # (26,) N m
ARM, HAND = slice(0, 6), slice(6, 26)

FLANGE, MOUNT, WRIST = "wrist_3_link", "r_mount", "r_wrist"
FINGERS = ("thumb", "index_finger", "middle_finger", "ring_finger", "pinky")
# The palm, then three links a finger from the knuckle outward.
SLOT_LINKS = (WRIST, *(f"r_{finger}_{part}" for finger in FINGERS for part in ("proximal_abd", "middle", "distal")))
TIP_SLOTS = np.array([3, 6, 9, 12, 15])
TIP_OFFSETS = np.array([LINKS[SLOT_LINKS[slot]].tip for slot in TIP_SLOTS])  # (5, 3) in each distal link
