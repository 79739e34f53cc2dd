"""A run: each query's retrieved items, by name."""

import math
import struct
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import chain, starmap
from os import PathLike
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import offsets
from rankgauge.errors import InputError, warn_caller, whole_number
from rankgauge.evaluation.named_truth import as_distinct_names, by_query_name
from rankgauge.evaluation.setup import Setup, set_up
from rankgauge.evaluation.top_k import top_of_rows
from rankgauge.io.atomic import FilePath
from rankgauge.named.qrels import Qrels, names_of_side
from rankgauge.placement.runner import Runner
from rankgauge.scores.base import Ranker
from rankgauge.scores.named_lists import NamedLists


def _items(listed: Mapping[Any, Any], what: str) -> Iterable[str]:
    try:
        "".join(listed)  # The quickest way to see that millions of keys are all text, and so distinct names.
    except TypeError:
        return as_distinct_names(listed, what)
    return listed


def _is_number(score: Any) -> bool:
    try:
        return not math.isnan(score)
    except (TypeError, ValueError, OverflowError, RuntimeError):
        return False


def _scores(query: str, listed: Mapping[Any, Any]) -> Array:
    with suppress(struct.error, OverflowError):  # Unlike NumPy, this takes no text for a number.
        scores = np.frombuffer(struct.pack(f"{len(listed)}d", *listed.values()))
        if not np.isnan(scores).any():
            return scores
    item, score = next((item, score) for item, score in listed.items() if not _is_number(score))
    raise InputError(f"The run gives {item!r} the score {score!r} for query {query!r}, which is no number.")


class Run(NamedLists):
    """The items that a system retrieved for each query, by name. Evaluate it against `Qrels` or a protocol.

    The lists may have any lengths, and what is not listed is a miss.

    Parameters
    ----------
    run : dict, str or Path
        `{query: {item: score}}`, where more is closer; or `{query: [items, best first]}`; or a file of
        either: a TREC or MS MARCO run, JSON, or MTEB's predictions.

    Examples
    --------
    >>> run = rg.Run({"q1": {"d1": 0.9, "d2": 0.4}, "q2": ["d2", "d1"]})
    >>> rg.evaluate(run, rg.Qrels({"q1": ["d2"], "q2": ["d2"]}), "mrr").by_query("mrr")
    {'q1': 0.5, 'q2': 1.0}
    """

    _shown = ("measure", "from_scores", "save")
    measure = "run"

    def __init__(self, run: Mapping[Any, Any] | FilePath) -> None:
        if isinstance(run, str | PathLike):
            vars(self).update(vars(self.of_file(run, "utf-8")))
            return
        lists = by_query_name(run, "The run", "{query: {item: score}}")
        if not lists:
            raise InputError("The run has no query.")
        self.queries, self.is_similarity, keys = list(lists), True, list[Array]()

        def checked(query: str, listed: Any) -> Iterable[str]:
            what = f"The run's list for query {query!r}"
            if isinstance(listed, Mapping):
                items = _items(listed, what)
                keys.append(-_scores(query, listed))
                return items
            names = as_distinct_names(listed, what)
            keys.append(np.arange(1.0, len(names) + 1))
            self.is_similarity = self.is_similarity and not names
            return names

        # Each list is copied right after its check, while its names are in the cache.
        self.items = tuple(chain.from_iterable(starmap(checked, lists.items())))
        self.counts, self.keys = np.array([len(each) for each in keys]), np.concatenate(keys)

    @classmethod
    def of_file(cls, path: FilePath, encoding: str) -> "Run":
        from rankgauge.files.runs_and_qrels import read_run

        lists, warnings = read_run(path, encoding)
        run = cls(lists)
        run.warnings = tuple(warnings)
        return run

    @classmethod
    def from_scores(
        cls, scores: Ranker, k: int, query_names: Iterable[Any], gallery_names: Iterable[Any]
    ) -> "Run":
        """Make a run of each query's top k. A tie at that cut goes by position in the gallery.

        Parameters
        ----------
        scores
            As for `evaluate`. Distances are negated. Where the scores have no one scale, the run has ranks.
        k : int
        query_names, gallery_names : lists of str or int
            A name for each row and for each column of the scores.

        Returns
        -------
        Run

        Examples
        --------
        >>> run = rg.Run.from_scores(rg.Distances([[3, 1, 2]]), 2, ["q"], ["a", "b", "c"])
        >>> rg.evaluate(run, rg.Qrels({"q": ["c"]}), "mrr")["mrr"]
        0.5
        """
        if isinstance(scores, Mapping):
            raise InputError("A run holds one direction. Give from_scores one of the dict's scores.")
        queries = names_of_side(query_names, "query_names")
        gallery = names_of_side(gallery_names, "gallery_names")
        # A judgment for each query, so that every row is ranked.
        truth = Qrels(
            {query: dict.fromkeys(gallery[:1], 0) for query in queries},
            query_names=queries,
            gallery_names=gallery,
        )
        setup = set_up(scores, truth)
        warn_caller(setup.cases[0].all_scores.warnings)
        return cls(top_by_name(setup, whole_number(k, "k"), Runner()))

    def _ranked(self) -> dict[str, dict[str, float]]:
        """Best first. A list without scores has its negated ranks."""
        starts, run = offsets(self.counts).tolist(), {}
        for query, begin, end in zip(self.queries, starts, starts[1:], strict=False):
            order = begin + np.argsort(self.keys[begin:end], kind="stable")
            items = [self.items[entry] for entry in order.tolist()]
            run[query] = dict(zip(items, (0.0 - self.keys[order]).tolist(), strict=True))
        return run

    def save(self, path: FilePath) -> None:
        """Save the run, so that `Run(path)` and other tools read it.

        Parameters
        ----------
        path : str or Path
            `{query: {item: score}}` if it ends in .json, and otherwise TREC's text, which cannot hold names
            with spaces. The file appears only when it is whole.

        Examples
        --------
        >>> rg.Run({"q": ["b", "a"]}).save("run.trec")
        """
        from rankgauge.files.runs_and_qrels import write_run

        write_run(path, self._ranked())

    def __repr__(self) -> str:
        return f"<Run: {len(self.items)} items listed for {len(self.queries)} queries>"


def top_by_name(setup: Setup, k: int, runner: Runner, scope: str | None = None) -> dict[str, Any]:
    """Each query's top k in the first trial of a scope, by default the first, as the dict of a run."""
    cases, run = setup.first_trial(scope), dict[str, Any]()
    ranker, transposed = cases[0].ranker, cases[0].split.transposed
    assert setup.names is not None
    queries, gallery = setup.names[::-1] if transposed else setup.names
    indices, values = top_of_rows(setup, cases, k, runner)
    for row in np.unique(
        list(chain.from_iterable(case.in_queries(case.split.asked) for case in cases))
    ).tolist():
        found = indices[row] >= 0
        items = [gallery[item] for item in indices[row, found].tolist()]
        scores = values[row, found] if ranker.is_similarity else 0.0 - values[row, found]
        has_scale = cases[0].has_scores and ranker.one_scale
        run[queries[row]] = dict(zip(items, scores.tolist(), strict=True)) if has_scale else items
    return run
