"""Names and labels that every tool can read, and the notes that keep the originals."""

import json
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

import numpy as np

from fastk2.data.column import Label
from fastk2.errors import InputError
from fastk2.graph.dag import Dag
from fastk2.graph.edges import items_of
from fastk2.names import Name
from fastk2.network.network import Network
from fastk2.network.tables import check_states

_NOTE = re.compile(r"fastk2 = ([%\w]++)")

# The words of BIF and NET. Some readers look for the first few anywhere in a line.
_KEYWORD_INSIDE = re.compile("variable|probability|network|property|table|default|potential|node")
_KEYWORDS = {"type", "discrete", "net", "data", "states", "label", "position", "class"}


def disguise(network: Network) -> tuple[Network, dict[Name, str]]:
    """The network under safe identifiers, and a note for each variable that this changes or that has cuts.

    Other tools refuse a variable with one state, so it gets a second one of probability 0.
    """
    names = _identifiers(network.dag.nodes, "v")
    states: dict[Name, list[str]] = {}
    notes: dict[Name, str] = {}
    for safe, (name, labels) in zip(names, network.states.items(), strict=True):
        states[safe] = _identifiers(labels, "s")
        if len(labels) == 1:
            states[safe].append(f"not_{states[safe][0]}")
        if name != safe or list(labels) != states[safe] or name in network.cuts:
            notes[safe] = _note({"id": safe, "name": name, "states": labels, "cuts": network.cuts.get(name)})
    tables = []
    for table in network.tables.values():
        if 1 in table.shape:
            table = np.broadcast_to(table, (*(max(size, 2) for size in table.shape[:-1]), table.shape[-1]))
            table = table * [1.0, 0.0] if table.shape[-1] == 1 else table
        tables.append(table)
    return Network.from_positions(Dag.from_positions(names, network.dag.parent_positions), states, tables), notes


def reveal(network: Network, text: str) -> Network:
    """Undo `disguise`, by the notes in the text of the file that the network came from."""
    if not (notes := _NOTE.findall(text)):
        return network
    try:
        originals = {original["id"]: original for original in (json.loads(unquote(note)) for note in notes)}
        names = {safe: originals[safe]["name"] if safe in originals else safe for safe in network.states}
        states = {safe: originals[safe]["states"] if safe in originals else network.states[safe] for safe in names}
        cuts = {note["name"]: list(note["cuts"]) for note in originals.values() if note["cuts"] is not None}
        dag = Dag(names.values(), [(names[parent], names[child]) for parent, child in network.dag.edges])
        labels = {name: tuple(items_of(states[safe], f"The states of {name!r}")) for safe, name in names.items()}
        if all(len(states[safe]) == len(network.states[safe]) for safe in names):  # the tables need no second check
            for name in {*labels, *cuts}:
                check_states(name, labels[name])
            return Network.from_positions(dag, labels, list(network.tables.values()), cuts)
        tables = {
            names[safe]: table[
                tuple(slice(1 if len(states[v]) == 1 else None) for v in [*network.dag.parents(safe), safe])
            ]
            for safe, table in network.tables.items()
        }
        return Network(dag, labels, tables, cuts)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(
            f"The 'fastk2 =' notes that keep the original labels do not fit. Remove them. ({error})"
        ) from None


def _note(original: dict[str, Any]) -> str:
    """Percent-encoded JSON, which holds no punctuation or keyword that could upset a reader."""
    text = json.dumps(original, separators=(",", ":"), default=lambda value: np.asarray(value).tolist())
    risky = re.compile(f"[^A-Za-z0-9_]|(?={_KEYWORD_INSIDE.pattern}|states).")
    return "fastk2 = " + risky.sub(lambda match: f"%{ord(match[0]):02X}", text)


def _identifiers(originals: Sequence[Name | Label], prefix: str) -> list[str]:
    """Unique identifiers. Those that are safe already stay as they are."""
    texts = [_identifier(str(original), prefix) for original in originals]
    taken = {text for text, original in zip(texts, originals, strict=True) if text == original}
    for position, original in enumerate(originals):
        if texts[position] != original:
            while texts[position] in taken:
                texts[position] += f"_{position}"
            taken.add(texts[position])
    return texts


def _identifier(text: str, prefix: str) -> str:
    if prefix == "s" and re.fullmatch(r"0|[1-9][0-9]{0,8}", text):
        return text
    text = re.sub(r"[^A-Za-z0-9_]+", "_", text.replace("<", "lt_").replace(">", "gt_"))
    text = _KEYWORD_INSIDE.sub(lambda word: word[0].capitalize(), text)
    return text if text[:1].isalpha() and text not in _KEYWORDS else f"{prefix}_{text.strip('_')}"
