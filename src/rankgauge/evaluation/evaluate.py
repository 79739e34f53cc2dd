"""The one verb."""

from collections.abc import Iterable
from typing import Any

from rankgauge.convention import Convention, resolve
from rankgauge.evaluation import doubts
from rankgauge.evaluation.agenda import check_convention, draw_up
from rankgauge.evaluation.ledger import Ledger
from rankgauge.evaluation.runner import Runner
from rankgauge.evaluation.views import AnyScores, AnyTruth, check_kinds, lay_out, parts_of
from rankgauge.progress import progress_bar
from rankgauge.result import Result
from rankgauge.scores.base import Scores


def evaluate(
    scores: AnyScores,
    truth: AnyTruth,
    metrics: Iterable[str] | str | None = None,
    *,
    curves: Iterable[str] | str = (),
    convention: Convention | str | None = None,
    name: str | None = None,
    queries: Any = None,
    threads: int | None = None,
    device: Any = None,
    client: Any = None,
    progress: bool | None = None,
) -> Result:
    """Measure how well `scores` rank what `truth` calls relevant.

    - `scores`: how alike queries and gallery items are, such as `Hamming(query, gallery)`.
    - `truth`: what is relevant, such as `Labels(query_labels, gallery_labels)`.
    - `metrics`: names such as "map@1000". The default depends on the truth.
    - `curves`: any of "pr_radius", "pr_rank", "cmc" and "cmc@K".
    - `convention`: a preset's name or a `Convention`.
    - `name`: the method's name, for tables and plots.
    - `queries`: indices or a mask of the queries to evaluate. With both directions of `Captions` they
      choose images, and those images' captions.
    - `threads`: how many to use; by default one for each core.
    - `device`: a PyTorch device to count on, such as "cuda".
    - `client`: a `dask.distributed.Client` whose workers do the counting.
    - `progress`: whether to show a bar. None shows one for long work, on a terminal or in a notebook.
    """
    result = evaluate_quietly(
        scores, truth, metrics, curves, convention, queries, Runner(threads, device, client), progress
    )
    result.name = None if name is None else str(name)
    doubts.warn(result.warnings)
    return result


def prepare(scores: AnyScores, threads: int, progress: bool | None) -> None:
    for part in parts_of(scores).values():
        if isinstance(part, Scores) and (pairs := part.preparation()):
            with progress_bar("Finding neighbours", pairs, progress) as advance:
                part.prepare(threads, advance)


def evaluate_quietly(
    scores: AnyScores,
    truth: AnyTruth,
    metrics: Iterable[str] | str | None = None,
    curves: Iterable[str] | str = (),
    convention: Convention | str | None = None,
    queries: Any = None,
    runner: Runner | None = None,
    progress: bool | None = None,
) -> Result:
    """`evaluate` for callers that pass the result's warnings on in their own way."""
    check_kinds(scores, truth)
    runner = runner or Runner()
    rules = resolve(convention, truth.no_relevant)
    layout = lay_out(scores, truth, queries, rules.cmc == "single_gallery_shot")
    check_convention(convention, rules, layout, truth)
    agenda = draw_up(metrics, curves, layout, truth, rules)
    input_doubts = list(doubts.about_input(scores, truth, layout.views, agenda))
    prepare(scores, runner.threads, progress)
    ledger = Ledger(layout, agenda)
    with progress_bar("Evaluating", sum(view.pairs for view in layout.views), progress) as advance:
        for view, outcome in runner.outcomes(layout.views, agenda, advance):
            ledger.enter(view, outcome)
    return ledger.result(input_doubts)
