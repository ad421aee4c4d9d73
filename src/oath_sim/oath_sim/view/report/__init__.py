"""Self-contained HTML pages about a trajectory, an evaluation or a recorded trial."""
