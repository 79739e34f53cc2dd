"""Run the three tasks with an installed rankgauge, and check published figures where the data is at hand."""

import os
import subprocess
import sys
from pathlib import Path


def expect(text, *arguments):
    command = [Path(sys.executable).with_name("rankgauge"), *arguments]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    assert text in " ".join(printed.split()), printed
    print(f"rankgauge {arguments[0]}: {text}")


expect("t2i/hit@1", "demo")
if "RANKGAUGE_TEST_DATA" in os.environ:
    data = Path(os.environ["RANKGAUGE_TEST_DATA"])
    expect("map 17.80", "reid", data / "sketch_reid" / "pytorch_result.mat", "--preset", "market1501")
    files = {
        "query": "test_hash",
        "gallery": "database_hash",
        "query-labels": "test_label",
        "gallery-labels": "database_label",
    }
    flags = [f"--{flag}={data / 'csq_hmdb51' / name}.npy" for flag, name in files.items()]
    expect("map@70 57.67", "hashing", *flags, "--preset", "deephash", "-m", "map@70")
    features = data / "clip_coco500" / "features_clip.npy"
    expect("i2t/hit@1 55.20", "image-text", "--images", f"{features}:0", "--texts", f"{features}:1")
