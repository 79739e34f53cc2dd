"""Benchmarks by name, on generated data of the real sizes. Each timing includes reading the annotations."""

import json
import pickle
import random
import tempfile
from pathlib import Path

import numpy as np

import rankgauge as rg
from benchmarks import harness, workloads
from benchmarks.harness import best_times, within


def unit(rows):
    rows = np.asarray(rows, float)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def sysu_inputs(folder):
    """Features and names of 3,803 infrared and 6,775 visible images, the latter in 301 folders."""
    query, gallery = workloads.people(3803, 6775, 2048, identities=96, noise=2.2)
    # 56 people are seen by both indoor cameras, and all but three by both of the others.
    cameras = [[1, 2, 4, 5]] * 56 + [[4, 5]] * 37 + [[4]] * 3
    seen_by = [(3, 6)[row % 2] for row in range(3803)]
    seen_by += [cameras[own][row % len(cameras[own])] for row, own in enumerate(gallery.ids)]
    ids = np.concatenate([query.ids, gallery.ids]) + 1
    names = [f"cam{seen_by[row]}/{own:04}/{row:05}.jpg" for row, own in enumerate(ids)]
    (folder / "exp").mkdir()
    (folder / "exp" / "test_id.txt").write_text(",".join(map(str, range(1, 97))))
    return np.vstack([query.features, gallery.features]), names, ids, np.array(seen_by)


def sysu_reference(features, ids, cameras, rows):
    """These queries' AP in `all`, as the mean over the ten draws."""
    folders = [np.flatnonzero((ids == own) & (cameras == c)) for own in range(1, 97) for c in (1, 2, 4, 5)]
    values = []
    for generator in map(random.Random, range(10)):
        drawn = np.array([generator.choice(images.tolist()) for images in folders if len(images)])
        distances = -unit(features[rows]) @ unit(features[drawn]).T
        ignored = (cameras[rows, None] == 3) & (cameras[drawn] == 2)
        relevant = ids[rows, None] == ids[drawn]
        values.append(
            [harness.average_precision(distances[n], relevant[n], None, ignored[n]) for n in range(len(rows))]
        )
    return np.mean(values, axis=0)


def sysu_mm01():
    with tempfile.TemporaryDirectory() as folder:
        features, names, ids, cameras = sysu_inputs(Path(folder))

        def run():
            return rg.evaluate(rg.Cosine(features), rg.protocol("sysu-mm01", folder, names=names))

        sample, queries = harness.sample_of(3803), np.argsort(names[:3803])
        harness.check(
            run().per_query["all/map"][sample], sysu_reference(features, ids, cameras, queries[sample])
        )
        times = best_times(run, lambda: features[:3803] @ features[3803:].T)
    yield within("`sysu-mm01`: 3,803 × 6,775 × 2,048, 20 galleries", *times, "one product", 1.2)


def eccv_inputs(folder):
    """Features, and the truths by name. An id is a row, and the extended truths have the real sizes."""
    images, texts, image_of_text = workloads.captioned()
    rng, truths = np.random.default_rng(0), {}
    # The further positives are look-alikes, as the real ones are.
    likeness = unit(images).astype(np.float32) @ unit(images).astype(np.float32).T
    alike = np.argsort(-likeness, axis=1)[:, :9]
    for name, image_queries, text_queries, more_texts, more_images in (
        ("original", 5000, 25_000, 0, 0),
        ("cxc", 5000, 24_972, 2.1, 0.42),
        ("eccv", 1261, 1332, 12.9, 7.5),
    ):
        truths[f"{name}_image_to_caption"] = {
            image: [
                *range(5 * image, 5 * image + 5),
                *rng.choice(
                    (5 * alike[image, 1:, None] + np.arange(5)).ravel(), int(more_texts + rng.random()), False
                ).tolist(),
            ]
            for image in rng.permutation(5000)[:image_queries].tolist()
        }
        truths[f"{name}_caption_to_image"] = {
            text: alike[image_of_text[text], : 1 + int(more_images + rng.random())].tolist()
            for text in rng.permutation(25_000)[:text_queries].tolist()
        }
    for name, positives in truths.items():
        (folder / f"{name}.json").write_text(json.dumps(positives))
    np.save(folder / "coco_test_ids.npy", np.arange(25_000))
    return images, texts, truths


