"""That each argument and result of the tables is in its place."""

import datetime

import isobit as ib
import numpy as np
import pytest
from support import assert_same

COLUMNS = {
    "city": ["=Oslo", "Rome", None, "Rome"],
    "day": [datetime.date(2024, 2, 29), None, datetime.date(1, 1, 1), datetime.date(1969, 12, 31)],
    "visits": [3, None, -(2**63), 4],
    "cost": [1e30, 1, -1e30, None],
}


@pytest.fixture(scope="module")
def table():
    return ib.Table.from_columns(COLUMNS)


def contents(table):
    return {column.name: column.values for column in table.query("SELECT * FROM t").columns}


def test_columns_come_back_as_they_went_in(table):
    assert contents(table) == COLUMNS
    assert [(column.type, column.missing) for column in table.columns] == [
        (kind, 1) for kind in ("text", "date", "integer", "float")
    ]
    assert (len(table), table.blocks, table.device) == (4, 1, "cpu")
    assert "4 rows on cpu" in repr(table)


def test_query(table):
    result = table.query("SELECT city, count(*) AS n FROM t WHERE city IS NOT NULL GROUP BY city ORDER BY city")
    assert (len(result), list(result), result["n"]) == (2, [("=Oslo", 1), ("Rome", 2)], [1, 2])
    with pytest.warns(UserWarning, match="1 cell .* '=Oslo'"):
        assert result.to_csv().splitlines() == ["city,n", "'=Oslo,1", "Rome,2"]
    assert result.to_csv(guard_formulas=False).splitlines()[1] == "=Oslo,1"
    assert list(table.query("SELECT sum(cost) FROM t")) == [(1.0,)]
    with pytest.raises(KeyError, match="absent"):
        result["absent"]
    with pytest.raises(ValueError, match="absent"):
        table.query("SELECT absent FROM t")
    ib.check_sql("SELECT absent FROM t")
    with pytest.raises(ValueError, match="DROP"):
        ib.check_sql("DROP TABLE t")


def test_columns_as_arrays(table):
    assert_same(table.column("visits", fill=np.int8(7)), [3, 7, -(2**63), 4])
    assert_same(table.missing("cost"), [False, False, False, True])
    assert (table.dictionary("city"), table.column("city").tolist()) == (["=Oslo", "Rome"], [0, 1, -1, 1])
    assert table.resident_bytes > 0

    packed = ib.Table.from_arrays({"k": np.arange(4) % 2, "x": [0.5, 1, 2, 3]}, missing={"x": np.arange(4) == 1})
    assert contents(packed) == {"k": [0, 1, 0, 1], "x": [0.5, None, 2, 3]}
    assert packed.entropy("k") == 1


def test_files(table, tmp_path):
    table.save(tmp_path / "t.ibt")
    assert (tmp_path / "t.ibt").stat().st_size == table.nbytes
    assert contents(ib.Table.open(tmp_path / "t.ibt", device="cpu", memory_bytes=1 << 26)) == COLUMNS

    (tmp_path / "in.csv").write_text("id;day\n007;0000-02-29\n")
    ib.pack(tmp_path / "in.csv", tmp_path / "in.ibt", types={"id": "text"})
    assert (ib.is_table_file(tmp_path / "in.ibt"), ib.is_table_file(tmp_path / "in.csv")) == (True, False)
    ib.Table.open(tmp_path / "in.ibt").save_csv(tmp_path / "out.csv")
    assert contents(ib.Table.from_csv(tmp_path / "out.csv", types={"id": "text"})) == {
        "id": ["007"],
        "day": ["0000-02-29"],
    }
    with pytest.raises(OSError, match=r"in\.csv"):
        ib.Table.open(tmp_path / "in.csv")


def test_no_output_replaces_its_input_or_belies_its_name(tmp_path):
    text, packed = tmp_path / "in.csv", tmp_path / "in.ibt"
    text.write_text("a\n1\n")
    ib.pack(text, packed)
    with pytest.raises(OSError, match="would replace the input"):
        ib.pack(text, text)
    for table, source in [(ib.Table.from_csv(text), text), (ib.Table.open(packed), packed)]:
        for write in (table.save, table.save_csv):
            with pytest.raises(OSError, match="would replace the input"):
                write(source)
            with pytest.raises(OSError, match="end the name in"):
                write(tmp_path / "out.parquet")
    for name in ("z.npz", "z.png"):
        with pytest.raises(OSError, match=r"end the name in \.npy"):
            ib.save(tmp_path / name, [1])
    assert sorted(tmp_path.iterdir()) == [text, packed]
    assert text.read_text() == "a\n1\n"


def test_the_readers_of_csv_take_a_table(tmp_path):
    ib.Table.from_columns({"x": [1.5, float("nan"), None, 2.5]}).save(tmp_path / "t.ibt")
    assert_same(ib.load_csv(tmp_path / "t.ibt", "x"), [1.5, np.nan, np.nan, 2.5])
    assert ib.csv_stats(tmp_path / "t.ibt").columns["x"][2:5] == (2, 2, 4.0)
    assert ib.csv_schema(tmp_path / "t.ibt") == (4, [("x", "float", 1)])


@pytest.mark.parametrize(
    ("columns", "types", "error", "message"),
    [
        ({"a": [1, "x"]}, None, ValueError, "of type text, but holds a value of type integer"),
        ({"a": [datetime.time(6)]}, None, ValueError, "type time"),
        ({"a": [1.5]}, {"a": "integer"}, ValueError, "type float"),
        ({"a": [1]}, {"b": "text"}, ValueError, "'b', which is not a column"),
        ({"a": [2**63]}, None, ValueError, "int"),
        ({"a": [2**53 + 1, 0.5]}, None, ValueError, "would lose digits"),
        ({"a": "text"}, None, TypeError, "list of values"),
        ({"a": [1], "b": [1, 2]}, None, ValueError, "b"),
    ],
)
def test_bad_columns(columns, types, error, message):
    with pytest.raises(error, match=message):
        ib.Table.from_columns(columns, types=types)


def test_a_statement_and_a_text_may_reach_their_limits(table):
    statement = "SELECT city FROM t".ljust(2**20)
    assert table.query(statement)["city"] == COLUMNS["city"]
    with pytest.raises(ValueError, match="at most 1048576 bytes"):
        table.query(statement + " ")
    text = "x" * 2**24
    assert ib.Table.from_columns({"a": [text]}).dictionary("a") == [text]
    with pytest.raises(ValueError, match="text of more than 16777216 bytes in row 1"):
        ib.Table.from_columns({"a": ["", text + "x"]})
