"""The counters again, on a PyTorch device. Cuts go to the device, and only counts come back."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankgauge.arrays import EVERYTHING, Array, Selection, as_array, is_tensor
from rankgauge.errors import InputError, import_extra
from rankgauge.placement.cuts import Request
from rankgauge.placement.histogram import HistogramPlacer, Side
from rankgauge.placement.model import Needs
from rankgauge.placement.placers import CountingPlacer, Placer, cpu_placer
from rankgauge.ragged import Ragged, owners
from rankgauge.scores.base import Scores
from rankgauge.scores.embeddings import Embeddings
from rankgauge.scores.hamming import Hamming
from rankgauge.scores.matrices import Matrix
from rankgauge.scores.ranked_lists import RankedLists
from rankgauge.scores.rows import Rows, pairwise_sum
from rankgauge.threads import Tick
from rankgauge.truth.base import Relevance
from rankgauge.truth.labels import Labels

torch = import_extra("torch", "torch", "Counting on a device")

_BYTES_PER_PAIR = 160  # at worst: a tile's keys, masks, places and their temporaries
HOST_TILE, LARGEST_TILE = 1 << 20, 1 << 27
_precision_lock = threading.Lock()


def find_device(name: Any) -> Any:
    try:
        device = torch.device(name)
        torch.zeros(1, dtype=torch.float64, device=device).item()
    except Exception as error:  # PyTorch reports a missing device with half a dozen types.
        reason = str(error).splitlines()[0]
        raise InputError(
            f"device {name!r} is not available: {reason}. Leave it out to use the CPU."
        ) from error
    return device


@contextmanager
def _full_precision(device: Any) -> Iterator[None]:
    """Products without TF32 or autocast, whatever the training loop around us has switched on."""
    backend = (
        torch.backends.cuda.matmul
        if device.type == "cuda"
        else getattr(torch.backends.mkldnn, "matmul", None)
    )
    # PyTorch 2.9 replaced the first of these switches, and refuses to see both in use.
    switch, off = ("fp32_precision", "ieee") if torch.__version__ >= "2.9" else ("allow_tf32", False)
    with _precision_lock, torch.autocast(device.type, enabled=False):
        before = getattr(backend, switch, None)
        if before is not None:
            setattr(backend, switch, off)
        try:
            yield
        finally:
            if before is not None:
                setattr(backend, switch, before)


@dataclass(frozen=True)
class TorchCounter:
    device: Any

    def put(self, values: Any) -> Any:
        if is_tensor(values):
            return values.to(self.device)
        return torch.from_numpy(np.require(values, values.dtype.newbyteorder("="), ["C", "W"])).to(
            self.device
        )

    def room(self) -> int:
        """How many pairs a tile may hold."""
        if self.device.type != "cuda":
            return HOST_TILE
        cached = torch.cuda.memory_reserved(self.device) - torch.cuda.memory_allocated(self.device)
        free = int(torch.cuda.mem_get_info(self.device)[0] + cached)
        return max(1 << 16, min(free // _BYTES_PER_PAIR, LARGEST_TILE))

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
            sums[chunk] = pairwise_sum(terms).cpu().numpy()
        return scores.finish(sums, rows, columns)

    def _tile(self, scores: Scores, columns: slice) -> tuple[Any, Any]:
        """float64 keys and each row's slack."""
        if isinstance(scores, Matrix) and is_tensor(scores.matrix):
            keys = self.put(scores.matrix[:, columns]).double() * scores.sign
            return keys.contiguous(), self.put(np.zeros(len(keys)))
        if not isinstance(scores, Embeddings):
            tile = scores.tile(columns)
            return self.put(tile.keys).double(), self.put(tile.slack)
        sides = [self._rows(scores.query, EVERYTHING), self._rows(scores.gallery, columns)]
        squares = [scores.query.squares, scores.gallery.squares[columns]]
        if scores.centre is not None:
            sides = [side - self.put(scores.centre) for side in sides]
            squares = [side.double().square().sum(1).cpu().numpy() for side in sides]
        dtype = scores.precision(*squares)
        query, gallery = (side.float() if dtype == np.float32 else side.double() for side in sides)
        with _full_precision(self.device):
            product = (query @ gallery.T).double()
        row, column, greatest = scores.terms(*squares)
        row, column = self.put(row)[:, None], self.put(column)
        keys = row + column - 2 * product if scores.differences else product * row * column
        return keys, self.put(scores.slack(greatest, dtype))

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


