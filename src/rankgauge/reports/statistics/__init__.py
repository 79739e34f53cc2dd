"""Intervals and tests: how much of a difference between methods could be chance."""
