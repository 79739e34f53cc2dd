"""What many tests share."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rankgauge.metrics.per_query import PerQuery
from rankgauge.metrics.registry import METRICS

ROOT = Path(__file__).parent.parent
CONFORMANCE = ROOT / "tests" / "conformance" / "files"


def assert_same(result, expected, tolerance=1e-12):
    """Two results hold the same figures, tie ranges, per-query values and curves."""
    for part in ("metrics", "tie_range", "per_query"):
        ours, theirs = getattr(result, part), getattr(expected, part)
        assert list(ours) == list(theirs)
        for name in ours:
            np.testing.assert_allclose(
                ours[name], theirs[name], rtol=0, atol=tolerance, err_msg=f"{part} {name}"
            )
    assert list(result.curves) == list(expected.curves)
    for name, curve in result.curves.items():
        for column, values in curve.items():
            np.testing.assert_allclose(
                values, expected.curves[name][column], rtol=0, atol=tolerance, err_msg=name
            )


def registered(cutoffs=(1, 3, 10), radius=False):
    """A name for every registered metric that has per-query values."""
    forms = [form for form, definition in METRICS.items() if isinstance(definition, PerQuery)]
    names = [form.replace("K", str(k)) for form in forms if not form.endswith("D") for k in cutoffs]
    names += [form.replace("D", "2") for form in forms if form.endswith("D") and radius]
    return list(dict.fromkeys(names))


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def metrics(self):
        assert self.code == 0, self.err
        return json.loads(self.out)["metrics"]

    @property
    def refusal(self):
        """The one line of a refused command."""
        assert (self.code, self.out) == (2, ""), self
        assert self.err.count("\n") == 1, self.err
        return self.err


def python(program, cwd=None, **environment):
    run = subprocess.run(
        [sys.executable, "-c", program],
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert run.returncode == 0, run.stderr
    return run
