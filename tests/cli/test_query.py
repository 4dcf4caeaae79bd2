import json
import os
import pty
import subprocess
from pathlib import Path

import pytest
from driver import BINARY, refused, succeed

STRIKES = """state,size,cost,speed,day,Pilot Note
Texas,Large,100,0.1,2024-01-05,=1+1
Ohio,Large,250,0.2,2024-02-29,
Texas,Small,0,,2024-03-01,"a, b"
Texas,Large,50,0.2,,it's
,Large,7,1e308,2023-12-31,@x
"""


@pytest.fixture(autouse=True)
def _strikes(_in_empty_folder, monkeypatch):
    monkeypatch.setenv("ISOBIT_DEVICE", "cpu")
    Path("strikes.csv").write_text(STRIKES)


def lines(sql, *options):
    return succeed("query", "strikes.csv", sql, *options).decode().splitlines()


def test_table_file_and_standard_input_agree_with_the_csv():
    sql = """SELECT state, count(*), sum(cost), avg(speed) FROM t
             WHERE size = 'Large' AND cost > 0 GROUP BY state ORDER BY state"""
    expected = b"state,count(*),sum(cost),avg(speed)\n,1,7,1e+308\nOhio,1,250,0.2\nTexas,2,150,0.15000000000000002\n"
    succeed("pack", "strikes.csv", "packed")
    assert succeed("query", "strikes.csv", sql) == expected
    assert succeed("query", "packed", sql, "--memory", "1K") == expected
    assert succeed("query", "-", sql, input=STRIKES.encode()) == expected


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("-- How many?\nselect COUNT(1) n from anything;", ["5"]),
        ("SELECT count(speed), min(day), max(STATE) FROM t", ["4,2023-12-31,Texas"]),
        ("SELECT count(*), sum(cost), min(state) FROM t WHERE cost > 1000", ["0,,"]),
        ("SELECT size, stddev(cost) FROM t WHERE state = 'Texas' GROUP BY size", ["Large,35.35533905932738", "Small,"]),
        ("SELECT state, count(*) FROM t WHERE 1 = 0 GROUP BY state", []),
        ("SELECT size AS s FROM t GROUP BY s ORDER BY sum(cost)", ["Small", "Large"]),
        ("SELECT cost FROM t WHERE day >= DATE '2024-02-29' -- leap day", ["250", "0"]),
        ("SELECT cost FROM t WHERE [Pilot Note] = 'it''s' OR `pilot note` IS NULL", ["250", "50"]),
        ("SELECT cost FROM t WHERE NOT state = 'Texas'", ["250"]),
        ("SELECT cost FROM t ORDER BY speed DESC LIMIT 3", ["7", "250", "50"]),
        ("SELECT DISTINCT count(*) > 1 FROM t GROUP BY state", ["false", "true"]),
        ("SELECT size, sum(cost) AS total FROM t GROUP BY size HAVING total > 0", ["Large,407"]),
        ("SELECT sum(cost * 0.07), median(cost), count(DISTINCT state) FROM t", ["28.49,50.0,2"]),
        ("SELECT sum(CASE WHEN cost < 9 THEN cost * 92233720368547758 END) FROM t", ["645636042579834306"]),
        ("SELECT round(2.675e0, 2), round(2.675, 2), round(-0.125e0, 2) FROM t LIMIT 1", ["2.67,2.68,-0.13"]),
        ("SELECT round(-2.5e0), round(25e0, -1), round(24.9e0, -1) FROM t LIMIT 1", ["-3.0,30.0,20.0"]),
        ("SELECT pow(cost, 2), exp(0), ln(1), log10(cost) FROM t LIMIT 1", ["10000.0,1.0,0.0,2.0"]),
        ("SELECT * FROM t WHERE cost = 0", ['Texas,Small,0,,2024-03-01,"a, b"']),
    ],
)
def test_statement(sql, rows):
    assert lines(sql)[1:] == rows


def test_a_query_of_csv_reads_only_the_columns_that_it_uses():
    Path("days.csv").write_text("day,n,N2\n01/02/2024,1,5\n03/04/2024,2,4\n")
    assert succeed("query", "days.csv", "SELECT N AS m FROM t WHERE n2 > 0 ORDER BY m DESC") == b"m\n2\n1\n"
    assert succeed("query", "days.csv", "SELECT count(*) FROM t") == b"count(*)\n2\n"
    assert "--date-order" in refused("query", "days.csv", "SELECT n FROM t ORDER BY day")
    assert "the columns are 'state', 'size'" in refused("query", "strikes.csv", "SELECT cost AS c FROM t WHERE c > 1")


