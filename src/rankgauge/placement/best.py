"""Each query's best key, by which an open-set system accepts or rejects it."""

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import Ragged
from rankgauge.placement.nearest import Found, Nearest
from rankgauge.placement.scan import Reducer
from rankgauge.placement.tiles import ScanTile


class BestKeys(Reducer):
    """For the queries in the scan's `rows`, which must lie in one block."""

    def __init__(self, rows: Array, ignored: tuple[Ragged, ...]) -> None:
        self.rows, self.ignored, self.nearest = rows, ignored, Nearest(len(rows), 1, ignored)

    def add(self, tile: ScanTile) -> int:
        _, part = tile.holding(self.rows)
        return 0 if part is None else self.nearest.add(part)

    def empty_copy(self) -> "BestKeys":
        return BestKeys(self.rows, self.ignored)

    def state(self) -> Found:
        return self.nearest.state()

    def merge(self, state: Found) -> None:
        self.nearest.merge(state)

    def keys(self) -> Array:
        """NaN where a query ignores every item."""
        return self.nearest.result()[1][:, 0]
