"""`oath export --format lerobot`, read back without LeRobot."""

import json
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

import imageio_ffmpeg
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from oath_sim.datasets import lerobot
from oath_sim.datasets.episodes import Attempt, Episode, Ledger, episode_path, save_episode, save_ledger
from oath_sim.datasets.folder_output import DATA_SET
from oath_sim.datasets.statistics import Statistics
from oath_sim.datasets.task_text import task_text
from oath_sim.errors import InputError
from oath_sim.geometry import apply, inverse, to_transform
from oath_sim.retarget.pipeline import prepare
from oath_sim.robot.kinematics import link_transforms
from oath_sim.scene.cameras import CellCamera
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.view.encoding import H264, encode
from oath_sim.view.filming import film
from oath_sim.view.lerobot_export import export_lerobot

NOTE = Episode(run="", clip="can", seconds=1, attempts=[Attempt(draw={})])


@pytest.fixture(scope="module")
def folder(trajectory, tmp_path_factory):
    """Three episodes, which need no replay, of two demonstrations."""
    folder = tmp_path_factory.mktemp("episodes")
    for index, name in enumerate(("can", "tin", "can")):
        named = replace(trajectory, reference=replace(trajectory.reference, name=name))
        save_episode(named, NOTE, episode_path(folder, index))
    return folder


@pytest.fixture
def export(oath, tmp_path):
    return lambda *words: oath("export", "--format", "lerobot", "--out", tmp_path / "set", *words)


def table(root, part):
    return pa.concat_tables(map(pq.read_table, sorted(root.glob(f"{part}/*/*.parquet")))).to_pydict()


def meta(root, name):
    return json.loads((root / "meta" / f"{name}.json").read_text())


