"""What containers hold besides plain arrays: links, MATLAB's objects, byte strings and ragged lists."""

import json
import pickle
import re
import struct
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from rankgauge.files.loader import FileLoader
from rankgauge.files.reading import ReadOptions
from tests.files.test_containers import save_hdf5, save_mat73

HANDLE = np.array([0xDD000000, 2, 1, 1, 7, 1], "<u4")  # what MATLAB writes in an object's place


def tagged(kind, data):
    return struct.pack("<II", kind, len(data)) + data.ljust(-(-len(data) // 8) * 8, b"\0")


def matrix(array_class, *parts, shape=None):
    """An array of a version 7 file. `parts` begin with its name."""
    size = tagged(5, struct.pack("<ii", *shape)) if shape else b""
    return tagged(14, tagged(6, struct.pack("<II", array_class, 0)) + size + b"".join(parts))


def text(word):
    return tagged(1, word.encode())


def an_object(name, matlab_class):
    handle = matrix(13, text(""), tagged(6, HANDLE.tobytes()), shape=(6, 1))
    return matrix(17, text(name), text("MCOS"), text(matlab_class), handle)


def test_objects_in_version_7(cli, arrays, clean):
    savemat("run.mat", arrays)
    packed = zlib.compress(an_object("when", "datetime"))
    fields = tagged(5, struct.pack("<i", 8)), tagged(1, b"kinds\0\0\0")
    with Path("run.mat").open("ab") as file:
        file.write(an_object("summary", "table") + struct.pack("<II", 15, len(packed)) + packed)
        file.write(matrix(2, text("meta"), *fields, an_object("", "categorical"), shape=(1, 1)))
        file.write(matrix(1, text("notes"), *[an_object("", "string")] * 2, shape=(1, 2)))
        file.write(
            matrix(
                16, text("loss"), matrix(2, text(""), *fields, tagged(14, b""), shape=(1, 1)), shape=(1, 1)
            )
        )
    assert cli("retrieval", "run.mat", "--json").metrics == clean
    assert "rankgauge retrieval run.mat" in cli("inspect", "run.mat").out
    classes = {"summary": "table", "when": "datetime", "meta.kinds": "categorical", "notes": "string"}
    for key, matlab_class in (classes | {"loss": "function_handle"}).items():
        refusal = cli("retrieval", "run.mat", "--query-labels", f"run.mat:{key}").refusal
        assert f"run.mat:{key} is a MATLAB object of class {matlab_class}" in refusal


def add_cell(file, key, parts):
    nodes = [file.create_dataset(f"#refs#/{key}{n}", data=part) for n, part in enumerate(parts)]
    file.create_dataset(key, data=[[node.ref] for node in nodes], dtype=h5py.ref_dtype)
    file[key].attrs["MATLAB_class"] = np.bytes_("cell")
    return nodes


def test_objects_in_version_73(cli, arrays, clean):
    save_mat73("run.mat", arrays | {"summary": HANDLE, "meta/kinds": HANDLE, "loss/code": HANDLE})
    with h5py.File("run.mat", "r+") as file:
        for node, matlab_class, mark in [
            (file["summary"], "table", 3),
            (file["meta/kinds"], "categorical", 3),
            (file["loss"], "function_handle", 1),
            *((node, "string", 3) for node in add_cell(file, "notes", [HANDLE[None]] * 9)),
        ]:
            node.attrs.update(MATLAB_class=np.bytes_(matlab_class), MATLAB_object_decode=np.int32(mark))
    assert cli("retrieval", "run.mat", "--json").metrics == clean
    classes = {"summary": "table", "meta.kinds": "categorical", "notes": "string", "loss": "function_handle"}
    for key, matlab_class in classes.items():
        refusal = cli("retrieval", "run.mat", "--query-labels", f"run.mat:{key}").refusal
        assert f"run.mat:{key} is a MATLAB object of class {matlab_class}" in refusal


@pytest.fixture
def linked(retrieval, arrays):
    """out/all.h5, whose keys lead to the gallery in out/model.h5, or to a copy of it."""
    gallery = arrays["gallery"]
    Path("out").mkdir()
    save_hdf5("out/model.h5", {"test/rows": gallery})
    with h5py.File("out/all.h5", "w") as file:
        file["test/rows"], file["copy"] = gallery[::-1], gallery
        file["soft"], file["test/up"] = h5py.SoftLink("/copy"), h5py.SoftLink("/")
        file["dangling"] = h5py.SoftLink("/gone")
        file["external"] = h5py.ExternalLink("model.h5", "/test/rows")
        file["group"] = h5py.ExternalLink("model.h5", "/test")
        layout = h5py.VirtualLayout(gallery.shape, float)
        layout[:20] = h5py.VirtualSource("model.h5", "test/rows", gallery.shape)[:20]
        layout[20:] = h5py.VirtualSource(".", "copy", gallery.shape)[20:]
        file.create_virtual_dataset("virtual", layout)


def test_hdf5_links_lead_to_their_targets(linked, retrieval, clean):
    for key in ("soft", "external", "group.rows", "virtual"):
        assert retrieval("--gallery", f"out/all.h5:{key}").metrics == clean, key
        sources = FileLoader(ReadOptions())
        sources.load(f"out/all.h5:{key}", "numbers")
        assert any(path.samefile("out/model.h5") for path in sources.paths) == (key != "soft")
    assert "link to out/all.h5:/gone" in retrieval("--gallery", "out/all.h5:dangling").refusal


@pytest.mark.parametrize("loss", ["the file", "the data set"])
def test_hdf5_links_whose_target_is_gone(loss, linked, retrieval, clean):
    Path("out/model.h5").unlink()
    if loss == "the data set":
        save_hdf5("out/model.h5", {"other": [1]})
    for key in ("external", "virtual"):
        refusal = retrieval("--gallery", f"out/all.h5:{key}").refusal
        assert re.search(r"model.h5:/?test/rows, which is missing", refusal)
    assert retrieval("--gallery", "out/all.h5:soft").metrics == clean


def test_byte_strings_are_utf8(retrieval, arrays, clean):
    words = np.array(["crème", "猫", "tea"])
    Path("q.txt").write_text("\n".join(words[arrays["query_labels"] - 5]), "utf-8")
    labels = np.char.encode(words[arrays["gallery_labels"] - 5], "utf-8")
    np.save("g.npy", labels)
    np.savez("g.npz", labels=labels)
    save_hdf5("fixed.h5", {"labels": labels})
    save_hdf5("varying.h5", {"labels": labels.astype(object).astype(h5py.string_dtype("ascii"))})
    Path("g.pkl").write_bytes(pickle.dumps(labels.tolist()))
    for name in ("g.npy", "g.npz", "fixed.h5", "varying.h5", "g.pkl"):
        ran = retrieval("--query-labels", "q.txt", "--gallery-labels", name, "--allow-pickle")
        assert ran.metrics == clean, name


def test_ragged_lists(cli):
    lists = [[3, 2], [4], [], [0, 1, 4], *[[2]] * 8]
    scores = np.tile(-np.arange(5.0), (12, 1))
    rows, cell = [np.array(row, np.uint8) for row in lists], np.empty(12, object)
    cell[:] = rows
    np.save("scores.npy", scores)
    np.save("a.npy", cell)
    np.savez("a.npz", pairs=cell)
    savemat("a.mat", {"pairs": cell})
    Path("a.json").write_text(json.dumps({"pairs": lists}))
    Path("arrays.pkl").write_bytes(pickle.dumps({"pairs": rows}))
    Path("tuples.pkl").write_bytes(pickle.dumps(tuple(map(tuple, lists))))
    save_hdf5("a.h5", {"pairs": cell.astype(h5py.vlen_dtype(np.uint8))})
    save_mat73("v73.mat", {})
    with h5py.File("v73.mat", "r+") as file:
        add_cell(file, "pairs", [row[:, None] for row in rows])
    flags = "--similarities", "scores.npy", "--allow-pickle", "--json", "-m", "mrr"
    expected = pytest.approx((1 / 3 + 1 / 5 + 1 + 8 / 3) / 11)
    bundles = ["a.npz", "a.mat", "a.json", "arrays.pkl", "a.h5", "v73.mat"]
    for source in ("a.npy", "tuples.pkl", "a.mat:pairs", *bundles):
        assert cli("retrieval", "--pairs", source, *flags).metrics["mrr"] == expected, source
    for bundle in bundles:
        assert cli("retrieval", bundle, *flags).metrics["mrr"] == expected, bundle
    refusal = cli("retrieval", "--query", "a.npy", "--pairs", "a.json", "--allow-pickle").refusal
    assert "row 1 has 1 values, but row 0 has 2" in refusal
    Path("gap.json").write_text("[[1, 2], [0], [3, null]]")
    assert "row 2 holds objects or missing values" in cli("retrieval", "--pairs", "gap.json", *flags).refusal
