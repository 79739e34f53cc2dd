"""Stands in for training: draws toy people, and saves the features that some made-up methods give them."""

import itertools
from pathlib import Path

import numpy as np
from matplotlib.image import imsave

PEOPLE = {"Campus": 150, "Station": 200}
NOISE = {"Campus": 0.95, "Station": 1.15}
LIGHT = (1.0, 0.9, 0.75, 0.5)  # of each camera. The darker it is, the worse are its features.
SEEDS, WIDTH = (1, 2, 3), 32


def draw(path, clothes, light, rng):
    """A head, a shirt and two legs."""
    image, left = np.full((48, 24, 3), rng.uniform(0.75, 0.9)), rng.integers(4, 9)
    image[3:11, left + 3 : left + 9] = 0.8, 0.6, 0.5
    image[11:28, left : left + 12] = clothes[:3]
    image[28:46, left + 1 : left + 5] = image[28:46, left + 7 : left + 11] = clothes[3:]
    path.parent.mkdir(parents=True, exist_ok=True)
    imsave(path, image * light)


class DataSet:
    """Each camera sees each person once in the gallery, and two of them once more as a query."""

    def __init__(self, name, rng):
        self.name, count = name, PEOPLE[name]
        gallery = list(itertools.product(range(count), range(len(LIGHT))))
        queries = sorted(
            (person, camera) for person in range(count) for camera in rng.permutation(len(LIGHT))[:2]
        )
        self.queries = len(queries)
        self.people, self.cameras = np.array(queries + gallery).T
        clothes = rng.random((count, 6))
        self.looks = np.c_[6 * (clothes - 0.5), 0.8 * rng.normal(size=(count, WIDTH - 6))][self.people]
        self.cast = 0.45 * rng.normal(size=(len(LIGHT), WIDTH))[self.cameras]  # what a camera adds to all
        self.pose = (
            NOISE[name] * rng.normal(size=self.looks.shape) / np.take(LIGHT, self.cameras)[:, None] ** 0.55
        )

        # Named as in Market-1501. The features' rows are in the order of these names.
        for side, items in (("query", queries), ("gallery", gallery)):
            for person, camera in items:
                file = f"{person + 1:04}_c{camera + 1}s1_{rng.integers(10**6):06}_00.png"
                draw(Path("data", name, side, file), clothes[person], LIGHT[camera], rng)

    def save(self, path, seed, cast=1.0, pose=1.0):
        """A model that keeps this much of the cameras' casts and of the poses."""
        luck = 0.25 * np.random.default_rng(seed).normal(size=self.looks.shape)
        features = (self.looks + cast * self.cast + 0.75 * pose * self.pose + luck).astype(np.float32)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, query_f=features[: self.queries], gallery_f=features[self.queries :])


rng = np.random.default_rng(0)
for data in [DataSet(name, rng) for name in PEOPLE]:
    for seed in SEEDS:
        for method, cast, pose in (("Baseline", 1, 1), ("Triplet", 0.95, 0.97), ("Ours", 0.75, 0.88)):
            data.save(f"runs/main/{data.name}/{method}_{seed}.npz", seed, cast, pose)
        for norm, parts in itertools.product((0, 1), repeat=2):
            path = f"runs/ablation/{data.name}/norm{norm}_parts{parts}_{seed}.npz"
            data.save(path, seed, 0.75 if norm else 1, 0.88 if parts else 1)
        for weight, pose in {"0": 1, "1e-3": 0.98, "1e-2": 0.93, "0.1": 0.88, "1": 0.91, "10": 1.05}.items():
            data.save(f"runs/sweep/{data.name}/{weight}_{seed}.npz", seed, 0.75, pose)
