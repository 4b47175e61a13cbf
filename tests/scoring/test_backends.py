import subprocess
import sys

import numpy as np
import pytest

import fastk2
from fastk2.errors import InputError
from fastk2.scoring.backends import describe_gpu, open_backend
from fastk2_kernels.gpu import device as device_module
from tests.kernels import standin
from tests.strategies import make_table

TABLE = make_table(np.random.default_rng(0), [2, 3, 4, 3, 2, 5, 3, 2], 600, ["dependent"] * 8)
MUCH_WORK = 1e12


def opened(backend, work=1.0):
    return open_backend(*TABLE, backend=backend, threads=1, work=work).name


def fail(*arguments):
    raise RuntimeError("it broke")


def no_cupy(cupy, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)


def no_driver(cupy, monkeypatch):
    cupy.cuda.runtime.getDevice = fail


def no_compiler(cupy, monkeypatch):
    monkeypatch.setattr(standin.Module, "compile", fail)


def no_memory(cupy, monkeypatch):
    cupy.free = 0


def wrong_answers(cupy, monkeypatch):
    source = device_module.cuda_source()
    monkeypatch.setattr(device_module, "cuda_source", lambda: source.replace("x * log(x)", "x * logf(x)"))


def test_an_unknown_backend_is_refused():
    with pytest.raises(InputError, match="Did you mean 'gpu'"):
        opened("gpus")


def test_auto_takes_the_gpu_only_for_large_work(device):
    assert [opened("auto"), opened("auto", MUCH_WORK)] == ["cpu", "gpu"]
    assert [opened("gpu"), opened("cpu", MUCH_WORK)] == ["gpu", "cpu"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (no_cupy, r"pip install 'fastk2\[cuda12\]'"),
        (no_driver, "finds no GPU .it broke.*nvidia-smi.*'spawn'"),
        (no_compiler, "do not compile.*it broke"),
        (no_memory, "Out of memory"),
        (wrong_answers, "differ from the CPU's"),
    ],
)
def test_an_unusable_gpu_is_explained_or_passed_over(fault, message, monkeypatch):
    cupy = standin.Cupy()
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    fault(cupy, monkeypatch)
    with pytest.raises(InputError, match=message):
        opened("gpu")
    assert opened("auto", MUCH_WORK) == "cpu"


def test_the_device_is_described(device, monkeypatch):
    assert "GiB, sm_" in describe_gpu()
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert describe_gpu().startswith("none: CuPy is missing")


def test_small_work_imports_no_cupy():
    program = (
        "import sys, numpy as np; from fastk2.scoring.backends import open_backend;"
        "open_backend(np.zeros((2, 9), np.uint8), np.ones(2, np.int32), threads=1); print('cupy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


@pytest.mark.parametrize("score", ["k2", "bdeu", "bds", "bic"])
def test_k2_finds_the_same_graph_on_both_backends(device, score):
    cpu, gpu = (fastk2.k2(TABLE.codes.T, list(range(8)), score=score, backend=name) for name in ("cpu", "gpu"))
    assert (cpu.backend, gpu.backend) == ("cpu", "gpu")
    assert gpu.dag.edges == cpu.dag.edges
    assert len(cpu.dag.edges) >= 5
    assert gpu.score == pytest.approx(cpu.score, rel=1e-12)


def test_the_bootstrap_finds_the_same_graphs_on_both_backends(device):
    options = {"n": 5, "order": list(range(8)), "score": "k2"}
    cpu, gpu = (fastk2.bootstrap(TABLE.codes.T, backend=name, **options) for name in ("cpu", "gpu"))
    pairs = [(a, b) for b in range(8) for a in range(b)]
    assert [gpu.strength(*pair) for pair in pairs] == [cpu.strength(*pair) for pair in pairs]
    assert sum(cpu.strength(*pair) for pair in pairs) >= 5
