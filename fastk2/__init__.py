"""Fast structure learning for discrete Bayesian networks."""

import importlib
import re
from pathlib import Path

__version__ = "0.1.0"

# The public names are listed in __init__.pyi. Each is imported at its first use, so `--help` does not wait for Numba,
# and learning from an array needs nothing but NumPy and Numba, as on a bare GPU machine.
_STUB = Path(__file__).with_suffix(".pyi").read_text("utf-8")
_HOMES = {name: module for module, name in re.findall(r"^from (\S+) import (\w+)", _STUB, re.MULTILINE)}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'fastk2' has no attribute {name!r}")
    if _HOMES[name] == ".":
        return importlib.import_module(f".{name}", __name__)
    globals()[name] = found = getattr(importlib.import_module(_HOMES[name], __name__), name)
    return found


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
