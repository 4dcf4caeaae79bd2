"""Reading CSV as people save it, through `stats` and `eval`."""

import gzip
import json
import os
import random
import resource
import subprocess
from decimal import Decimal, localcontext
from pathlib import Path

import numpy as np
import pytest
from capped import skip_under_a_sanitizer
from driver import BINARY, assert_same_bits, computed, printed, refused, run, succeed

CLEAN = "city,température,n\nOslo,1.5,10\nSão Paulo,-2.25,\nRome,1234.5,30\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
ROWS = [line.split(",") for line in CLEAN.splitlines()]


def write(content, name="a.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def read(content, *flags):
    """Each numeric column's sum and missing count, and the notes."""
    result = run("stats", write(content), "--json", *flags)
    assert result.returncode == 0, result.stderr.decode()
    columns = json.loads(result.stdout)["columns"]
    return {column["name"]: (column["sum"], column["missing"]) for column in columns}, result.stderr.decode()


def joined(delimiter, spell=str):
    return "".join(delimiter.join(map(spell, row)) + "\n" for row in ROWS)


# A name, the content, and what a note must say.
SAME_TABLE = [
    ("clean", CLEAN, None),
    ("crlf", CLEAN.replace("\n", "\r\n"), None),
    ("cr", CLEAN.replace("\n", "\r"), None),
    ("doubled cr", CLEAN.replace("\n", "\r\r\n"), None),
    ("no last line end", CLEAN.rstrip(), None),
    ("dos end mark", CLEAN + "\x1a", None),
    ("utf-8 mark", CLEAN.encode("utf-8-sig"), None),
    *[(name, CLEAN.encode(name), None) for name in ("utf-16", "utf-32")],
    ("utf-16-be mark", ("\ufeff" + CLEAN).encode("utf-16-be"), None),
    ("gzip", gzip.compress(CLEAN.encode("utf-16")), None),
    ("gzip members", gzip.compress(CLEAN.encode()[:30]) + gzip.compress(CLEAN.encode()[30:]) + bytes(9), None),
    ("tabs", joined("\t"), None),
    ("pipes", joined("|"), None),
    ("semicolons", joined(";"), None),
    ("decimal commas", SEMICOLONS, None),
    ("tabs and decimal commas", SEMICOLONS.replace(";", "\t"), None),
    ("quoted decimal commas", joined(",", lambda text: f'"{text.replace(".", ",")}"'), "decimal commas"),
    ("spaces", joined(" ", lambda text: f'"{text}"'.rjust(14) if " " in text else (text or "NA").rjust(14)), None),
    ("sep line", "sep=;\n" + SEMICOLONS, None),
    ("padding", joined(",", " {}\t ".format), None),
    ("all quoted", joined(",", '"{}"'.format), None),
    ("padded quotes", joined(",", ' "{}" '.format), None),
    ("line break in a field", CLEAN.replace("Oslo", '"Oslo,\n""Norway"""'), None),
    ("blank lines", "\n" + CLEAN.replace("\n", "\n \n"), None),
    ("bare delimiters below", CLEAN + ",,\n,,\n", None),
    ("bare delimiters within", CLEAN.replace("Rome", ",,\nRome"), "1 blank row on line 4"),
    ("delimiter ends each line", CLEAN.replace("\n", ",\n"), None),
    ("delimiter ends the header", CLEAN.replace("\n", ",\n", 1), None),
    ("delimiter ends the data", CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1), None),
    ("title", "Weather report\n" + CLEAN, "line 1 as a title"),
    ("title with a comma", "Weather, 2024\n\n" + SEMICOLONS, "line 1 as a title"),
    ("title as wide as the table", "Weather, Europe, all\n\n" + CLEAN, "line 1 as a title"),
    ("padded title", "Weather,,\n,,\n" + CLEAN, "'Weather'"),
    ("metadata", "Exported,2024-01-31\nBy,me\n" + CLEAN, "lines 1 to 2"),
    ("comments", "# a, b\n# c\n" + CLEAN, "lines 1 to 2"),
    ("groups above the names", "Place,Readings,\n" + CLEAN, "line 1 as a title"),
    ("exponents and signs", CLEAN.replace("1.5", "+15E-1").replace("-2", "\u22122"), None),
    ("thousands commas", CLEAN.replace("1234.5", '"1,234.5"'), "thousands"),
    ("thousands points", SEMICOLONS.replace("1234", "1.234"), "thousands"),
    ("thousands spaces", SEMICOLONS.replace("1234", "1\u00a0234"), "thousands"),
    *[(mark, CLEAN.replace(",\n", f",{mark}\n"), None) for mark in ("NA", "n/a", "NULL", "NaN", "None", "#N/A", "-")],
]


