"""Goals of `Perform` and `RetargetTask`. A goal can come from any client, so each reader raises `InputError`."""

import time
from functools import partial
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseStamped

from oath_msgs.action import Perform, RetargetTask
from oath_msgs.msg import ObjectPose, TaskReference
from oath_ros.arguments import Arguments, add_pose
from oath_ros.fault import Fault
from oath_ros.feedback.poses import check_age
from oath_ros.feedback.still_pose import still_pose
from oath_ros.messages.frames import Frames
from oath_ros.messages.plain import header, nanoseconds, pose_from, pose_message
from oath_ros.messages.tasks import task_trajectory_from, task_trajectory_message
from oath_ros.messages.trackers import Trackers
from oath_ros.names import FRAME, PERFORM
from oath_ros.serving.clip import Clip
from oath_ros.serving.task_cache import object_names
from oath_ros.settings import HardwareSettings
from oath_sim.demos.examples import EXAMPLES
from oath_sim.errors import InputError
from oath_sim.files import name_key
from oath_sim.formats.trajectory import Trajectory
from oath_sim.formats.trajectory_file import load_trajectory
from oath_sim.motion.placement.given_poses import Measured, numbered_poses
from oath_sim.retarget.options import GRASPS, METHODS, Options
from oath_sim.scene.objects.labels import MAX_OBJECTS
from oath_sim.scene.trackers import tracker_of

MOST_DEMOS = 16  # files in one goal; each that fails costs a whole solution
_TF_WAIT = 1.0  # seconds for a transform that is on its way
_TASK_FIELDS = ("demos", "example", "trajectory")
_CLIP_FIELDS = ("mirror", "mass", "friction")

Poses = tuple[Measured, np.ndarray | None]  # the objects' and the goal's, each (7,) in the base frame


def launch_goal(given: Arguments, poses: Poses) -> RetargetTask.Goal:
    """For the launch's own task."""
    goal = _goal_without_task(given, poses)
    goal.mirror, goal.mass, goal.friction = given.mirror, given.mass or 0.0, given.friction or 0.0
    if given.trajectory:
        goal.trajectory = [task_trajectory_message(load_trajectory(given.trajectory))]
    elif given.demo:
        goal.demos = [str(given.demo)]
    else:
        goal.example = given.example or EXAMPLES[0].name
    return goal


def request_goal(
    request: Perform.Goal, given: Arguments, settings: HardwareSettings, trackers: Trackers
) -> RetargetTask.Goal:
    """For a client's request. For each object that it gives no pose of, the cell's tracker is asked if there is one."""
    starts, end = _stamped_poses(request, settings, trackers.frames)
    goal = _stated_goal(request, given, (starts, end))
    if trackers.listed:
        names = object_names(tasks_from(goal)[0])
        for number in sorted(set(range(len(names))) - numbered_poses(starts, names).keys()):
            if tracker := tracker_of(trackers.listed, names, number):
                try:
                    pose = still_pose(partial(trackers.poses, tracker), settings.feedback.request_age)
                except Fault as fault:
                    which = f"'{names[number]}'" + f" (number {number})" * (names.count(names[number]) > 1)
                    raise InputError("trackers", f"the pose of {which} {fault.detail}") from fault
                _give_pose(goal, number and _key(names, number), pose)
    return goal


def _key(names: list[str], number: int) -> str | int:
    """The object's name where that is its own, since a number may also be another's name."""
    return names[number] if sum(name_key(each) == name_key(names[number]) for each in names) == 1 else number


def _stated_goal(request: Perform.Goal, given: Arguments, poses: Poses) -> RetargetTask.Goal:
    """With the launch's task, folder of objects and options where the request has none."""
    if request.grasp not in ("", *GRASPS):
        raise InputError("grasp", f"must be {' or '.join(GRASPS)}, or empty")
    if not (request.demos or request.example):
        _refuse_any(request, (*_CLIP_FIELDS, "grasp"), "goes only with demos or example")
    if not any(getattr(request, field) for field in _TASK_FIELDS):
        if not given.names_task:
            raise InputError("request", "needs demos, example or trajectory, since the launch names no task")
        return launch_goal(given, poses)
    goal = _goal_without_task(given, poses)
    for field in (*_TASK_FIELDS, *_CLIP_FIELDS):
        setattr(goal, field, getattr(request, field))
    goal.objects, goal.grasp = request.objects or goal.objects, request.grasp or goal.grasp
    return goal


