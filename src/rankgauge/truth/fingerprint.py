"""Short hashes by which results of the same truth find each other.

Saved results hold them, so what goes into one must never change.
"""

import hashlib

import numpy as np

from rankgauge.arrays import Array


def digest(*parts: Array | str | int) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hasher.update(str(part.shape).encode())
            hasher.update(np.ascontiguousarray(part, np.uint8 if part.dtype == np.uint8 else "<i4").data)
        else:
            hasher.update(f"{part};".encode())
    return hasher.hexdigest()[:12]