@pytest.mark.parametrize(("content", "note"), [pytest.param(*case[1:], id=case[0]) for case in SAME_TABLE])
def test_an_ordinary_file_reads_as_a_clean_one(content, note):
    columns, notes = read(content)
    assert columns == {"température": (1233.75, 0), "n": (40, 1)}
    assert note in notes if note else notes == ""


@pytest.mark.parametrize(
    ("content", "sums"),
    [
        ("1,2\n3,4\n", {"column1": 4, "column2": 6}),
        ("1.5,2\n", {"column1": 1.5, "column2": 2}),
        ("1,5;2\n3,5;4\n", {"column1": 5.0, "column2": 6}),
        ("1,5 2\n3,5 4\n", {"column1": 5.0, "column2": 6}),
        ("NA,2\n3,4\n", {"column1": 3, "column2": 6}),
        ("Oslo,1\nRome,2\n", {"column2": 3}),
        ("Title\n1 2\n3 4\n", {"column1": 4, "column2": 6}),
        ("# x y\n1 2\n3 4\n", {"x": 4, "y": 6}),
        ("body mass\n1\n2\n", {"body mass": 3}),
        ("Title\n\nx\n1\n2\n", {"x": 3}),
        ("#,x\n1,2\n", {"#": 1, "x": 2}),
        ("country,2019,2020\nPeru,1,2\nChad,3,4\n", {"2019": 4, "2020": 6}),
        (",0,1\n0,5,6\n1,7,8\n", {"column1": 1, "0": 12, "1": 14}),
        ("a,a,a_2,\n1,2,3,4\n", {"a": 1, "a_3": 2, "a_2": 3, "column4": 4}),
        ("a,b\n1.234,2\n", {"a": 1.234, "b": 2}),
        ("a;b\n1.234;2,5\n", {"a": 1234, "b": 2.5}),
        ("a;b\n1,234;2,5\n", {"a": 1.234, "b": 2.5}),
        ("host,n\n10.100.200.250,1\n", {"n": 1}),
        ("day,n\n01/02/2024,1\n", {"n": 1}),
        ("room\nRoom 12\nRoom 14\n", {}),
        ("a,b\n", {"a": 0, "b": 0}),
    ],
)
def test_layouts(content, sums):
    assert {name: total for name, (total, _) in read(content)[0].items()} == sums


@pytest.mark.parametrize(
    ("content", "cause", "flags", "sums"),
    [
        ('a,b\n"1,234",2\n', "line 2 holds '1,234'", ["--decimal", "."], {"a": 1234, "b": 2}),
        ("a;b\n1.234;2\n", "line 2 holds '1.234'", ["--decimal", "."], {"a": 1.234, "b": 2}),
        ("x\n1,5\n2,25\n", "decimal comma", ["--decimal", ","], {"x": 3.75}),
        ("x\n1\n2,5\n3\n", "line 3", ["--decimal", ","], {"x": 6.5}),
        ("Oslo,,\nRome,1,2\n", "line 1", ["--no-header"], {"column2": 1, "column3": 2}),
        ("id,5\n1,2\n3,4\n", "line 1", ["--header"], {"id": 4, "5": 6}),
        ("a,b;c\nd,e;f\n", "equally well", ["--delimiter", ";"], {}),
        ('a\tb\n"x\t1\ny\t2\n', "line 2 opens a quote", ["--no-quotes"], {"b": 3}),
        ('a,b\n"x"y,1\n', "line 2 has a quoted field", ["--no-quotes"], {"b": 1}),
        (b"a,b\n\xc3\xa9,1\n\xe9,2\n", "line 3 is not valid UTF-8", ["--encoding", "latin1"], {"b": 3}),
        (b"a,b\nx,1\n\x81,2\n", "line 3 is not valid UTF-8", ["--encoding", "cp437"], {"b": 3}),
    ],
)
def test_an_ambiguous_file_is_refused_with_the_flag_that_settles_it(content, cause, flags, sums):
    message = refused("stats", write(content))
    assert cause in message
    assert flags[0] in message
    assert {name: total for name, (total, _) in read(content, *flags)[0].items()} == sums


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("Москва", "cp1251"), ("Łódź", "cp1250"), ("€café", "cp1252"), ("東京", "sjis"), ("é", "utf-16be")],
)
@pytest.mark.parametrize("rows_above", [0, 600_000])
def test_an_encoding_is_never_guessed(word, encoding, rows_above):
    write(("city,n\n" + "x,1\n" * rows_above + f"{word},2\n").encode(encoding))
    message = refused("stats", "a.csv")
    assert f"line {1 if encoding == 'utf-16be' else rows_above + 2} " in message
    assert "--encoding" in message
    answer = succeed("query", "a.csv", "SELECT city FROM t WHERE n = 2", "--encoding", encoding, "--device", "cpu")
    assert answer.decode() == f"city\n{word}\n"


