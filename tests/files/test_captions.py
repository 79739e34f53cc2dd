import json
from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg
from rankgauge.files.caption_files import read_captions

OWNERS = [0, 0, 1, 1, 1, 2, 3, 3]
TEXTS = [f'A dog, a "cat" and {number} birds .' for number in range(8)]
PAIRS = [(f"im{owner}.jpg", caption) for owner, caption in zip(OWNERS, TEXTS, strict=True)]
GROUPS = {image: [caption for own, caption in PAIRS if own == image] for image, _ in PAIRS}


def quoted(caption):
    return '"' + caption.replace('"', '""') + '"'


FORMS = {
    "blip.json": json.dumps([{"image": image, "caption": own} for image, own in GROUPS.items()]),
    "flat.json": "\ufeff" + json.dumps([{"image": image, "caption": caption} for image, caption in PAIRS]),
    "named.json": json.dumps([{"image_name": image, "captions": own} for image, own in GROUPS.items()]),
    "karpathy.json": json.dumps(
        {
            "images": [
                {
                    "filename": prefix + image,
                    "split": split,
                    "sentences": [{"raw": caption} for caption in own],
                }
                for image, own in GROUPS.items()
                for prefix, split in (("x", "train"), ("", "test"))
            ]
        }
    ),
    "coco.json": json.dumps(
        {
            "images": [{"id": 90 - number, "file_name": image} for number, image in enumerate(GROUPS)],
            "annotations": [
                {"image_id": 90 - own, "caption": text} for own, text in zip(OWNERS, TEXTS, strict=True)
            ],
        }
    ),
    "tokens.txt": "".join(
        f"{image}#{number}\t{caption}\r\n" for number, (image, caption) in enumerate(PAIRS)
    ),
    "quoted.csv": "".join(f"{image},{quoted(caption)}\n\n" for image, caption in PAIRS),
    "unquoted.txt": "image,caption\n" + "".join(f"{image},{caption}\n" for image, caption in PAIRS),
    "sheet.csv": "Test captions;\nCaption ; Image\n"
    + "".join(f"{quoted(caption)};{image}\n" for image, caption in PAIRS),
    "spaced.txt": "".join(f"{image} {caption}\n" for image, caption in PAIRS),
    "reversed.csv": "".join(f"{caption},{image}\n" for image, caption in PAIRS),
    "openclip.tsv": "filepath\ttitle\n" + "".join(f"{image}\t{caption}\n" for image, caption in PAIRS),
    "pandas.csv": "0,1\n" + "".join(f"{image},{quoted(caption)}\n" for image, caption in PAIRS),
    "numbered.csv": "".join(f"{image}|0|{caption}\n" for image, caption in PAIRS),
    "results.csv": "image_name| comment_number| comment\n"
    + "".join(f"{image}| 0| {caption}\n" for image, caption in PAIRS),
}


@pytest.fixture
def image_text(cli, rng):
    images, texts = rng.normal(size=(4, 3)), rng.normal(size=(8, 3))
    np.savez("f.npz", images=images, texts=texts)

    def run(*flags):
        return cli("image-text", "f.npz", "--json", *flags)

    run.expected = lambda owners: rg.evaluate(rg.Cosine(images, texts), rg.Captions(owners)).metrics
    return run


@pytest.mark.parametrize("name", FORMS)
def test_layouts(name, image_text):
    Path(name).write_text(FORMS[name], encoding="utf-8", newline="")
    file = read_captions(Path(name), "utf-8")
    assert (file.captions, file.images, file.image_of_text.tolist()) == (TEXTS, list(GROUPS), OWNERS)
    assert image_text("--captions", name).metrics == image_text.expected(OWNERS)


def test_coco_captions_are_not_grouped(image_text):
    document = json.loads(FORMS["coco.json"])
    document["annotations"].reverse()
    Path("c.json").write_text(json.dumps(document))
    assert image_text("--captions", "c.json").metrics == image_text.expected(OWNERS[::-1])


def test_a_stray_quote_swallows_no_lines(tmp_path):
    (tmp_path / "c.csv").write_text('a.jpg,"An open quote\nb.jpg,A 12"\nc.jpg,Last\n')
    assert read_captions(tmp_path / "c.csv", "utf-8").images == ["a.jpg", "b.jpg", "c.jpg"]


