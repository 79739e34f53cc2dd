"""Features that work alone must work together. Only the public interface is used.

Each example draws a truth, a kind of scores, a correction and the options. The expected numbers come from
whole matrices and a sort. For a longer search, set RANKGAUGE_TEST_EXAMPLES to the examples for each pairing
of a truth and a correction.
"""

import os
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pytest

import rankgauge as rg
from tests import reference
from tests.corrections import dense
from tests.crossed_truths import TASKS

pytestmark = pytest.mark.slow

EXAMPLES = int(os.environ.get("RANKGAUGE_TEST_EXAMPLES", 2))
METRICS = ["map", "map@5", "hit@1", "mrr", "recall@3", "precision@4", "ndcg@5", "minp"]
WIDTH = 96
COMPUTED = ("Similarities", "Distances", "RankedLists", "Run")  # These cannot say that they are of one set.

# For each, the kinds of scores that it takes and its parameters.
CORRECTIONS = {
    "none": (["Cosine", "Dot", "Euclidean", "Similarities", "Distances"], {}),
    "none, with codes or lists": (["Hamming", "Hamming", "RankedLists", "Run", "Run"], {}),
    "KReciprocal": (["Cosine", "Euclidean"], {"k1": 5, "k2": 2}),
    "NNN": (["Cosine", "Dot"], {"k": 3}),
    "QBNorm": (["Cosine", "Dot"], {"beta": 5}),
    "DualSoftmax": (["Cosine", "Dot"], {"beta": 5}),
    "QueryExpansion": (["Cosine", "Dot"], {"k": 2}),
    "TwoStage": (["Cosine", "Euclidean"], {"k": 5}),  # The second stage is Dot.
}
SIMILARITIES = {
    "NNN": dense.nnn,
    "QBNorm": dense.qb_norm,
    "DualSoftmax": dense.dual_softmax,
    "QueryExpansion": dense.query_expansion,
}


@dataclass
class Model:
    """Features for the rows and columns, and how they are scored."""

    kind: str
    correction: str
    parameters: dict
    rows: np.ndarray
    columns: np.ndarray
    names: tuple | None

    def scores(self, transposed=False):
        sides = (self.columns, self.rows) if transposed else (self.rows, self.columns)
        if self.kind == "RankedLists":
            return rg.RankedLists(np.argsort(self.distances(*sides), axis=1))
        if self.kind == "Run":
            return rg.Run.from_scores(rg.Distances(self.distances(*sides)), len(self.columns), *self.names)
        if self.kind == "Similarities":
            return rg.Similarities(-self.distances(*sides))
        if self.kind == "Distances":
            return rg.Distances(self.distances(*sides))
        sides = sides[: 1 if self.rows is self.columns else 2]
        scores = getattr(rg, self.kind)(*sides)
        if self.correction == "TwoStage":
            return rg.TwoStage(scores, rg.Dot(*sides), **self.parameters)
        return getattr(rg, self.correction)(scores, **self.parameters) if self.parameters else scores

    def distances(self, query, gallery, one_set=False):
        if self.kind == "Hamming":
            return reference.hamming(query, gallery)
        query, gallery = (side.astype(float) for side in (query, gallery))
        if self.kind in ("Cosine", "Similarities"):
            query, gallery = dense.unit(query), dense.unit(gallery)
        if self.correction == "KReciprocal":
            pool = query if one_set else np.vstack([query, gallery])
            reranked = reference.reranked(reference.squared_distances(pool, pool), **self.parameters)
            return reranked[: len(query), -len(gallery) :]
        if self.correction in SIMILARITIES:
            return -SIMILARITIES[self.correction](query, gallery, **self.parameters)
        if self.kind in ("Cosine", "Dot", "Similarities"):
            return -query @ gallery.T
        return reference.squared_distances(query, gallery)

    def distances_in(self, ranking, one_set):
        query, gallery = (self.columns, self.rows) if ranking.transposed else (self.rows, self.columns)
        query, gallery = query[ranking.queries], gallery[ranking.gallery]
        distances = self.distances(query, gallery, one_set)
        if self.correction != "TwoStage":
            return distances
        ranks = np.where(ranking.ignored, np.inf, distances).argsort().argsort()
        return np.where(ranks < self.parameters["k"], -query.astype(float) @ gallery.T, 100 + ranks)


