"""A PyTorch device: finding it, its free memory, and products at full precision."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankgauge.arrays import is_tensor
from rankgauge.errors import InputError, import_extra

torch = import_extra("torch", "torch", "Counting on a device")

_BYTES_PER_PAIR = 64  # at worst: a tile's keys, masks, places and their temporaries
# These two serve a device that does not tell its free memory.
HOST_TILE, HOST_SIDE = 1 << 20, 1 << 30
LARGEST_TILE = 1 << 27
# On Apple's GPUs searchsorted came in 2.2 and >> in 2.5, where it gave wrong bytes without an error.
# This is the first release that was branched after that was mended.
_FIRST_FOR_APPLE = "2.7"
_precision_lock = threading.Lock()


def find_device(name: Any) -> Any:
    if str(name).startswith("mps") and torch.__version__ < _FIRST_FOR_APPLE:
        raise InputError(
            f"device {name!r} needs PyTorch {_FIRST_FOR_APPLE} or newer, but this is {torch.__version__}. "
            "Upgrade it, or leave out the device to use the CPU."
        )
    try:
        probe = torch.zeros(1, device=name)
        probe.item()
    except Exception as error:  # PyTorch reports a missing device with half a dozen types.
        reason = str(error).splitlines()[0]
        raise InputError(
            f"device {name!r} is not available: {reason}. Leave it out to use the CPU."
        ) from error
    # This names the GPU by number. Plain "cuda" would mean the first one in any other thread.
    return probe.device


def _restore_precision(level: Any, precision: str) -> None:
    level.fp32_precision = "none"  # This means "inherit", and reads back as the value inherited.
    if level.fp32_precision != precision:
        level.fp32_precision = precision


@contextmanager
def full_precision(device: Any) -> Iterator[None]:
    """Products without TF32 or autocast, whatever the training loop around us has switched on."""
    with _precision_lock, ExitStack() as undo:
        undo.enter_context(torch.autocast(device.type, enabled=False))
        if torch.__version__ >= "2.9":
            # Reading a back end's precision does not tell whether it was set or inherited. So the global one
            # goes first: a back end that does not follow it was set separately.
            backend = torch.backends.cuda if device.type == "cuda" else torch.backends.mkldnn
            for level in (torch.backends, backend.matmul):
                if level.fp32_precision not in ("none", "ieee"):
                    undo.callback(_restore_precision, level, level.fp32_precision)
                    level.fp32_precision = "ieee"
        else:
            undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
            torch.set_float32_matmul_precision("highest")
        yield


@dataclass(frozen=True)
class OnDevice:
    """Moves arrays to a PyTorch device, and says how much fits there."""

    device: Any

    def put(self, values: Any) -> Any:
        if is_tensor(values):
            return values.to(self.device)
        return torch.from_numpy(np.require(values, values.dtype.newbyteorder("="), ["C", "W"])).to(
            self.device
        )

    def _free_bytes(self) -> int:
        cached = torch.cuda.memory_reserved(self.device) - torch.cuda.memory_allocated(self.device)
        return int(torch.cuda.mem_get_info(self.device)[0] + cached)

    def tile_budget(self) -> int:
        """How many pairs a tile may hold. Half of the free memory is left for the embeddings."""
        if self.device.type != "cuda":
            return HOST_TILE
        return max(1 << 16, min(self._free_bytes() // (2 * _BYTES_PER_PAIR), LARGEST_TILE))

    def side_budget(self) -> int:
        """How many bytes the queries or the gallery may take, to stay on the device."""
        return self._free_bytes() // 3 if self.device.type == "cuda" else HOST_SIDE
