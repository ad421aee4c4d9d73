"""A node that runs a policy for `control:=external`: any that `oath eval-policy` takes, without pictures."""

import argparse

import numpy as np
import rclpy
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import JointState

from oath_msgs.msg import Observation
from oath_ros import names
from oath_ros.messages.plain import doubles
from oath_ros.middleware import prepare_middleware
from oath_ros.start import exit_with
from oath_sim.datasets.user_policy import load_policy

_DEPTH = 10


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m oath_ros.commands.policy", description=__doc__)
    parser.add_argument("policy", metavar="POLICY", help="MODULE:NAME, or the folder of a LeRobot checkpoint")
    given, ros_arguments = parser.parse_known_args()
    policy = load_policy(given.policy)
    prepare_middleware()
    rclpy.init(args=ros_arguments)
    node = rclpy.create_node("policy")
    targets = node.create_publisher(JointState, names.JOINT_TARGETS, _DEPTH)

    def answer(message: Observation) -> None:
        if message.step == 0 and hasattr(policy, "reset"):
            policy.reset()
        observation = {each.key: np.array(each.numbers, np.float32) for each in message.features}
        targets.publish(
            JointState(header=message.header, position=doubles(policy({**observation, "task": message.task})))
        )

    node.create_subscription(Observation, names.OBSERVATION, answer, _DEPTH)
    try:
        rclpy.spin(node)
    except (KeyboardInterrupt, ExternalShutdownException):
        rclpy.try_shutdown()
    return 0


if __name__ == "__main__":
    exit_with(main)