def draw_model(rng, task, correction):
    """Also returns a query of the first ranking, and the item that was made its near-copy."""
    centres, dtype = rng.normal(size=(24, WIDTH)), rng.choice(["float32", "float64"])
    sides = [
        ((0.3 * centres[classes] + rng.normal(size=(len(classes), WIDTH))) / np.sqrt(WIDTH)).astype(dtype)
        for classes in (task.row_classes, task.column_classes)
        if classes is not None
    ]
    kinds, parameters = CORRECTIONS[correction]
    if task.one_set and isinstance(task.truth, rg.Pairs):
        kinds = [kind for kind in kinds if kind not in COMPUTED]
    if getattr(task.truth, "folds", 1) > 1:  # Lists cannot be cut into folds.
        kinds = [kind for kind in kinds if kind != "RankedLists"]
    if task.names is None:
        kinds = [kind for kind in kinds if kind != "Run"]
    if correction in ("NNN", "QBNorm") and not any(r.transposed for r in task.rankings) and rng.integers(2):
        parameters = parameters | {"bank": dense.unit(rng.normal(size=(9, WIDTH)))}
    first = task.rankings[0]
    query, item = rng.choice(
        np.argwhere(~first.ignored & ~(task.one_set & np.tri(*first.grades.shape, dtype=bool)))
    )
    of_query, of_item = (sides[-1], sides[0]) if first.transposed else (sides[0], sides[-1])
    query, item = int(first.queries[query]), int(first.gallery[item])
    of_item[item] = of_query[query] * (1 + 1e-3 * rng.normal(size=WIDTH))
    model = Model(str(rng.choice(kinds)), correction, parameters, sides[0], sides[-1], task.names)
    return model, {query, item}


def expected(task, models, metrics, chosen=None, ties="index"):
    """Each metric's value, and its values for each query. `ties` may also be "worst" or "best"."""
    values, per_query = {}, {}
    for scope in dict.fromkeys(ranking.scope for ranking in task.rankings):
        rankings = [ranking for ranking in task.rankings if ranking.scope == scope]
        size, trials = max(r.places.max() for r in rankings) + 1, rankings[-1].trial + 1
        found, means = np.full((len(metrics), trials, size), np.nan), []
        for ranking in rankings:
            distances = models[scope].distances_in(ranking, task.one_set)
            counted = np.ones(len(distances), bool) if chosen is None else np.isin(ranking.rows, chosen)
            if task.no_relevant == "skip":
                counted &= np.any((ranking.grades > 0) & ~ranking.ignored, axis=1)
            if ties != "index":  # Only codes tie, and their distances are whole.
                distances = distances + (models[scope].kind == "Hamming") * ranking.grades * (
                    0.1 if ties == "worst" else -0.1
                )
            given = distances[counted], ranking.grades[counted], ranking.ignored[counted]
            table = np.array([reference.stable(name, *given, **dict(task.rules)) for name in metrics])
            found[:, ranking.trial, ranking.places[counted]] = table
            means += [table.mean(axis=1)] if counted.any() else []
        if not means:
            return None, None
        for name, value, of_trials in zip(metrics, np.mean(means, axis=0), found, strict=True):
            key = f"{scope}/{name}".lstrip("/")
            values[key], per_query[key] = value, np.ma.masked_invalid(of_trials).mean(axis=0).filled(np.nan)
    return values, per_query


