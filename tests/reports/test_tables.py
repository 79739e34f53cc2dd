"""Tables over tags: their layout, published rows, the paper style and the marks."""

import csv
import io
import itertools
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg

PUBLISHED = "method,dataset,direction,bits,metric,percent\nOld,a,i2t,8,mAP,99.5\nOld,A,t2i,8,map,12\n"


def run(name, dataset="A", bits=8, seed=1, metrics="map"):
    """Cross-modal codes. Later letters of the alphabet are better methods."""
    rng = np.random.default_rng([ord(name[0]), ord(dataset[0]), bits, seed])
    labels = np.random.default_rng(ord(dataset[0])).permutation(45) % 3
    centres = np.eye(3)[labels][:, np.arange(bits) % 3] * 2 - 1
    images, texts = centres + 0.4 * (125 - ord(name[0].lower())) * rng.normal(size=(2, 45, bits))
    scores = {"i2t": rg.Hamming(images[:15], texts[15:]), "t2i": rg.Hamming(texts[:15], images[15:])}
    tags = {"dataset": dataset, "seed": seed}
    return rg.evaluate(scores, rg.Labels(labels[:15], labels[15:]), metrics, name=name, tags=tags)


@pytest.fixture(scope="module")
def study():
    return [run(*own) for own in itertools.product("xyz", "AB", (16, 8), (1, 2))]


@pytest.fixture
def folder(cli, study):
    Path("results").mkdir()
    for number, result in enumerate(study):
        result.save(f"results/{number}.json")
    Path("published.csv").write_text(PUBLISHED)
    return "results"


def table(results, **options):
    return rg.compare(results, **{"columns": "dataset,direction,bits", "resamples": 30, **options})


def ranked(ranks, metrics="mrr", **options):
    distances = np.c_[ranks, np.tile(np.arange(1.5, 9), (len(ranks), 1))]
    return rg.evaluate(rg.Distances(distances), rg.Pairs([[0]] * len(ranks)), metrics, **options)


def test_a_cell_is_the_mean_over_its_seeds(study):
    records = table(study).records()
    assert len(records) == 3 * 8
    for cell in records:
        values = [
            result[f"{cell['direction']}/map"]
            for result in study
            if (result.name, result.tags["dataset"], result.bits)
            == (cell["method"], cell["dataset"], cell["bits"])
        ]
        assert (cell["value"], cell["std"]) == pytest.approx((np.mean(values), np.std(values, ddof=1)))
        assert (cell["metric"], cell["p"] is None, "seed" in cell) == ("map", cell["method"] == "x", False)


def test_headings_are_grouped_and_missing_cells_are_dashes(study):
    some = [r for r in study if (r.tags["dataset"], r.bits) != ("B", 16) and (r.name, r.bits) != ("y", 16)]
    lines = table(some, style="paper", std=False).to_latex().splitlines()
    assert r" & \multicolumn{4}{c}{A} & \multicolumn{2}{c}{B} \\" in lines
    assert r"\cmidrule(lr){2-5} \cmidrule(lr){6-7}" in lines
    assert r"Method & 8 bits & 16 bits & 8 bits & 16 bits & 8 bits & 8 bits \\" in lines
    (row,) = (line.split(" & ") for line in lines if line.startswith("y"))
    assert [place for place, cell in enumerate(row) if cell == "--"] == [2, 4]
    assert "| A, Image → Text, 8 bits |" in table(some, style="paper").to_markdown()
    assert '<th colspan="4"' in table(some)._repr_html_()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"columns": None}, "tag dataset varies"),
        ({"columns": ["dataset", "bits"]}, "tag direction varies"),
        ({"columns": ["dataset", "direction"]}, "tag bits varies"),
        ({"columns": ["data"]}, "Did you mean 'dataset'"),
        ({"rows": ["bits"]}, "both the rows and the columns"),
        ({"where": {"bits": 64}}, "Choose from: 8, 16"),
        ({"where": {"size": 1}}, "Unknown tag 'size'"),
        ({"where": "bits=8"}, "must be a dict"),
        ({"metrics": "mrr"}, "No result has mrr"),
        ({"style": "ieee"}, "Choose from: default, paper"),
        ({"digits": -1}, "digits must be"),
        ({"display_names": {"x": "\textbf{x}"}}, "backslash twice"),
    ],
)
def test_refusals_name_their_cause(study, options, cause):
    with pytest.raises(rg.InputError, match=cause):
        table(study, **options)


