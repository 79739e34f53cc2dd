import numpy as np
import pytest

import rankgauge as rg
from rankgauge.cli.commands.flags import CODES, COMPUTED, EVALUATION, READING, RULES
from rankgauge.cli.correcting import corrected
from rankgauge.cli.correction_options import Correcting
from rankgauge.cli.inputs import Inputs, Task
from rankgauge.cli.options import Shared

QUERY, GALLERY, BANK = (np.random.default_rng(count).normal(size=(count, 4)) for count in (6, 12, 9))
SCORES, TRUTH = rg.Cosine(QUERY, GALLERY), rg.Identities(np.arange(6), np.arange(12) % 6)


@pytest.mark.parametrize(
    ("make", "words", "bank_size", "uses_test_queries"),
    [
        (lambda: rg.DualSoftmax(SCORES), "dual softmax (beta=100)", None, True),
        (lambda: rg.QBNorm(SCORES), "QB-Norm (beta=20 k=1)", None, True),
        (lambda: rg.QBNorm(SCORES, BANK, k=2), "QB-Norm (beta=20 k=2) with a bank of 9", 9, False),
        (lambda: rg.NNN(SCORES, BANK), "NNN (k=9 weight=0.75) with a bank of 9", 9, False),
        (lambda: rg.QueryExpansion(SCORES, k=2), "query expansion (k=2 alpha=3)", None, False),
        (lambda: rg.KReciprocal(SCORES), "k-reciprocal (k1=20 k2=6 blend=0.3)", None, True),
    ],
)
def test_a_saved_result_says_what_was_done(make, words, bank_size, uses_test_queries, tmp_path):
    rg.evaluate(make(), TRUTH).save(tmp_path / "result.json")
    result = rg.load(tmp_path / "result.json")
    use = "uses" if uses_test_queries else "does not use"
    assert f"cosine, {words}" in result.signature
    assert f"{words}, which {use} the test queries" in result.protocol
    record = result.details.correction[""]
    assert (record["bank_size"], record["uses_test_queries"]) == (bank_size, uses_test_queries)
    assert all(f"{name}={value:g}" in words for name, value in record["parameters"].items())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rg.NNN(SCORES, BANK[:, :3]), "embeddings are 4 wide"),
        (lambda: rg.NNN(SCORES, BANK.T), "transpose"),
        (lambda: rg.QBNorm(SCORES, BANK * np.nan), "bank row 0 holds NaN"),
        (lambda: rg.QBNorm(SCORES, SCORES), "bank is a Cosine"),
        (lambda: rg.NNN(SCORES, BANK, k=10), "only 9 items in the bank"),
        (lambda: rg.NNN(SCORES, k=7), "only 6 test queries"),
        (lambda: rg.NNN(SCORES, BANK, k=0), "k must be a whole number"),
        (lambda: rg.QBNorm(SCORES, k=13), "k is 13"),
        (lambda: rg.QueryExpansion(SCORES, k=13), "k is 13"),
        (lambda: rg.QueryExpansion(SCORES, alpha=-1), "alpha must lie"),
        (lambda: rg.DualSoftmax(SCORES, beta=0), "beta must lie"),
        (lambda: rg.NNN(SCORES, weight=np.nan), "weight must lie"),
        (lambda: rg.NNN(rg.Euclidean(QUERY, GALLERY)), "Cosine or Dot scores, not Euclidean"),
        (lambda: rg.DualSoftmax(rg.Similarities(QUERY @ GALLERY.T)), "not Similarities"),
        (lambda: rg.DualSoftmax({"i2t": SCORES}), "each direction"),
        (lambda: rg.QueryExpansion(rg.KReciprocal(SCORES)), "KReciprocal gives only scores"),
        (lambda: rg.KReciprocal(rg.NNN(SCORES)), "needs embeddings, and NNN gives only scores"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(rg.InputError, match=message):
        rg.evaluate(make(), TRUTH)


@pytest.mark.parametrize("kind", [rg.DualSoftmax, rg.QBNorm])
def test_the_softmaxes_have_no_thresholds(kind):
    with pytest.raises(rg.InputError, match="one scale"):
        rg.confusion(kind(SCORES), TRUTH, [0.5])


def test_junk_warns_only_where_it_bears_on_other_items():
    def warns(scores, *ids):
        return any("junk" in text for text in rg.evaluate(scores, rg.Identities(*ids)).warnings)

    ids = np.arange(6), np.arange(12) % 7 - 1
    assert all(warns(scores, *ids) for scores in (rg.QueryExpansion(SCORES), rg.QBNorm(SCORES, BANK)))
    assert not any(warns(kind(SCORES), *ids) for kind in (rg.NNN, rg.QBNorm, rg.DualSoftmax))
    assert warns(rg.NNN(rg.Cosine(GALLERY)), ids[1])
    assert not warns(rg.NNN(rg.Cosine(GALLERY), BANK), ids[1])


def by_flags(scores=SCORES, **flags):
    inputs = Inputs(None, {}, Shared(CODES, COMPUTED, EVALUATION, RULES, READING))
    return corrected(Task(scores, TRUTH, []), inputs, Correcting(**flags)).scores


def test_flags_give_what_python_gives(tmp_path):
    np.savetxt(tmp_path / "bank.csv", BANK, delimiter=",")
    np.savez(tmp_path / "bank.npz", columns=BANK.T)
    rows, columns = str(tmp_path / "bank.csv"), f"{tmp_path / 'bank.npz'}:columns"
    assert by_flags() is SCORES
    for found, expected in [
        (by_flags(correction="dual-softmax", beta=3), rg.DualSoftmax(SCORES, beta=3)),
        (by_flags(correction="qb-norm", bank=columns, k=2), rg.QBNorm(SCORES, BANK, k=2)),
        (by_flags(correction="nnn", bank=rows, weight=0), rg.NNN(SCORES, BANK, weight=0)),
        (by_flags(correction="query-expansion", alpha=0), rg.QueryExpansion(SCORES, alpha=0)),
        (by_flags({"a": SCORES}, correction="nnn"), {"a": rg.NNN(SCORES)}),
    ]:
        assert rg.evaluate(found, TRUTH) == rg.evaluate(expected, TRUTH)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"correction": "qbnorm"}, "Did you mean 'qb-norm'"),
        ({"beta": 3}, "--beta needs --correction dual-softmax or qb-norm"),
        ({"correction": "dual-softmax", "bank": "b.npy"}, "--bank needs --correction qb-norm or nnn"),
        ({"correction": "nnn", "scores": rg.KReciprocal(SCORES)}, "either --rerank or --correction"),
        ({"correction": "nnn", "bank": "b.npy", "scores": {"a": SCORES, "b": SCORES}}, "one direction"),
    ],
)
def test_flags_that_do_not_go_together(flags, message):
    with pytest.raises(rg.InputError, match=message):
        by_flags(**flags)


def test_a_correction_and_its_bank_from_the_command_line(cli, rng):
    query, gallery, bank = (rng.normal(size=(count, 6)) for count in (12, 30, 20))
    labels = np.arange(12) % 3, np.arange(30) % 3
    np.savez("a.npz", query=query, gallery=gallery, query_labels=labels[0], gallery_labels=labels[1])
    np.save("bank.npy", bank)
    run = cli(
        "retrieval", "a.npz", "--correction", "nnn", "--bank", "bank.npy", "--k", 5, "-m", "map", "--json"
    )
    expected = rg.evaluate(rg.NNN(rg.Cosine(query, gallery), bank, k=5), rg.Labels(*labels), "map")
    assert (
        run.metrics["map"]
        == expected["map"]
        != cli("retrieval", "a.npz", "-m", "map", "--json").metrics["map"]
    )


def test_hashing_says_why_it_takes_no_correction(cli):
    codes, labels = np.eye(4), np.arange(4) % 2
    np.savez("a.npz", query=codes, gallery=codes, query_labels=labels, gallery_labels=labels)
    assert "Hamming" in cli("hashing", "a.npz", "--correction", "nnn").refusal
