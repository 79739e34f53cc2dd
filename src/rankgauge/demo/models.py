"""Classic linear models for the demo. Each takes centred rows and returns a projection."""

import numpy as np

from rankgauge.arrays import Array


def principal_axes(rows: Array) -> Array:
    return np.asarray(np.linalg.svd(rows, full_matrices=False).Vh.T)


def lsh(rows: Array, bits: int, rng: np.random.Generator) -> Array:
    """Random hyperplanes."""
    return rng.standard_normal((rows.shape[1], bits))


def itq(rows: Array, bits: int, rng: np.random.Generator) -> Array:
    """Iterative quantisation (Gong and Lazebnik): turn the principal axes towards a cube's corners."""
    axes = principal_axes(rows)[:, :bits]
    reduced, rotation = rows @ axes, np.linalg.qr(rng.standard_normal((bits, bits))).Q
    for _ in range(50):
        left, _, right = np.linalg.svd(reduced.T @ np.sign(reduced @ rotation))
        rotation = left @ right
    return np.asarray(axes @ rotation)


def cca(first: Array, second: Array, dimensions: int) -> tuple[Array, Array]:
    """Canonical correlation analysis, with a ridge because some pixels never vary."""
    whiten = [
        np.linalg.inv(np.linalg.cholesky(np.cov(side.T) + np.eye(side.shape[1]))).T
        for side in (first, second)
    ]
    left, correlations, right = np.linalg.svd((first @ whiten[0]).T @ (second @ whiten[1]) / len(first))
    weights = correlations[:dimensions]
    return whiten[0] @ left[:, :dimensions] * weights, whiten[1] @ right[:dimensions].T * weights
