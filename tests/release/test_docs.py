"""Every code block, command and example that can run offline."""

import re
import shlex
import subprocess
import sys

import pytest

import rankgauge as rg
from rankgauge.files.containers import READERS
from scripts.doc_tables import refreshed
from tests.support import ROOT

pytestmark = pytest.mark.slow

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run: [^\n]* -->\n)?```(\w+)\n(.*?)```", re.S)


def run_blocks(text, cli):
    names = {}
    for excuse, language, code in BLOCK.findall(text):
        if language == "python" and not excuse:
            exec(code, names)
        for line in code.splitlines() if language == "sh" and not excuse else []:
            program, *arguments = shlex.split(line)
            run = cli(*arguments)
            assert (program, run.code) == ("rankgauge", 0), (line, run.err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages_run_and_are_current(page, cli, monkeypatch):
    text = page.read_text(encoding="utf-8")
    monkeypatch.setattr("rankgauge.files.containers.READERS", dict(READERS))  # One page adds a reader.
    run_blocks(text, cli)
    assert text == refreshed(text), "Run `make docs`."
    for target in re.findall(r"\]\(([^)#:]+)[)#]", text):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("compare_hash_methods", "map@500, 64 bits"),
        ("reid_with_reranking", "Re-ranked‡  *"),
        ("image_text_from_captions", "rsum"),
        pytest.param("validation_loop", "epoch 2: map@r", marks=pytest.mark.extras),
    ],
)
def test_examples(name, printed, tmp_path):
    if name == "validation_loop":
        pytest.importorskip("torch")
    run = subprocess.run(
        [sys.executable, ROOT / "examples" / f"{name}.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert printed in run.stdout


def test_the_reference_lists_every_public_name():
    listed = re.findall(
        r"^::: rankgauge\.(\w+)$", (ROOT / "docs" / "api.md").read_text(encoding="utf-8"), re.M
    )
    assert sorted(listed) == sorted(rg.__all__)
