"""The GPU as the backend sees it: memory and kernel launches. Only this file touches CuPy."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastk2_kernels.threads import for_each

DeviceArray = Any
"""A `cupy.ndarray`."""

THREADS = 256
"""In every block of every kernel."""
CHUNK = 8192
"""The rows that one block counts."""
MOST_PACKED_STATES = 64
"""A variable with more states gets no bits in the packed rows, and is counted by hashing."""

COMPILE_OPTIONS = ("--std=c++17", "--fmad=false")  # fused multiply-adds could round each inlined f(a, x) differently
STAGING_BYTES = 4 << 20


class NoDevice(Exception):
    """No GPU can be used. The message says what is missing and how to get it."""


def cuda_source() -> str:
    """All the kernels, as one translation unit. It is ASCII, because CuPy saves it in the locale's encoding."""
    constants = f"constexpr int THREADS = {THREADS}, CHUNK = {CHUNK}, MOST_PACKED_STATES = {MOST_PACKED_STATES};"
    files = (Path(__file__).with_name(name) for name in ("common.cu", "dense.cu", "hashed.cu"))
    return "\n".join([constants, *(file.read_text("ascii", errors="ignore") for file in files)])


def blocks_for(items: Any, a_block: int) -> Any:
    """Divide, rounding up."""
    return -(-items // a_block)


class Device:
    """The current CUDA device, with the kernels compiled for it."""

    def __init__(self, cupy: Any) -> None:
        self._cupy = cupy
        self._module = cupy.RawModule(code=cuda_source(), options=COMPILE_OPTIONS)
        self._module.compile()

    def describe(self) -> str:
        cuda = self._cupy.cuda
        found = cuda.runtime.getDeviceProperties(cuda.runtime.getDevice())
        return (
            f"{found['name'].decode()}, {found['totalGlobalMem'] / 2**30:.0f} GiB, "
            f"sm_{found['major']}{found['minor']}, CuPy {self._cupy.__version__}"
        )

    def free_bytes(self) -> int:
        """What can still be allocated, counting the blocks that CuPy holds for reuse, within its pool's limit."""
        pool = self._cupy.get_default_memory_pool()
        free, limit = self._cupy.cuda.runtime.memGetInfo()[0] + pool.free_bytes(), pool.get_limit()
        return int(min(free, max(limit - pool.used_bytes(), 0)) if limit else free)

    def upload(self, array: NDArray[Any], dtype: DTypeLike, threads: int = 1) -> DeviceArray:
        """Copy to the device, as a flat array. Kernels check neither types nor strides, so both are settled here."""
        source = np.ascontiguousarray(array, dtype).reshape(-1)
        target = self._cupy.empty(source.size, dtype)
        step = STAGING_BYTES // source.itemsize

        def copy(at: int) -> None:
            part = source[at : at + step]
            with target.device:
                pinned = np.frombuffer(self._cupy.cuda.alloc_pinned_memory(STAGING_BYTES), dtype, part.size)
                pinned[:] = part
                target[at : at + step].set(pinned)
                self._cupy.cuda.get_current_stream().synchronize()  # `set` only queues the copy, and `pinned` is reused

        if source.size > step:  # one thread cannot fill pinned memory as fast as the bus empties it
            self._cupy.cuda.runtime.deviceSynchronize()  # other threads do not wait for this one's stream
            for_each(copy, range(0, source.size, step), threads)
        elif source.size:
            target.set(source)
        return target

    def zeros(self, size: int, dtype: DTypeLike) -> DeviceArray:
        return self._cupy.zeros(int(size), dtype)

    def launch(self, kernel: str, blocks: int, *arguments: DeviceArray | float) -> None:
        """Queue a kernel. Every integer parameter of a kernel is 64 bits wide, and every real one a double."""
        if blocks:
            typed = tuple(np.int64(value) if isinstance(value, int | np.integer) else value for value in arguments)
            self._module.get_function(kernel)((int(blocks),), (THREADS,), typed)


def find_device() -> Device:
    """The current CUDA device. Raises NoDevice if it cannot be used."""
    try:
        import cupy
    except ImportError as error:
        raise NoDevice(
            "CuPy is missing or does not load. Install it with: pip install 'fastk2[cuda12]', "
            "or 'fastk2[cuda13]' if nvidia-smi shows CUDA 13."
        ) from error
    try:
        number = cupy.cuda.runtime.getDevice()
    except RuntimeError as error:
        raise NoDevice(
            f"CUDA finds no GPU ({error}). Check that nvidia-smi lists one, that CUDA_VISIBLE_DEVICES does not hide "
            "it, and that the NVIDIA driver is as new as CuPy's CUDA. A process that was forked after CUDA started "
            "cannot use it: start workers with the method 'spawn'."
        ) from error
    return _compiled(cupy, number)


@functools.cache
def _compiled(cupy: Any, number: int) -> Device:
    try:
        return Device(cupy)
    except Exception as error:  # CuPy's errors from NVRTC, the driver and the loader share no base class
        raise NoDevice(
            f"the kernels do not compile for GPU {number} ({error}). The extras 'fastk2[cuda12]' and "
            "'fastk2[cuda13]' bring the compiler that CuPy needs."
        ) from error
