from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg

pytestmark = pytest.mark.filterwarnings("ignore::rankgauge.InputWarning")


@pytest.fixture
def evaluate(tmp_path):
    def run(qrels, lines, metrics=None):
        (tmp_path / "qrels").write_text(qrels)
        (tmp_path / "run").write_text(lines)
        truth = rg.protocol("trec", tmp_path / "qrels")
        return rg.evaluate(truth.read_run(tmp_path / "run"), truth, metrics)

    return run


def test_ties_go_by_falling_id_and_the_rank_is_not_read(evaluate):
    result = evaluate("1 0 d10 1", "# a comment\n1 Q0 d10 1 5 x\r\n\n1\tQ0\td9 2 5 x\n1 Q0 d1 3 6 x")
    assert result.metrics == pytest.approx(
        {"map": 1 / 3, "mrr": 1 / 3, "precision@10": 0.1, "recall@100": 1, "ndcg@10": 0.5}
    )


def test_every_topic_of_the_qrels_counts_and_no_other(evaluate):
    result = evaluate(
        "1 0 a 2\n2 0 a 1\n3 0 a 0\n01 0 a 1", "1 Q0 a 1 1 x\n3 Q0 a 1 1 x\n4 Q0 a 1 1 x", "map"
    )
    assert result.metrics == {"map": 0.25, "level2/map": 0.25}
    assert any("2 of the 4 judged queries" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("qrels", "run", "message"),
    [
        ("1 0 a 1\n1 0 a 0", "1 Q0 a 1 1 x", "line 2 repeats document 'a'"),
        ("1 0 a 1", "1 Q0 a 1 1 x\n1 Q0 a 2 0 x", "line 2 repeats document 'a'"),
        ("1 0 a 1", "1 Q0 a 1 nan x", "line 1: query '1', item 'a', has the score 'nan'"),
        ("1 0 a 1", "1 0 a 1", "expects a run"),
        ("1 Q0 a 1 1 x", "1 0 a 1", "expects qrels"),
        ("1 0 a 1", "q1 Q0 a 1 1 x", "no query in common: they have '1', against 'q1'"),
    ],
)
def test_refusals(qrels, run, message, evaluate):
    with pytest.raises(rg.InputError, match=message):
        evaluate(qrels, run)


def test_a_matrix_ties_as_its_run_does(evaluate, rng, tmp_path):
    scores, grades = rng.integers(4, size=(5, 30)), rng.integers(-1, 4, size=(5, 30))
    qrels = "".join(f"{t} 0 d{d} {grades[t, d]}\n" for t in range(5) for d in range(t, 20))
    run = evaluate(qrels, "".join(f"{t} Q0 d{d} 0 {scores[t, d]} x\n" for t, d in np.ndindex(5, 30)))
    truth = rg.protocol("trec", tmp_path / "qrels", gallery_names=[f"d{d}" for d in range(30)])
    assert rg.evaluate(rg.Similarities(scores), truth).metrics == pytest.approx(run.metrics)


def test_numeric_document_names_stay_as_written(cli):
    Path("qrels.txt").write_text("1 0 007 1\n")
    Path("documents.txt").write_text("7\n007\n12\n")
    np.save("scores.npy", [[3.0, 2.0, 1.0]])
    flags = "--annotations qrels.txt --similarities scores.npy --gallery-names documents.txt --json"
    assert cli("protocol", "trec", *flags.split()).metrics["mrr"] == 0.5


def test_read_run_gives_ranked_lists_in_the_protocols_numbers(tmp_path):
    (tmp_path / "qrels").write_text("1 0 a 1\n1 0 b 0")
    (tmp_path / "run").write_text("1 Q0 a 1 1 x\n1 Q0 b 2 1 x")
    truth = rg.protocol("trec", tmp_path / "qrels")
    lists = truth.read_run(tmp_path / "run")
    assert isinstance(lists, rg.RankedLists)
    for options in {}, {"truth": truth}:
        assert [truth.gallery_names[item] for item in rg.top_k(lists, 2, **options)[0][0]] == ["b", "a"]
    assert rg.evaluate(lists, truth, "mrr", convention=rg.Convention(ties="expected"))["mrr"] == 0.75
    with pytest.raises(rg.InputError, match="names its items itself"):
        rg.evaluate(rg.Run(tmp_path / "run"), truth, keep_top=1, item_names=(["1"], ["a", "b"]))
