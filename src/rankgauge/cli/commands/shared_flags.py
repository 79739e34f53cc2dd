"""The flags that several commands share.

An evaluating command gets all its flags in one dataclass, which extends those here. A new flag is one field.
If its type is `File` or `Files`, it may hold a pattern, and a warning says when it goes unused.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar, get_args

from cyclopts import Group, Parameter

from rankgauge.convention import PRESETS, RULES
from rankgauge.errors import InputError

if TYPE_CHECKING:
    from rankgauge.files.reading import ReadOptions

# The panels of --help, in order. The first two must fit on one screen, with the example above them.
INPUTS = Group("Inputs", sort_key=0)
MOST_USED = Group("Most used", sort_key=1)
MORE_INPUTS = Group("More inputs", sort_key=2)
MORE = Group("More options", sort_key=3)
POOLING = Group("Pooling frames or queries", sort_key=4)
_CORRECTIONS = Group("Corrections at test time", sort_key=5)
STAGES = Group("Two stages, and many vectors per item", sort_key=6)
_CONVENTION = Group("Convention", sort_key=7)
READING = Group("Reading files", sort_key=8)
_RUNNING = Group("Running", sort_key=9)

# A shell turns --gallery part*.npy into one flag and several files.
ONE_FILE_EACH = (
    "A flag takes one file. For a gallery in several files, repeat --gallery. To evaluate many files, give "
    "a quoted pattern such as 'runs/{method}_{seed}.npz', rather than *."
)
# These change how a result is computed or shown, but not what is saved. Any other flag makes it outdated.
LEAVE_RESULT_ALONE = (
    *("explain", "claimed", "json", "output", "force", "report", "save_run", "depth"),
    *("threads", "device", "scheduler", "progress"),
)


def flag(group: Group, text: str, *names: str, **more: Any) -> Parameter:
    return Parameter(name=names or None, help=text, group=group, **more)


def spelt(name: str, value: object = None) -> str:
    """A field's flag as it is typed: --index-column, or --no-index-column for the value False."""
    return ("--no-" if value is False else "--") + name.replace("_", "-")


def assignments(flag: str, given: list[str] | None, example: str) -> dict[str, str]:
    """Repeated NAME=VALUE flags, as a dict."""
    found: dict[str, str] = {}
    for text in given or []:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value or found.setdefault(name, value) != value:
            raise InputError(
                f"{flag} takes each name once with its value, as in {flag} {example}, not {text!r}."
            )
    return found


_NAMES_FILES = object()
File = Annotated[str | None, _NAMES_FILES]
Files = Annotated[list[str] | None, _NAMES_FILES]
MeasureName = Literal["cosine", "dot", "euclidean", "hamming"]
RankingMeasureName = Literal[MeasureName, "maxsim"]

EncodingFlag = Annotated[str, flag(READING, "The encoding of text files. By default, utf-8.")]
SplitFlag = Annotated[
    str | None, flag(MORE, "The caption file's split to use. For a Karpathy file, test by default.")
]
ProgressFlag = Annotated[
    bool | None, flag(_RUNNING, "Force the progress bar on or off.", negative="--no-progress")
]
JsonFlag = Annotated[bool, flag(MORE, "Print one JSON object.")]
Flags = TypeVar("Flags", bound="EvaluationFlags")


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ReadingFlags:
    allow_pickle: Annotated[bool, flag(READING, "Load pickled objects, which can run code.")] = False
    encoding: EncodingFlag = "utf-8"
    header: Annotated[
        bool | None,
        flag(
            READING, "Whether a table's first row is a header, where that is unclear.", negative="--no-header"
        ),
    ] = None
    index_column: Annotated[
        bool | None,
        flag(
            READING, "Whether a first column that counts the rows is an index.", negative="--no-index-column"
        ),
    ] = None

    def given(self) -> dict[str, Any]:
        """The flags that differ from their defaults."""
        defaults = {field.name: field.default for field in fields(self)}
        return {name: value for name, value in vars(self).items() if value != defaults[name]}

    def read_options(self) -> "ReadOptions":
        from rankgauge.files.reading import ReadOptions

        return ReadOptions(self.allow_pickle, self.encoding, self.header, self.index_column)


