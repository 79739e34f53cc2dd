"""Embeddings on which rounding errors do not scatter, but add up."""

import numpy as np


def _probabilities(rng, base):
    logits = 0.5 * base + 9 * (np.arange(base.shape[1]) == rng.integers(0, 3, (len(base), 1)))
    return np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)


STYLES = {
    "gaussian": lambda rng, base: base,
    "probabilities": _probabilities,
    "saturated tanh": lambda rng, base: np.tanh(20 * base),
    "one dominant dimension": lambda rng, base: base + 3000 * (np.arange(base.shape[1]) == 0),
    "non-negative": lambda rng, base: np.abs(base),
    "large offset": lambda rng, base: base + 10_000,
    "nearly constant": lambda rng, base: 1.7 + base * 1e-5,
    "scaled codes": lambda rng, base: np.sign(base) / np.sqrt(base.shape[1]),
    "uneven lengths": lambda rng, base: base * 10.0 ** rng.integers(-12, 12, (len(base), 1)),
    "huge": lambda rng, base: base * 1e25,
    "tiny": lambda rng, base: base * 1e-25,
}
WIDTHS = (3, 48, 200, 1000, 4096)


def hard_rows(style, rng, count, width):
    """float32 rows that lie at several distances from one centre."""
    base = rng.normal(size=width) + rng.normal(size=(count, width)) * rng.choice([0.01, 0.3, 3], (count, 1))
    return STYLES[style](rng, base).astype(np.float32)
