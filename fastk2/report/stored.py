"""fastk2's own JSON, which holds a graph, a network or a whole result. docs/files.md describes it.

Every later release must read what this one writes. So a key never changes its meaning, readers pass over keys that
they do not know, and `FORMAT_VERSION` rises only when an older reader would misread a file.
"""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import fastk2
from fastk2.data.column import Cuts, Label
from fastk2.errors import InputError
from fastk2.graph.consensus import Consensus, EdgeStrength, Orientation
from fastk2.graph.dag import Dag
from fastk2.graph.pdag import Pdag
from fastk2.graph.text import choose_format, naming_file, read_text
from fastk2.names import Name
from fastk2.network.network import Network
from fastk2.network.tables import as_table, check_states
from fastk2.output import PathLike
from fastk2.report.record import SavedResult, in_json_types, whole_network
from fastk2_kernels.contract import Floats

FORMAT = "fastk2"
FORMAT_VERSION = 1

Content = dict[str, Any]

_RESULT_KEYS: dict[str, tuple[str, Any]] = {  # each key's field of SavedResult, and its type
    "method": ("method", str),
    "criterion": ("criterion", str),
    "seed": ("seed", int),
    "options": ("options", dict),
    "rows": ("n_rows", int),
    "backend": ("backend", str),
    "seconds": ("seconds", int | float),
    "families_scored": ("families_scored", int),
    "cut_short": ("cut_short", bool),
    "interrupted": ("interrupted", bool),
    "command": ("command", list | None),
    "call": ("call", str),
    "summary": ("lines", list),
    "notes": ("notes", list),
    "extras": ("particulars", dict),
}


def json_lines(held: Dag | Network | SavedResult) -> Iterator[str]:
    """The file's text, with a line for each key and each variable."""
    dag = held if isinstance(held, Dag) else held.dag
    content: Content = {"format": FORMAT, "format_version": FORMAT_VERSION, "version": fastk2.__version__}
    content |= {"nodes": dag.nodes, "edges": dag.edges}
    if isinstance(dag, Consensus):
        content["consensus"] = [row._asdict() for row in dag.table()]
    if isinstance(held, SavedResult):
        content |= {"version": held.version, "score": held.score}
        content["pdag"] = {"edges": held.pdag.edges, "undirected": held.pdag.undirected}
        content |= {key: getattr(held, field) for key, (field, _) in _RESULT_KEYS.items()}
    yield "{\n" + ",\n".join(f' "{key}": {_text(value)}' for key, value in in_json_types(content).items())
    if not isinstance(held, Dag):
        for position, name in enumerate(dag.nodes):
            variable = {"name": name, "states": held.states[name], "cuts": held.cuts.get(name)}
            table = held.tables[name].tolist() if name in held.tables else None
            yield ",\n  " if position else ',\n "variables": [\n  '
            yield _text(in_json_types(variable) | {"parents": dag.parents(name), "table": table})
        yield "\n ]"
    yield "\n}\n"


def _text(value: Any) -> str:
    # A file name that is not UTF-8 reaches `command` as lone surrogates, which JSON can hold only as escapes.
    return json.dumps(value, ensure_ascii=False, allow_nan=False).encode(errors="backslashreplace").decode()


def read_result(path: PathLike) -> SavedResult:
    """Read a result that was saved as .json. It has everything but the rows of the data.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fastk2.k2({"a": [0, 1] * 5, "b": [0, 1] * 5}, ["a", "b"]).save(f"{folder}/result.json")
    ...     read_result(f"{folder}/result.json").dag.edges
    [('a', 'b')]
    """
    choose_format(path, {".json": None}, "read a result from")
    with naming_file(path), _content(read_text(Path(path))) as content:
        return _result(content)


def read_drawable(path: PathLike) -> Dag | SavedResult:
    """The result in a .json file, or else its graph."""
    with naming_file(path), _content(read_text(Path(path))) as content:
        return _result(content) if "method" in content and "format" in content else _graph(content)


def parse_graph(text: str) -> Dag:
    """The graph of any object with `edges`, such as the one that --json prints."""
    with _content(text) as content:
        return _graph(content)


