"""runlens."""
