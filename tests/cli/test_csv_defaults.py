"""Files that invite a wrong result: with no flag, each gives the right one or is refused with a flag that does."""

import json
import random
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from driver import assert_same_bits, computed, printed, refused, run, succeed


def write(content):
    Path("a.csv").write_text(content, "utf-8")
    return "a.csv"


def sums(*flags):
    return {
        each["name"]: each["sum"] for each in json.loads(succeed_noting("stats", "a.csv", "--json", *flags))["columns"]
    }


def succeed_noting(*arguments):
    result = run(*arguments)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout.decode()


def query(sql, *flags):
    return json.loads(succeed_noting("query", "a.csv", sql, "--json", "--device", "cpu", *flags))["rows"]


def refused_query(sql):
    return refused("query", "a.csv", sql, "--device", "cpu", "--quiet")


def sums_on_advice():
    """Adds the first flag that each refusal names, until the file is read."""
    flags = []
    for _ in range(2):
        message = refused("stats", "a.csv", *flags)
        flags = shlex.split(re.search(r"--[a-z-]+( [\dN]\b)?", message)[0].replace("N", "1"))
        if run("stats", "a.csv", *flags).returncode == 0:
            break
    return sums(*flags)


@pytest.mark.parametrize(
    ("content", "total"),
    [
        *[
            (f"a,n\nx,10\ny,20\n{word},30\n", 30)
            for word in ("Total", "SUMME:", "Итого", "合计", "Total (EUR)", "All", "")
        ],
        *[(f"a,n\nx,3\ny,4\n{word},7\n", 7) for word in ("All regions", "Overall", "World", "Both sexes")],
        *[
            (f"m,n\nJan,10\nFeb,20\nMar,35\n{word},65\n", 65)
            for word in ("YTD", "Full year", "Full year 2024", "Year to date")
        ],
        ("a,n\nFY 23,10\nFY 24,20\nTotal,30\n", 30),
        ("a,n\nAll regions,30\nx,10\ny,20\n", 30),
        ("a,n\nDune: Part Two,10\ny,20\nSource: a survey,\n", 30),
        ("a,b,n\nx,p,10\ny,q,20\n,Total,30\n", 30),
        ("n,a\n10,x\n20,y\n30,Grand Total\n", 30),
        ("a,n\nx,10\nTotal,10\n", 10),
        ("a,n\nx,33\ny,33\nz,33\n\nTotal,100\n", 99),
        ("a,n\nx,10\ny,20\nTotal,75\n", 30),
        ("a,n\nx,5\ny,-5\nTotal,0\n", 0),
        ("a,n\nx,10\ny,20\nTotal,30\nSource: a survey\n", 30),
        ("a,n\nx,10\ny,20\nTotal,30\n,\nSource: a survey,\n", 30),
        ("a,n\nx,10\ny,20\nSource: the census, 2021\n", 30),
        ("a,n\nx,10\ny,20\nTotal,30\nAverage,15\n", 30),
        ("a,n\nx,10\ny,20\nMean,15\n", 30),
        ("a;n\nx;1.000,5\ny;20,25\nGesamt;1.020,75\n", 1020.75),
        ("day,n\n2024-01-01,10\n2024-01-02,20\nJumla,30\n", 30),
        ("day,n\n2024-01-01,10\n2024-01-02,20\nEnd of report,\n", 30),
        ("a,n\nx,120\ny,341\nz,75\nJumla,536\n", 536),
        ("m,n\n12,340\n25,118\n91,77\n128,535\n", 535),
        ("a,n\nTotal,30\nx,10\ny,20\n", 30),
        ("a,n\nNorway,536\nx,120\ny,341\nz,75\n", 536),
        pytest.param("a,n\n" + "x,3\n" * 400_000 + "Jumla,1200000\n", 1_200_000, id="long"),
        pytest.param("a,n\nTotal,1200000\n" + "x,3\n" * 400_000, 1_200_000, id="long, at the top"),
    ],
)
def test_totals_and_footnotes_are_not_counted(content, total):
    write(content)
    assert sums_on_advice()["n"] == total


