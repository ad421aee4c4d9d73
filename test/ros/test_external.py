"""`control:=external` on emulated hardware, with the manual's own node."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import yaml

from oath_msgs.msg import PlayerClock, SafetyState
from oath_ros import names
from oath_ros.nodes.runtime import profile
from oath_sim.formats.trial import read_trial
from oath_sim.view.report.trial_page import trial_page

MANUAL = (Path(__file__).parents[2] / "docs" / "environment.md").read_text(encoding="utf-8")
NODE = re.search(r"## On the robot\n.*?```python\n(.*?)```", MANUAL, re.DOTALL)[1]
POLICY = """
import oath_sim

class Policy:
    command = oath_sim.load_trajectory({!r}).grasp.command

    def reset(self):
        self.row = 0

    def __call__(self, observation):
        assert observation["observation.environment_state"].shape == (14,) and "can" in observation["task"]
        self.row += 1
        return self.command[min(self.row, len(self.command) - 1)]
"""


@contextmanager
def policy_node(graph, folder, trajectory_file):
    (folder / "my_policy.py").write_text(POLICY.format(str(trajectory_file)))
    (folder / "node.py").write_text(NODE)
    environment = graph.environment | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    with subprocess.Popen([sys.executable, "node.py"], cwd=folder, env=environment) as node:
        try:
            yield node
        finally:
            node.kill()


def test_a_users_node_does_a_confirmed_trial_and_its_silence_is_a_latched_stop(launch, trajectory_file, tmp_path):
    words = f"trajectory:={trajectory_file}", f"record:={tmp_path}", "trials:=2", "keep_running:=true"
    graph = launch(*words, "hardware:=emulated", "control:=external")
    states = graph.listen(SafetyState, names.SAFETY, profile(names.SAFETY))
    with policy_node(graph, tmp_path, trajectory_file) as node:
        for trial in ("trial_0001", "trial_0002"):
            graph.until(lambda: states and states[-1].state == "waiting" and "your policy drives" in states[-1].detail)
            graph.until(lambda: graph.call(names.CONFIRM).success)
            graph.until((tmp_path / trial).exists)
            graph.until(lambda: states[-1].state == "moving")
            clock = graph.listen(PlayerClock, names.CLOCK, 1)
        graph.until(lambda: clock)
        node.send_signal(signal.SIGSTOP)
        graph.until(lambda: states[-1].state == "stopped")
    assert states[-1].cause == "policy_late"
    trial = read_trial(tmp_path / "trial_0001")
    assert trial.outcome["success"], graph.output
    assert trial.feedback.external and not trial.disturbed and "by a policy" in trial_page(trial).about


def test_without_a_node_nothing_moves(launch, trajectory_file, tmp_path, patient_config):
    settings = yaml.safe_load(patient_config.read_text())
    settings["feedback"]["policy_wait"] = 0.5
    (config := tmp_path / "hardware.yaml").write_text(yaml.safe_dump(settings))
    words = f"trajectory:={trajectory_file}", f"hardware_config:={config}", f"record:={tmp_path}", "confirm:=false"
    graph = launch(*words, "hardware:=emulated", "control:=external")
    assert graph.finish() == 1 and "(refused)" in graph.output and "no node subscribes to" in graph.output
    assert not len(read_trial(tmp_path / "trial_0001").commanded.times)
