import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

import rankgauge as rg
from tests import reference


@pytest.fixture
def codes(rng):
    return [np.sign(rng.normal(size=(n, 12))) for n in (9, 40)] + [
        (rng.random((n, 5)) < 0.3) * 1 for n in (9, 40)
    ]


@pytest.fixture
def people(rng):
    return {
        "query": rng.normal(size=(9, 6)),
        "gallery": rng.normal(size=(40, 6)),
        "query_ids": rng.integers(1, 5, 9),
        "gallery_ids": rng.choice([-1, 1, 2, 3, 4], 40),
        "query_cameras": rng.choice([2, 3, 12], 9),
        "gallery_cameras": rng.choice([2, 3, 12], 40),
    }


def expected_reid(people, kind=rg.Cosine, rule="market", **options):
    query, gallery, *ids, query_cameras, gallery_cameras = people.values()
    truth = rg.Identities(*ids, query_cameras=query_cameras, gallery_cameras=gallery_cameras, rule=rule)
    return rg.evaluate(kind(query, gallery), truth, **options).metrics


@pytest.mark.parametrize(
    "keys",
    ["qB rB qL rL", "test_codes db_codes test_labels db_labels", "query gallery query_labels gallery_labels"],
)
@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_hashing_bundles(keys, turn, cli, codes):
    savemat("b.mat", dict(zip(keys.split(), map(turn, codes), strict=True)))
    run = cli("hashing", "b.mat", "--json")
    assert run.metrics == rg.evaluate(rg.Hamming(*codes[:2]), rg.Labels(*codes[2:])).metrics
    assert ("transposed" in run.err) == (turn is np.transpose)


def test_cross_modal_hashing(cli, codes, rng):
    q_img, r_txt, q_l, r_l = codes
    q_txt, r_img = rng.permutation(q_img), rng.permutation(r_txt)
    savemat("b.mat", {"q_img": q_img, "q_txt": q_txt, "r_img": r_img, "r_txt": r_txt, "q_l": q_l, "r_l": r_l})
    found = cli("hashing", "b.mat", "-m", "map", "--json", "-o", "r.json", "--report", "r.html").metrics
    for way, sides in (("i2t", (q_img, r_txt)), ("t2i", (q_txt, r_img))):
        assert found[f"{way}/map"] == rg.evaluate(rg.Hamming(*sides), rg.Labels(q_l, r_l))["map"]
    assert set(rg.load("r.json").curves) == {"i2t/pr_radius", "i2t/pr_rank", "t2i/pr_radius", "t2i/pr_rank"}


def test_flags_reach_scores_and_convention(cli, codes):
    np.savez(
        "b.npz",
        qB=np.packbits(codes[0] > 0, axis=1),
        rB=np.packbits(codes[1] > 0, axis=1),
        qL=codes[2],
        rL=codes[3],
    )
    assert "--packed-bits" in cli("hashing", "b.npz").refusal
    flags = [
        "--packed-bits",
        12,
        "--preset",
        "hashnet",
        "--ap-denominator",
        "min",
        "-m",
        "map@5",
        "-m",
        "NDCG",
        "--threads",
        1,
    ]
    run = cli("hashing", "b.npz", *flags, "--json", "--confusion", 4, "--curve", "cmc@3")
    given = rg.Hamming(*codes[:2]), rg.Labels(*codes[2:])
    assert (
        run.metrics
        == rg.evaluate(
            *given, ["map@5", "ndcg"], convention=rg.Convention.preset("hashnet", ap_denominator="min")
        ).metrics
    )
    assert json.loads(run.out)["confusion"]["tp"] == rg.confusion(*given, 4)["tp"].tolist()
    assert json.loads(run.out)["curves"]["cmc"]["k"] == [1, 2, 3]


def test_saving(cli, people):
    np.savez("resnet.npz", **people)
    run = cli("reid", "resnet.npz", "-o", "out.json")
    saved = rg.load("out.json")
    assert (saved.name, list(saved.curves), saved.metrics) == ("resnet", ["cmc"], expected_reid(people))
    assert run.out == f"{saved}\n"
    assert "cosine" in run.out
    Path("ids.json").write_text(json.dumps(people["query_ids"].tolist()))
    assert "also an input" in cli("reid", "resnet.npz", "--query-ids", "ids.json", "-o", "ids.json").refusal
    assert "does not exist" in cli("reid", "resnet.npz", "-o", "absent/out.json").refusal


