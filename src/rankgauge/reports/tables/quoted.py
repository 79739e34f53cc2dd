"""Reads the numbers that are quoted from other papers, which a table shows beside the results."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping

from rankgauge.errors import InputError
from rankgauge.io.atomic import FilePath
from rankgauge.metrics.measure import Measure
from rankgauge.reports.display_names import read_text
from rankgauge.reports.grouping import setting_tags, tag_values
from rankgauge.reports.records import AVERAGE, MAIN, Record, given_values, tags_of, values_of
from rankgauge.result.tags import Tag, tag_from_text

Quoted = FilePath | Iterable[Mapping[str, object]]

_COLUMNS = "the columns method, metric, and percent or fraction"
_UNITS = ("percent", "fraction")
_NOT_GIVEN = ("", "-", "--", "–", "—", "n/a", "na", "nan", "none")


def _tidy(cell: object) -> str:
    return "" if cell is None else " ".join(str(cell).split())


def _lines(path: FilePath, text: str, separator: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        return [(reader.line_num, [_tidy(cell) for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"Cannot read {path} line {reader.line_num}: {error}.") from error


def _rows_of_file(path: FilePath) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row under the header, which is the first line that names a method and a metric column."""
    text = read_text(path)
    for separator in ",;\t":
        lines = _lines(path, text, separator)
        headers = [
            n for n, (_, cells) in enumerate(lines) if {"method", "metric"} <= {*map(str.lower, cells)}
        ]
        if headers:
            break
    else:
        raise InputError(f"{path} needs a header with {_COLUMNS}.")
    header = lines[headers[0]][1]
    named = [name.lower() for name in header if name]
    if len(set(named)) < len(named):
        raise InputError(f"{path} has two columns named {max(named, key=named.count)!r}. Keep one.")
    for number, cells in lines[headers[0] + 1 :]:
        if not any(cells) or cells == header or cells[0].startswith("# "):
            continue
        if any(cells[len(header) :]) or any(header[len(cells) :]):
            raise InputError(
                f"{path} line {number} has {len(cells)} value(s), but the header has {len(header)}."
            )
        yield f"{path} line {number}", {name: cell for name, cell in zip(header, cells, strict=False) if name}


def _rows(quoted: Quoted) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row, and where it stands."""
    if isinstance(quoted, str | os.PathLike):
        yield from _rows_of_file(quoted)
        return
    for number, row in enumerate(quoted if isinstance(quoted, Iterable) else [quoted]):
        if not isinstance(row, Mapping):
            raise InputError(f"quoted must be a CSV file, or a list of dicts with {_COLUMNS}.")
        yield f"quoted[{number}]", {str(name): _tidy(cell) for name, cell in row.items()}


def _value(row: dict[str, str], measure: Measure) -> float | None:
    """A fraction for a rate. Ranks and grades stand as they are in either column."""
    given = [unit for unit in _UNITS if row.get(unit, "").lower() not in _NOT_GIVEN]
    if not given:
        return None
    if len(given) > 1:
        raise InputError("It has both a percent and a fraction. Keep one.")
    text = row[given[0]]
    found = re.fullmatch(r"\+?([0-9]*[.,]?[0-9]+(?:[eE][-+]?[0-9]{1,2})?) ?(%?)", text)
    # A rank of 1,234 may be a thousand or a fraction.
    if not found or (measure.scale == 1 and re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", text)):
        raise InputError(f"Its {given[0]} {text!r} is not a plain number, such as 71.2.")
    value = float(found[1].replace(",", "."))
    if given == ["percent"] or found[2]:
        value /= measure.scale
    if measure.definition.unit == "rate" and value > 1:
        raise InputError(f"Its {given[0]} {text} is above 100%. Check the number, and the column's name.")
    return value


def _tag(text: str, known: list[Tag]) -> Tag:
    """The results' value where the text differs from it only in case, or is the same number."""
    value = tag_from_text(text)
    same = [each for each in known if each == value or str(each) == text]
    same_but_for_case = [each for each in known if str(each).lower() == text.lower()]
    return [*same, *same_but_for_case, value][0]


