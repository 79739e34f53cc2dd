import numpy as np
import pytest

import rankgauge as rg
from tests.support import assert_same

pytestmark = pytest.mark.extras


def torch_forms(rows, labels):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(rows, requires_grad=True)
    forms = [
        tensor * 1,
        tensor.T.contiguous().T,
        tensor.half(),
        tensor.bfloat16(),
        list(tensor),
        tensor.to_sparse(),
    ]
    return forms, torch.tensor(labels)


def jax_forms(rows, labels):
    jnp = pytest.importorskip("jax.numpy")
    return [jnp.asarray(rows, dtype) for dtype in (jnp.float32, jnp.float16, jnp.bfloat16)], jnp.asarray(
        labels
    )


def mindspore_forms(rows, labels):
    ms = pytest.importorskip("mindspore")
    tensor = ms.Tensor(rows)
    forms = [
        tensor,
        ms.Parameter(tensor),
        ms.mint.transpose(ms.Tensor(rows.T.copy()), 0, 1),
        tensor.astype(ms.float16),
        tensor.astype(ms.bfloat16),
    ]
    return forms, ms.Tensor(labels)


@pytest.mark.parametrize("library", [torch_forms, jax_forms, mindspore_forms])
@pytest.mark.parametrize("kind", [rg.Cosine, rg.Hamming, rg.Similarities])
def test_tensors_give_what_arrays_give(library, kind, rng):
    rows, labels = (rng.integers(-60, 60, (30, 30)) / 8).astype(np.float32), rng.integers(0, 4, 30)
    forms, tensor_labels = library(rows, labels)
    for form in forms:
        assert_same(
            rg.evaluate(kind(form), rg.Labels(tensor_labels)), rg.evaluate(kind(rows), rg.Labels(labels))
        )
