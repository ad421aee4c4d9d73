"""`oath retarget` and `oath verify`: statuses, messages and files."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from oath_sim.cli.main import COMMANDS, main
from oath_sim.formats.trajectory_file import load_trajectory
from oath_sim.signals import interpolate

Y_UP = Rotation.from_euler("xy", [-90, 180], degrees=True)  # leaves the object above z = 0 too


@pytest.fixture
def retarget(oath, examples, tmp_path):
    """Without physics retargeting unless asked for, since most of these tests are about the command."""
    common = ("--objects", examples / "objects", "--out", tmp_path / "out", "--method", "kinematic")
    return lambda *words: oath("retarget", *common, *words)


@pytest.fixture
def changed(examples, tmp_path):
    def save(change, name="changed.npz"):
        arrays = dict(np.load(examples / "can.npz"))
        np.savez(tmp_path / name, **arrays | change(arrays))
        return tmp_path / name

    return save


def standing_on_y(arrays):
    """A y-up scene that z-up could explain too, were it not for the mesh: the object also rises along z."""
    drift = np.outer(arrays["object_pos"][:, 2], (0, 0.5, 0)) - (0, 0.15, 0)
    quats = (Y_UP * Rotation.from_quat(arrays["object_quat_wxyz"], scalar_first=True)).as_quat(scalar_first=True)
    hand, position = arrays["hand_joints"] + drift[:, None], arrays["object_pos"] + drift
    return {"hand_joints": Y_UP.apply(hand), "object_pos": Y_UP.apply(position), "object_quat_wxyz": quats}


def test_help_needs_no_torch():
    script = f"""
