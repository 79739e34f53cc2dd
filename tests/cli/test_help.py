"""Each command's --help, and what it says to a flag of another command."""

import re
import shlex

import pytest

from rankgauge.cli.commands import COMMANDS, app, flags_of
from tests.support import python

pytestmark = pytest.mark.slow

FIRST_SCREEN = {
    "hashing": "BUNDLE --query --gallery --query-labels --gallery-labels -m -o --preset --report",
    "reid": "BUNDLE --query --gallery --query-ids --gallery-cameras -m -o --preset --rerank --report",
    "image-text": "BUNDLE --images --texts --captions --captions-per-image -m -o --report",
    "retrieval": "BUNDLE --query --gallery --query-labels --gallery-labels -m -o --report",
    "protocol": "BENCHMARK --annotations --features --names --query --gallery -m -o",
    "verification": "--similarities --distances --matches --features --pair-indices -m -o",
    "compare": "RESULTS -m --baseline --rows --columns --where --style -o",
    "diff": "OLD NEW -m --max-drop",
    "plot": "RESULTS --kind -m --panels --where -o",
    "report": "RESULTS -o",
    "inspect": "FILE",
    "embed": "--captions --image-root --model --device -o",
    "demo": "-o",
}


@pytest.fixture
def help_of(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    return lambda command: cli(command, "--help").out


@pytest.mark.parametrize("command", COMMANDS)
def test_the_first_screen_has_an_example_and_the_usual_flags(command, help_of):
    screen = "\n".join(help_of(command).splitlines()[:24])
    assert f"Example: rankgauge {command}" in screen
    assert set(FIRST_SCREEN[command].split()) <= set(screen.split())


@pytest.mark.parametrize("command", COMMANDS)
def test_the_example_parses(command, help_of):
    example = re.search(r"Example: rankgauge (.*?)\n\s*\n", help_of(command), re.S)[1]
    function, _, _ = app.parse_args(shlex.split(example), exit_on_error=False)
    assert function.__name__ == command.replace("-", "_")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_mentions_only_flags_that_the_command_takes(command, help_of):
    assert set(re.findall(r"--[a-z][a-z0-9-]*", help_of(command))) <= flags_of(command)


def test_help_loads_nothing_heavy():
    program = f"""
import sys
from rankgauge.cli import main
for command in {list(COMMANDS)}:
    main([command, "--help"])
main(["--help"])
print(*sys.modules, file=sys.stderr)
"""
    assert not {"numpy", "numba", "matplotlib"} & set(python(program, PYTHONUTF8="1").stderr.split())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            "hashing --correction nnn",
            "Hamming distance. These commands take it: reid, image-text, retrieval,",
        ),
        ("hashing --measure=dot", "--measure is for embeddings"),
        ("verification --preset dcmh", "--preset is about queries and their rankings"),
        ("verification --ranked-lists x.npy", "--ranked-lists is about queries"),
        ("reid --pairs x.npy", "--pairs is not a flag of reid. These commands take it: hashing, retrieval."),
        ("diff a.json b.json --audit", "--audit is not a flag of diff"),
        ("reid --rerankk", "--rerank"),
    ],
)
def test_a_flag_of_another_command_is_refused_with_the_reason(line, message, cli):
    assert message in cli(*line.split()).refusal
