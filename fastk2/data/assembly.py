"""From the columns of a source to codes: what each column is, and what becomes of its gaps."""

from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fastk2.data import binning, cells
from fastk2.data.checks import check_shape, checked_names, checked_weights, too_many_states
from fastk2.data.column import FEW_VALUES, MISSING_STATE, Column, Cuts, Label, Table, objects
from fastk2.data.options import Binning, Options, binning_rule, by_column, declared_states, find, missing_rule
from fastk2.errors import InputError, listed
from fastk2.names import Name, Positions, as_names
from fastk2_kernels.contract import MAX_STATES, Codes, Longs

Rule = TypeVar("Rule")
_TINY_TABLE = 20
_METHOD_NAMES = {"frequency": "equal frequency", "width": "equal width", "hartemink": "Hartemink's method"}


class Assembled(NamedTuple):
    """The parts of a Dataset."""

    codes: Codes
    states: dict[Name, tuple[Label, ...]]
    weights: Longs | None
    notes: list[str]
    cuts: dict[Name, Cuts]
    measured: dict[Name, Column]
    """The binned columns as they were before."""


def assemble(table: Table, options: Options, *, holds_codes: bool = False) -> Assembled:
    """Apply the options to a table, using it up. If it `holds_codes`, nothing is left out or binned unasked."""
    notes = list(table.notes)
    columns = _named(table.columns, options.names)
    names = [column.name for column in columns]
    positions = Positions(names, "column")

    def resolved(rules: Mapping[Name, Rule]) -> dict[Name, Rule]:
        return {names[find(name, positions)]: rule for name, rule in rules.items()}

    weights, chosen = _chosen(columns, positions, options, table)
    states = resolved(declared_states(options.states))
    general_binning, binnings = by_column(options.discretize, binning_rule, ";")
    general_missing, missing = by_column(options.missing, missing_rule, "[;,]")
    binnings, missing = resolved(binnings), resolved(missing)
    if holds_codes:
        general_binning = general_binning or Binning("none")

    blanks = options.blanks
    columns, plans = [], {}
    table.columns.clear()  # so that each column's old codes are freed as soon as it has new ones
    while chosen:
        column = chosen.popleft()
        name = column.name
        if column.declared and options.na_values is not None:
            column = column.only(np.array([str(label) not in blanks for label in cells.labels_of(column)], bool))
        column, plan = _interpreted(column, states.get(name), binnings.get(name), general_binning, blanks, notes)
        wanted = holds_codes or options.columns is not None or name in binnings or column.cuts is not None
        if not column.declared and (reason := _why_left_out(column, weights, wanted)):
            notes.append(f"Column {name!r} was left out: {reason}")
            continue
        if plan:
            plans[name] = plan
        elif not column.declared:
            _check_states(column)
        columns.append(column)
    if not columns:
        raise InputError(" ".join(["No column is left to learn from.", *notes]))

    stated = {c.name for c in columns if c.gap_state or MISSING_STATE in states.get(c.name, ())}
    gaps = {
        column.name: missing.get(column.name, general_missing or ("state" if column.name in stated else "keep"))
        for column in columns
        if column.codes.min() < 0
    }
    notes += _gap_notes([column for column in columns if column.name in gaps], gaps, weights)
    columns, weights = _without_dropped_rows(columns, gaps, weights, notes)
    measured = {column.name: column for column in columns if column.name in plans}
    columns = _binned(columns, plans, weights, notes)
    stated |= {name for name, rule in gaps.items() if rule == "state"}
    columns = [_with_missing_state(column) if column.name in stated else column for column in columns]
    labels = {column.name: cells.labels_of(column) for column in columns}
    cuts = {column.name: column.cuts for column in columns if column.cuts is not None}
    return Assembled(_stacked(columns), labels, weights, list(dict.fromkeys(notes)), cuts, measured)


def _named(columns: list[Column], names: Any) -> list[Column]:
    check_shape(len(columns[0].codes) if columns else 0, len(columns))
    final = checked_names([column.name for column in columns] if names is None else names, len(columns))
    return [c if c.name is name else replace(c, name=name) for c, name in zip(columns, final, strict=True)]