@pytest.mark.parametrize(
    "rows",
    [
        "x,10\ny,20\nAll East,30\nz,1\nw,2\nv,7\n",
        "x,10\ny,20\nEast Total,30\nz,1\nw,2\nv,7\nu,1\n",
        "x,1\nTotal,30\nm,10\nf,20\nTotal,70\nm,30\nf,40\n",
    ],
)
def test_subtotals_are_refused_unless_kept(rows):
    assert "--keep-totals" in refused("stats", write("a,n\n" + rows))
    assert sums("--keep-totals")["n"] == sum(int(row.split(",")[1]) for row in rows.splitlines())


@pytest.mark.parametrize(
    ("content", "total"),
    [
        ("n\n1\n2\n3\n", 6),
        ("n\n120\n341\n75\n536\n", 1072),
        ("a,n\nx,10\ny,20\nz,30\n", 60),
        ("a,n\nw,10\nx,20\ny,30\nz,60\n", 120),
        ("a,m,n\nx,1,10\ny,2,20\nz,3,30\n", 60),
        ("a,n\nx,1\ny,2\n,3\n", 6),
        ("rank,firm,n\n1,Shell,50\n2,BP,40\n3,Total,30\n", 120),
        ("film,n\nAlien,10\nBrazil,20\nTotal Recall,260\n", 290),
        ("sex,n\nTotal,10\nTotal,20\nTotal,30\n", 60),
        ("a,n\nx,1\ny,2\nz,\n", 3),
        ("a,n\nx,10\ny,20\nAll Saints,31\n", 61),
        ("title,year,n\nAlien,1979,104\nHeat,1995,187\nDune: Part Three,,\n", 291),
        *[(f"a,n\nx,1\ny,2\n{words},\n", 3) for words in ("Re: Lunch", "#general", "*NSYNC")],
        ("a,n\nNote: one,1\nNote: two,2\n", 3),
    ],
)
def test_rows_that_only_resemble_totals_are_data(content, total):
    write(content)
    assert sums()["n"] == total


def test_random_tables_are_not_taken_for_totals():
    draw = random.Random(1)
    for _ in range(60):
        values = [[draw.randrange(10 ** draw.randint(1, 4)) for _ in range(2)] for _ in range(draw.randint(2, 12))]
        write("k,m,n\n" + "".join(f"x,{m},{n}\n" for m, n in values))
        assert sums()["n"] == sum(n for _, n in values)


def test_an_array_does_not_round_integers_unasked():
    write("k,t,x,u\na,1700000000123456789,0.5,9007199254740992\nb,,1,\nc,1700000000123456790,2,-4611686018427387904\n")
    assert "--types 't=float'" in refused("eval", "t", "t=a.csv:t")
    assert computed("t", "t=a.csv:t", "--types", "t=float")[0] == 1700000000123456789.0
    assert_same_bits(computed("u", "u=a.csv:u"), np.array([2.0**53, np.nan, -(2.0**62)]))
    assert query("SELECT min(t), max(t) FROM t") == [[1700000000123456789, 1700000000123456790]]
    assert "9007199254740993, which would lose" in refused("eval", "a", "a=" + write("id,x\n9007199254740993,0.5\n"))


@pytest.mark.parametrize(
    "values",
    [
        ["1234567890123456789", "1234567890123456788", "1.23457E+18"],
        ["89014103211118510721", "8.90141E+19"],
        ["+4915112345678", "+14155550123"],
        ["+49 151 123 456", "12"],
        ["8812e999", "12"],
        ["2310009E13", "12"],
        ["1e-400", "1.5"],
        ["-1e999", "0." + "0" * 400 + "1"],
        ["-$9.00", "$10.00"],
        ["15%", "(3)"],
    ],
    ids=lambda values: values[0],
)
def test_packing_keeps_what_numbers_would_lose(values):
    content = "k,v\n" + "".join(f"x,{value}\n" for value in values)
    succeed("pack", write(content), "a.ibt", "--quiet")
    assert succeed("unpack", "a.ibt", "-").decode() == content
    assert "--types 'v=" in refused("eval", "v", "v=a.csv:v", "--quiet")


