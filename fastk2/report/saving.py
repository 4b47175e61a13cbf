"""Writing a result. The extension picks the format."""

from collections.abc import Callable
from pathlib import Path

from fastk2.errors import InputError
from fastk2.graph.files import WRITERS
from fastk2.graph.text import choose_format
from fastk2.network.files import FORMATS
from fastk2.output import PathLike, check_writable
from fastk2.search.result import Result

Writer = Callable[[Result, PathLike], None]

_WRITERS: dict[str, Writer] = {
    **dict.fromkeys(WRITERS, lambda result, path: result.dag.save(path)),
    **dict.fromkeys(FORMATS, lambda result, path: result.dag.fit(result.data).save(path)),
}


def check_output(path: PathLike, source: PathLike | None = None) -> None:
    """Refuse a path that `save_result` would refuse, or that is the `source` of the data."""
    choose_format(path, _WRITERS, "write a result to")
    if check_writable(path).exists() and source is not None and Path(source).exists() and Path(path).samefile(source):
        raise InputError(f"Cannot write {path}: it is the table being read. Choose another name.")


def save_result(result: Result, path: PathLike) -> None:
    choose_format(path, _WRITERS, "write a result to")(result, path)
