"""The compile options of every Numba kernel, and the account of the time spent compiling."""

import contextlib
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from fastk2_kernels.linking import KernelCache, KernelCompiler, StepCompiler

if numba.config.DISABLE_JIT:
    raise ImportError("fastk2's kernels cannot run as plain Python. Unset NUMBA_DISABLE_JIT.")

Function = TypeVar("Function", bound=Callable[..., Any])

# Without reference counts, passing arrays between kernels is free, and threads share no counter. The price is that a
# kernel cannot allocate: its caller hands it scratch space.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

integer = cast(Callable[[Any], int], np.int64)
"""Widens a number, so that a variable has one type and sums cannot overflow."""


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is serial and releases the GIL, so threads can run it side by side."""
    compiled = numba.njit(pipeline_class=KernelCompiler, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


class Direct:
    """A kernel whose callers always pass the same types, as the tests check.

    Only the first call looks at them: for tuples of arrays, that takes longer than a small job.
    """

    def __init__(self, compiled: Any) -> None:
        self._compiled, self._entry = compiled, None

    def __call__(self, *arguments: Any) -> Any:
        return (self._entry or self.entry_for(arguments))(*arguments)

    def entry_for(self, arguments: tuple[Any, ...]) -> Any:
        self._entry = self._entry or self._compiled.compile(tuple(map(numba.typeof, arguments)))
        return self._entry


def direct_kernel(function: Function) -> Function:
    return cast(Function, Direct(kernel(function)))


def step(function: Function) -> Function:
    """Compile a function that only kernels call. Its integer arguments arrive as int64."""
    return _step(function, forceinline=False)


def inline(function: Function) -> Function:
    """Compile a `step` that becomes part of each of its callers, for the innermost loops."""
    return _step(function, forceinline=True)


def _step(function: Function, **options: bool) -> Function:
    compiled = numba.njit(no_cpython_wrapper=True, pipeline_class=StepCompiler, **options, **_OPTIONS)(function)
    template = compiled.get_call_template
    compiled.get_call_template = lambda kinds, keywords: template(tuple(map(_widened, kinds)), keywords)
    return cast(Function, compiled)


def _widened(kind: Any) -> Any:
    """Otherwise a step is compiled again for each width of an integer, and for each constant."""
    return numba.int64 if isinstance(kind, numba.types.Integer) else numba.types.unliteral(kind)


class _Compilation(event.Listener):
    """Hears of each kernel that is not in the disk cache. Numba compiles one at a time, under a lock."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.on_first: Callable[[], object] = lambda: None
        self._started: list[float] = []

    def on_start(self, happening: Any) -> None:
        if self._is_ours(happening):
            if not self.seconds and not self._started:
                self.on_first()
            self._started.append(time.perf_counter())

    def on_end(self, happening: Any) -> None:
        if self._is_ours(happening):
            started = self._started.pop()
            self.seconds += 0 if self._started else time.perf_counter() - started

    @staticmethod
    def _is_ours(happening: Any) -> bool:
        return str(happening.data["dispatcher"].py_func.__module__).startswith("fastk2_kernels.")


compilation = _Compilation()
event.register("numba:compile", compilation)
