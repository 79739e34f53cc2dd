"""The functions that hashing, re-ID and image–text code bases paste, answered by rankgauge's engine.

Each keeps its original's arguments, conventions, types and units, but not its bugs or its randomness.
"""

from rankgauge.compat.hashing import CalcTopMap, calc_map_k, p_topK, plot_pr_curve, pr_curve
from rankgauge.compat.image_text import itm_eval
from rankgauge.compat.reid import (
    cmc,
    eval_func,
    eval_llcm,
    eval_regdb,
    eval_sysu,
    evaluate_rank,
    evaluate_with_clothes,
    re_ranking,
)

__all__ = [
    "CalcTopMap",
    "calc_map_k",
    "cmc",
    "eval_func",
    "eval_llcm",
    "eval_regdb",
    "eval_sysu",
    "evaluate_rank",
    "evaluate_with_clothes",
    "itm_eval",
    "p_topK",
    "plot_pr_curve",
    "pr_curve",
    "re_ranking",
]
