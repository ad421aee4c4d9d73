"""What the policy sees, does and is paid for. The defaults are the method as published."""

from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from oath_sim.physics.perturbation import Perturbation
from oath_sim.physics.pose_tracker import Tracking
from oath_sim.settings import Settings

Extra = Literal["contact_normal", "contact_lever", "squeeze", "object_state", "gravity", "phase", "mass"]


class Inputs(Settings):
    frame: Literal["world", "wrist"] = "world"
    # `upcoming` gives the slots of the grasp to come while the hand is still open.
    contacts: Literal["current", "upcoming", "none"] = "current"
    robot_reference: Literal["window", "current", "none"] = "window"
    object_reference: Literal["window", "current"] = "current"
    extras: tuple[Extra, ...] = ()


class Actions(Settings):
    """An action of 1 is an offset of one scale. Actions are clipped at `limit`."""

    arm_space: Literal["joints", "wrist"] = "joints"  # `wrist`: a small move of the hand, in its own axes
    arm_scale: PositiveFloat = 0.05  # rad, of a joint or of the wrist's turn
    shift_scale: PositiveFloat = 0.01  # metres of the wrist's shift
    hand_scale: PositiveFloat = 0.2  # rad
    limit: PositiveFloat = 3.0
    # The share of each new action that passes a low-pass filter.
    arm_response: float = Field(default=1.0, gt=0, le=1)
    hand_response: float = Field(default=1.0, gt=0, le=1)
    squeeze: bool = False  # add the statically balanced grip to the network's residual
    start: Literal["first_row", "closing"] = "first_row"  # before it, the residual is zero


class Rewards(Settings):
    """The five decay rates of the tracking reward, and the weights of the two penalties."""

    object_position: NonNegativeFloat = 20.0  # per metre
    object_orientation: NonNegativeFloat = 4.0  # per unit of sin^2(angle / 2)
    hand_joints: NonNegativeFloat = 1.0  # per rad
    wrist_position: NonNegativeFloat = 10.0
    wrist_orientation: NonNegativeFloat = 4.0
    rate: NonNegativeFloat = 0.002
    arm: NonNegativeFloat = 20.0
    arm_fade: float = Field(default=2 / 3, gt=0, le=1)  # the share of training after which the arm's penalty is gone


class Episodes(Settings):
    seconds: PositiveFloat = 5.0
    lost_distance: PositiveFloat = 0.15  # metres of object error that end an episode
    start_anywhere: float = Field(default=1.0, ge=0, le=1)  # the other episodes start where the residual does
    practice: NonNegativeFloat = 0.0  # how much more often the clips that fail are drawn
    randomization: Perturbation = Perturbation(position=0)  # friction and mass per environment, the rest per episode
    observation_noise: NonNegativeFloat = 1.0  # a factor on each input's own noise


class Authority(Settings):
    """What the learned residual of feedback may do. An action of 1 is an offset of one scale."""

    period: int = Field(default=3, ge=1, le=30)  # steps for which an action holds
    shift: float = Field(default=0.004, gt=0, le=0.03)  # metres of the wrist
    turn: float = Field(default=0.05, gt=0, le=0.3)  # rad of the wrist, about the object
    hand: float = Field(default=0.12, gt=0, le=0.5)  # rad of each finger joint
    limit: float = Field(default=4.0, gt=0, le=5)

    def scales(self, joints: int) -> np.ndarray:
        return np.repeat([self.shift, self.turn, self.hand], [3, 3, joints - 6])


class Feedback(Settings):
    """With this in a recipe, the network learns a residual on the scripted controller, over whole tasks."""

    # `paired` learns from the planned grasp alone, in quick replays. It has no curriculum, tracker, pushes or effort.
    learner: Literal["ppo", "paired"] = "ppo"
    authority: Authority = Authority()
    # Disturbances start at this share of their size, and are whole after this share of training.
    first_level: float = Field(default=0.5, ge=0, le=1)
    curriculum: float = Field(default=0.3, gt=0, le=1)
    tracking: Tracking = Tracking(delay=3, missing=0.2)  # each episode draws its delay and dropouts up to these
    push: NonNegativeFloat = 0.3  # of the object's weight, at most: a sideways shove about every third second
    force: NonNegativeFloat = 1.0  # what force costs at its limit; up to 60% of the limit it is free
    effort: NonNegativeFloat = 0.02  # what the mean squared action costs
    composed: int = Field(default=0, ge=0, le=20)  # whole tasks that are composed from each lift
