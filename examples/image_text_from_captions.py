"""Recall@K both ways from a caption file in BLIP's layout, whose images have uneven numbers of captions."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

rng = np.random.default_rng(0)
counts = rng.integers(4, 7, 200)
records = [
    {"image": f"{image}.jpg", "caption": [f"Caption {number} of image {image}." for number in range(count)]}
    for image, count in enumerate(counts)
]
Path("captions.json").write_text(json.dumps(records))

# These stand for your model's output: a row per image and a row per caption, in the file's order.
images = rng.normal(size=(200, 64))
texts = np.repeat(images, counts, axis=0) + 3 * rng.normal(size=(counts.sum(), 64))
np.savez("features.npz", images=images, texts=texts)

command = ["image-text", "features.npz", "--captions", "captions.json", "--report", "report.html"]
subprocess.run([sys.executable, "-m", "rankgauge", *command], check=True)
