"""Annotation files: missing, foreign, and as people save them."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg
from rankgauge.files.loader import FileLoader
from rankgauge.files.reading import ReadOptions
from rankgauge.protocols.benchmark import count_warnings
from rankgauge.protocols.registry import PROTOCOLS, given_names, open_protocol
from tests.protocols.cases import BY_NAME, PROTOCOL_CASES, each

pytestmark = pytest.mark.filterwarnings("ignore::rankgauge.InputWarning")
WITH_FILES = [case for case in PROTOCOL_CASES if case.annotations]
FOREIGN = [
    b"",
    b"hello, world\nthis is 1 other file\n",
    b'{"a": [1]}',
    b'[{"id": 1}]',
    b"\x80\x02K\x01.",
    b"\xff\0",
]


def files_read(case):
    sources, names = FileLoader(ReadOptions()), case.names()
    sides = [names.get(key, names.get("names")) for key in ("query_names", "gallery_names")]
    open_protocol(
        case.name, case.annotations, sources, *(None if s is None else given_names(s, "") for s in sides)
    )
    return list(dict.fromkeys(sources.paths))


@each(WITH_FILES)
def test_each_missing_or_foreign_file_is_refused_by_name(case, tmp_path):
    original, paths = Path(case.annotations), files_read(case)
    base = original if original.is_dir() else original.parent
    copies = [tmp_path / path.relative_to(base) for path in paths]
    for path, copy in zip(paths, copies, strict=True):
        copy.parent.mkdir(exist_ok=True)
        shutil.copyfile(path, copy)
    annotations = tmp_path / original.relative_to(base)
    # What was recorded as read is all that is needed.
    assert rg.protocol(case.name, annotations, **case.names()).query_names == case.truth().query_names
    for path, copy in zip(paths, copies, strict=True):
        # Lists under names are judgments in JSON, which trec reads.
        foreign = [content for content in FOREIGN if (case.name, content) != ("trec", b'{"a": [1]}')]
        for content in [*foreign, None]:
            copy.unlink()
            if content is not None:
                copy.write_bytes(content)
            with pytest.raises(rg.InputError) as refusal:
                rg.protocol(case.name, annotations, **case.names())
            message = str(refusal.value)
            assert copy.name in message, content
            assert "expect" in message, content
            assert "\n" not in message
        shutil.copyfile(path, copy)


@pytest.mark.parametrize("name", PROTOCOLS)
def test_no_annotations_and_no_names_are_refused(name):
    with pytest.raises(rg.InputError, match="annotations"):
        rg.protocol(name)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_loads_no_class(tmp_path):
    (tmp_path / "gnd.pkl").write_bytes(pickle.dumps({"gnd": Touches(tmp_path / "ran")}))
    with pytest.raises(rg.InputError, match="only plain types"):
        rg.protocol("revisitop", tmp_path / "gnd.pkl")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("index", [-1, 2])
def test_indices_beyond_the_gallery_are_refused(index, tmp_path):
    content = {"qimlist": ["q"], "imlist": ["a", "b"], "gnd": [{"easy": [0], "hard": [], "junk": [index]}]}
    (tmp_path / "gnd.pkl").write_bytes(pickle.dumps(content))
    with pytest.raises(rg.InputError, match="beyond the 2 images"):
        rg.protocol("revisitop", tmp_path / "gnd.pkl")


def test_a_csv_from_a_spreadsheet(tmp_path):
    lines = [
        "Test split;;;",
        "Key;vid_key;video_id;sentence",
        'ret0;m7;video7;"cooks; eats"',
        ";;;",
        "ret1;m9;video9;runs",
    ]
    (tmp_path / "test.csv").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    truth = rg.protocol("msrvtt", tmp_path / "test.csv")
    assert (truth.query_names, truth.gallery_names) == (["video7", "video9"], ["ret0", "ret1"])


def test_rstpreid_names_its_images_otherwise(tmp_path):
    entries = [
        {"split": split, "id": 1, "img_path": f"{split}.jpg", "captions": ["a"]} for split in ("val", "test")
    ]
    (tmp_path / "data_captions.json").write_text(json.dumps(entries))
    assert rg.protocol("cuhk-pedes", tmp_path).query_names == ["test.jpg"]


def test_places_from_the_lists_of_paths_or_the_folders(tmp_path):
    database = ["@0584015.00@4477020.00@.jpg", "@0584000.00@4477025.01@.jpg"]  # 25 m away, and a little more
    for path in ["queries/@0584000.00@4477000.00@.jpg", *(f"database/{name}" for name in database)]:
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).touch()
    assert rg.evaluate(rg.Distances([[1, 2]]), rg.protocol("vpr", tmp_path), "map")["map"] == 0.5
    (tmp_path / "database_images_paths.txt").write_text("\n".join(database))
    assert rg.evaluate(rg.Distances([[1, 2]]), rg.protocol("vpr", tmp_path), "map")["map"] == 1


def test_only_other_counts_warn(tmp_path):
    lines = [f"{image:07} {image % 800}" for image in range(6493)]
    (tmp_path / "real.txt").write_text("\n".join(lines))
    (tmp_path / "short.txt").write_text("\n".join(lines[1:]))
    assert not rg.protocol("vehicleid", tmp_path / "real.txt").warnings
    assert "(6,492 images, not 6,493)" in rg.protocol("vehicleid", tmp_path / "short.txt").warnings[0]
    assert count_warnings("X", {"images": 9}, (1,), (9,)) == ()


def test_distractors_make_another_truth():
    case = BY_NAME["revisitop"]
    (query, gallery), truth = case.features(), case.truth()
    plain, more = (rg.evaluate(rg.Dot(query, own), truth) for own in (gallery, np.vstack([gallery, -query])))
    assert plain.details.fingerprint != more.details.fingerprint
    assert any("20 distractors, not 1,001,001" in warning for warning in more.warnings)
