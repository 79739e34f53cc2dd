"""Candidates and two stages."""

import tracemalloc

import numpy as np

import rankgauge as rg
from benchmarks import harness, workloads
from benchmarks.harness import best_times, faster, sample_of, within


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def candidates():
    rng = np.random.default_rng(0)
    gallery = rng.standard_normal((200_000, 512), np.float32)
    lists = np.array([rng.choice(len(gallery), 100, replace=False) for _ in range(5000)])
    queries = gallery[lists[:, 0]] + 9 * rng.standard_normal((5000, 512), np.float32)

    def ours():
        return rg.evaluate(
            rg.Dot(queries, gallery), rg.Pairs(lists[:, :1], candidates=lists), ["mrr", "hit@1"]
        )

    def loop(queries=queries):
        orders = (
            np.argsort(-(gallery[listed] @ query)) for query, listed in zip(queries, lists, strict=True)
        )
        return [1 / (np.flatnonzero(order == 0)[0] + 1) for order in orders]

    harness.check(ours().per_query["mrr"], loop(queries.astype(float)))
    work = "5,000 queries × 100 candidates among 200,000 × 512"
    yield within(work, *best_times(ours, loop), "a NumPy loop", 2)
    tracemalloc.start()
    ours()
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    yield harness.under("The same", megabytes, 100, "beyond the inputs")


def first_after_rescoring(first, second, k):
    """The best item by `second` among the top k by `first`. More is closer in both."""
    top = np.argsort(-first, kind="stable")[:k]
    return top[np.argmax(second[top])]


def two_stages():
    images, texts, image_of_text = workloads.captioned()
    matching = np.random.default_rng(0).standard_normal((len(images), len(texts)), np.float32)
    matching[image_of_text, np.arange(len(texts))] += 3

    def ours():
        stages = rg.TwoStage(rg.Cosine(images, texts), rg.Similarities(matching), 256)
        return rg.evaluate(stages, rg.Captions(image_of_text), ["hit@1", "hit@5", "hit@10"])

    rows = sample_of(len(texts), 100)
    cosines = unit(texts[rows].astype(float)) @ unit(images.astype(float)).T
    best = [first_after_rescoring(*scores, 256) for scores in zip(cosines, matching[:, rows].T, strict=True)]
    harness.check(ours().per_query["t2i/hit@1"][rows], best == image_of_text[rows])
    times = best_times(ours, lambda: images @ texts.T, repeats=3)
    yield within(
        "`TwoStage` of cosine and a matrix, 5,000 × 25,000 × 512 both ways, k = 256", *times, "one product", 4
    )


def rescoring():
    rng = np.random.default_rng(0)
    gallery = rng.standard_normal((1_000_000, 512), np.float32)
    relevant = np.arange(1000) * 997
    queries = gallery[relevant] + 3.5 * rng.standard_normal((1000, 512), np.float32)
    truth, codes = rg.Pairs(relevant[:, None]), [np.packbits(side > 0, axis=1) for side in (queries, gallery)]

    def ours(metric="ndcg@10"):
        stages = rg.TwoStage(rg.Hamming(*codes, packed_bits=512), rg.Cosine(queries, gallery), 200)
        return rg.evaluate(stages, truth, metric)

    found = ours("hit@1").per_query["hit@1"]
    for row in sample_of(len(queries), 3):
        top = np.argsort(np.unpackbits(codes[0][row] ^ codes[1], axis=1).sum(axis=1), kind="stable")[:200]
        harness.check(
            found[row], top[np.argmax(unit(gallery[top].astype(float)) @ queries[row])] == relevant[row]
        )
    times = best_times(ours, lambda: rg.evaluate(rg.Cosine(queries, gallery), truth, "ndcg@10"), repeats=2)
    yield faster(
        "`TwoStage` of 512-bit codes and cosine, 1,000 × a million, k = 200", *times, "the cosine alone", 1
    )


BENCHMARKS = [candidates, two_stages, rescoring]
