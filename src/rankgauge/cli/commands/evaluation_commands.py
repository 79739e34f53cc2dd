"""The six commands that evaluate. Each has its flags here, and a module that turns them into a task."""

# The flags are frozen, so one instance can be every call's default.

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from rankgauge.cli.commands.shared_flags import (
    INPUTS,
    MORE,
    MORE_INPUTS,
    MOST_USED,
    POOLING,
    EmbeddingFlags,
    EvaluationFlags,
    File,
    Files,
    Flags,
    MeasureName,
    RankingFlags,
    RunFlags,
    SplitFlag,
    flag,
)
from rankgauge.errors import InputError

if TYPE_CHECKING:
    from rankgauge.cli.one_evaluation import BuildTask

_FORMS = "FILE, FILE:key or FILE:0"
BundleArgument = Annotated[str | None, flag(INPUTS, "One file with all the arrays. Flags override it.")]


def _evaluate(flags: Flags, build_task: "BuildTask[Flags]") -> None:
    """Once, or for each run of a study."""
    from rankgauge.cli.one_evaluation import run_once
    from rankgauge.cli.study import is_study, run_study

    if not is_study(flags):
        run_once(flags, build_task)
    elif isinstance(flags, RunFlags) and flags.save_run:
        raise InputError(
            "--save-run is for one evaluation, but a pattern stands for many. Run the command for each, "
            "with its files in place of the pattern."
        )
    else:
        run_study(flags, build_task)


@dataclass(frozen=True, kw_only=True)
class QueryGalleryFlags(RankingFlags):
    query: Annotated[File, flag(INPUTS, f"A row per query: {_FORMS}.")] = None
    gallery: Annotated[Files, flag(INPUTS, "A row per gallery item. Repeat it for shards.")] = None
    query_names: Annotated[File, flag(MORE_INPUTS, "The queries' names: a list, or a folder of images.")] = (
        None
    )
    gallery_names: Annotated[Files, flag(MORE_INPUTS, "The same for the gallery. Repeatable.")] = None


@dataclass(frozen=True, kw_only=True)
class LabelFlags(QueryGalleryFlags):
    query_labels: Annotated[File, flag(INPUTS, "A class per query, or multi-hot rows.")] = None
    gallery_labels: Annotated[File, flag(INPUTS, "The same for the gallery.")] = None
    pairs: Annotated[
        File, flag(MORE_INPUTS, "In place of labels: each query's relevant indices, or a matrix of grades.")
    ] = None
    ignore: Annotated[
        File, flag(MORE_INPUTS, "Without labels: the items that leave each query's ranking.")
    ] = None
    candidates: Annotated[
        File, flag(MORE_INPUTS, "Without labels: the only items that each query ranks.")
    ] = None


def hashing(bundle: BundleArgument = None, /, *, flags: LabelFlags = LabelFlags()) -> None:
    from rankgauge.cli.retrieval_task import hashing_task

    _evaluate(replace(flags, bundle=bundle), hashing_task)


@dataclass(frozen=True, kw_only=True)
class RetrievalFlags(LabelFlags, RunFlags):
    """Those of `hashing`, with a choice of measure and corrections, and two more kinds of truth."""

    qrels: Annotated[File, flag(INPUTS, "Or judgments by name, for --run or named rows.")] = None
    query_positions: Annotated[
        File, flag(MORE_INPUTS, "In place of labels: where each query is, such as east and north.")
    ] = None
    gallery_positions: Annotated[File, flag(MORE_INPUTS, "The same for the gallery.")] = None
    radius: Annotated[
        float | None, flag(MORE_INPUTS, "With positions: an item at most this far away is relevant.")
    ] = None
    geographic: Annotated[
        bool, flag(MORE_INPUTS, "Positions are latitude and longitude in degrees, and --radius is in metres.")
    ] = False


def retrieval(bundle: BundleArgument = None, /, *, flags: RetrievalFlags = RetrievalFlags()) -> None:
    from rankgauge.cli.retrieval_task import retrieval_task

    _evaluate(replace(flags, bundle=bundle), retrieval_task)


@dataclass(frozen=True, kw_only=True)
class ReidFlags(QueryGalleryFlags, EmbeddingFlags):
    query_ids: Annotated[File, flag(INPUTS, "An identity per query, or give --query-names.")] = None
    gallery_ids: Annotated[File, flag(INPUTS, "An identity per gallery item.")] = None
    query_cameras: Annotated[File, flag(INPUTS, "A camera per query.")] = None
    gallery_cameras: Annotated[File, flag(INPUTS, "A camera per gallery item.")] = None
    query_clothes: Annotated[File, flag(MORE_INPUTS, "An outfit per query, for the clothes rules.")] = None
    gallery_clothes: Annotated[File, flag(MORE_INPUTS, "An outfit per gallery item.")] = None
    rule: Annotated[
        str | None,
        flag(
            MORE, "What to ignore: market (default), separate_cameras, sysu, clothes_changing, same_clothes."
        ),
    ] = None
    junk_id: Annotated[
        str,
        flag(MORE, "The id of gallery items to ignore. By default -1; none for no junk."),
    ] = "-1"
    query_tracklets: Annotated[
        File, flag(POOLING, "If the query's rows are frames: the tracklet of each, by which they are pooled.")
    ] = None
    gallery_tracklets: Annotated[File, flag(POOLING, "The same for the gallery.")] = None
    multi_query: Annotated[
        File, flag(POOLING, "A bundle of mquery_f, mquery_label and mquery_cam, to pool for each query.")
    ] = None
    pool: Annotated[
        Literal["mean", "max"] | None, flag(POOLING, "How rows are pooled. By default, mean.")
    ] = None


