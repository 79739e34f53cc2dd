"""What a reader takes from a table's bold type, blanks and signs must be true."""

import itertools
import re
import shutil
import subprocess
import unicodedata

import pytest

import rankgauge as rg
from rankgauge.io import markup

BOLD = {
    str: r"\*([0-9.]+)\*",
    rg.Comparison.to_markdown: r"\*\*([0-9.]+)\*\*",
    rg.Comparison.to_latex: r"\\textbf\{([0-9.]+)\}",
    rg.Comparison._repr_html_: r"<b>([0-9.]+)</b>",
}


def scoring(percent, name, **tags):
    """A result whose hit@1 over twenty queries is `percent`."""
    distances = [[0, 1] if 5 * query < percent else [1, 0] for query in range(20)]
    return rg.evaluate(rg.Distances(distances), rg.Pairs([[0]] * 20), "hit@1", name=name, tags=tags)


def bold(table):
    """The bold numbers, on which all formats must agree."""
    (found,) = {tuple(map(float, re.findall(pattern, write(table)))) for write, pattern in BOLD.items()}
    return sorted(found)


def published(method, percent, **tags):
    return {"method": method, "metric": "hit@1", "percent": percent, **tags}


@pytest.mark.parametrize("style", ["default", "paper"])
@pytest.mark.parametrize(
    "layout",
    [{"rows": "method,venue"}, {"rows": "venue"}, {"rows": "metric", "columns": "method,venue"}],
    ids=str,
)
def test_a_venue_parts_no_rivals(layout, style):
    quoted = [
        published("p", 90, venue="ICCV"),
        published("q", 30, venue="TIP"),
        published("r", 20, venue="TIP"),
    ]
    table = rg.compare(
        [scoring(40, "a"), scoring(60, "b")], quoted=quoted, style=style, resamples=20, **layout
    )
    assert bold(table) == [90]


def test_no_bold_where_the_rivals_cannot_be_seen():
    results = [scoring(40, "a", net="small"), scoring(60, "b", net="small"), scoring(90, "c", net="large")]
    with pytest.warns(rg.InputWarning, match="only where their net is the same"):
        table = rg.compare(results, rows="method,net", style="paper", resamples=20)
    assert (bold(table), "bold" in str(table), "underline" in table.to_latex()) == ([], False, False)


def test_blocks_say_that_each_has_its_best_and_a_lone_cell_is_plain():
    results = [scoring(40, "a", net="small"), scoring(60, "b", net="small"), scoring(90, "c", net="large")]
    table = rg.compare(results, rows="net", resamples=20)
    assert bold(table) == [60]
    assert "For each net, the best is bold." in str(table)


def test_a_setting_may_follow_the_method():
    percents = {("a", "X"): 40, ("a", "Y"): 90, ("b", "X"): 60, ("b", "Y"): 80}
    results = [scoring(percent, name, dataset=dataset) for (name, dataset), percent in percents.items()]
    table = rg.compare(results, rows="method,dataset", resamples=20)
    assert (bold(table), "For each dataset" in str(table)) == ([60, 90], True)


def row_labels(table, count):
    lines = [line for line in table.to_markdown().splitlines()[2:] if line.startswith("|")]
    return [tuple(cell.strip() for cell in line.split("|")[1 : count + 1]) for line in lines]


@pytest.mark.parametrize("values", [(0, 1), (False, True), ("no", "yes"), ("off", "on"), ("✓", "✗")], ids=str)
@pytest.mark.parametrize("methods", ["a", "ab"])
def test_every_row_of_an_ablation_shows_its_switches(values, methods):
    rows = list(itertools.product(values, values, methods))
    table = rg.compare([scoring(50, name, x=x, y=y) for x, y, name in rows], rows="x,y", resamples=20)
    assert row_labels(table, 3) == [tuple(map(str, row)) for row in rows]


def test_a_name_is_left_out_only_within_its_block():
    rows = itertools.product(["arc", "triplet"], ["mean"], "ab")
    results = [scoring(50, name, loss=loss, pooling=pooling) for loss, pooling, name in rows]
    table = rg.compare([*results, scoring(50, "a", loss="triplet", pooling="sum")], rows="loss,pooling")
    blank = ("", "")
    assert row_labels(table, 2) == [("arc", "mean"), blank, ("triplet", "mean"), blank, ("triplet", "sum")]


@pytest.mark.parametrize(
    ("name", "latex"),
    [
        ("βVAE", r"$\beta$VAE"),
        ("Δ≠0", r"$\Delta$$\neq$0"),
        ("ℓ₂", r"$\ell$$_2$"),
        (unicodedata.normalize("NFD", "Jégou"), "Jégou"),
        ("a---b", "a-{}-{}-b"),
    ],
)
def test_signs_become_latex(name, latex):
    assert f"\n{latex} & " in rg.compare(scoring(50, name), resamples=20).to_latex()


@pytest.mark.parametrize("sign", ["模", "Ж", "✓", "ą"])
def test_other_signs_are_named(sign, cli):
    result = scoring(50, "a", dataset=f"x{sign}")
    with pytest.warns(rg.InputWarning, match=f"set {sign} "):
        rg.compare(result, columns="dataset", resamples=20).to_latex()
    result.save("r.json")
    assert (
        f"warning: pdfLaTeX may not be able to set {sign}"
        in cli("compare", "r.json", "--rows", "dataset", "-o", "t.tex").err
    )
    assert "Mine" in rg.compare(result, columns="dataset", display_names={f"x{sign}": "Mine"}).to_latex()


@pytest.mark.extras
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_pdflatex_sets_every_sign_that_gets_no_warning(tmp_path):
    texts = [markup.latex(f"a{chr(code)}b") for code in range(0x3000)]
    body = "\n\n".join(rf"{text} \textbf{{{text}}}" for text in texts if not markup.latex_warnings(text))
    source = rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "t.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-draftmode", "t.tex"]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert ran.returncode == 0, ran.stdout[-500:]
    assert b"Missing character" not in (tmp_path / "t.log").read_bytes()
