"""Seeded embeddings with the traits of a trained model's that decide how fast they can be ranked.

- All rows of one modality share an offset, so that unrelated items still have a positive cosine.
- A few directions hold much of the variance, and they are not the coordinate axes.
- Classes come in families of look-alikes, which compete for the top ranks.
- Some items lie much further from their class than others.
"""

from typing import NamedTuple

import numpy as np
from scipy.fft import dct

_FAMILY_SIZE = 4  # classes, on average
_FAMILY_SHARE = 0.6  # of the variance of a class's centre
_STRONG_DIRECTIONS = 7  # The variance has halved after this many.
_HARDNESS_SHAPE = 15  # A gamma distribution of this shape varies by about a quarter of its mean.
_CAMERAS = 6
_ROWS_AT_ONCE = 4096


class People(NamedTuple):
    features: np.ndarray
    ids: np.ndarray
    cameras: np.ndarray


def _class_centres(rng, classes, width):
    """Rows of unit variance in each dimension. Those of one family are correlated."""
    family = rng.integers(max(1, classes // _FAMILY_SIZE), size=classes)
    centres = rng.normal(scale=np.sqrt(1 - _FAMILY_SHARE), size=(classes, width))
    centres += rng.normal(scale=np.sqrt(_FAMILY_SHARE), size=(family.max() + 1, width))[family]
    return centres.astype(np.float32)


def _random_vector(rng, width, length):
    vector = rng.normal(size=width)
    return vector * length / np.linalg.norm(vector)


def _embed(rng, centres, labels, noise, offset):
    """A float32 row near the centre of each label. Without noise and offset, its length is about 1."""
    width = centres.shape[1]
    variances = 1 / (1 + np.arange(width) / _STRONG_DIRECTIONS)
    scales = np.sqrt(variances / variances.sum())
    hardness = rng.gamma(_HARDNESS_SHAPE, 1 / _HARDNESS_SHAPE, size=len(labels))
    features = np.empty((len(labels), width), np.float32)
    for start in range(0, len(labels), _ROWS_AT_ONCE):  # A large gallery needs no large temporaries.
        rows = slice(start, start + _ROWS_AT_ONCE)
        latent = centres[labels[rows]]
        latent += noise * hardness[rows, None] * rng.standard_normal(latent.shape, np.float32)
        # The cosine transform is orthogonal, and spreads each strong direction over all coordinates.
        features[rows] = dct(latent * scales, type=4, norm="ortho") + offset
    return features


def people(queries=3368, gallery=15_913, width=2048, identities=750, noise=1.09, seed=0):
    """The queries and the gallery of a re-ID test set, each as `People`.

    The default sizes are Market-1501's, and give a cosine mAP of about 0.89.
    """
    rng = np.random.default_rng(seed)
    centres, offset = _class_centres(rng, identities, width), _random_vector(rng, width, 0.5)

    def photograph(count):
        ids, cameras = rng.integers(identities, size=count), rng.integers(_CAMERAS, size=count) + 1
        return People(_embed(rng, centres, ids, noise, offset), ids, cameras)

    return photograph(queries), photograph(gallery)


def captioned(images=5000, per_image=5, width=512, noise=1.29, seed=0):
    """Image features, text features and `image_of_text`. Each modality has an offset of its own.

    The default sizes are COCO 5K's, and give a cosine text-to-image hit@1 of about 0.55.
    """
    rng = np.random.default_rng(seed)
    scenes, image_of_text = _class_centres(rng, images, width), np.repeat(np.arange(images), per_image)
    image_features = _embed(rng, scenes, np.arange(images), noise, _random_vector(rng, width, 1.5))
    text_features = _embed(rng, scenes, image_of_text, noise, _random_vector(rng, width, 1.5))
    return image_features, text_features, image_of_text
