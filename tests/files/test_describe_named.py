import json
from pathlib import Path

import numpy as np
import pytest

QRELS, RUN, CANDIDATES = "--qrels f --run RUN", "--qrels QRELS --run f", "--candidates f"
TRIALS = "verification --similarities SCORES --matches f"


def check(out, commands):
    found = [line for line in out.splitlines() if line.startswith("rankgauge") and "does not" not in line]
    assert len(found) == len(commands), out
    assert all(command in line for command, line in zip(commands, found, strict=True)), out
    assert ("does not know" in out) == (len(commands) != 1)


@pytest.mark.parametrize(
    ("header", "form", "commands"),
    [
        ("", "q{q} 0 d{n} {bit}", [QRELS]),
        ("", "{q}\t0\t70{n}\t1", [QRELS]),
        ("", "9:{q} 0 9:{n} 1 3", [QRELS]),
        ("", "{q} 4.5 doc{n} {bit}", [QRELS]),
        ("query-id\tcorpus-id\tscore\n", "{q}\t{n}\t{bit}", [QRELS]),
        ("", '{{"query-id": "{q}", "corpus-id": "{n}", "score": 1.0}}', [QRELS]),
        ("", "q{q} Q0 d{n} {rank} -{n}.5 mine", [RUN]),
        ("", "{q}\t70{n}\t{rank}", [RUN]),
        ("qid,docid,score\n", "{q},{n},0.{n}5", [RUN]),
        ("", '{{"query-id": "{n}", "corpus-ids": ["a", "b"]}}', [CANDIDATES]),
        ("", '{{"_id": "d{n}", "title": "", "text": "a few more words"}}', ["--gallery-names f:_id"]),
        ("", "{bit} id{q}/a.wav id{n}/b.wav", [TRIALS]),
        ("", "spk{q} utt{n} {word}", [TRIALS]),
        ("enrol,test,key\n", "spk{q},utt{n},{word}", [TRIALS]),
        ("", "spk{q} utt{n} 0.{n}5", ["verification --similarities f --matches TRIALS"]),
        ("", "q{q} d{n} {bit}", [TRIALS, QRELS]),
        ("", "{bit} 0 0 1", ["hashing --query f"]),
        ("", "word{n}", []),
    ],
)
def test_lines(header, form, commands, cli):
    words = ["nontarget", "target"]
    rows = (form.format(q=n // 4, n=n, rank=n % 4 + 1, bit=n % 2, word=words[n % 2]) for n in range(20))
    Path("f").write_text(header + "\n".join(rows))
    check(cli("inspect", "f").out, commands)


@pytest.mark.parametrize(
    ("document", "commands"),
    [
        ({"q": {"a": 1, "b": 0}}, [QRELS]),
        ({"q": {"a": 1.5, "b": 0}}, [RUN]),
        ({"q": {"a": 95, "b": 80}}, [RUN, QRELS]),
        ({"mteb_model_meta": {}, "default": {"test": {"q": {"a": 1.0}}}}, [RUN]),
        ({"version": "rc2", "metric": "recall", "1": ["a", "b"]}, [RUN]),
        ({"1": [5, 6], "2": [7]}, [RUN, QRELS, CANDIDATES]),
    ],
)
def test_json(document, commands, cli):
    Path("f.json").write_text(json.dumps(document))
    check(cli("inspect", "f.json").out.replace("f.json", "f"), commands)


def test_a_fault_in_a_run_is_named(cli):
    Path("f").write_text("q Q0 a 1 1 x\nq Q0 b 2 nan x\n")
    assert "line 2" in cli("inspect", "f").refusal


def test_a_vector_of_real_values_could_be_anything(cli):
    np.save("f.npy", np.linspace(0, 1, 9))
    check(cli("inspect", "f.npy").out, [])
