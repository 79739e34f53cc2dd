"""--rescore and --measure maxsim, on each command that takes them."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.slow

ITEMS, SHORTLIST = 9, 4
NAMES = [f"n{item}" for item in range(ITEMS)]
NAMED = "--query-names names.txt --gallery-names names.txt"
# In each, gallery item i is the one match of query i.
COMMANDS = {
    "retrieval": "retrieval --query-labels ids.npy --gallery-labels ids.npy --query {} --gallery {}",
    "qrels": f"retrieval --qrels qrels.json {NAMED} --query {{}} --gallery {{}}",
    "reid": "reid --query-ids ids.npy --gallery-ids ids.npy --query {} --gallery {}",
    "image-text": "image-text --direction i2t --images {} --texts {}",
    "protocol": f"protocol trec --annotations qrels.json {NAMED} --query {{}} --gallery {{}}",
}
each_command = pytest.mark.parametrize("name", COMMANDS)


def mrr_of(scores):
    return np.mean(1 / (scores >= np.diag(scores)[:, None]).sum(axis=1))


def in_two_stages(first, second):
    """Scores of that order. Ties at the cut go by index."""
    top = np.argsort(-first, axis=1, kind="stable")[:, :SHORTLIST]
    scores = first - 1000.0
    np.put_along_axis(scores, top, np.take_along_axis(second, top, axis=1), axis=1)
    return scores


def save_run(path, scores):
    rows = zip(NAMES, scores.tolist(), strict=True)
    lines = (
        f"{query} Q0 {item} 0 {score} x\n"
        for query, row in rows
        for item, score in zip(NAMES, row, strict=True)
    )
    Path(path).write_text("".join(lines))


@pytest.fixture
def mrr(cli):
    np.save("ids.npy", np.arange(ITEMS))
    Path("names.txt").write_text("\n".join(NAMES))
    Path("qrels.json").write_text(json.dumps({name: [name] for name in NAMES}))

    def found(line):
        ran = cli(*line.split(), "-m", "mrr", "--json", "-o", "saved.json")
        assert "not used" not in ran.err
        return next(iter(ran.metrics.values()))

    return found


@pytest.fixture
def vectors(cli, rng):
    query, gallery = rng.normal(size=(2, ITEMS, 6)) * rng.uniform(0.2, 3, size=(2, ITEMS, 1))
    np.save("q.npy", query)
    np.save("g.npy", gallery)
    return query, gallery


@pytest.fixture
def maxsim(cli, rng):
    """The scores. The files hold the tokens flat, padded with zeros, and padded with noise."""
    sides = []
    for side in "qg":
        lengths = rng.permutation(ITEMS) % 4 + 1
        noisy = rng.normal(size=(ITEMS, 4, 5))
        real = np.arange(4) < lengths[:, None]
        np.savez(side, noisy=noisy, zeros=noisy * real[..., None], flat=noisy[real], lengths=lengths)
        sides.append([item[:length] for item, length in zip(noisy, lengths, strict=True)])
    return np.array([[(query @ item.T).max(axis=1).sum() for item in sides[1]] for query in sides[0]])


@each_command
def test_a_measure_rescores_the_same_features(name, mrr, vectors):
    query, gallery = vectors
    distances = np.linalg.norm(query[:, None] - gallery, axis=2)
    line = f"{COMMANDS[name].format('q.npy', 'g.npy')} --measure dot --rescore euclidean --shortlist 4"
    assert mrr(line) == pytest.approx(mrr_of(in_two_stages(query @ gallery.T, -distances)))


@each_command
@pytest.mark.parametrize("path", ["second.npy", "second.csv", "second.json"])
def test_a_matrix_as_the_second_stage(name, path, mrr, vectors, rng):
    second = rng.normal(size=(ITEMS, ITEMS))
    np.save("second.npy", second)
    np.savetxt("second.csv", second, delimiter=",")
    Path("second.json").write_text(json.dumps(second.tolist()))
    line = f"{COMMANDS[name].format('q.npy', 'g.npy')} --measure dot --rescore {path} --shortlist 4"
    assert mrr(line) == pytest.approx(mrr_of(in_two_stages(vectors[0] @ vectors[1].T, second)))
    assert path in Path("saved.json").read_text()


@pytest.mark.parametrize("name", ["qrels", "protocol"])
def test_a_run_as_either_stage(name, mrr, vectors, rng):
    other, products = rng.normal(size=(ITEMS, ITEMS)), vectors[0] @ vectors[1].T
    save_run("other.trec", other)
    save_run("products.trec", products)
    np.save("products.npy", products)
    line = f"{COMMANDS[name].format('q.npy', 'g.npy')} --shortlist 4"
    assert mrr(f"{line} --measure dot --rescore other.trec") == pytest.approx(
        mrr_of(in_two_stages(products, other))
    )
    expected = pytest.approx(mrr_of(in_two_stages(other, products)))
    assert mrr(f"{line} --run other.trec --rescore dot") == expected
    for second in "products.trec", "products.npy":
        assert (
            mrr(line.replace("--query q.npy --gallery g.npy", f"--run other.trec --rescore {second}"))
            == expected
        )


def test_hash_codes_are_rescored_by_their_raw_outputs(cli, mrr, vectors):
    query, gallery = vectors
    scores = in_two_stages(np.sign(query) @ np.sign(gallery).T, query @ gallery.T)
    line = COMMANDS["retrieval"].format("q.npy", "g.npy").replace("retrieval", "hashing").split()
    ran = cli(*line, "--rescore", "dot", "--shortlist", 4, "-m", "hit@2", "--json", "-o", "saved.json")
    assert ran.metrics["hit@2"] == pytest.approx(
        np.mean((scores >= np.diag(scores)[:, None]).sum(axis=1) <= 2)
    )
    assert cli(*line, "--rescore", "dot", "--shortlist", 4).code == 0


@each_command
@pytest.mark.parametrize("layout", ["zeros", "noisy", "flat"])
def test_maxsim_in_each_layout(name, layout, mrr, maxsim):
    line = COMMANDS[name].format(f"q.npz:{layout}", f"g.npz:{layout}") + " --measure maxsim"
    if layout != "zeros":
        line += " --query-lengths q.npz:lengths --gallery-lengths g.npz:lengths"
    assert mrr(line) == pytest.approx(mrr_of(maxsim))


def test_tokens_in_parts_that_are_padded_differently(mrr, maxsim):
    with np.load("g.npz") as saved:
        np.savez("parts", a=np.pad(saved["zeros"][:4], [(0, 0), (0, 3), (0, 0)]), b=saved["zeros"][4:])
    line = COMMANDS["qrels"].format("q.npz:zeros", "parts.npz:a --gallery parts.npz:b")
    assert mrr(f"{line} --measure maxsim") == pytest.approx(mrr_of(maxsim))


@pytest.mark.parametrize("path", ["items.pkl", "items.npy", "items.npz"])
def test_a_saved_list_with_an_array_for_each_item(path, mrr, maxsim):
    with np.load("g.npz") as saved:
        items = np.split(saved["flat"], np.cumsum(saved["lengths"])[:-1])
    Path("items.pkl").write_bytes(pickle.dumps(items))
    np.save("items.npy", np.array(items, object))
    np.savez("items.npz", *items)
    line = COMMANDS["qrels"].format("q.npz:zeros", path)
    assert mrr(f"{line} --measure maxsim --allow-pickle") == pytest.approx(mrr_of(maxsim))


def test_lengths_in_a_headed_column(mrr, maxsim):
    with np.load("g.npz") as saved:
        Path("lengths.csv").write_text(
            "num_tokens,page\n" + "".join(f"{n},page {n}\n" for n in saved["lengths"])
        )
    line = COMMANDS["qrels"].format("q.npz:zeros", "g.npz:flat")
    assert mrr(f"{line} --measure maxsim --gallery-lengths lengths.csv") == pytest.approx(mrr_of(maxsim))


def test_tokens_rescore_a_run(mrr, maxsim, rng):
    first = rng.normal(size=(ITEMS, ITEMS))
    save_run("first.trec", first)
    line = COMMANDS["qrels"].format("q.npz:zeros", "g.npz:zeros")
    found = mrr(f"{line} --run first.trec --rescore maxsim --shortlist 4")
    assert found == pytest.approx(mrr_of(in_two_stages(first, maxsim)))


@pytest.mark.parametrize(
    ("key", "flags", "message"),
    [
        ("zeros", "", "--measure maxsim"),
        ("flat", "--measure maxsim", "give --query-lengths"),
        ("flat", "--query-lengths q.npz:lengths", "need --measure maxsim"),
        ("zeros", "--measure maxsim --rerank", "cannot correct maxsim"),
        ("zeros", "--rescore maxsim --shortlist 3", "Give one stage as a file"),
        ("zeros", "--measure maxsim --rescore dot --shortlist 3", "Give one stage as a file"),
        ("zeros", "--measure maxsim --rescore cosin --shortlist 3", "The measures are cosine"),
        ("zeros", "--measure maxsim --rescore q.npz:flat --shortlist 3", "the first stage ranks 9 × 9"),
        ("zeros", "--measure maxsim --rescore names.txt --shortlist 3", "only with --qrels"),
        ("zeros", "--rescore dot", "give both flags"),
        ("zeros", "--shortlist 3", "give both flags"),
    ],
)
@pytest.mark.usefixtures("mrr", "maxsim")
def test_refusals(key, flags, message, cli):
    line = COMMANDS["retrieval"].format(f"q.npz:{key}", f"g.npz:{key}")
    assert message in cli(*f"{line} {flags}".split()).refusal


def test_a_measure_needs_the_values_of_features(cli):
    np.savez("packed", query=np.arange(8, dtype=np.uint8).reshape(4, 2), query_labels=[0, 0, 1, 1])
    np.save("matrix.npy", np.eye(3))
    stage = "--rescore", "dot", "--shortlist", 2
    assert "packed codes have lost" in cli("hashing", "packed.npz", "--packed-bits", 16, *stage).refusal
    assert "computed already" in cli("reid", "--similarities", "matrix.npy", *stage).refusal
