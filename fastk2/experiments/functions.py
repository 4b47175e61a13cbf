"""The user's own methods, named as module:function."""

import functools
import importlib
import inspect
import sys
import types
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastk2.errors import InputError, unknown
from fastk2.search.fingerprints import fingerprint


@dataclass(frozen=True)
class NamedFunction:
    """A function that any process can load.

    A module in the grid's folder travels as its `source`. So workers need not see the folder, and none of them can
    run a version from before an edit. Any other module is imported.
    """

    module: str
    name: str
    folder: Path
    source: bytes | None

    @classmethod
    def find(cls, text: str, folder: Path) -> "NamedFunction":
        module, _, name = text.rpartition(":")
        path = folder / (module if module.endswith(".py") else f"{module}.py")
        return cls(module, name, folder.resolve(), path.read_bytes() if path.is_file() else None)

    @property
    def key(self) -> str:
        """Changes with any edit of the function's module."""
        source, function = self.source, _load(self)
        if source is None and (path := getattr(inspect.getmodule(function), "__file__", None)):
            source = Path(path).read_bytes()
        return fingerprint([self.module, self.name, (source or b"").hex()])

    def load(self) -> Callable[..., Any]:
        return _load(self)


@functools.cache
def _load(named: NamedFunction) -> Callable[..., Any]:
    if str(named.folder) not in sys.path:
        sys.path.append(str(named.folder))  # for the module's own imports, whenever it makes them
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(named.module) if named.source is None else _run_source(named, named.source)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"Cannot import {named.module!r} from {named.folder}: {type(error).__name__}: {error}. "
            "A method of your own is module:function, with the module beside the grid file or installed."
        ) from error
    function: Callable[..., Any] | None = getattr(module, named.name, None)
    if not callable(function):
        functions = [name for name, value in vars(module).items() if callable(value)]
        raise unknown(f"function of {named.module}:", named.name, functions)
    return function


def _run_source(named: NamedFunction, source: bytes) -> types.ModuleType:
    """The module, under a name that no other folder's or version's has."""
    stem = named.module.removesuffix(".py")
    name = f"{Path(stem).name}_{fingerprint([str(named.folder), source.hex()])}"
    if name not in sys.modules:
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__ = str(named.folder / f"{stem}.py")
        try:
            exec(compile(source, module.__file__, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
