"""Signs that the input is not what its owner thinks. A false alarm costs trust, so each test is strict."""

import warnings
from collections.abc import Iterable, Iterator

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputWarning
from rankgauge.evaluation.agenda import Agenda
from rankgauge.evaluation.views import AnyScores, AnyTruth, View, parts_of
from rankgauge.indexing import evenly_spaced
from rankgauge.metrics.metric import Metric
from rankgauge.placement.placers import verdicts_of
from rankgauge.scores.base import Scores
from rankgauge.scores.embeddings import Embeddings
from rankgauge.scores.matrices import Matrix
from rankgauge.scores.reranking import KReciprocal
from rankgauge.truth.captions import Captions
from rankgauge.truth.identities import Identities
from rankgauge.truth.labels import Labels

_SAMPLE, _TWIN_SAMPLE = 512, 16


def warn(doubts: Iterable[str]) -> None:
    for doubt in doubts:
        warnings.warn(doubt, InputWarning, stacklevel=3)


def _collapsed(view: View, scores: Scores) -> Iterator[str]:
    sides = (
        ["query", "gallery"]
        if view.columns is None
        else ["image", "text"][:: 1 if view.direction == "i2t" else -1]
    )
    for side, name in enumerate(sides[: 1 if scores.one_set else 2]):
        items = evenly_spaced(scores.shape[side], _SAMPLE)
        distinct, classes = scores.distinct(side, items), view.truth.classes_among(side, items)
        # Few codes are fine while there is about one for each class that the length can tell apart.
        room = min(classes, 2 ** min(scores.bits or 32, 32))
        if distinct is not None and 2 * distinct <= room:
            yield (
                f"The {name} {'codes' if scores.bits else 'embeddings'} look collapsed: {len(items)} of "
                f"them, from {classes} classes, take only {distinct} distinct value(s)."
            )


def _in_gallery(view: View, scores: Scores) -> Iterator[str]:
    rows = view.rows[evenly_spaced(len(view.rows), _TWIN_SAMPLE)]
    twins = scores.twins(rows)
    if np.mean(twins >= 0) > 0.5:
        exposed = twins >= 0
        if not isinstance(view.truth, Labels):
            exposed &= ~verdicts_of(view.truth, rows, False).ignores(twins)
        if exposed.mean() > 0.5:
            yield (
                "Most queries are also in the gallery and are not ignored, so each finds itself first. "
                "Use the one-set form, give cameras, or remove them from the gallery."
            )


def repeats_in_a_row(rows: Array) -> int:
    """How many times each row usually repeats, up to rounding."""
    rows = np.nan_to_num(rows.astype(float), posinf=0, neginf=0)
    steps = np.abs(np.diff(rows, axis=0)).max(axis=1, initial=0)
    changes = np.flatnonzero(steps > 1e-3 * np.ptp(rows, axis=0).max())
    return int(np.median(np.diff(changes, prepend=-1))) if len(changes) > 1 else 1


def keep_every(step: int) -> str:
    return "Keep every fifth row" if step == 5 else f"Keep one row in {step}"


def _repeated_images(scores: Embeddings | Matrix) -> Iterator[str]:
    first = slice(0, 200)
    images = (
        scores.query.read(first)
        if isinstance(scores, Embeddings)
        else scores.select(first).tile(first, scores.precisions()[0]).keys
    )
    if (run := repeats_in_a_row(images)) > 1:
        yield (
            f"Image rows repeat {run} times in a row, as when an image is saved once per caption. "
            f"{keep_every(run)}: images[::{run}]."
        )


def about_input(scores: AnyScores, truth: AnyTruth, views: list[View], agenda: Agenda) -> Iterator[str]:
    for part in parts_of(scores).values():
        yield from part.doubts
    yield from views[0].truth.doubts
    for view in views[:1] if isinstance(truth, Captions) else views:
        if isinstance(view.scores, Scores):
            yield from _collapsed(view, view.scores)
            if not view.one_set and not isinstance(truth, Captions):
                yield from _in_gallery(view, view.scores)
    if isinstance(truth, Captions):
        if isinstance(scores, Embeddings | Matrix):
            yield from _repeated_images(scores)
        if any(metric.form == "recall@K" for metric in agenda.metrics):
            yield "What image–text papers print as R@K is hit@K. recall@K divides by the number of captions."
    if isinstance(scores, KReciprocal) and isinstance(truth, Identities) and truth.junk.any():
        yield (
            f"The gallery holds {truth.junk.sum()} junk item(s), which took part in the re-ranking and "
            "changed its neighbourhoods. The usual pipelines drop them first."
        )


def about_queries(
    direction: str, lacking: int, asked: int, no_relevant: str | None, chance: Array
) -> Iterator[str]:
    queries = f"{direction} queries".strip()
    if lacking:
        fate = "count as zero" if no_relevant == "zero" else "are skipped"
        rule = f"no_relevant={no_relevant!r}"
        yield f"{lacking} of {asked} {queries} have no relevant item; they {fate} ({rule})."
    hits, expected, variance = chance
    if hits < 0.6 * expected and expected - hits > 4 * np.sqrt(variance):
        yield (
            f"The {queries} do clearly worse than chance. Were distances given as similarities, or the "
            "reverse? Are the labels in the same order as the rows?"
        )


def about_ties(tie_range: dict[str, tuple[float, float]]) -> Iterator[str]:
    rates = {name: ends for name, ends in tie_range.items() if Metric.parse(name).definition.unit == "rate"}
    wide = [
        f"{name} from {low * 100:.2f} to {high * 100:.2f}"
        for name, (low, high) in rates.items()
        if high - low > 0.01
    ]
    if wide:
        yield f"The tie range is wider than one point: the order of ties alone can move {', '.join(wide)}."
