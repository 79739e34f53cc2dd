"""Random truths of every kind, each with the rankings that it stands for, written out as dense matrices."""

import json
import random
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.io import savemat

import rankgauge as rg

CLASSES = 5


@dataclass
class Ranking:
    """One direction, trial and fold. `queries` and `gallery` are rows or columns of the scores."""

    scope: str
    queries: np.ndarray
    gallery: np.ndarray
    grades: np.ndarray
    ignored: np.ndarray | bool = False
    transposed: bool = False  # whether the queries are columns
    rows: np.ndarray | None = None  # the row that each query belongs to, if it is a column
    places: np.ndarray | None = None  # in `result.per_query`
    trial: int = 0

    def __post_init__(self):
        self.ignored = np.broadcast_to(self.ignored, self.grades.shape)
        self.rows = self.queries if self.rows is None else self.rows
        self.places = np.arange(len(self.queries)) if self.places is None else self.places

    def without(self, rows, columns):
        of_queries, of_gallery = (columns, rows) if self.transposed else (rows, columns)
        queries, gallery = ~np.isin(self.queries, of_queries), ~np.isin(self.gallery, of_gallery)
        return replace(
            self,
            gallery=self.gallery[gallery],
            **{name: getattr(self, name)[queries] for name in ("queries", "rows", "places")},
            **{name: getattr(self, name)[queries][:, gallery] for name in ("grades", "ignored")},
        )


@dataclass
class Task:
    truth: object
    rankings: list[Ranking]
    row_classes: np.ndarray
    column_classes: np.ndarray | None = None  # None where one array serves both sides
    one_set: bool = False  # whether each item queries all the others
    captioned: bool = False  # whether a column cannot be without its row
    rules: tuple = ()  # where the truth's convention differs from the usual one
    no_relevant: str = "skip"
    has_candidates: bool = False
    names: tuple[list[str], list[str]] | None = None  # of the rows and columns, where a run can be scored


def _classes(rng, count):
    return rng.permutation(np.arange(count) % CLASSES)


def _shuffled(rng, names, spare=0):
    """The names of an array's rows, and each item's row. Spare rows belong to no item."""
    names = [*names, *(f"spare{number}" for number in range(spare))]
    order = rng.permutation(len(names))
    return [names[item] for item in order], np.argsort(order)[: len(names) - spare]


def _in_rows(classes, rows, count):
    placed = np.zeros(count, int)
    placed[rows] = classes
    return placed


def labels(rng, sides):
    spell = [
        np.array,
        lambda side: np.char.add("c", side.astype(str)),
        lambda side: 2**63 + side.astype("u8"),
    ]
    return rg.Labels(*map(spell[rng.integers(3)], sides)), sides[0][:, None] == sides[-1], False


def multi_hot(rng, sides):
    hot = [np.eye(CLASSES, dtype=int)[side] | (rng.random((len(side), CLASSES)) < 0.2) for side in sides]
    return rg.Labels(*hot), hot[0] @ hot[-1].T, False


def identities(rng, sides):
    ids = [np.where(rng.random(len(side)) < 0.1, -1, side) for side in sides]
    cameras, rule = (
        [rng.integers(1, 4, len(side)) for side in sides],
        rng.choice(["market", "separate_cameras"]),
    )
    same_id, same_camera = ids[0][:, None] == ids[-1], cameras[0][:, None] == cameras[-1]
    named = dict(zip(("query_cameras", "gallery_cameras"), cameras, strict=False))
    ignored = (ids[-1] == -1) | (same_camera & same_id if rule == "market" else same_camera)
    return rg.Identities(*ids, rule=str(rule), **named), same_id, ignored


def pairs(rng, sides):
    shape = len(sides[0]), len(sides[-1])
    grades, ignored = (sides[0][:, None] == sides[-1]) * rng.integers(0, 4, shape), rng.random(shape) < 0.1
    if rng.integers(2):
        return rg.Pairs.from_grades(grades, ignore=ignored), grades, ignored
    return rg.Pairs([np.flatnonzero(row) for row in grades], ignore=ignored), grades > 0, ignored


def candidates(rng, sides):
    """Every match is a candidate, so that the other items are as good as ignored."""
    grades = sides[0][:, None] == sides[-1]
    listed = grades | (rng.random(grades.shape) < 0.6)
    return rg.Pairs.from_grades(grades, candidates=[np.flatnonzero(row) for row in listed]), grades, ~listed


def qrels(rng, folder):
    sides = [_classes(rng, count) for count in rng.integers(12, 28, 2)]
    _, grades, ignored = pairs(rng, sides)
    places = rng.permutation(len(grades))
    queries, gallery = [f"q{place:02}" for place in places], [f"d{n}" for n in rng.permutation(len(sides[1]))]
    truth = rg.Qrels(
        {query: dict(zip(gallery, row, strict=True)) for query, row in zip(queries, grades, strict=True)},
        query_names=queries,
        gallery_names=gallery,
        ignore={query: np.array(gallery)[row] for query, row in zip(queries, ignored, strict=True)},
    )
    ranking = Ranking("", np.arange(len(queries)), np.arange(len(gallery)), grades, ignored, places=places)
    return Task(truth, [ranking], *sides, no_relevant="zero", names=(queries, gallery))


