"""Strips of a query and its top ten, as pictures or captions."""

import base64
import io
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.evaluation.top_k import nearest_in
from rankgauge.evaluation.views import AnyScores, AnyTruth, lay_out
from rankgauge.indexing import evenly_spaced
from rankgauge.metrics.metric import Metric
from rankgauge.pictures import open_picture
from rankgauge.placement.placers import verdicts_of
from rankgauge.reports.methods import hardest_first
from rankgauge.result import Result
from rankgauge.threads import no_tick

_STRIPS, _TOP, _THUMBNAIL = 8, 10, (160, 160)


class Items(NamedTuple):
    """One side's image paths under `root`, or without a root its captions."""

    names: Array
    root: Path | None = None


class Shown(NamedTuple):
    text: str
    picture: str | None  # a data URI
    hit: bool = False


class Strip(NamedTuple):
    title: str
    query: Shown
    top: list[Shown]


def _shown(items: Items, index: int, problems: list[str], hit: bool = False) -> Shown:
    name = str(items.names[index])
    if items.root is None:
        return Shown(name, None, hit)
    try:
        picture = open_picture(items.root / name)
    except InputError as error:
        problems.append(str(error))
        return Shown(name, None, hit)
    picture.thumbnail(_THUMBNAIL)
    out = io.BytesIO()
    picture.save(out, "JPEG", quality=80)
    return Shown(name, f"data:image/jpeg;base64,{base64.b64encode(out.getvalue()).decode()}", hit)


def make_strips(
    scores: AnyScores, truth: AnyTruth, result: Result, queries: Items, gallery: Items
) -> tuple[list[Strip], list[str]]:
    """Strips for queries spread evenly from the hardest to the easiest, and any trouble with the images."""
    strips, layout = [], lay_out(scores, truth)
    problems: list[str] = []
    for way in layout.queries:
        name, ranked = hardest_first(result, way)
        views = [view for view in layout.views if view.direction == way]
        asking, answering = (
            (gallery, queries) if way == "t2i" and views[0].columns is not None else (queries, gallery)
        )
        for position in ranked[evenly_spaced(len(ranked), _STRIPS)]:
            view = next(view for view in views if position in view.positions)
            row = np.flatnonzero(view.positions == position)
            found = nearest_in(view, min(_TOP, view.width), row, no_tick)[0]
            hits = verdicts_of(view.truth, row, view.one_set).find_listed(found)[0] >= 0
            items = found[0] if view.columns is None else view.columns[found[0]]
            top = [
                _shown(answering, items[rank], problems, bool(hits[rank]))
                for rank in np.flatnonzero(found[0] >= 0)
            ]
            metric = Metric.parse(name)
            title = f"Query {position}: {metric.title} {metric.show(result.per_query[name][position])}"
            strips.append(Strip(title, _shown(asking, position, problems), top))
    if problems:
        problems = [
            f"{len(set(problems))} image(s) are shown by name only; check --image-root. {problems[0]}"
        ]
    return strips, problems
