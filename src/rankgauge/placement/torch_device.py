"""A PyTorch device: finding it, its free memory, and products at full precision."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankgauge.arrays import is_tensor
from rankgauge.errors import InputError, import_extra

torch = import_extra("torch", "torch", "Counting on a device")

_BYTES_PER_PAIR = 160  # at worst: a tile's keys, masks, places and their temporaries
HOST_TILE, LARGEST_TILE = 1 << 20, 1 << 27
_precision_lock = threading.Lock()


def find_device(name: Any) -> Any:
    try:
        probe = torch.zeros(1, dtype=torch.float64, device=name)
        probe.item()
    except Exception as error:  # PyTorch reports a missing device with half a dozen types.
        reason = str(error).splitlines()[0]
        raise InputError(
            f"device {name!r} is not available: {reason}. Leave it out to use the CPU."
        ) from error
    # This names the GPU by number. Plain "cuda" would mean the first one in any other thread.
    return probe.device


@contextmanager
def full_precision(device: Any) -> Iterator[None]:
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
class OnDevice:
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
