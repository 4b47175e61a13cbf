import sys

import pytest
from hypothesis import HealthCheck, settings

from tests.kernels import standin

# The same examples on every run, and no clock: a first call may have to compile.
settings.register_profile("fastk2", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("fastk2")


def pytest_addoption(parser):
    parser.addoption("--device", action="store_true", help="test the GPU backend on a real GPU, not on the stand-in")


@pytest.fixture
def device(request, monkeypatch):
    """The device that backend="gpu" finds during the test: the stand-in, unless --device is given."""
    from fastk2_kernels.gpu.device import find_device

    if not request.config.getoption("--device"):
        monkeypatch.setitem(sys.modules, "cupy", standin.Cupy())
        monkeypatch.delitem(sys.modules, "cupyx", raising=False)  # a real one would load lazily, from the stand-in
    return find_device()
