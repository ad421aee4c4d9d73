"""The controller in closed loop with a simulated world: under a pose tracker, or seeing exactly, to plan commands."""

import zlib
from collections.abc import Sequence

import mujoco
import numpy as np

from oath_sim.control.controller import Controller
from oath_sim.control.nominal import NominalTrajectory
from oath_sim.control.playable import playable
from oath_sim.control.rotations import difference, lengths
from oath_sim.findings import Failure
from oath_sim.formats.trajectory import Trajectory
from oath_sim.physics.perturbation import DISTURBED, NOMINAL, Worlds
from oath_sim.physics.pose_tracker import PoseTracker
from oath_sim.physics.replay import Replay
from oath_sim.physics.stepped_world import SteppedWorld
from oath_sim.reference.reference import Reference
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.signals import ramp
from oath_sim.verdict.displaced import displaced
from oath_sim.verdict.disturbed import disturbed_failure
from oath_sim.verdict.verification import Verifier

_LOST = 0.15  # metres from the plan, from where no object comes back


def disturbed_draw(trajectory: Trajectory, seed: int, number: int) -> tuple[Worlds, list[PoseTracker]]:
    """A clip's disturbed world of that `number`, and each object's tracker. Other clips and controllers change none."""
    random = np.random.default_rng([seed, zlib.crc32(trajectory.reference.name.encode()), number])
    world = DISTURBED.draw(1, random, robot_of(trajectory.cell))
    return world, [PoseTracker(random) for _ in trajectory.reference.objects]


def run_failure(verifier: Verifier, rows: np.ndarray, command: np.ndarray, played: Replay) -> Failure | None:
    """By the disturbed worlds' rule, with each carry meant for its targets where the run had them."""
    if (reference := displaced(verifier.reference, verifier.cell, played.object_poses[0])) is not verifier.reference:
        verifier = Verifier(reference, verifier.cell, verifier.model)
    return disturbed_failure(verifier, rows, command, played)


class ClosedLoop:
    """One run of a controller in a perturbed world, with a simulated tracker for each object."""

    def __init__(
        self, controller: Controller, verifier: Verifier, world: Worlds, trackers: Sequence[PoseTracker]
    ) -> None:
        """It runs in the verifier's model, changed as the one row of `world` says."""
        self.controller, self._verifier, self._trackers = controller, verifier, trackers
        start = controller.plan.command[0]
        self.world, self.rows = SteppedWorld(verifier.model, world, start, verifier.reference.object_poses[0]), [0.0]

    def measured(self) -> tuple[np.ndarray, np.ndarray, list[np.ndarray | None]]:
        """The arguments of the controller's next step."""
        world = self.world
        poses = [tracker.report(pose) for tracker, pose in zip(self._trackers, world.object_poses[-1], strict=True)]
        return world.joint_pos[-1], world.joint_vel, poses

    def play(self, targets: np.ndarray) -> None:
        self.world.advance(targets)
        self.rows.append(self.controller.target_row)

    def error(self) -> np.ndarray:
        """(2,) the metres and radians between the handled object and its plan."""
        planned = self.controller.plan.at(self.controller.target_row)
        return lengths(difference(planned.object, planned.aim.frames(self.world.object_poses[-1][planned.handled])))

    def failure(self) -> Failure | None:
        """Play to the end, or until the object is lost, and judge by the whole rule. None is a success."""
        while not self.controller.done:
            self.play(self.controller.step(*self.measured()))
            if len(self.rows) % 6 == 0 and self.error()[0] > _LOST:
                self.controller.stop()
        return run_failure(self._verifier, np.array(self.rows), *self.world.finish())


def rolled_out(reference: Reference, model: mujoco.MjModel, cell: Cell) -> np.ndarray:
    """Commands (N, J). What is handled is seen exactly and at once, and all else stands as planned."""
    plan = NominalTrajectory(reference, cell)
    controller = Controller(plan, delay=0)
    nominal = NOMINAL.draw(1, np.random.default_rng(0), plan.robot)
    world = SteppedWorld(model, nominal, plan.command[0], reference.object_poses[0])
    while len(world.command) < len(reference) and not (controller.dropped or controller.misplaced):
        poses = [pose if number in reference.handled else None for number, pose in enumerate(world.object_poses[-1])]
        world.advance(controller.step(world.joint_pos[-1], world.joint_vel, poses))
    # After a drop the last correction is kept, so that the verdict names the drop and not the controller's stop.
    corrections, last = np.array(world.command) - plan.command[: len(world.command)], reference.grasps[-1]
    corrections = np.pad(corrections, [(0, len(reference) - len(corrections)), (0, 0)], mode="edge")
    if last.opened is not None:  # whatever follows starts from the reference
        corrections *= 1 - ramp(np.arange(len(reference))[:, None], last.opened, last.end)
    return playable(plan.command + corrections, plan.command, cell)
