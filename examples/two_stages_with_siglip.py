"""Two stages with a real model: SigLIP's pooled vectors choose a shortlist, and its patch tokens order it.

It needs the `embed` extra, and downloads the model (0.8 GB) once. SigLIP has no matching head, so the second
stage only stands in for one: it shows the calls, and is not a better method.
"""

from itertools import product

import torch
from PIL import Image, ImageDraw
from torch.nn.functional import normalize
from transformers import AutoModel, AutoProcessor

import rankgauge as rg

MODEL = "google/siglip-base-patch16-224"
SHORTLIST = 3
PATCHES_KEPT = 49  # A quarter of an image's 14 x 14 patches.
CORNERS = {"circle": 100, "square": 4, "triangle": 3}


def draw(colour: str, shape: str) -> Image.Image:
    picture = Image.new("RGB", (224, 224), "white")
    ImageDraw.Draw(picture).regular_polygon((112, 112, 70), CORNERS[shape], fill=colour)
    return picture


subjects = list(product(["red", "blue"], CORNERS))
pictures = [draw(colour, shape) for colour, shape in subjects]
captions = [f"a {colour} {shape} on a white background" for colour, shape in subjects]

torch.set_grad_enabled(False)
model, processor = AutoModel.from_pretrained(MODEL).eval(), AutoProcessor.from_pretrained(MODEL)
# SigLIP reads a caption's last position, so it needs the full padding that it was trained with.
inputs = processor(images=pictures, text=captions, padding="max_length", return_tensors="pt")
outputs = model(**inputs)
images, texts = outputs.image_embeds, outputs.text_embeds
patch_tokens = outputs.vision_model_output.last_hidden_state

# The pooling head takes any set of tokens to the captions' space, and so a single patch too.
pool = model.vision_model.head
patch_vectors = torch.stack([normalize(pool(tokens[:, None]), dim=-1) for tokens in patch_tokens])


def look_again(rows, columns):
    """For each pair, pool only the patches that are most like the caption, and compare that with it."""
    likeness = torch.einsum("npd,nd->np", patch_vectors[rows], texts[columns])
    chosen = likeness.topk(PATCHES_KEPT).indices
    pooled = pool(patch_tokens[rows].take_along_dim(chosen[..., None], dim=1))
    return torch.cosine_similarity(pooled, texts[columns])


first = rg.Cosine(images, texts)
second = rg.Computed(look_again, (len(pictures), len(captions)), batch_size=16)
truth, metrics = rg.Captions(), ["hit@1", "mrr"]
one_stage = rg.evaluate(first, truth, metrics, name="One stage")
two_stages = rg.evaluate(rg.TwoStage(first, second, k=SHORTLIST), truth, metrics, name="Two stages")
print(two_stages, rg.compare([one_stage, two_stages]), sep="\n\n")
