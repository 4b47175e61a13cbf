"""Imports point one way. Only a function may reach up, as `Dag.fit` and `Result.save` do."""

import ast
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = "errors names methods output progress regret scores data graph scoring network running search independence"
RANK = {name: rank for rank, name in enumerate([*LAYERS.split(), "experiments", "report", "cli", "__main__"])}


def imported(statements):
    for node in statements:
        if isinstance(node, ast.ImportFrom):
            yield node.module.split(".")
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


def test_no_module_imports_a_higher_layer():
    for path in (ROOT / "fastk2").rglob("*.py"):
        own = path.relative_to(ROOT / "fastk2").with_suffix("").parts[0]
        for package, *inner in imported(ast.parse(path.read_text("utf-8")).body):
            if package == "fastk2" and inner:
                assert RANK[inner[0]] <= RANK[own], f"{path} imports {inner[0]}"


def test_the_kernels_know_nothing_of_the_package():
    for path in (ROOT / "kernels").rglob("*.py"):
        assert "fastk2" not in [module[0] for module in imported(ast.walk(ast.parse(path.read_text("utf-8"))))], path


def test_k2_and_its_bootstrap_need_only_numpy_and_numba():
    """The GPU's tests and benchmark must run on a machine with little else."""
    script = """
import sys
sys.modules.update(dict.fromkeys("charset_normalizer filelock jinja2 networkx psutil pyarrow scipy tqdm".split()))
import numpy, fastk2
print(fastk2.bootstrap(numpy.eye(2, dtype=int).repeat(20, axis=0), 5, order=[0, 1], score="k2").dag.edges)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[(0, 1)]"
