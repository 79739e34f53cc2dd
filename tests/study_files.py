"""A small study on disk."""

from pathlib import Path

import numpy as np

PATTERN = "runs/{dataset}/{method}_{bits}_{seed}.npz"
LABELS = np.arange(6) % 3, np.arange(30) % 3


def codes(bits, seed):
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(3, bits))
    return [np.sign(centres[labels] + 1.5 * rng.normal(size=(len(labels), bits))) for labels in LABELS]


def write_run(path, bits, seed=0):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    query, gallery = codes(bits, seed)
    np.savez(path, qB=query, rB=gallery, qL=LABELS[0], rL=LABELS[1])


def write_study():
    for seed, method in enumerate(["lsh", "deep_hash"]):
        for bits in (8, 16):
            write_run(f"runs/coco/{method}_{bits}_1.npz", bits, seed)
