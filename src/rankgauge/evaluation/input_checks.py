"""Signs that the input is not what its owner thinks. A false alarm costs trust, so each test is strict."""

from collections.abc import Iterator

import numpy as np

from rankgauge.arrays import as_array
from rankgauge.arrays.indexing import evenly_spaced
from rankgauge.evaluation import copies
from rankgauge.evaluation.case import Case
from rankgauge.evaluation.plan import Plan
from rankgauge.evaluation.setup import Setup
from rankgauge.evaluation.top_k import nearest_in
from rankgauge.placement.runner import Runner
from rankgauge.scores.base import Scores
from rankgauge.scores.embeddings import embeddings_of
from rankgauge.scores.matrices import Stored
from rankgauge.scores.product import Product
from rankgauge.scores.rows import Rows
from rankgauge.scores.shards import part_lengths, read_as_shards

_SAMPLE, _SMALL_SAMPLE = 512, 16


def _collapsed(case: Case, scores: Scores) -> Iterator[str]:
    split, names = case.split, ["query", "gallery"]
    if split.captioned:
        names = ["text", "image"] if split.transposed else ["image", "text"]
    for side, name in enumerate(names[:1] if scores.one_set and split.relevance.one_set else names):
        items = evenly_spaced(scores.shape[side], _SAMPLE)
        if (rows := copies.rows_of(scores, side, items)) is None:
            continue
        # Few codes are fine while there is about one for each class that the length can tell apart.
        distinct, classes = copies.distinct_rows(rows), split.relevance.classes_among(side, items)
        if 2 * distinct <= min(classes, 2 ** min(scores.bits or 32, 32)):
            yield (
                f"The {name} {'codes' if scores.bits else 'embeddings'} look collapsed: {len(items)} of "
                f"them, from {classes} classes, take only {distinct} distinct value(s)."
            )


def _queries_in_gallery(case: Case, scores: Scores) -> Iterator[str]:
    relevance, asked = case.split.relevance, case.split.asked
    rows, sample = asked[evenly_spaced(len(asked), _SMALL_SAMPLE)], asked[evenly_spaced(len(asked), _SAMPLE)]
    # Where item i is query i's only match, lists that begin with it are simply good.
    if case.lists is not None and np.median(relevance.most_relevant()) <= 1:
        return
    found, start = copies.duplicates(scores, rows, case.gallery), copies.shared_run(scores, rows)
    if start is not None and copies.shared_run(scores, sample) == start:
        # Good short codes have one value for each class, so equal labels alone can make two sides equal.
        query_rows = copies.rows_of(scores, 0, sample)
        if query_rows is not None and copies.distinct_rows(query_rows) > relevance.classes_among(0, sample):
            found = rows + start
    if found is None or np.mean(found >= 0) <= 0.5:
        return
    ignored = np.zeros(len(rows), bool) if relevance.labels else relevance.judge(rows).ignores(found)
    if np.mean((found >= 0) & ~ignored) > 0.5:
        yield (
            "Most queries are also in the gallery and are not ignored, so each finds itself first. "
            "Use the one-set form, give cameras, or remove them from the gallery."
        )


def _near_copies(case: Case, scores: Scores) -> Iterator[str]:
    if share := copies.share_if_many(scores, case.split.relevance, case.split.asked):
        yield (
            f"About {share:.0%} of the queries have a near-copy in the gallery that is not ignored, which "
            "can inflate the result. rg.audit (--audit) lists them, and gives the numbers without them."
        )


def _not_one_set(case: Case, scores: Scores) -> Iterator[str]:
    rows = evenly_spaced(scores.shape[0], _SMALL_SAMPLE)
    query, gallery = (copies.rows_of(scores, side, rows) for side in (0, 1))
    if query is not None and gallery is not None and not np.allclose(query, gallery, rtol=1e-3):
        yield (
            "The truth is of one set, so query i ignores gallery item i, but the queries and the gallery "
            "differ. If they are two sets, give the labels of both, even if they are the same."
        )
    elif case.split.relevance.sides_differ():
        yield (
            "The scores are of one set, but the queries' labels or ids are not the gallery's. If there are "
            "two sets, give the scores both."
        )


def keep_every(step: int) -> str:
    return "Keep every fifth row" if step == 5 else f"Keep one row in {step}"


def _repeated_images(scores: Scores) -> Iterator[str]:
    form = scores.form
    if isinstance(form, Product) and not form.query.lazy:
        images, first = form.query, form.query.read(slice(0, 200))
    elif isinstance(form, Stored):
        first = as_array(form.values[:200, :200], "scores")
        images = Rows(
            np.clip(as_array(form.values[:, :64], "scores").astype(float), -1e9, 1e9) + 1e-9,
            "scores",
            np.float64,
        )
    else:
        return
    if (run := copies.repeats_in_a_row(first)) > 1:
        yield (
            f"Image rows repeat {run} times in a row, as when an image is saved once per caption. "
            f"{keep_every(run)}: images[::{run}]."
        )
    elif scores.shape[0] == scores.shape[1] > _SMALL_SAMPLE:
        sample = images.take(evenly_spaced(len(images), _SMALL_SAMPLE))
        repeats = int(np.median([len(found) for found in copies.copies_among(sample, images)]))
        if 1 < repeats <= len(images) // 4:
            yield (
                f"Most image rows occur {repeats} times, as when an image is saved once per caption. Keep "
                "one row of each image, and say which image each text describes."
            )


