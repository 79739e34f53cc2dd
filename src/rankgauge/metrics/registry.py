"""Every measure, defined once. The parser, the engine, the displays and the docs all read these tables."""

from rankgauge.metrics import average_precision as ap
from rankgauge.metrics import first_and_last as ends
from rankgauge.metrics import radius, threshold_metrics, top_sums
from rankgauge.metrics.curves import ByRadius, ByRank, CumulativeMatch, Curve
from rankgauge.metrics.definition import Definition
from rankgauge.metrics.derived import AreaUnder, SumOverDirections
from rankgauge.metrics.open_set import DetectionAndIdentificationRate
from rankgauge.metrics.per_query import AveragePrecisionAtK, FirstRank, Hit, PerQuery, WithinRadius
from rankgauge.metrics.pooled import Pooled, greatest, least, total
from rankgauge.metrics.score_histogram import ScoreHistogram
from rankgauge.metrics.threshold_curves import OpenSetCurve, PooledPrecisionRecall, Roc

_IR = "Manning, Raghavan and Schütze, Introduction to Information Retrieval, 2008"
_MUSGRAVE = "Musgrave, Belongie and Lim, A Metric Learning Reality Check, ECCV 2020"
_BURGES = "Burges et al., Learning to Rank using Gradient Descent, ICML 2005"
_ZHAO = "Zhao et al., Deep Semantic Ranking Based Hashing for Multi-Label Image Retrieval, CVPR 2015"
_YE = "Ye et al., Deep Learning for Person Re-identification: A Survey and Outlook, TPAMI 2022"
_TRAPEZOID: dict[str, tuple[str, ...]] = {"ap_integration": ("trapezoid",)}
_AP_AT_K = {**_TRAPEZOID, "ap_denominator": ("first_relevant",), "no_hit": ("skip",)}
_BY_IDENTITY: dict[str, tuple[str, ...]] = {"cmc": ("identity", "single_gallery_shot")}
_AMONG_IDENTITIES: dict[str, tuple[str, ...]] = {"ranks": ("identities",)}

