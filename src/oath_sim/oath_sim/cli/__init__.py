"""The `oath` command."""
