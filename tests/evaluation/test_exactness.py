"""Plausible input on which a number must not be silently wrong."""

import numpy as np
import pytest
from scipy.io import savemat
from scipy.sparse import csr_array

import rankgauge as rg
from tests import reference
from tests.support import python, registered

KINDS = {
    "hamming": rg.Hamming,
    "cosine": rg.Cosine,
    "dot": rg.Dot,
    "euclidean": rg.Euclidean,
    "reranked": lambda *sides: rg.KReciprocal(rg.Euclidean(*sides), k1=5, k2=2),
    "distances": lambda *sides: rg.Distances(reference.hamming(*sides)),
    "similarities": lambda query, gallery: rg.Similarities(query @ gallery.T),
    "lists": lambda *sides: rg.RankedLists(np.argsort(reference.squared_distances(*sides))),
}
CONVENTIONS = [
    None,
    "market1501",
    "dcmh",
    "hashnet",
    "cuhk03",
    rg.Convention(cmc="identity", ranks="identities"),
]


@pytest.mark.parametrize("kind", KINDS)
def test_a_metric_alone_equals_itself_among_all_the_others(kind, rng):
    scores = KINDS[kind](*(rng.integers(-2, 3, (n, 6)) + 0.5 for n in (12, 50)))
    graded = rg.Labels(rng.random((12, 5)) < 0.4, rng.random((50, 5)) < 0.4)
    people, compared = rg.Identities(rng.integers(0, 9, 12), rng.integers(-1, 9, 50)), 0
    for truth, convention in [(graded, own) for own in CONVENTIONS[:4]] + [
        (people, own) for own in CONVENTIONS[4:]
    ]:
        alone = {}
        for name in registered(cutoffs=(7,), radius=kind == "hamming"):
            try:
                alone[name] = rg.evaluate(scores, truth, name, convention=convention)
            except rg.InputError:
                assert kind == "lists"
        together = alone and rg.evaluate(
            scores, truth, alone, curves=["pr_rank", "cmc"], convention=convention
        )
        for name, result in alone.items():
            np.testing.assert_array_equal(result.per_query[name], together.per_query[name], err_msg=name)
            assert result.tie_range.get(name) == pytest.approx(together.tie_range.get(name), abs=1e-13)
            compared += 1
    assert compared > 40


@pytest.mark.parametrize("kind", [rg.Cosine, rg.Dot, rg.Euclidean])
def test_embeddings_that_change_after_they_are_wrapped(kind, rng):
    rows, truth = rng.normal(size=(60, 5)).astype(np.float32), rg.Labels(np.arange(60) % 4)
    scores = kind(rows)
    rg.evaluate(scores, truth)
    rows *= rng.uniform(0.1, 9, (60, 1))
    assert rg.evaluate(scores, truth) == rg.evaluate(kind(rows.copy()), truth)
    rows[7] = np.nan
    with pytest.raises(rg.InputError, match="row 7 holds NaN"):
        rg.evaluate(scores, truth)


@pytest.mark.parametrize("column", [0, 1], ids=["relevant", "other"])
def test_nan_written_into_a_wrapped_matrix(column):
    matrix = np.ones((1, 3))
    scores, matrix[0, column] = rg.Distances(matrix), np.nan
    with pytest.raises(rg.InputError, match="NaN"):
        rg.evaluate(scores, rg.Pairs([[0]]))


def test_indices_that_change_after_they_are_wrapped():
    indices, image_of_text = np.array([[0], [1]]), np.array([0, 1])
    given = rg.RankedLists(indices), rg.Captions(image_of_text, direction="t2i")
    indices[:], image_of_text[:] = 99, -5
    assert rg.evaluate(*given, "hit@1")["hit@1"] == 1


@pytest.mark.parametrize("kind", [rg.Distances, rg.Similarities, rg.Dot])
def test_whole_numbers_beyond_float64_are_refused(kind):
    kind(np.array([[2**60, 2**61]]))
    with pytest.raises(rg.InputError, match="cannot hold exactly"):
        kind(np.array([[2**60, 2**60 + 1]]))