def eccv_caption():
    with tempfile.TemporaryDirectory() as folder:
        images, texts, truths = eccv_inputs(Path(folder))

        def run():
            return rg.evaluate(rg.Cosine(images, texts), rg.protocol("eccv-caption", folder))

        result, sides = run(), (unit(images), unit(texts))
        for direction, name, (asking, gallery) in (
            ("i2t", "eccv_image_to_caption", sides),
            ("t2i", "eccv_caption_to_image", sides[::-1]),
        ):
            sample, expected = harness.sample_of(len(truths[name])), []
            for query in np.array(sorted(truths[name]))[sample]:
                positives = truths[name][query]
                top = np.argsort(-(gallery @ asking[query]))[: len(positives)]
                expected.append(np.isin(top, positives).mean())
            harness.check(result.per_query[f"eccv/{direction}/r_precision"][sample], expected)
        times = best_times(run, lambda: images @ texts.T)
    yield within("`eccv-caption`: 5,000 × 25,000 × 512, four settings both ways", *times, "one product", 2)


def landmark_inputs(folder, distractors=1_001_001, width=2048):
    """Oxford's sizes. The distractors are written in parts, so that they never are in memory."""
    query, gallery = workloads.people(70, 4993, width, identities=26, noise=2)
    kinds = np.random.default_rng(0).choice(["easy", "hard", "junk"], 4993)
    truth = [
        {
            kind: np.flatnonzero((gallery.ids == own) & (kinds == kind)).tolist()
            for kind in set(kinds.tolist())
        }
        for own in query.ids
    ]
    names = {"qimlist": [f"q{row}" for row in range(70)], "imlist": [f"d{row}" for row in range(4993)]}
    (folder / "gnd_roxford5k.pkl").write_bytes(pickle.dumps({**names, "gnd": truth}))
    np.savez(folder / "features.npz", query=query.features, gallery=gallery.features)
    mapped = np.lib.format.open_memmap(folder / "distractors.npy", "w+", np.float32, (distractors, width))
    for seed, start in enumerate(range(0, distractors, 20_000), 1):
        part = mapped[start : start + 20_000]
        part[:] = workloads.people(1, len(part), width, identities=2000, noise=2, seed=seed)[1].features
    mapped.flush()
    return truth


def landmark_run(folder):
    features = np.load(folder / "features.npz")
    gallery = [features["gallery"], np.load(folder / "distractors.npy", mmap_mode="r")]
    return rg.evaluate(rg.Dot(features["query"], gallery), rg.protocol("revisitop", folder))


def landmark_memory(folder):
    return harness.peak_megabytes(lambda: landmark_run(folder))


def revisitop():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        truth, rows = landmark_inputs(folder), harness.sample_of(70, 4)
        features, mapped = (
            np.load(folder / "features.npz"),
            np.load(folder / "distractors.npy", mmap_mode="r"),
        )
        queries, expected = features["query"][rows].astype(float), []
        parts = [features["gallery"], *np.array_split(mapped, 100)]
        for row, scores in zip(rows, np.hstack([queries @ part.T for part in parts]), strict=True):
            order = np.argsort(-scores, kind="stable")
            order = order[~np.isin(order, truth[row]["junk"])]
            ranks = np.flatnonzero(np.isin(order, truth[row]["easy"] + truth[row]["hard"]))
            hits = np.arange(len(ranks))
            before = np.where(ranks > 0, hits / np.maximum(ranks, 1), 1)
            expected.append(np.mean(before + (hits + 1) / (ranks + 1)) / 2)
        harness.check(landmark_run(folder).per_query["medium/map"][rows], expected)
        megabytes = harness.in_new_process(landmark_memory, folder)
    yield harness.under(
        "`revisitop` with 1,001,001 mapped distractors × 2,048", megabytes, 500, "beyond the map"
    )


BENCHMARKS = [sysu_mm01, eccv_caption, revisitop]
