"""The histogram of hash codes against labels, on a PyTorch device."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import Ragged
from rankgauge.placement.histogram import CodedItems, HistogramPlacer
from rankgauge.placement.histogram_kernels import Overlay
from rankgauge.placement.tie_groups import Needs
from rankgauge.placement.torch_device import OnDevice, full_precision, torch
from rankgauge.runtime.threads import Tick
from rankgauge.scores.hamming import Codes
from rankgauge.truth.base import Relevance


def _bits(planes: Any) -> Any:
    places = torch.arange(8, dtype=torch.uint8, device=planes.device)
    return (planes.T[:, :, None] >> places & 1).flatten(1).float()


def hamming_distances(query: Any, gallery: Any, scale: int = 1) -> Any:
    """`scale` times the distances of byte planes on a device. Sums of ±1 are exact in float32."""
    signs = 2 * _bits(query) - 1
    middle = signs.new_full((), scale * signs.shape[1] / 2)
    with full_precision(signs.device):
        return torch.addmm(middle, signs, (2 * _bits(gallery) - 1).T, alpha=-scale / 2)


class TorchHistogramPlacer(HistogramPlacer):
    """The gallery is uploaded once. Each pair's key is made in float32, and counted as a 32-bit index."""

    def __init__(self, codes: Codes, relevance: Relevance, needs: Needs, on: OnDevice) -> None:
        super().__init__(codes, relevance, needs)
        self.on = on
        self._uploaded: dict[int, CodedItems] = {}

    def _upload(self, side: CodedItems) -> CodedItems:
        if id(side) in self._uploaded:
            return self._uploaded[id(side)]
        uploaded = CodedItems(*map(self.on.put, side))
        if side is self.gallery or side is self.distinct:
            self._uploaded[id(side)] = uploaded
        return uploaded

    def _keys(self, query: CodedItems, gallery: CodedItems) -> Iterator[tuple[slice, Any]]:
        (codes, planes, classes), (all_codes, all_planes, all_classes) = (
            self._upload(query),
            self._upload(gallery),
        )
        size, labels = gallery.codes.shape[1], _bits(planes)
        width = max(1, self.on.tile_budget() // (len(labels) + len(codes) + len(planes)))
        for start in range(0, size, width):
            run = slice(start, min(start + width, size))
            keys = hamming_distances(codes, all_codes[:, run], 1 << self.shift)
            if len(classes):
                keys += classes[:, None] == all_classes[run]
            elif len(planes):
                with full_precision(self.on.device):
                    keys += (labels @ _bits(all_planes[:, run]).T).clamp_(max=(1 << self.shift) - 1)
            yield run, keys.int()

    def count(self, query: CodedItems, gallery: CodedItems, copies: Array, tick: Tick) -> Array:
        queries, device = query.codes.shape[1], self.on.device
        counts = torch.zeros(queries * self.levels, dtype=torch.int32, device=device)
        firsts = torch.arange(queries, dtype=torch.int32, device=device)[:, None] * self.levels
        for run, keys in self._keys(query, gallery):
            cells = keys.add_(firsts).view(-1)
            if len(copies):
                counts.index_add_(0, cells, self.on.put(copies[run]).repeat(queries))
            else:
                counts += torch.bincount(cells, minlength=len(counts))
            tick(0)
        return np.asarray(counts.view(queries, -1).cpu().numpy())

    def ranks(
        self, query: CodedItems, overlays: list[Overlay], sizes: Array, placed: Array, starts: Array
    ) -> tuple[Array, Array]:
        put = self.on.put
        keys = torch.cat([keys for _, keys in self._keys(query, self.gallery)], dim=1)
        for begin, end, items, given in overlays:
            rows, columns = (put(each).long() for each in Ragged(begin, end, items).pairs())
            keys[rows, columns] = keys[rows, columns] | put(given) if len(given) else self.levels
        grades = keys.gather(1, torch.argsort(keys >> self.shift, dim=1, stable=True)) & (1 << self.shift) - 1
        kept = (grades > 0) & ((grades > 0).cumsum(1, dtype=torch.int32) <= put(np.diff(starts))[:, None])
        return kept.nonzero()[:, 1].cpu().numpy(), grades[kept].cpu().numpy()

    def costs(self, rows: Array) -> Array:
        whole_rows = self.size / self.on.tile_budget() if self.needs.index_order else 0
        return np.maximum(super().costs(rows) / 16, whole_rows)
