"""Containers, indices and cells that are easy to misread."""

import json
import pickle
from pathlib import Path

import h5py
import numpy as np
import pytest

from rankgauge.errors import InputError
from rankgauge.files.loader import FileLoader
from rankgauge.files.reading import ReadOptions

GRID = np.arange(24).reshape(6, 4) + 0.5


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(source, role="numbers", **options):
    return FileLoader(ReadOptions(**options)).load(source, role)


def refusal(*arguments, **options):
    with pytest.raises(InputError) as caught:
        load(*arguments, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    ("written", "index"),
    [
        ("::2", np.s_[::2]),
        (":3", np.s_[:3]),
        ("::-1", np.s_[::-1]),
        (":,2", np.s_[:, 2]),
        ("1:5,:-1", np.s_[1:5, :-1]),
    ],
)
def test_an_index_means_what_it_does_in_numpy(written, index):
    np.save("a.npy", GRID)
    np.savez("a.npz", grid=GRID)
    for source in ("a.npy", "a.npz", "a.npz:grid"):
        np.testing.assert_array_equal(load(f"{source}:{written}").values, GRID[index])


def test_indices_that_cannot_be():
    np.savez("a.npz", grid=GRID, row=GRID[0])
    assert "4 columns" in refusal("a.npz:grid::,4")
    assert "2 axes" in refusal("a.npz:row::,0")
    assert "one or two axes" in refusal("a.npz:grid:0,0,0")


def test_a_lone_index_of_a_table_counts_columns():
    np.savetxt("a.csv", GRID, delimiter=",")
    np.testing.assert_array_equal(load("a.csv:::2,1:").values, GRID[::2, 1:])
    assert "a.csv:::2,:" in load("a.csv:::2").warnings[0]
    Path("pandas.csv").write_text(",0,1\n0,5,7\n1,6,7\n2,5,8\n")
    assert "pandas.csv::,2" in load("pandas.csv:1", "labels").warnings[0]


def test_json(retrieval, arrays, clean, cli):
    Path("all.json").write_text(json.dumps({key: own.tolist() for key, own in arrays.items()}))
    assert cli("retrieval", "all.json", "--json").metrics == clean
    assert "rankgauge retrieval all.json" in cli("inspect", "all.json").out
    labels = arrays["gallery_labels"].tolist()
    Path("list.json").write_text(json.dumps(labels, indent=2))
    Path("records.json").write_text(json.dumps([{"file": "a.png", "class": label} for label in labels]))
    for source in ("list.json", "records.json:class"):
        assert retrieval("--gallery-labels", source).metrics == clean
        assert "classes" in cli("inspect", source).out
    Path("gap.json").write_text(json.dumps([None, *labels[1:]]))
    assert "missing" in retrieval("--gallery-labels", "gap.json").refusal


@pytest.mark.extras
def test_parquet():
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    columns = {
        "lists": GRID.tolist(),
        "fixed": arrow.array(GRID.tolist(), arrow.list_(arrow.float32(), 4)),
        "category": arrow.array(list("abcabc")).dictionary_encode(),
        "ragged": [[1, 2]] * 5 + [[3]],
        "gap": [1, 2, None, 4, 5, 6],
    }
    parquet.write_table(arrow.table(columns), "a.parquet", row_group_size=4)
    for name in ("lists", "fixed"):
        np.testing.assert_array_equal(load(f"a.parquet:{name}").values, GRID)
    assert load("a.parquet:category", "labels").values.tolist() == list("abcabc")
    assert "lists (6, 4)" in refusal("a.parquet")
    assert "row 5 has 1 values" in refusal("a.parquet:ragged")
    assert "missing value" in refusal("a.parquet:gap", "labels")


@pytest.mark.extras
def test_checkpoints(torch):
    torch.save({"grid": torch.tensor(GRID)}, "best.pth.tar")
    torch.save(torch.tensor(GRID), "four.pt", pickle_protocol=4)
    np.testing.assert_array_equal(load("best.pth.tar").values, GRID)
    assert "--allow-pickle" in refusal("four.pt")
    np.testing.assert_array_equal(load("four.pt", allow_pickle=True).values, GRID)


def test_whole_files_are_not_called_damaged():
    with h5py.File("plain.mat", "w") as file:
        file["grid"] = GRID
    assert "plain HDF5" in refusal("plain.mat")
    Path("foreign.pkl").write_bytes(pickle.GLOBAL + b"lab_tools\nRun\n" + pickle.STOP)
    assert refusal("foreign.pkl", allow_pickle=True).endswith("No module named 'lab_tools'.")
    Path("two.pkl").write_bytes(b"(lS'caf\\xe9'\naS'tea'\na.")  # Python 2's list of two str
    assert load("two.pkl", "labels", allow_pickle=True).values.tolist() == ["café", "tea"]


def test_bytes_that_are_no_text():
    for name in ("a.bin", "a.csv"):
        Path(name).write_bytes(GRID.tobytes() + b"\xff")
    assert ".safetensors" in refusal("a.bin")
    assert "--encoding" in refusal("a.csv")


@pytest.mark.parametrize("length", [3, 12, 64, 400])
def test_bit_strings(length, rng):
    bits = rng.integers(0, 2, (9, length))
    strings = ["".join(map(str, row)) for row in bits]
    Path("bare.txt").write_text("\n".join(strings))
    Path("named.csv").write_text("file,code\n" + "".join(f"{n}.jpg,{s}\n" for n, s in enumerate(strings)))
    Path("list.json").write_text(json.dumps(strings))
    for source in ("bare.txt", "named.csv", "named.csv:code", "list.json"):
        np.testing.assert_array_equal(load(source).values, bits)


def test_bit_strings_that_are_unclear():
    Path("counts.txt").write_text("1000 1000\n0 1000\n10 1000\n")
    assert load("counts.txt").values.tolist() == [[1000, 1000], [0, 1000], [10, 1000]]
    Path("short.txt").write_text("1010\n110\n1111\n")
    assert "leading zeros" in refusal("short.txt")
    Path("labelled.txt").write_text("1010 3\n0110 4\n1111 3\n")
    assert "labelled.txt:COLUMN" in refusal("labelled.txt")
    assert "multi-hot" in load("labelled.txt:0", "labels").warnings[0]


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        ("2e3 20e2 2000 007 7.0", [0, 1, 2, 3, 3]),
        ("2.000e+03 2e+03 2000 7 7", [0, 0, 0, 1, 1]),
        ("7 \uff17 8 8 7", [0, 0, 1, 1, 0]),
        ("rest 4 5 rest 4 5 4 5 4", [0, 1, 2, 0, 1, 2, 1, 2, 1]),
    ],
)
def test_which_spellings_are_one_class(cells, classes):
    Path("labels.txt").write_text("\n".join(cells.split()))
    found, expected = load("labels.txt", "labels").values, np.array(classes)
    np.testing.assert_array_equal(found[:, None] == found, expected[:, None] == expected)


def test_a_lone_word_above_numbers(retrieval, arrays):
    for side in ("query", "gallery"):
        Path(f"{side}.txt").write_text("\n".join(["rest", *map(str, arrays[f"{side}_labels"][1:])]))
    flags = "--query-labels", "query.txt", "--gallery-labels", "gallery.txt"
    assert "--no-header" in retrieval(*flags).refusal
    assert retrieval(*flags, "--no-header").code == 0