def test_reid_bundles_and_measures(cli, people):
    keys = ["query_f", "gallery_f", "query_label", "gallery_label", "query_cam", "gallery_cam"]
    saved = dict(zip(keys, people.values(), strict=True))
    savemat("f.mat", saved)
    assert cli("reid", "f.mat", "--json", "--preset", "torchreid").metrics == expected_reid(
        people, rg.Euclidean, convention="torchreid"
    )
    assert cli(
        "reid", "f.mat", "--json", "--measure", "dot", "--rule", "separate_cameras"
    ).metrics == expected_reid(people, rg.Dot, "separate_cameras")
    distances = reference.squared_distances(saved.pop("query_f"), saved.pop("gallery_f"))
    savemat("d.mat", saved | {"distmat": distances.T})
    run = cli("reid", "d.mat", "--json")
    assert (run.metrics, "transposed" in run.err) == (expected_reid(people, rg.Euclidean), True)


def test_square_matrices(cli, rng):
    matrix = rng.random((7, 7))
    savemat("d.mat", {"d": matrix})
    for flags, seen in (([], matrix), (["--transpose"], matrix.T)):
        run = cli("reid", "--distances", "d.mat", "--json", *flags)
        assert run.metrics == rg.evaluate(rg.Distances(seen), rg.Identities(range(7), range(7))).metrics
        assert ("--transpose" in run.err) == (not flags)


def test_ranked_lists_from_one(cli, people):
    np.savez("b.npz", **people)
    lists = np.argsort(-reference.cosines(people["query"], people["gallery"]))
    np.savetxt("lists.txt", lists + 1, "%04d")
    assert "--index-base 1" in cli("reid", "b.npz", "--ranked-lists", "lists.txt").refusal
    found = cli("reid", "b.npz", "--ranked-lists", "lists.txt", "--index-base", 1, "--json").metrics
    assert found == pytest.approx(
        {name: value for name, value in expected_reid(people).items() if name != "minp"}
    )


NAMES = {
    "market": "{id:04}_c{camera}s1_{n:06}_00.jpg.jpg",
    "duke": "some\\folder\\{id:04}_c{camera}_f{n:07}.jpg",
    "veri": "{id:04}_c{camera:03}_{n:08}_0.jpg",
    "msmt17": "{id:04}/{id:04}_{n:03}_{camera:02}_0303morning_0015_0.jpg 7",
    "sysu": "cam{camera}/{id:04}/{n:04}.jpg",
    "columns": "{n:04},query/{id:04}_c{camera}s1_001051_00.jpg",
}


@pytest.mark.parametrize("style", NAMES)
def test_name_lists(style, cli, people):
    people["gallery_ids"][people["gallery_ids"] < 0] = -1 if style == "market" else 0
    np.savez("f.npz", **people | {"query_ids": people["query_ids"][::-1]})  # The names outrank these ids.
    for side in ("query", "gallery"):
        rows = enumerate(zip(people[f"{side}_ids"], people[f"{side}_cameras"], strict=True))
        Path(f"{side}.txt").write_text(
            "\n".join(NAMES[style].format(id=own, camera=camera, n=n) for n, (own, camera) in rows)
        )
    assert cli(
        "reid", "f.npz", "--query-names", "query.txt", "--gallery-names", "gallery.txt", "--json"
    ).metrics == expected_reid(people)


def test_folders_are_sorted_by_name(cli, people):
    features = {}
    for side in ("query", "gallery"):
        rows = enumerate(zip(people[f"{side}_ids"], people[f"{side}_cameras"], strict=True))
        names = [f"{own:04}_c{camera}s1_{n:06}_00.jpg".replace("-001", "-1") for n, (own, camera) in rows]
        Path(side).mkdir()
        for name in [*names, "Thumbs.db", "._0001_c1s1_000000_00.jpg"]:
            (Path(side) / name).touch()
        features[side] = people[side][np.argsort(names)]
    np.savez("f.npz", **features)
    flags = ["--query-names", "query", "--gallery-names", "gallery", "--json"]
    assert cli("reid", "f.npz", *flags).metrics == pytest.approx(expected_reid(people))
    Path("query/photo.jpg").touch()
    assert "'photo.jpg'" in cli("reid", "f.npz", *flags).refusal


def test_the_sysu_preset_sets_its_rule(cli, people):
    for side in ("query_cameras", "gallery_cameras"):
        people[side] = np.minimum(people[side], 6)
    np.savez("b.npz", **people)
    assert cli("reid", "b.npz", "--preset", "sysu", "--json").metrics == expected_reid(
        people, rule="sysu", convention="sysu"
    )


