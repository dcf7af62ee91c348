"""Keeps the index equal to the disk: the walk, the pass and the daemon."""