def test_where_chooses_and_orders(study):
    cells = table(
        study, columns="bits", where={"method": ["z", "x"], "dataset": "B", "direction": "t2i"}
    ).cells
    assert (list(cells), list(cells["x"])) == (["z", "x"], ["map, 8 bits", "map, 16 bits"])
    assert cells["z"][8].p is None


def test_the_metric_is_a_tag():
    results = [run("x", metrics=["map", "hit@1"])]
    assert list(table(results, columns="direction").cells["x"]) == ["map, i2t", "map, t2i"]
    chosen = table(results, columns="direction", where={"metric": "Rank@1"})
    assert list(chosen.cells["x"]) == ["hit@1, i2t", "hit@1, t2i"]
    assert len(table(results, columns="direction", rows="metric").cells) == 2
    with pytest.raises(rg.InputError, match="tag metric varies"):
        table(results, columns="direction", metrics=["map", "hit@1"])


@pytest.mark.parametrize("layout", [{"rows": "dataset"}, {"rows": "dataset", "columns": "method"}])
def test_only_like_cells_compete(layout):
    ranks = {("A", "x"): 1, ("A", "y"): 2, ("B", "x"): 5, ("B", "y"): 4}
    results = [ranked([rank] * 3, name=name, tags={"dataset": d}) for (d, name), rank in ranks.items()]
    assert re.findall(r"\*([0-9.]+)\*", str(rg.compare(results, resamples=20, **layout))) == [
        "100.00",
        "25.00",
    ]


def test_the_paper_style():
    metrics = ["hit@1", "median_rank"]
    results = {
        name: ranked(own, metrics) for name, own in {"a": [1, 3, 3], "b": [1, 1, 2], "c": [2] * 3}.items()
    }
    assert rg.compare(results, style="paper", digits=1).to_latex().splitlines()[3:8] == [
        r"Method & R@1 & MdR \\",
        r"\midrule",
        r"a & \underline{33.3} & 3.0 \\",
        r"b & \textbf{66.7} & \textbf{1.0} \\",
        r"c & 0.0 & \underline{2.0} \\",
    ]
    assert "| b | **0.6667** | **1.00** |" in rg.compare(results, style="paper", fractions=True).to_markdown()
    people = rg.evaluate(rg.Distances([[1, 2], [2, 1]]), rg.Identities([0, 1], [0, 1]), ["hit@1", "map"])
    assert "| Rank-1 | mAP |" in rg.compare(people, style="paper").to_markdown()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("n.json", r'{"a_1": "\\textsc{A}, $k$", "mrr": "$M$"}'),
        ("n.csv", "a_1, \\textsc{A}, $k$\r\nmrr,$M$,\n"),
    ],
)
def test_only_display_names_are_not_escaped(name, text, tmp_path):
    (tmp_path / name).write_text(text, encoding="utf-8-sig")
    comparison = rg.compare({"a_1": ranked([1, 2]), "b_1": ranked([2, 2])}, display_names=tmp_path / name)
    assert all(own in comparison.to_latex() for own in ("\n\\textsc{A}, $k$ & ", "\nb\\_1 & ", "& $M$ \\\\"))
    assert "textsc" not in comparison.to_markdown() + str(comparison)


