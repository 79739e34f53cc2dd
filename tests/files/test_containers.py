import io
import pickle
import sys
import zipfile
from pathlib import Path
from unittest import mock

import h5py
import numpy as np
import pytest
import safetensors
from safetensors.numpy import save_file
from scipy import sparse
from scipy.io import savemat

from rankgauge.files.loader import FileLoader
from rankgauge.files.reading import ReadOptions


def read(source, role="numbers"):
    return FileLoader(ReadOptions()).load(str(source), role).values


def bfloat16_bits(values):
    return (values.astype(np.float32).view(np.uint32) >> 16).astype("<u2")


def save_hdf5(path, arrays, **options):
    with h5py.File(path, "w", **options) as file:
        for key, values in arrays.items():
            file[key] = values


def save_mat73(path, arrays):
    save_hdf5(path, {key: np.atleast_2d(values).T for key, values in arrays.items()}, userblock_size=512)
    with Path(path).open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def save_torch(path, arrays, **options):
    torch = pytest.importorskip("torch")
    tensors = {key: torch.tensor(values) for key, values in arrays.items()}
    torch.save(
        {"epoch": 3, "saved": tensors | {"gallery": tensors["gallery"].bfloat16().requires_grad_()}},
        path,
        **options,
    )


WRITERS = [
    ("a.npz", lambda path, arrays: np.savez(path, **arrays)),
    ("compressed.npz", lambda path, arrays: np.savez_compressed(path, **arrays)),
    ("rows.mat", savemat),
    (
        "struct.mat",
        lambda path, arrays: savemat(path, {"result": arrays}, oned_as="column", do_compression=True),
    ),
    ("v73.mat", lambda path, arrays: save_mat73(path, {f"result/{key}": own for key, own in arrays.items()})),
    ("a.h5", save_hdf5),
    ("a.safetensors", lambda path, arrays: save_file(arrays, path)),
    pytest.param("a.pt", save_torch, marks=pytest.mark.extras),
    pytest.param(
        "old.pth",
        lambda *given: save_torch(*given, _use_new_zipfile_serialization=False),
        marks=pytest.mark.extras,
    ),
    ("a.pkl", lambda path, arrays: Path(path).write_bytes(pickle.dumps(arrays))),
]


