"""Run every benchmark, or those named on the command line, and print a Markdown table.

A module of this folder offers its benchmarks in a list named BENCHMARKS. Each yields `harness.Row`s.
"""

import importlib
import pkgutil
import platform
import re
import sys
from pathlib import Path

from threadpoolctl import threadpool_info

import benchmarks


def find_benchmarks():
    by_name = {}
    for found in pkgutil.iter_modules(benchmarks.__path__):
        if found.name == "__main__":
            continue
        for benchmark in getattr(importlib.import_module(f"benchmarks.{found.name}"), "BENCHMARKS", []):
            assert benchmark.__name__ not in by_name, f"Two benchmarks are named {benchmark.__name__}."
            by_name[benchmark.__name__] = benchmark
    return by_name


def blas_libraries():
    return [pool for pool in threadpool_info() if pool["user_api"] == "blas"]


def blas_threads():
    return min((pool["num_threads"] for pool in blas_libraries()), default=0)


def describe_machine():
    """The CPU and the BLAS kernel, since every ratio to a matrix product depends on both."""
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text() if cpuinfo.exists() else "")
    libraries = [
        f"{pool['internal_api']} {pool['version']} with the {pool.get('architecture', 'default')} kernel "
        f"and {pool['num_threads']} threads"
        for pool in blas_libraries()
    ]
    cpu = model[1] if model else platform.processor() or platform.machine()
    return f"CPU: {cpu}\nBLAS: {'; '.join(dict.fromkeys(libraries)) or 'unknown'}"


if __name__ == "__main__":
    by_name = find_benchmarks()
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"Unknown benchmark {unknown.pop()!r}. Choose from: {', '.join(by_name)}.")
    at_first = blas_threads()
    print(f"{describe_machine()}\n\n| Work | Measured | Target |\n|---|---|---|")
    for name in sys.argv[1:] or by_name:
        for row in by_name[name]():
            assert blas_threads() == at_first, "A peer was timed with fewer threads than it began with."
            print(
                f"| {row.work} | {row.measured} | {row.target}{'' if row.met else ' (missed)'} |", flush=True
            )
