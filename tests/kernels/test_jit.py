"""The disk cache and Numba's settings, on a small package with the real `jit` and `linking`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fastk2_kernels import jit

CALLEE = """
from fastk2_kernels.jit import step

@step
def changed(value):
    return value + 1
"""
CALLER = """
from fastk2_kernels.callee import changed
from fastk2_kernels.jit import kernel

@kernel
def second(values):
    return changed(values[1])
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "fastk2_kernels"
    folder.mkdir()
    for name in "__init__.py", "jit.py", "linking.py":
        shutil.copy(Path(jit.__file__).with_name(name), folder)
    (folder / "callee.py").write_text(CALLEE)
    (folder / "caller.py").write_text(CALLER)
    return folder


def run(package, values="np.arange(2)", prelude="", **settings):
    """The last line that a fresh process prints: the kernel's answer and where it came from, or an error."""
    program = (
        f"import numpy as np; from fastk2_kernels.caller import second; {prelude}\n"
        f"print(second({values}), 'loaded' if second.stats.cache_hits else 'compiled')"
    )
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")} | settings
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "env": environment}
    return subprocess.run([sys.executable, "-B", "-c", program], cwd=package.parent, **options).stdout.splitlines()[-1]


def test_a_change_in_another_file_replaces_a_cached_kernel(package):
    assert [run(package), run(package)] == ["2 compiled", "2 loaded"]
    (package / "callee.py").write_text(CALLEE.replace("+ 1", "+ 2"))
    assert run(package) == "3 compiled"
    assert len(list(package.rglob("*.nbc"))) == 1


def test_first_runs_at_the_same_time_do_not_swap_their_code(package):
    """Both find the cache empty, and the one that compiled for integers writes its code last."""
    run(package)
    late = {file: file.read_bytes() for file in package.rglob("*.nbc")}
    shutil.rmtree(package / "__pycache__")
    run(package, "np.arange(2.0)")
    for file, code in late.items():
        file.write_bytes(code)
    assert run(package, "np.arange(2.0)") == "2.0 loaded"


def test_settings_that_change_the_code_do_not_share_it(package):
    assert [run(package, NUMBA_OPT="1"), run(package)] == ["2 compiled"] * 2
    assert run(package, "np.arange(2)[:1]", NUMBA_BOUNDSCHECK="1").startswith("IndexError")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of a file")
def test_a_full_disk_does_not_stop_a_kernel(package):
    assert run(package, prelude="import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (100, 100))") == "2 compiled"


def test_a_disabled_compiler_is_explained(package):
    assert "Unset NUMBA_DISABLE_JIT" in run(package, NUMBA_DISABLE_JIT="1")
