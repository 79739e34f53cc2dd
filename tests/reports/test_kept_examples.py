"""--keep-top and --audit, from the command line through saved results to the report and the figure."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import rankgauge as rg
from tests import reference

pytestmark = pytest.mark.slow

IDS = np.arange(12) % 6, np.arange(48) % 6


def page_of(path="r.html"):
    return Path(path).read_text(encoding="utf-8")


def queries_under(title, page):
    section = re.split("<h[34]", page.partition(f">{title}")[2])[0]
    return [int(query) for query in re.findall(r'data-query="(\d+)"', section)]


@pytest.fixture
def features(cli, rng):
    """Two models in project/, saved with their top items. A picture's red tells its number."""
    for camera, side in enumerate(("query", "gallery")):
        Path("project/images", side).mkdir(parents=True)
        for number, own in enumerate(IDS[camera]):
            path = Path("project/images", side, f"{own:04}_c{camera}s1_{number:06}_00.png")
            Image.new("RGB", (8, 16), (number, camera, 0)).save(path)
    Path("project/results").mkdir()
    found, centres = {}, rng.normal(size=(6, 8))
    for name in ("old", "new"):
        # A folder's images are read in the order of their names, and so by identity.
        found[name] = [centres[np.sort(ids)] + 1.3 * rng.normal(size=(len(ids), 8)) for ids in IDS]
        np.savez(f"project/{name}.npz", query=found[name][0], gallery=found[name][1])
        names = ["--query-names", "project/images/query", "--gallery-names", "project/images/gallery"]
        saved = f"project/results/{name}.json"
        assert cli("reid", f"project/{name}.npz", *names, "--keep-top", 10, "-o", saved).code == 0
    return found


def test_a_moved_project_keeps_its_pictures(cli, features):
    Path("project").rename("moved")
    assert cli("report", "moved/results/new.json", "-o", "r.html").err == ""
    assert page_of().count("data:image/jpeg") >= 8 * 11

    Path("moved/images").rename("elsewhere")
    assert "--image-root" in cli("report", "moved/results", "-o", "r.html").err
    assert "data:image/jpeg" not in page_of()
    assert "--image-root" in cli("plot", "moved/results", "--kind", "examples", "-o", "e.png").refusal
    assert cli("report", "moved/results", "--image-root", "elsewhere", "-o", "r.html").err == ""
    assert "data:image/jpeg" in page_of()
    flags = ["--kind", "examples", "--queries", "3,7", "--image-root", "elsewhere"]
    assert cli("plot", "moved/results", *flags, "-o", "e.pdf").code == 0


def test_two_models_show_the_diff_and_the_same_queries(cli, features):
    rg.report(["project/results/old.json", "project/results/new.json"], "r.html")
    page, ids = page_of(), [np.sort(own) for own in IDS]
    old, new = (ids[1][reference.cosines(*own).argmax(axis=1)] == ids[0] for own in features.values())
    for title, queries, most in (("Broken by new", old & ~new, 20), ("Fixed by new", new & ~old, 4)):
        shown = queries_under(title, page)
        assert len(shown) == min(most, queries.sum()) > 0
        assert queries[shown].all()
    assert page.count("<b>old</b>: AP ") == page.count("<b>new</b>: AP ") == page.count("data-query")
    order = ["has the best mAP", "Contents", "Results</h3>", "From old (old) to new (new)", "retrieved</h3>"]
    assert sorted(order, key=page.index) == order


def test_the_figure_has_each_methods_top_side_by_side(features):
    ax = rg.plot(["project/results/old.json", "project/results/new.json"], "examples", queries=[3, 7])
    drawn = sorted(ax.images, key=lambda image: (image.get_extent()[3], image.get_extent()[0]))
    numbers, expected = [np.argsort(ids, kind="stable") for ids in IDS], []
    for query in (3, 7):
        tops = [np.argsort(-reference.cosines(*own)[query])[:5] for own in features.values()]
        expected += [numbers[0][query], *numbers[1][np.concatenate(tops)]]
    assert [image.get_array()[0, 0, 0] for image in drawn] == expected


def test_what_the_figure_refuses(cli, features):
    def refusal(*flags, results="project/results"):
        return cli("plot", results, *flags, "-o", "e.png").refusal

    assert "no query 12" in refusal("--kind", "examples", "--queries", "12")
    assert "needs -o" in cli("reid", "project/old.npz", "--keep-top", 3).refusal
    assert "takes numbers" in refusal("--kind", "examples", "--queries", "a")
    assert "'examples'" in refusal("--kind", "cmc", "--queries", "1")
    rg.evaluate(rg.Distances([[1, 2]]), rg.Pairs([[0]])).save("bare.json")
    assert "--keep-top" in refusal("--kind", "examples", results="bare.json")


