"""Which measures to compute in each scope, and whether the input can give them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from operator import or_

from rankgauge.arrays import Array
from rankgauge.convention import Convention, as_convention, resolve, with_rules
from rankgauge.errors import InputError
from rankgauge.evaluation.case import Case
from rankgauge.evaluation.setup import Setup
from rankgauge.metrics.context import SplitSetting
from rankgauge.metrics.measure import Measure, Names, listed, within
from rankgauge.metrics.registry import CURVES
from rankgauge.placement.tie_groups import ALL, Needs
from rankgauge.scores.lists import TieOrder
from rankgauge.scores.named_lists import order_by_name


@dataclass(frozen=True, eq=False)
class Plan:
    """One evaluation of a setup. Several plans can share a scan."""

    setup: Setup
    convention: Convention
    measures: list[Measure]  # each under its scope
    settings: dict[Case, SplitSetting]
    thresholds: Array | None = None  # of a confusion table, in the scores' own units
    warnings: tuple[str, ...] = ()
    main: str = ""  # the first metric that was asked for, which need not come first in `measures`

    def of(self, case: Case) -> list[Measure]:
        """The measures that are computed for this case."""
        return [m for m in self.measures if m.scope == case.split.scope and not m.definition.spans_directions]

    def reach(self, case: Case) -> int:
        """The deepest rank that any of its measures reads."""
        needs, measures = self.needs(case), self.of(case)
        if needs is None:
            return 0
        at_cutoffs = all(measure.form.endswith("@K") for measure in measures)
        if (
            not at_cutoffs
            or needs.identities
            or needs.found > 1
            or self.convention.ap_denominator == "first_relevant"
        ):
            return ALL
        return max((measure.parameter for measure in measures), default=ALL)

    def needs(self, case: Case) -> Needs | None:
        """What must be counted for this case, or None where nothing is wanted of it."""
        if case not in self.settings:  # It is another plan's, under another rule on self-matches.
            return None
        setting, measures = self.settings[case], self.of(case)
        if not (len(case.split.asked) or setting.missing) or (not measures and self.thresholds is None):
            return None
        if not measures:
            return Needs()
        # The first relevant item is always placed: it tells a result that is below chance.
        base = Needs(found=1, index_order=setting.convention.ties != "expected")
        return reduce(or_, (each.definition.needs(each.parameter, setting) for each in measures), base)


def _tie_order(case: Case, setup: Setup, rule: str) -> TieOrder | None:
    if not rule.endswith("_name"):
        return None
    names = None if setup.names is None else setup.names[not case.split.transposed]
    if names is not None and case.split.gallery is not None:
        names = [names[item] for item in case.split.gallery.tolist()]
    return partial(order_by_name, rule, names)


def _setting(case: Case, setup: Setup, convention: Convention) -> SplitSetting:
    split, ranker = case.split, case.ranker
    convention = with_rules(convention, split.rules)
    by_identity = [f"cmc={convention.cmc!r}"] if convention.cmc != "first_match" else []
    if convention.ranks == "identities":
        by_identity.append("ranks='identities'")
    if by_identity and not split.captioned and split.relevance.identities() is None:
        raise InputError(f"{by_identity[0]} counts identities, so it needs Identities or Captions as truth.")
    if by_identity and case.listed:
        raise InputError(f"{by_identity[0]} needs the whole ranking, which ranked lists do not hold.")
    return SplitSetting(
        convention,
        split.relevance,
        case.ranks,
        ranker.bits,
        listed=case.listed,
        unlisted_are_misses=split.unlisted_are_misses
        or (case.listed and (case.lists is None or case.lists.depth is None)),
        missing=len(split.missing) if convention.missing_query == "zero" else 0,
        tie_order=_tie_order(case, setup, str(convention.ties)),
        directions=len({other.split.direction for other in setup.cases if other.split.name == split.name}),
        weights=split.single_shot_weights if convention.cmc == "single_gallery_shot" else None,
        one_scale=ranker.one_scale,
    )


def _named(name: str) -> Measure:
    return Measure.parse_curve(name) if name in CURVES else Measure.parse(name)


def _obstacle(measure: Measure, settings: list[SplitSetting]) -> str | None:
    direct = (measure.definition.obstacle(measure.parameter, setting) for setting in settings)
    of_parts = (_obstacle(_named(name), settings) for name in measure.definition.made_from())
    return next(filter(None, direct), None) or next(filter(None, of_parts), None)


def _defaults(case: Case, setup: Setup) -> list[Measure]:
    names = setup.truth.default_metrics if case.split.metrics is None else case.split.metrics
    if case.ranker.bits:
        names += setup.truth.default_radius_metrics
    return [Measure.parse(name) for name in names]


def _is_wanted(measure: Measure, case: Case) -> bool:
    return within(case.split.name if measure.definition.spans_directions else case.split.scope, measure.scope)


def _with_companions(measures: list[Measure], settings: list[SplitSetting]) -> Iterator[Measure]:
    found = [each for m in measures for each in (*map(_named, m.definition.made_from()), m)]
    yield from found
    for measure in found:
        yield from (
            m for m in map(_named, measure.definition.brings(measure.parameter)) if not _obstacle(m, settings)
        )


def _deepest_curves(measures: list[Measure]) -> list[Measure]:
    """A result holds one curve of each name."""
    deepest = {m.form: m for m in sorted(measures, key=lambda m: m.depth) if m.is_curve}
    return [deepest[measure.form] if measure.is_curve else measure for measure in measures]


def _about_sysu(measures: list[Measure], settings: dict[Case, SplitSetting]) -> tuple[str, ...]:
    plain_cmc = any(
        s.relevance.rule == "sysu" and s.convention.cmc == "first_match" for s in settings.values()
    )
    # Rank-1 is the same however ranks are counted.
    deeper = any("cmc" in m.definition.rules(m.parameter) and m.parameter != 1 for m in measures)
    if not (plain_cmc and deeper):
        return ()
    return (
        "The rule is SYSU-MM01's, but Rank-K counts gallery items here, where its kit counts each identity "
        "once. For the kit's figures, pass convention='sysu' (--preset sysu).",
    )


def make_plan(
    setup: Setup,
    metrics: Names = None,
    curves: Names = (),
    convention: Convention | str | None = None,
    thresholds: Array | None = None,
) -> Plan:
    """Parse the metrics and curves, or take the defaults, and refuse those that the input cannot give."""
    given = as_convention(setup.truth.convention if convention is None else convention)
    rules = resolve(given, setup.truth.no_relevant)
    setup = setup.under(rules)
    settings = {case: _setting(case, setup, rules) for case in setup.cases}
    if given.identity_rule and any(case.split.relevance.rule != given.identity_rule for case in setup.cases):
        raise InputError(
            f"The {given.identity_rule} preset needs Identities(..., rule={given.identity_rule!r}) with both "
            "sides' cameras."
        )
    if thresholds is not None and any(s.listed or s.missing or not s.one_scale for s in settings.values()):
        raise InputError(
            "A confusion table needs a score for every pair, all on one scale. Ranked lists, runs and "
            "candidates hold only some pairs. Two stages, and some corrections, give each query another "
            "scale. Queries without scores need missing_query='skip'."
        )
    asked = [*map(Measure.parse, listed(metrics)), *map(Measure.parse_curve, listed(curves))]
    for measure in asked:
        if not any(_is_wanted(measure, case) for case in setup.cases):
            reason = "it sums both directions" if measure.definition.spans_directions else ""
            raise InputError(f"Cannot give {measure}: {reason or f'this evaluation has no {measure.scope}'}.")

    measures: list[Measure] = []
    for scope, cases in setup.scopes.items():
        wanted, of_scope = [m for m in asked if _is_wanted(m, cases[0])], [settings[case] for case in cases]
        for measure in wanted:
            if obstacle := _obstacle(measure, of_scope):
                raise InputError(f"Cannot give {measure.as_asked}: {obstacle}.")
        if metrics is None:
            # Lists that are all that was retrieved may lack a rank that a metric needs, and then refuse it.
            usable = [m for m in _defaults(cases[0], setup) if not _obstacle(m, of_scope)]
            wanted = [m for m in usable if not (of_scope[0].listed and m.definition.needs_ranks)] + wanted
        for measure in _deepest_curves(list(_with_companions(wanted, of_scope))):
            measures.append(
                measure.under(cases[0].split.name if measure.definition.spans_directions else scope)
            )
    if not measures and thresholds is None:
        raise InputError("No metric or curve was asked for. Leave out metrics to get the defaults.")
    warnings = setup.truth.preset_warnings() if given.identity_rule else ()
    warnings += _about_sysu(measures, settings)
    # Derived numbers come last, as in a paper's table.
    measures.sort(key=lambda m: (bool(m.definition.made_from()), not m.definition.spans_directions))
    main = next((measure.name for measure in asked if not measure.is_curve), "")
    return Plan(setup, rules, list(dict.fromkeys(measures)), settings, thresholds, warnings, main)
