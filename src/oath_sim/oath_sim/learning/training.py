"""A training run in a folder: logs, validation, checkpoints and resuming.

OUT/last.safetensors      the newest state, from which the run resumes
OUT/policy.safetensors    the weights that validated best, or the newest if no clip is held out
OUT/events.*              TensorBoard's log
"""

import math
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.utils.tensorboard import SummaryWriter

from oath_sim.control.policy import Policy
from oath_sim.control.weights import SHIPPED, Weights, read_weights, refuse_residual
from oath_sim.errors import InputError
from oath_sim.learning.corpus import Corpus
from oath_sim.learning.environment import Environment
from oath_sim.learning.learner import Learner
from oath_sim.learning.ranks import mean_over_ranks, rank, rank_count
from oath_sim.learning.recipe import Recipe
from oath_sim.learning.validation import validate
from oath_sim.outputs import CHECKPOINT
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.workers import core_count

LAST = "last.safetensors"  # the checkpoint that a run resumes from
BEST = "policy.safetensors"  # the weights that validated best
_FEWEST_TO_VALIDATE = 100  # clips; a tenth of fewer would choose the best weights by chance
_FEW_ENVIRONMENTS = 64  # for fine-tuning on fewer
_SAVE_INTERVAL = 30.0  # seconds of work that a kill can cost


def default_recipe(out: Path, initial: Weights | None, clips: int) -> Recipe:
    """That of the run in `out`, or else of the initial weights, or else of the shipped ones."""
    if (out / LAST).exists():
        return Recipe.of(read_weights(out / LAST))
    recipe = Recipe.of(initial or read_weights(SHIPPED))
    if clips >= _FEWEST_TO_VALIDATE:
        return recipe
    recipe = recipe.replace(data=recipe.data.replace(validation=0, validation_objects=()))
    return _for_those_clips(recipe) if initial else recipe


def _for_those_clips(recipe: Recipe) -> Recipe:
    """Fine-tuning on a few clips is to make those succeed, so no time goes to made-up ones or to harder tests.

    Small batches give a few minutes enough updates.
    """
    data = recipe.data.replace(variants=(), pushes=0)
    worlds = recipe.episodes.randomization.replace(friction=(0.8, 1.0), mass=(0.9, 1.1))
    episodes = recipe.episodes.replace(pulled=0, tracked=0, assistance=0, randomization=worlds)
    ppo = recipe.ppo.replace(learning_rate=0.0003, spread_floor=0.3)
    batch = min(recipe.environments, math.ceil(_FEW_ENVIRONMENTS / ppo.group) * ppo.group)
    return recipe.replace(data=data, episodes=episodes, ppo=ppo, environments=batch)


def earlier_state(out: Path, recipe: Recipe, cell: Cell, initial: Weights | None) -> Weights | None:
    """The state of the run in `out`, if there is one. It may be given more steps, and nothing else may change."""
    for name in (LAST, BEST):
        CHECKPOINT.check(out / name)
    state = read_weights(out / LAST) if (out / LAST).exists() else None
    for weights in filter(None, (initial, state)):
        refuse_residual(weights.source, weights.recipe.get("feedback"))
        weights.check_robot(robot_of(cell))
    if not state:
        return None
    if changed := [key for key, value in Recipe.of(state) if key != "steps" and value != getattr(recipe, key)]:
        cause = f"is a run with other settings for {', '.join(changed)}"
        raise InputError(out / LAST, f"{cause}; start a new folder from its weights with --init")
    return state


def train(
    corpus: Corpus,
    recipe: Recipe,
    cell: Cell,
    out: Path,
    initial: Weights | None = None,
    threads: int = 0,
    deadline: float = math.inf,
    report: Callable[[int, dict[str, float]], object] = lambda steps, figures: None,
    interrupted: Callable[[], object] = lambda: None,
) -> dict[str, Any]:
    """Train until `recipe.steps`, or until `time.monotonic()` passes `deadline`, and return the run's history.

    `report` gets each iteration's figures. Ctrl-C saves the newest weights, calls `interrupted`, and validates them
    before it is raised again.
    """
    state, threads = earlier_state(out, recipe, cell, initial), threads or core_count()
    history: dict[str, Any] = state.history if state else _new_history(corpus, initial)
    seed = recipe.seed + history["steps"] + 2**32 * rank()  # no rank, and no resumed run, repeats another's episodes
    torch.manual_seed(zlib.crc32(str(seed).encode()))  # torch reads 32 bits of a seed
    learner = Learner(Environment(corpus.training, recipe, cell, threads, seed), recipe)
    if state:
        learner.resume(state)
    elif initial:
        learner.load_weights(initial)

    def iterate() -> tuple[dict[str, float], bool]:
        """One iteration's figures, and whether it is the last, on which all ranks agree."""
        started, used = time.monotonic(), time.process_time()
        figures = learner.iterate(history["steps"] / recipe.steps)
        history["steps"] += learner.stride
        history["seconds"] += time.monotonic() - started
        history["core_seconds"] = history.get("core_seconds", 0.0) + rank_count() * (time.process_time() - used)
        return figures, history["steps"] >= recipe.steps or mean_over_ranks(time.monotonic() > deadline) > 0

    done = history["steps"] >= recipe.steps
    if rank():  # the first rank validates, logs and saves for all
        while not done:
            _, done = iterate()
        return history

    def check() -> dict[str, float]:
        """Validate, and keep the weights if they are the best so far."""
        weights = learner.weights(history, resumable=False)
        figures = validate(Policy(weights), corpus, recipe.physics, cell, threads) if corpus.validation else {}
        history["validation"].append({"steps": history["steps"], **figures})
        if _merit(figures) >= max(map(_merit, history["validation"])):
            weights.save(out / BEST)
        return {f"validation/{name}": value for name, value in figures.items()}

    def save() -> None:
        learner.weights(history, resumable=True).save(out / LAST)
        if not corpus.validation:
            learner.weights(history, resumable=False).save(out / BEST)

    def iterate_to_the_end(log: SummaryWriter, done: bool) -> None:
        figures, saved = {} if history["validation"] else check(), time.monotonic()
        while True:
            for name, value in figures.items():
                log.add_scalar(name, value, history["steps"])
            report(history["steps"], figures)
            if done:
                return
            figures, done = iterate()
            due = done or history["steps"] >= history["validation"][-1]["steps"] + recipe.validate_every
            if due:
                figures |= check()
            if due or time.monotonic() - saved > _SAVE_INTERVAL:
                save()
                saved = time.monotonic()

    with SummaryWriter(str(out), purge_step=history["steps"] + 1 if state else None) as log:
        try:
            iterate_to_the_end(log, done)
        except KeyboardInterrupt:
            if history["validation"]:  # else nothing has been learned yet
                save()  # first, since a second interruption ends the validation
                if history["steps"] > history["validation"][-1]["steps"]:
                    interrupted()
                    report(history["steps"], check())
                    save()
            raise
    return history


def _new_history(corpus: Corpus, initial: Weights | None) -> dict[str, Any]:
    """`stages` lists the runs whose weights this one started from, each with its recipe."""
    earlier = initial.history | {"recipe": initial.recipe} if initial else {}
    stages = [*earlier.pop("stages", []), earlier] if initial else []
    clips = {"training_clips": len(corpus.training), "validation_clips": len(corpus.validation)}
    return {"steps": 0, "seconds": 0.0, **clips, "validation": [], "stages": stages}


def _merit(figures: dict[str, float]) -> float:
    return figures.get("success", 0.0) + figures.get("robustness", 0.0)
