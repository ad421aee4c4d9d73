"""The bridge's use of a tracker: finding the objects before a trial, and following them through the trial."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from oath_ros.devices.state import RobotState
from oath_ros.fault import Fault
from oath_ros.feedback.pose_gate import Frame, PoseGate, PoseSource, Sighting, misfit
from oath_ros.names import FRAME
from oath_ros.playback.stream import Sample
from oath_ros.settings import Control, HardwareSettings
from oath_sim.formats.trajectory import Trajectory
from oath_sim.signals import RATE
from oath_sim.verdict.targets import targets_of


class ObjectTracking:
    def __init__(self, settings: HardwareSettings, tracker: PoseSource, simulated: bool) -> None:
        """A `simulated` robot reports the objects itself, exactly, in place of the tracker."""
        self._gate = PoseGate(settings, self._simulated if simulated else tracker)
        self._newest: tuple[int, np.ndarray | None] = 0, None
        self._reported: dict[int, int] = {}
        self._sought: dict[int, Trajectory] = {}  # the objects whose poses are not heeded yet

    def find(self, trajectory: Trajectory, look: Callable[[], RobotState], control: Control) -> Trajectory:
        """The trajectory for the approach, with the objects where they are seen."""

        def meanwhile() -> None:
            self._newest = time.time_ns(), look().object_poses

        reference, poses = trajectory.reference, trajectory.reference.object_poses.copy()
        poses[0] = self._gate.find(trajectory, meanwhile, control)
        return replace(trajectory, reference=replace(reference, object_poses=poses))

    def overhear(self, trajectory: Trajectory) -> None:
        """In place of `find`, where no tracker is needed. An object's counts once it has shown it at its start.

        That of an object which a carry is meant for counts at once, since no other guard can tell where it is.
        """
        self._gate.follow(trajectory.reference.objects)
        meant_for = targets_of(trajectory.reference).ahead.any(axis=0)
        self._sought = dict.fromkeys(np.flatnonzero(~meant_for).tolist(), trajectory)

    def poll(self, sample: Sample) -> list[Sighting]:
        self._newest = sample.stamp, sample.state.object_poses
        sightings = self._gate.poll()
        for each in sightings:
            sought = self._sought.get(each.number)
            if sought and not (isinstance(each.pose, Fault) or misfit(each.pose, sought, each.number)):
                del self._sought[each.number]
        return [each for each in sightings if each.number not in self._sought]

    def _simulated(self, _: Sequence[str], number: int) -> Iterator[Frame]:
        stamp, poses = self._newest
        if poses is not None and number < len(poses) and stamp >= self._reported.get(number, 0) + 0.9e9 / RATE:
            self._reported[number] = stamp
            yield stamp, FRAME, poses[number].tolist()
