"""Each split has its audit, leads have their items' names, and an audit goes into a result."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg
from rankgauge.auditing.audit_result import from_plain

IDS = np.arange(120) % 4
NAMES = [f"q{n}.jpg" for n in range(20)], [f"g{n}.jpg" for n in range(100)]


@pytest.fixture
def rows(rng):
    """Query 0 has a copy in gallery item 40."""
    rows = rng.normal(size=(4, 32))[IDS] + 0.5 * rng.normal(size=(120, 32))
    rows[60] = rows[0]
    return rows


def test_leads_have_the_names_that_are_given(rows):
    ids = np.where(np.arange(120) == 27, 0, IDS)
    scores, truth = rg.Cosine(rows[:20], rows[20:]), rg.Labels(ids[:20], ids[20:])
    audit = rg.audit(scores, truth, item_names=NAMES)
    assert [(lead["query_name"], lead["gallery_name"]) for lead in audit.duplicates] == [
        ("q0.jpg", "g40.jpg")
    ]
    assert [(lead["side"], lead["index"], lead["name"]) for lead in audit.suspects] == [
        ("gallery", 7, "g7.jpg")
    ]
    assert all(name in str(audit) for name in ("q0.jpg", "g40.jpg", "g7.jpg"))
    assert list(rg.audit(scores, truth).duplicates[0]) == ["query", "gallery", "ratio"]


def test_leads_have_the_names_of_the_truth_whatever_its_order(rows):
    judged = {name: [NAMES[1][number]] for number, name in reversed(list(enumerate(NAMES[0])))}
    truth = rg.Qrels(judged, query_names=NAMES[0][::-1], gallery_names=NAMES[1])
    (lead,) = rg.audit(rg.Cosine(rows[:20][::-1], rows[20:]), truth).duplicates
    assert (lead["query"], lead["query_name"], lead["gallery_name"]) == (19, "q0.jpg", "g40.jpg")


def test_names_follow_a_direction_whose_queries_are_the_columns(rng):
    images, texts = rng.normal(size=(2, 40, 32))
    texts = images + texts
    texts[5] = images[9]
    names = [f"image {n}" for n in range(40)], [f"text {n}" for n in range(40)]
    (lead,) = rg.audit(rg.Cosine(images, texts), rg.Captions(direction="t2i"), item_names=names).duplicates
    assert (lead["query_name"], lead["gallery_name"]) == ("text 5", "image 9")


def test_each_split_has_its_audit(cli, rng):
    """PRCC's camera B wears the gallery's clothes, and camera C others. Only a query of C has a copy."""
    paths = [
        f"{camera}/{person:03}/cropped_rgb{n:03}.jpg"
        for camera in "ABC"
        for person in range(8)
        for n in range(5)
    ]
    Path("paths.txt").write_text("\n".join(paths))
    rows = rng.normal(size=(8, 32))[np.arange(120) // 5 % 8] + 0.5 * rng.normal(size=(120, 32))
    rows[85] = rows[6]
    scores, truth = rg.Cosine(rows), rg.protocol("prcc", "paths.txt", names=paths)
    audit, result = rg.audit(scores, truth), rg.evaluate(scores, truth)
    first, second = result.details.scopes
    by_split = {first: audit, **audit.other_splits}
    assert list(by_split) == [first, second]
    copies = {
        split: [(each["query_name"], each["gallery_name"]) for each in found.duplicates]
        for split, found in by_split.items()
    }
    assert copies == {"same-clothes": [], "clothes-changing": [(paths[85], paths[6])]}
    assert f"Audit of the split {second}." in str(audit)

    audit.add_to(result)
    result.save("r.json")
    assert from_plain(rg.load("r.json").details.audit) == audit


def test_an_audit_goes_only_into_a_result_of_its_truth(rows):
    scores = rg.Cosine(rows)
    audit = rg.audit(scores, rg.Labels(IDS))
    with pytest.raises(rg.InputError, match="another truth"):
        audit.add_to(rg.evaluate(scores, rg.Labels(IDS[::-1] % 3)))
    with pytest.raises(rg.InputError, match="one result"):
        audit.add_to([rg.evaluate(scores, rg.Labels(IDS))])


def test_an_audit_from_before_there_were_other_splits_opens(rows):
    audit = rg.audit(rg.Cosine(rows), rg.Labels(IDS))
    text, expected = str(audit), from_plain(vars(audit))
    del audit.other_splits, audit._truth
    assert from_plain(vars(audit)) == expected
    assert str(pickle.loads(pickle.dumps(audit))) == text


def test_computed_similarities_are_audited_as_their_matrix_is(rows):
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    matrix, truth = unit[:20] @ unit[20:].T, rg.Labels(IDS[:20], IDS[20:])
    audit = rg.audit(rg.Computed(lambda queries, items: matrix[queries, items], matrix.shape), truth)
    assert [(lead["query"], lead["gallery"]) for lead in audit.duplicates] == [(0, 40)]
    logits = rg.Computed(lambda queries, items: 20 * matrix[queries, items], matrix.shape)
    assert rg.audit(logits, truth).unchecked["duplicates"].startswith("the scores are neither")
