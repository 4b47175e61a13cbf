"""The Bayesian Interchange Format, as bnlearn, JavaBayes, aGrUM and pgmpy write it."""

import itertools
import math
import re
from collections.abc import Iterator

import numpy as np

from fastk2.errors import InputError, unknown
from fastk2.graph.dag import Dag
from fastk2.graph.edges import parents_first
from fastk2.names import Name
from fastk2.network.identifiers import NOTE_PREFIX, disguise, reveal
from fastk2.network.network import Network
from fastk2.network.tables import bad_row, check_size, check_states, first_bad_row, normalised
from fastk2_kernels.contract import Floats

# Comments go first. Quotes go too, with the punctuation inside them moved to private code points, so that every name
# is one bare word and the patterns below stay simple.
_COMMENT_OR_QUOTE = re.compile(r'"([^"\n]*+)"|//[^\n]*+|/\*.*?(?:\*/|\Z)', re.DOTALL)
_HIDE = {ord(mark): 0xF0000 + ord(mark) for mark in " \t,;|(){}[]"}
_EMPTY = chr(0xF0000)
_SHOW = {hidden: mark for mark, hidden in _HIDE.items()} | {ord(_EMPTY): None}

_BLOCK = re.compile(r"\s*+(?:(network|variable)\b([^{};]*+)|(probability)\s*+\(([^(){};]*+)\)\s*+)\{")
_TYPE = re.compile(r"\s*+type\s++discrete\s*+\[\s*+(\d{1,9})\s*+\]\s*+\{([^{};]*+)\}\s*+;?")
_PROPERTY = re.compile(r"\s*+property\b([^;]*+);")
_ENTRY = re.compile(r"\s*+(?:\(([^);]*+)\)|(table|default)\b)([^;}]*+);")
_CLOSE = re.compile(r"\s*+\};?")
_SPACE = re.compile(r"\s*+")


def parse_bif(text: str) -> Network:
    """The network in a BIF text. An error starts with its line."""
    return _Reader(text).read()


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


class _Reader:
    """Reads block after block. `at` is the place in the text that an error is reported for."""

    def __init__(self, text: str) -> None:
        self.text = _COMMENT_OR_QUOTE.sub(_bare, text) if '"' in text or "//" in text or "/*" in text else text
        self.at = 0
        self.states: dict[str, list[str]] = {}
        self.declared_at: dict[str, int] = {}
        self.notes: dict[Name, str] = {}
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
        """The statements of one kind up to the end of the block, and the properties among them."""
        statements = []
        while statement := pattern.match(self.text, self.at) or _PROPERTY.match(self.text, self.at):
            statements.append(statement)
            self.at = statement.end()
        if not self._take(_CLOSE):
            raise self._expected(f"{what} or }}")
        return statements

    def _variable(self, name: str) -> None:
        start = self.at - 1
        statements = self._statements(_TYPE, "type discrete [ n ] { states };")
        end, self.at = self.at, start
        types = [statement for statement in statements if statement.re is _TYPE]
        if not name or name in self.states or len(types) != 1:
            raise InputError(f"The variable {_shown(name)!r} must be declared once, with a name and one type.")
        self.at, size = types[0].start(), int(types[0][1])
        labels = [types[0][2].strip()] if size == 1 and "," not in types[0][2] else _words(types[0][2])
        if len(labels) != size:
            raise InputError(f"{_shown(name)!r} declares {size} states, but lists {len(labels)}.")
        check_states(_shown(name), labels)
        self.states[name], self.declared_at[name], self.at = labels, start, end
        for statement in statements:
            if statement[1].strip().startswith(NOTE_PREFIX):
                self.notes[_shown(name)] = statement[1].strip()

    def _probability(self, header: str) -> None:
        start, (first, bar, rest) = self.at - 1, header.partition("|")
        child, *parents = [first.strip(), *_words(rest)] if bar else _words(first) or [""]
        if child in self.families or len(set(parents)) < len(parents):
            raise InputError(f"{_shown(child)!r} must have one probability block, which names each parent once.")
        statements = self._statements(_ENTRY, "a row of probabilities that ends in ;")
        self.families[child] = parents, [entry for entry in statements if entry.re is _ENTRY], start

    def _network(self) -> Network:
        positions = {name: position for position, name in enumerate(self.states)}
        for child, (parents, _, self.at) in self.families.items():
            for name in [child, *parents]:
                if name not in positions:
                    raise unknown("variable", _shown(name), map(_shown, positions))
        families, tables = [], []
        for child in positions:
            if child not in self.families:
                self.at = self.declared_at[child]
                raise InputError(f"{_shown(child)!r} has no probability block. Is the file cut short?")
            families.append([positions[parent] for parent in self.families[child][0]])
            axes = sorted(range(len(families[-1])), key=families[-1].__getitem__)
            tables.append(np.ascontiguousarray(self._table(child).transpose(*axes, -1)))
        names = list(map(_shown, positions))
        parents_first(names, families)
        states: dict[Name, list[str]] = {_shown(name): list(map(_shown, self.states[name])) for name in positions}
        return reveal(Network.from_positions(Dag.from_positions(names, families), states, tables), self.notes)

    def _table(self, child: str) -> Floats:
        """A variable's table, with the parents' axes in the order of its block."""
        parents, entries, start = self.families[child]
        self.at, name = start, _shown(child)
        shape = [len(self.states[variable]) for variable in [*parents, child]]
        check_size(name, parents, shape)
        configurations, arity = math.prod(shape[:-1]), shape[-1]
        # Most files spell a row's labels the same way, which saves splitting them.
        spellings = map(", ".join, itertools.product(*(self.states[parent] for parent in parents)))
        usual = dict(zip(spellings, range(len(entries)), strict=False))
        numbers: list[float] = []
        sources: dict[int | str, int] = {}  # the place of each configuration's row, the table or the default
        for entry in entries:
            self.at, key = entry.start(), entry[2] or usual.get(entry[1])
            if key is None:
                key = self._configuration(parents, entry[1])
            if key in sources or "table" in sources or (sources and key == "table"):
                raise InputError(f"This gives probabilities of {name!r} that it already has. Give each row once.")
            sources[key] = self.at
            words, needed = entry[3].replace(",", " ").split(), arity * configurations if key == "table" else arity
            if len(words) != needed:
                raise InputError(f"{name!r} needs {needed} probabilities here, but has {len(words)}.")
            try:
                numbers += map(float, words)
            except ValueError as error:
                raise InputError(
                    f"A probability of {name!r} is not a number: {str(error).partition(': ')[2]}."
                ) from None

        flat = "table" in sources  # there, the child varies slowest
        rows = np.array(numbers).reshape(arity, -1).T if flat else np.array(numbers).reshape(-1, arity)
        if not flat and "default" not in sources and len(sources) < configurations:
            self.at, lacking = start, next(row for row in range(configurations) if row not in sources)
            given = (self.states[v][k] for v, k in zip(parents, np.unravel_index(lacking * arity, shape), strict=False))
            raise InputError(f"{name!r} has no probabilities for ({', '.join(given)}). Add that row, or a default.")
        if (row := first_bad_row(rows)) is not None:
            self.at = list(sources.values())[0 if flat else row]
            raise InputError(bad_row(name, rows[row]))
        rows = normalised(rows)
        if not flat:
            read_as = {key: row for row, key in enumerate(sources)}
            chosen = np.full(configurations, read_as.pop("default", 0))
            chosen[list(read_as)] = list(read_as.values())
            rows = rows[chosen]
        return rows.reshape(shape)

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
