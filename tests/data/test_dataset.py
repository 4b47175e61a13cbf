import json
import pickle
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fastk2.data.dataset import Dataset
from fastk2.errors import InputError

GAPS = {"a": ["x", "?", "y", "None", "x"], "b": [1, 2, None, 1.0, 3], "unused": [None, 1, 1, 1, 1]}


@pytest.mark.parametrize("convert", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_every_kind_of_table_gives_the_same_data(convert):
    days = [date(2024, 1, 1) + timedelta(i) for i in range(4)]
    data = Dataset(convert({"a": ["y", None, "x", "y"], "b": [2.0, 1.0, 1.5, None], "c": [True, False] * 2, "d": days}))
    assert data.states == {
        "a": ("x", "y"),
        "b": (1, 1.5, 2),
        "c": (False, True),
        "d": ("<=2024-01-01", "(2024-01-01, 2024-01-02]", "(2024-01-02, 2024-01-03]", ">2024-01-03"),
    }
    assert data.codes.tolist() == [[1, 255, 0, 1], [2, 0, 1, 255], [1, 0, 1, 0], [0, 1, 2, 3]]
    assert data.incomplete == ("a", "b")


def test_categorical_columns_declare_their_states():
    states = ["Aa", "AA", "NA"]
    frame = pd.DataFrame({"g": pd.Categorical(["AA", "Aa", None], states)})
    for source in (frame, pa.table(frame), pl.DataFrame({"g": ["AA", "Aa", None]}, {"g": pl.Enum(states)})):
        data = Dataset(source)
        assert (data.states["g"], data.codes.tolist()) == (tuple(states), [[1, 0, 255]])
    assert Dataset(frame).to_pandas().equals(frame)
    shared = pl.DataFrame({"a": ["y", "x"], "b": ["q", "p"]}, dict.fromkeys("ab", pl.Categorical))
    assert Dataset(shared).states == {"a": ("x", "y"), "b": ("p", "q")}


def test_an_integer_array_holds_codes_and_is_copied():
    array = np.column_stack([np.arange(300), np.arange(300) % 2 * 7])
    for options in ({}, {"missing": "drop"}):
        data = pickle.loads(pickle.dumps(Dataset(source := array.copy(), **options)))
        source[:] = 0
        assert (data.arity.tolist(), data.states[1], data.codes.dtype) == ([300, 2], (0, 7), np.uint16)
        assert "holds codes" in data.notes[0]
    assert Dataset(array, discretize=3).arity.tolist() == [3, 2]


def test_counts_follow_names_and_weights():
    data = Dataset({2: list("aab"), 0: list("xyy"), "n": [1, 2**33, 4]}, weights="n")
    assert (data.names, data.n_rows) == ((2, 0), 2**33 + 5)
    assert data.counts(np.int64(0), [2]).tolist() == [[1, 2**33], [0, 4]]


def test_missing_cells_stay_become_a_state_or_are_dropped():
    with pytest.raises(InputError, match=r"k2 needs.*'a', 'b'.*--missing state.*--missing drop.*structural_em"):
        Dataset(GAPS).require_complete("k2")
    assert Dataset(GAPS, missing="state").states["a"] == ("None", "x", "y", "(missing)")
    dropped = Dataset(GAPS, missing="drop", exclude="unused")
    assert (dropped.n_rows, dropped.states["b"]) == (3, (1, 3))
    assert "'a' (20%)" in dropped.notes[0]
    assert "Dropped 2 of 5" in dropped.notes[1]
    mixed = Dataset(GAPS, missing="a=state,b=drop")
    assert (mixed.n_rows, mixed.incomplete) == (4, ("unused",))
    assert Dataset(GAPS, na_values=["None", 3]).states == {"a": ("?", "x", "y"), "b": (1, 2), "unused": (1,)}


def test_identifiers_are_left_out_unless_asked_for():
    table = {"id": range(5, 45), "name": [f"p{i // 4 * 3 + i % 4 % 3}" for i in range(40)], "x": [0, 1] * 20}
    data = Dataset(table)
    assert (data.names, len(data.notes)) == (("x",), 2)
    assert Dataset(table, columns=["name", "id"]).arity.tolist() == [30, 4]
    assert Dataset(table, discretize="id=none").arity.tolist() == [40, 2]


def test_declared_states_settle_letter_case():
    table = {"sex": ["Male", "male", "female"]}
    assert Dataset(table, states={"sex": ["female", "male"]}).codes.tolist() == [[1, 1, 0]]
    assert Dataset(table, states={"sex": ["female", "male", "Male"]}).codes.tolist() == [[2, 1, 0]]


def test_cuts_and_states_carry_over_to_new_data():
    old = Dataset({"x": [*np.linspace(0, 10, 41), None], "y": list("ab") * 21}, missing="state")
    cuts = json.loads(json.dumps(old.cuts))
    new = {"extra": [1, 2, 3], "y": list("bbb"), "x": [-5, 99, None]}
    assert Dataset(new, discretize=cuts).states["x"] == old.states["x"][:-1]
    assert Dataset.like(new, old.states, cuts).codes.tolist() == [[0, 3, 4], [1, 1, 1]]
    for source in (old, old.with_codes(old.codes), old.to_pandas()):
        assert np.array_equal(Dataset.like(source, old.states, cuts).codes, old.codes)
    assert old.rebinned("width:2").states == {"x": ("<=5", ">5", "(missing)"), "y": ("a", "b")}


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (GAPS, {"columns": ["unusd"]}, "Did you mean 'unused'"),
        (GAPS, {"names": ["a"]}, "1 names"),
        (GAPS, {"header": True}, "does not apply"),
        (GAPS, {"missing": "fill"}, "--missing"),
        (GAPS, {"weights": [1, 1, 0.5, 1, 1]}, "row 3"),
        (GAPS, {"weights": "a"}, "whole numbers"),
        (GAPS, {"weights": [2**50] * 5}, "add up"),
        (GAPS, {"states": {"a": ["x", "y"]}}, "holds 'None'"),
        (GAPS, {"discretize": {"a": 2}}, "cannot bin"),
        (GAPS, {"discretize": {"b": [2, 1]}}, "ascending"),
        (GAPS, {"discretize": "widht"}, "Did you mean 'width'"),
        ({"d": ["01/02/2024", "03/04/2024"]}, {}, "day or the month"),
        ({"a": [1], "b": [1, 2]}, {}, "equally long"),
        ([[1], [1, 2]], {}, "equally long"),
        (np.zeros((0, 3), int), {}, "no rows"),
        (np.arange(70_000)[:, None], {}, "65,535"),
        ("no such file.csv", {}, "Cannot read no such file.csv"),
    ],
)
def test_bad_input_is_refused_with_its_cause(source, options, message):
    with pytest.raises(InputError, match=message):
        Dataset(source, **options)


