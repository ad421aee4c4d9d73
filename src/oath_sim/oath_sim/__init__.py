"""Turn a recorded human grasp into a verified trajectory for a UR5e with a Wuji Hand 2."""
