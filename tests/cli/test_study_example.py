"""The example that builds a paper's table and figure."""

import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.extras
def test_the_example_writes_a_table_of_sixteen_columns_and_a_figure(tmp_path):
    example = ROOT / "examples" / "paper_section.py"
    run = subprocess.run([sys.executable, example], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "120 evaluated, 0 up to date, 0 failed" in run.stderr
    (ours,) = (line for line in (tmp_path / "main.tex").read_text().splitlines() if line.startswith("Ours"))
    assert ours.count("&") == ours.count("textbf") == 16
    assert (tmp_path / "pr.pdf").read_bytes().startswith(b"%PDF")
