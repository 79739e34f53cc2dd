import subprocess
import sys

import numpy as np
import pytest

import rankgauge as rg


def test_batches_are_copied_ordered_and_joined():
    collector, buffer = rg.Collector(), np.array([[2.0], [0.0]])
    collector.add(index=[2, 0], rows=buffer, names=["c", "a"])
    buffer[:] = 1
    collector.add(index=[1], rows=buffer[:1], names=["b"])
    assert {name: array.tolist() for name, array in collector.gather().items()} == {
        "rows": [[0], [1], [2]],
        "names": ["a", "b", "c"],
    }


def test_a_reused_collector_warns():
    collector = rg.Collector()
    for epoch in range(2):
        collector.add(index=[0], rows=[epoch])
    with pytest.warns(rg.InputWarning, match="new Collector"):
        collector.gather()


@pytest.mark.parametrize(
    ("batches", "message"),
    [
        ([], "Nothing was collected"),
        ([{"a": [1, 2], "b": [1]}], "a row for each sample"),
        ([{"a": [1]}, {"b": [1]}], "same names"),
        ([{"a": [1], "index": [0]}, {"a": [1]}], "same names"),
        ([{"a": [[1]]}, {"a": [[1, 2]]}], "differ in their rows' shape"),
    ],
)
def test_refusals(batches, message):
    def collect():
        collector = rg.Collector()
        for batch in batches:
            collector.add(**batch)
        collector.gather()

    with pytest.raises(rg.InputError, match=message):
        collect()


RANK = """
import sys, numpy as np, torch, rankgauge as rg
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset
rank = int(sys.argv[1])
torch.distributed.init_process_group("gloo", init_method=sys.argv[2], rank=rank, world_size=2)
saved = np.load("all.npz")
dataset = TensorDataset(torch.arange(37), torch.tensor(saved["rows"]), torch.tensor(saved["labels"]))
collector = rg.Collector()
for index, rows, labels in DataLoader(dataset, 8, sampler=DistributedSampler(dataset)):
    collector.add(index=index, rows=rows, labels=labels)
with torch.inference_mode():  # as Lightning validates
    gathered = collector.gather()
rg.evaluate(rg.Cosine(gathered["rows"]), rg.Labels(gathered["labels"])).save(f"rank{rank}.json")
torch.distributed.destroy_process_group()
"""


@pytest.mark.extras
def test_two_processes_over_gloo(tmp_path, rng, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    rows, labels = rng.normal(size=(37, 5)), rng.integers(0, 4, 37)
    np.savez(tmp_path / "all.npz", rows=rows, labels=labels)
    ranks = [
        subprocess.Popen([sys.executable, "-c", RANK, rank, (tmp_path / "store").as_uri()], cwd=tmp_path)
        for rank in "01"
    ]
    assert [rank.wait(timeout=300) for rank in ranks] == [0, 0]
    expected = rg.evaluate(rg.Cosine(rows), rg.Labels(labels))
    assert [rg.load(tmp_path / f"rank{rank}.json") for rank in "01"] == [expected, expected]