def test_json():
    sql = 'SELECT "Pilot Note" AS note, day, cost, speed FROM t LIMIT 2'
    assert json.loads(succeed("query", "strikes.csv", sql, "--json")) == {
        "columns": [
            {"name": "note", "type": "text"},
            {"name": "day", "type": "date"},
            {"name": "cost", "type": "integer"},
            {"name": "speed", "type": "float"},
        ],
        "rows": [["=1+1", "2024-01-05", 100, 0.1], [None, "2024-02-29", 250, 0.2]],
    }


def test_timestamps_booleans_and_decimals():
    Path("log.csv").write_text(
        "at,ok,fee\n2024-03-01T00:30:00+02:00,TRUE,0.1\n2024-02-29T23:00:00.25+02:00,false,0.20\n"
    )
    sql = "SELECT min(at), max(month(at)), max(ok), sum(fee) FROM t WHERE at >= '2024-02-29 21:00Z'"
    text = succeed("query", "log.csv", sql, "--types", "fee=decimal", "--json")
    assert json.loads(text, parse_float=str)["rows"] == [["2024-02-29 23:00:00.25+02:00", 3, True, "0.30"]]

    Path("log.csv").write_text("at\n2024-03-01 00:30+02:00\n2024-02-29 23:00-01:00\n")
    assert (
        succeed("query", "log.csv", "SELECT min(at) AS m FROM t", "--types", "at=timestamp")
        == b'm\n"2024-02-29 22:30:00Z"\n'
    )
    assert "needs a date or a timestamp, not the text" in refused(
        "query", "log.csv", "SELECT year(at) FROM t", "--quiet"
    )
    Path("log.csv").write_text("at,fee\n2024-03-01 00:30Z,1e-19\n2024-02-29 23:00,1\n")
    assert "has no offset" in refused("query", "log.csv", "SELECT * FROM t", "--types", "at=timestamp")
    assert "18 digits" in refused("query", "log.csv", "SELECT * FROM t", "--types", "fee=decimal")


def test_a_column_without_values_suits_any_type():
    Path("long.csv").write_text("n,note\n" + "1,\n2,\n" * 40_000)
    sql = "SELECT coalesce(note, 'none') FROM t WHERE note = 'x' OR n > 0 ORDER BY n DESC LIMIT 1"
    assert succeed("query", "long.csv", sql).splitlines()[1:] == [b"none"]


def test_formulas_are_guarded_unless_asked():
    sql = 'SELECT "Pilot Note" AS "=n", cost FROM t WHERE cost IN (100, 7)'
    assert [line.replace('"', "") for line in lines(sql)] == ["'=n,cost", "'=1+1,100", "'@x,7"]
    assert [line.replace('"', "") for line in lines(sql, "--no-formula-guard")] == ["=n,cost", "=1+1,100", "@x,7"]


