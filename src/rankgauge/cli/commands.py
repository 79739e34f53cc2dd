"""Every command and its flags. The work lives in modules that load only when a command runs."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from rankgauge.cli.options import Computed, Evaluation, Reading, Rules, Shared, flag
from rankgauge.version import __version__

app = App(
    name="rankgauge",
    help="Exact, fast evaluation of hash codes, re-identification and image–text retrieval.",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=(), show_default=False),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)

_FORMS = "FILE, FILE:key or FILE:0"
Bundle = Annotated[str | None, flag("One file that holds the arrays under usual names. Flags override it.")]
Query = Annotated[str | None, flag(f"A row per query: {_FORMS}.")]
Gallery = Annotated[
    list[str] | None, flag("A row per gallery item. Repeat it for a gallery in several files.")
]
LabelFile = Annotated[str | None, flag("A class per item, or multi-hot rows.")]
Names = Annotated[str | None, flag("A list of image names, or a folder of images.")]
Measure = Annotated[
    Literal["cosine", "dot", "euclidean"] | None,
    flag("By default cosine, or euclidean under --preset torchreid."),
]
Split = Annotated[str, flag("The part of a Karpathy caption file to use. By default, test.")]
ResultFiles = Annotated[Path, flag("Results saved with -o.")]
_COMPUTED, _EVALUATION, _RULES, _READING = Computed(), Evaluation(), Rules(), Reading()


@app.command(sort_key=1)
def hashing(
    bundle: Bundle = None,
    /,
    *,
    query: Query = None,
    gallery: Gallery = None,
    query_labels: LabelFile = None,
    gallery_labels: LabelFile = None,
    packed_bits: Annotated[int | None, flag("The code length, if codes are packed into bytes.")] = None,
    threshold: Annotated[float, flag("A bit is 1 above this. By default 0; use 0.5 for sigmoids.")] = 0,
    query_names: Names = None,
    gallery_names: Names = None,
    computed: Computed = _COMPUTED,
    evaluation: Evaluation = _EVALUATION,
    rules: Rules = _RULES,
    reading: Reading = _READING,
) -> None:
    """Evaluate hash codes: mAP@K, and PR curves by Hamming radius and by rank.

    Example: rankgauge hashing codes.mat --query-labels test.txt --gallery-labels database.txt -m map@1000
    """
    from rankgauge.cli import tasks
    from rankgauge.cli.evaluating import run

    files = {
        "query": query,
        "gallery": gallery,
        "query_labels": query_labels,
        "gallery_labels": gallery_labels,
    }
    files |= {"query_names": query_names, "gallery_names": gallery_names}
    shared = Shared(computed, evaluation, rules, reading)
    run(bundle, files, shared, lambda inputs: tasks.hashing(inputs, packed_bits, threshold))


@app.command(sort_key=2)
def reid(
    bundle: Bundle = None,
    /,
    *,
    query: Query = None,
    gallery: Gallery = None,
    query_ids: Annotated[str | None, flag("An identity per query.")] = None,
    gallery_ids: Annotated[str | None, flag("An identity per gallery item.")] = None,
    query_cameras: Annotated[str | None, flag("A camera per query.")] = None,
    gallery_cameras: Annotated[str | None, flag("A camera per gallery item.")] = None,
    query_clothes: Annotated[str | None, flag("An outfit per query, for the clothes rules.")] = None,
    gallery_clothes: Annotated[str | None, flag("An outfit per gallery item.")] = None,
    query_names: Annotated[
        str | None, flag("Image names or their folder; they give ids and cameras.")
    ] = None,
    gallery_names: Annotated[str | None, flag("The same for the gallery.")] = None,
    rule: Annotated[
        str | None,
        flag("What to ignore: market (default), separate_cameras, sysu, clothes_changing, same_clothes."),
    ] = None,
    junk_id: Annotated[
        str, flag("The id of gallery items to ignore. By default -1; none for no junk.")
    ] = "-1",
    measure: Measure = None,
    rerank: Annotated[bool, flag("Re-rank by k-reciprocal neighbours, after dropping junk items.")] = False,
    k1: Annotated[int | None, flag("The re-ranking's neighbourhood size. By default 20.")] = None,
    k2: Annotated[int | None, flag("How many neighbours' sets it averages. By default 6.")] = None,
    blend: Annotated[float | None, flag("The weight of the original distance. By default 0.3.")] = None,
    computed: Computed = _COMPUTED,
    evaluation: Evaluation = _EVALUATION,
    rules: Rules = _RULES,
    reading: Reading = _READING,
) -> None:
    """Evaluate re-identification: CMC, mAP and mINP.

    Example: rankgauge reid pytorch_result.mat --preset market1501
    """
    from rankgauge.cli import tasks
    from rankgauge.cli.evaluating import run

    files = {"query": query, "gallery": gallery, "query_ids": query_ids, "gallery_ids": gallery_ids}
    files |= {"query_cameras": query_cameras, "gallery_cameras": gallery_cameras}
    files |= {"query_clothes": query_clothes, "gallery_clothes": gallery_clothes}
    files |= {"query_names": query_names, "gallery_names": gallery_names}
    reranking = {
        name: value for name, value in {"k1": k1, "k2": k2, "blend": blend}.items() if value is not None
    }
    shared = Shared(computed, evaluation, rules, reading)
    run(bundle, files, shared, lambda inputs: tasks.reid(inputs, measure, rule, junk_id, rerank, reranking))


@app.command(sort_key=3)
def image_text(
    bundle: Bundle = None,
    /,
    *,
    images: Annotated[str | None, flag(f"A row per image: {_FORMS}.")] = None,
    texts: Annotated[str | None, flag("A row per caption.")] = None,
    captions: Annotated[
        str | None, flag("A caption file, or one image index per text.", "--captions", "--image-of-text")
    ] = None,
    captions_per_image: Annotated[int | None, flag("Each image has this many consecutive captions.")] = None,
    split: Split = "test",
    direction: Annotated[Literal["both", "i2t", "t2i"], flag("By default, both.")] = "both",
    folds: Annotated[int, flag("Average over this many equal parts of the images; 5 for COCO 1K.")] = 1,
    measure: Measure = None,
    computed: Computed = _COMPUTED,
    evaluation: Evaluation = _EVALUATION,
    rules: Rules = _RULES,
    reading: Reading = _READING,
) -> None:
    """Evaluate image–text retrieval: Recall@K both ways.

    Example: rankgauge image-text --images images.npy --texts texts.npy --captions flickr30k_test.json
    """
    from rankgauge.cli.captioned import image_text
    from rankgauge.cli.evaluating import run

    files = {"images": images, "texts": texts, "image_of_text": captions}
    shared = Shared(computed, evaluation, rules, reading)
    run(
        bundle,
        files,
        shared,
        lambda inputs: image_text(inputs, measure, captions_per_image, split, direction, folds),
    )


@app.command(sort_key=4)
def retrieval(
    bundle: Bundle = None,
    /,
    *,
    query: Query = None,
    gallery: Gallery = None,
    query_labels: LabelFile = None,
    gallery_labels: LabelFile = None,
    measure: Measure = None,
    query_names: Names = None,
    gallery_names: Names = None,
    computed: Computed = _COMPUTED,
    evaluation: Evaluation = _EVALUATION,
    rules: Rules = _RULES,
    reading: Reading = _READING,
) -> None:
    """Evaluate embeddings against labels. Without a gallery, each item queries the others.

    Example: rankgauge retrieval --query embeddings.npy --query-labels labels.txt -m map@r -m hit@1
    """
    from rankgauge.cli import tasks
    from rankgauge.cli.evaluating import run

    files = {
        "query": query,
        "gallery": gallery,
        "query_labels": query_labels,
        "gallery_labels": gallery_labels,
    }
    files |= {"query_names": query_names, "gallery_names": gallery_names}
    run(
        bundle,
        files,
        Shared(computed, evaluation, rules, reading),
        lambda inputs: tasks.retrieval(inputs, measure),
    )


@app.command(sort_key=5)
def compare(
    *results: ResultFiles,
    metric: Annotated[list[str] | None, flag("A metric to show. Repeatable.", "--metric", "-m")] = None,
    baseline: Annotated[
        str | None, flag("The method that others are tested against. By default, the first.")
    ] = None,
    trials: Annotated[bool, flag("Results of one name are trials of that method.")] = False,
    resamples: Annotated[int, flag("By default 10,000.")] = 10_000,
    seed: Annotated[int, flag("For the resampling. By default 0.")] = 0,
    output: Annotated[Path | None, flag("Also write a .tex, .md or .csv table.", "--output", "-o")] = None,
) -> None:
    """Put saved results in one table, with intervals and p-values.

    Example: rankgauge compare lsh.json itq.json -m map -o table.tex
    """
    from rankgauge.cli import publishing

    publishing.compare_files(results, metric, baseline, trials, resamples, seed, output)


@app.command(sort_key=6)
def plot(
    *results: ResultFiles,
    kind: Annotated[str, flag("pr_radius, pr_rank, precision_at_k, recall_at_k, cmc, bits or per_class.")],
    output: Annotated[Path, flag("A .pdf, .svg or .png file.", "--output", "-o")],
    metric: Annotated[str | None, flag("The metric that bits and per_class show.", "--metric", "-m")] = None,
    direction: Annotated[Literal["i2t", "t2i"] | None, flag("By default, a panel for each.")] = None,
) -> None:
    """Draw saved results, with a panel for each code length.

    Example: rankgauge plot lsh16.json lsh32.json itq16.json itq32.json --kind pr_radius -o pr.pdf
    """
    from rankgauge.cli import publishing

    publishing.plot_files(results, kind, metric, direction, output)


@app.command(sort_key=7)
def report(*results: ResultFiles, output: Annotated[Path, flag("The HTML file.", "--output", "-o")]) -> None:
    """Write one self-contained HTML page about saved results.

    Example: rankgauge report lsh.json itq.json -o report.html
    """
    from rankgauge.cli import publishing

    publishing.report_files(results, output)


@app.command(sort_key=8)
def inspect(
    file: Annotated[str, flag("Any file that rankgauge reads.")],
    /,
    *,
    split: Split = "test",
    reading: Reading = _READING,
) -> None:
    """Show what a file holds, and the command that would evaluate it.

    Example: rankgauge inspect features.mat
    """
    from rankgauge.cli.inspecting import inspect_file

    inspect_file(file, split, reading)


@app.command(sort_key=9)
def embed(
    *,
    captions: Annotated[Path, flag("A caption file that names its images.")],
    image_root: Annotated[Path, flag("The folder that those names start from.")],
    output: Annotated[Path, flag("The .npz bundle to write.", "--output", "-o")],
    model: Annotated[str, flag("A CLIP or SigLIP model's hub name or folder.", show_default=True)] = (
        "google/siglip-base-patch16-224"
    ),
    split: Split = "test",
    batch_size: Annotated[int, flag("By default 16.")] = 16,
    device: Annotated[str, flag("A PyTorch device, such as cuda. By default, cpu.")] = "cpu",
    encoding: Annotated[str, flag("The caption file's encoding.")] = "utf-8",
    progress: Annotated[
        bool | None, flag("Force the progress bar on or off.", negative="--no-progress")
    ] = None,
) -> None:
    """Embed images and captions for image-text. An interrupted run resumes.

    Example: rankgauge embed --captions flickr30k_test.json --image-root images/ -o features.npz
    """
    from rankgauge.cli.captioned import embed_files

    embed_files(captions, encoding, split, image_root, model, output, batch_size, device, progress)


@app.command(sort_key=10)
def demo(
    *,
    output: Annotated[Path, flag("The folder for its plots and report.", "--output", "-o")] = Path(
        "rankgauge-demo"
    ),
) -> None:
    """Run the three tasks on handwritten digits, offline.

    Example: rankgauge demo -o demo/
    """
    from rankgauge.cli.publishing import show_demo

    show_demo(output)
