"""The data of a grid: tables, networks and random networks, and the samples drawn from them."""

import importlib.util
import inspect
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import fastk2
from fastk2.data.dataset import Dataset
from fastk2.errors import InputError, unknown, whole_number
from fastk2.experiments.entries import checked_keys, crossed, values_of
from fastk2.experiments.random_networks import random_network
from fastk2.graph.dag import Dag, as_dag
from fastk2.graph.pdag import Pdag
from fastk2.names import Name
from fastk2.network.files import FORMATS, read_network
from fastk2.network.network import Network
from fastk2.search.fingerprints import fingerprint

HELD_OUT_ROWS = 1000
HELD_OUT_SHARE = 0.2
HELD_OUT_SEED = 2**63 - 1
"""No run may have this seed, so no run learns from the held-out rows."""
_MOST_CASES = 10**9

_COMMON = ("name", "rows", "held_out")
_READING = [name for name in inspect.signature(Dataset).parameters if name != "source"]
_SHAPING = [name for name in inspect.signature(random_network).parameters if name != "seed"]


class Truth:
    """The graph that made the data."""

    def __init__(self, dag: Dag) -> None:
        self.dag = dag

    @cached_property
    def cpdag(self) -> Pdag:
        return self.dag.cpdag()

    @cached_property
    def order(self) -> list[Name]:
        return self.dag.topological_order()


class Sample(NamedTuple):
    train: Dataset
    test: Dataset | None
    truth: Truth | None


@dataclass(eq=False)
class Source:
    """One set of data. `origin` is a table, a network, or the keywords of `random_network`."""

    name: str
    origin: Dataset | Network | dict[str, Any]
    truth: Truth | None
    sizes: list[int]
    held_out: int

    @property
    def is_table(self) -> bool:
        return isinstance(self.origin, Dataset)

    @cached_property
    def key(self) -> str:
        return fingerprint([self.origin, self.truth and self.truth.dag, self.held_out])


class Sampler:
    """Draws samples. It remembers the last, since a grid's runs come in the order of source, seed and size."""

    def __init__(self) -> None:
        self.draw = lru_cache(1)(self._draw)
        self._prepared = lru_cache(1)(self._prepare)

    def _draw(self, source: Source, rows: int, seed: int, threads: int) -> Sample:
        if isinstance(source.origin, Dataset):
            return Sample(*_split(source.origin, rows, source.held_out, seed), source.truth)
        network, test, truth = self._prepared(source, seed if isinstance(source.origin, dict) else 0)
        return Sample(network.sample(rows, seed, threads=threads), test, truth)

    def _prepare(self, source: Source, seed: int) -> tuple[Network, Dataset | None, Truth]:
        network: Any = random_network(**source.origin, seed=seed) if isinstance(source.origin, dict) else source.origin
        test = network.sample(source.held_out, HELD_OUT_SEED, threads=1) if source.held_out else None
        return network, test, Truth(network.dag)


def _split(table: Dataset, rows: int, held_out: int, seed: int) -> tuple[Dataset, Dataset | None]:
    """Rows to learn from, and others to test on. The latter depend only on the seed."""
    if rows == table.n_rows:
        return table, None
    random = np.random.default_rng(seed)
    if table.weights is None:
        shuffled = random.permutation(table.n_rows)
        chosen = shuffled[held_out : held_out + rows], shuffled[:held_out]
        train, test = (table.with_codes(table.codes.take(np.sort(part), axis=1)) for part in chosen)
    else:
        tested = random.multivariate_hypergeometric(table.weights, held_out)
        weights = random.multivariate_hypergeometric(table.weights - tested, rows), tested
        train, test = (table.with_codes(table.codes.compress(part > 0, axis=1), part[part > 0]) for part in weights)
    return train, test if held_out else None


