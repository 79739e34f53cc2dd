"""Float embeddings and distance matrices."""

import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

import rankgauge as rg
from benchmarks import harness, workloads
from benchmarks.harness import best_times, faster, within
from rankgauge.scores.byte_product import fast_kernel, portable_keys
from rankgauge.scores.embeddings import Embeddings


def clustered(rng, centres, ids, noise):
    rows = rng.standard_normal((len(ids), centres.shape[1]), np.float32)
    rows *= noise
    rows += centres[ids]
    return rows


def people(queries, gallery, width, identities, noise):
    """Noisy enough that matches are scattered through the ranking, which is the counter's worst case."""
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((identities, width), np.float32)
    ids = [rng.integers(0, identities, items) for items in (queries, gallery)]
    cameras = [rng.integers(1, 7, items) for items in (queries, gallery)]
    return [clustered(rng, centres, side, noise) for side in ids], ids, cameras


def identities(ids, cameras):
    return rg.Identities(*ids, query_cameras=cameras[0], gallery_cameras=cameras[1])


def cosine_distances(rows, gallery):
    chunks = (gallery[start : start + 50_000].astype(float) for start in range(0, len(gallery), 50_000))
    return np.hstack([-(rows @ chunk.T) / np.linalg.norm(chunk, axis=1) for chunk in chunks])


def check_reid(result, rows, distances, ids, cameras):
    same = ids[0][rows, None] == ids[1]
    ignored = same & (cameras[0][rows, None] == cameras[1])
    expected = [
        harness.average_precision(*each[:2], None, each[2])
        for each in zip(distances, same, ignored, strict=True)
    ]
    harness.check(result.per_query["map"][rows], expected)


def product_targets(eight_bit):
    """For learned features, and for white noise. The first is lower where the CPU multiplies bytes."""
    return eight_bit if fast_kernel() else 1.4, 1.6


def learned_people():
    features, ids, cameras = zip(*workloads.people(), strict=True)
    return features, ids, cameras


def reid_rows(kind, features, ids, cameras, matrix_target, product_target):
    query, gallery = (side / np.linalg.norm(side, axis=1, keepdims=True) for side in features)
    rows, matrix = harness.sample_of(len(query)), -(query @ gallery.T)

    def from_matrix(**options):
        return rg.evaluate(rg.Distances(matrix), identities(ids, cameras), **options)

    def from_embeddings():
        return rg.evaluate(rg.Cosine(*features), identities(ids, cameras))

    check_reid(from_embeddings(), rows, cosine_distances(features[0][rows], features[1]), ids, cameras)
    times = best_times(from_embeddings, lambda: query @ gallery.T)
    yield within(
        f"Re-ID from 3,368 × 15,913 × 2,048 embeddings, {kind}", *times, "the product", product_target
    )
    check_reid(from_matrix(convention="torchreid"), rows, matrix[rows], ids, cameras)
    times = best_times(from_matrix, lambda: np.argsort(matrix, axis=1))
    yield faster(f"Re-ID from a 3,368 × 15,913 distance matrix, {kind}", *times, "argsort", matrix_target)
    if kind == "learned":
        yield within("The same", *best_times(from_matrix, matrix.max), "`matrix.max()`", 4)


def reid():
    learned, noise = product_targets(0.55)
    yield from reid_rows("learned", *learned_people(), 25, learned)
    yield from reid_rows("white noise", *people(3368, 15_913, 2048, 750, 4), 15, noise)


def image_text_row(kind, images, texts, owner, target):
    def run():
        return rg.evaluate(rg.Cosine(images, texts), rg.Captions(owner))

    result, rows = run(), harness.sample_of(len(images))
    for direction, query, gallery, relevant in [
        ("i2t", images, texts, rows[:, None] == owner),
        ("t2i", texts, images, owner[rows, None] == np.arange(len(images))),
    ]:
        order = np.argsort(cosine_distances(query[rows], gallery), axis=1, kind="stable")
        ranks = np.take_along_axis(relevant, order, axis=1).argmax(axis=1) + 1
        harness.check(result.per_query[f"{direction}/mean_rank"][rows], ranks)
    times = best_times(run, lambda: images @ texts.T)
    return within(f"Image–text both ways, 5,000 × 25,000 × 512, {kind}", *times, "one product", target)


def image_text():
    learned, noise = product_targets(0.7)
    yield image_text_row("learned", *workloads.captioned(), learned)
    rng, owner = np.random.default_rng(0), np.arange(25_000) // 5
    images = rng.standard_normal((5000, 512), np.float32)
    yield image_text_row("white noise", images, clustered(rng, images, owner, 7), owner, noise)


def many_relevant():
    (query, gallery), classes, _ = people(1000, 59_000, 128, 10, 4)
    query, gallery = (side / np.linalg.norm(side, axis=1, keepdims=True) for side in (query, gallery))

    def run():
        return rg.evaluate(rg.Cosine(query, gallery), rg.Labels(*classes), ["map"])

    rows = harness.sample_of(len(query))
    pairs = zip(cosine_distances(query[rows], gallery), classes[0][rows, None] == classes[1], strict=True)
    harness.check(run().per_query["map"][rows], [harness.average_precision(*pair) for pair in pairs])
    loop = harness.the_loop(query, gallery, *(np.eye(10, dtype=np.float32)[side] for side in classes))
    yield faster("1,000 × 59,000 × 128 floats, ten classes: map", best_times(run)[0], loop, "the loop", 6)


