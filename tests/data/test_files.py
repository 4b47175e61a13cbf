import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from fastk2.data import delimited, pieces
from fastk2.data.dataset import Dataset
from fastk2.data.example import EXAMPLE_EDGES, example_path
from fastk2.errors import InputError

RANDOM = np.random.default_rng(0)
ROWS = [["town", "smokes", "dose", "weight"]] + [
    [
        RANDOM.choice(["Genève", "Zürich", "None"]),
        RANDOM.choice(["yes", "no"]),
        str(i % 3),
        f"{RANDOM.normal(70, 9):.1f}",
    ]
    for i in range(120)
]


def text(separator=",", rows=ROWS):
    return "".join(separator.join(row) + "\n" for row in rows)


def read(tmp_path, content, name="table.csv", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Dataset(tmp_path / name, **options)


def assert_same(one, other):
    assert one.states == other.states
    assert one.names == other.names
    assert np.array_equal(one.codes, other.codes)
    assert one.n_rows == other.n_rows


RESAVINGS = {
    "byte-order mark": text().encode("utf-8-sig"),
    "windows-1252": text().encode("cp1252"),
    "utf-16": text("\t").encode("utf-16"),
    "gzip": gzip.compress(text().encode()),
    "crlf": text().replace("\n", "\r\n"),
    "cr": text().replace("\n", "\r"),
    "bars": text("|"),
    "spaces": text(" "),
    "aligned": text("   "),
    "decimal commas": text(";").replace(".", ","),
    "spaces and decimal commas": text(" ").replace(".", ","),
    "padded": text(" , "),
    "quoted after spaces": text(", ", [[f'"{cell}"' for cell in row] for row in ROWS]),
    "quoted and aligned": text(",   ", [[f'"{cell}"' for cell in row] for row in ROWS]),
    "quoted and indented": text(",", [[f' "{row[0]}"', *row[1:]] for row in ROWS]),
    "title": "A survey\n\n" + text(),
    "padded title": "A survey;;;\n;;;\n" + text(";"),
    "sep line": "sep=;\n" + text(";"),
    "blank rows": text(rows=[*ROWS[:9], [""] * 4, ["  "], *ROWS[9:], [""] * 4]),
    "bare separators": text() + ",,,\n",
    "trailing separator": text().replace("\n", ",\n"),
    "totals": text() + "Total,,120,8400\n",
    "1.0": text().replace(",1,", ",1.0,", 5),
    "YES": text().replace("yes", "YES", 5),
    "row names": text(" ", [ROWS[0], *([str(i + 1), *row] for i, row in enumerate(ROWS[1:]))]),
}


@pytest.mark.parametrize("piece", [delimited.PIECE, 300])
@pytest.mark.parametrize("kind", RESAVINGS)
def test_a_resaved_file_reads_like_the_clean_one(tmp_path, monkeypatch, kind, piece):
    clean = read(tmp_path, text())
    assert clean.states["town"] == ("Genève", "None", "Zürich")
    monkeypatch.setattr(delimited, "PIECE", piece)
    monkeypatch.setattr(pieces, "_MANY_VALUES", 8)
    assert_same(read(tmp_path, RESAVINGS[kind]), clean)


def test_other_formats_and_streams_read_like_csv(tmp_path, monkeypatch):
    clean = read(tmp_path, text())
    pd.read_csv(tmp_path / "table.csv", keep_default_na=False).to_parquet(tmp_path / "table.parquet")
    book = openpyxl.Workbook()
    for row in [["A survey"], [], ROWS[0], *([*row[:2], int(row[2]), float(row[3])] for row in ROWS[1:])]:
        book.active.append(row)
    book.save(tmp_path / "table.xlsx")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text().encode())))
    for source in (tmp_path / "table.parquet", tmp_path / "table.xlsx", "-", io.StringIO(text())):
        assert_same(Dataset(source), clean)


def test_a_first_row_of_data_is_kept(tmp_path):
    data = read(tmp_path, text(rows=ROWS[1:]))
    assert (data.names, data.n_rows) == ((0, 1, 2, 3), 120)
    assert "--header" in data.notes[0]
    assert read(tmp_path, text(rows=ROWS[1:]), names=list("abcd")).n_rows == 120


def test_an_unclear_first_row_is_refused_until_settled(tmp_path):
    content = "x,y\n" + "p,y\nq,n\n" * 20
    with pytest.raises(InputError, match="--no-header"):
        read(tmp_path, content)
    assert read(tmp_path, content, header=True).names == ("x", "y")
    assert read(tmp_path, content, header=False).n_rows == 41


