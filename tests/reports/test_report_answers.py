"""What the report says: who is best, what changed, which queries are hard, and how all that was measured."""

import html
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import rankgauge as rg
from rankgauge.reports.page import thumbnails
from rankgauge.reports.page.method_section import method_paragraph
from tests.protocols.cases import BY_NAME
from tests.reports import sample_pages

pytestmark = pytest.mark.usefixtures("cli")  # for its empty folder


def page(results):
    rg.report(results, "r.html")
    return Path("r.html").read_text(encoding="utf-8").partition("<body>")[2]


def text_of(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup.replace("<wbr>", ""))).split())


def rows_after(title, markup):
    """The cells of the first table after a title."""
    body = markup.partition(title)[2].partition("<tbody>")[2].partition("</tbody>")[0]
    return [
        list(map(text_of, re.findall("<t[hd][^>]*>(.*?)</t[hd]>", row))) for row in body.split("<tr>")[1:]
    ]


def first_marks(title, markup):
    """For each query that is pictured under a title, the mark of each model's first item."""
    section = markup.partition(title)[2].partition("</section>")[0]
    examples = section.split('data-query="')[1:]
    return {int(each.partition('"')[0]): "".join(re.findall(">1 ([✓✗])", each)) for each in examples}


def with_ranks(ranks, metrics=("mrr", "hit@1"), **options):
    """Item 0 is each query's match, and has the given rank among ten."""
    distances = [[rank - 0.5, *range(1, 10)] for rank in ranks]
    return rg.evaluate(rg.Distances(distances), rg.Pairs([[0]] * len(ranks)), metrics, **options)


def test_the_summary_names_the_best_of_each_data_set_and_whether_that_is_sure():
    ranks = {
        "far": {"a": [4] * 20, "b": [1] * 20, "c": [2] * 20},
        "near": {"a": [1] * 11 + [2] * 9, "b": [2] * 10 + [1] * 10, "c": [5] * 20},
    }
    text = page(
        [with_ranks(r, name=name, tags={"dataset": d}) for d in ranks for name, r in ranks[d].items()]
    )
    far, near = rows_after('id="summary"', text)
    assert [*far[:3], far[3].split()[0], far[4], far[5].split()[0]] == [
        "far",
        "MRR",
        "b",
        "100.00",
        "c",
        "50.00",
    ]
    assert [*near[:3], near[3].split()[0], near[4], near[5].split()[0]] == [
        "near",
        "MRR",
        "a",
        "77.50",
        "b",
        "2.50",
    ]
    assert (far[6][:4], near[6].partition(" (")[0]) == ("yes ", "no: not told apart from b")
    low, high = map(float, re.findall(r"-?[\d.]+", near[5])[1:])
    assert low < 0 < 2.5 < high
    assert "b is best in 1 of 2 comparisons, and surely so in 1." in text


@pytest.mark.parametrize(
    ("metrics", "answer"),
    [
        (["mean_rank", "hit@1"], "steady has the best MnR. It leads risky by 3.00"),
        (["hit@1", "mean_rank"], "risky has the best R@1. It leads steady by 50.00"),
        (["hit@10"], "steady and risky have the same R@10."),
    ],
)
def test_the_first_metric_decides(metrics, answer):
    assert answer in page({"steady": with_ranks([2] * 8, metrics), "risky": with_ranks([1, 9] * 4, metrics)})


def test_a_sum_over_directions_that_is_asked_first_decides():
    """Of two pairs, both come first or both second, so the six recalls sum to 600 or 400."""
    matrices = {"wrong": [[0, 1], [1, 0]], "right": [[1, 0], [0, 1]]}
    results = {
        name: rg.evaluate(rg.Similarities(each), rg.Captions(), "rsum") for name, each in matrices.items()
    }
    assert "right has the best RSum. It leads wrong by 200.00" in page(results)


def test_code_lengths_that_are_only_tags_are_not_averaged():
    ranks = {("a", 16): 1, ("a", 32): 5, ("b", 16): 2, ("b", 32): 4}
    text = page(
        [with_ranks([rank] * 8, name=name, tags={"bits": bits}) for (name, bits), rank in ranks.items()]
    )
    assert [(row[0], row[2], row[3].split()[0]) for row in rows_after('id="summary"', text)] == [
        ("16 bits", "a", "100.00"),
        ("32 bits", "b", "25.00"),
    ]


def test_results_that_do_not_pair_have_no_winner_and_a_paragraph_each():
    text = page({"a": with_ranks([1, 2]), "b": with_ranks([2, 2], convention="deephash")})
    assert [row[-1] for row in rows_after('id="summary"', text)] == ["not compared"] * 2
    paragraphs = dict(re.findall(r"For (\w+):</p><blockquote>(.*?)<", text))
    assert {name: "gallery order" in each for name, each in paragraphs.items()} == {"a": False, "b": True}


