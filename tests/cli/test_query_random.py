"""Seeded random queries against SQLite, which is given aggregates in exact fractions."""

import csv
import functools
import json
import math
import os
import random
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import pytest
from driver import devices_under_test, succeed

PUBLIC = ["airports", "birdstrikes", "nycflights13_planes", "nycflights13_weather_EWR", "penguins_raw", "weather"]


class Exact:
    def __init__(self):
        self.values = []

    def step(self, value):
        if value is not None:
            self.values.append(Fraction(value))


class ExactSum(Exact):
    def finalize(self):
        return float(sum(self.values)) if self.values else None


class ExactMean(Exact):
    def finalize(self):
        return float(sum(self.values) / len(self.values)) if self.values else None


class ExactDeviation(Exact):
    def finalize(self):
        count = len(self.values)
        if count < 2:
            return None
        scaled = (sum(x * x for x in self.values) - sum(self.values) ** 2 / count) / (count - 1) * 4**300
        root = math.isqrt(math.floor(scaled))
        return float(Fraction(2 * root + (root * root != scaled), 2**301))


def typed(cells):
    present = [cell for cell in cells if cell not in ("", "NA")]
    for kind, pattern, convert in [
        ("integer", r"-?(0|[1-9]\d*)", int),
        ("float", r"-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?", float),
        ("date", r"\d{4}-\d\d-\d\d", str),
    ]:
        if all(re.fullmatch(pattern, cell) for cell in present):
            return kind, [None if cell in ("", "NA") else convert(cell) for cell in cells]
    return "text", [cell.strip() or None for cell in cells]


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Reference:
    def __init__(self, path):
        with open(path, newline="", encoding="utf-8") as file:
            header, *rows = csv.reader(file)
        self.kinds, self.values = {}, {}
        for name, cells in zip(header, zip(*rows, strict=True), strict=True):
            self.kinds[quoted(name)], self.values[quoted(name)] = typed(cells)
        self.names = list(self.kinds)
        self.numbers = [name for name in self.names if self.kinds[name] in ("integer", "float")]
        self.database = sqlite3.connect(":memory:")
        for name, aggregate in [("exact_sum", ExactSum), ("avg", ExactMean), ("stddev", ExactDeviation)]:
            self.database.create_aggregate(name, 1, aggregate)
        self.database.execute(f"CREATE TABLE t ({', '.join(self.names)})")
        marks = ", ".join("?" * len(header))
        self.database.executemany(f"INSERT INTO t VALUES ({marks})", zip(*self.values.values(), strict=True))

    def answer(self, sql, parameters):
        for name in self.numbers:
            if self.kinds[name] == "float":
                sql = sql.replace(f"sum({name})", f"exact_sum({name})")
        return [list(row) for row in self.database.execute(sql, parameters)]


