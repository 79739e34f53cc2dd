"""What a result knows about each of its splits and directions."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Scope:
    split: str = ""
    direction: str = ""
    unit: str = "query"  # the group of queries that is resampled, or "query"
    truth: str = ""  # its own fingerprint; results of format 1 have none
    rules: dict[str, str] = field(default_factory=dict)  # where its convention is not the result's
    depth: int | None = None  # of its ranked lists
