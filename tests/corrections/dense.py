"""The corrections by their definitions, over a whole float64 matrix. More is closer."""

import numpy as np
from scipy.special import logsumexp


def unit(rows):
    rows = np.asarray(rows, float)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)


def best_items(similarities, k):
    return np.argsort(-similarities, axis=1, kind="stable")[:, :k]


def nnn(query, gallery, bank=None, k=128, weight=0.75):
    to_bank = (query if bank is None else bank) @ gallery.T
    return query @ gallery.T - weight * np.sort(to_bank, axis=0)[-k:].mean(axis=0)


def qb_norm(query, gallery, bank=None, beta=20, k=1):
    s, to_bank = query @ gallery.T, (query if bank is None else bank) @ gallery.T
    normalised = np.isin(best_items(s, 1), best_items(to_bank, k))
    return np.where(normalised, s - logsumexp(beta * to_bank, axis=0) / beta, s)


def dual_softmax_logs(query, gallery, beta=100):
    """The signs of the scores, and the logarithms of their magnitudes."""
    s = query @ gallery.T
    return np.sign(s), np.log(np.abs(np.where(s == 0, 1, s))) + beta * s - logsumexp(beta * s, axis=0)


def dual_softmax(query, gallery, beta=100):
    signs, logs = dual_softmax_logs(query, gallery, beta)
    return signs * np.exp(logs)


def query_expansion(query, gallery, k=10, alpha=3):
    query, gallery = unit(query), unit(gallery)
    best = best_items(query @ gallery.T, k)
    weights = np.maximum(np.take_along_axis(query @ gallery.T, best, axis=1), 0) ** alpha
    return unit(query + np.einsum("qk,qkd->qd", weights, gallery[best])) @ gallery.T
