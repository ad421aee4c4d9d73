"""`oath report`."""

import base64
import html
import json
import os
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from rosbags.interfaces import Nodetype
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from oath_sim.demos.dataset import Entry
from oath_sim.errors import OathError
from oath_sim.findings import Finding
from oath_sim.formats.trajectory_file import load_trajectory, save_trajectory
from oath_sim.formats.trial import FeedbackLog, TimeSeries, read_trial
from oath_sim.retarget.batch import Result
from oath_sim.retarget.evaluation import save_evaluation, score_clip
from oath_sim.scene.cell import robot_of
from oath_sim.signals import interpolate
from oath_sim.view.report import charts, trajectory_page
from oath_sim.view.report.trial_clock import row_times, trial_timeline
from oath_sim.view.report.trial_page import trial_page

from .shown import two_grasps

MARKUP = "<script>$x^$ & é"
LATIN_1 = os.fsdecode(b"caf\xe9")
APPROACH, SPEED, BRAKING = 1.0, 0.5, 0.6  # of the trials: seconds, a share, and seconds that the devices take to stop


class Report:
    def __init__(self, source):
        self.source = source
        self.text = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", source.partition("<body>")[2])).split())
        self.banner = html.unescape(re.sub(r"<[^>]*>", "", re.search(r'class="verdict.*?</p>', source, re.S)[0]))
        found = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)" alt="([^"]*)"', source)
        self.charts = {title: base64.b64decode(content).decode() for content, title in found}


@pytest.fixture
def report(oath, tmp_path):
    def page(source):
        status, out, err = oath("report", source, "--out", tmp_path / "page.html")
        assert (status, out, err) == (0, f"{tmp_path / 'page.html'}\n", "")
        page = (tmp_path / "page.html").read_text(encoding="utf-8")
        assert "<script" not in page and set(re.findall(r'(?:src|href)="(\w+)', page)) <= {"data"}
        return Report(page)

    return page


@pytest.fixture
def inspect(oath):
    return lambda path: json.loads(oath("inspect", path, "--json")[1])[0]


@pytest.fixture(scope="module")
def task_file(examples):
    return two_grasps(examples)


def blank(store, kind):
    """A message of zeros, empty texts and empty lists."""

    def zero(node, about):
        if node == Nodetype.NAME:
            return blank(store, about)
        if node == Nodetype.BASE:
            return "" if about[0] == "string" else 0
        (_, (element, _)), length = about
        return [] if element == "string" else np.zeros(length, element)

    return store.types[kind](**{name: zero(*field) for name, field in store.fielddefs[kind][1]})


@pytest.fixture
def record(tmp_path, pytestconfig):
    """Write a bag with the graph's own message definitions, from {topic: (type, [(time, fields)])}."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for name in ("PlayerClock", "Outcome", "TaskOutcome", "SafetyState"):
        text = (pytestconfig.rootpath / f"src/oath_msgs/msg/{name}.msg").read_text()
        store.register(get_types_from_msg(text, f"oath_msgs/msg/{name}"))

    def write(played, topics, slack=b""):
        with Writer(tmp_path / "trial_0001", version=9, storage_plugin=StoragePlugin.MCAP) as bag:
            for topic, (kind, rows) in topics.items():
                connection, message = bag.add_connection(f"/lab/{topic}", kind, typestore=store), blank(store, kind)
                for time, fields in rows:
                    data = bytes(store.serialize_cdr(replace(message, **fields), kind)) + slack
                    bag.write(connection, round((100 + time) * 1e9), data)
        shutil.copy(played, tmp_path / "trial_0001/trajectory.npz")
        return tmp_path / "trial_0001"

    write.types = store.types
    return write


@pytest.fixture
def trial(record):
    """A bag in which the arm trails by 48 ms and the hand by 16 ms. With a `stop`, a fault comes at that time."""

    def write(played, stop=None, seen=False, judged=None):
        trajectory = load_trajectory(played)
        command, names = trajectory.grasp.command, list(robot_of(trajectory.cell).joint_names)
        known = APPROACH + np.arange(len(command)) * trajectory.dt / SPEED
        times = np.arange(0, (known[-1] + 0.1 if stop is None else stop) + 1e-9, 0.008)
        stamps = np.r_[times[:-1], times[-1] + BRAKING * (stop is not None)]
        late = [interpolate(times - 0.048, known, command[:, :6]), interpolate(times - 0.016, known, command[:, 6:])]
        topics = {}
        for topic, rows in (
            ("oath/joint_commands", interpolate(times, known, command)),
            ("joint_states", np.hstack(late)),
        ):
            states = [{"name": names[::-1], "position": row[::-1].copy()} for row in rows]
            topics[topic] = "sensor_msgs/msg/JointState", zip(stamps, states, strict=True)
        clock, poses, slow = [], [], slice((len(times) - 1) % 5, None, 5)
        for stamp, time in zip(stamps[slow], times[slow], strict=True):
            where = {"phase": "approach" if time < APPROACH else "grasp", "trajectory_time": (time - APPROACH) * SPEED}
            clock.append((stamp, where | {"tick_intervals": np.full(20, 0.002, np.float32)}))
            x, y, z, w, *axis = interpolate(np.array([time]), known, trajectory.grasp.object_pose)[0]
            point, turn, pose = (record.types[f"geometry_msgs/msg/{name}"] for name in ("Point", "Quaternion", "Pose"))
            poses.append((stamp, {"pose": pose(point(x, y, z), turn(*axis, w))}))
        outcome = {"success": True, "reason": "arrived", "duration": times[-1]}
        if stop is not None:
            outcome = {"cause": "protective_stop", "reason": MARKUP, "duration": np.nan}
        if judged:
            outcome |= {"success": False, "cause": "object_force", "reason": "presses too hard"}
            topics["oath/task_outcome"] = "oath_msgs/msg/TaskOutcome", [(stamps[-1], judged)]
        safety = [(0, {"state": "moving"}), (stamps[-1], {"state": "idle" if stop is None else "stopped"})]
        topics["oath/clock"] = "oath_msgs/msg/PlayerClock", clock
        topics["oath/object_pose"] = "geometry_msgs/msg/PoseStamped", poses * seen
        topics["oath/safety"] = "oath_msgs/msg/SafetyState", safety
        topics["oath/outcome"] = "oath_msgs/msg/Outcome", [(stamps[-1], outcome | {"hardware": "real", "speed": SPEED})]
        return record(played, topics)

    return write


def test_the_page_of_a_trajectory(report, trajectory, tmp_path, can_draw):
    lost = Finding("limited_reach", "the last 40 mm are out of reach", repaired=False)
    reference, verdict = (
        replace(trajectory.reference, name=MARKUP + LATIN_1, findings=(lost,)),
        trajectory.grasp.verdict,
    )
    save_trajectory(replace(trajectory, reference=reference), tmp_path / f"{LATIN_1}.npz")
    page = report(tmp_path / f"{LATIN_1}.npz")
    for text in (
        f"{MARKUP}caf",
        "ur5e with wuji2_right",
        f"recording {verdict.path_error * 1000:.1f} mm, {np.degrees(verdict.path_angle):.1f}° limit 50 mm, 30°",
        f"on the object {verdict.object_force:.1f} N limit 100 N",
        f"on the table {verdict.table_force:.1f} N limit 20 N",
        f"Least clearance {verdict.clearance * 1000:.0f} mm",
        f"Peak acceleration {verdict.acceleration:.1f} rad/s²",
        f"Changed from the person's motion {lost.detail}",
        f"limited reach {lost.detail} no",
        "person's hand",
    ):
        assert text in page.text
    assert set(page.charts) >= {"Object error", "Forces", "Path", "Contacts", "Commanded and measured joints"}
    assert not [key for key in trajectory.metrics if key in page.text or key.replace("_", " ") in page.text.lower()]


def test_the_page_of_a_failed_task_on_another_robot(report, task_file, can_draw):
    page, verdict = report(task_file), load_trajectory(task_file).grasp.verdict
    assert f"Failed at {verdict.time:.1f} s (" in page.banner and verdict.reason in page.banner
    assert all(text in page.text for text in ("ur10e with claw", "Carry 1", "Set-down 1", "Carry 2", "Set-down 2"))
    mark = f"{verdict.cause.replace('_', ' ')} at {verdict.time:.2f} s"
    assert all(mark in page.charts[name] and ">carry 2<" in page.charts[name] for name in ("Object error", "Forces"))
    assert "The failure" in page.text and "limit" not in page.charts["Object error"]
    assert "ring distal" in page.charts["Contacts"] and "pinky" not in page.charts["Contacts"]


def test_a_scenes_page_follows_the_handled_object_and_names_all(report, solved_scene, tmp_path, monkeypatch):
    scene = solved_scene("unstack")
    stand, box = scene.reference.objects
    objects = replace(stand, name=MARKUP, max_force=1.0), replace(box, max_force=70.0)
    save_trajectory(replace(scene, reference=replace(scene.reference, objects=objects)), tmp_path / "scene.npz")
    monkeypatch.setattr(trajectory_page, "thumbnails", lambda trajectory, times: [""] * len(times))
    page, grasp = report(tmp_path / "scene.npz"), scene.reference.grasps[0]
    assert (
        f"0 {MARKUP} 400 g" in page.text and "touches the box" in page.text and "box: set-down" in page.charts["Path"]
    )
    assert f"{scene.grasp.verdict.target_error * 1000:.1f} mm" in page.text.partition("Error at the target")[2][:30]
    assert "limit 70" in page.charts["Forces"] and "limit 70 N" in page.text
    assert trajectory_page.touching(scene)[grasp.lift : grasp.land].any(axis=1).all()


def test_the_timeline_shows_when_the_object_was_lost(trajectory, failed_file):
    held, dropped = (trajectory_page.touching(each).any(axis=1) for each in (trajectory, load_trajectory(failed_file)))
    assert not held[0] and held[trajectory.reference.lift_row :].all()
    assert dropped[trajectory.reference.lift_row] and not dropped[-1]


def test_format_1_gets_its_page_even_on_a_machine_that_cannot_draw(report, format1, monkeypatch):
    def no_pictures(*args):
        raise OathError("cannot draw")

    monkeypatch.setattr(trajectory_page, "thumbnails", no_pictures)
    page = report(format1 / "failure.npz")
    assert "No pictures: cannot draw" in page.text and "holds no recording" in page.text
    assert load_trajectory(format1 / "failure.npz").grasp.verdict.reason in page.banner
    assert "Forces" not in page.charts and "limit" not in page.charts["Object error"]


def test_the_page_of_an_evaluation(report, inspect, trajectory_file, failed_file, tmp_path, can_draw):
    (tmp_path / "policy").mkdir()
    results = [
        Result(path, shutil.copy(path, tmp_path / "policy" / path.name)) for path in (trajectory_file, failed_file)
    ]
    good, dropped = (score_clip(Entry(each.clip, "test", task="lift"), "policy", each) for each in results)
    refused = score_clip(Entry(tmp_path / "cut.npz", task="pour"), "kinematic", Result(tmp_path, error=MARKUP))
    dropped = replace(dropped, method="kinematic", paper_success=True)
    save_evaluation([good, dropped, replace(refused, object=MARKUP + LATIN_1)], tmp_path)
    page, cause = report(tmp_path), dropped.cause.replace("_", " ")
    assert "2 of 3 results failed" in page.banner and "kinematic: 0 of 2" in page.banner
    top = page.text.partition("By kind of task")[0]
    assert "Success Paper's rule" in top and "kinematic 0% 0 of 2 50% 1 of 2" in top
    assert f"kinematic {cause} 1 can" in top and f"kinematic refused 1 {MARKUP}caf" in top
    assert "lift policy 100% 1 of 1" in page.text and "pour kinematic 0% 0 of 1" in page.text
    assert f"drop Object: can {cause}" in page.text and page.source.count("data:image/jpeg") == 1
    facts = inspect(tmp_path)["methods"]["kinematic"]
    assert (facts["failures"], facts["success_by_task"]) == ({dropped.cause: 1, "refused": 1}, {"lift": 0, "pour": 0})


def test_the_page_of_a_trial(report, inspect, trial, trajectory_file):
    page = report(bag := trial(trajectory_file, seen=True))
    assert all(text in page.text for text in ("Arm lag 48 ms", "Hand lag 16 ms", "2.00 ms", "real hardware at 50%"))
    assert "Success: arrived" in page.banner and "limit 50" in page.charts["Object error"]
    assert set(page.charts) >= {"Commanded and measured joints", "Tick timing", "Planned contacts"}
    facts = inspect(bag / "metadata.yaml")
    assert (facts["kind"], facts["arm_lag_ms"]) == ("recorded trial", pytest.approx(48, abs=0.5))


def test_a_trial_that_breaks_the_rule_has_its_figures_and_its_time(report, inspect, trial, trajectory, trajectory_file):
    time = (trajectory.reference.lift_row + 6) * trajectory.dt
    judged = {"time": time, "object_force": 140.0, "path_error": 0.012, "path_angle": 0.1, "rest_error": np.nan}
    page, when = report(bag := trial(trajectory_file, judged=judged)), f"{APPROACH + time / SPEED:.2f} s"
    assert f"Failed at {when} (carry): object force: presses too hard" in page.banner
    assert f"object force at {when}" in page.charts["Tracking error and lag"]
    assert "140.0 N limit 100 N" in page.text and "12.0 mm, 5.7°" in page.text and "Set-down" not in page.text
    assert inspect(bag)["peak_object_force_n"] == 140


def test_a_stop_has_its_time_and_phase_in_the_banner_and_the_charts(report, inspect, trial, task_file):
    task = load_trajectory(task_file)
    lifts = [APPROACH + grasp.lift * task.dt / SPEED for grasp in task.reference.grasps]
    page = report(bag := trial(task_file, stop := float(np.ceil(lifts[1] + 0.1)), seen=True))
    assert f"Stopped at {stop:.2f} s in the grasp phase (carry 2): protective stop: {MARKUP}" in page.banner
    for name in ("Object error", "Tracking error and lag", "Tick timing", "Planned contacts"):
        assert f"protective stop at {stop:.2f} s" in page.charts[name]
    assert "the hand was on the object" in page.text and "ur10e with claw" in page.text
    assert inspect(bag)["stopped_at_s"] == pytest.approx(stop)

    read = read_trial(bag)
    assert [span.start for span in trial_timeline(read).spans if span.kind == "carry"] == pytest.approx(lifts)
    assert row_times(read)[task.reference.lift_row] == pytest.approx(lifts[0]) and row_times(read)[-1] <= stop + 1e-6


@pytest.mark.parametrize("stop", [0.0, 0.8])
def test_a_trial_stopped_in_the_approach_shows_no_grip(report, trial, trajectory_file, stop):
    page = report(trial(trajectory_file, stop))
    assert f"Stopped at {stop:.2f} s in the move to the start" in page.banner and "not recorded" in page.text
    assert "contacts" not in page.text.lower().partition("what happened")[2]
    assert not [name for name, chart in page.charts.items() if ">carry<" in chart]


def test_a_refused_trial_gives_its_reason(report, inspect, record, trajectory_file):
    """rclpy leaves four bytes of its buffer after an `Outcome` whose `last_command` is empty."""
    outcome = {"cause": "arm_unreachable", "reason": "the pendant is in local control"}
    bag = record(trajectory_file, {"oath/outcome": ("oath_msgs/msg/Outcome", [(0, outcome)])}, slack=b"\xf8\xd6&m")
    page = report(bag.rename(bag.with_name(LATIN_1)))
    assert f"Refused before any motion: arm unreachable: {outcome['reason']}" in page.banner and not page.charts
    assert not inspect(bag.with_name(LATIN_1))["moved"]


def test_a_bag_without_its_trajectory_still_gets_its_charts(report, trial, task_file):
    bag = trial(task_file, 1.6)
    (bag / "trajectory.npz").unlink()
    assert "shoulder_pan_joint" in report(bag).charts["Commanded and measured joints"]


def test_a_damaged_or_unsealed_trial_is_explained(oath, trial, trajectory_file, task_file):
    folder = trial(trajectory_file, 0.8)
    shutil.copy(task_file, folder / "trajectory.npz")
    assert "a joint of its robot" in oath("report", folder)[2]
    bag = folder / "trial_0001.mcap"
    bag.write_bytes(bag.read_bytes()[:5000])
    assert "is damaged" in oath("report", folder)[2]
    (folder / "metadata.yaml").rename(folder / "journal.part")
    assert "oath-recover" in oath("report", folder)[2]
    assert not (folder / "report.html").exists()


def test_a_report_replaces_only_an_earlier_report(oath, record, trajectory_file):
    bag = record(trajectory_file, {"oath/outcome": ("oath_msgs/msg/Outcome", [(0, {})])})
    assert oath("report", bag)[0] == oath("report", bag)[0] == 0
    (bag / "report.html").write_text("<title>My notes</title>")
    status, _, err = oath("report", bag)
    assert (status, (bag / "report.html").read_text()) == (2, "<title>My notes</title>") and "exists, and is not" in err


@pytest.mark.parametrize("tracked", [False, True])
def test_a_scenes_trial_shows_the_error_of_its_second_object(trial, solved_scene, tmp_path, monkeypatch, tracked):
    save_trajectory(scene := solved_scene("tidy"), tmp_path / "tidy.npz")
    recorded, poses = read_trial(trial(tmp_path / "tidy.npz")), scene.grasp.object_poses.copy()
    times, rows = APPROACH + np.arange(len(poses)) * scene.dt / SPEED, len(poses)
    poses[scene.reference.grasps[1].land :, 1, 0] += 0.2
    if tracked:
        joints, nothing = TimeSeries(times, 0 * scene.grasp.command), TimeSeries(times, np.zeros(rows))
        seen = TimeSeries(times, scene.reference.of_handled(poses))
        log = FeedbackLog(joints, nothing, nothing, seen, scene.reference.handled_at, [""] * rows, [""] * rows, rows)
        recorded = replace(recorded, feedback=log)
    else:
        recorded = replace(recorded, object_poses=TimeSeries(times, poses))
    curves = {}
    monkeypatch.setattr(charts, "over_time", lambda panels, _: curves.update({p.label: p.curve[1] for p in panels}))
    trial_page(recorded)
    assert curves["position (mm)"][-1] > 150 and np.median(curves["position (mm)"][:20]) < 15
    assert not tracked or curves["from its start (mm)"][scene.reference.grasps[1].start] < 1
