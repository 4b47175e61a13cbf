"""From a grid, in a TOML file or a dict, to its runs. Whatever can be checked before a run is checked here."""

import os
import tomllib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from fastk2.errors import InputError, listed, unknown, whole_number
from fastk2.experiments.contenders import Contender, read_contenders
from fastk2.experiments.entries import check_size, checked_keys, values_of, within
from fastk2.experiments.sources import HELD_OUT_SEED, Source, read_sources
from fastk2.graph.text import naming_file, read_text
from fastk2.scoring.backends import BACKENDS

_OF_DATA = ("rows", "held_out")
_OF_METHODS = ("time_limit", "threads")
_KEYS = ("data", "methods", "seeds", "backends", "options", "output", "format", *_OF_DATA, *_OF_METHODS)


class Run(NamedTuple):
    source: Source
    seed: int
    rows: int
    contender: Contender
    backend: str

    @property
    def key(self) -> str:
        """Stands for all that could change the run's row. Names are not part of it."""
        return f"{self.source.key}-{self.contender.key}-{self.rows}-{self.seed}-{self.backend}"


class Grid(NamedTuple):
    runs: list[Run]
    """In the order of their fields, so that runs on the same sample follow each other."""
    output: Path | None
    format: Any


def read_grid(given: Any) -> Grid:
    """Paths in a file are relative to its folder, and those in a dict to the working directory."""
    if isinstance(given, Mapping):
        return _grid(given, Path(), None)
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"A grid is the path of a TOML file, or a dict with the same keys, not {given!r}.")
    path = Path(given)
    with naming_file(path):
        try:
            content = tomllib.loads(read_text(path))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"It is not valid TOML: {error}.") from None
        return _grid(content, path.parent, path.with_name(f"{path.stem}-results"))


def _grid(content: Mapping[str, Any], folder: Path, output: Path | None) -> Grid:
    grid = checked_keys(content, "a grid", _KEYS)
    if lacking := [key for key in ("data", "methods") if key not in grid]:
        raise InputError(f'The grid has no {lacking[0]}. The least is data = ["table.csv"] and methods = ["learn"].')
    if not isinstance(options := grid.get("options", {}), Mapping):
        raise InputError(f"options must be a table of the options that all methods get, not {options!r}.")
    if "output" in grid:
        output = folder / Path(str(grid["output"])).expanduser()
    seeds, backends = _seeds(grid.get("seeds", 1)), values_of("backends", grid.get("backends", "auto"))
    for backend in backends:
        if backend not in BACKENDS:
            raise unknown("backend", backend, BACKENDS)
    contenders, sources = list[Contender](), list[Source]()
    for number, entry in enumerate(values_of("methods", grid["methods"]), 1):
        with within(f"Entry {number} of methods"):
            contenders += read_contenders(entry, {**_some(grid, _OF_METHODS), **options}, folder)
    for number, entry in enumerate(values_of("data", grid["data"]), 1):
        with within(f"Entry {number} of data"):
            sources += read_sources(entry, _some(grid, _OF_DATA), folder)
    _check_names([source.name for source in sources], "data")
    _check_names([f"{contender.name} {contender.options_text}".strip() for contender in contenders], "methods")
    _check_truths(sources, contenders)
    check_size(sum(len(source.sizes) for source in sources) * len(seeds) * len(contenders) * len(backends))
    runs = [
        Run(source, seed, rows, contender, backend)
        for source in sources
        for seed in seeds
        for rows in source.sizes
        for contender in contenders
        for backend in dict.fromkeys(backends)
    ]
    return Grid(runs, output, grid.get("format", "csv"))


def _some(grid: Mapping[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: grid[key] for key in keys if key in grid}


def _seeds(given: Any) -> list[int]:
    """A list of seeds, or how many to count from 0."""
    listing = given if hasattr(given, "__len__") and not isinstance(given, str) else None
    values = values_of("seeds", range(whole_number("seeds, if not a list,", given, 1)) if listing is None else listing)
    seeds = list(dict.fromkeys(whole_number("A seed", seed) for seed in values))
    if max(seeds) >= HELD_OUT_SEED:
        raise InputError(f"A seed must be below 2**63 - 1, not {max(seeds)}.")
    return seeds


def _check_names(names: list[str], what: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f'{listed(repeated)} is in {what} twice. Remove one, or give it another name = "…".')


def _check_truths(sources: list[Source], contenders: list[Contender]) -> None:
    blind = [source.name for source in sources if source.is_table and source.truth is None]
    if blind and any(contender.options.get("order") == "true" for contender in contenders):
        raise InputError(f'order = "true" needs the true graph of {listed(blind)}. Give it as truth = "graph file".')