def test_quoted_rows_are_marked_bold_and_untested(study, tmp_path):
    (tmp_path / "p.csv").write_text(PUBLISHED + "x,A,i2t,8,map,50\n")
    comparison = table(study, quoted=tmp_path / "p.csv", style="paper")
    assert list(comparison.cells) == ["Old", "x (quoted)", "x", "y", "z"]
    cell = comparison.cells["Old"]["map, A, i2t, 8 bits"]
    assert (cell.value, cell.quoted, cell.p, cell.interval, cell.std) == (0.995, True, None, None, None)
    assert r"Old$^\ast$ & \textbf{99.50} & -- & 12.00 & --" in comparison.to_latex()
    assert "* quoted from a publication" in str(comparison)
    assert [row["quoted"] for row in csv.DictReader(io.StringIO(comparison.to_csv()))][1:3] == [
        "True",
        "False",
    ]
    alone = table(study).cells
    assert all(comparison.cells[name] == alone[name] for name in "xyz")


def test_quoted_ranks_and_fractions():
    quoted = [
        {"method": "old", "metric": "Rank-1", "fraction": 0.25},
        {"method": "old", "metric": "MdR", "percent": 7},
    ]
    cells = rg.compare({"new": ranked([1, 2], ["hit@1", "median_rank"])}, quoted=quoted).cells
    assert {key: cell.value for key, cell in cells["old"].items()} == {"hit@1": 0.25, "median_rank": 7}


def test_published_numbers_as_a_spreadsheet_saves_them(study, tmp_path):
    header = "Method;Dataset;Direction;Bits;Metric;Percent"
    lines = ["Table 2;;", header, "Old; a ;I2T;8 bits;mAP;99,5%", ";;;;;", "Old;A;t2i;8;map;–"]
    (tmp_path / "p.csv").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    row = table(study, quoted=tmp_path / "p.csv").cells["Old"]
    assert {key: cell.value for key, cell in row.items()} == {"map, A, i2t, 8 bits": 0.995}


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (PUBLISHED.replace("percent", "value"), {}, "percent or fraction"),
        (PUBLISHED.replace("percent", "fraction"), {}, "line 2: Its fraction 99.5 is above 100%"),
        (PUBLISHED.replace("12", "12±1"), {}, "line 3: .* not a plain number"),
        (PUBLISHED.replace("99.5", "99,5"), {}, "line 2 has 7 value"),
        (PUBLISHED.replace("t2i", "i2t"), {}, "twice"),
        ("method,metric,percent\nOld,map,5\n", {}, "need a column dataset"),
        (
            "method,direction,bits,metric,percent\nOld,i2t,8,map,5\n",
            {"where": {"dataset": "A"}},
            "a column dataset",
        ),
        (PUBLISHED, {"where": {"metric": "t2i/map"}}, "without its direction"),
        (PUBLISHED, {"baseline": "Old"}, "is quoted"),
    ],
)
def test_bad_published_numbers(study, text, options, cause, tmp_path):
    (tmp_path / "p.csv").write_text(text, encoding="utf-8")
    with pytest.raises(rg.InputError, match=cause):
        table(study, quoted=tmp_path / "p.csv", **options)


def test_a_quoted_number_of_another_data_set_is_not_compared():
    quoted = [{"method": "old", "dataset": "B", "metric": "mrr", "percent": 5}]
    with pytest.raises(rg.InputError, match="tag dataset differs"):
        rg.compare(ranked([1, 2], tags={"dataset": "A"}), quoted=quoted)


def test_the_command_does_what_python_does(cli, folder):
    flags = [folder, "--columns", "dataset,direction,bits", "--quoted", "published.csv", "--resamples", 30]
    paper = table(folder, quoted="published.csv", style="paper", std=False, digits=1, where={"bits": 8})
    ran = cli(
        "compare", *flags, "--style", "paper", "--no-std", "--digits", 1, "--where", "bits=8", "-o", "t.tex"
    )
    assert (ran.out, ran.err, Path("t.tex").read_text(encoding="utf-8")) == (
        f"{paper}\n",
        "",
        paper.to_latex(),
    )
    cells = json.loads(cli("compare", *flags, "--json").out)["cells"]
    assert cells == json.loads(json.dumps(table(folder, quoted="published.csv").records()))
    assert "also an input" in cli("compare", *flags, "-o", "published.csv").refusal
    assert "bits=64" in cli("compare", folder, "--where", "bits").refusal


