"""The keywords of `Dataset`, checked and in one form."""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from numbers import Integral
from typing import Any, Literal, TypeVar

import numpy as np

from fastk2.data.cells import DATES, NA_VALUES, as_label, number, plain
from fastk2.data.column import Cuts, Label
from fastk2.errors import InputError, unknown, whole_number
from fastk2.names import Name, Positions, as_name
from fastk2_kernels.contract import MAX_STATES

Rule = TypeVar("Rule")
DEFAULT_BINS = 4
MOST_BINS = 1_000
_METHODS = ("frequency", "width", "entropy", "hartemink", "none")


@dataclass(frozen=True)
class Options:
    """The keywords as the user gave them."""

    header: bool | Literal["auto"] = "auto"
    names: Any = None
    columns: Any = None
    exclude: Any = ()
    weights: Any = None
    states: Any = None
    missing: Any = None
    na_values: Any = None
    discretize: Any = None
    separator: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.header, bool) and self.header != "auto":
            raise InputError(f"header must be 'auto', True (--header) or False (--no-header), not {self.header!r}.")

    def refuse(self, keywords: Iterable[str], source: str) -> None:
        """Refuse those of `keywords` that were given, because they mean nothing for this source."""
        for keyword in keywords:
            if getattr(self, keyword) not in (None, "auto"):
                raise InputError(f"{keyword}= (--{keyword}) does not apply to {source}. Leave it out.")

    @property
    def blanks(self) -> frozenset[str]:
        """The texts that stand for a missing cell."""
        if self.na_values is None:
            return NA_VALUES
        single = isinstance(self.na_values, str) or not isinstance(self.na_values, Iterable)
        if isinstance(self.na_values, Mapping):
            raise InputError("na_values= (--na-values) is one list for all columns, not a dict.")
        return frozenset(["", *(str(plain(mark)) for mark in ([self.na_values] if single else self.na_values))])


@dataclass(frozen=True)
class Binning:
    """How to bin a column: by one of the methods, or at given cuts."""

    method: str = "frequency"
    bins: int = DEFAULT_BINS
    target: str = ""
    cuts: Cuts | None = None


def find(name: object, positions: Positions) -> int:
    """A column's position. In text, as on a command line, 3 and "3" cannot be told apart, so either will do."""
    name = as_name(name)
    twin = str(name) if isinstance(name, int) else int(name) if name.isdecimal() else name
    return positions.of(twin if name not in positions and twin in positions else name)


def by_column(given: Any, parse: Callable[[Any], Rule], between: str) -> tuple[Rule | None, dict[Name, Rule]]:
    """Split an option into its general rule and those for single columns.

    It is a rule, a dict in which "*" stands for all other columns, or text such as "age=width:3;frequency:5".
    """
    if isinstance(given, str) and "=" in given:
        parts = [part.rpartition("=") for part in re.split(between, given) if part.strip()]
        given = {name.strip() or "*": rule for name, _, rule in parts}
    if not isinstance(given, Mapping):
        return None if given is None else parse(given), {}
    rules = {name: parse(rule) for name, rule in given.items()}
    return rules.pop("*", None), rules


def missing_rule(given: object) -> str:
    """One of "keep", "state" and "drop"."""
    if not isinstance(given, str) or given.strip() not in ("keep", "state", "drop"):
        raise unknown("choice for missing= (--missing):", given, ("keep", "state", "drop"))
    return given.strip()


def binning_rule(given: Any) -> Binning:
    """Read a number of bins, a list of cuts, or text such as "width:5", "entropy:target" or "cuts:1,5,10"."""
    if given is False:
        return Binning("none")
    if isinstance(given, Integral) or (isinstance(given, str) and given.strip().isdecimal()):
        return Binning(bins=_bins(given))
    if not isinstance(given, str):
        return Binning("cuts", cuts=_cuts(given))
    method, _, detail = (part.strip() for part in given.partition(":"))
    if method == "cuts" or not method[:1].isalpha():
        return Binning("cuts", cuts=_cuts((detail if method == "cuts" else given).split(",")))
    if method not in _METHODS:
        raise unknown("method for discretize= (--discretize):", method, (*_METHODS, "cuts"))
    if method == "entropy":
        if not detail:
            raise InputError("discretize= (--discretize) needs a target column for entropy: write 'entropy:NAME'.")
        return Binning(method, target=detail)
    if method == "none" and detail:
        raise InputError(f"discretize= (--discretize) takes nothing after 'none', not {given!r}.")
    return Binning(method, _bins(detail) if detail else DEFAULT_BINS)


def _bins(given: Any) -> int:
    option = "The number of bins in discretize= (--discretize)"
    bins = whole_number(option, int(given) if isinstance(given, str) and given.strip().isdecimal() else given, 2)
    if bins > MOST_BINS:
        raise InputError(f"{option} must be at most {MOST_BINS:,}, not {bins:,}.")
    return bins


def _cuts(given: Any) -> Cuts:
    wrong = InputError(f"Cut points in discretize= (--discretize) must be ascending numbers or dates, not {given!r}.")
    if not isinstance(given, Iterable):
        raise wrong
    cells = [plain(cut) for cut in given]
    cuts: list[Any] = [number(cell) for cell in cells]
    order = cuts
    if None in cuts:
        cuts = [cell.isoformat() if isinstance(cell, date) else str(cell) for cell in cells]
        try:
            order = np.array(cuts, DATES).tolist()
        except ValueError:
            raise wrong from None
    elif not all(map(math.isfinite, cuts)):
        raise wrong
    if None in order or any(low >= high for low, high in itertools.pairwise(order)):
        raise wrong
    return cuts


def declared_states(given: Any) -> dict[Name, tuple[Label, ...]]:
    """Check `states=`."""
    if not isinstance(given, Mapping | None):
        raise InputError(f"states= (--states) must map names to lists of labels, not be {given!r}.")
    states = {}
    for name, labels in (given or {}).items():
        if isinstance(labels, str | set) or not isinstance(labels, Iterable):
            raise InputError(f"states= (--states) needs a list of labels for {name!r}, not {labels!r}.")
        states[name] = found = tuple(map(as_label, itertools.islice(labels, MAX_STATES + 1)))
        if not found or len(set(found)) < len(found):
            raise InputError(f"states= (--states) needs at least one label for {name!r}, each once, not {labels!r}.")
    return states
