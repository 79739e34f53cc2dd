import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.fixture
def retrieval(cli, rng):
    np.savez("b.npz", query=rng.normal(size=(8, 3)), query_labels=np.arange(8) % 2)
    return lambda *flags: cli("retrieval", "b.npz", *flags)


@posix
@pytest.mark.parametrize(
    ("flag", "name", "reason"),
    [
        ("-o", "fifo", "pipe"),
        ("-o", "to_fifo", "pipe"),
        ("-o", "loop", "symbolic links"),
        ("-o", "dangling", "does not exist"),
        ("-o", "locked.json", "read-only"),
        ("-o", "locked.json/r.json", "Not a directory"),
        ("-o", "n" * 400, "too long"),
        ("-o", "r.csv", ".json"),
        ("--report", "r.docx", ".html"),
    ],
    ids=lambda value: value[:12],
)
def test_outputs_are_checked_before_any_input_is_read(flag, name, reason, cli):
    os.mkfifo("fifo")
    Path("locked.json").touch(0o444)
    for link, target in {"to_fifo": "fifo", "loop": "loop", "dangling": "absent/r.json"}.items():
        Path(link).symlink_to(target)
    assert reason in cli("retrieval", "absent.npz", flag, name).refusal


def test_the_report_command_writes_only_html(cli):
    assert ".html" in cli("report", "absent.json", "-o", "r.pdf").refusal


@posix
def test_a_link_and_its_files_permissions_survive(retrieval):
    Path("real.json").touch(0o640)
    Path("link.json").symlink_to("real.json")
    assert retrieval("-o", "link.json").code == 0
    assert Path("link.json").is_symlink()
    assert stat.S_IMODE(Path("real.json").stat().st_mode) == 0o640
    assert "map" in json.loads(Path("real.json").read_text())["metrics"]
    assert sorted(path.name for path in Path().iterdir()) == ["b.npz", "link.json", "real.json"]


def test_json_has_null_for_what_is_not_finite(retrieval):
    out = retrieval("--json", "--confusion", "inf", "--confusion", "0.5").out
    assert json.loads(out, parse_constant=pytest.fail)["confusion"]["threshold"] == [None, 0.5]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_stdout_gives_one_line():
    with Path("/dev/full").open("w") as full:
        run = subprocess.run(
            [sys.executable, "-m", "rankgauge", "--version"], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)
    assert "Cannot write the output" in run.stderr


def test_running_out_of_memory_gives_one_line(retrieval, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr("rankgauge.cli.one_evaluation.run_once", exhausted)
    run = retrieval()
    assert (run.code, run.err.count("\n")) == (1, 1)
    assert "Out of memory" in run.err
