"""Judgments and runs that know their queries and items by name, as today's benchmarks do."""
