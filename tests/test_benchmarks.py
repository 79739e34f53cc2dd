"""The benchmarks' inputs and plumbing. Nothing is timed here."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from benchmarks import gpu, workloads
from tests import reference
from tests.support import ROOT


def test_workloads_follow_their_seed():
    for generate, sizes in ((workloads.people, (5, 20, 8, 3)), (workloads.captioned, (6, 2, 8))):
        np.testing.assert_equal(generate(*sizes), generate(*sizes))
        with pytest.raises(AssertionError):
            np.testing.assert_equal(generate(*sizes), generate(*sizes, seed=1))


def test_captions_have_an_offset_and_a_falling_spectrum():
    images, texts, image_of_text = workloads.captioned(images=1000, per_image=1)
    assert images.dtype == texts.dtype == np.float32
    assert reference.cosines(images, images).mean() > 0.3
    variances = np.linalg.eigvalsh(np.cov(images.T))
    assert variances[-10:].sum() > 0.15 * variances.sum()  # White noise would give about 0.05.
    assert 0.5 < np.mean(reference.cosines(texts, images).argmax(axis=1) == image_of_text) < 0.85


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
def test_make_bench_lets_openblas_choose_its_kernel(tmp_path):
    (tmp_path / "python").write_text("#!/bin/sh\nenv\n")
    (tmp_path / "python").chmod(0o755)
    forced = {"OPENBLAS_CORETYPE": "Haswell", "OPENBLAS_L2_SIZE": "512", "KEPT": "yes"}
    command = ["make", "-s", "-o", ".venv/with-bench", "bench", f"BIN={tmp_path}"]
    seen = subprocess.check_output(command, cwd=ROOT, env={"PATH": os.environ["PATH"], **forced}, text=True)
    assert [name for name in forced if f"{name}=" in seen] == ["KEPT"]


def test_a_new_module_of_benchmarks_is_found_and_the_machine_named(tmp_path):
    folder = tmp_path / "benchmarks"
    folder.mkdir()
    for name in ("__init__.py", "__main__.py", "harness.py"):
        shutil.copy(ROOT / "benchmarks" / name, folder)
    (folder / "new.py").write_text(
        "from benchmarks.harness import Row\ndef idle(): yield Row('Idling', 'done')\nBENCHMARKS = [idle]\n"
    )
    printed = subprocess.check_output([sys.executable, "-m", "benchmarks"], cwd=tmp_path, text=True)
    assert all(part in printed for part in ("CPU: ", "BLAS: ", "| Idling | done |"))


@pytest.mark.extras
def test_the_script_that_sorts_on_a_device_finds_the_same_map(monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(gpu, "_VALUES_AT_ONCE", 3000)
    for case in (gpu.reid(30, 200, 16, 10), gpu.reid(30, 100, 16, 10, 300), gpu.pages(40, 3, 30, 7, 8)):
        on_cpu, *_, script = gpu.checked_runs(torch.device("cpu"), *case)
        assert 0 < script() == pytest.approx(on_cpu()["map"], abs=1e-5)
        assert script() < 1