def parse_network(text: str) -> Network:
    with _content(text) as content:
        dag = _graph(content)
        return whole_network(dag, *_variables(content, dag))


@contextlib.contextmanager
def _content(text: str) -> Iterator[Content]:
    """The file's object. Whatever the block finds amiss in it becomes an InputError."""
    try:
        content = json.loads(text)
        if not isinstance(content, dict) or "edges" not in content or content.get("format", FORMAT) != FORMAT:
            raise InputError("It is not a graph, network or result of fastk2, which -o NAME.json and save() write.")
        if "format" in content and _typed(content, "format_version", int) > FORMAT_VERSION:
            raise InputError(
                f"It has format version {content['format_version']}, and fastk2 {fastk2.__version__} reads up to "
                f"{FORMAT_VERSION}. Upgrade fastk2."
            )
        yield content
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}: It is not valid JSON ({error.msg}). Is it cut short?") from None
    except KeyError as error:
        raise InputError(f"It lacks {error}. Save the result again.") from None
    except (TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"It is damaged ({error}). Save the result again.") from None


def _typed(content: Content, key: str, kind: Any) -> Any:
    if not isinstance(content[key], kind):
        raise TypeError(f"{key!r} cannot be {content[key]!r:.40}")
    return content[key]


def _graph(content: Content) -> Dag:
    nodes = content["nodes"] if "nodes" in content else dict.fromkeys(end for edge in content["edges"] for end in edge)
    dag = Dag(nodes, content["edges"])
    if "consensus" not in content:
        return dag
    consensus = Consensus(nodes, [_strength(row, dag) for row in content["consensus"]])
    if consensus != dag:
        raise ValueError("'consensus' and 'edges' differ")
    return consensus


def _strength(row: Content, dag: Dag) -> EdgeStrength:
    edge = EdgeStrength(*(row[key] for key in EdgeStrength._fields))
    if not (0 <= edge.strength <= 1 and 0 <= edge.direction <= 1 and edge.orientation in get_args(Orientation)):
        raise ValueError(f"{row} is not the strength of an edge")
    for name in edge[:2]:
        dag.position(name)
    return edge


def _variables(
    content: Content, dag: Dag
) -> tuple[dict[Name, tuple[Label, ...]], dict[Name, Floats], dict[Name, Cuts]]:
    if "variables" not in content:
        raise InputError("It holds a graph without tables. To keep them, write the result with -o NAME.json or save().")
    variables = {variable["name"]: variable for variable in content["variables"]}
    states = {name: tuple(_typed(variables[name], "states", list)) for name in dag.nodes}
    tables, cuts = {}, {}
    for name in dag.nodes:
        check_states(name, states[name])
        variable, parents = variables[name], dag.parents(name)
        if variable["parents"] != parents:
            raise ValueError(f"the parents of {name!r} differ from those in 'edges'")
        if variable["table"] is not None:
            shape = tuple(len(states[member]) for member in [*parents, name])
            tables[name] = as_table(name, parents, shape, variable["table"])
        if variable["cuts"] is not None:
            cuts[name] = _typed(variable, "cuts", list)
    return states, tables, cuts


def _result(content: Content) -> SavedResult:
    if "method" not in content or "format" not in content:
        raise InputError("It holds no whole result, which -o NAME.json and a result's save() write. Use read_graph.")
    dag = _graph(content)
    states, tables, cuts = _variables(content, dag)
    fields = {field: _typed(content, key, kind) for key, (field, kind) in _RESULT_KEYS.items()}
    if not all(isinstance(line, str) for key in ("summary", "notes", "command") for line in content[key] or ()):
        raise TypeError("'summary', 'notes' and 'command' must hold text")
    if content["method"] == "bootstrap":
        for row in content["extras"]["strengths"]:
            _strength(row, dag)
    pdag = Pdag(dag.nodes, content["pdag"]["edges"], content["pdag"]["undirected"])
    version, score = _typed(content, "version", str), float(content["score"])
    return SavedResult(dag, pdag, states, cuts, tables, score, version=version, **fields)
