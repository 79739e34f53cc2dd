"""The histogram of hash codes against labels, on a PyTorch device."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.placement.histogram import HistogramPlacer, Side
from rankgauge.placement.model import Needs
from rankgauge.placement.torch_device import OnDevice, full_precision, torch
from rankgauge.scores.hamming import Hamming
from rankgauge.threads import Tick
from rankgauge.truth.labels import Labels


class TorchHistogramPlacer(HistogramPlacer):
    def __init__(self, scores: Hamming, truth: Labels, needs: Needs, one_set: bool, device: Any) -> None:
        super().__init__(scores, truth, needs, one_set)
        self.on = OnDevice(device)

    def _bits(self, planes: Array) -> Any:
        places = torch.arange(8, dtype=torch.uint8, device=self.on.device)
        return (self.on.put(planes).T[:, :, None] >> places & 1).flatten(1).float()

    def _keys(self, query: Side, gallery: Side) -> Iterator[tuple[slice, Any]]:
        put, size = self.on.put, gallery.codes.shape[1]
        signs, labels = 2 * self._bits(query.codes) - 1, self._bits(query.labels)
        width = max(1, self.on.room() // (len(signs) + len(query.codes) + len(query.labels)))
        for start in range(0, size, width):
            run = slice(start, min(start + width, size))
            with full_precision(self.on.device):
                distance = (
                    signs.shape[1] - signs @ (2 * self._bits(gallery.codes[:, run]) - 1).T
                ).long() // 2
                grade = (labels @ self._bits(gallery.labels[:, run]).T).long()
            if len(gallery.classes):
                grade = (put(query.classes)[:, None] == put(gallery.classes[run])).long()
            yield run, distance << self.shift | grade.clamp(max=(1 << self.shift) - 1)

    def histograms(self, query: Side, tick: Tick) -> Array:
        counts = self.on.put(np.zeros((query.codes.shape[1], (self.bits + 1) << self.shift), np.int32))
        for run, keys in self._keys(query, self.distinct):
            copies = self.copies[run] if len(self.copies) else np.ones(1, np.int32)
            counts.scatter_add_(1, keys, self.on.put(copies).expand_as(keys))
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
        whole_rows = self.size * self.needs.index_order / self.on.room()
        return np.maximum(super().costs(rows) / 16, whole_rows)
