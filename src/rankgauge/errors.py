"""How bad and doubtful input is reported."""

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


def warn_caller(texts: Iterable[str]) -> None:
    """Warn the caller of the public function that calls this."""
    for text in texts:
        warnings.warn(text, InputWarning, stacklevel=3)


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
