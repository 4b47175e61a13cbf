"""Lists of names, edges and states, typed on the command line or kept in a file."""

import csv
import itertools
import json
import os.path
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fastk2.errors import InputError
from fastk2.names import Name, name_finder

HELP = "A LIST is separated by commas, or is a file, optionally written @FILE. EDGES are a->b,c->d, or a graph file."


def _file(text: str) -> Path | None:
    """The file that an argument names. A bare word is a name even if a file is called so."""
    if text.startswith("@"):
        return Path(text[1:])
    return Path(text) if re.search(r"[./\\]", text) and os.path.isfile(text) else None  # noqa: PTH113


def _content(text: str) -> str:
    from fastk2.graph.text import naming_file, read_text

    if (path := _file(text)) is None:
        return text
    with naming_file(path):
        return read_text(path)


def _split(text: str) -> list[str]:
    """Items between commas or line ends. Double quotes protect a comma."""
    try:
        return [
            item.strip() for row in csv.reader(text.splitlines(), skipinitialspace=True) for item in row if item.strip()
        ]
    except csv.Error as error:
        raise InputError(f"Cannot read the list {text[:60]!r}: {error}.") from None


def items(text: str | None) -> list[str] | None:
    return None if text is None else _split(_content(text))


def variables(text: str, names: Sequence[Name]) -> list[Name]:
    return list(map(name_finder(names), _split(_content(text))))


def lines_of_variables(text: str, names: Sequence[Name]) -> list[list[Name]]:
    """Several lists: one a line, or between semicolons."""
    find = name_finder(names)
    return [list(map(find, found)) for line in re.split(r"[;\n]", _content(text)) if (found := _split(line))]


def edges(text: str, names: Sequence[Name]) -> list[tuple[Name, Name]]:
    """Edges such as a->b, or those of a graph file. A CSV list may hold cycles, as forbidden edges often do."""
    from fastk2.graph.files import READERS, read_edges

    path, find = _file(text), name_finder(names)
    if path is not None and path.name.lower().endswith(tuple(READERS)):
        typed = path.suffix.lower() in (".txt", ".csv") and "->" in _content(text)
        if not typed:
            return [(find(parent), find(child)) for parent, child in read_edges(path)]
    found: list[tuple[Name, Name]] = []
    for item in _split(_content(text)):
        chain = [find(end.strip()) for end in re.split("->|→", item)]
        if len(chain) < 2:
            raise InputError(f"{item!r} is neither a file nor an edge. Write edges as 'a->b,c->d', in quotes.")
        found += itertools.pairwise(chain)
    return found


def states(text: str | None) -> dict[str, Any] | None:
    """`a=low,high;b=x,y`, or a JSON object of lists."""
    if text is None:
        return None
    content = _content(text)
    if content.lstrip().startswith("{"):
        try:
            return dict(json.loads(content))
        except ValueError as error:
            raise InputError(f"--states is not valid JSON: {error}.") from None
    declared = [line.partition("=") for line in re.split(r"[;\n]", content) if line.strip()]
    if not all(sign for _, sign, _ in declared):
        raise InputError(f"Write --states as 'a=low,high;b=x,y', or give a JSON file, not {text!r}.")
    return {name.strip(): _split(labels) for name, _, labels in declared}