@dataclass(frozen=True, kw_only=True)
class EvaluationFlags(ReadingFlags):
    """What every evaluating command takes."""

    bundle: Annotated[File, Parameter(parse=False)] = None  # It is given without a flag.
    distances: Annotated[File, flag(MORE_INPUTS, "A queries × gallery matrix, in place of the features.")] = (
        None
    )
    similarities: Annotated[File, flag(MORE_INPUTS, "The same, where more is closer.")] = None

    metric: Annotated[
        list[str] | None, flag(MOST_USED, "A metric such as map@1000. Repeatable.", "--metric", "-m")
    ] = None
    output: Annotated[
        Path | None,
        flag(MOST_USED, "Save the result as JSON; with a pattern, in a folder.", "--output", "-o"),
    ] = None
    report: Annotated[Path | None, flag(MOST_USED, "Write an HTML report.")] = None

    curve: Annotated[
        list[str] | None, flag(MORE, "A curve such as pr_radius, pr_rank, cmc or cmc@K. Repeatable.")
    ] = None
    confusion: Annotated[
        list[float] | None, flag(MORE, "Count TP, FP, FN and TN at this threshold. Repeatable.")
    ] = None
    name: Annotated[str | None, flag(MORE, "The method's name. By default, the input file's.")] = None
    tag: Annotated[
        list[str] | None, flag(MORE, "What tells this run from others, as dataset=COCO. Repeatable.")
    ] = None
    json: JsonFlag = False

    packed_bits: Annotated[
        int | None, flag(READING, "The code length, if hash codes are packed into bytes.")
    ] = None
    threshold: Annotated[
        float, flag(READING, "A hash code's bit is 1 above this. By default 0; use 0.5 for sigmoids.")
    ] = 0
    transpose: Annotated[
        bool, flag(READING, "A square matrix or features are saved the other way round.")
    ] = False
    index_base: Annotated[int, flag(READING, "What files of indices count from: 0 or 1.")] = 0

    force: Annotated[
        bool,
        flag(
            _RUNNING,
            "In a study, where an input is a pattern such as 'runs/{method}_{seed}.npz': also evaluate the "
            "runs that are up to date.",
        ),
    ] = False
    threads: Annotated[int | None, flag(_RUNNING, "By default, as many as the process may use.")] = None
    device: Annotated[str | None, flag(_RUNNING, "A PyTorch device to count on, such as cuda.")] = None
    scheduler: Annotated[str | None, flag(_RUNNING, "The address of a Dask scheduler to count on.")] = None
    progress: ProgressFlag = None

    @property
    def ranking(self) -> "RankingFlags":
        """The flags about rankings. For a command that lacks them, their defaults."""
        return self if isinstance(self, RankingFlags) else RankingFlags()

    def metric_names(self) -> list[str]:
        return [name for listed in self.metric or [] for name in listed.split(",")]

    def files(self) -> dict[str, list[str]]:
        """Each FILE or FILE:key that was given, by its flag's name. The bundle is among them."""
        names = [field.name for field in fields(self) if _NAMES_FILES in get_args(field.type)]
        given = {name: value for name in names if (value := getattr(self, name))}
        return {name: [value] if isinstance(value, str) else value for name, value in given.items()}

    def group_files(self) -> dict[str, str]:
        return assignments("--group", self.ranking.group, "site=sites.txt")

    def with_files(self: Flags, change: Callable[[str], str]) -> Flags:
        """A copy with each FILE or FILE:key changed, those of --group and the folder of --image-root too."""
        changes: dict[str, Any] = {}
        for name, sources in self.files().items():
            repeatable = isinstance(getattr(self, name), list)
            changes[name] = list(map(change, sources)) if repeatable else change(sources[0])
        if groups := self.group_files():
            changes["group"] = [f"{name}={change(source)}" for name, source in groups.items()]
        if (root := self.ranking.image_root) is not None:
            changes["image_root"] = Path(change(str(root)))
        return replace(self, **changes)


def _rule(name: str) -> Parameter:
    return flag(_CONVENTION, f"{', '.join(RULES[name])}.")