class RandomQuery:
    """Literals are parameters for SQLite, whose own parser may misround a float."""

    def __init__(self, reference, seed):
        self.reference = reference
        self.random = random.Random(seed)
        self.parameters = []
        self.template = self.statement()
        literals = iter(self.parameters)
        self.sql = re.sub(r"\?", lambda _: self.spelled(next(literals)), self.template)

    @staticmethod
    def spelled(value):
        if isinstance(value, str):
            return "'" + value.replace("'", "''") + "'"
        return "NULL" if value is None else repr(value)

    def literal(self, name):
        value = self.random.choice(self.reference.values[name])
        kind = self.reference.kinds[name]
        if value is not None and kind != "date" and self.random.random() < 0.3:
            value = value[:2] if kind == "text" else self.random.choice([value + 0.5, round(value), -value])
        self.parameters.append(value)
        return "?"

    def condition(self, depth):
        choose = self.random.choice
        if depth > 0 and self.random.random() < 0.6:
            left, right = self.condition(depth - 1), self.condition(depth - 1)
            return choose(["{} AND {}", "{} OR {}", "({} OR {})", "NOT ({} AND {})", "NOT {} OR {}"]).format(
                left, right
            )
        name = choose(self.reference.names)
        sign, negation = choose(["=", "<>", "!=", "<", "<=", ">", ">="]), choose(["", "NOT "])
        kinds = self.reference.kinds
        alike = (
            self.reference.numbers if name in self.reference.numbers else [n for n in kinds if kinds[n] == kinds[name]]
        )
        return choose(
            [
                lambda: f"{name} {sign} {self.literal(name)}",
                lambda: f"{self.literal(name)} {sign} {name}",
                lambda: f"{name} {sign} {choose(alike)}",
                lambda: f"{name} {negation}BETWEEN {self.literal(name)} AND {self.literal(name)}",
                lambda: f"{name} {negation}IN ({', '.join(self.literal(name) for _ in range(choose([1, 3, 12])))})",
                lambda: f"{name} IS {negation}NULL",
            ]
        )()

    def aggregate(self):
        function = self.random.choice(["count", "count(*)", "min", "max", "sum", "sum", "avg", "stddev"])
        names = self.reference.names if function in ("count", "min", "max") else self.reference.numbers
        return function if "*" in function else f"{function}({self.random.choice(names)})"

    def statement(self):
        choose = self.random.choice
        keys = self.random.sample(self.reference.names, choose([0, 0, 1, 1, 2, 3]))
        aggregates = [self.aggregate() for _ in range(choose([0, 1, 2, 4] if keys else [1, 2, 4]))]
        items = keys + [f"{aggregate} AS r{k}" for k, aggregate in enumerate(aggregates)]
        sql = f"SELECT {', '.join(items)} FROM t"
        if self.random.random() < 0.85:
            sql += f" WHERE {self.condition(3)}"
        if not keys:
            return sql
        if aggregates or self.random.random() < 0.3:
            sql += f" GROUP BY {', '.join(keys)}"
        # The keys come last, so that no order is left open.
        order = [choose(["r0", aggregates[0], str(len(items))])] if aggregates and self.random.random() < 0.5 else []
        directions = ["", " ASC", " DESC", " NULLS LAST", " DESC NULLS FIRST"]
        sql += " ORDER BY " + ", ".join(term + choose(directions) for term in order + keys)
        return sql + choose(["", "", " LIMIT 0", " LIMIT 1", " LIMIT 25"])


@functools.cache
def query_count(device):
    """A GPU compiles a kernel for each query, and an OpenCL device on the CPU takes seconds to."""
    if device == "cpu":
        return 60
    gpus = [entry["name"] for entry in json.loads(succeed("devices", "--json"))["devices"] if entry["is_gpu"]]
    return 12 if any(name.startswith(device) for name in gpus) else 1


def check_random_queries(path):
    reference = Reference(path)
    # SQLite has no timestamps.
    succeed(
        "pack", str(path), "table.ibt", *(["--types", "time_hour=text"] if '"time_hour"' in reference.kinds else [])
    )
    columns = json.loads(succeed("info", "table.ibt", "--json"))["columns"]
    assert {quoted(column["name"]): column["type"] for column in columns} == reference.kinds
    for device in devices_under_test():
        queries = [RandomQuery(reference, f"{path.stem} {device} {k}") for k in range(query_count(device))]

        def ask(query, device=device):
            return json.loads(succeed("query", "table.ibt", query.sql, "--json", "--device", device))["rows"]

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            for query, rows in zip(queries, pool.map(ask, queries), strict=True):
                assert rows == reference.answer(query.template, query.parameters), f"{query.sql} on {device}"


@pytest.mark.parametrize("name", PUBLIC)
def test_public_file(name):
    path = Path(os.environ.get("ISOBIT_TEST_DATA", "missing"), "csv", f"{name}.csv")
    if not path.is_file():
        pytest.skip(f"ISOBIT_TEST_DATA has no csv/{name}.csv")
    check_random_queries(path)


@pytest.mark.parametrize("seed", range(3))
def test_generated_file(seed):
    draw = random.Random(seed)
    makers = {
        "skewed": lambda: int(draw.expovariate(0.7)) - 2,
        "large": lambda: draw.randrange(-(2**50), 2**50),
        "one value": lambda: 7,
        "price": lambda: round(draw.expovariate(0.5), 1),
        "any size": lambda: draw.gauss(0, 1) * 10.0 ** draw.randint(-20, 15),
        "day": lambda: f"2024-02-{draw.randint(1, 29):02}",
        'the "town"': lambda: draw.choice(["Zürich", "O'Fallon", "a,b", "Oslo", "Oslo", "Oslo"]),
        "code": lambda: f"O{draw.randrange(900)}",
    }
    with open("generated.csv", "w", newline="", encoding="utf-8") as file:
        rows = ([("" if draw.random() < 0.1 else make()) for make in makers.values()] for _ in range(2000))
        csv.writer(file).writerows([list(makers), *rows])
    check_random_queries(Path("generated.csv").rename(f"generated_{seed}.csv"))
