"""How long a new process takes, against one that only imports NumPy."""

import os
import subprocess
import sys
import tempfile
from functools import partial

from benchmarks.harness import best_times, within

SMALL = """
import numpy as np, rankgauge as rg
rng = np.random.default_rng(0)
scores = rg.{}(rng.normal(size=(20, 16)), rng.normal(size=(200, 16)))
rg.evaluate(scores, rg.Labels(np.arange(20) % 4, np.arange(200) % 4))
"""


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    environment["PYTHONDONTWRITEBYTECODE"] = ""  # An installed package has its bytecode.
    return subprocess.run(command, env=os.environ | environment, check=True, capture_output=True, text=True)


def first_ever(program):
    with tempfile.TemporaryDirectory() as cache:
        assert "compiling" in python("-c", program, NUMBA_CACHE_DIR=cache).stderr


def against_earlier_release(programs):
    """RANKGAUGE_EARLIER_SOURCE may name the `src` folder of version 0.2.0."""
    if source := os.environ.get("RANKGAUGE_EARLIER_SOURCE"):
        for kind, program in programs.items():
            times = best_times(
                partial(python, "-c", program), partial(python, "-c", program, PYTHONPATH=source)
            )
            yield within(f"A small evaluation of {kind}", *times, "version 0.2.0", 0.9)


def startup():
    codes, floats = SMALL.format("Hamming"), SMALL.format("Cosine")
    rows = {
        "`import rankgauge`": (lambda: python("-c", "import rankgauge"), 4),
        "`rankgauge --help`": (lambda: python("-m", "rankgauge", "--help"), 4),
        "A small evaluation of codes": (lambda: python("-c", codes), 15),
        "A small evaluation of embeddings": (lambda: python("-c", floats), 15),
        "The first ever of codes, which compiles": (lambda: first_ever(codes), 70),
        "The first ever of embeddings": (lambda: first_ever(floats), 70),
    }
    numpy, *times = best_times(
        lambda: python("-c", "import numpy"), *(run for run, _ in rows.values()), repeats=3
    )
    for (work, (_, target)), ours in zip(rows.items(), times, strict=True):
        yield within(work, ours, numpy, "`import numpy`", target)
    yield from against_earlier_release({"codes": codes, "embeddings": floats})


BENCHMARKS = [startup]