@pytest.mark.parametrize("marked", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_overrules_the_flag(marked):
    assert read(CLEAN.encode(marked), "--encoding", "cp1251") == read(CLEAN)


@pytest.mark.parametrize(
    ("content", "cause", "before", "flags", "after"),
    [
        ("a\n007\n12\n", "line 2 holds '007'", None, ["--types", "a=integer"], (19, 0)),
        ("a\n1\n" + "9" * 20, "64 bits", None, ["--types", "a=float"], (1e20, 0)),
        ("a\n1\n2\nlost\n", "line 4 holds 'lost'", None, ["--missing", "gone,lost"], (3, 1)),
        ("a,b\nNA,1\n", "only missing", (0, 1), ["--types", "a=text"], None),
        ("a\n1\n\n2\n", "line 3", (3, 0), ["--keep-blank-rows"], (3, 1)),
        ("a,b\nkg,m\n1,x\n3,y\n", "line 2", None, ["--units-row"], (4, 0)),
        ("k,a\n,-\nx,2\ny,4\n", "line 2", (6, 1), ["--units-row"], (6, 0)),
        ("a,\nx,y\n1,2\n", "title", None, ["--skip-lines", "0", "--units-row"], (1, 0)),
    ],
)
def test_a_surprise_gets_a_note_with_the_flag_that_undoes_it(content, cause, before, flags, after):
    columns, notes = read(content)
    assert columns.get("a") == before
    assert cause in notes
    assert flags[0] in notes
    assert read(content, *flags)[0].get("a") == after
    assert read(content, "--quiet") == (columns, "")


@pytest.mark.parametrize("value", ["$1.50", "15%", "3 kg", "(1.5)", "1.5-"])
def test_a_column_of_near_numbers_gets_a_note(value):
    columns, notes = read(f"a,b\n{value},1\n{value},2\n")
    assert list(columns) == ["b"]
    assert f"line 2 holds '{value}'" in notes


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b\n1,2\n3\n4,5\n", "line 3 has 1 field, but the header on line 1 has 2"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2 has 3 fields"),
        ("a,b,c\n1,2\n3,4\n", "line 2 has 2 fields"),
        ("a,b\n1\n2\n3\n", "line 2 has 1 field"),
        ("1,2\n3,4,5\n6,7,8\n", "line 2 has 3 fields"),
        ("a\tb\n1\t\t2\n3\t4\n", "line 2 has 3 fields"),
        ("a b\n1 2\n3\n4 5\n", "line 3 has 1 field"),
        ('Title\r\n\r\na,b\r\n"x\r\ny",1\r\n2,3,\r\nz,4\r\n', "line 6 has 3 fields"),
        pytest.param("a,b\n" + "1,2,\n" * 2000 + "1,2,3\n", "line 2002 holds '3' in field 3", id="late extra"),
        pytest.param("a,b\n" + "1,2\n" * 900000 + "3\n", "line 900002 has 1 field", id="late ragged row"),
        ("", "empty"),
        ("\n \n", "no table"),
        (b"a,b\n1,\0\n", "line 2 has a NUL byte"),
        (b"PK\3\4....", "spreadsheet"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-5], "truncated"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-8] + bytes(8), "damaged"),
        (CLEAN.encode("utf-16")[:-1], "not valid 'UTF-16LE'"),
        *[pytest.param(f"1{each}" * 16385 + "\n", "16384 columns", id=f"columns {each!r}") for each in ",;\t "],
        pytest.param("a,b\n1," + "x" * (2**20 + 1), "line 2 has a field over the limit of 1 MiB", id="field"),
        pytest.param(("x" * 2**20 + ",") * 17, "limit of 16 MiB for a row", id="row"),
    ],
)
def test_a_malformed_file_is_refused(content, cause):
    message = refused("stats", write(content))
    assert "a.csv: " in message
    assert cause in message
    assert len(message) < 400


def test_a_file_at_the_limits_is_read():
    assert len(read(",".join(["1"] * 16384))[0]) == 16384
    assert read("a,b\n1," + "x" * 2**20)[0] == {"a": (1, 0)}


