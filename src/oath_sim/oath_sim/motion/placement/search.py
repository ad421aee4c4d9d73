"""The search for a spot on the table and a branch of the arm from which it can follow a task, coarse to fine."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.spatial.transform import Rotation

from oath_sim.errors import OutOfReach
from oath_sim.geometry import apply, inverse, to_transform, transform
from oath_sim.motion.flange_path import OTHER_BRANCH, FlangePath, IkSolution
from oath_sim.motion.grasp_plan import GraspPlan, Task
from oath_sim.motion.inverse_kinematics import BRANCHES, USUAL_BRANCHES, branches_of
from oath_sim.motion.joint_paths import AWKWARD
from oath_sim.motion.routes import Route, Router
from oath_sim.robot.arm import Arm
from oath_sim.scene.cell import Cell, Placement, robot_of
from oath_sim.scene.obstacles.ledges import SAME_HEIGHT, Ledge, ledges_of

NEAR = (0.55, 0.67, 0.8, 0.92)  # distances that are tried first, in units of the arm's reach
ALL = (0.3, 0.42, 0.55, 0.67, 0.8, 0.92, 1.04, 1.16)
BEARINGS = (30, -30, 60, -60, 90, -90, 120, -120, 150, -150, 180)  # degrees round the base, to get away from obstacles
_YAWS = np.arange(-180.0, 180.0, 15.0)
_SAMPLES = 16  # around each leader
_REFINEMENTS = 3  # rounds of random spots around the best so far
_LEADERS = 8  # how many those are
_TRIES = 24  # spots in each round that are followed point by point
_TRIES_ASIDE = 8  # and on each other bearing
_BARRED = 10**6  # the faults of a branch that is not to be taken: more than any path has points


def spot_grid(arm: Arm, asked: Placement | None, distances: tuple[float, ...]) -> np.ndarray:
    """(S, 3) ahead of the arm at zero pan, or where it is `asked`. But for obstacles, every bearing is the same."""
    places = [(round(-share * arm.reach, 2), round(-arm.offset, 2)) for share in distances]
    yaws = _YAWS if not asked or asked.yaw is None else [asked.yaw]
    return np.array([(*place, yaw) for place in ([(asked.x, asked.y)] if asked else places) for yaw in yaws])


def spots_around(
    arm: Arm, asked: Placement | None, leaders: np.ndarray, random: np.random.Generator, scale: float
) -> np.ndarray:
    spread = scale * np.array([0 if asked else 0.08 * arm.reach, 0, 12])
    centres = np.repeat(leaders, _SAMPLES, axis=0)
    return np.round(centres + spread * random.uniform(-1, 1, centres.shape), 3)


def swung_spots(spots: np.ndarray, bearing: float) -> np.ndarray:
    """The same placements for an arm that has turned on its base by so many degrees."""
    places = Rotation.from_euler("z", bearing, degrees=True).apply(spots * [1, 1, 0])[:, :2]
    return np.column_stack([places.round(3), (spots[:, 2] + bearing + 180) % 360 - 180])


def spot_frames(cell: Cell, spots: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """(S, 4, 4) from the task's frame to the base frame, that put its point `origin` (3,) over each spot."""
    turns = Rotation.from_euler("z", spots[:, 2:], degrees=True)
    shifts = (spots - turns.apply(origin)) * [1, 1, 0]
    return to_transform(cell.calibration.table) @ transform(turns.as_matrix(), shifts)


@dataclass(frozen=True, eq=False)
class ArmConfiguration:
    """Which of the arm's solutions a task takes."""

    branches: list[int]  # of `BRANCHES`, for each grasp
    start: np.ndarray  # (6,) rad; of the first row's whole turns, it takes the nearest to these
    bound: bool = False  # as one of many alike: no other will do, where the arm would leave an awkward one


@dataclass(frozen=True, eq=False)
class Spot:
    """Where a task lies on the table, and the arm's route through it there."""

    yaw: float  # degrees by which the task is turned
    frame: np.ndarray  # (4, 4) takes the task's frame into the base frame
    route: Route


