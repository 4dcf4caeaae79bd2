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
        ("SELECT DISTINCT state FROM t", "at character 8: DISTINCT is not supported"),
        ("SELECT count(DISTINCT state) FROM t", "DISTINCT is not supported"),
        ("SELECT state FROM t GROUP BY state HAVING count(*) > 1", "HAVING is not supported"),
        ("SELECT state FROM t JOIN u", "JOIN is not supported"),
        ("SELECT state FROM t, u", "JOIN is not supported"),
        ("SELECT state FROM t UNION SELECT size FROM t", "UNION is not supported"),
        ("SELECT state FROM t WHERE state NOT LIKE 'T%'", "LIKE is not supported"),
        ("SELECT state FROM t LIMIT 1 OFFSET 1", "OFFSET is not supported"),
        ("SELECT sum(cost) OVER () FROM t", "OVER is not supported"),
        ("SELECT CASE WHEN cost THEN 1 END FROM t", "CASE is not supported"),
        ("SELECT state FROM (SELECT state FROM t)", "subquery"),
        ("SELECT state FROM t WHERE cost IN (SELECT 1)", "subquery"),
        ("SELECT sum(cost * 2) FROM t", "operators such as '*' are not supported"),
        ("SELECT median(cost) FROM t", "the function 'median' is not supported"),
        ("SELECT state FROM t WHERE lower(state) = 'x'", "the function 'lower' is not supported"),
        ("SELECT state FROM t WHERE sum(cost) > 1", "'sum' is not allowed in WHERE"),
        ("SELECT count(*) FROM t GROUP BY 1", "not allowed in GROUP BY"),
        ("SELECT state FROM t ORDER BY 2", "positions in the result go from 1 to 1"),
        ("SELECT state FROM t LIMIT -1", "expected a whole number"),
        ("SELECT Pilot Note FROM t", "goes in double quotes"),
        ("SELECT stat FROM t", "there is no column 'stat'; the columns are 'state', 'size'"),
        ('SELECT state FROM t WHERE size = "Large"', "Text goes in single quotes"),
        ("SELECT state, count(*) FROM t", "'state' must be in GROUP BY"),
        ("SELECT sum(state) FROM t", "'state' is a text column"),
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
    assert "HAVING" in refused("query", "absent.csv", "SELECT a FROM t HAVING a")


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
