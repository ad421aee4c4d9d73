"""Whole tasks in disturbed worlds, in which a policy adds its residual to the scripted controller."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from oath_sim.control.controller import Controller
from oath_sim.control.plan import Plan, plan_of
from oath_sim.control.settings import Feedback
from oath_sim.formats.trajectory import Trajectory
from oath_sim.learning.closed_loop import ClosedLoop
from oath_sim.learning.environment import Step, practice_shares, remember
from oath_sim.learning.recipe import Recipe
from oath_sim.physics.fast import fast_model
from oath_sim.physics.perturbation import Perturbation
from oath_sim.physics.pose_tracker import PoseTracker
from oath_sim.reference.reference import RATE
from oath_sim.reference.statics import GRAVITY
from oath_sim.verdict.disturbed import DISTURBED_TOLERANCE
from oath_sim.verdict.rule import force_limits
from oath_sim.verdict.verification import Verifier

_FREE_FORCE = 0.6  # of its limit
_PUSH_EVERY = 3.0  # seconds, on average


class Task:
    """A trajectory, with what all of its episodes share."""

    def __init__(self, trajectory: Trajectory, recipe: Recipe) -> None:
        self.trajectory, self._physics = trajectory, recipe.physics
        self.limits = force_limits(trajectory.cell, trajectory.reference.item)

    @cached_property
    def plan(self) -> Plan:
        return plan_of(self.trajectory)

    @cached_property
    def verifier(self) -> Verifier:
        reference, cell = self.trajectory.reference, self.trajectory.cell
        return Verifier(reference, cell, fast_model(cell, reference.item, self._physics, forces=True))


class Episode:
    def __init__(self, task: Task, recipe: Recipe, feedback: Feedback, level: float, random: np.random.Generator):
        """Disturbances have the share `level` of their whole size."""
        self._task, self._rewards, self._feedback, self._random = task, recipe.rewards, feedback, random
        self._world = scaled(recipe.episodes.randomization, level).draw(1, random, task.plan.robot)
        most, self._level = feedback.tracking, level
        tracking = most.replace(
            delay=int(random.integers(round(level * most.delay) + 1)), missing=random.uniform(0, level * most.missing)
        )
        controller = Controller(task.plan, delay=tracking.delay, policy=None)
        self.residual = controller.add_residual(feedback.authority)
        self._loop = ClosedLoop(controller, task.verifier, self._world, PoseTracker(random, tracking))
        self.earned, self.ended, self.failed, self._error = 0.0, False, False, np.zeros(2)
        controller.sense(*self._loop.measured())

    @property
    def diverged(self) -> bool:
        return self._loop.world.diverged

    @property
    def privileged(self) -> np.ndarray:
        """What only the critic is told."""
        forces = self._loop.world.step_forces[-1][-1] if self._loop.world.step_forces else np.zeros(2)
        left = 1 - self._loop.controller.row / self._task.plan.last
        return np.array([*self._world.friction, *self._world.mass, *self._error, *forces / self._task.limits, left])

    def step(self, action: np.ndarray) -> float:
        """Hold `action` for one period, and return its reward."""
        loop, controller, feedback, rewards = self._loop, self._loop.controller, self._feedback, self._rewards
        before, row, period = self.residual.action, controller.row, feedback.authority.period
        if self.residual.due:
            self.residual.decide(action)
        loop.world.push(self._push(period))
        for _ in range(period):
            loop.play(controller.act())
            controller.sense(*loop.measured())
        self._error = distance, angle = loop.error()
        load = np.median(np.concatenate(loop.world.step_forces[-period:]), axis=0) / self._task.limits
        self.failed = bool(self.diverged or (self._error > DISTURBED_TOLERANCE).any() or load.max() >= 1)
        self.ended = self.failed or controller.done
        self.failed = self.failed or (self.ended and loop.failure() is not None)
        # Paid by the row, so that waiting earns nothing. No reward holds the hand to its plan: it may adapt.
        tracking = np.exp(-rewards.object_position * distance - rewards.object_orientation * np.sin(angle / 2) ** 2)
        cost = feedback.force * np.square(np.clip((load - _FREE_FORCE) / (1 - _FREE_FORCE), 0, 1)).sum()
        cost += rewards.rate * np.square(self.residual.action - before).sum()
        cost += feedback.effort * np.square(self.residual.action).mean()
        reward = 0.0 if self.failed else float(tracking * (controller.row - row) / period - cost)
        self.earned += reward
        return reward

    def _push(self, period: int) -> np.ndarray:
        if self._random.random() > period / RATE / _PUSH_EVERY:
            return np.zeros(3)
        weight = self._task.plan.item.mass * self._world.mass[0] * np.linalg.norm(GRAVITY)
        return self._level * self._feedback.push * weight * np.append(self._random.uniform(-1, 1, 2), 0) / np.sqrt(2)


def scaled(perturbation: Perturbation, level: float) -> Perturbation:
    """With the share `level` of each range's departure from the planned world."""
    changes = {
        key: tuple(1 + level * (np.array(value) - 1)) if isinstance(value, tuple) else level * value
        for key, value in perturbation
    }
    return perturbation.replace(**changes)


class FeedbackEnvironment:
    """A failure ends an episode, and with it all further reward. A success counts as going on for ever."""

    device = torch.device("cpu")

    def __init__(self, trajectories: Sequence[Trajectory], recipe: Recipe, seed: int) -> None:
        assert recipe.feedback
        self._recipe, self._feedback, self._random = recipe, recipe.feedback, np.random.default_rng(seed)
        self._tasks = [Task(trajectory, recipe) for trajectory in trajectories]
        self.count, self.progress, self.diverged = recipe.environments, 0.0, 0
        self.failure_rate, self._chosen = np.full(len(self._tasks), 0.5), np.zeros(self.count, dtype=int)
        self._episodes = [self._episode(env) for env in range(self.count)]
        self.layout, self.joints = self._episodes[0].residual.layout, len(self._episodes[0].residual.action)

    def observe(self) -> tuple[Tensor, Tensor]:
        """The policy's inputs, and the critic's."""
        seen = np.array([episode.residual.inputs() for episode in self._episodes], dtype=np.float32)
        exact = np.hstack([seen, [episode.privileged for episode in self._episodes]]).astype(np.float32)
        return torch.from_numpy(seen), torch.from_numpy(exact)

    def step(self, action: Tensor) -> Step:
        episodes = list(self._episodes)
        rewards = [episode.step(own) for episode, own in zip(episodes, action.double().numpy(), strict=True)]
        ended, failed = np.array([(episode.ended, episode.failed) for episode in episodes]).T
        for env in np.flatnonzero(ended).tolist():
            self.diverged += episodes[env].diverged
            remember(self.failure_rate, self._chosen[env], failed[env])
            self._episodes[env] = self._episode(env)
        returns = torch.tensor([episode.earned for episode in episodes if episode.ended])
        return Step(torch.tensor(rewards), torch.from_numpy(ended), torch.from_numpy(ended & ~failed), returns)

    def _episode(self, env: int) -> Episode:
        feedback, shares = self._feedback, practice_shares(self.failure_rate, self._recipe.episodes.practice)
        self._chosen[env] = self._random.choice(len(shares), p=shares)
        level = feedback.first_level + (1 - feedback.first_level) * min(self.progress / feedback.curriculum, 1)
        return Episode(self._tasks[self._chosen[env]], self._recipe, feedback, level, self._random)
