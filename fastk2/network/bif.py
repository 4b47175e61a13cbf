"""The Bayesian Interchange Format, as bnlearn, JavaBayes, aGrUM and pgmpy write it."""

import itertools
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastk2.errors import InputError, unknown
from fastk2.graph.dag import Dag
from fastk2.graph.edges import check_acyclic
from fastk2.names import Name
from fastk2.network.identifiers import disguise, reveal
from fastk2.network.network import Network
from fastk2.network.tables import bad_row, check_size, check_states, first_bad_row
from fastk2_kernels.contract import Floats

# Comments go first. Quotes go too, with the punctuation inside them moved to private code points, so that every name
# is one bare word and the patterns below stay simple.
_COMMENT_OR_QUOTE = re.compile(r'"([^"\n]*+)"|//[^\n]*+|/\*.*?(?:\*/|\Z)', re.DOTALL)
_HIDE = {ord(mark): 0xF0000 + ord(mark) for mark in " \t,;|(){}[]"}
_EMPTY = chr(0xF0000)
_SHOW = {hidden: mark for mark, hidden in _HIDE.items()} | {ord(_EMPTY): None}

_BLOCK = re.compile(r"\s*+(?:(network|variable)\b([^{};]*+)|(probability)\s*+\(([^(){};]*+)\)\s*+)\{")
_TYPE = re.compile(r"\s*+type\s++discrete\s*+\[\s*+(\d{1,9})\s*+\]\s*+\{([^{};]*+)\}\s*+;?")
_PROPERTY = re.compile(r"\s*+property\b[^;]*+;")
_ENTRY = re.compile(r"\s*+(?:\(([^);]*+)\)|(table|default)\b)([^;}]*+);")
_CLOSE = re.compile(r"\s*+\};?")
_SPACE = re.compile(r"\s*+")

_DEFAULT = -1  # stands for every configuration that has no row of its own


def parse_bif(text: str) -> Network:
    """The network in a BIF text. An error starts with its line."""
    return reveal(_Reader(text.replace("\r\n", "\n").replace("\r", "\n")).read(), text)


def bif_lines(network: Network) -> Iterator[str]:
    """The network as BIF, under safe identifiers, with the originals in `property` lines."""
    network, notes = disguise(network)
    yield "network unknown {\n}\n"
    for name, labels in network.states.items():
        yield f"variable {name} {{\n  type discrete [ {len(labels)} ] {{ {', '.join(map(str, labels))} }};\n"
        yield f"  property {notes[name]};\n}}\n" if name in notes else "}\n"
    for name, table in network.tables.items():
        parents = network.dag.parents(name)
        yield f"probability ( {name}{' | ' if parents else ''}{', '.join(map(str, parents))} ) {{\n"
        # The first parent varies fastest, for the readers that go by position and not by label.
        rows = table.T.reshape(table.shape[-1], -1).T
        configurations = itertools.product(*(network.states[parent] for parent in reversed(parents)))
        for configuration, row in zip(configurations, rows, strict=True):
            head = f"({', '.join(map(str, reversed(configuration)))})" if parents else "table"
            yield f"  {head} {', '.join(map(repr, row.tolist()))};\n"
        yield "}\n"


def _bare(match: re.Match[str]) -> str:
    if match[1] is None:
        return " " + "\n" * match[0].count("\n")
    return f" {match[1].translate(_HIDE) or _EMPTY} "


def _words(text: str) -> list[str]:
    """A list whose items commas separate, or else white space."""
    return [word for part in text.split(",") if (word := part.strip())] if "," in text else text.split()


def _shown(word: str) -> str:
    return word if word.isascii() else word.translate(_SHOW)


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True


class _Plan(NamedTuple):
    """A table: where its rows start among all the file's, how many it has, and which one each configuration takes."""

    first: int
    rows: int
    chosen: Any
    shape: list[int]


