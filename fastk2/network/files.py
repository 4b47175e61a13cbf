"""Network files. The extension picks the format."""

import gzip
import tempfile
from collections.abc import Callable
from pathlib import Path

from fastk2.errors import InputError, optional_import
from fastk2.graph.text import choose_format, naming_file, read_text
from fastk2.network.bif import bif_lines, parse_bif
from fastk2.network.identifiers import disguise, reveal
from fastk2.network.libraries import from_families, pyagrum_families, to_pyagrum
from fastk2.network.network import Network
from fastk2.network.tables import normalised
from fastk2.output import PathLike, replacing


def read_network(path: PathLike) -> Network:
    """Read a network from BIF (.bif, .bif.gz), or through pyAgrum from XMLBIF (.xmlbif, .bifxml), .net or .xdsl."""
    reader = choose_format(path, READERS, "read a network from")
    with naming_file(path):
        return reader(Path(path))


def write_network(network: Network, path: PathLike) -> None:
    """See `Network.save`."""
    writer = choose_format(path, WRITERS, "write a network to")
    with replacing(path) as draft:
        writer(network, draft)


def _read_bif(path: Path) -> Network:
    return parse_bif(read_text(path))


def _write_bif(network: Network, path: Path) -> None:
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "wt", encoding="ascii") as file:
        file.writelines(bif_lines(network))


_PYAGRUM_FORMATS = {".xmlbif": "BIFXML", ".bifxml": "BIFXML", ".net": "NET", ".xdsl": "XDSL"}


def _read_by_pyagrum(path: Path) -> Network:
    kind = _PYAGRUM_FORMATS[path.suffix.lower()]
    gum = optional_import("pyagrum", f"Reading {path.suffix} files")
    model = gum.BayesNet()
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "network")  # pyAgrum reads only UTF-8
        copy.write_text(read_text(path), encoding="utf-8")
        try:
            getattr(model, f"load{kind}")(str(copy))
        except (gum.GumException, OSError, RuntimeError, ValueError, IndexError) as error:
            cause = " ".join(str(error).replace(str(copy), path.name).split())
            raise InputError(f"pyAgrum cannot read it as {kind}: {cause[:400]}") from None
    states, families = pyagrum_families(model)
    if kind == "NET":  # its rows are weights
        families = {name: (axes, normalised(table)) for name, (axes, table) in families.items()}
    return reveal(from_families(states, families), {name: model.variable(name).description() for name in states})


def _write_by_pyagrum(network: Network, path: Path) -> None:
    optional_import("pyagrum", f"Writing {path.suffix} files")
    network, notes = disguise(network)
    model = to_pyagrum(network)
    for name, note in notes.items():
        model.variable(name).setDescription(note)
    getattr(model, f"save{_PYAGRUM_FORMATS[path.suffix.lower()]}")(str(path))


READERS: dict[str, Callable[[Path], Network]] = {
    ".bif": _read_bif,
    ".bif.gz": _read_bif,
    **dict.fromkeys(_PYAGRUM_FORMATS, _read_by_pyagrum),
}
WRITERS: dict[str, Callable[[Network, Path], None]] = {
    ".bif": _write_bif,
    ".bif.gz": _write_bif,
    **dict.fromkeys(_PYAGRUM_FORMATS, _write_by_pyagrum),
}
