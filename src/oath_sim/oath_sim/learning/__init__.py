"""The residual policy: network, training and shipped weights."""