@contextmanager
def disk_full_after(size):
    """No file of this process or of its children grows past `size` bytes."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_frames_hold_what_was_measured_and_the_next_command(export, oath, folder, trajectory, tmp_path):
    assert export(folder, "--task", "=lift “it”", "tin")[0] == 0
    root, leg, rows = tmp_path / "set", trajectory.grasp, len(trajectory.grasp.command)
    data, info = {key: np.array(column) for key, column in table(root, "data").items()}, meta(root, "info")
    last = {key: column[2 * rows :] for key, column in data.items()}
    np.testing.assert_allclose(last["observation.state"], leg.joint_pos, atol=1e-6)
    np.testing.assert_allclose(last["action"], [*leg.command[1:], leg.command[-1]], atol=1e-6)
    np.testing.assert_allclose(to_transform(last["observation.object_pose"]), to_transform(leg.object_pose), atol=1e-6)
    np.testing.assert_allclose(last["observation.environment_state"][0, 7:10], leg.object_pose[-1, :3], atol=0.02)
    np.testing.assert_allclose(last["timestamp"], np.arange(rows) / 30, atol=1e-5)
    assert not last["observation.contacts"][0].any() and last["observation.contacts"][-1].sum() >= 2
    assert last["observation.forces"][0, 1] == 0 < last["observation.forces"][-1, 1]
    assert data["index"].tolist() == list(range(3 * rows)) and data["task_index"][::rows].tolist() == [0, 1, 0]
    assert pq.read_table(root / "meta/tasks.parquet")["task"].to_pylist() == [
        "Pick up the can and hold it.",
        "=lift “it”",
    ]
    assert (info["codebase_version"], info["total_episodes"], info["total_frames"]) == ("v3.0", 3, 3 * rows)
    assert {key: each["shape"] for key, each in info["features"].items()} == {k: [v[0].size] for k, v in data.items()}
    assert tuple(info["features"]["action"]["names"]) == robot_of(trajectory.cell).joint_names
    for key, figures in meta(root, "stats").items():
        np.testing.assert_allclose(
            [figures["mean"], figures["std"]], np.reshape([data[key].mean(0), data[key].std(0)], (2, -1)), atol=1e-6
        )
    assert "=lift “it”" in oath("inspect", root / "meta/info.json")[1]
    (root / "data/chunk-000/file-000.parquet").unlink()
    assert "not a whole data set" in oath("inspect", root)[2]


def test_the_episodes_table_finds_every_frame_across_files(tmp_path, monkeypatch):
    for name, value in (("_FILE_ROW_GROUPS", 2), ("_CHUNK", 2), ("_LISTED", 2)):
        monkeypatch.setattr(lerobot, name, value)
    writer = lerobot.DataSetWriter(tmp_path)
    for index in range(11):
        writer.add("task", {"action": lerobot.Column("ab", np.full((3 + index, 2), index))}, {}, "")
    writer.finish("robot")
    episodes, pattern = table(tmp_path, "meta/episodes"), meta(tmp_path, "info")["data_path"]
    assert episodes["data/chunk_index"][-1] == 2 and episodes["meta/episodes/chunk_index"][-1] == 1
    for index in range(11):
        own = {key.removeprefix("data/"): column[index] for key, column in episodes.items()}
        rows = pq.read_table(tmp_path / pattern.format(**own), filters=[("episode_index", "=", index)]).to_pydict()
        assert rows["index"] == list(range(own["dataset_from_index"], own["dataset_to_index"]))
        assert rows["action"] == [own["stats/action/mean"]] * own["length"] == [[index] * 2] * (3 + index)


def test_quantiles_stay_right_past_the_sample():
    rows, statistics = np.linspace(0, 1, 200_000), Statistics(1)
    for part in np.array_split(rows, 333):
        statistics.add(part)
    figures = {key: value.item() for key, value in statistics.figures().items()}
    wanted = {"min": 0, "max": 1, "mean": 0.5, "std": 12**-0.5, "count": 200_000}
    assert figures == pytest.approx(wanted | {f"q{each:02}": each / 100 for each in (1, 10, 50, 90, 99)}, abs=0.01)


def test_the_text_follows_the_motion(examples):
    pour = prepare(examples / "pour.npz", examples / "objects", Cell())
    assert task_text(pour, Cell()) == "Pick up the bottle, tip it and set it down."
    level = replace(
        pour, object_poses=pour.object_poses[[0] * len(pour)], objects=(replace(pour.item, name="003_soup_can"),)
    )
    assert task_text(level, Cell()) == "Pick up the soup can and set it down."
    level.object_poses[:, 0, 0] += np.linspace(0, 0.3, len(level))
    assert task_text(level, Cell()) == "Slide the soup can."


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("stack", "Put the box on the stand."),
        ("unstack", "Take the box off the stand and set it down."),
        ("tidy", "Put the box in the tray. Put another box in the tray."),
        ("lidded", "Pick up the can and set it down."),
        ("pour_into", "Pour the bottle into the cup."),
    ],
)
def test_the_text_of_a_scene_names_what_is_done_with_what(solved_scene, name, text):
    assert task_text(solved_scene(name).reference, solved_scene(name).cell) == text


def test_a_data_set_has_room_for_the_objects_of_its_largest_scene(export, trajectory, solved_scene, tmp_path):
    for index, each in enumerate((trajectory, scene := solved_scene("unstack"))):
        save_episode(each, NOTE, episode_path(tmp_path, index))
    assert export(*sorted(tmp_path.glob("*.npz")))[0] == 0
    data, features = table(tmp_path / "set", "data"), meta(tmp_path / "set", "info")["features"]
    alone, both = np.split(np.reshape(data["observation.object_pose"], (-1, 2, 7)), [len(trajectory.reference)])
    np.testing.assert_allclose(to_transform(both), to_transform(scene.grasp.object_poses), atol=1e-6)
    np.testing.assert_allclose(to_transform(alone[:, 0]), to_transform(trajectory.grasp.object_pose), atol=1e-6)
    state = dict(
        zip(features["observation.environment_state"]["names"], data["observation.environment_state"][-1], strict=True)
    )
    assert not alone[:, 1].any() and state["goal_1_z"] == pytest.approx(state["object_1_z"], abs=0.002)
    assert np.sum(data["observation.contacts"][len(alone) + scene.reference.grasps[0].lift]) >= 2


def test_a_camera_films_every_object(solved_scene, can_draw):
    scene = solved_scene("unstack")
    x, y, _ = scene.grasp.object_pose[0, :3]
    camera = CellCamera.parse(
        {"name": "a", "position": [x - 0.4, y, 0.2], "look_at": [x, y, 0.05], "size": [64, 48]}, ""
    )
    red, _, blue = np.moveaxis(next(film(scene, camera)).astype(int), 2, 0)
    assert (red - blue > 80).sum() > 20 and (blue - red > 60).sum() > 20  # the orange stand, and the teal box


def test_what_fails_is_left_out_whatever_its_file_says(export, folder, failed_file, format1, tmp_path):
    arrays = dict(np.load(episode_path(folder, 0)))
    np.savez(tmp_path / "edited.npz", **arrays | {"command": arrays["command"][[0] * len(arrays["command"])]})
    status, out, err = export(failed_file, tmp_path / "edited.npz", format1 / "success.npz")
    assert status == 1 and "1 episode," in out and err.count("left out") == 2
    status, _, err = export(failed_file)
    assert status == 2 and "nothing to export" in err and meta(tmp_path / "set", "info")["total_episodes"] == 1


def test_what_does_not_fit_together_is_refused(export, folder, trajectory, tmp_path):
    others = {
        "a data set has one robot": replace(trajectory, cell=Cell.parse({"robot": {"arm": "ur10e"}}, "test")),
        "30 rows a second": replace(trajectory, dt=0.02),
    }
    for cause, other in others.items():
        save_episode(other, NOTE, tmp_path / "other.npz")
        status, _, err = export(folder, tmp_path / "other.npz")
        assert status == 2 and cause in err and not (tmp_path / "set").exists()
    assert "did you mean 'tin'" in export(folder, "--task", "Lift it", "tim")[2]
    assert "not lerobot" in export(folder, "--with-return")[2]
    shutil.copytree(folder, tmp_path / "part")
    save_ledger(Ledger(episodes=4, seed=0, ranges={}, settings={}, finished=True), tmp_path / "part")
    assert "holds 3 of 4 episodes" in export(tmp_path / "part")[2]


def test_a_data_set_replaces_only_a_data_set(export, folder, tmp_path):
    root = tmp_path / "set"
    assert export(folder)[0] == 0
    (root / "README.md").write_text("mine")
    assert export(episode_path(folder, 0))[0] == 0 and meta(root, "info")["total_episodes"] == 1
    (root / "meta/modality.json").write_text("mine")
    assert "meta/modality.json, which oath did not write" in export(folder)[2] and (root / "README.md").exists()
    with pytest.raises(InputError, match="is not empty"):
        export_lerobot(folder, folder)


def test_a_full_disk_leaves_the_earlier_data_set(export, folder, tmp_path):
    export(episode_path(folder, 0))
    before = sorted((tmp_path / "set").rglob("*"))
    with disk_full_after(20_000):
        status, _, err = export(folder)
    assert status == 2 and f"{tmp_path / 'set'}: " in err and err.count("\n") == 1
    assert sorted((tmp_path / "set").rglob("*")) == before and meta(tmp_path / "set", "info")["total_episodes"] == 1
    noise = np.random.default_rng(0).integers(256, size=(30, 64, 64, 3), dtype=np.uint8)
    with disk_full_after(20_000), pytest.raises(OSError, match="ffmpeg could not write"):
        encode(noise, tmp_path / "cut.mp4", (64, 64), 30, H264)


KILLED = """
import os, pathlib, sys
from oath_sim.datasets.folder_output import DATA_SET
steps = iter(range(int(sys.argv[2]), -1, -1))
sys.addaudithook(lambda event, _: event == "os.rename" and not next(steps) and os.kill(os.getpid(), 9))
with DATA_SET.writing(pathlib.Path(sys.argv[1])) as scratch:
    for part in DATA_SET.parts:
        (scratch / part).mkdir()
        (scratch / part / "new").touch()
