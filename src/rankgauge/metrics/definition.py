"""The one interface of per-query metrics, pooled metrics, curves and numbers that derive from those."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, NamedTuple

from rankgauge.arrays import Array
from rankgauge.convention import Convention
from rankgauge.metrics.aggregate import Statistic
from rankgauge.metrics.context import Context, SplitSetting
from rankgauge.placement.pooled_counts import PairCounts
from rankgauge.placement.tie_groups import Needs

ONE_CAPTION = "one caption per image (cmc='single_gallery_shot') defines only hit@K, rsum and the cmc curve"


class Part(NamedTuple):
    """What was found in one trial and fold of a scope."""

    setting: SplitSetting
    trial: int
    places: Array  # where each of its queries stands in the scope
    sums: Any  # what the measure's `of_block` gave, added over the blocks
    weight: float  # of all its counted queries
    bands: list[Any]  # what the measure's `of_band` gave for each band of matches
    to_values: Callable[[Array], Array]  # from keys to the scores' own units


class Summary(NamedTuple):
    """All that a result holds of one measure."""

    value: float | None = None
    trials: Array | None = None  # a value for each trial
    tie_range: tuple[float, float] | None = None
    per_query: Array | None = None  # trials × queries
    curve: dict[str, Array] | None = None
    threshold: float | None = None
    warnings: tuple[str, ...] = ()


class Findings(NamedTuple):
    """What was found in one scope, for one measure."""

    parameter: Any
    parts: list[Part]
    queries: int
    weights: Array | None
    folds: Array | None
    # For each measure that this one is made from, its summary, or that of each direction.
    made_from: dict[str, list[Summary]]


@dataclass(frozen=True, eq=False)
class Definition(ABC):
    """How one metric or curve is computed.

    `needs` says what must be counted. `of_block` or `of_band` reads those counts, and `summarise` makes the
    value of what they gave. `parameter` is the number in its name, such as the K of map@K.
    """

    _: KW_ONLY
    formula: str = ""
    source: str = ""
    title: str = ""  # as a paper heads its column, with {} for the parameter; by default, the name
    unit: Literal["rate", "rank", "grade", "sum", "unknown"] = "rate"
    less_is_better: bool = False
    auxiliary: bool = False  # shown beside another metric, but left out of tables unless asked for

    # Whether it has one value for a whole split, rather than one for each direction.
    spans_directions: ClassVar[bool] = False
    # Whether it is summed in floats over blocks, which must then not depend on the number of threads.
    sums_floats: ClassVar[bool] = False
    # Whether it is about queries without a match, which are then no cause to warn.
    expects_unmatched: ClassVar[bool] = False

    @property
    def needs_ranks(self) -> bool:
        """Whether it has no value for a relevant item that is never found."""
        return False

    def obstacle(self, parameter: Any, setting: SplitSetting) -> str | None:
        """Why it cannot be given here, if so."""
        return ONE_CAPTION if setting.weights is not None else None

    def needs(self, parameter: Any, setting: SplitSetting) -> Needs:
        return Needs()

    def rules(self, parameter: Any) -> tuple[str, ...]:
        """The fields of the convention that bear on it, besides `ties` and `no_relevant`."""
        return ()

    def made_from(self) -> tuple[str, ...]:
        """The measures that its summary reads."""
        return ()

    def brings(self, parameter: Any) -> tuple[str, ...]:
        """The metrics that come with it, where they apply."""
        return ()

    def statistic(self, convention: Convention) -> Statistic | None:
        """How per-query values, its own or those it is made from, give its value. None if they do not."""
        return None

    def of_block(self, context: Context) -> Any:
        """What it takes from one block's placement: something that adds with +, or None."""
        return None

    def of_band(self, counts: PairCounts, parameter: Any) -> Any:
        """What it takes from the pooled counts of one band of matches."""
        return None

    @abstractmethod
    def summarise(self, findings: Findings) -> Summary: ...