def test_the_lists_and_the_pictures_agree_under_ties():
    """Item 0 is the match. In gallery order it would lead every tie, but it ties with one or two others."""
    truth, sure, lost = rg.Pairs([[0]] * 4), [0, 1, 1], [2, 1, 1]
    old, new = [lost, lost, sure, sure], [[1, 1, 2], sure, [1, 1, 1], sure]
    text = page([rg.evaluate(rg.Distances(each), truth, keep_top=3) for each in (old, new)])
    assert [row[0] for row in rows_after("Fixed by", text)] == ["1"]
    assert [row[0] for row in rows_after("Broken by", text)] == ["2"]
    assert (first_marks("Fixed by", text), first_marks("Broken by", text)) == ({1: "✗✓"}, {2: "✓✗"})


def test_methods_with_seeds_show_what_changed_in_a_seed_that_agrees():
    """Query 0 breaks in two seeds of three, but not in the first. Query 1 breaks in only one."""
    new = [[1, 3, 1], [2, 1, 1], [4, 1, 1]]
    text = page(
        [with_ranks([1] * 3, name="old", tags={"seed": seed}, keep_top=3) for seed in range(3)]
        + [with_ranks(each, name="new", tags={"seed": seed}, keep_top=3) for seed, each in enumerate(new)]
    )
    mean = np.mean(1 / np.array(new))
    assert rows_after("From old (old)", text)[0][2:4] == ["100.00", f"{100 * mean:.2f}"]
    assert rows_after("Broken by new", text) == [["0", "100.00", "58.33"]]
    assert first_marks("Broken by new", text) == {0: "✓✗"}


def test_a_query_that_one_model_gets_right_is_not_hard_for_both():
    text = page([with_ranks(ranks, keep_top=3) for ranks in ([1, 3, 9], [9, 2, 1])])
    assert list(first_marks("The hardest for both", text)) == [1]


def test_without_a_metric_of_first_items_the_page_says_what_to_ask_for():
    text = page([with_ranks(ranks, "mrr") for ranks in ([1, 1], [1, 2])])
    assert ("Broken by" in text, "-m hit@1" in text) == (False, True)


@pytest.mark.parametrize("metric", ["map", "hit@1", "ndcg@2"])
@pytest.mark.parametrize("keep_top", [None, 2])
def test_a_query_with_no_relevant_item_is_not_among_the_hardest(metric, keep_top):
    truth = rg.Labels([9, 0, 2, 8], [0, 1, 2])
    rg.evaluate(rg.Distances([[1, 2, 3]] * 4), truth, metric, keep_top=keep_top).save("r.json")
    assert [row[0] for row in rows_after("Hardest queries</h3>", page("r.json"))] == ["2", "1"]


def test_a_query_whose_only_match_is_ignored_is_not_among_the_hardest():
    truth = rg.Identities([0, 1], [0, 1, 2], query_cameras=[0, 0], gallery_cameras=[0, 1, 1])
    result = rg.evaluate(rg.Distances([[1, 2, 3]] * 2), truth, "map", convention="market1501")
    assert [row[0] for row in rows_after("Hardest queries</h3>", page(result))] == ["1"]


def test_a_metric_has_one_name_and_a_query_has_an_ap():
    text = text_of(page(sample_pages.one_model()).partition("Signatures")[0])
    assert re.findall(r"\bmap\b|hit@|R@\d|minp", text) == []
    assert all(name in text for name in ("mAP", "Rank-1", ": AP ", "Camera AP"))


def test_the_items_of_a_place_show_how_far_they_lie():
    """A thousandth of a degree of latitude is 111.2 m."""
    truth = rg.Near([[0, 0]], [[0.001, 0], [0.0001, 0], [1, 0]], radius=25, geographic=True)
    text = page(rg.evaluate(rg.Distances([[1, 3, 2]]), truth, "hit@1", keep_top=2))
    assert re.findall(r">([\d.,]+) m away", text) == ["111.2", "111,195", "11.12"]


def test_named_queries_go_by_their_names_even_where_nothing_was_kept():
    truth = rg.Qrels({"<b>why</b>": ["d1"], "how": ["d2"], "who": ["d1"]})
    old, new = ({"<b>why</b>": why, "how": ["d2"], "who": []} for why in (["d1", "d2"], ["d2", "d1"]))
    text = page([rg.evaluate(rg.Run(run), truth, ["mrr", "hit@1"]) for run in (old, new)])
    assert rows_after("Broken by", text) == [["<b>why</b>", "100.00", "50.00"]]
    assert rows_after("Hardest queries</h3>", text)[0] == ["who", "0.00"]
    assert "<b>why" not in text


