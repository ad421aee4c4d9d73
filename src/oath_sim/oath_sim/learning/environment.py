"""The training environment: groups of simulations that play the same episode, with randomization and rewards."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from oath_sim.control.commander import Commander
from oath_sim.control.context import StepContext
from oath_sim.control.observations import layout_of, noise_of, observe, sizes_of, terms_of
from oath_sim.control.reference_table import ReferenceRows, reference_rows, start_row
from oath_sim.errors import InputError
from oath_sim.learning import constraints, pull_test, rewards
from oath_sim.learning.arm_lag import ArmLag
from oath_sim.learning.recipe import EpisodeSettings, Recipe
from oath_sim.learning.tracker_lag import TrackerLag
from oath_sim.physics.simulator import CpuSimulator, Simulator
from oath_sim.reference.reference import Reference
from oath_sim.robot.robot import HAND
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.scene.objects.rigid_object import RigidObject
from oath_sim.scene.quick_physics import quick_model
from oath_sim.scene.world import verification_model
from oath_sim.signals import RATE

_MEMORY = 0.4  # the weight of the newest group in a grasp's failure rate
_CLOSED = 0.2  # seconds after lift-off and before the landing between which an object counts as in the air
_FACTOR_GAIN = 4.0  # which makes a factor on friction or mass an input of the usual size
PRIVILEGED = 4  # inputs that only the critic gets: the true friction and mass, and the two forces


@dataclass(frozen=True, eq=False)
class Step:
    """What came of one decision in each of E environments."""

    reward: np.ndarray  # (E,) zero where the episode was over before
    forfeit: np.ndarray  # (E,) the share of later rewards: all, where the object was lost
    finished: np.ndarray  # (E,) bool: it reached the end of its reference


def practice_shares(failure_rate: np.ndarray, practice: float) -> np.ndarray:
    """How often to draw each grasp. Practice peaks on those that mostly fail; those that always do may be hopeless."""
    weights = 1 + practice * failure_rate * np.minimum(1, 4 * (1 - failure_rate) + 0.3)
    return weights / weights.sum()


class Environment:
    """An episode is one grasp of a reference. An environment whose episode is over waits until `regroup`."""

    def __init__(self, references: Sequence[Reference], recipe: Recipe, cell: Cell, threads: int, seed: int) -> None:
        self.count, self.robot, self._recipe, self._cell = recipe.environments, robot_of(cell), recipe, cell
        self.progress = 0.0  # the share of training that is done
        self.diverged = 0
        self.playing = np.zeros(self.count, dtype=bool)
        self._grasps = [(reference, index) for reference in references for index in range(len(reference.grasps))]
        self.failure_rate = np.full(len(self._grasps), 0.5)
        scenes = (tuple(each.objects[number] for number in each.order(index)) for each, index in self._grasps)
        self._scenes = {objects: index for index, objects in enumerate(dict.fromkeys(scenes))}
        self.simulator = _simulator(list(self._scenes), recipe, cell, threads)
        self._random, self._terms = np.random.default_rng(seed), terms_of(recipe.inputs)
        self._model, self._members = verification_model(cell), np.arange(self.count).reshape(-1, recipe.ppo.group)

        self._drawn = np.zeros(len(self._members), dtype=int)  # each group's grasp
        self._rows: dict[int, ReferenceRows] = {}  # of each grasp that is being played
        self._first = np.zeros(self.count, dtype=int)  # the row of the table at which an environment's grasp starts
        self._left, self._failed = np.zeros(self.count, dtype=int), np.zeros(self.count, dtype=bool)
        self._bias, self._unseen = np.zeros((self.count, 1, self.robot.size)), np.zeros((self.count, 3))
        self._pulls = np.zeros((self.count, 3))  # the direction of each one's pull-out test, or zero
        self._privileged = np.zeros((self.count, PRIVILEGED), dtype=np.float32)
        self._lag = ArmLag(self.count, recipe.episodes.randomization.arm_lag)
        self._tracker = TrackerLag(self.count)
        table = reference_rows(references[0], self._model, cell, recipe.inputs, recipe.actions)
        self.commander = Commander(self.count, table, cell, recipe.inputs, recipe.actions)
        self._reset(np.arange(len(self._members)))
        at = self.commander.context(self.simulator.state())
        self.layout, self.sizes = layout_of(self._terms, at), sizes_of(self._terms, at)
        self._noise = recipe.episodes.observation_noise * noise_of(self._terms, at)

    def observe(self) -> tuple[np.ndarray, np.ndarray]:
        """The policy's inputs, whose noise a group shares, and the critic's."""
        state, groups, size = self.simulator.state(), *self._members.shape
        if self._recipe.episodes.tracked:
            held = self.commander.table.since_lift[self.commander.row, 0] > 0
            state = self._tracker.seen(state, held, self._random.standard_normal((groups, 6)).repeat(size, axis=0))
        misplaced = replace(state, object_position=state.object_position + self._unseen)
        seen = observe(self._terms, self.commander.context(misplaced))
        noise = self._random.standard_normal((groups, len(self._noise))) * self._noise
        noisy = seen + np.repeat(noise.astype(np.float32), size, axis=0)
        return noisy, np.hstack([seen, self._privileged]) if self._recipe.ppo.privileged_critic else noisy

    @property
    def in_the_air(self) -> np.ndarray:
        """(E,) bool"""
        table, row = self.commander.table, self.commander.row
        return ((table.since_lift[row] > _CLOSED) & (table.since_landing[row] < -_CLOSED))[:, 0]

    def step(self, action: np.ndarray) -> Step:
        commander, recipe, playing, previous = self.commander, self._recipe, self.playing, self.commander.residual
        if recipe.episodes.tracked:
            self._tracker.remember(self.simulator.state())
        self.simulator.pull(pull_test.pull_forces(self._pulls, commander.table, commander.row))
        commands = self._lag.received(commander.advance(action, recipe.actions.period)) + self._bias
        forces = np.zeros((self.count, recipe.actions.period, 2))
        forces[playing] = self.simulator.play(np.flatnonzero(playing), commands[playing])
        at, weights = commander.context(self.simulator.state()), recipe.rewards
        reward = (
            rewards.tracking_reward(at, weights)
            - rewards.rate_penalty(commander.residual, previous, weights)
            - rewards.arm_penalty(at, self.progress, weights)
            - rewards.force_penalty(at, forces, weights)
            - rewards.fingertip_penalty(at, weights)
            - rewards.slide_penalty(at, weights)
            - weights.limits * commander.held_back
        )
        lost = playing & (_astray(at, recipe.episodes) | at.state.diverged)
        shares = np.where(playing, constraints.limit_shares(at, forces) if weights.breach else 0.0, 0.0)
        self._left = self._left - recipe.actions.period
        self.playing, self._failed = playing & ~lost & (self._left > 0), self._failed | lost | (shares >= 1)
        self.diverged += int((playing & at.state.diverged).sum())
        self._privileged[:, 2:] = (forces[:, -1] / at.now.force_limits).clip(0, 2)
        forfeit = np.maximum(lost, weights.breach * constraints.risk(shares))
        return Step(np.where(playing & ~at.state.diverged, reward, 0.0), forfeit, playing & ~lost & (at.now.left == 0))

    def regroup(self) -> None:
        """Each group goes on from the state of one member that is still playing, or else starts a new episode."""
        members, playing = self._members, self.playing[self._members]
        going, failed = playing.any(axis=1), self._failed[members].mean(axis=1)
        told = (~going | (failed > 0)) & ~self._pulls[members[:, 0]].any(axis=1)
        self.failure_rate[self._drawn[told]] += _MEMORY * (failed[told] - self.failure_rate[self._drawn[told]])
        chosen = members[np.arange(len(members)), (playing * (1 + self._random.random(members.shape))).argmax(axis=1)]
        sources, envs = np.repeat(chosen[going], members.shape[1]), members[going].ravel()
        for part in (self.simulator, self.commander, self._lag, self._tracker):
            part.branch(sources, envs)
        self._privileged[envs] = self._privileged[sources]
        self._reset(np.flatnonzero(~going))

    def _reset(self, groups: np.ndarray) -> None:
        episodes, random, commander = self._recipe.episodes, self._random, self.commander
        shares, size = practice_shares(self.failure_rate, episodes.practice), self._members.shape[1]
        self._drawn[groups] = random.choice(len(shares), len(groups), p=shares)
        parts = {grasp: self._grasps[grasp][0].part(self._grasps[grasp][1]) for grasp in self._drawn[groups]}
        self._lay_table(parts)
        self.playing, self._failed = np.ones(self.count, dtype=bool), np.zeros(self.count, dtype=bool)
        if not len(groups):
            return

        drawn = [parts[grasp] for grasp in self._drawn[groups]]
        starts = np.array([start_row(part.grasps[0], self._recipe.actions) for part in drawn])
        anywhere = random.random(len(groups)) < episodes.start_anywhere
        rows = np.where(anywhere, random.integers(starts, [len(part) - 1 for part in drawn]), starts)
        worlds = episodes.randomization.draw(len(groups), random, self.robot)
        worlds.position[anywhere], worlds.yaw[anywhere] = 0, 0  # the object may be in the hand already
        need = (2 * self.failure_rate[self._drawn[groups]] - 1).clip(0)
        ease = 1 + episodes.assistance * need * random.random(len(groups))
        worlds = replace(worlds, friction=worlds.friction * ease, mass=worlds.mass / ease)
        poses = [worlds[[place]].moved(part.object_poses[rows[place]])[0] for place, part in enumerate(drawn)]
        scenes = np.array([self._scenes[part.objects] for part in drawn])
        unseen = episodes.unseen_offset * random.uniform(-1, 1, (len(groups), 2))
        pulls = pull_test.draw_directions(len(groups), episodes.pulled, random)
        tracked, bias = random.random(len(groups)) < episodes.tracked, random.uniform(-1, 1, (len(groups), 3))
        unseen[tracked] = 0  # the bias takes its place

        envs, each = self._members[groups].ravel(), np.repeat(np.arange(len(groups)), size)
        rows, worlds = self._first[envs] + rows[each], worlds[each]
        commander.start(envs, rows)
        self.simulator.reset(
            envs, scenes[each], commander.table.joint_pos[rows], [poses[place] for place in each], worlds
        )
        self._lag.reset(envs, commander.command[envs], worlds.arm_lag)
        self._tracker.reset(envs, self.simulator.state(), tracked[each], bias[each])
        self._left[envs] = np.minimum(commander.table.left[rows], round(episodes.seconds * RATE))
        self._pull_out(envs, pulls[each])
        self._bias[envs, 0, HAND], self._unseen[envs, :2] = worlds.hand_offset, unseen[each]
        self._privileged[envs] = 0
        self._privileged[envs, :2] = _FACTOR_GAIN * (np.column_stack([worlds.friction, worlds.mass]) - 1)

    def _pull_out(self, envs: np.ndarray, directions: np.ndarray) -> None:
        """End their episodes with the test. What slides, or is set down before the test would end, gets none."""
        table, rows = self.commander.table, self.commander.row[envs]
        seconds = pull_test.END - table.since_lift[rows, 0]
        tested = directions.any(axis=1) & ~table.sliding[rows, 0] & (seconds > 0)
        tested &= seconds < -table.since_landing[rows, 0]
        self._pulls[envs] = directions * tested[:, None]
        self._left[envs[tested]] = np.minimum(self._left[envs], np.round(seconds * RATE))[tested]

    def _lay_table(self, new: dict[int, Reference]) -> None:
        """Give the commander a table of the grasps that are drawn, and keep each environment at its row."""
        recipe = self._recipe
        self._rows = {
            grasp: self._rows.get(grasp)
            or reference_rows(new[grasp], self._model, self._cell, recipe.inputs, recipe.actions)
            for grasp in dict.fromkeys(self._drawn)
        }
        firsts = dict(zip(self._rows, np.cumsum([0, *(len(rows.left) for rows in self._rows.values())]), strict=False))
        first = np.repeat([firsts[grasp] for grasp in self._drawn], self._members.shape[1])
        self.commander.table = ReferenceRows.joined(list(self._rows.values()))
        self.commander.row, self._first = self.commander.row - self._first + first, first


def _astray(at: StepContext, episodes: EpisodeSettings) -> np.ndarray:
    turned = rewards.orientation_distance(at.state.object_rotation, at.now.object_rotation)
    too_far = rewards.object_distance(at) > episodes.lost_distance
    return too_far | (turned > np.sin(np.radians(episodes.lost_angle) / 2) ** 2)


def _simulator(scenes: list[tuple[RigidObject, ...]], recipe: Recipe, cell: Cell, threads: int) -> Simulator:
    if recipe.backend == "warp":
        if max(map(len, scenes)) > 1:
            raise InputError("the warp back end", "trains on clips of one object; leave the others out, or use the cpu")
        from oath_sim.physics.warp_simulator import WarpSimulator  # an optional extra

        return WarpSimulator(cell, [obj for (obj,) in scenes], recipe.physics, recipe.environments)
    hand, count = robot_of(cell).hand, recipe.environments
    return CpuSimulator(lambda scene: quick_model(cell, scenes[scene], recipe.physics), hand, count, threads)
