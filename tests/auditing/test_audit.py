"""Faults are planted in generated people and in the digits, and the audit must find just those."""

import json
from importlib.resources import files

import numpy as np
import pytest

import rankgauge as rg
from benchmarks import workloads
from rankgauge.auditing.audit_result import from_plain, to_plain
from tests import reference

pytestmark = pytest.mark.slow

QUERY, GALLERY = workloads.people(200, 1000, 256, 50)
CLEAN = rg.Identities(QUERY.ids, GALLERY.ids)


def noisy(rows, rng, share=0.01):
    noise = rng.normal(size=rows.shape)
    noise *= (
        share * np.linalg.norm(rows, axis=1, keepdims=True) / np.linalg.norm(noise, axis=1, keepdims=True)
    )
    return (rows + noise).astype(rows.dtype)


def leaked(queries, rng, share=0.01):
    """The gallery with copies of these queries at its end, and the truth."""
    gallery = np.vstack([GALLERY.features, noisy(QUERY.features[queries], rng, share)])
    return gallery, rg.Identities(QUERY.ids, np.r_[GALLERY.ids, QUERY.ids[queries]])


def relabelled(labels, rng):
    """The labels with 2% changed, and where."""
    changed, classes = rng.choice(len(labels), len(labels) // 50, replace=False), labels.max() + 1
    wrong = labels.copy()
    wrong[changed] = (labels[changed] + rng.integers(1, classes, len(changed))) % classes
    return wrong, changed


def pairs_of(audit):
    return sorted((each["query"], each["gallery"]) for each in audit.duplicates)


def as_matrix(query, gallery):
    return rg.Similarities(reference.cosines(query, gallery))


def as_codes(query, gallery):
    return rg.Hamming(*(side - GALLERY.features.mean(axis=0) for side in (query, gallery)))


KINDS = [rg.Cosine, rg.Dot, rg.Euclidean, as_matrix, as_codes]


@pytest.mark.parametrize("kind", KINDS)
def test_a_clean_set(kind):
    audit = rg.audit(kind(QUERY.features, GALLERY.features), CLEAN)
    assert (audit.duplicates, audit.merges, audit.unchecked) == ([], [], {})
    assert len(audit.suspects) < (0.03 if kind is as_matrix else 0.01) * 1200


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("queries", [[3, 3, 40, 77], range(0, 200, 2), range(200)], ids=len)
def test_copies_and_the_metrics_without_them(kind, queries, rng):
    gallery, truth = leaked(list(queries), rng, 0.002 if kind is as_codes else 0.01)
    audit = rg.audit(kind(QUERY.features, gallery), truth)
    assert pairs_of(audit) == [(query, 1000 + place) for place, query in enumerate(queries)]
    assert audit.metrics == dict(rg.evaluate(kind(QUERY.features, gallery), truth).metrics)
    clean = rg.evaluate(kind(QUERY.features, GALLERY.features), CLEAN)
    assert audit.metrics_without_duplicates == pytest.approx(dict(clean.metrics))


def test_ignored_copies_are_no_fault():
    gallery, ids, cameras = (np.concatenate(both) for both in zip(GALLERY, QUERY, strict=True))
    truth = rg.Identities(QUERY.ids, ids, query_cameras=QUERY.cameras, gallery_cameras=cameras)
    given = rg.Cosine(QUERY.features, gallery), truth
    assert (rg.audit(*given).duplicates, rg.evaluate(*given).warnings) == ([], [])


def test_copies_in_one_set_are_listed_once(rng):
    items, ids = (
        np.vstack([QUERY.features, noisy(QUERY.features[:30], rng)]),
        np.r_[QUERY.ids, QUERY.ids[:30]],
    )
    audit = rg.audit(rg.Cosine(items), rg.Labels(ids))
    assert pairs_of(audit) == [(item, 200 + item) for item in range(30)]
    clean = rg.evaluate(rg.Cosine(QUERY.features), rg.Labels(QUERY.ids))
    assert audit.metrics_without_duplicates == pytest.approx(dict(clean.metrics))
    assert any("near-copy" in text for text in rg.evaluate(rg.Cosine(items), rg.Labels(ids)).warnings)


def test_a_gallery_of_nothing_but_copies(rng):
    audit = rg.audit(rg.Cosine(QUERY.features, noisy(QUERY.features, rng)), rg.Captions())
    assert (len(audit.duplicates), audit.metrics_without_duplicates) == (200, {})
    assert "no metrics without" in str(audit)
    assert "only i2t was audited" in str(audit)


def test_wrong_labels_come_first(rng):
    right = np.r_[QUERY.ids, GALLERY.ids]
    wrong, changed = relabelled(right, rng)
    truth = rg.Identities(*np.split(np.char.add("p", wrong.astype(str)), [200]))
    first = rg.audit(rg.Cosine(QUERY.features, GALLERY.features), truth).suspects[: len(changed)]
    found = {
        (each["index"] + 200 * (each["side"] == "gallery"), each["label"], each["likely"]) for each in first
    }
    assert len(found & {(item, f"p{wrong[item]}", f"p{right[item]}") for item in changed}) >= 0.9 * len(
        changed
    )


def test_wrong_labels_among_the_digits(rng):
    with (files("rankgauge.demo") / "digits.npz").open("rb") as stream, np.load(stream) as saved:
        scores, digits = rg.Euclidean(saved["pixels"]), saved["digit"].astype(int)
    clean = rg.audit(scores, rg.Labels(digits))
    assert (clean.duplicates, clean.merges) == ([], [])
    assert len(clean.suspects) < 0.01 * len(digits)
    wrong, changed = relabelled(digits, rng)
    first = rg.audit(scores, rg.Labels(wrong)).suspects[: len(changed)]
    assert {each["side"] for each in first} == {"query"}
    assert np.isin(changed, [each["index"] for each in first]).mean() >= 0.8


@pytest.mark.parametrize("kind", [rg.Cosine, as_matrix, as_codes])
def test_an_identity_split_in_two(kind):
    ids = np.r_[QUERY.ids, GALLERY.ids]
    person = np.bincount(QUERY.ids).argmax()
    ids[np.flatnonzero(ids == person)[::2]] = 99
    audit = rg.audit(kind(QUERY.features, GALLERY.features), rg.Identities(ids[:200], ids[200:]))
    assert [each["labels"] for each in audit.merges] == [[person, 99]]
    assert not any({each["label"], each["likely"]} == {person, 99} for each in audit.suspects)


def test_junk_neither_votes_nor_is_suspected():
    truth = rg.Identities(QUERY.ids, np.where(np.arange(1000) % 3, -1, GALLERY.ids))
    audit = rg.audit(rg.Cosine(QUERY.features, GALLERY.features), truth)
    assert audit.merges == []
    assert not any(-1 in (each["label"], each["likely"]) for each in audit.suspects)


def test_ranked_lists_show_a_wrong_query():
    lists, ids = rg.top_k(rg.Cosine(QUERY.features, GALLERY.features), 20)[0], QUERY.ids.copy()
    query = np.flatnonzero(np.all(GALLERY.ids[lists[:, :10]] == ids[:, None], axis=1))[0]
    ids[query] = (ids[query] + 1) % 50
    audit = rg.audit(rg.RankedLists(lists), rg.Identities(ids, GALLERY.ids))
    assert (audit.suspects[0]["index"], list(audit.unchecked)) == (query, ["duplicates"])


@pytest.mark.parametrize(
    ("scores", "truth", "checks", "reason"),
    [
        (rg.Hamming(QUERY.features[:, :12]), rg.Labels(QUERY.ids), ["duplicates"], "12-bit codes"),
        (rg.Cosine(QUERY.features[:, :2]), rg.Labels(QUERY.ids), ["duplicates"], "2 dimension"),
        (rg.Similarities(9 * QUERY.features[:, :200]), rg.Labels(QUERY.ids), ["duplicates"], "the matrix"),
        (
            rg.Cosine(QUERY.features),
            rg.Labels(QUERY.features[:, :5] > 0),
            ["suspects", "merges"],
            "multi-hot",
        ),
        (rg.Cosine(np.eye(9)[:1], np.eye(9)[1:2]), rg.Pairs([[0]]), ["suspects", "merges"], "no class"),
        (rg.Cosine(np.eye(9)), rg.Labels(np.arange(9) // 2), ["suspects", "merges"], "more than 2 items"),
    ],
)
def test_it_says_what_cannot_be_checked(scores, truth, checks, reason):
    audit = rg.audit(scores, truth)
    assert list(audit.unchecked) == checks
    assert all(getattr(audit, check) == [] and reason in audit.unchecked[check] for check in checks)
    assert str(audit).count("cannot be checked") == len(checks)


@pytest.fixture
def faulty(rng):
    ids = relabelled(np.r_[QUERY.ids, GALLERY.ids, QUERY.ids[:12]], rng)[0]
    ids[np.flatnonzero(ids == 0)[::2]] = 99
    return rg.Cosine(QUERY.features, leaked(np.arange(12), rng)[0]), rg.Identities(ids[:200], ids[200:])


def test_it_prints_and_survives_json(faulty):
    audit = rg.audit(*faulty)
    assert from_plain(json.loads(json.dumps(to_plain(audit), allow_nan=False))) == audit
    for part in ("leads for a person", "gallery: 12", "and 2 more", "without the near-copies", "0 and 99"):
        assert part in str(audit)


def test_it_reads_the_scores_before_a_correction(faulty):
    scores, truth = faulty
    plain, corrected = rg.audit(scores, truth), rg.audit(rg.NNN(scores), truth, threads=3)
    assert (corrected.duplicates, corrected.suspects) == (plain.duplicates, plain.suspects)
    assert corrected.metrics == dict(rg.evaluate(rg.NNN(scores), truth).metrics)


@pytest.mark.extras
def test_on_a_device_and_a_cluster(faulty):
    pytest.importorskip("torch")
    distributed, expected = pytest.importorskip("distributed"), rg.audit(*faulty)
    assert rg.audit(*faulty, device="cpu") == expected
    with distributed.Client(
        processes=False, n_workers=2, threads_per_worker=1, dashboard_address=None
    ) as client:
        assert rg.audit(*faulty, client=client) == expected


@pytest.mark.parametrize("kind", [rg.Cosine, rg.Dot, rg.Euclidean])
@pytest.mark.parametrize(("step", "warned"), [(1, "100%"), (2, "50%"), (10, "10%"), (20, None)])
def test_evaluate_warns_from_a_tenth_of_the_queries(kind, step, warned, rng):
    gallery, truth = leaked(np.arange(0, 200, step), rng)
    warnings = rg.evaluate(kind(QUERY.features, gallery), truth).warnings
    assert [text.split()[1] for text in warnings if "near-copy" in text] == ([warned] if warned else [])


def test_evaluate_takes_no_tight_class_for_copies(rng):
    ids = np.arange(400) % 10
    items = rng.normal(size=(10, 32))[ids] + 0.005 * rng.normal(size=(400, 32))
    assert rg.evaluate(rg.Cosine(items[:100], items[100:]), rg.Labels(ids[:100], ids[100:])).warnings == []


def test_tied_neighbours_go_by_index_across_tiles(rng, monkeypatch):
    monkeypatch.setattr("rankgauge.placement.scan.CACHED_TILE", 800)
    for dtype in (np.float32, float):
        distances = rng.integers(0, 4, (10, 90)).astype(dtype)
        expected = np.argsort(distances, axis=1, kind="stable")[:, :15]
        np.testing.assert_array_equal(rg.top_k(rg.Distances(distances), 15)[0], expected)
