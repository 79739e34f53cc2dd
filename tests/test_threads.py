import os

import pytest

from rankgauge.runtime import threads
from rankgauge.runtime.threads import thread_count


@pytest.fixture(autouse=True)
def sixteen_cores(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(16), raising=False)
    monkeypatch.setattr(threads, "_PROCESS_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(threads, "_CGROUP_ROOT", tmp_path)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.mark.parametrize(
    ("value", "expected"), [("1", 1), (" 4,2", 4), ("64", 16), ("", 16), ("0", 16), ("-2", 16), ("all", 16)]
)
def test_omp_num_threads_limits_only_the_default(value, expected, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert (thread_count(None), thread_count(7)) == (expected, 7)


@pytest.mark.parametrize(
    ("own", "files", "expected"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 16),
        ("0::/", {"cpu.max": "6400000 100000"}, 16),
        ("0::/job/step", {"job/cpu.max": "200000 100000", "job/step/cpu.max": "800000 100000"}, 2),
        ("0::/job", {"other/cpu.max": "200000 100000"}, 16),
        ("2:cpu,cpuacct:/box\n0::/", {"cpu/cpu.cfs_quota_us": "200", "cpu/cpu.cfs_period_us": "50"}, 4),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16),
    ],
)
def test_a_cpu_quota_limits_only_the_default(own, files, expected, tmp_path):
    for name, text in {"own": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert (thread_count(None), thread_count(7)) == (expected, 7)
