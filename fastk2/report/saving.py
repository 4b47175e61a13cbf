"""Writing a result. The extension picks the format."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from fastk2.errors import InputError, optional_import
from fastk2.graph.display import PICTURES
from fastk2.graph.files import WRITERS
from fastk2.graph.text import choose_format
from fastk2.network.files import FORMATS
from fastk2.output import PathLike, check_writable, replacing
from fastk2.report.pictures import draw
from fastk2.report.record import record_of
from fastk2.report.stored import json_lines

Command = Sequence[str] | None
Writer = Callable[[Any, PathLike, Command], object]


def _write_json(result: Any, path: PathLike, command: Command) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(json_lines(record_of(result, command)))


def _write_report(result: Any, path: PathLike, command: Command) -> None:
    from fastk2.report.page import report

    with replacing(path) as draft:
        draft.write_text(report(result, command), encoding="utf-8", errors="backslashreplace")


_WRITERS: dict[str, Writer] = {
    **dict.fromkeys(WRITERS, lambda result, path, _: result.dag.save(path)),
    **dict.fromkeys(FORMATS, lambda result, path, _: result.fit().save(path)),
    **dict.fromkeys(PICTURES, lambda result, path, _: draw(result, path)),
    ".json": _write_json,
    ".html": _write_report,
}

_THROUGH_PYAGRUM = (".xmlbif", ".bifxml", ".xdsl")


def check_output(path: PathLike, source: PathLike | None = None) -> None:
    """Refuse a path that `save_result` would refuse, or that is the `source` of the data."""
    choose_format(path, _WRITERS, "write a result to")
    if check_writable(path).exists() and source is not None and Path(source).exists() and Path(path).samefile(source):
        raise InputError(f"Cannot write {path}: it is the table being read. Choose another name.")
    if Path(path).suffix.lower() in _THROUGH_PYAGRUM:
        optional_import("pyagrum", f"Writing {path}")


def save_result(result: Any, path: PathLike, command: Command = None) -> None:
    """See `Result.save`."""
    check_output(path)
    if isinstance(command, str):
        raise InputError(f"command must be a list of words, not {command!r}.")
    choose_format(path, _WRITERS, "write a result to")(result, path, command)
