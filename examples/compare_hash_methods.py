"""Compare two hashing methods across code lengths, and write the table and figures for a paper."""

from pathlib import Path

import numpy as np

import rankgauge as rg

rng = np.random.default_rng(0)
labels = rng.integers(0, 10, 2200)
features = rng.normal(size=(10, 128))[labels] + 2 * rng.normal(size=(2200, 128))
truth = rg.Labels(labels[:200], labels[200:])
axes = np.linalg.svd(features[200:], full_matrices=False).Vh[:10].T

projections = {
    "Random": lambda bits: rng.normal(size=(128, bits)),
    "PCA + random": lambda bits: axes @ rng.normal(size=(10, bits)),
}
results = {name: [] for name in projections}
for name, project in projections.items():
    for bits in (16, 32, 64):
        codes = features @ project(bits)
        results[name].append(rg.evaluate(rg.Hamming(codes[:200], codes[200:]), truth, ["map@500"]))

comparison = rg.compare(results)
print(comparison)
Path("table.tex").write_text(comparison.to_latex(), encoding="utf-8")
rg.plot(results, "bits").figure.savefig("bits.pdf")
rg.plot({"PCA + random": results["PCA + random"]}, "per_class").figure.savefig("classes.pdf")
