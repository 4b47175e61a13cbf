"""A stand-in for the part of CuPy that the backend uses. It runs the CUDA source itself, compiled as C++.

It is stricter than a device: it checks the types of a kernel's arguments, writes beside an array, and memory in use.
A copy from pinned memory is as late as it may be on a device.
"""

import contextlib
import copy
import ctypes
import functools
import os
import re
import subprocess
import tempfile
import threading
import weakref
from pathlib import Path
from types import SimpleNamespace

import numpy as np

FENCE = 256
POISON = 0xA5


@functools.cache
def compiled(source):
    exports = "".join(f"EXPORT({name})\n" for name in re.findall(r"^KERNEL (\w+)", source, re.MULTILINE))
    header = Path(__file__).with_suffix(".h").read_text("utf-8")
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/kernels.so"
        options = ["-std=c++17", "-O1", "-ffp-contract=off", "-shared", "-fPIC", "-o", library, "-x", "c++", "-"]
        subprocess.run(
            [os.environ.get("CXX", "c++"), *options], input=f"{header}\n{source}\n{exports}".encode(), check=True
        )
        return ctypes.PyDLL(library)  # it keeps the GIL, because one block runs at a time


class Pinned(bytearray):
    """Pinned host memory. CuPy hands it out again once it is dropped, even if a copy from it is still queued."""


class Stream(threading.local):
    """Each thread's queue of copies from pinned memory."""

    def __init__(self):
        self.copies = []

    def synchronize(self):
        while self.copies:
            target, source = self.copies.pop(0)
            assert source() is not None, "pinned memory was dropped before it had been copied"
            target[:] = source()


STREAM = Stream()


class Array:
    """Device memory. Like CuPy's, it does not pass for a NumPy array."""

    device = contextlib.nullcontext()

    def __init__(self, size, dtype):
        self.size, self.dtype, self.itemsize = size, np.dtype(dtype), np.dtype(dtype).itemsize
        self.fenced = np.full(size * self.itemsize + 2 * FENCE, POISON, np.uint8)
        self.values = self.fenced[FENCE:-FENCE].view(dtype)

    def set(self, source):
        assert (source.shape, source.dtype) == (self.values.shape, self.dtype)
        if isinstance(getattr(source.base, "obj", source.base), Pinned):
            STREAM.copies.append((self.values, weakref.ref(source)))
        else:
            self.values[:] = source

    def get(self, out=None):
        if out is None:
            return self.values.copy()
        assert (out.shape, out.dtype, out.flags.c_contiguous) == (self.values.shape, self.dtype, True)
        out[:] = self.values
        return out

    def __getitem__(self, where):
        view = copy.copy(self)
        view.values, view.fenced = self.values[where], None  # it can be copied to, but not given to a kernel
        return view


class Module:
    def __init__(self, code, options):
        self.code = code

    def compile(self):
        self.library = compiled(self.code)

    def get_function(self, name):
        return functools.partial(self.launch, name)

    def launch(self, name, grid, block, arguments):
        assert 0 < grid[0] < 2**31
        declared = ctypes.create_string_buffer(1024)
        self.library[f"spell_{name}"](declared)
        values = []
        for parameter, argument in zip(declared.value.decode().split(), arguments, strict=True):
            on_device = isinstance(argument, Array)
            assert on_device or isinstance(argument, np.int64 | float)
            value = np.array(argument.fenced.ctypes.data + FENCE if on_device else argument)
            given = f"*{argument.dtype.str[1:]}" if on_device else value.dtype.str[1:]
            assert given.startswith(parameter), f"{name} takes {parameter} as argument {len(values)}, not {given}"
            values.append(value)
        pointers = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
        assert self.library[f"launch_{name}"](*grid, *block, pointers), f"only some threads of {name} reach a barrier"
        for array in arguments:
            if isinstance(array, Array):
                fences = array.fenced[:FENCE].tobytes() + array.fenced[-FENCE:].tobytes()
                assert fences.count(POISON) == 2 * FENCE, f"{name} writes outside an array"


class Cupy:
    """Plays the `cupy` module, with one device of `memory` bytes."""

    __version__ = "stand-in"
    RawModule = Module

    def __init__(self, memory=1 << 30):
        self.free, self.used, self.limit = memory, 0, 0
        properties = {"name": b"Stand-in", "totalGlobalMem": memory, "major": 9, "minor": 0}
        runtime = SimpleNamespace(
            getDevice=lambda: 0,
            getDeviceProperties=lambda number: properties,
            memGetInfo=lambda: (self.free, memory),
            deviceSynchronize=STREAM.synchronize,
        )
        self.cuda = SimpleNamespace(runtime=runtime, alloc_pinned_memory=Pinned, get_current_stream=lambda: STREAM)

    def get_default_memory_pool(self):
        return SimpleNamespace(free_bytes=lambda: 0, used_bytes=lambda: self.used, get_limit=lambda: self.limit)

    def empty(self, size, dtype):
        array = Array(size, dtype)
        if array.values.nbytes > self.free or 0 < self.limit < self.used + array.values.nbytes:
            raise MemoryError(f"Out of memory allocating {array.values.nbytes} bytes")
        self.free -= array.values.nbytes
        self.used += array.values.nbytes
        weakref.finalize(array, self._release, array.values.nbytes)
        return array

    def zeros(self, size, dtype):
        array = self.empty(size, dtype)
        array.values[:] = 0
        return array

    def _release(self, size):
        self.free += size
        self.used -= size