def tasks_from(goal: RetargetTask.Goal) -> list[Clip | Trajectory]:
    """Empty if its task is its reference."""
    named = [field for field in _TASK_FIELDS if getattr(goal, field)]
    if not named:
        _refuse_any(goal, ("object_pose", "poses", "goal_pose"), "goes only with demos, example or trajectory")
    elif goal.reference != TaskReference():
        named.append("reference")
    if len(named) > 1:
        raise InputError("request", f"has both {' and '.join(named[:2])}; give one of them")
    if not (goal.demos or goal.example):
        _refuse_any(goal, _CLIP_FIELDS, "goes only with demos or example")
    if len(goal.demos) > MOST_DEMOS:
        raise InputError("demos", f"lists {len(goal.demos)} files; the limit is {MOST_DEMOS}")
    if not all(goal.demos):
        raise InputError("demos", "holds an empty name")
    how = {"mirror": goal.mirror, "mass": goal.mass or None, "friction": goal.friction or None}
    if goal.example:
        return [Clip(None, example=goal.example, **how)]
    folder = Path(goal.objects).expanduser() if goal.objects else None
    clips = [Clip(Path(demo).expanduser(), folder, **how) for demo in goal.demos]
    return [*clips, *map(task_trajectory_from, goal.trajectory)]


def poses_from(goal: RetargetTask.Goal) -> Poses:
    starts: Measured = {0: np.array(pose_from(goal.object_pose[0]))} if goal.object_pose else {}
    for each in goal.poses:
        if each.pose.header.frame_id not in ("", FRAME):
            raise InputError("poses", f"must be in the frame '{FRAME}' here; a request on {PERFORM} takes others")
        add_pose(starts, each.object, np.array(pose_from(each.pose.pose)))
    return starts, np.array(pose_from(goal.goal_pose[0])) if goal.goal_pose else None


def options_from(goal: RetargetTask.Goal) -> Options:
    if goal.method not in METHODS or goal.seed < 0:
        raise InputError("goal", f"needs a seed of 0 or more, and a method among {', '.join(METHODS)}")
    return Options(goal.method, goal.seed, goal.policy, draws=goal.draws, grasp=goal.grasp, budget=goal.budget)


def _goal_without_task(given: Arguments, poses: Poses) -> RetargetTask.Goal:
    starts, end = poses
    goal = RetargetTask.Goal(
        objects=str(given.objects or ""),
        goal_pose=[] if end is None else [pose_message(end)],
        method=given.method,
        seed=given.seed,
        policy=str(given.policy or ""),
        grasp=given.grasp,
        budget=float(given.budget),
        draws=0,  # they take many replays, and pre-flight measures robustness for itself where the settings ask for it
    )
    for key, pose in starts.items():
        _give_pose(goal, key, pose)
    return goal


def _give_pose(goal: RetargetTask.Goal, key: str | int, pose: np.ndarray) -> None:
    """`key` is an object's name or number, of which only the integer 0 always means the first."""
    if key == 0:
        goal.object_pose = [pose_message(pose)]
    else:
        goal.poses.append(ObjectPose(object=str(key), pose=PoseStamped(header=header(0), pose=pose_message(pose))))


def _stamped_poses(request: Perform.Goal, settings: HardwareSettings, frames: Frames) -> Poses:
    """Without those that were left untouched."""

    def read(message: PoseStamped, field: str, measured: bool = True) -> np.ndarray:
        try:
            if stamp := nanoseconds(message.header.stamp) if measured else 0:
                check_age(stamp, settings.feedback.request_age, "request_age")
            return _awaiting_tf(frames, message, stamp)
        except Fault as fault:
            raise InputError(field, fault.detail) from fault

    if len(request.poses) > MAX_OBJECTS:
        raise InputError("poses", f"lists {len(request.poses)} objects; the limit is {MAX_OBJECTS}")
    untouched = PoseStamped()
    starts: Measured = {} if request.object_pose == untouched else {0: read(request.object_pose, "object_pose")}
    for each in request.poses:
        if each.pose != untouched:
            add_pose(starts, each.object, read(each.pose, f"poses: {each.object}"))
    return starts, None if request.goal_pose == untouched else read(request.goal_pose, "goal_pose", measured=False)


def _awaiting_tf(frames: Frames, message: PoseStamped, stamp: int) -> np.ndarray:
    deadline = time.monotonic() + _TF_WAIT * frames.has_tf
    while True:
        try:
            return frames.in_base(message.header.frame_id, pose_from(message.pose), stamp)
        except Fault as fault:
            if fault.cause not in ("pose_wrong_frame", "pose_stale") or time.monotonic() >= deadline:
                raise
        time.sleep(_TF_WAIT / 20)


def _refuse_any(goal: Perform.Goal | RetargetTask.Goal, fields: tuple[str, ...], cause: str) -> None:
    for field in fields:
        if getattr(goal, field):
            raise InputError(field, cause)
