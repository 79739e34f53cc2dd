"""A real local cluster of two worker processes."""

import os
import signal

import numpy as np
import pytest

import rankgauge as rg
from tests.support import assert_same

pytestmark = pytest.mark.extras


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


@pytest.fixture
def people(rng):
    gallery = rng.normal(size=(400, 16)).astype(np.float32)[rng.integers(0, 400, 900)]
    ids = rng.integers(0, 30, 150), rng.integers(-1, 30, 900)
    return rng.normal(size=(150, 16)).astype(np.float32), gallery, ids


def in_shards(gallery, form):
    return (
        pytest.importorskip("dask.array").from_array(gallery, chunks=(250, 8))
        if form == "dask"
        else np.array_split(gallery, 3)
    )


@pytest.mark.parametrize("kind", [rg.Hamming, rg.Cosine, lambda *sides: rg.KReciprocal(rg.Euclidean(*sides))])
def test_blocks_on_workers(kind, client, people):
    query, gallery, ids = people
    for truth in (rg.Labels(*ids), rg.Captions(np.arange(900) % 150)):
        given = kind(query, gallery), truth
        assert rg.evaluate(*given, curves="pr_rank", client=client) == rg.evaluate(*given, curves="pr_rank")


@pytest.mark.parametrize("form", ["dask", "list"])
@pytest.mark.parametrize("convention", [None, "market1501", "cuhk03"])
@pytest.mark.parametrize("kind", [rg.Euclidean, rg.Hamming])
def test_a_sharded_gallery(form, convention, kind, client, people):
    query, gallery, ids = people
    expected = rg.evaluate(kind(query, gallery), rg.Identities(*ids), convention=convention)
    assert (
        rg.evaluate(
            kind(query, in_shards(gallery, form)), rg.Identities(*ids), convention=convention, client=client
        )
        == expected
    )


def test_a_dask_array_without_a_client_and_both_ways(client, people):
    query, gallery, _ = people
    truth, scores = rg.Captions(np.arange(900) % 150), rg.Cosine(query, in_shards(gallery, "dask"))
    expected = rg.evaluate(rg.Cosine(query, gallery), truth)
    assert_same(rg.evaluate(scores, truth), expected)
    assert_same(rg.evaluate(scores, truth, client=client), expected)


def test_a_bad_row_in_a_shard_is_named(client, people):
    query, gallery, ids = people
    gallery[700, 3] = np.nan
    with pytest.raises(rg.InputError, match="gallery row 700 holds NaN"):
        rg.evaluate(rg.Cosine(query, in_shards(gallery, "dask")), rg.Labels(*ids), client=client)


def test_the_command_line_with_several_files(client, people, cli):
    query, gallery, ids = people
    np.savez("bundle.npz", query=query, query_ids=ids[0], gallery_ids=ids[1])
    np.save("a.npy", gallery[:300])
    np.savez("b.npz", rest=gallery[300:], other=[1])
    run = cli(
        "reid",
        "bundle.npz",
        "--gallery",
        "a.npy",
        "--gallery",
        "b.npz:rest",
        "--json",
        "--scheduler",
        client.scheduler.address,
    )
    assert run.metrics == rg.evaluate(rg.Cosine(query, gallery), rg.Identities(*ids)).metrics


@pytest.mark.parametrize("form", ["whole", "dask", "list"])
def test_a_worker_killed_midway(form, client, people, monkeypatch):
    from rankgauge.evaluation.accumulator import Accumulator

    query, gallery, ids = people
    monkeypatch.setattr("rankgauge.placement.blocks.PRODUCT_ROWS", 2 if form == "whole" else 10)
    expected = rg.evaluate(rg.Cosine(query, gallery), rg.Identities(*ids))
    client.wait_for_workers(2)
    victims, enter = list(client.run(os.getpid).values())[:1], Accumulator.add

    def enter_then_kill(*arguments):
        enter(*arguments)
        while victims:
            os.kill(victims.pop(), signal.SIGKILL)

    monkeypatch.setattr(Accumulator, "add", enter_then_kill)
    scores = rg.Cosine(query, gallery if form == "whole" else in_shards(gallery, form))
    assert rg.evaluate(scores, rg.Identities(*ids), client=client) == expected
    assert not victims


@pytest.mark.parametrize("form", ["whole", "list"])
def test_top_k_confusion_and_explain(form, client, people):
    query, gallery, ids = people
    scores, truth = (
        rg.Cosine(query, gallery if form == "whole" else in_shards(gallery, form)),
        rg.Identities(*ids),
    )
    np.testing.assert_equal(rg.top_k(scores, 5, truth=truth, client=client), rg.top_k(scores, 5, truth=truth))
    np.testing.assert_equal(rg.confusion(scores, truth, 0.2, client=client), rg.confusion(scores, truth, 0.2))
    assert str(rg.explain(scores, truth, "map", client=client)) == str(rg.explain(scores, truth, "map"))
