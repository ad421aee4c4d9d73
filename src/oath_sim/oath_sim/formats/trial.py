"""A recorded trial, read from its rosbag2 folder without ROS."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore
from scipy.optimize import minimize_scalar

from oath_sim.errors import InputError
from oath_sim.formats.trajectory import Trajectory
from oath_sim.formats.trajectory_file import load_trajectory
from oath_sim.scene.cell import robot_of
from oath_sim.scene.objects.labels import MAX_OBJECTS
from oath_sim.signals import interpolate
from oath_sim.verdict.resting import nudged

MAX_MESSAGES = 2_000_000  # more than an hour of a trial
MAX_LAG = 0.5  # seconds
_TOPICS: tuple[str, ...] = (
    "joint_states",
    "joint_commands",
    "object_pose",
    "object_poses",
    "clock",
    "safety",
    "outcome",
    "task_outcome",
)
_TRACKED = ("tracked_pose", *(f"tracked_pose_{number}" for number in range(1, MAX_OBJECTS)))
_TOPICS += (*_TRACKED, "correction", "joint_targets")
_POSE = attrgetter(*(f"position.{axis}" for axis in "xyz"), *(f"orientation.{axis}" for axis in "wxyz"))


@dataclass(frozen=True, eq=False)
class TimeSeries:
    times: np.ndarray  # (T,) seconds from the first joint command
    values: np.ndarray  # (T, ...)


@dataclass(frozen=True, eq=False)
class FeedbackLog:
    """The steps of a trial with `control:=feedback` or `external`."""

    joints: TimeSeries  # (T, J) rad that were added to the planned targets
    shift: TimeSeries  # (T,) metres by which they moved the hand
    step_time: TimeSeries  # (T,) seconds
    seen: TimeSeries  # (S, 7) the handled object in the base frame, at the steps that had a new pose of it
    seen_objects: np.ndarray  # (S,) that object's number
    dropouts: list[str]  # for each step, why it had none; else empty
    limits: list[str]  # and what held the controller back
    poses_heard: int  # of all objects, believed or not
    external: bool = False  # a user's policy gave the targets


@dataclass(frozen=True, eq=False)
class Trial:
    """A track is empty where the bag lacks its topic, as the objects' is on real hardware."""

    name: str
    joint_names: tuple[str, ...]
    commanded: TimeSeries  # (T, J) rad
    measured: TimeSeries  # (T, J) rad
    object_poses: TimeSeries  # (T, K, 7)
    trajectory_time: TimeSeries  # (T,) seconds after the trajectory's row 0
    tick_intervals: TimeSeries  # (T,) seconds
    last_tick: float | None  # when the player ended, or met a fault; None if it never began
    phases: list[tuple[float, str]]  # each with its start
    safety: list[tuple[float, str, str]]  # each change of state, with its detail
    outcome: dict[str, Any]  # the fields of `oath_msgs/Outcome`; empty if the recorder was killed
    measures: dict[str, float]  # the figures of `oath_msgs/TaskOutcome` that were measured
    trajectory: Trajectory | None
    feedback: FeedbackLog | None = None

    @property
    def object_pose(self) -> TimeSeries:
        """(T, 7) the first object's."""
        return TimeSeries(self.object_poses.times, self.object_poses.values[:, 0])

    @property
    def object_position(self) -> TimeSeries:
        return TimeSeries(self.object_pose.times, self.object_pose.values[:, :3])

    @property
    def disturbed(self) -> bool:
        """It is judged as the disturbed worlds are, against the path and the goal where they were planned."""
        poses = self.object_poses.values
        steered = self.feedback and not self.feedback.external
        return bool(steered or (self.trajectory and len(poses) and nudged(self.trajectory.reference, poses[0])))

    @property
    def stopped(self) -> bool:
        """It began to move, and a fault or a request ended it early."""
        return bool(self.outcome and len(self.commanded.times) and np.isnan(self.outcome["duration"]))

    def lag(self, joints: slice) -> float:
        """The delay in seconds that best explains the measured motion of `joints`; NaN if they hardly moved."""
        sent, seen = self.commanded, self.measured
        if len(sent.times) < 10 or len(seen.times) < 10 or np.ptp(sent.values[:, joints], axis=0).max() < 0.02:
            return np.nan

        times, angles = seen.times[::25], seen.values[::25, joints]  # shorter steps drown in timing noise

        def misfit(delay: float) -> float:
            # Absolute values, since a finger that rests on the object is far from its target and not late.
            error = interpolate(times - delay, sent.times, sent.values[:, joints]) - angles
            return float(np.nansum(np.abs(np.diff(error, axis=0))))

        delays = np.linspace(-MAX_LAG, MAX_LAG, 51)
        best = delays[np.argmin([misfit(delay) for delay in delays])]
        return float(minimize_scalar(misfit, bounds=(best - 0.02, best + 0.02), options={"xatol": 1e-4}).x)


