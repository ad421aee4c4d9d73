"""Inputs, rewards and episodes, each against its definition."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from oath_sim.control import moves, observations
from oath_sim.control.commander import Commander
from oath_sim.control.reference_table import reference_rows, start_row
from oath_sim.control.settings import Inputs
from oath_sim.errors import InputError
from oath_sim.geometry import to_transform
from oath_sim.grasp.contacts import contact_errors
from oath_sim.learning import constraints, pull_test, rewards
from oath_sim.learning.arm_lag import ArmLag
from oath_sim.learning.environment import Environment
from oath_sim.learning.recipe import Recipe, Rewards
from oath_sim.learning.tracker_lag import TrackerLag
from oath_sim.motion.inverse_kinematics import wrist_transforms
from oath_sim.motion.limits import breaches, cell_limits
from oath_sim.physics.perturbation import HARSH, Perturbation
from oath_sim.physics.simulator import CpuSimulator
from oath_sim.retarget.pipeline import prepare
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.scene.world import verification_model

CELL = Cell()
ROBOT = robot_of(CELL)


@pytest.fixture(scope="module")
def paper(recipes):
    return Recipe.load(recipes / "paper.yaml").replace(environments=4)


def environment(references, recipe, **episodes):
    return Environment(references, recipe.replace(episodes=recipe.episodes.replace(**episodes)), CELL, 1, 0)


def commander_at(reference, recipe, row, count=1):
    table = reference_rows(reference, verification_model(CELL), CELL, recipe.inputs, recipe.actions)
    commander = Commander(count, table, CELL, recipe.inputs, recipe.actions)
    commander.start(np.arange(count), np.full(count, row))
    return commander


def at_row(reference, recipe, row, pose=None, joint_pos=None):
    """What one environment sees at rest at `row`, on the reference but for what is given."""
    simulator = CpuSimulator(lambda _: verification_model(CELL, *reference.objects), ROBOT.hand, 1, 1)
    pose = reference.object_pose[row] if pose is None else pose
    joint_pos = reference.joint_pos[row] if joint_pos is None else joint_pos
    simulator.reset(np.arange(1), np.arange(1), joint_pos[None], pose[None], None)
    return commander_at(reference, recipe, row).context(simulator.state())


def test_the_defaults_are_the_published_recipe(recipes):
    assert Recipe.load(recipes / "paper.yaml") == Recipe()
    assert all(Recipe.load(path) for path in recipes.glob("*.yaml"))


@pytest.mark.parametrize("frame", ["world", "wrist"])
def test_contact_error_is_the_equation(references, paper, frame):
    reference, row = references[0], references[0].lift_row + 10
    worlds = Perturbation(position=0.02, yaw=30).draw(1, np.random.default_rng(1), ROBOT)
    pose = worlds.moved(reference.object_poses[row])[0, 0]
    at = at_row(reference, paper.replace(inputs=Inputs(frame=frame)), row, pose)
    model = verification_model(CELL, *reference.objects)
    data = mujoco.MjData(model)
    data.qpos = np.r_[at.state.joint_pos[0], pose]
    mujoco.mj_kinematics(model, data)
    contacts, obj, expected = reference.contacts, data.body("object"), np.zeros((16, 3))
    for slot in np.flatnonzero(contacts.flag[row]):
        link = data.body(ROBOT.hand.slots[slot])
        expected[slot] = obj.xpos + obj.xmat.reshape(3, 3) @ contacts.object_point[row, slot]
        expected[slot] -= link.xpos + link.xmat.reshape(3, 3) @ contacts.link_point[row, slot]
    stored = contact_errors(contacts[[row]], CELL, at.state.joint_pos, pose[None])
    np.testing.assert_allclose(stored[0], expected, atol=1e-9)
    if frame == "wrist":
        expected = expected @ data.body("r_wrist").xmat.reshape(3, 3)
    assert np.abs(expected).max() > 0.005
    np.testing.assert_allclose(observations.contact_error(at)[0], expected, atol=1e-5)
    np.testing.assert_array_equal(observations.contact_flag(at)[0], contacts.flag[row])


def test_upcoming_contacts_are_seen_before_the_touch(references, paper):
    reference = references[0]
    for kind, expected in (("current", np.zeros(16)), ("upcoming", reference.contacts.flag[-1])):
        at = at_row(reference, paper.replace(inputs=Inputs(contacts=kind)), 0)
        np.testing.assert_array_equal(observations.contact_flag(at)[0], expected)


def test_the_window_is_a_second_in_tenths_and_stops_at_the_end(references, paper):
    reference = references[0]
    for row in (5, len(reference) - 20):
        at = at_row(reference, paper, row)
        rows = np.minimum(row + 3 * np.arange(10), len(reference) - 1)
        np.testing.assert_allclose(
            observations.robot_window(at)[0], reference.joint_pos[rows] - reference.joint_pos[row], atol=1e-5
        )
        path = reference.object_pose[rows, :3] - reference.object_pose[row, :3]
        np.testing.assert_allclose(observations.object_window(at)[0, :, :3], path, atol=1e-5)


@pytest.mark.parametrize(
    ("inputs", "present", "absent"),
    [
        ({"object_reference": "window"}, {"contact_error", "robot_window", "object_window"}, {"object_reference"}),
        ({"object_reference": "window", "contacts": "none"}, {"robot_window"}, {"contact_flag", "contact_error"}),
        (
            {"object_reference": "window", "robot_reference": "none"},
            {"object_window"},
            {"robot_window", "robot_reference"},
        ),
        ({"object_reference": "window", "robot_reference": "current"}, {"robot_reference"}, {"robot_window"}),
        ({}, {"robot_window", "object_reference"}, {"object_window"}),
    ],
)
def test_the_five_published_input_variants(references, paper, inputs, present, absent):
    made = environment(references[:1], paper.replace(inputs=Inputs(**inputs)))
    names = {name for name, _ in made.layout}
    assert present <= names and not absent & names
    assert made.observe()[0].shape == (4, sum(width for _, width in made.layout))


def test_without_contact_inputs_nothing_depends_on_the_contacts(references, recipe, recipes):
    blind = Recipe.load(recipes / "paper" / "no-contacts.yaml").replace(environments=4)
    contacts = references[0].contacts
    scrambled = replace(contacts, flag=~contacts.flag, normal=-contacts.normal, object_point=contacts.link_point)
    seen = []
    for reference in (references[0], replace(references[0], contacts=scrambled)):
        made = environment([reference], blind)
        reward = [made.step(np.zeros((4, 26))).reward for _ in range(8)]
        seen.append(np.concatenate([*reward, made.observe()[1].ravel()]))
    np.testing.assert_array_equal(*seen)
    with pytest.raises(InputError, match="drop the squeeze"):
        recipe.replace(inputs=recipe.inputs.replace(contacts="none"))


def test_the_tracking_reward_is_the_product_of_five_terms(references, paper):
    at = at_row(references[0], paper, 60)
    assert rewards.tracking_reward(at, Rewards()).item() == pytest.approx(1, abs=1e-4)
    at.state.link_position[0, 0] += [0, 0.02, 0]
    at.state.joint_pos[0, 6:11] += 0.2
    for rotation, angle in ((at.state.object_rotation[0], 0.8), (at.state.link_rotation[0, 0], 0.3)):
        turn = Rotation.from_rotvec(angle * np.array([0.6, 0, 0.8])).as_matrix()
        rotation[:] = turn @ rotation
    centre = at.now.object_position[0] + at.now.object_rotation[0] @ at.now.centre[0]
    at.state.object_position[0] = centre + np.array([0.03, 0, 0.04]) - at.state.object_rotation[0] @ at.now.centre[0]
    rates = Rewards(object_position=7, object_orientation=3, hand_joints=2, wrist_position=11, wrist_orientation=5)
    distances = [7 * 0.05, 3 * np.sin(0.4) ** 2, 2 * np.sqrt(5 * 0.2**2 / 20), 11 * 0.02, 5 * np.sin(0.15) ** 2]
    assert rewards.tracking_reward(at, rates).item() == pytest.approx(np.prod(np.exp(np.negative(distances))), rel=1e-3)


def test_penalties(references, paper):
    at = at_row(references[0], paper, references[0].lift_row + 20)
    weights = Rewards(rate=0.5, arm=3, force=2, fingertips=10)
    assert rewards.rate_penalty(np.full((1, 26), 0.3), np.full((1, 26), 0.1), weights) == pytest.approx(0.52)
    pulled = replace(at, command=at.command + np.array([0.2] * 3 + [0.0] * 3 + [9.0] * 20))
    faded = [rewards.arm_penalty(pulled, progress, weights).item() for progress in (0, 1 / 3, 2 / 3, 1)]
    assert faded == pytest.approx([0.06, 0.03, 0, 0], abs=1e-7)
    forces = [rewards.force_penalty(at, np.array([[each]]), weights).item() for each in ([5, 50], [20, 0], [0, 100])]
    assert forces == pytest.approx([0, 2, 2])
    at.state.object_position[0, 0] += 0.03
    tips = references[0].human_hand[at.row[0], 4::4] + np.array([0.03, 0, 0])
    apart = np.linalg.norm(at.fingertips[0] - tips, axis=1).mean()
    assert 0.02 < apart < 0.05 and rewards.fingertip_penalty(at, weights) == pytest.approx(
        10 * (apart - 0.015), rel=1e-3
    )


def test_the_command_is_the_reference_plus_the_residual(references, paper):
    action = np.linspace(-1, 1, 26)[None]
    commands = commander_at(references[0], paper, 10).advance(action, 1)
    expected = references[0].joint_pos[11] + action[0] * ([0.05] * 6 + [0.2] * 20)
    np.testing.assert_allclose(commands[0], [references[0].joint_pos[10], expected], atol=1e-9)


def test_a_wrist_action_moves_the_hand_along_its_own_axes(references, recipe):
    reference = references[0]
    commands = commander_at(reference, recipe, reference.close_row).advance(np.eye(26)[1:2], 21)
    meant, moved = wrist_transforms(
        np.stack([reference.joint_pos[reference.close_row + 21], commands[0, -1]])[:, :6], CELL
    )
    np.testing.assert_allclose((moved - meant)[:3, 3] @ meant[:3, :3], [0, 0.015, 0], atol=3e-4)


@pytest.mark.parametrize("name", ["can", "pour"])
def test_no_actions_break_the_cells_limits(examples, recipe, name):
    reference, random = prepare(examples / f"{name}.npz", examples / "objects", CELL), np.random.default_rng(0)
    commander, commands = commander_at(reference, recipe, 0, 16), []
    while left := commander.table.left[row := commander.row[0]]:
        commands.append(commander.advance(random.normal(0, 3, (16, 26)), min(left, commander.table.stride[row]))[:, 1:])
        assert commander.row[0] >= reference.lift_row or (reference.lift_row - commander.row[0]) % 6 == 0
    for command in np.hstack([np.tile(reference.joint_pos[0], (16, 1, 1)), *commands]):
        assert not breaches(command, cell_limits(CELL))
        apart, start = np.abs(command - reference.joint_pos), start_row(reference.grasps[0], recipe.actions)
        assert apart[: start + 1].max() < 1e-9 and apart[:, :6].max() > 0.05


def test_each_move_does_what_its_name_says(references, recipe):
    reference, row = references[0], references[0].lift_row + 20
    bent = reference.joint_pos[row] + np.r_[np.zeros(6), np.random.default_rng(0).normal(0, 0.05, 20)]
    before = at_row(reference, recipe, row, joint_pos=bent)
    bent[6:] += recipe.actions.hand_scale * moves.fingers_to_contacts(before)[0]
    after = at_row(reference, recipe, row, joint_pos=bent)
    assert np.linalg.norm(after.contact_errors) < 0.4 * np.linalg.norm(before.contact_errors)

    shift = np.array([0.004, -0.01, 0.006])
    at = at_row(reference, recipe, row, reference.object_pose[row] + np.r_[shift, np.zeros(4)])
    for move, sign in ((moves.wrist_to_grasp, 1), (moves.wrist_to_path, -1)):
        np.testing.assert_allclose(move(at)[0], np.r_[sign * shift @ at.wrist_rotation[0] / 0.015, 0, 0, 0], atol=1e-6)


def test_episodes_start_anywhere_at_rest_on_the_reference(references, paper):
    made, reference = environment(references[:1], paper.replace(environments=64)), references[0]
    at = made.commander.context(made.simulator.state())
    assert at.row.min() < reference.close_row and at.row.max() > reference.lift_row + 10
    poses = to_transform(reference.object_pose[at.row])
    np.testing.assert_allclose(at.state.joint_pos, reference.joint_pos[at.row], atol=1e-6)
    np.testing.assert_allclose(at.state.object_position, poses[:, :3, 3], atol=1e-6)
    np.testing.assert_allclose(at.state.object_rotation, poses[:, :3, :3], atol=1e-6)
    assert not at.state.joint_vel.any() and not at.state.object_twist.any() and not at.residual.any()


def test_an_episode_ends_when_the_object_is_15_cm_off(references, paper):
    made, reference = environment(references[:1], paper.replace(environments=1), start_anywhere=0.0), references[0]
    opened, rows = np.array([[0.0] * 10 + [-3.0, 0, 0, 0] * 4]), 1
    while not (step := made.step(opened)).forfeit:
        rows += 1
    gone = np.linalg.norm(reference.object_pose[:, :3] - reference.object_pose[0, :3], axis=1) > 0.15
    assert not step.finished and rows == pytest.approx(gone.argmax(), abs=3)
    assert made.step(opened).reward == 0
    made.regroup()
    assert made.commander.row == 0 and made.playing and made.failure_rate > 0.5


def test_a_group_shares_its_episode_and_goes_on_from_one_member(references, recipe):
    made, random = environment(references, recipe.replace(environments=8)), np.random.default_rng(0)

    def alike():
        return [len(np.unique(group, axis=0)) for group in made.observe()[0].reshape(2, 4, -1)]

    assert alike() == [1, 1] and not np.array_equal(*made.observe()[1][[0, 4]])
    for _ in range(4):
        made.step(random.normal(0, 0.3, (8, 26)))
    assert alike() == [4, 4]
    rows = made.commander.row.copy()
    made.regroup()
    made.step(np.zeros((8, 26)))
    assert alike() == [1, 1] and (made.commander.row == rows + 6).all()


def test_the_critic_is_told_the_mass_that_is_simulated(references, recipe):
    made = environment(references[:1], recipe.replace(environments=8))
    masses = made.simulator._batches[0].body("object").mass[:, 0]
    assert len(set(masses)) == 2
    np.testing.assert_allclose((1 + made.observe()[1][:, -3] / 4) * references[0].item.mass, masses, rtol=1e-5)


def test_a_diverged_environment_ends_and_is_counted(references, paper, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo logs its warning to the working folder
    made = environment(references[:1], paper, start_anywhere=0.0)
    made.simulator._batches[0].qvel[2] = np.nan
    step = made.step(np.zeros((4, 26)))
    assert made.diverged == 1 and step.forfeit.tolist() == [False, False, True, False] and step.reward[2] == 0
    assert np.isfinite(step.reward).all() and all(np.isfinite(seen).all() for seen in made.observe())
    made.regroup()
    assert not made.step(np.zeros((4, 26))).forfeit.any() and made.diverged == 1


def test_training_delays_the_arm_by_the_recipes_lag(references, recipe):
    def moved(lag):
        made = environment(references[:1], recipe.replace(environments=4), randomization={"arm_lag": lag})
        start = made.simulator.state().joint_pos.copy()
        made.step(np.ones((4, 26)))
        return np.abs(made.simulator.state().joint_pos - start)[:, :6].max()

    assert moved(20.0) < 0.1 * moved(0.0)


def test_a_lagging_arm_gets_the_targets_of_that_much_earlier():
    ramp, lag = np.tile(np.arange(7.0)[:, None], (2, 1, 8)), ArmLag(2, 0.1)
    lag.reset(np.arange(2), ramp[:, 0], np.array([0.0, 2.5 / 30]))
    received = np.hstack([lag.received(ramp[:, :4]), lag.received(ramp[:, 3:])[:, 1:]])
    np.testing.assert_allclose(received[1, :, 0], [0, 0, 0, 0.5, 1.5, 2.5, 3.5], atol=1e-9)
    assert received[0, :, 0].tolist() == received[1, :, -1].tolist() == list(range(7))


def test_perturbed_worlds_fill_their_ranges():
    worlds = HARSH.draw(2000, np.random.default_rng(0), ROBOT)
    ranges = [(0.7, 1), (0.8, 1.2), (-0.005, 0.005), np.radians([-3, 3]), np.radians([-1, 1]), (0, 0.04)]
    for values, (low, high) in zip(vars(worlds).values(), ranges, strict=True):
        assert (values.min(), values.max()) == pytest.approx((low, high), abs=0.01 * (high - low))
    pose = np.array([0.1, 0.2, 0.3, 0.5, 0.5, -0.5, 0.5])
    turned = Rotation.from_euler("z", worlds.yaw[0]).as_matrix() @ to_transform(pose)[:3, :3]
    np.testing.assert_allclose(to_transform(worlds.moved(pose[None])[0, 0])[:3, :3], turned, atol=1e-9)


def test_a_pull_out_test_ends_the_episode_and_takes_an_object_that_a_plain_carry_keeps(references, recipe, monkeypatch):
    monkeypatch.setattr(pull_test, "_GROWTH", (60.0, 0.0))
    recipe = recipe.replace(environments=4, actions=recipe.actions.replace(squeeze=True))

    def lost(pulled):
        env, steps = environment(references[:1], recipe, pulled=pulled), []
        while env.playing.any():
            steps.append(env.step(np.zeros((4, ROBOT.size))))
        env.regroup()
        return np.any([step.forfeit for step in steps], axis=0), env.failure_rate[0]

    (kept, learned), (taken, unchanged) = lost(0), lost(1)
    assert not kept.any() and learned < 0.5
    assert taken.all() and unchanged == 0.5


def test_a_tracked_object_is_seen_a_decision_late_and_goes_with_the_hand_that_holds_it(references, paper):
    reference, row = references[0], references[0].lift_row + 20
    before, now = (at_row(reference, paper, each).state for each in (row, row + 6))
    slipped = replace(now, object_position=now.object_position - [0, 0, 0.01])
    tracker, one, still = TrackerLag(1), np.arange(1), np.zeros((1, 6))
    tracker.reset(one, before, np.array([True]), np.array([[1.0, 0, 0]]))
    for held, expected in ((False, before), (True, now)):
        seen = tracker.seen(slipped, np.array([held]), still)
        np.testing.assert_allclose(seen.object_position, expected.object_position + np.array([0.003, 0, 0]), atol=3e-4)
        np.testing.assert_allclose(seen.object_rotation, expected.object_rotation, atol=3e-3)
    tracker.reset(one, before, np.array([False]), still[:, :3])
    np.testing.assert_array_equal(
        tracker.seen(slipped, np.array([True]), still).object_position, slipped.object_position
    )


def test_a_force_is_at_risk_only_if_it_lasts_as_the_rule_asks(references, paper):
    at, knock, press = at_row(references[0], paper, 0), *np.zeros((2, 1, 6, 2))
    knock[0, 2], press[0, 2:4] = (60, 300), (18, 50)
    assert constraints.limit_shares(at, knock) == pytest.approx(0, abs=1e-3)
    assert constraints.limit_shares(at, press) == pytest.approx(18 / 20)
    assert constraints.risk(np.array([0.5, 0.9, 5])) == pytest.approx([0, 0.5, 1])


def test_an_object_that_is_left_has_the_tighter_limit_and_must_not_be_touched(examples, paper):
    reference, calm = prepare(examples / "place.npz", examples / "objects", CELL), np.zeros((1, 6, 2))
    touched = calm + np.array([0, 1])
    carried, left = (
        at_row(reference, paper, row, reference.object_pose[row] + [0.015, 0, 0, 0, 0, 0, 0])
        for row in (reference.lift_row + 10, len(reference) - 1)
    )
    assert constraints.limit_shares(carried, touched) == pytest.approx(15 / 50, abs=1e-3)
    assert constraints.limit_shares(left, calm) == pytest.approx(15 / 20, abs=1e-3)
    assert constraints.limit_shares(left, touched) > 1


@pytest.mark.parametrize("breach", [0, 0.8])
def test_a_grip_past_its_force_limit_forfeits_later_rewards_and_counts_as_failed(references, recipe, breach):
    actions, weights = recipe.actions.replace(squeeze=True), recipe.rewards.replace(breach=breach)
    fragile = replace(references[0], objects=(replace(references[0].item, max_force=5.0),))
    env, steps = environment([fragile], recipe.replace(environments=4, actions=actions, rewards=weights), pulled=0), []
    while env.playing.any():
        steps.append(env.step(np.zeros((4, ROBOT.size))))
    env.regroup()
    assert max(step.forfeit.max() for step in steps) == breach
    assert (env.failure_rate[0] > 0.5) == bool(breach)
