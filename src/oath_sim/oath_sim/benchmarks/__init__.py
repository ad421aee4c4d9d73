"""Measurements beyond `oath eval`: run `python -m oath_sim.benchmarks --help`."""
