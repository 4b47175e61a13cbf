"""Names and labels that every tool can read, and the note that keeps the originals."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np

from fastk2.data.dataset import Label
from fastk2.errors import InputError
from fastk2.graph.dag import Dag
from fastk2.names import Name
from fastk2.network.network import Network

NOTE_PREFIX = "fastk2_"

# The words of BIF and NET. Some readers look for the first few anywhere in a line.
_KEYWORD_INSIDE = re.compile("variable|probability|network|property|table|default")
_KEYWORDS = {"type", "discrete", "net", "node", "potential", "data", "states", "label", "position", "class"}


class Disguise(NamedTuple):
    """A network under safe identifiers, and a note for each variable that is not itself in it."""

    network: Network
    notes: dict[Name, str]


def disguise(network: Network) -> Disguise:
    """Replace the names and labels that other tools would reject or split."""
    names = _identifiers(network.dag.nodes, "v")
    states: dict[Name, list[str]] = {}
    notes: dict[Name, str] = {}
    for safe, (name, labels) in zip(names, network.states.items(), strict=True):
        states[safe] = _identifiers(labels, "s")
        original: dict[str, Any] = {} if name == safe else {"name": name}
        if list(labels) != states[safe]:
            original["states"] = labels
        if name in network.cuts:
            original["cuts"] = network.cuts[name]
        if original:
            text = json.dumps(original, separators=(",", ":"), default=lambda value: np.asarray(value).tolist())
            escaped = re.sub(r"[^A-Za-z0-9]", lambda match: f"%{ord(match[0]):02X}", text)
            notes[safe] = NOTE_PREFIX + _KEYWORD_INSIDE.sub(
                lambda word: f"%{ord(word[0][0]):02X}{word[0][1:]}", escaped
            )
    dag = Dag.from_positions(names, network.dag.parent_positions)
    return Disguise(Network.from_positions(dag, states, list(network.tables.values())), notes)


def reveal(network: Network, notes: dict[Name, str]) -> Network:
    """Undo `disguise`. Notes that are not ours are passed over."""
    originals = {name: _read_note(name, note) for name, note in notes.items() if note.startswith(NOTE_PREFIX)}
    if not originals:
        return network
    names = {safe: originals.get(safe, {}).get("name", safe) for safe in network.states}
    return Network(
        Dag(names.values(), [(names[a], names[b]) for a, b in network.dag.edges]),
        {names[safe]: originals.get(safe, {}).get("states", labels) for safe, labels in network.states.items()},
        {names[safe]: table for safe, table in network.tables.items()},
        {names[safe]: original["cuts"] for safe, original in originals.items() if "cuts" in original},
    )


def _read_note(name: Name, note: str) -> dict[str, Any]:
    try:
        original = dict(json.loads(unquote(note.removeprefix(NOTE_PREFIX))))
        hash(tuple(original.get("states", ())))
        if "cuts" in original:
            original["cuts"] = tuple(map(float, original["cuts"]))
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"The {NOTE_PREFIX} property of {name!r} is damaged. Remove it, or save again.") from None
    return original


def _identifiers(originals: Sequence[Name | Label], prefix: str) -> list[str]:
    """Unique identifiers. Those that are safe already stay as they are."""
    wanted = [_identifier(str(original), prefix) for original in originals]
    kept = {text for text, original in zip(wanted, originals, strict=True) if text == original}
    return list(_numbered(wanted, originals, kept))


def _numbered(wanted: list[str], originals: Sequence[Name | Label], taken: set[str]) -> Iterable[str]:
    for position, (text, original) in enumerate(zip(wanted, originals, strict=True)):
        if text != original:
            while text in taken:
                text += f"_{position}"
            taken.add(text)
        yield text


def _identifier(text: str, prefix: str) -> str:
    if prefix == "s" and re.fullmatch(r"0|[1-9][0-9]{0,8}", text):
        return text
    text = re.sub(r"[^A-Za-z0-9_]+", "_", text.replace("<", "lt").replace(">", "gt"))
    text = _KEYWORD_INSIDE.sub(lambda word: word[0].upper(), text)
    return text if text[:1].isalpha() and text not in _KEYWORDS else f"{prefix}_{text.strip('_')}"
