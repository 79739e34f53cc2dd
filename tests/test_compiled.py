"""A cache that fails must cost time, and nothing else."""

import errno
import runpy
import sys
from types import ModuleType

import numba
import pytest
from numba.core.caching import IndexDataCacheFile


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


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("content", [b"", b"no pickle"])
def test_a_damaged_cache_is_written_anew(pattern, content, fresh_kernel, tmp_path):
    fresh_kernel()(1)
    (file,) = tmp_path.rglob(pattern)
    file.write_bytes(content)
    assert fresh_kernel()(1) == 2
    add = fresh_kernel()
    assert (add(1), sum(add.stats.cache_hits.values())) == (2, 1)


def test_a_full_disk(fresh_kernel, monkeypatch):
    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", over_quota)
    assert fresh_kernel()(1) == 2


def test_a_half_written_cache_does_not_bring_back_old_code(fresh_kernel, monkeypatch):
    assert fresh_kernel(step=1)(1) == 2
    monkeypatch.setattr(IndexDataCacheFile, "_save_data", over_quota)
    assert [fresh_kernel(step=10)(1) for _ in range(2)] == [11, 11]
