"""Seeded random expressions against DuckDB, whose inexact aggregates are replaced by exact fractions.

ISOBIT_SQL_QUERIES sets how many queries each device gets.
"""

import datetime
import importlib
import math
import operator
import os
import random
import shutil
import sys
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import isobit as ib
import pytest
from support import device_names, need

duckdb = need("duckdb")
need("pyarrow")

WORDS = ["", "Oslo", "oslo", "Zürich", "a_b", "100%", "it's", "Rome", "Romeo"]
DATES = ["2023-12-31", "2024-02-29", "1969-07-20", "2024-06-15"]
UNITS = ["year", "quarter", "month", "week", "day"]
CLOCK_UNITS = [*UNITS, "hour", "minute", "second"]

# In braces stands the type of an operand, or a list of CHOICES.
FORMS = {
    "integer": [
        *["({integer} + {integer})", "({integer} - {integer})", "({integer} * n)", "(- {integer})", "abs({integer})"],
        *["({integer} // nullif({integer}, 0))", "({integer} % nullif({integer}, 0))", "CAST({decimal} AS BIGINT)"],
        *["date_part('{part}', {date})", "extract({clock} FROM {timestamp})", "({date} - {date})", "{boolean}::BIGINT"],
        *["date_diff('{unit}', {date}, {date})", "date_diff('{clock}', {timestamp}, {timestamp})", "x::BIGINT"],
        "round({integer}, -1)",
    ],
    "decimal": [
        *["({decimal} + {decimal})", "({decimal} - n)", "(rate * {decimal})", "abs({decimal})", "floor({decimal})"],
        *["ceil({decimal})", "round({decimal}, 1)", "round({decimal})", "CAST({decimal} AS DECIMAL(18, 3))"],
    ],
    "float": [
        *["({float} + {float})", "({float} - {integer})", "({float} * {float})", "({float} / nullif({float}, 0))"],
        *["({integer} / nullif(n, 0))", "(price * {float})", "sqrt(abs({float}))", "round({float}, 2)"],
        *["floor({float})", "ceil({float})", "round({float})", "(- {float})", "CAST({integer} AS DOUBLE)"],
    ],
    "date": [
        *["({date} + INTERVAL (n) {unit})::DATE", "({date} - INTERVAL '13 months')::DATE", "{timestamp}::DATE"],
        *["date_trunc('{unit}', {date})::DATE", "({date} + 45)"],
    ],
    "timestamp": [
        *["({timestamp} + INTERVAL (n) {clock})", "date_trunc('{clock}', {timestamp})", "{date}::TIMESTAMP"],
        "({date} - INTERVAL 90 MINUTE)",
    ],
    "text": [],
    "boolean": [
        *["({integer} {sign} {integer})", "({decimal} {sign} {decimal})", "({float} {sign} {float})"],
        *["({decimal} {sign} {integer})", "({text} {sign} {text})", "({date} {sign} {timestamp})"],
        *["({boolean} AND {boolean})", "({boolean} OR {boolean})", "(NOT {boolean})", "({any} IS {not} NULL)"],
        *["({integer} {not} BETWEEN {integer} AND {integer})", "({integer} {not} IN (1, 2, -3, {integer}))"],
        *["({text} {not} LIKE {pattern})", "({text} ILIKE {pattern})", "({text} IN ('Oslo', {text}, NULL))"],
        "({text} LIKE '%!%' ESCAPE '!')",
    ],
}
FOR_EVERY_TYPE = [
    "CASE WHEN {boolean} THEN {same} WHEN {boolean} THEN {same} ELSE {same} END",
    "CASE {integer} WHEN 1 THEN {same} WHEN n THEN {same} END",
    "coalesce({same}, {same})",
    "nullif({same}, {same})",
]
LEAVES = {
    "integer": ["n", "t.n", "count", "count", "0::BIGINT", "7::BIGINT", "(-3)::BIGINT"],
    "decimal": ["price", "price", "rate", "2.50", "-0.125"],
    "float": ["x", "x", "size", "1e-1", "-2.5e0"],
    "date": ["day", "day", "day", *(f"DATE '{day}'" for day in DATES)],
    "timestamp": ["moment", "moment", "TIMESTAMP '2024-01-31 23:59:59.5'"],
    "text": ["word", "word", "code", "'Oslo'", "'Q'"],
    "boolean": ["flag", "flag", "(n > 0)", "(price < 50)", "true"],
}
CHOICES = {
    "unit": UNITS,
    "clock": CLOCK_UNITS,
    "part": [*UNITS, "dow", "isodow", "doy"],
    "sign": ["=", "<>", "<", "<=", ">", ">="],
    "not": ["", "NOT"],
    "pattern": ["'%o'", "'R%'", "'_s%'", "'Z_rich'", "'%'", "'%o%o%'", "'k_'"],
}


