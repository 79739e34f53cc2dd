"""Reading a hashing label list."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import best_times, within
from rankgauge.files.loader import FileLoader
from rankgauge.files.reading import ReadOptions


def label_list():
    labels = (np.random.default_rng(0).random((200_000, 21)) < 0.1).astype(int)
    lines = [
        f"images/{row}_{row * 7919}.jpg {' '.join(map(str, own))}\n"
        for row, own in enumerate(labels.tolist())
    ]
    with tempfile.TemporaryDirectory() as folder:
        short, usual, long = (Path(folder) / f"{name}.txt" for name in ("short", "usual", "long"))
        for path, content in ((short, lines[:20_000]), (usual, lines), (long, lines * 10)):
            path.write_text("".join(content))

        def read(path):
            return lambda: FileLoader(ReadOptions()).load(str(path), "labels").values

        assert np.array_equal(read(usual)(), labels)
        times = best_times(
            read(usual), lambda: np.loadtxt(usual, usecols=range(1, 22)), read(short), read(long), repeats=3
        )
    ours, numpy, tenth, tenfold = times
    yield within("A label list of 200,000 lines", ours, numpy, "`numpy.loadtxt`", 2)
    yield within("The same, against a tenth of the lines", ours, tenth, "20,000 lines", 13)
    yield within("Ten times the lines", tenfold, ours, "200,000 lines", 13)


BENCHMARKS = [label_list]
