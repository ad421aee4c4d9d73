"""Move a solved trajectory to other poses of its objects: the same grasp, verified again."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from oath_sim.errors import InputError, OutOfReach
from oath_sim.findings import Finding
from oath_sim.formats.trajectory import EPISODE, Trajectory
from oath_sim.formats.trajectory_file import check_rate
from oath_sim.motion.placement.given_poses import Starts, checked_poses, numbered_poses
from oath_sim.motion.placement.layout import Layout
from oath_sim.motion.placement.search import ArmConfiguration
from oath_sim.reference.candidates import ReferenceCandidates
from oath_sim.retarget.first_success import check_same_objects, first_success
from oath_sim.retarget.options import Options
from oath_sim.retarget.solution import Progress, no_progress
from oath_sim.retarget.solve import solve
from oath_sim.retarget.solved_task import clearance_of, configuration_of, grasp_planners, solved_task
from oath_sim.scene.cell import Cell, robot_of

CHANGED_CELL = "changed_cell"
_TOLD = ("robot", "physics", "servos", "motion", "forces", "calibration", "hand_model", "cameras")


def move_trajectory(
    trajectory: Trajectory | Sequence[Trajectory],
    object_pose: Starts | None,
    *,
    goal_pose: ArrayLike | None = None,
    cell: Cell | None = None,
    options: Options | None = None,
    progress: Progress | None = None,
) -> Trajectory:
    """The same task from `object_pose`, to `goal_pose` and in `cell`; None keeps what the trajectory has.

    Poses are x y z qw qx qy qz of the mesh's frame in the base frame, and a dict gives those of several objects by
    name or number. Of several trajectories for the same objects, the first that succeeds is taken. A bad pose raises
    `InputError`, and one that is out of reach or blocked `OutOfReach`.
    The obstacles of the trajectory's own cell stay. It must keep the person's grasp if it was made to, unless
    `options` allow any. Without `options`, robustness is not measured.
    """
    report = progress or no_progress
    sources = [trajectory] if isinstance(trajectory, Trajectory) else list(trajectory)
    check_same_objects([[obj.name for obj in each.reference.objects] for each in sources], "trajectories")

    def moved(source: Trajectory) -> Trajectory:
        move, chosen = partial(move_one, source, object_pose, goal_pose, cell), options or Options(draws=0)
        if EPISODE in source.metrics:  # a policy that learned from its kind knows no other branch or grasp
            with suppress(OutOfReach):
                alike = move(replace(chosen, repair=False), report, configuration_of(source, bound=True))
                if alike.success:
                    return alike
        return move(chosen, report)

    return first_success(sources, moved, lambda source: source.reference.name)


def move_one(
    source: Trajectory,
    object_pose: Starts | None,
    goal_pose: ArrayLike | None,
    cell: Cell | None,
    options: Options,
    report: Progress = no_progress,
    configuration: ArmConfiguration | None = None,
) -> Trajectory:
    """As `move_trajectory`. The arm keeps its own configuration where it well can, or else the given one."""
    used = time.process_time()
    report("reference", 0.0)
    where = destination_cell(source.cell, cell, source.reference.name) if cell else source.cell
    where = where.replace(placement=None)
    candidates = moved_candidates(source, object_pose, goal_pose, where, options.repair, configuration)
    grasp = options.grasp if source.reference.same_grasp else "any"
    result = solve(candidates, where, replace(options, method="search", policy=None, grasp=grasp), report)
    metrics = result.metrics | {"cpu_seconds": time.process_time() - used, "moved": 1.0}
    kept = source if result.origin == "moved" else result
    result = _signed_as(result, source)
    return replace(result, method=source.method, policy_hash=kept.policy_hash, origin=kept.origin, metrics=metrics)


def quaternion_signs(poses: np.ndarray, like: np.ndarray) -> np.ndarray:
    """(K, 7) factors that put the quaternions of `poses` (K, 7) on the side of those of `like`."""
    signs = np.ones_like(poses)
    signs[np.vecdot(poses[:, 3:], like[:, 3:]) < 0, 3:] = -1
    return signs


def _signed_as(moved: Trajectory, source: Trajectory) -> Trajectory:
    """With each object's quaternions on the side of the `source`'s, since a learned policy reads their signs."""
    signs = quaternion_signs(moved.grasp.object_poses[0], source.grasp.object_poses[0])
    reference, grasp, back = moved.reference, moved.grasp, moved.put_back
    return replace(
        moved,
        reference=replace(reference, object_poses=signs * reference.object_poses),
        grasp=replace(grasp, object_poses=signs * grasp.object_poses),
        put_back=back and replace(back, object_poses=signs * back.object_poses),
    )


def moved_candidates(
    trajectory: Trajectory,
    object_pose: Starts | None,
    goal_pose: ArrayLike | None = None,
    cell: Cell | None = None,
    other_grasps: bool = True,
    configuration: ArmConfiguration | None = None,
) -> ReferenceCandidates:
    """The stage of `move_trajectory` that simulates no robot. It raises the same.

    Without `other_grasps`, the grasp is neither turned round the object nor made anew.
    """
    cell, name = cell or trajectory.cell, trajectory.reference.name
    check_rate(trajectory, name)
    if not trajectory.success:
        raise InputError(name, f"only a success can be moved, and this one failed: {trajectory.grasp.verdict.reason}")
    theirs, ours = robot_of(trajectory.cell), robot_of(cell)
    if (theirs.hand.name, theirs.joint_names) != (ours.hand.name, ours.joint_names):
        raise InputError(name, f"was solved for {theirs.name}, and its grasp does not fit the hand of {ours.name}")
    if overload := ours.overload(
        max(trajectory.reference.objects[number].mass for number in trajectory.reference.handled)
    ):
        raise OutOfReach(overload)
    kept = (each for each in trajectory.reference.findings if each.fault != CHANGED_CELL)
    reference = replace(trajectory.reference, findings=(*kept, *cell_changes(trajectory.cell, cell)))
    task = solved_task(replace(trajectory, reference=reference), cell)
    if configuration and configuration.bound:  # keeping the pace only where the limits allow would be a jump in timing
        task = replace(task, grasps=tuple(plan.retimed() for plan in task.grasps))
    measured, goal = checked_poses(object_pose, goal_pose)
    layout = Layout(task, cell, numbered_poses(measured, [obj.name for obj in task.objects]), goal)
    planners = grasp_planners(task, reference, trajectory.cell, cell)
    configuration = configuration or configuration_of(trajectory)
    return ReferenceCandidates(task, planners, cell, layout, configuration, clearance_of(trajectory), other_grasps)


def destination_cell(own: Cell, given: Cell, name: str) -> Cell:
    """`given`, with the obstacles of the trajectory's `own` cell too. Of two with one name, the given one counts.

    Raises `InputError` for the trajectory of that `name` if the arm would change only because `given` names none.
    """
    if given.robot.arm != own.robot.arm and "arm" not in given.robot.model_fields_set:
        keep, change = (f"`robot: {{arm: {each.robot.arm}}}`" for each in (own, given))
        cause = f"was solved for a {own.robot.arm}, and the new cell names no arm"
        raise InputError(name, f"{cause}; write {keep} there to keep it, or {change} to change it")
    obstacles = {each.name: each for each in (*own.obstacles, *given.obstacles)}
    return given.replace(obstacles=tuple(obstacles.values()))


def cell_changes(own: Cell, new: Cell) -> tuple[Finding, ...]:
    """What differs in the `new` cell, apart from its obstacles."""
    changes = [key for key in _TOLD if getattr(own, key) != getattr(new, key)]
    if own.robot.arm != new.robot.arm:
        changes[0] = f"robot (a {new.robot.arm} for the {own.robot.arm})"
    return (Finding(CHANGED_CELL, f"the new cell differs in: {', '.join(changes)}", True),) if changes else ()
