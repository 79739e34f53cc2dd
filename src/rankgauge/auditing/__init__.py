"""Leads on faults in a test set: near-copies, wrong labels, and one class under two labels."""
