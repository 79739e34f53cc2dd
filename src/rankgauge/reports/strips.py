"""Strips of a query and its top ten, as pictures or captions."""

import base64
import io
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.evaluation.setup import Setup
from rankgauge.evaluation.top_k import nearest_in
from rankgauge.indexing import evenly_spaced
from rankgauge.metrics.measure import Measure
from rankgauge.pictures import open_picture
from rankgauge.placement.runner import Runner
from rankgauge.reports.methods import hardest_first
from rankgauge.result import Result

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
    setup: Setup, result: Result, rows: Items, columns: Items, runner: Runner
) -> tuple[list[Strip], list[str]]:
    """Strips for queries spread evenly from the hardest to the easiest, and any trouble with the images."""
    strips = []
    problems: list[str] = []
    for scope in setup.scopes:
        name, ranked = hardest_first(result, scope)
        wanted, by_place = ranked[evenly_spaced(len(ranked), _STRIPS)], {}
        for case in setup.first_trial(scope):
            split = case.split
            asking, answering = (columns, rows) if split.transposed else (rows, columns)
            if not len(queries := np.flatnonzero(np.isin(split.places, wanted))):
                continue
            found = nearest_in(case, min(_TOP, case.ranks), queries, runner)[0]
            hits, measure = split.relevance.judge(queries).find_listed(found) >= 0, Measure.of_key(name)
            for query, items, own_hits in zip(queries, case.in_gallery(found), hits, strict=True):
                place, row = split.places[query], query if split.queries is None else split.queries[query]
                top = [
                    _shown(answering, items[rank], problems, bool(own_hits[rank]))
                    for rank in np.flatnonzero(items >= 0)
                ]
                title = f"Query {place}: {measure.title} {measure.show(result.per_query[name][place])}"
                by_place[place] = Strip(title, _shown(asking, int(row), problems), top)
        strips += [by_place[place] for place in wanted if place in by_place]
    if problems:
        problems = [
            f"{len(set(problems))} image(s) are shown by name only; check --image-root. {problems[0]}"
        ]
    return strips, problems
