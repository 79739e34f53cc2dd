"""Judgments and runs by name, against pytrec_eval; and what names cost beside positions."""

import tempfile
from pathlib import Path

import numpy as np

import rankgauge as rg
from benchmarks import harness
from benchmarks.harness import best_times, within

TOPICS = 7000
THEIR_NAMES = {
    "ndcg@10": "ndcg_cut_10",
    "map": "map",
    "mrr": "recip_rank",
    "recall@100": "recall_100",
    "hit@1": "success_1",
}


def judged_run(topics, depth=1000):
    """Scores are multiples of 1/64, so that float32 holds them and some tie."""
    rng, qrels, run = np.random.default_rng(0), {}, {}
    for topic in map(str, range(topics)):
        documents = [f"D{number}" for number in rng.choice(8_800_000, depth + 5, replace=False).tolist()]
        scores = np.sort(np.round(rng.gamma(2, 4, depth) * 64) / 64)[::-1]
        run[topic] = dict(zip(documents, scores.tolist(), strict=False))
        judged = np.r_[rng.geometric(0.01, 20) % depth, depth : depth + 5]
        qrels[topic] = {documents[place]: int(rng.integers(4)) for place in judged}
    return qrels, run


def ours(qrels, run):
    return rg.evaluate(rg.Run(run), rg.Qrels(qrels), list(THEIR_NAMES), convention="trec")


def theirs(qrels, run):
    import pytrec_eval

    return pytrec_eval.RelevanceEvaluator(qrels, set(THEIR_NAMES.values())).evaluate(run)


def check(result, expected):
    assert result.tie_range.keys() == THEIR_NAMES.keys()
    for metric, name in THEIR_NAMES.items():
        harness.check(result.per_query[metric], [expected[topic][name] for topic in sorted(expected)])


def run_as_dicts():
    given = judged_run(TOPICS)
    check(ours(*given), theirs(*given))
    times = best_times(lambda: ours(*given), lambda: theirs(*given), repeats=2)
    yield within("A run of 7,000 × 1,000 as dicts, with tie ranges", *times, "pytrec_eval", 1)


def write_trec(folder, topics):
    qrels, run = judged_run(topics)
    paths = folder / f"qrels{topics}.txt", folder / f"run{topics}.txt"
    with paths[0].open("w") as judged, paths[1].open("w") as ranked:
        for topic in qrels:
            judged.writelines(f"{topic} 0 {name} {grade}\n" for name, grade in qrels[topic].items())
            listed = enumerate(run[topic].items(), 1)
            ranked.writelines(f"{topic} Q0 {name} {rank} {score} run\n" for rank, (name, score) in listed)
    return paths


def run_as_text():
    import pytrec_eval

    def peer(qrels, run):
        with qrels.open() as judged, run.open() as ranked:
            return theirs(pytrec_eval.parse_qrel(judged), pytrec_eval.parse_run(ranked))

    with tempfile.TemporaryDirectory() as folder:
        short, usual = write_trec(Path(folder), TOPICS // 10), write_trec(Path(folder), TOPICS)
        check(ours(*short), peer(*short))
        whole, peers, tenth = best_times(
            lambda: ours(*usual), lambda: peer(*usual), lambda: ours(*short), repeats=2
        )
    yield within("The same from TREC text, with reading", whole, peers, "pytrec_eval", 1.2)
    yield within("The same, against a tenth of the lines", whole, tenth, "700,000 lines", 13)


def named_rows(folder):
    """Both ways to evaluate the same rows."""
    queries, gallery = np.load(folder / "queries.npy"), np.load(folder / "gallery.npy", mmap_mode="r")
    relevant = np.arange(len(queries))[:, None] * 997 + [0, 1]
    query_names = [f"q{row:04}" for row in range(len(queries))]
    gallery_names = [
        f"doc-{number}" for number in np.random.default_rng(1).permutation(len(gallery)).tolist()
    ]
    qrels = {
        query: [gallery_names[item] for item in items]
        for query, items in zip(query_names, relevant, strict=True)
    }
    asked = {"metrics": list(THEIR_NAMES), "convention": rg.Qrels.convention}

    def by_name():
        truth = rg.Qrels(qrels, query_names=query_names, gallery_names=gallery_names)
        return rg.evaluate(rg.Cosine(queries, gallery), truth, **asked)

    return by_name, lambda: rg.evaluate(rg.Cosine(queries, gallery), rg.Pairs(relevant), **asked)


def named_memory(folder):
    return harness.peak_megabytes(named_rows(folder)[0])


def named_gallery():
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        folder, gallery = Path(name), rng.standard_normal((1_000_000, 256), np.float32)
        np.save(folder / "gallery.npy", gallery)
        np.save(
            folder / "queries.npy", gallery[::997][:1000] + 3 * rng.standard_normal((1000, 256), np.float32)
        )
        del gallery
        by_name, by_position = named_rows(folder)
        harness.check(by_name().per_query["ndcg@10"], by_position().per_query["ndcg@10"])
        times = best_times(by_name, by_position, repeats=2)
        megabytes = harness.in_new_process(named_memory, folder)
    yield within("1,000 named queries × a million named, mapped rows of 256", *times, "by position", 1.2)
    yield harness.under("The same", megabytes, 600)


BENCHMARKS = [run_as_dicts, run_as_text, named_gallery]
