import gzip
import json
import math
from pathlib import Path

import pytest

import rankgauge as rg
from rankgauge.files import json_and_parquet
from rankgauge.files.runs_and_qrels import read_lists, read_qrels, read_run, write_run

QRELS = {"q1": {"007": 2, "7": 0, "a#b": -1}, "10": {"1e5": 1, "NA": 3}}
RUN = {"q1": {"007": 2.5, "7": 0.1, "a#b": -1.0}, "10": {"1e5": 1e-9, "NA": -math.inf}}
LISTS = {query: list(items) for query, items in RUN.items()}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="file"):
    data = text.encode()
    Path(name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return name


def lines(table, form):
    return "".join(
        form.format(q=query, d=item, v=value, r=rank) + "\n"
        for query, items in table.items()
        for rank, (item, value) in enumerate(items.items(), 1)
    )


@pytest.mark.parametrize("name", ["qrels", "qrels.gz"])
@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("", "{q} 0 {d} {v}"),
        ("\ufeff# judged by hand\n\n", " {q}\t0  {d}\t{v} \r"),
        ("", "{q} 0 {d} {v} 3"),
        (" #y\t0\ty\t1\n", "{q}\t0\t{d}\t{v}"),
        ("", "{q}\t0\t{d}\t{v}.0"),
        ("", "{q}\t{d}\t{v}"),
        ("", "{q}, {d}, {v}"),
        ("query-id\tcorpus-id\tscore\n", "{q}\t{d}\t{v}"),
        ("Test set;;\n;;\nScore;Query ID;Corpus ID\n", "{v},0;{q};{d};;"),
        (",query_id,doc_id,relevance\n", '{r},"{q}","{d}",{v}'),
        ("", '{{"query-id": "{q}", "corpus-id": "{d}", "score": {v}.0}}'),
    ],
)
def test_layouts_of_qrels(header, form, name):
    found = read_qrels(saved(header + lines(QRELS, form), name))
    assert found == QRELS
    assert {type(grade) for grades in found.values() for grade in grades.values()} == {int}


@pytest.mark.parametrize(
    ("header", "form", "expected"),
    [
        ("", "{q} Q0 {d} {r} {v} mine", RUN),
        ("", "{q} Q0 {d} 0 {v} mine", RUN),
        ("", "{q} Q0 {d} - {v} 0.5", RUN),
        ("", "{q} Q0 {d} {r} {v} my second try", RUN),
        ("", "{q}\tQ0\t{d}\t{r}\t{v}\tmy try\t3", RUN),
        ("query-id,corpus-id,score\n", "{q},{d},{v}", RUN),
        ("", "{q}\t{d}\t{r}", LISTS),
        ("qid pid rank\n", "{q} {d} {r}", LISTS),
    ],
)
def test_layouts_of_runs_with_their_lines_reversed(header, form, expected):
    name = saved(header + "\n".join(lines(RUN, form).splitlines()[::-1]))
    assert read_run(name) == (expected, [])
    assert read_lists(name) == {query: items[::-1] for query, items in LISTS.items()}


@pytest.mark.parametrize("name", ["run.json", "run.json.gz", "run"])
def test_json(name):
    assert read_qrels(saved(json.dumps(QRELS, indent=2), name)) == QRELS
    assert read_run(saved(json.dumps(RUN), name)) == (RUN, [])
    saved('{"version": "rc2", "metric": "recall", "12": [7, "007", 8.0], "13": []}', name)
    assert read_run(Path(name)) == ({"12": ["7", "007", "8"], "13": []}, [])
    assert read_qrels(name) == {"12": {"7": 1, "007": 1, "8": 1}, "13": {}}


def test_mtebs_predictions():
    meta = {"mteb_model_meta": {"model_name": "m"}}
    assert read_run(saved(json.dumps(meta | {"default": {"test": RUN}})))[0] == RUN
    saved(json.dumps(meta | {"en": {"test": {"q": {"d": 1}}}, "fr": {"dev": {}, "test": RUN}}))
    assert read_run("file:fr/test")[0] == RUN
    with pytest.raises(rg.InputError, match="3 runs: en/test, fr/dev, fr/test"):
        read_run("file")
    with pytest.raises(rg.InputError, match="Did you mean 'fr/test'"):
        read_run("file:fr/tset")


def test_tables_of_candidates():
    rows = [{"query-id": query, "corpus-ids": items} for query, items in LISTS.items()]
    assert read_lists(saved("\n".join(map(json.dumps, rows)))) == LISTS
    assert read_lists(saved(json.dumps(rows))) == LISTS
    assert read_lists(saved("query-id\tcorpus-ids\nq1\t['007' '7' 'a#b']\n10\t[\"1e5\", \"NA\"]")) == LISTS


def test_parquet():
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(
        pyarrow.table({"query-id": [1, 1], "corpus-id": ["07", "7"], "score": [2.0, 0]}), "a.parquet"
    )
    assert read_qrels("a.parquet") == {"1": {"07": 2, "7": 0}}
    parquet.write_table(pyarrow.table({"query-id": ["a", "b"], "corpus-ids": [[1, 2], None]}), "a.parquet")
    with pytest.raises(rg.InputError, match="row 2: query 'b' has null"):
        read_lists("a.parquet")


def test_names_with_spaces_quotes_and_signs():
    text = 'query-id\tcorpus-id\tscore\n#1\ta b, c\t1\n#1\t"Heroes"_(album)\t2\nq\t"""Low""_(album)"\t1'
    assert read_qrels(saved(text)) == {"#1": {"a b, c": 1, '"Heroes"_(album)': 2}, "q": {'"Low"_(album)': 1}}
    assert read_qrels(saved('query 0 doc 1\n#2 0 d 1\nq 0 "a,b;c" 1')) == {
        "query": {"doc": 1},
        "q": {'"a,b;c"': 1},
    }
    assert read_qrels(saved("q\ta b\t1\nq\tc\t2\nq\tc\t2")) == {"q": {"a b": 1, "c": 2}}


