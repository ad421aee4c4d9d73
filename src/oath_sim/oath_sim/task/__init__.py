"""The tracking task that training, rollout and search share."""
