"""How bad and doubtful input is reported."""

import re
import sys
import warnings
from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from numbers import Integral
from typing import Any


class InputError(ValueError):
    """The input cannot be evaluated. The message names the cause and the mend.

    Examples
    --------
    >>> try:
    ...     rg.Cosine([[1.0, float("nan")]])
    ... except rg.InputError as error:
    ...     print(error)
    query row 0 holds NaN. Check the model's output, or remove the row.
    """


class InputWarning(UserWarning):
    """The input can be evaluated, but looks like a mistake. The result keeps the text in `warnings`.

    Examples
    --------
    >>> import warnings
    >>> warnings.simplefilter("error", rg.InputWarning)  # Stop at the first one.
    """


def without_numbers(text: str) -> str:
    """What a warning has in common with its repeats, whose counts and values move from run to run."""
    return re.sub(r"(?<![\w@])\d+(\.\d+)?\b", "#", text)


def _action(text: str, module: str, line: int) -> str:
    """What the user's warning filters say to do with this InputWarning."""

    def fits(wanted: re.Pattern[str] | str | None, found: str) -> bool:
        return bool(wanted.match(found)) if isinstance(wanted, re.Pattern) else wanted in (None, found)

    for action, message, category, in_module, at_line in warnings.filters:
        here = fits(in_module, module) and at_line in (0, line)
        if here and issubclass(InputWarning, category) and fits(message, text):
            return action
    return "default"


# Python keeps such a record too, but forgets it whenever a library enters `warnings.catch_warnings`.
_shown: set[tuple[str, int, str]] = set()


def warn_caller(texts: Iterable[str]) -> None:
    """Warn the caller of the public function that calls this.

    A line of the caller's gets each warning once, unless a filter such as "always" or "error" says otherwise.
    """
    caller = sys._getframe(1)
    caller, level = caller.f_back or caller, 3
    while caller.f_back and caller.f_globals.get("__name__", "").startswith("rankgauge.compat."):
        caller, level = caller.f_back, level + 1  # The user called a function that wraps the public one.
    earlier = set(_shown)
    for text in texts:
        if _action(text, caller.f_globals.get("__name__", ""), caller.f_lineno) in (
            "default",
            "module",
            "once",
        ):
            key = (caller.f_code.co_filename, caller.f_lineno, without_numbers(text))
            if key in earlier:
                continue
            _shown.add(key)
        warnings.warn(text, InputWarning, stacklevel=level)


def unknown(kind: str, given: object, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`, with the nearest one suggested."""
    known = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(str(given).lower(), known, n=1)
    hint = f" Did you mean {known[nearest[0]]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {given!r}.{hint} Choose from: {', '.join(known.values())}.")


def whole_number(value: object, name: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def import_extra(module: str, extra: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the {extra} extra ({error}). Install it with: pip install 'rankgauge[{extra}]'"
        ) from error
