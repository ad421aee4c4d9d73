"""An LRU cache of solved tasks. Each is solved once, at its own placement, and from then on only moved."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from oath_ros.serving.clip import Clip
from oath_sim.demos.demonstration import load_demonstration
from oath_sim.demos.example_tasks import TASKS
from oath_sim.demos.examples import EXAMPLES
from oath_sim.errors import InputError
from oath_sim.files import ArrayFile, readable
from oath_sim.fingerprints import fingerprint
from oath_sim.formats.trajectory import Trajectory
from oath_sim.formats.trajectory_file import load_trajectory
from oath_sim.motion.placement.given_poses import Measured, numbered_poses
from oath_sim.retarget.first_success import check_same_objects, first_success
from oath_sim.retarget.move import move_trajectory
from oath_sim.retarget.options import Options
from oath_sim.retarget.pipeline import retarget
from oath_sim.retarget.solution import Progress
from oath_sim.scene.cell import Cell
from oath_sim.scene.objects.folder import mesh_path
from oath_sim.scene.objects.mass_table import table_path

CAPACITY = 32  # tasks; the one that was asked for longest ago goes first


@dataclass(frozen=True, eq=False)
class Solved:
    trajectory: Trajectory  # which may have failed
    reused: bool  # it had been solved before


class _Task(NamedTuple):
    source: Clip | Trajectory
    name: str
    object_names: list[str]
    digest: str = ""  # of a clip


class TaskCache:
    def __init__(self, cell: Cell | None) -> None:
        """Without a `cell`, demonstrations are solved in the default one, and a trajectory stays in its own."""
        self._cell = cell
        self._lock = threading.Lock()  # goals may be solved side by side
        self._solved: OrderedDict[str, Trajectory] = OrderedDict()

    def solve(
        self,
        sources: Sequence[Clip | Trajectory],
        start: Measured,
        goal: np.ndarray | None,
        options: Options,
        progress: Progress,
    ) -> Solved:
        """The first of `sources` that succeeds from the poses `start` to `goal`, or else the first that failed.

        A file that cannot be read is refused before any is solved. A pose that fits none raises an `OathError`.
        """
        tasks, reused = [_opened(source, options) for source in sources], list[Trajectory]()
        check_same_objects([task.object_names for task in tasks], "demos")
        if tasks[0].object_names:
            numbered_poses(start, tasks[0].object_names)  # a wrong name is refused without a solution
        posed = bool(start) or goal is not None

        def solved(clip: Clip, options: Options, **poses: Any) -> Trajectory:
            with clip.files() as (demo, objects, keywords):
                return retarget(demo, objects, self._cell, options, progress=progress, **keywords, **poses)

        def attempt(task: _Task) -> Trajectory:
            source, known = task.source, True
            if isinstance(source, Trajectory):
                trajectory = source
            else:
                known = (cached := self._solved.get(task.digest)) is not None
                trajectory = cached or solved(source, replace(options, draws=0) if posed else options)
                self._keep(task.digest, trajectory)
            if posed:
                if isinstance(source, Clip) and not trajectory.success:
                    # There is no grasp to reuse, but this pose may have one.
                    return solved(source, options, object_pose=start, goal_pose=goal)
                trajectory = move_trajectory(
                    trajectory, start, goal_pose=goal, cell=self._cell, options=options, progress=progress
                )
            if known:
                reused.append(trajectory)
            return trajectory

        chosen = first_success(tasks, attempt, lambda task: task.name)
        return Solved(chosen, chosen in reused)

    def _keep(self, digest: str, trajectory: Trajectory) -> None:
        with self._lock:
            self._solved[digest] = trajectory
            self._solved.move_to_end(digest)
            if len(self._solved) > CAPACITY:
                self._solved.popitem(last=False)


def object_names(source: Clip | Trajectory) -> list[str]:
    """Empty for an example that does not exist."""
    return _opened(source, Options()).object_names


def _opened(source: Clip | Trajectory, options: Options) -> _Task:
    """A clip's digest is of what its files hold now, so one that was recorded anew under its name is solved anew."""
    if isinstance(source, Trajectory):
        return _Task(source, source.reference.name, [obj.name for obj in source.reference.objects])
    how = source.mass, source.friction, options.method, options.seed, options.policy, options.grasp, options.budget
    if not (demo := source.demo):
        return _Task(source, source.example, _example_objects(source.example), fingerprint(source.example, how))
    if "command" in ArrayFile(demo):
        if source.mirror or source.mass or source.friction:
            raise InputError(demo, "is solved already, so mirror, mass and friction do not apply to it")
        return _opened(load_trajectory(demo), options)
    meshes = [mesh_path(source.folder, name) for name in load_demonstration(demo).object_names]
    digest = fingerprint(demo.name, demo, *meshes, table_path(source.folder), source.mirror, how)
    return _Task(source, str(demo), [readable(mesh.stem) for mesh in meshes], digest)


def _example_objects(example: str) -> list[str]:
    known = {lift.name: [lift.name] for lift in EXAMPLES}
    known |= {task.name: [task.lift, *(name for name, _ in task.beside)] for task in TASKS}
    return known.get(example, [])