def draw_scores(rng, task, model):
    """The scores, the task with any directions that a dict adds, and the model behind each scope."""
    scopes = {ranking.scope: ranking.transposed for ranking in task.rankings}
    as_dict = "bank" not in model.parameters and rng.integers(3) == 0
    if any(scopes.values()) and (as_dict or model.kind == "RankedLists"):
        return (
            {scope: model.scores(flag) for scope, flag in scopes.items()},
            task,
            dict.fromkeys(scopes, model),
        )
    if as_dict and len(task.rankings) == 1 and "" in scopes:
        rows = model.rows[:, ::-1] + model.rows
        models = {
            "a2b": model,
            "b2a": replace(model, rows=rows, columns=rows if task.one_set else model.columns),
        }
        task = replace(task, rankings=[replace(task.rankings[0], scope=scope) for scope in models])
        return {scope: each.scores() for scope, each in models.items()}, task, models
    return model.scores(), task, dict.fromkeys(scopes, model)


def check_evaluation(rng, task, scores, models, folder):
    model, metrics = next(iter(models.values())), METRICS
    count = len(model.columns if all(ranking.transposed for ranking in task.rankings) else model.rows)
    chosen = rng.permutation(count)[: 2 * count // 3] if rng.integers(2) else None
    sites = rng.choice(["north", "south", "east"], count)
    if model.kind == "RankedLists":
        metrics = ["map@5", "hit@1", "recall@3", "ndcg@5"]
    values, per_query = expected(task, models, metrics, chosen)
    if values is None:  # Some scope has no query with a match.
        return
    convention = rg.Convention(ties="index", **dict(task.rules))
    options = {"queries": chosen, "groups": {"site": sites}, "threads": int(rng.integers(1, 3))}
    result = rg.evaluate(scores, task.truth, metrics, convention=convention, **options)
    assert {key: result[key] for key in values} == pytest.approx(values, abs=1e-12)
    for key, of_queries in per_query.items():
        np.testing.assert_allclose(result.per_query[key], of_queries, atol=1e-12, err_msg=key)
    for ranking in task.rankings:
        groups = result.query_groups[f"{ranking.scope}/site".lstrip("/")]
        assert groups[ranking.places].tolist() == sites[ranking.rows].tolist()
    result.save(folder / "result.json")
    assert rg.load(folder / "result.json") == result


def check_audit(task, scores, models, planted):
    audit, first = rg.audit(scores, task.truth), task.rankings[0]
    kind = models[first.scope].kind
    if "duplicates" in audit.unchecked:
        assert kind in ("RankedLists", "Run", "Hamming") or task.has_candidates
        return
    assert {frozenset((each["query"], each["gallery"])) for each in audit.duplicates} == {frozenset(planted)}
    copies = [each["gallery"] for each in audit.duplicates]
    rows, columns = (copies, []) if first.transposed else ([], copies)
    if task.one_set or (task.column_classes is None and kind not in COMPUTED):
        assert len(copies) == 1
        rows = copies
    elif first.transposed and task.captioned:
        columns = [
            text
            for r in task.rankings
            if r.transposed
            for text in r.queries[r.grades @ np.isin(r.gallery, copies) > 0]
        ]
    smaller = replace(task, rankings=[ranking.without(rows, columns) for ranking in task.rankings])
    metrics = [name for name in ("map", "hit@1") if f"{first.scope}/{name}".lstrip("/") in audit.metrics]
    assert metrics
    for found, truth in (audit.metrics, task), (audit.metrics_without_duplicates, smaller):
        worst, best = (expected(truth, models, metrics, ties=order)[0] for order in ("worst", "best"))
        for key in worst:
            assert worst[key] - 1e-12 <= found[key] <= best[key] + 1e-12, key


@pytest.mark.parametrize("example", range(EXAMPLES))
@pytest.mark.parametrize(("truth", "correction"), list(product(TASKS, CORRECTIONS)))
def test_features_together(truth, correction, example, tmp_path):
    rng = np.random.default_rng([example, *truth.encode(), *correction.encode()])
    task = TASKS[truth](rng, tmp_path)
    model, planted = draw_model(rng, task, correction)
    scores, task, models = draw_scores(rng, task, model)
    check_evaluation(rng, task, scores, models, tmp_path)
    check_audit(task, scores, models, planted)
