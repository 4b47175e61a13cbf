"""Each kernel is optimised once and cached, as a whole program. This is the only file that overrides Numba's internals.

Left alone, Numba optimises and emits every step by itself, and again within each of its callers, and lets none lose an
unused argument. That doubles the first run's wait, and makes a call with a tuple of arrays cost dozens of moves.
"""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numba
from llvmlite.binding import Linkage
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _StepLibrary(JITCodeLibrary):
    """Stays LLVM IR, for kernels to link in."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        """There is no machine code to give an environment to, and a step uses no Python object."""
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


class _KernelLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:  # a step
                function.linkage = Linkage.internal
        super()._optimize_final_module()


class StepCompiler(Compiler):
    library: type[JITCodeLibrary] = _StepLibrary

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class KernelCompiler(StepCompiler):
    library = _KernelLibrary


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


_SOURCES = _digest(b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.rglob("[!.]*.py"))))


class _CacheFiles(IndexDataCacheFile):
    """Names each file by all that its code depends on.

    Numba's own index misses a change in a step's file. It also numbers the files, so two processes that compile for
    different types or CPUs at once can each be given the other's code.
    """

    def _name(self, key: object) -> str:
        settings = numba.__version__, numba.config.OPT, numba.config.BOUNDSCHECK
        return f"{_SOURCES}.{Path(self._index_name).stem}.{_digest(repr((key, settings)).encode())}.nbc"

    def load(self, key: object) -> Any:
        with contextlib.suppress(OSError):
            return self._load_data(self._name(key))

    def save(self, key: object, data: object) -> None:
        with contextlib.suppress(OSError):  # on a full disk, the next process compiles again
            self._save_data(self._name(key), data)
            for file in Path(self._cache_path).glob("*.nb[ci]"):
                if not file.name.startswith(_SOURCES):
                    file.unlink()


class KernelCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CacheFiles(self.cache_path, self._impl.filename_base, _SOURCES)
