"""How `compare` arranges, tests and prints its table."""
