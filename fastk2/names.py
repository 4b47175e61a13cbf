"""Variables' names, and how they become positions."""

import itertools
import unicodedata
from collections.abc import Callable, Iterable
from numbers import Integral

from fastk2.errors import InputError, unknown

Name = str | int
_PLAIN = frozenset([str, int])


def as_name(given: object) -> Name:
    """Return `given` as a plain string or integer, NumPy's included."""
    if type(given) is str or type(given) is int:
        return given
    if isinstance(given, str):
        return str(given)
    if isinstance(given, Integral) and not isinstance(given, bool):
        return int(given)
    raise InputError(f"A variable's name must be a string or an integer, not {given!r}.")


def as_names(given: object) -> tuple[Name, ...]:
    """Return a list of names as a tuple. A single name stands for a list of one."""
    if type(given) is not list and (isinstance(given, str) or not isinstance(given, Iterable)):
        return (as_name(given),)
    names = tuple(given)
    return names if _PLAIN.issuperset(map(type, names)) else tuple(map(as_name, names))


def name_finder(names: Iterable[Name]) -> Callable[[Name], Name]:
    """A function from a name in text to the one of `names` that it stands for: 3 and "3" are spelled alike."""
    known = set(names)
    by_spelling = {_spelling(name): name for name in known}
    return lambda name: name if name in known else by_spelling.get(_spelling(name), name)


def plain(text: object) -> str:
    """Text with its control characters spelled out, so that a name cannot steer the terminal."""
    return "".join(sign if sign.isprintable() else repr(sign)[1:-1] for sign in str(text))


def _spelling(name: Name) -> str:
    return unicodedata.normalize("NFC", str(name))


class Positions:
    """Finds variables by name. `kind` is what an error calls them."""

    def __init__(self, names: Iterable[Name], kind: str = "variable") -> None:
        self._index = dict(zip(names, itertools.count()))
        self._kind = kind

    def __contains__(self, name: Name) -> bool:
        return name in self._index

    def of(self, name: object) -> int:
        """The position of one name."""
        name = as_name(name)
        try:
            return self._index[name]
        except KeyError:
            raise unknown(self._kind, name, self._index) from None

    def of_all(self, names: object) -> list[int]:
        """The positions of a list of names, or of a single one."""
        try:
            return list(map(self._index.__getitem__, as_names(names)))
        except KeyError as error:
            raise unknown(self._kind, error.args[0], self._index) from None