def sample(rows):
    draw = random.Random(rows)
    makers = {
        "n": lambda: draw.randint(-6, 9),
        "count": lambda: int(draw.expovariate(0.001)),
        "price": lambda: Decimal(draw.randint(-2000, 20000)).scaleb(-2),
        "rate": lambda: Decimal(draw.randint(-15, 15)).scaleb(-1),
        "x": lambda: draw.randint(-400, 400) / 8,
        "size": lambda: draw.gauss(0, 1) * 10.0 ** draw.randint(-9, 9),
        "day": lambda: datetime.date.fromisoformat(draw.choice(DATES)) + datetime.timedelta(draw.randint(-70, 70)),
        "moment": lambda: datetime.datetime(2024, 1, 31) + datetime.timedelta(seconds=draw.gauss(0, 1) ** 5 * 1e6),
        "word": lambda: draw.choice(WORDS),
        "code": lambda: f"k{chr(draw.randint(97, 122))}{draw.choice(WORDS)}",
        "flag": lambda: draw.random() < 0.6,
    }
    columns = {name: [None if draw.random() < 0.1 else make() for _ in range(rows)] for name, make in makers.items()}
    return columns | {"id": range(rows)}


def exact_deviation(values):
    if len(values) < 2:
        return None
    scaled = (sum(x * x for x in values) - sum(values) ** 2 / len(values)) / (len(values) - 1) * 4**300
    root = math.isqrt(math.floor(scaled))
    return Fraction(2 * root + (root * root != scaled), 2**301)


def exact_quantile(values, share):
    below, rest = divmod((len(values) - 1) * Fraction(share), 1)
    return values[below] + (rest and rest * (values[below + 1] - values[below]))


EXACT = {
    "sum({})": sum,
    "avg({})": lambda values: sum(values) / len(values),
    "stddev({})": exact_deviation,
    "median({})": lambda values: exact_quantile(values, "0.5"),
    "quantile_cont({}, 0.37)": lambda values: exact_quantile(values, "0.37"),
}


