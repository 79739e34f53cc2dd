"""Judgments and runs by name, against rankings that are sorted by hand."""

import json

import numpy as np
import pytest

import rankgauge as rg
from tests import reference

QRELS = {"q1": {"a": 2, "b": 0, "gone": 1}, "q2": ["c"], "q3": {"a": 1}}
QUERIES, GALLERY = ["q2", "spare", "q1"], ["c", "b", "a"]
SCORES = rg.Similarities([[1, 3, 2], [1, 2, 3], [1, 3, 2]])
RUN = {"q1": {"b": 3, "a": 2, "c": 1}, "q2": ["b", "a", "c"], "spare": ["a"]}


def named(**more):
    return rg.Qrels(QRELS, query_names=QUERIES, gallery_names=GALLERY, **more)


def study(rng):
    """Scores with many ties, under names whose order as text is not that of their numbers."""
    queries, gallery = [f"q{n}" for n in range(5, 13)], [f"d{n}" for n in range(14)] + ["q5", "q6"]
    judged = [*gallery, "lost"]
    qrels = {
        query: {str(item): int(rng.integers(-1, 4)) for item in rng.choice(judged, 5, replace=False)}
        for query in [*queries[:-1], "unscored"]
    }
    ignore = {query: rng.choice(judged, 2).tolist() for query in queries[:4]}
    return queries, gallery, rng.integers(0, 4, (8, 16)).astype(float), qrels, ignore


def by_hand(metric, query, scores, qrels, ignored, rules):
    """One query's value under linear gains, from a sorted list."""
    grades = {item: grade for item, grade in qrels.items() if grade > 0 and item not in ignored}
    ranked = [
        item for item in scores if item not in ignored and (item != query or rules.self_match == "keep")
    ]
    ranked = sorted(sorted(ranked, reverse=rules.ties == "falling_name"), key=lambda item: -scores[item])
    found, ideal = [grades.get(item, 0) for item in ranked], sorted(grades.values(), reverse=True)
    if not grades:
        return 0.0
    if metric == "ndcg@5":
        actual, best = (
            sum(gain / np.log2(n + 2) for n, gain in enumerate(order[:5])) for order in (found, ideal)
        )
        return actual / best
    ranks = np.flatnonzero(found) + 1
    if metric == "map":
        return np.sum(np.arange(1, len(ranks) + 1) / ranks) / len(grades)
    return {"mrr": 1 / ranks[0] if len(ranks) else 0, "recall@3": np.sum(ranks <= 3) / len(grades)}[metric]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("ties", ["falling_name", "rising_name"])
@pytest.mark.parametrize("preset", ["trec", "beir"])
def test_features_and_runs_against_sorted_lists(seed, ties, preset):
    queries, gallery, table, qrels, ignore = study(np.random.default_rng(seed))
    rules, metrics = rg.Convention.preset(preset, ties=ties), ["ndcg@5", "map", "mrr", "recall@3"]
    run = {query: dict(zip(gallery, row, strict=True)) for query, row in zip(queries, table, strict=True)}
    truth = rg.Qrels(qrels, query_names=queries, gallery_names=gallery, ignore=ignore)
    results = [
        rg.evaluate(rg.Similarities(table), truth, metrics, convention=rules),
        rg.evaluate(rg.Run(run), truth, metrics, convention=rules),
        rg.evaluate(rg.Run(run), rg.Qrels(qrels, ignore=ignore), metrics, convention=rules),
    ]
    counted = [query for query in qrels if query in run or preset == "trec"]
    for metric in metrics:
        expected = {
            query: by_hand(metric, query, run.get(query, {}), qrels[query], ignore.get(query, []), rules)
            for query in counted
        }
        for result in results:
            assert result.by_query(metric) == pytest.approx(expected), metric
            assert result[metric] == pytest.approx(np.mean(list(expected.values())))
    assert len({result.details.fingerprint for result in results}) == 1


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("preset", [None, "trec", "beir", "sentence-transformers", "mmeb"])
@pytest.mark.parametrize("kind", [rg.Dot, rg.Hamming, "run"])
def test_the_order_of_the_rows_changes_nothing(seed, preset, kind):
    rng = np.random.default_rng(seed)
    queries, gallery, _, qrels, ignore = study(rng)
    left, right = rng.choice([-1, 1], (8, 4)), rng.choice([-1, 1], (16, 4))
    site = np.arange(8) % 3

    def evaluated(rows, columns):
        names = np.array(queries)[rows], np.array(gallery)[columns]
        scores = (rg.Dot if kind == "run" else kind)(left[rows], right[columns])
        scores = rg.Run.from_scores(scores, 16, *names) if kind == "run" else scores
        truth = rg.Qrels(
            dict(reversed(qrels.items())), query_names=names[0], gallery_names=names[1], ignore=ignore
        )
        return rg.evaluate(scores, truth, convention=preset, curves="cmc", groups={"site": site[rows]})

    first, second = evaluated(np.arange(8), np.arange(16)), evaluated(rng.permutation(8), rng.permutation(16))
    np.testing.assert_allclose(first.curves.pop("cmc")["hit"], second.curves.pop("cmc")["hit"], atol=1e-12)
    assert first == second


