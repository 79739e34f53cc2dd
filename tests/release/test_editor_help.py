"""What users see in an editor: docstrings whose examples run, only public attributes, and useful types."""

import doctest
import inspect
import re
import subprocess
import sys

import numpy as np
import pytest

import rankgauge as rg
from scripts.doc_tables import public_callables
from tests.support import ROOT

DOCUMENTED = {f"rg.{name}": getattr(rg, name) for name in rg.__all__} | public_callables()


@pytest.mark.parametrize("name", DOCUMENTED)
def test_each_public_name_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = inspect.cleandoc(DOCUMENTED[name].__doc__)
    example = doctest.DocTestParser().get_doctest(text, {"rg": rg, "np": np}, name, None, None)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert (outcome.attempted > 0, outcome.failed) == (True, 0)
    if name in public_callables():
        parameters = inspect.signature(DOCUMENTED[name]).parameters.keys() - {"self"}
        assert {each for each in parameters if each not in text.partition("Examples")[0]} == set()


def test_instances_show_only_public_attributes():
    rows = np.eye(2)
    scores = [rg.Hamming(rows), rg.Cosine(rows), rg.Distances(rows), rg.KReciprocal(rg.Cosine(rows))]
    others = [rg.RankedLists([[0]]), rg.Labels([0]), rg.Identities([0]), rg.Captions(), rg.Pairs([[0]])]
    shown = {name for each in [*scores, *others] for name in dir(each) if not name.startswith("_")}
    assert shown == {"shape", "measure", "bits", "from_grades"}


# A dict is invariant in its values, so this fails unless `tags` takes a Mapping.
ALSO_RIGHT = """
seeds: dict[str, int] = {"seed": 1}
rg.evaluate(rg.Distances([[0.0]]), rg.Pairs([[0]]), tags=seeds)
"""
MISTAKES = """
rg.Cosinee
rg.Identities([0], [0], rule="markt")
rg.plot(result, "nope")
"""


@pytest.mark.extras
def test_a_users_strict_mypy_accepts_the_readme_and_rejects_mistakes(tmp_path):
    pytest.importorskip("mypy")
    readme = "".join(
        re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.S)
    )
    right = readme + ALSO_RIGHT
    (tmp_path / "user.py").write_text(right + MISTAKES, encoding="utf-8")
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "user.py"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    wrong = sorted({int(line) for line in re.findall(r"^user.py:(\d+): error", printed, re.M)})
    assert wrong == [right.count("\n") + line for line in (2, 3, 4)], printed
