"""A recording, and its way into windows, labels and counts."""
