"""The manual and the examples of each release, taken from git, still run."""

import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.release.test_docs import run_blocks
from tests.support import ROOT

pytestmark = pytest.mark.extras
RELEASES = {"0.1.0": "b89e18c", "0.2.0": "4bcb759"}
# It shows maintainers how to extend the inside, which no release promises to keep.
INTERNAL = "docs/architecture.md"


def released_files(version, *patterns):
    """Each file's path and text."""

    def git(*arguments):
        return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, encoding="utf-8")

    listing = git("ls-tree", "-r", "--name-only", RELEASES[version], *patterns)
    if listing.returncode:
        pytest.skip(f"this copy has no history back to {version}")
    paths = [path for path in listing.stdout.split() if path.endswith((".md", ".py")) and path != INTERNAL]
    assert paths
    return {path: git("show", f"{RELEASES[version]}:{path}").stdout for path in paths}


@pytest.mark.parametrize("version", RELEASES)
def test_the_manual(version, cli, tmp_path, monkeypatch):
    for number, text in enumerate(released_files(version, "README.md", "docs").values()):
        (tmp_path / str(number)).mkdir()
        monkeypatch.chdir(tmp_path / str(number))
        run_blocks(text, cli)


@pytest.mark.parametrize("version", RELEASES)
def test_the_examples(version, tmp_path):
    pytest.importorskip("torch")
    for path, text in released_files(version, "examples").items():
        if "from transformers" in text and not find_spec("transformers"):
            continue
        (tmp_path / "example.py").write_text(text, encoding="utf-8")
        run = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True, text=True)
        assert run.returncode == 0, (path, run.stderr)
