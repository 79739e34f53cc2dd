"""An evaluating command's inputs: from its flags, or else from its bundle."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_whole
from rankgauge.cli.options import Shared
from rankgauge.errors import InputError
from rankgauge.evaluation.views import AnyScores, AnyTruth
from rankgauge.files.bundles import USUAL_KEYS, find_key
from rankgauge.files.columns import Role
from rankgauge.files.containers import is_container, listing
from rankgauge.files.image_names import load_names
from rankgauge.files.reading import ReadOptions
from rankgauge.files.sources import Loaded, Sources
from rankgauge.reports.strips import Items

Files = Mapping[str, str | list[str] | None]
COMPUTED = ("distances", "similarities", "ranked_lists")


@dataclass(frozen=True)
class Task:
    scores: AnyScores
    truth: AnyTruth
    usual_curves: list[str]
    pictures: tuple[Items, Items] | None = None
    name: str | None = None


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def _one_query(row: Array, counts: set[int]) -> bool:
    return 1 in counts and row.size > 1 and row.dtype.kind in "biuf" and bool(np.isin(row, (-1, 0, 1)).all())


class Inputs:
    def __init__(self, bundle: str | None, files: Files, shared: Shared) -> None:
        self.shared, self.sources = shared, Sources(ReadOptions(**asdict(shared.reading)))
        given = {**files, **asdict(shared.computed)}
        self.flags = {
            name: [value] if isinstance(value, str) else value for name, value in given.items() if value
        }
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.bundle: Path | None = None
        self._keys: list[str] = []
        self._read: set[str] = set()
        if bundle is not None:
            self.bundle, inside = self.sources.locate(bundle)
            if not is_container(self.bundle):
                raise InputError(
                    f"{bundle} is no bundle of named arrays. Give each input its own flag; see --help."
                )
            entries = self.sources.entries(self.bundle)
            self._keys = [key for key in entries if not inside or key.startswith(f"{inside}.")]

    def sources_of(self, name: str) -> list[str]:
        if name in self.flags:
            return self.flags[name]
        key = find_key(self._keys, name, self.bundle)
        return [] if key is None else [f"{self.bundle}:{key}"]

    def has(self, name: str) -> bool:
        return bool(self.sources_of(name))

    def missing(self, name: str) -> InputError:
        if self.bundle is None:
            return InputError(f"{flag_of(name)} is missing. Give it, or a bundle that holds it; see --help.")
        usual = " or ".join(USUAL_KEYS.get(name, (name,)))
        held = listing(self.sources.entries(self.bundle))
        return InputError(
            f"{flag_of(name)} is missing, and {self.bundle} has no key {usual}. It holds: {held}."
        )

    def load_all(self, name: str, role: Role = "numbers") -> list[Loaded]:
        if not self.has(name):
            raise self.missing(name)
        self._read |= set(self.sources_of(name))
        return [self.sources.load(source, role) for source in self.sources_of(name)]

    def load(self, name: str, role: Role = "numbers") -> Loaded:
        return self.load_all(name, role)[0]

    def computed(self, *features: str) -> str | None:
        """Which kind of computed scores stands in for the features, if any. Flags outrank the bundle."""
        flagged = [name for name in COMPUTED if name in self.flags]
        both = [*flagged, *[name for name in features if name in self.flags][:1]]
        if flagged and len(both) > 1:
            raise InputError(f"Give either {flag_of(both[0])} or {flag_of(both[1])}, not both.")
        if flagged or any(map(self.has, features)):
            if not flagged and not both and (unused := next(filter(self.has, COMPUTED), None)):
                self.notes.append(
                    f"{self.bundle} also holds {unused}; to use them instead, pass {flag_of(unused)}."
                )
            return flagged[0] if flagged else None
        return next(filter(self.has, COMPUTED), None)

    def from_zero(self, loaded: Loaded) -> Array:
        """Indices counted from 0. -1 stays as padding."""
        base, indices = self.shared.evaluation.index_base, as_whole(loaded.values, loaded.origin)
        if base not in (0, 1):
            raise InputError(f"--index-base must be 0 or 1, not {base}.")
        if base and np.any(indices == 0):
            raise InputError(
                f"{loaded.origin} holds a 0, so it does not count from 1. Pad short lists with -1."
            )
        return np.where(indices > 0, indices - base, indices)

    def per_item(self, what: str, role: Role, counts: set[int], sides: tuple[str, ...]) -> list[Any]:
        """The sides' labels, ids or cameras. `counts` are the numbers of items that the scores allow."""
        loaded = [self._tidied(self.load(f"{side}_{what}", role), counts) for side in sides]
        if len({each.values.dtype.kind == "U" for each in loaded}) > 1 and all(
            each.from_text for each in loaded
        ):
            # In text, a column is only numeric for want of a word in it.
            return [
                e.values if e.values.dtype.kind == "U" else as_whole(e.values, e.origin).astype(str)
                for e in loaded
            ]
        tables = [each.values for each in loaded]
        in_columns = all(t.ndim == 2 and len(t) not in counts and t.shape[1] in counts for t in tables)
        if in_columns or (
            all(t.ndim == 2 for t in tables)
            and len(tables[0]) == len(tables[-1])
            and tables[0].shape != tables[-1].shape
        ):
            self.notes.append(
                f"{loaded[0].origin} has an item in each column, so the {what} were transposed."
            )
            return [table.T for table in tables]
        return tables

    def _tidied(self, loaded: Loaded, counts: set[int]) -> Loaded:
        values, header = loaded.values, self.sources.options.header
        # A lone row is a vector, unless it could be a single query's multi-hot labels.
        if values.ndim == 2 and 1 in values.shape and (len(values) > 1 or not _one_query(values, counts)):
            values = values.ravel()
        if loaded.from_text and values.ndim == 1 and len(values) not in counts and len(values) - 1 in counts:
            lone_word = values.dtype.kind == "U" and values[0] not in values[1:]
            if not (lone_word if header is None else header):
                hint = " If its first row is a header, pass --header." if values[0] in (0, "0") else ""
                raise InputError(f"{loaded.origin} has {len(values)} rows for {len(values) - 1} items.{hint}")
            self.notes.append(f"{loaded.origin} has one row too many, so its first was taken as its header.")
            values = values[1:]
        return replace(loaded, values=values)

    def unused_keys(self) -> list[str]:
        """The bundle's arrays that nothing has read."""
        entries = self.sources.entries(self.bundle) if self.bundle else {}
        unread = [key for key in self._keys if f"{self.bundle}:{key}" not in self._read]
        return [key for key in unread if max(entries[key].shape, default=0) > 1]

    def names(self, side: str) -> Loaded | None:
        sources = self.sources_of(f"{side}_names")
        return load_names(self.sources, sources[0]) if sources else None

    def pictures(self, counts: tuple[int, ...], one_set: bool = False) -> tuple[Items, Items] | None:
        """Each side's image paths, where a report is wanted and they were given."""
        if self.shared.evaluation.report is None:
            return None
        query = self.names("query")
        gallery = query if one_set else self.names("gallery")
        if query is None or gallery is None:
            if query or gallery or self.shared.evaluation.image_root:
                raise InputError("The report's image strips need both --query-names and --gallery-names.")
            return None
        sides = []
        for names, count in zip((query, gallery), counts, strict=True):
            if len(names.values) != count:
                raise InputError(
                    f"{names.origin} names {len(names.values)} images, but there are {count} items."
                )
            sides.append(
                Items(names.values, names.path if names.path.is_dir() else self.image_root(names.path.parent))
            )
        return sides[0], sides[1]

    def image_root(self, otherwise: Path) -> Path:
        root = self.shared.evaluation.image_root
        if root is not None and not root.is_dir():
            raise InputError(f"--image-root {root} is not a folder.")
        return root or otherwise