def exact_scores(run, multiply_bytes):
    """How many pairs need an exact score, with this kernel for 8-bit tiles or with none."""
    with (
        mock.patch("rankgauge.scores.product.fast_kernel", return_value=multiply_bytes),
        mock.patch.object(Embeddings, "keys", autospec=True, side_effect=Embeddings.keys) as keys,
    ):
        return run(), sum(len(call.args[1]) for call in keys.call_args_list)


def long_rows():
    features, ids, cameras = zip(*workloads.people(1000, 16_000, 512), strict=True)
    features[1][2000::4000] *= 100
    for kind in (rg.Euclidean, rg.Dot):
        run = partial(rg.evaluate, kind(*features), identities(ids, cameras))
        (result, eight_bit), (expected, float32) = (
            exact_scores(run, each) for each in (fast_kernel() or portable_keys, None)
        )
        assert result == expected
        more = (eight_bit - float32) / (1000 * 16_000)
        yield harness.Row(
            f"8-bit tiles where four of 16,000 rows are 100 times as long, {kind.measure}: exact scores",
            f"{more:.2%} of the pairs more than from float32 ({eight_bit:,} against {float32:,})",
            "≤ 2%",
            more <= 0.02,
        )


def top_k():
    images, texts, _ = workloads.captioned()

    def both_ways():
        return rg.top_k(rg.Cosine(images, texts), 257), rg.top_k(rg.Cosine(texts, images), 257)

    rows = harness.sample_of(len(images))
    for (found, _), query, gallery in zip(both_ways(), (images, texts), (texts, images), strict=True):
        harness.check(found[rows], np.argsort(cosine_distances(query[rows], gallery), kind="stable")[:, :257])
    times = best_times(both_ways, lambda: images @ texts.T, repeats=3)
    yield within("The top 257 both ways, 5,000 × 25,000 × 512, with scores", *times, "one product", 4)


def mapped_run(path, query, ids, cameras):
    return rg.evaluate(rg.Cosine(query, np.load(path, mmap_mode="r")), identities(ids, cameras), ["map"])


def mapped_memory(*given):
    return harness.peak_megabytes(lambda: mapped_run(*given))


def tiled_product(query, gallery, width=4096):
    out = np.empty((len(query), width), np.float32)
    for start in range(0, len(gallery), width):
        part = gallery[start : start + width]
        np.matmul(query, part.T, out=out[:, : len(part)])


def memory_mapped():
    (query, gallery), ids, cameras = people(3368, 519_732, 512, 17_300, 2.5)
    with tempfile.TemporaryDirectory() as folder:
        given = Path(folder) / "gallery.npy", query, ids, cameras
        np.save(given[0], gallery)
        gallery, rows = np.load(given[0], mmap_mode="r"), harness.sample_of(len(query))
        check_reid(mapped_run(*given), rows, cosine_distances(query[rows], gallery), ids, cameras)
        times = best_times(lambda: mapped_run(*given), lambda: tiled_product(query, gallery), repeats=1)
        yield within("3,368 × 519,732 × 512, memory-mapped: full map", *times, "the tiled product", 1.4)
        yield harness.under(
            "The same: peak memory", harness.in_new_process(mapped_memory, *given), 500, "beyond the map"
        )


def rerank_run(queries, gallery, count):
    sides, ids, cameras = people(queries, gallery, 512, count, 2)
    return sides, lambda: rg.evaluate(rg.KReciprocal(rg.Euclidean(*sides)), identities(ids, cameras))


def rerank_memory(*size):
    return harness.peak_megabytes(rerank_run(*size)[1])


def reranking():
    from tests.reference import reranked, squared_distances

    small, ids, cameras = people(40, 260, 32, 15, 1)
    pooled = np.vstack(small)
    result = rg.evaluate(rg.KReciprocal(rg.Euclidean(*small)), identities(ids, cameras))
    check_reid(result, np.arange(40), reranked(squared_distances(pooled, pooled))[:40, 40:], ids, cameras)

    market, msmt = (3368, 15_913, 750), (11_659, 82_161, 3060)
    sides, run = rerank_run(*market)
    pooled, copy = np.vstack(sides), np.vstack(sides)
    times = best_times(run, lambda: pooled @ copy.T, repeats=2)
    yield within("Re-ranking and evaluating 3,368 + 15,913 × 512", *times, "the pooled product", 3)
    yield harness.under("The same: peak memory", harness.in_new_process(rerank_memory, *market), 1000)
    yield harness.under(
        "Re-ranking 11,659 + 82,161: peak memory", harness.in_new_process(rerank_memory, *msmt), 4000
    )


BENCHMARKS = [reid, image_text, many_relevant, long_rows, top_k, memory_mapped, reranking]
