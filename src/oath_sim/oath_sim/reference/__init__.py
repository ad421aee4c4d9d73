"""From a demonstration to a timed, collision-free kinematic reference."""
