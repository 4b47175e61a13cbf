import sys

import numba
import pytest
from hypothesis import HealthCheck, settings

from fastk2_kernels.jit import Direct
from tests.kernels import standin

# The same examples on every run, and no clock: a first call may have to compile.
settings.register_profile("fastk2", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("fastk2")


@pytest.fixture(autouse=True, scope="session")
def direct_kernels_always_get_the_same_types():
    call, seen = Direct.__call__, {}

    def types_of(value):
        if isinstance(value, tuple):
            return tuple(map(types_of, value))
        kind = numba.typeof(value)
        return kind.copy(readonly=False) if isinstance(kind, numba.types.Array) else kind

    def checked(kernel, *arguments):
        known = seen.setdefault(kernel, {})
        if (key := numba._dispatcher.compute_fingerprint(arguments)) not in known:
            known[key] = types_of(arguments)
            assert len(set(known.values())) == 1, known.values()
        return call(kernel, *arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Direct, "__call__", checked)
        yield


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