@contextmanager
def open_bag(folder: Path) -> Iterator[AnyReader]:
    if (folder / "journal.part").exists() and not (folder / "metadata.yaml").exists():
        raise InputError(folder, "its recorder was interrupted; `oath-recover` makes the bag from what was written")
    try:
        with AnyReader([folder], default_typestore=get_typestore(Stores.ROS2_JAZZY)) as bag:
            yield bag
    except InputError:
        raise
    except Exception as error:  # each of the readers and decompressors fails in ways of its own
        raise InputError(folder, f"is damaged or not a rosbag2 folder ({error})") from error


def bag_folder(path: Path) -> Path | None:
    """The bag that `path` is, or is a file of."""
    if path.suffix in (".mcap", ".db3") or path.name in ("metadata.yaml", "journal.part"):
        return path.parent
    return path if any((path / name).is_file() for name in ("metadata.yaml", "journal.part")) else None


def read_trial(folder: Path) -> Trial:
    with open_bag(folder) as bag:
        if bag.message_count > MAX_MESSAGES:
            raise InputError(folder, f"has {bag.message_count:,} messages; the limit is {MAX_MESSAGES:,}")
        # By the last word of each name, since the graph may have run in a namespace.
        wanted = {each.id: word for each in bag.connections if (word := each.topic.rpartition("/")[2]) in _TOPICS}
        heard: dict[str, list[tuple[int, Any]]] = defaultdict(list)
        for connection, stamp, data in bag.messages():
            if connection.id in wanted:
                heard[wanted[connection.id]].append((stamp, _message(bag.typestore, connection.msgtype, data)))
        if not heard.keys() & {"joint_commands", "outcome", "task_outcome", "safety"}:
            raise InputError(folder, "is a rosbag, but not of a trial that `record:=` made")
        return _trial(folder, heard)


def _message(store: Typestore, kind: str, data: bytes) -> Any:
    """rclpy serialises into a buffer of the largest size that it could need, and `deserialize` rejects the rest."""
    layout = store.get_msgdef(kind)
    read = layout.deserialize_cdr_le if data[1] else layout.deserialize_cdr_be
    return read(data[4:], 0, layout.cls, store)[0]


