"""The scripted feedback: meet each object where it lies, steer it along its path, set it down softly, and grip."""

import numpy as np
from numpy.linalg import inv

from oath_sim.control.aim import MOST_CORRECTION, approach_correction, reexpressed, scaled_correction
from oath_sim.control.joint_targets import CorrectionFilter, arm_offset
from oath_sim.control.neighbours import Neighbours
from oath_sim.control.nominal import NominalTrajectory, SetPoint
from oath_sim.control.phase_clock import PACE, PhaseClock
from oath_sim.control.pose_filter import ENOUGH_POSES, ObjectPoseFilter
from oath_sim.control.regrasp import MOST_REGRASPS, can_let_go, deeper, has_failed
from oath_sim.control.rotations import difference, lengths, limited, moved
from oath_sim.robot.robot import HAND
from oath_sim.scene.settling import tilt_between
from oath_sim.signals import RATE, ramp
from oath_sim.verdict.between_objects import ON_TARGET

_CAREFUL_PACE = 0.4  # rows a step while the arm lags or the way is blocked
_FIRST_POSE_STEPS = 10  # steps that it waits for the tracker's first pose
_STALE = 10  # steps without a pose, after which it waits for none
_SETTLED = np.array([0.002, np.radians(1.5)])  # from the wanted correction
_AHEAD = 8  # rows by which the correction trails what is wanted
_NEAR_HORIZON = 6  # rows ahead at which the arm's present course is checked for collisions
_FAR_HORIZON = 16  # rows ahead at which the wanted correction is, in turn with that
_SLACK = np.radians([10, 2])  # of the object's turn that is left alone: on the way, and at the end of a carry
_SLIP = np.array([0.006, np.radians(6)])  # in the hand: the grip tightens from here, and is tight at twice as much
_DROPPED = np.array([0.06, np.radians(80)])  # likewise
_UPRIGHT = 15.0  # degrees within which an object that was let fall can be taken again
_BACK_OFF = 0.15  # the share of the correction that is given up at each check that finds a collision
_RECOVER = 0.02  # the share that is regained at each check that finds room
_RECOVER_ROOM = 0.003  # metres to spare that count as room


