"""The report of a large study against that of a small one, with curves, pictures and audits."""

import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import rankgauge as rg
from benchmarks import harness

QUERIES, ITEMS, PEOPLE, SEEDS = 100, 500, 50, 4
NOISE = {"base": 0.5, "other": 0.45, "ours": 0.3}


def write_pictures(folder, rng):
    """Blurred noise, which takes as many bytes in a JPEG as a photograph does."""
    names = [str(folder / f"{number:04}.jpg") for number in range(ITEMS)]
    for name in names:
        coarse = Image.fromarray(rng.integers(0, 256, (40, 20, 3), np.uint8))
        coarse.resize((128, 256), Image.Resampling.BICUBIC).save(name)
    return names[:QUERIES], names[QUERIES:]


def results_on(dataset, names, rng):
    ids, cameras = np.arange(ITEMS) % PEOPLE, rng.integers(0, 4, ITEMS)
    truth = rg.Identities(
        ids[:QUERIES], ids[QUERIES:], query_cameras=cameras[:QUERIES], gallery_cameras=cameras[QUERIES:]
    )
    for method, noise in NOISE.items():
        for seed in range(SEEDS):
            rows = np.eye(PEOPLE)[ids] + noise * rng.standard_normal((ITEMS, PEOPLE)) / 1.5
            scores, tags = rg.Cosine(rows[:QUERIES], rows[QUERIES:]), {"dataset": dataset, "seed": seed}
            result = rg.evaluate(
                scores, truth, curves="cmc", name=method, tags=tags, keep_top=10, item_names=names
            )
            if not seed:
                rg.audit(scores, truth, item_names=names).add_to(result)
            yield result


def seconds_for(results, path):
    """CPU time, since the report uses one core and a single run of the large one must do."""
    start = time.process_time()
    rg.report(results, path)
    return time.process_time() - start


def report():
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        names, page = write_pictures(Path(name), rng), Path(name, "report.html")
        results = [result for number in range(20) for result in results_on(f"set {number}", names, rng)]
        small = min(seconds_for(results[:24], page) for _ in range(2))
        large = seconds_for(results, page)
        text = page.read_text(encoding="utf-8")
        assert "ours is best in 20 of 20 comparisons" in text
        assert text.count("Results: set ") == text.count("characteristic</figcaption>") == 20
        work = "The report of 240 results: 3 methods, 20 data sets, 4 seeds"
        yield harness.within(work, large, small, "the CPU time for 24", 13)
        megabytes = page.stat().st_size / 1e6
        yield harness.Row("Its file, with pictures", f"{megabytes:.1f} MB", "< 10 MB", megabytes < 10)


BENCHMARKS = [report]
