"""All that an evaluating command was given, and which of it names files."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from rankgauge.cli.call import current_call
from rankgauge.cli.inputs import Files
from rankgauge.cli.options import LEAVE_RESULT_ALONE, Shared
from rankgauge.errors import InputError
from rankgauge.files.sources import locate
from rankgauge.result.provenance import seen_from


def assignments(flag: str, given: list[str] | None, example: str) -> dict[str, str]:
    """Repeated NAME=VALUE flags, as a dict."""
    found: dict[str, str] = {}
    for text in given or []:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value or found.setdefault(name, value) != value:
            raise InputError(
                f"{flag} takes each name once with its value, as in {flag} {example}, not {text!r}."
            )
    return found


def own_options(bundle: str | None, files: Files, shared: Shared) -> dict[str, Any]:
    """The command's name, and those of its arguments that it keeps to itself, such as --measure."""
    name, arguments = current_call.get()
    passed_on = [bundle, *files.values(), *vars(shared).values()]
    kept = {key: value for key, value in arguments.items() if not any(value is own for own in passed_on)}
    return {"command": name, **kept}


@dataclass(frozen=True)
class Given:
    bundle: str | None
    files: Files
    shared: Shared
    own_options: dict[str, Any]

    @property
    def groups(self) -> dict[str, str]:
        return assignments("--group", self.shared.evaluation.group, "site=sites.txt")

    def with_options(self, **changes: Any) -> "Given":
        return replace(
            self, shared=replace(self.shared, evaluation=replace(self.shared.evaluation, **changes))
        )

    def with_sources(self, change: Callable[[str], str]) -> "Given":
        """A copy with each FILE or FILE:key changed.

        A flag that is listed here may hold a pattern, and its file is watched for changes.
        """

        def changed(value: Any) -> Any:
            if isinstance(value, list):
                return [change(source) for source in value]
            return value and change(value)

        bundle = changed(self.bundle)
        computed = {name: changed(value) for name, value in vars(self.shared.computed).items()}
        shared = replace(self.shared, computed=replace(self.shared.computed, **computed))
        files = {name: changed(value) for name, value in self.files.items()}
        groups = [f"{name}={change(source)}" for name, source in self.groups.items()]
        correcting = self.shared.evaluation.correcting
        return replace(self, bundle=bundle, files=files, shared=shared).with_options(
            group=groups or None, correcting=replace(correcting, bank=changed(correcting.bank))
        )

    def sources(self) -> list[str]:
        """Those of the scores come first."""
        found: list[str] = []

        def note(source: str) -> str:
            found.append(source)
            return source

        self.with_sources(note)
        return found

    def paths(self) -> list[Path]:
        """The files and folders that are named and exist. Whoever reads a missing one reports it."""
        paths = [value for value in self.own_options.values() if isinstance(value, Path) and value.exists()]
        for source in self.sources():
            with suppress(InputError):
                paths.append(locate(source)[0])
        return paths

    def digest(self, saved: Path) -> str:
        """Of all that decides the result saved there, other than what its files hold."""

        def plain(source: str) -> str:
            try:
                path, selector = locate(source)
            except InputError:
                return source
            return f"{seen_from(saved, path)}:{selector}"

        def set_only(options: dict[str, Any]) -> dict[str, Any]:
            return {name: value for name, value in options.items() if value is not None}

        given = self.with_sources(plain).with_options(**dict.fromkeys(LEAVE_RESULT_ALONE))
        groups = [set_only(group) for group in asdict(given.shared).values()]
        described = [given.bundle, set_only(dict(given.files)), set_only(given.own_options), *groups]
        return hashlib.sha256(json.dumps(described, sort_keys=True, default=str).encode()).hexdigest()
