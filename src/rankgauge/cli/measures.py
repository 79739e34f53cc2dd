"""The measure that --measure and its companions choose, applied to the features."""

from typing import Any

import numpy as np

from rankgauge.arrays.indexing import evenly_spaced
from rankgauge.cli.inputs import Inputs
from rankgauge.cli.options import Codes
from rankgauge.errors import InputError
from rankgauge.scores.base import Scores
from rankgauge.scores.embeddings import MEASURES
from rankgauge.scores.hamming import Hamming


def _cosine_misranks(features: Any) -> bool:
    """Whether these are 0/1 codes of unequal weight. On other codes cosine ranks as Hamming does."""
    if not isinstance(features, np.ndarray) or features.dtype.kind not in "biuf":
        return False
    sample = features[evenly_spaced(len(features), 64)]
    return bool(np.isin(sample, (0, 1)).all() and np.ptp(np.count_nonzero(sample, axis=1)))


def _may_be_packed(features: Any) -> bool:
    return isinstance(features, np.ndarray) and features.dtype == np.uint8 and features.max(initial=0) > 1


def measured(inputs: Inputs, measure: str | None, *sides: Any) -> Scores:
    codes = inputs.shared.codes
    inputs.used |= {"measure", *vars(codes)}
    if measure == "hamming":
        return Hamming(*sides, packed_bits=codes.packed_bits, threshold=codes.threshold)
    if codes != Codes():
        raise InputError("--packed-bits and --threshold describe hash codes, so they need --measure hamming.")
    if measure is None:
        measure = "euclidean" if str(inputs.shared.rules.preset).lower() == "torchreid" else "cosine"
        if measure == "cosine" and any(map(_cosine_misranks, sides)):
            inputs.warnings.append(
                "The features are 0/1 codes, which cosine ranks differently from the Hamming distance. Pass "
                "--measure hamming, or --measure cosine if that is meant."
            )
        elif all(map(_may_be_packed, sides)):
            inputs.warnings.append(
                "The features are bytes. If they are packed hash codes, pass --measure hamming and "
                f"--packed-bits; if not, pass --measure {measure}."
            )
    return MEASURES[measure](*sides)
