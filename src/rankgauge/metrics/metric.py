"""A metric as the user names it. It prints as it parses."""

import re
from dataclasses import dataclass

import numpy as np

from rankgauge.arrays import Array
from rankgauge.convention import Convention
from rankgauge.errors import InputError, unknown
from rankgauge.metrics.ask import Ask, Range
from rankgauge.metrics.registry import METRICS, SPELLINGS, Definition
from rankgauge.placement.model import ALL, Needs, Placement
from rankgauge.truth.captions import DIRECTIONS


def split_direction(name: str) -> tuple[str, str]:
    direction, _, rest = name.partition("/")
    return (direction, rest) if direction in DIRECTIONS and rest else ("", name)


def directed(direction: str, name: object) -> str:
    return f"{direction}/{name}" if direction else str(name)


@dataclass(frozen=True)
class Metric:
    form: str  # its key in the registry
    number: int | None = None
    direction: str = ""

    @classmethod
    def parse(cls, text: str) -> "Metric":
        if not isinstance(text, str):
            raise InputError(f"A metric is a name such as 'map@100', not {text!r}.")
        direction, name = split_direction(text.strip().lower())
        numbered = re.fullmatch(r"(.+@h?)([0-9]{1,18})", name)
        form = name if numbered is None else numbered[1] + ("D" if numbered[1].endswith("h") else "K")
        form, number = SPELLINGS.get(form, form), int(numbered[2]) if numbered else None
        if form not in METRICS:
            if name.startswith("r@"):
                raise InputError(f"Unknown metric {text!r}. What papers print as R@K is 'hit{name[1:]}'.")
            if (needed := name.removesuffix("@k") + "@K") in METRICS.keys() | SPELLINGS:
                raise InputError(f"Metric {text!r} needs a number for its cutoff, as in '{needed[:-1]}10'.")
            shown = re.search(r"[0-9]+$", name)
            raise unknown("metric", text, [re.sub("[KD]$", shown[0], f) if shown else f for f in METRICS])
        if number == 0 and form.endswith("K"):
            raise InputError(f"Metric {text!r} has a cutoff of 0, but ranks start at 1.")
        return cls(form, number, direction)

    def __str__(self) -> str:
        return directed(
            self.direction, self.form if self.number is None else f"{self.form[:-1]}{self.number}"
        )

    @property
    def undirected(self) -> str:
        return split_direction(str(self))[1]

    @property
    def title(self) -> str:
        """As a paper heads its column."""
        name = re.sub(r"^(ndcg|acg|wap|mrr)", lambda acronym: acronym[0].upper(), self.undirected)
        name = name.replace("map", "mAP").replace("minp", "mINP").replace("@r", "@R").replace("_", " ")
        return f"{self.direction} {name}".strip()

    @property
    def definition(self) -> Definition:
        return METRICS[self.form]

    @property
    def is_radius(self) -> bool:
        return self.form.endswith("@hD")

    def needs(self, convention: Convention, bits: int | None) -> Needs:
        if self.is_radius:
            return Needs(thresholds=(min(self.number or 0, bits or 0),))
        reads, cutoff = self.definition.reads, min(self.number or ALL, ALL)
        if self.form == "hit@K" and convention.cmc != "first_match":
            return first_match_needs(convention)
        if self.form == "map@K" and convention.ap_denominator == "first_relevant":
            return Needs(found=cutoff)
        if reads == "first":
            return Needs(found=1)
        return Needs(depth=cutoff if reads == "top" else ALL, grades=self.definition.graded)

    def measure(
        self, placement: Placement, convention: Convention, needs: Needs
    ) -> tuple[Array, Range | None]:
        """Each query's value, and its tie range where there is one."""
        definition, function = self.definition, self.definition.function
        assert function is not None
        ask = Ask(placement, convention, needs, None if self.number is None else min(self.number, ALL))
        values = function(placement.order, ask)
        if convention.no_relevant == "skip":
            values[placement.total == 0] = np.nan
        fixed = any(getattr(convention, rule) in settings for rule, settings in definition.fixed_by.items())
        if definition.tie_range is None or fixed:
            return values, None
        if self.is_radius or not placement.has_ties:
            return values, (values, values)
        least, greatest = definition.tie_range(function, ask)
        # Rounding must neither leave a value outside its own range nor give width to a range that has none.
        flat = greatest - least < 1e-14
        return values, (
            np.where(flat, values, np.minimum(least, values)),
            np.where(flat, values, np.maximum(greatest, values)),
        )

    def show(self, value: float) -> str:
        """As papers print it: rates in percent."""
        return f"{value * self.scale:.{4 if self.definition.unit == 'grade' else 2}f}"

    @property
    def scale(self) -> int:
        return 100 if self.definition.unit in ("rate", "sum") else 1


def first_match_needs(convention: Convention) -> Needs:
    found = ALL if convention.cmc == "single_gallery_shot" else 1
    return Needs(found=found, identities=convention.cmc != "first_match")