def _chosen(
    columns: list[Column], positions: Positions, options: Options, table: Table
) -> tuple[Longs | None, deque[Column]]:
    """The weights, and the columns that are to be variables."""
    unused = {find(name, positions) for name in as_names(() if options.exclude is None else options.exclude)}
    weights: Any = options.weights
    if weights is None and isinstance(table.weights, str):
        weights = columns[[column.name for column in table.columns].index(table.weights)].name
    elif weights is None:
        weights = table.weights
    if isinstance(weights, str | int | np.integer):
        unused.add(position := find(weights, positions))
        counts = cells.as_labels(columns[position], cells.NA_VALUES)
        weights = np.append(counts.values, np.nan)[counts.codes]
    order: Any = range(len(columns))
    if options.columns is not None:
        order = [find(name, positions) for name in as_names(options.columns)]
        if repeated := [columns[i].name for i, times in Counter(order).items() if times > 1]:
            raise InputError(f"columns= (--columns) lists {listed(repeated)} more than once.")
    chosen = deque(columns[i] for i in order if i not in unused)
    if column := next((column for column in chosen if column.unreadable), None):
        raise InputError(
            f"Column {column.name!r} must hold labels, numbers or dates ({column.unreadable}). "
            "Leave it out with exclude= (--exclude)."
        )
    weights = None if weights is None else checked_weights(weights, len(columns[0].codes))
    return weights, chosen


def _interpreted(
    column: Column,
    states: tuple[Label, ...] | None,
    own: Binning | None,
    general: Binning | None,
    blanks: frozenset[str],
    notes: list[str],
) -> tuple[Column, Binning | None]:
    """Clean a column, and say how to bin it if it holds measurements."""
    if own and own.cuts is not None:
        bins = binning.bin_labels(own.cuts)
        if states and [state for state in states if state != MISSING_STATE] == bins:
            if not any(isinstance(value, str) and value in bins for value in column.values[:100].tolist()):
                states = None
            else:  # binned already, at these very cuts
                column, own = replace(column, cuts=own.cuts), None
    if states:
        if own and own.method != "none":
            raise InputError(f"Column {column.name!r} is in both states= (--states) and discretize= (--discretize).")
        return cells.with_states(column, states, blanks), None
    if own and own.method == "none":
        return replace(column if column.declared else cells.as_labels(column, blanks), declared=True), None
    if column.declared and not own:
        return column, None
    column = cells.cleaned(replace(column, declared=False) if own else column, blanks, notes)
    if own:
        if not cells.is_measurable(column) and len(column.values):
            raise InputError(
                f"discretize= (--discretize) cannot bin column {column.name!r}, which holds labels such as "
                f"{listed(column.values[-3:].tolist())}. If some mean a missing cell, list them in "
                "na_values= (--na-values)."
            )
        return column, own
    if column.cuts is not None:
        plan = general or Binning("cuts", cuts=column.cuts)
    elif cells.is_measurable(column) and (len(column.values) > FEW_VALUES or column.values.dtype == cells.DATES):
        plan = general or Binning()
    else:
        return column, None
    return (replace(column, cuts=None), None) if plan.method == "none" else (column, plan)


def _why_left_out(column: Column, weights: Longs | None, wanted: bool) -> str | None:
    distinct = len(column.values)
    if not distinct:
        return None if wanted else "it is empty."
    if wanted or distinct <= 2 or (weights is None and 2 * distinct <= np.count_nonzero(column.codes >= 0)):
        return None
    filled = int(column.counts(weights).sum())
    rows = len(column.codes) if weights is None else weights.sum()
    advice = "To keep it, name it in columns= (--columns) or states= (--states)."
    if not cells.is_measurable(column):
        if rows > _TINY_TABLE and 2 * distinct > filled:
            return f"it looks like an identifier, with {distinct:,} labels in {filled:,} cells. {advice}"
    elif column.values.dtype != cells.DATES and rows > _TINY_TABLE // 2 and distinct == filled == rows:
        first = column.values[0]
        if float(first).is_integer() and (np.diff(column.values) == 1).all():
            return f"it looks like an identifier, numbering the rows from {first:.0f}. {advice}"
    return None


def _check_states(column: Column) -> None:
    if len(column.values) > MAX_STATES:
        raise too_many_states(column.name)
    if not cells.is_measurable(column):
        cells.check_letter_case(column)


