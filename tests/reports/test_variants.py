"""Tags that describe a method, and tags that take its place in an ablation."""

import json

import numpy as np
import pytest
from scipy import stats

import rankgauge as rg
from tests.reports.conftest import with_hits

pytestmark = pytest.mark.slow


def share(count, name=None, **tags):
    return with_hits(np.arange(20) < count, name=name, tags=tags)


def body(table):
    """The rows of the Markdown, each as its cells."""
    lines = [line for line in table.to_markdown().splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[2:]]


def test_descriptions_follow_the_name_and_part_no_rivals():
    results = [share(8, "base", backbone="R50"), share(18, "ours", backbone="ViT", venue="Here")]
    quoted = [{"method": "Earlier", "venue": "W_1", "backbone": "R18", "metric": "hit@1", "percent": 50}]
    table = rg.compare(results, describe=["venue", "backbone"], quoted=quoted, style="paper", digits=0)
    assert body(table) == [
        [r"Earlier\*", r"W\_1", "R18", "<u>50</u>"],
        ["base", "–", "R50", "40"],
        ["ours", "Here", "ViT", "**90**†"],
    ]
    assert table.cells["ours"]["hit@1"].p == pytest.approx(stats.binomtest(10, 10).pvalue, abs=0.002)


def test_a_method_with_two_backbones_has_two_rows_that_compete():
    results = [
        share(count, name, net=net) for count, name, net in ((4, "a", "R"), (12, "a", "V"), (13, "b", "V"))
    ]
    cells = rg.compare(results, describe="net").cells
    assert {row: line["hit@1"].p is None for row, line in cells.items()} == {
        "a, R": True,
        "a, V": False,
        "b": False,
    }
    table = rg.compare(results, describe="net", baseline="a, V")
    assert table.cells["b"]["hit@1"].p == 1
    assert "differs from a, V" in str(table)


@pytest.mark.parametrize(
    ("no", "yes"), [(0, 1), (False, True), ("no", "yes"), ("without", "With"), (None, "on")]
)
@pytest.mark.parametrize("named", ["alike", "apart", None])
def test_variants_compete_and_the_first_is_the_baseline(no, yes, named):
    counts = {(yes, yes): 18, (no, yes): 10, (yes, no): 9, (no, no): 8}
    results = [
        share(
            count,
            named and ("net" if named == "alike" else f"net{count}"),
            **{tag: value for tag, value in zip(("DEE", "MFA"), parts, strict=True) if value is not None},
            trial=trial,
        )
        for parts, count in counts.items()
        for trial in (1, 2)
    ]
    table = rg.compare(results, variants=["DEE", "MFA"], style="paper", digits=0, std=False)
    assert body(table) == [["", "", "40"], ["✓", "", "45"], ["", "✓", "<u>50</u>"], ["✓", "✓", "**90**†"]]
    assert table.to_latex().count(r"\checkmark") == 4
    assert "amssymb" in table.to_latex()
    first, *_, last = table.records()
    assert first["p"] is None
    assert last["p"] == pytest.approx(3 * stats.binomtest(10, 10).pvalue, abs=0.004)


def test_other_values_are_no_ticks_and_stay_text():
    results = [share(5 + n, "net", layers=n, loss=loss) for n, loss in enumerate(["a&b", "a&b", "<c>"])]
    table = rg.compare(results, variants="layers,loss", style="paper", baseline="layers=1, loss=a&b")
    assert [row[:2] for row in body(table)] == [["0", "a&amp;b"], ["1", "a&amp;b"], ["2", "&lt;c&gt;"]]
    assert table.cells["layers=1, loss=a&b"]["hit@1"].p is None
    assert "a&b" not in table.to_latex()
    assert "<c>" not in table._repr_html_()


def test_two_methods_of_one_variant_are_not_averaged():
    results = [share(5 + on, name, DEE=on) for name in "ab" for on in (0, 1)]
    with pytest.raises(rg.InputError, match="method varies within a cell"):
        rg.compare(results, variants="DEE")
    blocks = rg.compare(results, variants="DEE", rows="method").records()
    assert [(each["method"], each["p"]) for each in blocks] == [("a", None), ("a", 1), ("b", None), ("b", 1)]
    with pytest.raises(rg.InputError, match="Did you mean 'DEE'"):
        rg.compare(results, variants="DE")


def test_display_names_fix_the_order_and_give_text_to_every_format():
    names = {"b": {"text": "B & co", "order": 1}, "a": {"latex": r"\emph{A}", "order": 2}, "net": "Backbone"}
    table = rg.compare([share(5, "a", net="R"), share(9, "b", net="V")], describe="net", display_names=names)
    assert [row[0] for row in body(table)] == ["B &amp; co", "a"]
    assert all(part in table.to_latex() for part in (r"B \& co &", r"\emph{A} &", "& Backbone &"))


def test_quoted_methods_stay_first_unless_they_are_given_a_place():
    quoted = [{"method": name, "metric": "hit@1", "percent": 50} for name in "pq"]
    names = {"b": {"order": 1}, "q": {"order": 2}}
    table = rg.compare([share(5, "a"), share(9, "b")], quoted=quoted, display_names=names)
    assert list(table.cells) == ["p", "b", "q", "a"]


def test_each_keyword_has_its_flag(tmp_path, capsys):
    from rankgauge.cli import main

    for number, (dataset, on) in enumerate([("A", 0), ("A", 1), ("B", 0), ("B", 1)]):
        share(4 * number, "net", dataset=dataset, DEE=on, size=10 + on).save(tmp_path / f"{number}.json")
    flags = "-m main --average dataset --variants DEE --describe size --json --resamples 99"
    main(["compare", str(tmp_path), *flags.split()])
    found = json.loads(capsys.readouterr().out)["cells"]
    assert [(each["DEE"], each["size"], round(each["value"], 9)) for each in found] == [
        (0, 10, 0.2),
        (1, 11, 0.4),
    ]


def test_a_number_that_keeps_its_spelling_is_shown_with_its_tag():
    table = rg.compare([share(8, "2020", beta="1e-2"), share(9, "ours", beta="1e-2")], style="paper")
    assert "beta=1e-2." in str(table)
    assert "differs from 2020 " in str(table)


@pytest.mark.filterwarnings("error:Some quoted")
def test_a_quoted_venue_that_the_table_does_not_show_gets_no_warning():
    results = [share(8, "base", venue="A"), share(12, "ours", venue="B")]
    quoted = [{"method": "Earlier", "venue": "C", "metric": "hit@1", "percent": 50}]
    table = rg.compare(results, quoted=quoted, style="paper", digits=0)
    assert [row[1] for row in body(table)] == ["<u>50</u>", "40", "**60**"]


def test_a_variant_has_one_row_however_its_yes_or_no_is_spelt():
    off = [share(4, "m", seed=1), share(6, "m", seed=2, part=0), share(8, "m", seed=3, part="no")]
    on = [share(10, "m", seed=1, part=1), share(14, "m", seed=2, part="yes")]
    cells = rg.compare(off + on, variants="part").records()
    assert [cell["value"] for cell in cells] == pytest.approx([6 / 20, 12 / 20])


def test_the_legend_gives_nameless_variants_no_name():
    table = rg.compare([share(8, A=0, dataset="X"), share(12, A=1, dataset="X")], variants="A", style="paper")
    assert "\nX. " in str(table)
