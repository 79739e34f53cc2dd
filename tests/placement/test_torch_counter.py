"""The PyTorch counters against the Numba ones: on PyTorch's CPU device, and on a GPU where there is one."""

import numpy as np
import pytest

import rankgauge as rg
from tests.hard_inputs import STYLES, hard_rows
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


@pytest.mark.parametrize("kind", [rg.Cosine, rg.Euclidean, rg.Hamming])
def test_each_side_is_uploaded_once(kind, device, rng, monkeypatch):
    from rankgauge.placement.torch_device import OnDevice

    sent, put = [], OnDevice.put

    def counted(on, values):
        sent.append(values.nbytes if isinstance(values, np.ndarray) else 0)
        return put(on, values)

    monkeypatch.setattr(OnDevice, "put", counted)
    monkeypatch.setattr("rankgauge.placement.torch_device.HOST_TILE", 1 << 19)
    monkeypatch.setattr("rankgauge.placement.blocks.PRODUCT_ROWS", 200)
    query, gallery = (rng.normal(size=(n, 256)).astype(np.float32) for n in (600, 4000))
    given = kind(query, gallery), rg.Identities(np.arange(600) % 200, np.arange(4000) % 200)
    assert_same(rg.evaluate(*given, device=device), rg.evaluate(*given))
    inputs = (query.nbytes + gallery.nbytes) / (32 if kind is rg.Hamming else 1)
    assert inputs <= sum(sent) <= 2 * inputs


@pytest.mark.parametrize("kind", [rg.Cosine, rg.Dot, rg.Euclidean])
@pytest.mark.parametrize("style", STYLES)
def test_tiles_stay_within_their_bounds(kind, style, device, rng, torch):
    from rankgauge.placement.torch_tiles import DeviceBackend

    rows = hard_rows(style, rng, 90, 4096)
    scores, backend = kind(rows[:30], rows[30:]), DeviceBackend(torch.device(device))
    exact = scores.keys(*np.indices(scores.shape).reshape(2, -1)).reshape(scores.shape)
    for precision in backend.precisions(scores, []):
        tile = backend.tile(scores, slice(0, 60), precision, rows=np.arange(30), first_column=0, exact=None)
        bound = np.minimum(tile.row_bound[:, None], tile.column_bound)
        assert np.all(np.abs(tile.keys.cpu().numpy() - exact) <= bound)


@pytest.mark.parametrize("kind", KINDS)
def test_top_k_confusion_and_explain(kind, device, sides):
    scores = KINDS[kind](*(np.clip(side, -1.9, 1.9) for side in sides))
    truth = rg.Identities(np.arange(40) % 9, np.arange(250) % 10 - 1)
    np.testing.assert_equal(rg.top_k(scores, 7, truth=truth, device=device), rg.top_k(scores, 7, truth=truth))
    np.testing.assert_equal(
        rg.confusion(scores, truth, [0.3, 7], device=device), rg.confusion(scores, truth, [0.3, 7])
    )
    assert str(rg.explain(scores, truth, "map", device=device)) == str(rg.explain(scores, truth, "map"))
