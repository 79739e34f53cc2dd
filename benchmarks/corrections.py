"""Corrections at test time, at COCO 5K's size."""

import tracemalloc
from functools import partial

import numpy as np

import rankgauge as rg
from benchmarks import harness, workloads
from tests.corrections import dense

# With each one's reference and its target, in products.
METHODS = {
    "NNN": (rg.NNN, dense.nnn, 4),
    "Query expansion": (rg.QueryExpansion, dense.query_expansion, 4),
    "QB-Norm": (rg.QBNorm, dense.qb_norm, 6),
    "Dual softmax": (rg.DualSoftmax, dense.dual_softmax, 6),
}


def image_to_text(correct, images, texts, image_of_text):
    return rg.evaluate(correct(rg.Cosine(images, texts)), rg.Captions(image_of_text, direction="i2t"))


def check_ranks(correct, reference):
    """At a size where the reference can hold the matrix."""
    images, texts, image_of_text = workloads.captioned(600)
    order = np.argsort(-reference(dense.unit(images), dense.unit(texts)), axis=1, kind="stable")
    ranks = np.argmax(image_of_text[order] == np.arange(len(images))[:, None], axis=1) + 1
    harness.check(image_to_text(correct, images, texts, image_of_text).per_query["i2t/mean_rank"], ranks)


def allocated_megabytes(run):
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def corrections():
    images, texts, image_of_text = workloads.captioned()
    for name, (correct, reference, target) in METHODS.items():
        check_ranks(correct, reference)
        run = partial(image_to_text, correct, images, texts, image_of_text)
        times = harness.best_times(run, lambda: images @ texts.T, repeats=2)
        yield harness.within(f"{name} at 5,000 × 25,000 × 512, one direction", *times, "one product", target)
        yield harness.under("The same: peak memory", allocated_megabytes(run), 300, "beyond the inputs")


def corrections_with_a_bank():
    images, texts, image_of_text = workloads.captioned(10_000)
    images, bank, texts, image_of_text = images[:5000], images[5000:], texts[:25_000], image_of_text[:25_000]
    for name in ("NNN", "QB-Norm"):
        correct, reference, target = METHODS[name]
        check_ranks(partial(correct, bank=bank[:600]), partial(reference, bank=dense.unit(bank[:600])))
        run = partial(image_to_text, partial(correct, bank=bank), images, texts, image_of_text)
        times = harness.best_times(run, lambda: images @ texts.T, repeats=2)
        yield harness.within(f"{name} at the same size, with a bank of 5,000", *times, "one product", target)


BENCHMARKS = [corrections, corrections_with_a_bank]
