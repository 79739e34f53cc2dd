"""Slips that a newcomer makes, and what the commands say about them."""

import json
from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg


@pytest.fixture
def people(rng):
    """A bundle whose gallery ends with ten junk items."""
    ids = np.arange(100) % 10
    rows = rng.normal(size=(10, 8))[ids] + rng.normal(size=(100, 8))
    gallery_ids = np.where(np.arange(80) < 70, ids[20:], -1)
    return {"query": rows[:20], "gallery": rows[20:], "query_ids": ids[:20], "gallery_ids": gallery_ids}


def test_re_ranking_without_the_junk_pairs_with_the_plain_result(people, cli):
    np.savez("a.npz", **people)
    cli("reid", "a.npz", "-o", "plain.json")
    cli("reid", "a.npz", "--rerank", "--name", "re-ranked", "-o", "reranked.json")
    plain, reranked = rg.load("plain.json"), rg.load("reranked.json")
    found = rg.compare([plain, reranked], "map").records()[1]
    # The same numbers, as results of one truth.
    twin = rg.load("plain.json")
    twin.name, twin.metrics, twin.per_query = "twin", reranked.metrics, reranked.per_query
    expected = rg.compare([plain, twin], "map").records()[1]
    assert (found["p"], found["interval"]) == (expected["p"], expected["interval"])
    run = cli("diff", "plain.json", "reranked.json")
    assert (run.code, run.err) == (0, "")


def test_a_study_says_when_it_replaces_a_result(people, cli):
    np.savez("run_ours.npz", **people)
    assert "replaced" not in cli("reid", "run_{method}.npz", "-o", "results").err
    assert "1 earlier result(s)" in cli("reid", "run_{method}.npz", "--rerank", "-o", "results").err


def ranked(name, **tags):
    return rg.evaluate(rg.Distances(np.eye(4)), rg.Pairs([[1]] * 4), "map", name=name, tags=tags)


def test_the_caption_counts_a_lone_seed():
    results = [*(ranked("base", seed=seed) for seed in (1, 2, 3)), ranked("ours", seed=1)]
    assert "over 1 to 3 seeds" in str(rg.compare(results, resamples=20))


def test_a_quoted_data_set_in_another_spelling_is_noticed():
    quoted = [{"method": "old", "dataset": "NUSWIDE", "metric": "map", "percent": 70}]
    with pytest.warns(rg.InputWarning, match=r"dataset that no result has \(NUSWIDE\)"):
        rg.compare([ranked("ours", dataset="NUS-WIDE")], columns="dataset", quoted=quoted, resamples=20)


def test_a_small_false_accept_rate_keeps_its_digits(cli):
    np.save("scores.npy", np.arange(50_001.0))
    np.save("matches.npy", np.arange(50_001) == 50_000)
    run = cli(
        "verification", "--similarities", "scores.npy", "--matches", "matches.npy", "--confusion", 49_999
    )
    assert run.out.split()[-1] == "0.002"
    assert "far (%)" in run.out


def test_packed_codes_are_not_taken_for_embeddings_in_silence(people, cli):
    np.savez(
        "a.npz", **people | {side: np.packbits(people[side] > 0, axis=1) for side in ("query", "gallery")}
    )
    assert "--packed-bits" in cli("reid", "a.npz").err
    assert "--packed-bits" not in cli("reid", "a.npz", "--measure", "cosine").err


def test_long_packed_codes_get_one_warning(people, cli, rng):
    codes = {
        side: rng.integers(256, size=(len(people[side]), 32), dtype=np.uint8) for side in ("query", "gallery")
    }
    np.savez("a.npz", **people | codes)
    assert cli("reid", "a.npz").err.count("--packed-bits") == 1


def test_reversed_scores_of_listed_pairs_are_noticed(rng):
    matches = np.arange(200) % 2 == 0
    similarities = matches + 0.3 * rng.normal(size=200)
    assert rg.verification(rg.Similarities(similarities), matches).warnings == []
    assert "or the reverse" in rg.verification(rg.Distances(similarities), matches).warnings[0]


def test_a_benchmark_without_a_protocol_points_to_reid(cli):
    assert "use `rankgauge reid`" in cli("protocol", "Market-1501").refusal


def test_a_method_comes_before_its_variant(cli):
    Path("results").mkdir()
    for name in ("base", "base RR"):
        ranked(name, seed=1).save(f"results/{name}_seed=1.json")
    cells = json.loads(cli("compare", "results", "--resamples", 20, "--json").out)["cells"]
    assert [cell["method"] for cell in cells] == ["base", "base RR"]
