"""What `ur_robot_driver` says of its arm beside the joints. Other drivers, and mock hardware, say none of it."""

import math
import time
from dataclasses import replace
from typing import Any

from std_msgs.msg import Bool, Float64

from oath_ros.devices.realtime import Age
from oath_ros.devices.subscription import take_messages
from oath_ros.devices.ur import PAUSED, STOPPED, ArmState, Safety
from oath_ros.fault import Fault
from oath_ros.link import Link
from oath_ros.settings import ArmController

SPEED_SCALING = "speed_scaling_state_broadcaster/speed_scaling"  # `ur_robot_driver`'s topic
STATUS = "io_and_status_controller"  # its controller that publishes the arm's modes
_SCALING_STALE = 0.5  # seconds; its broadcaster may be set to a lower rate than the joints'
_LATCHED_WAIT = 2.0  # seconds in which what was published earlier reaches a new subscriber
_UNMENTIONED = {"running": False, "robot_mode": 0}  # the driver publishes only changes, and starts from these
_SAFETY_BITS = {  # for each `SafetyMode`; any other is a fault
    1: Safety.NORMAL,
    2: Safety.REDUCED,
    3: Safety.PROTECTIVE_STOP,
    5: Safety.SAFEGUARD_STOP,
    6: Safety.EMERGENCY_STOP,
    7: Safety.EMERGENCY_STOP,
    12: Safety.SAFEGUARD_STOP,  # in automatic mode
    13: Safety.SAFEGUARD_STOP,  # by the three-position enabling device
}


class UrStatus:
    def __init__(self, link: Link, settings: ArmController, controller: str, stale_after: float) -> None:
        """Unless `settings` name them, the topics are looked for beside `controller`, a full name."""
        self._link, self._settings, self._stale_after = link, settings, max(stale_after, _SCALING_STALE)
        beside = controller.rpartition("/")[0]
        status = settings.status or f"{beside}/{STATUS}"
        self._sources = {
            "percent": link.listen(Float64, settings.speed_scaling or f"{beside}/{SPEED_SCALING}"),
            "running": link.listen(Bool, f"{status}/robot_program_running", latched=True),
            **{name: link.listen(kind, f"{status}/{name}", latched=True) for name, kind in _mode_types().items()},
        }
        self._values: dict[str, Any] = {}
        self._count, self._age = 0, Age()

    def claim(self) -> None:
        """Wait for the status and a new speed scaling, if they are to be had."""
        link, scaling, running = self._link, self._sources["percent"].topic_name, self._sources["running"].topic_name
        if self._settings.status and not link.soon(lambda: link.publishers(running)):
            raise Fault("refused", f"nothing publishes {running}; check ros2_control.arm.status")
        seen = self._drain()
        if not (self._settings.speed_scaling or seen or link.publishers(scaling)):
            link.warn(f"Nothing publishes {scaling}, so the clock follows no slider.")
        elif not link.soon(lambda: self._drain() > seen):
            raise Fault("refused", f"no speed scaling comes on {scaling}; activate its broadcaster")
        self._await_status()
        self._age = Age()

    def describe(self, state: ArmState, *, streaming: bool) -> ArmState:
        if (count := self._drain()) and streaming and self._age.of(count) > self._stale_after:
            raise Fault("arm_stale", f"no new speed scaling from the arm for {self._stale_after * 1000:.0f} ms")
        return described(state, **self._values)

    def _await_status(self) -> None:
        """A status that has a publisher and was never published is still what the driver starts with."""
        names = [name for name in _UNMENTIONED if name in self._sources]
        due = {name for name in names if self._link.publishers(self._sources[name].topic_name)}
        deadline = time.monotonic() + _LATCHED_WAIT

        def heard() -> bool:
            self._drain()
            return due <= self._values.keys() or time.monotonic() > deadline

        self._link.soon(heard)
        self._values = {name: _UNMENTIONED[name] for name in due} | self._values

    def _drain(self) -> int:
        for name, source in self._sources.items():
            for message in take_messages(source):
                self._values[name] = message.mode if name.endswith("_mode") else message.data
                self._count += name == "percent"
        return self._count


def described(
    state: ArmState, percent: float = 100.0, running: bool = True, safety_mode: int = 1, robot_mode: int | None = None
) -> ArmState:
    """What has no publisher counts as healthy, as on mock hardware.

    The driver's scaling is the slider times the controller's factor. The slider cannot reach 0, so that means a pause.
    """
    scaling = percent / 100 if math.isfinite(percent) else 0.0
    return replace(
        state,
        slider=scaling if scaling > 0 else 1.0,
        scaling=scaling,
        runtime_state=STOPPED if not running else PAUSED if scaling <= 0 else state.runtime_state,
        safety_bits=_SAFETY_BITS.get(safety_mode, Safety.FAULT).value,
        robot_mode=state.robot_mode if robot_mode is None else robot_mode,
    )


def _mode_types() -> dict[str, Any]:
    """Their package comes with the driver. Without it, a stop still shows as a scaling of 0, but has no name."""
    try:
        from ur_dashboard_msgs.msg import RobotMode, SafetyMode
    except ImportError:
        return {}
    return {"safety_mode": SafetyMode, "robot_mode": RobotMode}
