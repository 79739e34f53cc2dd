"""A Transformers dual encoder, such as CLIP or SigLIP, with its own preprocessing."""

from pathlib import Path
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array
from rankgauge.errors import InputError, import_extra
from rankgauge.io.pictures import open_picture


class Encoder:
    def __init__(self, model: str, device: str) -> None:
        self._torch = import_extra("torch", "embed", "rankgauge embed")
        transformers = import_extra("transformers", "embed", "rankgauge embed")
        from rankgauge.placement.torch_device import find_device

        self._device = find_device(device)
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self._model, loading = transformers.AutoModel.from_pretrained(
                model, dtype="float32", output_loading_info=True
            )
            if not hasattr(self._model, "get_image_features") or not hasattr(
                self._model, "get_text_features"
            ):
                raise ValueError(f"{type(self._model).__name__} is not a dual encoder such as CLIP or SigLIP")
            if loading["missing_keys"]:  # They would be filled with random numbers.
                raise ValueError(f"it lacks {len(loading['missing_keys'])} of its weights")
            self._processor = transformers.AutoProcessor.from_pretrained(model)
            config_file = Path(transformers.utils.cached_file(model, "config.json"))
        except Exception as error:  # The hub, the disk and each weight format fail in their own ways.
            reason = " ".join(str(error).split())[:300].rstrip(".")
            raise InputError(f"Cannot load the model {model!r}: {reason}.") from error
        self._model.to(self._device).eval()
        positions = self._model.config.text_config.max_position_embeddings
        self.most_tokens = int(min(positions, self._processor.tokenizer.model_max_length))
        # The hub's cache keeps each revision in a folder named after its commit.
        self.revision = config_file.parent.name
        # SigLIP 2 was trained on lower case, and its tokenizer's settings say so, but it keeps capitals.
        is_siglip = self._model.config.model_type.startswith("siglip")
        self.lower_case = bool(self._processor.tokenizer.init_kwargs.get("do_lower_case", is_siglip))

    def _as_trained(self, captions: list[str]) -> list[str]:
        return [caption.lower() for caption in captions] if self.lower_case else captions

    def _features(self, encode: Any, inputs: Any) -> Array:
        with self._torch.inference_mode():
            return as_array(encode(**inputs.to(self._device)).pooler_output, "features").astype(np.float32)

    def images(self, paths: list[Path]) -> Array:
        pictures = [open_picture(path) for path in paths]
        inputs = self._processor.image_processor(pictures, return_tensors="pt")
        return self._features(self._model.get_image_features, inputs)

    def texts(self, captions: list[str]) -> Array:
        # SigLIP reads its last position, so it needs the full length it was trained on. CLIP ignores padding.
        options = {"padding": "max_length", "truncation": True, "max_length": self.most_tokens}
        return self._features(
            self._model.get_text_features,
            self._processor(text=self._as_trained(captions), return_tensors="pt", **options),
        )

    def truncated(self, captions: list[str]) -> int:
        tokens = self._processor.tokenizer(self._as_trained(captions), truncation=False, padding=False)[
            "input_ids"
        ]
        return sum(len(own) > self.most_tokens for own in tokens)
