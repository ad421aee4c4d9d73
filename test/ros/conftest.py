import contextlib
import itertools
import os
import signal
import subprocess
import threading
import time
from collections import defaultdict
from pathlib import Path

import pytest

pytest.importorskip("oath_msgs", reason="needs `make setup` and `source env.sh`")

import rclpy
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from rclpy.executors import SingleThreadedExecutor
from std_srvs.srv import Trigger

from oath_ros.benchmarks.processes import session_members
from oath_ros.discovery import SETTING
from oath_ros.middleware import prepare_middleware
from oath_ros.nodes.handshake import greet_server, result_of
from oath_ros.process import Process

PATIENT = Path(__file__).parents[1] / "hardware" / "patient.yaml"
PATIENCE = 180  # seconds, for a busy machine
WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")) % 4  # each has a quarter of the domains
DOMAINS = (1 + 25 * WORKER + (os.getpid() + count) % 25 for count in itertools.count())
os.environ.pop(SETTING, None)
prepare_middleware()


class Graph:
    """A command's real processes in a domain of their own, and a node with which a test joins them."""

    def __init__(self, folder, command, *words, **options):
        self.domain, self._log = next(DOMAINS), folder / "output.txt"
        self.environment = os.environ | {"ROS_DOMAIN_ID": str(self.domain), "ROS_LOG_DIR": str(folder / "log")}
        # Our programs must not heed this variable. One that did would be found by no other, and its test would fail.
        self.environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "OFF"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [Process(command, None).path, *words],
                **{"env": self.environment, "stdout": log, "stderr": log, "start_new_session": True} | options,
            )
        prepare_middleware()
        self._context = rclpy.Context()
        rclpy.init(context=self._context, domain_id=self.domain, args=[])
        self.node = rclpy.create_node("test", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._spinner = threading.Thread(target=self._executor.spin, daemon=True)
        self._spinner.start()
        self._clients = {}

    @property
    def output(self):
        return self._log.read_text()

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            running = self.process.poll() is None or session_members(self.process.pid)
            assert time.monotonic() < deadline and (running or condition()), self.output
            time.sleep(0.05)
        return result

    def listen(self, kind, topic, qos=100):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, qos)
        return heard

    def wait(self, future):
        result = result_of(future, PATIENCE)
        assert result is not None, self.output
        return result

    def client(self, service, kind=Trigger):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
            self.until(self._clients[service].service_is_ready)
            greet_server(self.node, service)
        return self._clients[service]

    def call(self, service):
        return self.wait(self.client(service).call_async(Trigger.Request()))

    def pid_of(self, name):
        commands = {pid: Path(f"/proc/{pid}/cmdline").read_bytes() for pid in session_members(self.process.pid)}
        return next(pid for pid, command in commands.items() if name.encode() in command)

    def finish(self):
        """The exit status, once the command has ended by itself and left no process."""
        status = self.process.wait(PATIENCE)
        assert session_members(self.process.pid) == [], self.output
        assert "Traceback" not in self.output, self.output
        return status

    def close(self):
        """The test's node leaves first, since a process that is killed may leave a port of the transport half made."""
        self._executor.shutdown()
        self._spinner.join()
        self._context.try_shutdown()
        for pid in session_members(self.process.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.wait()


@contextlib.contextmanager
def graphs(tmp_path_factory):
    with contextlib.ExitStack() as stack:

        def start(*words, command="oath-launch", **options):
            words = [str(word) for word in words]
            if command == "oath-launch" and not any(word.startswith("hardware_config:=") for word in words):
                words.append(f"hardware_config:={PATIENT}")
            graph = Graph(tmp_path_factory.mktemp("graph"), command, *words, **options)
            stack.callback(graph.close)
            return graph

        yield start


@pytest.fixture
def launch(tmp_path_factory):
    with graphs(tmp_path_factory) as start:
        yield start


@pytest.fixture(scope="module")
def module_launch(tmp_path_factory):
    with graphs(tmp_path_factory) as start:
        yield start


@pytest.fixture(scope="session")
def patient_config():
    return PATIENT


@pytest.fixture(scope="session")
def read_bag():
    """The messages of each topic, through a reader that shares no code with the bag's writer."""

    def read(folder):
        topics = defaultdict(list)
        with (folder / f"{folder.name}.mcap").open("rb") as stream:
            for _, channel, _, message in make_reader(stream, True, [DecoderFactory()]).iter_decoded_messages():
                topics[channel.topic].append(message)
        return dict(topics)

    return read
