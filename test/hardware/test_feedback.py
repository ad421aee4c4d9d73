"""The controller's corrections, and the checks on poses, in the loop of `loop.py`."""

import contextlib
import os
import subprocess
import sys
import threading
from collections import deque
from dataclasses import replace
from multiprocessing import Pipe
from types import SimpleNamespace

import numpy as np
import pytest

from oath_ros.devices.state import PERIOD
from oath_ros.emulator.faults import TRACKER_FAULTS
from oath_ros.fault import Fault
from oath_ros.feedback import controller_process, poses
from oath_ros.feedback.synchronizer import PoseSynchronizer
from oath_ros.playback.admission import Admission
from oath_ros.playback.observed import Observed
from oath_ros.playback.outcome import judge
from oath_ros.playback.player_process import hand_over
from oath_ros.playback.trials import Listener, Trials
from oath_ros.safety.trial_plan import commands
from oath_ros.safety.workspace import Workspace
from oath_ros.settings import HardwareSettings, Limits
from oath_sim.geometry import to_pose, to_transform
from oath_sim.robot.kinematics import link_transforms
from oath_sim.scene.cell import robot_of
from oath_sim.scene.collisions import CollisionChecker

from .loop import Loop


@pytest.fixture
def loop(monkeypatch, trajectory):
    return lambda task=trajectory, **options: Loop(monkeypatch, task, **options)


def halt():
    raise Fault("stop_requested", "enough")


def test_nudged_object_is_lifted_and_put_back_through_glitches_a_pause_and_a_slow_step(loop, trajectory):
    robot = loop(nudge=(0.02, -0.025), turns=1)
    lift = 1 + trajectory.reference.lift_row * trajectory.dt
    outcome = robot.play(
        glitches=(0.5, lambda: robot.faults.add("tracker_glitches")),
        pause=(lift, lambda: setattr(robot, "scaling", 0.0)),
        paused=(lift + 0.1, lambda: robot.sent.append(None)),
        half=(lift + 0.6, lambda: (robot.sent.append(None), setattr(robot, "scaling", 0.5))),
        slow=(lift + 1.0, lambda: setattr(robot, "slowness", 0.15)),
        quick=(lift + 1.1, lambda: (setattr(robot, "slowness", 0.004), setattr(robot, "scaling", 1.0))),
    )
    assert outcome.success and outcome.object_error < 0.015, outcome.reason
    start, end = (index for index, target in enumerate(robot.sent) if target is None)
    assert end - start > 200 and not np.ptp(robot.sent[start + 1 : end], axis=0).any()
    assert {each.dropout for each in robot.corrections} >= {"", "stale", "jump", "malformed", "wrong_frame"}
    assert np.linalg.norm(robot.object_poses[0, :3] - trajectory.put_back.object_pose[-1, :3]) < 0.015
    closing = next(each for each in robot.corrections if each.trajectory_time >= lift - 1)
    assert closing.shift == pytest.approx(np.hypot(0.02, 0.025), abs=0.01)


def test_without_feedback_a_nudged_object_is_judged_against_the_planned_goal(loop, trajectory):
    robot = loop()
    unmoved = robot.play(feedback=False)

    def judged(shift):
        """The very same motion of the object, that far to the side."""
        observed = Observed()
        for sample in robot.samples:
            state = replace(sample.state, object_poses=sample.state.object_poses + shift * np.eye(7)[1])
            observed.add(replace(sample, state=state))
        return judge(robot.run, observed, trajectory, robot.plan)

    near, far = judged(0.04), judged(0.12)
    assert unmoved.success and unmoved.path_error < 0.025
    assert near.success and near.path_error == pytest.approx(0.04, abs=unmoved.path_error + 0.001)
    assert near.object_error == pytest.approx(0.04, abs=unmoved.object_error + 0.001)
    assert not far.success and not far.object_arrived and far.path_error > 0.08


@pytest.mark.parametrize(("fault", "cause"), [each for each in TRACKER_FAULTS.items() if each[1]])
def test_lasting_fault_of_the_tracker_stops_the_robot_without_a_leap(loop, fault, cause):
    robot = loop()
    outcome = robot.play(fault=(0.6, lambda: robot.faults.add(fault)))
    assert outcome.cause == cause and len(robot.sent) * PERIOD == pytest.approx(0.6 + 0.5, abs=0.11)
    assert max(each.shift for each in robot.corrections) < 0.015
    robot.assert_smooth()

    robot = loop()
    robot.faults.add(fault)
    with pytest.raises(Fault, match="needs a tracker") as refusal:
        robot.play()
    assert refusal.value.cause == "refused" and not robot.sent


