"""The methods of a grid, each with one choice of its options."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import fastk2
from fastk2.errors import InputError, positive_number, unknown, whole_number
from fastk2.experiments.entries import checked_keys, crossed, values_of
from fastk2.experiments.functions import NamedFunction
from fastk2.graph.knowledge import Knowledge
from fastk2.methods import METHODS
from fastk2.scores import DEFAULT, Score, as_score
from fastk2.search.fingerprints import fingerprint
from fastk2.search.job import Options
from fastk2.search.learn import choose

ORDERS = ("true", "random", "columns")

_SET_ELSEWHERE = {
    "seed": "Use the grid's seeds.",
    "backend": "Use the grid's backends.",
    **dict.fromkeys(["progress", "executor", "checkpoint"], "The experiment sees to that."),
}
_TAKE_LISTS = ("order", "orders", "start")


@dataclass(eq=False)
class Contender:
    """`method` is a learner's name, "learn", or the user's function."""

    name: str
    method: str | NamedFunction | Callable[..., Any]
    options: dict[str, Any]

    @cached_property
    def key(self) -> str:
        """Names the default score too, which a later release may change."""
        default = {} if self.method in ("k2", "restarts") else {"score": as_score(DEFAULT)}
        method = self.method.key if isinstance(self.method, NamedFunction) else self.method
        return fingerprint([method, default | self.options])

    @cached_property
    def shown(self) -> dict[str, str]:
        return {key: _text(value) for key, value in sorted(self.options.items())}

    @cached_property
    def options_text(self) -> str:
        return " ".join(f"{key}={text}" for key, text in self.shown.items())


def _text(value: Any) -> str:
    """A value in a few letters. A long one becomes its fingerprint."""
    text = json.dumps(value, separators=(",", ":"), default=str) if isinstance(value, list | tuple) else str(value)
    is_whole = isinstance(value, str | int | float | list | tuple) or (
        isinstance(value, Score) and value.name in fastk2.scores.BY_NAME
    )
    return text if is_whole and len(text) <= 40 else f"#{fingerprint(value)[:6]}"


def read_contenders(entry: Any, defaults: Mapping[str, Any], folder: Path) -> list[Contender]:
    """The contenders that one entry of `methods` stands for. `defaults` are the options of all methods."""
    settings = {**defaults, **(entry if isinstance(entry, Mapping) else {"method": entry})}
    if "method" not in settings:
        raise InputError('Each entry of methods needs a method, as in method = "k2".')
    methods, name = values_of("method", settings.pop("method")), settings.pop("name", None)
    choices = {key: _choices(key, given, folder) for key, given in settings.items()}
    contenders = []
    for given in methods:
        method = NamedFunction.find(given, folder) if isinstance(given, str) and ":" in given else given
        for options in crossed(choices):
            if isinstance(method, NamedFunction) or callable(method):
                _check_function(given, method.load() if isinstance(method, NamedFunction) else method, options)
            else:
                _check_learner(method, options)
            contenders.append(Contender(str(name or getattr(given, "__name__", given)), method, options))
    return contenders


def _choices(key: str, given: Any, folder: Path) -> list[Any]:
    if key in _SET_ELSEWHERE:
        raise InputError(f"{key} is not an option of a method in a grid. {_SET_ELSEWHERE[key]}")
    values = values_of(key, given)
    if key in _TAKE_LISTS and isinstance(given, list | tuple) and not _are_alternatives(key, values):
        values = [values]
    return [_checked(key, value, folder) for value in values]


def _are_alternatives(key: str, values: list[Any]) -> bool:
    """Whether a list holds several values of an option that is itself a list."""
    if key == "order":
        return all(isinstance(value, list | tuple) or value in ORDERS for value in values)
    return key == "start" and not any(isinstance(value, list | tuple) for value in values)


def _checked(key: str, value: Any, folder: Path) -> Any:
    if value is None:
        return value
    if key == "score":
        return as_score(value)
    if key == "order" and not isinstance(value, list | tuple) and value not in ORDERS:
        raise InputError(f'order must be "true", "random", "columns" or a list of the variables, not {value!r}.')
    if key == "knowledge" and not isinstance(value, Knowledge):
        return Knowledge(**checked_keys(value, "knowledge", inspect.signature(Knowledge).parameters))
    if key == "start" and isinstance(value, str):
        return fastk2.read_graph(folder / value)
    if key == "time_limit":
        positive_number(key, value)
    if key in ("max_parents", "threads"):
        whole_number(key, value, int(key == "threads"))
    return value


def _check_learner(method: Any, options: dict[str, Any]) -> None:
    if method not in ("learn", *METHODS):
        raise unknown("method", method, ["learn", *METHODS, "module:function"])
    others = {key: value for key, value in options.items() if key != "order"}
    learner, keywords = choose(None if method == "learn" else method, options.get("order"), others, False)
    parameters = list(inspect.signature(getattr(fastk2, learner)).parameters.values())[1:]
    known = {*Options.__optional_keys__, *(p.name for p in parameters if p.kind is not p.VAR_KEYWORD)}
    for key in sorted(keywords.keys() - known):
        raise unknown(f"option of {method}", key, sorted(known - _SET_ELSEWHERE.keys()))


def own_keywords(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that a user's function gets by name. The others are in its scorer and its time limit."""
    return {key: value for key, value in options.items() if key not in ("score", "threads", "time_limit")}


def _check_function(name: object, function: Callable[..., Any], options: dict[str, Any]) -> None:
    keywords = own_keywords(options)
    try:
        inspect.signature(function).bind("data", "scorer", "seed", "time_limit", **keywords)
    except (TypeError, ValueError) as error:
        call = ", ".join(["data, scorer, seed, time_limit", *(f"{key}=…" for key in keywords)])
        raise InputError(f"{name} is called with ({call}), which it does not take: {error}.") from None