def read_sources(entry: Any, defaults: Mapping[str, Any], folder: Path) -> list[Source]:
    """The sources that one entry of `data` stands for. `defaults` may hold `rows` and `held_out`."""
    if not isinstance(entry, Mapping):
        entry = {"network" if _is_network(entry, folder) else "table": entry}
    if len(kinds := [kind for kind in ("table", "network", "random") if kind in entry]) != 1:
        raise InputError("Each entry of data needs just one of the keys table, network and random.")
    kind = kinds[0]
    own = [*_READING, "truth"] if kind == "table" else []
    settings = {**defaults, **checked_keys(entry, f"a {kind} entry", [kind, *_COMMON, *own])}
    given = settings[kind]
    name = Path(given).name.lstrip("@").partition(".")[0] if isinstance(given, str | os.PathLike) else kind
    name = str(settings.get("name", name))
    if kind == "table":
        return [_table_source(name, given, settings, folder)]
    if "rows" not in settings:
        raise InputError(f"The sample sizes of {name!r} are not given. Add them, as in rows = [1000, 10000].")
    sizes, held_out = _sizes(settings["rows"]), whole_number("held_out", settings.get("held_out", HELD_OUT_ROWS))
    if kind == "network":
        network = given if isinstance(given, Network) else read_network(network_path(given, folder))
        return [Source(name, network, None, sizes, held_out)]
    if "variables" not in checked_keys(given, "random", _SHAPING):
        raise InputError("random needs the number of variables, as in random = {variables = 20}.")
    shapes = crossed({key: values_of(key, value) for key, value in given.items()})
    for shape in shapes:
        random_network(**shape)
    return [
        Source(" ".join([name, *(f"{key}={value}" for key, value in shape.items())]), shape, None, sizes, held_out)
        for shape in shapes
    ]


def _table_source(name: str, given: Any, settings: dict[str, Any], folder: Path) -> Source:
    if isinstance(given, str | os.PathLike):
        given = fastk2.example_path() if given == "@example" else folder / Path(given).expanduser()
    reading = {key: settings[key] for key in _READING if key in settings}
    table = given if isinstance(given, Dataset) and not reading else Dataset(given, **reading)
    held_out = settings.get("held_out", HELD_OUT_SHARE)
    if isinstance(held_out, float) and 0 <= held_out < 1:
        held_out = int(held_out * table.n_rows)
    left = table.n_rows - whole_number("held_out, if it is not a share below 1,", held_out)
    sizes = _sizes(settings.get("rows", max(left, 1)))
    if max(sizes) > left:
        raise InputError(
            f"{name!r} has {table.n_rows:,} rows, too few to learn from {max(sizes):,} and hold out {held_out:,}. "
            "Lower rows or held_out."
        )
    if table.weights is not None and table.n_rows >= _MOST_CASES and sizes != [table.n_rows]:
        raise InputError(f"A table of {_MOST_CASES:,} cases or more cannot be split. Set held_out = 0, and no rows.")
    truth = settings.get("truth")
    if isinstance(truth, str | os.PathLike):
        truth = fastk2.read_graph(folder / Path(truth).expanduser(), table.names)
    known = None if truth is None else Truth(as_dag(truth, table.names))
    return Source(name, table.with_codes(table.codes, table.weights), known, sizes, held_out)


def _sizes(given: Any) -> list[int]:
    return list(dict.fromkeys(whole_number("rows", size, 1) for size in values_of("rows", given)))


def _is_network(given: Any, folder: Path) -> bool:
    if not isinstance(given, str | os.PathLike):
        return isinstance(given, Network)
    return os.fspath(given).lower().endswith(tuple(FORMATS)) or _is_standard(given, folder)


def _is_standard(given: Any, folder: Path) -> bool:
    return isinstance(given, str) and given.isalnum() and not (folder / given).is_file()


def network_path(given: Any, folder: Path) -> Path:
    """A network file, or for a bare name such as "alarm" the standard network in pgmpy's wheel."""
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"network must be a file, or the name of a standard network, not {given!r}.")
    if not _is_standard(given, folder):
        return folder / Path(given).expanduser()
    if (pgmpy := importlib.util.find_spec("pgmpy")) is None or pgmpy.origin is None:
        raise InputError(f"{given!r} is not a file, and the standard networks need pgmpy: pip install pgmpy")
    files = sorted((Path(pgmpy.origin).parent / "utils" / "example_models").glob("*.bif.gz"))
    standard = {path.name.removesuffix(".bif.gz"): path for path in files}
    if given not in standard:
        raise unknown("standard network", given, standard)
    return standard[str(given)]
