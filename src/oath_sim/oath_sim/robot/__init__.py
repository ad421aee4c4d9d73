"""The robot, the objects, and the MuJoCo scenes that hold them."""