def test_a_terminal_gets_a_table_without_control_characters():
    Path("odd.csv").write_text("name,n\n\x1b[2Jé,1000\n,2\n", encoding="utf-8")
    reading, writing = pty.openpty()
    subprocess.run([BINARY, "query", "odd.csv", "SELECT * FROM t"], stdout=writing, check=True, timeout=60)
    shown = os.read(reading, 4096).decode()
    os.close(reading)
    os.close(writing)
    assert shown.splitlines() == ["name         n", "\\x1b[2Jé  1000", "NULL         2"]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("", "expected SELECT, but the query ends"),
        ("DELETE FROM t", "DELETE is not supported"),
        ("SELECT sum(DISTINCT cost) FROM t", "at character 12: DISTINCT in an aggregate other than count is not"),
        ("SELECT state FROM t JOIN u", "JOIN is not supported"),
        ("SELECT state FROM t, u", "JOIN is not supported"),
        ("SELECT state FROM t UNION SELECT size FROM t", "UNION is not supported"),
        ("SELECT sum(cost) OVER () FROM t", "OVER is not supported"),
        ("SELECT CASE WHEN cost THEN 1 END FROM t", "the integer column 'cost' is not a condition"),
        ("SELECT state FROM (SELECT state FROM t)", "subquery"),
        ("SELECT state FROM t WHERE cost IN (SELECT 1)", "subquery"),
        ("SELECT state || size FROM t", "the operator '||' is not supported; DuckDB can read the table"),
        ("SELECT coalesce(state, cost) FROM t", "mixes the text column 'state' with the integer column 'cost'"),
        ("SELECT day + speed FROM t", "needs numbers, not the date column 'day'"),
        ("SELECT sum(cost * 92233720368547758) FROM t", "overflow: 'cost * 92233720368547758' does not fit"),
        ("SELECT CAST(speed AS BIGINT) FROM t", "a float that does not fit in 64 bits"),
        ("SELECT max(size::DATE) FROM t", "such as 'Large', is not a date"),
        ("SELECT day + INTERVAL 8000 YEAR FROM t", "outside the years 0 to 9999"),
        ("SELECT DISTINCT state FROM t ORDER BY cost", "ORDER BY can only use what is selected"),
        ("SELECT u.cost FROM t", "'u' is not the table"),
        ("SELECT quantile_cont(cost, 1.5) FROM t", "from 0 to 1"),
        pytest.param("SELECT " + "cost + " * 300, "at most 256 operations", id="chain"),
        ("SELECT state FROM t WHERE lower(state) = 'x'", "the function 'lower' is not supported"),
        ("SELECT state FROM t WHERE sum(cost) > 1", "'sum' is not allowed in WHERE"),
        ("SELECT count(*) FROM t GROUP BY 1", "not allowed in GROUP BY"),
        ("SELECT state FROM t ORDER BY 2", "positions in the result go from 1 to 1"),
        ("SELECT state FROM t LIMIT -1", "expected a whole number"),
        ("SELECT Pilot Note FROM t", "goes in double quotes"),
        ("SELECT stat FROM t", "there is no column 'stat'; the columns are 'state', 'size'"),
        ('SELECT state FROM t WHERE size = "Large"', "Text goes in single quotes"),
        ("SELECT state, count(*) FROM t", "'state' must be in GROUP BY"),
        ("SELECT sum(state) FROM t", "needs numbers, not the text column 'state'"),
        ("SELECT state FROM t WHERE cost = '5'", "write a number without quotes"),
        ("SELECT state FROM t WHERE state = 5", "write text in single quotes"),
        ("SELECT state FROM t WHERE day < '2023-02-29'", "write a date as 'YYYY-MM-DD'"),
        ("SELECT state FROM t WHERE day < cost", "cannot be compared with the integer column 'cost'"),
        ("SELECT state FROM t WHERE cost < 12abc", "'12abc' is not a number"),
        ("SELECT state FROM t WHERE state = 'x", "never closed"),
        pytest.param("SELECT state FROM t WHERE " + "(" * 100_000, "nest at most 64 deep", id="brackets"),
        pytest.param("SELECT state FROM t WHERE " + "NOT " * 20_000, "nest at most 64 deep", id="negations"),
        pytest.param("SELECT state FROM t WHERE " + "cost = 1 OR " * 300, "at most 256 conditions", id="conditions"),
        pytest.param("SELECT " + "state, " * 300, "at most 256 items", id="items"),
    ],
)
def test_refused_by_name(sql, message):
    assert message in refused("query", "strikes.csv", sql)


def test_the_statement_is_checked_before_the_file_is_read():
    assert "JOIN" in refused("query", "absent.csv", "SELECT a FROM t JOIN u")


def test_limit_on_columns_of_a_scan():
    names = [f"c{k}" for k in range(65)]
    Path("wide.csv").write_text(",".join(names) + "\n" + ",".join("1" * 65) + "\n")
    sums = [f"sum({name})" for name in names]
    assert succeed("query", "wide.csv", f"SELECT {', '.join(sums[1:])} FROM t").endswith(b",1" * 63 + b"\n")
    assert "at most 64 columns" in refused("query", "wide.csv", f"SELECT {', '.join(sums)} FROM t")


def test_integer_overflow_is_an_error():
    Path("large.csv").write_text(f"x\n{2**62}\n{2**62}\n")
    assert "integer overflow" in refused("query", "large.csv", "SELECT sum(x) FROM t")


def test_wrong_usage():
    assert "512M" in refused("query", "strikes.csv", "SELECT * FROM t", "--memory", "lots", status=2)
    assert "not both" in refused("query", "strikes.csv", "SELECT * FROM t", "--csv", "--json", status=2)
