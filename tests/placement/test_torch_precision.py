"""PyTorch's matmul precision is full inside `full_precision`, and afterwards is as if it had never run."""

import itertools

import pytest

pytestmark = pytest.mark.extras


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch", minversion="2.9")
    yield torch
    for level in (torch.backends, torch.backends.cuda.matmul, torch.backends.mkldnn.matmul):
        level.fp32_precision = "none"


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
@pytest.mark.parametrize(("device", "backend"), [("cpu", "mkldnn"), ("cuda", "cuda")])
@pytest.mark.parametrize(("overall", "own"), list(itertools.product(["none", "ieee", "tf32"], repeat=2)))
def test_a_later_global_setting_applies_as_it_would_have(device, backend, overall, own, torch):
    from rankgauge.placement.torch_device import full_precision

    matmul = getattr(torch.backends, backend).matmul
    torch.backends.fp32_precision, matmul.fp32_precision = overall, own
    with full_precision(torch.device(device)):
        assert matmul.fp32_precision in ("none", "ieee")
    assert torch.backends.fp32_precision == overall
    for later in ("tf32", "ieee", "none"):
        torch.backends.fp32_precision = later
        assert matmul.fp32_precision == (later if own == "none" else own)