@pytest.mark.parametrize(("samples", "slowed"), [(10, False), (75, True)])
def test_tracker_that_falls_behind_is_followed_and_never_outrun(loop, samples, slowed):
    robot = loop(nudge=(0.02, -0.025), pose_age=1.0, lost_after=1.0)
    take, held = robot.pose_gate._tracker, deque([[]] * samples)

    def late(*which):
        held.append(take(*which))
        return held.popleft()

    outcome = robot.play(slow=(0.3, lambda: setattr(robot.pose_gate, "_tracker", late)))
    assert outcome.success, outcome.reason
    carry = [each for each in robot.corrections if each.time < robot.plan.phases["hold"]]
    assert np.mean([not each.dropout for each in carry]) > 0.7
    assert (len(robot.sent) * PERIOD > len(robot.corrections) / 30 + 1) == slowed
    robot.assert_smooth()


@pytest.mark.parametrize("speed", [1.0, 0.25])
def test_each_pose_is_paired_with_the_step_at_which_it_was_true_whatever_its_latency(speed):
    random, synchronizer, given = np.random.default_rng(0), PoseSynchronizer(), {}
    stamps = np.arange(-10, 300 / speed) / 30 + 0.01
    arrivals = np.maximum.accumulate(
        stamps + np.interp(stamps, [0, 5], [0.03, 0.2]) + random.uniform(0, 0.02, len(stamps))
    )
    frames, steps = deque(zip(arrivals, stamps, strict=True)), np.arange(300) / 30 / speed
    for step, now in enumerate(steps):
        while frames[0][0] <= now:
            stamp = frames.popleft()[1]
            synchronizer.see(round(stamp * 1e9), np.array([stamp, 0, 0, 1, 0, 0, 0]))  # it moves at 1 m/s
        if paired := synchronizer.step(round(now * 1e9)):
            pose, delay = paired
            assert step - delay > max(given, default=-1)
            given[step - delay] = pose[0]
    assert len(given) > 280
    np.testing.assert_allclose(list(given.values()), steps[list(given)], atol=0.5 / 30)


@pytest.mark.parametrize("slowness", [np.inf, 0.06])
def test_controller_that_hangs_or_keeps_being_late_brakes_and_stops_the_robot(loop, slowness):
    robot = loop(nudge=(0.03, 0))
    outcome = robot.play(late=(0.4, lambda: setattr(robot, "slowness", slowness)))
    assert outcome.cause == "controller_late" and len(robot.sent) * PERIOD < 1.5
    robot.assert_smooth()
    if slowness == np.inf:
        last = robot.corrections[-1]
        np.testing.assert_allclose(robot.sent[-1], robot.plan.target(last.time) + last.joints, atol=1e-3)


def test_backlog_of_samples_reaches_a_bridge_that_answers_each_with_poses():
    (player, bridge), heard = Pipe(), []

    def follow():
        while (sample := bridge.recv()) is not None:
            heard.append(sample)
            bridge.send(("see", bytes(200)))

    def finish():
        hand_over(player, deque(range(5000)))
        player.send(None)
        while player.recv() != "closed":  # as the player's main loop does
            pass

    threads = [threading.Thread(target=work, daemon=True) for work in (follow, finish)]
    for thread in threads:
        thread.start()
    threads[0].join(30)
    assert heard == list(range(5000))
    bridge.send("closed")


def wild(robot, offset):
    """A controller that stays at row 0, and asks for `offset` at once."""
    targets = robot.trajectory.grasp.command[0] + offset
    robot.controller._pilot = SimpleNamespace(
        done=False, may_regrasp=False, may_be_held_back=True, row=0.0, step=lambda _: targets
    )


def test_wild_wish_is_bounded_and_slowed(loop):
    robot = loop(max_shift=0.05, max_fingers=0.2, arm_rate=0.5)
    wild(robot, np.r_[0, 0, 0, 0, 0, 3.0, np.full(20, -5.0)])
    assert robot.play(end=(1.6, halt)).cause == "stop_requested"
    joints = np.array([each.joints for each in robot.corrections])
    assert 0.04 < max(each.shift for each in robot.corrections) <= 0.05 and robot.corrections[-1].limit == "bound"
    assert np.abs(joints[:, 6:]).max() == pytest.approx(0.2)
    assert np.abs(np.diff(joints[:, :6], axis=0)).max() * 30 == pytest.approx(0.5)
    robot.assert_smooth()

    robot = loop()
    wild(robot, np.nan)
    assert robot.play().cause == "controller_failed" and np.isfinite(robot.sent).all()


def test_feedback_needs_no_room_in_the_workspace_and_its_corrections_stay_inside(loop, trajectory):
    points = Workspace(trajectory.cell, Limits()).points(commands(trajectory, True))
    box = {
        "workspace_min": (points.min(axis=(0, 1)) - 0.02).tolist(),
        "workspace_max": (points.max(axis=(0, 1)) + 0.02).tolist(),
    }
    robot = loop(limits=box, max_shift=0.3)
    Admission("emulated", robot.settings, feedback=True).admit(trajectory, trajectory.cell, 1.0, True)
    wild(robot, 0.4 * np.eye(26)[0])
    assert robot.play(end=(1.0, halt)).cause == "stop_requested" and robot.corrections[-1].limit == "bound"
    assert 0.01 < robot.corrections[-1].shift < 0.2
    assert Workspace(trajectory.cell, robot.settings.limits).outside(np.array(robot.sent)[::8]).max() < 0.002


