"""Ids such as hashes keep every digit, so they give what small ids in their place give."""

import numpy as np
import pytest

import rankgauge as rg

# In each, neighbours would be equal as floats, or would be after wrapping to 64 bits.
SPELLINGS = {
    "uint64": np.array([5, 2**63 + 1, 2**63 + 2, 2**64 - 1], np.uint64),
    "the ends of int64": np.array([-(2**63), -(2**63) + 1, 2**63 - 2, 2**63 - 1]),
    "the top of int64": np.array([2**63 - 4, 2**63 - 3, 2**63 - 2, 2**63 - 1]),
    "a list of uint64": [5, 2**63 + 1, 2**63 + 2, 2**64 - 1],
    "a list with a float": [5.0, 2**53, 2**53 + 1, 2**53 + 2],
    "NumPy's scalars": [np.int64(5), *np.array([2**63, 2**63 + 1, 2**63 + 2], np.uint64)],
    "both signs": [-3, 2**63 + 1, 2**63 + 2, 2**64 - 3],
    "128 bits": [5, 2**64 + 5, 2**127, 2**127 + 1],
    "objects": np.array([5, 2**63 + 1, 2**63 + 2, 2**63 + 3], object),
}
each_spelling = pytest.mark.parametrize("ids", SPELLINGS.values(), ids=SPELLINGS)
CODES, CAMERAS = np.arange(40) % 4, np.arange(40) // 4 % 4
FEATURES = np.random.default_rng(0).normal(size=(40, 8)) + 1.5 * np.eye(8)[CODES]


def spelt(ids, codes):
    return ids[codes] if isinstance(ids, np.ndarray) else [ids[code] for code in codes]


def exactly(ids, codes=range(4)):
    return [int(ids[code]) for code in codes]


@each_spelling
def test_pool(ids):
    pooled, groups = rg.pool(CODES[::-1, None], spelt(ids, CODES[::-1]))
    assert (pooled.ravel().tolist(), groups.tolist()) == ([0, 1, 2, 3], exactly(ids))


@each_spelling
def test_labels_cameras_and_groups(ids):
    def results(spell):
        scores, groups = rg.Cosine(FEATURES), {"site": spell(CAMERAS)}
        truths = rg.Labels(spell(CODES)), rg.Identities(spell(CODES), query_cameras=spell(CAMERAS))
        return [rg.evaluate(scores, truth, "map", groups=groups) for truth in truths]

    for large, small in zip(results(lambda codes: spelt(ids, codes)), results(np.array), strict=True):
        assert (large["map"], large.details.fingerprint) == (small["map"], small.details.fingerprint)
        for name, codes in small.query_groups.items():
            assert large.query_groups[name].tolist() == exactly(ids, codes)


@each_spelling
def test_the_junk_id_is_not_its_neighbour(ids):
    scores, names = rg.Cosine(FEATURES), spelt(ids, CODES)
    expected = rg.evaluate(scores, rg.Identities(CODES, junk_id=2), "map")["map"]
    as_text = list(map(str, exactly(ids, CODES)))
    for given, junk_id in (names, ids[2]), (names, str(int(ids[2]))), (as_text, ids[2]):
        assert rg.evaluate(scores, rg.Identities(given, junk_id=junk_id), "map")["map"] == expected


def test_signed_queries_against_an_unsigned_gallery():
    query, gallery = np.array([-2, 2**62 + 1]), np.array([2**64 - 2, 2**62, 2**62 + 1], np.uint64)
    result = rg.evaluate(rg.Distances([[1, 2, 3]] * 2), rg.Labels(query, gallery), "mrr")
    assert result.per_query["mrr"].tolist() == [0, 1 / 3]
    assert result.query_groups["class"].tolist() == [-2, 2**62 + 1]


@each_spelling
def test_the_audit_names_the_labels(ids):
    codes = np.r_[1, CODES[1:]]
    (suspect,) = rg.audit(rg.Cosine(FEATURES + 9 * np.eye(8)[CODES]), rg.Labels(spelt(ids, codes))).suspects
    assert [suspect["likely"], suspect["label"]] == exactly(ids, [0, 1])


@each_spelling
def test_a_collector_joins_batches_of_different_types(ids):
    collector = rg.Collector()
    for code in (3, 0, 2, 1):
        collector.add(index=spelt(ids, [code]), ids=spelt(ids, [code]))
    assert collector.gather()["ids"].tolist() == exactly(ids)


@pytest.mark.parametrize(("dtype", "large"), [(np.float64, 2**53), (np.float32, 2**24), (np.float16, 2**11)])
def test_floats_that_may_have_been_rounded(dtype, large, recwarn):
    with pytest.warns(rg.InputWarning, match="rounded to the same"):
        rg.Identities(np.array([large, large + 1], dtype))
    rg.Identities(np.array([large - 2, large - 1], dtype))
    assert not recwarn


@pytest.mark.parametrize("index", [2**63, 2**64 - 2, 2**64, 2**100])
@pytest.mark.parametrize(
    "taker", [rg.Captions, lambda row: rg.Pairs([row]), lambda row: rg.RankedLists([row])]
)
def test_a_hash_is_no_index(taker, index):
    with pytest.raises(rg.InputError, match=f"holds {index}, which is too large"):
        taker([0, index])


def test_unsigned_lists_may_be_padded():
    lists = np.array([[1, 0, 2], [0, 2, -1]]).astype(np.uint64)
    assert rg.evaluate(rg.RankedLists(lists), rg.Pairs([[0], [2]]), "mrr@2")["mrr@2"] == 0.5


@each_spelling
def test_saved_and_loaded(ids, tmp_path):
    result = rg.evaluate(rg.Cosine(FEATURES), rg.Identities(spelt(ids, CODES)), "map", keep_top=2)
    result.save(tmp_path / "result.json")
    loaded = rg.load(tmp_path / "result.json")
    assert loaded.query_groups["identity"].tolist() == exactly(ids, CODES)
    assert loaded == result
    assert rg.compare({"first": result, "second": loaded}, resamples=20).cells["second"]["map"].p == 1
