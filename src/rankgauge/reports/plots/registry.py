"""Every kind of plot. A new one is an entry here, and its name in `KindName`."""

from typing import Literal

from rankgauge.reports.plots.classes import PerClass
from rankgauge.reports.plots.curves import CurvePlot, RadiusPlot
from rankgauge.reports.plots.examples import Examples
from rankgauge.reports.plots.kind import Kind
from rankgauge.reports.plots.metrics import OverTag
from rankgauge.reports.plots.thresholds import DetPlot, FalseRatePlot, ThresholdPlot

KindName = Literal[
    "pr_radius",
    "pr_rank",
    "precision_at_k",
    "recall_at_k",
    "cmc",
    "roc",
    "det",
    "pr_pairs",
    "open_set",
    "bits",
    "per_class",
    "examples",
]

_PR = ("Recall", "Precision")
_DEPTH = "Items retrieved"
_FAR = "False accept rate"

KINDS: dict[str, Kind] = {
    "pr_radius": RadiusPlot("pr_radius", "recall", "precision", labels=_PR),
    "pr_rank": CurvePlot("pr_rank", "recall", "precision", labels=_PR),
    "precision_at_k": CurvePlot("pr_rank", "k", "precision", labels=(_DEPTH, "Precision")),
    "recall_at_k": CurvePlot("pr_rank", "k", "recall", labels=(_DEPTH, "Recall")),
    "cmc": CurvePlot("cmc", "k", "hit", labels=("Rank", "Matching rate")),
    "roc": FalseRatePlot("roc", "far", "tar", labels=(_FAR, "True accept rate")),
    "det": DetPlot("roc", "far", "tar", labels=(_FAR, "False reject rate")),
    "pr_pairs": ThresholdPlot("pr_pairs", "recall", "precision", labels=_PR),
    "open_set": FalseRatePlot(
        "open_set", "fpir", "dir", labels=("False positive identification rate", "Identification rate")
    ),
    "bits": OverTag(),
    "per_class": PerClass(),
    "examples": Examples(),
}
