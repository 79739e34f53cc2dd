"""The flags of `rankgauge protocol`."""

from pathlib import Path
from typing import Annotated

from rankgauge.cli.commands.flags import (
    CODES,
    COMPUTED,
    EVALUATION,
    FORMS,
    READING,
    RULES,
    Bundle,
    Measure,
)
from rankgauge.cli.commands.reid import K1, K2, Blend, reranking_of
from rankgauge.cli.flag import CORRECTIONS, flag
from rankgauge.cli.options import Codes, Computed, Evaluation, Reading, Rules, Shared
from rankgauge.errors import InputError


def protocol(
    benchmark: Annotated[str | None, flag("The protocol's name. Without it, all are listed.")] = None,
    bundle: Bundle = None,
    /,
    *,
    annotations: Annotated[str | None, flag("The data set's own file or folder, as downloaded.")] = None,
    features: Annotated[str | None, flag(f"One array for both sides, a row per item: {FORMS}.")] = None,
    names: Annotated[str | None, flag("What each row of --features is: a list, or a folder.")] = None,
    query: Annotated[
        str | None, flag("A row per query; with texts, per image, video or clip.", "--query", "--images")
    ] = None,
    gallery: Annotated[
        list[str] | None,
        flag("A row per gallery item, or per text. Repeat it for several files.", "--gallery", "--texts"),
    ] = None,
    query_names: Annotated[str | None, flag("What each row of --query is, in any order.")] = None,
    gallery_names: Annotated[str | None, flag("The same for --gallery.")] = None,
    run: Annotated[str | None, flag("For trec: the run to evaluate.")] = None,
    measure: Measure = None,
    rerank: Annotated[
        bool, flag("Re-rank each split by k-reciprocal neighbours.", group=CORRECTIONS)
    ] = False,
    k1: K1 = None,
    k2: K2 = None,
    blend: Blend = None,
    codes: Codes = CODES,
    computed: Computed = COMPUTED,
    evaluation: Evaluation = EVALUATION,
    rules: Rules = RULES,
    reading: Reading = READING,
) -> None:
    from rankgauge.cli import evaluating, protocol_task
    from rankgauge.protocols.registry import checked_name

    files = {"features": features, "query": query, "gallery": gallery, "run": run}
    files |= {"names": names, "query_names": query_names, "gallery_names": gallery_names}
    if benchmark is None:
        if annotations or any(files.values()) or computed != COMPUTED:
            raise InputError("The protocol's name is missing. `rankgauge protocol` alone lists the names.")
        print(protocol_task.list_of_protocols())
        return
    name, reranking = checked_name(benchmark), reranking_of(rerank, k1=k1, k2=k2, blend=blend)
    # All of `files` is watched for changes. A folder may hold runs too, so only what is read of it is.
    if annotations is not None and not Path(annotations).expanduser().is_dir():
        files["annotations"] = annotations
    shared = Shared(codes, computed, evaluation, rules, reading)
    evaluating.run(
        bundle,
        files,
        shared,
        lambda inputs: protocol_task.task(inputs, name, annotations, measure, reranking),
    )
