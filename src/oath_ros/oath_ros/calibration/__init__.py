"""Measuring a cell. Nothing here imports rclpy."""