def _trial(folder: Path, heard: dict[str, list[tuple[int, Any]]]) -> Trial:
    # Format 1 has only the first of these topics, and format 2 both.
    outcomes = heard["outcome"] or [(stamp, each.outcome) for stamp, each in heard["task_outcome"]]
    start = (heard["joint_commands"] or heard["safety"] or outcomes)[0][0]

    def timed(topic: str) -> list[tuple[float, Any]]:
        return [((stamp - start) / 1e9, message) for stamp, message in heard[topic]]

    def track(rows: list[tuple[float, Any]], *shape: int) -> TimeSeries:
        return TimeSeries(np.array([row[0] for row in rows]), np.reshape([row[1] for row in rows], (len(rows), *shape)))

    def joints(topic: str) -> TimeSeries:
        rows = []
        for time, each in timed(topic):
            if not set(names) <= set(each.name):
                raise InputError(folder, f"its {topic} lack {min(set(names) - set(each.name))}, a joint of its robot")
            rows.append((time, each.position[list(map(each.name.index, names))]))
        return track(rows, len(names))

    trajectory = load_trajectory(played) if (played := folder / "trajectory.npz").exists() else None
    first = next((each.name for _, each in heard["joint_commands"] + heard["joint_states"]), ())
    names, clock = robot_of(trajectory.cell).joint_names if trajectory else tuple(first), timed("clock")
    outcome = vars(outcomes[-1][1]) if outcomes else {}
    judged = vars(heard["task_outcome"][-1][1]) if heard["task_outcome"] else {}
    commanded, steps, feedback = joints("joint_commands"), timed("correction"), None
    if any(len(each.joints) != len(names) for _, each in steps):
        raise InputError(folder, f"its corrections are not for the {len(names)} joints of its robot")
    # Formats 1 and 2 have one object, and only its own topic.
    poses = [(time, list(map(_POSE, each.poses))) for time, each in timed("object_poses")]
    poses = poses or [(time, [_POSE(each.pose)]) for time, each in timed("object_pose")]
    count = len(trajectory.reference.objects) if trajectory else len(poses[0][1]) if poses else 1
    if not count or any(len(each) != count for _, each in poses):
        raise InputError(folder, f"its poses are not those of the {count} objects of its task")
    if steps:
        feedback = FeedbackLog(
            joints=track([(time, each.joints) for time, each in steps], len(names)),
            shift=track([(time, each.shift) for time, each in steps]),
            step_time=track([(time, each.step_time) for time, each in steps]),
            seen=track([(time, _POSE(each.object_pose)) for time, each in steps if not each.dropout], 7),
            seen_objects=_handled(trajectory, [each.trajectory_time for _, each in steps if not each.dropout]),
            dropouts=[each.dropout for _, each in steps],
            limits=[each.limit for _, each in steps],
            poses_heard=sum(len(heard[topic]) for topic in _TRACKED),
            external=bool(heard["joint_targets"]),
        )
    return Trial(
        name=folder.resolve().name,
        joint_names=names,
        commanded=commanded,
        measured=joints("joint_states"),
        object_poses=track(poses, count, 7),
        trajectory_time=track([(time, each.trajectory_time) for time, each in clock]),
        tick_intervals=track([(time, interval) for time, each in clock for interval in each.tick_intervals]),
        last_tick=_last_tick(clock, float(commanded.times[-1])) if len(commanded.times) else None,
        phases=_changes([(time, each.phase) for time, each in clock]),
        safety=_changes([(time, each.state, each.detail) for time, each in timed("safety")]),
        outcome={key: value for key, value in outcome.items() if key not in ("header", "last_command", "__msgtype__")},
        measures={key: value for key, value in judged.items() if isinstance(value, float) and np.isfinite(value)},
        trajectory=trajectory,
        feedback=feedback,
    )


def _handled(trajectory: Trajectory | None, times: list[float]) -> np.ndarray:
    """The number of the object that is being handled at each of those seconds of the trajectory."""
    if not trajectory:
        return np.zeros(len(times), dtype=int)
    rows = np.nan_to_num(np.divide(times, trajectory.dt) + 1e-6).clip(0, len(trajectory.reference) - 1)
    return trajectory.reference.handled_at[rows.astype(int)]


def _last_tick(clock: list[tuple[float, Any]], last_command: float) -> float:
    """The last sample is stamped once the devices have stopped, which takes a while. Its ticks tell when that began."""
    if len(clock) < 2 or clock[-1][0] < last_command:
        return last_command
    return min(clock[-2][0] + float(clock[-1][1].tick_intervals.sum()), last_command)


def _changes(rows: list[Any]) -> list[Any]:
    """The rows (time, ...) that differ from the one before in more than their time."""
    return [row for index, row in enumerate(rows) if not index or row[1:] != rows[index - 1][1:]]
