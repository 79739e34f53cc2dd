"""A score file or named features, joined to a trial list by the names of each pair."""

from pathlib import Path

import numpy as np
import pytest

ROWS = np.arange(30)
MATCHES = ROWS % 3 == 0
SCORES = np.round(np.sin(ROWS) + MATCHES, 3)
AUC = np.mean(SCORES[MATCHES, None] > SCORES[~MATCHES])
SHUFFLED = ROWS * 7 % 30
VOXCELEB, SCORED = "{bit} a{s}.wav b{n}.wav", "{score} a{s}.wav b{n}.wav"


def write(name, form, rows=ROWS, header=""):
    words = np.where(MATCHES, "target", "nontarget")
    lines = (form.format(n=n, s=n % 4, score=SCORES[n], bit=int(MATCHES[n]), word=words[n]) for n in rows)
    Path(name).write_text(header + "\n".join(lines) + "\n")


@pytest.fixture
def verify(cli):
    return lambda scores="s", trials="t": cli(
        "verification", "--similarities", scores, "--matches", trials, "--json"
    )


@pytest.mark.parametrize("chosen", [False, True])
@pytest.mark.parametrize(
    ("trial", "scored", "headers", "columns"),
    [
        (VOXCELEB, SCORED, ("", ""), (0, 0)),
        ("spk{s} utt{n} {word}", "spk{s} utt{n} {score}", ("", ""), (2, 2)),
        ("spk{s} utt{n} {word}", "spk{s},utt{n},{score}", ("enrol test truth\n", "x,y,llr\n"), (2, 2)),
        ("{n},{s},1{n},{bit}", "{s}\t1{n}\t{score}", (",a,b,label\n", ""), (3, 2)),
        ("m{s}\ts{n}\ta\t{word}", "m{s}\ts{n}\ta\t{score}", ("", ""), (3, 3)),
        ("pair{n},{bit}", "pair{n},{score}", ("id,label\n", "id,score\n"), (1, 1)),
    ],
)
def test_any_order(trial, scored, headers, columns, chosen, verify):
    write("t", trial, header=headers[0])
    write("s", scored, SHUFFLED, headers[1])
    ran = verify(f"s:{columns[1]}", f"t:{columns[0]}") if chosen else verify()
    assert ran.metrics["roc_auc"] == pytest.approx(AUC)


@pytest.mark.parametrize(
    ("form", "rows", "more", "said"),
    [
        ("{score} b{n}.wav a{s}.wav", SHUFFLED, "", "the other way round"),
        (SCORED, SHUFFLED, "0.5 x.wav y.wav\n", "'x.wav y.wav', are not in t"),
        ("{score} wav/a{s} wav/b{n}", ROWS, "", "joined by position"),
        (SCORED, [*SHUFFLED, 3], "", ""),
        ("{score}", ROWS, "", ""),
    ],
)
def test_scores_that_can_still_be_joined(form, rows, more, said, verify):
    write("t", VOXCELEB)
    write("s", form, rows, more)
    ran = verify()
    assert ran.metrics["roc_auc"] == pytest.approx(AUC)
    assert said in ran.out


def test_a_repeated_trial_counts_twice(verify):
    rows = np.array([*ROWS, 3])
    write("t", VOXCELEB, rows)
    write("s", SCORED, SHUFFLED)
    scores, matches = SCORES[rows], MATCHES[rows]
    assert verify().metrics["roc_auc"] == pytest.approx(np.mean(scores[matches, None] > scores[~matches]))


def test_refusals(verify):
    write("t", VOXCELEB)
    write("s", SCORED, SHUFFLED[1:])
    assert "1 of the 30 trials, such as 'a0.wav b0.wav' in t data row 1" in verify().refusal
    write("s", SCORED, SHUFFLED, "9.5 a0.wav b0.wav\n")
    assert "repeats the pair 'a0.wav b0.wav' with another score" in verify().refusal
    write("s", SCORED, SHUFFLED)
    write("t", VOXCELEB, header="0 a0.wav b0.wav\n")
    assert "with another mark" in verify().refusal


def test_named_features(cli, rng):
    names = np.array([f"a{s}.wav" for s in range(4)] + [f"b{n}.wav" for n in ROWS])
    features, order = rng.normal(size=(34, 5)), rng.permutation(34)
    products = np.sum(features[ROWS % 4] * features[ROWS + 4], axis=1)
    np.save("x.npy", features[order])
    np.savetxt("names", names[order], "%s")
    write("t", VOXCELEB)
    command = ["verification", "--features", "x.npy", "--matches", "t", "--measure", "dot", "--json"]
    expected = np.mean(products[MATCHES, None] > products[~MATCHES])
    assert cli(*command, "--names", "names").metrics["roc_auc"] == pytest.approx(expected)
    assert "--names" in cli(*command).refusal
    write("t", VOXCELEB, header="0 a0.wav c.wav\n")
    assert "names 'c.wav', which names lacks" in cli(*command, "--names", "names").refusal


def test_names_of_which_only_some_look_like_numbers(verify):
    names = [f"{'x' if n % 3 == 0 else '0'}{n}" for n in ROWS]
    Path("t").write_text("enrol,test,label\n" + "".join(f"a,{names[n]},{MATCHES[n]:d}\n" for n in ROWS))
    Path("s").write_text("".join(f"a {names[n]} {SCORES[n]}\n".replace(".", ",") for n in SHUFFLED))
    assert verify().metrics["roc_auc"] == pytest.approx(AUC)


@pytest.mark.parametrize(
    ("name", "first", "said"),
    [
        ("s", "nan a0.wav c.wav", "s line 1 has 'nan' where a score"),
        ("s", "failed a0.wav c.wav", "s line 1 has 'failed' where a score"),
        ("s", "0.5 a0.wav", "s line 1 has 2 value(s) where the others have 3"),
        ("t", "n/a x.wav c.wav", "t line 1 has 'n/a' where a mark"),
    ],
)
def test_a_bad_line_is_named(name, first, said, verify):
    for file, form in ("t", VOXCELEB), ("s", SCORED):
        write(file, form, header=f"{first}\n" * (file == name))
    assert said in verify().refusal