def test_runs_with_empty_lists_and_a_large_gallery_of_names_are_pictured():
    names = [f"d{n}" for n in range(100_001)]
    truth = rg.Qrels({"how": ["d100000"], "who": ["d1"]}, gallery_names=names)
    run = rg.Run({"how": ["d7", "d100000"], "who": []})
    text = text_of(page(rg.evaluate(run, truth, "mrr", keep_top=3)))
    assert "1 ✗ d7 2 ✓ d100000" in text
    assert "nothing was retrieved match, unlisted d1" in text


def test_two_stages_of_candidates_say_how_much_the_shortlists_hold():
    """Of three matches, one is no candidate and one is third in the first stage."""
    stages = rg.TwoStage(rg.Distances([[1, 2, 3, 4]] * 3), rg.Distances([[4, 3, 2, 1]] * 3), 2)
    truth = rg.Pairs([[0], [2], [3]], candidates=[[0, 1, 2]] * 3)
    result = rg.evaluate(stages, truth, "mrr", name="ours", keep_top=3)
    results, method = text_of(page(result)).partition("Signatures")[0].rsplit("For the method section", 1)
    assert re.search("ours: the shortlists hold 1 of the 3 relevant items", results)
    assert "the top 2 are ranked again by" in method
    assert "Each query ranks only its candidates." in method
    assert "shortlists" not in method


def test_each_split_shows_its_audit():
    result = sample_pages.protocol()
    first, second = map(text_of, page(result).split('<section class="audit">')[1:])
    assert re.findall(r"The split (\S+).*?Query \d+ \((\S+)\) and", f"{first} {second}") == [
        ("same-clothes", "B/000/cropped_rgb001.jpg"),
        ("clothes-changing", "C/001/cropped_rgb000.jpg"),
    ]
    for split, text in zip(result.details.scopes, (first, second), strict=True):
        assert f"Without the copies mAP {100 * result[f'{split}/map']:.2f} " in text


def test_the_method_section_is_sentences(cli, rng):
    ids = np.arange(12) % 3
    names = [f"{i:04}_c{n % 2}s1_{n:06}_00.jpg" for n, i in enumerate(ids)] + ["-1_c1s1_000099_00.jpg"]
    Path("q.txt").write_text("\n".join(names[:3]))
    Path("g.txt").write_text("\n".join(names[3:]))
    np.save("d.npy", rng.random((10, 3)))
    flags = "--distances d.npy --query-names q.txt --gallery-names g.txt -m map --preset market1501 -o r.json"
    assert cli("reid", *flags.split()).code == 0
    assert method_paragraph(rg.load("r.json")).split(". ") == [
        f"We evaluate with rankgauge {rg.__version__}, under its market1501 convention",
        "Items are ranked by the model's distances",
        "For each query, we ignore the query's identity seen by the query's camera",
        "We ignore 1 junk item of id -1",
        "We read the query ids and cameras from the file names",
        "We read the gallery ids and cameras from the file names",
        "Tied items keep their gallery order",
        "AP averages the precision just before and at each hit",
        "A query with no relevant item counts as zero",
        "Rank-K counts gallery items up to the first match.",
    ]


@pytest.mark.parametrize(
    ("scores", "truth", "sentence"),
    [
        (rg.Cosine(np.eye(4)), rg.Labels([0, 0, 1, 1]), "There is no separate gallery, so each item queries"),
        (rg.Cosine(np.eye(4)), rg.Identities([0, 0, 1, 1]), "No cameras are given, so same-camera matches"),
        (rg.Cosine(np.eye(4), np.eye(4)), rg.Captions(folds=2), "We report the mean of 2 folds"),
        (rg.DualSoftmax(rg.Cosine(np.eye(4), np.eye(4))), rg.Captions(), "The scores are corrected by dual"),
        (rg.RankedLists([[1, 0]]), rg.Pairs([[0]], ignore=[[1, 2]]), "We ignore 2 listed pairs."),
    ],
)
def test_each_rule_of_a_protocol_becomes_a_sentence(scores, truth, sentence):
    assert f". {sentence}" in method_paragraph(rg.evaluate(scores, truth, "hit@1"))


def test_a_benchmark_is_named_with_its_rules(cli):
    assert cli(*BY_NAME["vehicleid"].arguments, "-o", "r.json").code == 0
    assert "We follow the vehicleid protocol (the mean of 10 galleries" in method_paragraph(rg.load("r.json"))


def test_pictures_give_way_before_the_page_grows_large(monkeypatch, rng):
    monkeypatch.setattr(thumbnails, "_ALLOWED_BYTES", 200_000)
    Image.fromarray(rng.integers(0, 256, (99, 99, 3), np.uint8)).save("noise.png")
    names = ["noise.png"] * 30, ["noise.png"] * 10
    text = page([with_ranks([rank] * 30, keep_top=10, item_names=names) for rank in (1, 2)])
    assert 200_000 < len(text) < 400_000
    assert "To keep the page small" in text
    assert len(rows_after("Broken by", text)) == 30
