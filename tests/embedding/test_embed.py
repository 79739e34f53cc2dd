import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from rankgauge.features.embed import Encoder
from rankgauge.io.pictures import open_picture

FLAGS = ["embed", "--captions", "captions.json", "--image-root", "images", "--batch-size", "2"]


@pytest.fixture
def photos(cli, rng):
    Path("images").mkdir()
    records = []
    for number, mode in enumerate(["RGB", "L", "CMYK", "RGBA", "P", "RGB", "RGB"]):
        name = f"{number}.{'jpg' if mode == 'CMYK' else 'png'}"
        Image.fromarray(rng.integers(0, 256, (20, 30, 3), np.uint8)).convert(mode).save(Path("images") / name)
        records.append(
            {
                "image": f"val/{name}",
                "caption": ["a " * (number + 1), "b " * (40 if number == 3 else 2) + "a " * number],
            }
        )
    Path("captions.json").write_text(json.dumps(records))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A tiny CLIP with random weights, in a local folder."""
    transformers, folder = (
        pytest.importorskip("transformers"),
        tmp_path_factory.mktemp("models") / "tiny-clip",
    )
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = sizes | {"vocab_size": 4, "max_position_embeddings": 16, "bos_token_id": 0, "eos_token_id": 3}
    config = transformers.CLIPConfig(
        text_config=text, vision_config=sizes | {"image_size": 16, "patch_size": 8}
    )
    transformers.CLIPModel(config).save_pretrained(folder)
    tokenizer = transformers.CLIPTokenizer(
        {"<|startoftext|>": 0, "a</w>": 1, "b</w>": 2, "<|endoftext|>": 3}, []
    )
    images = transformers.CLIPImageProcessor(size={"shortest_edge": 16}, crop_size=16)
    transformers.CLIPProcessor(images, tokenizer).save_pretrained(folder)
    return folder


@pytest.fixture
def torch_without_float64():
    """As on Apple's GPUs, no tensor can be float64."""
    torch = pytest.importorskip("torch")

    class NoFloat64(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            outcome = function(*args, **kwargs or {})
            if isinstance(outcome, torch.Tensor) and outcome.dtype == torch.float64:
                raise TypeError("This device has no float64.")
            return outcome

    with NoFloat64():
        yield


def test_pictures_are_upright_and_keep_their_greys(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (30, 20)).save(tmp_path / "turned.jpg", exif=exif)
    Image.fromarray(np.full((2, 2), 128 * 257, np.uint16)).save(tmp_path / "deep.png")
    assert open_picture(tmp_path / "turned.jpg").size == (20, 30)
    assert open_picture(tmp_path / "deep.png").getpixel((0, 0)) == (128, 128, 128)


def test_missing_images_are_all_named_before_the_model_loads(cli, photos):
    for name in ("1.png", "5.png"):
        (Path("images") / name).unlink()
    message = cli(*FLAGS, "--model", "never-loaded", "-o", "f.npz").refusal
    assert all(part in message for part in ("2 of 7", "1.png", "5.png"))


def test_without_the_extra(cli, photos, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "pip install 'rankgauge[embed]'" in cli(*FLAGS, "-o", "f.npz").refusal


@pytest.mark.extras
def test_the_bundle_feeds_image_text(cli, photos, model):
    assert "1 of 14 captions were truncated" in cli(*FLAGS, "--model", model, "-o", "f.npz").err
    assert json.loads(cli("image-text", "f.npz", "--json", "--report", "r.html").out)["name"] == "tiny-clip"
    page = Path("r.html").read_text(encoding="utf-8")
    assert "data:image/jpeg" in page
    assert re.search(r">[ab]( [ab])+<", page)  # Which captions are shown depends on the random weights.


@pytest.mark.extras
def test_an_unreadable_image_is_named(cli, photos, model):
    Path("images/4.png").write_bytes(Path("images/4.png").read_bytes()[:90])
    assert "4.png" in cli(*FLAGS, "--model", model, "-o", "f.npz").refusal
    assert not Path("f.npz").exists()


KILLED_HALFWAY = """
import os, signal, sys
from rankgauge.cli import main
from rankgauge.features.embed import Encoder
encode = Encoder.images
def images(self, paths):
    return os.kill(os.getpid(), signal.SIGKILL) if paths[0].stem == "4" else encode(self, paths)
Encoder.images = images
main(sys.argv[1:])
"""


@pytest.mark.extras
def test_a_killed_run_resumes_to_the_same_features(cli, photos, model):
    flags = [*FLAGS, "--model", str(model), "-o"]
    assert (
        subprocess.run([sys.executable, "-c", KILLED_HALFWAY, *flags, "resumed.npz"]).returncode
        == -signal.SIGKILL
    )
    assert not Path("resumed.npz").exists()
    assert "Resumed after 4 images" in cli(*flags, "resumed.npz").err
    cli(*flags, "unbroken.npz")
    np.testing.assert_equal(dict(np.load("resumed.npz")), dict(np.load("unbroken.npz")))
    assert not list(Path().glob("*.partial"))


@pytest.mark.extras
@pytest.mark.parametrize(("revision", "resumes"), [("a" * 40, True), ("b" * 40, False)])
def test_a_run_resumes_only_with_the_same_hub_revision(revision, resumes, cli, photos, model, monkeypatch):
    repository = Path("hub/models--lab--tiny-clip").resolve()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(repository.parent))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)

    def embed_at(commit):
        shutil.copytree(model, repository / "snapshots" / commit, dirs_exist_ok=True)
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs" / "main").write_text(commit)
        return cli(*FLAGS, "--model", "lab/tiny-clip", "-o", "f.npz")

    Path("images/4.png").write_bytes(b"")
    assert "4.png" in embed_at("a" * 40).refusal
    shutil.copy("images/0.png", "images/4.png")
    run = embed_at(revision)
    assert (run.code, "Resumed" in run.err) == (0, resumes)


