"""The ROS 2 side of oath: nodes, the player with its drivers, and recording."""
