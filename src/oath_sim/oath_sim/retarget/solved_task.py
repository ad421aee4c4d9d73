"""A solved trajectory without its arm, so that the planner can place it anew."""

from dataclasses import replace

import numpy as np

from oath_sim.formats.trajectory import Trajectory
from oath_sim.geometry import apply, inverse, to_transform
from oath_sim.grasp.shown_grasp import SLIDE, rise
from oath_sim.motion.grasp_plan import GraspPlan, HandPath, Replayed, Task
from oath_sim.motion.inverse_kinematics import branches_of
from oath_sim.motion.placement.given_poses import support_height
from oath_sim.motion.placement.search import ArmConfiguration
from oath_sim.motion.routes import CLEARANCE
from oath_sim.reference.candidates import grasp_label
from oath_sim.reference.carries import Carry
from oath_sim.reference.cleaning import Tracks, support_of
from oath_sim.reference.grasp_planner import STAGES, GraspPlanner
from oath_sim.reference.reference import Reference
from oath_sim.reference.sites import site_among
from oath_sim.robot.kinematics import link_transforms
from oath_sim.robot.robot import ARM, HAND
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.scene.objects.rigid_object import PlacedObject, labels_of
from oath_sim.signals import RATE
from oath_sim.verdict.following import PathComparison

# The findings about a grasp, which do not hold for another.
_OF_THE_GRASP = ("weak_grasp", "moved_grasp", "missing_contact", "limited_reach", "penetration", "finger_overlap")


def solved_task(trajectory: Trajectory, cell: Cell) -> Task:
    """In the frame of its own table, to be placed in `cell`. The frames of its `human` are the reference's rows."""
    reference, leg, own = trajectory.reference, trajectory.grasp, trajectory.cell
    to_table, count = inverse(to_transform(own.calibration.table)), len(reference.grasps)

    def hand_path(arm: np.ndarray, hand: np.ndarray, poses: np.ndarray) -> HandPath:
        roots = link_transforms(robot_of(own).arm, arm[:, ARM])[:, -1] @ to_transform(own.calibration.mount)
        return HandPath(to_table @ roots, hand[:, HAND], to_table @ to_transform(reference.of_handled(poses)))

    segments, rows = reference.segments, np.arange(len(reference))
    whole = GraspPlan(
        hand_path(reference.joint_pos, reference.joint_pos, reference.object_poses),
        reference.contacts,
        segments=np.array([segments[0].name, *(each.name for each in segments for _ in range(each.start, each.end))]),
        steps=np.full(len(rows), 1 / RATE),
        stops=np.zeros(len(rows), dtype=bool),
        frames=rows.astype(float),
        replayed=Replayed(
            hand_path(leg.command, leg.joint_pos, leg.object_poses), leg.command[:, HAND], cell.motion == own.motion
        ),
    )
    grasps, findings = [], list(reference.findings)
    for index, grasp in enumerate(reference.grasps):
        label, plan = grasp_label(index, count), whole[grasp.start : grasp.end + 1]
        about = [each for each in findings if each.fault in _OF_THE_GRASP and each.detail.startswith(label)]
        findings = [each for each in findings if each not in about]
        unlabelled = tuple(replace(each, detail=each.detail.removeprefix(label)) for each in about)
        plan = replace(plan, segments=np.r_[["approach"], plan.segments[1:]], findings=unlabelled)
        grasps.append(replace(plan, handled=reference.handled[index], riders=_riders(reference, index)))
    starts = to_table @ to_transform(reference.object_poses[0])
    return Task(
        name=reference.name,
        objects=reference.objects,
        starts=starts,
        supports=np.array(list(map(support_of, reference.objects, starts))),
        grasps=tuple(grasps),
        human=apply(to_table, reference.human_hand),
        recording=reference.recording and reference.recording.moved(to_table),
        recorded=_recorded_rows(reference),
        mirrored=reference.mirrored,
        findings=tuple(findings),
        yaw=float(reference.placement[2]),
    )


def grasp_planners(task: Task, reference: Reference, own: Cell, cell: Cell) -> list[GraspPlanner]:
    """For new grasps of that solved `task` in `cell`, with its reference in its `own` cell as the demonstration."""
    frames, planners = inverse(to_transform(own.calibration.table)) @ to_transform(reference.object_poses), []
    for index, (plan, rows) in enumerate(zip(task.grasps, reference.grasps, strict=True)):
        obj, path, left = task.object_of(plan), frames[:, plan.handled], None if rows.opened is None else rows.end
        lowest = obj.lowest(path)
        height = lowest - np.interp(
            np.arange(len(path)), [rows.lift, rows.land], lowest[[rows.lift, rows.land if left else rows.lift]]
        )
        # No frame counts as the first with a hand, since the person's own reach is no longer there to be followed.
        unseen = (-1, -1), np.zeros((0, 2))
        tracks = Tracks(task.name, task.human, *unseen, path, path, task.human[:, :0], height, 0 * height, path[0], ())
        slides = bool(rise(obj.centres(path[rows.start : rows.end])).max() < SLIDE)
        carry = Carry(rows.start, rows.lift, rows.lift, rows.land, left, rows.lift, slides, plan.handled, plan.riders)
        before, after = (
            list(map(PlacedObject, task.objects, frames[row], labels_of(task.objects)))
            for row in (rows.start, rows.end)
        )
        floors = (support_height(own, obj, path[row]) for row in (rows.start, rows.end))
        site = site_among(plan.handled, plan.riders, before, after if left else None, *floors)
        shown = task.recording.fingertips if task.recording else None
        planners.append(
            GraspPlanner(tracks, carry, site, None if shown is None else shown[index], obj, cell, STAGES["firmed"])
        )
    return planners


def configuration_of(trajectory: Trajectory, bound: bool = False) -> ArmConfiguration:
    angles, lifts = trajectory.reference.joint_pos[:, ARM], [each.lift for each in trajectory.reference.grasps]
    return ArmConfiguration(branches_of(robot_of(trajectory.cell).arm, angles[lifts]), angles[0], bound)


def clearance_of(trajectory: Trajectory) -> float:
    """The metres that it should keep where it is moved to: no more than it has."""
    return float(np.clip(0.8 * (trajectory.grasp.verdict.clearance or np.inf), 1e-4, CLEARANCE))


def _recorded_rows(reference: Reference) -> np.ndarray:
    """(M,) the mean of the rows that the best matching pairs with each frame of the recording."""
    if not (recording := reference.recording):
        return np.zeros(0)
    rows, frames = PathComparison(reference.object_poses, recording, reference.objects).matching
    return np.bincount(frames, rows) / np.bincount(frames)


def _riders(reference: Reference, index: int) -> tuple[int, ...]:
    """The other objects that move during that grasp."""
    grasp = reference.grasps[index]
    moving = np.ptp(reference.object_poses[grasp.start : grasp.end + 1, :, :3], axis=0).max(axis=1) > 1e-3
    return tuple(number for number in np.flatnonzero(moving).tolist() if number != reference.handled[index])
