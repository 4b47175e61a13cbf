"""What the readers and writers of graphs and networks share."""

import contextlib
import gzip
import os
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypeVar

import charset_normalizer

from fastk2.errors import InputError
from fastk2.output import PathLike

Handler = TypeVar("Handler")


def choose_format(path: PathLike, formats: Mapping[str, Handler], action: str) -> Handler:
    """The entry of `formats` for the extension of `path`."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Cannot {action} {path!r}. Give the path of a file.")
    for extension, handler in formats.items():
        if os.fspath(path).lower().endswith(extension):
            return handler
    raise InputError(f"Cannot {action} {path}. The name must end in one of {', '.join(formats)}.")


@contextlib.contextmanager
def naming_file(path: PathLike) -> Iterator[None]:
    """Put the file's name before whatever goes wrong in reading it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}{',' if str(error).startswith('line ') else ':'} {error}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def read_text(path: Path) -> str:
    """The text of a file, unpacked if it is .gz."""
    raw = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
    known = ["utf_8", "utf_16", "cp1252"]
    readings = charset_normalizer.from_bytes(raw, steps=1, chunk_size=32, threshold=9, cp_isolation=known)
    text = max(readings, key=lambda reading: "utf_8" in reading.could_be_from_charset, default=None)
    if text is None:
        raise InputError("It is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(text)
