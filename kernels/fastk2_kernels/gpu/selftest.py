"""A quick check that a device gives the CPU's scores."""

import functools

import numpy as np

from fastk2_kernels.contract import Backend, Floats, Requests, Terms
from fastk2_kernels.cpu.backend import CpuBackend
from fastk2_kernels.gpu.backend import GpuBackend
from fastk2_kernels.gpu.device import CHUNK, Device, NoDevice


@functools.cache
def check_against_cpu(device: Device) -> None:
    """Run every kernel on a small table, and raise NoDevice unless the CPU agrees. A device passes once a process."""
    rng = np.random.default_rng(0)
    arity = np.array([2, 3, 5, 40, 200], np.int32)
    codes = rng.integers(arity[:, None], size=(len(arity), CHUNK + 100), dtype=np.uint8)
    weights = rng.integers(4, size=(2, codes.shape[1]))
    requests = Requests(
        sample=np.array([0, 1, 1], np.int32),
        child=np.array([0, 1, 2], np.int32),
        parents=np.array([[-1, -1], [0, 2], [3, 4]], np.int32),
        pool=np.arange(len(arity), dtype=np.int32),
        first=np.zeros(3, np.int64),
        start=np.arange(4) * (1 + len(arity)),
    )
    terms = Terms(np.tile([1.0, 0.0, 100.0], (3, 1)), np.ones((3, 3)), arity % 3)

    def scores_of(backend: Backend) -> Floats:
        backend.reweight(weights)
        return backend.scores(requests, terms)

    try:
        found = scores_of(GpuBackend(codes, arity, device))
    except (RuntimeError, MemoryError) as error:
        raise NoDevice(f"the GPU fails on a small test ({error}). Check with nvidia-smi that it is free.") from error
    if not np.allclose(found, scores_of(CpuBackend(codes, arity)), rtol=1e-11, atol=0):
        raise NoDevice("the GPU's scores differ from the CPU's. Please report this, with the output of fastk2 info.")
