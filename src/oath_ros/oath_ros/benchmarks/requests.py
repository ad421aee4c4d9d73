"""Many requests to one server, each at another pose: missing messages, memory, and processes left behind."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
import yaml
from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionClient
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from oath_msgs.action import Perform
from oath_ros import names
from oath_ros.benchmarks.bench import positive
from oath_ros.benchmarks.processes import command_of, resident_mebibytes, session_members
from oath_ros.devices.subscription import take_messages
from oath_ros.messages.plain import header, pose_message
from oath_ros.middleware import prepare_middleware
from oath_ros.process import Process
from oath_ros.start import exit_with
from oath_sim.errors import OathError
from oath_sim.formats.trajectory_file import load_trajectory
from oath_sim.geometry import to_pose, to_transform, transform

_SHIFT = 0.05  # metres either way from the task's own placement
_TURN = 20.0  # degrees either way from it
_WITNESS = 5000  # messages
_PATIENCE = 600.0  # seconds


class Client:
    """It counts the targets that it hears, as a witness beside the bridge's own count and the logger's."""

    def __init__(self) -> None:
        prepare_middleware()
        rclpy.init(args=[], signal_handler_options=rclpy.SignalHandlerOptions.NO)
        self._node, self.heard = rclpy.create_node("benchmark"), 0
        self._witness, topic = rclpy.create_node("witness"), names.JOINT_COMMANDS  # its queue holds a whole trial
        self._targets = self._witness.create_subscription(JointState, topic, lambda _: None, _WITNESS, raw=True)
        self._perform = ActionClient(self._node, Perform, names.PERFORM)
        self._reset = self._node.create_client(Trigger, names.RESET)

    def wait(self, launch: subprocess.Popen) -> None:
        while not self._perform.wait_for_server(1.0):
            if launch.poll() is not None:
                raise OathError(f"the launch ended with status {launch.returncode}")

    def ask(self, goal: Perform.Goal) -> Perform.Result:
        result = self._answer(self._answer(self._perform.send_goal_async(goal)).get_result_async()).result
        self._answer(self._reset.call_async(Trigger.Request()))
        self.heard += len(list(take_messages(self._targets)))
        return result

    def _answer(self, future: Any) -> Any:
        rclpy.spin_until_future_complete(self._node, future, timeout_sec=_PATIENCE)
        if not future.done():
            raise OathError(f"no answer came within {_PATIENCE:g} s")
        return future.result()


def _near(pose: np.ndarray, random: np.random.Generator) -> PoseStamped:
    turn = Rotation.from_euler("z", random.uniform(-_TURN, _TURN), degrees=True).as_matrix()
    moved = transform(turn @ to_transform(pose)[:3, :3], pose[:3] + np.r_[random.uniform(-_SHIFT, _SHIFT, 2), 0])
    return PoseStamped(header=header(time.time_ns()), pose=pose_message(to_pose(moved)))


def _counts(bag: Path) -> Counter[str]:
    facts = yaml.safe_load((bag / "metadata.yaml").read_text(encoding="utf-8"))["rosbag2_bagfile_information"]
    topics = facts["topics_with_message_count"]
    return Counter({each["topic_metadata"]["name"].lstrip("/"): each["message_count"] for each in topics})


def _memory(launch: int) -> dict[str, float]:
    def name(pid: int) -> str:
        match = re.search(r"\w+_node|oath-\w+|\w+[._]process", " ".join(command_of(pid)[:3]))
        return match[0] if match else ""

    return {f"{pid} {name(pid)}": round(resident_mebibytes([pid]), 1) for pid in session_members(launch)}


def measure(args: argparse.Namespace, folder: Path) -> dict[str, Any]:
    """The first request has no pose, and shows where the task lies. Each bag is deleted once it is counted."""
    command = [str(Process("oath-launch", None).path), "trials:=0", f"record:={folder}", *args.words]
    goal = Perform.Goal(demos=[str(args.file.absolute())], put_back=False)
    client, random, start = Client(), np.random.default_rng(0), None
    causes, recorded, memory, planning, incomplete = Counter[str](), Counter[str](), [], [], 0
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
    ) as launch:
        try:
            client.wait(launch)
            for number in range(args.count):
                goal.object_pose = PoseStamped() if start is None else _near(start, random)
                result = client.ask(goal)
                if start is None and not result.bag:
                    raise OathError(result.reason)
                causes[result.cause or "success"] += 1
                if result.bag:
                    if start is None:
                        start = load_trajectory(Path(result.bag, "trajectory.npz")).reference.object_pose[0]
                    recorded += (counts := _counts(Path(result.bag)))
                    paired = counts[names.JOINT_STATES] == counts[names.JOINT_COMMANDS]
                    incomplete += not (paired and counts[names.TASK_OUTCOME] == 1) or result.cause == "recorder_failed"
                    shutil.rmtree(result.bag)
                memory.append(_memory(launch.pid))
                planning += [result.planning_time] * result.reused
                print(number + 1, result.cause or "success", round(sum(memory[-1].values())), "MiB", file=sys.stderr)
        finally:
            launch.terminate()
    totals = np.array([sum(each.values()) for each in memory])
    settled = np.arange(args.count // 5, args.count)
    return {
        "requests": args.count,
        "results": causes,
        "incomplete_bags": incomplete,
        "messages_recorded": recorded.total(),
        "targets_recorded": recorded[names.JOINT_COMMANDS],
        "targets_heard": client.heard,
        "median_planning_seconds": float(np.median(planning)) if planning else None,
        "memory_mib": {number: round(totals[number - 1]) for number in range(20, args.count + 1, 20)},
        "memory_mib_per_request": np.polyfit(settled, totals[settled], 1)[0] if len(settled) > 1 else None,
        "processes_mib": {name: [memory[settled[0]].get(name), size] for name, size in memory[-1].items()},
        "processes_left": len(session_members(launch.pid)),
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m oath_ros.benchmarks.requests", description=__doc__)
    parser.add_argument("file", type=Path, help="a trajectory, or a demonstration with objects:=DIR")
    parser.add_argument("words", nargs="*", metavar="NAME:=VALUE", help="further launch arguments")
    parser.add_argument("--count", type=positive, default=200)
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(measure(parser.parse_intermixed_args(), Path(folder)), indent=2))
    return 0


if __name__ == "__main__":
    exit_with(main)
