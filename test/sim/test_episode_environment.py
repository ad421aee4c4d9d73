"""`make_env`: Gymnasium's interface, the data set's observations, and the rule on a policy's own clock."""

import base64
import io
import json
import re
import shutil
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pyarrow.parquet as pq
import pytest
from gymnasium.utils.env_checker import check_env
from PIL import Image

import oath_sim
from oath_sim.datasets.augmentation import drawn_poses
from oath_sim.datasets.episodes import Attempt, Episode, Ledger, episode_path, save_episode, save_ledger
from oath_sim.datasets.starts import _change
from oath_sim.errors import InputError, OathError
from oath_sim.geometry import to_transform, turn_angles
from oath_sim.motion.inverse_kinematics import damped_solution
from oath_sim.motion.limits import breaches, cell_limits
from oath_sim.physics.replay import Replay, with_wait
from oath_sim.robot.kinematics import link_transforms
from oath_sim.robot.robot import ARM, HAND
from oath_sim.scene.cameras import CellCamera
from oath_sim.scene.cell import robot_of
from oath_sim.signals import rows_at
from oath_sim.verdict.own_clock import own_clock_failure
from oath_sim.view import policy_evaluation
from oath_sim.view.filming import film
from oath_sim.view.lerobot_environment import make_lerobot_env

WRIST = CellCamera(name="wrist", mount="wrist", position=(0, -0.12, 0), look_at=(0, 0, 0.25), size=(64, 48))
RANGES = {"start_x": (-0.04, 0.04), "start_y": (-0.04, 0.04), "heading": (-10, 10), "mass": (0.8, 1.0)}


def write_folder(folder, trajectories):
    """Each is an episode at the middle of `RANGES`, with its own mass."""
    ledger = Ledger(finished=True, episodes=len(trajectories), seed=0, ranges=RANGES, settings={})
    for index, each in enumerate(trajectories):
        prefixes = ["", *(f"object_{number}." for number in range(1, len(each.reference.objects)))]
        draw = {prefix + name: float(name == "mass") for prefix in prefixes for name in RANGES}
        note = Episode(run=ledger.run, clip=each.reference.name, seconds=each.duration, attempts=[Attempt(draw=draw)])
        save_episode(each, note, episode_path(folder, index))
    save_ledger(ledger, folder)
    return folder


@pytest.fixture(scope="module")
def can(trajectory, tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("can"), [trajectory])


@pytest.fixture(scope="module")
def mixed(trajectory, solved_scene, tmp_path_factory):
    """A lift of one object, and two boxes that are put in a tray."""
    return write_folder(tmp_path_factory.mktemp("mixed"), [trajectory, solved_scene("tidy")])


def play(env, command, episode=0):
    """Every observation, and what the last step returned. The last command is held."""
    seen = [env.reset(options={"episode": episode})[0]]
    while True:
        observation, *end = env.step(command[min(len(seen), len(command) - 1)])
        seen.append(observation)
        if end[1] or end[2]:
            return seen, *end
        assert end[0] == 0 and not end[3]["is_success"]


def slower(rows, factor):
    return rows_at(rows, np.linspace(0, len(rows) - 1, round(factor * (len(rows) - 1)) + 1))


def lowered(trajectory, row, shift):
    """The commands until that row, and then with the flange going evenly on by `shift` (3,) in 4 s."""
    command, arm = trajectory.grasp.command[: row + 1], robot_of(trajectory.cell).arm
    onward, goals = np.tile(command[-1], (120, 1)), np.tile(link_transforms(arm, command[-1, ARM])[-1], (120, 1, 1))
    goals[:, :3, 3] += np.linspace(0, shift, 120)
    onward[:, ARM] = damped_solution(arm, onward[:, ARM], goals, 20)
    return np.vstack([command, onward])


@pytest.mark.filterwarnings("ignore:.*Box")  # its advice to normalize actions and to bound observations
def test_it_passes_gymnasiums_checker(can, can_draw):
    check_env(oath_sim.make_env(can))


@pytest.mark.parametrize("vector", [gym.vector.SyncVectorEnv, gym.vector.AsyncVectorEnv])
def test_vector_environments_give_each_seeds_own_start(can, vector):
    envs, alone = vector([partial(oath_sim.make_env, can)] * 2), oath_sim.make_env(can)
    try:
        first = envs.reset(seed=3)[0]["observation.state"]
        stepped, *_, info = envs.step(first + 0.01)
    finally:
        envs.close()
    expected = alone.step(alone.reset(seed=4)[0]["observation.state"] + 0.01)[0]
    assert all(np.array_equal(stepped[key][1], values) for key, values in expected.items())
    assert not np.allclose(*first) and info["is_success"].tolist() == [False, False]


