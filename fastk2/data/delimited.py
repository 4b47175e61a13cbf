"""Reading CSV and its relatives. PyArrow parses, a piece at a time."""

import codecs
import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.csv

from fastk2.data.column import Column
from fastk2.data.layout import SAMPLE_ROWS
from fastk2.data.pieces import GrowingColumn, add_text, finish
from fastk2.errors import InputError
from fastk2.names import Name
from fastk2_kernels.threads import ahead

MAX_LINE = 16 << 20
PIECE = 30 << 20
_SAMPLE = 1 << 20
_LINE_END = re.compile(rb"\r\n?|\n")


@dataclass(frozen=True)
class TextFile:
    """A text file, perhaps compressed, and how it is written. `where` is what messages call it."""

    path: Path
    where: str
    encoding: str = "utf-8"
    separator: str = ","
    quote: str = '"'
    comment: str | None = None

    def _bytes(self) -> Any:
        with self.path.open("rb") as file:
            gzipped = file.read(2) == b"\x1f\x8b"
        return pa.input_stream(self.path, "gzip" if gzipped else None if self.path.suffix == ".gz" else "detect")

    def decoded_as(self, encoding: str | None) -> "TextFile":
        """Settle the encoding: the given one, or whichever of UTF-8, UTF-16 and Windows-1252 fits the file's start."""
        if encoding is None:
            with self._bytes() as stream:
                start = stream.read(_SAMPLE)
            if len(start) == _SAMPLE and (end := max(start.rfind(b"\n"), start.rfind(b"\r"))) > 0:
                start = start[: end + end % 2]  # whole characters, in UTF-16 too
            matches = charset_normalizer.from_bytes(start, threshold=9, cp_isolation=["utf_8", "utf_16", "cp1252"])
            match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)  # `best` prefers â‰¥ to ≥
            if match is None:
                raise InputError(
                    f"{self.where} is not text that fastk2 knows. If it is text, give encoding= (--encoding)."
                )
            encoding = match.encoding
        try:
            "".encode(encoding)
        except (LookupError, TypeError):
            raise InputError(f"Unknown encoding= (--encoding) {encoding!r}. Give one such as 'cp1251'.") from None
        return replace(self, encoding=codecs.lookup(encoding).name)

    def pieces(self, size: int, skip: int = 0) -> Iterator[bytes]:
        """The file as UTF-8, without its first `skip` lines, in pieces that end where a row ends."""
        with self._bytes() as raw:
            stream = raw if self.encoding == "utf-8" else pa.transcoding_input_stream(raw, self.encoding, "utf-8")
            lines = io.BufferedReader(stream)
            piece = lines.read(size).removeprefix(codecs.BOM_UTF8)
            while piece:
                piece += self._rest_of_row(piece, lines)
                start = 0
                for end in itertools.islice(_LINE_END.finditer(piece), skip):
                    start, skip = end.end(), skip - 1
                if not skip and start < len(piece):
                    yield piece[start:]
                piece = lines.read(size)

    def _rest_of_row(self, piece: bytes, stream: Any) -> bytes:
        quote = self.quote.encode()
        quoted = self._ends_in_quotes(piece)
        rest = bytearray()
        begun = len(piece) - piece.rfind(b"\n", -MAX_LINE - 1)
        begun = min(begun, len(piece) - piece.rfind(b"\r", -begun))
        while waiting := stream.peek(1):
            end = _LINE_END.search(waiting)
            rest += (part := stream.read(end.end() if end else len(waiting)))
            quoted ^= part.count(quote) % 2 == 1
            begun = 0 if end else begun + len(part)
            if begun > MAX_LINE or (end and (not quoted or len(rest) > _SAMPLE)):  # a quote so long was a stray one
                break
        if begun > MAX_LINE:
            raise InputError(f"{self.where} has a line of more than {MAX_LINE >> 20} MB, which is the limit.")
        return bytes(rest)

    def _ends_in_quotes(self, piece: bytes) -> bool:
        quote = ord(self.quote)
        return quote in piece and bool(np.count_nonzero(np.frombuffer(piece, np.uint8) == quote) % 2)

    def start(self) -> str:
        """The first lines: a quarter of a megabyte, or more if they are very long."""
        text = b""
        for piece in self.pieces(_SAMPLE // 4):
            text += piece
            if len(text) > MAX_LINE or len(text.splitlines()) >= 40:
                break
        return text.decode()

    def rows(self, text: str) -> Iterator[tuple[int, list[str]]]:
        """Split a little text into rows, each with the number of lines up to its end."""
        lines: Iterator[str] = io.StringIO(text, newline=None)
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        if self.comment:
            lines = ("\n" if line.lstrip().startswith(self.comment) else line for line in lines)
        escape = "\\" if self.comment else None
        reader = csv.reader(
            lines, delimiter=self.separator, quotechar=self.quote, escapechar=escape, skipinitialspace=True
        )
        try:
            for row in reader:
                yield reader.line_num, list(map(str.strip, row))
        except csv.Error as error:
            raise InputError(
                f"{self.where} has a cell that is too long ({error}). Is a closing quote missing?"
            ) from None

    def columns(self, names: Sequence[Name], skip: int, blanks: frozenset[str]) -> list[Column]:
        """Read the rows after the first `skip` lines."""
        columns = [GrowingColumn(name, blanks, decimal_comma=self.separator == ";") for name in names]
        keys = [str(i) for i in range(len(names))]
        # Each block costs a little for each column, so wide files get larger ones.
        block = min(max(1 << 20, len(names) << 12), MAX_LINE)
        convert = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()))
        for number, piece in enumerate(ahead(self.pieces(PIECE, skip))):
            quoted, convert.check_utf8 = self.quote.encode() in piece, not piece.isascii()
            if quoted and b"\r" in piece:  # PyArrow loses half of a CRLF in quotes where a block ends
                piece = piece.replace(b"\r\n", b"\n")
            for tidy in (self._is_loose(piece, quoted), True):
                try:
                    text = self._tidied(piece, len(names), number, skip) if tidy else piece
                    parse = pyarrow.csv.ParseOptions(
                        delimiter=self.separator, quote_char=self.quote, newlines_in_values=quoted or tidy
                    )
                    read = pyarrow.csv.ReadOptions(column_names=keys, block_size=2 * MAX_LINE if tidy else block)
                    add_text(columns, pyarrow.csv.read_csv(pa.py_buffer(text), read, parse, convert))
                    break
                except pa.ArrowInvalid:
                    if tidy:
                        raise
        return finish(columns)

    def _is_loose(self, piece: bytes, quoted: bool) -> bool:
        """Whether PyArrow would misread a piece without noticing, as it does a space before an opening quote."""
        spaced = quoted and b" " in piece and self._opens_after_spaces(piece)
        if spaced or self.comment or (quoted and self._ends_in_quotes(piece)):
            return True
        return self.separator == " " and any(gap in piece for gap in (b"  ", b"\t", b"\n ", b" \n", b" \r"))

    def _opens_after_spaces(self, piece: bytes) -> bool:
        """Whether a cell starts with spaces and a quote."""
        if f" {self.quote}".encode() not in piece:
            return False
        before = f"{self.quote} +(?:[\r\n{re.escape(self.separator)}]|$)"
        return bool(re.search(before.encode(), piece[::-1]))  # backwards, so that only the quotes are looked at

    def _tidied(self, piece: bytes, width: int, number: int, skip: int) -> bytes:
        """Rewrite a piece in strict form, without blank lines, or say which of its rows is ragged."""
        text = io.StringIO("\n")
        text.seek(1)
        writer = csv.writer(text, delimiter=self.separator, quotechar=self.quote)
        previous = 0
        unclosed = not self.comment and self._ends_in_quotes(piece)
        for line, row in self.rows(piece.decode()):
            runaway = unclosed and line > previous + 1
            if runaway or (any(row) and (len(row) < width or any(row[width:]))):
                earlier = itertools.islice(self.pieces(PIECE, skip), number)
                first = skip + sum(len(piece.splitlines()) for piece in earlier) + previous + 1
                fault = "a quote is not closed" if runaway else f"expected {width:,} cells, but found {len(row):,}"
                raise InputError(
                    f"{self.where}, line {first}: {fault}. Correct or remove the line, and put quotes around any "
                    f"cell that holds {self.separator!r}."
                )
            if any(row):
                writer.writerow(row[:width])
            previous = line
        return text.getvalue().encode()


def find_separator(text: str) -> str:
    """The separator that splits the most lines into the same number of cells."""
    if declared := re.match(r'"?sep=(.)', text):
        return declared[1]
    lines = [line for line in re.sub(r'"[^"]*"', "_", text).splitlines()[:SAMPLE_ROWS] if line.strip()][:100]

    def agreement(separator: str) -> float:
        gaps = Counter(len(line.split()) - 1 if separator == " " else line.count(separator) for line in lines)
        return max((times for count, times in gaps.items() if count), default=0) / max(len(lines), 1)

    shares = {separator: agreement(separator) for separator in "\t;|,"}
    best = max(shares, key=shares.__getitem__)
    # Spaces also stand inside labels, so they win only if nothing else fits, or if each comma may be a decimal one.
    decimal_commas = best == "," and not any(re.search(r"\D,|,\D|,\d+,", line) for line in lines)
    if (shares[best] < 0.5 or decimal_commas) and agreement(" ") > max(shares[best], 0.6):
        return " " if len(lines[0].split()) > 1 or len(lines[-1].split()) > 2 else best
    return best