def test_python_keeps_pictures_and_texts_through_a_move(cli, rng, monkeypatch):
    Path("project/results").mkdir(parents=True)
    with monkeypatch.context() as inside:
        inside.chdir("project")
        images, texts = [Path(f"{n}.png") for n in range(4)], [f"<i>$caption^$ {n}" for n in range(4)]
        for path in images:
            Image.new("RGB", (8, 8)).save(path)
        scores = rg.Similarities(rng.normal(size=(4, 4)))
        rg.evaluate(scores, rg.Captions(), keep_top=3, item_names=(images, texts)).save("results/a.json")
    Path("project").rename("moved")
    assert cli("report", "moved/results", "-o", "r.html").code == 0
    assert "query 2</figcaption><p>&lt;i&gt;$caption^$ 2</p>" in page_of()
    assert "query 2</figcaption><img" in page_of()
    ax = rg.plot("moved/results", "examples", direction="t2i", queries=2)
    ax.figure.savefig("e.png", dpi=50)
    assert (len(ax.images), texts[2] in [text.get_text() for text in ax.texts]) == (3, True)


def test_queries_without_a_match_are_not_the_hardest(cli):
    np.savez("b.npz", distances=[[1, 2, 3]] * 3, query_labels=[9, 0, 2], gallery_labels=[0, 1, 2])
    assert cli("retrieval", "b.npz", "-m", "map", "--report", "r.html", "-o", "r.json").code == 0
    assert queries_under("The hardest queries that have a match", page_of()) == [2, 1]
    assert rg.load("r.json").details.items == {}


def test_an_audit_is_printed_saved_and_reported(cli, rng):
    labels = np.arange(120) % 4
    rows = rng.normal(size=(4, 32))[labels] + 0.5 * rng.normal(size=(120, 32))
    rows[60], labels[7] = rows[0], 0
    np.savez(
        "b.npz", query=rows[:20], gallery=rows[20:], query_labels=labels[:20], gallery_labels=labels[20:]
    )
    assert "leads for a person to check" in cli("retrieval", "b.npz", "--audit").out
    assert "audit" not in json.loads(cli("retrieval", "b.npz", "--json").out)
    audit = json.loads(cli("retrieval", "b.npz", "--audit", "--json", "--keep-top", 5, "-o", "r.json").out)[
        "audit"
    ]
    assert [(own["query"], own["gallery"]) for own in audit["duplicates"]] == [(0, 40)]
    assert [(own["index"], own["likely"]) for own in audit["suspects"]] == [(7, 3)]
    assert cli("report", "r.json", "-o", "r.html").code == 0
    for part in ("Query 0 and gallery item 40", "Query 7 is labelled 0", "likely 3", "Without the copies"):
        assert part in page_of()

    shutil.copy("b.npz", "c.npz")
    assert cli("retrieval", "{method}.npz", "--audit").out.splitlines()[1].split()[-3:] == ["1", "1", "0"]


def test_the_weakest_groups_lead(tmp_path):
    sites = ["north"] * 4 + ["south"] * 4 + ["tiny"]
    truth = rg.Pairs([[0]] * 5 + [[1]] * 4)
    rg.report(
        rg.evaluate(rg.Distances([[1, 2]] * 9), truth, "hit@1", groups={"site": sites}), tmp_path / "r.html"
    )
    table = page_of(tmp_path / "r.html").rpartition("Weakest groups")[2].partition("</table>")[0]
    cells = re.findall(r">([^<>]+)</t[hd]>", table.partition("<tbody>")[2])
    assert cells == ["site south", "method 1", "R@1", "4", "25.00", "55.56", "30.56"]


def test_thresholds_and_their_curves(cli):
    np.savez("b.npz", distances=[[1.5, 2, 3], [4, 5, 6]], query_labels=[0, 1], gallery_labels=[0, 0, 1])
    flags = ["-m", "tar@far=0.1", "--confusion", 3, "--curve", "roc", "--curve", "pr_pairs"]
    assert cli("retrieval", "b.npz", *flags, "--report", "r.html").code == 0
    cells = re.sub("<td[^>]*>", "<td>", page_of())
    assert "<td>66.67</td><td>2.0</td>" in cells
    assert "<td>3.0</td><td>2</td><td>1</td><td>1</td><td>2</td><td>66.67</td>" in cells
    assert page_of().count("as the threshold moves</figcaption>") == 2
