"""What an audit found, as text and as plain JSON."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from rankgauge.errors import InputError
from rankgauge.io.markup import aligned, one_line
from rankgauge.metrics.measure import Measure
from rankgauge.result import Result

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

    Where the items have names, a duplicate also has `query_name` and `gallery_name`, and a suspect `name`.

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
    other_splits : dict of str to Audit
        The attributes above are of the truth's first split. Each further one has its audit here.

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
    other_splits: dict[str, "Audit"] = field(default_factory=dict)
    _truth = ""  # the fingerprint of the truth, where it is known

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"other_splits": {}} | state)  # Release 0.2.0 audited one split.

    def add_to(self, result: Result) -> None:
        """Put this audit into a result, so that it is saved with it and shown in its report.

        Parameters
        ----------
        result : Result
            Of the same truth. Use that of the model whose scores were audited.

        Examples
        --------
        >>> scores, truth = rg.Cosine(np.eye(8)), rg.Labels([0, 1] * 4)
        >>> result = rg.evaluate(scores, truth, "map")
        >>> rg.audit(scores, truth).add_to(result)
        >>> rg.report(result, "report.html")
        """
        if not isinstance(result, Result):
            raise InputError(f"An audit goes into one result of rg.evaluate, not a {type(result).__name__}.")
        if self._truth not in ("", result.details.fingerprint):
            raise InputError(
                "This audit is of another truth than the result, so its leads would name the wrong items. "
                "Give audit and evaluate the same truth, directions and queries."
            )
        result.details.audit = to_plain(self)

    def _metric_rows(self) -> list[list[str]]:
        rows = [["metric", "as given", "without the near-copies"]]
        for key, value in self.metrics_without_duplicates.items():
            rows.append([key, *map(Measure.of_key(key).show, (self.metrics[key], value))])
        return rows

    def _paragraphs(self) -> list[str]:
        parts = []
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
        return [*parts, *map(one_line, self.notes)]

    def __repr__(self) -> str:
        parts = [f"Audit. {LEADS}", *self._paragraphs()]
        for split, audit in self.other_splits.items():
            parts += [f"Audit of the split {one_line(split)}.", *audit._paragraphs()]
        return "\n\n".join(parts)


def to_plain(audit: Audit) -> dict[str, Any]:
    """The form in which a result saves it."""
    return asdict(audit)


def from_plain(saved: Mapping[str, Any]) -> Audit:
    """Keys that a later release has added are passed over."""
    others = {split: from_plain(audit) for split, audit in saved.get("other_splits", {}).items()}
    known = {each.name: saved[each.name] for each in fields(Audit) if each.name != "other_splits"}
    return Audit(**known, other_splits=others)
