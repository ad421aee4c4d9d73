"""From references to a verified trajectory, with its robustness, its way back and its figures."""

import time
from functools import cache

import numpy as np

from oath_sim.formats.trajectory import BY_POLICY, Trajectory
from oath_sim.geometry import apply, to_transform
from oath_sim.reference.reference import Reference
from oath_sim.retarget.options import Options
from oath_sim.retarget.solution import Progress, References, Source, no_progress
from oath_sim.retarget.solver import find_solution, policy_for
from oath_sim.robot.kinematics import hand_transforms, link_transforms
from oath_sim.robot.robot import ARM, HAND
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.verdict.verdict import Leg


def solve(
    task: References | Source, cell: Cell, options: Options = Options(), progress: Progress | None = None
) -> Trajectory:
    """Among candidates, a grasp that does not hold may give way to another. A lone reference is taken as it is.

    `progress(stage, fraction)` is called along the way, and cancels the work if it raises.
    """
    report, policy = progress or no_progress, policy_for(cell, options)  # a bad file is refused before the slow work
    started, building = time.perf_counter(), 0.0

    @cache
    def references(stages: str) -> Source:
        nonlocal building
        if not callable(task):
            return task
        begun = time.perf_counter()
        try:
            return task(stages)
        finally:
            building += time.perf_counter() - begun

    solution = find_solution(references, policy, cell, options, lambda stage, done: report(stage, 0.05 + 0.8 * done))
    reference, grasp = solution.verifier.reference, solution.leg
    report("robustness", 0.86)
    with solution.planning_way_back(options.threads):
        robust = solution.robustness(options)
        report("return", 0.95)
    put_back = solution.way_back
    metrics = fidelity(reference, grasp, cell) | {
        "searched": float(solution.origin == "search"),
        "reference_seconds": building,
        "solve_seconds": time.perf_counter() - started - building,
    }
    report("done", 1.0)
    digest = policy.weights.digest if policy and solution.origin in BY_POLICY else ""
    return Trajectory(
        reference, cell, grasp, put_back, options.method, options.seed, digest, robust, metrics, origin=solution.origin
    )


def fidelity(reference: Reference, leg: Leg, cell: Cell) -> dict[str, float]:
    """Mean distances in metres, while the object is carried or held."""
    ends = [grasp.end if grasp.opened is None else grasp.land for grasp in reference.grasps]
    rows = np.concatenate([np.arange(grasp.lift, end + 1) for grasp, end in zip(reference.grasps, ends, strict=True)])
    actual, meant = (_wrist_and_tips(cell, joint_pos[rows]) for joint_pos in (leg.joint_pos, reference.joint_pos))
    distance, hand = np.linalg.norm(actual - meant, axis=2), robot_of(cell).hand
    from_person = np.linalg.norm(actual[:, 1:] - reference.human_hand[rows][:, hand.followed[hand.tip_points]], axis=2)
    return {
        "wrist_distance": float(distance[:, 0].mean()),
        "fingertip_distance": float(distance[:, 1:].mean()),
        "human_fingertip_distance": float(from_person.mean()),
    }


def _wrist_and_tips(cell: Cell, joint_pos: np.ndarray) -> np.ndarray:
    """(N, 1 + fingers, 3)"""
    robot = robot_of(cell)
    roots = link_transforms(robot.arm, joint_pos[:, ARM])[:, -1] @ to_transform(cell.calibration.mount)
    frames, chosen = hand_transforms(robot.hand, joint_pos[:, HAND]), (0, *robot.hand.tip_points)
    points = (robot.hand.points[index] for index in chosen)
    return np.concatenate([apply(roots @ frames[point.link], np.array([point.offset])) for point in points], axis=1)
