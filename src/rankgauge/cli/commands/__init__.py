"""The list of commands. To add one, write a function in this package and give it a row in `COMMANDS`.

So that --help is quick, the modules here import what does the work, and so NumPy, only when a command runs.
"""

from cyclopts import App, Group, Parameter

from rankgauge.version import __version__

# By the command's name: the module of its function, what it does, and the arguments of an example.
COMMANDS = {
    "hashing": (
        "evaluation_commands",
        "Evaluate hash codes: mAP@K, and PR curves by Hamming radius and by rank.",
        "codes.mat --query-labels test.txt --gallery-labels database.txt -m map@1000",
    ),
    "reid": (
        "evaluation_commands",
        "Evaluate re-identification: CMC, mAP and mINP.",
        "pytorch_result.mat --preset market1501 --rerank",
    ),
    "image-text": (
        "evaluation_commands",
        "Evaluate image–text retrieval: Recall@K both ways.",
        "--images images.npy --texts texts.npy --captions flickr30k_test.json",
    ),
    "retrieval": (
        "evaluation_commands",
        "Evaluate embeddings or a run against labels, qrels or positions.",
        "--query embeddings.npy --query-labels labels.txt -m map@r -m hit@1",
    ),
    "protocol": (
        "evaluation_commands",
        "Evaluate under a benchmark's official protocol, from the data set's files.",
        "sysu-mm01 --annotations SYSU-MM01/ --features features.npy --names paths.txt",
    ),
    "verification": (
        "evaluation_commands",
        "Evaluate listed pairs, as in face and speaker verification: EER, ROC and TAR@FAR.",
        "--similarities scores.txt --matches labels.txt -m tar@far=1e-3",
    ),
    "compare": (
        "compare_command",
        "Put saved results, or folders of them, in one table with intervals and p-values.",
        "results/ --columns dataset,bits --style paper -o table.tex",
    ),
    "diff": (
        "diff_command",
        "Show what changed between two models, overall and in each camera and group.",
        "old.json new.json -m map --max-drop 1",
    ),
    "plot": (
        "plot_command",
        "Draw saved results, with one mean line and a band for each method's seeds.",
        "results/ --kind pr_radius --panels dataset,direction --where bits=64 -o pr.pdf",
    ),
    "report": (
        "report_command",
        "Write one self-contained HTML page about saved results.",
        "lsh.json itq.json -o report.html",
    ),
    "inspect": (
        "inspect_command",
        "Show what a file holds, and the command that would evaluate it.",
        "features.mat",
    ),
    "embed": (
        "embed_command",
        "Embed images and captions for image-text. An interrupted run resumes.",
        "--captions flickr30k_test.json --image-root images/ -o features.npz",
    ),
    "demo": (
        "demo_command",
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

for place, (name, (module, summary, example)) in enumerate(COMMANDS.items()):
    text = f"{summary}\n\nExample: rankgauge {name} {example}"
    function = f"{__name__}.{module}:{name.replace('-', '_')}"
    # Cyclopts 4.0 would spend the top of the first screen on a panel for --help and --version.
    app.command(function, name=name, help=text, sort_key=place, group_commands=Group("Help", show=False))


def flags_of(command: str) -> set[str]:
    arguments = app[command].assemble_argument_collection(default_parameter=app.default_parameter)
    return {
        name for argument in arguments if argument.show and not argument.children for name in argument.names
    }


# Why a command lacks a flag that the other evaluating commands all have.
_WHY_NOT = {
    "hashing": "is for embeddings, but hashing ranks codes by their Hamming distance",
    "verification": "is about queries and their rankings, which listed pairs lack",
}


def about_misplaced_flag(command: str, flag: str) -> str | None:
    """The message for a flag that only other commands take. None if no command takes it."""
    takers = [other for other in COMMANDS if flag in flags_of(other)]
    if not takers:
        return None
    problem = f"is not a flag of {command}"
    if {"reid", "image-text", "retrieval", "protocol"} <= set(takers):
        problem = _WHY_NOT.get(command, problem)
    return f"{flag} {problem}. These commands take it: {', '.join(takers)}."
