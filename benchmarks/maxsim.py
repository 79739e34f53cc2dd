"""MaxSim against the bare product of its tokens, and against the scorers that people use."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import rankgauge as rg
from benchmarks import harness
from benchmarks.harness import Row, best_times, faster, within
from rankgauge.runtime.threads import thread_count

WIDTH, PAGE_TOKENS = 128, 1030
METRICS = ["ndcg@10", "map"]


def unit(tokens):
    return tokens / np.linalg.norm(tokens, axis=-1, keepdims=True)


def documents(rng, count, tokens):
    """Unit tokens that share an offset, as a trained model's do."""
    return unit(rng.standard_normal((count, tokens, WIDTH), np.float32) + np.float32(0.5))


def queries_for(rng, gallery, count, tokens, among):
    """Noisy copies of some of a document's first `among` tokens, and which document that is."""
    answers = rng.integers(0, len(gallery), (count, 1))
    copied = gallery[answers, rng.integers(0, among, (count, tokens))]
    return unit(copied + 0.35 * rng.standard_normal(copied.shape, np.float32)), answers


def evaluated(query, gallery, answers, lengths=None):
    return rg.evaluate(rg.MaxSim(query, gallery, gallery_lengths=lengths), rg.Pairs(answers), METRICS)


def check(result, query, items, answers, sample):
    """Against float64, whose scores of the first query are returned to check the peers by."""
    rows = harness.sample_of(len(query), sample)
    tokens = query[rows].astype(np.float64)
    scores = np.array([(tokens @ item.astype(np.float64).T).max(axis=2).sum(axis=1) for item in items]).T
    relevant = answers[rows] == np.arange(len(items))
    harness.check(result.per_query["map"][rows], list(map(harness.average_precision, -scores, relevant)))
    return scores[0]


def bare_product(query, gallery):
    """Every token by every token, in chunks that stay in the cache, and with no maximum taken."""
    left, right, threads = query.reshape(-1, WIDTH), gallery.reshape(-1, WIDTH), thread_count(None)

    def multiply(share):
        room = np.empty(1024 * 768, np.float32)
        for start in range(0, len(share), 1024):
            for first in range(0, len(left), 768):
                a, b = share[start : start + 1024], left[first : first + 768]
                np.matmul(a, b.T, out=room[: len(a) * len(b)].reshape(len(a), len(b)))

    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        list(pool.map(multiply, np.array_split(right, threads)))


def with_einsum(query, gallery):
    """Batches of 16 queries and about 16,000 gallery tokens."""
    import torch

    torch.set_num_threads(thread_count(None))
    batches = torch.from_numpy(gallery).split(16_384 // gallery.shape[1])
    rows = [
        torch.cat([torch.einsum("qnd,gsd->qgns", some, batch).amax(3).sum(2) for batch in batches], dim=1)
        for some in torch.from_numpy(query).split(16)
    ]
    return torch.cat(rows).numpy()


def with_maxsim_cpu(query, gallery):
    import maxsim_cpu

    return np.array([maxsim_cpu.maxsim_scores(tokens, gallery) for tokens in query])


PEERS = {"a batched `einsum`": ("torch", with_einsum), "maxsim-cpu": ("maxsim_cpu", with_maxsim_cpu)}


def against_peers(queries, query_tokens, items, item_tokens):
    rng = np.random.default_rng(0)
    gallery = documents(rng, items, item_tokens)
    query, answers = queries_for(rng, gallery, queries, query_tokens, item_tokens)
    first_scores = check(evaluated(query, gallery, answers), query, gallery, answers, 6)
    peers = {name: score for name, (module, score) in PEERS.items() if find_spec(module)}
    for score in peers.values():
        np.testing.assert_allclose(score(query[:1], gallery)[0], first_scores, rtol=1e-4)
    ours, bare, *times = best_times(
        lambda: evaluated(query, gallery, answers),
        lambda: bare_product(query, gallery),
        *(lambda score=score: score(query, gallery) for score in peers.values()),
        repeats=2,
    )
    work = f"MaxSim of {queries} × {query_tokens} tokens against {items:,} × {item_tokens:,}"
    yield within(work, ours, bare, "the bare product", 1.3)
    for name, taken in zip(peers, times, strict=True):
        yield faster("The same", ours, taken, name, 1.5)
    for name in (name for name in PEERS if name not in peers):
        yield Row("The same", f"not compared with {name}: {PEERS[name][0]} is not installed")


def maxsim_pages():
    yield from against_peers(200, 24, 250, PAGE_TOKENS)


def maxsim_passages():
    yield from against_peers(128, 32, 2000, 128)


def measured_from_disk(path, query, answers, lengths):
    """One run gives the result, the time and the peak memory, since it takes so long."""
    gallery, results = np.load(path, mmap_mode="r"), []
    evaluated(query[:32], gallery[:10], answers[:32] % 10)  # Load the kernels.
    start = time.perf_counter()
    megabytes = harness.peak_megabytes(lambda: results.append(evaluated(query, gallery, answers, lengths)))
    return results[0], time.perf_counter() - start, megabytes


def from_disk(work, shortest, pages=2500):
    rng = np.random.default_rng(0)
    lengths = rng.integers(shortest, PAGE_TOKENS + 1, pages)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "pages.npy"
        gallery = np.lib.format.open_memmap(path, "w+", np.float16, (pages, PAGE_TOKENS, WIDTH))
        for page, length in zip(gallery, lengths, strict=True):
            page[:length] = documents(rng, 1, length)[0]
        gallery.flush()
        query, answers = queries_for(rng, gallery, 200, 24, shortest)
        given = path, query, answers, None if shortest == PAGE_TOKENS else lengths
        result, taken, megabytes = harness.in_new_process(measured_from_disk, *given)
        check(result, query, [page[:n] for page, n in zip(gallery, lengths, strict=True)], answers, 2)
    # A product costs the same for every token, so a sample is timed and scaled.
    sample = documents(rng, 100, PAGE_TOKENS)
    (bare,) = best_times(lambda: bare_product(query, sample), repeats=2)
    bare *= lengths.sum() / (len(sample) * PAGE_TOKENS)
    yield within(work, taken, bare, "the bare product of the real tokens", 1.3)
    yield harness.under("The same: peak memory", megabytes, 400, "beyond the map")


def maxsim_mapped():
    yield from from_disk(
        "MaxSim of 200 × 24 tokens against 2,500 × 1,030, memory-mapped float16", PAGE_TOKENS
    )


def maxsim_uneven():
    yield from from_disk("MaxSim against 2,500 padded pages of 20 to 1,030 tokens, memory-mapped float16", 20)


BENCHMARKS = [maxsim_pages, maxsim_passages, maxsim_mapped, maxsim_uneven]
