"""What only the GPU backend has: its two ways to count, its limited memory, and its compiler."""

import re
from collections import Counter

import numpy as np
import pytest

from fastk2_kernels.gpu import dense
from fastk2_kernels.gpu.backend import GpuBackend
from fastk2_kernels.gpu.device import CHUNK, COMPILE_OPTIONS, STAGING_BYTES, Device, cuda_source
from tests.kernels import checks, standin
from tests.kernels.checks import Expansion, Trial, as_requests, holds, random_terms
from tests.strategies import Table, make_table, make_weights


@pytest.fixture
def make(device):
    return lambda codes, arity, order: GpuBackend(codes, arity, device, 2, order)


@pytest.fixture
def launches(device, monkeypatch):
    """How often each kernel has been launched."""
    counter, launch = Counter(), device.launch

    def counting(kernel, *arguments):
        counter[kernel] += 1
        launch(kernel, *arguments)

    monkeypatch.setattr(device, "launch", counting)
    return counter


@pytest.fixture
def leave_free(device, monkeypatch):
    """Shrink the device's memory. The stand-in refuses to allocate beyond it."""

    def shrink(size):
        if isinstance(device._cupy, standin.Cupy):
            device._cupy.free = size
        monkeypatch.setattr(device, "free_bytes", lambda: size)

    return shrink


@pytest.mark.parametrize("architecture", ["sm_75", "sm_80", "sm_90"])
def test_every_kernel_compiles_without_spills(architecture):
    nvrtc = pytest.importorskip("cupy_backends.cuda.libs.nvrtc")
    program = nvrtc.createProgram(cuda_source(), "kernels.cu", [], [])
    nvrtc.compileProgram(program, [*COMPILE_OPTIONS, f"-arch={architecture}", "--ptxas-options=-v"])
    log = nvrtc.getProgramLog(program)
    compiled = re.findall(rf"Compiling entry function '(\w+)' for '{architecture}'", log)
    assert sorted(compiled) == sorted(re.findall(r"^KERNEL (\w+)", cuda_source(), re.MULTILINE))
    assert set(re.findall(r"(\d+) bytes (?:spill|stack frame)", log)) == {"0"}, log
    assert "warning" not in log


def test_hashing_alone_keeps_the_contract(make, launches, monkeypatch):
    monkeypatch.setattr(dense, "MOST_GROUPS", 0)
    holds(checks.scores_match_the_reference, make)
    assert "count_tables" not in launches


def test_both_ways_to_count_give_the_same_bits(make, monkeypatch):
    rng = np.random.default_rng(0)
    trial = Trial(make, make_table(rng, [2, 3, 9, 4, 64], 500), rng, make_weights(rng, ["small", "huge"], 500))
    requests, terms = as_requests(trial.expansions(20), trial.order), random_terms(rng, 20, 5)
    from_tables = trial.backend.scores(requests, terms)
    monkeypatch.setattr(dense, "MOST_GROUPS", 0)
    np.testing.assert_array_equal(trial.backend.scores(requests, terms), from_tables)


def test_a_batch_is_one_launch_and_the_rows_are_packed_once(make, launches):
    rng = np.random.default_rng(1)
    trial = Trial(make, make_table(rng, [3] * 6, 100), rng)
    for _ in range(2):
        trial.reweight(make_weights(rng, ["small"] * 5, 100))
        trial.check_scores(trial.expansions(50))
    assert launches == {"pack_rows": 1, "count_tables": 2, "complete_tables": 2, "score_tables": 2, "finish_scores": 2}


def test_more_groups_than_one_pass_of_the_sort_separates(make, launches):
    rng = np.random.default_rng(2)
    trial = Trial(make, make_table(rng, [32, 32, 32, 5, 3], CHUNK + 500, ["uniform"] * 5), rng)
    trial.check_scores([Expansion(0, [1, 2], [3, 4]), Expansion(3, [0, 1], [2, 4])])
    assert "count_tries" not in launches


def test_rows_wider_than_a_strip_fill_the_counters(make):
    """One group holds nearly all of a chunk, so each team counts to its limit."""
    rng = np.random.default_rng(3)
    codes = np.repeat(rng.integers(1, 60, size=(41, 1), dtype=np.uint8), CHUNK, axis=1)
    codes[0, :: CHUNK // 64] = 0  # what a glance takes for the usual state, whose group is not counted
    trial = Trial(make, Table(codes, np.full(41, 60, np.int32)), rng)
    trial.check_scores([Expansion(0, [], list(range(41))), Expansion(0, [], trial.order[20:])])


def test_rows_beyond_the_memory_are_streamed(make, launches, leave_free):
    rng = np.random.default_rng(4)
    leave_free(200_000)
    trial = Trial(make, make_table(rng, [2, 3, 4, 100, 3], 9000, ["dependent"] * 5), rng)
    batch = [Expansion(0, [1], [2, 3, 4]), Expansion(2, [], [0, 1])]
    trial.check_scores(batch)
    assert launches["pack_rows"] > 2
    trial.reweight(make_weights(rng, ["small", "huge"], 9000))
    trial.check_scores([e._replace(sample=1) for e in batch])


def test_weights_beyond_the_memory_are_streamed(make, launches, leave_free):
    rng = np.random.default_rng(5)
    leave_free(200_000)
    trial = Trial(make, make_table(rng, [2, 3, 4], 1000), rng)
    for weights in (None, rng.poisson(1.0, (40, 1000)), None):
        trial.reweight(weights)
        launches.clear()
        trial.check_scores(trial.expansions(5))
        assert (launches["pack_rows"] == 1) == (weights is None)


def test_a_batch_beyond_the_memory_is_split(make, launches, leave_free):
    rng = np.random.default_rng(6)
    leave_free(100_000)
    trial = Trial(make, make_table(rng, [2, 3, 2, 4, 3], 60), rng)
    trial.check_scores(trial.expansions(300))
    assert launches["count_tables"] > launches["finish_scores"] > 1


def test_a_family_beyond_the_memory_is_split(make, launches, leave_free):
    rng = np.random.default_rng(7)
    leave_free(100_000)
    trial = Trial(make, make_table(rng, [3, 200, 200, 2], 1200, ["uniform"] * 4), rng)
    trial.check_scores([Expansion(0, [1, 2], [3])])
    assert launches["count_tries"] > launches["score_tries"] > 2


def test_the_limit_of_the_memory_pool_is_kept():
    """As set by CUPY_GPU_MEMORY_LIMIT."""
    cupy, rng = standin.Cupy(), np.random.default_rng(8)
    cupy.limit = 200_000
    table = make_table(rng, [2, 3, 4], 9000)
    trial = Trial(lambda codes, arity, order: GpuBackend(codes, arity, Device(cupy), 1, order), table, rng)
    trial.check_scores([Expansion(0, [1], [2])])


def test_a_large_upload_arrives_whole(device):
    values = np.arange(STAGING_BYTES // 2 + 5, dtype=np.int32)
    np.testing.assert_array_equal(device.upload(values, np.int32, threads=3).get(), values)
