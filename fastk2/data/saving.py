"""Writing a Dataset so that it reads back with the same states.

Cells alone cannot say that a state has no rows, that 1 to 30 are labels, or in which order states come. A *description*
does. Parquet holds it inside, and CSV in a small file beside it, which counts only while the table is unchanged.
"""

import csv
import gzip
import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from fastk2.data.cells import NA_VALUES, number, plain, with_states
from fastk2.data.column import Table, objects
from fastk2.errors import InputError
from fastk2.output import PathLike, check_writable, replacing

if TYPE_CHECKING:
    from fastk2.data.dataset import Dataset

MISSING_TEXT = "NA"
_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_KEY = b"fastk2"
_CELLS_A_PIECE = 4_000_000


def check_table_path(path: PathLike) -> Path:
    """Refuse a path to which a Dataset cannot be saved."""
    path = check_writable(path)
    if _format(path) not in _SEPARATORS and path.suffix.lower() != ".parquet":
        raise InputError(f"Cannot write a table to {path}. End its name in .csv, .tsv, .csv.gz, .tsv.gz or .parquet.")
    return path


def save(data: "Dataset", path: PathLike) -> None:
    """Write CSV, TSV or Parquet."""
    path = check_table_path(path)
    description: dict[str, Any] = {
        "variables": [{"name": n, "states": data.states[n], "cuts": data.cuts.get(n)} for n in data.names],
        "separator": _SEPARATORS.get(_format(path)),
    }
    with replacing(path) as draft:
        if not description["separator"]:
            _write_parquet(data, draft, description)
            return
        with (gzip.open if path.suffix.lower() == ".gz" else open)(draft, "wt", encoding="utf-8", newline="") as file:
            write_text(data, file, description["separator"])
        with replacing(_beside(path)) as beside:
            beside.write_text(json.dumps({"table": _fingerprint(draft), **description}), encoding="utf-8")


def write_text(data: "Dataset", file: Any, separator: str = ",") -> None:
    """Write the header and the rows to an open text file."""
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    writer.writerow(_header(data))
    texts = [objects([*_texts(data.states[name]), MISSING_TEXT]) for name in data.names]
    for rows in _pieces(data):
        columns = [text.take(codes[rows], mode="clip").tolist() for text, codes in zip(texts, data.codes, strict=True)]
        writer.writerows(zip(*columns, *([] if data.weights is None else [data.weights[rows].tolist()]), strict=True))


def _write_parquet(data: "Dataset", path: Path, description: dict[str, Any]) -> None:
    import pyarrow.parquet

    labels = [pa.array(_texts(data.states[name], guarded=False)) for name in data.names]
    kinds = [pa.dictionary(pa.int32(), pa.string())] * len(labels) + [pa.int64()] * (data.weights is not None)
    schema = pa.schema(zip(_header(data, guarded=False), kinds, strict=True), {_KEY: json.dumps(description)})
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        for rows in _pieces(data):
            columns = [
                pa.DictionaryArray.from_arrays(codes.astype(np.int32), texts, mask=codes >= len(texts))
                for texts, codes in zip(labels, data.codes[:, rows], strict=True)
            ]
            writer.write_table(
                pa.table(columns + ([] if data.weights is None else [data.weights[rows]]), schema=schema)
            )


def _pieces(data: "Dataset") -> Iterator[slice]:
    width, length = data.codes.shape
    step = max(1_000, _CELLS_A_PIECE // width)
    return (slice(start, start + step) for start in range(0, length, step))


def _header(data: "Dataset", *, guarded: bool = True) -> list[str]:
    return _texts([*data.names, *(["count"] if data.weights is not None else [])], guarded=guarded)


def _texts(labels: Sequence[object], *, guarded: bool = True) -> list[str]:
    """A distinct text for each label. If `guarded`, an apostrophe keeps it from being a formula or a missing cell."""
    texts: dict[str, None] = {}
    for label in labels:
        text = str(label)
        if guarded:
            text = " ".join(plain(text).splitlines())
            if text in NA_VALUES or (len(text) > 1 and text[0] in "=+-@" and number(text) is None):
                text = f"'{text}"
        while text in texts:
            text += "_"
        texts[text] = None
    return list(texts)


def _format(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _beside(path: Path) -> Path:
    return path.with_name(f"{path.name}.states.json")


def _fingerprint(path: Path) -> list[int]:
    with path.open("rb") as file:
        return [path.stat().st_size, zlib.crc32(file.read(1 << 20))]


def description_beside(path: Path) -> tuple[dict[str, Any] | None, list[str]]:
    """The description of a text file that fastk2 wrote, and a note if there is one that no longer applies."""
    beside = _beside(path)
    if not beside.is_file():
        return None, []
    try:
        description = json.loads(beside.read_bytes())
        if description["table"] == _fingerprint(path) and description["separator"] and description["variables"]:
            return description, []
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{beside} is damaged. Delete it, or save the table again.") from None
    return None, [f"{beside.name} was not used, because the table has changed since it was saved."]


def description_within(schema: Any) -> dict[str, Any] | None:
    """The description of a Parquet file that fastk2 wrote, unless another program has changed its columns since."""
    description: dict[str, Any] = json.loads((schema.metadata or {}).get(_KEY, "{}"))
    names = _texts([variable["name"] for variable in description.get("variables", ())], guarded=False)
    return description if names and schema.names in (names, _texts([*names, "count"], guarded=False)) else None


def restored(table: Table, description: dict[str, Any]) -> Table:
    """Give a table that was read back the names, states, cuts and weights that it was saved with."""
    columns = []
    for column, variable in zip(table.columns, description["variables"], strict=False):
        texts = _texts(variable["states"], guarded=bool(description["separator"]))
        column = with_states(column, texts, {MISSING_TEXT})
        columns.append(
            replace(column, name=variable["name"], values=objects(variable["states"]), cuts=variable["cuts"])
        )
    counts = table.columns[len(columns) :]
    return Table(columns + counts, table.notes, counts[0].name if counts else None)
