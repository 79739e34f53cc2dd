"""The official protocols of benchmarks, such as SYSU-MM01 and MSR-VTT.

A protocol reads a data set's annotations, and says which queries search which gallery and what is relevant.
It computes no metric. Start at `registry.py`, which lists them all.
"""
