import numpy as np
import pytest

import rankgauge as rg


def with_hits(hits, metrics="hit@1", **options):
    """A result whose queries find their one match first where `hits` is true, and otherwise second."""
    margin = np.where(hits, 1.0, -1.0)
    truth = rg.Pairs(np.zeros((len(margin), 1), int))
    return rg.evaluate(rg.Similarities(np.c_[margin, 0 * margin]), truth, metrics, **options)


@pytest.fixture
def hashed():
    """Make a result whose quality falls with `noise`."""

    def make(name=None, bits=16, noise=1.0, seed=0, classes=("a_1", "$b$", "<c>"), **options):
        rng = np.random.default_rng(seed)
        centres, labels = rng.normal(size=(3, bits)), [np.arange(count) % 3 for count in (40, 90)]
        codes = [centres[side] + noise * rng.normal(size=(len(side), bits)) for side in labels]
        truth = rg.Labels(*(np.array(classes)[side] for side in labels))
        return rg.evaluate(
            rg.Hamming(*codes), truth, curves=["pr_radius", "pr_rank", "cmc"], name=name, **options
        )

    return make
