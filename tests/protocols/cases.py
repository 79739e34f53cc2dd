"""The conformance cases of the protocols, as command lines and as the same inputs in Python."""

import json
import shlex
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat

import rankgauge as rg
from tests.support import CONFORMANCE

FOLDER = CONFORMANCE / "protocols"
MEASURES = {"cosine": rg.Cosine, "dot": rg.Dot, "euclidean": rg.Euclidean}


def _array(source):
    path, _, key = source.partition(":")
    if path.endswith(".txt"):
        return np.array(Path(path).read_text().split())
    if path.endswith(".mat"):
        return loadmat(path)[key or "X"].T
    return np.load(path)[key] if key else np.load(path)


@dataclass
class Case:
    folder: str
    command: str
    source: str
    expected: dict
    trials: dict | None = None

    @property
    def name(self):
        return self.command.split()[1]

    @property
    def arguments(self):
        """The command line, with paths that hold from any folder."""
        words = shlex.split(self.command)
        for place, word in enumerate(words):
            if (FOLDER / self.folder / word.partition(":")[0]).exists() and place:
                words[place] = str(FOLDER / self.folder / word)
        return words

    def flag(self, *names):
        words = self.arguments
        return [words[place + 1] for place, word in enumerate(words) if word.removeprefix("--") in names]

    @property
    def annotations(self):
        return next(iter(self.flag("annotations")), None)

    @property
    def measure(self):
        return next(iter(self.flag("measure")), "cosine")

    def features(self):
        """One array, or one for each side."""
        if not self.arguments[2].startswith("--"):
            return [_array(f"{self.arguments[2]}:{side}") for side in ("query", "gallery")]
        sides = [self.flag("features", "query", "images"), self.flag("gallery", "texts")]
        return [np.vstack([_array(source) for source in side]) for side in sides if side]

    def names(self):
        given = {
            name: self.flag(name.replace("_", "-")) for name in ("names", "query_names", "gallery_names")
        }
        return {name: _array(sources[0]) for name, sources in given.items() if sources}

    def truth(self, **names):
        return rg.protocol(self.name, self.annotations, **(names or self.names()))

    def inputs(self):
        truth = self.truth()
        if self.flag("run"):
            return truth.read_run(*self.flag("run")), truth
        return MEASURES[self.measure](*self.features()), truth

    def check(self, metrics, trials):
        for name, expected in self.expected.items():
            tolerance = {"rel": 2e-6} if name.endswith("_rank") else {"abs": 2e-6}
            assert metrics[name] == pytest.approx(expected, **tolerance), name
        for name, expected in (self.trials or {}).items():
            np.testing.assert_allclose(trials[name], expected, rtol=0, atol=2e-6, err_msg=name)


CASES = [Case(**entry) for entry in json.loads((FOLDER / "cases.json").read_text())]
PROTOCOL_CASES = [case for case in CASES if case.command.startswith("protocol")]
FEATURE_CASES = [case for case in PROTOCOL_CASES if case.name != "trec"]
BY_NAME = {case.name: case for case in reversed(PROTOCOL_CASES)}


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=[f"{case.name} in {case.folder}" for case in cases])
