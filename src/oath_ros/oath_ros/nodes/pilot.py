"""The controller's process for `control:=external`, which is a node, since it asks a user's policy for each step."""

from functools import cache, partial

from oath_ros.fault import Fault
from oath_ros.feedback.controller_process import serve
from oath_ros.feedback.external_pilot import ExternalPilot
from oath_ros.nodes.policy_link import PolicyLink
from oath_ros.settings import HardwareSettings
from oath_sim.datasets.task_text import task_text
from oath_sim.formats.trajectory import Trajectory
from oath_sim.scene.cell import robot_of

_link = cache(PolicyLink)  # one node serves all trials


def _pilot(trajectory: Trajectory, settings: HardwareSettings, namespace: str) -> ExternalPilot:
    link, cell = _link(namespace, settings.feedback.policy_wait), trajectory.cell
    try:
        link.wait_for_policy()
        ask = partial(link.ask, task_text(trajectory.reference, cell), robot_of(cell).joint_names)
        return ExternalPilot(trajectory, ask)
    except Fault as fault:  # nothing has moved yet
        raise Fault("refused", f"control:=external needs a working policy, but {fault.detail}") from fault


def main() -> None:
    serve(_pilot)