def _gap_notes(columns: list[Column], gaps: dict[Name, str], weights: Longs | None) -> list[str]:
    notes = []
    fates = {"keep": "They stay missing", "state": f"They are the state {MISSING_STATE!r}", "drop": "Their rows go"}
    for rule, fate in fates.items():
        shares = [
            f"{column.name!r} ({100 * np.average(column.codes < 0, weights=weights):.3g}%)"
            for column in columns
            if gaps[column.name] == rule
        ]
        if shares:
            notes.append(f"Cells are missing in column {', '.join(shares)}. {fate} (missing=, --missing).")
    return notes


def _without_dropped_rows(
    columns: list[Column], gaps: dict[Name, str], weights: Longs | None, notes: list[str]
) -> tuple[list[Column], Longs | None]:
    strict = [column for column in columns if gaps.get(column.name) == "drop"]
    if not strict:
        return columns, weights
    keep = np.ones(len(strict[0].codes), bool)
    for column in strict:
        keep &= column.codes >= 0
    kept, rows = (keep.sum(), len(keep)) if weights is None else (weights[keep].sum(), weights.sum())
    if not kept:
        raise InputError(
            f"missing='drop' (--missing drop) leaves no rows: each lacks one of {listed(c.name for c in strict)}. "
            "Use missing='state', or leave the emptiest columns out with exclude= (--exclude)."
        )
    notes.append(f"Dropped {rows - kept:,} of {rows:,} rows for their missing cells.")
    return [column.rows(keep) for column in columns], None if weights is None else weights[keep]


def _binned(columns: list[Column], plans: dict[Name, Binning], weights: Longs | None, notes: list[str]) -> list[Column]:
    """Bin the measurements. The methods that look at other columns come last, so that those are discrete by then."""
    done = {column.name: column for column in columns}

    def cut(name: Name, cuts: Cuts, how: str) -> None:
        done[name] = binning.binned(done[name], cuts)
        where = f"at {', '.join(str(cut).removesuffix('.0') for cut in cuts)}" if cuts else "as one"
        notes.append(f"Column {name!r} was binned {where} ({how}; discretize=, --discretize).")

    for name, plan in plans.items():
        if plan.cuts is not None:
            cut(name, plan.cuts, "given cuts")
        elif plan.method == "width":
            cut(name, binning.equal_width(done[name], done[name].counts(weights), plan.bins), _METHOD_NAMES["width"])
        elif plan.method == "frequency" or plan.target == str(name):
            ends = binning.equal_frequency(done[name].counts(weights), plan.bins)
            cut(name, binning.cuts_at(done[name], ends), _METHOD_NAMES["frequency"])
    if joint := [name for name, plan in plans.items() if plan.method == "hartemink"]:
        others = [c for c in done.values() if len(c.values) and (c.declared or c.name not in plans)]
        found = binning.hartemink([done[name] for name in joint], [plans[name].bins for name in joint], others, weights)
        for name, ends in zip(joint, found, strict=True):
            cut(name, binning.cuts_at(done[name], ends), _METHOD_NAMES["hartemink"])
    for name, plan in plans.items():
        if not done[name].declared:
            target = done[columns[find(plan.target, Positions(done, "target column"))].name]
            ends = binning.fayyad_irani(binning.cross_table(done[name], target, weights))
            ends = ends or binning.equal_frequency(done[name].counts(weights), 2)
            cut(name, binning.cuts_at(done[name], ends), f"entropy against {target.name!r}")
    return list(done.values())


def _with_missing_state(column: Column) -> Column:
    labels = list(dict.fromkeys([*cells.labels_of(column), MISSING_STATE]))
    codes = np.where(column.codes < 0, np.int32(labels.index(MISSING_STATE)), column.codes)
    return replace(column, values=objects(labels), codes=codes)


def _stacked(columns: list[Column]) -> Codes:
    for column in columns:
        if len(column.values) > MAX_STATES:
            raise too_many_states(column.name)
        if not len(column.values):
            raise InputError(f"Column {column.name!r} is empty. Leave it out with exclude= (--exclude).")
    narrow = all(len(column.values) <= 255 for column in columns)
    codes = np.empty((len(columns), len(columns[0].codes)), np.uint8 if narrow else np.uint16)
    for row, column in zip(codes, columns, strict=True):
        row[:] = column.codes  # −1 wraps round to the mark of a missing cell
    return codes
