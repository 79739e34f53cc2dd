"""Lists of pairs with their scores, as speaker and face verification write them."""

from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg

MATCHES = np.arange(30) % 3 == 0
SCORES = np.round(np.sin(np.arange(30)) + MATCHES, 3)
AUC = np.mean(SCORES[MATCHES, None] > SCORES[~MATCHES])


def write(form, header=(), words=("target", "nontarget"), first_score=SCORES[0]):
    rows = [
        form.format(n=n, s=n % 3, score=score, word=words[not match], noise=n / 7)
        for n, (score, match) in enumerate(zip([first_score, *SCORES[1:]], MATCHES, strict=True))
    ]
    Path("trials").write_text("\n".join([*header, *rows]))


@pytest.fixture
def verify(cli):
    def run(scores, matches, *flags):
        return cli(
            "verification",
            "--similarities",
            f"trials:{scores}",
            "--matches",
            f"trials:{matches}",
            "--json",
            *flags,
        )

    return run


@pytest.mark.parametrize(
    ("form", "header", "scores", "matches"),
    [
        ("{score} {word}", [], 0, 1),
        ("{word} {score}", [], 1, 0),
        ("spk{s} utt{s} {score} {word}", [], 2, 3),
        ("spk{s}  utt{n} {word} {score}", [], -1, -2),
        ("spk{s} utt{s} {word} {score}", ["enrol test key llr"], "llr", "key"),
        ("spk{s} utt{s} {word} {score}", ["# enrol test key llr"], "llr", "key"),
        ("spk{s} utt{s} {word} {score}", ["enrol test key llr"], 3, 2),
        ("a{n}.png b{n}.png {score} {noise} {word}", [], 2, 4),
        ("a{n},b{n},{score},{word}", ["a,b,cos,target"], "cos", "target"),
        ("a{n},b{n},{score},{word},", ["a,b,cos,key,notes"], "cos", "key"),
        ("a{n},b{n},{score},{word}", ["a,b,score,target"], 2, 3),
    ],
)
def test_columns(form, header, scores, matches, verify):
    write(form, header)
    assert verify(scores, matches).metrics["roc_auc"] == pytest.approx(AUC)


@pytest.mark.parametrize(
    "names", ["a{n}.jpg b{n}.jpg", "a.jpg b{n}.jpg", "a{n}.wav b{n}.png", "id{s} b{n}.jpg"]
)
def test_a_name_beside_an_image_is_a_column(names, verify):
    write(names + " {score} {word} {noise}", words=(1, 0))
    assert verify(2, 3).metrics["roc_auc"] == pytest.approx(AUC)


def test_spaces_within_cells_stay(retrieval, arrays, clean):
    labels = arrays["gallery_labels"]
    Path("paths.txt").write_text("".join(f"my photos/{n}.jpg {label} 1\n" for n, label in enumerate(labels)))
    assert retrieval("--gallery-labels", "paths.txt:1").metrics == clean
    for side in ("query", "gallery"):
        Path(side).write_text("".join(f"big cat{label}\n" for label in arrays[f"{side}_labels"]))
    assert retrieval("--query-labels", "query::,:", "--gallery-labels", "gallery").metrics == clean
    assert "counts each word" in retrieval("--query-labels", "query:0", "--gallery-labels", "gallery:0").out


def test_a_short_line_is_named(verify):
    write("spk{s} utt{s} {score} {word}", first_score="")
    assert "line 1 has 3 value(s) where the others have 4" in verify(2, 3).refusal


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize(
    ("form", "header", "columns"),
    [
        ("a{n},b{n},{score},{word}", [], (2, 3)),
        ("a{n},b{n},{score},{word}", ["x,y,llr,key"], (2, 3)),
        ("a{n},b{n},{score},{word}", ["x,y,llr,key"], ("llr", "key")),
        ("a{n},b{n},{score}", ["x,y,llr"], ("llr", "x")),
        ("a{n},b{n},{score}", ["x,y,score"], (2, 0)),
        ("a{n},b{n},{score},{word}", ["x,y,llr,target"], ("llr", "target")),
    ],
)
def test_a_bad_first_score_is_quoted(form, header, columns, separator, verify):
    write(
        form.replace(",", separator), [line.replace(",", separator) for line in header], first_score="error"
    )
    assert "data row 1 has 'error'" in verify(*columns).refusal


def test_a_header_that_looks_like_a_trial_takes_the_flag(verify):
    write("a{n},b{n},{score},{word}", ["a,b,cos,target"])
    assert "--header" in verify(2, 3).refusal
    assert verify(2, 3, "--header").metrics["roc_auc"] == pytest.approx(AUC)


@pytest.mark.parametrize(
    "words",
    [("Yes", "No"), ("Y", "N"), ("TRUE", "False"), ("same", "diff"), ("genuine", "impostor"), ("+1", "-1")],
)
def test_words_for_a_match(words, verify):
    write("a{n},b{n},{score},{word}", words=words)
    assert verify(2, 3).metrics["roc_auc"] == pytest.approx(AUC)


def test_marks_in_python():
    scores = rg.Similarities(SCORES[:, None])
    assert rg.verification(scores, np.where(MATCHES, b"Same ", b"different"))["roc_auc"] == pytest.approx(AUC)
    for marks in (["yes", "same"], ["no", "maybe"], [0, -1], [1, 0, -1], [1, None]):
        with pytest.raises(rg.InputError, match="must mark each pair"):
            rg.verification(scores, (marks * 15)[:30])


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("above", ["", "# "])
@pytest.mark.parametrize("columns", [("score", "label"), (1, 2)])
def test_a_header_without_rows(separator, above, columns, verify):
    Path("trials").write_text(above + separator.join(["pair", "score", "label"]) + "\n\n")
    assert "no rows" in verify(*columns).refusal
