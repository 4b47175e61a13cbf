"""Each kernel is optimised once, as a whole program. This is the only file that overrides Numba's internals.

Left alone, Numba optimises and emits every step by itself, and again within each of its callers, and lets none lose an
unused argument. That doubles the first run's wait, and makes a call with a tuple of arrays cost dozens of moves.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from llvmlite.binding import Linkage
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
