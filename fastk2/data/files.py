"""Reading a table from a file, by its format."""

import io
import itertools
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastk2.data import saving
from fastk2.data.cells import labels_of, number, plain, with_states
from fastk2.data.column import Column, Table
from fastk2.data.delimited import TextFile, find_separator
from fastk2.data.frames import PANDAS_INDEX, read_column
from fastk2.data.layout import SAMPLE_ROWS, Row, find_layout, trimmed
from fastk2.data.options import Options
from fastk2.data.pieces import GrowingColumn, add_piece, finish
from fastk2.errors import InputError
from fastk2_kernels.contract import MAX_STATES

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_ARFF_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(?:\{(.*)\})?""", re.IGNORECASE)


def read_file(source: Any, options: Options) -> Table:
    """Read a path, an open file, or standard input for "-"."""
    if hasattr(source, "read"):
        return _read_stream(source, "The input", options)
    if source == "-":
        return _read_stream(sys.stdin.buffer, "Standard input", options)
    path = Path(source).expanduser()
    try:
        if path.is_file():
            return _read(path, str(source), options)
        with path.open("rb") as pipe:
            return _read_stream(pipe, str(source), options)
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror or error}. Give the path of a table.") from None


def _read_stream(stream: Any, where: str, options: Options) -> Table:
    """A stream cannot be read twice, so it goes through a file."""
    with tempfile.TemporaryDirectory(prefix="fastk2-") as folder:
        path = Path(folder, "input.dat")
        with (
            path.open("w", encoding="utf-8", newline="")
            if isinstance(stream, io.TextIOBase)
            else path.open("wb") as copy
        ):
            shutil.copyfileobj(stream, copy)
        return _read(path, where, options)


def _read(path: Path, where: str, options: Options) -> Table:
    with path.open("rb") as file:
        magic = file.read(4)
    try:
        if magic == b"PAR1":
            options.refuse(("header", "separator", "encoding"), "a Parquet file")
            return _read_parquet(path)
        if path.suffix.lower() in _WORKBOOKS or magic == b"PK\x03\x04":
            options.refuse(("separator", "encoding"), "a workbook")
            return _read_workbook(path, where, options)
        return _read_text(TextFile(path, where).decoded_as(options.encoding), options)
    except UnicodeError as error:
        raise InputError(
            f"Cannot decode {where}: {error}. Give its encoding= (--encoding), such as 'cp1252'."
        ) from None
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {where}: {error}. Check that the file is whole.") from None


def _read_text(file: TextFile, options: Options) -> Table:
    start = file.start()
    if re.match(r"(\s*%.*\n)*\s*@relation\b", start, re.IGNORECASE):
        options.refuse(("header", "separator"), "an ARFF file")
        return _read_arff(file, start)
    if re.match(r'\s*[\[{]\s*[\[{]?\s*"[^"]*"\s*:', start):
        raise InputError(f"{file.where} holds JSON. Save the table as CSV or Parquet.")
    description, notes = saving.description_beside(file.path)
    if description:
        options = replace(
            options,
            header=options.header == "auto" or options.header,
            separator=options.separator or description["separator"],
        )
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(options.separator or "", options.separator)
    if separator is not None and not (isinstance(separator, str) and re.fullmatch(r"[\t !#-~]", separator)):
        raise InputError(f"separator= (--separator) must be one character, 'tab' or 'space', not {separator!r}.")
    file = replace(file, separator=separator or find_separator(start))
    sample = list(itertools.islice(file.rows(start), SAMPLE_ROWS))
    rows = [[] if i == 0 and re.match('"?sep=', start) else row for i, (_, row) in enumerate(sample)]
    layout = find_layout(rows, options, file.where)
    arities = None
    if layout.has_header and ".dat" in file.path.name.lower() and not description:
        arities = _arities(rows[layout.start :], len(layout.names))
    skip = layout.start + (arities is not None)
    blanks = frozenset([saving.MISSING_TEXT]) if description else options.blanks
    columns = trimmed(file.columns(layout.names, sample[skip - 1][0] if skip else 0, blanks), layout)
    if arities:
        layout.notes.append("The second line was read as each column's number of states, as in GOBNILP's files.")
        columns = [_with_arity(column, arity, options) for column, arity in zip(columns, arities, strict=False)]
    if file.encoding == "cp1252" and not options.encoding:
        layout.notes.append("The file was read as Windows-1252. If labels look wrong, give encoding= (--encoding).")
    table = Table(columns, notes + layout.notes)
    return saving.restored(table, description) if description and layout.has_header else table


def _arities(rows: Sequence[Row], width: int) -> list[int] | None:
    """GOBNILP's second line, if that is what the first of `rows` is: every column below it stays within its number."""
    if len(rows) < 2 or len(rows[0]) != width or not all(c.isdecimal() and len(c) < 6 for c in rows[0]):
        return None
    arities = [int(cell) for cell in rows[0]]
    for i, arity in enumerate(arities):
        below = {row[i] for row in rows[1:] if len(row) == width} - {"", "?"}
        if len(below) > arity or any(value not in range(arity) for value in map(number, below) if value is not None):
            return None
    return arities if max(arities) <= MAX_STATES else None


