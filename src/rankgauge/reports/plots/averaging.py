"""The curves of several seeds, brought to the same points so that they can be averaged.

`Points` are the x values, and a row of y values for each curve or seed.
"""

from collections.abc import Sequence

import numpy as np

from rankgauge.arrays import Array
from rankgauge.reports.plots.lines import mean_and_deviation
from rankgauge.reports.seeds import by_run
from rankgauge.reports.selection import Entry

Points = tuple[Array, Array]
_MOST_POINTS = 1000


def by_seed(rows: Array, entries: Sequence[Entry]) -> Array:
    """From a row for each entry, the mean of each seed's trials. The trials of a lone seed stay apart."""
    runs = by_run([entry.result for entry in entries])
    if len(runs) in (1, len(entries)):
        return rows
    return np.array([mean_and_deviation(rows[run])[0] for run in runs])


def by_position(curves: Sequence[Points], entries: Sequence[Entry]) -> Points:
    """Pair the points of the same rank or radius, as far as all the curves reach."""
    reach = min(len(xs) for xs, _ in curves)
    xs, ys = np.array([[xs[:reach], ys[:reach]] for xs, ys in curves], float).swapaxes(0, 1)
    return mean_and_deviation(by_seed(xs, entries))[0], by_seed(ys, entries)


def by_x(curves: Sequence[Points]) -> Points:
    """Read each curve at the same x values, over the range that all cover. Each one's x must not fall.

    Two seeds' thresholds are not comparable, so this is the "vertical averaging" of ROC curves.
    """
    if len(curves) == 1:
        return curves[0][0], curves[0][1][None]
    grid = np.unique(np.concatenate([xs for xs, _ in curves]))
    grid = grid[(grid >= max(xs[0] for xs, _ in curves)) & (grid <= min(xs[-1] for xs, _ in curves))]
    if len(grid) > _MOST_POINTS:
        grid = grid[np.linspace(0, len(grid) - 1, _MOST_POINTS).round().astype(int)]
    # A curve may be vertical at an x, so each x is read twice: as the curve arrives, and as it leaves.
    arriving = [np.interp(-grid, -xs[::-1], ys[::-1]) for xs, ys in curves]
    leaving = [np.interp(grid, xs, ys) for xs, ys in curves]
    return np.repeat(grid, 2), np.stack([arriving, leaving], axis=2).reshape(len(curves), -1)
