"""A measure as the user names it, such as `t2i/hit@5`. It prints as it parses."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal, InvalidOperation
from difflib import get_close_matches
from typing import Any

from rankgauge.errors import InputError, unknown
from rankgauge.metrics.curves import CMC_DEPTH
from rankgauge.metrics.definition import Definition, Findings, Summary
from rankgauge.metrics.registry import CURVES, METRICS, SPELLINGS

Names = Iterable[str] | str | None

_LETTERS = "K stands for a cutoff, D for a Hamming radius and F for a fraction."
_OTHER_TOOLS = {
    **dict.fromkeys(("recip_rank", "reciprocal_rank", "rr"), "mrr"),
    **dict.fromkeys(("success", "accuracy", "acc", "top", "hit_rate", "hits"), "hit"),
    **dict.fromkeys(("ap", "average_precision"), "map"),
    "rprec": "r_precision",
    "auc": "roc_auc",
}


def listed(names: Names) -> list[str]:
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def scoped(scope: str, name: object) -> str:
    """A result's key, `[split/][direction/]name`."""
    return f"{scope}/{name}" if scope else str(name)


def split_scope(key: str) -> tuple[str, str]:
    scope, _, name = key.rpartition("/")
    return scope, name


def within(scope: str, wanted: str) -> bool:
    """Whether a scope is the one wanted, or has that split or direction. The empty one wants all."""
    return wanted.lower() in ("", scope.lower(), *scope.lower().split("/"))


class _Unknown(Definition):
    """A saved metric that a later version defines."""

    def summarise(self, findings: Findings) -> Summary:
        raise InputError("This version of rankgauge cannot compute that metric.")


def _fraction(text: str, given: str) -> Decimal:
    with suppress(InvalidOperation):
        value = Decimal(text)
        if 0 <= value <= 1 and value.adjusted() > -100:
            return Decimal(f"{value.copy_abs():f}".rstrip("0").rstrip(".") if value % 1 else int(value))
    raise InputError(f"Metric {given!r} needs a number from 0 to 1 after its '=', such as 0.001 or 1e-3.")


def _form_and_parameter(name: str, given: str) -> tuple[str, Any]:
    """In a form, K is a cutoff, D a Hamming radius and F a fraction."""
    stem, equals, fraction = name.partition("=")
    if equals and SPELLINGS.get(f"{stem}=F", f"{stem}=F") in METRICS:
        return f"{stem}=F", _fraction(fraction, given)
    if numbered := re.fullmatch(r"(.+@h?)([0-9]{1,18})", name):
        return numbered[1] + ("D" if numbered[1].endswith("h") else "K"), int(numbered[2])
    return name, None


def _meant(name: str) -> str | None:
    """The metric that another tool calls so, or that differs by a slip of the keyboard. Never another."""
    parts = re.fullmatch(r"(.+?)(?:(@h|[@=._]|_at_|_cut[_.])?([0-9][0-9.e-]*))?", name)
    if parts is None:
        return None
    stem, sign, number = parts.groups()
    ending = "" if number is None else {"@h": "@hD", "=": "=F"}.get(sign, "@K")
    forms = [form for form in (*METRICS, *SPELLINGS) if form.endswith(ending) and (ending or form.islower())]
    stems = [form.removesuffix(ending) for form in forms]
    for close in get_close_matches(_OTHER_TOOLS.get(stem, stem), stems, n=1, cutoff=0.85):
        return SPELLINGS.get(close + ending, close + ending).rstrip("KDF") + (number or "")
    return None


def _no_such_metric(name: str, given: str) -> InputError:
    if "," in name:
        return InputError(f"{given!r} is several metrics. Give them as a list, or repeat -m for each.")
    if name.startswith("r@"):
        return InputError(f"Unknown metric {given!r}. What papers print as R@K is 'hit{name[1:]}'.")
    if (needed := name.removesuffix("@k") + "@K") in METRICS.keys() | SPELLINGS:
        return InputError(f"Metric {given!r} needs a number for its cutoff, as in '{needed[:-1]}10'.")
    if f"{name}=F" in METRICS:
        return InputError(f"Metric {given!r} needs a fraction, as in '{name}=0.01'.")
    if name in CURVES:
        return InputError(f"{given!r} is a curve, not a metric. Ask for it with curves= (--curve).")
    nearest = _meant(name)
    hint = f" Did you mean {nearest!r}?" if nearest else ""
    return InputError(f"Unknown metric {given!r}.{hint} Choose from: {', '.join(METRICS)}. {_LETTERS}")


@dataclass(frozen=True)
class Measure:
    """A metric or a curve as it was asked for: its definition, with a parameter and a scope."""

    form: str  # its key in the registry, such as "map@K"
    definition: Definition = field(compare=False)
    parameter: Any = None
    scope: str = ""  # the split and direction that it is asked or given for
    is_curve: bool = False

    @classmethod
    def parse(cls, text: str) -> "Measure":
        if not isinstance(text, str):
            raise InputError(f"A metric is a name such as 'map@100', not {text!r}.")
        scope, name = split_scope(text.strip())
        form, parameter = _form_and_parameter(re.sub("^rank-", "rank@", name.lower()), text)
        form = SPELLINGS.get(form, form)
        if form not in METRICS:
            raise _no_such_metric(name.lower(), text)
        if parameter == 0 and form.endswith("K"):
            raise InputError(f"Metric {text!r} has a cutoff of 0, but ranks start at 1.")
        return cls(form, METRICS[form], parameter, scope)

    @classmethod
    def parse_curve(cls, text: str) -> "Measure":
        name, depth = str(text).strip().lower(), None
        if deep := re.fullmatch(r"(\w+)@0*([1-9][0-9]{0,17})", name):
            name, depth = deep[1], int(deep[2])
        if name not in CURVES or (depth and not CURVES[name].takes_depth):
            deeper = [f"{form}@500" for form, curve in CURVES.items() if curve.takes_depth]
            raise unknown("curve", text, [*CURVES, *deeper])
        return cls(name, CURVES[name], depth, is_curve=True)

    @classmethod
    def of_key(cls, key: str) -> "Measure":
        """The metric of a result's key, even one that this version does not know."""
        try:
            return cls.parse(key)
        except InputError:
            scope, name = split_scope(key)
            return cls(name, _Unknown(unit="unknown"), scope=scope)

    def under(self, scope: str) -> "Measure":
        return replace(self, scope=scope)

    @property
    def _parameter_text(self) -> str:
        return f"{self.parameter:f}" if isinstance(self.parameter, Decimal) else str(self.parameter)

    @property
    def name(self) -> str:
        """Without the scope."""
        if self.parameter is None or self.is_curve:
            return self.form
        return self.form[:-1] + self._parameter_text

    @property
    def as_asked(self) -> str:
        return f"{self}@{self.parameter}" if self.is_curve and self.parameter else str(self)

    @property
    def depth(self) -> int:
        """How deep a curve goes."""
        return int(self.parameter or CMC_DEPTH) if self.is_curve else 0

    def __str__(self) -> str:
        return scoped(self.scope, self.name)

    @property
    def title(self) -> str:
        """As a paper heads its column."""
        title = self.definition.title.format(self._parameter_text) or self.name.replace("_", " ")
        return f"{self.scope.replace('/', ' ')} {title}".strip()

    @property
    def scale(self) -> int:
        return 100 if self.definition.unit in ("rate", "sum") else 1

    def show(self, value: float) -> str:
        """As papers print it: rates in percent."""
        return f"{value * self.scale:.{4 if self.definition.unit in ('grade', 'unknown') else 2}f}"
