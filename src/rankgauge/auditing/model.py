"""What an audit found, as text and as plain JSON."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

from rankgauge.io.markup import aligned, one_line
from rankgauge.metrics.measure import Measure

LEADS = "These are leads for a person to check, not verdicts: a weak model raises some of them too."
TITLES = {
    "duplicates": "Near-copies of queries in the gallery",
    "suspects": "Items whose neighbours agree on another label",
    "merges": "Pairs of labels that look like one",
}
_SHOWN = 10


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return " and ".join(map(_cell, value))
    return f"{value:.3f}" if isinstance(value, float) else one_line(str(value))


def _table(findings: list[dict[str, Any]]) -> Iterator[str]:
    yield aligned([list(findings[0]), *([_cell(v) for v in each.values()] for each in findings[:_SHOWN])])
    if len(findings) > _SHOWN:
        yield f"… and {len(findings) - _SHOWN} more"


@dataclass(repr=False, kw_only=True)
class Audit:
    """Leads on faults in a test set, for a person to check. Each list has the most doubtful first.

    Attributes
    ----------
    duplicates : list of dict
        The `query` and `gallery` indices of each near-copy that is not ignored. `ratio` is its distance over
        that of the query's next neighbour.
    metrics, metrics_without_duplicates : dict of str to float
        The metrics as they are, and with the copies deleted. Both are empty without duplicates.
    suspects : list of dict
        The `side`, `index` and `label` of each item whose neighbours agree on the label `likely`.
        `agreement` is the share of them that do. In one set the side is "query".
    merges : list of dict
        Two `labels` whose items are each other's neighbours. `mixing` is 0 for labels that keep apart, and
        about 1 for one class that was split at random.
    unchecked : dict of str to str
        For each of the three lists that could not be made, the reason.
    notes : list of str
        What else limited the audit.

    Examples
    --------
    >>> audit = rg.audit(rg.Cosine(np.eye(8)), rg.Labels(np.ones((8, 2))))
    >>> audit.duplicates, audit.unchecked["suspects"]
    ([], 'multi-hot labels give an item no single class')
    """

    duplicates: list[dict[str, Any]]
    metrics: dict[str, float]
    metrics_without_duplicates: dict[str, float]
    suspects: list[dict[str, Any]]
    merges: list[dict[str, Any]]
    unchecked: dict[str, str]
    notes: list[str]

    def _metric_rows(self) -> list[list[str]]:
        rows = [["metric", "as given", "without the near-copies"]]
        for key, value in self.metrics_without_duplicates.items():
            rows.append([key, *map(Measure.of_key(key).show, (self.metrics[key], value))])
        return rows

    def __repr__(self) -> str:
        parts = [f"Audit. {LEADS}"]
        for check, title in TITLES.items():
            findings = getattr(self, check)
            if check in self.unchecked:
                parts.append(f"{title}: cannot be checked, since {self.unchecked[check]}.")
            elif findings:
                parts.append("\n".join([f"{title}: {len(findings)}", *_table(findings)]))
            else:
                parts.append(f"{title}: none found.")
            if check == "duplicates" and self.metrics_without_duplicates:
                parts.append(aligned(self._metric_rows()))
        return "\n\n".join([*parts, *map(one_line, self.notes)])


def to_plain(audit: Audit) -> dict[str, Any]:
    """The form in which a result saves it."""
    return asdict(audit)


def from_plain(saved: Mapping[str, Any]) -> Audit:
    """Keys that a later release has added are passed over."""
    return Audit(**{each.name: saved[each.name] for each in fields(Audit)})
