"""The one table of records: groups as tags, the metric `main`, tagged directions, and display names."""

import numpy as np
import pytest

import rankgauge as rg
from rankgauge.reports.display_names import DisplayNames
from rankgauge.reports.loading import gather
from rankgauge.reports.records import by_metric, given_values
from rankgauge.reports.selection import chosen_values, parse_where, split_by_groups
from tests.reports.conftest import with_hits


def test_a_group_splits_records_only_where_it_is_named_and_a_tag_wins():
    groups = {"site": list("aabbb"), "night": [0, 1, 0, 1, 1]}
    numbers = by_metric(gather(with_hits([1, 0, 1, 1, 0], groups=groups)).records)
    assert len(split_by_groups(numbers, ["method"])) == 1
    parts = split_by_groups(numbers, ["site", "night"])
    values = {(part.tags["site"], part.tags["night"]): part.value for part in parts}
    assert values == {("a", 0): 1, ("a", 1): 0, ("b", 0): 1, ("b", 1): 0.5}
    tagged = by_metric(gather(with_hits([1, 0, 1, 1, 0], groups=groups, tags={"site": "all"})).records)
    assert [(part.tags["site"], part.value) for part in split_by_groups(tagged, ["site"])] == [("all", 0.6)]


@pytest.mark.parametrize(
    ("asked", "found"),
    [("0.01", ["1e-2"]), ("1e-3", [0.001]), ("0.10", ["0.10"]), ("0.1", [0.1]), ("7,0", ["007", 0])],
)
def test_where_finds_the_exact_text_or_else_the_number(asked, found):
    values = [0, 0.001, "1e-2", 0.1, "0.10", "007", "none"]
    records = gather([with_hits([1, 0], name="a", tags={"beta": beta}) for beta in values[::-1]]).records
    assert chosen_values(records, parse_where([f"beta={asked}"])) == {"beta": found}
    assert given_values(records, "beta") == [0, 0.001, "1e-2", "0.10", 0.1, "007", "none"]


def test_directions_in_separate_results_stand_beside_those_of_one():
    images, texts = np.random.default_rng(0).normal(size=(2, 30, 4))
    truth = rg.Captions(np.arange(30))

    def result(name, noise, **tags):
        return rg.evaluate(rg.Cosine(images, images + noise * texts), truth, "hit@1", name=name, tags=tags)

    whole, early, late = (
        result("base", 1),
        result("ours", 0.5, direction="i2t"),
        result("ours", 0.2, direction="t2i"),
    )
    cells = rg.compare([whole, early, late], resamples=99).cells["ours"]
    assert {key: cell.value for key, cell in cells.items()} == {
        "i2t/hit@1": early["i2t/hit@1"],
        "t2i/hit@1": late["t2i/hit@1"],
    }
    joined = rg.compare([whole, result("ours", 0.2)], resamples=99).cells["ours"]
    assert cells["t2i/hit@1"] == joined["t2i/hit@1"]
    with pytest.raises(rg.InputError, match="tagged direction=up, but its directions are i2t and t2i"):
        rg.compare(result("ours", 1, direction="up"))


def test_a_tag_names_the_direction_of_a_result_that_has_none():
    results = [
        with_hits(hits, name="a", tags={"direction": way}) for way, hits in (("v2t", [1, 0]), ("t2v", [1, 1]))
    ]
    cells = rg.compare(results, resamples=99).cells["a"]
    assert {key: cell.value for key, cell in cells.items()} == {"v2t/hit@1": 0.5, "t2v/hit@1": 1}
    assert list(results[0].metrics) == ["hit@1"]
    assert results[0].records()[0]["direction"] == "v2t"
    with pytest.raises(rg.InputError, match="without a slash"):
        with_hits([1], tags={"direction": "a/b"})


def test_display_names_give_figures_plain_text_an_order_and_colours():
    names = DisplayNames.read(
        {
            "a": r"\textbf{A\&B}~\cite{x} ($\lambda$)",
            "b": {"text": "$b$", "colour": "#D55E00", "order": 2},
            "c": {"order": 1},
        }
    )
    assert [names.text(name) for name in "abc"] == ["A&B (λ)", "$b$", "c"]
    assert (names.order, names.colours) == (["c", "b"], {"b": "#D55E00"})
    with pytest.raises(rg.InputError, match="Did you mean 'order'"):
        DisplayNames.read({"a": {"ordre": 1}})
