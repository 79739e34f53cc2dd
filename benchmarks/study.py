"""A study's first run, against a run with nothing changed, and with one method's files changed.

Every run reads and hashes all the inputs, so that it cannot miss a change. What it saves is the ranking.
"""

import itertools
import json
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.io import loadmat, savemat

import rankgauge as rg
from benchmarks import harness
from benchmarks.hashing import random_labels
from benchmarks.startup import python

QUERIES, GALLERY, LABELS = 2000, 18_015, 24  # as in MIRFLICKR-25K
METHODS, DATASETS, BITS, SEEDS = ["a", "b", "c", "d", "e"], ["one", "two"], [16, 32, 64, 128], [1, 2, 3]
PATTERN = "{dataset}/{method}_{bits}_{seed}.mat"


def write_runs(folder, methods, rng):
    for place, dataset in enumerate(DATASETS):
        labels = random_labels(np.random.default_rng(place), QUERIES + GALLERY, LABELS).astype(np.int8)
        (folder / dataset).mkdir(exist_ok=True)
        for method, bits, seed in itertools.product(methods, BITS, SEEDS):
            signal = labels @ rng.standard_normal((LABELS, bits), np.float32)
            arrays = {"q_l": labels[:QUERIES], "r_l": labels[QUERIES:]}
            for side in ("img", "txt"):
                codes = np.sign(signal + rng.standard_normal(signal.shape, np.float32)).astype(np.int8)
                arrays |= {f"q_{side}": codes[:QUERIES], f"r_{side}": codes[QUERIES:]}
            savemat(folder / PATTERN.format(dataset=dataset, method=method, bits=bits, seed=seed), arrays)


def check_answer(printed):
    arrays, found = loadmat(printed["input"]), rg.load(printed["output"]).per_query["i2t/map"]
    sample = harness.sample_of(QUERIES)
    distances = ((arrays["q_img"][i] > 0) != (arrays["r_txt"] > 0) for i in sample)
    expected = [
        harness.average_precision(differ.sum(axis=1), arrays["r_l"] @ arrays["q_l"][i] > 0)
        for i, differ in zip(sample, distances, strict=True)
    ]
    harness.check(found[sample], expected)


def timed(folder, pattern=PATTERN, output="results"):
    """The time of the whole command, and the results that it had to evaluate."""
    flags = ["--preset", "dcmh", "-m", "map", "-o", folder / output, "--json"]
    start = time.perf_counter()
    printed = python("-m", "rankgauge", "hashing", folder / pattern, *flags).stdout
    return time.perf_counter() - start, [
        own for own in json.loads(printed)["results"] if not own["up_to_date"]
    ]


def study():
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_runs(folder, METHODS, rng)
        timed(folder, "one/a_{bits}_1.mat", "warm-up")  # The first time is not to include compiling.
        first, evaluated = timed(folder)
        assert len(evaluated) == 120
        check_answer(evaluated[-1])
        again, evaluated = timed(folder)
        assert not evaluated
        work = "A study of 120 files, 2,000 × 18,015 in both directions"
        yield harness.within(f"{work}, with nothing changed", again, first, "its first run", 0.3)
        write_runs(folder, ["c"], rng)
        changed, evaluated = timed(folder)
        assert [own["name"] for own in evaluated] == ["c"] * 24
        check_answer(evaluated[0])
        yield harness.within(
            "The same, with one of five methods changed", changed, first, "its first run", 0.5
        )


BENCHMARKS = [study]
