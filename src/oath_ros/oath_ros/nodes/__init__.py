"""Thin nodes, which convert messages and call the library."""
