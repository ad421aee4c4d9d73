"""One trial after another: pre-flight, confirmation, the stream, and the latch that a stop leaves behind."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from oath_ros.devices.realtime import schedule_thread
from oath_ros.devices.state import RobotState
from oath_ros.devices.ur import check_arm
from oath_ros.fault import Fault
from oath_ros.feedback.pose_gate import PoseSource
from oath_ros.playback.admission import Admission
from oath_ros.playback.confirmation import Confirmation, moves_objects, prompt
from oath_ros.playback.object_guard import ObjectGuard
from oath_ros.playback.object_tracking import ObjectTracking
from oath_ros.playback.observed import Observed
from oath_ros.playback.outcome import Outcome, judge
from oath_ros.playback.player import Player
from oath_ros.playback.stream import Sample
from oath_ros.safety.approach import plan_approach
from oath_ros.safety.foresight import Foresight
from oath_ros.safety.trial_plan import TrialPlan, plan_trial
from oath_ros.settings import Control, Hardware, HardwareSettings
from oath_sim.errors import InputError
from oath_sim.formats.trajectory import Trajectory
from oath_sim.scene.cell import Cell, robot_of

IDLE = "idle"  # the states of `SafetyState`
WAITING = "waiting"
MOVING = "moving"
STOPPED = "stopped"
_REFUSALS = ("refused", "recorder_failed")  # nothing has moved and nothing is wrong with the robot, so no latch
_POSES_PRIORITY = 5  # behind the controller; at an ordinary one, a busy machine keeps the poses from the player


def _ignore(*_: object) -> None:
    pass


@dataclass(frozen=True)
class Listener:
    """Called in the thread that runs the trial."""

    waiting: Callable[[RobotState], None] = _ignore  # about ten times a second until the operator confirms
    starting: Callable[[Trajectory], None] = _ignore  # as pre-flight replayed it; a `Fault` calls the trial off
    sample: Callable[[Sample], None] = _ignore


class Trials:
    """`confirm`, `stop` and `reset` may be called from any thread."""

    def __init__(
        self,
        hardware: Hardware,
        cell: Cell | None,
        settings: HardwareSettings,
        confirm: bool,
        tracker: PoseSource | None = None,
        namespace: str = "/",
        control: Control = "feedback",
    ) -> None:
        """Without a `cell`, simulation takes each trajectory's own, and other hardware the default.

        A `tracker` guards and judges trials; without one, `control` is open loop. `namespace` is the ROS one.
        """
        if hardware not in ("sim", "emulated") and not confirm:
            raise InputError("confirm", "false is refused for real hardware")
        self.hardware, self._cell, self.settings = hardware, cell, settings
        self._must_confirm = confirm and hardware != "sim"
        self.player, self._namespace = Player(namespace), namespace
        self.fault: Fault | None = None
        self._sight = ObjectTracking(settings, tracker, hardware == "sim") if tracker else None
        self._control: Control = control if tracker else "open_loop"
        self._feedback = self._control != "open_loop"
        self._idle_cell = cell or Cell()
        self.joint_names = robot_of(self._idle_cell).joint_names  # in simulation, those of the last trial's robot
        self._admission, self._confirmation = Admission(hardware, settings, self._feedback), Confirmation()
        self._busy, self._lock = threading.Lock(), threading.Lock()
        self._talking = threading.Lock()  # to the player; a trial waits for it, where `_busy` would refuse it
        self._stops, self._moving, self._displaced = 0, False, False

    @property
    def status(self) -> tuple[str, str, str]:
        """The state, and the cause and detail of a stop or the question to the operator."""
        if fault := self.fault:
            return STOPPED, fault.cause, fault.detail
        question = self._confirmation.question
        return WAITING if question else MOVING if self._moving else IDLE, "", question

    def cell_for(self, trajectory: Trajectory) -> Cell:
        return self._cell or (trajectory.cell if self.hardware == "sim" else Cell())

    def run(self, trajectory: Trajectory, speed: float, put_back: bool, listener: Listener) -> Outcome:
        if not self._busy.acquire(blocking=False):
            return Outcome(False, "refused", "another trial is running")
        try:
            if self.fault:
                return Outcome(False, "refused", f"a stop is latched until reset: {self.fault}")
            cell = self.cell_for(trajectory)
            if self.hardware == "sim":  # nothing is harmed by ending with the object in the hand
                put_back = put_back and bool(trajectory.put_back and trajectory.put_back.verdict.success)
            trajectory, foresight = self._admission.admit(trajectory, cell, speed, put_back)
            with self._talking:
                return self._run(trajectory, foresight, cell, speed, put_back, listener)
        except Fault as fault:
            if fault.cause not in _REFUSALS:
                self.stop(fault)
            first = self.fault or fault
            return Outcome(False, first.cause, first.detail)
        except BaseException as error:
            self.stop(Fault("internal_error", f"the bridge failed: {error!r}"))
            raise
        finally:
            if self.fault:  # the hand takes one connection, and `oath-release` may need it
                with self._talking:
                    self.player.disconnect()
            self._moving = False
            self._busy.release()

    def watch(self, seen: Callable[[RobotState], None]) -> None:
        """Look at the robot between trials, connecting if need be. A `Fault` that this raises is not latched."""
        if not self._talking.acquire(blocking=False):
            return
        try:
            if self.fault:
                self.player.disconnect()
            else:
                seen(self.player.connect(self.hardware, self._idle_cell, self.settings))
        except Fault:
            self._disconnect()
            raise
        finally:
            self._talking.release()

    def confirm(self) -> bool:
        """Only a question that has been asked can be answered."""
        with self._lock:
            if asked := self.status[0] == WAITING:
                self._confirmation.answer()
            return asked

    def stop(self, fault: Fault) -> None:
        with self._lock:
            self.fault, self._stops = self.fault or fault, self._stops + 1
            self.player.stop(fault)

    def reset(self) -> bool:
        """Clear the latch and start afresh with new connections. The devices' own stops are the operator's to clear."""
        if not self._busy.acquire(blocking=False):
            return False
        try:
            stops = self._stops
            with self._talking:
                if self.fault:
                    self._disconnect()
            with self._lock:
                if self._stops == stops:  # a stop that came meanwhile stays latched
                    self.fault = None
            return True
        finally:
            self._busy.release()

    def close(self) -> None:
        self.stop(Fault("interrupted", "the bridge is shutting down"))
        # A stream ends by itself now, but a player that is still connecting may wait for a long time.
        if self._talking.acquire(timeout=15 if self._moving else 2):
            self.player.close()
            self._talking.release()
        else:
            self.player.kill()

    def _run(
        self, trajectory: Trajectory, foresight: Foresight, cell: Cell, speed: float, put_back: bool, listener: Listener
    ) -> Outcome:
        def plan_from(state: RobotState, scene: Trajectory = trajectory) -> TrialPlan:
            self._check_latch()
            check_arm(state.arm, streaming=False)
            approach = plan_approach(state.position, scene, put_back, self.settings.approach, self.settings.limits)
            # Until it is measured, what is known of it is that the arm's servo trails by its lookahead.
            latency = 0.0 if self.hardware == "sim" else cell.calibration.latency or self.settings.arm.lookahead
            return plan_trial(trajectory, approach, speed, put_back, latency, foresight)

        def look() -> RobotState:
            self._check_latch()
            return self.player.look()

        def ask(state: RobotState) -> str:
            return prompt(trajectory, plan_from(state), state, self._displaced, self._control)

        self._check_latch()
        state = self.player.stage(self.hardware, cell, self.settings, trajectory)
        self.joint_names = robot_of(cell).joint_names
        if self._must_confirm:
            state = self._confirmation.wait(state, ask, look, listener.waiting)
        sight, feedback = self._sight, self._feedback
        plan = plan_from(state, sight.find(trajectory, look, self._control) if sight and feedback else trajectory)
        listener.starting(trajectory)
        if sight and not feedback:
            sight.overhear(trajectory)
        with self._lock:  # a stop comes either before the start, or after it in the player's pipe
            self._check_latch()
            self._moving = True
            self.player.start(plan, self._control)
        observed, guard = Observed(), ObjectGuard(trajectory, plan, feedback)

        def sampled(sample: Sample) -> None:
            try:
                if sight and (sightings := guard.check(sample, sight.poll(sample))) and feedback:
                    self.player.see(sightings)
            except Fault as fault:
                self.stop(fault)
            observed.add(sample)
            listener.sample(sample)

        if feedback:
            schedule_thread(_POSES_PRIORITY)
        try:
            run = self.player.follow(sampled)
        finally:
            if feedback:
                schedule_thread(0)
        run.fault = run.fault or guard.fault  # one that came as the stream ended
        self._displaced = not run.fault and moves_objects(trajectory, put_back)
        if run.fault and run.fault.cause not in _REFUSALS:
            self.stop(run.fault)
        return judge(run, observed, trajectory, plan, guard.seen)

    def _check_latch(self) -> None:
        if self.fault:
            raise self.fault

    def _disconnect(self) -> None:
        if not self.player.disconnect():
            self.player.close()
            self.player = Player(self._namespace)