def plain(make, one_set, rng, folder):
    sides = [
        _classes(rng, count) for count in ([rng.integers(20, 30)] if one_set else rng.integers(12, 28, 2))
    ]
    truth, grades, ignored = make(rng, sides)
    queries, gallery = np.arange(len(sides[0])), np.arange(len(sides[-1]))
    ranking = Ranking("", queries, gallery, grades, ignored | (one_set & (queries[:, None] == gallery)))
    no_relevant = "zero" if isinstance(truth, rg.Labels) else "skip"
    return Task(
        truth, [ranking], *sides, one_set=one_set, no_relevant=no_relevant, has_candidates=make is candidates
    )


def captions(rng, folder):
    folds, direction = int(rng.integers(1, 3)), str(rng.choice(["both", "both", "i2t", "t2i"]))
    image_of_text, rankings = rng.permutation(np.r_[np.arange(24), rng.integers(24, size=12)]), []
    for images in np.split(np.arange(24), folds):
        texts = np.flatnonzero(np.isin(image_of_text, images))
        grades, owners = images[:, None] == image_of_text[texts], image_of_text[texts]
        if direction != "t2i":
            rankings.append(Ranking("i2t", images, texts, grades, places=images))
        if direction != "i2t":
            rows = owners if direction == "both" else texts
            rankings.append(Ranking("t2i", texts, images, grades.T, transposed=True, rows=rows, places=texts))
    truth = rg.Captions(image_of_text, direction=direction, folds=folds)
    return Task(truth, rankings, np.arange(24), image_of_text, captioned=True)


def msrvtt(rng, folder):
    lines = [f"ret{n},video{n},scene {n}" for n in range(16)]
    (folder / "test.csv").write_text("\n".join(["key,video_id,sentence", *lines]))
    (videos, rows), (keys, columns) = (
        _shuffled(rng, [f"{kind}{n}" for n in range(16)], 2) for kind in ("video", "ret")
    )
    truth = rg.protocol("msrvtt", folder / "test.csv", query_names=videos, gallery_names=keys)
    rankings = [
        Ranking("t2v", columns, rows, np.eye(16), transposed=True, rows=rows),
        Ranking("v2t", rows, columns, np.eye(16)),
    ]
    return Task(
        truth, rankings, *(_in_rows(np.arange(16), side, 18) for side in (rows, columns)), captioned=True
    )


def pedes(rng, folder):
    ids, image_of_text = _classes(rng, 14), np.arange(28) // 2
    entries = [
        {
            "split": "test",
            "id": person,
            "file_path": f"{n}.jpg",
            "captions": [f"text {2 * n}", f"text {2 * n + 1}"],
        }
        for n, person in enumerate(ids.tolist())
    ]
    (folder / "reid_raw.json").write_text(json.dumps(entries))
    names, rows = _shuffled(rng, [entry["file_path"] for entry in entries], 2)
    texts, grades = np.arange(28), ids[:, None] == ids[image_of_text]
    rankings = [
        Ranking("t2i", texts, rows, grades.T, transposed=True, rows=rows[image_of_text]),
        Ranking("i2t", rows, texts, grades),
    ]
    truth = rg.protocol("cuhk-pedes", folder / "reid_raw.json", query_names=names)
    return Task(truth, rankings, _in_rows(ids, rows, 16), ids[image_of_text])


def vehicleid(rng, folder):
    ids, rankings = np.arange(24) // 3, []
    (folder / "list.txt").write_text("".join(f"car{n} {vehicle}\n" for n, vehicle in enumerate(ids)))
    names, rows = _shuffled(rng, [f"car{n}" for n in range(24)], 2)
    for trial in range(10):
        draw = random.Random(trial).choice
        gallery = np.array([draw(np.flatnonzero(ids == vehicle).tolist()) for vehicle in range(8)])
        queries = np.setdiff1d(np.arange(24), gallery)
        grades = ids[queries, None] == ids[gallery]
        rankings.append(Ranking("", rows[queries], rows[gallery], grades, places=queries, trial=trial))
    return Task(rg.protocol("vehicleid", folder / "list.txt", names=names), rankings, _in_rows(ids, rows, 26))


def revisitop(rng, folder):
    """The last four columns are distractors."""
    queries, images = _classes(rng, 12), _classes(rng, 24)
    kinds = np.where(queries[:, None] == images[:20], rng.choice(["easy", "hard", "junk"], (12, 20)), "")
    kinds = np.hstack([kinds, np.full((12, 4), "")])
    fields = [(kind, object) for kind in ("easy", "hard", "junk")]
    judged = np.array([tuple(np.flatnonzero(row == kind) + 1 for kind, _ in fields) for row in kinds], fields)
    lists = {"qimlist": [f"q{n}" for n in range(12)], "imlist": [f"d{n}" for n in range(20)]}
    savemat(
        folder / "gnd.mat", {"gnd": judged} | {key: np.array(names, object) for key, names in lists.items()}
    )
    names, rows = _shuffled(rng, lists["qimlist"])
    rankings = []
    for name, relevant in {"easy": ["easy"], "medium": ["easy", "hard"], "hard": ["hard"]}.items():
        grades = np.isin(kinds, relevant)
        rankings.append(Ranking(name, rows, np.arange(24), grades, (kinds != "") & ~grades))
    truth = rg.protocol("revisitop", folder / "gnd.mat", query_names=names)
    rules = ("ap_integration", "trapezoid"), ("ap_denominator", "relevant")
    return Task(truth, rankings, _in_rows(queries, rows, 12), images, rules=rules)


TASKS = {
    f"{make.__name__}, {'one set' if one_set else 'two sets'}": partial(plain, make, one_set)
    for make in (labels, multi_hot, identities, pairs, candidates)
    for one_set in (True, False)
} | {make.__name__: make for make in (qrels, captions, msrvtt, pedes, vehicleid, revisitop)}