def test_a_report_of_a_folder_has_a_block_for_each_data_set(cli):
    Path("results").mkdir()
    for name, dataset in itertools.product("xy", "AB"):
        ranked([1, 2, 3], name=name, tags={"dataset": dataset}).save(f"results/{name}{dataset}.json")
    rg.report("results", "a.html")
    assert cli("report", "results", "-o", "b.html").err == ""
    assert all("Results: B</h3>" in Path(page).read_text(encoding="utf-8") for page in ("a.html", "b.html"))


def test_metrics_without_per_query_values():
    truth = rg.Pairs([[0], [1]])
    scores = {"poor": [[1, 2], [3, 4]], "good": [[4, 1], [2, 3]]}
    comparison = rg.compare({n: rg.evaluate(rg.Similarities(s), truth, "eer") for n, s in scores.items()})
    assert "| good | **0.00** |\n" in comparison.to_markdown()
    assert "No interval or test is given for EER: there is no value per query" in comparison.to_markdown()


def test_rows_that_use_the_test_queries_are_marked(rng, tmp_path):
    scores, truth = rg.Cosine(*rng.normal(size=(2, 12, 4))), rg.Labels(*[np.arange(12) % 3] * 2)
    reranked = rg.evaluate(rg.KReciprocal(scores, k1=4, k2=2), truth, "map")
    comparison = rg.compare({"plain": rg.evaluate(scores, truth, "map"), "rr": reranked}, resamples=20)
    for text, mark in [
        (str(comparison), "‡"),
        (comparison.to_markdown(), "‡"),
        (comparison._repr_html_(), "‡"),
        (comparison.to_latex(), r"$^\ddagger$"),
    ]:
        assert (f"rr{mark}" in text, f"{mark} uses the test queries" in text, text.count(mark)) == (
            True,
            True,
            2,
        )
    rows = csv.DictReader(io.StringIO(comparison.to_csv()))
    assert [row["uses_test_queries"] for row in rows] == ["False", "True"]

    reranked.save(tmp_path / "r.json")
    document = json.loads((tmp_path / "r.json").read_text()) | {"format_version": 1}
    del document["correction"], document["scopes"]
    (tmp_path / "r.json").write_text(json.dumps(document))
    assert rg.load(tmp_path / "r.json").details.correction == reranked.details.correction


@pytest.mark.extras
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_sixteen_columns_fit_an_ieee_page(tmp_path):
    if not subprocess.run(["kpsewhich", "IEEEtran.cls"], capture_output=True).stdout:
        pytest.skip("IEEEtran is not installed")
    names = ["vDCMH", "wSSAH", "xDADH", "yDCHMT", "z: Ours (ViT-B/32, frozen)"]
    results = [
        run(*own)
        for own in itertools.product(names, ["MIRFLICKR-25K", "NUS-WIDE"], (16, 32, 64, 128), (1, 2))
    ]
    latex = table(results, style="paper", std=False, resamples=200).to_latex()
    assert "{l" + "c" * 16 + "}" in latex
    assert r"\rlap{$^\dagger$}" in latex
    preamble = r"\documentclass[conference]{IEEEtran}\usepackage{booktabs}\begin{document}"
    (tmp_path / "t.tex").write_text(
        f"{preamble}\\begin{{table*}}\n{latex}\\end{{table*}}Text.\\end{{document}}\n"
    )
    command = ["pdflatex", "-halt-on-error", "t.tex"]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert (ran.returncode, "Overfull" in ran.stdout) == (0, False), ran.stdout
