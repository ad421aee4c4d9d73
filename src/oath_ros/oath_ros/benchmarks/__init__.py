"""Measurements on emulated hardware: `python -m oath_ros.benchmarks`."""
