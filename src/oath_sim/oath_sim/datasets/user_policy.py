"""A user's policy, by the name of its Python code or from a LeRobot checkpoint. No pickle is loaded."""

import pkgutil
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oath_sim.datasets.features import IMAGES
from oath_sim.errors import InputError

Policy = Callable[[dict[str, Any]], ArrayLike]  # from an observation, with the task's text as "task", to an action

_CONFIG = "config.json"
_WEIGHTS = "model.safetensors"
_IN_CHECKPOINT = "pretrained_model"  # the folder in each checkpoint of `lerobot-train` that holds those two


def load_policy(name: str, shapes: Mapping[str, tuple[int, ...]] | None = None) -> Policy:
    """`name` is MODULE:NAME or a checkpoint's folder. `shapes` are those of the environment's features and action."""
    if (path := Path(name)).is_dir():
        return LeRobotPolicy(path, shapes)
    if path.exists() or ":" not in name:
        raise InputError(name, "must be MODULE:NAME of a Python function or class, or a LeRobot checkpoint's folder")
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise InputError(name, f"cannot be imported ({error})") from error
    try:
        policy = found() if isinstance(found, type) else found
    except TypeError as error:
        raise InputError(name, f"must be a class that takes no arguments ({error})") from error
    if not callable(policy):
        raise InputError(name, "cannot be called with an observation")
    return policy


class LeRobotPolicy:
    """A checkpoint between its own pre- and post-processor, as `lerobot-eval` runs it."""

    def __init__(self, folder: Path, shapes: Mapping[str, tuple[int, ...]] | None = None) -> None:
        """It is refused unless its features have those `shapes`, if they are given."""
        folder = folder / _IN_CHECKPOINT if (folder / _IN_CHECKPOINT).is_dir() else folder
        for name in (name for name in (_CONFIG, _WEIGHTS) if not (folder / name).is_file()):
            raise InputError(folder, f"holds no {name}, so it is not a LeRobot checkpoint")
        try:
            from lerobot.configs.policies import PreTrainedConfig
            from lerobot.policies.factory import get_policy_class, make_pre_post_processors
        except ImportError as error:
            raise InputError(folder, f"needs LeRobot, which cannot be imported ({error})") from error
        try:
            config = PreTrainedConfig.from_pretrained(folder)
            if hasattr(config, "pretrained_backbone_weights"):  # torchvision would fetch a pickle, only to be replaced
                config.pretrained_backbone_weights = None
            self._policy = get_policy_class(config.type).from_pretrained(folder, config=config)
            device = {"device_processor": {"device": str(config.device)}}
            self._before, self._after = make_pre_post_processors(config, str(folder), preprocessor_overrides=device)
        except Exception as error:  # LeRobot, draccus and safetensors have no base class in common
            raise InputError(folder, f"LeRobot cannot load it ({type(error).__name__}: {error})") from error
        self._inputs = list(config.input_features)
        if shapes is None:
            return
        for key, feature in (config.input_features | config.output_features).items():
            if key not in shapes:
                hint = "add --cameras" if key.startswith(IMAGES) else "it was trained without videos, or on other data"
                raise InputError(folder, f"takes {key}, which the environment does not give; {hint}")
            shape = (shapes[key][-1], *shapes[key][:-1])  # LeRobot has a picture's channels first
            if tuple(feature.shape) != shape:
                raise InputError(folder, f"has {key} of the shape {tuple(feature.shape)}, and the environment {shape}")

    def reset(self) -> None:
        self._policy.reset()

    def __call__(self, observation: dict[str, Any]) -> np.ndarray:
        import torch

        batch: dict[str, Any] = {"task": [observation["task"]]}
        for key in self._inputs:
            values = torch.from_numpy(observation[key])[None]
            batch[key] = values.permute(0, 3, 1, 2).float() / 255 if key.startswith(IMAGES) else values
        with torch.inference_mode():
            return self._after(self._policy.select_action(self._before(batch)))[0].cpu().numpy()
