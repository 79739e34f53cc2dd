"""The list of commands. To add one, give it a module here and a row in `COMMANDS`.

So that --help is quick, a command's module is imported only when it is named, and that module imports what
does the work only when it runs.
"""

from cyclopts import App, Parameter

from rankgauge.version import __version__

# By the name of its module and its function: what a command does, and the arguments of an example.
COMMANDS = {
    "hashing": (
        "Evaluate hash codes: mAP@K, and PR curves by Hamming radius and by rank.",
        "codes.mat --query-labels test.txt --gallery-labels database.txt -m map@1000",
    ),
    "reid": (
        "Evaluate re-identification: CMC, mAP and mINP.",
        "pytorch_result.mat --preset market1501",
    ),
    "image_text": (
        "Evaluate image–text retrieval: Recall@K both ways.",
        "--images images.npy --texts texts.npy --captions flickr30k_test.json",
    ),
    "retrieval": (
        "Evaluate embeddings against labels. Without a gallery, each item queries the others.",
        "--query embeddings.npy --query-labels labels.txt -m map@r -m hit@1",
    ),
    "protocol": (
        "Evaluate under a benchmark's official protocol, from the data set's own files.",
        "sysu-mm01 --annotations SYSU-MM01/ --features features.npy --names paths.txt",
    ),
    "verification": (
        "Evaluate listed pairs, as in face and speaker verification: EER, ROC and TAR@FAR.",
        "--similarities scores.txt --matches labels.txt -m tar@far=1e-3",
    ),
    "compare": (
        "Put saved results, or folders of them, in one table with intervals and p-values.",
        "results/ --columns dataset,bits --style paper -o table.tex",
    ),
    "diff": (
        "Show what changed between two models, overall and in each camera and group.",
        "old.json new.json -m map --max-drop 1",
    ),
    "plot": (
        "Draw saved results, with one mean line and a band for each method's seeds.",
        "results/ --kind pr_radius --panels dataset,direction --where bits=64 -o pr.pdf",
    ),
    "report": (
        "Write one self-contained HTML page about saved results.",
        "lsh.json itq.json -o report.html",
    ),
    "inspect": (
        "Show what a file holds, and the command that would evaluate it.",
        "features.mat",
    ),
    "embed": (
        "Embed images and captions for image-text. An interrupted run resumes.",
        "--captions flickr30k_test.json --image-root images/ -o features.npz",
    ),
    "demo": (
        "Run the three tasks and an audit on handwritten digits, offline.",
        "-o demo/",
    ),
}

app = App(
    name="rankgauge",
    help=(
        "Exact, fast evaluation of hash codes, re-identification and image–text retrieval.\n\n"
        "New here? `rankgauge demo` runs an example, and `rankgauge inspect FILE` prints the command that "
        "evaluates your file."
    ),
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=(), show_default=False),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)

for place, (module, (summary, example)) in enumerate(COMMANDS.items()):
    name = module.replace("_", "-")
    text = f"{summary}\n\nExample: rankgauge {name} {example}"
    app.command(f"{__name__}.{module}:{module}", name=name, help=text, sort_key=place)