def _number(row: dict[str, str], known: dict[str, list[Tag]]) -> Record | None:
    if not {"method", "metric"} <= row.keys() or not row.keys() & set(_UNITS):
        raise InputError(f"It needs {_COLUMNS}.")
    if not row["method"] or not row["metric"]:
        raise InputError("It lacks a method or a metric. Fill both in on every line.")
    is_main = row["metric"].lower() == MAIN  # which is read as any rate is
    measure = Measure.parse("map" if is_main else row["metric"])
    if (value := _value(row, measure)) is None:
        return None
    texts = {tag: text for tag, text in row.items() if tag not in _UNITS and text.lower() not in ("", "nan")}
    for part in filter(None, measure.scope.split("/")):
        texts["direction" if part in known.get("direction", []) else "split"] = part
    if "bits" in texts:
        texts["bits"] = re.sub(r"(?i)([ -]?bits?|\.0+)$", "", texts["bits"])
    tags = {tag: _tag(text, [*known.get(tag, []), AVERAGE]) for tag, text in texts.items()}
    # A method that was also evaluated gets a second row, so that no row mixes the two kinds.
    method = f"{row['method']} (quoted)" if row["method"] in known["method"] else row["method"]
    tags |= {"method": method, "metric": MAIN if is_main else measure.name}
    return Record(tags, value, stored_key=measure.name if is_main else "")


def _as_main(quoted: list[Record], evaluated: list[Record]) -> Iterator[Record]:
    """Those published numbers whose metric is the main one of a result with their tags."""
    mains = [number for number in evaluated if number.tags["metric"] == MAIN]
    settings = [tag for tag in setting_tags(mains) if tag in tags_of(quoted)]
    found = {(*tag_values(number, settings), number.measure.name) for number in mains}
    for number in quoted:
        if (*tag_values(number, settings), number.tags["metric"]) in found:
            yield number._replace(tags=number.tags | {"metric": MAIN}, stored_key=number.key)


def read_quoted(quoted: Quoted, evaluated: list[Record]) -> list[Record]:
    """The published numbers, with their tags spelt as those of the results are."""
    known = {tag: given_values(evaluated, tag) for tag in tags_of(evaluated)}
    spellings = {tag.lower(): tag for tag in [*known, *_UNITS]}
    numbers = []
    for place, row in _rows(quoted):
        try:
            number = _number({spellings.get(name.lower(), name): cell for name, cell in row.items()}, known)
        except InputError as error:
            raise InputError(f"{place}: {error}") from error
        if number is not None:
            numbers.append(number)
    if not numbers:
        raise InputError(f"{quoted if isinstance(quoted, str | os.PathLike) else 'quoted'} holds no numbers.")
    return [*numbers, *_as_main(numbers, evaluated)]


def completed(quoted: list[Record], evaluated: list[Record], placed: list[str]) -> list[Record]:
    """Where the published numbers never mention a tag that the table needs, they take the results' value."""
    if not quoted:
        return []
    mentioned, implied = tags_of(quoted), {}
    for tag in placed:
        values = values_of(evaluated, tag)
        if tag in mentioned or None in values:
            continue
        if len(values) > 1:
            raise InputError(
                f"The quoted numbers need a column {tag}, since the results differ in it "
                f"({', '.join(map(str, values))})."
            )
        if values and values[0] is not None:
            implied[tag] = values[0]
    return [number._replace(tags=number.tags | implied) for number in quoted]


def quoted_warnings(quoted: list[Record]) -> list[str]:
    """About the published numbers that are left once the metrics and tags are chosen."""
    if not quoted:
        return ["No quoted number is in the table: none has the metrics and tags that were chosen."]
    rates = [n.value for n in quoted if n.measure.definition.unit == "rate"]
    if rates and max(rates) <= 0.01:
        return ["Every quoted rate is 1% or less. If they are fractions, name their column fraction."]
    return []


def unmatched_warnings(quoted: list[Record], evaluated: list[Record], placed: set[str]) -> Iterator[str]:
    """A tag's value in another spelling makes a separate column, where it competes with nothing."""
    for tag in tags_of(quoted):
        known = given_values(evaluated, tag)
        others = [value for value in given_values(quoted, tag) if value not in [*known, AVERAGE]]
        if tag != "method" and tag in placed and known and others:
            yield (
                f"Some quoted numbers have a {tag} that no result has ({', '.join(map(str, others))}), so "
                f"they meet no result. The results have {', '.join(map(str, known))}."
            )