def test_sparse_distances_from_a_file_are_refused(cli):
    savemat("a.mat", {"near": csr_array([[0.1, 0, 0, 0.5], [0, 0.2, 0.3, 0]])})
    np.save("pairs.npy", [0, 1])
    assert "sparse" in cli("retrieval", "--distances", "a.mat", "--pairs", "pairs.npy").refusal


def test_sparse_distances_may_leave_out_only_the_diagonal():
    assert rg.evaluate(rg.Distances(csr_array([[0, 2], [2, 0]])), rg.Pairs([[0], [1]]))["hit@1"] == 1
    with pytest.raises(rg.InputError, match="sparse"):
        rg.Distances(csr_array([[1, 0, 3]]))


def test_single_gallery_shot_when_hundreds_of_identities_tie():
    ids = np.repeat(np.arange(400), 2)
    result = rg.evaluate(
        rg.Distances(np.zeros((1, 800))), rg.Identities([5], ids), [], curves="cmc", convention="cuhk03"
    )
    np.testing.assert_allclose(result.curves["cmc"]["hit"], np.arange(1, 101) / 400, rtol=0, atol=1e-12)


def test_single_gallery_shot_with_many_small_tied_shares():
    """Each other identity has 1 item ahead, 1 tied and 8 behind: at place u its chance is (1 + u) / 10."""
    from scipy import integrate, stats

    distances, ids = (
        np.append(1, np.tile([0, 1, *[2] * 8], 300)),
        np.append(0, np.repeat(np.arange(1, 301), 10)),
    )
    result = rg.evaluate(rg.Distances([distances]), rg.Identities([0], ids), "hit@40", convention="cuhk03")
    expected = integrate.quad(lambda u: stats.binom.cdf(39, 300, (1 + u) / 10), 0, 1, epsabs=1e-14)[0]
    assert result["hit@40"] == pytest.approx(expected, abs=1e-12)


EVERY_DIGIT = """
import hashlib, numpy as np, rankgauge as rg
from tests.hard_inputs import hard_rows
from tests.support import registered
rng, digits = np.random.default_rng(0), hashlib.sha256()
truth = rg.Identities(rng.integers(0, 3, 20), rng.integers(0, 3, 900))
for dtype in np.float32, np.float64:
    rows = hard_rows("non-negative", rng, 920, 77).astype(dtype) / 3
    sides = rows[:20], rows[20:]
    plain = [kind(*sides) for kind in (rg.Cosine, rg.Dot, rg.Euclidean)]
    for scores in *plain, rg.Hamming(*sides, threshold=0.3), rg.KReciprocal(plain[0]):
        digits.update(rg.top_k(scores, 50)[1].tobytes())
        for convention in None, "market1501", "cuhk03":
            result = rg.evaluate(scores, truth, registered(), curves="pr_rank", convention=convention)
            digits.update(repr([result.metrics, result.tie_range]).encode())
            digits.update(np.array([*result.per_query.values()]).tobytes())
print(digits.hexdigest())
"""


@pytest.mark.extras
def test_a_cpu_without_vector_units_gives_the_same_digits(tmp_path, request):
    program = f"import sys; sys.path.append({str(request.config.rootpath)!r})\n{EVERY_DIGIT}"
    generic = python(
        program, NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=str(tmp_path), OPENBLAS_CORETYPE="Nehalem"
    )
    assert generic.stdout == python(program).stdout


@pytest.mark.parametrize("shape", [(1, 5_000_000), (2500, 2000)])
def test_a_nan_at_the_end_of_a_large_matrix_is_refused(shape):
    matrix = np.zeros(shape, np.float32)
    matrix[-1, -1] = np.nan
    with pytest.raises(rg.InputError, match=f"row {shape[0] - 1} holds NaN"):
        rg.Distances(matrix)
