"""`oath generate`, and the page about its folder."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
import yaml

from oath_sim import make_env
from oath_sim.cli.main import build_parser
from oath_sim.datasets import attempts
from oath_sim.datasets.augmentation import drawn_poses, with_drawn_shape
from oath_sim.datasets.episodes import episode_path, read_episode, read_ledger, recovery_targets
from oath_sim.datasets.generation import generate_episodes
from oath_sim.datasets.sources import read_source
from oath_sim.datasets.start_range import centred_in_reach
from oath_sim.datasets.variation import Variation
from oath_sim.demos.demonstration import load_demonstration
from oath_sim.errors import InputError, OutOfReach
from oath_sim.files import locked
from oath_sim.formats.trajectory_file import load_trajectory
from oath_sim.geometry import apply, inverse, to_transform, turn_angles
from oath_sim.retarget.move import move_trajectory, moved_candidates
from oath_sim.retarget.options import Options
from oath_sim.retarget.pipeline import retarget
from oath_sim.retarget.solved_task import configuration_of
from oath_sim.scene.cell import Cell
from oath_sim.scene.objects.folder import load_object
from oath_sim.view.lerobot_export import export_lerobot

from .test_batch import ray_address  # noqa: F401
from .test_data_set import disk_full_after, table
from .test_docs import blocks, commands, page

COUNT = 3


@pytest.fixture(scope="module")
def solutions():
    return {}


@pytest.fixture(scope="module", autouse=True)
def solved_once(solutions):
    """In this process. Workers and other commands solve for themselves, and must come to the same."""

    def solved(source, solve=attempts.solve_source):
        key = (source.name, source.objects[0].mass, source.variation.mass, source.variation.friction)
        return solutions.get(key) or solutions.setdefault(key, solve(source))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(attempts, "solve_source", solved)
        yield


@pytest.fixture(scope="module")
def made(examples, tmp_path_factory, solved_once):
    folder = tmp_path_factory.mktemp("made")
    generate_episodes(examples / "place.npz", examples / "objects", folder, COUNT)
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def words(examples, out):
    return ["generate", "--objects", examples / "objects", "--out", out, "--episodes", COUNT, examples / "place.npz"]


def content(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def draw_of(folder, index):
    return read_episode(episode_path(folder, index)).attempts[-1].draw


def test_only_the_start_varies_and_the_whole_path_moves_with_it(made, solutions):
    source = centred_in_reach(next(iter(solutions.values())), Variation(), Options(draws=0)).reference
    assert sorted(content(made)) == [*(f"episode_00000{index}.npz" for index in range(COUNT)), "episodes.json"]
    for index in range(COUNT):
        episode, draw = load_trajectory(episode_path(made, index)), draw_of(made, index)
        moved, obj = episode.reference, episode.reference.item
        ours, theirs = (to_transform(each.recording.object_pose) for each in (moved, source))
        shift = obj.centres(ours[0]) - obj.centres(theirs[0])
        np.testing.assert_allclose(shift, [draw["start_x"], draw["start_y"], 0], atol=1e-6)
        assert (moved.placement[2] - source.placement[2] + 180) % 360 - 180 == pytest.approx(draw["heading"], abs=1e-3)
        np.testing.assert_allclose(inverse(ours[0]) @ ours, inverse(theirs[0]) @ theirs, atol=1e-6)
        assert episode.success and (obj.mass, obj.friction) == (source.item.mass, source.item.friction)
    assert episode.replayed().success


def test_draws_fill_their_ranges_and_do_not_depend_on_each_other():
    draws = [Variation().draw(0, "can", number, 0) for number in range(200)]
    values = np.array([list(draw.values()) for draw in draws]) / [0.1, 0.1, 30]
    assert np.abs([values.min(axis=0), values.max(axis=0)]).min() > 0.9 and np.abs(values).max() <= 1
    assert np.abs(np.corrcoef(values.T) - np.eye(3)).max() < 0.2
    assert draws[7].items() < Variation(mass=(1, 2), goal=0.1).draw(0, "can", 7, 0).items()
    assert all(Variation().draw(*key) != draws[0] for key in [(1, "can", 0, 0), (0, "box", 0, 0), (0, "can", 0, 1)])


def test_goal_mass_and_friction_are_those_that_were_drawn(oath, words, out, made):
    ranges = ("--vary-goal", 0.05, "--vary-goal-heading", 20, "--vary-mass", 1.2, 1.5, "--vary-friction", 0.7, 0.9)
    assert oath(*words, *ranges, "--episodes", 1)[0] == 0
    episode, plain, draw = *(load_trajectory(episode_path(each, 0)) for each in (out, made)), draw_of(out, 0)
    obj = episode.reference.item
    assert (obj.mass, obj.friction) == (plain.reference.item.mass * draw["mass"], draw["friction"])
    ours, theirs = (
        inverse(to_transform(each.grasp.object_pose[0])) @ to_transform(each.grasp.object_pose[-1])
        for each in (episode, plain)
    )
    assert np.linalg.norm(obj.centres(ours) - obj.centres(theirs)) == pytest.approx(
        np.hypot(draw["goal_x"], draw["goal_y"]), abs=0.01
    )
    assert np.degrees(turn_angles(ours, theirs)) == pytest.approx(abs(draw["goal_heading"]), abs=5)
    assert episode.replayed().success


def test_another_size_and_grasp_are_solved_anew(oath, words, out, made):
    assert oath(*words, "--vary-size", 1.1, 1.15, "--vary-grasp", 0.01, "--episodes", 1)[0] == 0
    episode, plain = (load_trajectory(episode_path(each, 0)) for each in (out, made))
    sides = [np.ptp(each.reference.item.hull.vertices, axis=0) for each in (episode, plain)]
    np.testing.assert_allclose(sides[0] / sides[1], draw_of(out, 0)["size"])
    assert {"resized_object", "moved_grasp"} <= {finding.fault for finding in episode.reference.findings}
    assert episode.replayed().success


def test_a_drawn_grasp_is_judged_against_the_persons_own(examples, made):
    first, variation = load_trajectory(episode_path(made, 0)), Variation(grasp=0.05)

    def attempt(grasp):
        options = Options(draws=0, grasp=grasp)
        source = read_source(
            examples / "place.npz", examples / "objects", Cell(), options, variation, False, None, None
        )
        return attempts._attempt(source, first, {"grasp_turn": -90})

    assert attempt("shown")[1].cause == "other_grasp"
    assert attempt("any")[0].grasp.verdict.grasp_error > 0.04


def test_a_reshaped_object_stays_on_the_table_and_in_the_hand(examples):
    demo = load_demonstration(examples / "pour.npz")
    obj = load_object(examples / "objects", demo.object_name)
    other, larger = with_drawn_shape(demo, obj, {"size": 1.3, "grasp_z": 0.01})
    frames = [to_transform(each.object_pose) for each in (demo, other)]
    np.testing.assert_allclose(larger.lowest(frames[1]), obj.lowest(frames[0]), atol=1e-6)
    theirs, ours = (
        apply(inverse(own), each.hand_joints) - obj.centre for own, each in zip(frames, (demo, other), strict=True)
    )
    np.testing.assert_allclose(ours, 1.3 * (theirs + 0.01 * frames[0][0, 2, :3]), atol=1e-6)


def test_a_killed_run_is_not_taken_for_whole_and_resumes_to_the_same_bytes(oath, words, out, made, tmp_path):
    with subprocess.Popen([sys.executable, "-m", "oath_sim", *map(str, words)]) as process:
        while not episode_path(out, 0).exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert "is unfinished" in oath("inspect", out)[1]
    assert "is unfinished" in oath("export", out, "--format", "lerobot", "--out", tmp_path / "set")[2]
    kept = episode_path(out, 0).stat().st_mtime_ns
    status, line, _ = oath(*words, "--jobs", 2)
    assert status == 0 and "from an earlier run" in line and episode_path(out, 0).stat().st_mtime_ns == kept
    assert content(out) == content(made)


def test_a_full_disk_ends_the_run_and_loses_nothing(oath, words, out, made):
    shutil.copytree(made, out)
    with disk_full_after(20_000):
        status, _, err = oath(*words, "--episodes", COUNT + 1)
    assert status == 2 and err.count("\n") == 1 and not read_ledger(out).finished
    assert len(list(out.rglob("*.npz"))) == COUNT
    assert json.loads(oath(*words, "--episodes", COUNT + 1, "--json")[1])["resumed"] == COUNT


def test_a_damaged_episode_is_noticed_and_made_again(oath, words, out, made):
    shutil.copytree(made, out)
    damaged = bytearray(episode_path(out, 2).read_bytes())
    damaged[len(damaged) // 2] ^= 1
    episode_path(out, 2).write_bytes(damaged)
    assert "1 damaged or changed" in oath("inspect", out)[1]
    assert oath(*words)[0] == 0 and content(out) == content(made)


def test_a_folder_of_other_settings_or_files_is_left_alone(oath, words, out, made, examples):
    shutil.copytree(made, out)
    for more, cause in (
        (("--seed", 1), "other settings (seed)"),
        (("--vary-start", 0.2, "--mass", 0.1), "other settings (ranges, objects)"),
        (("--grasp", "any"), "other settings (grasp)"),
        (("--budget", 80), "other settings (budget)"),
        (("--episodes", 2), "more than 2 episodes"),
        (("--out", examples), "none of its episodes"),
    ):
        status, _, err = oath(*words, *more)
        assert status == 2 and cause in err and content(out) == content(made)
    with locked(out):
        assert "another `oath generate`" in oath(*words)[2]
    assert oath(*words, "--seed", 1, "--episodes", 1, "--force")[0] == 0
    assert len(content(out)) == 2 and draw_of(out, 0) != draw_of(made, 0)


def test_force_keeps_the_old_episodes_until_it_has_all_the_new(oath, words, out, made, examples):
    def visible():
        return {path.name: path.read_bytes() for path in out.glob("[!.]*")}

    def interrupt(tally):
        if tally.episodes:
            raise KeyboardInterrupt

    shutil.copytree(made, out)
    assert oath(*words, "--vary-mass", 90, 100, "--force")[0] == 1 and visible() == content(made)
    with pytest.raises(KeyboardInterrupt):
        generate_episodes(examples / "place.npz", examples / "objects", out, 2, seed=1, force=True, progress=interrupt)
    assert visible() == content(made)
    status, line, _ = oath(*words, "--seed", 1, "--episodes", 2, "--force")
    assert status == 0 and "1 from an earlier run" in line
    assert len(content(out)) == 3 and read_ledger(out).finished and draw_of(out, 1) != draw_of(made, 1)


def test_a_start_that_only_another_branch_reaches_is_no_episode(made, examples):
    options = Options("search", draws=0, repair=False)  # whose placement no new weights change
    first = retarget(examples / "place.npz", examples / "objects", options=options)
    source = read_source(examples / "place.npz", examples / "objects", Cell(), options, Variation(), False, None, None)
    own = configuration_of(first).branches

    def taken(draw):
        with suppress(OutOfReach):
            plan = moved_candidates(
                first, drawn_poses(first.reference, first.cell, draw)[0][0], other_grasps=False
            ).first
            return configuration_of(replace(first, reference=plan.reference)).branches
        return own

    draw = next(draw for draw in ({"heading": heading} for heading in range(60, 330, 30)) if taken(draw) != own)
    episode, attempt = attempts._attempt(source, first, draw)
    assert configuration_of(episode).branches == own if episode else attempt.cause == "out_of_reach"
    assert len({str(configuration_of(load_trajectory(path)).branches) for path in made.glob("*.npz")}) == 1


def test_a_moved_episode_keeps_the_branch_that_another_trajectory_would_leave(made):
    episode = load_trajectory(episode_path(made, 0))
    plain, own = replace(episode, metrics={}), configuration_of(episode).branches

    def branches(source, pose, **how):
        with suppress(OutOfReach):
            plan = moved_candidates(source, pose, other_grasps=False, **how).first
            return configuration_of(replace(source, reference=plan.reference)).branches
        return None

    turned = [drawn_poses(episode.reference, episode.cell, {"heading": each})[0][0] for each in range(20, 360, 20)]
    poses = (np.r_[pose[:2] * distance, pose[2:]] for distance in (0.8, 1.2, 1) for pose in turned)
    bound = configuration_of(episode, bound=True)
    pose = next(each for each in poses if branches(plain, each) != own == branches(plain, each, configuration=bound))
    moved = move_trajectory(episode, pose)
    assert moved.success and configuration_of(moved).branches == own


def test_an_impossible_range_gives_up_with_the_cause(oath, words, out):
    status, _, err = oath(*words, "--vary-mass", 90, 100, "--episodes", 1000)
    assert status == 1 and "20 attempts in a row failed" in err and "payload" in err and not list(out.glob("*.npz"))
    assert oath("report", out)[0] == 0 and "too heavy" in (out / "report.html").read_text()
    assert oath(*words, "--episodes", 1)[0] == 0


@pytest.mark.parametrize(
    "ranges", [{"start": 10}, {"heading": np.nan}, {"mass": (2, 1)}, {"size": (0, 1)}, {"size": 1}]
)
def test_a_range_that_makes_no_sense_is_refused(ranges):
    with pytest.raises(InputError, match=f"the range of the {next(iter(ranges))}"):
        Variation(**ranges)


def test_failures_are_counted_and_a_hopeless_demonstration_is_dropped(oath, words, out, examples, tmp_path):
    demo = load_demonstration(examples / "place.npz")
    shutil.copytree(examples / "objects", objects := tmp_path / "objects")
    shutil.copy(objects / "box.obj", objects / "anvil.obj")
    (objects / "masses.csv").write_text(f"{(objects / 'masses.csv').read_text()}anvil,15\n")
    replace(demo, object_name="anvil").save(tmp_path / "<anvil>.npz")
    status, text, err = oath(*words, tmp_path / "<anvil>.npz", "--objects", objects, "--vary-start", 0.7, "--json")
    result = json.loads(text)
    assert status == 0 and "<anvil> gave no episode" in err and len(list(out.glob("*.npz"))) == COUNT
    assert result["attempts"] == COUNT + sum(result["failures"].values()) and result["failures"]["out_of_reach"]
    assert result["yield"] == COUNT / result["attempts"]
    assert oath("report", out)[0] == 0
    html = (out / "report.html").read_text()
    assert f"{COUNT} of {result['attempts']} attempts" in html and "&lt;anvil&gt;" in html and "of 27 cells" in html


def test_the_budget_reaches_the_solver(oath, words, monkeypatch):
    def refused(source):
        raise OutOfReach(f"with a budget of {source.options.budget}")

    monkeypatch.setattr(attempts, "solve_source", refused)
    status, _, err = oath(*words, "--budget", "inf")
    assert status == 1 and "with a budget of inf" in err


def test_ray_gives_the_same_episodes(oath, words, out, made, ray_address):  # noqa: F811
    assert oath(*words, "--ray", ray_address, "--episodes", 2)[0] == 0
    assert episode_path(out, 1).read_bytes() == episode_path(made, 1).read_bytes()


def test_the_manuals_python_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(blocks("episodes", "python")[0], {})
    assert load_trajectory("episodes/episode_000002.npz").put_back.verdict.success
    assert (
        int(capsys.readouterr().out.split()[-1])
        == json.loads(Path("data_set/meta/info.json").read_text())["total_frames"]
    )


def test_the_manuals_commands_and_cameras_are_valid():
    for name in ("episodes", "tutorial"):
        for words in commands(name):
            build_parser(words[0]).parse_args(words)
        assert len(Cell.parse(yaml.safe_load(blocks(name, "yaml")[0]), name).cameras) == 2
    options = [f"--{'vary-' * (key.name != 'recoveries')}{key.name.replace('_', '-')}" for key in fields(Variation)]
    assert all(f"`{option} " in page("episodes") for option in options)


def test_an_episode_with_recoveries_is_disturbed_and_records_the_way_back(oath, words, out, made, tmp_path):
    assert oath(*words, "--recoveries")[0] == 0
    assert [recovery_targets(episode_path(out, index)) is not None for index in range(COUNT)] == [False, True, False]
    plain, pushed = (load_trajectory(episode_path(folder, 1)) for folder in (made, out))
    assert pushed.replayed().success and np.allclose(pushed.grasp.object_poses[0], plain.grasp.object_poses[0])
    assert make_env(out).reset(seed=0)[1]["demonstration"] == "place"
    export_lerobot(episode_path(out, 1), tmp_path / "set")
    rows = table(tmp_path / "set", "data")
    action, state = np.array(rows["action"]), np.array(rows["observation.state"])
    np.testing.assert_allclose(state, pushed.grasp.joint_pos, atol=1e-6)
    met = plain.reference.close_row  # by then the wrist has gone over to where the object lies
    np.testing.assert_allclose(action[met:-1], plain.grasp.command[met + 1 :], atol=2e-3)
    assert (
        np.abs(state - plain.grasp.joint_pos)[met:, :6].max()
        > 0.015
        < np.abs(action - plain.grasp.command)[0, :6].max()
    )


def test_nearby_starts_give_nearby_motions_that_begin_at_once_and_end_at_rest(examples, tmp_path):
    generate_episodes(examples / "place.npz", examples / "objects", tmp_path, COUNT, Variation(start=0.01, heading=3))
    first, *others = (load_trajectory(episode_path(tmp_path, index)).grasp.command for index in range(COUNT))
    for other in others:
        rows = min(len(first), len(other))
        assert abs(len(first) - len(other)) <= 3 and np.abs(first[:rows] - other[:rows]).max() < 0.25
        assert np.abs(other[1] - other[0]).max() > 1e-4 and np.abs(other[5] - other[0])[:6].max() > 0.002
        assert np.ptp(other[-20:], axis=0).max() < 0.002
