import numpy as np
import pytest

from rankgauge.placement.transposing import transposed


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(1, 1), (7, 30), (30, 7), (8, 8), (9, 23), (64, 17)])
def test_whole_squares_ragged_edges_and_slivers(shape, dtype):
    tile = np.arange(np.prod(shape), dtype=dtype).reshape(shape)
    turned = transposed(tile)
    np.testing.assert_array_equal(turned, tile.T, strict=True)
    assert not np.shares_memory(turned, tile)  # each direction writes over its own tile