@pytest.mark.parametrize("into", ["the table", "post"])
def test_correction_stops_short_of_a_collision(loop, trajectory, into):
    start, item, cell = trajectory.grasp.command[0], trajectory.reference.item, trajectory.cell
    pose = trajectory.reference.object_pose[0]
    swings = [sign * 0.25 * np.eye(26)[1] for sign in (1, -1)]
    offset = min(swings, key=lambda swing: CollisionChecker(cell).nearest(start + swing).distance)
    if into == "post":  # where the flange would be after a swing to the side
        offset = 0.4 * np.eye(26)[0]
        flange = to_pose(link_transforms(robot_of(cell).arm, (start + offset)[:6])[-1])
        cell = cell.replace(obstacles=[{"name": into, "box": [0.04] * 3, "pose": flange.tolist()}])
    checker = CollisionChecker(cell, [item])
    assert into in checker.nearest(start + offset, pose).second
    robot = loop(replace(trajectory, cell=cell), max_shift=0.3)
    wild(robot, offset)
    assert robot.play(end=(1.0, halt)).cause == "stop_requested" and robot.corrections[-1].limit == "collision"
    assert robot.corrections[-1].shift > 0.005 and checker.nearest(np.array(robot.sent)[::8], pose).distance >= 0


def test_simulation_has_feedback_from_a_process_of_its_own_and_is_watched_between_trials(trajectory, settings):
    states, steps = [], []
    with contextlib.closing(Trials("sim", None, settings, confirm=True, tracker=list)) as trials:
        trials.watch(states.append)
        outcome = trials.run(trajectory, 1.0, False, Listener(sample=lambda sample: steps.extend(sample.corrections)))
        trials.watch(states.append)
        trials.stop(Fault("stop_requested", "enough"))
        trials.watch(states.append)
    assert outcome.success and len(steps) > len(trajectory.reference), outcome.reason
    assert len(states) == 2 and states[0].object_poses is None and states[1].object_poses[0, 2] > 0.1


def test_poses_reach_the_player_ahead_of_ordinary_work(trajectory, settings):
    """At an ordinary priority, a busy machine held them up for longer than `lost_after`."""
    asking = "import os; os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(20))"
    if subprocess.run([sys.executable, "-c", asking], capture_output=True).returncode:
        pytest.skip("this account has no real-time scheduling")
    priorities = []
    with contextlib.closing(Trials("sim", None, settings, confirm=True, tracker=list)) as trials:

        def sampled(_):
            priorities.append(os.sched_getparam(0).sched_priority)
            trials.stop(Fault("stop_requested", "enough"))

        assert trials.run(trajectory, 1.0, False, Listener(sample=sampled)).cause == "stop_requested"
    assert 0 < min(priorities) <= max(priorities) < controller_process._PRIORITY
    assert os.sched_getparam(0).sched_priority == 0


def test_robot_that_does_not_answer_while_idle_latches_nothing(rig):
    rig.trials.player.disconnect()
    rig.emulator.inject("other_hand")
    with pytest.raises(Fault, match="a left one"):
        rig.trials.watch(print)
    rig.emulator.clear()
    rig.trials.watch((states := []).append)
    np.testing.assert_allclose(states[0].position[:6], rig.trajectory.grasp.command[0, :6], atol=0.01)
    assert rig.trials.status[0] == "idle" and not rig.emulator.report()["program_running"]


def test_pose_in_the_cameras_frame_reaches_the_base_frame():
    camera = HardwareSettings().replace(camera={"frame": "eye", "pose": (1, 0, 0.5, 0, 1, 0, 0)}).camera
    seen = poses.in_base("eye", (0.1, 0.2, 0.4, 1, 0, 0, 0), camera)
    np.testing.assert_allclose(seen, to_pose(to_transform((1.1, -0.2, 0.1, 0, 1, 0, 0))), atol=1e-12)
    with pytest.raises(Fault, match="'camera', which is not calibrated"):
        poses.in_base("camera", seen, HardwareSettings().camera)


def test_a_failed_grasp_is_taken_again_with_no_guard_stopping_it(loop, place):
    robot = loop(place)
    send, friction = robot.send, robot._model.geom_friction[:, 0].copy()

    def on_a_slick_object_at_first(target, step):
        times = [0, *(each.time for each in robot.corrections)]
        robot._model.geom_friction[:, 0] = friction * (1 if max(times) > times[-1] else 0.04)
        if max(times) > times[-1]:
            robot.send = send
        send(target, step)

    robot.send = on_a_slick_object_at_first
    outcome = robot.play()
    assert outcome.success, outcome.reason
    rows = np.array([each.trajectory_time for each in robot.corrections]) * 30
    assert rows[1:][np.diff(rows) < 0].min() == pytest.approx(place.reference.close_row)
    robot.assert_smooth()
