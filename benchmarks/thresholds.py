"""Threshold metrics over all pairs."""

import time
from unittest import mock

import numpy as np

import rankgauge as rg
from benchmarks import harness, hashing, workloads
from benchmarks.harness import best_times, faster, in_new_process, peak_megabytes, under, within
from rankgauge.placement.scan import Backend

POOLED = ["eer", "roc_auc", "tar@far=1e-4"]


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def check_by_sorting(result, similarities, is_match):
    """The reference: sort the pairs that do not match."""
    matches, others = similarities[is_match], np.sort(similarities[~is_match])
    beaten = (np.searchsorted(others, matches) + np.searchsorted(others, matches, side="right")) / 2
    tar = np.mean(matches > others[-1 - len(others) // 10_000])
    harness.check([result["roc_auc"], result["tar@far=1e-4"]], [beaten.mean() / len(others), tar])


def reid_thresholds():
    from sklearn.metrics import roc_curve

    query, gallery = workloads.people()
    same = query.ids[:, None] == gallery.ids
    kept = ~(same & (query.cameras[:, None] == gallery.cameras))
    left, right = unit(query.features), unit(gallery.features)

    def ours():
        truth = rg.Identities(
            query.ids, gallery.ids, query_cameras=query.cameras, gallery_cameras=gallery.cameras
        )
        scores = rg.Cosine(query.features, gallery.features)
        return rg.evaluate(scores, truth, [*truth.default_metrics, *POOLED], curves="roc")

    exact = unit(query.features.astype(float)) @ unit(gallery.features.astype(float)).T
    check_by_sorting(ours(), exact[kept], same[kept])
    del exact
    work = "3,368 × 15,913 × 2,048: re-ID defaults, EER, ROC AUC, TAR@FAR and the ROC"
    taken, product = best_times(ours, lambda: left @ right.T)
    yield within(work, taken, product, "the product", 3.5)
    (sorting,) = best_times(lambda: roc_curve(same[kept], (left @ right.T)[kept]), repeats=1)
    yield faster(work, taken, sorting, "the product and scikit-learn's roc_curve", 5)


def hashing_thresholds():
    query, gallery, query_labels, gallery_labels = hashing.random_inputs(64, 21)

    def run(metrics, **options):
        scores, truth = rg.Hamming(query, gallery), rg.Labels(query_labels, gallery_labels)
        return rg.evaluate(scores, truth, metrics, **options)

    rows = harness.sample_of(len(query))
    check_by_sorting(
        run(POOLED, queries=rows), query[rows] @ gallery.T, query_labels[rows] @ gallery_labels.T > 0
    )
    times = best_times(lambda: run(["map", *POOLED], curves="roc"), lambda: run("map"))
    yield within("2,100 × 193,734 codes, 21 labels: mAP with threshold metrics", *times, "mAP alone", 1.2)


def one_set(items, classes):
    """The peak memory, time and scans of one set of 128-dimensional embeddings, in classes of equal size."""
    rng, labels = np.random.default_rng(0), np.arange(items) % classes
    features = rng.standard_normal((classes, 128), np.float32)[labels]
    features += 1.5 * rng.standard_normal(features.shape, np.float32)
    scores, truth, results = rg.Cosine(features), rg.Labels(labels), []

    start, tiled, make_tile = time.perf_counter(), [], Backend.tile

    def counted(*given, **place):
        tile = make_tile(*given, **place)
        tiled.append(tile.keys.size)
        return tile

    with mock.patch.object(Backend, "tile", counted):
        peak = peak_megabytes(lambda: results.append(rg.evaluate(scores, truth, POOLED, curves="roc")))
    taken = time.perf_counter() - start

    # No sort holds all these pairs. So sort those of a few queries, and count all at the threshold found.
    rows, exact = harness.sample_of(items), unit(features.astype(float))
    kept = rows[:, None] != np.arange(items)
    sample = rg.evaluate(scores, truth, POOLED, queries=rows)
    check_by_sorting(sample, (exact[rows] @ exact.T)[kept], (labels[rows, None] == labels)[kept])
    table = rg.confusion(scores, truth, results[0].thresholds["tar@far=1e-4"])
    assert table["recall"][0] == results[0]["tar@far=1e-4"]
    assert table["far"][0] <= 1e-4
    return peak, f"in {taken:.0f} s", sum(tiled) / items**2


def all_pairs_memory():
    peak, note, _ = in_new_process(one_set, 100_000, 10_000)
    yield under("One set of 100,000 × 128, ten a class: threshold metrics of 10¹⁰ pairs", peak, 1000, note)


def many_matches_memory():
    peak, note, scans = in_new_process(one_set, 31_623, 10)
    yield under("One set of 31,623 × 128, ten classes: a tenth of 10⁹ pairs match", peak, 1000, note)
    yield harness.Row("The same: scans", f"{scans:g}", "≤ 4", scans <= 4)


BENCHMARKS = [reid_thresholds, hashing_thresholds, all_pairs_memory, many_matches_memory]
