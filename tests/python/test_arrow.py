"""Tables to and from pyarrow, pandas, Polars and DuckDB."""

import datetime
import gc
import os
import re
import subprocess
import sys
import zoneinfo
from decimal import Decimal

import isobit as ib
import numpy as np
import pytest
from support import need

pa, pd, duckdb = map(need, ("pyarrow", "pandas", "duckdb"))

MOMENTS = [datetime.datetime(2024, 3, 31, 1, 30), None, datetime.datetime(1969, 12, 31, 23, 59, 59)]
DAYS = [datetime.date(2024, 2, 29), None, datetime.date(1, 1, 1)]
TEXTS = ["", None, "Zürich, and more than a view holds"]
AMOUNTS = [Decimal("-1.50"), None, Decimal("1234567.89")]
CATEGORIES = pa.dictionary(pa.int32(), pa.large_string())


def same(array):
    return array, array.type


def round_trip(source):
    result = pa.table(ib.Table.from_arrow(source))
    result.validate(full=True)
    return result


@pytest.mark.parametrize(
    ("array", "returned"),
    [
        *[(pa.array([-128, None, 127], f"int{bits}"), pa.int64()) for bits in (8, 16, 32)],
        *[(pa.array([0, None, 2 ** min(bits, 63) - 1], f"uint{bits}"), pa.int64()) for bits in (8, 16, 32, 64)],
        same(pa.array([-(2**63), None, 2**63 - 1])),
        *[(pa.array(np.array([0.1, -np.inf, 6e-8], f"float{bits}")), pa.float64()) for bits in (16, 32, 64)],
        same(pa.array([True, None, False])),
        *[(pa.array(TEXTS, kind), pa.large_string()) for kind in (pa.string(), pa.large_string(), pa.string_view())],
        *[(pa.array(DAYS, kind), pa.date32()) for kind in (pa.date32(), pa.date64())],
        *[(pa.array(MOMENTS, pa.timestamp(unit)), pa.timestamp("us")) for unit in ("s", "ms", "us", "ns")],
        *[same(pa.array(MOMENTS, pa.timestamp("us", zone))) for zone in ("UTC", "-03:30", "Europe/Oslo")],
        *[
            (pa.array(AMOUNTS, getattr(pa, f"decimal{bits}")(9, 2)), pa.decimal128(19, 2))
            for bits in (32, 64, 128, 256)
        ],
        (pa.array(TEXTS).dictionary_encode(), CATEGORIES),
        (pa.DictionaryArray.from_arrays(pa.array([1, 0, None], "uint8"), pa.array(["x", *TEXTS])[2:]), CATEGORIES),
        (pa.array(DAYS).dictionary_encode(), pa.date32()),
        (pa.nulls(3), pa.float64()),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_every_type_comes_back(array, returned):
    longer = pa.concat_arrays([array] * 7)
    source = pa.table({"größe": pa.chunked_array([longer[10:], longer[:0], longer[1:18]])})
    result = round_trip(source)
    assert result.schema == pa.schema({"größe": returned})
    assert result.to_pylist() == source.to_pylist()
    assert ib.Table.from_arrow(source).query("SELECT * FROM t")["größe"] == source["größe"].to_pylist()
    assert round_trip(source[:0]).schema == result.schema


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (pa.array([b"x"]), "the Arrow type binary"),
        (pa.array([[1]]), "the Arrow type list"),
        (pa.array([{"a": 1}]), "the Arrow type struct"),
        (pa.array([datetime.time(1)]), "the Arrow type time of day"),
        (pa.array([datetime.timedelta(1)]), "the Arrow type duration"),
        (pa.array([b"x"]).dictionary_encode(), "the Arrow type binary"),
        (pa.array([0], pa.decimal128(30, 19)), "the Arrow type decimal with other than 0 to 18 places"),
        (pa.array(pd.period_range("2024", periods=1, freq="M")), "the Arrow type extension 'pandas.period'"),
        (pa.array(pd.Categorical(["low"], ordered=True)), "the Arrow type ordered dictionary"),
        (pa.array([0, 2**63], "uint64"), "a number beyond 64 bits in row 1"),
        (pa.array([0, 2**63], pa.decimal128(38)), "a number beyond 64 bits in row 1"),
        (pa.array([1000, 1001], pa.timestamp("ns")), "a timestamp finer than a microsecond.* in row 1"),
        (pa.array([2**60], pa.timestamp("s")), "a timestamp outside the years 0 to 9999 in row 0"),
        (pa.array([3_000_000], pa.date32()), "a date outside the years"),
        (pa.array([5]).view(pa.date64()), "a date with a time of day"),
        (pa.DictionaryArray.from_arrays([0, 1], ["a"], safe=False), "a position outside its dictionary in row 1"),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_what_a_table_cannot_hold_is_refused(array, message):
    with pytest.raises(ValueError, match=f"the column 'x' has {message}"):
        ib.Table.from_arrow(pa.table({"x": array}))


def test_other_sources_are_refused(tmp_path):
    with pytest.raises(TypeError, match="__arrow_c_stream__, not dict"):
        ib.Table.from_arrow({"a": [1]})
    with pytest.raises(ValueError, match="one array"):
        ib.Table.from_arrow(pa.chunked_array([[1]]))
    with pytest.raises(ValueError, match=r"row 1 .* null as a whole"):
        ib.Table.from_arrow(pa.chunked_array([[{"a": 1}, None]]))
    with pytest.raises(ValueError, match="two columns are named 'a'"):
        ib.Table.from_arrow(pa.table([[1], [2]], ["a", "a"]))
    with pytest.raises(TypeError, match="'header' is an option for CSV"):
        ib.pack(pa.table({"a": [1]}), tmp_path / "t.ibt", header=True)


def test_a_failing_stream_leaves_the_old_file_and_no_memory(tmp_path):
    def batches():
        yield pa.record_batch({"a": range(1000)})
        raise RuntimeError("the disk is on fire")

    (tmp_path / "t.ibt").write_text("old")
    gc.collect()
    before = pa.total_allocated_bytes()
    with pytest.raises(OSError, match="the disk is on fire"):
        ib.pack(pa.RecordBatchReader.from_batches(pa.schema({"a": "int64"}), batches()), tmp_path / "t.ibt")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    assert pa.total_allocated_bytes() == before


def test_damage_reaches_the_consumer(tmp_path):
    ib.pack(pa.table({"a": range(1000)}), tmp_path / "t.ibt")
    table = ib.Table.open(tmp_path / "t.ibt")
    with open(tmp_path / "t.ibt", "r+b") as file:
        file.seek(500)
        file.write(b"changed")
    with pytest.raises(OSError, match="block 1, column 'a': its checksum is wrong"):
        pa.table(table)


def test_a_stream_outlives_its_table_and_comes_in_blocks():
    source = pa.table({"a": np.arange(2**20 + 5) % 1000})
    reader = pa.RecordBatchReader.from_stream(ib.Table.from_arrow(source))
    gc.collect()
    result = reader.read_all()
    assert (result["a"].num_chunks, result) == (2, source)


@pytest.fixture
def frame():
    return pd.DataFrame(
        {
            "Sex": ["F", np.nan, "M", "F"],
            "mass": [3.5, 4.0, np.nan, 4.5],
            "id": pd.array([2**60 + 1, None, 3, 4], "Int64"),
            "seen": pd.array([True, None, False, True], "boolean"),
            "at": pd.to_datetime(["2024-03-31 01:30", None, "2024-07-01 00:00", None]).tz_localize("Europe/Oslo"),
            "island": pd.Categorical(["Dream", "Biscoe", None, "Dream"]),
            "n": [1, 2, 3, 4],
        }
    ).astype({"at": "datetime64[us, Europe/Oslo]"})


@pytest.mark.parametrize("build", [ib.Table.from_arrow, ib.Table.from_columns])
def test_a_data_frame_with_gaps(frame, build):
    table = build(frame)
    assert [column.missing for column in table.columns] == frame.isna().sum().tolist()
    assert list(table.query("SELECT Sex, avg(mass) FROM t GROUP BY Sex")) == [(None, 4.0), ("F", 4.0), ("M", None)]
    expected = frame if build is ib.Table.from_arrow else frame.assign(island=["Dream", "Biscoe", np.nan, "Dream"])
    pd.testing.assert_frame_equal(table.to_pandas(), expected)
    pd.testing.assert_frame_equal(table.query("SELECT * FROM t").to_pandas(), expected)
    assert table.query("SELECT n, n FROM t WHERE n > 9").to_pandas().columns.tolist() == ["n", "n"]


def test_the_types_survive_a_file(frame, tmp_path):
    source = pa.table(frame).append_column("cost", [[*AMOUNTS, None]])
    ib.pack(source, tmp_path / "t.ibt")
    assert pa.table(ib.Table.open(tmp_path / "t.ibt")) == round_trip(source)


def test_a_zone_with_summer_time_has_moments_but_no_clocks(frame):
    table = ib.Table.from_arrow(frame)
    assert table.query("SELECT n FROM t WHERE at < '2024-07-01 00:00+02:00'")["n"] == [1]
    for condition in ("hour(at) = 1", "at < '2024-07-01'", "at + INTERVAL 1 DAY > at"):
        with pytest.raises(ValueError, match="time zone 'Europe/Oslo' are not supported"):
            table.query(f"SELECT n FROM t WHERE {condition}")


def test_polars(frame):
    polars = need("polars")
    source = polars.from_pandas(frame)
    assert polars.DataFrame(ib.Table.from_arrow(source)).equals(source)


def test_duckdb_runs_what_is_refused_with_the_line_that_is_given(tmp_path):
    (tmp_path / "in.csv").write_text("a,b\n1,2\n2,3\n")
    sql = "SELECT sum(t.a + u.b) FROM t JOIN t AS u ON t.b = u.a"
    with pytest.raises(ValueError, match="JOIN is not supported") as refusal:
        ib.check_sql(sql)
    first, last = str(refusal.value).split("Python: ")[1].split("; ")
    names = {"isobit": ib, "duckdb": duckdb, "FILE": tmp_path / "in.csv", "SQL": sql}
    exec(f"{first}; answer = {last}.fetchall()", names)
    assert names["answer"] == [(4,)]
    result = names["t"].query("SELECT a * 1.5 AS c FROM t")
    assert duckdb.from_arrow(result).sum("c").fetchall() == [(Decimal("4.5"),)]


def test_the_line_that_is_given_for_parquet_packs_it(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame.to_parquet("in.parquet")
    with pytest.raises(OSError, match="Parquet") as refusal:
        ib.pack("in.parquet", "out.ibt")
    exec(re.search(r"import isobit.*'out\.ibt'\)", str(refusal.value))[0], {})
    pd.testing.assert_frame_equal(ib.Table.open("out.ibt").to_pandas(), frame)


def test_memory_does_not_grow_with_the_stream(tmp_path):
    script = """if True:
        import isobit, numpy, os, pyarrow, re, sys
        batch = pyarrow.record_batch({"a": numpy.arange(2**20) % 50})
        for count in (16, 48):
            isobit.pack(pyarrow.RecordBatchReader.from_batches(batch.schema, [batch] * count), sys.argv[1])
            print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])"""
    two_cpus = sorted(os.sched_getaffinity(0))[:2]
    command = [sys.executable, "-c", script, tmp_path / "t.ibt"]
    small, large = map(
        int, subprocess.check_output(command, preexec_fn=lambda: os.sched_setaffinity(0, two_cpus)).split()
    )
    # The rows in between would take 290 MiB.
    assert large < small + (100 << 10)


def test_python_values_of_the_further_types():
    oslo = zoneinfo.ZoneInfo("Europe/Oslo")
    columns = {
        "cost": AMOUNTS,
        "local": MOMENTS,
        "zoned": [moment and moment.replace(tzinfo=oslo) for moment in MOMENTS],
        "flag": [True, None, False],
    }
    table = ib.Table.from_columns(columns)
    assert [column.type for column in table.columns] == ["decimal", "timestamp", "timestamp", "boolean"]
    assert repr({column.name: column.values for column in table.query("SELECT * FROM t").columns}) == repr(columns)
    nanoseconds = np.array(MOMENTS, "datetime64[ns]")
    assert ib.Table.from_columns({"at": nanoseconds}).query("SELECT * FROM t")["at"] == MOMENTS
    for values, message in [
        (nanoseconds + np.timedelta64(1, "ns"), "finer than a microsecond"),
        (pd.Series(nanoseconds + np.timedelta64(1, "ns")), "finer than a microsecond"),
        (np.array([5000], "timedelta64[ns]"), "type timedelta"),
        ([MOMENTS[0], columns["zoned"][0]], "both with and without a time zone"),
        ([Decimal("NaN")], "a decimal is finite"),
    ]:
        with pytest.raises(ValueError, match=message):
            ib.Table.from_columns({"x": values})
