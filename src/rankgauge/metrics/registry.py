"""Every metric, defined once. The parser, the engine, the displays and the docs all read this table."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from rankgauge.metrics import average_precision as ap
from rankgauge.metrics import first_and_last as ends
from rankgauge.metrics import radius, top_sums
from rankgauge.metrics.ask import Ask, Function, Range, over_extremes


@dataclass(frozen=True)
class Definition:
    function: Function | None  # None for a figure that has no per-query value
    formula: str
    source: str = ""
    unit: Literal["rate", "rank", "grade", "sum"] = "rate"
    # What must be placed: the ranks down to the cutoff, the first relevant item, the top R, or every one.
    reads: Literal["top", "first", "top_r", "all"] = "top"
    graded: bool = False
    median: bool = False
    less_is_better: bool = False
    tie_range: Callable[[Function, Ask], Range] | None = over_extremes
    # Rules that define the metric on one order only, and so take away its tie range.
    fixed_by: dict[str, tuple[str, ...]] = field(default_factory=dict)


_IR = "Manning, Raghavan and Schütze, Introduction to Information Retrieval, 2008"
_MUSGRAVE = "Musgrave, Belongie and Lim, A Metric Learning Reality Check, ECCV 2020"
_GAIN = "Järvelin and Kekäläinen, Cumulated Gain-Based Evaluation of IR Techniques, TOIS 2002"
_ZHAO = "Zhao et al., Deep Semantic Ranking Based Hashing for Multi-Label Image Retrieval, CVPR 2015"
_YE = "Ye et al., Deep Learning for Person Re-identification: A Survey and Outlook, TPAMI 2022"
_TRAPEZOID: dict[str, tuple[str, ...]] = {"ap_integration": ("trapezoid",)}
_AP_AT_K = {**_TRAPEZOID, "ap_denominator": ("first_relevant",), "no_hit": ("skip",)}
_BY_IDENTITY: dict[str, tuple[str, ...]] = {"cmc": ("identity", "single_gallery_shot")}

# K stands for a cutoff and D for a Hamming radius.
METRICS: dict[str, Definition] = {
    "hit@K": Definition(
        ends.hit, "1 if r₁ ≤ K: re-ID's Rank-K and image–text's R@K", reads="first", fixed_by=_BY_IDENTITY
    ),
    "recall@K": Definition(top_sums.recall, "(relevant items in the top K) / R", _IR),
    "precision@K": Definition(top_sums.precision, "(relevant items in the top K) / K", _IR),
    "map": Definition(ap.average_precision, "(Σ i / rᵢ) / R", _IR, fixed_by=_TRAPEZOID),
    "map@K": Definition(
        ap.average_precision,
        "(Σ i / rᵢ for rᵢ ≤ K) / the `ap_denominator`",
        tie_range=ap.average_precision_range,
        fixed_by=_AP_AT_K,
    ),
    "map@r": Definition(
        ap.average_precision_at_r, "(Σ i / rᵢ for rᵢ ≤ R) / R", _MUSGRAVE, reads="top_r", fixed_by=_TRAPEZOID
    ),
    "r_precision": Definition(top_sums.r_precision, "(relevant items in the top R) / R", _IR, reads="top_r"),
    "mrr": Definition(ends.reciprocal_rank, "1 / r₁", reads="first"),
    "mrr@K": Definition(ends.reciprocal_rank, "1 / r₁ if r₁ ≤ K, else 0", reads="first"),
    "minp": Definition(
        ends.inverse_negative_penalty, "R / (the last relevant item's rank)", _YE, reads="all"
    ),
    "mean_rank": Definition(ends.first_rank, "r₁", unit="rank", reads="first", less_is_better=True),
    "median_rank": Definition(
        ends.first_rank,
        "r₁, with the median taken over queries",
        unit="rank",
        reads="first",
        median=True,
        less_is_better=True,
    ),
    "ndcg": Definition(
        top_sums.ndcg, "Σ (2^grade − 1) / log₂(rank + 1), over that of the ideal order", _GAIN, graded=True
    ),
    "ndcg@K": Definition(top_sums.ndcg, "`ndcg` with both sums cut at K", _GAIN, graded=True),
    "acg@K": Definition(top_sums.acg, "the mean grade of the top K", _ZHAO, unit="grade", graded=True),
    "wap@K": Definition(
        ap.weighted_average_precision,
        "the mean of `acg@rᵢ` for rᵢ ≤ K, or 0",
        _ZHAO,
        unit="grade",
        graded=True,
        tie_range=None,
    ),
    "precision@hD": Definition(
        radius.ball_precision, "the relevant share of the items within Hamming distance D"
    ),
    "recall@hD": Definition(radius.ball_recall, "(relevant items within Hamming distance D) / R"),
    "empty@hD": Definition(
        radius.empty_ball, "1 if no item lies within Hamming distance D", less_is_better=True
    ),
    "rsum": Definition(
        None, "`hit@1` + `hit@5` + `hit@10`, over both directions", unit="sum", tie_range=None
    ),
    "pr_radius_auc": Definition(None, "Σ precision × (step in recall) along `pr_radius`", tie_range=None),
    "pr_rank_auc": Definition(None, "Σ precision × (step in recall) along `pr_rank`", tie_range=None),
}

SPELLINGS = {"rank@K": "hit@K", "cmc@K": "hit@K"}
RSUM_PARTS = tuple(f"{direction}/hit@{k}" for direction in ("i2t", "t2i") for k in (1, 5, 10))
