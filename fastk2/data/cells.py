"""What the cells of a column mean: labels, numbers, dates or nothing."""

import contextlib
import itertools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from fastk2.data.column import FEW_VALUES, Column, Label, objects
from fastk2.errors import InputError, listed
from fastk2_kernels.contract import MAX_STATES

NA_VALUES = frozenset({"", "?", "NA", "N/A", "NaN", "n/a", "nan", "#N/A"})
DATES = np.dtype("datetime64[ms]")

_SECOND = np.timedelta64(1, "s")
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)", re.IGNORECASE)
_GROUPED_BY_COMMAS = re.compile(r"[+-]?([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d*)?")
_WITH_DECIMAL_COMMA = re.compile(r"[+-]?([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d+)?([eE][+-]?\d+)?")
_DATE = re.compile(r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d)(?:[ T](\d\d?:\d\d.*))?")
_WITH_UNIT = re.compile(r"([$€£¥]?)\s*([+-]?\d+(?:\s\d{3})*[\d.,]*)\s*([^\d\s.,+-]{0,8})")
_MONTH_NAMED = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_TRUTH_WORDS = {"yes", "no", "true", "false"}


def number(cell: object) -> int | float | None:
    """The number that a cell holds or spells, as an int where it is whole."""
    if isinstance(cell, str):
        if not _NUMBER.fullmatch(cell):
            return None
        cell = int(cell) if cell.isdigit() and len(cell) < 40 else float(cell)
    if isinstance(cell, bool) or not isinstance(cell, int | float):
        return None
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell


def is_quantity(cell: str) -> bool:
    """Whether text spells a number, in any convention, or a date."""
    return any(form.fullmatch(cell) for form in (_NUMBER, _WITH_DECIMAL_COMMA, _GROUPED_BY_COMMAS, _DATE))


def plain(cell: object) -> Any:
    """A cell as text without spaces around it, a number, a truth value, a date or None."""
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell).strip()
    if isinstance(cell, timedelta | np.timedelta64):
        return plain(np.timedelta64(cell) / _SECOND)
    if isinstance(cell, np.generic):
        return plain(cell.astype(DATES).item() if cell.dtype.kind == "M" else cell.item())
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(cell, Decimal) and cell.is_finite() and cell == int(cell):
        return int(cell)
    if isinstance(cell, float | Decimal):
        return None if math.isnan(cell) else number(float(cell))
    if isinstance(cell, bytes):
        return plain(cell.decode(errors="backslashreplace"))
    return cell if isinstance(cell, int | date) else str(cell)


def as_label(cell: object) -> Label:
    """A declared state as a plain Python value. Text is left as it is."""
    label = str(cell) if isinstance(cell, str) else plain(cell)
    return label if isinstance(label, int | float) else str(label)


def cleaned(column: Column, na_values: Collection[str], notes: list[str]) -> Column:
    """Give a column sorted, distinct values: an array of numbers, of dates, or of objects for labels."""
    if isinstance(column.values, np.ndarray) and column.values.dtype.kind == "m":
        column = replace(column, values=column.values / _SECOND)
    if is_measurable(column):
        return _sorted(column, column.values, na_values)
    if len(column.values) > MAX_STATES and _is_prose(column.values[:100].tolist()):
        return column  # too many to be states, so not worth a Python object each
    cells = [None if cell in na_values else cell for cell in map(plain, column.values.tolist())]
    filled = [cell for cell in cells if cell is not None]
    if len(filled) > FEW_VALUES and all(isinstance(cell, str) for cell in filled):
        filled = _without_unit(filled, column, notes) or _without_month_names(filled) or filled
    quantities = _numbers(filled, column, notes) or _dates(filled, column)
    if not quantities:
        _check_stray_text(filled, column, notes)
        return _labelled(column, cells)
    kind = DATES if isinstance(quantities[0], date) else None
    values = np.array(quantities, kind)
    if values.dtype == object:  # integers of more than 64 bits
        return _labelled(column, cells)
    if len(filled) < len(cells):
        held = np.array([cell is not None for cell in cells])
        column = column.recoded(values, np.where(held, np.cumsum(held) - 1, -1))
    return _sorted(column, values, na_values)


def labels_of(column: Column) -> tuple[Label, ...]:
    """The values of a cleaned or declared column, as the labels of states."""
    return tuple([value if type(value) is str else as_label(value) for value in _as_list(column.values)])


def _as_list(values: Any) -> list[Any]:
    """NumPy would list dates in nanoseconds as integers."""
    in_nanoseconds = isinstance(values, np.ndarray) and values.dtype == "datetime64[ns]"
    return list((values.astype("datetime64[us]") if in_nanoseconds else values).tolist())