def reid(bundle: BundleArgument = None, /, *, flags: ReidFlags = ReidFlags()) -> None:
    from rankgauge.cli.reid_task import reid_task

    _evaluate(replace(flags, bundle=bundle), reid_task)


@dataclass(frozen=True, kw_only=True)
class ImageTextFlags(EmbeddingFlags):
    distances: Annotated[File, flag(MORE_INPUTS, "An images × texts matrix, in place of the features.")] = (
        None
    )
    images: Annotated[File, flag(INPUTS, f"A row per image: {_FORMS}.")] = None
    texts: Annotated[File, flag(INPUTS, "A row per caption.")] = None
    image_of_text: Annotated[
        File,
        flag(
            INPUTS,
            "A caption file, FILE:ITEM,CAPTION, or one image index per text.",
            "--captions",
            "--image-of-text",
        ),
    ] = None
    captions_per_image: Annotated[int | None, flag(INPUTS, "Or this many consecutive captions each.")] = None
    split: SplitFlag = None
    direction: Annotated[Literal["both", "i2t", "t2i"], flag(MORE, "By default, both.")] = "both"
    folds: Annotated[int, flag(MORE, "Average over this many equal parts of the images; 5 for COCO 1K.")] = 1


def image_text(bundle: BundleArgument = None, /, *, flags: ImageTextFlags = ImageTextFlags()) -> None:
    from rankgauge.cli.image_text_task import image_text_task

    _evaluate(replace(flags, bundle=bundle), image_text_task)


@dataclass(frozen=True, kw_only=True)
class ProtocolFlags(RunFlags):
    benchmark: Annotated[str, Parameter(parse=False)] = ""  # It is given without a flag.
    distances: Annotated[
        File, flag(MORE_INPUTS, "A matrix in place of the features, whose rows are those of --query.")
    ] = None
    annotations: Annotated[File, flag(INPUTS, "The data set's file or folder, as downloaded.")] = None
    features: Annotated[File, flag(INPUTS, "One array for both sides, a row per item.")] = None
    names: Annotated[File, flag(INPUTS, "What each row of it is: a list, or a folder.")] = None
    query: Annotated[
        File, flag(INPUTS, "Or a row per query, image, video or clip.", "--query", "--images")
    ] = None
    gallery: Annotated[
        Files, flag(INPUTS, "A row per gallery item or text. Repeatable.", "--gallery", "--texts")
    ] = None
    query_names: Annotated[File, flag(MORE_INPUTS, "What each row of --query is, in any order.")] = None
    gallery_names: Annotated[Files, flag(MORE_INPUTS, "The same for --gallery. Repeatable.")] = None
    split: Annotated[
        str | None, flag(MORE, "For circo and cirr: val, or test, for which --save-run writes a submission.")
    ] = None
    radius: Annotated[
        float | None, flag(MORE, "For vpr: within how many metres an image is relevant. By default 25.")
    ] = None


def protocol(
    benchmark: Annotated[str | None, flag(INPUTS, "The protocol's name. Without it, all are listed.")] = None,
    bundle: BundleArgument = None,
    /,
    *,
    flags: ProtocolFlags = ProtocolFlags(),
) -> None:
    from rankgauge.cli.protocol_task import list_of_protocols, protocol_task
    from rankgauge.protocols.registry import checked_name

    if benchmark is not None:
        _evaluate(replace(flags, benchmark=checked_name(benchmark), bundle=bundle), protocol_task)
    elif flags.files():
        raise InputError("The protocol's name is missing. `rankgauge protocol` alone lists the names.")
    else:
        print(list_of_protocols())


@dataclass(frozen=True, kw_only=True)
class VerificationFlags(EvaluationFlags):
    # Here the first five mean something else than for a ranking.
    distances: Annotated[File, flag(INPUTS, f"A value per pair: {_FORMS}.")] = None
    similarities: Annotated[File, flag(INPUTS, "The same, where more is closer.")] = None
    metric: Annotated[
        list[str] | None,
        flag(MOST_USED, "A metric such as eer or tar@far=1e-3. Repeatable.", "--metric", "-m"),
    ] = None
    curve: Annotated[list[str] | None, flag(MORE, "A curve: roc, det or pr_pairs. Repeatable.")] = None
    measure: Annotated[MeasureName | None, flag(MORE, "For --features. By default cosine.")] = None
    features: Annotated[File, flag(INPUTS, "In place of those: a row per item.")] = None
    pair_indices: Annotated[File, flag(INPUTS, "With --features: the two items of each pair.")] = None
    matches: Annotated[File, flag(INPUTS, "A trial list, or 1 for each pair that matches, else 0.")] = None
    names: Annotated[File, flag(INPUTS, "With --features and a trial list: a name for each row.")] = None


def verification(bundle: BundleArgument = None, /, *, flags: VerificationFlags = VerificationFlags()) -> None:
    from rankgauge.cli.verification_task import verification_task
    from rankgauge.evaluation.verification import check_measures

    check_measures(flags.metric_names(), flags.curve)
    _evaluate(replace(flags, bundle=bundle), verification_task)
