"""Whatever bears on a figure stops the command, warns, or is recorded in the protocol."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

import rankgauge as rg


@pytest.fixture
def people(rng):
    sizes = {"query": 12, "gallery": 30}
    return {
        **{side: rng.normal(size=(size, 6)) for side, size in sizes.items()},
        **{f"{side}_ids": rng.permutation(size) % 4 + 1 for side, size in sizes.items()},
        **{f"{side}_cameras": rng.permutation(size) % 3 + 1 for side, size in sizes.items()},
    }


def said(run, part):
    assert run.code == 0, run.err
    return str(json.loads(run.out)[part])


def with_column(people, what, shift=0):
    return people | {
        side: np.insert(people[side], 2, people[f"{side}_{what}"] + shift, axis=1)
        for side in ("query", "gallery")
    }


@pytest.mark.parametrize("what", ["ids", "cameras"])
def test_a_feature_that_is_the_truth_stops_the_command(what, cli, people):
    np.savez("b.npz", **with_column(people, what))
    assert f"Column 2 of b.npz:query equals the query {what}" in cli("reid", "b.npz").refusal


def test_any_other_whole_column_warns_in_the_saved_result(cli, people):
    np.savez("b.npz", **with_column(people, "ids", 100))
    assert cli("reid", "b.npz", "-o", "r.json").code == 0
    assert any("Column(s) 2 of b.npz:gallery" in warning for warning in rg.load("r.json").warnings)


@pytest.mark.parametrize("saturated", [False, True])
def test_a_bit_may_equal_the_labels(saturated, cli, rng):
    labels = np.arange(20) % 2
    others = rng.normal(size=(20, 7))
    codes = np.c_[labels, np.clip(others, 0, 1) if saturated else others > 0]
    np.savez("b.npz", query=codes, query_labels=labels)
    assert "Column" not in said(cli("hashing", "b.npz", "--threshold", 0.5, "--json"), "warnings")


def test_what_a_table_loses_is_recorded(cli, people):
    np.savez("b.npz", **people)
    rows = [f"{n}.jpg,{','.join(map(str, row))},fine" for n, row in enumerate(people["query"].tolist())]
    Path("q.csv").write_text("\n".join(["Run 3", "file,a,b,c,d,e,f,remark", *rows]))
    assert json.loads(cli("reid", "b.npz", "--query", "q.csv", "--json").out)["protocol"].split("; ")[1:] == [
        "2 header, title or comment row(s) of --query set aside",
        "column(s) file, remark of --query set aside",
    ]


def test_choices_are_recorded(cli, people, rng):
    np.save("square.npy", rng.random((5, 5)))
    found = said(cli("reid", "--distances", "square.npy", "--json"), "protocol")
    assert "item i taken to match query i" in found
    assert "square distances read with a query in each row" in found
    assert "transposed" in said(cli("reid", "--distances", "square.npy", "--transpose", "--json"), "protocol")
    people["gallery_ids"][:3] = -1
    np.savez("b.npz", **{key: own for key, own in people.items() if "cameras" not in key})
    found = said(cli("reid", "b.npz", "--rerank", "--k1", 4, "--json"), "protocol")
    assert "no cameras" in found
    assert "3 junk item(s) dropped" in found


def test_torchreids_keys(cli, people):
    np.savez("plain.npz", **people)
    keys = ["qf", "gf", "q_pids", "g_pids", "q_camids", "g_camids"]
    np.savez("b.npz", **dict(zip(keys, people.values(), strict=True)))
    assert cli("reid", "b.npz", "--json").metrics == cli("reid", "plain.npz", "--json").metrics
    assert "rankgauge reid b.npz" in cli("inspect", "b.npz").out
    assert "q_camids" in said(cli("retrieval", "b.npz", "--json"), "warnings")


def test_unused_cameras_warn(cli, people):
    np.savez("b.npz", **{key.replace("_cameras", "CamID"): own for key, own in people.items()})
    assert "queryCamID, galleryCamID" in said(cli("reid", "b.npz", "--json"), "warnings")


@pytest.mark.parametrize("order", [np.asarray, np.sort])
def test_names_are_checked_against_the_bundle(order, cli, people):
    np.savez("b.npz", **people)
    for side in ("query", "gallery"):
        rows = zip(order(people[f"{side}_ids"]) + 50, people[f"{side}_cameras"], strict=True)
        Path(f"{side}.txt").write_text("".join(f"{who:04}_c{camera}_f1.jpg\n" for who, camera in rows))
    run = cli("reid", "b.npz", "--query-names", "query.txt", "--gallery-names", "gallery.txt", "--json")
    assert ("another order" in said(run, "warnings")) == (order is np.sort)


def test_codes_under_any_command(cli, rng):
    images, texts = rng.random((2, 14, 16)) < 0.5
    distances = (images[:, None] != texts).sum(axis=2)
    expected = rg.evaluate(rg.Distances(distances), rg.Captions()).metrics
    np.savez("bits.npz", images=images, texts=texts)
    np.savez("bytes.npz", images=np.packbits(images, axis=1), texts=np.packbits(texts, axis=1))
    for flags in (["bits.npz"], ["bytes.npz", "--packed-bits", 16]):
        assert cli("image-text", *flags, "--measure", "hamming", "--json").metrics == pytest.approx(expected)
    assert "--measure hamming" in said(cli("image-text", "bits.npz", "--json"), "warnings")
    assert "--measure hamming" in cli("image-text", "bytes.npz", "--packed-bits", 16).refusal


LABELLED = "--query-labels l.npy --gallery-labels l.npy"


@pytest.mark.parametrize(
    ("command", "unused"),
    [
        (f"retrieval --distances m.npy {LABELLED}", "--measure dot"),
        (f"hashing --distances m.npy {LABELLED}", "--threshold 0.5"),
        ("reid --similarities m.npy", "--packed-bits 8"),
        ("image-text --similarities m.npy", "--measure euclidean"),
        ("image-text --images m.npy --texts m.npy", "--split val"),
        (f"retrieval --query m.npy --gallery m.npy {LABELLED}", "--query-names names.txt"),
        (f"retrieval --query m.npy --gallery m.npy {LABELLED}", "--image-root ."),
        ("reid --distances m.npy", "--index-base 1"),
        ("retrieval --distances m.npy --pairs grades.npy", "--index-base 1"),
        ("reid --distances m.npy", "--header"),
        ("reid --distances m.npy", "--no-index-column"),
        ("reid --distances m.npy", "--encoding cp1252"),
        ("verification --distances m.npy:0 --matches grades.npy:0", "--transpose"),
        ("verification --distances m.npy:0 --matches grades.npy:0", "--index-base 1"),
        ("protocol trec --annotations qrels.txt --run run.txt", "--transpose"),
        (
            "protocol vpr --query m.npy --gallery m.npy --query-names at.txt --gallery-names at.txt",
            "--annotations .",
        ),
    ],
)
def test_a_flag_that_is_not_used_warns(command, unused, cli, rng):
    np.save("m.npy", rng.normal(size=(12, 12)))
    np.save("l.npy", np.arange(12) % 3)
    np.save("grades.npy", np.eye(12, dtype=int))
    Path("qrels.txt").write_text("q 0 a 1\n")
    Path("run.txt").write_text("q Q0 a 1 2.0 x\n")
    Path("at.txt").write_text("".join(f"@{100 * n}@0@.jpg\n" for n in range(12)))
    plain, flagged = (cli(*command.split(), *more, "--json") for more in ([], unused.split()))
    assert "not used" not in said(plain, "warnings")
    assert f"{unused.split()[0]} was not used" in said(flagged, "warnings")


def test_flags_that_are_used_do_not_warn(cli, rng):
    np.savetxt("lists.txt", np.argsort(rng.random((12, 5))).T + 1, "%d")
    np.savetxt("pairs.txt", np.arange(12) % 5 + 1, "%d")
    flags = (
        "--ranked-lists lists.txt --pairs pairs.txt --transpose --index-base 1 --no-header --encoding ascii"
    )
    assert "not used" not in said(cli("retrieval", *flags.split(), "--json"), "warnings")


@pytest.mark.parametrize("suffix", ["npy", "npz", "txt"])
@pytest.mark.parametrize(
    "command",
    [
        "retrieval --query a.npy --pairs first.npy --gallery",
        "retrieval --query a.npy --pairs last.npy --gallery",
        "retrieval --query-labels first.npy --query",
        "image-text --images a.npy --texts",
        "reid --distances",
    ],
)
def test_a_second_file_after_a_flag_is_named(command, suffix, cli, rng):
    """As a shell expands part*.npy. The command may run, or be refused for the missing part."""
    for name in "ab":
        part = rng.normal(size=(8, 8))
        for save, ending in ((np.save, "npy"), (np.savez, "npz"), (np.savetxt, "txt")):
            save(f"{name}.{ending}", part)
    np.save("first.npy", np.arange(8) % 4)
    np.save("last.npy", np.arange(8) + 8)
    told = cli(*command.split(), f"a.{suffix}", f"b.{suffix}").err
    assert f"b.{suffix}" in told
    assert "A flag takes one file" in told


def test_a_bundle_that_flags_read_is_used(cli, people):
    np.savez("b.npz", x=people["query"], y=people["query_ids"])
    run = cli("retrieval", "./b.npz", "--query", "./b.npz:x", "--query-labels", "./b.npz:y", "--json")
    assert "taken for the bundle" not in said(run, "warnings")


def test_a_bundles_ignore_beside_labels_warns(cli, people):
    np.savez("b.npz", **people, ignore=np.zeros((12, 1), int))
    assert "holds ignore" in said(cli("retrieval", "b.npz", "--json"), "warnings")


def test_what_takes_the_place_of_cross_modal_codes_is_named(cli, rng):
    codes = {name: rng.choice([-1, 1], (size, 8)) for name, size in {"q": 6, "r": 20}.items()}
    bundle = {f"{side}_{medium}": own for side, own in codes.items() for medium in ("img", "txt")}
    bundle |= {"q_l": np.arange(6) % 2, "r_l": np.arange(20) % 2}
    matrix = rng.random((6, 20))
    for more in ({"distances": matrix}, {"scores_i2t": matrix, "scores_t2i": matrix}):
        np.savez("b.npz", **bundle, **more)
        assert f"scored by the bundle's {next(iter(more))}" in said(
            cli("hashing", "b.npz", "--json"), "protocol"
        )
    np.savez("b.npz", **bundle)
    assert "--query too" in cli("hashing", "b.npz", "--gallery", "b.npz:r_img").refusal


@pytest.mark.parametrize(
    ("command", "note"),
    [
        ("image-text --similarities m.npy", "with the images in rows, not as texts × images"),
        ("image-text --distances m.mat --direction t2i", "with the images in rows. If it is texts × images"),
        ("image-text --similarities m.npy --transpose", "transposed from texts × images"),
        ("image-text two.npz --direction t2i", "with the texts in rows, not as images × texts"),
        ("image-text --images m.npy --texts m.npy", "features read with an item in each row"),
        (
            "protocol msrvtt --annotations v.csv --similarities m.npy",
            "videos in rows, not as sentences × videos",
        ),
        ("protocol msrvtt two.npz --annotations v.csv", "sentences in rows, not as videos × sentences"),
        ("retrieval --similarities m.npy", "with a query in each row"),
    ],
)
def test_the_note_on_a_square_table_says_what_its_rows_are(command, note, cli, rng):
    matrix = rng.normal(size=(6, 6))
    np.save("m.npy", matrix)
    savemat("m.mat", {"m": matrix})
    np.savez("two.npz", scores_i2t=matrix, scores_t2i=matrix.T)
    rows = [f"k{n},m{n},video{n},a caption {n}" for n in range(6)]
    Path("v.csv").write_text("\n".join(["key,vid_key,video_id,sentence", *rows]))
    assert note in cli(*command.split()).err
