# Joint targets, and what they did in the verification world.
trajectory_msgs/JointTrajectory command  # interpolated linearly; points are Trajectory.dt apart
trajectory_msgs/JointTrajectory simulated
geometry_msgs/Pose[] object_poses
Verdict verdict
