"""Counting on a PyTorch device, as `make gpu` runs it. The device is the one argument.

The peers are rankgauge on the CPU, and a plain PyTorch script that sorts on the same device.
"""

import sys
from functools import partial

import numpy as np

import rankgauge as rg
from benchmarks import embeddings, hashing, workloads
from benchmarks.__main__ import describe_machine
from benchmarks.harness import best_times

_VALUES_AT_ONCE = 1 << 27  # for the script, whose sort then takes a few GB


def cosine_batches(query, gallery):
    query, gallery = (side / side.norm(dim=1, keepdim=True) for side in (query, gallery))
    for batch in query.split(max(1, _VALUES_AT_ONCE // len(gallery))):
        yield batch @ gallery.T


def maxsim_batches(query, gallery):
    import torch  # `make bench` imports every module here, and needs no PyTorch.

    for batch in query.split(16):
        parts = gallery.split(max(1, _VALUES_AT_ONCE // (16 * query.shape[1] * gallery.shape[1])))
        yield torch.cat([torch.einsum("qid,gjd->qgij", batch, part).amax(3).sum(2) for part in parts], dim=1)


def map_by_sorting(batches, ids, cameras=None):
    """The usual script: sort a batch of queries' similarities, and add up the precision at each match."""
    total, counted, start = 0, 0, 0
    for similarities in batches:
        rows, order = slice(start, start + len(similarities)), similarities.argsort(dim=1, descending=True)
        same = ids[1][order] == ids[0][rows, None]
        kept = same.new_ones(same.shape)
        if cameras is not None:
            kept = ~(same & (cameras[1][order] == cameras[0][rows, None]))
        hits = same & kept
        precisions = hits.cumsum(1) / kept.cumsum(1).clamp(min=1)
        total += ((precisions * hits).sum(1) / hits.sum(1).clamp(min=1)).sum()
        counted, start = counted + hits.any(1).sum(), rows.stop
    return float(total / counted)


def reid(queries, gallery, width, identities, distractors=0):
    """The distractors show other people."""
    people = identities * (gallery + distractors) // gallery
    query, found = workloads.people(queries * people // identities, gallery + distractors, width, people)
    asked = np.flatnonzero(query.ids < identities)[:queries]
    ids, cameras = (query.ids[asked], found.ids), (query.cameras[asked], found.cameras)
    truth = embeddings.identities(ids, cameras)
    return rg.Cosine, (query.features[asked], found.features), truth, "map", (cosine_batches, ids, cameras)


def pages(queries, query_tokens, gallery, gallery_tokens, width=128):
    """Each query is a noisy copy of some tokens of one page."""
    rng, ids = np.random.default_rng(0), (np.arange(queries) % gallery, np.arange(gallery))
    tokens = rng.standard_normal((gallery, gallery_tokens, width), np.float32)
    query = tokens[ids[0], :query_tokens] + 4 * rng.standard_normal(
        (queries, query_tokens, width), np.float32
    )
    return rg.MaxSim, (query, tokens), rg.Labels(*ids), "map", (maxsim_batches, ids)


def captions():
    images, texts, owner = workloads.captioned()
    return rg.Cosine, (images, texts), rg.Captions(owner), None, None


def codes():
    query, gallery, *labels = hashing.random_inputs(64, 21)
    return rg.Hamming, (query, gallery), rg.Labels(*labels), "map@5000", None


CASES = {
    "Re-ID, 3,368 × 15,913 × 2,048": partial(reid, 3368, 15_913, 2048, 750),
    "Re-ID at MSMT17's size, 11,659 × 82,161 × 2,048": partial(reid, 11_659, 82_161, 2048, 3060),
    "Re-ID with a million distractors, about 3,368 × 1,015,913 × 512": partial(
        reid, 3368, 15_913, 512, 750, 10**6
    ),
    "MaxSim, 200 × 24 tokens against 2,500 × 1,030": partial(pages, 200, 24, 2500, 1030),
    "Image–text both ways, 5,000 × 25,000 × 512": captions,
    "map@5000 of 2,100 × 193,734 codes": codes,
}


def device_megabytes(device, run):
    """The peak beyond what the device held before. Only CUDA reports it."""
    import torch

    if device.type != "cuda":
        return ""
    torch.cuda.reset_peak_memory_stats(device)
    before = torch.cuda.memory_allocated(device)
    run()
    return f"{(torch.cuda.max_memory_allocated(device) - before) / 1e6:.0f} MB"


def checked_runs(device, kind, arrays, truth, metrics, script):
    """On the CPU, from host arrays, from tensors on the device, and last the script, if there is one."""
    import torch

    def put(sides):
        return [torch.from_numpy(side).to(device) for side in sides]

    tensors = put(arrays)
    runs = [
        lambda: rg.evaluate(kind(*arrays), truth, metrics),
        lambda: rg.evaluate(kind(*arrays), truth, metrics, device=device),
        lambda: rg.evaluate(kind(*tensors), truth, metrics, device=device),
    ]
    assert (expected := runs[0]()) == runs[1]() == runs[2]()
    if script is not None:
        batches, labels = script[0], [put(sides) for sides in script[1:]]
        runs.append(lambda: map_by_sorting(batches(*tensors), *labels))
        assert abs(runs[3]() - expected["map"]) < 1e-4  # The script ranks and sums in float32.
    return runs


def row(device, work, case):
    runs = checked_runs(device, *case)
    on_cpu, from_host, from_tensors, *script = best_times(*runs, repeats=2)
    cells = [f"{on_cpu / from_host:.2f} ×", f"{on_cpu / from_tensors:.2f} ×"]
    cells += [f"{script[0] / from_tensors:.2f} ×" if script else "", device_megabytes(device, runs[2])]
    return f"| {work} | {' | '.join(cells)} |"


if __name__ == "__main__":
    from rankgauge.placement.torch_device import find_device, torch

    device = find_device(sys.argv[1])
    print(
        describe_machine(),
        f"Device: {torch.cuda.get_device_name(device) if device.type == 'cuda' else device}",
        "",
        "| Work | Speed from host arrays, against the CPU | From tensors on the device, against the CPU "
        "| The same, against the script (target > 1 ×) | Memory beyond the inputs (target < 4,000 MB) |",
        "|---|---|---|---|---|",
        sep="\n",
    )
    for work, make in CASES.items():
        print(row(device, work, make()), flush=True)
