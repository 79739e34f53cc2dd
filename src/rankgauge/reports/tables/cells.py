"""Works out each cell's value, its interval, and the test of its difference from the baseline's."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from rankgauge.metrics.measure import Measure
from rankgauge.reports.records import Record
from rankgauge.reports.statistics import resampling
from rankgauge.reports.statistics.contests import Change, assess, contest
from rankgauge.reports.statistics.quantities import Quantity
from rankgauge.reports.statistics.units import Units
from rankgauge.reports.tables.arrangement import Address, Arrangement
from rankgauge.result.tags import Tag


@dataclass(frozen=True)
class Cell:
    value: float
    std: float | None = None  # over seeds or trials
    interval: tuple[float, float] | None = None
    p: float | None = None
    within_ties: bool = False
    quoted: bool = False
    uses_test_queries: bool = False


@dataclass
class LegendFacts:
    """What the cells' statistics rest on, for the legend. Each list has an item for each such cell."""

    baseline: dict[str, Tag | None]  # the tags that tell it from its rivals
    resamples: int
    units: list[str] = field(default_factory=list)  # the kind that was resampled
    seeds_in_std: list[int] = field(default_factory=list)  # how many, or 0 where it is over trials
    lone_seeds: int = 0  # how many cells have a single seed
    interval_covers_seeds: list[bool] = field(default_factory=list)
    test_covers_seeds: list[bool] = field(default_factory=list)
    paired_by_seed: list[bool] = field(default_factory=list)  # for each test that covers seeds
    fixed_rivals: bool = False  # whether seeds are tested against one result without a seed
    has_repeats: bool = False  # whether a cell holds several results, or one with a seed
    without_queries: list[Measure] = field(default_factory=list)  # metrics with no per-query values


def _uses_test_queries(numbers: list[Record]) -> bool:
    return any(
        number.result.details.correction.get(scope, {}).get("uses_test_queries", False)
        for number in numbers
        for scope in number.result.details.scopes_behind(number.measure)
    )


class CellStatistics:
    """Works out all the `cells` of a table, and the `facts` that its legend needs."""

    def __init__(
        self, arrangement: Arrangement, baseline: dict[str, Tag | None], resamples: int, seed: int
    ) -> None:
        self.facts, self._arrangement = LegendFacts(baseline, resamples), arrangement
        self._quantities: dict[Address, Quantity] = {}
        self._bases: dict[Address, Address] = {}  # the baseline's cell, for each that is compared with one
        checked: dict[Hashable, Units | None] = {}
        for addresses in arrangement.contests:
            self._pair(addresses, checked)
        self.cells = {address: self._summary(address) for address in arrangement.numbers}
        found, changes = assess(self._quantities, self._bases, resamples, seed)
        for address, interval in found.items():
            quantity = self._quantities[address]
            self.facts.units += [member.units.kind for member in quantity.members]
            self.facts.interval_covers_seeds.append(quantity.runs.has_seeds)
            self.cells[address] = replace(self.cells[address], interval=interval)
        for addresses in arrangement.contests:
            self._set_tests({address: changes[address] for address in addresses if address in changes})

    def _name(self, address: Address) -> str:
        arrangement = self._arrangement
        return arrangement.name_of(
            arrangement.rival_tags + arrangement.described, arrangement.rival_of(address)
        )

    def _pair(self, addresses: list[Address], checked: dict[Hashable, Units | None]) -> None:
        numbers = self._arrangement.numbers
        if not (
            cells := {address: numbers[address] for address in addresses if not numbers[address][0].is_quoted}
        ):
            return
        self._quantities |= contest(cells, self._name, checked)
        for base, (number, *_) in cells.items():
            if all(number.tags.get(tag) == value for tag, value in self.facts.baseline.items()):
                self._bases |= {address: base for address in cells if address != base}

    def _summary(self, address: Address) -> Cell:
        numbers, facts = self._arrangement.numbers[address], self.facts
        if (quantity := self._quantities.get(address)) is None:
            return Cell(sum(number.weight * number.value for number in numbers), quoted=True)
        runs, value, std = quantity.runs, quantity.value, quantity.std
        facts.has_repeats |= len(numbers) > len(quantity.members) or runs.seeded
        facts.lone_seeds += runs.seeded and not runs.has_seeds
        if std is not None:
            facts.seeds_in_std.append(len(runs.values) if runs.has_seeds else 0)
        if quantity.estimate is None:
            facts.without_queries += [
                each.records[0].measure.under("") for each in quantity.members if not each.estimate
            ]
        base = self._quantities[self._bases[address]] if address in self._bases else None
        within_ties = base is not None and abs(value - base.value) < max(quantity.tie_width, base.tie_width)
        return Cell(value, std, within_ties=within_ties, uses_test_queries=_uses_test_queries(numbers))

    def _set_tests(self, changes: dict[Address, Change]) -> None:
        corrected = resampling.holm([change.p for change in changes.values()])
        for (address, change), p in zip(changes.items(), corrected, strict=True):
            self.cells[address] = replace(self.cells[address], p=p)
            self.facts.test_covers_seeds.append(change.covers_seeds)
            if change.covers_seeds:
                self.facts.paired_by_seed.append(change.paired_by_seed)
                self.facts.fixed_rivals |= any(
                    self._quantities[each].runs.is_fixed for each in (address, self._bases[address])
                )