def _with_arity(column: Column, arity: int, options: Options) -> Column:
    seen = sorted({str(plain(label)) for label in labels_of(column)} - options.blanks)
    if all(number(label) is not None for label in seen):
        return with_states(column, range(arity), options.blanks)
    states = [*seen[:arity], *(f"(unseen {i})" for i in range(len(seen), arity))]
    return with_states(column, states, options.blanks)


def _read_arff(file: TextFile, start: str) -> Table:
    """Below its header, an ARFF file is CSV with comments."""
    lines = itertools.chain.from_iterable(piece.splitlines() for piece in file.pieces(1 << 20))
    header = [
        line.decode().strip() for line in itertools.takewhile(lambda x: x.lower().split()[:1] != [b"@data"], lines)
    ]
    if re.search(r"^\s*\{\s*\d+\s", start, re.MULTILINE):
        raise InputError(f"{file.where} is a sparse ARFF file. Save it in the plain form, or as CSV.")
    uncommented = re.sub(r"(?m)^\s*%.*", "", start)
    quote = '"' if uncommented.count('"') > uncommented.count("'") else "'"
    file = replace(file, quote=quote, comment="%")
    attributes = [match for line in header if (match := _ARFF_ATTRIBUTE.match(line))]
    if not attributes:
        raise InputError(f"{file.where} has no @attribute line, so it has no columns.")
    blanks = frozenset(["", "?"])
    columns = file.columns([match[1] or match[2] or match[3] for match in attributes], len(header) + 1, blanks)
    for i, match in enumerate(attributes):
        if match[4]:
            _, states = next(file.rows(match[4]))
            columns[i] = with_states(columns[i], list(dict.fromkeys(states)), blanks)
    return Table(columns)


def _read_parquet(path: Path) -> Table:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        schema = file.schema_arrow
        names = [name for name in schema.names if not name.startswith(PANDAS_INDEX)]
        growing = [GrowingColumn(name) for name in names]
        for batch in file.iter_batches(max(1_000, 8_000_000 // max(len(names), 1)), columns=names):
            add_piece(growing, batch)
    table = Table(finish(growing))
    description = saving.description_within(schema)
    return saving.restored(table, description) if description else table


def _read_workbook(path: Path, where: str, options: Options) -> Table:
    import python_calamine as calamine

    try:
        with path.open("rb") as file, calamine.load_workbook(file) as book:
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
            sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
            rows: list[list[Any]] = sheet.to_python()
    except calamine.CalamineError as error:
        raise InputError(f"Cannot read {where} as a workbook: {error}. Save it as xlsx or CSV.") from None
    layout = find_layout([[str(plain(cell)) for cell in row] for row in rows[:SAMPLE_ROWS]], options, where)
    if len(sheets) > 1:
        layout.notes.append(f"Only the largest sheet, {sheet.name!r}, was read. Save another by itself to read it.")
    body = rows[layout.start :]
    columns = [read_column(name, [row[i] for row in body]) for i, name in enumerate(layout.names)]
    return Table(trimmed(columns, layout), layout.notes)
