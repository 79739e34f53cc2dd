"""Threads, forks, signals and start-up, in real processes where that matters."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import rankgauge as rg
from tests.support import python

pytestmark = pytest.mark.slow

SMALL = """
import numpy as np, rankgauge as rg
rows = np.random.default_rng(0).normal(size=(200, 8))
def run(_=None):
    return rg.evaluate(rg.Cosine(rows), rg.Labels(np.arange(200) % 9), threads=2)["map"]
"""

# threadpoolctl remembers which thread set a limit, so each of these needs a process of its own.
BLAS = """
import threading, time, numpy
from threadpoolctl import threadpool_info, threadpool_limits
from rankgauge.runtime.threads import map_blocks
def limits():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}
def work(seconds, tick):
    time.sleep(seconds)
    return limits()
def staggered(*seconds):
    return set().union(*map_blocks(work, seconds, 2))
"""
BLAS_USES = {
    "the first pool thread ends first": "assert staggered(0.05, 0.2) == {1}",
    "inside the user's own limit": """
with threadpool_limits(2):
    assert staggered(0.05, 0.2) == {1}
    assert limits() == {2}
""",
    "a block fails": """
try:
    staggered(0.05, -1)
except ValueError as error:
    kept = error
""",
    "the first caller ends first": """
callers = [threading.Thread(target=staggered, args=[0.1, seconds]) for seconds in (0.1, 0.3)]
for step in threading.Thread.start, threading.Thread.join:
    list(map(step, callers))
""",
}


@pytest.mark.skipif(not threadpool_info(), reason="threadpoolctl does not know this BLAS")
@pytest.mark.parametrize("use", BLAS_USES)
def test_blas_is_held_to_one_thread_and_then_left_as_it_was(use):
    program = f"{BLAS}\nbefore = limits()\n{BLAS_USES[use]}\nprint(limits() == before)"
    assert python(program).stdout == "True\n"


def test_several_threads_at_once(rng):
    given = rg.Cosine(rng.normal(size=(400, 16))), rg.Labels(np.arange(400) % 9)
    expected = rg.evaluate(*given)
    with ThreadPoolExecutor(6) as pool:
        assert all(result == expected for result in pool.map(lambda _: rg.evaluate(*given), range(24)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_before_and_after_a_fork():
    program = """
import multiprocessing
first = run()
with multiprocessing.get_context("fork").Pool(2) as pool:
    print({first, *pool.map(run, range(4)), run()} == {first})
"""
    assert python(SMALL + program).stdout == "True\n"


@pytest.mark.extras
def test_inside_and_around_a_data_loader():
    pytest.importorskip("torch")
    program = """
import torch
first = run()
loader = torch.utils.data.DataLoader(range(4), collate_fn=run, num_workers=2, multiprocessing_context="fork")
print({value for each in loader for value in (each, run())} == {first})
"""
    assert python(SMALL + program).stdout == "True\n"


def test_importing_is_light():
    heavy = {"numba", "scipy", "matplotlib", "h5py", "torch", "jax", "mindspore", "dask", "transformers"}
    heavy |= {"PIL", "asyncio"}
    assert not heavy & set(python("import sys, rankgauge.cli; print(*sys.modules)").stdout.split())
    used = python(SMALL + "run(); import sys, rankgauge.compat; print(*sys.modules)").stdout.split()
    assert heavy & set(used) <= {"numba", "scipy"}


def test_cached_kernels_run_without_the_compiler():
    program = """
import sys
codes = rg.evaluate(rg.Hamming(rows), rg.Labels(np.arange(200) % 9), ["map@50", "eer"])
print(run(), codes["map@50"], codes["eer"])
print("numba.np.arraymath" in sys.modules, "scipy.linalg" in sys.modules)
"""
    compiling, cached = (python(SMALL + program).stdout.splitlines() for _ in range(2))
    assert cached == [compiling[0], "False False"]


def test_ctrl_c_stops_long_work_and_leaves_no_file(tmp_path, rng):
    # Minutes of work, so that a prompt exit can only be the signal's doing.
    np.savez(
        tmp_path / "big.npz",
        query=rng.standard_normal((400_000, 32), np.float32),
        query_labels=np.arange(400_000) // 4,
    )
    command = [sys.executable, "-m", "rankgauge", "retrieval", "big.npz", "-o", "out.json", "--progress"]
    environment = os.environ | {"FORCE_COLOR": "1", "TERM": "xterm"}
    # A test run in the background would pass on its own deafness to Ctrl-C.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, preexec_fn=listen
    ) as process:
        seen = b""
        while b"Evaluating" not in seen and process.poll() is None:
            seen += process.stderr.read1()
        process.send_signal(signal.SIGINT)
        try:
            rest = process.communicate(timeout=30)[1]
        finally:
            process.kill()
    assert (process.returncode, b"Traceback" in rest) == (130, False)
    assert [path.name for path in tmp_path.iterdir()] == ["big.npz"]


def test_ctrl_c_inside_a_kernel_that_returns_arrays_is_a_keyboard_interrupt():
    program = """
import signal, numpy as np
from rankgauge.placement.bands import step_table
keys = np.arange(2e6)
step_table(keys, 0.0, 1.0, len(keys))
signal.signal(signal.SIGALRM, signal.default_int_handler)
for _ in range(5):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.002)
        while True:
            step_table(keys, 0.0, 1.0, len(keys))
    except KeyboardInterrupt:
        print("stopped")
"""
    assert python(program).stdout.split() == ["stopped"] * 5


def test_an_install_where_no_cache_can_be_written(tmp_path):
    # Files stand where the cache folders would go, which stops even root from making them.
    package = shutil.copytree(
        Path(rg.__file__).parent, tmp_path / "rankgauge", ignore=shutil.ignore_patterns("__pycache__")
    )
    for folder in [package, *(path for path in package.iterdir() if path.is_dir())]:
        (folder / "__pycache__").touch()
    blocked = str(package / "py.typed")
    program = "import rankgauge as rg; given = rg.RankedLists([[1, 0]]), rg.Pairs([[0]])\n"
    program += "print(rg.__file__, rg.evaluate(*given, 'mrr')['mrr'])"
    run = python(
        program, PYTHONPATH=str(tmp_path), HOME=blocked, XDG_CACHE_HOME=blocked, NUMBA_CACHE_DIR=blocked
    )
    assert run.stdout.split() == [str(package / "__init__.py"), "0.5"]
    assert "compiling" in run.stderr


def test_other_peoples_numba_code_is_left_alone():
    import numba

    namespace = {}
    exec("def double(x): return 2 * x", namespace)
    assert numba.njit(namespace["double"])(2) == 4