def test_a_long_run_and_the_line_of_its_fault():
    run = {f"q{query}": {f"d{item}": 1 / (item + 1) for item in range(700)} for query in range(12)}
    text = lines(run, "{q} Q0 {d} {r} {v} mine")
    assert read_run(saved(text)) == (run, [])
    with pytest.raises(rg.InputError, match="line 8401 repeats document 'd5' for query 'q0'"):
        read_run(saved(text + "q0 Q0 d5 6 9 mine"))


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("q Q0 b 2 0.7 x\nq Q0 a 1 0.2 x", "query 'q' has 0.2 at rank 1 and 0.7 at rank 2"),
        ("q a 95\nq b 80", "have gaps: query 'q'"),
    ],
)
def test_doubtful_ranks(text, warning):
    (said,) = read_run(saved(text))[1]
    assert warning in said


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_run, "q Q0 a 1 1 x\n\nq Q0 b 2 nan x", "line 3: query 'q', item 'b', has the score 'nan'"),
        (read_run, "q Q0 a 1 1,234 x", "without a comma"),
        (read_run, "q Q0 a 1 1 x\nq Q0 b 2 0.", "line 2 has 5 field.*cut off"),
        (read_run, "q Q0 doc 7 1 0.5 x", "line 1 has 7 field.*a space"),
        (read_run, "q Q0 a 1 1 xq Q0 b 2 0 x", "line 1 has 11 field"),
        (read_run, "q 0 a 1", "line 1 .* expects a run"),
        (read_run, "q a 1\nq b 1", "both 'a' and 'b' the rank 1"),
        (read_run, "q a 0.5", "rank '0.5'.*head the columns"),
        (read_run, "qid,docid,distance\nq,a,1", "'distance', but for a run"),
        (read_run, '{"q": {"a": NaN}}', "query 'q', item 'a', has the score nan"),
        (read_run, '{"q": {"a": null}}', "score null"),
        (read_run, '{"q": {"a": 1, "a": 2}}', "query 'q' repeats 'a'"),
        (read_run, '{"q": {"a": 1}, "q": {"b": 2}}', "repeats 'q'"),
        (read_run, '{"q": ["a", 7, "7"]}', "lists '7' twice"),
        (read_run, '{"q": [["a", 0.5]]}', "a list as a name"),
        (read_run, '{"q": [0.5]}', "0.5 as a name"),
        (read_run, '{"q": {"a": 1},\n"r": {"b', "line 2 is cut off"),
        (read_run, "[[1, 2], [3, 4]]", "must name the queries"),
        (read_run, "{}", "no queries"),
        (read_run, "# nothing", "only comments"),
        (read_run, "\n", "is empty"),
        pytest.param(read_run, "[" * 10**6, "nested too deeply", id="deep"),
        (read_qrels, "q 0 a 0.5", "line 1: query 'q', item 'a', has the grade '0.5'"),
        (read_qrels, "q 0 a 1\nq 0 a 2", "line 2 repeats document 'a'"),
        (read_qrels, "q 0 a 1\nq 0 b 7 1", "line 2 has 5 field"),
        (read_qrels, "q\t0\t\t1", "line 1 has 3 field"),
        (read_qrels, "q Q0 a 1 1 x", "expects qrels"),
        (read_qrels, "query-id\tcorpus-id\tscore\nq\t\t1", "line 2 has 2 field"),
        (read_qrels, "query-id\tcorpus-id\tscore\n", "no queries"),
        (read_qrels, "query-id\tcorpus-id\tstars\nq\ta\t0", "'stars', but for qrels"),
        (read_qrels, '{"qid": 1, "pid": 2, "score": 1}\n{"qid": 1, "pid": 3}', "line 2 has no field 'score'"),
        (read_lists, "query-id\tcorpus-ids\nq\t['a' ... 'z']", "no whole list"),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(rg.InputError, match=f"^file.*{message}"):
        read(saved(text))


def test_files_that_are_cut_off_or_too_large(monkeypatch):
    Path("cut.gz").write_bytes(gzip.compress(lines(RUN, "{q} Q0 {d} {r} {v} x").encode())[:-9])
    with pytest.raises(rg.InputError, match="is cut off"):
        read_run("cut.gz")
    Path("huge.gz").write_bytes(gzip.compress(b" " * 10**6) * 5000)
    with pytest.raises(rg.InputError, match="more than 200 times its size"):
        read_run("huge.gz")
    monkeypatch.setattr(json_and_parquet, "JSON_MOST_CHARACTERS", 50)
    with pytest.raises(rg.InputError, match="GB of JSON"):
        read_run(saved(json.dumps(RUN)))


@pytest.mark.parametrize("name", ["run.trec", "run.trec.gz", "run.json", "run.JSON.gz"])
def test_a_written_run_reads_back(name):
    run = RUN | {"é": {"d": 0.1 + 0.2}}
    write_run(name, run)
    assert read_run(name) == (run, [])


@pytest.mark.parametrize("run", [{"q": {"a b": 1}}, {"q\n": {"a": 1}}, {"#q": {"a": 1}}, {"q": {"": 1}}])
def test_names_that_trecs_text_cannot_hold(run):
    write_run("run", {"q": {"b": 2, "a": 1}})
    with pytest.raises(rg.InputError, match="Save the run as"):
        write_run("run", run)
    assert Path("run").read_text() == "q Q0 b 1 2.0 rankgauge\nq Q0 a 2 1.0 rankgauge\n"
