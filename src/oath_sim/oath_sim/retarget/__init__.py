"""From a reference to a verified trajectory."""
