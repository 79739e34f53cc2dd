"""Scores that are changed at test time by what else is in the split."""