@pytest.mark.parametrize("kind", ["lists", "matrix", "codes"])
@pytest.mark.parametrize(("ties", "step"), [("rising_name", 1), ("index", 1), ("falling_name", -1)])
def test_without_names_ties_go_by_position(kind, ties, step, rng):
    query, gallery = rng.choice([-1, 1], (6, 3)), rng.choice([-1, 1], (30, 3))
    distances, labels = reference.hamming(query, gallery), (np.arange(6) % 3, np.arange(30) % 3)
    order = np.lexsort((rng.random(distances.shape), distances))
    scores = {
        "lists": rg.RankedLists(order, -np.take_along_axis(distances, order, axis=1)),
        "matrix": rg.Distances(distances),
        "codes": rg.Hamming(query, gallery),
    }[kind]
    result = rg.evaluate(scores, rg.Labels(*labels), "map", convention=rg.Convention(ties=ties))
    expected = reference.stable("map", distances[:, ::step], (labels[0][:, None] == labels[1])[:, ::step])
    np.testing.assert_allclose(result.per_query["map"], expected)
    assert result.tie_range == rg.evaluate(rg.Distances(distances), rg.Labels(*labels), "map").tie_range


def test_what_does_not_join_is_counted():
    said = " ".join(rg.evaluate(SCORES, named()).warnings)
    assert "lacks 1 relevant item(s)" in said
    assert "no judgment for 1 of the 3 queries, such as 'spare'" in said
    assert "missing 1 of the 3 judged queries, such as 'q3'. Such queries count as zero" in said
    assert "'a' and 'b', against 'x'" in " ".join(
        rg.evaluate(rg.Run({"q1": ["x"]}), rg.Qrels(QRELS)).warnings
    )


def test_a_missing_query_counts_in_curves_as_in_metrics():
    result = rg.evaluate(SCORES, named(), ["hit@2", "recall@3"], curves=["cmc", "pr_rank"])
    assert result["hit@2"] == result.curves["cmc"]["hit"][1] == pytest.approx(1 / 3)
    assert result["recall@3"] == result.curves["pr_rank"]["recall"][2] == pytest.approx(0.5)


