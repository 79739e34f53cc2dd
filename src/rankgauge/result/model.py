"""The result of one evaluation."""

import html
import json
from dataclasses import dataclass
from pathlib import Path

from rankgauge.arrays import Array
from rankgauge.atomic import FilePath, write_text
from rankgauge.convention import Convention
from rankgauge.errors import InputError
from rankgauge.metrics.metric import Metric
from rankgauge.result.document import from_document, to_document
from rankgauge.result.names import Named


@dataclass(eq=False, repr=False, kw_only=True)
class Result:
    """Figures, and all that is needed to plot, compare and cite them. Rates are fractions."""

    name: str | None
    bits: int | None
    convention: Convention
    metrics: dict[str, float]
    tie_range: dict[str, tuple[float, float]]
    per_query: dict[str, Array]
    curves: dict[str, dict[str, Array]]
    query_groups: dict[str, Array]
    warnings: list[str]

    _version: str
    _measure: str
    _sizes: tuple[int, int | None]
    _fingerprint: str
    # By direction, and only where queries are not all alike.
    _weights: dict[str, Array]
    _folds: dict[str, Array]

    def __post_init__(self) -> None:
        for field in ("metrics", "tie_range", "per_query", "curves", "query_groups"):
            setattr(self, field, Named(getattr(self, field)))

    def __getitem__(self, metric: str) -> float:
        return self.metrics[metric]

    __iter__ = None  # or Python would iterate by asking for result[0], result[1], …

    def __contains__(self, metric: object) -> bool:
        return metric in self.metrics

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and to_document(vars(self)) == to_document(vars(other))

    @property
    def signature(self) -> str:
        """One line that says what was measured and under which rules."""
        measure = self._measure + (f" {self.bits} bits" if self.bits else "")
        queries, gallery = self._sizes
        sizes = f"{queries} x {gallery}" if gallery else f"{queries} queries"
        return (
            f"rankgauge {self._version} | {measure} | {self.convention} | {sizes} | truth {self._fingerprint}"
        )

    def _rows(self) -> list[tuple[str, str, str]]:
        rows = []
        for name, value in self.metrics.items():
            show = Metric.parse(name).show
            least, greatest = map(show, self.tie_range.get(name, (value, value)))
            rows.append((name, show(value), "" if least == greatest else f"{least} to {greatest}"))
        return [("metric", "value", "tie range" if any(row[2] for row in rows) else ""), *rows]

    def __str__(self) -> str:
        rows = self._rows()
        left, right = (max(len(row[column]) for row in rows) for column in (0, 1))
        lines = [f"{name:<{left}}  {value:>{right}}  {ties}".rstrip() for name, value, ties in rows]
        return "\n".join([*([self.name] if self.name else []), *lines, self.signature])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        head, *body = self._rows()
        rows = [
            "<th>" + "</th><th>".join(head) + "</th>",
            *("<td>" + "</td><td>".join(r) + "</td>" for r in body),
        ]
        notes = "".join(
            f"<p><small>{html.escape(note)}</small></p>" for note in [self.signature, *self.warnings]
        )
        table = "".join(f"<tr>{row}</tr>" for row in rows)
        caption = f"<caption>{html.escape(self.name or '')}</caption>"
        return f'<div class="tex2jax_ignore mathjax_ignore"><table>{caption}{table}</table>{notes}</div>'

    def save(self, path: FilePath) -> None:
        """Write versioned JSON, which `load` reads back exactly. The file appears only when whole."""
        document = to_document(vars(self)) | {"signature": self.signature}
        write_text(path, json.dumps(document, separators=(",", ":"), allow_nan=False) + "\n")


def load(path: FilePath) -> Result:
    """Read a result that `Result.save` or the command line's `-o` wrote."""
    try:
        return Result(**from_document(json.loads(Path(path).read_bytes())))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except InputError as error:
        raise InputError(f"Cannot load {path}: {error}") from error
    except RecursionError as error:
        raise InputError(f"Cannot load {path}: its JSON is nested too deeply.") from error
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not a whole rankgauge result: {reason}.") from error