def test_reranking_drops_junk_first(cli, people):
    np.savez("b.npz", **people)
    kept = {key: own[people["gallery_ids"] != -1] if "gallery" in key else own for key, own in people.items()}
    expected = expected_reid(kept, lambda *sides: rg.KReciprocal(rg.Cosine(*sides), k1=5, k2=2, blend=0.1))
    assert (
        cli("reid", "b.npz", "--rerank", "--k1", 5, "--k2", 2, "--blend", 0.1, "--json").metrics == expected
    )
    assert "needs --rerank" in cli("reid", "b.npz", "--k1", 5).refusal


def test_retrieval_of_one_set(cli, people):
    np.savez("b.npz", query=people["gallery"], query_labels=people["gallery_ids"])
    assert (
        cli("retrieval", "b.npz", "--json").metrics
        == rg.evaluate(rg.Cosine(people["gallery"]), rg.Labels(people["gallery_ids"])).metrics
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("reid", "--query is missing"),
        ("reid --bogus", "--bogus"),
        ("hashing --threads many", "many"),
        ("reid --preset markt1501", "'market1501'"),
        ("nonsense", "nonsense"),
        ("plot r.json -o p.pdf", "pr_radius"),
    ],
)
def test_bad_usage(arguments, message, cli):
    assert message in cli(*arguments.split()).refusal


def test_a_glob_is_pointed_to_patterns(cli, people):
    for name in ("a.npz", "b.npz"):
        np.savez(name, **people)
    assert "pattern" in cli("reid", "a.npz", "b.npz").refusal
    assert "pattern" not in cli("reid", "a.npz", "-m", "map", "hit@1").refusal


def test_inspect_prints_a_command_that_runs(cli, codes, people):
    savemat("my codes.mat", dict(zip(["qB", "rB", "qL", "rL"], codes, strict=True)))
    np.savez("people.npz", **people)
    for name, command, looks in [
        ("my codes.mat", "hashing", ["±1 codes", "multi-hot labels", "40 × 12"]),
        ("people.npz", "reid", ["embeddings", "ids"]),
    ]:
        out = cli("inspect", name).out
        assert all(each in out for each in looks)
        assert shlex.split(out.splitlines()[-1]) == ["rankgauge", command, name]
        assert cli(command, name).code == 0


def test_published_figures(cli, data):
    assert (
        "map     17.80"
        in cli("reid", data / "sketch_reid" / "pytorch_result.mat", "--preset", "market1501").out
    )
    files = {
        "query": "test_hash",
        "gallery": "database_hash",
        "query-labels": "test_label",
        "gallery-labels": "database_label",
    }
    flags = [f"--{flag}={data / 'csq_hmdb51' / name}.npy" for flag, name in files.items()]
    lines = cli("hashing", *flags, "-m", "map@70", "--claimed", "60.36").out.splitlines()
    table = dict(line.split()[:2] for line in lines if " " in line)
    assert [table[name] for name in ("deephash", "hashnet", "dcmh")] == ["57.67", "60.36", "48.98"]
    assert any(line.split()[:2] == ["ap_denominator=relevant", "39.81"] for line in lines)
    assert lines[-1].endswith("map@70 under hashnet.")
    folder = data / "visda2020"
    flags = [
        f"--{side}-{what}={folder}/index_validation_{side}.txt:{column}"
        for side in ("query", "gallery")
        for what, column in (("cameras", 1), ("ids", 2))
    ]
    assert cli("reid", "--ranked-lists", folder / "result.txt", *flags, "--json").metrics[
        "map"
    ] == pytest.approx(0.171037, abs=1e-6)
    features = data / "clip_coco500" / "features_clip.npy"
    assert (
        cli("image-text", "--images", f"{features}:0", "--texts", f"{features}:1", "--json").metrics[
            "t2i/hit@1"
        ]
        == 0.506
    )


def test_what_goes_unused_is_pointed_out(cli, people):
    np.savez("odd.npz", **{key.replace("cameras", "cams"): own for key, own in people.items()})
    assert "no cameras" in cli("reid", "odd.npz").err
    np.savez("half.npz", qB=people["gallery"], qL=people["gallery_ids"], retrieval_B=people["query"])
    assert "also holds retrieval_B" in cli("hashing", "half.npz").err


def test_a_single_query_and_pooled_features(cli, people):
    people = {key: own[:1] if "query" in key else own for key, own in people.items()}
    savemat("one.mat", people | {"gallery": people["gallery"][:, None]})
    assert cli("reid", "one.mat", "--json").metrics == expected_reid(people)
