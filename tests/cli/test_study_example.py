"""The examples that build a paper's tables and figures."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rankgauge as rg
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


@pytest.mark.extras
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_commands_alone_make_a_reid_papers_experiments(tmp_path):
    folder = shutil.copytree(ROOT / "examples" / "reid_paper", tmp_path / "paper")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    run = subprocess.run(
        ["sh", "run.sh"], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert "warning" not in run.stderr
    log = (folder / "paper.log").read_text(errors="replace")
    assert "Output written on paper.pdf (2 pages" in log
    assert not re.search("Overfull|undefined", log)

    ours = [rg.load(file)["map"] for file in folder.glob("results/main/Ours*.json")]
    (row,) = (line for line in (folder / "main.tex").read_text().splitlines() if "Ours} &" in line)
    assert len(ours) == 6
    assert f"{100 * sum(ours) / 6:.1f}" in row.split("&")[-1]
    assert (folder / "ablation.tex").read_text().count(r"\checkmark") == 4