def test_names_come_back_and_can_be_given_again(tmp_path):
    rg.evaluate(SCORES, named(), "mrr").save(tmp_path / "result.json")
    assert rg.load(tmp_path / "result.json").by_query("mrr") == {"q1": 1 / 2, "q2": 1 / 3, "q3": 0}
    for chosen, expected in (["q2"], ["q2"]), ([0], ["q2"]), ([2, "q3"], ["q1", "q3"]):
        assert list(rg.evaluate(SCORES, named(), "mrr", queries=chosen).by_query("mrr")) == expected
    assert rg.top_k(SCORES, 2, truth=named(ignore={"q1": ["b"]}))[0].tolist() == [[1, 2], [-1, -1], [2, 0]]
    kept = rg.evaluate(rg.Run(RUN), rg.Qrels(QRELS), keep_top=2).details.items
    assert [[kept["sides"][1]["names"][item] for item in top] for top in kept["scopes"][""]["top"]] == [
        ["b", "a"]
    ] * 2


def test_whole_numbers_stand_for_their_digits():
    run = rg.Run({7: {np.int64(10): np.float32(1), "9": 1.0}})
    assert rg.evaluate(run, rg.Qrels({"7": {10: 1.0}}), "mrr", convention="trec").by_query("mrr") == {
        "7": 0.5
    }


def test_a_query_that_finds_itself():
    run, truth = rg.Run({"a": ["a", "b"]}), rg.Qrels({"a": ["b"]})
    assert "self_match='drop'" in " ".join(rg.evaluate(run, truth).warnings)
    results = rg.explain(run, truth, "mrr").results
    assert (results["mteb"]["mrr"], results["beir"]["mrr"]) == (0.5, 1)
    assert "self_match=drop" in results["beir"].signature
    assert "self_match" not in results["mteb"].signature
    assert "beir" not in rg.explain(SCORES, rg.Labels([0, 1, 0], [0, 1, 1])).results


@pytest.mark.parametrize("name", ["run.json", "run.trec"])
def test_a_run_from_scores_is_saved_and_read(name, tmp_path):
    rg.Run.from_scores(rg.Distances([[2, 1, 1, 1]]), 2, ["q"], ["d", "c", "b", "a"]).save(tmp_path / name)
    rg.Run(tmp_path / name).save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == {"q": {"c": -1, "b": -1}}


