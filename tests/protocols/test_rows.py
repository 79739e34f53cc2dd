"""Which row of the user's arrays stands for which item, and what the user is told about it."""

from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg
from rankgauge.protocols.registry import PROTOCOLS
from tests.protocols.cases import BY_NAME

pytestmark = pytest.mark.filterwarnings("ignore::rankgauge.InputWarning")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_caption_follows_the_row_of_its_named_clip(rng):
    case = BY_NAME["clotho"]
    (clips, texts), names = case.features(), np.array(case.truth().query_names)
    order = rng.permutation(len(clips))
    scores, truth = rg.Cosine(clips[order], texts), case.truth(query_names=names[order])
    clip_of_text = np.arange(len(texts)) // 5
    hits = np.argmax(texts @ (clips / np.linalg.norm(clips, axis=1)[:, None]).T, axis=1) == clip_of_text
    in_first_rows = np.isin(clip_of_text, order[:10])

    chosen = rg.evaluate(scores, truth, "hit@1", queries=np.arange(10))
    np.testing.assert_array_equal(chosen.per_query["t2a/hit@1"], np.where(in_first_rows, hits, np.nan))
    grouped = rg.evaluate(
        scores, truth, "hit@1", groups={"part": np.where(np.arange(len(clips)) < 10, "a", "b")}
    )
    np.testing.assert_array_equal(grouped.query_groups["t2a/part"] == "a", in_first_rows)


@pytest.mark.parametrize("spelling", ["{}", "{}.wav", "Y{}.wav", "test/Y{}.flac"])
def test_audiocaps_clips_by_id_or_by_file(spelling):
    ids = ["Yq0", "-x1", "ab2"]
    rows = [f"{n},{ids[n % 3]},30,a sound" for n in range(6)]
    Path("test.csv").write_text("\n".join(["audiocap_id,youtube_id,start_time,caption", *rows]))
    truth = rg.protocol("audiocaps", "test.csv", query_names=[spelling.format(ids[n]) for n in (2, 0, 1)])
    result = rg.evaluate(rg.Cosine(np.eye(3)[[2, 0, 1]], np.eye(3)[np.arange(6) % 3]), truth, "hit@1")
    assert result.per_query["t2a/hit@1"].tolist() == [1] * 6


@pytest.mark.parametrize(("last", "warns"), [("a dog", True), ("a bird", False)])
def test_repeated_sentences_of_msrvtt(last, warns):
    Path("test.csv").write_text(f"key,video_id,sentence\nr0,v0,a dog\nr1,v1,a cat\nr2,v2,{last}\n")
    assert (
        any("1 of the 3 sentences repeat" in text for text in rg.protocol("msrvtt", "test.csv").warnings)
        == warns
    )


def test_trec_says_what_order_it_assumes():
    Path("qrels").write_text("q2 0 d2 1\nq10 0 d10 2\nq1 0 d1 1\n")
    Path("run").write_text("q1 Q0 d1 1 1 x\n")
    scores, queries, gallery = rg.Similarities(np.eye(3)), ["q1", "q2", "q10"], ["d1", "d2", "d10"]

    def said(scores, **names):
        return " ".join(rg.evaluate(scores, rg.protocol("trec", "qrels", **names)).warnings)

    assert said(scores).count("documents are taken in this order: 'd2', 'd10', 'd1'.") == 1
    assert "topics are taken in this order: 'q1', 'q10', 'q2'." in said(scores, gallery_names=gallery)
    assert "Without names" not in said(scores, query_names=queries, gallery_names=gallery)
    assert "Without names" not in said(rg.protocol("trec", "qrels").read_run("run"))


def test_only_plain_reid_data_sets_are_sent_to_reid(monkeypatch):
    Path("qrels").write_text("q 0 d 1\n")
    for name in ("Market-1501", "VeRi-776", "DukeMTMC-reID", "msmt17", "regdb"):
        with pytest.raises(rg.InputError, match="rankgauge reid"):
            rg.protocol(name)
    for name in ("veri-wild", "market-sketch", "dukemtmc-videoreid"):
        with pytest.raises(rg.InputError, match="Unknown protocol"):
            rg.protocol(name)
        monkeypatch.setitem(PROTOCOLS, name, PROTOCOLS["trec"])
        assert rg.protocol(name, "qrels").query_names == ["q"]


def test_a_result_at_chance_says_which_order_was_assumed(tmp_path, rng):
    rows = [f"ret{n},msr{n},video{n},scene {n}" for n in range(100)]
    (tmp_path / "test.csv").write_text("\n".join(["key,vid_key,video_id,sentence", *rows]))
    videos = rng.normal(size=(100, 16))
    result = rg.evaluate(rg.Cosine(videos, videos[::-1]), rg.protocol("msrvtt", tmp_path / "test.csv"))
    assert any("as well as chance" in text and "this order: 'video0'" in text for text in result.warnings)
