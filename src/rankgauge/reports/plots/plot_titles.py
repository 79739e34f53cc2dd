"""Words the titles, legends and axes of a plot, under the user's display names."""

from rankgauge.errors import InputError
from rankgauge.metrics.measure import Measure
from rankgauge.reports.display_names import DisplayNames
from rankgauge.reports.plots.kind import PlotOptions
from rankgauge.reports.records import Record, of_identities
from rankgauge.reports.tables.style import paper_direction, paper_title
from rankgauge.result.tags import number_in

_AXIS_LABELS = {"bits": "Code length (bits)", "bytes": "Bytes per item", "dim": "Dimensions"}


def metric_title(record: Record, names: DisplayNames) -> str:
    """As the paper's table heads its column."""
    name = record.measure.name
    return names.text(name, paper_title(Measure.of_key(name), of_identities(record.result)))


def metric_units(records: list[Record], options: PlotOptions) -> tuple[str, int]:
    """The label of an axis that shows these records' metrics, and the factor for its values."""
    if len({record.measure.definition.unit for record in records}) > 1:
        metrics = ", ".join(dict.fromkeys(record.measure.name for record in records))
        raise InputError(f"The metrics {metrics} have different units, so give them panels.")
    title = " and ".join(dict.fromkeys(metric_title(record, options.names) for record in records))
    return options.in_units(title) if records[0].measure.scale == 100 else (title, 1)


def axis_label(tag: str, names: DisplayNames) -> str:
    # A symbol such as λ or k1 would become another by its capital.
    usual = tag[0].upper() + tag[1:] if tag.isascii() and len(tag) > 2 else tag
    return names.text(tag, _AXIS_LABELS.get(tag, usual))


def value_title(tag: str, record: Record, names: DisplayNames, between: str = " ") -> str:
    """A record's value of a tag. A bare number would say nothing, so the tag's name goes before it."""
    value = record.tags.get(tag)
    if value is None:
        return {"bits": "real-valued", "split": "main"}.get(tag, f"no {names.text(tag)}")
    if tag == "metric":
        return metric_title(record, names)
    if tag == "direction":
        return names.text(value, paper_direction(str(value), of_identities(record.result)))
    if tag == "bits":
        return f"{value} bits"
    if tag == "method" or (isinstance(value, str) and number_in(value) is None):
        return names.text(str(value))
    return f"{names.text(tag)}{between}{value}"
