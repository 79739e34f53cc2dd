from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg


def text(rows, separator=",", head=(), end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in [*head, *rows])


def indexed(rows):
    return [[number, *row] for number, row in enumerate(rows)]


HEAD = [["a", "b", "c", "d"]]
FEATURES = {
    "commas": text,
    "semicolons": lambda rows: text(rows, ";"),
    "decimal commas": lambda rows: text(rows, ";", HEAD).replace(".", ","),
    "tabs": lambda rows: text(rows, "\t", HEAD),
    "spaces": lambda rows: text(rows, "   ", HEAD, " \n "),
    "stray spaces": lambda rows: text(rows, " , ", HEAD),
    "windows": lambda rows: "\ufeff" + text(rows, end="\r\n"),
    "blank rows": lambda rows: "\n" + text(rows, ";", end="\n;;;\n\n"),
    "title": lambda rows: text(rows, head=[["Gallery features, run 3"], [], *HEAD]),
    "padded title": lambda rows: text(rows, ";", [["Features", "", "", ""], *HEAD]),
    "two rows of header": lambda rows: text(rows, head=[["image"] * 4, *HEAD]),
    "trailing separator": lambda rows: text(rows, end=",\n"),
    "quoted": lambda rows: text([[f'"{cell}"' for cell in row] for row in rows]),
    "savetxt": lambda rows: "# a b c d\n" + text([[f"{cell:.18e}" for cell in row] for row in rows], " "),
    "pandas": lambda rows: text(indexed(rows), head=[["", 0, 1, 2, 3]]),
    "pandas without its index": lambda rows: text(rows, head=[range(4)]),
    "pandas with named rows": lambda rows: text(
        [[f"r{n}", *row] for n, *row in indexed(rows)], head=[["path", *range(4)]]
    ),
    "pandas with spaces": lambda rows: text(indexed(rows), " ", [["", *range(4)]]),
    "remarks": lambda rows: text([[*row, "checked"] for row in rows], head=[[*HEAD[0], "Remarks"]]),
    "columns from 1": lambda rows: text(rows, head=[range(1, 5)]),
    "row names": lambda rows: text(
        [[f"im {n}.jpg", *row] for n, *row in indexed(rows)], head=[["File", *HEAD[0]]]
    ),
}


@pytest.mark.parametrize("form", FEATURES)
def test_features(form, retrieval, arrays, clean):
    Path("g.csv").write_text(FEATURES[form](arrays["gallery"].tolist()), encoding="utf-8", newline="")
    assert retrieval("--gallery", "g.csv").metrics == clean


WORDS = {5: "tabby cat", 6: "big dog", 7: "émeu noir"}
LABELS = {
    "plain": lambda labels: text([[label] for label in labels]),
    "spellings": lambda labels: text(
        [[(label, float(label), f"00{label}")[n % 3]] for n, label in enumerate(labels)]
    ),
    "long ids": lambda labels: text([[2**60 + label] for label in labels]),
    "words": lambda labels: text([[WORDS[label]] for label in labels]),
    "unbreakable spaces": lambda labels: text(
        [[WORDS[label].replace(" ", " \xa0"[n % 2])] for n, label in enumerate(labels)]
    ),
    "words under a header": lambda labels: text([[WORDS[label]] for label in labels], head=[["Label"]]),
    "words under their own header": lambda labels: text(
        [[WORDS[label]] for label in labels], head=[["species"]]
    ),
    "title and header": lambda labels: text([[label] for label in labels], head=[["My labels"], ["y"]]),
    "one row": lambda labels: text([labels], " "),
    "pandas": lambda labels: text(enumerate(labels), head=[["", "y"]]),
    "named column": lambda labels: text(
        [[n, 0.5, label] for n, label in enumerate(labels)], ";", [["n", "score", " LABEL "]]
    ),
    "hashing list": lambda labels: text(
        [[f"a/{n}.jpg", *np.eye(8, dtype=int)[label]] for n, label in enumerate(labels)], " "
    ),
    "paths with spaces": lambda labels: text(
        [[f"my set/{'b ' * (n % 2)}{n}.jpg", *np.eye(8, dtype=int)[label]] for n, label in enumerate(labels)],
        " ",
    ),
    "pandas with words": lambda labels: text(enumerate(map(WORDS.get, labels)), head=[["", "species"]]),
    "names that end in a number": lambda labels: text(
        [[f"{'ab'[label % 2]} {label // 2}"] for label in labels]
    ),
    "files, a space and words": lambda labels: text(
        [[f"{n}.png", WORDS[label]] for n, label in enumerate(labels)], " "
    ),
    "multi-hot in one cell": lambda labels: text(
        [[f"{n}.png", f'"{np.eye(8, dtype=int)[label].tolist()}"'] for n, label in enumerate(labels)]
    ),
    "a label called target": lambda labels: text(
        np.eye(3, dtype=int)[np.array(labels) - 5], head=[["sky", "target", "sea"]]
    ),
    "files and words": lambda labels: text([[f"{n}.png", WORDS[label]] for n, label in enumerate(labels)]),
}


