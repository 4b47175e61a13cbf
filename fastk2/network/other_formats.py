"""XMLBIF, Hugin's NET and GeNIe's XDSL, which pyAgrum parses."""

import functools
import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from xml.parsers import expat

from fastk2.errors import InputError, optional_import
from fastk2.network.identifiers import disguise, reveal
from fastk2.network.libraries import from_families, pyagrum_families, to_pyagrum
from fastk2.network.network import Network
from fastk2.network.tables import normalised


def parse(kind: str, text: str) -> Network:
    """The network in a text of the kind "BIFXML", "NET" or "XDSL"."""
    gum = optional_import("pyagrum", f"Reading {kind}")
    if kind != "NET":
        _check_xml(text)
    model = gum.BayesNet()
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "network")
        copy.write_text(_readable_xdsl(text) if kind == "XDSL" else text, encoding="utf-8")
        try:
            getattr(model, f"load{kind}")(str(copy))
        except (gum.GumException, OSError, RuntimeError, ValueError, IndexError) as error:
            cause = " ".join(str(error).replace(f"{copy}:", "line ").replace(str(copy), "the file").split())
            raise InputError(f"pyAgrum cannot read it as {kind}: {cause[:400]}") from None
    states, families = pyagrum_families(model)
    if not states:
        raise InputError(f"It holds no variables. Is it {kind}?")
    if kind == "NET":  # its rows are weights, and a table that the file lacks stays all zeros, to be refused
        families |= {name: (axes, normalised(table)) for name, (axes, table) in families.items() if table.any()}
    return reveal(from_families(states, families), text)


def xml_lines(kind: str, network: Network) -> Iterator[str]:
    """The network as "BIFXML" or "XDSL", under safe identifiers, with the originals in comments."""
    optional_import("pyagrum", f"Writing {kind}")
    network, notes = disguise(network)
    text = _saved_by_pyagrum(kind, network)
    yield _mend_xdsl(text) if kind == "XDSL" else text
    yield from (f"<!-- {note} -->\n" for note in notes.values())


def net_lines(network: Network) -> Iterator[str]:
    """The network as NET. Neither bnlearn nor pgmpy reads the NET that pyAgrum writes."""
    network, notes = disguise(network)
    yield from (f"% {note}\n" for note in notes.values())
    yield "net\n{\n}\n"
    for name, labels in network.states.items():
        yield f"node {name}\n{{\n  states = ( {' '.join(map(json.dumps, labels))} );\n}}\n"
    for name, table in network.tables.items():
        parents = "".join(f"{parent} " for parent in network.dag.parents(name))
        numbers = str(table.tolist()).translate(str.maketrans("[]", "()", ","))
        yield f"potential ( {name} {'| ' if parents else ''}{parents})\n{{\n  data = {numbers};\n}}\n"


def _saved_by_pyagrum(kind: str, network: Network) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "network")
        getattr(to_pyagrum(network), f"save{kind}")(str(path))
        return path.read_text(encoding="utf-8")


def _check_xml(text: str) -> None:
    """pyAgrum does not say where XML goes wrong."""
    start = len(text) - len(text.lstrip())
    try:
        expat.ParserCreate().Parse(text[start:], True)
    except expat.ExpatError as error:
        line = text.count("\n", 0, start) + error.lineno
        raise InputError(
            f"line {line}: It is not valid XML ({expat.ErrorString(error.code)}). Is it cut short?"
        ) from None


def _readable_xdsl(text: str) -> str:
    """pyAgrum passes over every kind of node but <cpt>, and insists on GeNIe's optional extensions."""
    if other := re.search(r"<(deterministic|noisymax|noisyadder|equation|decision|utility)\b", text):
        line = text.count("\n", 0, other.start()) + 1
        raise InputError(f"line {line}: A {other[1]} node cannot be read. Turn it into a general chance node.")
    if "<extensions" not in text:
        text = text.replace("</smile>", "<extensions><genie/></extensions></smile>")
    return _mend_xdsl(text)


def _mend_xdsl(text: str) -> str:
    """In XDSL the last parent varies fastest. pyAgrum 3.3 has it the other way round, and so scrambles tables."""
    if not _pyagrum_reverses_parents():
        return text
    return re.sub(r"(?<=<parents>)[^<]*", lambda parents: " ".join(reversed(parents[0].split())), text)


@functools.cache
def _pyagrum_reverses_parents() -> bool:
    half = [0.5, 0.5]
    collider = Network(
        [("a", "c"), ("b", "c")], dict.fromkeys("abc", (0, 1)), {"a": half, "b": half, "c": [[half] * 2] * 2}
    )
    return "<parents>b a<" in _saved_by_pyagrum("XDSL", collider)