@pytest.mark.parametrize(
    ("values", "total", "flags"),
    [
        (["1.0D+03", "2.5d-1", "1D+1"], 1010.25, []),
        (["+12345678", "-12345677", "+12"], 13, []),
        (["1989000000000000000000000000000", "0.5", "0e-999"], 1.989e30, []),
        (["-$9.00", "$10.50", "$-1", "($2.25)", "$ (1,000.00)"], -1001.75, ["--types", "v=float"]),
        (["1.234,5 €", "2,25 €-", "15%"], 1247.25, ["--types", "v=float"]),
    ],
)
def test_spellings_of_numbers(values, total, flags):
    write("k|v\n" + "".join(f"x|{value}\n" for value in values))
    assert sums(*flags) == {"v": total}


@pytest.mark.parametrize("first", ["nan", "NA", "null", "None", '""'])
def test_a_missing_first_value_is_not_a_header(first):
    assert_same_bits(computed("a[:, 0]", "a=" + write(f"{first}\n1.5\n2.5\n")), np.array([np.nan, 1.5, 2.5]))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("nan,nan\n1,2\n", {"column1": 1, "column2": 2}),
        ("Na\n1.5\n", {"Na": 1.5}),
        ("NA,EU\n1,2\n", {"NA": 1, "EU": 2}),
        (",city\n0,Oslo\n1,Rome\n", {"column1": 1}),
        (",0\n0,1.5\n1,2.5\n", {"column1": 1, "0": 4}),
        ("25%,50%\n1,2\n", {"25%": 1, "50%": 2}),
        ("0,1\n1,0\n1,1\n", {"column1": 2, "column2": 2}),
        ("0,1,2\n3,4,5\n6,7,8\n9,10,11\n", {"column1": 18, "column2": 22, "column3": 26}),
        ("0,1\n2,3\n", {"column1": 2, "column2": 4}),
        ("0,1,2,3\n4,5,6,7\n", {"column1": 4, "column2": 6, "column3": 8, "column4": 10}),
        ("1,2\n3.5,4.5\n", {"column1": 4.5, "column2": 6.5}),
        ('a,b\n0.125,"0,5"\n12.500,"1,5"\n', {"a": 12.625, "b": 2}),
        ('"amount","ref"\n"-12,25",""\n"+56,00","12345678.5"\n"-7,50",""\n', {"amount": 36.25, "ref": 12345678.5}),
    ],
)
def test_what_the_file_settles(content, expected):
    write(content)
    assert sums() == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("0,1\n0.5,1.5\n2.5,3.5\n", {"0": 3, "1": 5}),
        ("0,1\n57,61\n83,92\n44,75\n", {"0": 184, "1": 228}),
        ("0,1,2\n3,61,5\n", {"0": 3, "1": 61, "2": 5}),
        ("0\n0.5\n2.5\n", {"0": 3}),
        ("0,1\nOslo,1\nRome,2\n", {"1": 3}),
        ("0,1,2,3\n7,3,9,1\n", {"0": 7, "1": 3, "2": 9, "3": 1}),
        ("400,410,420\n0.5,0.5,0.5\n1.5,2.5,3.5\n", {"400": 2, "410": 3, "420": 4}),
        ("a,b\nkg,m\n1,2\n3,4\n", {"a": 4, "b": 6}),
        ("city,t\n,°C\nOslo,2\nRome,4\n", {"t": 6}),
        ("k,a,b\n,-,-\nx,1,2\ny,3,4\n", {"a": 4, "b": 6}),
        ("2019,2020\n1,2\n", {"2019": 1, "2020": 2}),
        ("land,2020\nPeru,1\nChad,2\n", {"2020": 3}),
        ("region,NA\nx,1\ny,2\n", {"NA": 3}),
        ('"a","b"\n"1",10,20\n"2",30,40\n', {"column1": 3, "a": 40, "b": 60}),
        ('"a" "b"\n"r1" "x" 20\n"r2" "y" 40\n', {"b": 60}),
        ('a,n\n"say \\"hi\\"",1\nx,2\n', {"n": 3}),
        ('a,n\n"5\\"",1\nx,2\n', {"n": 3}),
        ('a,n\nx,2\nx,0\n"a\\",b",1\n', {"n": 3}),
    ],
)
def test_the_advice_works(content, expected):
    write(content)
    assert sums_on_advice() == expected