# K stands for a cutoff, D for a Hamming radius and F for a fraction.
METRICS: dict[str, Definition] = {
    "hit@K": Hit(
        ends.hit,
        formula="1 if r₁ ≤ K: re-ID's Rank-K and image–text's R@K",
        reads="first",
        fixed_by=_BY_IDENTITY,
    ),
    "recall@K": PerQuery(top_sums.recall, formula="(relevant items in the top K) / R", source=_IR),
    "precision@K": PerQuery(
        top_sums.precision,
        fixed_by={"precision_cutoff": ("last_relevant",)},
        formula="(relevant items in the top K) / K",
        source=_IR,
    ),
    "map": PerQuery(
        ap.average_precision, formula="(Σ i / rᵢ) / R", source=_IR, title="mAP", fixed_by=_TRAPEZOID
    ),
    "map@K": AveragePrecisionAtK(
        ap.average_precision,
        formula="(Σ i / rᵢ for rᵢ ≤ K) / the `ap_denominator`",
        title="mAP@{}",
        tie_range=ap.average_precision_range,
        fixed_by=_AP_AT_K,
    ),
    "map@r": PerQuery(
        ap.average_precision_at_r,
        formula="(Σ i / rᵢ for rᵢ ≤ R) / R",
        source=_MUSGRAVE,
        title="mAP@R",
        reads="top_r",
        fixed_by=_TRAPEZOID,
    ),
    "r_precision": PerQuery(
        top_sums.r_precision, formula="(relevant items in the top R) / R", source=_IR, reads="top_r"
    ),
    "mrr": PerQuery(ends.reciprocal_rank, formula="1 / r₁", title="MRR", reads="first"),
    "mrr@K": PerQuery(
        ends.reciprocal_rank, formula="1 / r₁ if r₁ ≤ K, else 0", title="MRR@{}", reads="first"
    ),
    "minp": PerQuery(
        ends.inverse_negative_penalty,
        formula="R / (the last relevant item's rank)",
        source=_YE,
        title="mINP",
        reads="all",
    ),
    "mean_rank": FirstRank(
        ends.first_rank,
        fixed_by=_AMONG_IDENTITIES,
        formula="r₁",
        unit="rank",
        reads="first",
        less_is_better=True,
    ),
    "median_rank": FirstRank(
        ends.first_rank,
        fixed_by=_AMONG_IDENTITIES,
        ruled_by=("median",),
        formula="r₁, with the median taken over queries",
        unit="rank",
        reads="first",
        median=True,
        less_is_better=True,
    ),
    "ndcg": PerQuery(
        top_sums.ndcg,
        ruled_by=("gain",),
        formula="Σ `gain` / log₂(rank + 1), over that of the ideal order",
        source=_BURGES,
        title="NDCG",
        graded=True,
    ),
    "ndcg@K": PerQuery(
        top_sums.ndcg,
        ruled_by=("gain",),
        formula="`ndcg` with both sums cut at K",
        source=_BURGES,
        title="NDCG@{}",
        graded=True,
    ),
    "acg@K": PerQuery(
        top_sums.acg,
        formula="the mean grade of the top K",
        source=_ZHAO,
        title="ACG@{}",
        unit="grade",
        graded=True,
    ),
    "wap@K": PerQuery(
        ap.weighted_average_precision,
        formula="the mean of `acg@rᵢ` for rᵢ ≤ K, or 0",
        source=_ZHAO,
        title="WAP@{}",
        unit="grade",
        graded=True,
        tie_range=None,
    ),
    "precision@hD": WithinRadius(
        radius.ball_precision, formula="the relevant share of the items within Hamming distance D"
    ),
    "recall@hD": WithinRadius(radius.ball_recall, formula="(relevant items within Hamming distance D) / R"),
    "empty@hD": WithinRadius(
        radius.empty_ball,
        formula="1 if no item lies within Hamming distance D",
        less_is_better=True,
        auxiliary=True,
    ),
    "rsum": SumOverDirections(
        ("hit@1", "hit@5", "hit@10"), formula="`hit@1` + `hit@5` + `hit@10`, over both directions", unit="sum"
    ),
    "pr_radius_auc": AreaUnder(
        "pr_radius", formula="Σ precision × (step in recall) along `pr_radius`", by_radius=True
    ),
    "pr_rank_auc": AreaUnder("pr_rank", formula="Σ precision × (step in recall) along `pr_rank`"),
    "roc_auc": Pooled(
        threshold_metrics.roc_auc,
        over_bands=total,
        formula="over all pairs: how often a match beats another pair, a tie counting a half",
        title="ROC AUC",
    ),
    "tar@far=F": Pooled(
        threshold_metrics.tar_at_far,
        over_bands=greatest,
        formula="over all pairs: the greatest TAR of any threshold with FAR ≤ F",
        title="TAR@FAR={}",
    ),
    "eer": Pooled(
        threshold_metrics.equal_error_rate,
        over_bands=least,
        formula="over all pairs: the FAR where the ROC meets FAR = 1 − TAR",
        title="EER",
        less_is_better=True,
    ),
    "micro_ap": Pooled(
        threshold_metrics.micro_ap,
        over_bands=total,
        tie_range=True,
        formula="the AP of one list of all pairs",
        title="micro-AP",
    ),
    "recall@precision=F": Pooled(
        threshold_metrics.recall_at_precision,
        over_bands=greatest,
        formula="over all pairs: the greatest TAR of any threshold with precision ≥ F, or 0",
        title="recall@precision={}",
    ),
    "best_f1": Pooled(
        threshold_metrics.best_f1,
        over_bands=greatest,
        formula="over all pairs: the greatest F1 of any threshold",
        title="best F1",
    ),
    "dir@fpir=F": DetectionAndIdentificationRate(
        formula="`hit@1` with a best score that at most a share F of the queries without a match reach",
        title="DIR@FPIR={}",
    ),
}

SPELLINGS = {
    "rank@K": "hit@K",
    "cmc@K": "hit@K",
    "map@all": "map",
    "p@K": "precision@K",
    "p@hD": "precision@hD",
    "mdr": "median_rank",
    "mnr": "mean_rank",
}

CURVES: dict[str, Curve] = {
    "pr_radius": ByRadius(),
    "pr_rank": ByRank(),
    "cmc": CumulativeMatch(),
    "roc": Roc(),
    "pr_pairs": PooledPrecisionRecall(),
    "open_set": OpenSetCurve(),
    "score_histogram": ScoreHistogram(),
}