def is_measurable(column: Column) -> bool:
    """Whether a column's values are an array of numbers or dates."""
    return isinstance(column.values, np.ndarray) and column.values.dtype.kind in "iufM"


def with_states(column: Column, states: Sequence[Label], na_values: Collection[str]) -> Column:
    """Match a column's cells to declared states, exactly, else by the number they spell, else in any letter case."""
    exact = {label: position for position, label in enumerate(states)}
    alike = {_spelling(label): position for position, label in enumerate(states)}
    folded = Counter(map(_folded, states))
    alike |= {word: i for i, label in enumerate(states) if folded[word := _folded(label)] == 1}
    cells = _as_list(column.values)
    positions = []
    for cell in cells:
        tidy = plain(cell)
        if tidy is None:
            positions.append(-1)
        elif isinstance(cell, str) and cell in exact:
            positions.append(exact[cell])
        else:
            otherwise = -1 if str(tidy) in na_values else alike.get(_folded(tidy), -2)
            positions.append(alike.get(_spelling(tidy), otherwise))
    if -2 in positions and (strange := np.flatnonzero((np.array(positions) == -2) & (column.counts() > 0))).size:
        raise InputError(
            f"Column {column.name!r} holds {listed(cells[i] for i in strange)}, but its states are {listed(states)}. "
            "Correct the cells, add them to states= (--states), or list them in na_values= (--na-values)."
        )
    return replace(column.recoded(objects(states), positions), declared=True)


def _spelling(label: object) -> object:
    text = plain(str(label))
    value = number(text.replace(",", "."))
    return text if value is None else value


def _folded(label: object) -> str:
    """A label without what a slip of the hand changes: letter case and width, inner spaces, a full stop at the end."""
    return " ".join(unicodedata.normalize("NFKC", str(label)).lower().split()).removesuffix(".")


def _is_prose(cells: list[Any]) -> bool:
    return sum(isinstance(cell, str) and not is_quantity(cell.strip()) for cell in cells) > len(cells) // 2


def _sorted(column: Column, values: Any, na_values: Collection[str]) -> Column:
    values = values.astype(DATES) if values.dtype.kind == "M" else values
    if values.dtype == np.float32 and len(values) <= MAX_STATES:
        values = values.astype(str).astype(float)  # 0.1, not 0.10000000149
    held = values == values
    if values.dtype != DATES and (marks := [mark for mark in map(number, na_values) if mark is not None]):
        held &= ~np.isin(values, marks)
    positions = np.full(len(values), -1)
    distinct, positions[held] = np.unique(values[held], return_inverse=True)
    return column.recoded(distinct, positions)


def _without_unit(texts: list[str], column: Column, notes: list[str]) -> list[str] | None:
    """Measurements such as $12, 4.5 km or 1 200 as bare numbers, if they all carry the same unit."""
    matches = list(itertools.takewhile(lambda match: match is not None, map(_WITH_UNIT.fullmatch, texts)))
    units = {match[1] + match[3] for match in matches if match}
    if len(matches) < len(texts) or len(units) > 1:
        return None
    if unit := units.pop():
        notes.append(f"Column {column.name!r} was read as numbers, without their {unit!r}.")
    return ["".join(match[2].split()) for match in matches if match]


def _without_month_names(texts: list[str]) -> list[date] | None:
    for form in _MONTH_NAMED:
        with contextlib.suppress(ValueError):
            return [datetime.strptime(re.sub("[-,]", " ", text), form) for text in texts]
    return None


