"""The rsum of a method that keeps each direction in a result by itself."""

import numpy as np
import pytest

import rankgauge as rg

IMAGES = np.arange(40) // 2


def evaluated(matrix, name, direction=None, **tags):
    truth = rg.Captions(IMAGES, direction=direction) if direction else rg.Captions(IMAGES)
    return rg.evaluate(rg.Similarities(matrix), truth, name=name, tags=tags)


def test_each_direction_adds_the_hits_of_its_best_epoch(rng):
    base, first, second = rng.normal(size=(3, 20, 40)) + (np.arange(20)[:, None] == IMAGES)
    results = [evaluated(base, "base"), evaluated(first, "ours"), evaluated(second, "ours")]
    results[1].tags["direction"], results[2].tags["direction"] = "i2t", "t2i"
    i2t = (first > np.where(np.arange(20)[:, None] == IMAGES, first, -np.inf).max(axis=1)[:, None]).sum(
        axis=1
    )
    t2i = (second > second[IMAGES, np.arange(40)]).sum(axis=0)
    expected = sum(np.mean(above < k) for above in (i2t, t2i) for k in (1, 5, 10))
    assert rg.compare(results, "rsum").cells["ours"]["rsum"].value == pytest.approx(expected)


@pytest.mark.filterwarnings("error")
def test_two_halves_have_the_interval_and_the_test_of_the_whole(rng):
    base, ours = rng.normal(size=(2, 20, 40)) + (np.arange(20)[:, None] == IMAGES)
    halves = [evaluated(ours, "ours", direction) for direction in ("t2i", "i2t")]
    for half, direction in zip(halves, ("t2i", "i2t"), strict=True):
        half.tags["direction"] = direction
    found, expected = (
        rg.compare([*results, evaluated(base, "base")], "rsum", baseline="base").cells["ours"]["rsum"]
        for results in (halves, [evaluated(ours, "ours")])
    )
    assert (found.value, *found.interval, found.p) == pytest.approx(
        (expected.value, *expected.interval, expected.p)
    )


def test_a_method_with_one_half_is_named_as_left_out(rng):
    base, ours = rng.normal(size=(2, 20, 40)) + (np.arange(20)[:, None] == IMAGES)
    half = evaluated(ours, "ours")
    half.tags["direction"] = "i2t"
    with pytest.warns(rg.InputWarning, match="'ours' is not in the table"):
        assert list(rg.compare([evaluated(base, "base"), half], "rsum").cells) == ["base"]
