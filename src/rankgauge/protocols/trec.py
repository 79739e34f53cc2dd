"""The protocol `trec`: reads qrels and runs as trec_eval 10 does under -c."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rankgauge.convention import Convention
from rankgauge.errors import InputError
from rankgauge.files.reading import check_claim, read_text
from rankgauge.protocols.annotations import Annotations
from rankgauge.protocols.benchmark import Benchmark, BenchmarkPairs, NameIndex
from rankgauge.protocols.names import Items
from rankgauge.scores.lists import RankedLists
from rankgauge.truth.base import Split

_METRICS = ("map", "mrr", "precision@10", "recall@100")
_CONVENTION = Convention(
    ties="index", no_relevant="zero", ap_denominator="relevant", gain="linear", precision_cutoff="fixed"
)


class _Format(NamedTuple):
    fields: int
    value_field: int
    parse: Callable[[str], float]
    in_words: str


_QRELS = _Format(4, 3, int, "qrels: a topic, 0, a document and a whole grade, as in '301 0 doc7 2'")
_RUN = _Format(6, 4, float, "a run: a topic, Q0, a document, a rank, a score and a tag")


def _by_topic(text: str, path: Path, form: _Format) -> dict[str, dict[str, float]]:
    """Each topic's documents, with their grades or scores."""
    topics: dict[str, dict[str, float]] = {}
    count, value_field, parse, _ = form
    for number, line in enumerate(text.split("\n"), 1):
        fields = line.split()
        if not fields or fields[0][0] == "#":
            continue
        try:
            value = parse(fields[value_field]) if len(fields) == count else math.nan
        except ValueError:
            value = math.nan
        if math.isnan(value):
            raise InputError(
                f"{path} line {number} is {line.strip()[:60]!r}, but trec expects {form.in_words}."
            )
        documents = topics.get(fields[0]) or topics.setdefault(fields[0], {})
        if fields[2] in documents:
            raise InputError(f"{path} line {number} repeats document {fields[2]!r} in topic {fields[0]!r}.")
        documents[fields[2]] = value
    if not topics:
        raise InputError(f"{path} holds only comments, but trec expects {form.in_words}.")
    return topics


def _read_run(topics: list[str], documents: NameIndex, encoding: str, path: Path) -> RankedLists:
    run = _by_topic(read_text(path, encoding), path, _RUN)
    absent = [topic for topic in topics if topic not in run]
    if len(absent) == len(topics):
        raise InputError(
            f"{path} has none of the qrels' topics: it has {next(iter(run))!r}, and they have {topics[0]!r}."
        )
    shape = len(topics), max(len(run.get(topic, ())) for topic in topics)
    check_claim(str(path), shape, 8)
    lists = np.full(shape, -1)
    for row, topic in zip(lists, topics, strict=True):
        scores = run.get(topic, {})
        # Strings compare by code point, which is the order of their UTF-8 bytes.
        ranking = sorted(zip(scores.values(), scores, strict=True), reverse=True)
        # A document that no topic judges only needs an index that is free in this list.
        row[: len(ranking)] = [
            documents.get(name, free) for free, (_, name) in enumerate(ranking, len(documents))
        ]
    ranked = RankedLists(lists)
    ranked.protocol = ()  # A run is all that was retrieved, so its depth is no limit of the evaluation.
    if absent:
        ranked.warnings += (
            f"{len(absent)} of the {len(topics)} topics, such as {absent[0]!r}, are missing from the run and "
            "count as zero.",
        )
    if unjudged := len(run) - (len(topics) - len(absent)):
        ranked.warnings += (f"{unjudged} of the run's topics are not in the qrels, and were left out.",)
    return ranked


def trec(annotations: Annotations) -> Benchmark:
    path = annotations.file()
    qrels = _by_topic(annotations.text(path), path, _QRELS)
    topics, given = sorted(qrels), annotations.gallery_names
    names = {name for judged in qrels.values() for name in judged}
    if given is not None:
        names = set(given.names) - (set(topics) if given is annotations.query_names else set())
    # In this order, ties in a matrix of scores fall as they do in a run.
    documents = NameIndex(sorted(names, reverse=True), path if given is None else given.argument)
    sides = Items(topics, "topics", verbatim=True), Items(list(documents), "documents", verbatim=True)
    # Few arrays are sorted as text, and hardly any by falling id.
    unnamed = [
        side for side, names in zip(sides, (annotations.query_names, given), strict=True) if names is None
    ]
    order = " ".join(side.assumed_order() for side in unnamed if len(side) > 1)

    def split(level: int, gallery: int | None) -> Split:
        relevant = [
            {name: grade for name, grade in qrels[topic].items() if grade >= level} for topic in topics
        ]
        truth = BenchmarkPairs.of_lists(
            [[documents[name] for name in grades] for grades in relevant],
            len(documents),
            grades=[int(grade) for grades in relevant for grade in grades.values()],
        )
        truth.gallery = gallery
        if order and gallery is not None:  # A run has no gallery, and names its items.
            truth.warnings = (f"{order} For any other order, give the names of the queries and the gallery.",)
        if level == 1:
            return Split(truth, unlisted_are_misses=True)
        return Split(
            truth, f"level{level}", metrics=_METRICS, expects_unmatched=True, unlisted_are_misses=True
        )

    levels = (1, 2) if any(grade >= 2 for judged in qrels.values() for grade in judged.values()) else (1,)
    return Benchmark(
        *sides,
        [split(level, None) for level in levels],
        "every topic of the qrels counts, unlisted documents are misses, and ties go by falling document id",
        (*_METRICS, "ndcg@10"),
        _CONVENTION,
        with_distractors=lambda gallery: [split(level, gallery) for level in levels],
        read_run=partial(_read_run, topics, documents, annotations.sources.options.encoding),
    )
