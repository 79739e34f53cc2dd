"""The counter for any scores, on a PyTorch device. Cuts go to the device, and only counts come back."""

from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array, is_tensor
from rankgauge.indexing import EVERYTHING, Selection
from rankgauge.placement.cuts import Request
from rankgauge.placement.torch_device import OnDevice, full_precision, torch
from rankgauge.ragged import Ragged, owners
from rankgauge.scores.base import Scores
from rankgauge.scores.embeddings import Embeddings
from rankgauge.scores.matrices import Matrix
from rankgauge.scores.rows import Rows
from rankgauge.scores.sums import tensor_sums
from rankgauge.threads import Tick


class TorchCounter(OnDevice):
    def _rows(self, side: Rows, rows: Selection) -> Any:
        return self.put(side.values[rows] if is_tensor(side.values) else side.read(rows))

    def keys(self, scores: Scores, rows: Array, columns: Array) -> Array:
        if not isinstance(scores, Embeddings):
            return scores.keys(rows, columns)
        sums, step = np.empty(len(rows)), max(1, 2 * self.room() // scores.query.width)
        query = self._rows(scores.query, EVERYTHING).double()
        for start in range(0, len(rows), step):
            chunk = slice(start, start + step)
            left, right = query[self.put(rows[chunk])], self._rows(scores.gallery, columns[chunk]).double()
            terms = (left - right).square() if scores.differences else left * right
            sums[chunk] = tensor_sums(terms)
        return scores.finish(sums, rows, columns)

    def _tile(self, scores: Scores, columns: slice) -> tuple[Any, Any]:
        """float64 keys and each row's slack."""
        if isinstance(scores, Matrix) and is_tensor(scores.matrix):
            keys = self.put(scores.matrix[:, columns]).double() * scores.sign
            return keys.contiguous(), self.put(np.zeros(len(keys)))
        precision = scores.precisions()[0]
        if not isinstance(scores, Embeddings):
            tile = scores.tile(columns, precision)
            return self.put(tile.keys).double(), self.put(tile.row_bound)
        sides = [self._rows(scores.query, EVERYTHING), self._rows(scores.gallery, columns)]
        query, gallery = (side.float() if precision.dtype == np.float32 else side.double() for side in sides)
        with full_precision(self.device):
            product = query @ gallery.T
        row_scale, row_shift, column_scale, column_shift = map(
            self.put, scores.product.terms(columns, precision)
        )
        keys = product * row_scale[:, None] * column_scale + (row_shift[:, None] + column_shift)
        return keys.double(), self.put(scores.product.bounds(columns, precision)[0])

    def _visible(self, hidden: tuple[Ragged, ...], columns: slice, shape: Any) -> Any:
        visible = torch.ones(shape, dtype=torch.bool, device=self.device)
        for lists in hidden:
            rows, items = lists.within(columns.start, columns.stop).pairs()
            visible[self.put(rows), self.put(items - columns.start)] = False
        return visible

    def count(self, scores: Scores, request: Request, tick: Tick) -> Array:
        cuts, (queries, size) = request.cuts, scores.shape
        lengths = np.diff(cuts.starts)
        padded = np.full((queries, lengths.max() + 1), np.inf)
        padded[np.arange(padded.shape[1]) < lengths[:, None]] = cuts.keys
        table, starts, base, first = map(self.put, (padded, cuts.starts, cuts.base, cuts.first))
        # One sorted number for each relevant entry lets a single search split every cut's ties by index.
        entries = self.put(
            owners(np.diff(cuts.first)).astype(np.int64)[: len(cuts.items)] * size + cuts.items
        )
        kinds = self.put(np.zeros(size, np.int32) if request.identities is None else request.identities)
        counts = torch.zeros(cuts.slots * request.kinds, dtype=torch.int64, device=self.device)
        query = torch.arange(queries, device=self.device)[:, None]
        depth = scores.query.width // 8 if isinstance(scores, Embeddings) else 0
        for columns in scores.runs(max(1, self.room() // (queries + depth))):
            keys, slack = self._tile(scores, columns)
            visible = self._visible(request.hidden, columns, keys.shape)
            place = torch.searchsorted(table, keys - slack[:, None])
            unsure = visible & (table.gather(1, place) <= keys + slack[:, None]) & (slack[:, None] > 0)
            rows, at = unsure.nonzero(as_tuple=True)
            if len(rows):
                exact = self.keys(scores, as_array(rows, "rows"), as_array(at, "columns") + columns.start)
                keys[rows, at] = self.put(exact)
                place = torch.searchsorted(table, keys)
            cut = starts[:-1, None] + place
            tied = (table.gather(1, place) == keys) & (cut < starts[1:, None])
            slot = base[cut] + query + tied
            if len(entries):
                items = torch.arange(columns.start, columns.stop, device=self.device)
                slot += tied * (torch.searchsorted(entries, cut * size + items) - first[cut])
            counts += torch.bincount((slot * request.kinds + kinds[columns])[visible], minlength=len(counts))
            tick(keys.numel())
        return np.asarray(counts.cpu().numpy().astype(np.int32).reshape(-1, request.kinds))