def test_line_breaks_in_quotes_survive_the_end_of_a_piece(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "PIECE", 23)
    data = read(tmp_path, "a,b\n" + '"one\ntwo",1\nthree,2\n' * 30)
    assert data.states["a"] == ("one\ntwo", "three")
    assert data.counts("a", "b").tolist() == [[30, 0], [0, 30]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text(rows=[*ROWS[:99], ROWS[99][:3], *ROWS[100:]]), "line 100: expected 4 cells, but found 3"),
        (text(rows=[*ROWS[:99], [*ROWS[99], "x"], *ROWS[100:]]), "line 100: expected 4 cells, but found 5"),
        (text(rows=[*ROWS[:99], [*ROWS[99][:3], '"7'], *ROWS[100:]]), "line 100: a quote is not closed"),
        (text().replace("dose", "town"), "named 'town'"),
        (text().replace("None", "NONE", 1), "'NONE' and 'None'.*--states"),
        (text() + "None,no,1,heavy\n", "'weight'.*'heavy'.*--na-values"),
        ("a,b\nkg,cm\n" + "1,2\n" * 20, "units"),
        ("", "empty"),
        ("a,b\n", "no rows"),
        (gzip.compress(text().encode())[:200], "Cannot read"),
        (b"PAR1 and no more", "Cannot read"),
        (b"PK\x03\x04 and no more", "workbook"),
        ("x" * (delimited.MAX_LINE + 2**21), "limit"),
        ("0," * 100_001 + "0\n", "limit is 100,000"),
    ],
    ids=lambda value: value[:12],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(delimited, "PIECE", 500)
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_arff_and_gobnilp_files_declare_states(tmp_path):
    arff = (
        "% c\n@RELATION r\n@attribute 'the sky' {sun, 'a, b', fog}\n@attribute n real\n@data\n'a, b', 1\n% c\nsun,?\n"
    )
    data = read(tmp_path, arff, "t.arff")
    assert data.states == {"the sky": ("sun", "a, b", "fog"), "n": (1,)}
    assert data.incomplete == ("n",)
    data = read(tmp_path, "A B\n3 2\n0 1\n1 0\n1 1\n", "t.dat")
    assert (data.states, data.n_rows) == ({"A": (0, 1, 2), "B": (0, 1)}, 3)


@pytest.mark.parametrize("name", ["t.csv", "t.tsv.gz", "t.parquet"])
def test_saved_data_reads_back_the_same(tmp_path, name):
    odd = ["=1+1", "NA", "", " a", "a", "A", "1", 1, "01", "(0, 5]", "高", 'x"\ny', "unused"]
    columns = {"=odd": [*odd[:-1], None] * 3, 7: range(39), "count": np.linspace(0, 1, 39)}
    data = Dataset(columns, states={"=odd": odd, 7: range(40, -1, -1)}, weights=range(39))
    data.save(tmp_path / name)
    again = Dataset(tmp_path / name)
    assert_same(again, data)
    assert again.cuts == data.cuts
    if name == "t.csv":
        assert (tmp_path / name).read_text().startswith("'=odd,7,count,count_\n'=1+1,")


def test_the_states_of_an_overwritten_file_are_not_used(tmp_path):
    Dataset({"a": ["x", "y"]}).save(tmp_path / "table.csv")
    data = read(tmp_path, text())
    assert data.names == tuple(ROWS[0])
    assert "has changed" in data.notes[0]


def test_the_example_holds_the_variables_of_its_story():
    data = Dataset(example_path())
    assert set(data.names) == {name for edge in EXAMPLE_EDGES for name in edge}
    assert (data.n_rows, list(data.cuts), data.incomplete) == (2000, ["distance_km"], ())


@pytest.mark.parametrize("piece", [700, 1 << 20])
def test_the_kernel_for_large_files_numbers_labels_as_arrow_does(tmp_path, monkeypatch, piece):
    rng, rows = np.random.default_rng(0), 900
    alike = ["x" * size + "y" + "x" * after for size in (0, 6, 7, 8, 15, 16, 30) for after in (0, 1, 8, 9)]
    columns = {
        "alike": rng.choice([*alike, "", "高"], rows),
        "late": np.where(np.arange(rows) < 800, "usual", rng.choice(["rare", "NA"], rows)),
        "growing": [f"label {rng.integers(row // 4 + 1)}" for row in range(rows)],
        "measured": rng.normal(size=rows).round(3),
        "few": rng.integers(3, size=rows),
    }
    pd.DataFrame(columns).to_csv(tmp_path / "table.csv", index=False)
    expected = Dataset(tmp_path / "table.csv")
    monkeypatch.setattr(delimited, "PIECE", piece)
    monkeypatch.setattr(pieces, "_CELLS_A_CALL", 30)
    found = Dataset(tmp_path / "table.csv")
    assert len(found.states["alike"]) == len(alike) + 1
    assert len(found.states["growing"]) > 126
    assert (found.states, found.codes.tolist()) == (expected.states, expected.codes.tolist())


def test_a_quoted_crlf_survives_the_end_of_a_block(tmp_path):
    row = 'a,"b\r\nc"\r\n'
    padding = "x" * ((2**20 - len(",c\r\n") - row.index("\n")) % len(row))
    data = read(tmp_path, f"k,v\r\n{padding},c\r\n" + row * 110_000, header=True)
    assert data.states["v"] == ("b\nc", "c")


@pytest.mark.parametrize("label", ["≥5", "✓"])
def test_valid_utf8_is_read_as_utf8(tmp_path, label):
    assert read(tmp_path, "a,b\n" + f"{label},1\nno,2\n" * 15).states["a"] == ("no", label)


@pytest.mark.parametrize("rows", [500, 2_500])
def test_points_that_may_mark_thousands_are_noted_however_many(tmp_path, rows):
    data = read(tmp_path, "k;v;w\n" + "".join(f"a;{7 * i:,};{i / 8}\n".replace(",", ".") for i in range(rows)))
    assert [note.split(":")[0] for note in data.notes if "thousands" in note] == ["Column 'v'"]


def test_padded_numbers_stay_one_label_when_a_later_piece_holds_text(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "PIECE", 40_000)
    codes = [f"{number:05}" for number in range(2500)]
    path = tmp_path / "codes.csv"
    path.write_text("\n".join(["code", *codes * 4, *(f"X{code}" for code in codes)]))
    assert len(Dataset(path, discretize="none").states["code"]) == 5000