"""


@pytest.mark.parametrize("step", range(7))
def test_a_kill_at_any_step_leaves_no_description_without_its_data(tmp_path, step):
    def write():
        with DATA_SET.writing(tmp_path) as scratch:
            for part in DATA_SET.parts:
                (scratch / part).mkdir()
                (scratch / part / "old").touch()

    write()
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path, str(step)]).returncode == -signal.SIGKILL
    assert not (tmp_path / "meta").exists() or [path.name for path in tmp_path.glob("[!.]*/*")] == ["old"] * 3
    write()
    assert [path.name for path in tmp_path.glob("*/*")] == ["old"] * 3


@pytest.fixture
def black_films(monkeypatch):
    """Drawing is slow, and has tests of its own."""
    monkeypatch.setattr("oath_sim.view.episode_frames.film", lambda *_: np.zeros((2, 16, 16, 3), np.uint8))


def filmed_by(trajectory, path, **changes):
    camera = {"name": "top", "position": [-1, 0, 1], "look_at": [-0.5, 0, 0], "size": [16, 16]} | changes
    save_episode(replace(trajectory, cell=trajectory.cell.replace(cameras=[camera])), NOTE, path)
    return path


def test_an_interrupted_export_films_only_what_is_missing_or_has_changed(trajectory, tmp_path, monkeypatch):
    files, filmed, stop = [], [], 3
    for name in "abcd":
        named = replace(trajectory, reference=replace(trajectory.reference, name=name))
        files.append(filmed_by(named, tmp_path / f"{name}.npz"))

    def shades(episode, camera, look):
        if len(filmed) == stop:
            raise KeyboardInterrupt
        filmed.append(episode.reference.name)
        return np.full((2, 16, 16, 3), 2 * ord(filmed[-1]), np.uint8)

    monkeypatch.setattr("oath_sim.view.episode_frames.film", shades)
    with pytest.raises(KeyboardInterrupt):
        export_lerobot(files, tmp_path / "set")
    assert not list((tmp_path / "set").glob("[!.]*"))
    filmed_by(replace(trajectory, reference=replace(trajectory.reference, name="x")), files[1])
    stop = None
    export_lerobot(files, tmp_path / "set")
    assert filmed == list("abcxd")
    export_lerobot(files, tmp_path / "whole")
    resumed, whole = (
        {path.relative_to(root): path.read_bytes() for path in root.rglob("*") if path.is_file()}
        for root in (tmp_path / "set", tmp_path / "whole")
    )
    assert resumed == whole and len([path for path in whole if path.suffix == ".mp4"]) == 4


def test_beside_pictures_only_what_a_robot_has_is_an_observation(export, trajectory, tmp_path, black_films):
    assert export(filmed_by(trajectory, tmp_path / "can.npz"))[0] == 0
    features = meta(tmp_path / "set", "info")["features"]
    assert {key for key in features if key.startswith("observation")} == {"observation.state", "observation.images.top"}
    poses = table(tmp_path / "set", "data")["privileged.object_pose"]
    np.testing.assert_allclose(to_transform(poses), to_transform(trajectory.grasp.object_pose), atol=1e-6)


@pytest.mark.parametrize("change", [{"position": [-1, 0.1, 1]}, {"fov": 70}, {"mount": "wrist"}, {"name": "side"}])
def test_cameras_of_one_data_set_have_one_view(export, trajectory, tmp_path, change, black_films):
    files = filmed_by(trajectory, tmp_path / "a/can.npz"), filmed_by(trajectory, tmp_path / "b/can.npz", **change)
    status, _, err = export(*files)
    assert status == 2 and "has other cameras" in err and not (tmp_path / "set").exists()
    assert export(*files, "--no-video")[0] == 0
    assert table(tmp_path / "set", "meta/episodes")["source"] == ["a/can.npz", "b/can.npz"]


def test_a_cell_adds_video_to_existing_episodes(export, folder, trajectory, tmp_path, can_draw):
    (tmp_path / "cell.yaml").write_text(
        "cameras: [{name: top, position: [-1, 0, 1], look_at: [-0.5, 0, 0], size: [32, 16]}]"
    )
    assert export(episode_path(folder, 0), "--cell", tmp_path / "cell.yaml")[0] == 0
    root, key = tmp_path / "set", "observation.images.top"
    info = meta(root, "info")
    about, *frames = imageio_ffmpeg.read_frames(
        str(root / info["video_path"].format(video_key=key, chunk_index=0, file_index=0))
    )
    assert (about["fps"], len(frames), info["features"][key]["shape"]) == (30, info["total_frames"], [16, 32, 3])
    assert table(root, "meta/episodes")[f"videos/{key}/to_timestamp"] == [pytest.approx(len(frames) / 30)]
    colour = np.frombuffer(b"".join(frames), np.uint8).reshape(-1, 3).mean(axis=0) / 255
    np.testing.assert_allclose(meta(root, "stats")[key]["mean"], colour[:, None, None], atol=0.02)


@pytest.mark.parametrize("mount", ["fixed", "wrist"])
def test_the_object_appears_where_a_pinhole_camera_sees_it(trajectory, mount, can_draw):
    leg, obj, row = trajectory.grasp, trajectory.reference.item, 5
    holder = (
        link_transforms(robot_of(trajectory.cell).arm, leg.joint_pos[row, :6])[-1] if mount == "wrist" else np.eye(4)
    )
    centre = obj.centres(to_transform(leg.object_pose[row]))
    position, aim = apply(inverse(holder), centre + np.array([[-0.3, 0, 0.5], [0.03, 0.1, 0]])).tolist()
    camera = CellCamera(name="a", mount=mount, position=position, look_at=aim, size=(160, 120), fov=50)
    picture = next(islice(film(trajectory, camera), row, None)).astype(int)
    seen = np.argwhere(picture[..., 0] - picture[..., 2] > 70).mean(axis=0)[::-1] + 0.5
    x, y, z = apply(inverse(holder @ camera.frame), centre[None])[0]
    np.testing.assert_allclose(seen, np.array([x, y]) / z * 60 / np.tan(np.radians(25)) + [80, 60], atol=2.5)
    assert np.abs(seen - [80, 60]).max() > 10 and (mount == "wrist" or camera.frame[2, 1] < 0)


@pytest.mark.parametrize(
    ("cameras", "cause"),
    [
        ([{"name": "a"}], "needs either a pose"),
        ([{"name": "../a", "pose": [0, 0, 1, 1, 0, 0, 0]}], "only letters"),
        ([{"name": "a", "pose": [0, 0, 1, 1, 0, 0, 0], "size": [101, 100]}], "multiple of 2"),
        ([{"name": "a", "position": [0, 0, 1], "look_at": [0, 0, 1]}], "its own position"),
        ([{"name": name, "pose": [0, 0, 1, 1, 0, 0, 0]} for name in "aA"], "stands twice"),
        ({"name": "a"}, "must be a list"),
    ],
)
def test_a_wrong_camera_is_explained(cameras, cause):
    with pytest.raises(InputError, match=cause):
        Cell.parse({"cameras": cameras}, "cell.yaml")
