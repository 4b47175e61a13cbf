"""What the parts of a grid share: tables of keys, whose lists are crossed."""

import contextlib
import itertools
import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from fastk2.errors import InputError, unknown

MOST_RUNS = 1_000_000


def values_of(key: str, given: Any) -> list[Any]:
    """The values of a key that takes one or a list."""
    values = given.tolist() if isinstance(given, np.ndarray) else given
    if not isinstance(values, list | tuple | range):
        return [values]
    if not values:
        raise InputError(f"{key} is an empty list, so nothing would run. Give it a value.")
    check_size(len(values))
    return list(values)


def crossed(choices: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    """Every way to take one value for each key."""
    check_size(math.prod(map(len, choices.values())))
    return [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]


def check_size(runs: int) -> None:
    if runs > MOST_RUNS:
        raise InputError(f"A grid has at most {MOST_RUNS:,} runs, and this one has {runs:,} or more. Split it.")


def checked_keys(table: Any, what: str, known: Collection[str]) -> dict[str, Any]:
    """A copy of a table that has no other keys than these."""
    if not isinstance(table, Mapping):
        raise InputError(f"{what.capitalize()} must be a table of keys and values, not {table!r}.")
    for key in table:
        if key not in known:
            raise unknown(f"key of {what}:", key, known)
    return dict(table)


@contextlib.contextmanager
def within(place: object) -> Iterator[None]:
    """Say where in a grid a mistake is."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
