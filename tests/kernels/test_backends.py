"""Every backend keeps the contract."""

import pytest

from tests.kernels.checks import CASES, PROPERTIES, holds


@pytest.fixture(params=["cpu", "cpu on 3 threads"])
def make(request):
    from fastk2_kernels.cpu.backend import CpuBackend

    return lambda codes, arity, order: CpuBackend(codes, arity, 1 if request.param == "cpu" else 3, order)


@pytest.mark.parametrize("check", PROPERTIES)
def test_property(make, check):
    holds(check, make)


@pytest.mark.parametrize("check", CASES)
def test_case(make, check):
    check(make)
