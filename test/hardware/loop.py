"""Feedback in one process and on a clock of its own: the stream, the controller, and the emulator's tracker."""

import functools
from collections import defaultdict
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from oath_ros.devices.state import PERIOD
from oath_ros.drivers.sim.robot import SimRobot
from oath_ros.emulator import tracker
from oath_ros.feedback import closed_loop, controller_process, pose_gate, poses
from oath_ros.feedback.external_pilot import ExternalPilot
from oath_ros.feedback.pilot import ControllerPilot
from oath_ros.playback import stream as streaming
from oath_ros.playback.object_guard import ObjectGuard
from oath_ros.playback.observed import Observed
from oath_ros.playback.outcome import judge
from oath_ros.safety.foresight import foresee
from oath_ros.safety.trial_plan import legs, plan_trial
from oath_ros.settings import HardwareSettings


@functools.cache
def foresight(trajectory):
    return foresee(trajectory, legs(trajectory, True))


class Loop(SimRobot):
    """A simulated robot, and all that stands round the stream: the time, the bridge, and the controller's process."""

    def __init__(self, patch, trajectory, nudge=(0, 0), turns=0, limits=None, policy=None, lag=0, **feedback):
        """The arm follows its targets `lag` ticks late."""
        super().__init__()
        self.settings = settings = HardwareSettings().replace(feedback=feedback, limits=limits or {})
        self.trajectory, self.now, self.turns = trajectory, 1e6, np.zeros(26)
        self.turns[5] = -2 * np.pi * turns * np.sign(trajectory.grasp.command[0, 5])
        clock = SimpleNamespace(monotonic=lambda: self.now, time_ns=lambda: round(self.now * 1e9), sleep=self._wait)
        for module in (tracker, poses, closed_loop, pose_gate, streaming):
            patch.setattr(module, "time", clock)
        patch.setattr(streaming, "ticks", lambda: iter(lambda: self._tick(), None))
        self.stage(trajectory)
        self.object_poses[:, :2] += nudge
        start = trajectory.grasp.command[[0, 0]] + self.turns
        self.plan = plan_trial(trajectory, start, 1.0, True, lag * PERIOD, foresight(trajectory))
        self.blind, self._lag = False, lag
        self.faults, self.events, self.scaling, self.slowness = set(), {}, 1.0, 0.004
        self.sent, self.samples, self.corrections, self._answers = [], [], [], []
        self._frames, self.pose_gate = defaultdict(list), pose_gate.PoseGate(settings, self._take_frames)
        pilot = ExternalPilot(trajectory, policy) if policy else ControllerPilot(trajectory)
        self.controller = controller_process.FeedbackController(trajectory, self.plan, settings, pilot)
        self._tracker = tracker.EmulatedTracker(self, self.faults)
        self._tracker.watchers.append(
            SimpleNamespace(closed=False, send_json=lambda frame, **_: self._frames[frame[0]].append(frame[1:]))
        )
        link = SimpleNamespace(send=self._ask, has_message=self._answered, receive=lambda _: self._answers.pop()[1]())
        self._closed_loop = closed_loop.ClosedLoop(
            self.plan, settings.feedback, link, "external" if policy else "feedback"
        )

    @property
    def object_poses(self):
        return self._index.object_poses(self._data.qpos)

    def play(self, feedback=True, **events):
        """Each of `events` is a time after the start, and what is then done."""
        self.pose_gate.find(self.trajectory, lambda: None)
        self.guard = ObjectGuard(self.trajectory, self.plan, feedback)
        self.events, self._observed = {self.now + when: action for when, action in events.values()}, Observed()

        def report(sample):
            self._observed.add(sample)
            self.samples.append(sample)
            self.corrections += sample.corrections
            if not self.guard.fault and (feedback or self.blind):
                self._closed_loop.see(self.guard.check(sample, self.pose_gate.poll()))

        course = self._closed_loop if feedback else None
        self.run = streaming.stream(self, self.trajectory, self.plan, self.settings, lambda: None, report, course)
        return self.judged()

    def judged(self):
        return judge(self.run, self._observed, self.trajectory, self.plan, self.guard.seen)

    def read(self):
        state = replace(super().read(), object_poses=None, forces=None) if self.blind else super().read()
        position = tuple(state.arm.position + self.turns[:6])
        return replace(state, arm=replace(state.arm, position=position, scaling=self.scaling))

    def send(self, target, step):
        self.sent.append(target)
        if step:
            super().send(np.r_[self.sent[-1 - self._lag :][0][:6], target[6:]] - self.turns, step)

    def assert_smooth(self):
        """Between rows, as pre-flight measures it."""
        speeds = np.diff(np.array(self.sent)[::17, :6], axis=0) / (17 * PERIOD)
        assert np.abs(speeds).max() < np.pi and np.abs(np.diff(speeds, axis=0)).max() / (17 * PERIOD) < 40

    def _wait(self, seconds):
        self.now += seconds
        self._tracker.tick(self.now)

    def _tick(self):
        self._wait(PERIOD)
        for when in [when for when in self.events if when <= self.now]:
            self.events.pop(when)()
        return 1, PERIOD

    def _take_frames(self, names, number):
        return self._frames.pop(number, [])

    def _ask(self, _, question):
        self._answers.append((self.now + self.slowness, lambda: self.controller.step(question)))

    def _answered(self):
        return bool(self._answers) and self._answers[0][0] <= self.now
