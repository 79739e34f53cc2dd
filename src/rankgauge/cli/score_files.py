"""Scores from files of features, matrices or ranked lists, transposed where the labels' counts demand it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rankgauge.arrays import Array, check_table
from rankgauge.arrays.indexing import evenly_spaced
from rankgauge.cli.inputs import SIDES, Inputs
from rankgauge.cli.token_files import TokenSide, token_side
from rankgauge.errors import InputError, import_extra
from rankgauge.files.loader import FileLoader, LoadedArray
from rankgauge.files.stray_columns import find_stray_columns
from rankgauge.files.text_columns import Role
from rankgauge.scores.base import Scores
from rankgauge.scores.embeddings import MEASURES
from rankgauge.scores.hamming import Hamming
from rankgauge.scores.lists import RankedLists
from rankgauge.scores.matrices import Distances, Similarities, check_no_gaps
from rankgauge.scores.maxsim import MaxSim

# For short or few codes, where the library cannot tell packed bits by their spread.
MAY_BE_PACKED = (
    "The features are bytes. If they are packed hash codes, pass --measure hamming and --packed-bits; if "
    "not, name their measure with --measure."
)


def _as_rows(loaded: LoadedArray) -> LoadedArray:
    """Pooled features often keep axes of length 1."""
    values = loaded.values
    if values.ndim > 2 and sum(length > 1 for length in values.shape) == 2:
        values = values.squeeze()
    if values.ndim > 2:
        raise InputError(
            f"{loaded.origin} has shape {values.shape}. Choose one table of it, as in {loaded.origin}:0, or "
            "save it with a row per item. Many vectors per item need --measure maxsim."
        )
    check_table(values.shape, loaded.origin)
    return replace(loaded, values=values)


class ScoreFiles:
    """The files of the scores, before it is known how many queries and gallery items there are.

    `kind` is "distances", "similarities" or "ranked_lists", or None for features. `sides` holds the files of
    the queries and those of the gallery, or else the one file of that kind. For MaxSim, `tokens` holds each
    side's files as one, and they are never transposed.
    """

    def __init__(self, inputs: Inputs, features: tuple[str, ...], matrix: str | None = None) -> None:
        """`matrix` names the input that holds similarities, to be read in place of the features."""
        self.inputs, self.kind = inputs, "similarities" if matrix else inputs.precomputed_kind(*features)
        self.names = (matrix or self.kind,) if self.kind else features
        role: Role = "scores" if self.kind else "tokens" if inputs.flags.ranking.reads_tokens else "numbers"
        self.sides = [inputs.load_all(name, role) for name in self.names]
        self.tokens: list[TokenSide] = []
        if role == "tokens":
            self.tokens = [token_side(inputs, *side) for side in zip(self.sides, SIDES, strict=False)]
        else:
            self.sides = [list(map(_as_rows, side)) for side in self.sides]

    def part_sizes(self, side: int) -> list[list[int]]:
        """How many items each file of a side's features has, in each orientation."""
        if self.tokens:
            return [self.tokens[side].part_sizes]
        return [[part.values.shape[axis] for part in self.sides[side]] for axis in (0, 1)]

    @property
    def counts(self) -> set[int]:
        """Every number of items that some orientation would give."""
        if self.kind == "ranked_lists":
            return set(self.sides[0][0].values.shape[:1])
        return {sum(sizes) for side in range(len(self.sides)) for sizes in self.part_sizes(side)}

    @property
    def shape(self) -> tuple[int, ...]:
        """Queries and gallery items, as the files lie or as --transpose turns them."""
        turned = self.inputs.flags.transpose
        if self.tokens:
            return tuple(sum(side.part_sizes) for side in self.tokens)
        if self.kind:
            return tuple(self.sides[0][0].values.shape[:: -1 if turned else 1])
        return tuple(sum(part.values.shape[turned] for part in side) for side in self.sides)

    def diagonal_labels(self, missing_input: str) -> list[Any]:
        """Without labels or ids, a square matrix says that item i matches query i."""
        if self.kind not in ("distances", "similarities") or len(self.counts) > 1:
            raise self.inputs.missing(missing_input)
        self.inputs.notes.append("item i taken to match query i, since the square matrix has no ids")
        return [np.arange(self.shape[0])] * 2

    def _should_transpose(
        self, first: LoadedArray, as_is: bool, turned: bool, rows: str, layout: str
    ) -> bool:
        """`as_is` and `turned` say which orientations fit the labels.

        For the notes, `rows` says what the rows should be, and `layout` names the other orientation.
        """
        self.inputs.used.add("transpose")
        what = (self.kind or "features").replace("_", " ")
        asked = self.inputs.flags.transpose
        if self.names == ("rescore",):  # The flag may be meant for the first stage alone.
            what, asked = "second stage's similarities", asked and turned
        if asked or (turned and not as_is):
            self.inputs.notes.append(f"the {what} transposed from {layout}")
            return True
        if turned and first.from_matlab:
            self.inputs.warnings.append(
                f"{first.origin} is square and was read with {rows}. If it is {layout}, as "
                "is usual in MATLAB, pass --transpose."
            )
        elif turned:
            self.inputs.notes.append(f"the square {what} read with {rows}, not as {layout}")
        return False

    def precomputed(self, counts: tuple[int, ...], media: Sequence[str] = ()) -> Scores:
        """Where both sides are queries in turn, `media` names the rows and columns: images, texts."""
        first = self.sides[0][0]
        shape = first.values.shape
        if self.kind == "ranked_lists":
            lists = self.inputs.from_zero(first)
            as_is, turned = shape[0] == counts[0], shape[1] == counts[0]
            turn = self._should_transpose(
                first, as_is, turned, "a query in each row", "a query in each column"
            )
            return RankedLists(lists.T if turn else lists)
        if first.padded:
            raise InputError(f"The rows of {first.origin} differ in length, so it is no matrix of scores.")
        if first.sparse and self.kind == "distances":
            check_no_gaps(first.values, first.origin)
        rows, layout = "a query in each row", "gallery × query"
        if media:
            rows, layout = f"the {media[0]} in rows", f"{media[1]} × {media[0]}"
        turn = self._should_transpose(first, shape == counts, shape[::-1] == counts, rows, layout)
        return (Distances if self.kind == "distances" else Similarities)(
            first.values.T if turn else first.values
        )

    def features(self, counts: tuple[int, ...], counted_by: str = "in the labels or ids") -> list[Any]:
        """Each side's rows: one array, or the parts of a gallery in several files."""
        if self.tokens:
            return self._counted_tokens(counts, counted_by)
        # By axis: whether each side has the right number of items along it, and the features' widths then.
        fits = [
            [
                sum(part.values.shape[axis] for part in side) == count
                for side, count in zip(self.sides, counts, strict=False)
            ]
            for axis in (0, 1)
        ]
        widths = [{part.values.shape[1 - axis] for side in self.sides for part in side} for axis in (0, 1)]
        as_is, turned = (all(fit) and len(width) == 1 for fit, width in zip(fits, widths, strict=True))
        layouts = "an item in each row", "features × items"
        if as_is or turned or self.inputs.flags.transpose:
            turns = [self._should_transpose(self.sides[0][0], as_is, turned, *layouts)] * len(self.sides)
        else:
            turns = [
                self._should_transpose(side[0], rows_fit, columns_fit and not rows_fit, *layouts)
                for side, rows_fit, columns_fit in zip(self.sides, *fits, strict=True)
            ]
        for side, turn, count in zip(self.sides, turns, counts, strict=False):
            if (rows := sum(part.values.shape[turn] for part in side)) != count:
                raise InputError(
                    f"{side[0].origin} has {rows} rows, but there are {count} items {counted_by}."
                )
        for name, side, turn in zip(self.names, self.sides, turns, strict=True):
            self._check_columns(name, side, turn)
        return [self._joined(side, turn) for side, turn in zip(self.sides, turns, strict=True)]

    def _counted_tokens(self, counts: tuple[int, ...], counted_by: str) -> list[TokenSide]:
        for name, side, tokens, count in zip(SIDES, self.sides, self.tokens, counts, strict=False):
            if (items := sum(tokens.part_sizes)) != count:
                flat = tokens.values.ndim == 2 and tokens.lengths is None
                raise InputError(
                    f"{side[0].origin} has {items} items, but there are {count} {counted_by}."
                    + f" If its rows are tokens, give --{name}-lengths." * flat
                )
        return self.tokens

    def _check_columns(self, name: str, side: list[LoadedArray], turn: bool) -> None:
        """Stop at a column that is the labels, ids or cameras, and warn of one that may be."""
        owner = "gallery" if name in ("gallery", "r_img", "r_txt", "texts") else "query"
        known = {key: values for key, values in self.inputs.per_item_values.items() if key.startswith(owner)}
        start = 0
        for part in side:
            features = part.values.T if turn else part.values
            in_part = {key: values[start : start + len(features)] for key, values in known.items()}
            start += len(features)
            stray = find_stray_columns(features, in_part)
            named = len(part.column_names) == features.shape[1] and not turn
            names = part.column_names if named else range(features.shape[1])
            axis, index = ("Row", "FIRST:END,:") if turn else ("Column", ":,FIRST:END")
            array = part.path if part.from_text else part.origin
            mend = f"Choose the features alone, as in {array}:{index}"
            for column, key in stray.equal_to.items():
                raise InputError(
                    f"{axis} {names[column]} of {part.origin} equals the {key.replace('_', ' ')}, so it is "
                    f"no feature. {mend}"
                )
            if stray.whole:
                listed = ", ".join(str(names[column]) for column in stray.whole)
                self.inputs.warnings.append(
                    f"{axis}(s) {listed} of {part.origin} hold whole numbers among real values, as ids do, "
                    f"and were used as features. {mend}"
                )

    def _joined(self, side: list[LoadedArray], turn: bool) -> Any:
        """A side's one array, or its shards."""
        parts = [part.values.T if turn else part.values for part in side]
        if len(parts) == 1 or self.inputs.flags.scheduler is None:
            return parts[0] if len(parts) == 1 else parts
        # Workers read the files themselves, so the gallery never passes through this process.
        array, dask = (import_extra(module, "dask", "--scheduler") for module in ("dask.array", "dask"))
        sources = [f"{part.path.resolve()}{part.origin.partition(part.path.name)[2]}" for part in side]
        tasks = [
            dask.delayed(_read_part)(FileLoader(self.inputs.sources.options), source, turn)
            for source in sources
        ]
        if len({part.shape[1] for part in parts}) > 1:
            return parts
        return array.concatenate(
            [
                array.from_delayed(task, part.shape, part.dtype)
                for task, part in zip(tasks, parts, strict=True)
            ]
        )


