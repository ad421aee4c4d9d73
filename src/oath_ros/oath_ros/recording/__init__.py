"""Trials as rosbag2 folders. Nothing here imports rclpy."""
