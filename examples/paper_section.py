"""Build a cross-modal hashing paper's main table and figures, from generated runs, in three commands.

Every method, data set and number here is made up. Run it twice: the second time, nothing is evaluated.
"""

import itertools
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
from scipy.io import savemat

QUERIES, GALLERY = 200, 2000
CLASSES = {"Scenes": 12, "Objects": 20}
NOISE = {"Linear": 2.6, "Kernel": 2.2, "Pairwise": 1.8, "Triplet": 1.6, "Ours": 1.4}
BITS, SEEDS = (16, 32, 64, 128), (1, 2, 3)


def train(labels, noise, bits, rng):
    """Stands in for training: each modality's codes are a noisy projection of the labels."""
    signal = labels @ rng.normal(size=(labels.shape[1], bits))
    arrays = {"q_l": labels[:QUERIES], "r_l": labels[QUERIES:]}
    for modality, difficulty in (("img", 1.0), ("txt", 0.85)):
        errors = (
            rng.normal(size=labels.shape) @ rng.normal(size=(labels.shape[1], bits)) / labels.shape[1] ** 0.5
        )
        outputs = signal + noise * difficulty * 0.6 * (errors + rng.normal(size=signal.shape))
        codes = np.where(outputs > 0, 1, -1).astype(np.int8)
        arrays |= {f"q_{modality}": codes[:QUERIES], f"r_{modality}": codes[QUERIES:]}
    return arrays


def write_runs():
    rng = np.random.default_rng(0)
    for dataset, classes in CLASSES.items():
        labels = (rng.random((QUERIES + GALLERY, classes)) < 0.08).astype(np.int8)
        labels[np.arange(len(labels)), rng.integers(classes, size=len(labels))] = 1
        Path("runs", dataset).mkdir(parents=True, exist_ok=True)
        for (method, noise), bits, seed in itertools.product(NOISE.items(), BITS, SEEDS):
            savemat(f"runs/{dataset}/{method}_{bits}_{seed}.mat", train(labels, noise, bits, rng))


def write_published():
    """An earlier paper that reported one data set, and no codes of 128 bits."""
    lines = ["method,dataset,direction,bits,metric,percent"]
    for direction, values in {"i2t": (39.4, 43.0, 47.9), "t2i": (39.9, 43.8, 48.5)}.items():
        lines += [f"Earlier,Scenes,{direction},{b},map,{v}" for b, v in zip(BITS[:3], values, strict=True)]
    Path("published.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")


def rankgauge(arguments):
    print(f"\n$ rankgauge {arguments}", flush=True)
    subprocess.run([sys.executable, "-m", "rankgauge", *shlex.split(arguments)], check=True)


if not Path("runs").exists():
    write_runs()
if not Path("published.csv").exists():
    write_published()

rankgauge("hashing 'runs/{dataset}/{method}_{bits}_{seed}.mat' --preset dcmh -m map -o results/")
rankgauge(
    "compare results/ --columns dataset,direction,bits --quoted published.csv "
    "--style paper --no-std -o main.tex"
)
rankgauge(
    "plot results/ --kind pr_radius --panels dataset,direction --where bits=64 --highlight Ours -o pr.pdf"
)
