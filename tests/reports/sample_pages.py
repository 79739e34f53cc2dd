"""Results of each kind that the report must show. Each function writes its pictures to the working folder."""

from pathlib import Path

import numpy as np
from PIL import Image

import rankgauge as rg

SCRIPT = "<script>x</script>"
BROKEN, WRONG = 192, list(range(3, 60, 4))


def pictures(names, labels, size):
    for name, label in zip(names, np.asarray(labels).tolist(), strict=True):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", size, (label * 53 % 256, label * 101 % 256, label * 29 % 256)).save(name)
    return names


def people(rng, noise, wrong=(), cameras=3):
    """60 queries and 240 gallery items of 12 people. The `wrong` queries have the next person's id."""
    ids, seen_by = np.arange(300) % 12, np.arange(300) // 12 % cameras
    rows = 1.0 * np.eye(12, 32)[ids] + noise * rng.normal(size=(300, 32))
    given = ids.copy()
    given[list(wrong)] = (given[list(wrong)] + 1) % 12
    truth = rg.Identities(given[:60], given[60:], query_cameras=seen_by[:60], gallery_cameras=seen_by[60:])
    return rows, truth, ids


def one_model():
    rows, truth, ids = people(np.random.default_rng(0), 0.17, WRONG)
    rows[[84, 85]] = rows[[0, 1]]
    names = pictures(
        [f"bounding_box_test/{i:04}_c1s1_{n:06}_00.jpg" for n, i in enumerate(ids)], ids, (32, 64)
    )
    scores, sides = rg.Cosine(rows[:60], rows[60:]), (names[:60], names[60:])
    result = rg.evaluate(scores, truth, curves="cmc", name=SCRIPT, keep_top=10, item_names=sides)
    rg.audit(scores, truth, item_names=sides).add_to(result)
    return result


def two_models():
    """Item 0 is every query's match. For query q below 192 it falls from rank 1 to rank 2 + q % 28."""
    names = pictures([f"frames/q{n:03}.png" for n in range(220)], range(220), (64, 36))
    gallery = pictures([f"frames/g{n:03}.png" for n in range(30)], range(30), (64, 36))
    ranks = {"old": [1] * 210 + [4] * 10, "new": [2 + q % 28 for q in range(BROKEN)] + [1] * 28}
    return [
        rg.evaluate(
            rg.Distances([[rank - 0.5, *range(1, 30)] for rank in of_model]),
            rg.Pairs([[0]] * 220),
            ["map", "hit@1"],
            name=name,
            keep_top=10,
            item_names=(names, gallery),
        )
        for name, of_model in ranks.items()
    ]


def study():
    """Three methods, two data sets and four seeds. "ours" is far the best, and the others are alike."""
    rng, results = np.random.default_rng(0), []
    for method, noise in (
        ("baseline", 0.42),
        ("a_method_with_a_long_name_and_no_spaces", 0.42),
        ("ours", 0.25),
    ):
        for dataset, cameras in (("Market", 3), ("MSMT", 4)):
            for seed in range(4):
                rows, truth, _ = people(rng, noise, cameras=cameras)
                tags = {"dataset": dataset, "seed": seed}
                scores = rg.Cosine(rows[:60], rows[60:])
                results.append(rg.evaluate(scores, truth, curves="cmc", name=method, tags=tags))
    return results


def protocol():
    """PRCC has two splits, and here each has a copied query."""
    rng, ids = np.random.default_rng(0), np.arange(120) // 5 % 8
    names = [f"{camera}/{i:03}/cropped_rgb{n:03}.jpg" for camera in "ABC" for i in range(8) for n in range(5)]
    Path("paths.txt").write_text("\n".join(pictures(names, ids, (32, 64))))
    rows = np.eye(8, 32)[ids] + 0.25 * rng.normal(size=(120, 32))
    rows[[41, 85]] = rows[[2, 6]]
    scores, truth = rg.Cosine(rows), rg.protocol("prcc", "paths.txt", names=names)
    result = rg.evaluate(scores, truth, curves="cmc", name="ours", keep_top=10)
    rg.audit(scores, truth).add_to(result)
    return result


def named_documents():
    """A run, and the same queries ranked in two stages."""
    rng = np.random.default_rng(0)
    queries = [f"PLAIN-{n}" for n in range(40)]
    documents = [f"Cardiovascular_disease_in_{n}" if n % 7 else f"MED-{n}" for n in range(80)]
    judged = {query: {documents[n]: 2, documents[n + 40]: 1} for n, query in enumerate(queries)}
    truth = rg.Qrels(judged, query_names=queries, gallery_names=documents)
    first, second = (np.tile(np.eye(40), 2) + noise * rng.normal(size=(40, 80)) for noise in (0.6, 0.4))
    run = rg.Run.from_scores(rg.Similarities(first), 20, queries, documents)
    stages = rg.TwoStage(rg.Similarities(first), rg.Similarities(second), 5)
    metrics = ["ndcg@10", "mrr@10", "hit@1"]
    return [
        rg.evaluate(scores, truth, metrics, name=name, keep_top=10)
        for name, scores in (("BM25", run), ("reranked", stages))
    ]


def verification():
    rng, same = np.random.default_rng(0), np.arange(600) % 2
    return {
        name: rg.verification(rg.Similarities(same + noise * rng.normal(size=600)), same)
        for name, noise in (("ArcFace", 0.3), ("CosFace", 0.4))
    }


def hashing():
    """Wide tables, several panels, and bars by class."""
    rng, labels = np.random.default_rng(0), np.arange(200) % 8
    truth, results = rg.Labels(labels[:40], labels[40:]), []
    for name, noise in (("LSH", 2), ("ITQ", 1.5)):
        for bits in (16, 32):
            codes = rng.normal(size=(8, bits))[labels] + noise * rng.normal(size=(200, bits))
            scores = rg.Hamming(codes[:40], codes[40:])
            results.append(rg.evaluate(scores, truth, curves="pr_radius", name=name))
    return results


SAMPLES = [one_model, two_models, study, protocol, named_documents, verification, hashing]