@pytest.mark.extras
@pytest.mark.parametrize(
    ("settings", "lowered"), [({"do_lower_case": True}, True), ({}, True), ({"do_lower_case": False}, False)]
)
def test_siglip_2_reads_lower_case(settings, lowered, tmp_path):
    """As published, it is a SigLIP model with Gemma's tokenizer, which ignores `do_lower_case`."""
    transformers = pytest.importorskip("transformers")
    transformers.set_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    tokens = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", "a", "A"]
    config = transformers.SiglipConfig(
        text_config=sizes | {"vocab_size": len(tokens), "max_position_embeddings": 8},
        vision_config=sizes | {"image_size": 16, "patch_size": 8},
    )
    transformers.SiglipModel(config).save_pretrained(tmp_path)
    tokenizer = transformers.GemmaTokenizer({token: n for n, token in enumerate(tokens)}, [], **settings)
    transformers.SiglipProcessor(transformers.SiglipImageProcessor(), tokenizer).save_pretrained(tmp_path)
    lower, upper = Encoder(str(tmp_path), "cpu").texts(["a", "A"])
    assert np.allclose(lower, upper, atol=1e-5) == lowered


@pytest.mark.extras
def test_a_device_without_float64(cli, photos, model, torch_without_float64):
    assert cli(*FLAGS, "--model", model, "--device", "cpu", "-o", "f.npz").code == 0


@pytest.mark.extras
def test_siglip_on_real_photographs(cli, data):
    pytest.importorskip("transformers")
    run = cli(
        "embed",
        "--captions",
        data / "photos" / "captions.json",
        "--image-root",
        data / "photos",
        "-o",
        "f.npz",
    )
    assert run.code == 0, run.err
    found = cli("image-text", "f.npz", "--json").metrics
    for way, queries, expected in (("i2t", 50, [0.96, 1, 1]), ("t2i", 250, [0.9, 0.996, 1])):
        assert [found[f"{way}/hit@{k}"] for k in (1, 5, 10)] == pytest.approx(expected, abs=1.001 / queries)
