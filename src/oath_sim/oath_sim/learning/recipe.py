"""Everything that defines a training run. The defaults are the method as published."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from oath_sim.control.settings import Actions, Inputs, Move
from oath_sim.control.weights import Weights
from oath_sim.errors import InputError
from oath_sim.physics.perturbation import Perturbation
from oath_sim.scene.quick_physics import QuickPhysics
from oath_sim.settings import Settings
from oath_sim.yaml_file import Document, read_document

_Scale = Annotated[float, Field(ge=0.5, le=2)]
_FROM_CONTACTS = {  # the inputs that are computed from them
    *("contact_normal", "contact_lever", "contact_slope", "squeeze"),
    *("wrist_inward", "wrist_to_centre", "fingers_to_contacts", "fingers_inward", "fingers_to_grip"),
}


class ObjectVariant(Settings):
    """Another object for the same demonstration."""

    size: _Scale = 1.0  # factor
    mass: PositiveFloat = 1.0  # factor
    stretch: tuple[_Scale, _Scale, _Scale] = (1.0, 1.0, 1.0)  # further factors along the mesh's own axes

    @property
    def scale(self) -> np.ndarray:
        return self.size * np.array(self.stretch)


class Data(Settings):
    reference: Literal["firmed", "held", "followed", "paper"] = "firmed"  # as with `--reference`
    mirror: bool = False  # use left hands too
    unclean: bool = False  # use the clips that a data set's index marks as not clean
    variants: tuple[ObjectVariant, ...] = ()
    variants_per_clip: PositiveInt = 1  # each clip is used again with this many of them, or with all if they are fewer
    pushes: float = Field(default=0.0, ge=0, le=1)  # the share of clips whose object also gets a generated push
    validation: float = Field(default=0.1, ge=0, lt=1)  # the share of clips that is held out
    validation_objects: tuple[str, ...] = ()  # objects whose clips are all held out


class Rewards(Settings):
    """The five decay rates of the tracking reward, and the weights of the penalties."""

    object_position: NonNegativeFloat = 20.0  # per metre
    object_orientation: NonNegativeFloat = 4.0  # per unit of sin^2(angle / 2)
    hand_joints: NonNegativeFloat = 1.0  # per rad
    wrist_position: NonNegativeFloat = 10.0
    wrist_orientation: NonNegativeFloat = 4.0
    rate: NonNegativeFloat = 0.002
    arm: NonNegativeFloat = 20.0
    arm_fade: float = Field(default=2 / 3, gt=0, le=1)  # the share of training after which the arm's penalty is gone
    force: NonNegativeFloat = 0.0  # what a force at its limit costs, and the arm on the table
    fingertips: NonNegativeFloat = 0.0  # per metre by which they are further than 15 mm from the person's
    slide: NonNegativeFloat = 0.0  # for an object that rises as far as the rule allows, where it is to slide
    limits: NonNegativeFloat = 0.0  # for a move of the arm that the cell's limits leave nothing of
    breach: float = Field(default=0.0, ge=0, le=1)  # the share of all later rewards that breaking the rule costs


class EpisodeSettings(Settings):
    """An episode is one grasp."""

    seconds: PositiveFloat = 5.0  # at most
    lost_distance: PositiveFloat = 0.15  # metres of object error that end an episode
    lost_angle: float = Field(default=180.0, gt=0, le=180)  # degrees, likewise
    start_anywhere: float = Field(default=1.0, ge=0, le=1)  # the other episodes start where the residual does
    practice: NonNegativeFloat = 0.0  # how much more often the clips that fail are drawn
    # For a grasp that always fails, friction is multiplied and mass divided by up to 1 + this.
    assistance: NonNegativeFloat = 0.0
    pulled: float = Field(default=0.0, ge=0, le=1)  # the share of episodes that end in a pull-out test
    tracked: float = Field(default=0.0, ge=0, le=1)  # and of those in which the object is seen as through a tracker
    randomization: Perturbation = Perturbation(position=0)
    observation_noise: NonNegativeFloat = 1.0  # a factor on each input's own noise
    unseen_offset: NonNegativeFloat = 0.0  # metres either way in x and y by which the object is not where it is seen


class Ppo(Settings):
    horizon: PositiveInt = 24  # decisions of each environment in an iteration
    # Environments that play the same episode, with opposite noise in pairs, and are each other's baseline.
    group: PositiveInt = 1
    # The share of all advantages' spread that is added to a group's own, before that divides the group's.
    spread_floor: NonNegativeFloat = 0.3
    epochs: PositiveInt = 5
    minibatches: PositiveInt = 4
    learning_rate: PositiveFloat = 1e-3
    # `adaptive` follows the KL divergence; `linear` falls to a tenth by the last step.
    schedule: Literal["adaptive", "linear"] = "adaptive"
    target_kl: PositiveFloat = 0.01
    clip: PositiveFloat = 0.2
    discount: float = Field(default=0.99, gt=0, lt=1)
    gae: float = Field(default=0.95, ge=0, le=1)
    entropy: NonNegativeFloat = 0.005
    initial_std: PositiveFloat = 1.0
    initial_gains: dict[Move, float] = Field(default_factory=dict)  # on moves, in a new network
    weight_decay: NonNegativeFloat = 0.0
    carry_noise: PositiveFloat = 1.0  # a factor on the noise while the object is in the air
    privileged_critic: bool = False
    average: float = Field(default=0.0, ge=0, lt=1)  # the share of the averaged weights that each iteration keeps


class Recipe(Settings):
    steps: PositiveInt = 5_898_240_000
    environments: PositiveInt = 16_384  # in each process
    backend: Literal["cpu", "warp"] = "cpu"
    seed: NonNegativeInt = 0
    validate_every: PositiveInt = 500_000  # steps
    hidden: tuple[PositiveInt, ...] = Field(default=(512, 256, 128), min_length=1)
    physics: QuickPhysics = QuickPhysics()
    data: Data = Data()
    inputs: Inputs = Inputs()
    actions: Actions = Actions()
    rewards: Rewards = Rewards()
    episodes: EpisodeSettings = EpisodeSettings()
    ppo: Ppo = Ppo()
    feedback: dict[str, Any] | None = None  # only in stored recipes of the feedback residual, which open but do not run

    @model_validator(mode="after")
    def _consistent(self) -> "Recipe":
        inputs = self.inputs
        if inputs.contacts == "none" and (_FROM_CONTACTS & {*inputs.extras, *inputs.moves} or self.actions.squeeze):
            raise ValueError("with `contacts: none`, drop the squeeze and the inputs that come from contacts too")
        if self.actions.arm_space != "wrist" and any(name.startswith("wrist") for name in inputs.moves):
            raise ValueError("moves of the wrist need `arm_space: wrist`")
        if self.environments % self.ppo.group:
            raise ValueError(f"`environments` must be a multiple of the group of {self.ppo.group}")
        return self

    @classmethod
    def of(cls, weights: Weights) -> Self:
        return cls.parse(weights.recipe, weights.source)

    @classmethod
    def from_document(cls, document: Document, path: Path, derived: tuple[Path, ...] = ()) -> Self:
        """With `base: FILE`, a file states only what differs from that recipe. `derived` are those that build on it."""
        if isinstance(document.values, dict) and "base" in document.values:
            changes, where = dict(document.values), f"line {document.line(['base'])}: base"
            if changes.pop("base") is None or not (name := document.text(["base"])):
                raise InputError(path, f"{where}: must name one recipe file")
            base, derived = path.parent / Path(name).expanduser(), (*derived, path.resolve())
            if not base.is_file():
                raise InputError(path, f"{where}: {base} is no file")
            if base.resolve() in derived:
                raise InputError(path, f"{where}: {base} leads back to this recipe")
            inherited = cls.from_document(read_document(base), base, derived).model_dump(mode="json")
            document = replace(document, values=_merged(inherited, changes))
        return super().from_document(document, path)


def _merged(base: Any, changes: Any) -> Any:
    """Groups are merged key by key, and lists are replaced."""
    if isinstance(base, dict) and isinstance(changes, dict | None):
        return base | {key: _merged(base.get(key), value) for key, value in (changes or {}).items()}
    return changes
