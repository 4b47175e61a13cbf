"""A file of finished work that survives a crash: one JSON object a line, only ever appended to.

The first line is a header that names the format and its version. docs/experiments.md describes the formats.
"""

import contextlib
import json
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import filelock

from fastk2.errors import InputError
from fastk2.output import check_writable

Record = dict[str, Any]

VERSION = 1

_SYNC_EVERY = 1.0
"""Seconds. A record outlives its process once it is written. Only a failure of the machine needs the slow sync."""
_LOCK_WAIT = 1.0


class Journal:
    """An open journal, which no other process can open."""

    def __init__(self, path: Path, file: BinaryIO, kind: str, header: Mapping[str, Any]) -> None:
        self.path, self._file, self._synced = path, file, time.monotonic()
        self.header: Record = {"format": f"fastk2 {kind}", "version": VERSION, **header}
        with path.open("rb") as lines:
            first = lines.readline(1 << 24)
            whole = first.endswith(b"\n")
            opening = json.dumps({"format": self.header["format"]}, separators=(",", ":"))[:-1].encode()
            if not opening.startswith(first[: len(opening)]) or (whole and not _parsed(first)):
                raise InputError(f"{path} is not a fastk2 {kind}, so it was left alone. Choose another name.")
            if whole and _parsed(first).get("version") not in range(1, VERSION + 1):
                raise InputError(f"{path} was written by a later release of fastk2. Upgrade, or choose another name.")
            length = len(first) * whole + sum(len(line) for line in lines if line.endswith(b"\n"))
        with self._writing():
            file.truncate(length)  # a crash may have left half a line
        if whole:
            self.header = _parsed(first)
        else:
            self.append(self.header)

    def records(self) -> Iterator[Record]:
        """What was appended, oldest first. A damaged line is passed over, so its work is done again."""
        with self.path.open("rb") as lines:
            next(lines)
            yield from filter(None, map(_parsed, lines))

    def append(self, record: Record) -> None:
        line = f"{json.dumps(record, separators=(',', ':'))}\n".encode()
        with self._writing():
            while line:
                line = line[self._file.write(line) :]
        if time.monotonic() - self._synced > _SYNC_EVERY:
            self.sync()

    def sync(self) -> None:
        with self._writing():
            os.fsync(self._file.fileno())
        self._synced = time.monotonic()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot write {self.path}: {error.strerror or error}. What it holds is safe. "
                "Make room, and run the same again to resume."
            ) from error


@contextlib.contextmanager
def open_journal(path: Path, kind: str, header: Mapping[str, Any]) -> Iterator[Journal]:
    """Lock and open a journal. `header` is written only if it is new."""
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(f"{check_writable(path).resolve()}.lock", timeout=_LOCK_WAIT))
            file = stack.enter_context(path.open("ab", buffering=0))
        except filelock.Timeout:
            raise InputError(f"Another fastk2 is writing {path}. Let it finish, or choose another name.") from None
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
        journal = Journal(path, file, kind, header)
        yield journal
        journal.sync()


def _parsed(line: bytes) -> Record:
    try:
        record = json.loads(line)
    except ValueError:
        return {}
    return record if isinstance(record, dict) else {}