def _numbers(cells: list[Any], column: Column, notes: list[str]) -> list[Any] | None:
    """All the cells as numbers, if they are."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    if any("," in text for text in texts):
        decimal = all(map(_WITH_DECIMAL_COMMA.fullmatch, texts))
        grouped = all(map(_GROUPED_BY_COMMAS.fullmatch, texts))
        if decimal and grouped:
            decimal = column.decimal_comma
            notes.append(
                f"Column {column.name!r}: the comma in {next(text for text in texts if ',' in text)!r} was read as a "
                f"{'decimal comma' if decimal else 'thousands separator'}. If it is not, save plain numbers."
            )
        if decimal or grouped:
            marks = str.maketrans(",", ".", ".") if decimal else str.maketrans("", "", ",")
            cells = [cell.translate(marks) if isinstance(cell, str) else cell for cell in cells]
    elif column.decimal_comma and all(map(_WITH_DECIMAL_COMMA.fullmatch, texts)) and "." in "".join(texts):
        notes.append(f"Column {column.name!r}: its points were read as decimal. If they mark thousands, remove them.")
    numbers = []
    for cell in cells:
        if (value := number(cell)) is None:
            return None
        numbers.append(value)
    return numbers


def _dates(cells: list[Any], column: Column) -> list[Any] | None:
    """All the cells as dates, if they are."""
    if not all(isinstance(cell, date) or _DATE.fullmatch(str(cell)) for cell in cells):
        return None
    readings = []
    for day_first in (True, False):
        with contextlib.suppress(ValueError):
            readings.append([_moment(cell, day_first) for cell in cells])
    if len(readings) == 2 and readings[0] != readings[1]:
        unclear = next(cell for cell, one, other in zip(cells, *readings, strict=True) if one != other)
        raise InputError(
            f"Column {column.name!r}: the date {unclear!r} may have the day or the month first. Save dates as "
            "2024-12-31, take them as labels with states= (--states), or leave them out with exclude= (--exclude)."
        )
    return readings[0] if readings else None


def _moment(cell: str | date, day_first: bool) -> date:
    if isinstance(cell, str) and (match := _DATE.fullmatch(cell)):
        parts = re.split(r"\D", match[1])
        if len(parts[0]) < 4:
            parts = parts[::-1] if day_first or "." in match[1] else [parts[2], *parts[:2]]
        year, month, day = map(int, parts)
        year += 0 if year > 99 else 2000 if year < 69 else 1900
        clock = match[2] or "00:00"
        cell = datetime.fromisoformat(f"{year:04}-{month:02}-{day:02} {'0' * (clock[1] == ':')}{clock}")
    assert isinstance(cell, date)
    return cell.astimezone(UTC).replace(tzinfo=None) if isinstance(cell, datetime) and cell.tzinfo else cell


def _check_stray_text(cells: list[Any], column: Column, notes: list[str]) -> None:
    """A word among measurements would silently turn each of them into a label."""
    stray = [cell for cell in cells if isinstance(cell, str) and not is_quantity(cell)]
    quantities = len(cells) - len(stray)
    if stray and quantities > max(FEW_VALUES, 10 * len(stray)):
        raise InputError(
            f"Column {column.name!r} holds measurements, but also {listed(stray)}. Correct those cells, list them in "
            "na_values= (--na-values), or keep every value as a label with discretize='NAME=none' (--discretize)."
        )
    if len(stray) == 1 and quantities > 1:
        notes.append(
            f"Column {column.name!r} holds {stray[0]!r} among numbers, so all are labels. "
            "If it means a missing cell, list it in na_values= (--na-values)."
        )


def as_labels(column: Column, na_values: Collection[str]) -> Column:
    """Clean a column whose every value is to be a state."""
    with contextlib.suppress(InputError):
        if len(column.values) <= MAX_STATES:
            return cleaned(column, na_values, [])
    return _labelled(column, [None if cell in na_values else cell for cell in map(plain, column.values.tolist())])


def _labelled(column: Column, cells: list[Any]) -> Column:
    """Sort the labels, and merge the spellings of yes, no, true and false into the commonest."""
    if not all(isinstance(cell, bool | None) for cell in cells):
        cells = [cell if cell is None else str(cell) for cell in cells]
        known = set(cells)  # 1.0 joins 1 even among labels
        cells = [
            whole if cell and (whole := cell.removesuffix(".0")).isdigit() and whole in known else cell
            for cell in cells
        ]
    spellings: dict[str, set[Label]] = {}
    for cell in cells:
        if cell is not None:
            spellings.setdefault(str(cell).lower(), set()).add(cell)
    labels: list[Label] = []
    position: dict[Label | None, int] = {None: -1}
    for word, group in sorted(spellings.items()):
        alike = sorted(group)
        if len(alike) > 1 and word in _TRUTH_WORDS:
            counts = column.counts()
            position.update(dict.fromkeys(alike, len(labels)))
            labels.append(max(alike, key=lambda label: counts[objects(cells) == label].sum()))
        else:
            position.update({label: len(labels) + i for i, label in enumerate(alike)})
            labels += alike
    return column.recoded(objects(labels), [position[cell] for cell in cells])


def check_letter_case(column: Column) -> None:
    """Refuse labels that may or may not be one state: Male and male are, the genotypes AA and Aa are not."""
    seen: dict[str, object] = {}
    for label in column.values.tolist():
        if (other := seen.setdefault(_folded(label), label)) != label:
            raise InputError(
                f"Column {column.name!r} holds {other!r} and {label!r}, which differ only in letter case or form. "
                "Settle it with states= (--states): declare both to keep them apart, or only one to merge them."
            )
