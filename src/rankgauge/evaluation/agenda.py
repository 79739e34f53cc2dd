"""Which metrics and curves to compute, and whether the input can give them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_

from rankgauge.convention import Convention
from rankgauge.errors import InputError
from rankgauge.evaluation.views import AnyTruth, Layout
from rankgauge.metrics.curves import Curve
from rankgauge.metrics.metric import Metric
from rankgauge.metrics.registry import RSUM_PARTS
from rankgauge.placement.model import Needs
from rankgauge.scores.ranked_lists import RankedLists
from rankgauge.truth.captions import Captions
from rankgauge.truth.identities import Identities
from rankgauge.truth.labels import Labels

Names = Iterable[str] | str | None


@dataclass(frozen=True)
class Agenda:
    metrics: list[Metric]  # those with per-query values, each with its direction
    curves: list[Curve]
    rsum: bool
    convention: Convention
    bits: int | None

    def of(self, direction: str) -> list[Metric]:
        return [metric for metric in self.metrics if metric.direction == direction]

    def needs(self, direction: str) -> Needs:
        wanted: list[Metric | Curve] = [*self.of(direction), *self.curves]
        # The first relevant item is always placed: it tells a result that is below chance.
        base = Needs(found=1, index_order=self.convention.ties == "index")
        return reduce(or_, (each.needs(self.convention, self.bits) for each in wanted), base)


def listed(names: Names) -> list[str]:
    return (
        []
        if names is None
        else list(names)
        if isinstance(names, Iterable) and not isinstance(names, str)
        else [names]
    )


def check_convention(given: object, convention: Convention, layout: Layout, truth: AnyTruth) -> None:
    if convention.cmc != "first_match" and not isinstance(truth, Identities | Captions):
        raise InputError(
            f"cmc={convention.cmc!r} counts identities, so it needs Identities or Captions as truth."
        )
    if convention.cmc != "first_match" and isinstance(layout.views[0].scores, RankedLists):
        raise InputError(f"cmc={convention.cmc!r} needs the whole ranking, which ranked lists do not hold.")
    if str(getattr(given, "_preset", given)).lower() == "sysu" and getattr(truth, "rule", None) != "sysu":
        raise InputError("The sysu preset needs Identities(..., rule='sysu') with both sides' cameras.")


def _obstacle(metric: Metric, layout: Layout, truth: AnyTruth, convention: Convention) -> str | None:
    scores = layout.views[0].scores
    if metric.direction and metric.direction not in layout.queries:
        return f"this evaluation has no {metric.direction} direction"
    if metric.form == "rsum" and (len(layout.queries) < 2 or metric.direction):
        return "it sums both directions of image–text retrieval"
    if metric.is_radius and not scores.bits:
        return "it needs Hamming scores"
    one_caption = isinstance(truth, Captions) and convention.cmc == "single_gallery_shot"
    if one_caption and metric.form not in ("hit@K", "rsum"):
        return "one caption per image (cmc='single_gallery_shot') defines only hit@K, rsum and the cmc curve"
    return _unlisted(metric, layout, scores.width, convention) if isinstance(scores, RankedLists) else None


def _unlisted(metric: Metric, layout: Layout, width: int, convention: Convention) -> str | None:
    definition, view = metric.definition, layout.views[0]
    deepest = metric.number or 0
    if definition.reads == "top_r":
        deepest = int(view.truth.judge(view.rows).relevant.counts.max()) - view.one_set
    anywhere = metric.form == "map@K" and convention.ap_denominator == "first_relevant"
    if deepest > width or anywhere or definition.reads == "all" or definition.unit == "rank":
        return f"it needs ranks beyond the {width} that are listed"
    return None


def _check_curve(curve: Curve, layout: Layout, truth: AnyTruth, convention: Convention) -> None:
    scores = layout.views[0].scores
    if curve.name == "pr_radius" and not scores.bits:
        raise InputError("The pr_radius curve needs Hamming scores. For other scores, ask for pr_rank.")
    if isinstance(scores, RankedLists) and (curve.depth or 0) > scores.width:
        raise InputError(f"cmc@{curve.depth} needs ranks beyond the {scores.width} that are listed.")
    if curve.name != "cmc" and isinstance(truth, Captions) and convention.cmc == "single_gallery_shot":
        raise InputError(f"One caption per image (cmc='single_gallery_shot') defines no {curve.name} curve.")


def draw_up(metrics: Names, curves: Names, layout: Layout, truth: AnyTruth, convention: Convention) -> Agenda:
    bits = layout.views[0].scores.bits
    drawn = [Curve.parse(name) for name in listed(curves)]
    if metrics is None:
        names = [
            *truth.default_metrics,
            *["precision@h2", "recall@h2"] * (bool(bits) and isinstance(truth, Labels)),
        ]
        asked = [m for m in map(Metric.parse, names) if not _obstacle(m, layout, truth, convention)]
    else:
        asked = [Metric.parse(name) for name in listed(metrics)]
    if not asked and not drawn:
        raise InputError("No metric or curve was asked for. Leave out metrics to get the defaults.")

    expanded: list[Metric] = []
    for metric in asked:
        if obstacle := _obstacle(metric, layout, truth, convention):
            raise InputError(f"Cannot give {metric}: {obstacle}.")
        if metric.form == "rsum":
            expanded += map(Metric.parse, RSUM_PARTS)
        elif metric.form == "pr_radius_auc" and convention.empty_ball == "skip_no_hit":
            raise InputError("Cannot give pr_radius_auc: under empty_ball='skip_no_hit', recall can fall.")
        elif metric.form.endswith("_auc"):
            drawn.append(Curve(metric.form.removesuffix("_auc")))
        else:
            expanded += [
                replace(metric, direction=way) for way in layout.queries if metric.direction in ("", way)
            ]
    expanded += [replace(metric, form="empty@hD") for metric in expanded if metric.is_radius]
    for curve in drawn:
        _check_curve(curve, layout, truth, convention)
    deepest = {curve.name: curve for curve in sorted(drawn, key=lambda curve: curve.points(2**62, bits))}
    ordered = sorted(dict.fromkeys(expanded), key=lambda metric: metric.direction)
    rsum = any(metric.form == "rsum" for metric in asked)
    return Agenda(
        ordered, [deepest[name] for name in dict.fromkeys(c.name for c in drawn)], rsum, convention, bits
    )
