import pytest

import rankgauge as rg

pytestmark = pytest.mark.extras


def evaluate_under(version, device, monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)(version))
    return rg.evaluate(rg.Distances([[1, 2]]), rg.Pairs([[1]]), device=device)


@pytest.mark.parametrize("version", ["2.1.2", "2.5.1", "2.6.0+cpu"])
@pytest.mark.parametrize("device", ["mps", "mps:0"])
def test_apples_gpus_refuse_an_old_pytorch(version, device, monkeypatch):
    with pytest.raises(rg.InputError, match=r"needs PyTorch 2\.7 or newer"):
        evaluate_under(version, device, monkeypatch)


@pytest.mark.parametrize("version", ["2.7.0", "2.10.1"])
def test_a_newer_one_gets_as_far_as_the_device(version, monkeypatch):
    with pytest.raises(rg.InputError, match="is not available"):
        evaluate_under(version, "mps:99:0", monkeypatch)


def test_other_devices_take_an_old_pytorch(monkeypatch):
    assert evaluate_under("2.1.2", "cpu", monkeypatch)["mrr"] == 0.5
