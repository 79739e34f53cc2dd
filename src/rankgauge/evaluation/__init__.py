"""Joins scores to the splits of a truth, scans them, and assembles what comes back."""
