"""`oath-launch` from start to end, with real processes over DDS."""

import fcntl
import json
import os
import signal
import subprocess
import termios

import numpy as np
import pytest
import yaml

from oath_msgs.msg import PlayerClock
from oath_ros import names
from oath_ros.benchmarks.processes import session_members
from oath_ros.lifetime import claim_domain
from oath_ros.messages.plain import nanoseconds
from oath_ros.process import Process
from oath_sim.errors import InputError
from oath_sim.formats.summary import summary
from oath_sim.formats.trajectory_file import load_trajectory
from oath_sim.reference.departures import departures
from oath_sim.scene.cell import Cell, robot_of

LAGGING = Cell().replace(calibration={"latency": 0.12})


def test_built_in_task_is_retargeted_played_and_recorded(launch, tmp_path, read_bag):
    graph = launch("example:=place", f"out:={tmp_path}", f"record:={tmp_path}")
    assert graph.finish() == 0, graph.output
    saved, bag = load_trajectory(tmp_path / "place.npz"), read_bag(tmp_path / "trial_0001")
    assert saved.success and departures(saved.reference) and summary(saved) in graph.output
    assert "grasp: carry" in graph.output and "the object arrived" in graph.output and "set down within" in graph.output
    (played,), (outcome,) = bag["/oath/task_trajectory"], bag["/oath/task_outcome"]
    assert [each.name for each in played.reference.segments] == [each.name for each in saved.reference.segments]
    assert outcome.outcome.success and outcome.rest_error < 0.02 and len(outcome.grips) == 1
    assert "put_back" not in {message.phase for message in bag["/oath/clock"]}


def test_bad_input_is_one_line_and_status_2(launch, examples, tmp_path):
    (clip := tmp_path / "cut shört.npz").write_bytes((examples / "can.npz").read_bytes()[:999])
    graph = launch(f"demo:={clip}", f"objects:={examples / 'objects'}", f"out:={tmp_path / 'out'}")
    assert graph.finish() == 2
    (line,) = graph.output.splitlines()
    assert str(clip) in line and "truncated" in line and not (tmp_path / "out").exists()


def test_failed_grasp_is_saved_but_not_played(launch, examples, tmp_path):
    clip = f"demo:={examples / 'can.npz'}", f"objects:={examples / 'objects'}"
    graph = launch(*clip, f"out:={tmp_path}", "method:=kinematic", "mass:=3", "friction:=0.05", "seed:=7")
    assert graph.finish() == 1
    assert "failed verification" in graph.output and "Trial" not in graph.output
    saved = load_trajectory(tmp_path / "can.npz")
    assert (saved.success, saved.seed, saved.reference.item.mass, saved.reference.item.friction) == (False, 7, 3, 0.05)


@pytest.fixture(scope="module")
def confirmed_twice(module_launch, trajectory_file, tmp_path_factory):
    """The folder of an emulated launch at a terminal: one trial after Enter, and one that Ctrl-C cuts short."""
    folder = tmp_path_factory.mktemp("trials")
    (folder / "trial_0007").mkdir()
    LAGGING.save(cell := folder / "lagging.yaml")
    keyboard, terminal = os.openpty()
    graph = module_launch(
        *(f"trajectory:={trajectory_file}", "hardware:=emulated", f"record:={folder}", "trials:=3"),
        *("put_back:=false", f"cell:={cell}"),
        preexec_fn=lambda: fcntl.ioctl(terminal, termios.TIOCSCTTY, 0),
    )
    clock = graph.listen(PlayerClock, names.CLOCK)
    os.write(keyboard, b"\n")  # before the question, so it must not count
    graph.until(lambda: "Press Enter" in graph.output)
    os.write(keyboard, b"no\n")
    status = subprocess.run([Process("oath-operator", None).path, "status"], env=graph.environment, stdout=-1)
    assert status.stdout.startswith(b"waiting: Place 'can'") and not clock
    os.write(keyboard, b"\n")
    graph.until(lambda: graph.output.count("Press Enter") == 2)
    heard = len(clock)
    assert graph.call(names.CONFIRM).success
    graph.until(lambda: len(clock) > heard + 5)
    os.write(keyboard, b"\x03")
    assert graph.finish() == 130
    os.close(keyboard)
    return folder


def test_trials_are_numbered_on_and_ctrl_c_ends_them(confirmed_twice, read_bag):
    assert not list((confirmed_twice / "trial_0007").iterdir()) and not (confirmed_twice / "trial_0010").exists()
    cut = read_bag(confirmed_twice / "trial_0009")
    assert cut["/oath/task_outcome"][0].outcome.cause in ("interrupted", "cancelled")
    assert cut["/oath/safety"][-1].state == "stopped"


def test_planted_latency_is_recovered_from_a_recorded_trial(confirmed_twice, tmp_path):
    calibrate = Process("oath-calibrate", None).path
    subprocess.run([calibrate, tmp_path / "cell.yaml", "--trial", confirmed_twice / "trial_0008"], check=True)
    found = Cell.load(tmp_path / "cell.yaml").calibration
    assert found.latency == pytest.approx(0.12, abs=0.02) and found.residuals.latency < 0.02


