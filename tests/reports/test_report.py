import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import rankgauge as rg
from rankgauge.demo import faults
from rankgauge.reports.page.report import write_report
from tests import reference

SCRIPT = "<script>x</script>"


@pytest.fixture
def report(cli, rng):
    """A re-ID report with image strips, and the top ten of each query as hits and misses."""
    features, ids = (
        [rng.normal(size=(count, 5)) for count in (4, 30)],
        [np.arange(count) % 4 for count in (4, 30)],
    )
    np.savez("f.npz", query=features[0], gallery=features[1])
    Path("images").mkdir()
    for camera, side in enumerate(("query", "gallery")):
        names = [f"{own:04}_c{camera}s1_{n:06}_00.jpg" for n, own in enumerate(ids[camera])]
        Path(f"{side}.txt").write_text("\n".join(names))
        for name in names:
            Image.new("RGB", (20, 40), "teal").save(Path("images") / name)
    flags = ["--query-names", "query.txt", "--gallery-names", "gallery.txt", "--image-root", "images"]
    assert (
        cli("reid", "f.npz", *flags, "--name", SCRIPT, "--preset", "market1501", "--report", "r.html").code
        == 0
    )
    return Path("r.html").resolve(), ids[1][np.argsort(-reference.cosines(*features))[:, :10]] == ids[0][
        :, None
    ]


def test_contents(report):
    path, hits = report
    page = path.read_text(encoding="utf-8")
    assert SCRIPT not in page
    for part in (
        "per camera",
        "per identity",
        "Hardest queries",
        "its market1501 convention",
        "Cumulative match",
    ):
        assert part in page
    strips = {
        int(part.partition('"')[0]): re.findall("[✓✗]", part) for part in page.split('data-query="')[1:]
    }
    assert strips == {query: ["✓" if hit else "✗" for hit in row] for query, row in enumerate(hits)}
    assert page.count("data:image/jpeg") == 44 + page.count("tile missed")


def test_results_that_cannot_be_paired_are_shown_apart(cli, hashed):
    hashed("a").save("a.json")
    hashed("b", convention="dcmh").save("b.json")
    assert cli("report", "a.json", "b.json", "-o", "r.html").code == 0
    page = Path("r.html").read_text(encoding="utf-8")
    assert "convention differs" in page
    assert "<th>&lt;c&gt;</th>" in page


@pytest.mark.parametrize("metric", ["map", "mean_rank"])
def test_the_hardest_queries_are_those_whose_match_ranks_last(metric, rng, tmp_path):
    places = rng.permutation(15)
    result = rg.evaluate(rg.Distances(np.tile(np.arange(15), (15, 1))), rg.Pairs(places[:, None]), metric)
    write_report(result, tmp_path / "r.html")
    section = (tmp_path / "r.html").read_text(encoding="utf-8").rpartition("Hardest queries")[2]
    listed = [int(query) for query in re.findall(r"<tr><th>(\d+)</th>", section)]
    assert places[listed].tolist() == list(range(14, 4, -1))


@pytest.mark.slow
def test_the_demo(cli):
    out = cli("demo").out
    lsh, itq = (
        [float(value) for value in re.findall(r"([\d.]+)\S* \[", line)]
        for line in out.splitlines()
        if line[:3] in ("LSH", "ITQ")
    )
    assert len(lsh) == 3
    assert all(10 < worse < better for worse, better in zip(lsh, itq, strict=True))
    assert all(word in out for word in ("Alpaydin", "hit@5", "t2i/hit@1"))
    page = Path("rankgauge-demo/reid.html").read_text(encoding="utf-8")
    assert all("were planted" in text and "6 and 10" in text for text in (out, page))
    assert all(f"Query {query} ({query:03}.png) and gallery item" in page for query in faults.COPIED)
    assert all(f"({item:03}.png) is labelled" in page and f"{item:03}.png" in out for item in faults.WRONG)
    assert "data:image/jpeg" in page
    diff = Path("rankgauge-demo/diff.html").read_text(encoding="utf-8")
    assert ("and that is significant" in diff) == ("†" in diff.partition("overall")[2].partition("</tr>")[0])
    assert sorted(out.split()[-6:]) == sorted(str(path) for path in Path("rankgauge-demo").iterdir())