def _parts_are_items(case: Case, scores: Scores) -> Iterator[str]:
    """A warning if the gallery's shards are probably one array of tokens for each item.

    Items with equally many tokens look like batches, but the truth then points only at the first rows.
    """
    embeddings, relevance = embeddings_of(scores), case.split.relevance
    lengths = [] if embeddings is None else part_lengths(embeddings.gallery.values)
    if 3 < len(lengths) <= sum(lengths) // 2 and relevance.gallery is None:
        sample = case.split.asked[evenly_spaced(len(case.split.asked), _SAMPLE)]
        if relevance.judge(sample).relevant.items.max(initial=0) < len(lengths):
            yield read_as_shards("gallery", lengths)


def _packed_bits(scores: Scores) -> Iterator[str]:
    """A warning if the embeddings look like hash codes that are packed into bytes.

    Packed bits spread over all of a byte's values. Quantised features and pixels keep to some.
    """
    if embeddings_of(scores) is None:
        return
    rows = copies.rows_of(scores, 0, evenly_spaced(scores.shape[0], 64))
    if rows is None or rows.shape[1] < 2 or rows.size < 64 or np.any(rows != np.round(rows)):
        return
    as_bytes = rows + 128 if rows.min() < 0 else rows
    spread = np.mean(np.abs(as_bytes - 127.5) > 64) >= 0.3 and np.median(np.abs(np.diff(as_bytes))) >= 50
    if spread and as_bytes.min() >= 0 and as_bytes.max() <= 255:
        yield (
            f"The features look like bits packed into bytes, for which {scores.measure} means nothing. If "
            f"so, use rg.Hamming with packed_bits={8 * rows.shape[1]} (--measure hamming --packed-bits)."
        )


def _junk_in_correction(case: Case) -> Iterator[str]:
    correction, relevance = case.ranker.correction, case.split.relevance
    if correction is None or not (junk := relevance.junk_items()):
        return
    # In one set the junk items are among the test queries too.
    if correction["mixes_gallery_items"] or (relevance.one_set and correction["uses_test_queries"]):
        yield (
            f"The gallery holds {junk} junk item(s), which took part in the re-ranking as neighbours, and so "
            "bear on the other items' scores. The usual pipelines drop them first."
        )


def about_input(setup: Setup) -> Iterator[str]:
    yield from setup.input_warnings
    asked = [case for case in setup.cases if len(case.split.asked)]
    for ranker in dict.fromkeys(case.ranker for case in asked):
        case = next(case for case in asked if case.ranker is ranker)
        split, scores = case.split, case.scores
        yield from split.relevance.warnings
        yield from _collapsed(case, scores)
        yield from _parts_are_items(case, scores)
        yield from _packed_bits(scores)
        if split.relevance.candidates is not None:  # A copy that is no candidate does no harm.
            continue
        if split.captioned and case.lists is None:
            images_are_rows = case.flipped == split.transposed
            yield from _repeated_images(case.all_scores if images_are_rows else case.all_scores.transposed())
        elif split.relevance.one_set:
            yield from list(_not_one_set(case, scores)) or _near_copies(case, scores)
        elif not split.captioned:
            yield from list(_queries_in_gallery(case, scores)) or _near_copies(case, scores)
        yield from _junk_in_correction(case)


def about_self_matches(plan: Plan, runner: Runner) -> Iterator[str]:
    """A warning if queries retrieve themselves first.

    In some benchmarks the queries are in the gallery under their names, and the kits drop them.
    """
    case = plan.setup.cases[0]
    split, itself = case.split, case.split.self_items
    if itself is None or plan.convention.self_match == "drop":
        return
    named = split.asked[itself[split.asked] >= 0]
    if case.lists is not None and split.gallery is None:  # Most runs list no query's name at all.
        named = named[np.isin(itself[named], case.lists.items.items, kind="table")]
    if not len(named):
        return
    sample = named[evenly_spaced(len(named), _SAMPLE)]
    sample = sample[~split.relevance.judge(sample).relevant.holds(itself[sample])]
    if len(sample) and len(first := sample[nearest_in(case, 1, sample, runner)[0][:, 0] == itself[sample]]):
        yield (
            f"Some queries, such as {(split.query_names or ())[first[0]]!r}, find first the item that has "
            "their own name, which is not relevant. To take it out of the ranking as BEIR does, use "
            "self_match='drop' (--self-match drop)."
        )