class _Reader:
    """Reads block after block. `at` is the place in the text that an error is reported for."""

    def __init__(self, text: str) -> None:
        self.text = _COMMENT_OR_QUOTE.sub(_bare, text) if '"' in text or "//" in text or "/*" in text else text
        self.at = 0
        self.states: dict[str, list[str]] = {}
        self.declared_at: dict[str, int] = {}
        self.families: dict[str, tuple[list[str], list[re.Match[str]], int]] = {}

    def read(self) -> Network:
        try:
            while block := self._take(_BLOCK):
                if block[1] == "network":
                    self._statements(_PROPERTY, "a property")
                elif block[1] == "variable":
                    self._variable(block[2].strip())
                else:
                    self._probability(block[4])
            if self.text[self.at :].strip() or not self.states:
                raise self._expected("a network, variable or probability block")
            return self._network()
        except InputError as error:
            self._take(_SPACE)
            line = self.text.count("\n", 0, min(self.at, len(self.text.rstrip()))) + 1
            raise InputError(f"line {line}: {_shown(str(error))}") from None

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match

    def _expected(self, what: str) -> InputError:
        rest = self.text[self.at :].strip()
        if not rest:
            return InputError(f"The file ends where {what} should follow. Is it cut short?")
        found = _shown(rest.partition("\n")[0][:60].strip())
        cut_short = " Is the file cut short?" if "}" not in rest else ""
        return InputError(f"Expected {what}, but found {found!r}.{cut_short}")

    def _statements(self, pattern: re.Pattern[str], what: str) -> list[re.Match[str]]:
        """The statements of one kind up to the end of the block. Properties are passed over."""
        statements = []
        while statement := pattern.match(self.text, self.at) or _PROPERTY.match(self.text, self.at):
            if statement.re is not _PROPERTY:
                statements.append(statement)
            self.at = statement.end()
        if not self._take(_CLOSE):
            raise self._expected(f"{what} or }}")
        return statements

    def _variable(self, name: str) -> None:
        start = self.at - 1
        types = self._statements(_TYPE, "type discrete [ n ] { states };")
        end, self.at = self.at, start
        if not name or name in self.states or len(types) != 1:
            raise InputError(f"The variable {_shown(name)!r} must be declared once, with a name and one type.")
        self.at, size = types[0].start(), int(types[0][1])
        labels = [types[0][2].strip()] if size == 1 and "," not in types[0][2] else _words(types[0][2])
        if len(labels) != size:
            raise InputError(f"{_shown(name)!r} declares {size} states, but lists {len(labels)}.")
        check_states(_shown(name), labels)
        self.states[name], self.declared_at[name], self.at = labels, start, end

    def _probability(self, header: str) -> None:
        start, (first, bar, rest) = self.at - 1, header.partition("|")
        child, *parents = [first.strip(), *_words(rest)] if bar else _words(first) or [""]
        if child in self.families or len(set(parents)) < len(parents):
            raise InputError(f"{_shown(child)!r} must have one probability block, which names each parent once.")
        entries = self._statements(_ENTRY, "a row of probabilities that ends in ;")
        self.families[child] = parents, entries, start

    def _network(self) -> Network:
        positions = {name: position for position, name in enumerate(self.states)}
        for child, (parents, _, start) in self.families.items():
            self.at = start
            for name in [child, *parents]:
                if name not in positions:
                    raise unknown("variable", _shown(name), map(_shown, positions))
        for child in positions:
            if child not in self.families:
                self.at = self.declared_at[child]
                raise InputError(f"{_shown(child)!r} has no probability block. Is the file cut short?")
        names = list(map(_shown, positions))
        families = [[positions[parent] for parent in self.families[child][0]] for child in positions]
        tables = []
        for family, table in zip(families, self._tables(), strict=True):
            axes = sorted(range(len(family)), key=family.__getitem__)
            tables.append(np.ascontiguousarray(table.transpose(*axes, -1)))
        check_acyclic(names, families)
        states: dict[Name, list[str]] = {_shown(name): list(map(_shown, self.states[name])) for name in positions}
        return Network.from_positions(Dag.from_positions(names, families), states, tables)

    def _tables(self) -> Iterator[Floats]:
        """Each table, with the parents' axes in the order of its block. For speed, all rows are checked at once."""
        rows: list[list[str]] = []
        sources: list[re.Match[str]] = []
        plans = [self._collect(child, rows, sources) for child in self.states]
        sizes = np.fromiter(map(len, rows), np.int64)
        starts = sizes.cumsum() - sizes
        try:
            cells = np.fromiter(map(float, itertools.chain.from_iterable(rows)), np.float64)
        except ValueError:
            row, word = next((row, word) for row, words in enumerate(rows) for word in words if not _is_number(word))
            self.at = sources[row].start()
            raise InputError(f"A probability is not a number: {_shown(word)!r}.") from None
        if (bad := first_bad_row(cells, starts)) is not None:
            self.at = sources[bad].start()
            raise InputError(bad_row(list(map(float, rows[bad]))))
        cells /= np.add.reduceat(cells, starts).repeat(sizes)
        for first, count, chosen, shape in plans:
            block = cells[starts[first] : starts[first] + count * shape[-1]]
            yield block.reshape(count, -1).take(chosen, axis=0).reshape(shape)

    def _collect(self, child: str, rows: list[list[str]], sources: list[re.Match[str]]) -> _Plan:
        """Add a variable's rows to `rows`, and for each its entry to `sources`."""
        parents, entries, self.at = self.families[child]
        shape = [len(self.states[variable]) for variable in [*parents, child]]
        check_size(_shown(child), parents, shape)
        configurations, arity = math.prod(shape[:-1]), shape[-1]
        chosen: Any = range(configurations)
        flat = len(entries) == 1 and entries[0][2] == "table"
        if not flat:
            chosen = self._match_rows(child, configurations)
        given = [entry[3].replace(",", " ").split() for entry in entries]
        needed = configurations * arity if flat else arity
        for entry, words in zip(entries, given, strict=True):
            if len(words) != needed:
                self.at = entry.start()
                raise InputError(f"{_shown(child)!r} needs {needed} probabilities here, but has {len(words)}.")
        if flat:  # the child varies slowest
            given, entries = [given[0][row::configurations] for row in chosen], entries * configurations
        rows += given
        sources += entries
        return _Plan(len(rows) - len(given), len(given), chosen, shape)

    def _match_rows(self, child: str, configurations: int) -> Any:
        """For each configuration of the parents, the number of the entry that gives its row."""
        parents, entries, start = self.families[child]
        parent_states = [self.states[parent] for parent in parents]
        # Most files spell a row's labels the same way, which saves splitting them.
        usual = dict(zip(map(", ".join, itertools.product(*parent_states)), range(len(entries)), strict=False))
        numbers: dict[int, int] = {}
        for number, entry in enumerate(entries):
            configuration = usual.get(entry[1])
            if configuration is None:
                self.at = entry.start()
                configuration = _DEFAULT if entry[2] else self._configuration(parents, entry[1])
            if configuration in numbers or entry[2] == "table":
                self.at = entry.start()
                raise InputError(f"This gives probabilities of {_shown(child)!r} that another entry gives too.")
            numbers[configuration] = number
        if _DEFAULT in numbers:
            chosen = np.full(configurations, numbers.pop(_DEFAULT))
            chosen[list(numbers)] = list(numbers.values())
            return chosen
        if len(numbers) < configurations:
            self.at = start
            lacking = next(labels for row, labels in enumerate(itertools.product(*parent_states)) if row not in numbers)
            raise InputError(f"{_shown(child)!r} has no probabilities for ({', '.join(lacking)}). Add that row.")
        return [numbers[configuration] for configuration in range(configurations)]

    def _configuration(self, parents: list[str], text: str) -> int:
        labels = [text.strip()] if len(parents) == 1 else _words(text)
        if len(labels) != len(parents):
            raise InputError(f"The row ({text}) needs one state for each of the {len(parents)} parents.")
        configuration = 0
        for parent, label in zip(parents, labels, strict=True):
            states = self.states[parent]
            if label not in states:
                raise unknown(f"state of {_shown(parent)!r}:", _shown(label), map(_shown, states))
            configuration = configuration * len(states) + states.index(label)
        return configuration
