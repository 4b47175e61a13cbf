"""The flags that several commands share, and the keywords that they stand for."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import TYPE_CHECKING, Any

import fastk2
from fastk2.cli import lists
from fastk2.cli.terminal import note

if TYPE_CHECKING:
    from fastk2.data.dataset import Dataset
    from fastk2.graph.dag import Dag


def add_data(parser: ArgumentParser, *, optional: bool = False) -> None:
    parser.epilog = lists.HELP
    parser.add_argument(
        "file",
        metavar="FILE",
        nargs="?" if optional else None,
        help="a table: CSV, TSV, Parquet, xlsx, ARFF or .dat; - for standard input; @example for a small example",
    )
    add = parser.add_argument_group("reading the table").add_argument
    add("--header", action=BooleanOptionalAction, default=None, help="whether the first row holds names")
    add("--names", metavar="LIST", help="names for all the columns")
    add("--columns", metavar="LIST", help="the columns to use")
    add("--exclude", metavar="LIST", help="columns to leave out")
    add("--weights", metavar="COLUMN", help="a column that counts how often each row occurs")
    add("--states", metavar="STATES", help="declared states: 'a=low,high;b=x,y', or a JSON file")
    add("--missing", metavar="RULE", help="keep (the default), state or drop; by column as a=state,b=drop")
    add("--na-values", metavar="LIST", help="the texts that mean a missing cell (default: ?,NA,N/A,NaN)")
    add(
        "--discretize",
        metavar="RULE",
        help="frequency:4 (the default), width:N, hartemink:N, entropy:TARGET, cuts:1,5 or none; "
        "by column as 'age=width:3;pay=cuts:10,20'",
    )
    add("--separator", metavar="CHARACTER", help="the separator, if it is not found by itself")
    add("--encoding", metavar="NAME", help="the encoding, if it is not UTF-8, UTF-16 or Windows-1252")


def data_source(text: str) -> Any:
    return fastk2.example_path() if text == "@example" else text


def read_data(chosen: Namespace) -> "Dataset":
    """Read the table, and print what was decided about it."""
    data = fastk2.Dataset(
        data_source(chosen.file),
        header="auto" if chosen.header is None else chosen.header,
        names=lists.items(chosen.names),
        columns=lists.items(chosen.columns),
        exclude=lists.items(chosen.exclude) or (),
        weights=chosen.weights,
        states=lists.states(chosen.states),
        missing=chosen.missing,
        na_values=lists.items(chosen.na_values),
        discretize=chosen.discretize,
        separator=chosen.separator,
        encoding=chosen.encoding,
    )
    for line in data.notes:
        note(line)
    return data


def read_graph(text: str, data: "Dataset") -> "Dag":
    """A graph over the data's variables, from a file or from edges such as a->b."""
    if "->" in text or "→" in text or not text:
        return fastk2.Dag(data.names, lists.edges(text, data.names))
    return fastk2.read_graph(text, data.names)


def add_engine(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("scoring").add_argument
    add("--score", metavar="S", help="k2, bdeu, bds, loglik, aic, bic, mdl, qnml, holdout or cv; or as bdeu:ess=10")
    add("--seed", type=int, metavar="K", help="the same seed gives the same result (default: 0)")
    add("--threads", type=int, metavar="N", help="CPU threads (default: all cores)")
    add("--backend", choices=["auto", "cpu", "gpu"], help="where to count (default: auto)")


def engine_options(chosen: Namespace) -> dict[str, Any]:
    return given(chosen, "score", "seed", "threads", "backend")


def given(chosen: Namespace, *keywords: str) -> dict[str, Any]:
    """Those of the flags that the user gave."""
    return {keyword: getattr(chosen, keyword) for keyword in keywords if getattr(chosen, keyword) is not None}


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object in place of the summary")
