"""Watch a run that keeps its own clock, to end it once it has failed or is done, and judge it."""

from dataclasses import replace

import numpy as np

from oath_sim.findings import Failure
from oath_sim.physics.replay import Replay
from oath_sim.physics.stepped_world import SteppedWorld
from oath_sim.robot.robot import ARM, HAND
from oath_sim.scene.collisions import Gap
from oath_sim.signals import RATE
from oath_sim.verdict.between_objects import bystander_failure, encounters
from oath_sim.verdict.following import PathComparison, started_from
from oath_sim.verdict.imitation import OTHER_GRASP
from oath_sim.verdict.own_clock import most_steps, own_clock_failure
from oath_sim.verdict.rule import row_force_limits
from oath_sim.verdict.verification import Verifier

AT_REST_ROWS = RATE // 2  # and between two looks at paths and collisions, each of which covers all rows since the last
_ARM_AT_REST = 0.02  # rad within which an arm joint's targets stay for that long, once the robot is done
_HAND_AT_REST = 0.1  # rad, for a finger joint


def at_rest(command: np.ndarray) -> bool:
    """Whether a policy's targets (R, J) of the last `AT_REST_ROWS` say that it is done."""
    spans = np.ptp(command, axis=0)
    return bool(spans[ARM].max() < _ARM_AT_REST and spans[HAND].max() < _HAND_AT_REST)


class RunMonitor:
    """When a run ends is its choice, but whether it succeeded is the rule's alone."""

    def __init__(self, verifier: Verifier, world: SteppedWorld) -> None:
        reference = verifier.reference
        assert reference.recording
        self._verifier, self._world = verifier, world
        shown = started_from(reference.recording.object_poses, world.object_poses[0], reference.objects)
        self._recording = replace(reference.recording, object_poses=shown)
        self._most_force = row_force_limits(reference, verifier.cell, len(reference)).max(axis=0)
        encounters(reference.recording, reference.objects)  # cached now, or a step would wait 0.1 s for them
        self._seen = 0  # the last row that was looked at
        self._frames = np.arange(len(self._recording.object_poses)) == 0  # that it can be matched with
        self._collision: Gap | None = None
        self.most_steps = most_steps(self._recording)

    @property
    def out_of_time(self) -> bool:
        return len(self._world.command) > self.most_steps

    def decided(self, forces: np.ndarray) -> bool:
        """After each row, with the world's `forces`: whether the run has failed for good, or is done."""
        world, reference = self._world, self._verifier.reference
        if world.diverged or (forces >= self._most_force).any():
            return True
        if len(world.command) <= self._seen + AT_REST_ROWS:
            return False
        command, poses = self._look()
        poses[0] = world.object_poses[0]  # from which displacements count
        following = PathComparison(poses, self._recording, reference.objects)
        self._frames = following.reached(self._frames)[-1]
        if self._collision or not self._frames.any() or bystander_failure(reference, poses):
            return True
        if not (self._frames[-1] and at_rest(command)):
            return False
        failure = own_clock_failure(reference, self._verifier.cell, world.played(), len(world.command))
        return not failure or failure.cause == OTHER_GRASP

    def failure(self) -> Failure | None:
        """Play the rule's wait after the last targets, and judge the whole run. None is a success."""
        verifier, (command, played) = self._verifier, self._world.finish()
        self._look()
        other = own_clock_failure(verifier.reference, verifier.cell, played, len(command))
        return verifier.failure(verifier.breach(command), self._collision, played, other)

    def _look(self) -> tuple[np.ndarray, np.ndarray]:
        """Check the rows from the last look on for a collision, and return their commands and objects' poses."""
        world, first = self._world, self._seen
        command, joint_pos, poses = (
            np.array(each[first:]) for each in (world.command, world.joint_pos, world.object_poses)
        )
        if not self._collision:
            gap = self._verifier.gap(command, Replay(joint_pos, poses, np.zeros((len(poses), 2))), None, measured=False)
            self._collision = replace(gap, row=first + gap.row) if gap and gap.distance < 0 else None
        self._seen = len(world.command) - 1
        return command, poses
