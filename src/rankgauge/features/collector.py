"""Batches from a validation loop, gathered for evaluation."""

import sys
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array, as_integers, concatenated
from rankgauge.errors import InputError, warn_caller

Batch = tuple[Array | None, dict[str, Array]]


def _from_all_ranks(batches: list[Batch]) -> list[list[Batch]]:
    distributed = sys.modules.get("torch.distributed")
    if distributed is None or not distributed.is_available() or not distributed.is_initialized():
        return [batches]
    ranks: list[Any] = [None] * distributed.get_world_size()
    # Gloo fills the tensors from another thread, which PyTorch 2.1 forbids for those of inference mode.
    with sys.modules["torch"].inference_mode(False):
        distributed.all_gather_object(ranks, batches)
    return ranks


def _joined(name: str, parts: list[Array]) -> Array:
    filled = [part for part in parts if len(part)] or parts[:1]
    kinds = {(part.shape[1:], part.dtype.kind in "US") for part in filled}
    if len(kinds) > 1:
        raise InputError(f"The batches of {name} differ in their rows' shape, or mix strings with numbers.")
    return concatenated(filled)


class Collector:
    """Collect named arrays, such as features and labels, batch by batch in a validation loop.

    Use a new one for each pass over the data.

    Examples
    --------
    >>> collector = rg.Collector()
    >>> collector.add(features=[[1.0, 0.0], [0.0, 1.0]], labels=[0, 1])
    >>> collector.add(features=[[0.9, 0.1], [0.2, 0.8]], labels=[0, 1])
    >>> arrays = collector.gather()
    >>> rg.evaluate(rg.Cosine(arrays["features"]), rg.Labels(arrays["labels"]), "map")["map"]
    1.0
    """

    def __init__(self) -> None:
        self._batches: list[Batch] = []

    def add(self, *, index: Any = None, **arrays: Any) -> None:
        """Keep a copy of one batch.

        Parameters
        ----------
        index : array of shape (samples,), optional
            Each sample's position in the data set. It lets `gather` undo a sampler's shuffling and padding.
        **arrays : arrays or tensors of shape (samples, ...)
            Every batch must use the same names.

        Examples
        --------
        >>> collector = rg.Collector()
        >>> collector.add(features=np.zeros((2, 8)), labels=["cat", "dog"])
        >>> collector.gather()["features"].shape
        (2, 8)
        """
        batch = {name: as_array(value, name).copy() for name, value in arrays.items()}
        positions = (
            None if index is None else as_integers(as_array(index, "index"), "index").reshape(-1).copy()
        )
        counted = batch if positions is None else batch | {"index": positions}
        lengths = {name: array.shape[:1] for name, array in counted.items()}
        if not batch or len(set(lengths.values())) > 1 or () in lengths.values():
            shapes = ", ".join(f"{name} {array.shape}" for name, array in counted.items()) or "nothing"
            raise InputError(f"A batch needs named arrays with a row for each sample, but this has {shapes}.")
        self._batches.append((positions, batch))

    def gather(self) -> dict[str, Array]:
        """Join the batches.

        Under `torch.distributed` every rank must call this, and every rank gets the same arrays.

        Returns
        -------
        arrays : dict of str to array of shape (samples, ...)
            In the order added. If the batches had an `index`, in its order and with each sample once.

        Examples
        --------
        >>> collector = rg.Collector()
        >>> collector.add(index=[2, 0], labels=["c", "a"])
        >>> collector.add(index=[1, 2], labels=["b", "c"])
        >>> collector.gather()["labels"].tolist()
        ['a', 'b', 'c']
        """
        # All checks come after the exchange, so that no rank is left waiting for one that failed.
        ranks = _from_all_ranks(self._batches)
        batches = [batch for rank in ranks for batch in rank]
        if not batches:
            raise InputError("Nothing was collected: call add for each batch first.")
        names = {tuple(sorted(arrays if index is None else [*arrays, "index"])) for index, arrays in batches}
        if len(names) > 1:
            raise InputError(
                "Every batch must have the same names, but they have "
                f"{' and '.join(map(str, sorted(names)))}."
            )
        joined = {name: _joined(name, [arrays[name] for _, arrays in batches]) for name in batches[0][1]}
        if batches[0][0] is None:
            if len(ranks) > 1:
                warn_caller(
                    [
                        "Without index, batches are joined rank by rank, and samples that the sampler "
                        "repeated count twice."
                    ]
                )
            return joined
        indices = [concatenated([index for index, _ in rank if index is not None]) for rank in ranks if rank]
        if any(len(np.unique(of_rank)) < len(of_rank) for of_rank in indices):
            warn_caller(
                [
                    "One process added an index more than once; the first is kept. index must be the "
                    "position in the data set, and each pass needs a new Collector."
                ]
            )
        first = np.unique(concatenated(indices), return_index=True)[1]
        return {name: array[first] for name, array in joined.items()}