@pytest.mark.parametrize(("name", "write"), WRITERS)
def test_bundles_whole_and_cut_off(name, write, cli, arrays, clean, request):
    if name.endswith((".pt", ".pth")):
        request.getfixturevalue("torch")
    write(name, arrays)
    flags = ["--json", *["--allow-pickle"] * name.endswith(".pkl")]
    assert cli("retrieval", name, *flags).metrics == clean
    whole = Path(name).read_bytes()
    for size in (0, 5, 100, 131, len(whole) // 3, len(whole) // 2, len(whole) - 30, len(whole) - 1):
        Path(name).write_bytes(whole[:size])
        assert name in cli("retrieval", name, *flags).refusal, size


@pytest.mark.parametrize(
    "form", [np.asarray, np.asfortranarray, lambda a: a.astype(">f4"), lambda a: bfloat16_bits(a).view("V2")]
)
def test_npy(form, retrieval, arrays, clean):
    np.save("g.npy", form(arrays["gallery"]))
    assert retrieval("--gallery", "g.npy").metrics == clean
    whole = Path("g.npy").read_bytes()
    for size in (0, 4, 60, 128, len(whole) - 1):
        Path("cut.npy").write_bytes(whole[:size])
        assert "cut off" in retrieval("--gallery", "cut.npy").refusal


def test_npy_is_mapped(tmp_path):
    np.save(tmp_path / "a.npy", np.ones((3, 3)))
    base = read(tmp_path / "a.npy")
    while base is not None and not isinstance(base, np.memmap):
        base = base.base
    assert base is not None


def test_bfloat16(retrieval, arrays, clean):
    bits = bfloat16_bits(arrays["gallery"])
    header = f'{{"x":{{"dtype":"BF16","shape":[31,4],"data_offsets":[0,{bits.nbytes}]}}}}'.encode()
    Path("g.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + bits.tobytes())
    assert safetensors.deserialize(Path("g.safetensors").read_bytes())[0][1]["dtype"] == "BF16"
    save_hdf5("opaque.h5", {"x": bits.view("V2")})
    with h5py.File("typed.h5", "w") as file:
        kind = h5py.h5t.IEEE_F32LE.copy()
        kind.set_fields(15, 7, 8, 0, 7)
        kind.set_precision(16)
        kind.set_size(2)
        dataset = h5py.h5d.create(file.id, b"x", kind, h5py.h5s.create_simple(bits.shape))
        dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, bits, kind)
    for name in ("g.safetensors", "opaque.h5", "typed.h5"):
        assert retrieval("--gallery", name).metrics == clean, name


def test_keys_and_slices(retrieval, arrays, clean):
    gallery = arrays["gallery"]
    savemat("s.mat", {"result": {"rB": gallery, "other": 1}, "sparse": sparse.csc_array(gallery)})
    np.savez("one.npz", whatever=gallery)
    np.savez("odd:name.npz", stack=[0 * gallery, gallery], thrice=np.repeat(gallery, 3, axis=0))
    np.save("stack.npy", [gallery, 0 * gallery])
    for source in (
        "s.mat:result.rB",
        "s.mat:sparse",
        "one.npz",
        "stack.npy:0",
        "odd:name.npz:stack:1",
        "odd:name.npz:thrice:::3",
    ):
        assert retrieval("--gallery", source).metrics == clean, source
    assert "result.rB (31, 4)" in retrieval("--gallery", "s.mat").refusal
    assert "Did you mean 'result.rB'" in retrieval("--gallery", "s.mat:result.rb").refusal
    assert "stack.npy:0" in retrieval("--gallery", "stack.npy").refusal
    assert "count from 0" in retrieval("--gallery", "stack.npy:2").refusal
    assert "no such file" in retrieval("--gallery", "absent.npy").refusal


def test_strings_in_containers(retrieval, arrays, clean):
    names = {
        key: np.array(["cat", "a dog", "emu"])[arrays[key] - 5] for key in ("query_labels", "gallery_labels")
    }
    savemat("chars.mat", names)
    savemat("cells.mat", {key: own.astype(object) for key, own in names.items()})
    save_hdf5("a.h5", {key: own.astype(object).astype(h5py.string_dtype()) for key, own in names.items()})
    for name in ("chars.mat", "cells.mat", "a.h5"):
        assert (
            retrieval(
                "--query-labels", f"{name}:query_labels", "--gallery-labels", f"{name}:gallery_labels"
            ).metrics
            == clean
        )


def test_pickles_need_their_flag(retrieval, arrays, clean):
    np.save("dict.npy", {"rows": arrays["gallery"]})
    np.savez("objects.npz", rows=arrays["gallery"].astype(object))
    Path("a.pkl").write_bytes(pickle.dumps(arrays["gallery"]))
    for name in ("dict.npy", "objects.npz", "a.pkl"):
        assert "--allow-pickle" in retrieval("--gallery", name).refusal
        assert retrieval("--gallery", name, "--allow-pickle").metrics == clean


@pytest.mark.extras
def test_torch_files_from_a_gpu_and_with_objects(retrieval, arrays, clean, monkeypatch, torch):
    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
        torch.save(torch.tensor(arrays["gallery"]), "gpu.pt")
    assert b"cuda:0" in Path("gpu.pt").read_bytes()
    assert retrieval("--gallery", "gpu.pt").metrics == clean
    torch.save({"rows": arrays["gallery"]}, "numpy.pt")
    assert "--allow-pickle" in retrieval("--gallery", "numpy.pt").refusal


@pytest.mark.extras
@pytest.mark.parametrize(
    ("version", "is_safe"), [("2.1.0+cpu", False), ("2.5.1", False), ("2.6.0+cu124", True), ("2.10.0", True)]
)
def test_old_pytorch_can_run_code_from_any_file(version, is_safe, retrieval, arrays, clean, torch):
    torch.save(torch.tensor(arrays["gallery"]), "g.pt")
    with mock.patch.object(torch, "__version__", type(torch.__version__)(version)):
        assert retrieval("--gallery", "g.pt", "--allow-pickle").metrics == clean
        ran = retrieval("--gallery", "g.pt")
    assert ran.metrics == clean if is_safe else "2.6 or later, or pass --allow-pickle" in ran.refusal


def test_a_missing_extra_says_how_to_install_it(retrieval, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    Path("a.pt").touch()
    assert "pip install 'rankgauge[torch]'" in retrieval("--gallery", "a.pt").refusal


def test_small_files_that_claim_more_than_memory(retrieval):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**8, 10**7)}
    )
    Path("a.npy").write_bytes(header.getvalue())
    with zipfile.ZipFile("a.npz", "w") as archive:
        archive.writestr("x.npy", header.getvalue())
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", (10**8, 10**7), "f8", chunks=(10, 10))
    savemat("a.mat", {"x": sparse.csc_array((2 * 10**9, 10**5))}, do_compression=True)
    for name in ("a.npy", "a.npz", "a.h5", "a.mat"):
        assert "of memory" in retrieval("--gallery", name).refusal


def test_files_written_by_matlab(data):
    matrix = [[1, 2, 3, 4, 5], [2, 0, 0, 0, 0], [3, 0, 0, 0, 0]]
    expected = {"testdouble": [np.pi / 4 * np.arange(9)], "testmatrix": matrix, "testbool": [[True], [False]]}
    expected |= {"testhdf5": expected["testdouble"], "testsparse": matrix}
    for stem, values in expected.items():
        paths = list((data / "matlab").glob(f"{stem}_*.mat"))
        assert [read(path).shape for path in paths] == [np.shape(values)] * max(1, len(paths))
        np.testing.assert_allclose([read(path) * 1 for path in paths], np.array([values] * len(paths)) * 1)


@pytest.mark.extras
def test_files_written_by_pytorch(data, torch):
    for source in (
        "test.pt:test",
        "test_with_key.pt:model_state_dict.test",
        "test_with_key.pt:model_state_dict",
    ):
        np.testing.assert_array_equal(read(data / "torch_pt" / source), np.arange(1, 9).reshape(2, 4))
    np.testing.assert_array_equal(
        read(data / "torch_pt" / "fortran_tensor_3d.pth"), np.arange(1, 25).reshape(2, 3, 4)
    )
