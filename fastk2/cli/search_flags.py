"""The flags that choose and steer a learner."""

import ast
import contextlib
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

import fastk2
from fastk2.cli import flags, lists
from fastk2.errors import InputError, optional_import
from fastk2.methods import METHODS

if TYPE_CHECKING:
    from fastk2.data.dataset import Dataset


def add_search(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("searching").add_argument
    add("--method", metavar="M", type=lambda name: name.replace("-", "_"), help=f"one of {', '.join(METHODS)}")
    add("--order", metavar="LIST", help="all the variables, causes first: K2's search is used")
    add("--max-parents", type=int, metavar="U", help="the most parents that a variable may have (default: no limit)")
    add("--start", metavar="EDGES", help="the graph to start from")
    add("--restarts", type=int, metavar="N", help="run K2 under N random orders, or restart hill_climb N times")
    add("--orders", metavar="LISTS", help="run K2 under these orders: 'a,b,c;c,b,a', or a file with one a line")
    add("--select", metavar="S", help="the score that picks the best of K2's runs")
    add("--significance", type=float, metavar="P", help="the level of independence tests (default: 0.05)")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="another keyword of the method, as tenure=20")
    add("--time-limit", type=float, metavar="T", help="seconds, after which the best result so far is returned")
    add("--no-progress", dest="progress", action="store_false", default=None, help="hide the progress bar")
    add = parser.add_argument_group("knowledge").add_argument
    add("--required", metavar="EDGES", help="edges that must appear")
    add("--forbidden", metavar="EDGES", help="edges that must not")
    add("--allowed", metavar="EDGES", help="the only edges that may appear, besides the required ones")
    add("--tiers", metavar="LISTS", help="'a,b;c,d', or a file with one tier a line: no edge runs to an earlier tier")
    flags.add_engine(parser)


def add_scheduler(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="share the runs among the workers of this Dask scheduler: tcp://HOST:PORT",
    )


def executor_of(chosen: Namespace) -> contextlib.AbstractContextManager[Any]:
    """A client of `--scheduler`, or None."""
    if chosen.scheduler is None:
        return contextlib.nullcontext()
    optional_import("distributed", "--scheduler")
    from fastk2.running.cluster import connect

    return connect(chosen.scheduler)


def search_options(chosen: Namespace, data: "Dataset") -> dict[str, Any]:
    """The keywords for `learn`."""
    plain = "method", "max_parents", "restarts", "select", "significance", "time_limit", "progress"
    options = flags.given(chosen, *plain) | flags.engine_options(chosen) | dict(map(_setting, chosen.set))
    if chosen.order is not None:
        options["order"] = lists.variables(chosen.order, data.names)
    if chosen.orders is not None:
        options = {"method": "restarts", **options, "orders": lists.lines_of_variables(chosen.orders, data.names)}
    if chosen.start is not None:
        options["start"] = flags.read_graph(chosen.start, data)
    edge_lists = flags.given(chosen, "required", "forbidden", "allowed")
    knowledge: dict[str, Any] = {kind: lists.edges(text, data.names) for kind, text in edge_lists.items()}
    if chosen.tiers is not None:
        knowledge["tiers"] = lists.lines_of_variables(chosen.tiers, data.names)
    if knowledge:
        options["knowledge"] = fastk2.Knowledge(**knowledge)
    return options


def _setting(text: str) -> tuple[str, Any]:
    key, sign, value = map(str.strip, text.partition("="))
    if not sign or key in ("data", "") or key.startswith("_"):
        raise InputError(f"Write --set as KEY=VALUE, with a keyword of the method, not {text!r}.")
    try:
        return key.replace("-", "_"), ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return key.replace("-", "_"), value
