"""The plain row and the re-ranked row of a re-identification table."""

import numpy as np

import rankgauge as rg

rng = np.random.default_rng(0)
ids, cameras = rng.integers(0, 150, 3300), rng.integers(1, 7, 3300)
features = rng.normal(size=(150, 128))[ids] + 1.8 * rng.normal(size=(3300, 128))
ids[-200:] = -1  # detections that show nobody

query = np.arange(300)
gallery = 300 + np.flatnonzero(ids[300:] != -1)  # Junk would change the neighbourhoods.
scores = rg.Cosine(features[query], features[gallery])
truth = rg.Identities(
    ids[query], ids[gallery], query_cameras=cameras[query], gallery_cameras=cameras[gallery]
)

results = {
    "Cosine": rg.evaluate(scores, truth, curves=["cmc@20"]),
    "Re-ranked": rg.evaluate(rg.KReciprocal(scores), truth, curves=["cmc@20"]),
}
print(rg.compare(results, ["map", "hit@1"]))
rg.plot(results, "cmc").figure.savefig("cmc.pdf")