def test_the_exported_actions_give_the_exported_observations_and_succeed(mixed, tmp_path):
    oath_sim.export_lerobot(mixed, tmp_path)
    table, env = pq.read_table(tmp_path / "data/chunk-000/file-000.parquet").to_pydict(), oath_sim.make_env(mixed)
    assert set(env.observation_space) == {key for key in table if key.startswith("observation.")}
    for episode in range(2):
        rows = {key: np.array(column)[np.equal(table["episode_index"], episode)] for key, column in table.items()}
        command = env.starts.trajectory(episode).grasp.command
        np.testing.assert_allclose(rows["action"][:-1], command[1:], atol=1e-6)
        seen, reward, terminated, truncated, info = play(env, command, episode)
        assert (reward, terminated, truncated, info["is_success"]) == (1, True, False, True), info
        assert len(command) - 1 <= len(seen) <= len(command) + 30
        for key in env.observation_space:
            assert rows[key].any()
            ours = [each[key] for each in seen[: len(command)]]
            apart = np.abs(ours - rows[key][: len(ours)]) > (0.05 if "forces" in key else 1e-4)
            # Rounding decides in which step a finger that only grazes lets go.
            assert apart.mean() < 0.01 and not apart[: len(apart) // 2].any(), key
    assert env.task == "Put the box in the tray. Put another box in the tray."


def test_cameras_see_what_the_export_films_and_hide_the_rest_from_a_policy(can, trajectory, can_draw):
    with oath_sim.make_env(can, [WRIST], render_mode="rgb_array") as env:
        seen = [env.reset(options={"episode": 0})[0]]
        assert env.render().std() > 10  # a second canvas, between the first one's pictures
        seen += [env.step(action)[0] for action in trajectory.grasp.command[1:4]]
    assert {key for key in seen[0] if key.startswith("observation.")} == {
        "observation.state",
        "observation.images.wrist",
    }
    assert seen[0] in env.observation_space and "privileged.environment_state" in seen[0]
    for observation, picture in zip(seen, film(trajectory, WRIST, env.start.look), strict=False):
        np.testing.assert_array_equal(observation["observation.images.wrist"], picture)
    with make_lerobot_env(can, [WRIST]) as env:
        observation = env.reset(options={"episode": 0})[0]
    assert set(observation) == {"agent_pos", "pixels"} and observation in env.observation_space
    np.testing.assert_array_equal(observation["pixels"]["wrist"], seen[0]["observation.images.wrist"])


def test_the_same_commands_played_slower_succeed(mixed):
    env = oath_sim.make_env(mixed)
    for episode, factor in ((0, 2), (1, 1.3)):
        command = slower(env.starts.trajectory(episode).grasp.command, factor)
        seen, *_, info = play(env, command, episode)
        assert info["is_success"] and len(seen) > 0.8 * len(command), info


def test_standing_still_runs_out_of_time(can, trajectory):
    seen, reward, terminated, truncated, info = play(oath_sim.make_env(can), trajectory.grasp.command[:1])
    assert (reward, terminated, truncated, info["is_success"], info["cause"]) == (0, False, True, False, "too_slow")
    assert len(seen) == round(30 * trajectory.reference.recording.allowed_duration)


def test_dropping_pressing_and_colliding_end_the_run_with_their_causes(can, trajectory, tmp_path):
    env, command, grasp = oath_sim.make_env(can), trajectory.grasp.command, trajectory.reference.grasps[0]
    dropping, folding = command.copy(), command[:2].copy()
    dropping[grasp.land - 5 :, HAND] = command[grasp.close, HAND]
    folding[1, 2] = np.copysign(3.1, command[0, 2])  # the elbow, until the hand meets the arm
    folding[1, 1] -= 1
    runs = {"slipped": dropping, "table_force": lowered(trajectory, 0, (0, 0, -0.18)), "collision": folding}
    for cause, commands in runs.items():
        seen, reward, terminated, _, info = play(env, commands)
        assert (info["cause"], info["is_success"], reward, terminated) == (cause, False, 0, True), info
        assert len(seen) < len(command) + 30
    gentle = replace(trajectory, cell=trajectory.cell.replace(forces={"object": 1.0}))
    assert play(oath_sim.make_env(write_folder(tmp_path, [gentle])), command)[-1]["cause"] == "object_force"


def test_on_its_own_clock_a_run_must_still_keep_every_point_of_the_rule(solved_scene):
    tidy = solved_scene("tidy")
    reference, leg, (first, second) = tidy.reference, tidy.grasp, tidy.reference.grasps
    # It waits before each grasp, so the reference's rows say nothing of its own.
    rows = np.r_[[0] * 100, : second.start, [second.start] * 150, second.start : len(reference)]

    def cause(rows=rows, joint_pos=leg.joint_pos, poses=leg.object_poses, forces=leg.forces):
        waited = with_wait(rows[:, None])[:, 0]
        played = Replay(joint_pos[waited], poses[waited], forces[waited])
        return (failure := own_clock_failure(reference, tidy.cell, played, len(rows))) and failure.cause

    assert cause() is None
    allowed = int(30 * reference.recording.allowed_duration)
    assert cause(np.r_[[0] * allowed, rows]) == "too_slow"
    for stop, expected in ((second.lift, "not_lifted"), ((second.lift + second.land) // 2, "too_slow")):
        assert cause(np.minimum(np.arange(allowed + 1), stop)) == expected
    assert cause(np.r_[: first.lift, first.land : len(reference)])  # the first carry is skipped
    other, nudged, misplaced = leg.joint_pos.copy(), leg.object_poses.copy(), leg.object_poses.copy()
    other[second.start :, 0] += 0.2
    nudged[second.start :, 2, 0] += 0.015
    misplaced[second.land - 3 :, 1, 2] += 0.022
    assert cause(joint_pos=other) == "other_grasp" and cause(poses=nudged) == "moved_bystander"
    assert cause(poses=misplaced) == "misplaced"
    assert cause(forces=np.maximum(leg.forces, [0, 1])) == "not_released"


def test_wild_actions_are_held_to_the_cells_limits(can, trajectory):
    env, random = oath_sim.make_env(can), np.random.default_rng(0)
    start = env.reset(options={"episode": 0})[0]["observation.state"]
    for _ in range(6):
        env.step(start + random.uniform(-9, 9, len(start)))
    command = np.array(env.world.command)
    found = breaches(np.vstack([command, command[::-1]]), cell_limits(trajectory.cell))
    assert np.abs(command[-1] - start)[ARM].max() > 0.01
    assert all(each.cause == "jitter" or (each.cause == "too_sudden" and each.time > 0.19) for each in found)


def test_a_seed_draws_each_objects_start_and_mass_and_the_recording_goes_with_them(solved_scene, tmp_path):
    stack = solved_scene("stack")
    env = oath_sim.make_env(write_folder(tmp_path, [stack]))
    observation, info = env.reset(seed=1)
    draw, start, shown = info["draw"], env.start, stack.reference
    poses = observation["observation.object_pose"].reshape(2, 7)
    for number, prefix in enumerate(("", "object_1.")):
        obj, frames = shown.objects[number], to_transform([poses[number], shown.object_poses[0, number]])
        shift = np.subtract(*obj.centres(frames))
        np.testing.assert_allclose(shift, [draw[f"{prefix}start_x"], draw[f"{prefix}start_y"], 0], atol=1e-3)
        assert np.degrees(turn_angles(*frames)) == pytest.approx(abs(draw[f"{prefix}heading"]), abs=0.1)
        assert start.reference.objects[number].mass == pytest.approx(obj.mass * draw[f"{prefix}mass"])
    ends = (each.recording.object_poses[-1, :, :2] for each in (start.reference, shown))
    assert np.abs(np.subtract(*(np.linalg.norm(box - stand) for box, stand in ends))) < 0.003
    assert start.reference.same_grasp and abs(draw["start_x"] - draw["object_1.start_x"]) > 0.005
    moved = env.reset(seed=1, options={"disturbed": True})[0]
    np.testing.assert_array_equal(moved["observation.state"], observation["observation.state"])
    assert 0.002 < np.abs(moved["observation.object_pose"] - poses.ravel())[:2].max() < 0.04
    assert env.start.world.friction[0] <= 0.8


def test_a_goal_drawn_from_an_episode_is_the_one_drawn_from_its_demonstration(solved_scene):
    scene, random = solved_scene("unstack"), np.random.default_rng(0)
    scales = {"start_x": 0.1, "start_y": 0.1, "heading": 30, "goal_x": 0.1, "goal_y": 0.1, "goal_heading": 30}
    before, after = ({name: scale * random.uniform(-1, 1) for name, scale in scales.items()} for _ in range(2))
    poses = scene.reference.object_poses.copy()
    poses[0], poses[-1, 1] = drawn_poses(scene.reference, scene.cell, before, (0, 0))
    twice = drawn_poses(replace(scene.reference, object_poses=poses), scene.cell, _change(before, after, 0), (0, 0))
    for ours, theirs in zip(twice, drawn_poses(scene.reference, scene.cell, after, (0, 0)), strict=True):
        np.testing.assert_allclose(to_transform(ours), to_transform(theirs), atol=1e-9)


def test_episodes_of_the_last_release_work(format2):
    env = oath_sim.make_env(format2 / "episodes")
    assert set(env.reset(seed=0)[1]["draw"]) == {"start_x", "start_y", "heading", "mass"}
    assert play(env, env.starts.trajectory(1).grasp.command, 1)[-1]["is_success"]


def test_the_manuals_example(can, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/environment.md").read_text(encoding="utf-8")
    shutil.copytree(can, tmp_path / "episodes")
    monkeypatch.chdir(tmp_path)
    exec(re.findall("```python\n(.*?)```", page, re.DOTALL)[0], {})
    assert capsys.readouterr().out.split() == ["True"]


def test_bad_input_gets_its_cause(can, tmp_path):
    env = oath_sim.make_env(can)
    with pytest.raises(OathError, match="needs a reset"):
        env.step(np.zeros(26))
    for options, cause in (({"episode": 1}, "from 0 to 0"), ({"episode": 0.5}, "whole"), ({"epsiode": 0}, "unknown")):
        with pytest.raises(InputError, match=cause):
            env.reset(options=options)
    env.reset(options={"episode": 0})
    for action, cause in (
        (np.zeros(6), r"shape \(6,\)"),
        (np.full(26, np.nan), "nan for shoulder"),
        ("up", "26 numbers"),
    ):
        with pytest.raises(InputError, match=cause):
            env.step(action)
    for folder, cameras, cause in ((tmp_path, False, "not a folder of episodes"), (can, True, "without `cameras`")):
        with pytest.raises(InputError, match=cause):
            oath_sim.make_env(folder, cameras)
    episode_path(shutil.copytree(can, tmp_path / "cut"), 0).unlink()
    with pytest.raises(InputError, match="holds 0 of 1 episodes"):
        oath_sim.make_env(tmp_path / "cut")


POLICIES = """
import numpy as np, oath_sim

class Replay:
    '''The episode's commands for one run, and with a hand that opens for the next.'''

    def __init__(self):
        self.command, self.runs = oath_sim.load_trajectory({path!r}).grasp.command, 0

    def reset(self):
        self.row, self.runs = 0, self.runs + 1
        print("not JSON")

    def __call__(self, observation):
        assert observation["task"] == "Pick up the can and hold it."
        self.row += 1
        action = self.command[min(self.row, len(self.command) - 1)].copy()
        if self.runs % 2 == 0 and self.row > len(self.command) - 25:
            action[6:] = 0
        return action

def short(observation):
    return np.zeros(3)
"""


@pytest.fixture
def evaluate(oath, can, tmp_path, monkeypatch):
    """In a folder whose ranges are empty, so that every seed gives the episode's own start."""
    folder = shutil.copytree(can, tmp_path / "<episodes>")
    ranges = {name: (float(name == "mass"),) * 2 for name in RANGES}
    save_ledger(Ledger(finished=True, episodes=1, seed=0, ranges=ranges, settings={}), folder)
    (tmp_path / "my_policies.py").write_text(POLICIES.format(path=str(episode_path(can, 0))))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return lambda policy, *words: oath("eval-policy", policy, folder, "--out", "report.html", *words)


def test_a_policy_is_evaluated_with_intervals_causes_and_films(evaluate, can_draw, monkeypatch):
    monkeypatch.setattr(policy_evaluation, "_FILM_FRAMES", 4)
    status, out, _ = evaluate("my_policies:Replay", "--runs", 2, "--seed", 7, "--disturbed", "--films", 2, "--json")
    result, page = json.loads(out), Path("report.html").read_text()
    nominal = {"runs": 2, "successes": 1, "interval": pytest.approx([0.095, 0.905], abs=1e-3), "causes": {"slipped": 1}}
    assert status == 0 and result["worlds"]["nominal"] == nominal
    runs = [(run["seed"], run["world"], run["draw"]["start_x"] != 0) for run in result["runs"]]
    assert runs == [(7, "nominal", False), (8, "nominal", False), (7, "disturbed", True), (8, "disturbed", True)]
    assert "50.0% (9 to 91)" in page and "seed 8: slipped at" in page and "<episodes>" not in page
    films = [Image.open(io.BytesIO(base64.b64decode(each))) for each in re.findall('webp;base64,(.*?)"', page)]
    assert [each.n_frames for each in films] == [4, 4]


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        ("my_policies:short", "its action has the shape (3,), but the robot has 26 joints, at step 0 of seed 0"),
        ("my_policies:gone", "cannot be imported"),
        ("my_policies:np", "cannot be called"),
        ("policy.pkl", "must be MODULE:NAME"),
        (".", "holds no config.json"),
    ],
)
def test_a_bad_policy_gets_one_line(evaluate, policy, cause):
    status, _, err = evaluate(policy)
    assert status == 2 and cause in err and err.count("\n") == 1 and not Path("report.html").exists()
