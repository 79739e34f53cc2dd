import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets with known answers."""
    if "RANKGAUGE_TEST_DATA" not in os.environ:
        pytest.skip("RANKGAUGE_TEST_DATA does not name a folder of public data")
    return Path(os.environ["RANKGAUGE_TEST_DATA"]).resolve()


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run the command line in this process, in an empty folder."""
    from tests.support import Run

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        from rankgauge.cli import main

        try:
            main([str(argument) for argument in arguments])
            code = 0
        except SystemExit as stop:
            code = stop.code or 0
        return Run(code, *capsys.readouterr())

    return run
