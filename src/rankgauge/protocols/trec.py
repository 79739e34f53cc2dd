"""The protocol `trec`: reads qrels and runs as trec_eval 10 does under -c."""

from dataclasses import replace

from rankgauge.convention import Convention
from rankgauge.errors import InputError
from rankgauge.files.runs_and_qrels import read_qrels
from rankgauge.protocols.annotations import Annotations
from rankgauge.protocols.benchmark import Benchmark, BenchmarkPairs, NameIndex
from rankgauge.protocols.name_matching import BenchmarkItems
from rankgauge.truth.base import Split

_METRICS = ("map", "mrr", "precision@10", "recall@100")
_CONVENTION = Convention(
    ties="index", no_relevant="zero", ap_denominator="relevant", gain="linear", precision_cutoff="fixed"
)


def trec(annotations: Annotations) -> Benchmark:
    path = annotations.file()
    try:
        qrels = read_qrels(path, annotations.loader.options.encoding)
    except InputError as error:
        raise InputError(f"{error} The protocol trec expects qrels as its annotations.") from None
    topics, given = sorted(qrels), annotations.gallery_names
    names = {name for judged in qrels.values() for name in judged}
    if given is not None:
        names = set(given.names) - (set(topics) if given is annotations.query_names else set())
    # In this order, ties in a matrix of scores fall as they do in a run.
    documents = NameIndex(sorted(names, reverse=True), path if given is None else given.argument)
    sides = (
        BenchmarkItems(topics, "topics", verbatim=True),
        BenchmarkItems(list(documents), "documents", verbatim=True),
    )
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
        main = Split(truth, unlisted_are_misses=True)
        if level == 1:
            return main
        return replace(main, name=f"level{level}", metrics=_METRICS, expects_unmatched=True)

    levels = (1, 2) if any(grade >= 2 for judged in qrels.values() for grade in judged.values()) else (1,)
    return Benchmark(
        *sides,
        [split(level, None) for level in levels],
        "every topic of the qrels counts, unlisted documents are misses, and ties go by falling document id",
        (*_METRICS, "ndcg@10"),
        _CONVENTION,
        with_distractors=lambda gallery: [split(level, gallery) for level in levels],
        open_order="falling_name",
    )
