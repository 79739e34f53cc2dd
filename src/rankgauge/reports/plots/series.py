"""Sorts records into panels, and those of each panel into series, each of which is one line."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from matplotlib.colors import is_color_like, to_hex

from rankgauge.errors import InputError, unknown
from rankgauge.metrics.measure import listed, within
from rankgauge.reports.display_names import DisplayNames
from rankgauge.reports.grouping import by_method, by_tags, check_only_repeats
from rankgauge.reports.mixing import mixing_warnings
from rankgauge.reports.plots.kind import Kind, Orders, Panel, PlotOptions, Series, Tags
from rankgauge.reports.plots.paper_figure import COLOURS, LineStyle
from rankgauge.reports.plots.plot_titles import value_title
from rankgauge.reports.plots.sizes import CODES, along_size
from rankgauge.reports.records import Record, given_values, tags_of, values_of, varying
from rankgauge.reports.selection import (
    chosen_values,
    groups_among,
    known_tags,
    narrowed,
    split_by_groups,
    tag_names,
    tag_orders,
)
from rankgauge.result.tags import Tag

# Which tags get panels where the user names none: no tag, the built-in ones, or all that vary.
DefaultPanels = Literal["none", "built-in", "all"]

# Where these vary within a panel, each value gets a series.
_BUILT_IN = ("bits", CODES, "split", "direction")


def _grouped(
    records: list[Record], tags: Sequence[str], orders: Orders
) -> Iterator[tuple[Tags, list[Record]]]:
    """`by_tags` in the order of the panels, with the last tag changing fastest."""
    groups = by_tags(records, tags)

    def places(values: tuple[Tag | None, ...]) -> list[int]:
        return [orders[tag].index(value) for tag, value in zip(tags, values, strict=True)]

    for values in sorted(groups, key=places):
        yield dict(zip(tags, values, strict=True)), groups[values]


def _orders(records: list[Record], chosen: dict[str, list[Tag]], names: DisplayNames) -> Orders:
    """As a table orders its rows and columns."""
    orders: Orders = {}
    for tag, values in tag_orders(records, chosen, names).items():
        # A protocol's main split has no name, and comes first.
        orders[tag] = [None, *values] if tag == "split" else [*values, None]
    return orders


def _in_direction(records: list[Record], direction: str | None) -> list[Record]:
    records = [record for record in records if record.result.metrics or record.result.curves]
    if not records:
        raise InputError("These results hold no metric or curve, so there is nothing to draw.")
    found = [record for record in records if within(record.scope, direction or "")]
    if not found:
        others = ", ".join(dict.fromkeys(record.scope for record in records if record.scope))
        raise InputError(
            f"These results have no direction {direction!r} to draw. "
            f"They have {others or 'one, which has no name'}."
        )
    return found


def _chosen(given: list[Record], kind: Kind, options: PlotOptions) -> tuple[list[Record], Orders]:
    """The records to draw. Metrics and groups become tags only after the results have been chosen."""
    where, of_groups = options.where, {}
    if isinstance(where, Mapping):
        metrics = [name for text in listed(where.get("metric")) for name in str(text).split(",")]  # type: ignore[arg-type]
        options = replace(options, metric=[*listed(options.metric), *metrics])
        where = {tag: value for tag, value in where.items() if tag != "metric"}
        if kind.takes_groups:
            of_groups = {group: where.pop(group) for group in groups_among(list(where), given)}
    chosen = chosen_values(given, where)
    records = kind.drawable(options, _in_direction(narrowed(given, chosen), options.direction))
    records = along_size(records, options)
    known = known_tags(records) if kind.takes_groups else tags_of(records)
    named = [*tag_names(options.panels, known), *tag_names(options.lines, known), *of_groups]
    for tag in (options.x, options.y):
        if tag is not None and tag not in known:
            raise unknown("tag", tag, known)
    if kind.takes_groups:
        records = split_by_groups(records, [*named, *kind.axis_tags(options)])
        in_groups = chosen_values(records, of_groups)
        records, chosen = narrowed(records, in_groups), chosen | in_groups
    if options.metric:
        chosen["metric"] = given_values(records, "metric")
    return records, _orders(records, chosen, options.names)


def _varying_within_methods(records: list[Record]) -> list[str]:
    groups = by_tags(records, ["method"]).values()
    return list(dict.fromkeys(tag for group in groups for tag in varying(group)))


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


def _panel_and_line_tags(
    records: list[Record], kind: Kind, options: PlotOptions, default: DefaultPanels
) -> tuple[list[str], list[str]]:
    known, along = tags_of(records), kind.axis_tags(options)
    lines = [tag for tag in tag_names(options.lines, known) if tag != "method"]
    if options.panels is None:
        panels = [tag for tag in _default_panels(records, kind, default) if tag not in (*along, *lines)]
    else:
        panels = tag_names(options.panels, known)
    for tag in (*panels, *lines):
        if tag in along:
            axis, role = "xy"[along.index(tag)], "panels" if tag in panels else "lines"
            raise InputError(f"The tag {tag} runs along the {axis} axis, so it cannot also have {role}.")
        if tag in panels and tag in lines:
            raise InputError(f"The tag {tag} cannot have both panels and lines.")
    if "metric" in varying(records) and "metric" not in (*panels, *lines, *along):
        panels.insert(0, "metric")  # Two metrics share a y axis only where the user says so.
    in_panels = {tag for group in by_tags(records, panels).values() for tag in _varying_within_methods(group)}
    lines += [tag for tag in _BUILT_IN if tag in in_panels and tag not in (*along, *lines)]
    if not kind.one_series:
        return panels, lines
    if options.lines:
        raise InputError("This plot has no lines. Leave out lines, or give that tag panels.")
    methods = ["method"] if "method" in varying(records) and "method" not in (*panels, *along) else []
    return [*panels, *lines, *methods], []


def _styles(names: list[str], display: DisplayNames) -> dict[str, LineStyle]:
    """Names with a colour of the user's are numbered by the display names, and so look alike everywhere."""
    for name, colour in display.colours.items():
        if not is_color_like(colour):
            raise InputError(f"The colour of {name!r} is {colour!r}. Give one such as '#D55E00' or 'red'.")
    styles = {
        name: LineStyle(colour, number) for number, (name, colour) in enumerate(display.colours.items())
    }
    taken = set(map(to_hex, display.colours.values()))
    free = [colour for colour in COLOURS if to_hex(colour) not in taken] or COLOURS
    for number, name in enumerate(name for name in names if name not in display.colours):
        styles[name] = LineStyle(free[number % len(free)], len(display.colours) + number)
    return styles


