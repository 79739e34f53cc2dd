"""Each query's nearest items, against a stable sort of all exact keys."""

import numpy as np
import pytest

import rankgauge as rg
from rankgauge.arrays.ragged import Ragged
from rankgauge.placement import nearest, scan, tile_kernels
from rankgauge.placement.nearest import Nearest
from rankgauge.placement.runner import Runner

QUERIES, ITEMS = 7, 700


def rows(rng, width):
    return rng.normal(size=(QUERIES, width)).astype("f4"), rng.normal(size=(ITEMS, width)).astype("f4")


def with_copies(rng, distinct=90):
    query, gallery = rows(rng, 24)
    return rg.Euclidean(query, gallery[rng.integers(0, distinct, ITEMS)])


SCORES = {
    "cosine": lambda rng: rg.Cosine(*rows(rng, 24)),
    "nearly collapsed": lambda rng: rg.Cosine(*(1 + side / 3000 for side in rows(rng, 24))),
    "copies": with_copies,
    "many copies": lambda rng: with_copies(rng, 3),
    "equal lengths": lambda rng: rg.Dot(*map(np.sign, rows(rng, 4))),
    "short codes": lambda rng: rg.Hamming(*rows(rng, 6)),
    "long codes": lambda rng: rg.Hamming(*rows(rng, 520)),
    "infinities": lambda rng: rg.Distances(rng.choice([-np.inf, 0, 1, np.inf], (QUERIES, ITEMS))),
    "ever closer": lambda rng: rg.Similarities(np.sort(rng.normal(size=(QUERIES, ITEMS)))),
}


def scanned(scores, k, hidden=()):
    block = Runner(1).on(scores).block(np.arange(QUERIES))
    reducers = [Nearest.of_block(block, k, hidden) for _ in range(2)]
    block.scan(reducers)
    return reducers[1]  # The first must leave it each tile whole.


@pytest.mark.parametrize("k", [2, 9, 130, 650])
@pytest.mark.parametrize(("tile", "most_hidden"), [(2000, 1), (1 << 20, 0.1)])
@pytest.mark.parametrize("kind", SCORES)
def test_the_nearest_are_the_first_of_a_stable_sort(kind, tile, most_hidden, k, rng, monkeypatch):
    monkeypatch.setattr(nearest, "SPARE_CANDIDATES", 0)
    for name in ("PRODUCT_TILE", "CACHED_TILE"):
        monkeypatch.setattr(scan, name, tile)
    scores = SCORES[kind](rng)
    keys = scores.keys(*np.divmod(np.arange(QUERIES * ITEMS), ITEMS)).reshape(QUERIES, ITEMS)
    is_hidden = rng.random(keys.shape) < np.linspace(0, most_hidden, QUERIES)[:, None]
    found = scanned(scores, k, (Ragged.of_pairs(*np.nonzero(is_hidden), QUERIES),))
    (members, tied), (indices, values) = found.members(k - 1), found.result()
    for q in range(QUERIES):
        ranking = [item for item in np.argsort(keys[q], kind="stable") if not is_hidden[q, item]][:k]
        assert indices[q].tolist() == ranking + [-1] * (k - len(ranking))
        np.testing.assert_array_equal(values[q], [*keys[q, ranking], *[np.nan] * (k - len(ranking))])
        assert members.items[members.begin[q] : members.end[q]].tolist() == sorted(ranking[: k - 1])
        assert tied[q] == (len(ranking) == k and keys[q, ranking[-1]] == keys[q, ranking[-2]])


def test_opposite_long_codes_differ_in_every_bit():
    assert rg.top_k(rg.Hamming(np.ones((1, 4096)), -np.ones((1, 4096))), 1)[1].tolist() == [[4096]]


@pytest.fixture
def asked(monkeypatch):
    """The number of pairs in each call for exact keys."""
    counts, keys = [], rg.Cosine.keys
    monkeypatch.setattr(rg.Cosine, "keys", lambda *given: counts.append(len(given[1])) or keys(*given))
    return counts


def test_members_need_exact_keys_only_near_the_cut(rng, asked):
    scanned(rg.Cosine(*rows(rng, 24)), 201).members(200)
    assert QUERIES <= sum(asked) <= 2 * QUERIES


def test_equal_rows_add_few_exact_keys_to_an_audit(rng, asked):
    ids = np.arange(1200) % 40
    features = rng.normal(size=(40, 24))[ids] + rng.normal(size=(1200, 24))
    features[::2] = features[0]
    rg.audit(rg.Cosine(features), rg.Identities(ids))
    assert 30 * 1200 < sum(asked) < 100 * 1200  # The equal rows alone form 300 × 1200 pairs.


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [1, 63, 64, 65, 200])
def test_the_keys_within_a_limit(dtype, width, rng):
    tile = rng.choice([-np.inf, 0, 1, 2, 3, np.inf, np.nan], (5, width)).astype(dtype)
    limits = np.array([-np.inf, -1, 1, 2.5, np.inf], dtype)
    inside = tile <= limits[:, None]
    found = tile_kernels.within(tile, limits)
    assert [each.tolist() for each in found] == [
        each.tolist() for each in (*np.nonzero(inside), tile[inside])
    ]
