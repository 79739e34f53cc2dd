"""An evaluating command's inputs: from its flags, or else from its bundle."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_integers, as_whole
from rankgauge.cli.commands.shared_flags import ONE_FILE_EACH, EvaluationFlags, spelt
from rankgauge.errors import InputError
from rankgauge.evaluation.kept_items import ItemNames
from rankgauge.evaluation.setup import ONE_SET, AnyScores
from rankgauge.files.bundle_keys import TWO_MATRICES, USUAL_KEYS, find_key, looks_like_cameras
from rankgauge.files.containers import is_container, listing
from rankgauge.files.image_names import load_names
from rankgauge.files.loader import FileLoader, LoadedArray
from rankgauge.files.reading import ReadOptions
from rankgauge.files.text_columns import Role
from rankgauge.named.run import Run
from rankgauge.result.provenance import Digests
from rankgauge.truth.base import Truth

SIDES = ("query", "gallery")
PRECOMPUTED = ("distances", "similarities", "ranked_lists")


@dataclass(frozen=True)
class Task:
    """What a command makes of its inputs. The scores are not corrected yet."""

    scores: AnyScores
    truth: Truth
    usual_curves: list[str]  # They are saved with the result, for plots and reports.
    pictures: tuple[ItemNames, ItemNames] | None = None  # the names of the queries and of the gallery items
    name: str | None = None
    # If junk was dropped for re-ranking: the fingerprint and the gallery's size with it. They let the result
    # pair with those that were not re-ranked.
    truth_with_junk: list[Any] | None = None
    # For --rescore: each side's features, by direction, or under the empty name where one serves all.
    features: dict[str, list[Any]] = field(default_factory=dict)


def set_aside_notes(flag: str, rows: int, columns: tuple[str, ...]) -> list[str]:
    notes = []
    if rows:
        notes.append(f"{rows} header, title or comment row(s) of {flag} set aside")
    if columns:
        more = f" and {len(columns) - 8} more" if len(columns) > 8 else ""
        notes.append(f"column(s) {', '.join(columns[:8])}{more} of {flag} set aside")
    return notes


def _one_query(row: Array, counts: set[int]) -> bool:
    """Whether this row could be the multi-hot labels of the only query."""
    return 1 in counts and row.size > 1 and row.dtype.kind in "biuf" and bool(np.isin(row, (-1, 0, 1)).all())


class _DigestedSources(FileLoader):
    """Takes each file's digest just before it is read, so that one rewritten later counts as changed."""

    def __init__(self, options: ReadOptions, digests: Digests) -> None:
        super().__init__(options)
        self.digests = digests

    def locate(self, source: str) -> tuple[Path, str]:
        path, selector = super().locate(source)
        self.digests.of(path)
        return path, selector


