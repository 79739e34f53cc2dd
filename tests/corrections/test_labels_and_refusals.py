import numpy as np
import pytest

import rankgauge as rg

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