@pytest.mark.parametrize("form", ["${:,}", "{} km", "{:,} ", "{}.0"])
def test_measurements_may_carry_a_unit_or_separators(form):
    values = range(900, 4000, 100)
    spaced = [f"{value:,}".replace(",", " ") for value in values]
    data = Dataset({"x": [form.format(value) for value in values], "y": values, "z": spaced})
    assert data.states["x"] == data.states["y"] == data.states["z"]


def test_dates_may_name_their_month():
    days = [date(2024, 1, 1) + timedelta(9 * i) for i in range(30)]
    data = Dataset({"a": days, "b": [f"{day:%B %d, %Y}" for day in days], "c": [f"{day:%d-%b-%Y}" for day in days]})
    assert data.cuts["a"] == data.cuts["b"] == data.cuts["c"]


def test_na_values_apply_to_categories_too():
    data = Dataset({"a": pd.Categorical(["x", "unknown"])}, na_values="unknown")
    assert (data.states["a"], data.codes.tolist()) == (("x",), [[0, 255]])


def dictionary(indices, values):
    return pa.DictionaryArray.from_arrays(pa.array(indices, pa.int8()), values)


@pytest.mark.parametrize("convert", [pa.table, lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype)])
@pytest.mark.parametrize(
    ("chunks", "states", "codes"),
    [
        ([dictionary([0, 1, 2], ["z", None, "a", "unused"])], ("z", "a", "unused"), [0, 255, 1]),
        ([dictionary([0, 1, 2], [2.5, np.nan, 1.0])], (2.5, 1), [0, 255, 1]),
        ([dictionary([0, 1, 2], ["a", "b", "a"])], ("a", "b"), [0, 1, 0]),
        ([dictionary([0, 1], ["a", None]), dictionary([0, None, 1], ["c", "a"])], ("a", "c"), [0, 255, 1, 255, 0]),
        ([dictionary([1], range(100)), dictionary([99], range(100, 200))], tuple(range(200)), [1, 199]),
        ([pa.array(["b", None, "a"], pa.string_view())], ("a", "b"), [1, 255, 0]),
        (
            [pa.ExtensionArray.from_storage(pa.uuid(), pa.array([b"a" * 16, None, b"b" * 16], pa.binary(16)))],
            ("a" * 16, "b" * 16),
            [0, 255, 1],
        ),
        ([pa.array([Decimal(2**60), Decimal(2**60 + 1)])], (2**60, 2**60 + 1), [0, 1]),
    ],
)
def test_arrow_columns_of_every_make(convert, chunks, states, codes):
    data = Dataset(convert({"x": pa.chunked_array(chunks)}))
    assert (data.states["x"], data.codes.tolist()) == (states, [codes])


