"""Network files. The extension picks the format."""

import gzip
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fastk2.graph.display import PICTURES
from fastk2.graph.text import choose_format, naming_file, read_text
from fastk2.network.bif import bif_lines, parse_bif
from fastk2.network.network import Network
from fastk2.network.other_formats import net_lines, parse, xml_lines
from fastk2.output import PathLike, replacing


class Format(NamedTuple):
    """How a kind of file is read and written."""

    parse: Callable[[str], Network]
    lines: Callable[[Network], Iterable[str]]


def _parse_json(text: str) -> Network:
    from fastk2.report.stored import parse_network

    return parse_network(text)


def _json_lines(network: Network) -> Iterable[str]:
    from fastk2.report.stored import json_lines

    return json_lines(network)


FORMATS = {
    ".bif": Format(parse_bif, bif_lines),
    ".bif.gz": Format(parse_bif, bif_lines),
    ".xmlbif": Format(partial(parse, "BIFXML"), partial(xml_lines, "BIFXML")),
    ".bifxml": Format(partial(parse, "BIFXML"), partial(xml_lines, "BIFXML")),
    ".net": Format(partial(parse, "NET"), net_lines),
    ".xdsl": Format(partial(parse, "XDSL"), partial(xml_lines, "XDSL")),
    ".json": Format(_parse_json, _json_lines),
}


def read_network(path: PathLike) -> Network:
    """Read a network from .bif, .bif.gz or fastk2's .json, or through pyAgrum from .xmlbif, .bifxml, .net or .xdsl."""
    chosen = choose_format(path, FORMATS, "read a network from")
    with naming_file(path):
        return chosen.parse(read_text(Path(path)))


def write_network(network: Network, path: PathLike) -> None:
    """See `Network.save`."""
    chosen = choose_format(path, {**FORMATS, **dict.fromkeys(PICTURES)}, "write a network to")
    if chosen is None:
        network.dag.save(path)
        return
    opener = gzip.open if Path(path).suffix.lower() == ".gz" else open
    with replacing(path) as draft, opener(draft, "wt", encoding="utf-8") as file:
        file.writelines(chosen.lines(network))