@dataclass(frozen=True, kw_only=True)
class RankingFlags(EvaluationFlags):
    """For the commands whose queries rank a gallery, which are all but `verification`."""

    ranked_lists: Annotated[File, flag(MORE_INPUTS, "Each query's top gallery indices, best first.")] = None
    group: Annotated[
        list[str] | None,
        flag(MORE_INPUTS, "A value per query to break results down by, as site=FILE. Repeatable."),
    ] = None
    image_root: Annotated[
        Path | None, flag(MORE_INPUTS, "The folder that image names start from, for the report.")
    ] = None

    explain: Annotated[bool, flag(MORE, "Show the figures under every convention.")] = False
    claimed: Annotated[str | None, flag(MORE, "Say which conventions give this published figure.")] = None
    audit: Annotated[bool, flag(MORE, "Look for copied queries, wrong labels and split identities.")] = False
    keep_top: Annotated[
        int | None, flag(MORE, "Save the names and this many top items of each query, for report and plot.")
    ] = None

    rescore: Annotated[
        File,
        flag(STAGES, "The second stage: a measure for the same features, or a run or a similarity matrix."),
    ] = None
    shortlist: Annotated[int | None, flag(STAGES, "How many of each query's top items it orders.")] = None

    preset: Annotated[str | None, flag(MOST_USED, f"A well-known script's rules: {', '.join(PRESETS)}.")] = (
        None
    )
    ties: Annotated[str | None, _rule("ties")] = None
    ap_denominator: Annotated[str | None, _rule("ap_denominator")] = None
    ap_integration: Annotated[str | None, _rule("ap_integration")] = None
    no_relevant: Annotated[str | None, _rule("no_relevant")] = None
    no_hit: Annotated[str | None, _rule("no_hit")] = None
    empty_ball: Annotated[str | None, _rule("empty_ball")] = None
    cmc: Annotated[str | None, _rule("cmc")] = None
    gain: Annotated[str | None, _rule("gain")] = None
    precision_cutoff: Annotated[str | None, _rule("precision_cutoff")] = None
    median: Annotated[str | None, _rule("median")] = None
    ranks: Annotated[str | None, _rule("ranks")] = None
    missing_query: Annotated[str | None, _rule("missing_query")] = None
    self_match: Annotated[str | None, _rule("self_match")] = None

    @property
    def shows_items(self) -> bool:
        """Whether the items' names are needed."""
        return self.report is not None or self.keep_top is not None

    @property
    def second_measure(self) -> str | None:
        """What --rescore names, unless that is a file."""
        return self.rescore if self.rescore in get_args(RankingMeasureName) else None

    @property
    def reads_tokens(self) -> bool:
        """Whether the features have many vectors per item."""
        return "maxsim" in (self.given().get("measure"), self.rescore)

    def files(self) -> dict[str, list[str]]:
        files = super().files()
        if self.second_measure:
            del files["rescore"]
        return files

    def has_preset(self, name: str) -> bool:
        return str(self.preset).lower() == name


@dataclass(frozen=True, kw_only=True)
class EmbeddingFlags(RankingFlags):
    """For the commands that rank by embeddings: how these are compared, and corrected."""

    measure: Annotated[
        RankingMeasureName | None, flag(MORE, "By default cosine, or euclidean under --preset torchreid.")
    ] = None
    query_lengths: Annotated[
        File, flag(STAGES, "For maxsim: the number of tokens of each query, or of each image.")
    ] = None
    gallery_lengths: Annotated[
        Files, flag(STAGES, "The same for the gallery, or for the texts. Repeatable.")
    ] = None
    correction: Annotated[
        list[str] | None,
        flag(
            _CORRECTIONS,
            "k-reciprocal, query-expansion, dual-softmax, qb-norm or nnn. Repeat it to apply them in turn.",
        ),
    ] = None
    rerank: Annotated[bool, flag(_CORRECTIONS, "The same as a last --correction k-reciprocal.")] = False
    # Each of these is the parameter of the same name in the correction's class.
    k1: Annotated[int | None, flag(_CORRECTIONS, "k-reciprocal's neighbourhood size. By default 20.")] = None
    k2: Annotated[int | None, flag(_CORRECTIONS, "How many neighbours' sets it averages. By default 6.")] = (
        None
    )
    blend: Annotated[
        float | None, flag(_CORRECTIONS, "Its weight of the original distance. By default 0.3.")
    ] = None
    bank: Annotated[
        File, flag(_CORRECTIONS, "For qb-norm and nnn: query-side embeddings. By default, the test queries.")
    ] = None
    beta: Annotated[
        float | None,
        flag(_CORRECTIONS, "The inverse temperature. By default 100 for dual-softmax and 20 for qb-norm."),
    ] = None
    k: Annotated[
        int | None,
        flag(
            _CORRECTIONS,
            "How many neighbours. By default 1 for qb-norm, 128 for nnn, 10 for query-expansion.",
        ),
    ] = None
    weight: Annotated[
        float | None, flag(_CORRECTIONS, "How much of an item's bias nnn takes off. By default 0.75.")
    ] = None
    alpha: Annotated[
        float | None, flag(_CORRECTIONS, "The power of query-expansion's weights. By default 3.")
    ] = None

    def corrections(self) -> list[str]:
        """Their names, in the order in which they are applied."""
        names = self.correction or []
        return [*names, "k-reciprocal"] if self.rerank and "k-reciprocal" not in names else names


@dataclass(frozen=True, kw_only=True)
class RunFlags(EmbeddingFlags):
    """For the commands whose truth may know queries and items by name."""

    run: Annotated[
        File, flag(MORE_INPUTS, "In place of the features: each query's items by name, as in a TREC run.")
    ] = None
    save_run: Annotated[
        Path | None, flag(MORE, "Save each query's top items by name: as JSON for .json, else as a TREC run.")
    ] = None
    depth: Annotated[int | None, flag(MORE, "How many items --save-run keeps. By default 100.")] = None