def _read_part(sources: FileLoader, source: str, turn: bool) -> Array:
    values = np.asarray(_as_rows(sources.load(source, "numbers")).values)
    return values.T if turn else values


def _cosine_misranks(features: Any) -> bool:
    """Whether these are 0/1 codes of unequal weight. On other codes cosine ranks as Hamming does."""
    if not isinstance(features, np.ndarray) or features.dtype.kind not in "biuf":
        return False
    sample = features[evenly_spaced(len(features), 64)]
    return bool(np.isin(sample, (0, 1)).all() and np.ptp(np.count_nonzero(sample, axis=1)))


def _may_be_packed(features: Any) -> bool:
    return isinstance(features, np.ndarray) and features.dtype == np.uint8 and features.max(initial=0) > 1


def compared(inputs: Inputs, measure: str, sides: Sequence[Any]) -> Scores:
    flags = inputs.flags
    if flags.ranking.reads_tokens and measure != "maxsim":
        raise InputError(
            f"Both stages use the same features, but maxsim needs many vectors per item and {measure} one. "
            "Give one stage as a file: the first with --run, or the second with --rescore."
        )
    if measure == "hamming":
        inputs.used |= {"packed_bits", "threshold"}
        return Hamming(*sides, packed_bits=flags.packed_bits, threshold=flags.threshold)
    if flags.packed_bits is not None:
        raise InputError(f"--rescore {measure} needs the features' values, which packed codes have lost.")
    if measure == "maxsim":
        lengths = {f"{name}_lengths": side.lengths for name, side in zip(SIDES, sides, strict=False)}
        return MaxSim(*(side.values for side in sides), **lengths)
    return MEASURES[measure](*sides)


def measured(inputs: Inputs, measure: str | None, *sides: Any) -> Scores:
    """The sides' features under --measure, or else under the usual measure."""
    flags = inputs.flags
    inputs.used.add("measure")
    unused_threshold = flags.threshold and flags.ranking.rescore != "hamming"
    if measure != "hamming" and (flags.packed_bits is not None or unused_threshold):
        raise InputError("--packed-bits and --threshold describe hash codes, so they need --measure hamming.")
    if measure is None:
        measure = "euclidean" if flags.ranking.has_preset("torchreid") else "cosine"
        if measure == "cosine" and any(map(_cosine_misranks, sides)):
            inputs.warnings.append(
                "The features are 0/1 codes, which cosine ranks differently from the Hamming distance. Pass "
                "--measure hamming, or --measure cosine if that is meant."
            )
        elif all(map(_may_be_packed, sides)):
            inputs.warnings.append(MAY_BE_PACKED)
    return compared(inputs, measure, sides)
