"""`oath-operator`: the operator's services, where there is no `ros2 service call`."""

import argparse
import os
import time
from threading import Thread

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_srvs.srv import Trigger

from oath_msgs.msg import SafetyState
from oath_ros import names
from oath_ros.middleware import prepare_middleware
from oath_ros.nodes.handshake import greet_server, result_of
from oath_ros.start import exit_with
from oath_sim.errors import OathError

_SERVICES = {"confirm": names.CONFIRM, "stop": names.STOP, "reset": names.RESET, "calibrate": names.CALIBRATE}
_PATIENCE = 15.0  # seconds


def operate() -> int:
    parser = argparse.ArgumentParser(description="Talk to a running launch. It is too slow for an emergency stop.")
    parser.add_argument("request", choices=[*_SERVICES, "status"])
    request = parser.parse_args().request
    prepare_middleware()
    rclpy.init(args=[])
    try:
        node = Node(f"operator_{os.getpid()}")
        success, message = _status(node) if request == "status" else _call(node, _SERVICES[request])
    finally:
        rclpy.try_shutdown()
    print(message)
    return 0 if success else 1


def _call(node: Node, service: str) -> tuple[bool, str]:
    client = node.create_client(Trigger, service)
    (executor := SingleThreadedExecutor()).add_node(node)
    (spinner := Thread(target=executor.spin, daemon=True)).start()
    try:
        if client.wait_for_service(_PATIENCE):
            if service != names.STOP:  # which must not wait, and acts even if its answer is lost
                greet_server(node, service)
            if response := result_of(client.call_async(Trigger.Request()), _PATIENCE):
                return response.success, response.message
    finally:
        executor.shutdown()
        spinner.join()
    raise OathError(f"nothing answers at {service}; is it running, with the same ROS_DOMAIN_ID?")


def _status(node: Node) -> tuple[bool, str]:
    heard: list[SafetyState] = []
    node.create_subscription(SafetyState, names.SAFETY, heard.append, 1)
    deadline = time.monotonic() + _PATIENCE
    while not heard:
        if time.monotonic() > deadline:
            raise OathError("no bridge is running with this ROS_DOMAIN_ID")
        rclpy.spin_once(node, timeout_sec=0.1)
    return heard[0].state != SafetyState.STOPPED, ": ".join(filter(None, (heard[0].state, heard[0].detail)))


def main() -> None:
    exit_with(operate)
