"""The flags that several commands share. This module imports nothing heavy, so that --help is quick."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from rankgauge.cli.correction_options import CORRECTING, Correcting
from rankgauge.cli.flag import MOST_USED, flag
from rankgauge.convention import PRESETS, RULES

# A shell turns --gallery part*.npy into one flag and several files.
ONE_FILE_EACH = (
    "A flag takes one file. For a gallery in several files, repeat --gallery. To evaluate many files, give "
    "a quoted pattern such as 'runs/{method}_{seed}.npz', rather than *."
)


def _rule(name: str) -> Parameter:
    return flag(f"{', '.join(RULES[name])}.")


@Parameter(name="*", group="Scores already computed")
@dataclass(frozen=True, kw_only=True)
class Computed:
    distances: Annotated[str | None, flag("A queries × gallery matrix, in place of the features.")] = None
    similarities: Annotated[str | None, flag("The same, where more is closer.")] = None
    ranked_lists: Annotated[str | None, flag("Each query's top gallery indices, best first.")] = None


@Parameter(name="*", group="Hash codes")
@dataclass(frozen=True, kw_only=True)
class Codes:
    packed_bits: Annotated[int | None, flag("The code length, if codes are packed into bytes.")] = None
    threshold: Annotated[float, flag("A bit is 1 above this. By default 0; use 0.5 for sigmoids.")] = 0


@Parameter(name="*", group="Reading files")
@dataclass(frozen=True, kw_only=True)
class Reading:
    allow_pickle: Annotated[bool, flag("Load pickled objects, which can run code.")] = False
    encoding: Annotated[str, flag("The encoding of text files.")] = "utf-8"
    header: Annotated[
        bool | None,
        flag("Whether a table's first row is a header, where that is unclear.", negative="--no-header"),
    ] = None
    index_column: Annotated[
        bool | None,
        flag("Whether a first column that counts the rows is an index.", negative="--no-index-column"),
    ] = None


@Parameter(name="*", group="Convention")
@dataclass(frozen=True, kw_only=True)
class Rules:
    preset: Annotated[
        str | None, flag(f"A well-known script's rules: {', '.join(PRESETS)}.", group=MOST_USED)
    ] = None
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


@Parameter(name="*", group="Evaluation")
@dataclass(frozen=True, kw_only=True)
class Evaluation:
    metric: Annotated[
        list[str] | None, flag("A metric such as map@1000. Repeatable.", "--metric", "-m", group=MOST_USED)
    ] = None
    curve: Annotated[
        list[str] | None, flag("A curve such as pr_radius, pr_rank, cmc or cmc@K. Repeatable.")
    ] = None
    confusion: Annotated[
        list[float] | None, flag("Count TP, FP, FN and TN at this threshold. Repeatable.")
    ] = None
    explain: Annotated[bool, flag("Show the figures under every convention.", group=MOST_USED)] = False
    claimed: Annotated[str | None, flag("Say which conventions give this published figure.")] = None
    audit: Annotated[bool, flag("Look for copied queries, wrong labels and split identities.")] = False
    keep_top: Annotated[
        int | None, flag("Save the names and this many top items of each query, for report and plot.")
    ] = None
    name: Annotated[str | None, flag("The method's name. By default, the input file's.")] = None
    tag: Annotated[
        list[str] | None, flag("What tells this run from others, as dataset=COCO. Repeatable.")
    ] = None
    group: Annotated[
        list[str] | None, flag("A value per query to break results down by, as site=FILE. Repeatable.")
    ] = None
    json: Annotated[bool, flag("Print one JSON object.")] = False
    output: Annotated[
        Path | None,
        flag(
            "Save the result, with the task's usual curves. With a pattern such as "
            "'runs/{method}_{seed}.npz' for an input, a folder.",
            "--output",
            "-o",
            group=MOST_USED,
        ),
    ] = None
    force: Annotated[bool, flag("With a pattern: also evaluate what is up to date.")] = False
    report: Annotated[Path | None, flag("Write an HTML report.", group=MOST_USED)] = None
    image_root: Annotated[Path | None, flag("The folder that image names start from, for the report.")] = None
    transpose: Annotated[bool, flag("A square matrix is gallery × queries, or features are in columns.")] = (
        False
    )
    index_base: Annotated[int, flag("What index files count from: 0 or 1.")] = 0
    threads: Annotated[int | None, flag("By default, as many as the process may use.")] = None
    device: Annotated[str | None, flag("A PyTorch device to count on, such as cuda.")] = None
    scheduler: Annotated[str | None, flag("The address of a Dask scheduler to count on.")] = None
    progress: Annotated[bool | None, flag("Force the progress bar on or off.", negative="--no-progress")] = (
        None
    )
    correcting: Correcting = CORRECTING

    @property
    def shows_items(self) -> bool:
        """Whether the items' names are needed."""
        return self.report is not None or self.keep_top is not None


# These change how a result is computed or shown, but not what is saved. Any other flag makes it outdated.
LEAVE_RESULT_ALONE = (
    *("explain", "claimed", "json", "output", "force", "report"),
    *("threads", "device", "scheduler", "progress"),
)


@dataclass(frozen=True)
class Shared:
    """All that an evaluating command was given besides its own inputs."""

    codes: Codes
    computed: Computed
    evaluation: Evaluation
    rules: Rules
    reading: Reading