class RandomQuery:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.choose = self.random.choice
        self.finishers = {}
        self.sql, self.theirs = self.choose([self.rows, self.distinct, self.groups, self.groups, self.groups])()

    def expression(self, kind="any", depth=3):
        kind = self.choose(list(FORMS)) if kind == "any" else kind
        if kind in CHOICES or depth == 0 or self.random.random() < 0.25:
            return self.choose((CHOICES | LEAVES)[kind])
        form = self.choose(FORMS[kind] if FORMS[kind] and self.random.random() < 0.8 else FOR_EVERY_TYPE)
        head, *pieces = form.replace("{same}", f"{{{kind}}}").split("{")
        holes = (piece.split("}") for piece in pieces)
        return head + "".join(self.expression(hole, depth - 1) + rest for hole, rest in holes)

    def source(self):
        return self.choose(["FROM t", *[f"FROM t WHERE {self.expression('boolean')}"] * 3])

    def ending(self, terms):
        directions = ["ASC NULLS FIRST", "ASC NULLS LAST", "DESC NULLS FIRST", "DESC NULLS LAST"]
        order = ", ".join(f"{term} {self.choose(directions)}" for term in terms)
        return f"ORDER BY {order} " + self.choose(["", "LIMIT 4", "LIMIT 30 OFFSET 3"])

    def rows(self):
        items = ", ".join(self.expression() for _ in range(3))
        return [f"SELECT {items} {self.source()} {self.ending([1, 'id'])}"] * 2

    def distinct(self):
        return [f"SELECT DISTINCT {self.expression()}, {self.expression()} {self.source()} {self.ending([2, 1])}"] * 2

    def aggregate(self, position):
        if self.random.random() < 0.5:
            plain = ["count({})", "count(DISTINCT {})", "min({})", "max({})", "quantile_disc({}, 0.25)"]
            return [self.choose(plain).format(self.expression())] * 2
        form = self.choose(list(EXACT))
        kind = self.choose(["integer", "float"] + ["decimal"] * (form != "stddev({})"))
        operand = self.expression(kind)
        if form == "sum({})" and kind != "float":
            return [f"sum({operand}) FILTER (WHERE {self.expression('boolean', 1)})"] * 2
        self.finishers[position] = EXACT[form]
        return form.format(operand), f"list({operand})"

    def groups(self):
        keys = [f"{self.expression(depth=2)} AS k{k}" for k in range(self.choose([0, 1, 1, 2]))]
        aggregates = [self.aggregate(len(keys) + k) for k in range(3)]
        rest = self.source()
        if keys:
            positions = range(1, len(keys) + 1)
            rest += f" GROUP BY {', '.join(map(str, positions))}"
            rest += self.choose(["", " HAVING count(*) > 2", " HAVING max(n) - min(n) > 3 OR sum(price) * 2 < 90"])
            rest += " " + self.ending(["count(x) % 3", *positions])
        return [f"SELECT {', '.join(keys + [pair[side] for pair in aggregates])} {rest}" for side in (0, 1)]

    def answer(self, database):
        rows = [list(row) for row in database.execute(self.theirs).fetchall()]
        for row in rows:
            for position, finish in self.finishers.items():
                values = sorted(Fraction(value) for value in row[position] or [] if value is not None)
                exact = finish(values) if values else None
                row[position] = None if exact is None else float(exact)
        return list(map(tuple, rows))


def query_count(device):
    """Any device but the CPU compiles a kernel for each query."""
    return int(os.environ.get("ISOBIT_SQL_QUERIES", 400 if device == "cpu" else 2))


@pytest.mark.parametrize("device", device_names())
def test_random_queries_agree_with_duckdb(device):
    table = ib.Table.from_columns(sample(700), device=device)
    database = duckdb.connect(config={"threads": 1})
    database.register("rows", table)
    database.execute(
        "CREATE TABLE t AS SELECT * REPLACE (price::DECIMAL(9, 2) AS price, rate::DECIMAL(2, 1) AS rate) FROM rows"
    )
    unanswered = 0
    for seed in range(query_count(device)):
        query = RandomQuery(f"{os.environ.get('ISOBIT_SQL_SEED', '')} {device} {seed}")
        try:
            expected = query.answer(database)
        except duckdb.OutOfRangeException:
            # DuckDB's decimals overflow at their declared precision.
            unanswered += 1
            continue
        assert list(table.query(query.sql)) == expected, query.sql
    assert unanswered <= query_count(device) // 20


def test_tpch_1_and_6_agree_with_duckdb(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{Path(sys.executable).parent}")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "bench/table")
    if not shutil.which("tpchgen-cli"):
        pytest.skip("needs tpchgen-cli")
    queries = importlib.import_module("queries")
    database = duckdb.connect()
    database.read_parquet(str(queries.generate("parquet", 0.01, tmp_path))).create("t")
    table = ib.Table.from_arrow(database.table("t"))
    for sql in (queries.TPCH_1, queries.TPCH_6):
        rows = list(table.query(sql))
        assert rows[0][-1] > 0
        queries.check(sql, rows, database.execute(sql).fetchall())


def truncated_quotient(a, b):
    return None if b == 0 else math.trunc(Fraction(a, b))


OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": truncated_quotient,
    "%": lambda a, b: None if b == 0 else a - b * truncated_quotient(a, b),
}