REFUSALS = {
    "query_names repeats the name '7'": lambda: rg.Qrels(QRELS, query_names=[7, "7"]),
    "the grade 0.5 for query 'q'": lambda: rg.Qrels({"q": {"a": 0.5}}),
    "must be a list of names": lambda: rg.Qrels({"q": "abc"}),
    "holds 1.5, but a name": lambda: rg.Run({"q": [1.5]}),
    "repeats the name 'a'": lambda: rg.Run({"q": ["a", "a"]}),
    "'a' the score nan for query 'q'": lambda: rg.Run({"q": {"a": float("nan")}}),
    "'a' the score '3'": lambda: rg.Run({"q": {"a": "3"}}),
    "give it query_names and gallery_names": lambda: rg.evaluate(SCORES, rg.Qrels(QRELS)),
    "has 2 names, but the scores have 3 rows": lambda: rg.evaluate(
        SCORES, rg.Qrels(QRELS, query_names=QUERIES[:2], gallery_names=GALLERY)
    ),
    "no query in common: they have 'q1' and 'q2', against '1'": lambda: rg.evaluate(
        rg.Run({1: ["a"]}), named()
    ),
    "no item in common": lambda: rg.evaluate(
        SCORES, rg.Qrels(QRELS, query_names=QUERIES, gallery_names=[1, 2, 3])
    ),
    "lists 'x', which is not among gallery_names": lambda: rg.evaluate(rg.Run({"q1": ["x"]}), named()),
    "by name, but Pairs by position": lambda: rg.evaluate(rg.Run(RUN), rg.Pairs([[0]])),
    "first relevant item has no rank": lambda: rg.evaluate(rg.Run(RUN), rg.Qrels(QRELS), "mean_rank"),
    "last relevant item has no rank": lambda: rg.evaluate(SCORES, named(), "minp", convention="mteb"),
    "need missing_query='skip'": lambda: rg.evaluate(SCORES, named(), "eer"),
    "'q9', which is no query's name": lambda: rg.evaluate(SCORES, named(), queries=["q9"]),
    "rises along its list": lambda: rg.RankedLists([[0, 1]], [[0.1, 0.2]]),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(message):
    with pytest.raises(rg.InputError, match=message):
        REFUSALS[message]()


def test_ranks_are_given_where_every_needed_item_has_one():
    assert rg.evaluate(rg.Run(RUN), rg.Qrels(QRELS), "mean_rank", convention="mteb")["mean_rank"] == 2.5


def test_each_run_of_a_dict_keeps_all_its_queries():
    runs = {"a2b": rg.Run({"q": ["x"]}), "b2a": rg.Run({"r": ["y"], "q": ["x"]})}
    result = rg.evaluate(runs, rg.Qrels({"q": ["x"], "r": ["y"]}), "mrr")
    assert result.metrics == {"a2b/mrr": 0.5, "b2a/mrr": 1}
    assert "1 of the 2 judged a2b queries" in result.warnings[0]


def test_warnings_name_what_a_run_and_the_names_do_not_share():
    judgments = {"q": {"a": 1, "also gone": 0, "gone": 1}, "r": ["a"]}
    truth = rg.Qrels(judgments, query_names=["q"], gallery_names=["a", "b"])
    said = " ".join(rg.evaluate(rg.Run({"q": ["b"], "r": ["b"]}), truth, "mrr").warnings)
    assert "no item in common" in said
    assert "query_names lacks 1 of the run's judged queries, such as 'r'" in said
    assert "lacks 1 relevant item(s), such as 'gone'" in said


@pytest.mark.parametrize(
    ("message", "queries", "gallery"),
    [("is a set", {"a", "b"}, None), ("is empty", None, []), ("of one set", ["a", "b"], ["b", "a"])],
)
def test_names_that_cannot_be_those_of_the_rows(message, queries, gallery):
    with pytest.raises(rg.InputError, match=message):
        rg.evaluate(rg.Cosine(np.eye(2)), rg.Qrels({"a": ["b"]}, query_names=queries, gallery_names=gallery))


@pytest.mark.parametrize(
    "call",
    [
        lambda: rg.Qrels({"q": {"a": 10**400}}),
        lambda: rg.Run({"q": {"a": 10**400}}),
        lambda: rg.Run({"q": np.array(1)}),
        lambda: rg.Computed(max, (2, (3, 4))),
        lambda: rg.RankedLists([[0, 1]], scores=[[1, None]]),
    ],
)
def test_odd_values_are_refused(call):
    with pytest.raises(rg.InputError):
        call()


def test_a_run_serves_as_candidates():
    truth = named(candidates=rg.Run({"q2": ["a", "c"], "q1": {"a": 0.5}, "q3": []}))
    assert rg.evaluate(SCORES, truth, "mrr").by_query("mrr") == {"q1": 1, "q2": 0.5, "q3": 0}


def test_a_run_is_not_told_to_choose_a_direction_that_would_be_refused_too():
    with pytest.raises(rg.InputError, match="knows its items by name"):
        rg.evaluate(rg.Run(RUN), rg.Captions([0, 1, 2]))


def test_an_item_that_is_judged_for_another_query_keeps_its_name():
    run = rg.Run({"q1": {"b": 1.0, "a": 1.0, "c": 1.0}, "q2": {"b": 1.0, "z": 2.0}, "q3": {"a": 1.0}})
    result = rg.evaluate(run, rg.Qrels({"q1": ["b"], "q2": ["a", "c"]}), "mrr", convention="trec")
    assert result.by_query("mrr") == {"q1": 1 / 2, "q2": 0}  # trec_eval ranks the tie c, b, a.


def test_a_run_that_misses_is_not_said_to_have_other_names():
    result = rg.evaluate(rg.Run({"q1": ["b"], "q2": ["a"]}), rg.Qrels({"q1": ["a"], "q2": ["b"]}), "mrr")
    assert result["mrr"] == 0
    assert not any("in common" in warning for warning in result.warnings)
