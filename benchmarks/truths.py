"""No kind of truth, and no length of code, may fall off the fast paths."""

import numpy as np

import rankgauge as rg
from benchmarks import embeddings, harness, workloads
from benchmarks.harness import best_times, within

DEEPHASH = {"convention": "deephash"}


def market_codes():
    (query, query_ids, query_cameras), (gallery, gallery_ids, gallery_cameras) = workloads.people(
        width=64, noise=0.6
    )
    return (query, gallery), (query_ids, gallery_ids), (query_cameras, gallery_cameras)


def distances_of(query, gallery):
    return np.array([np.count_nonzero((row > 0) != (gallery > 0), axis=1) for row in query])


def listed_truths():
    codes, ids, cameras = market_codes()
    rows = harness.sample_of(len(ids[0]))
    distances = distances_of(codes[0][rows], codes[1])
    relevant = [np.flatnonzero(ids[1] == own) for own in ids[0]]
    table = np.array(
        [np.pad(own, (0, max(map(len, relevant)) - len(own)), constant_values=-1) for own in relevant]
    )

    def run(truth, **options):
        return lambda: rg.evaluate(rg.Hamming(*codes), truth(), ["map", "hit@1"], **options)

    truths = {"Identities": lambda: embeddings.identities(ids, cameras), "Pairs": lambda: rg.Pairs(table)}
    embeddings.check_reid(run(truths["Identities"], **DEEPHASH)(), rows, distances, ids, cameras)
    expected = [
        harness.average_precision(*each) for each in zip(distances, ids[0][rows, None] == ids[1], strict=True)
    ]
    harness.check(run(truths["Pairs"], **DEEPHASH)().per_query["map"][rows], expected)
    for ties, options in ("", {}), (", index ties", DEEPHASH):
        labels, *times = best_times(
            *(run(own, **options) for own in [lambda: rg.Labels(*ids), *truths.values()])
        )
        for name, time in zip(truths, times, strict=True):
            yield within(f"3,368 × 15,913 codes of 64 bits with `{name}`{ties}", time, labels, "`Labels`", 3)


def captioned_codes():
    images, texts, owner = workloads.captioned(width=64, noise=0.6)
    metrics, each_image = ["hit@1", "mean_rank"], np.arange(len(images))

    def with_captions():
        return rg.evaluate(rg.Hamming(images, texts), rg.Captions(owner), metrics)

    def with_labels():
        forward = rg.evaluate(rg.Hamming(images, texts), rg.Labels(each_image, owner), metrics)
        return forward, rg.evaluate(rg.Hamming(texts, images), rg.Labels(owner, each_image), metrics)

    for direction, expected in zip(("i2t", "t2i"), with_labels(), strict=True):
        harness.check(with_captions().per_query[f"{direction}/mean_rank"], expected.per_query["mean_rank"])
    yield within(
        "5,000 × 25,000 codes with `Captions`", *best_times(with_captions, with_labels), "`Labels`", 3
    )


def single_gallery_shot():
    features, ids, cameras = market_codes()

    def run(kind):
        return lambda: rg.evaluate(kind(*features), embeddings.identities(ids, cameras), convention="cuhk03")

    # The classic protocol draws the gallery, so many draws must scatter around the exact value.
    rng, members = np.random.default_rng(0), [np.flatnonzero(ids[1] == own) for own in np.unique(ids[1])]
    exact = rg.evaluate(rg.Hamming(*features), rg.Identities(*ids), "hit@5", convention="cuhk03")["hit@5"]
    draws = []
    for kept in (np.array([rng.choice(own) for own in members]) for _ in range(20)):
        draws.append(
            rg.evaluate(
                rg.Hamming(features[0], features[1][kept]), rg.Identities(ids[0], ids[1][kept]), "hit@5"
            )["hit@5"]
        )
    assert abs(np.mean(draws) - exact) < np.std(draws)
    times = best_times(run(rg.Hamming), run(rg.Cosine), repeats=2)
    yield within("Single-gallery-shot CMC of 3,368 × 15,913 codes of 64 bits", *times, "floats", 15)


def many_pairs():
    rng = np.random.default_rng(0)
    small, large = (rng.integers(0, 1_000_000, (queries, 100)) for queries in (5000, 50_000))
    assert rg.evaluate(rg.RankedLists(large[:, :1]), rg.Pairs(large), "hit@1")["hit@1"] == 1
    times = best_times(lambda: rg.Pairs(large), lambda: rg.Pairs(small))
    yield within("`Pairs` of 5 million pairs", *times, "half a million", 13)


def long_codes():
    from tests.reference import stable

    rng = np.random.default_rng(0)
    labels = [rng.random((items, 80)) < 0.15 for items in (500, 20_000)]
    codes = [rng.integers(0, 256, (len(own), 256), np.uint8) for own in labels]

    def run(bits, **options):
        scores = rg.Hamming(*(own[:, : bits // 8] for own in codes), packed_bits=bits)
        return rg.evaluate(scores, rg.Labels(*labels), "ndcg@100", **options)

    distances = distances_of(np.unpackbits(codes[0][:3], axis=1), np.unpackbits(codes[1], axis=1))
    expected = stable("ndcg@100", distances, labels[0][:3].astype(int) @ labels[1].T)
    harness.check(run(2048, **DEEPHASH).per_query["ndcg@100"][:3], expected)
    times = best_times(lambda: run(2048), lambda: run(1024))
    yield within("ndcg@100 of 2,048-bit codes with 80 labels", *times, "1,024 bits", 4)


BENCHMARKS = [listed_truths, captioned_codes, single_gallery_shot, many_pairs, long_codes]
