"""What a reader takes from the report's page must be true."""

import re
from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg

pytestmark = pytest.mark.slow


def page(results):
    rg.report(results, "r.html")
    return Path("r.html").read_text(encoding="utf-8")


def with_ranks(ranks, metrics="hit@1", **options):
    """Each query's only match has the given rank among thirty items."""
    distances = np.tile(np.arange(30), (len(ranks), 1))
    return rg.evaluate(rg.Distances(distances), rg.Pairs(np.c_[ranks] - 1), metrics, **options)


def save_pair(old, new):
    Path("pair").mkdir()
    for name, first in ((old, [1, 0]), (new, [0, 1])):
        scores = rg.Distances([first] * 3 + [[0, 1]])
        rg.evaluate(scores, rg.Pairs([[0]] * 4), "hit@1", name=name).save(f"pair/{name}.json")


@pytest.mark.parametrize(("old", "new"), [("old", "new"), ("run_before", "run_after")])
def test_names_that_say_which_is_old_order_a_folder(old, new, cli):
    save_pair(old, new)
    assert f"From {old} (old) to {new} (new)" in page("pair")
    assert "+75.00" in page("pair")
    with pytest.warns(rg.InputWarning, match=f"{new!r} is taken as the old model"):
        page(sorted(Path("pair").iterdir()))  # as a shell's * gives them


def test_any_other_order_of_a_folder_is_told(cli):
    save_pair("resnet", "ours")
    with pytest.warns(rg.InputWarning, match="'ours' is taken as the old model"):
        assert "is taken as the old model" in page("pair")
    assert "is taken as" not in page(["pair/resnet.json", "pair/ours.json"])


def test_two_lengths_of_one_method_are_not_old_and_new(cli, hashed):
    text = page([hashed("ours", bits, noise=3, keep_top=3) for bits in (8, 16)])
    assert ("hardest for both" in text, "Broken by" in text, "Fixed by" in text) == (True, False, False)


def save_data_sets(rng, copies):
    """They have the same labels, so only their tags tell them apart."""
    labels = np.arange(100) % 5
    for dataset, count in copies.items():
        rows = rng.normal(size=(5, 32))[labels] + 0.5 * rng.normal(size=(100, 32))
        rows[20 : 20 + count] = rows[:count]
        arrays = {"query": rows[:20], "gallery": rows[20:]}
        np.savez(f"{dataset}.npz", **arrays, query_labels=labels[:20], gallery_labels=labels[20:])


def copies_found(text):
    return dict(re.findall(r"Audit: (\w+)</h3>\s*<section.*?of queries: ([\w ]+)", text, re.S))


def test_each_data_set_has_its_audit(cli, rng):
    save_data_sets(rng, {"a": 0, "b": 3})
    cli("retrieval", "{dataset}.npz", "--name", "ours", "--audit", "-o", "study")
    cli("retrieval", "a.npz", "--name", "ours", "--tag", "dataset=c", "-o", "study/ours_dataset=c.json")
    assert copies_found(page("study")) == {"a": "none found", "b": "3"}
    assert re.search(r"Audit: c</h3>\s*<p>This test set was not audited", page("study"))


def test_no_data_set_of_many_loses_its_audit(cli, rng):
    save_data_sets(rng, dict.fromkeys("abcdefg", 0) | {"h": 2})
    cli("retrieval", "{dataset}.npz", "--name", "ours", "--audit", "-o", "study")
    assert copies_found(page("study")) == dict.fromkeys("abcdefg", "none found") | {"h": "2"}


def test_data_sets_with_equal_labels_share_no_query(cli):
    def result(dataset):
        names = [f"{dataset} asks"], [f"{dataset} answers"] * 30
        return with_ranks([3], name="ours", tags={"dataset": dataset}, keep_top=2, item_names=names)

    examples = page([result("north"), result("south")]).split("data-query=")[1:]
    assert [set(re.findall(r"<p>(north|south) a", each)) for each in examples] == [{"north"}, {"south"}]


@pytest.mark.parametrize(
    ("tags", "labels"),
    [
        ([{"seed": 7}, {"seed": 0}], ["seed 7", "seed 0"]),
        ([{"trial": 0}, {"trial": 1}], ["trial 0", "trial 1"]),
        ([{"seed": 3, "trial": 5}, {"seed": 4, "trial": 5}], ["seed 3, trial 5", "seed 4, trial 5"]),
        ([{}, {}], ["trial 1", "trial 2"]),
    ],
)
def test_seeds_and_trials_go_by_their_tags(tags, labels, cli):
    text = page({"ours": [with_ranks([1, 2], tags=each) for each in tags]})
    assert re.findall(r"<li>ours, ([^:]*): <code>", text) == labels


def test_a_figure_of_examples_names_the_seed_that_it_shows():
    seeds = [with_ranks([2], name="ours", tags={"seed": seed}, keep_top=3) for seed in (5, 6)]
    assert "ours, seed 5" in [text.get_text() for text in rg.plot(seeds, "examples").texts]


@pytest.mark.parametrize("metric", ["hit@1", "hit@30", "precision@1", "map@1"])
def test_queries_that_tie_go_by_the_rank_of_their_match(metric, cli, rng):
    ranks = rng.permutation(np.arange(2, 31))
    shown = re.findall(r'data-query="(\d+)"', page(with_ranks(ranks, metric, keep_top=5)))
    assert ranks[list(map(int, shown))].tolist() == list(range(30, 22, -1))


def test_the_command_finds_the_hardest_among_many_that_tie(cli):
    distances = np.tile(np.arange(30), (200, 1))
    np.savez("b.npz", distances=distances, query_labels=[1] * 199 + [29], gallery_labels=np.arange(30))
    assert cli("retrieval", "b.npz", "-m", "hit@1", "--report", "r.html").code == 0
    assert re.findall(r'data-query="(\d+)"', Path("r.html").read_text(encoding="utf-8"))[0] == "199"


def test_without_rankings_other_metrics_decide_and_ties_are_counted(cli):
    table = page(with_ranks([2] * 14 + [9], ["hit@1", "hit@5"])).rpartition("Hardest queries")[2]
    assert re.findall(r"<tr><th>(\d+)</th>", table)[0] == "14"
    assert "5 more at 0.00" in table


def test_the_advice_on_an_x_axis_names_a_kind_that_takes_one():
    results = [with_ranks([2], name="ours", tags={"k": k}, curves="cmc") for k in (1, 2)]
    with pytest.raises(rg.InputError) as refusal:
        rg.plot(results, "cmc", x="k")
    (kind,) = re.findall(r"use '(\w+)'", str(refusal.value))
    assert rg.plot(results, kind, x="k").lines[0].get_xdata().tolist() == [1, 2]
