"""One entry to every learner."""

from collections.abc import Callable, Iterable
from typing import Any

import fastk2
from fastk2.data.dataset import as_dataset
from fastk2.errors import InputError, unknown
from fastk2.methods import METHODS, TAKE_AN_ORDER
from fastk2.names import Name
from fastk2.scores import DEFAULT
from fastk2.search.result import Result


def learn(data: Any, order: Iterable[Name] | None = None, method: str | None = None, **options: Any) -> Result:
    """Learn a graph: by K2's search under an `order`, by `order_search` without one, by EM if cells are missing.

    `method` names any other learner, which gets the `options`. The order of the columns is never taken for a causal
    one, so "k2" without an order is `restarts`, and so is `restarts=n` without a method.

    >>> learn(fastk2.example_path()).dag.parents("late")
    ['transport', 'traffic']
    """
    data = as_dataset(data)
    method, options = choose(method, order, options, bool(data.incomplete))
    learner: Callable[..., Result] = getattr(fastk2, method)
    return learner(data, **options)


def choose(method: str | None, order: Any, options: dict[str, Any], incomplete: bool) -> tuple[str, dict[str, Any]]:
    """The learner that `learn` calls, and its keywords."""
    if method is not None and method not in METHODS:
        raise unknown("method", method, METHODS)
    options = dict(options)
    if order is not None:
        options["order"] = order
    if method is None and incomplete:
        return "structural_em", options
    if method in (None, "k2", "restarts") and "restarts" in options:
        method, options["n"] = "restarts", options.pop("restarts")
    if method is None:
        method = "order_search" if order is None else "k2"
        options["score"] = options.get("score") or DEFAULT
    if method == "k2" and order is None:
        method = "restarts"
    if order is not None and method not in TAKE_AN_ORDER:
        raise InputError(
            f"{method} takes no order. Leave it out, choose from {', '.join(TAKE_AN_ORDER)}, "
            "or give what you know of it as knowledge=Knowledge(tiers=…) (--tiers)."
        )
    return method, options
