"""Sorts records into panels, and those of each panel into series, each of which is one line."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from rankgauge.errors import InputError, unknown
from rankgauge.metrics.measure import listed, within
from rankgauge.reports.grouping import by_method, by_tags, check_only_repeats
from rankgauge.reports.mixing import mixing_warnings
from rankgauge.reports.plots.kind import Kind, PlotOptions, Series
from rankgauge.reports.plots.metric_plots import metric_title
from rankgauge.reports.plots.paper_figure import LineStyle
from rankgauge.reports.records import Record, of_identities, tags_of, values_of, varying
from rankgauge.reports.selection import chosen_values, narrowed, tag_names
from rankgauge.reports.tables.style import paper_direction
from rankgauge.result.tags import Tag

Tags = dict[str, Tag | None]
# Which tags get panels where the user names none: no tag, the built-in ones, or all that vary.
DefaultPanels = Literal["none", "built-in", "all"]

# Where these vary within a panel, each value gets a series.
_BUILT_IN = ("bits", "split", "direction")


class Panel(NamedTuple):
    tags: Tags
    series: list[Series]


def tag_title(tag: str, record: Record) -> str:
    value = record.tags.get(tag)
    if value is None:
        return {"bits": "real-valued", "split": "main"}.get(tag, f"no {tag}")
    if tag == "bits":
        return f"{value} bits"
    if tag == "direction":
        return paper_direction(str(value), of_identities(record.result))
    if tag == "metric":
        return metric_title(record)
    return value if isinstance(value, str) else f"{tag} {value}"


def _grouped(records: list[Record], tags: Sequence[str]) -> Iterator[tuple[Tags, list[Record]]]:
    """`by_tags` in the order of the panels, with the last tag changing fastest."""
    if not tags:
        yield {}, records
        return
    groups, distinct = by_tags(records, tags[:1]), values_of(records, tags[0])
    if tags[0] == "split":  # A protocol's main split has no name, and comes first.
        distinct.sort(key=lambda value: value is not None)
    for value in distinct:
        for values, group in _grouped(groups[value,], tags[1:]):
            yield {tags[0]: value, **values}, group


def _chosen(given: list[Record], kind: Kind, options: PlotOptions) -> list[Record]:
    where = options.where
    if isinstance(where, Mapping) and "metric" in where:
        names = [name for given in listed(where["metric"]) for name in str(given).split(",")]  # type: ignore[arg-type]
        options = replace(options, metric=[*listed(options.metric), *names])
        where = {tag: value for tag, value in where.items() if tag != "metric"}
    records = narrowed(given, chosen_values(given, where))
    records = [record for record in records if record.result.metrics or record.result.curves]
    if not records:
        raise InputError("These results hold no metric or curve, so there is nothing to draw.")
    found = [record for record in records if within(record.scope, options.direction or "")]
    if not found:
        others = ", ".join(dict.fromkeys(record.scope for record in records if record.scope))
        raise InputError(
            f"These results have no direction {options.direction!r} to draw. "
            f"They have {others or 'one, which has no name'}."
        )
    return kind.drawable(options, found)


def _varying_within_methods(records: list[Record]) -> list[str]:
    groups = _grouped(records, ["method"])
    return list(dict.fromkeys(tag for _, group in groups for tag in varying(group)))


def _default_panels(records: list[Record], kind: Kind, default: DefaultPanels) -> list[str]:
    if default == "none":
        return []
    within_methods, overall = _varying_within_methods(records), varying(records)
    tags: list[str] = [tag for tag in ("split", "direction") if tag in overall]
    # Real-valued features stand beside codes of one length, as their baseline.
    by_length = "bits" in within_methods or all("bits" in record.tags for record in records)
    if "bits" in overall and by_length and not kind.wide:
        tags.append("bits")
    if default == "all":
        return [*(tag for tag in within_methods if tag not in (*_BUILT_IN, "metric")), *tags]
    return tags


def _styles(methods: list[str], shown: list[Record], options: PlotOptions) -> dict[str, LineStyle]:
    """Numbered among all the methods given, so that `where` changes no method's style."""
    highlighted = listed(options.highlight)
    for name in highlighted:
        if name not in methods:
            raise unknown("method", name, methods)
    others = -1 if any(record.method in highlighted for record in shown) else 0
    return {
        name: LineStyle(number, number, 1 if name in highlighted else others)
        for number, name in enumerate(methods)
    }


def _label(method: str, variant: Tags) -> str:
    parts = [f"{value} bits" if tag == "bits" else str(value) for tag, value in variant.items() if value]
    return ", ".join([method, *parts])


def select(given: list[Record], kind: Kind, options: PlotOptions, default: DefaultPanels) -> list[Panel]:
    """The panels of a plot. In each, a method has a line for each code length, split and direction."""
    methods = list(by_method(given))
    records, x_tag = _chosen(given, kind, options), kind.x_tag(options)
    known = tags_of(records)
    if options.x is not None:
        if x_tag is None:
            raise InputError(f"This kind of plot has its own x axis. To draw over {options.x}, use 'bits'.")
        if options.x not in known:
            raise unknown("tag", options.x, known)
    if options.panels is None:
        panel_tags = [tag for tag in _default_panels(records, kind, default) if tag != x_tag]
    else:
        panel_tags = tag_names(options.panels, known)
    if x_tag in panel_tags:
        raise InputError(f"The tag {x_tag} runs along the x axis, so it cannot also have panels.")
    if "metric" in varying(records) and "metric" not in panel_tags:
        panel_tags.insert(0, "metric")  # Two metrics cannot share a y axis.

    by_panel = list(_grouped(records, panel_tags))
    in_panels = {tag for _, group in by_panel for tag in _varying_within_methods(group)}
    variant_tags = [tag for tag in _BUILT_IN if tag in in_panels and tag != x_tag]
    variants = [variant for variant, _ in _grouped(records, variant_tags)]
    styles = _styles(methods, records, options)

    def series_of(method: str, variant: Tags, group: list[Record]) -> Series:
        check_only_repeats(group, "line", "--panels", x_tag)
        style = styles[method]
        if variant_tags:  # The colour tells the method, unless there is only one.
            number = variants.index(variant)
            style = style._replace(pattern=number, colour=style.colour if len(methods) > 1 else number)
        return Series(_label(method, variant), group, style)

    return [
        Panel(
            tags,
            [
                series_of(method, variant, group)
                for method in methods
                for variant, group in _grouped([e for e in shown if e.method == method], variant_tags)
                if group
            ],
        )
        for tags, shown in by_panel
    ]


def warnings_about(panels: list[Panel], x_tag: str | None) -> list[str]:
    """What is unlike among the results. Those that the user's tags set apart may well differ."""
    records = [record for panel in panels for series in panel.series for record in series.records]
    apart = [tag for tag in (*panels[0].tags, x_tag) if tag and tag not in (*_BUILT_IN, "metric", "method")]
    groups = (group for _, group in _grouped(records, apart))
    return list(dict.fromkeys(warning for group in groups for warning in mixing_warnings(group)))
