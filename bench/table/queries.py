#!/usr/bin/env python3
"""Times queries of TPC-H's lineitem beside DuckDB, checks each answer against DuckDB's, and prints Markdown."""

from __future__ import annotations

import argparse
import functools
import importlib
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import isobit as ib

sys.path.append(str(Path(__file__).resolve().parents[1]))
from compare import heading, row, seconds_per_call

TPCH_1 = """
SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice), sum(l_extendedprice * (1 - l_discount)),
       sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)), avg(l_quantity), avg(l_extendedprice), avg(l_discount),
       count(*)
FROM t WHERE l_shipdate <= DATE '1998-12-01' - INTERVAL '90' DAY
GROUP BY l_returnflag, l_linestatus ORDER BY l_returnflag, l_linestatus"""
TPCH_6 = """
SELECT sum(l_extendedprice * l_discount) FROM t
WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1994-01-01' + INTERVAL '1' YEAR
      AND l_discount BETWEEN 0.06 - 0.01 AND 0.06 + 0.01 AND l_quantity < 24"""
QUERIES = {
    "TPC-H 1": TPCH_1,
    "TPC-H 6": TPCH_6,
    "Five dearest rows": "SELECT * FROM t ORDER BY l_extendedprice DESC, l_orderkey LIMIT 5",
    "A million scattered groups": """SELECT bucket, count(*), sum(l_quantity) AS total FROM t GROUP BY bucket
                                     ORDER BY total DESC, bucket LIMIT 5""",
    "A group for each order": """SELECT l_orderkey, sum(l_quantity) AS total FROM t GROUP BY l_orderkey
                                 ORDER BY total DESC, l_orderkey LIMIT 5""",
}
FROM_CSV = "SELECT l_returnflag, count(*), avg(l_extendedprice) FROM {} WHERE l_quantity > 10 GROUP BY 1 ORDER BY 1"
COLUMNS = """l_orderkey, l_quantity, l_extendedprice, l_discount, l_tax, l_returnflag, l_linestatus, l_shipdate,
             (hash(l_partkey, l_orderkey) % 1000000)::BIGINT AS bucket"""


def generate(form: str, scale: float, folder: Path) -> Path:
    subprocess.run(["tpchgen-cli", form, "-q", "-s", str(scale), "-T", "lineitem", "-o", folder], check=True)
    return folder / f"lineitem.{form}"


def check(name: str, ours: Iterable[Iterable[Any]], theirs: Iterable[Iterable[Any]]) -> None:
    """DuckDB's means are not rounded once. All else must be equal."""
    for our_row, their_row in zip(ours, theirs, strict=True):
        for a, b in zip(our_row, their_row, strict=True):
            if not (math.isclose(float(a), b, rel_tol=1e-11) if isinstance(b, float) else a in (b, str(b))):
                sys.exit(f"wrong result for {name}: {our_row}, where DuckDB has {their_row}")


def milliseconds(call: Callable[[], object]) -> float:
    return 1e3 * seconds_per_call(lambda calls: [call() for _ in range(calls)])


def report(name: str, device: str, ours: float, theirs: float) -> None:
    print(row([name, device, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}"]), flush=True)


def rows_of(table: ib.Table, sql: str) -> list[tuple[Any, ...]]:
    return list(table.query(sql))


def time_resident(database: Any, tables: dict[str, ib.Table]) -> None:
    def ask(sql: str) -> Any:
        return database.execute(sql).fetchall()

    for name, sql in QUERIES.items():
        theirs = milliseconds(functools.partial(ask, sql))
        for device, table in tables.items():
            check(name, table.query(sql), ask(sql))
            report(name, device, milliseconds(functools.partial(rows_of, table, sql)), theirs)


def time_csv(database: Any, file: Path) -> None:
    def ours() -> list[list[str]]:
        command = ["isobit", "query", str(file), FROM_CSV.format("t"), "--device", "cpu", "--quiet"]
        return [line.split(",") for line in subprocess.check_output(command, text=True).splitlines()[1:]]

    def theirs() -> Any:
        return database.execute(FROM_CSV.format("read_csv(?)"), [str(file)]).fetchall()

    check("CSV", ours(), theirs())
    report("Straight from CSV", "cpu", milliseconds(ours), milliseconds(theirs))


def time_streaming(packed: Path, device: str) -> None:
    """The peer is one upload, from pinned memory, of the bytes that the query's columns take on the device."""
    resident = ib.Table.open(packed, device=device)
    expected = rows_of(resident, TPCH_6)
    size = resident.resident_bytes
    streamed = ib.Table.open(packed, device=device, memory_bytes=size // 4)
    ours = milliseconds(lambda: check("streaming", streamed.query(TPCH_6), expected))
    memory = ib.PinnedMemory(size, device)
    upload = milliseconds(lambda: ib.upload(memory, size, "uint8", device=device)[0].item())
    report("TPC-H 6 in a quarter of its memory, beside an upload", device, ours, upload)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="+", help="such as cpu or cuda")
    parser.add_argument("--scale", type=float, default=1, help="1 is six million rows")
    options = parser.parse_args()
    cores = len(os.sched_getaffinity(0))
    database = importlib.import_module("duckdb").connect(config={"threads": cores})
    print(f"Scale {options.scale:g}, {cores} cores; milliseconds\n")
    print(heading(["Query", "Device", "Isobit", "DuckDB", "Ratio"]))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        parquet = generate("parquet", options.scale, folder)
        database.execute(f"CREATE TABLE t AS SELECT {COLUMNS} FROM read_parquet(?)", [str(parquet)])
        tables = {device: ib.Table.from_arrow(database.table("t"), device=device) for device in options.devices}
        time_resident(database, tables)
        for device, table in tables.items():
            if device == "cpu":
                time_csv(database, generate("csv", options.scale / 4, folder))
            else:
                table.save(folder / "t.ibt")
                time_streaming(folder / "t.ibt", device)


if __name__ == "__main__":
    main()
