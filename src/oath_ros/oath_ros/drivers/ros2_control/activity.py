"""Whether a controller is active. An inactive one subscribes to its commands all the same, and ignores them.

The controller manager says so once a second on `/diagnostics`. Its services would need `controller_manager_msgs`,
which only an installed ros2_control brings.
"""

from diagnostic_msgs.msg import DiagnosticArray

from oath_ros.devices.subscription import take_messages
from oath_ros.fault import Fault
from oath_ros.link import Link
from oath_ros.names import DIAGNOSTICS

_MANAGER = "/controller_manager"  # how the controller manager's node name ends
_REPORT = ": Controllers Activity"  # how the name of its diagnostic on the controllers ends


def check_active(link: Link, controllers: list[str]) -> None:
    """Wait for a new report on each of these, which are full names. Raises a `Fault` unless all are active."""
    if not any(node.endswith(_MANAGER) for node in link.publishers(DIAGNOSTICS)):
        link.warn(f"No controller_manager reports on {DIAGNOSTICS}, so {controllers[0]} may be inactive.")
        return
    reports = link.listen(DiagnosticArray, DIAGNOSTICS)
    heard: dict[str, list[str]] = {controller: [] for controller in controllers}

    def decided() -> bool:
        entries = (
            status for report in take_messages(reports) for status in report.status if status.name.endswith(_REPORT)
        )
        for value in (value for status in entries for value in status.values):
            for controller, states in heard.items():
                if value.key == f"{controller.rpartition('/')[2]}.state":
                    states.append(value.value)
        # A report does not give its manager's namespace, so a namesake in another gets no veto at its first word.
        return all("active" in states or len(states) > 1 for states in heard.values())

    try:
        link.soon(decided)
    finally:
        link.node.destroy_subscription(reports)
    for controller, states in heard.items():
        if not states:
            raise Fault("refused", f"no controller_manager says on {DIAGNOSTICS} that {controller} is active")
        if "active" not in states:
            advice = f"ros2 control switch_controllers --activate {controller.rpartition('/')[2]}"
            raise Fault(
                "refused",
                f"{controller} is {states[-1]}, so it would ignore its commands; run `{advice}`, with --deactivate "
                "for the controller that holds its joints now",
            )