import sys
from oath_sim.cli.main import build_parser
build_parser(None).format_help()
assert not {{"torch", "mujoco", "numpy"}} & set(sys.modules)
for name in {[name for name in COMMANDS if name != "train"]}:
    build_parser(name)
    assert "torch" not in sys.modules, name
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_timing_a_path_leaves_pyplot_unloaded_until_it_is_used():
    script = """
import sys
import numpy as np
from oath_sim.motion.timing import PathTimer
from oath_sim.scene.cell import Cell
PathTimer(Cell(), 0.1).transit(np.linspace(0, 0.1, 5)[:, None] * np.ones(26))
assert "matplotlib.figure" not in sys.modules
from toppra.algorithm.algorithm import plt
from matplotlib import pyplot
assert plt.figure is pyplot.figure
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_explains_itself(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"usage: oath {command}" in capsys.readouterr().out


def test_a_terminal_sees_the_time_remaining(retarget, examples, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    _, out, err = retarget(examples / "can.npz", "--json")
    assert re.search(r"\d\d:\d\d left", err) and len(json.loads(out)) == 1


def test_example_keeps_the_users_masses(oath, tmp_path):
    (tmp_path / "objects").mkdir()
    (tmp_path / "objects/masses.csv").write_text("object,mass_kg\nmine,0.5")
    status, out, _ = oath("example", "--out", tmp_path, "--json")
    assert status == 0 and len(json.loads(out)["clips"]) == len(list(tmp_path.glob("*.npz"))) == 6
    assert (tmp_path / "objects/masses.csv").read_text().startswith("object,mass_kg\nmine,0.5\ncan,0.3\n")


def test_a_success_has_status_0(retarget, examples, tmp_path):
    status, out, _ = retarget(examples / "box.npz", "--method", "search", "--place", -0.6, 0.1, "--json")
    (row,) = json.loads(out)
    assert (status, row["success"], row["path"]) == (0, True, str(tmp_path / "out/box.npz"))
    assert np.load(row["path"])["object_pose"][0, :2] == pytest.approx([-0.6, 0.1], abs=0.001)


def test_a_failed_grasp_has_status_1_and_a_file(retarget, examples, tmp_path):
    status, out, _ = retarget(examples / "can.npz", "--mass", 5, "--friction", 0.1)
    saved = load_trajectory(tmp_path / "out/can.npz")
    assert (status, saved.success, saved.reference.item.mass, saved.reference.item.friction) == (1, False, 5, 0.1)
    assert f"FAILED, {saved.grasp.verdict.reason}" in out and out.count("\n") == 1
    assert "too heavy: the object weighs 5 kg and the hand 0.7 kg, but 14 cm from its flange the ur5e may carry" in out
    assert "a payload of 4.3 kg" in out


@pytest.mark.parametrize(
    ("change", "words", "cause"),
    [
        (lambda a: {"hand_joints": a["hand_joints"] * 1000}, (), "millimetres"),
        (lambda a: {"hand_joints": a["hand_joints"] * (np.arange(85) // 20 != 1)[:, None, None]}, (), "gap of 0.67 s"),
        (lambda a: {"hand_joints": a["hand_joints"] + (0.4, 0, 0)}, (), "same frame"),
        (standing_on_y, (), "y-up"),
        (lambda a: {"hand_joints": a["hand_joints"] * (-1, 1, 1), "side": "left"}, (), "left hand"),
        (lambda a: {"object_name": "cans"}, (), "no mesh 'cans'"),
        (lambda a: {}, ("--place", 2, 0), "out of reach"),
        (lambda a: {}, ("--mass", 300), "grams"),
        (lambda a: {}, ("--method", "policy", "--policy", "absent.safetensors"), "absent.safetensors"),
    ],
)
def test_bad_input_gets_one_line_status_2_and_no_file(retarget, changed, tmp_path, change, words, cause):
    status, out, err = retarget(changed(change), *words)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err and "changed.npz" in err
    assert not list(tmp_path.glob("out/*"))


def test_in_a_batch_the_other_clips_finish(retarget, examples, tmp_path):
    (tmp_path / "cut.npz").write_bytes((examples / "can.npz").read_bytes()[:999])
    twins = [examples / "box.npz", shutil.copy(examples / "box.npz", tmp_path)]
    status, out, err = retarget(tmp_path / "cut.npz", tmp_path / "absent.npz", *twins, examples / "can.npz")
    assert status == 2 and "4 refused" in out
    assert [err.count(cause) for cause in ("truncated", "no such file", "same file name")] == [1, 1, 2]
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["can.npz"]


def test_a_demonstration_is_never_overwritten(retarget, examples, tmp_path):
    clip = shutil.copy(examples / "can.npz", tmp_path / "can.npz")
    status, _, err = retarget(clip, "--out", tmp_path, "--force")
    assert status == 2 and "exists, and is not a trajectory" in err
    assert clip.read_bytes() == (examples / "can.npz").read_bytes()


def test_a_mirrored_hand_is_said_to_be(retarget, changed):
    def left(arrays):
        flipped = {key: arrays[key] * (-1, 1, 1) for key in ("hand_joints", "object_pos")}
        return flipped | {"object_quat_wxyz": arrays["object_quat_wxyz"] * (1, 1, -1, -1), "side": "Left"}

    status, out, _ = retarget(changed(left, "main gauche é.npz"), "--mirror", "--method", "search")
    assert status == 0 and "changed: mirrored" in out


@pytest.mark.parametrize("fps", [15, 100])
def test_any_frame_rate_gives_the_same_motion(retarget, changed, trajectory, tmp_path, fps):
    def resampled(arrays):
        times, known = np.arange(2.8 * fps + 1) / fps, np.arange(85) / 30
        return {key: interpolate(times, known, rows) for key, rows in arrays.items() if rows.ndim} | {"fps": fps}

    assert retarget(changed(resampled), "--method", "auto", "--draws", 0)[0] == 0
    saved = load_trajectory(tmp_path / "out/changed.npz")
    assert saved.duration == pytest.approx(trajectory.duration, abs=0.2)
    ours, theirs = (each.grasp.object_pose for each in (saved, trajectory))
    assert np.ptp(ours[:, 2]) == pytest.approx(np.ptp(theirs[:, 2]), abs=0.005)


def test_verify_counts_what_holds_in_another_cell(oath, trajectory_file, tmp_path):
    assert oath("verify", trajectory_file)[0] == 0
    (tmp_path / "ice.yaml").write_text("physics: {friction: 0.02}")
    status, out, _ = oath("verify", trajectory_file.parent, "--cell", tmp_path / "ice.yaml", "--json")
    assert (status, json.loads(out)["verified"], json.loads(out)["holding"]) == (1, 1, 0)
    status, _, err = oath("verify", trajectory_file, "--hand-model", tmp_path / "absent.xml")
    assert status == 2 and "absent.xml: no such file" in err


def test_the_vendors_hand_retargets_and_replays(oath, retarget, examples, shared, tmp_path):
    vendor = shared / "robot/vendor_beta2/mjcf/right.xml"
    assert retarget(examples / "box.npz", "--method", "search", "--hand-model", vendor)[0] == 0
    saved = load_trajectory(tmp_path / "out/box.npz")
    assert saved.cell.hand_model == vendor.resolve()
    (tmp_path / "hulls.yaml").touch()
    replays = [
        oath("verify", tmp_path / "out", "--json", *words)[1] for words in ((), ("--cell", tmp_path / "hulls.yaml"))
    ]
    same, other = (json.loads(out)["trajectories"][0]["object_error_mm"] for out in replays)
    assert same == pytest.approx(saved.grasp.verdict.object_error * 1000) != other


def test_a_command_that_loaded_the_path_planner_ends_quietly():
    program = "import oath_sim.motion.rrt_connect; from oath_sim.cli.main import main; main(['--version'])"
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert ended.stdout.startswith("oath ") and ended.stderr == ""
