"""The player, its safety checks and the drivers. Nothing here imports rclpy."""
