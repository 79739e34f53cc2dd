"""The histogram of hash codes against labels, on a PyTorch device."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.placement.histogram import HistogramPlacer, Side
from rankgauge.placement.model import Needs
from rankgauge.placement.torch_device import OnDevice, full_precision, torch
from rankgauge.scores.base import Codes
from rankgauge.threads import Tick
from rankgauge.truth.base import Relevance


def _bits(on: OnDevice, planes: Array) -> Any:
    places = torch.arange(8, dtype=torch.uint8, device=on.device)
    return (on.put(planes).T[:, :, None] >> places & 1).flatten(1).float()


def hamming_distances(on: OnDevice, query: Array, gallery: Array) -> Any:
    """From byte planes. Sums of ±1 are exact in float32."""
    signs = 2 * _bits(on, query) - 1
    with full_precision(on.device):
        return (signs @ (2 * _bits(on, gallery) - 1).T).sub_(signs.shape[1]).mul_(-0.5)


class TorchHistogramPlacer(HistogramPlacer):
    def __init__(self, codes: Codes, relevance: Relevance, needs: Needs, on: OnDevice) -> None:
        super().__init__(codes, relevance, needs)
        self.on = on

    def _keys(self, query: Side, gallery: Side) -> Iterator[tuple[slice, Any]]:
        on, size, labels = self.on, gallery.codes.shape[1], _bits(self.on, query.labels)
        width = max(1, on.tile_budget() // (len(labels) + len(query.codes) + len(query.labels)))
        for start in range(0, size, width):
            run = slice(start, min(start + width, size))
            if len(gallery.classes):
                grade = on.put(query.classes)[:, None] == on.put(gallery.classes[run])
            else:
                with full_precision(on.device):
                    grade = (labels @ _bits(on, gallery.labels[:, run]).T).clamp_(max=(1 << self.shift) - 1)
            distance = hamming_distances(on, query.codes, gallery.codes[:, run])
            yield run, distance.mul_(1 << self.shift).add_(grade).int()

    def histograms(self, query: Side, tick: Tick) -> Array:
        counts = self.on.put(np.zeros((query.codes.shape[1], (self.bits + 1) << self.shift), np.int32))
        for run, keys in self._keys(query, self.distinct):
            copies = self.copies[run] if len(self.copies) else np.ones(1, np.int32)
            counts.scatter_add_(1, keys.long(), self.on.put(copies).expand_as(keys))
            tick(0)
        return np.asarray(counts.cpu().numpy())

    def ranks(
        self, query: Side, own: Array, sizes: Array, placed: Array, starts: Array
    ) -> tuple[Array, Array]:
        put = self.on.put
        keys = torch.cat([keys.int() for _, keys in self._keys(query, self.gallery)], dim=1)
        if self.one_set:
            keys[put(np.arange(len(own))), put(own)] = (self.bits + 1) << self.shift
        grades = keys.gather(1, torch.argsort(keys >> self.shift, dim=1, stable=True)) & (1 << self.shift) - 1
        kept = (grades > 0) & ((grades > 0).cumsum(1) <= put(np.diff(starts))[:, None])
        return kept.nonzero()[:, 1].cpu().numpy(), grades[kept].cpu().numpy()

    def costs(self, rows: Array) -> Array:
        whole_rows = self.size / self.on.tile_budget() if self.needs.index_order else 0
        return np.maximum(super().costs(rows) / 16, whole_rows)
