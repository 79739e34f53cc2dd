"""Opens a data set's annotation files for a protocol, and refuses those that are not what it expects."""

import csv
import io
import json
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from rankgauge.errors import InputError
from rankgauge.files.loader import FileLoader
from rankgauge.files.reading import UnreadableError, read_text, reading


class GivenNames(NamedTuple):
    """The names that the user gave to the rows of an array."""

    names: list[str]
    argument: str  # what the user called them, for messages


class _PlainUnpickler(pickle.Unpickler):
    """A pickle can run code only through a class or a function, and annotations need neither."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it refers to {module}.{name}, but only plain types are loaded")


@dataclass
class Annotations:
    """What a protocol is given: the data set's file or folder, and the user's names for the rows."""

    protocol: str
    expected: str  # in words, what `path` should be
    path: Path | None
    loader: FileLoader
    query_names: GivenNames | None = None
    gallery_names: GivenNames | None = None  # the same object, where one array serves both sides
    radius: float | None = None  # for vpr, where the user has chosen one
    split: str | None = None  # for circo and cirr, "val" or "test", where the user has chosen one
    last_read: Path | None = None

    def refusal(self, problem: str) -> InputError:
        """An error that also says which annotations the protocol expects."""
        return InputError(f"{problem}. As its annotations, {self.protocol} expects {self.expected}.")

    def bad_file(self, problem: str) -> InputError:
        """An error about the file that was read last."""
        return self.refusal(f"Cannot use {self.last_read or self.path}: {problem}")

    def record(self, path: Path) -> Path:
        """Note that this file is read, so that a saved result lists it among its inputs."""
        self.last_read = self.loader.locate(str(path))[0]
        return self.last_read

    def root(self) -> Path:
        if self.path is None:
            raise self.refusal("The annotations are missing")
        if not self.path.exists():
            raise self.refusal(f"Cannot read {self.path}: no such file or folder")
        return self.path

    def in_folder(self, *names: str) -> Path:
        """The first of these files that exists. For "info/a.mat", the user may give info/ or its parent."""
        root = self.root()
        if not root.is_dir():
            raise self.refusal(f"{root} is a file, not a folder")
        for parts in (name.split("/") for name in names):
            for start in range(len(parts)):
                if (path := root.joinpath(*parts[start:])).is_file():
                    return self.record(path)
        raise self.refusal(f"{root} holds no {' or '.join(names)}" if names else f"{root} is a folder")

    def file(self, *usual_names: str) -> Path:
        """The one file that a protocol needs: the annotations themselves, or a file in their folder."""
        return self.in_folder(*usual_names) if self.root().is_dir() else self.record(self.root())

    def text(self, path: Path) -> str:
        try:
            return read_text(path, self.loader.options.encoding)
        except InputError as error:
            raise self.refusal(str(error).rstrip(".")) from error

    def lines(self, path: Path) -> list[str]:
        return [line.strip() for line in self.text(path).split("\n") if line.strip()]

    def json(self, path: Path) -> Any:
        try:
            return json.loads(self.text(path))
        except json.JSONDecodeError as error:
            raise self.bad_file(f"it is not JSON ({error})") from error

    def records(self, path: Path, *fields: str) -> list[dict[str, Any]]:
        """A JSON list of objects, each of which has these fields."""
        records = self.json(path)
        if not isinstance(records, list) or not records or not all(isinstance(r, dict) for r in records):
            raise self.bad_file(f"it is no list of entries with {', '.join(fields)}")
        self.check_fields(records, *fields)
        return records

    def check_fields(self, records: list[dict[str, Any]], *fields: str) -> None:
        for number, record in enumerate(records):
            if lacking := [field for field in fields if field not in record]:
                raise self.bad_file(f"entry {number} has no {lacking[0]!r}")

    def columns(self, path: Path, *wanted: str) -> list[list[str]]:
        """These columns of a CSV file, from below the first row that names them all."""
        text = self.text(path)
        for separator in ",;\t":
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            rows = ([cell.strip() for cell in row] for row in reader)
            header = next((row for row in rows if set(wanted) <= {cell.lower() for cell in row}), None)
            if header is None:
                continue
            places, kept = [[cell.lower() for cell in header].index(name) for name in wanted], []
            for row in filter(any, rows):
                if len(row) <= max(places) or any(row[len(header) :]) or not all(row[p] for p in places):
                    raise self.bad_file(f"line {reader.line_num} does not fit the columns of its header")
                kept.append([row[place] for place in places])
            if not kept:
                raise self.bad_file("it has no rows below its header")
            return [list(column) for column in zip(*kept, strict=True)]
        raise self.bad_file(f"it has no header with the columns {', '.join(wanted)}")

    def pickled(self, path: Path) -> Any:
        with reading(path):
            content = path.read_bytes()
        try:
            return _PlainUnpickler(io.BytesIO(content), encoding="latin1").load()
        except Exception as error:  # Unpickling what is no pickle can raise anything.
            raise self.bad_file(f"it is no pickle of plain lists and dicts ({error})") from error

    def matlab(self, path: Path, *variables: str) -> list[Any]:
        from scipy.io import loadmat

        try:
            with reading(path):
                content = loadmat(path, variable_names=variables)
        except UnreadableError as error:
            raise self.refusal(str(error).rstrip(".")) from error
        if lacking := [name for name in variables if name not in content]:
            raise self.bad_file(f"it has no variable {lacking[0]!r}")
        return [content[name] for name in variables]