def test_a_bag_holds_the_whole_trial(confirmed_twice, trajectory_file, read_bag):
    bag, trajectory = read_bag(folder := confirmed_twice / "trial_0008"), load_trajectory(trajectory_file)
    (ending,), (calibration,), (task,) = (
        bag[f"/oath/{name}"] for name in ("task_outcome", "calibration", "task_trajectory")
    )
    outcome, arrays = ending.outcome, {each.key: each for each in task.reference.arrays}
    assert not {"/oath/trajectory", "/oath/reference", "/oath/outcome"} & bag.keys() and 0 < ending.force_excess < 20
    assert outcome.success and outcome.object_arrived and outcome.hardware == "emulated"
    assert Cell.parse(json.loads(calibration.data), "bag") == LAGGING
    assert json.loads(bag["/oath/hardware_config"][0].data)["arm"]["watchdog"] == 1.0
    np.testing.assert_array_equal(arrays["contact_flag"].flags, trajectory.reference.contacts.flag.ravel())
    played = [point.positions for point in task.grasp.command.points]
    np.testing.assert_array_equal(played, trajectory.grasp.command)
    np.testing.assert_array_equal(load_trajectory(folder / "trajectory.npz").grasp.command, played)

    sent, seen = ([nanoseconds(m.header.stamp) for m in bag[t]] for t in ("/oath/joint_commands", "/joint_states"))
    assert sent == seen and tuple(bag["/joint_states"][0].name) == robot_of(Cell()).joint_names
    ticks = [interval for message in bag["/oath/clock"] for interval in message.tick_intervals]
    assert len(seen) >= len(ticks) / 4 - 1  # a sample for every four ticks, from the first to the last
    assert sum(ticks) == pytest.approx(outcome.duration, abs=0.1) and bag["/oath/clock"][0].time < 0.01
    assert [message.phase for message in bag["/oath/clock"]][-1] == "settle"
    assert np.ptp([message.pose.position.z for message in bag["/oath/object_pose"]]) > 0.1
    assert {"moving", "idle"} <= {message.state for message in bag["/oath/safety"]}
    assert {entry.name for entry in bag["/diagnostics"][-1].status} == {"oath: player", "oath: arm", "oath: hand"}

    facts = yaml.safe_load((folder / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    assert (facts["version"], facts["storage_identifier"]) == (9, "mcap")
    assert facts["message_count"] == sum(map(len, bag.values()))


def moving(launch, trajectory_file, folder, *words):
    graph = launch(f"trajectory:={trajectory_file}", "speed:=0.1", "put_back:=false", f"record:={folder}", *words)
    clock = graph.listen(PlayerClock, names.CLOCK)
    graph.until(lambda: len(clock) > 10)
    return graph


def test_trial_does_not_outlive_its_launcher(launch, trajectory_file, tmp_path, read_bag):
    graph = moving(launch, trajectory_file, tmp_path)
    graph.process.kill()
    graph.until(lambda: not session_members(graph.process.pid))
    assert graph.finish() == -signal.SIGKILL
    assert read_bag(tmp_path / "trial_0001")["/oath/task_outcome"][0].outcome.cause in ("interrupted", "cancelled")


def test_launch_claims_its_domain_and_ends_on_sigterm(launch, trajectory_file):
    """How a launcher stops a moving trial is the same for every cause, and the killed recorder shows it."""
    graph = launch(f"trajectory:={trajectory_file}")
    graph.until(lambda: len(session_members(graph.process.pid)) > 2)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(InputError, match="another launch"):
        patch.setenv("ROS_DOMAIN_ID", str(graph.domain))
        claim_domain()
    graph.process.terminate()
    assert graph.finish() == 143


def test_killed_recorder_ends_the_launch_and_its_bag_is_recovered(launch, trajectory_file, tmp_path, read_bag):
    graph = moving(launch, trajectory_file, tmp_path)
    journal = tmp_path / "trial_0001" / "journal.part"
    size = journal.stat().st_size
    graph.until(lambda: journal.stat().st_size > size + 50_000)
    os.kill(graph.pid_of("logger_node"), signal.SIGKILL)
    assert graph.finish() == 1 and "succeeded" not in graph.output
    os.truncate(journal, journal.stat().st_size - 5)  # as if in the middle of a write
    subprocess.run([Process("oath-recover", None).path, journal.parent], check=True)
    bag = read_bag(journal.parent)
    assert len(bag["/joint_states"]) > 10 and "/oath/task_trajectory" in bag and "/oath/task_outcome" not in bag


def test_injected_fault_fails_the_launch(launch, trajectory_file, tmp_path, read_bag):
    words = (
        "hardware:=emulated",
        "confirm:=false",
        "fault:=protective_stop@0.3",
        "trials:=2",
        "put_back:=false",
        f"record:={tmp_path}",
    )
    graph = launch(f"trajectory:={trajectory_file}", *words)
    assert graph.finish() == 1
    assert "Trial 1 of 2 failed (protective_stop)" in graph.output and "Trial 2" not in graph.output
    bag = read_bag(tmp_path / "trial_0001")
    assert (bag["/oath/safety"][-1].safety_bits, bag["/oath/safety"][-1].cause) == (4, "protective_stop")
    assert list(bag["/oath/task_outcome"][0].outcome.last_command) == list(bag["/oath/joint_commands"][-1].position)
    assert bag["/diagnostics"][-1].status[0].level == 2
