"""Learn a better grip from pairs of load tests that differ only in the sign of their exploration.

Whether a grasp holds depends far more on the grasp and its world than on the action. A pair shares both, and keeps
its action throughout, so its difference is all signal.
"""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from oath_sim.control.plan import plan_of
from oath_sim.errors import InputError
from oath_sim.formats.trajectory import Trajectory
from oath_sim.learning.feedback_environment import FeedbackEnvironment
from oath_sim.learning.learner import Learner
from oath_sim.learning.load_test import LoadTest
from oath_sim.learning.ranks import rank_count
from oath_sim.learning.recipe import Recipe
from oath_sim.physics.fast import fast_model
from oath_sim.workers import core_count

_BIAS_RATE, _DECAY = 8.0, 1.0  # the factor on the learning rate of what all grasps share; and the weights' decay
_EFFORT = 0.015  # what a squared action costs
_MEMORY, _LEAST = 0.2, 0.03  # of a grasp's running difference, by which it is drawn; and what every grasp has of it


class PairedLearner(Learner):
    """It has PPO's network and checkpoints, so that PPO can go on from it. A step is one test."""

    def __init__(self, trajectories: Sequence[Trajectory], recipe: Recipe, threads: int, seed: int) -> None:
        assert recipe.feedback
        if rank_count() > 1:
            raise InputError("learner: paired", "runs in one process, and takes `--threads` for more cores")
        super().__init__(FeedbackEnvironment(trajectories, recipe, seed), recipe)
        self._tests, self._threads = [], threads or core_count()
        for trajectory in trajectories:
            plan = plan_of(trajectory)
            model = fast_model(plan.cell, plan.item, recipe.physics, forces=True)
            self._tests += [LoadTest(plan, grasp.rows, model, recipe.feedback.authority) for grasp in plan.grasps]
        self._inputs = torch.tensor(np.array([test.inputs for test in self._tests]), dtype=torch.float32)
        self._random, self._telling = np.random.default_rng(seed), np.full(len(self._tests), 0.25)
        self._pairs = min(recipe.environments, len(self._tests))
        self.stride = 2 * self._pairs
        *weights, bias = self._ppo.actor.mlp.parameters()
        groups = [{"params": weights, "weight_decay": _DECAY}, {"params": [bias], "weight_decay": 0.0}]
        self._ppo.optimizer = torch.optim.AdamW(groups)

    def warm_up(self) -> None:
        """The planned grasp's inputs come first. The network starts blind to the others, and stays so here."""
        super().warm_up()
        actor, known = self._ppo.actor, self._inputs.shape[1]
        state, std = actor.obs_normalizer.state_dict(), self._inputs.std(dim=0, correction=0)
        for name, values in (("_mean", self._inputs.mean(dim=0)), ("_std", std), ("_var", std**2)):
            state[name][0, :known] = values
        with torch.no_grad():
            actor.mlp.layers[0].weight[:, known:] = 0

    def iterate(self, progress: float) -> dict[str, float]:
        started, ppo, actor, random = time.perf_counter(), self._recipe.ppo, self._ppo.actor, self._random
        shares = self._telling + _LEAST
        chosen = random.choice(len(shares), self._pairs, replace=False, p=shares / shares.sum())
        seen = actor.obs_normalizer.mean.repeat(self._pairs, 1)
        seen[:, : self._inputs.shape[1]] = self._inputs[chosen]
        actions = actor.mlp(actor.obs_normalizer(seen))
        noise = ppo.initial_std * random.normal(size=actions.shape)
        tried = actions.detach().numpy()[:, None] + np.stack([noise, -noise], axis=1)
        with ThreadPoolExecutor(self._threads) as pool:  # MuJoCo releases the interpreter's lock
            tests = [self._tests[index] for index in chosen]
            scores, held = np.stack(list(pool.map(LoadTest.scores, tests, tried, random.spawn(self._pairs))), axis=1)

        difference = scores[:, 0] - scores[:, 1]
        self._telling[chosen] += _MEMORY * (np.abs(difference) - self._telling[chosen])
        slopes = torch.tensor(difference[:, None] * noise / (2 * ppo.initial_std**2), dtype=torch.float32)
        optimizer = self._ppo.optimizer
        for group, factor in zip(optimizer.param_groups, (1, _BIAS_RATE), strict=True):
            group["lr"] = factor * ppo.learning_rate * (1 - 0.9 * progress)
        optimizer.zero_grad()
        (_EFFORT / 2 * actions.square() - actions * slopes).sum(dim=1).mean().backward()
        optimizer.step()
        return {
            "episode/reward": float(scores.mean()),
            "episode/held": float(held.mean()),
            "episode/load": float(np.exp(np.log([test.load for test in self._tests]).mean())),
            "episode/action": float(actions.detach().square().mean().sqrt()),
            "time/collect": time.perf_counter() - started,
        }
