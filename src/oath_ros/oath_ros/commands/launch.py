"""`oath-launch`: the launch file's processes and arguments, without `ros2 launch`."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from oath_ros.arguments import Arguments
from oath_ros.child import STOP_SIGNALS
from oath_ros.graph import plan_graph
from oath_ros.lifetime import claim_domain
from oath_ros.process import LIST_ARGUMENTS, LIST_PROCESSES, Process, graph_environment
from oath_ros.start import exit_with
from oath_sim.errors import InputError

_GRACE = 25.0  # seconds for the robot to stop and the bag to close


def declared() -> list[dict[str, str]]:
    return [
        {
            "name": name,
            "default_value": "" if field.default is None else str(field.default).lower(),
            "description": field.description or "",
        }
        for name, field in Arguments.model_fields.items()
    ]


def usage() -> str:
    lines = ["usage: oath-launch [NAME:=VALUE ...]", "", "Retarget a demonstration and play it.", ""]
    for each in declared():
        default = each["default_value"] and f" (default: {each['default_value']})"
        lines.append(f"  {each['name']:<16} {each['description']}{default}")
    lines += ["", f"{LIST_ARGUMENTS} and {LIST_PROCESSES} print those as JSON, and start nothing."]
    return "\n".join([*lines, "Status: 0 all trials succeeded, 1 one failed or was stopped, 2 bad input."])


def launch(words: list[str]) -> int:
    if "-h" in words or "--help" in words:
        print(usage())
        return 0
    if LIST_ARGUMENTS in words:
        print(json.dumps(declared()))
        return 0
    pairs = [word for word in words if word != LIST_PROCESSES]
    for word in pairs:
        if ":=" not in word:
            raise InputError(word, "is not NAME:=VALUE; see oath-launch --help")
    processes = plan_graph(Arguments.given(dict(word.split(":=", 1) for word in pairs)))
    if LIST_PROCESSES in words:
        print(json.dumps([asdict(process) for process in processes]))
        return 0
    claim_domain()

    signals: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda got, _: signals.append(got))
    running: list[tuple[Process, subprocess.Popen]] = []
    with tempfile.TemporaryDirectory(prefix="oath-launch-") as folder:
        try:
            for process in processes:
                if process.installed or process.essential:
                    running.append((process, _start(process, Path(folder))))
                else:
                    print(f"oath-launch: {process.package} is not installed, so it does not start", file=sys.stderr)
            return _first_ending(running, signals)
        finally:
            _stop([child for _, child in running])


def _start(process: Process, folder: Path) -> subprocess.Popen:
    command = [str(process.path), *process.arguments]
    if process.name:
        command += ["--ros-args", *(word for old, new in process.remappings for word in ("-r", f"{old}:={new}"))]
    if process.parameters:
        # Quoted, so that ROS takes a folder named 2026 for text; `Arguments` knows which values are numbers.
        values = {name: str(value) for name, value in process.parameters.items()}
        text = json.dumps({"/**": {"ros__parameters": values}}, ensure_ascii=False)  # which is YAML too
        (parameters := folder / f"{process.name}.yaml").write_text(text, encoding="utf-8")
        command += ["--params-file", str(parameters)]
    environment = {"RCUTILS_CONSOLE_OUTPUT_FORMAT": "[{name}] {message}", **os.environ, **graph_environment()}
    return subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL)


def _first_ending(running: list[tuple[Process, subprocess.Popen]], signals: list[int]) -> int:
    while not signals:
        for process, child in running:
            if process.essential and (status := child.poll()) is not None and not signals:
                if process.name == "session" and status >= 0:
                    return status
                print(f"oath-launch: {process.executable} ended with status {status}", file=sys.stderr)
                return 2 if status == 2 else 1
        time.sleep(0.02)
    return 128 + signals[0]


def _stop(children: list[subprocess.Popen]) -> None:
    for child in children:
        child.terminate()
    deadline = time.monotonic() + _GRACE
    for child in children:
        try:
            child.wait(max(0.0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()


def main() -> None:
    exit_with(lambda: launch(sys.argv[1:]))
