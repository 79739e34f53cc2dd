import json
import pickle

import numpy as np
import pytest

import rankgauge as rg
from tests.support import assert_same


@pytest.fixture
def result(rng):
    truth = rg.Identities(
        ["a", "b", "c"], list("abab"), query_cameras=[1, 1, 2], gallery_cameras=[2, 2, 3, 3]
    )
    return rg.evaluate(
        rg.Hamming(rng.normal(size=(3, 4)), rng.normal(size=(4, 4))),
        truth,
        curves=["cmc", "pr_radius"],
        name="<é>",
    )


def test_any_spelling(result):
    assert result["Rank@1"] == result["CMC@01"] == result.metrics["hit@1"]
    assert "MAP" in result.tie_range
    assert all(type(value) is float for value in result.metrics.values())
    with pytest.raises(KeyError, match="Did you mean 'map'"):
        result["mapp"]


def test_displays(result):
    assert f"{100 * result['map']:.2f}" in str(result)
    assert result.signature in str(result)
    assert "&lt;é&gt;" in result._repr_html_()


def test_it_loads_back_exactly(result, tmp_path):
    result.save(tmp_path / "result.json")
    assert json.loads((tmp_path / "result.json").read_text())["per_query"]["map"][2] is None
    for copy in (rg.load(tmp_path / "result.json"), pickle.loads(pickle.dumps(result))):
        assert_same(copy, result, tolerance=0)
        assert (copy.signature, copy.name, copy.bits, copy.warnings) == (
            result.signature,
            "<é>",
            4,
            result.warnings,
        )
        assert copy.query_groups["identity"].tolist() == ["a", "b", "c"]


def test_a_long_curve_stays_small(rng, tmp_path):
    given = (
        rg.Hamming(rng.random((7, 16)) < 0.5, rng.random((200_000, 16)) < 0.5),
        rg.Labels(np.arange(7), np.arange(200_000) % 30_011),
    )
    rg.evaluate(*given, curves="pr_rank").save(tmp_path / "long.json")
    assert (tmp_path / "long.json").stat().st_size < 10e6


def test_a_failed_save_keeps_the_old_file(result, tmp_path, monkeypatch):
    def fill_the_disk(path, text, **options):
        path.write_bytes(text[:20].encode())
        raise OSError(28, "No space left on device")

    (tmp_path / "result.json").write_text("old")
    monkeypatch.setattr("pathlib.Path.write_text", fill_the_disk)
    with pytest.raises(rg.InputError, match="No space left"):
        result.save(tmp_path / "result.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:-40], "not a whole rankgauge result"),
        (lambda text: text.replace('"per_query"', '"other"'), "lacks 'per_query'"),
        (lambda text: text.replace(",null]", "]", 1), "differ in length"),
        (lambda text: text.replace('"format_version":3', '"format_version":99'), "newer rankgauge"),
        (lambda text: "[1, 2]", "not a saved result"),
        (lambda text: "[" * 200_000, "nested too deeply"),
    ],
)
def test_bad_files_are_refused(spoil, message, result, tmp_path):
    path = tmp_path / "result.json"
    result.save(path)
    path.write_text(spoil(path.read_text()))
    with pytest.raises(rg.InputError, match=message):
        rg.load(path)


def test_values_by_query_and_for_logging():
    result = rg.evaluate(rg.Similarities([[3, 1, 2], [1, 3, 0]]), rg.Captions([0, 1, 1]), ["hit@1", "eer"])
    assert result.by_query("T2I/Rank@1") == {0: 1, 1: 1, 2: 0}
    logged = result.for_logging("val/")
    assert logged == result.for_logging("val")
    assert logged["val/t2i/hit_at_1"] == pytest.approx(2 / 3)
    assert {type(value) for value in logged.values()} == {float}
    assert list(rg.evaluate(rg.Distances([[1, 2]]), rg.Pairs([[0]]), "tar@far=1e-3").for_logging("a_")) == [
        "a_tar_at_far_0.001"
    ]
