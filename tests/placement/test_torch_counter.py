"""The PyTorch counters against the Numba ones: on PyTorch's CPU device, and on a GPU where there is one."""

import numpy as np
import pytest

import rankgauge as rg
from tests.support import assert_same, registered

pytestmark = pytest.mark.extras


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(params=["cpu", "cuda"])
def device(request, torch, monkeypatch):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    monkeypatch.setattr("rankgauge.placement.torch_device.HOST_TILE", 3000)
    return request.param


@pytest.fixture
def sides(rng):
    gallery = rng.normal(size=(90, 21)).astype(np.float32)[rng.integers(0, 90, 250)]
    gallery[::2] += rng.normal(size=(125, 21)).astype(np.float32) * 2e-7
    return rng.normal(size=(40, 21)).astype(np.float32), gallery


KINDS = {
    "hamming": rg.Hamming,
    "cosine": rg.Cosine,
    "dot": rg.Dot,
    "offset": lambda query, gallery: rg.Euclidean(query + 50, gallery + 50),
    "matrix": lambda query, gallery: rg.Similarities(
        (query[:, :1] * gallery[:, 0]).round() / (gallery[:, 1] ** 2 < 4)
    ),
    "reranked": lambda query, gallery: rg.KReciprocal(rg.Cosine(query, gallery)),
}


def truths(rng):
    cameras = {"query_cameras": rng.integers(0, 3, 40), "gallery_cameras": rng.integers(0, 3, 250)}
    people = rg.Identities(
        rng.integers(0, 20, 40), rng.integers(-1, 20, 250), rule="separate_cameras", **cameras
    )
    tags = rg.Labels(rng.random((40, 9)) < 0.2, rng.random((250, 9)) < 0.2)
    yield from [(tags, None), (tags, "dcmh"), (rg.Labels(np.arange(40) % 4, np.arange(250) % 4), "deephash")]
    yield from [(people, None), (people, "cuhk03"), (people, rg.Convention(cmc="identity"))]
    yield rg.Captions(np.arange(250) % 40, folds=2), None


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("resident", [False, True])
def test_same_results(kind, resident, device, sides, rng, torch, monkeypatch):
    sides = [np.clip(side, -1.9, 1.9) for side in sides]
    expected_scores = scores = KINDS[kind](*sides)
    if resident:  # Make CPU tensors take the path of those that stay on a GPU.
        monkeypatch.setattr("rankgauge.arrays.on_accelerator", lambda value: isinstance(value, torch.Tensor))
        scores = KINDS[kind](*(torch.tensor(side, device=device, requires_grad=True) for side in sides))
    names = registered(cutoffs=(7,), radius=kind == "hamming")
    for truth, convention in truths(rng):
        expected = rg.evaluate(expected_scores, truth, names, curves="cmc", convention=convention)
        for where in [device, *[None] * resident]:
            assert_same(
                rg.evaluate(scores, truth, names, curves="cmc", convention=convention, device=where), expected
            )


@pytest.mark.parametrize("kind", [rg.Hamming, rg.Euclidean])
def test_one_set(kind, device, sides):
    given = kind(sides[1]), rg.Labels(np.arange(250) % 7)
    assert_same(
        rg.evaluate(*given, convention="deephash", device=device), rg.evaluate(*given, convention="deephash")
    )


def test_infinite_scores(device):
    given = rg.Distances([[np.inf, 0, np.inf, -np.inf], [np.inf, 1, 2, 3]]), rg.Pairs([[0, 3], [1]])
    assert_same(rg.evaluate(*given, device=device), rg.evaluate(*given))


def test_a_training_loops_precision_settings_are_overridden_and_kept(device, sides, torch):
    given = rg.Cosine(*sides), rg.Labels(np.arange(40) % 4, np.arange(250) % 4)
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast(device, torch.bfloat16):
            assert_same(rg.evaluate(*given, device=device), rg.evaluate(*given))
        assert torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_float32_matmul_precision("highest")


@pytest.mark.parametrize("name", ["cuda:99", "gpu", "meta"])
def test_a_missing_device_is_an_error(name, torch):
    with pytest.raises(rg.InputError, match="is not available"):
        rg.evaluate(rg.Distances([[0]]), rg.Pairs([[0]]), device=name)
