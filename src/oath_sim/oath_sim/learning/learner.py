"""PPO with a baseline for each group of environments, one iteration at a time."""

import time
from copy import deepcopy
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Normal

from oath_sim.control.weights import Weights
from oath_sim.errors import InputError
from oath_sim.learning.advantages import Experience, advantages
from oath_sim.learning.environment import PRIVILEGED, Environment, Step
from oath_sim.learning.network import Actor, Critic
from oath_sim.learning.ranks import average_over_ranks, mean_over_ranks, rank_count
from oath_sim.learning.recipe import Recipe

_CRITIC_RATE = 2.0  # times the actor's learning rate
_RATES = (1e-5, 1e-2)  # between which an adaptive one stays
_ADAPTATION = 1.5  # the factor by which it changes
_AVERAGED_SHARE = 0.25  # of the iterations so far, that the average spans at most
_LAST_RATE = 0.1  # the share of the first that a linear schedule ends with


@dataclass(frozen=True, eq=False)
class Decisions:
    """N of them, to learn from."""

    observation: Tensor  # (N, inputs)
    critic_observation: Tensor
    action: Tensor  # (N, J)
    noise: Tensor  # (N, 1) the factor on the policy's own
    log_probability: Tensor  # (N,)
    advantage: Tensor  # (N,)
    target: Tensor  # (N,) for the critic

    def __getitem__(self, rows: Tensor) -> "Decisions":
        return Decisions(*(getattr(self, key.name)[rows] for key in fields(self)))


