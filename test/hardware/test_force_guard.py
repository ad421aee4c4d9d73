"""The force at the tool: as the emulator reports it, as the driver joins it up, and as it stops a trial."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from oath_ros.benchmarks import play, press
from oath_ros.devices.payload import hand_payload
from oath_ros.devices.ur import GRAVITY, ArmState
from oath_ros.drivers.ur.force import ContinuousForce
from oath_ros.emulator.force_sensor import ForceSensor
from oath_ros.emulator.world import World
from oath_ros.fault import Fault
from oath_ros.playback.force_guard import ForceGuard
from oath_ros.safety.foresight import Foresight
from oath_ros.safety.trial_plan import commands, plan_trial
from oath_sim.scene.cell import Cell

from .loop import foresight


def test_sensor_reports_as_a_ur_does_and_the_driver_sees_through_its_zeroing():
    world, hand = World(Cell()), hand_payload(Cell(), 0.0).mass
    sensor, joined = ForceSensor(world), ContinuousForce(hand)

    def read(force, wrist=0.0):
        """The mean of what the controller reports, and of what the driver makes of it."""
        world.guide(np.r_[0.3, -1.2, 0.5, wrist, 1.0, np.zeros(21)])
        world.catch_up(world._time + 0.002)
        world.tool_force = np.array(force, dtype=float)
        outputs = [sensor.outputs() for _ in range(300)]
        reported = np.mean([each["actual_TCP_force"][:3] for each in outputs], axis=0)
        assert np.std([each["actual_TCP_force"][0] for each in outputs]) > 1
        return reported, [joined.of(reported, outputs[0]["actual_TCP_pose"][3:]) for _ in range(12)][-1]

    assert np.linalg.norm(read((0, 0, 0))[0]) > 5  # neither zeroed, nor told of the hand
    sensor.zero(hand)
    np.testing.assert_allclose(read((3, 0, 15), wrist=1.0), [(3, 0, 15)] * 2, atol=0.5)

    # The payload is set while the hand presses, and its object still stands on the table.
    sensor.zero(hand + 0.5)
    joined.zeroed(hand + 0.5)
    weight = 0.5 * GRAVITY
    np.testing.assert_allclose(read((3, 0, 15), wrist=1.0), [(0, 0, 0), (3, 0, 15 + weight)], atol=0.7)
    reported, force = read((0, 0, -weight), wrist=-0.5)
    assert np.linalg.norm(reported) == pytest.approx(np.hypot(3, 15 + weight), abs=0.7) and abs(reported[2]) < 10
    assert np.linalg.norm(force) < 1 and joined.loaded


def test_replay_foresees_the_objects_weight_and_no_squeeze(trajectory):
    force, weight = foresight(trajectory).force, trajectory.reference.item.mass * GRAVITY
    assert len(force) == len(commands(trajectory, True))
    np.testing.assert_allclose(force[0], (0, weight), atol=0.01)
    np.testing.assert_allclose(force[len(trajectory.reference) - 1], (weight, 0), atol=0.3)


@pytest.mark.parametrize("speed", [1.0, 0.1])
def test_guard_allows_what_is_foreseen_when_it_is_foreseen_and_the_margin(trajectory, speed):
    rows, known = commands(trajectory, True), foresight(trajectory)
    force = np.zeros_like(known.force)
    force[60], force[-30] = (30, 10), (40, 40)
    plan = plan_trial(trajectory, rows[[0] * 200], speed, True, 0.0, Foresight(force, known.empty))
    turn, dt = Rotation.random(rng=0), trajectory.dt / speed

    def stops(time, newtons, ticks=50, loaded=False):
        guard, arm = ForceGuard(plan, 20.0, 0.5), ArmState((), (), force=turn.apply([newtons, 0, 0]), loaded=loaded)
        try:
            for _ in range(ticks):
                guard.check(time, arm)
        except Fault as fault:
            return fault.cause == "tool_force"
        return False

    contact, back = plan.phases["grasp"] + 60 * dt, plan.phases["settle"] - 29 * dt
    for time, allowed in ((0.1, 20), (contact - 12 * dt, 20), (contact + 5 * dt, 65), (contact + 15 * dt, 20)):
        assert stops(time, allowed + 1) and not stops(time, allowed - 1)
    assert stops(back, 81) and not stops(back, 79) and stops(contact, 36, loaded=True)
    assert stops(0.1, np.nan, ticks=1) and stops(0.1, 150, ticks=1) and not stops(0.1, 60, ticks=1)


def test_push_in_the_approach_stops_the_robot(rig, trajectory):
    rig.emulator.guide(trajectory.grasp.command[0] + 0.5 * np.eye(26)[5])
    outcome = rig.play(lambda: rig.emulator.inject("tool_push"), at=-100)
    assert outcome.cause == "tool_force" and "in the approach" in outcome.reason and outcome.force_excess > 20


def test_benchmarks_find_no_false_stop_and_stop_each_press_and_resume(trajectory_file, request, tmp_path, monkeypatch):
    given = {"sources": [trajectory_file], "hardware_config": request.path.with_name("patient.yaml")}
    given["out"] = tmp_path / "results.json"
    played = play.measure(count=None, **given)
    assert (played["succeeded"], played["force_guard_stops"]) == (1, 0) and 0 < played["largest_force_excess_n"] < 20
    pressed = press.measure(count=2, tasks=1, seed=1, jobs=1, **given)
    assert pressed["stopped"] == 2 and pressed["causes"]["tool_force"] and pressed["largest_peak_force_n"] > 20
    assert len(json.loads(given["out"].read_text())["results"]) == 3
    monkeypatch.setattr("oath_ros.benchmarks.bench.emulated_trials", None)
    assert press.measure(count=2, tasks=1, seed=1, jobs=2, **given) == pressed
