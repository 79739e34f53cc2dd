"""The flags of `rankgauge reid`."""

from typing import Annotated, Any, Literal

from rankgauge.cli.commands.flags import (
    CODES,
    COMPUTED,
    EVALUATION,
    READING,
    RULES,
    Bundle,
    Gallery,
    Measure,
    Query,
)
from rankgauge.cli.flag import CORRECTIONS, POOLING, flag
from rankgauge.cli.options import Codes, Computed, Evaluation, Reading, Rules, Shared
from rankgauge.errors import InputError

K1 = Annotated[int | None, flag("The re-ranking's neighbourhood size. By default 20.", group=CORRECTIONS)]
K2 = Annotated[int | None, flag("How many neighbours' sets it averages. By default 6.", group=CORRECTIONS)]
Blend = Annotated[
    float | None, flag("The weight of the original distance. By default 0.3.", group=CORRECTIONS)
]


def reranking_of(rerank: bool, **parameters: float | None) -> dict[str, Any] | None:
    """The parameters that were given, or None without --rerank."""
    given = {name: value for name, value in parameters.items() if value is not None}
    if given and not rerank:
        raise InputError(f"--{next(iter(given))} tunes the re-ranking, so it needs --rerank.")
    return given if rerank else None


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
    query_tracklets: Annotated[
        str | None,
        flag(
            "If the query's rows are frames: the tracklet of each, by which they are pooled.", group=POOLING
        ),
    ] = None,
    gallery_tracklets: Annotated[str | None, flag("The same for the gallery.", group=POOLING)] = None,
    multi_query: Annotated[
        str | None,
        flag("A bundle of mquery_f, mquery_label and mquery_cam, to pool for each query.", group=POOLING),
    ] = None,
    pool: Annotated[
        Literal["mean", "max"] | None, flag("How rows are pooled. By default, mean.", group=POOLING)
    ] = None,
    measure: Measure = None,
    rerank: Annotated[
        bool, flag("Re-rank by k-reciprocal neighbours, after dropping junk items.", group=CORRECTIONS)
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
    from rankgauge.cli import reid_task
    from rankgauge.cli.evaluating import run

    files = {"query": query, "gallery": gallery, "query_ids": query_ids, "gallery_ids": gallery_ids}
    files |= {"query_cameras": query_cameras, "gallery_cameras": gallery_cameras}
    files |= {"query_clothes": query_clothes, "gallery_clothes": gallery_clothes}
    files |= {"query_names": query_names, "gallery_names": gallery_names}
    files |= {"query_tracklets": query_tracklets, "gallery_tracklets": gallery_tracklets}
    files |= {"multi_query": multi_query}
    reranking = reranking_of(rerank, k1=k1, k2=k2, blend=blend)
    shared = Shared(codes, computed, evaluation, rules, reading)
    run(
        bundle,
        files,
        shared,
        lambda inputs: reid_task.reid(inputs, measure, rule, junk_id, reranking, pool),
    )
