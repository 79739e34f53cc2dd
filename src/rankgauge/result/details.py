"""What a result keeps besides its numbers, for the code that prints, compares and draws results."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from rankgauge.arrays import Array
from rankgauge.metrics.measure import Measure


@dataclass(frozen=True)
class Scope:
    """One split and direction of a result, such as "hard/i2t". Most results have one scope, with no name."""

    split: str = ""
    direction: str = ""
    unit: str = "query"  # what is resampled: the query, or a group of queries such as "identity"
    truth: str = ""  # its fingerprint, where that is known
    rules: dict[str, str] = field(default_factory=dict)  # where its convention is not the result's
    depth: int | None = None  # of its ranked lists
    unmatched: tuple[int, ...] = ()  # the places of the queries with no relevant item

    def __post_init__(self) -> None:
        object.__setattr__(self, "unmatched", tuple(sorted(map(int, self.unmatched))))  # JSON has only lists.


@dataclass(eq=False, kw_only=True)
class Details:
    """How a result was made. Unlike the result's other attributes, these may change between releases."""

    version: str  # of rankgauge
    measure: str  # the scores and their correction in words, such as "cosine"
    sizes: tuple[int, int | None]  # queries and gallery items; ranked lists may not know their gallery
    fingerprint: str  # of the truth
    scopes: dict[str, Scope]  # by the start of their metrics' keys, such as "i2t"
    main: str = ""  # the first metric that was asked for, without its scope
    upgraded: bool = False  # whether it was first saved in format 1, which has no protocol and no depths

    # By scope, and only where there is something to keep.
    weights: dict[str, Array] = field(default_factory=dict)  # of the queries
    folds: dict[str, Array] = field(default_factory=dict)  # each query's fold
    # What each query is called: its name, or the caller's row where names repeat. Without these, its place.
    query_names: dict[str, list[str | int]] = field(default_factory=dict)
    confusion: dict[str, dict[str, Array]] = field(default_factory=dict)
    correction: dict[str, Any] = field(default_factory=dict)

    per_trial: dict[str, Array] = field(default_factory=dict)  # by key: trials × queries

    # Plain JSON, which is saved as it is.
    inputs: dict[str, Any] = field(default_factory=dict)  # the files and options of the command
    items: dict[str, Any] = field(default_factory=dict)  # the items' names and the queries' top matches
    audit: dict[str, Any] = field(default_factory=dict)

    def scope_of(self, scope: str) -> Scope:
        """A sum over directions, such as rsum, has a split but no direction."""
        return self.scopes.get(scope) or Scope(split=scope)

    def queries_at(self, scope: str, places: Iterable[int]) -> list[str | int]:
        """What to call the queries at these places of `per_query`. `queries=` takes these back."""
        names = self.query_names.get(scope)
        return [int(place) if names is None else names[place] for place in places]

    def scopes_behind(self, measure: Measure) -> list[str]:
        """The scopes whose queries a metric counts: one, or all directions for a sum over them."""
        if measure.definition.spans_directions:
            return [key for key, scope in self.scopes.items() if scope.split == measure.scope]
        return [measure.scope]
