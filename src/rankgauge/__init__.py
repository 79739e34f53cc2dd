"""Exact, fast evaluation of hash codes, re-identification and image-text retrieval."""

from importlib import import_module
from typing import TYPE_CHECKING

from rankgauge.version import __version__ as __version__

if TYPE_CHECKING:
    from rankgauge import compat as compat
    from rankgauge.auditing.audit import audit as audit
    from rankgauge.auditing.audit_result import Audit as Audit
    from rankgauge.convention import Convention as Convention
    from rankgauge.corrections.dual_softmax import DualSoftmax as DualSoftmax
    from rankgauge.corrections.k_reciprocal import KReciprocal as KReciprocal
    from rankgauge.corrections.nnn import NNN as NNN
    from rankgauge.corrections.qb_norm import QBNorm as QBNorm
    from rankgauge.corrections.query_expansion import QueryExpansion as QueryExpansion
    from rankgauge.corrections.two_stage import TwoStage as TwoStage
    from rankgauge.errors import InputError as InputError
    from rankgauge.errors import InputWarning as InputWarning
    from rankgauge.evaluation.confusion import confusion as confusion
    from rankgauge.evaluation.evaluate import evaluate as evaluate
    from rankgauge.evaluation.top_k import top_k as top_k
    from rankgauge.evaluation.verification import verification as verification
    from rankgauge.features.collector import Collector as Collector
    from rankgauge.features.pool import pool as pool
    from rankgauge.named.qrels import Qrels as Qrels
    from rankgauge.named.run import Run as Run
    from rankgauge.protocols.registry import protocol as protocol
    from rankgauge.reports.diff import Diff as Diff
    from rankgauge.reports.diff import diff as diff
    from rankgauge.reports.explain import Explanation as Explanation
    from rankgauge.reports.explain import explain as explain
    from rankgauge.reports.page.report import report as report
    from rankgauge.reports.plots import plot as plot
    from rankgauge.reports.tables.compare import compare as compare
    from rankgauge.reports.tables.table import Comparison as Comparison
    from rankgauge.result import Result as Result
    from rankgauge.result import load as load
    from rankgauge.scores.computed import Computed as Computed
    from rankgauge.scores.embeddings import Cosine as Cosine
    from rankgauge.scores.embeddings import Dot as Dot
    from rankgauge.scores.embeddings import Euclidean as Euclidean
    from rankgauge.scores.hamming import Hamming as Hamming
    from rankgauge.scores.lists import RankedLists as RankedLists
    from rankgauge.scores.matrices import Distances as Distances
    from rankgauge.scores.matrices import Similarities as Similarities
    from rankgauge.scores.maxsim import MaxSim as MaxSim
    from rankgauge.truth.captions import Captions as Captions
    from rankgauge.truth.identities import Identities as Identities
    from rankgauge.truth.labels import Labels as Labels
    from rankgauge.truth.near import Near as Near
    from rankgauge.truth.pairs import Pairs as Pairs

# Names load on first use, so that importing the package costs neither Numba nor Matplotlib.
_HOMES = {
    "Audit": "auditing.audit_result",
    "Captions": "truth.captions",
    "Collector": "features.collector",
    "Comparison": "reports.tables.table",
    "Computed": "scores.computed",
    "TwoStage": "corrections.two_stage",
    "Convention": "convention",
    "Cosine": "scores.embeddings",
    "Diff": "reports.diff",
    "Distances": "scores.matrices",
    "Dot": "scores.embeddings",
    "DualSoftmax": "corrections.dual_softmax",
    "Euclidean": "scores.embeddings",
    "Explanation": "reports.explain",
    "Hamming": "scores.hamming",
    "Identities": "truth.identities",
    "InputError": "errors",
    "InputWarning": "errors",
    "KReciprocal": "corrections.k_reciprocal",
    "Labels": "truth.labels",
    "MaxSim": "scores.maxsim",
    "Near": "truth.near",
    "NNN": "corrections.nnn",
    "Qrels": "named.qrels",
    "Run": "named.run",
    "Pairs": "truth.pairs",
    "QBNorm": "corrections.qb_norm",
    "QueryExpansion": "corrections.query_expansion",
    "RankedLists": "scores.lists",
    "Result": "result",
    "Similarities": "scores.matrices",
    "audit": "auditing.audit",
    "compare": "reports.tables.compare",
    "confusion": "evaluation.confusion",
    "diff": "reports.diff",
    "evaluate": "evaluation.evaluate",
    "explain": "reports.explain",
    "load": "result",
    "plot": "reports.plots",
    "pool": "features.pool",
    "protocol": "protocols.registry",
    "report": "reports.page.report",
    "top_k": "evaluation.top_k",
    "verification": "evaluation.verification",
}
__all__ = list(_HOMES)


if not TYPE_CHECKING:  # Or a type checker would accept any name, misspelt ones too.

    def __getattr__(name: str) -> object:
        if name == "compat":
            return import_module("rankgauge.compat")
        if name not in _HOMES:
            raise AttributeError(f"module 'rankgauge' has no attribute {name!r}")
        return getattr(import_module(f"rankgauge.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__", "compat"]