class ScriptedFeedback:
    """The feedback law: from the filtered object poses to a correction of the wrist, a grip and a pace."""

    def __init__(self, plan: NominalTrajectory, estimates: list[ObjectPoseFilter]) -> None:
        self._plan, self._estimates, self._neighbours = plan, estimates, Neighbours(plan, estimates)
        self.clock, self.wrist = PhaseClock(plan), CorrectionFilter()
        self._handled = plan.grasps[0].handled
        self.dropped = False  # the object has left the grasp
        self.misplaced = ""  # how another object keeps the task from going on
        self.tightness = 0.0  # from the firm grip to the tight one
        self._wanted, self._met, self._taken = np.zeros(6), np.zeros(6), np.eye(4)
        self._share, self._blocked, self._spare = 1.0, False, np.inf
        self._offset, self._far_offset = np.zeros((2, 6))
        self.regrasps, self._attempt = 0, 0  # in all, and of the grasp at hand
        self._deeper = np.zeros(3)  # the shift of this attempt

    @property
    def may_regrasp(self) -> bool:
        """It is going back for a regrasp, or would if the grasp failed now."""
        clock, estimate = self.clock, self.estimate
        again = self._attempt < MOST_REGRASPS and estimate.age < _STALE and clock.can_rewind
        seen = estimate.flange @ estimate.held.frame
        return clock.rewinding or (again and can_let_go(self._plan, clock.grasp, clock.row, seen))

    @property
    def leeway(self) -> float:
        """The share of the policy's move of the wrist that is played: none once the script steers, or lacks room."""
        return self._share * (1 - self._steering(self.clock.row))

    @property
    def estimate(self) -> ObjectPoseFilter:
        """That of the handled object."""
        return self._estimates[self._handled]

    def advance(self, behind: bool) -> SetPoint:
        """One step along the plan: a slow one if the arm is `behind` its targets."""
        estimate, clock, rows = self.estimate, self.clock, self.clock.grasp.rows
        seen, unsettled = estimate.age < np.inf, bool((self.wrist.lag(self._allowed()) > _SETTLED).any())
        if clock.row in (rows.start, rows.close) or clock.halted:
            looking = estimate.age < _STALE and (unsettled or estimate.resting.count < ENOUGH_POSES)
            wait = looking or (not seen and clock.steps < _FIRST_POSE_STEPS)
        else:
            wait = clock.row == rows.land and unsettled
        halted, grasp = clock.halted, clock.grasp
        clock.tick(1.0 if not seen else _CAREFUL_PACE if behind or self._blocked else PACE, wait)
        if clock.grasp is not grasp:
            self._attempt, self._deeper = 0, np.zeros(3)
        if clock.halted and not halted:  # the hand has let go
            estimate.forget()
        planned = self._plan.at(clock.row)
        if planned.handled != self._handled:
            self.wrist.restart(reexpressed(self.wrist.correction, planned.objects[self._handled], planned.object))
            self._handled = planned.handled
        if planned.handled == clock.grasp.handled:
            self._aim(planned)
        else:  # a turn about the last object would be a long shift at the next, so the transit gives it up
            self._wanted = self._met = np.zeros(6)
        return planned

    def correction(self, offset: np.ndarray) -> np.ndarray:
        """(6,) of the wrist, as far as the way ahead is clear. `offset` (6,) is the arm's last from the plan."""
        if self.clock.steps % 2 and (offset.any() or self._neighbours.seen.any()):
            self._look_ahead(offset)
        self._offset = offset
        return self.wrist.follow(self._allowed())

    def grip(self, planned: SetPoint) -> np.ndarray:
        """(H,) offsets of the fingers. Until a pose has come there are none, as in open loop."""
        if self.clock.rewinding:
            return (self._plan.command[self.clock.grasp.rows.close] - planned.command)[HAND]
        return (planned.firm + self.tightness * (planned.tight - planned.firm)) * (self.estimate.age < np.inf)

    def _aim(self, planned: SetPoint) -> None:
        plan, estimate, grasp, row = self._plan, self.estimate, self.clock.grasp, self.clock.row
        rows = grasp.rows
        self.misplaced = self.misplaced or self._neighbours.update(int(row), planned)
        first = next(each for each in plan.grasps if each.handled == grasp.handled)
        if grasp is first and row <= rows.lift and not estimate.calibrated:
            enough = estimate.resting.count >= 2 * ENOUGH_POSES or (row > rows.close and estimate.resting.sure)
            if enough and approach_correction(grasp.rest, estimate.resting.frame, planned.object) is not None:
                estimate.calibrate(grasp.rest[2, 3])
        if row <= rows.close or self.clock.rewinding:
            self.tightness = float(self._attempt > 0)
            if estimate.resting.sure:
                self._meet(planned)
        elif row <= rows.lift:  # the fingers move the object, and a wrist that followed it would push it further
            self._taken = estimate.held.frame if estimate.held.count else inv(planned.flange) @ planned.object
        elif row < rows.land and estimate.age == 0:  # from there on the table holds it, and it would not follow
            slip = lengths(difference(estimate.held.frame, self._taken))  # in the hand, since the lift
            self.tightness = max(self.tightness, min((slip / _SLIP).max() - 1, 1.0))
            if self.may_regrasp and has_failed(grasp, row, slip):
                self.regrasps, self._attempt, self.clock.rewinding = self.regrasps + 1, self._attempt + 1, True
                estimate.forget()
                self._deeper = deeper(plan, grasp, self._attempt)
            elif (slip > _DROPPED).any():
                self.dropped = True
            else:
                self._carry(row)

    def _meet(self, planned: SetPoint) -> None:
        """Move the grasp to where the object lies. One that has fallen over, or out of reach, is not taken again."""
        rest, seen = self.clock.grasp.rest, self.estimate.resting.frame
        met = approach_correction(rest, seen, planned.object, self._deeper)
        if met is not None:
            self._wanted = self._met = met
        if self._attempt and self.estimate.resting.count >= ENOUGH_POSES:
            self.dropped = met is None or tilt_between(seen, rest) > _UPRIGHT

    def _carry(self, row: float) -> None:
        """Steer the held object to its path, which follows the objects that it is meant for."""
        grasp, later = self.clock.grasp, min(row + _AHEAD, self.clock.grasp.rows.land)
        rows, ahead, target = grasp.rows, self._plan.at(later), self._neighbours.target(int(later))
        slack = float(np.interp(row, [rows.land - 2 * RATE, rows.land - RATE], _SLACK)) if target is None else _SLACK[1]
        goal = self._neighbours.goal(int(later), ahead)
        wanted = ahead.aim.carrying(goal, ahead.flange, self.estimate.held.frame, grasp.outline, slack)
        if wanted is not None:
            self._wanted = self._met + self._steering(row) * (reexpressed(wanted, goal, ahead.object) - self._met)
        if target is not None:
            short = lengths(self._wanted - limited(self._allowed(), MOST_CORRECTION))[0]
            if wanted is None or short > ON_TARGET:
                carried, other = (self._plan.labels[number] for number in (grasp.handled, target))
                self.misplaced = f"{carried} cannot be brought to {other} where that stands"

    def _steering(self, row: float) -> float:
        """From 0 to 1 in the first second of a carry."""
        rows = self.clock.grasp.rows
        return float(ramp(np.array(row), rows.lift + 6, min(rows.lift + RATE, (rows.lift + rows.land) // 2)))

    def _allowed(self) -> np.ndarray:
        return scaled_correction(self._wanted, self._share, self.clock.row > self.clock.grasp.rows.lift)

    def _look_ahead(self, offset: np.ndarray) -> None:
        """Give up some of the correction while it would hit something soon. The plan itself is clear."""
        plan, clock, rows = self._plan, self.clock, self.clock.grasp.rows
        far, correction = clock.steps % 4 == 1, self._allowed()
        row = min(clock.row + (_FAR_HORIZON if far else _NEAR_HORIZON), plan.last)
        # A neighbour that leaves the closed hand no room is seen at once, before the way there has grazed it.
        if clock.steps % 8 == 1 and self._neighbours.seen.any() and self._handled == clock.grasp.handled:
            row = max(row, rows.lift)
        ahead = plan.at(row, self._handled)
        if far:  # where the wanted correction leads
            for _ in range(2):
                offset = self._far_offset = arm_offset(plan, ahead, correction, self._far_offset)
        else:  # and where the arm is really going
            offset = offset + _NEAR_HORIZON * (offset - self._offset)
        obj = ahead.object
        if row <= rows.lift:
            obj = obj @ moved(np.eye(4), self._met)
        elif row <= rows.land and clock.row > rows.lift and self.estimate.held.sure:
            obj = obj @ moved(np.eye(4), correction) @ inv(obj) @ ahead.flange @ self.estimate.held.frame
        posture = ahead.command.copy()
        posture[HAND] = ahead.fingers
        corrected = posture + np.concatenate([offset, 0 * ahead.fingers])
        frames, carried = self._neighbours.frames(ahead), plan.targets.carried[int(clock.row)]
        frames[carried] = obj @ inv(ahead.object) @ frames[carried]
        postures = corrected, plan.poses(frames), posture, plan.poses(ahead.objects)
        spare = plan.guard.spare(*postures)
        ignored = ~self._neighbours.seen | plan.targets.carried[int(row)]
        # Far ahead, only a hand that is on its way to a known object keeps the correction that it has now.
        reaching = row <= rows.lift and self._handled == clock.grasp.handled and self.estimate.resting.sure
        if (reaching or not far) and (struck := plan.guard.struck(*postures, ignored)):
            self.misplaced = f"the hand would hit {struck} where that stands"
        self._blocked = spare < 0 < self._share
        change = -_BACK_OFF if spare < 0 else _RECOVER * (min(spare, self._spare) > _RECOVER_ROOM)
        self._share, self._spare = float(np.clip(self._share + change, 0, 1)), spare
