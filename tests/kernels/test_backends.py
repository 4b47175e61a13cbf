"""Every backend keeps the contract."""

import pytest

from fastk2_kernels.cpu.backend import CpuBackend
from fastk2_kernels.gpu.backend import GpuBackend
from tests.kernels.checks import CASES, PROPERTIES, holds


@pytest.fixture(params=["cpu", "cpu-threads", "gpu"])
def make(request):
    if request.param == "gpu":
        device = request.getfixturevalue("device")
        return lambda codes, arity, order: GpuBackend(codes, arity, device, 1, order)
    return lambda codes, arity, order: CpuBackend(codes, arity, 1 if request.param == "cpu" else 3, order)


@pytest.mark.parametrize("check", PROPERTIES)
def test_property(make, check):
    holds(check, make)


@pytest.mark.parametrize("check", CASES)
def test_case(make, check):
    check(make)