class Inputs:
    """Finds and reads each input by its name, such as "query_labels", and remembers what has been used."""

    def __init__(self, flags: EvaluationFlags, digests: Digests) -> None:
        self.flags, options = flags, flags.read_options()
        self.sources = _DigestedSources(options, digests) if flags.output else FileLoader(options)
        # The inputs that a flag gives, each with its FILE or FILE:key. The others may be in the bundle.
        self.flagged = {name: sources for name, sources in flags.files().items() if name != "bundle"}
        # The choices that bear on the figures, in a few lower-case words each. They join the result's
        # protocol, so they name no file: like runs must have like protocols.
        self.notes: list[str] = []
        self.warnings: list[str] = []
        # The labels, ids and cameras read so far, which no column of the features may repeat.
        self.per_item_values: dict[str, Array] = {}
        self.used: set[str] = set()  # the names of the inputs and flags that have been put to use
        self.bundle: Path | None = None
        self._keys: list[str] = []
        self._read: set[str] = set()
        if (bundle := flags.bundle) is not None:
            self.bundle, inside = self.sources.locate(bundle)
            if not is_container(self.bundle):
                raise InputError(
                    f"{bundle} is no bundle of named arrays. Give each input with its flag. {ONE_FILE_EACH}"
                )
            entries = self.sources.entries(self.bundle)
            self._keys = [key for key in entries if not inside or key.startswith(f"{inside}.")]

    def sources_of(self, name: str) -> list[str]:
        if name in self.flagged:
            return self.flagged[name]
        key = find_key(self._keys, name, self.bundle)
        return [] if key is None else [f"{self.bundle}:{key}"]

    def take(self, name: str) -> list[str]:
        """The sources of an input that is about to be read."""
        sources = self.sources_of(name)
        self._read |= set(sources)
        self.used.add(name)
        return sources

    def has(self, name: str) -> bool:
        return bool(self.sources_of(name))

    def missing(self, name: str) -> InputError:
        if self.bundle is None:
            return InputError(f"{spelt(name)} is missing. Give it, or a bundle that holds it; see --help.")
        usual = " or ".join(USUAL_KEYS.get(name, (name,)))
        held = listing(self.sources.entries(self.bundle))
        return InputError(
            f"{spelt(name)} is missing, and {self.bundle} has no key {usual}. It holds: {held}."
        )

    def load_all(self, name: str, role: Role = "numbers") -> list[LoadedArray]:
        if not self.has(name):
            raise self.missing(name)
        return [self.recorded(name, self.sources.load(source, role)) for source in self.take(name)]

    def recorded(self, name: str, loaded: LoadedArray) -> LoadedArray:
        if loaded.from_text:
            self.used |= {"header", "index_column"}
        self.warnings += loaded.warnings
        self.notes += set_aside_notes(spelt(name), loaded.rows_set_aside, loaded.columns_set_aside)
        return loaded

    def load(self, name: str, role: Role = "numbers") -> LoadedArray:
        return self.load_all(name, role)[0]

    def named_source(self, name: str) -> str:
        """The source of judgments, a run or candidates. Their readers open it themselves."""
        (source,) = self.take(name)
        self.sources.locate(source)
        return source

    def run(self, name: str) -> Run:
        return Run.of_file(self.named_source(name), self.sources.options.encoding)

    def has_run(self, *features: str) -> bool:
        """Whether --run gives the scores. Features may stand beside it only for a second stage."""
        rivals = PRECOMPUTED if self.flags.ranking.second_measure else (*features, *PRECOMPUTED)
        for rival in (name for name in rivals if {"run", name} <= self.flagged.keys()):
            raise InputError(f"Give either --run or {spelt(rival)}, not both.")
        return "run" in self.flagged

    def precomputed_kind(self, *features: str) -> str | None:
        """Which of the distances, similarities and ranked lists stands in for the features, if any.

        Flags outrank the bundle.
        """
        flagged = [name for name in PRECOMPUTED if name in self.flagged]
        both = [*flagged, *[name for name in features if name in self.flagged][:1]]
        if flagged and len(both) > 1:
            raise InputError(f"Give either {spelt(both[0])} or {spelt(both[1])}, not both.")
        if flagged or both:
            return flagged[0] if flagged else None
        held = list(filter(self.has, PRECOMPUTED))
        used = held.pop(0) if held and not any(map(self.has, features)) else None
        for name in held:
            self.notes.append(f"scored by the bundle's {used or 'features'}, not by its {spelt(name)}")
        return used

    def matrices_by_direction(self, *features: str) -> dict[str, str]:
        """The names of a bundle's similarities for each direction, unless a flag gives other scores."""
        flagged = any(name in self.flagged for name in (*features, *PRECOMPUTED))
        held = {direction: name for direction, name in TWO_MATRICES.items() if not flagged and self.has(name)}
        if held and any(map(self.has, (*features, *PRECOMPUTED))):
            self.notes.append(f"scored by the bundle's {' and '.join(held.values())}")
        return held

    def from_zero(self, loaded: LoadedArray) -> Array:
        """Indices counted from 0. -1 stays as padding."""
        self.used.add("index_base")
        base, indices = self.flags.index_base, as_whole(loaded.values, loaded.origin)
        if base not in (0, 1):
            raise InputError(f"--index-base must be 0 or 1, not {base}.")
        if base and np.any(indices == 0):
            raise InputError(
                f"{loaded.origin} holds a 0, so it does not count from 1. Pad short lists with -1."
            )
        return np.where(indices > 0, indices - base, indices)

    def per_item(self, what: str, role: Role, counts: set[int], sides: tuple[str, ...]) -> list[Any]:
        """The sides' labels, ids or cameras. `counts` are the numbers of items that the scores allow."""
        names = [f"{side}_{what}" for side in sides]
        loaded = [self.row_per_item(name, self.load(name, role), counts) for name in names]
        values = self._alike_on_both_sides(loaded, what, counts)
        self.per_item_values |= dict(zip(names, values, strict=True))
        return values

    def group(self, name: str, source: str, counts: set[int]) -> Array:
        """The values of one --group."""
        flag = f"group {name}"
        self._read.add(source)
        return self.row_per_item(
            flag, self.recorded(flag, self.sources.load(source, "labels")), counts
        ).values

    def _alike_on_both_sides(self, loaded: list[LoadedArray], what: str, counts: set[int]) -> list[Array]:
        """The sides in one type, with an item in each row."""
        if len({each.values.dtype.kind == "U" for each in loaded}) > 1 and all(
            each.from_text for each in loaded
        ):
            # In text, a column is only numeric for want of a word in it.
            return [
                side.values
                if side.values.dtype.kind == "U"
                else as_integers(side.values, side.origin).astype(str)
                for side in loaded
            ]
        tables = [each.values for each in loaded]
        in_columns = all(
            table.ndim == 2 and len(table) not in counts and table.shape[1] in counts for table in tables
        )
        if in_columns or (
            all(table.ndim == 2 for table in tables)
            and len(tables[0]) == len(tables[-1])
            and tables[0].shape != tables[-1].shape
        ):
            self.notes.append(f"the {what} transposed, since they have an item in each column")
            return [table.T for table in tables]
        return tables

    def row_per_item(self, name: str, loaded: LoadedArray, counts: set[int]) -> LoadedArray:
        """Flatten a lone row or column, and drop a header that only the number of items gives away."""
        values, header = loaded.values, self.sources.options.header
        # A lone row is a vector, unless it could be a single query's multi-hot labels.
        if values.ndim == 2 and 1 in values.shape and (len(values) > 1 or not _one_query(values, counts)):
            values = values.ravel()
        if loaded.from_text and values.ndim == 1 and len(values) not in counts and len(values) - 1 in counts:
            lone_word = values.dtype.kind == "U" and values[0] not in values[1:]
            if not (lone_word if header is None else header):
                hint = " If its first row is a header, pass --header." if values[0] in (0, "0") else ""
                raise InputError(f"{loaded.origin} has {len(values)} rows for {len(values) - 1} items.{hint}")
            self.notes.append(f"the first row of {spelt(name)} set aside as a header, being one too many")
            values = values[1:]
        if (
            loaded.rows_set_aside
            and values.ndim == 1
            and len(values) not in counts
            and len(values) + 1 in counts
        ):
            raise InputError(
                f"{loaded.origin} has {len(values)} rows below its header, for {len(values) + 1} items. If "
                "its first row is data, pass --no-header."
            )
        return replace(loaded, values=values)

    @property
    def bundle_is_unused(self) -> bool:
        """Whether none of its arrays has been read, by its usual name or as --query BUNDLE:key."""
        read = [*self._read, *(source for sources in self.flagged.values() for source in sources)]
        return self.bundle is not None and not any(
            str(Path(source)).startswith(f"{self.bundle}:") for source in read
        )

    @property
    def bundle_may_be_a_stray_file(self) -> bool:
        """An unused bundle of one array is most likely the second file after a flag."""
        return bool(self.flagged) and len(self._keys) == 1 and self.bundle_is_unused

    def unused_keys(self) -> list[str]:
        """The bundle's arrays that nothing has read."""
        entries = self.sources.entries(self.bundle) if self.bundle else {}
        unread = [key for key in self._keys if f"{self.bundle}:{key}" not in self._read]
        return [key for key in unread if max(entries[key].shape, default=0) > 1]

    def note_one_set(self, gallery_flags: str) -> None:
        """Record that there is no gallery, and warn if the bundle may hold one under another name."""
        self.notes.append(ONE_SET)
        names = self.sources_of("query_names")
        if unused := [key for key in self.unused_keys() if f"{self.bundle}:{key}" not in names]:
            self.warnings.append(
                f"{self.bundle} also holds {', '.join(unused[:8])}. If a gallery is among them, name it "
                f"with {gallery_flags}."
            )

    def warn_of_unused_cameras(self, mend: str) -> None:
        entries = self.sources.entries(self.bundle) if self.bundle else {}
        if keys := [key for key in self.unused_keys() if looks_like_cameras(key, entries[key].shape)]:
            self.warnings.append(
                f"{self.bundle} holds {', '.join(keys[:8])}, which may be cameras and went unused, so "
                f"same-camera matches count. {mend}"
            )

    def names(self, name: str) -> LoadedArray | None:
        """Those of several files are joined, like the parts of a gallery."""
        parts = [self.recorded(name, load_names(self.sources, source)) for source in self.take(name)]
        if len(parts) < 2:
            return parts[0] if parts else None
        for folder in (part for part in parts if part.path.is_dir()):
            raise InputError(f"{spelt(name)} takes several lists, but a folder such as {folder.path} alone.")
        values = np.concatenate([part.values for part in parts])
        return replace(parts[0], values=values, origin=" with ".join(part.origin for part in parts))

    def pictures(self, counts: tuple[int, ...], one_set: bool = False) -> tuple[ItemNames, ItemNames] | None:
        """Each side's image paths, where they were given and will be shown or kept."""
        if not self.flags.ranking.shows_items:
            return None
        query = self.names("query_names")
        gallery = query if one_set else self.names("gallery_names")
        if query is None or gallery is None:
            if query or gallery or self.flags.ranking.image_root:
                raise InputError("Pictures of the items need both --query-names and --gallery-names.")
            return None
        sides = []
        for names, count in zip((query, gallery), counts, strict=True):
            if len(names.values) != count:
                raise InputError(
                    f"{names.origin} names {len(names.values)} images, but there are {count} items."
                )
            sides.append(
                ItemNames(
                    names.values, names.path if names.path.is_dir() else self.image_root(names.path.parent)
                )
            )
        return sides[0], sides[1]

    def image_root(self, otherwise: Path) -> Path:
        self.used.add("image_root")
        root = self.flags.ranking.image_root
        if root is not None and not root.is_dir():
            raise InputError(f"--image-root {root} is not a folder.")
        return root or otherwise
