"""The command that `inspect` suggests must give the result of the right one."""

import shlex
from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg

MATCHES = np.arange(30) % 2


@pytest.fixture
def suggested(cli):
    def run(file, **capitals):
        words = shlex.split(cli("inspect", file).out.splitlines()[-1])[1:]
        return cli(*(capitals.get(word, word) for word in words), "--json").metrics

    return run


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("score,label\n", "{score},{match}"),
        ("", "{match} id{n}/a.wav id{n}/b.wav {score}"),
        (",first,second,same,cosine\n", "{n},{n}7,{n}9,{match},{score}"),
        ("distance,label\n", "{distance},{match}"),
    ],
)
def test_scored_pairs(header, line, suggested, rng):
    scores = rng.normal(size=30) + 2 * MATCHES
    rows = (line.format(n=n, score=scores[n], distance=-scores[n], match=MATCHES[n]) for n in range(30))
    Path("my trials.txt").write_text(header + "\n".join(rows))
    np.savez("b.npz", similarities=scores, matches=MATCHES)
    expected = rg.verification(rg.Similarities(scores), MATCHES).metrics
    assert suggested("my trials.txt") == suggested("b.npz") == expected


def test_index_pairs(suggested, rng):
    features, pairs = rng.normal(size=(12, 5)), rng.integers(0, 12, (30, 2))
    np.save("f.npy", features)
    np.savetxt("p.csv", np.c_[pairs, MATCHES], "%d", ",", header="a,b,same", comments="")
    np.savez("b.npz", features=features, pair_indices=pairs, matches=MATCHES)
    expected = rg.verification(rg.Cosine(features), MATCHES, pairs=pairs).metrics
    assert suggested("p.csv", FEATURES="f.npy") == suggested("b.npz") == expected


@pytest.mark.parametrize("keys", [("D", "I"), ("distances", "indices")])
def test_the_two_arrays_of_a_search(keys, cli, rng):
    distances = rng.random((9, 40))
    lists = np.argsort(distances)[:, :5]
    np.savez("s.npz", **dict(zip(keys, (np.sort(distances)[:, :5], lists), strict=True)))
    assert f"retrieval --ranked-lists s.npz:{keys[1]} " in cli("inspect", "s.npz").out


def test_a_bundle_with_pairs_needs_no_labels(suggested, rng):
    query, gallery, pairs = (
        rng.normal(size=(6, 8)),
        rng.normal(size=(12, 8)),
        rng.permutation(12).reshape(6, 2),
    )
    np.savez("features.npz", query=query, gallery=gallery, pairs=pairs)
    np.savez("matrix.npz", similarities=query @ gallery.T, pairs=pairs)
    for file, kind in ("features.npz", rg.Cosine), ("matrix.npz", rg.Dot):
        assert suggested(file) == rg.evaluate(kind(query, gallery), rg.Pairs(pairs)).metrics


def test_tokens_beside_their_lengths(suggested, rng):
    lengths, labels = rng.integers(2, 6, 8), np.arange(8) % 3
    tokens = rng.normal(size=(lengths.sum(), 4))
    np.savez("pages.npz", lengths=lengths, tokens=tokens)
    np.save("query.npy", tokens[::-1])
    np.save("labels.npy", labels)
    scores = rg.MaxSim(tokens[::-1], tokens, query_lengths=lengths, gallery_lengths=lengths)
    found = suggested("pages.npz", QUERY="query.npy", LENGTHS="pages.npz:lengths", LABELS="labels.npy")
    assert found["map"] == rg.evaluate(scores, rg.Labels(labels, labels), "map")["map"]


def test_an_array_of_tokens_for_each_item(cli, rng):
    np.savez("tokens.npz", *(rng.normal(size=(2 + item % 5, 8)) for item in range(12)))
    np.save("labels.npy", np.arange(12) % 3)
    printed = cli("inspect", "tokens.npz").out
    assert "retrieval --measure maxsim --query QUERY --gallery tokens.npz" in printed
    assert "arr_0" not in printed
    sides = "--query tokens.npz --gallery tokens.npz --query-labels labels.npy --gallery-labels labels.npy"
    assert "give --measure maxsim" in cli("retrieval", *sides.split()).refusal
