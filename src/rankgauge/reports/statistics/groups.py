"""Works out a metric in each group of queries, such as a camera."""

import numpy as np

from rankgauge.arrays import Array
from rankgauge.metrics.measure import Measure, scoped
from rankgauge.result import Result, estimate_of


def breakdown(result: Result, name: str, group: str) -> dict[int | str, tuple[float, int]]:
    """For each class, identity or camera, the metric over its queries and their number."""
    metric = Measure.of_key(name)
    values, labels = result.per_query[name], result.query_groups[scoped(metric.scope, group)]
    counted, estimate = ~np.isnan(values), estimate_of(result, metric)
    if estimate is None:
        return {}
    members: dict[int | str, Array]
    if labels.ndim == 2:
        members = {label: np.flatnonzero(counted & (column > 0)) for label, column in enumerate(labels.T)}
    else:
        order = np.flatnonzero(counted)[np.argsort(labels[counted], kind="stable")]
        names, starts = np.unique(labels[order], return_index=True)
        members = dict(zip(names.tolist(), np.split(order, starts[1:]), strict=False))
    return {
        label: (estimate.among(queries).value(), len(queries))
        for label, queries in members.items()
        if len(queries)
    }