def integer_expression(draw, columns, depth):
    """Its text and its values, or None for those if any step overflows."""
    if depth == 0:
        name = draw.choice(list(columns))
        return name, columns[name]
    sign = draw.choice(list(OPERATORS))
    (left, a), (right, b) = (integer_expression(draw, columns, draw.randrange(depth)) for _ in range(2))
    values = a and b and [None if None in pair else OPERATORS[sign](*pair) for pair in zip(a, b, strict=True)]
    fits = values and all(-(2**63) <= (value or 0) < 2**63 for value in values)
    return f"({left} {sign} {right})", values if fits else None


@pytest.mark.parametrize("device", device_names())
def test_integers_are_exact_or_overflow(device):
    edges = [None, 0, 1, -1, 2, 2**31, -(2**32), 3037000500, 2**62, -(2**62), 2**63 - 1, -(2**63)]
    for seed in range(query_count(device)):
        draw = random.Random(seed)
        columns = {name: draw.choices(edges[: draw.randint(4, len(edges))], k=3) for name in "abc"}
        text, values = integer_expression(draw, columns, 3)
        table = ib.Table.from_columns(columns, device=device)
        sql = f"SELECT min({text}), max({text}), avg({text}) FROM t"
        if values is None:
            with pytest.raises(ValueError, match="overflow"):
                table.query(sql)
        elif present := [value for value in values if value is not None]:
            assert list(table.query(sql)) == [(min(present), max(present), sum(present) / len(present))], sql


def test_sums_of_extreme_floats_have_room_for_every_term():
    """A sum is as wide as the bounds of its expression, which the rows on the host do not depend on."""
    columns = sample(12)
    for seed in range(query_count("cpu")):
        query = RandomQuery(seed)
        for name in ("x", "size"):
            exponent = query.choose([-1074, -1022, -540, -53, -1, 0, 1, 52, 511, 1023])
            columns[name] = [math.ldexp(query.choose([0, 1, -1, 1 + 2**-52, 2 - 2**-52]), exponent) for _ in range(12)]
        table = ib.Table.from_columns(columns | {"x": [value % 1e9 for value in columns["x"]]} if seed % 2 else columns)
        term = query.expression("float")
        # That cast would overflow.
        if "x::BIGINT" in term:
            continue
        values = [value for (value,) in table.query(f"SELECT {term} FROM t") if value is not None]
        if values and all(map(math.isfinite, values)):
            expected = float(sum(map(Fraction, values)) / len(values))
            assert list(table.query(f"SELECT avg({term}) FROM t")) == [(expected,)], term


@pytest.mark.parametrize("key", ["x", "x * 2 - n", "n", "id", "price", "moment", "sparse", "odd"])
def test_a_limit_on_a_long_table_keeps_the_first_rows(key, long_table):
    for where in ("", "WHERE n <> 3", "WHERE id % 5000 = 1"):
        for direction in ("ASC NULLS FIRST", "ASC NULLS LAST", "DESC NULLS FIRST", "DESC NULLS LAST"):
            sql = f"SELECT id, word FROM t {where} ORDER BY {key} {direction}, n DESC NULLS LAST, id LIMIT 7 OFFSET 2"
            table, database = long_table
            assert list(table.query(sql)) == database.execute(sql).fetchall(), sql


@pytest.fixture(scope="module")
def long_table():
    database = duckdb.connect(config={"threads": 1})
    database.execute(
        """CREATE TABLE t AS SELECT id, nullif(hash(id) % 9, 0)::BIGINT AS n,
           nullif(hash(id, 1) % 99991, 5) / 7 - 50 AS x,
           (hash(id, 2) % 5000)::DECIMAL(9) * 0.01 AS price, TIMESTAMP '2024-01-01' - INTERVAL (id) SECOND AS moment,
           CASE WHEN id % 20000 = 17000 THEN id END AS sparse, 'w' || hash(id, 3) % 7 AS word,
           CASE WHEN id % 30000 = 20000 THEN 'nan'::DOUBLE ELSE sin(id) END AS odd FROM range(70000) AS r(id)"""
    )
    return ib.Table.from_arrow(database.table("t")), database