@pytest.mark.parametrize("content", ['a,b\n1.234,"0,5"\n12.500,"1,5"\n', "a\tb\n1.234\t1.000.000\n12.500\t5\n"])
def test_a_point_is_in_doubt_beside_numbers_with_another_mark(content):
    assert "--decimal" in refused("stats", write(content), "--quiet")
    assert sums("--decimal", ",")["a"] == 13734


def pack_as_text(values):
    """Leaves a table where the queries look for their CSV."""
    rows = "k,v\n" + "".join(f"x,{value}\n" for value in values)
    Path("a.csv").write_bytes(succeed("pack", "-", "-", "--types", "v=text", "--quiet", input=rows.encode()))


@pytest.mark.parametrize(
    ("values", "use"),
    [
        (["-$9.00", "$10.00"], "SELECT max(v{}) FROM t"),
        (["$9", "$10"], "SELECT v FROM t ORDER BY 1{} DESC"),
        (["$1", "$5"], "SELECT v FROM t WHERE v{} > '$10'"),
        (["3 kg", "500 g"], "SELECT min(v{}) FROM t"),
        (["9kg", "10kg"], "SELECT max(v{}) FROM t"),
        (["USD 9", "USD 10"], "SELECT max(v{}) FROM t"),
        *[
            (values, use)
            for values in (
                ["2024-10-27 02:30:00+02:00", "2024-10-27 02:15:00+01:00"],
                ["2024-10-27T02:30:00.5Z", "2024-10-27T02:15:00.5-0100"],
                ["2024-01-01 11:00", "2024-01-01T10:00"],
                ["2024-01-01 9:30", "2024-01-01 10:00"],
                ["12/2023", "01/2024"],
                ["12/23", "01/24"],
                ["Q4 2023", "Q1 2024"],
                ["Jan 2024", "Feb 2024"],
                ["5 Jan", "1 Feb"],
                ["April", "May", "June"],
                ["JAN", "Sept.", "dec", "unknown"],
                ["Monday", "Fri"],
                ["1/2", "3/16"],
                ["3/4", "1 1/2"],
                ["9+", "10+"],
                ["5-9", "10-14"],
                ["<5", "7"],
            )
            for use in ("SELECT max(v{}) FROM t", "SELECT v FROM t WHERE v{} < 'z'")
        ],
        (["9:30", "10:00"], "SELECT max(v{}) FROM t"),
        (["1", "2", "lost"], "SELECT max(v{}) FROM t"),
        (["1/2/24", "12/31/23"], "SELECT v FROM t ORDER BY v{}"),
        (["31.01.2024 10:00", "01.02.2024 09:00"], "SELECT v FROM t WHERE v{} BETWEEN '2024-01-01' AND '2025'"),
        (["2023-01-01", "2024-02-01", "unknown"], "SELECT v FROM t WHERE '2024-01-01' <= v{}"),
    ],
)
def test_text_that_stands_for_quantities_is_not_ordered_by_its_bytes(values, use):
    pack_as_text(values)
    assert "COLLATE BINARY" in refused_query(use.format(""))
    assert all(value in values for (value,) in query(use.format(" COLLATE BINARY")))
    assert query(f"SELECT count(v) FROM t WHERE v = '{values[0]}'") == [[1]]


