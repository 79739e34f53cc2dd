import numpy as np
import pytest

import rankgauge as rg


@pytest.fixture
def arrays(rng):
    """A task whose features are exact in bfloat16, and have no square shape."""
    return {
        "query": rng.integers(-60, 60, (9, 4)) / 8,
        "gallery": rng.integers(-60, 60, (31, 4)) / 8,
        "query_labels": rng.integers(5, 8, 9),
        "gallery_labels": rng.integers(5, 8, 31),
    }


@pytest.fixture
def clean(arrays):
    query, gallery, *labels = arrays.values()
    return rg.evaluate(rg.Cosine(query, gallery), rg.Labels(*labels)).metrics


@pytest.fixture
def torch(monkeypatch):
    """PyTorch, passed off as a version whose files may be read without --allow-pickle."""
    torch = pytest.importorskip("torch")
    if torch.__version__ < (2, 6):
        monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.6.0"))
    return torch


@pytest.fixture
def retrieval(cli, arrays):
    """Evaluate the clean bundle, with flags that replace some of it."""
    np.savez("clean.npz", **arrays)
    return lambda *flags: cli("retrieval", "clean.npz", "--json", *flags)
