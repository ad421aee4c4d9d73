"""A Gymnasium environment for the task of a folder of episodes, in the verification world."""

from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from oath_sim.control.joint_targets import TargetLimiter
from oath_sim.datasets.features import Features, signed
from oath_sim.datasets.starts import Start, Starts
from oath_sim.datasets.task_text import task_text
from oath_sim.errors import InputError, OathError
from oath_sim.motion.limits import cell_limits
from oath_sim.physics.stepped_world import SteppedWorld
from oath_sim.retarget.move import quaternion_signs
from oath_sim.scene.cell import robot_of
from oath_sim.scene.touch import TouchSensor
from oath_sim.verdict.run_monitor import RunMonitor
from oath_sim.verdict.verification import Verifier

Observation = dict[str, np.ndarray]
_OPTIONS = ("episode", "disturbed")


class EpisodeEnvironment(gym.Env[Observation, np.ndarray]):
    """A step is a row of the data set. The reward is 1 at the step that ends a success, and otherwise 0."""

    start: Start  # since the last `reset`, as is
    world: SteppedWorld

    def __init__(self, episodes: str | Path, filmed: bool = False) -> None:
        """Features are named as in a data set that is `filmed`, or else as in one without videos."""
        self.starts = Starts(episodes)
        firsts = list(map(self.starts.trajectory, self.starts.firsts))
        self.cell, robot = firsts[0].cell, robot_of(firsts[0].cell)
        self._firsts = {each.reference.name: each for each in firsts}
        self._tasks = {name: task_text(each.reference, self.cell) for name, each in self._firsts.items()}
        self.task = next(iter(self._tasks.values()))  # in words: that of the last `reset`
        count = max(len(each.reference.objects) for each in firsts)
        self._features = Features(robot.joint_names, robot.hand.slots, count, filmed)
        self.action_space: gym.spaces.Box = gym.spaces.Box(*robot.joint_range.T.astype(np.float32))
        self.observation_space: Any = gym.spaces.Dict(
            {key: gym.spaces.Box(-np.inf, np.inf, (len(names),)) for key, names in self._features.names.items()}
        )
        self._running = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observation, dict]:
        """At a new start from the folder's ranges, or at that of the option `episode`. Either may be `disturbed`."""
        super().reset(seed=seed)
        self._running, self.start = False, self._chosen(options or {})
        start, reference = self.start, self.start.reference
        verifier, first = Verifier(reference, self.cell), self._firsts[reference.name].grasp.object_poses[0]
        self.world = SteppedWorld(verifier.model, start.world, start.joint_pos, reference.object_poses[0])
        self._limiter = TargetLimiter(cell_limits(self.cell), start.joint_pos)
        self._monitor = RunMonitor(verifier, self.world)
        self._touch = TouchSensor(verifier.model, robot_of(self.cell).hand, reference.handled)
        self._goals = signed(reference.object_poses, first)[-1]
        # MuJoCo's quaternions never jump, so the sign that each has at the start serves the whole run.
        self._signs = quaternion_signs(self.world.object_poses[0], first)
        self._running, self.task = True, self._tasks[reference.name]
        about = {"demonstration": reference.name, "task": self.task, "draw": dict(start.draw)}
        return self._observe(self.world.forces), about | {"max_steps": self._monitor.most_steps}

    def step(self, action: ArrayLike) -> tuple[Observation, float, bool, bool, dict]:
        """`action` holds the joints' targets for the next row. A run is truncated if it fails for lack of time."""
        if not self._running:
            raise OathError("the environment needs a reset before its first step, and after its last")
        self.world.advance(self._limiter.next(self._checked(action)))
        observation = self._observe(forces := self.world.forces)
        decided = self._monitor.decided(forces)
        if not (decided or self._monitor.out_of_time):
            return observation, 0.0, False, False, {"is_success": False, "cause": "", "reason": ""}
        self._running = False
        while not self._limiter.still:
            self.world.advance(self._limiter.brake())
        if failure := self._monitor.failure():
            info = {"is_success": False, "cause": failure.cause, "reason": failure.reason}
            return observation, 0.0, decided, not decided, info
        return observation, 1.0, True, False, {"is_success": True, "cause": "", "reason": ""}

    def _chosen(self, options: dict[str, Any]) -> Start:
        for name in (name for name in options if name not in _OPTIONS):
            raise InputError("options", f"'{name}' is unknown; there are {' and '.join(_OPTIONS)}")
        index, disturbed = options.get("episode"), bool(options.get("disturbed"))
        if index is None:
            return self.starts.drawn(self.np_random, disturbed)
        if not (isinstance(index, int | np.integer) and 0 <= index < self.starts.episodes):
            raise InputError("episode", f"{index!r} is not a whole number from 0 to {self.starts.episodes - 1}")
        return self.starts.of_episode(int(index), self.np_random, disturbed)

    def _checked(self, action: ArrayLike) -> np.ndarray:
        joints = self._features.joints
        try:
            targets = np.asarray(action, dtype=float)
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError("action", f"must be {len(joints)} numbers ({error})") from error
        if targets.shape != (len(joints),):
            raise InputError("action", f"has the shape {targets.shape}, but the robot has {len(joints)} joints")
        if not (finite := np.isfinite(targets)).all():
            raise InputError("action", f"is {targets[finite.argmin()]} for {joints[finite.argmin()]}")
        return targets

    def _observe(self, forces: np.ndarray) -> Observation:
        joint_pos, poses = self.world.joint_pos[-1], self.world.object_poses[-1]
        return self._features.values(joint_pos, self._signs * poses, self._goals, self._touch(joint_pos, poses), forces)
