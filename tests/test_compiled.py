"""A cache that fails must cost time, and nothing else."""

import errno
import os
import runpy
import subprocess
import sys
from itertools import count
from types import ModuleType

import numba
import pytest
from numba.core.caching import IndexDataCacheFile
from numba.core.codegen import JITCPUCodegen

import rankgauge as rg
from tests.support import python

pytestmark = pytest.mark.slow


@pytest.fixture
def fresh_kernel(tmp_path, monkeypatch):
    """Define a kernel that adds `step`, as a new process would, with its cache under `tmp_path`."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "adding", ModuleType("adding"))
    file = tmp_path / "adding.py"

    def define(step=1):
        source = (
            f"from rankgauge.runtime.compiled import kernel\n@kernel\ndef add(x):\n    return x + {step}\n"
        )
        if not file.exists() or file.read_text() != source:
            file.write_text(source)
        return runpy.run_path(str(file), run_name="adding")["add"]

    return define


def over_quota(*arguments):
    raise OSError(errno.EDQUOT, "Disk quota exceeded")


def hits(kernel):
    return sum(kernel.stats.cache_hits.values())


def flipped(content):
    return content[:2000] + bytes([content[2000] ^ 1]) + content[2001:]


@pytest.mark.parametrize("damage", [lambda content: b"", lambda content: content[:-1], flipped])
def test_a_damaged_cache_is_written_anew(damage, fresh_kernel, tmp_path):
    fresh_kernel()(1)
    (file,) = tmp_path.rglob("*.kernel")
    file.write_bytes(damage(file.read_bytes()))
    assert [(add(1), hits(add)) for add in (fresh_kernel(), fresh_kernel())] == [(2, 0), (2, 1)]


def test_a_full_disk_does_not_bring_back_old_code(fresh_kernel, monkeypatch):
    assert fresh_kernel(step=1)(1) == 2
    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", over_quota)
    assert [fresh_kernel(step=10)(1) for _ in range(2)] == [11, 11]


def test_new_code_replaces_the_old(fresh_kernel, tmp_path):
    assert [fresh_kernel(step)(1) for step in (1, 10)] == [2, 11]
    assert len(list(tmp_path.rglob("*.kernel"))) == 1


@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("write", [0, 1])
def test_two_first_runs_at_once(write, moment, fresh_kernel, monkeypatch):
    """One run stalls at a file that it writes, and meanwhile another saves the kernel for another type.

    Numba's cache fails this: both runs take the same number, and floats are then cut to whole numbers.
    """
    stalled, other, replace, writes = fresh_kernel(), fresh_kernel(), os.replace, count()

    def stalling(*paths):
        stalls = next(writes) == write
        if stalls and moment == "before":
            other(0.5)
        replace(*paths)
        if stalls and moment == "after":
            other(0.5)

    monkeypatch.setattr(os, "replace", stalling)
    assert (stalled(1), other(0.5)) == (2, 1.5)
    later = fresh_kernel()
    assert (later(2**60), later(0.5), hits(later)) == (2**60 + 1, 1.5, 2)


def test_code_for_another_cpu_is_never_loaded(fresh_kernel, tmp_path, monkeypatch):
    fresh_kernel()(1)
    (first,) = tmp_path.rglob("*.kernel")
    monkeypatch.setattr(JITCPUCodegen, "magic_tuple", lambda self: ("x86_64", "another", "-avx512f"))
    fresh_kernel()(1)
    (second,) = set(tmp_path.rglob("*.kernel")) - {first}
    second.write_bytes(first.read_bytes())
    assert [(add(1), hits(add)) for add in (fresh_kernel(), fresh_kernel())] == [(2, 0), (2, 1)]


def test_a_cache_that_an_older_release_mixed_up_is_not_read(fresh_kernel, tmp_path):
    older = numba.njit(cache=True)(fresh_kernel().py_func)
    assert (older(1), older(0.5)) == (2, 1.5)
    of_integers, of_floats = sorted(tmp_path.rglob("*.nbc"))
    of_floats.write_bytes(of_integers.read_bytes())
    add = fresh_kernel()
    assert (add(0.5), hits(add)) == (1.5, 0)


WITHOUT_THE_COMPILER = """
import numpy as np, rankgauge as rg
print(rg.load("result.json")["mrr"])
rows, truth = np.eye(3), rg.Labels([0, 1, 0])
for kind in rg.Cosine, rg.Hamming, rg.Distances:
    try:
        rg.evaluate(kind(rows), truth)
    except rg.InputError as error:
        print(error)
"""


def test_with_the_compiler_switched_off(tmp_path):
    rg.evaluate(rg.Distances([[1, 2]]), rg.Pairs([[1]])).save(tmp_path / "result.json")
    command, environment = (
        [sys.executable, "-c", WITHOUT_THE_COMPILER],
        os.environ | {"NUMBA_DISABLE_JIT": "1"},
    )
    ran = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert [line.split()[0] for line in ran.stdout.splitlines()] == ["0.5", *3 * ["NUMBA_DISABLE_JIT"]], (
        ran.stderr
    )


NESTED = """
import sys, numpy as np
from rankgauge.runtime.compiled import kernel

@kernel
def inner(n):
    return np.zeros(n)

@kernel
def outer(n):
    return inner(n + 1)

print(len(outer(2)), len(inner(2)), len(outer(3)), "numba.np.arrayobj" in sys.modules)
"""


def test_cached_kernels_run_without_importing_the_compilers_array_code(tmp_path):
    (tmp_path / "nested.py").write_text(NESTED)
    runs = [python("import nested", tmp_path, NUMBA_CACHE_DIR=str(tmp_path)).stdout for _ in range(2)]
    assert runs == ["3 2 4 True\n", "3 2 4 False\n"]
