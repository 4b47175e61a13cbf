"""Telling whether stored work came from the same data and settings.

Fingerprints are stored, so they must stay the same from one release to the next.
"""

import dataclasses
import functools
import hashlib
import inspect
import json
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from fastk2.data.dataset import Dataset
from fastk2.errors import InputError
from fastk2.graph.dag import Dag
from fastk2.graph.knowledge import Knowledge
from fastk2.network.network import Network
from fastk2.scores import Custom, Score

_PROBES = ([[3, 5]], [[40, 2, 0], [1, 17, 9]], [[0, 0], [812, 30], [7, 151], [1, 1]])


def fingerprint(value: object) -> str:
    """A short text that differs between values that could give different results."""
    return hashlib.sha256(json.dumps(_content(value), sort_keys=True).encode()).hexdigest()[:20]


def _content(value: Any) -> Any:
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, Real):
        return int(value) if isinstance(value, float) and value.is_integer() else np.asarray(value).item()
    if isinstance(value, np.ndarray):
        return [value.dtype.str, value.shape, hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()]
    if isinstance(value, Mapping):
        return {str(key): _content(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_content(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(fingerprint, value))
    return _content(_parts(value))


def _parts(value: Any) -> Any:
    if isinstance(value, Dataset):
        return [list(value.states.items()), value.codes, value.weights]
    if isinstance(value, Network):
        return [value.dag, list(value.states.values()), list(value.tables.values())]
    if isinstance(value, Dag):
        return [value.nodes, value.edges]
    if isinstance(value, Knowledge):
        return [value.required, value.forbidden, value.allowed, value.tiers]
    if isinstance(value, Custom):  # what a function returns also shows the variables and other functions that it uses
        probes = [f"{value.function(np.array(counts, np.int64)):.9e}" for counts in _PROBES]
        return [value.name, value.edge_penalty, _source(value.function), probes]
    if isinstance(value, Score):
        changed = [field.name for field in dataclasses.fields(value) if getattr(value, field.name) != field.default]
        return [value.name, {name: getattr(value, name) for name in changed}]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if inspect.isfunction(value):
        enclosed = inspect.getclosurevars(value).nonlocals
        constants = {name: item for name, item in enclosed.items() if isinstance(item, str | Real | Score)}
        return [_source(value), constants, repr(value.__defaults__), repr(value.__kwdefaults__)]
    raise InputError(f"{value!r} cannot be recognised again in a later run. Use numbers, text, lists or a function.")


def _source(function: Any) -> str:
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):  # typed at a prompt, compiled, or an object that can be called
        code = getattr(function, "__code__", None)
        if code is None:
            return str(getattr(function, "__qualname__", type(function).__qualname__))
        return repr([code.co_code, code.co_names, [item for item in code.co_consts if isinstance(item, str | Real)]])
