"""Finding the table in the first rows of a file or sheet: title, header, and where the data starts."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fastk2.data.cells import NA_VALUES, is_quantity, number, plain
from fastk2.data.checks import check_shape
from fastk2.data.column import Column
from fastk2.data.options import Options
from fastk2.errors import InputError, listed
from fastk2.names import Name

Row = Sequence[str]
SAMPLE_ROWS = 1_000
_MOST_TITLE_ROWS = 30
_MOST_VOTERS = 50
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


@dataclass
class Layout:
    """Where a table lies."""

    names: list[Name]
    """A column without a name goes by its position."""
    start: int
    """The position of the first row of data."""
    has_header: bool
    notes: list[str] = field(default_factory=list)


def find_layout(rows: Sequence[Row], options: Options, where: str) -> Layout:
    """Study the first rows. `where` names their source."""
    filled = {i: count for i, row in enumerate(rows) if (count := len(row) - row.count(""))}
    if not filled:
        raise InputError(f"{where} is empty.")
    width = max(Counter(len(rows[i]) for i in filled).items(), key=lambda pair: pair[::-1])[0]
    check_shape(len(filled), width)
    usual = sorted(filled.values())[len(filled) // 2]
    places = list(filled)
    # Titles and export details fill a cell or two, and a row of group names leaves half of its cells empty.
    top = next(
        (i for i in places[:_MOST_TITLE_ROWS] if 2 * filled[i] > usual and not _is_remark(rows[i], width)), places[0]
    )
    body = [rows[i] for i in places if i > top and len(rows[i]) == width]
    first = _fitted(rows[top], body, width)
    notes: list[str] = []
    has_header = options.header if isinstance(options.header, bool) else _is_header(first, body, where, notes)
    if not has_header:  # then a row of the right length may be data, however empty it is
        top = next((i for i in places if i < top and filled[i] > 1 and not _is_remark(rows[i], width)), top)
    if titles := [i for i in places if i < top]:
        title = next(cell for cell in rows[titles[0]] if cell)
        notes.append(f"Skipped {len(titles)} row(s) above the table, starting with {title[:60]!r}.")
    if not has_header:
        return Layout(list(range(width)), top, False, notes)
    if len(first) != width:
        raise InputError(
            f"{where}, line {top + 1}: the header has {len(first):,} names, but the rows have {width:,} cells. "
            "Give each column one name."
        )
    if _starts_with_units(body, options.blanks):
        raise InputError(
            f"{where}: the row below the header ({listed(body[0], 4)}) has text where the other rows have numbers. "
            "Remove it if it holds units or more names, or list its texts in na_values= (--na-values)."
        )
    numbered = all(cell == str(i) for i, cell in enumerate(first))
    return Layout([i if numbered else plain(cell) or i for i, cell in enumerate(first)], top + 1, True, notes)


def _starts_with_units(body: list[Row], blanks: frozenset[str]) -> bool:
    if len(body) <= 10:
        return False
    columns = itertools.islice(zip(*body, strict=True), _MOST_VOTERS)
    tops = [top for top, *below in columns if (held := set(below) - blanks) and all(map(is_quantity, held))]
    return not any(map(is_quantity, tops)) and sum(top not in blanks for top in tops) > 1


def _is_remark(row: Row, width: int) -> bool:
    return len(row) != width and (len(row) <= 2 < width - 1 or len(row) == 1 or row[0].startswith("#"))


def _fitted(first: Row, body: list[Row], width: int) -> Row:
    """Allow for a separator at the end of only some lines, and for R's unnamed column of row names."""
    if len(first) > width and not any(first[width:]):
        return first[:width]
    if len(first) == width - 1 and body:
        if not any(row[-1] for row in body):
            return [*first, ""]
        if [row[0] for row in body] == [str(i + 1) for i in range(len(body))]:
            return ["", *first]
    return first


def _is_header(first: Row, body: list[Row], where: str, notes: list[str]) -> bool:
    """Let each column vote on whether its first cell is like those below it."""
    alike = unlike = words_over_numbers = 0
    for i, cell in enumerate(first[: min(_MOST_VOTERS, len(body[0])) if body else 0]):
        below = {row[i] for row in body} - NA_VALUES
        if not cell or not below:
            continue
        varied = 2 * len(below) > len(body)
        if cell in below or cell in NA_VALUES:
            alike += 1
        elif sum(map(is_quantity, below)) < 0.9 * len(below):
            unlike += not varied
        elif is_quantity(cell):
            alike += 1
        else:
            words_over_numbers += 1
    unlike += words_over_numbers
    shown = listed(first, 4)
    if list(first) == [str(i) for i in range(len(first))] and len(first) > 2 and len(body) >= 10:
        # As pandas saves an array. A row of data would not end in a value that its column never takes again.
        last = {number(row[-1]) for row in body}
        if len(first) - 1 not in last and (len(first) > 4 or len(last) <= 2):
            unlike, alike = 1, 0
    if unlike < 3 * alike or (not unlike and any(map(is_quantity, first))):
        if words_over_numbers or alike < 2 * unlike:
            raise InputError(
                f"{where}: it is unclear whether the first row ({shown}) holds names or data. "
                "Say which with header=True (--header) or header=False (--no-header)."
            )
        notes.append("The first row was read as data, not as a header. If it holds names, give header=True (--header).")
        return False
    if alike or (not words_over_numbers and (unlike < 2 or len(body) < 20)):
        notes.append(f"The first row ({shown}) was read as names. If it is data, give header=False (--no-header).")
    return True


def trimmed(columns: list[Column], layout: Layout) -> list[Column]:
    """Remove what a spreadsheet leaves around a table: blank rows, a row of totals, and unnamed empty columns."""
    keep = None
    for column in sorted(columns, key=lambda column: len(column.values)):
        held = _filled_values(column)
        if held.all():
            keep = None
            break
        filled = np.append(held, False)[column.codes]
        keep = filled if keep is None else keep | filled
    if keep is not None and not keep.all():
        columns = [column.rows(keep) for column in columns]
    if columns and len(columns[0].codes) > 1 and _ends_in_total(columns[0]):
        layout.notes.append("The last row was left out, because it holds totals.")
        keep = np.arange(len(columns[0].codes)) < len(columns[0].codes) - 1
        columns = [column.rows(keep) for column in columns]
    used = [c for c in columns if isinstance(c.name, str) or len(c.values) > 2 or _filled_values(c).any()]
    if not layout.has_header and len(used) < len(columns):
        return columns[: int(used[-1].name) + 1 if used else 0]  # those in between keep the others' numbers right
    return used


def _filled_values(column: Column) -> np.ndarray:
    if isinstance(column.values, np.ndarray) and column.values.dtype != object:
        return np.asarray(column.values == column.values)
    return np.array([cell is not None and bool(str(cell).strip()) for cell in column.values.tolist()], bool)


def _ends_in_total(column: Column) -> bool:
    code = int(column.codes[-1])
    last = column.values[code : code + 1].tolist()
    return bool(last and _TOTAL.fullmatch(str(last[0]).strip())) and np.count_nonzero(column.codes == code) == 1
