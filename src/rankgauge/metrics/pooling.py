"""From per-query values to one figure."""

import numpy as np

from rankgauge.arrays import Array


def pool(values: Array, weights: Array | None, folds: Array | None, median: bool = False) -> float:
    """The mean over folds of each fold's mean or median. NaN leaves a query out; all out gives 0."""
    counted = ~np.isnan(values)
    parts = [counted] if folds is None else [counted & (folds == fold) for fold in np.unique(folds)]
    figures = [
        np.median(values[part])
        if median
        else np.average(values[part], weights=weights[part] if weights is not None else None)
        for part in parts
        if part.any()
    ]
    return float(np.mean(figures)) if figures else 0.0
