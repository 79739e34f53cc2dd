"""Tiles on a PyTorch device. Only counts, and the few pairs that are near a cut, come back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from rankgauge.arrays import Array, is_tensor
from rankgauge.arrays.indexing import EVERYTHING, cached_chunks, uneven_chunks
from rankgauge.arrays.ragged import Ragged, offsets, owners
from rankgauge.placement.cuts import Cuts
from rankgauge.placement.scan import Backend, Reducer
from rankgauge.placement.tie_groups import Needs
from rankgauge.placement.tiles import ScanTile
from rankgauge.placement.torch_device import OnDevice, full_precision, torch
from rankgauge.placement.torch_histogram import TorchHistogramPlacer, hamming_distances
from rankgauge.scores.base import Scores
from rankgauge.scores.forms import Precision
from rankgauge.scores.hamming import Codes
from rankgauge.scores.matrices import Stored
from rankgauge.scores.product import Product, multiply
from rankgauge.scores.rows import Rows
from rankgauge.scores.token_product import Batch, TokenProduct
from rankgauge.truth.base import Relevance


def _host(tensor: Any) -> Array:
    return np.asarray(tensor.cpu().numpy())


class DeviceTile(ScanTile):
    """A tile whose keys are a tensor on a device."""

    def _put(self, values: Array, dtype: Any = None) -> Any:
        with np.errstate(over="ignore"):
            of_keys = np.float32 if self.keys.dtype == torch.float32 else np.float64
            return OnDevice(self.keys.device).put(values.astype(dtype or of_keys))

    def _transposed_keys(self) -> Any:
        return self.keys.T.clone(memory_format=torch.contiguous_format)

    @contextmanager
    def hiding(self, hidden: tuple[Ragged, ...]) -> Iterator[None]:
        width, flat = self.keys.shape[1], self.keys.view(-1)
        pairs = [lists.within(self.first_column, self.first_column + width).pairs() for lists in hidden]
        places = [rows * width + items - self.first_column for rows, items in pairs]
        covered = self._put(np.concatenate([np.zeros(0, np.int32), *places]), np.int32).long()
        saved = flat[covered]
        flat[covered] = torch.nan
        yield
        flat[covered] = saved

    def count_clear(self, cuts: Cuts, starts: Array, identities: Array, counts: Array) -> Array:
        lengths, first_cuts = np.diff(starts), starts - starts[0]
        table = np.full((len(lengths), lengths.max() + 1), np.inf)
        table[np.arange(table.shape[1]) < lengths[:, None]] = cuts.keys[starts[0] : starts[-1]]
        bound = self.row_bound[:, None]
        behind = torch.searchsorted(self._put(table + bound), self.keys, out_int32=True)
        reached = torch.searchsorted(self._put(table - bound), self.keys, right=True, out_int32=True)
        visible = ~self.keys.isnan()
        unsure = visible & (torch.minimum(reached, self._put(lengths[:, None], np.int32)) > behind)

        # Each query has a bin before each of its cuts and one behind the last. One more takes the rest.
        query = owners(lengths + 1)
        bins = (
            behind + self._put((first_cuts[:-1] + np.arange(len(lengths)))[:, None], np.int32)
        ) * counts.shape[1]
        if len(identities):
            bins += self._put(identities[self.first_column :][: self.keys.shape[1]], np.int32)
        spare = len(query) * counts.shape[1]
        found = torch.bincount(bins.masked_fill_(unsure | ~visible, spare).view(-1), minlength=spare + 1)
        slots = cuts.base[starts[0] + np.arange(len(query)) - query] + query
        counts[slots] += _host(found[:spare].int()).reshape(len(query), -1)

        rows, columns = unsure.nonzero(as_tuple=True)
        near = _host(torch.stack([rows.int(), columns.int(), behind[rows, columns]], dim=1))
        near[:, 2] += starts[near[:, 0]].astype(np.int32)
        return near

    def least(self, k: int) -> Array:
        keys = self.keys.masked_fill(self.keys.isnan(), torch.inf)
        return _host(keys.topk(min(k, keys.shape[1]), largest=False).values)

    def within(self, limits: Array) -> tuple[Array, Array, Array]:
        rows, columns = (self.keys <= self._put(limits[:, None])).nonzero(as_tuple=True)
        return _host(rows), _host(columns), _host(self.keys[rows, columns])


class DeviceBackend(Backend):
    """Makes tiles on a PyTorch device."""

    def __init__(self, device: Any) -> None:
        self.on = OnDevice(device)
        self._uploaded: dict[str, tuple[Any, Any]] = {}  # for each side, its rows and their tensor

    def histogram_placer(self, codes: Codes, relevance: Relevance, needs: Needs) -> TorchHistogramPlacer:
        return TorchHistogramPlacer(codes, relevance, needs, self.on)

    def precisions(self, scores: Scores, reducers: Sequence[Reducer]) -> list[Precision]:
        return [each for each in super().precisions(scores, reducers) if each.eight_bit is None]

    def tile_width(self, scores: Scores, reducers: Sequence[Reducer], precision: Precision) -> int:
        form = scores.form
        if isinstance(form, TokenProduct):  # Its tiles are counted on the host.
            return super().tile_width(scores, reducers, precision)
        depth = (form.query.width if isinstance(form, Product) else scores.bits or 0) // 8
        return max(1, self.on.tile_budget() // (scores.shape[0] + depth))

    def _rows(self, side: str, rows: Rows, part: slice) -> Any:
        """Each side is uploaded once where it fits, and otherwise tile by tile."""
        if is_tensor(rows.values):
            return self.on.put(rows.values[part])
        single = rows.dtype == np.float32 or self.on.device.type == "mps"

        def uploaded(chunk: slice) -> Any:
            return self.on.put(rows.read(chunk).astype(np.float32 if single else np.float64, copy=False))

        if self._uploaded.get(side, (None,))[0] is not rows:
            self._uploaded.pop(side, None)
            if len(rows) * rows.width * np.dtype(rows.dtype).itemsize > self.on.side_budget():
                return uploaded(part)
            dtype = torch.float32 if single else torch.float64
            whole = torch.empty((len(rows), rows.width), dtype=dtype, device=self.on.device)
            for chunk in cached_chunks(len(rows), rows.width, 1 << 24):
                whole[chunk] = uploaded(chunk)
            self._uploaded[side] = rows, whole
        return self._uploaded[side][1][part]

    def _product_keys(self, product: Product, columns: slice, precision: Precision) -> Any:
        dtype = torch.float32 if precision.dtype == np.float32 else torch.float64
        query = self._rows("query", product.query, EVERYTHING).to(dtype)
        gallery = self._rows("gallery", product.gallery, columns).to(dtype)
        with full_precision(self.on.device):
            keys = multiply(query, gallery, precision.block)
        row_scale, row_shift, column_scale, column_shift = map(self.on.put, product.terms(columns, precision))
        return keys.mul_(row_scale[:, None]).mul_(column_scale).add_(row_shift[:, None] + column_shift)

    def _summed_maxima(self, query: Batch, gallery: Batch) -> Array:
        left, right = self.on.put(query.tokens), self.on.put(gallery.tokens)
        # Apple's GPUs have no float64 for the sums.
        summing = OnDevice(torch.device("cpu")) if self.on.device.type == "mps" else self.on
        query_of_token = summing.put(owners(query.lengths))
        sums = torch.zeros(
            (len(query.lengths), len(gallery.lengths)), dtype=torch.float64, device=summing.device
        )
        starts = offsets(gallery.lengths)
        for items in uneven_chunks(gallery.lengths, self.on.tile_budget() // len(left)):
            with full_precision(self.on.device):
                products = right[starts[items.start] : starts[items.stop]] @ left.T
            item_of_token = self.on.put(owners(gallery.lengths[items])).long()[:, None].expand_as(products)
            maxima = products.new_full((items.stop - items.start, len(left)), -torch.inf)
            maxima.scatter_reduce_(0, item_of_token, products, "amax")
            sums[:, items].index_add_(0, query_of_token, summing.put(maxima).T.double())
        return _host(sums)

    def tile(self, scores: Scores, columns: slice, precision: Precision, **place: Any) -> ScanTile:
        form = scores.form
        bounds = np.zeros(scores.shape[0]), np.zeros(columns.stop - columns.start)
        # Apple's GPUs have no float64, so the few tiles that need it stay on the host.
        lacks_float64 = self.on.device.type == "mps"
        can_multiply = not (lacks_float64 and precision.dtype == np.float64)
        if isinstance(form, TokenProduct) and can_multiply:
            # The tile is tiny beside the products that it comes from, so the host counts it.
            return ScanTile(*form.tile(columns, precision, self._summed_maxima), **place)
        if isinstance(form, Product) and can_multiply:
            keys, bounds = self._product_keys(form, columns, precision), form.bounds(columns, precision)
        elif isinstance(form, Codes):
            keys = hamming_distances(self.on.put(form.query), self.on.put(form.gallery[:, columns]))
        elif isinstance(form, Stored) and is_tensor(form.values) and not lacks_float64:
            values = self.on.put(form.values[:, columns])
            wide = form.dtype == np.float64
            keys = (values.to(torch.float64 if wide else torch.float32) * form.sign).contiguous()
            if keys.isnan().any():
                form.tile(columns, precision)  # The host's own tile says what is wrong.
        else:  # A tile that only the host can make is cheaper to count there than to upload.
            return super().tile(scores, columns, precision, **place)
        return DeviceTile(keys, *bounds, **place)