def test_one_caption_a_line_or_no_file(image_text):
    Path("lines.txt").write_text("\n".join(TEXTS))
    for flags in ([], ["--captions", "lines.txt"]):
        assert "--captions-per-image 2" in image_text(*flags).refusal
        assert image_text(*flags, "--captions-per-image", 2).metrics == image_text.expected(np.arange(8) // 2)
    assert "make 12 texts, not 8" in image_text("--captions-per-image", 3).refusal


def test_an_index(image_text):
    np.save("index.npy", OWNERS)
    np.savetxt("index.txt", np.array(OWNERS) + 1)
    Path("index.json").write_text(str(OWNERS))
    Path("row.csv").write_text(",".join(map(str, OWNERS)))
    for name in ("index.npy", "index.json", "row.csv"):
        assert image_text("--captions", name).metrics == image_text.expected(OWNERS)
    assert "--index-base 1" in image_text("--captions", "index.txt").refusal
    assert image_text("--captions", "index.txt", "--index-base", 1).metrics == image_text.expected(OWNERS)


def test_images_saved_once_per_caption(cli, rng):
    images, texts = rng.normal(size=(4, 3)), rng.normal(size=(20, 3))
    np.savez("f.npz", images=np.repeat(images, 5, axis=0), texts=texts)
    assert "every fifth row" in cli("image-text", "f.npz").err
    mend = cli("image-text", "f.npz", "--captions-per-image", 5).refusal.split()[-2:]
    expected = rg.evaluate(rg.Cosine(images, texts), rg.Captions(np.arange(20) // 5))
    assert cli("image-text", "f.npz", "--captions-per-image", 5, *mend, "--json").metrics == expected.metrics


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("[" * 500_000, [], "nested too deeply"),
        (FORMS["blip.json"][:-9], [], "cut off"),
        ('[{"image": "a.jpg"}]', [], "without 'caption'"),
        ('[{"image": "a.jpg", "caption": "x"}]', [], "has 4 rows, but there are 1"),
        (FORMS["karpathy.json"], ["--split", "tset"], "Did you mean 'test'"),
    ],
    ids=range(5),
)
def test_refusals(content, flags, message, image_text):
    Path("c.json").write_text(content)
    assert message in image_text("--captions", "c.json", *flags).refusal


def test_the_coco_test_split(data):
    file = read_captions(data / "captions" / "coco_karpathy_test.json", "utf-8")
    assert (len(file.images), len(file.captions)) == (5000, 25_010)
    assert np.sum(file.image_of_text != np.arange(25_010) // 5) == 17_379


@pytest.mark.parametrize("flags", [["--captions-per-image", 2], ["--captions", "index.npy"]])
def test_items_in_columns(flags, cli, rng):
    images, texts, owners = rng.normal(size=(4, 3)), rng.normal(size=(8, 3)), np.arange(8) // 2
    np.save("index.npy", owners)
    np.savez("f.npz", images=images.T, texts=texts.T)
    np.savez("s.npz", similarities=texts @ images.T)
    for bundle in ("f.npz", "s.npz"):
        found = cli("image-text", bundle, *flags, "--measure", "dot", "--json").metrics
        assert found == rg.evaluate(rg.Dot(images, texts), rg.Captions(owners)).metrics


TABLES = {
    "numbered columns": "file_name,caption_1,caption_2,caption_3\n"
    + "".join(f"{image},{','.join([*map(quoted, own), '', ''][:3])}\n" for image, own in GROUPS.items()),
    "youtube_id": "audiocap_id,youtube_id,start_time,caption\n"
    + "".join(f"{n},{image},10,{quoted(caption)}\n" for n, (image, caption) in enumerate(PAIRS)),
    "video_id": "key,video_id,sentence\n"
    + "".join(f"k{n},{image},{quoted(caption)}\n" for n, (image, caption) in enumerate(PAIRS)),
}


@pytest.mark.parametrize("form", TABLES)
def test_tables_of_clips_and_videos(form, cli):
    Path("c.csv").write_text(TABLES[form])
    file = read_captions(Path("c.csv"), "utf-8")
    assert (file.captions, file.images, file.image_of_text.tolist()) == (TEXTS, list(GROUPS), OWNERS)
    assert "captions of 4 images" in cli("inspect", "c.csv").out


def test_columns_of_any_name(image_text):
    rows = "".join(f"{quoted(caption)};en;{image}\n" for image, caption in PAIRS)
    Path("c.csv").write_text("Said;Language;Shot\n" + rows)
    Path("bare.csv").write_text(rows)
    for source in ("c.csv:shot,said", "bare.csv:2,0"):
        assert image_text("--captions", source).metrics == image_text.expected(OWNERS)
    assert "Did you mean 'Shot'" in image_text("--captions", "c.csv:shots,said").refusal


@pytest.mark.parametrize("name", ["c.json", "c.csv"])
def test_a_split_field(name, image_text):
    def save(split):
        rows = [("x.jpg", "Unseen", "train"), *((image, caption, split) for image, caption in PAIRS)]
        records = [dict(zip(("image", "caption", "split"), row, strict=True)) for row in rows]
        table = "image,caption,split\n" + "".join(",".join(map(quoted, row)) + "\n" for row in rows)
        Path(name).write_text(json.dumps(records) if name == "c.json" else table)

    save("test")
    run = image_text("--captions", name)
    assert run.metrics == image_text.expected(OWNERS)
    assert "only the test split of the captions" in json.loads(run.out)["protocol"]
    save("val")
    assert "--split" in image_text("--captions", name).refusal
    assert image_text("--captions", name, "--split", "val").metrics == image_text.expected(OWNERS)


def test_a_split_is_known_in_any_case(tmp_path):
    splits = ["test", "Test", " test ", "train"]
    records = [{"image": f"{n}.jpg", "caption": "A dog.", "split": own} for n, own in enumerate(splits)]
    (tmp_path / "c.json").write_text(json.dumps(records))
    assert read_captions(tmp_path / "c.json", "utf-8", "test").images == ["0.jpg", "1.jpg", "2.jpg"]


def test_a_broken_record_is_named_by_its_line(tmp_path):
    (tmp_path / "c.jsonl").write_text('{"image": "a.jpg", "caption": "A dog."}\n\n{"image": "b.jpg", "cap\n')
    with pytest.raises(rg.InputError, match="Line 3 of"):
        read_captions(tmp_path / "c.jsonl", "utf-8")