class TorchHistogramPlacer(HistogramPlacer):
    def __init__(self, scores: Hamming, truth: Labels, needs: Needs, one_set: bool, device: Any) -> None:
        super().__init__(scores, truth, needs, one_set)
        self.counter = TorchCounter(device)

    def _bits(self, planes: Array) -> Any:
        places = torch.arange(8, dtype=torch.uint8, device=self.counter.device)
        return (self.counter.put(planes).T[:, :, None] >> places & 1).flatten(1).float()

    def _keys(self, query: Side, gallery: Side) -> Iterator[tuple[slice, Any]]:
        put, size = self.counter.put, gallery.codes.shape[1]
        signs, labels = 2 * self._bits(query.codes) - 1, self._bits(query.labels)
        width = max(1, self.counter.room() // (len(signs) + len(query.codes) + len(query.labels)))
        for start in range(0, size, width):
            run = slice(start, min(start + width, size))
            with _full_precision(self.counter.device):
                distance = (
                    signs.shape[1] - signs @ (2 * self._bits(gallery.codes[:, run]) - 1).T
                ).long() // 2
                grade = (labels @ self._bits(gallery.labels[:, run]).T).long()
            if len(gallery.classes):
                grade = (put(query.classes)[:, None] == put(gallery.classes[run])).long()
            yield run, distance << self.shift | grade.clamp(max=(1 << self.shift) - 1)

    def histograms(self, query: Side) -> Array:
        counts = self.counter.put(np.zeros((query.codes.shape[1], (self.bits + 1) << self.shift), np.int32))
        for run, keys in self._keys(query, self.distinct):
            copies = self.copies[run] if len(self.copies) else np.ones(1, np.int32)
            counts.scatter_add_(1, keys, self.counter.put(copies).expand_as(keys))
        return np.asarray(counts.cpu().numpy())

    def ranks(
        self, query: Side, own: Array, sizes: Array, placed: Array, starts: Array
    ) -> tuple[Array, Array]:
        put = self.counter.put
        keys = torch.cat([keys.int() for _, keys in self._keys(query, self.gallery)], dim=1)
        if self.one_set:
            keys[put(np.arange(len(own))), put(own)] = (self.bits + 1) << self.shift
        grades = keys.gather(1, torch.argsort(keys >> self.shift, dim=1, stable=True)) & (1 << self.shift) - 1
        kept = (grades > 0) & ((grades > 0).cumsum(1) <= put(np.diff(starts))[:, None])
        return kept.nonzero()[:, 1].cpu().numpy(), grades[kept].cpu().numpy()

    def costs(self, rows: Array) -> Array:
        whole_rows = self.size * self.needs.index_order / self.counter.room()
        return np.maximum(super().costs(rows) / 16, whole_rows)


def torch_placer(
    scores: Scores | RankedLists, truth: Relevance, needs: Needs, one_set: bool, device: Any
) -> Placer:
    if isinstance(scores, RankedLists):
        return cpu_placer(scores, truth, needs, one_set)
    if (
        isinstance(scores, Hamming)
        and isinstance(truth, Labels)
        and HistogramPlacer.fits(scores, truth, needs)
    ):
        return TorchHistogramPlacer(scores, truth, needs, one_set, device)
    return CountingPlacer(scores, truth, needs, one_set, TorchCounter(device))
