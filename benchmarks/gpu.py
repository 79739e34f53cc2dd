"""Counting on a PyTorch device against the CPU, as `make gpu` runs it. The device is the one argument."""

import sys

import rankgauge as rg
from benchmarks import embeddings, hashing, workloads
from benchmarks.__main__ import describe_machine
from benchmarks.harness import best_times


def cases():
    features, ids, cameras = embeddings.learned_people()
    yield "Re-ID, 3,368 × 15,913 × 2,048", rg.Cosine, features, embeddings.identities(ids, cameras), None
    images, texts, owner = workloads.captioned()
    yield "Image–text both ways, 5,000 × 25,000 × 512", rg.Cosine, (images, texts), rg.Captions(owner), None
    query, gallery, *labels = hashing.random_inputs(64, 21)
    yield "map@5000 of 2,100 × 193,734 codes", rg.Hamming, (query, gallery), rg.Labels(*labels), "map@5000"


def row(device, work, kind, arrays, truth, metrics):
    import torch  # `make bench` imports every module here, and needs no PyTorch.

    tensors = [torch.from_numpy(side).to(device) for side in arrays]
    runs = [
        lambda: rg.evaluate(kind(*arrays), truth, metrics),
        lambda: rg.evaluate(kind(*arrays), truth, metrics, device=device),
        lambda: rg.evaluate(kind(*tensors), truth, metrics, device=device),
    ]
    assert runs[0]() == runs[1]() == runs[2]()
    on_cpu, *times = best_times(*runs, repeats=2)
    return f"| {work} | {' | '.join(f'{on_cpu / time:.2f} ×' for time in times)} |"


if __name__ == "__main__":
    from rankgauge.placement.torch_device import find_device, torch

    device = find_device(sys.argv[1])
    print(
        describe_machine(),
        f"Device: {torch.cuda.get_device_name(device) if device.type == 'cuda' else device}",
        sep="\n",
    )
    print("\n| Speed against the CPU | From host arrays | From tensors on the device |\n|---|---|---|")
    for case in cases():
        print(row(device, *case), flush=True)
