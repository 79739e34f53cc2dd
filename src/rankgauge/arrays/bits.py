"""Rows of bits, packed into bytes."""

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import cached_chunks

_BITS_SET = np.array([bin(byte).count("1") for byte in range(256)], np.uint8)

# The number of bits set in each byte. NumPy has had a faster function for it since version 2.
count_bits = getattr(np, "bitwise_count", _BITS_SET.take)


def pack_rows(bits: Array) -> Array:
    """`np.packbits` along the rows, which is many times faster on one long run than on many short ones."""
    rows, width = bits.shape
    if width % 8:
        padded = np.zeros((rows, width + -width % 8), bool)
        padded[:, :width] = bits
        bits = padded
    return np.packbits(bits).reshape(rows, -1)


def byte_planes(packed: Array) -> Array:
    """Byte b of every item in one row, so that one vector instruction serves many items.

    The counter takes planes in pairs, so their number is even.
    """
    items, width = packed.shape
    planes = np.zeros((width + width % 2, items), np.uint8)
    for chunk in cached_chunks(items, width):
        planes[:width, chunk] = packed[chunk].T
    return planes