class Learner:
    def __init__(self, environment: Environment, recipe: Recipe) -> None:
        self.environment, self._recipe, ppo = environment, recipe, recipe.ppo
        self.stride = recipe.environments * ppo.horizon * recipe.actions.period * rank_count()  # steps an iteration
        self._device = torch.device("cuda" if recipe.backend == "warp" and torch.cuda.is_available() else "cpu")
        layout, sizes = environment.layout, environment.sizes
        gains: dict[str, float] = {name: ppo.initial_gains.get(name, 0.0) for name in recipe.inputs.moves}
        self.actor = Actor(layout, sizes, gains, recipe.hidden, environment.robot)
        self._critic = Critic(layout, np.r_[sizes, np.ones(PRIVILEGED * ppo.privileged_critic)], recipe.hidden)
        self._networks = nn.ModuleDict({"actor": self.actor, "critic": self._critic}).to(self._device)
        self.actor.log_std.data.fill_(np.log(ppo.initial_std))
        average_over_ranks(each.data for each in self._networks.parameters())
        self._averaged, self._rate = deepcopy(self.actor), ppo.learning_rate
        self._optimizer = torch.optim.AdamW(
            {"params": [each], "factor": factor, "weight_decay": ppo.weight_decay * (each.ndim > 1)}
            for network, factor in ((self.actor, 1.0), (self._critic, _CRITIC_RATE))
            for each in network.parameters()
        )

    def iterate(self, progress: float) -> dict[str, float]:
        """Collect and learn once, with the share `progress` of the run done, and return what to log."""
        ppo, started = self._recipe.ppo, time.perf_counter()
        self.environment.progress = progress
        decisions, experience = self._collect()
        self.environment.regroup()
        collected = time.perf_counter()
        if ppo.schedule == "linear":
            self._rate = ppo.learning_rate * (1 - (1 - _LAST_RATE) * progress)
        losses = [
            self._learn(decisions[rows])
            for _ in range(ppo.epochs)
            for rows in torch.randperm(len(decisions.action)).tensor_split(ppo.minibatches)
        ]
        self._average()
        return {
            "episode/reward": float(experience.reward[experience.played].mean()),
            "episode/held": float((1 - experience.forfeit).prod(axis=0).mean()),
            "episode/decisions": len(decisions.action),
            "episode/diverged": self.environment.diverged,
            "time/collect": collected - started,
            "time/learn": time.perf_counter() - collected,
            "loss/value": float(np.mean([value for value, _ in losses])),
            "loss/kl": float(np.mean([divergence for _, divergence in losses[-ppo.minibatches :]])),
            "policy/noise": float(self.actor.log_std.detach().exp().mean()),
        }

    @torch.no_grad()
    def _collect(self) -> tuple[Decisions, Experience]:
        environment, ppo, kept, played, values = self.environment, self._recipe.ppo, [], [], []
        steps: list[Step] = []
        while True:
            observation, critic_observation = (self._tensor(each) for each in environment.observe())
            values.append(self._critic(critic_observation).double().cpu().numpy())
            if len(steps) == ppo.horizon or not environment.playing.any():
                break
            noise = self._tensor(np.where(environment.in_the_air, ppo.carry_noise, 1.0))[:, None]
            policy = self._distribution(observation, noise)
            action = policy.loc + policy.scale * self._antithetic_noise()
            kept.append((observation, critic_observation, action, noise, policy.log_prob(action).sum(dim=1)))
            played.append(environment.playing)
            steps.append(environment.step(action.double().cpu().numpy()))
        reward, forfeit, finished = (np.array([getattr(step, key.name) for step in steps]) for key in fields(Step))
        experience = Experience(np.array(played), reward, forfeit, finished, np.array(values))
        columns = [*map(torch.stack, zip(*kept, strict=True)), *map(self._tensor, advantages(experience, ppo))]
        return Decisions(*columns)[torch.from_numpy(experience.played)], experience

    def _antithetic_noise(self) -> Tensor:
        """(E, J) standard normal, and opposite in neighbours within a group."""
        group = self._recipe.ppo.group
        half = torch.randn(self.environment.count // group, (group + 1) // 2, self.environment.robot.size)
        return torch.stack([half, -half], dim=2).flatten(1, 2)[:, :group].flatten(0, 1).to(self._device)

    def _distribution(self, observation: Tensor, noise: Tensor) -> Normal:
        return Normal(self.actor(observation), self.actor.log_std.exp() * noise, validate_args=False)

    def _learn(self, batch: Decisions) -> tuple[float, float]:
        """One step on the clipped loss. Returns the critic's loss, and the policy's KL divergence so far."""
        ppo, policy = self._recipe.ppo, self._distribution(batch.observation, batch.noise)
        change = policy.log_prob(batch.action).sum(dim=1) - batch.log_probability
        ratio = change.clamp(max=10).exp()
        gain = torch.minimum(ratio * batch.advantage, ratio.clamp(1 - ppo.clip, 1 + ppo.clip) * batch.advantage)
        count = max(len(gain), 1)  # a rank with few decisions must still take each step with the others
        value_loss = (self._critic(batch.critic_observation) - batch.target).square().sum() / count
        self._optimizer.zero_grad()
        (value_loss - gain.sum() / count - ppo.entropy * self.actor.log_std.sum()).backward()
        average_over_ranks(each.grad for each in self._networks.parameters() if each.grad is not None)
        divergence = mean_over_ranks(float(change.detach().square().sum()) / (2 * count))
        if ppo.schedule == "adaptive" and divergence and not ppo.target_kl / 2 < divergence < 2 * ppo.target_kl:
            self._rate = float(np.clip(self._rate * _ADAPTATION ** np.sign(ppo.target_kl - divergence), *_RATES))
        for network in self._networks.values():
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for group in self._optimizer.param_groups:
            group["lr"] = group["factor"] * self._rate
        self._optimizer.step()
        return float(value_loss.detach()), divergence

    @torch.no_grad()
    def _average(self) -> None:
        """Polyak averaging takes the noise out of the weights. Early in a run it spans less, so as not to lag."""
        ppo = self._recipe.ppo
        iterations = float(self._optimizer.state[self.actor.log_std]["step"]) / (ppo.epochs * ppo.minibatches)
        for averaged, newest in zip(self._averaged.parameters(), self.actor.parameters(), strict=True):
            averaged.lerp_(newest, max(1 - ppo.average, 1 / (1 + _AVERAGED_SHARE * iterations)))

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self._device)

    def weights(self, history: dict[str, Any], resumable: bool) -> Weights:
        """A copy, with the averaged actor. A `resumable` one adds the newest, the optimizer and the failure rates."""
        tensors = self._averaged.state_dict(prefix="actor.") | self._critic.state_dict(prefix="critic.")
        if resumable:
            tensors |= self.actor.state_dict(prefix="training.actor.")
            for name, parameter in self._networks.named_parameters():
                moments = self._optimizer.state.get(parameter, {})
                tensors |= {f"training.moments.{name}.{key}": value for key, value in moments.items()}
            tensors["training.learning_rate"] = torch.tensor(self._rate)
            tensors["training.failure_rate"] = torch.from_numpy(self.environment.failure_rate)
        arrays = {name: value.detach().cpu().numpy().copy() for name, value in tensors.items()}
        environment = self.environment
        return Weights(
            arrays, self._recipe.model_dump(mode="json"), environment.layout, history, environment.robot.name
        )

    def load_weights(self, weights: Weights) -> None:
        """Their noise is kept if it is less than the recipe's. A critic that saw other inputs starts anew."""
        weights.check_layout(self.environment.layout)
        own, given = Recipe.of(weights), self._recipe
        if (own.inputs, own.hidden) != (given.inputs, given.hidden) or not _load(self.actor, weights.part("actor.")):
            raise InputError(weights.source, "was trained with other `inputs` or `hidden`")
        self.actor.log_std.data.clamp_(max=np.log(given.ppo.initial_std))
        self._averaged.load_state_dict(self.actor.state_dict())
        _load(self._critic, weights.part("critic."))

    def resume(self, weights: Weights) -> None:
        self.load_weights(weights)
        _load(self._averaged, weights.part("actor."))
        _load(self.actor, weights.part("training.actor.") or weights.part("actor."))
        saved = weights.part("training.")
        for name, parameter in self._networks.named_parameters():
            moments = weights.part(f"training.moments.{name}.").items()
            self._optimizer.state[parameter] = {
                key: torch.tensor(value, device="cpu" if key == "step" else self._device) for key, value in moments
            }
        self._rate = float(saved["learning_rate"])
        if len(saved["failure_rate"]) == len(self.environment.failure_rate):  # unless the clips have changed
            self.environment.failure_rate = saved["failure_rate"].copy()


def _load(network: nn.Module, arrays: dict[str, np.ndarray]) -> bool:
    """Give it those `arrays`, if they fit."""
    own = network.state_dict()
    if fits := all(name in arrays and arrays[name].shape == value.shape for name, value in own.items()):
        network.load_state_dict({name: torch.tensor(arrays[name]) for name in own})
    return fits
