"""Timing, memory and the answer check that every benchmark shares."""

import multiprocessing
import threading
import time
import tracemalloc
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

import rankgauge as rg

warnings.simplefilter("ignore", rg.InputWarning)


class Row(NamedTuple):
    work: str
    measured: str
    target: str = ""
    met: bool = True


def _seconds(run):
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def best_times(*runs, repeats=5):
    """Each one's best time. They take turns, so a busy moment of the machine costs all alike."""
    times = [[] for _ in runs]
    for turn in range(repeats + 1):
        for run, taken in zip(runs, times, strict=True):
            time.sleep(0.15)  # BLAS threads spin for a moment after a product.
            seconds = _seconds(run)
            # A virtual machine is slow to give back memory that has lain idle. That can triple the time of a
            # large product, and so flatter us. At once again, the memory is still there.
            if turn:  # The first turn warms up.
                taken.append(min(seconds, _seconds(run)) if seconds < 2 else seconds)
    return [min(taken) for taken in times]


def faster(work, ours, theirs, peer, target=None):
    measured = f"{theirs / ours:.1f} × faster than {peer} ({ours:.3f} s against {theirs:.2f} s)"
    return Row(work, measured, f"≥ {target} ×" if target else "", theirs / ours >= (target or 0))


def within(work, ours, theirs, peer, target):
    measured = f"{ours / theirs:.2f} × {peer} ({ours:.2f} s against {theirs:.2f} s)"
    return Row(work, measured, f"≤ {target} ×", ours / theirs <= target)


def under(work, megabytes, target, note=""):
    return Row(work, f"{megabytes:.0f} MB {note}".strip(), f"< {target} MB", megabytes < target)


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_megabytes(run):
    """The whole process's peak memory during `run`, inputs and libraries included, mapped files not."""
    status, peak, done = Path("/proc/self/status"), 0, threading.Event()
    if not status.exists():
        tracemalloc.start()
        run()
        return tracemalloc.get_traced_memory()[1] / 1e6

    def watch():
        nonlocal peak
        while not done.wait(0.002):
            peak = max(peak, int(status.read_text().split("RssAnon:")[1].split()[0]))

    watcher = threading.Thread(target=watch)
    watcher.start()
    run()
    done.set()
    watcher.join()
    return peak * 1024 / 1e6


def sample_of(queries, count=12):
    return np.linspace(0, queries - 1, count).astype(int)


def average_precision(distances, relevant, k=None, ignored=None):
    """The reference: one query's AP from a stable sort."""
    kept = slice(None) if ignored is None else ~ignored
    ranks = np.flatnonzero(relevant[kept][np.argsort(distances[kept], kind="stable")][:k]) + 1
    return np.mean(np.arange(1, len(ranks) + 1) / ranks) if len(ranks) else 0.0


def check(found, expected):
    np.testing.assert_allclose(np.nan_to_num(found), expected, rtol=0, atol=1e-9)


def the_loop(query, gallery, query_labels, gallery_labels, k=None, sample=100):
    """The usual script's time: per query a product, a label product and an argsort.

    Its cost is the same for every query, so a sample is timed and scaled.
    """

    def run():
        for i in sample_of(len(query), sample):
            relevant = gallery_labels @ query_labels[i] > 0
            ranks = np.flatnonzero(relevant[np.argsort(-(gallery @ query[i]))[:k]]) + 1
            np.sum(np.arange(1, len(ranks) + 1) / ranks)

    return best_times(run, repeats=2)[0] * len(query) / sample
