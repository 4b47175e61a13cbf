"""Choosing where to count."""

from fastk2.errors import InputError, unknown
from fastk2_kernels.contract import Backend, Codes, Ints
from fastk2_kernels.cpu.backend import CpuBackend
from fastk2_kernels.gpu.device import NoDevice, find_device

BACKENDS = ("auto", "cpu", "gpu")

GPU_WORK_A_THREAD = 2e11
"""Rows × variables² × expansions a variable. One CPU thread needs about as long for this as CUDA needs to start."""


def open_backend(
    codes: Codes, arity: Ints, *, backend: str = "auto", threads: int, order: Ints | None = None, work: float = 1.0
) -> Backend:
    """Open the backend that the user asked for. Its `name` says which one it is.

    `order` hints that candidates will be prefixes of it. `work` is about how many expansions a variable the caller
    will ask for, all samples together. "auto" takes the GPU only for large work, and only if it agrees with the CPU.
    """
    if backend not in BACKENDS:
        raise unknown("backend", backend, BACKENDS)
    if backend == "gpu" or (backend == "auto" and codes.size * len(codes) * work >= GPU_WORK_A_THREAD * threads):
        try:
            return _open_gpu(codes, arity, threads, order)
        except NoDevice as error:
            if backend == "gpu":
                raise InputError(f"backend='gpu' cannot be used: {error} Or choose backend='cpu'.") from error
    return CpuBackend(codes, arity, threads, order)


def describe_gpu() -> str:
    """One line on the device that `backend="gpu"` would use, or on why there is none."""
    try:
        return find_device().describe()
    except NoDevice as error:
        return f"none: {error}"


def _open_gpu(codes: Codes, arity: Ints, threads: int, order: Ints | None) -> Backend:
    from fastk2_kernels.gpu.backend import GpuBackend
    from fastk2_kernels.gpu.selftest import check_against_cpu

    device = find_device()
    check_against_cpu(device)
    return GpuBackend(codes, arity, device, threads, order)
