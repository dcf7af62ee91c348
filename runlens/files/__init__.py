"""Bounded, forgiving readers that note what they read."""