def _method_styles(methods: list[str], shown: list[Record], options: PlotOptions) -> dict[str, LineStyle]:
    """Numbered among all the methods given, so that `where` changes no method's style."""
    highlighted = listed(options.highlight)
    for name in highlighted:
        if name not in methods:
            raise unknown("method", name, methods)
    others = -1 if any(record.method in highlighted for record in shown) else 0
    in_order = [*(name for name in options.names.order if name in methods), *methods]
    styles = _styles(list(dict.fromkeys(in_order)), options.names)
    return {name: styles[name]._replace(emphasis=1 if name in highlighted else others) for name in methods}


def _label_parts(record: Record, tags: list[str], names: DisplayNames) -> Iterator[str]:
    """A legend has little room, so a direction keeps its short name, and a main split has none."""
    for tag in tags:
        if tag == "direction" and tag in record.tags:
            yield names.text(str(record.tags[tag]))
        elif tag in record.tags or tag not in _BUILT_IN:
            yield value_title(tag, record, names, " = ")


def select(
    given: list[Record], kind: Kind, options: PlotOptions, default: DefaultPanels, methods: Sequence[str] = ()
) -> tuple[list[Panel], Orders]:
    """The panels of a plot. In each, a method has a line for each code length, split and direction.

    `methods` are those of other plots, which are to keep their styles in this one.
    """
    along = kind.axis_tags(options)
    if not along and (options.x or options.y):
        raise InputError(
            f"This kind of plot has its own x axis. To draw over {options.x or options.y}, use 'sweep'."
        )
    if not along and options.xscale == "even":
        raise InputError("Only a sweep has values to space evenly. Choose the xscale linear or log.")
    records, orders = _chosen(given, kind, options)
    panel_tags, line_tags = _panel_and_line_tags(records, kind, options, default)
    all_methods = list(dict.fromkeys([*methods, *by_method(given)]))
    styles = _method_styles(all_methods, records, options)
    variants = [tuple(variant.values()) for variant, _ in _grouped(records, line_tags, orders)]
    variant_names = [", ".join(map(str, values)) for values in variants]
    variant_styles = _styles(variant_names, options.names)
    # The lines that the user asks for of a lone method need no name of it.
    named = [] if options.lines and line_tags and len(values_of(records, "method")) == 1 else ["method"]

    def series_of(tags: Tags, group: list[Record]) -> Series:
        off_axes = [{tag: value for tag, value in each.tags.items() if tag not in along} for each in group]
        checked = [
            each._replace(tags=tags | {"method": group[0].method})
            for each, tags in zip(group, off_axes, strict=True)
        ]
        check_only_repeats(checked, "line", "--panels" if kind.one_series else "--panels or --lines")
        method, number = group[0].method, variants.index(tuple(tags[tag] for tag in line_tags))
        style = styles[method]
        if line_tags and (len(all_methods) == 1 or not named):
            style = style._replace(colour=variant_styles[variant_names[number]].colour, pattern=number)
        elif line_tags:  # The colour tells the method.
            style = style._replace(pattern=number)
        label = ", ".join(_label_parts(group[0], [*named, *line_tags], options.names))
        return Series(label, group, style, (orders["method"].index(method), number))

    series_tags = line_tags if "method" in along and kind.one_series else ["method", *line_tags]
    panels = [
        Panel(tags, [series_of(*each) for each in _grouped(shown, series_tags, orders)])
        for tags, shown in _grouped(records, panel_tags, orders)
    ]
    return panels, orders


def warnings_about(panels: list[Panel], kind: Kind, options: PlotOptions) -> list[str]:
    """What is unlike among the results. Those that the user's tags set apart may well differ."""
    records = [record for panel in panels for series in panel.series for record in series.records]
    named = (*panels[0].tags, *kind.axis_tags(options), *tag_names(options.lines, tags_of(records)))
    groups = by_tags(records, [tag for tag in named if tag not in (*_BUILT_IN, "metric", "method")])
    found = (warning for group in groups.values() for warning in mixing_warnings(group))
    return list(dict.fromkeys([*found, *kind.warnings(panels, options)]))