@pytest.mark.parametrize("form", LABELS)
def test_labels(form, retrieval, arrays, clean):
    for side in ("query", "gallery"):
        Path(f"{side}.txt").write_text(LABELS[form](arrays[f"{side}_labels"].tolist()), encoding="utf-8")
    assert retrieval("--query-labels", "query.txt", "--gallery-labels", "gallery.txt").metrics == clean


def test_a_word_on_one_side_leaves_the_numbers_matching(retrieval, arrays):
    labels = [*arrays["gallery_labels"][:-1], "other"]
    Path("q.txt").write_text(text([[f"{label}.0"] for label in arrays["query_labels"]]))
    Path("g.txt").write_text(text([[f"00{label}"] for label in labels]))
    truth = rg.Labels(arrays["query_labels"], [*labels[:-1], 99])
    expected = rg.evaluate(rg.Cosine(arrays["query"], arrays["gallery"]), truth)
    assert retrieval("--query-labels", "q.txt", "--gallery-labels", "g.txt").metrics == expected.metrics


def test_choosing_columns(retrieval, arrays, clean):
    rows = [[label, *row] for label, row in zip(arrays["gallery_labels"], arrays["gallery"], strict=True)]
    Path("g.csv").write_text(text(rows, head=[["Class", *HEAD[0]]]))
    for column in ("class", "0"):
        assert retrieval("--gallery", "g.csv:1:", "--gallery-labels", f"g.csv:{column}").metrics == clean
    assert "g.csv:COLUMN" in retrieval("--gallery", "g.csv").refusal
    assert "Did you mean 'Class'" in retrieval("--gallery-labels", "g.csv:clas").refusal


def test_what_is_ambiguous_names_its_flag(retrieval, arrays, clean):
    Path("index.csv").write_text(text(indexed(arrays["gallery"].tolist())))
    Path("series.csv").write_text(text([[0], *arrays["gallery_labels"][:, None]]))
    Path("wide.csv").write_text(
        text(arrays["gallery"].tolist(), head=[["é", "b", "c", "d"]]), encoding="utf-16"
    )
    for flag, source, mend in [
        ("--gallery", "index.csv", ["--index-column"]),
        ("--gallery-labels", "series.csv", ["--header"]),
        ("--gallery", "wide.csv", ["--encoding", "utf-16"]),
    ]:
        assert mend[0] in retrieval(flag, source).refusal
        assert retrieval(flag, source, *mend).metrics == clean


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,2,3", "line 21 has 3 value(s)"),
        ("1,,3,4", "row 21 has an empty cell"),
        ("1,x,3,4", "'x'"),
        ("1,nan,3,4", "row 20 holds NaN"),
    ],
)
def test_a_bad_row_is_named(line, message, retrieval, arrays):
    rows = arrays["gallery"].tolist()
    Path("g.csv").write_text(text([*rows[:20], [line], *rows[21:]]))
    assert message in retrieval("--gallery", "g.csv").refusal


def test_ids_beside_features_are_questioned(retrieval, arrays, clean):
    rows = list(zip(arrays["gallery_labels"], arrays["gallery"], strict=True))
    Path("first.csv").write_text(text([[label, *row] for label, row in rows], head=[["sample", *HEAD[0]]]))
    Path("last.csv").write_text(text([[*row, label] for label, row in rows], head=[[*range(4), "y"]]))
    assert "--index-column" in retrieval("--gallery", "first.csv").refusal
    assert retrieval("--gallery", "first.csv", "--index-column").metrics == clean
    assert "Column y of last.csv equals" in retrieval("--gallery", "last.csv").refusal
    assert retrieval("--gallery", "last.csv::4", "--gallery-labels", "last.csv:y").metrics == clean


@pytest.mark.parametrize("gap", ["", "NA", "#N/A", "#DIV/0!"])
@pytest.mark.parametrize("row", [0, 20])
def test_a_missing_label_is_no_class(gap, row, retrieval, arrays):
    rows = [[f"{n}.jpg", gap if n == row else label] for n, label in enumerate(arrays["gallery_labels"])]
    Path("g.csv").write_text(text(rows, head=[["file", "label"]]))
    assert f"data row {row + 1}" in retrieval("--gallery-labels", "g.csv").refusal


@pytest.mark.parametrize("name", ["~nobody-at-all/a.npy", "a" * 300])
def test_impossible_names(name, retrieval):
    assert "no such file" in retrieval("--gallery", name).refusal


@pytest.mark.parametrize(
    ("name", "content"), [("a.csv", "file,label\n"), ("a.txt", "Labels\n"), ("a.json", "[]")]
)
@pytest.mark.parametrize("flag", ["--gallery", "--gallery-labels"])
def test_a_file_without_rows_is_named(name, content, flag, retrieval):
    Path(name).write_text(content)
    assert (
        retrieval(flag, name).refusal.count(f"{name} is empty" if name == "a.json" else f"{name} has no rows")
        == 1
    )
