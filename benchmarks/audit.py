"""An audit at Market-1501's size, and what the near-copy warning adds to an evaluation."""

import numpy as np

import rankgauge as rg
from benchmarks import harness, workloads
from rankgauge.evaluation.copies import share_if_many

COPIES = 15


def with_faults():
    """The last gallery items are near-copies, 2% of its labels are changed, and identity 0 is split."""
    rng, (query, gallery) = np.random.default_rng(1), workloads.people()
    copied, kept = query.features[:COPIES], len(gallery.ids) - COPIES
    gallery.features[kept:] = copied + 0.01 * copied.std() * rng.normal(size=copied.shape)
    gallery.ids[kept:], gallery.cameras[kept:] = query.ids[:COPIES], 0
    changed = rng.choice(kept, kept // 50, replace=False)
    gallery.ids[changed] = (gallery.ids[changed] + rng.integers(1, 750, len(changed))) % 750
    gallery.ids[np.flatnonzero(gallery.ids == 0)[::2]] = 750
    truth = rg.Identities(
        query.ids, gallery.ids, query_cameras=query.cameras, gallery_cameras=gallery.cameras
    )
    return query.features, gallery.features, truth, changed


def audit_memory():
    query, gallery, truth, _ = with_faults()
    return harness.peak_megabytes(lambda: rg.audit(rg.Cosine(query, gallery), truth))


def audit():
    query, gallery, truth, changed = with_faults()
    found = rg.audit(rg.Cosine(query, gallery), truth)
    assert sorted(each["query"] for each in found.duplicates) == list(range(COPIES))
    assert found.merges[0]["labels"] == [0, 750]
    first = [each["index"] for each in found.suspects[: len(changed)] if each["side"] == "gallery"]
    assert np.isin(changed, first).mean() >= 0.9

    pooled, copy = np.vstack([query, gallery]), np.vstack([query, gallery])
    times = harness.best_times(
        lambda: rg.audit(rg.Cosine(query, gallery), truth), lambda: pooled @ copy.T, repeats=2
    )
    yield harness.within("Auditing 3,368 + 15,913 × 2,048", *times, "the pooled product", 2)
    peak = harness.in_new_process(audit_memory)
    yield harness.under("The same: peak memory", peak, 500, "with its inputs and libraries")


def audit_of_equal_rows():
    query, gallery, truth, _ = with_faults()
    # The near-copies stay, so that both audits evaluate twice.
    collapsed = query.copy(), gallery.copy()
    collapsed[0][COPIES::2] = collapsed[1][:-COPIES:2] = gallery[0]
    found = rg.audit(rg.Cosine(*collapsed), truth)
    assert sorted(each["query"] for each in found.duplicates) == list(range(COPIES))
    times = harness.best_times(
        lambda: rg.audit(rg.Cosine(*collapsed), truth),
        lambda: rg.audit(rg.Cosine(query, gallery), truth),
        repeats=1,
    )
    yield harness.within("Auditing where half of the rows are equal", *times, "distinct rows", 2)


def near_copy_warning():
    query, gallery = workloads.people()
    truth = rg.Identities(
        query.ids, gallery.ids, query_cameras=query.cameras, gallery_cameras=gallery.cameras
    )
    scores, asked = rg.Cosine(query.features, gallery.features), np.arange(len(query.ids))
    assert rg.evaluate(scores, truth).warnings == []
    look, whole = harness.best_times(
        lambda: share_if_many(scores, truth, asked), lambda: rg.evaluate(scores, truth)
    )
    measured = f"{look / whole:.1%} of the evaluation ({1000 * look:.1f} ms)"
    yield harness.Row(
        "Looking for near-copies at 3,368 × 15,913 × 2,048", measured, "< 2%", look < 0.02 * whole
    )


BENCHMARKS = [audit, audit_of_equal_rows, near_copy_warning]
