"""The three tasks on the UCI optical digits (see NOTICE). Every model is fitted and evaluated on the spot."""

from importlib.resources import files
from pathlib import Path

import numpy as np

from rankgauge.arrays import Array
from rankgauge.auditing.audit import audit_setup
from rankgauge.auditing.audit_result import Audit
from rankgauge.demo.faults import ITEMS, PLANTED, QUERIES, with_faults
from rankgauge.demo.models import cca, itq, lsh, principal_axes
from rankgauge.evaluation.evaluate import evaluate_setup
from rankgauge.evaluation.kept_items import keep_items
from rankgauge.evaluation.setup import AnyScores, set_up
from rankgauge.placement.runner import Runner
from rankgauge.result import Result
from rankgauge.scores.embeddings import Cosine, Euclidean
from rankgauge.scores.hamming import Hamming
from rankgauge.truth.base import Truth
from rankgauge.truth.captions import Captions
from rankgauge.truth.identities import Identities
from rankgauge.truth.labels import Labels

CREDIT = "Data: Optical Recognition of Handwritten Digits, E. Alpaydin and C. Kaynak, UCI (CC BY 4.0)."
_HELD_OUT = 300


def _shuffled() -> tuple[Array, Array]:
    with (files(__name__) / "digits.npz").open("rb") as stream, np.load(stream) as saved:
        order = np.random.default_rng(0).permutation(len(saved["digit"]))
        return saved["pixels"][order].astype(np.float32), saved["digit"][order]


def _digits() -> tuple[Array, Array, Array, Array]:
    """Held-out pixels and digits, then the rest, centred on the rest."""
    pixels, digit = _shuffled()
    pixels -= pixels[_HELD_OUT:].mean(axis=0)
    return pixels[:_HELD_OUT], digit[:_HELD_OUT], pixels[_HELD_OUT:], digit[_HELD_OUT:]


def _named(name: str, scores: AnyScores, truth: Truth, curves: list[str]) -> Result:
    result = evaluate_setup(set_up(scores, truth), None, curves)
    result.name = name
    return result


def hashing() -> list[Result]:
    query, query_digit, gallery, gallery_digit = _digits()
    results, truth = [], Labels(query_digit, gallery_digit)
    for name, fit in (("LSH", lsh), ("ITQ", itq)):
        for bits in (16, 32, 64):
            projection = fit(gallery, bits, np.random.default_rng(bits))
            codes = Hamming(query @ projection, gallery @ projection)
            results.append(_named(name, codes, truth, ["pr_radius", "pr_rank"]))
    return results


def reid() -> list[Result]:
    """Each digit is an identity, of which the gallery holds three examples."""
    query, query_digit, rest, rest_digit = _digits()
    kept = np.concatenate([np.flatnonzero(rest_digit == digit)[:3] for digit in range(10)])
    truth, axes = Identities(query_digit, rest_digit[kept]), principal_axes(rest)
    features = {"Pixels": np.eye(64), "PCA, 8 axes": axes[:, :8], "PCA, 3 axes": axes[:, :3]}
    return [
        _named(name, Euclidean(query @ onto, rest[kept] @ onto), truth, ["cmc"])
        for name, onto in features.items()
    ]


def faulty_reid(folder: Path) -> tuple[Result, Result, Audit]:
    """A weak and a better model on a set with planted faults, and the better one's audit.

    The set's pictures are saved in the folder.
    """
    pixels, digit = _shuffled()
    faulty, rest = with_faults(pixels, digit), pixels[ITEMS:]
    sides, axes = faulty.save_pictures(folder), principal_axes(rest - rest.mean(axis=0))
    results = []
    for count in (4, 24):
        features = faulty.pixels @ axes[:, :count]
        scores = Euclidean(features[:QUERIES], features[QUERIES:])
        result = _named(f"PCA, {count} axes", scores, faulty.truth, ["cmc"])
        setup = set_up(scores, faulty.truth)
        result.details.items = keep_items(setup, 10, sides, Runner())
        results.append(result)
    weak, better = results
    audit = audit_setup(setup, Runner(), ["map", "hit@1"], sides=sides)
    audit.add_to(better)
    better.details.audit["notes"].insert(0, f"{PLANTED} {CREDIT}")
    return weak, better, audit


def image_text() -> list[Result]:
    """A digit's top half stands for the image, and its bottom half for the caption."""
    held_out, _, rest, _ = _digits()
    top, bottom = cca(rest[:, :32], rest[:, 32:], 16)
    return [_named("CCA", Cosine(held_out[:, :32] @ top, held_out[:, 32:] @ bottom), Captions(), ["cmc"])]
