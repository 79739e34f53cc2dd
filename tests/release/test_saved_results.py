"""Results that released versions saved must load whole. The files in saved/ are never rewritten."""

import json
import pickle
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg

FOLDER = Path(__file__).with_name("saved")
SAVED, SAVED_2, SAVED_3 = (sorted(FOLDER.glob(f"v{version}-*.json")) for version in (1, 2, 3))


def test_each_kind_is_there():
    kinds = {"hashing", "cross-modal", "reid", "image-text", "one-caption", "retrieval", "ranked-lists"}
    assert {path.stem.removeprefix("v1-") for path in SAVED} == kinds
    added = {
        "study",
        "trials",
        "splits",
        "two-matrices",
        "thresholds",
        "verification",
        "corrected",
        "audited",
    }
    assert {path.stem.removeprefix("v2-") for path in SAVED_2} == added
    added = {"named", "two-stages", "candidates", "maxsim", "near"}
    assert {path.stem.removeprefix("v3-") for path in SAVED_3} == added


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_version_1_loads_whole(path, cli):
    stored, result = json.loads(path.read_text()), rg.load(path)
    for field in ("name", "bits", "metrics", "warnings", "signature"):
        assert getattr(result, field) == stored[field]
    assert stored["convention"].items() <= asdict(result.convention).items()
    assert {name: list(ends) for name, ends in result.tie_range.items()} == stored["tie_range"]
    np.testing.assert_equal(
        dict(result.per_query), {name: np.array(own, float) for name, own in stored["per_query"].items()}
    )
    for found, key in (
        (result.query_groups, "query_groups"),
        (result.details.weights, "query_weights"),
        (result.details.folds, "query_folds"),
    ):
        assert {name: own.tolist() for name, own in found.items()} == stored[key]
    assert set(result.curves) == set(stored["curves"])
    for name, curve in stored["curves"].items():
        assert {column: result.curves[name][column].tolist() for column in curve} == curve
    result.save("again.json")
    assert rg.load("again.json") == result
    assert cli("compare", path, "--resamples", 20).code == 0


def holds(later, stored):
    """Whether a document has all that a stored one has. It may have more keys."""
    if isinstance(stored, dict):
        return all(key in later and holds(later[key], own) for key, own in stored.items())
    return later == stored


@pytest.mark.parametrize("path", SAVED_2 + SAVED_3, ids=lambda path: path.stem)
def test_versions_2_and_3_load_whole(path, cli):
    stored, result = json.loads(path.read_text(encoding="utf-8")), rg.load(path)
    assert (result.metrics, result.tags, result.protocol) == (
        stored["metrics"],
        stored["tags"],
        stored["protocol"],
    )
    result.save("again.json")
    again = json.loads(Path("again.json").read_text(encoding="utf-8"))
    # Paths are saved as seen from the result, so they change with its place.
    assert [file["sha256"] for file in again["inputs"].get("files", [])] == [
        file["sha256"] for file in stored["inputs"].get("files", [])
    ]
    assert holds(again, {key: own for key, own in stored.items() if key not in ("format_version", "inputs")})
    assert cli("compare", path, "--resamples", 20).code == 0


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_pickled_result_opens_whole(release):
    """That release pickled an image-text result with folds, and saved the same result beside it."""
    result = pickle.loads((FOLDER / f"pickled-{release}.pkl").read_bytes())
    saved = rg.load(FOLDER / f"pickled-{release}.json")
    assert result == saved
    assert vars(result).keys() == vars(saved).keys()
    assert result.details.version == release
    assert result["i2t/Rank@1"] == saved.metrics["i2t/hit@1"]
    assert rg.diff(result, saved).change == 0
