"""--correction and --rerank give what the corrections give in Python."""

import json

import numpy as np
import pytest

import rankgauge as rg

pytestmark = pytest.mark.filterwarnings("ignore::rankgauge.InputWarning")
QUERY, GALLERY, BANK = (np.random.default_rng(count).normal(size=(count, 4)) for count in (12, 30, 9))
IDS = np.arange(12) % 3, np.arange(30) % 3
SCORES = rg.Cosine(QUERY, GALLERY)
SPELLINGS = ["--rerank", "--correction k-reciprocal", "--correction k-reciprocal --rerank"]


@pytest.fixture
def run(cli):
    sides = {"query": QUERY, "gallery": GALLERY, "query_ids": IDS[0]}
    np.savez("a.npz", **sides, gallery_ids=IDS[1])
    np.savez("junk.npz", **sides, gallery_ids=np.where(np.arange(30) < 24, IDS[1], -1))
    np.savez("texts.npz", images=QUERY, texts=GALLERY[:12])
    np.savez("two.npz", scores_i2t=np.eye(3), scores_t2i=np.eye(3))
    np.savetxt("rows.csv", BANK, delimiter=",")
    np.save("columns.npy", BANK.T)
    return lambda line: cli(*line.split(), "--json")


def assert_gives(ran, expected):
    assert ran.metrics == expected.metrics
    assert json.loads(ran.out)["measure"] == expected.details.measure


@pytest.mark.parametrize(
    ("flags", "correct"),
    [
        ("", lambda scores: scores),
        ("--correction dual-softmax --beta 3", lambda scores: rg.DualSoftmax(scores, beta=3)),
        ("--correction qb-norm --bank columns.npy --k 2", lambda scores: rg.QBNorm(scores, BANK, k=2)),
        ("--correction nnn --bank rows.csv --weight 0", lambda scores: rg.NNN(scores, BANK, weight=0)),
        ("--correction query-expansion --alpha 0", lambda scores: rg.QueryExpansion(scores, alpha=0)),
        ("--rerank --k1 5 --k2 2 --blend 0", lambda scores: rg.KReciprocal(scores, k1=5, k2=2, blend=0)),
        (
            "--correction query-expansion --correction nnn --bank columns.npy --alpha 1",
            lambda scores: rg.NNN(rg.QueryExpansion(scores, alpha=1), BANK),
        ),
    ],
)
def test_flags_give_what_python_gives(flags, correct, run):
    assert_gives(run(f"retrieval a.npz {flags}"), rg.evaluate(correct(SCORES), rg.Labels(*IDS)))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_re_ranking_on_each_command(spelling, run):
    for line, scores, truth in [
        ("retrieval a.npz", SCORES, rg.Labels(*IDS)),
        ("reid a.npz --measure euclidean", rg.Euclidean(QUERY, GALLERY), rg.Identities(*IDS)),
        ("reid junk.npz", rg.Cosine(QUERY, GALLERY[:24]), rg.Identities(IDS[0], IDS[1][:24])),
        ("image-text texts.npz", rg.Cosine(QUERY, GALLERY[:12]), rg.Captions()),
    ]:
        assert_gives(run(f"{line} {spelling} --k1 4"), rg.evaluate(rg.KReciprocal(scores, k1=4), truth))


@pytest.mark.parametrize(
    "flags",
    [
        "--correction query-expansion --rerank",
        "--rerank --correction query-expansion",
        "--correction query-expansion --correction k-reciprocal",
    ],
)
def test_re_ranking_after_query_expansion_sees_no_junk(flags, run):
    expanded = rg.QueryExpansion(rg.Cosine(QUERY, GALLERY[:24]), k=3)
    expected = rg.evaluate(rg.KReciprocal(expanded, k1=4), rg.Identities(IDS[0], IDS[1][:24]))
    assert_gives(run(f"reid junk.npz {flags} --k 3 --k1 4 -o nested.json"), expected)
    run("reid junk.npz -o plain.json")
    assert run("diff plain.json nested.json").code == 0


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_result_without_the_junk_pairs_with_the_plain_one(spelling, run):
    run("reid junk.npz -o plain.json")
    run(f"reid junk.npz {spelling} -o reranked.json")
    assert run("diff plain.json reranked.json").code == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("retrieval a.npz --correction qbnorm", "Did you mean 'qb-norm'"),
        ("retrieval a.npz --beta 3", "--beta needs --correction dual-softmax or qb-norm"),
        ("retrieval a.npz --correction nnn --k1 3", "--k1 needs --rerank, or --correction k-reciprocal"),
        (
            "retrieval a.npz --correction dual-softmax --bank rows.csv",
            "--bank needs --correction qb-norm or nnn",
        ),
        ("retrieval a.npz --correction query-expansion --correction nnn --k 3", "--k could be meant for"),
        ("retrieval a.npz --correction nnn --rerank", "NNN"),
        ("retrieval a.npz --correction k-reciprocal --correction query-expansion", "KReciprocal"),
        ("retrieval two.npz --correction nnn --bank rows.csv --pairs two.npz:scores_i2t", "one direction"),
        ("reid --distances two.npz:scores_i2t --rerank", "not Distances"),
    ],
)
def test_flags_that_do_not_go_together(line, message, run):
    assert message in run(line).refusal