def test_an_arrow_dictionary_may_hold_intervals():
    table = pa.table(pd.DataFrame({"x": pd.cut([1, 4], 2)}))
    assert Dataset(pa.concat_tables([table, table])).codes.tolist() == [[0, 1, 0, 1]]


def test_the_index_of_a_frame_is_no_variable_of_its_arrow_table():
    frame = pd.DataFrame({"x": [1, 2, 1, 2]}, index=[7, 3, 9, 4])
    assert Dataset(pa.table(frame)).names == ("x",)


@pytest.mark.parametrize("kind", [pl.Object, pl.Int128])
def test_polars_types_that_arrow_lacks(kind):
    data = Dataset(pl.DataFrame({"x": pl.Series(list(map(int, ["1000", "2000", "1000"])), dtype=kind)}))
    assert (data.states["x"], data.codes.tolist()) == ((1000, 2000), [[0, 1, 0]])


def test_dates_in_nanoseconds_can_be_states():
    days, labels = (
        pd.to_datetime(["2024-01-01", "2024-06-01"]).as_unit("ns"),
        ("2024-01-01 00:00:00", "2024-06-01 00:00:00"),
    )
    assert Dataset({"x": pd.Categorical(days)}).states["x"] == labels
    assert Dataset({"x": days}, states={"x": labels}).codes.tolist() == [[0, 1]]


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_of_lists_is_an_error_only_if_it_is_used(make):
    table = make({"a": ["x", "y"], "tags": [[1, 2], [3]]})
    with pytest.raises(InputError, match=r"'tags' must hold labels.*exclude="):
        Dataset(table)
    assert Dataset(table, exclude=["tags"]).states == Dataset(table, columns=["a"]).states == {"a": ("x", "y")}


@pytest.mark.parametrize("unit", ["ms", "ns"])
@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_durations_are_seconds(make, unit):
    waits = np.array([90_000, 1500, "NaT"], "timedelta64[ms]").astype(f"timedelta64[{unit}]")
    data = Dataset(make({"wait": waits}))
    assert (data.states["wait"], data.codes.tolist()) == ((1.5, 90), [[1, 0, 255]])