@pytest.mark.parametrize(
    ("start", "repeated", "cause"),
    [(b"", b"x", "1 MiB"), (b"", b"1,", "columns"), (b'a,b\n1,"', b"x\n", "not closed"), (b"", b"\0", "NUL")],
)
def test_an_endless_stream_is_refused_early(start, repeated, cause):
    with subprocess.Popen([BINARY, "stats", "-"], stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as child:
        child.stdin.write(start)
        with pytest.raises(BrokenPipeError):
            child.stdin.writelines([repeated * (2**20 // len(repeated))] * 64)
        assert cause in child.stderr.read().decode()


def test_memory_does_not_grow_with_the_file():
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (64 << 20, 64 << 20))

    skip_under_a_sanitizer()
    rows = b"1.5,a remark of some length that nobody reads\n" * 100000
    content = gzip.compress(b"x,remark\n") + gzip.compress(rows) * 40
    options = {"input": content, "preexec_fn": limit_memory, "env": {**os.environ, "ISOBIT_TUNING": "threads=2"}}
    assert json.loads(succeed("stats", "-", "--json", **options))["columns"][0]["sum"] == 6e6


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        (["--delimiter", "ab"], 2, "one ASCII character"),
        (["--delimiter", '"'], 1, "cannot be"),
        (["--decimal", "x"], 2, "--decimal"),
        (["--skip-lines", "-1"], 2, "a count"),
        (["--header", "--no-header"], 2, "not both"),
        (["--types", "n=number"], 2, "NAME=TYPE"),
        (["--types", "m=text"], 1, "no column 'm'; the file has 'city'"),
        (["--types", "n=text,city=float"], 1, "line 2 holds 'Oslo'"),
        (["--encoding", "klingon"], 1, "unknown"),
    ],
)
def test_wrong_flags(flags, status, cause):
    assert cause in refused("stats", write(CLEAN), *flags, status=status)


def test_eval_takes_a_matrix_or_a_column():
    assert_same_bits(computed("a", "a=" + write("1 2\n3 4\n", "a.dat")), np.array([[1, 2], [3, 4]]))
    assert_same_bits(computed("a", "a=" + write("x;y\n1;2,5\n;4\n")), np.array([[1, 2.5], [np.nan, 4]]))
    assert_same_bits(computed("a", "a=a.csv:y"), np.array([2.5, 4]))
    assert printed("nansum(a)", "a=-:n", input=CLEAN.encode()) == "40.0"
    assert printed("sum(a)", "a=" + write(gzip.compress(b"t:0,u\n5,x\n"), "b.csv.gz") + ":t:0") == "5"
    assert printed("a.shape", "a=" + write("x,y\n")) == "(0, 2)"
    np.save("b", np.array([[1, 2], [3, 4]]))
    succeed("diff", "a.dat", "b.npy")


def test_eval_says_why_a_column_is_of_no_use():
    write(CLEAN)
    assert "column 'city' is text, because line 2 holds 'Oslo'" in refused("eval", "a", "a=a.csv")
    assert "no column 'x'" in refused("eval", "a", "a=a.csv:x")
    assert "b.csv: cannot open" in refused("eval", "a", "a=b.csv:x")
    assert "only once" in refused("eval", "a", "a=-", "b=-", input=b"1\n", status=2)


def test_numbers_are_rounded_once():
    assert computed("a", "a=" + write("0.00000000000001953\n")).view(np.uint64).item() == 0x3D15FD23A5A44B7A
    assert computed("a", "a=" + write(" 1.2 \n")).item() == 1.2
    write("1.00000005960464477539062500000001\n")
    for cast in ("float32(a)", "a.astype(float32)", "astype(a, 'float32')", "array(a, dtype=float32)"):
        assert computed(cast, "a=a.csv").view(np.uint32).item() == 0x3F800001
    assert computed("float32(a) - a", "a=a.csv").item() == 2**-24


def test_numbers_agree_with_python():
    draw = random.Random(2)
    texts = ["1e999", "-1e999", "1e-999", "2.4703282292062328e-324", ".5", "5.", "9007199254740993.0", "1e" + "9" * 30]
    for _ in range(4000):
        texts.append(f"{draw.uniform(-1, 1) * 10 ** draw.randrange(18):.{draw.randrange(1, 22)}f}")
        # Ties with at most 19 digits, and their neighbours.
        texts.append(f"{draw.randrange(2**52, 2**53)}.{draw.choice(['5', '500', '499', '501'])}")
        texts.append(repr(draw.gauss(0, 1)))
        # Halfway between two floats, and a hair to either side.
        low = draw.random() * 2.0 ** draw.randrange(-1070, 1020)
        with localcontext(prec=1200):
            middle = (Decimal(low) + Decimal(float(np.nextafter(low, np.inf)))) / 2
            texts.append(f"{middle * (1 + draw.choice([-1, 0, 1]) * Decimal('1e-800')):e}")
    expected = np.array([float(text) for text in texts])
    as_floats = ["--types", "column1=float"]
    assert_same_bits(computed("a[:, 0]", "a=" + write("\n".join(texts)), *as_floats), expected)
    write("\n".join(texts).replace(".", ","))
    assert_same_bits(computed("a[:, 0]", "a=a.csv", "--decimal", ",", *as_floats), expected)
