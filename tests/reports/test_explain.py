import pytest

import rankgauge as rg

# + - {+ -} - +, and a query with nothing in its top 3.
GIVEN = rg.Distances([[0, 1, 2, 2, 3, 4], [9, 1, 2, 3, 4, 5]]), rg.Pairs([[0, 2, 5], [0]]), "map@3"


def test_each_convention_that_applies():
    results = rg.explain(*GIVEN).results
    assert not {"cuhk03", "sysu"} & set(results)
    expected = {"default": 11 / 24, "deephash": 5 / 12, "hashnet": 5 / 6, "ap_denominator=relevant": 5 / 18}
    assert {name: results[name]["map@3"] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("claimed", "verdict"),
    [
        (83.33, "under hashnet."),
        (0.8333, "under hashnet."),
        ("83.3 %", "under hashnet."),
        ("83.30", "Nothing reproduces"),
        (47.5, "within the tie range"),
    ],
)
def test_verdicts(claimed, verdict):
    assert verdict in rg.explain(*GIVEN, claimed=claimed).verdict


def test_a_claim_must_be_a_figure():
    with pytest.raises(rg.InputError, match="as it was printed"):
        rg.explain(*GIVEN, claimed="about half")


def test_a_small_figure_may_be_in_percent():
    given = rg.Distances([range(200)] * 200), rg.Pairs(range(200)), "hit@1"
    assert "is reproduced" in rg.explain(*given, claimed="0.50").verdict
    assert "Nothing reproduces" in rg.explain(*GIVEN, claimed="1").verdict


def test_each_direction_has_a_table_of_its_own(rng):
    text = str(rg.explain(rg.Similarities(rng.random((4, 8))), rg.Captions([0, 1, 2, 3] * 2), "map"))
    heads = [line.split()[1] for line in text.splitlines() if line.startswith("convention")]
    assert heads == ["i2t/map", "t2i/map"]
