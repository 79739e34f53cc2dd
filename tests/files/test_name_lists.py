import gzip
import json
from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg
from rankgauge.files.loader import FileLoader
from rankgauge.files.name_lists import exact_names
from rankgauge.files.reading import ReadOptions

NAMES = ["first", "007", "7", "1e5", "NA", "a b", "c, d", "# e", "7.0", "f\\g"]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(source, text=None, **options):
    if text is not None:
        path = Path(source.partition(":")[0])
        path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return exact_names(FileLoader(ReadOptions(**options)), source)


@pytest.mark.parametrize(
    ("source", "header", "form"),
    [
        ("n.txt", "", "{}"),
        ("n.txt.gz", "\ufeff", "{} \r\n"),
        ("n.txt", "corpus-id\n", "{}"),
        ("n.txt:Dokument", "Dokument\n", "{}"),
        ("n.csv", "", "{}"),
        ("n.csv", "_id\n", '"{}"'),
        ("n.csv", "text;_id;\n", '"two\nlines";{};'),
        ("n.csv:1", ",id,title\n", '3,"{}",x'),
        ("n.tsv:0", "", '{}\t"An open quote, and more'),
        ("n.jsonl", "", '{{"_id": {json}, "text": "x"}}'),
        ("n.jsonl.gz:key", "", '{{"_id": 1, "key": {json}}}'),
        ("n.json:key", "", '{{"key": {json}}}'),
    ],
)
def test_names_stay_as_written(source, header, form):
    text = header + "\n".join(form.format(name, json=json.dumps(name)) for name in NAMES)
    assert read(source, text) == NAMES


@pytest.mark.parametrize(
    "names", [["x", "1", "2", "3"], ["a 1", "b 2", "c 3", "d 4"], ["a,1", "b,2"], ["1", "01"], ["one"]]
)
def test_a_plain_list_is_no_table(names):
    assert read("n.txt", "\n".join(names)) == names


def test_images_beside_their_labels():
    assert read("n.txt", "a/1.jpg 0 1\na/2.jpg 1 0") == ["a/1.jpg", "a/2.jpg"]
    assert read("n.csv", "label,path\n0,a/1.jpg\n1,a/2.jpg") == ["a/1.jpg", "a/2.jpg"]


def test_arrays():
    np.savez("n.npz", text=NAMES, whole=[7, 2**60 + 1], real=[[7.0], [10.0]], rounded=np.float32([2**25]))
    np.savetxt("n.txt", [7, 10])
    assert read("n.npz:text") == read("n.json.gz", json.dumps(NAMES)) == NAMES
    assert read("n.npz:whole") == ["7", str(2**60 + 1)]
    assert read("n.npz:real") == read("n.txt") == ["7", "10"]
    with pytest.raises(rg.InputError, match="rounded"):
        read("n.npz:rounded")


def test_parquet():
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(pyarrow.table({"text": ["x"] * len(NAMES), "_id": NAMES}), "n.parquet")
    assert read("n.parquet") == read("n.parquet:_id") == NAMES


def test_a_first_line_that_may_be_a_header():
    with pytest.raises(rg.InputError, match="--header or --no-header"):
        read("n.txt", "image\ncat")
    assert read("n.txt", header=True) == ["cat"]
    assert read("n.txt", header=False) == ["image", "cat"]
    assert read("n.txt", "dog\ncat", header=True) == ["dog", "cat"]


@pytest.mark.parametrize(
    ("source", "text", "message"),
    [
        ("n.txt", "a\n\nb\na", "line 4 repeats the name 'a' of line 1"),
        ("n.csv", "# Exported today\n_id,text\na,b", "line 2 begins with '_id', as a header does"),
        ("n.jsonl", '// today\n{"_id": 7}', "line 1 is .*no JSON"),
        ("n.txt", "_id\n", "no names"),
        ("n.tsv", "1\tx\n2\ty", "has 2 columns"),
        ("n.tsv:0", "1\tx\n\ty", "line 2 lacks its name"),
        ("n.jsonl", '{"_id": 7}\n{"_id": "7"}', "line 2 repeats the name '7'"),
        ("n.jsonl", '{"_id": 7}\n{"_id": null}', "line 2 has null as a name"),
        ("n.jsonl", '{"_id": 7}\n{"_id": "8', "line 2 is cut off"),
        ("n.jsonl:id", '{"_id": 7}', "line 1 has no field 'id', only _id"),
        ("n.jsonl", '{"a": 7, "b": 8}', "n.jsonl:FIELD"),
    ],
)
def test_refusals(source, text, message):
    with pytest.raises(rg.InputError, match=message):
        read(source, text)


def test_json_lines_name_the_rows_of_any_command():
    Path("n.jsonl").write_text('{"file": "007"}\n{"file": 7}')
    assert FileLoader(ReadOptions()).load("n.jsonl:file", "names").values.tolist() == ["007", "7"]