@pytest.mark.parametrize(
    "values",
    [
        ["007", "10", "9"],
        ["9A", "10A", "Room 9"],
        ["09:30", "10:00"],
        ["2024-01-31T06:00", "2024-02-01T05:00"],
        ["Oslo", "Rome", "10"],
        ["2024-01-31 06:00:00+02:00", "2024-01-31 06:00:01+02:00"],
        ["2024-01-31 06:00+01:00", "2024-07-31 06:00+02:00"],
        ["01/2024", "02/2024"],
        ["3/5", "4/5"],
        ["1", "2", "3+"],
        ["April", "May", "Olga"],
        ["Sun", "Rain"],
        ["MAR-001", "DEC-002"],
        ["12-345", "99-001", "45-678"],
        ["$1.50", "$2.50"],
    ],
)
def test_other_text_is_ordered(values):
    pack_as_text(values)
    assert query("SELECT v FROM t ORDER BY v") == [[value] for value in sorted(values)]
    assert query("SELECT max(v) FROM t") == [[max(values)]]


def test_a_date_compares_only_with_dates():
    write("d,day,n\nsoon,2024-02-01,1\nlater,2023-02-01,2\n")
    for test in (
        "d >= DATE '2024-01-01'",
        "d IN (DATE '2024-01-01')",
        "DATE '2024-01-01' = d",
        "n < DATE '2024-01-01'",
    ):
        assert "cannot be compared with the date" in refused_query(f"SELECT n FROM t WHERE {test}")
    assert "not a date" in refused_query("SELECT n FROM t WHERE d > DATE '2024-02-30'")
    assert query("SELECT n FROM t WHERE day >= DATE '2024-01-01' AND DATE '2024-01-02' > '2024-01-01'") == [[1]]


@pytest.mark.parametrize("offset", ["", "Z", "+02:00"])
def test_timestamps_compare_with_dates_on_their_own_clocks(offset):
    write(f"ts,n\n2024-01-01 01:00:00{offset},1\n2023-12-31 23:00:00{offset},2\n")
    assert query("SELECT n FROM t WHERE ts >= DATE '2024-01-01'") == [[1]]
    assert query("SELECT n FROM t WHERE ts >= '2024-01-01'") == [[1]]


def test_the_formula_guard_says_what_it_changed():
    arguments = ["query", write("who,n\n@ann,1\n=1+1,-2\nbob,3\n"), "SELECT * FROM t", "--device", "cpu"]
    result = run(*arguments)
    assert result.stdout == b"who,n\n'@ann,1\n'=1+1,-2\nbob,3\n"
    assert re.search(r"2 cells .* '@ann'; --no-formula-guard", result.stderr.decode())
    result = run(*arguments, "--no-formula-guard")
    assert (result.stdout, result.stderr) == (Path("a.csv").read_bytes(), b"")


def test_a_table_serves_wherever_csv_does():
    write("city,wind,n,id\nOslo,1.5,1,9007199254740993\nRome,,2,\nBern,0.1,4,1\n")
    succeed("pack", "a.csv", "t.ibt")
    table = Path("t.ibt").read_bytes()
    assert succeed("stats", "t.ibt") == succeed("stats", "-", input=table) == succeed("stats", "a.csv")
    for name in ("wind", "n"):
        succeed("diff", f"t.ibt:{name}", f"a.csv:{name}")
    assert printed("nansum(a * b)", "a=t.ibt:wind", "b=t.ibt:N") == "1.9"
    assert printed("sum(a)", "a=-:n", input=table) == "7"
    assert "'city' is text" in refused("eval", "a", "a=t.ibt")
    assert "would lose digits" in refused("eval", "a", "a=t.ibt:id")
    assert computed("a", "a=t.ibt:id", "--types", "id=float")[0] == 2.0**53
    assert "isobit pack" in refused("stats", "t.ibt", "--missing", "4")
    succeed("pack", write("a,b\n" + "1,2\n3,4\n" * 600_000), "t.ibt")
    succeed("diff", "t.ibt", "a.csv")