class PlacementSearch:
    """A coarse-to-fine search over x, y, yaw and the branches of the inverse kinematics."""

    def __init__(
        self, task: Task, cell: Cell, asked: Placement | None, router: Router, configuration: ArmConfiguration | None
    ) -> None:
        """What is `asked` narrows the search, to one spot if it has a yaw."""
        self.task, self._cell, self._router, self._configuration = task, cell, router, configuration
        self._arm, self._paths = (
            robot_of(cell).arm,
            [FlangePath(task, index, cell) for index in range(len(task.grasps))],
        )
        self.fixed = bool(asked and asked.yaw is not None)
        self._landings = np.array([_footing(task, plan) for plan in task.grasps if plan.on_obstacle])
        self._ledges = ledges_of(cell) if len(self._landings) else []
        # A placement is of the mesh's origin. Our own spots are of the centre of mass, wherever that origin is.
        self._asked, self._origin = asked, task.starts[0, :3, 3] if asked else self._paths[0].centres[0]
        if self._ledges and not asked:
            ledge = min(self._ledges, key=lambda each: _unsuitability(each, self._landings[0], self._arm))
            self._asked, self._origin = Placement(x=ledge.middle[0], y=ledge.middle[1]), self._landings[0]

    @property
    def missed(self) -> np.ndarray:
        """(grasps,) how many of a few points the arm cannot take at the most promising spot."""
        _, faults, costs = self._ranking
        return faults[_order(faults, costs)[0]].min(axis=1)

    def check_span(self) -> None:
        """Raises `OutOfReach` for a task that no grasp would bring within the arm's reach."""
        arm, centres = self._arm, np.concatenate([path.centres for path in self._paths])
        wrist = np.linalg.norm(arm.origins[-2:, :3, 3], axis=1).sum()
        from_shoulder = apply(self._frames(spot_grid(arm, self._asked, ALL)), centres) - arm.origins[0, :3, 3]
        least = np.linalg.norm(from_shoulder, axis=2).max(axis=1).min()
        if least > arm.reach + wrist + max(np.linalg.norm(path.grip) for path in self._paths):
            raise OutOfReach(f"the object goes {least:.2f} m from the arm's shoulder")
        if not self._supported(self._frames(spot_grid(arm, self._asked, ALL))).any():
            raise OutOfReach("no obstacle stands where the object is set down")

    def exact(self) -> Spot | None:
        """Near spots on the usual branches first; then all spots and branches; then random spots around the best."""
        if not self.fixed:
            spots = spot_grid(self._arm, self._asked, NEAR)
            faults, costs = self._costs(spots, USUAL_BRANCHES)
            costs[costs >= costs.min() + AWKWARD / 2] = np.inf
            if spot := self._first_exact(spots, faults, costs, fussy=True):
                return spot
        random, rounds = np.random.default_rng(0), 0 if self.fixed else _REFINEMENTS
        for turn in range(rounds + 1):
            spots, faults, costs = self._ranking
            if spot := self._first_exact(spots, faults, costs, aside=not turn):
                return spot
            if turn < rounds:
                more = spots_around(self._arm, self._asked, spots[_order(faults, costs)[:_LEADERS]], random, 0.5**turn)
                joined = zip(self._ranking, (more, *self._costs(more, len(BRANCHES))), strict=True)
                self._ranking = tuple(np.concatenate(each) for each in joined)
        return None

    def bent(self) -> Spot | None:
        """By damped inverse kinematics, at the spots that came nearest in `exact`."""
        (spots, faults, costs), met = self._ranking, self._router.met
        order = _order(faults, costs)[:_TRIES]
        for some in self._bearings(spots[order], aside=not met):
            before = len(met)
            if spot := self._first_bent(some, faults[order[: len(some)]]):
                return spot
            if len(met) == before:  # the arm cannot follow at all, so no bearing helps
                break
        return None

    @cached_property
    def _ranking(self) -> tuple[np.ndarray, ...]:
        """The spots so far, with their `_costs`."""
        spots = spot_grid(self._arm, self._asked, ALL)
        return spots, *self._costs(spots, len(BRANCHES))

    def _frames(self, spots: np.ndarray) -> np.ndarray:
        return spot_frames(self._cell, spots, self._origin)

    def _supported(self, frames: np.ndarray) -> np.ndarray:
        """(S,) bool: every set-down that needs an obstacle has one."""
        if not len(self._landings):
            return np.ones(len(frames), dtype=bool)
        points = apply(inverse(to_transform(self._cell.calibration.table)) @ frames, self._landings)
        return np.any([np.zeros(points.shape[:2]), *(each.lies_under(points) for each in self._ledges)], axis=0).all(
            axis=1
        )

    def _costs(self, spots: np.ndarray, branches: int) -> tuple[np.ndarray, np.ndarray]:
        """(spots, grasps, branches) each: the points that the arm cannot take, and the cost."""
        frames = self._frames(spots)
        faults, costs = np.array([path.costs(frames, branches) for path in self._paths]).transpose(1, 2, 0, 3)
        costs[~self._supported(frames)] = np.inf
        if configuration := self._configuration:
            kept = np.eye(len(BRANCHES), dtype=bool)[configuration.branches, :branches]
            costs[:, kept] -= AWKWARD / 2
            if configuration.bound:
                faults[:, ~kept], costs[:, ~kept] = _BARRED, np.inf
        return faults, costs

    def _first_exact(
        self, spots: np.ndarray, faults: np.ndarray, costs: np.ndarray, fussy: bool = False, aside: bool = True
    ) -> Spot | None:
        """Those that fail get infinite `costs`, so that they are not tried again."""
        order = [index for index in _order(faults, costs) if np.isfinite(costs[index].min(axis=1)).all()][:_TRIES]
        for some in self._bearings(spots[order], aside):
            for spot, frame, index in zip(some, self._frames(some), order, strict=False):
                solutions = [path.exact(frame, own, fussy) for path, own in zip(self._paths, costs[index], strict=True)]
                if found := self._joined(spot, frame, solutions):
                    return found
        costs[order] = np.inf
        return None

    def _first_bent(self, spots: np.ndarray, faults: np.ndarray) -> Spot | None:
        frames, each = self._frames(spots), []
        for index, path in enumerate(self._paths):
            each.append(path.bent(frames, faults[:, index]))
            if not any(each[-1]):
                return None
        attempts = (
            self._joined(spot, frame, solutions)
            for spot, frame, *solutions in zip(spots, frames, *each, strict=True)
            if all(solutions) and self._supported(frame[None])[0]
        )
        return next(filter(None, attempts), None)

    def _bearings(self, spots: np.ndarray, aside: bool) -> Iterator[np.ndarray]:
        """`spots` and, if an obstacle was in the way of those, the first few of them ever further round the base."""
        if len(spots):
            yield spots
            if aside and not self._asked and any(each.gap.obstacle for each in self._router.met):
                yield from (swung_spots(spots[:_TRIES_ASIDE], bearing) for bearing in BEARINGS)

    def _joined(self, spot: np.ndarray, frame: np.ndarray, solutions: Sequence[Iterable[IkSolution]]) -> Spot | None:
        configuration = self._configuration
        if configuration and configuration.bound:
            solutions = [filter(partial(self._on_branch, index), own) for index, own in enumerate(solutions)]
        route = self._router.joined(self._paths, frame, solutions, configuration.start if configuration else None)
        return Spot(float(spot[2]), frame, route) if route else None

    def _on_branch(self, index: int, solution: IkSolution) -> bool:
        """At the lift, since a bent solution may slip through a singularity."""
        assert self._configuration
        lift = self.task.grasps[index].end_of("squeeze")
        return branches_of(self._arm, solution.angles[[lift]]) == [self._configuration.branches[index]]


def _footing(task: Task, plan: GraspPlan) -> np.ndarray:
    """(3,) under the centre of mass at its set-down, as high as the object's lowest point."""
    obj, landing = task.object_of(plan), plan.path.objects[-1]
    return np.r_[obj.centres(landing)[:2], obj.lowest(landing)]


def _unsuitability(ledge: Ledge, footing: np.ndarray, arm: Arm) -> tuple[bool, float]:
    return abs(ledge.height - footing[2]) > SAME_HEIGHT, abs(np.linalg.norm(ledge.middle) - NEAR[1] * arm.reach)


def _order(faults: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The spots with the fewest points that the arm cannot take, and among those the cheapest, first."""
    total = np.minimum(costs.sum(axis=1).min(axis=1), costs.min(axis=2).sum(axis=1) + OTHER_BRANCH)
    return np.lexsort((total, faults.min(axis=2).sum(axis=1)))
