"""VehicleID: one drawn image of each vehicle forms the gallery, and all the others query it."""

import random

import numpy as np

from rankgauge.arrays import as_array
from rankgauge.protocols.annotations import Annotations
from rankgauge.protocols.benchmark import TRIALS, Benchmark, Places, count_warnings, one_list
from rankgauge.truth.base import Split
from rankgauge.truth.identities import Identities


def vehicleid(source: Annotations) -> Benchmark:
    path, names, vehicles = source.file(), [], []
    images_of: dict[int, list[int]] = {}
    for image, line in enumerate(source.lines(path)):
        fields = line.split()
        if len(fields) != 2 or not fields[1].isdecimal():
            raise source.foreign(f"{line[:60]!r} is not an image and a vehicle, such as '0012345 871'")
        names.append(fields[0])
        vehicles.append(int(fields[1]))
        images_of.setdefault(vehicles[-1], []).append(image)
    each, ids = np.arange(len(Places(names, path))), as_array(vehicles, str(path))
    if len(images_of) == len(names):
        raise source.foreign("no vehicle has a second image, so there are no queries")
    splits = []
    for trial in range(TRIALS):
        gallery = np.array(list(map(random.Random(trial).choice, images_of.values())))
        queries = np.setdiff1d(each, gallery)
        truth = Identities(ids[queries], ids[gallery], junk_id=None)
        splits.append(Split(truth, trial=trial, queries=queries, gallery=gallery, positions=queries))
    counts = {"vehicles": len(images_of), "images": len(names)}
    return Benchmark(
        *one_list(names, "images", each, each),
        splits,
        f"the mean of {TRIALS} galleries with one drawn image per vehicle, seeded from 0",
        warnings=count_warnings("VehicleID", counts, (800, 6493), (1600, 13_377), (2400, 19_777)),
    )
