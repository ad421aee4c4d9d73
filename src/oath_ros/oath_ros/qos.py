"""What each topic's publisher offers. A bag records the same, so that `ros2 bag play` offers it again."""

from dataclasses import dataclass

from oath_ros import names
from oath_sim.scene.objects.labels import MAX_OBJECTS

TRACKED_POSES = tuple(map(names.tracked_pose, range(MAX_OBJECTS)))


@dataclass(frozen=True)
class Offer:
    """Every topic is reliable and keeps its last messages."""

    depth: int
    latched: bool


_STREAM = Offer(depth=2000, latched=False)  # so a reader may stall for many seconds and lose nothing
_STREAMS: tuple[str, ...] = (
    names.JOINT_STATES,
    names.JOINT_COMMANDS,
    names.OBJECT_POSE,
    names.OBJECT_POSES,
    names.CLOCK,
    names.DIAGNOSTICS,
    *TRACKED_POSES,
    names.CORRECTION,
    names.JOINT_TARGETS,
)
_OFFERS = {topic.lstrip("/"): _STREAM for topic in _STREAMS} | {names.SAFETY: Offer(depth=100, latched=True)}


def offer(topic: str) -> Offer:
    """`topic` is as in `names`, or as in a bag. Those that do not stream hold their last message."""
    return _OFFERS.get(topic.lstrip("/"), Offer(depth=1, latched=True))
