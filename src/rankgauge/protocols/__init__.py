"""Benchmarks by name. Each reads a data set's annotations and yields splits; none computes a metric."""
