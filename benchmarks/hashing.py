"""Hash codes against labels."""

import os
from pathlib import Path

import numpy as np
from scipy.io import loadmat

import rankgauge as rg
from benchmarks import harness
from benchmarks.harness import Row, best_times, faster, the_loop
from rankgauge.arrays.bits import count_bits

QUERIES, GALLERY = 2100, 193_734


def random_labels(rng, items, labels):
    """About two labels an item, so that a fifth of the gallery or so is relevant, as in NUS-WIDE."""
    rows = rng.random((items, labels)) < 1.1 / labels
    rows[np.arange(items), rng.integers(0, labels, items)] = True
    return rows.astype(np.float32)


def random_inputs(bits, labels):
    rng = np.random.default_rng(0)
    codes = [
        rng.integers(0, 2, (items, bits), np.int8).astype(np.float32) * 2 - 1 for items in (QUERIES, GALLERY)
    ]
    return *codes, random_labels(rng, QUERIES, labels), random_labels(rng, GALLERY, labels)


def checked(inputs, k, ties="expected", curves=()):
    """The timed call, once its answer has been checked."""
    query, gallery, query_labels, gallery_labels = inputs
    name = f"map@{k}" if k else "map"

    def run(ties=ties, queries=None):
        given = rg.Hamming(query, gallery), rg.Labels(query_labels, gallery_labels)
        return rg.evaluate(
            *given, [name], curves=curves, convention=rg.Convention(ties=ties), queries=queries
        )

    rows, rng = harness.sample_of(len(query), 6), np.random.default_rng(0)
    pairs = [(-(gallery @ query[i]), gallery_labels @ query_labels[i] > 0) for i in rows]
    harness.check(run("index", rows).per_query[name][rows], [harness.average_precision(*p, k) for p in pairs])
    if ties == "expected":
        # Tie-aware values are means over orders, so shuffled stable sorts must scatter around them.
        orders = [rng.permutation(len(gallery)) for _ in range(12)]
        draws = np.array([[harness.average_precision(d[o], r[o], k) for o in orders] for d, r in pairs])
        error = np.abs(run().per_query[name][rows] - draws.mean(axis=1))
        assert np.all(error <= 2 * draws.std(axis=1) + 1e-9), error
    return run


def faiss_top(query, gallery, k):
    import faiss

    packed = [np.packbits(side > 0, axis=1) for side in (query, gallery)]
    index = faiss.IndexBinaryFlat(query.shape[1])
    index.add(packed[1])
    return lambda: index.search(packed[0], k)


def random_codes():
    inputs, size = random_inputs(64, 21), "2,100 × 193,734 codes, 64 bits, 21 labels"
    top_loop, full_loop = the_loop(*inputs, 5000), the_loop(*inputs)
    top, faiss = best_times(checked(inputs, 5000), faiss_top(*inputs[:2], 5000), repeats=3)
    yield faster(f"{size}: map@5000", top, top_loop, "the loop", 50)
    yield faster("The same, against a top-5,000 search alone", top, faiss, "faiss", 3)
    curves, index_top, index_full = best_times(
        checked(inputs, None, curves=["pr_radius", "pr_rank"]),
        checked(inputs, 5000, "index"),
        checked(inputs, None, "index"),
    )
    yield faster("The same: both PR curves and full map", curves, full_loop, "the loop", 50)
    yield faster("The same: map@5000, index ties", index_top, top_loop, "the loop", 30)
    yield faster("The same: full map, index ties", index_full, full_loop, "the loop", 15)


def other_shapes():
    for bits, labels in [(16, 21), (128, 21), (256, 21), (64, 80)]:
        inputs = random_inputs(bits, labels)
        (ours,) = best_times(checked(inputs, 5000), repeats=3)
        yield faster(f"{bits} bits, {labels} labels: map@5000", ours, the_loop(*inputs, 5000), "the loop")


def learned_codes():
    work = "ADSH's 48-bit NUS-WIDE codes: map@5000"
    path = Path(os.environ.get("RANKGAUGE_TEST_DATA", "")) / "adsh" / "ADSH_NUS-WIDE_48.mat"
    if not path.exists():
        yield Row(work, "skipped: set RANKGAUGE_TEST_DATA to a folder with adsh/ADSH_NUS-WIDE_48.mat")
        return
    saved = loadmat(path, simplify_cells=True)["result"]
    packed = np.vstack([saved["qB"], saved["rB"]])
    distinct, which = np.unique(packed, axis=0, return_inverse=True)
    labels = random_labels(np.random.default_rng(0), len(distinct), 21)[which.ravel()]
    codes, cut = np.unpackbits(packed, axis=1).astype(np.float32) * 2 - 1, len(saved["qB"])
    inputs = codes[:cut], codes[cut:], labels[:cut], labels[cut:]
    (ours,) = best_times(checked(inputs, 5000), repeats=9)
    yield faster(work, ours, the_loop(*inputs, 5000), "the loop", 200)


def packed_run(size):
    rng = np.random.default_rng(0)
    query, gallery = (rng.integers(0, 256, (items, 8), np.uint8) for items in (1000, size))
    classes = rng.integers(0, 100, 1000), rng.integers(0, 100, size)

    def run(**options):
        return rg.evaluate(
            rg.Hamming(query, gallery, packed_bits=64), rg.Labels(*classes), ["map"], **options
        )

    distances = count_bits(gallery ^ query[0]).sum(axis=1, dtype=np.uint8)
    expected = harness.average_precision(distances, classes[1] == classes[0][0])
    harness.check(run(convention="deephash", queries=[0])["map"], expected)
    return run


def packed_memory():
    return harness.peak_megabytes(packed_run(10_000_000))


def ten_million():
    large, small = best_times(packed_run(10_000_000), packed_run(1_000_000), repeats=3)
    yield harness.within("1,000 × 10 million packed 64-bit codes: map", large, small, "1 million", 12)
    yield harness.under("The same: peak memory", harness.in_new_process(packed_memory), 1000)


BENCHMARKS = [random_codes, other_shapes, learned_codes, ten_million]
