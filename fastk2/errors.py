"""The one error that users see, and the checks that many modules share."""

import difflib
import importlib
import math
from collections.abc import Hashable, Iterable
from numbers import Integral, Real
from types import ModuleType


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the cause and what to do instead."""


def unknown(kind: str, given: object, known: Iterable[Hashable]) -> InputError:
    """The error for a name that is not among `known`, with the nearest match."""
    by_text = {str(name): name for name in known}
    if nearest := difflib.get_close_matches(str(given), by_text, n=1):
        return InputError(f"Unknown {kind} {given!r}. Did you mean {by_text[nearest[0]]!r}?")
    return InputError(f"Unknown {kind} {given!r}. Choose from {listed(by_text.values())}.")


def listed(names: Iterable[object], most: int = 12) -> str:
    """Quote names for a message, cutting a long list short."""
    quoted = [repr(name) for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most} more" if len(quoted) > most else "")


def whole_number(option: str, value: object, least: int = 0, most: int = 2**63 - 1) -> int:
    """Return `value` if it is an integer from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or int(value) < least:
        raise InputError(f"{option} must be a whole number of at least {least}, not {value!r}.")
    if int(value) > most:
        raise InputError(f"{option} must be at most {most:,}, not {value}.")
    return int(value)


def positive_number(option: str, value: object) -> float:
    """Return `value` if it is a finite number above zero."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{option} must be a number above 0, not {value!r}.")
    return float(value)


def optional_import(module: str, purpose: str) -> ModuleType:
    """Import a library that fastk2 does not require, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise InputError(f"{purpose} needs {package}. Install it with: pip install {package}") from error
