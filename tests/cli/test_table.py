"""pack, unpack and info, and a second reader of the format that follows docs/ibt_format.md."""

import csv
import datetime
import io
import json
import os
import signal
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xxhash
from driver import BINARY, refused, succeed

VERSION_1 = Path(__file__).parents[1] / "table" / "version_1.ibt"
VERSION_2 = VERSION_1.with_stem("version_2")
TYPES = ["integer", "float", "date", "text", "boolean", "timestamp", "decimal"]


class Fields(io.BytesIO):
    def take(self, layout):
        values = struct.unpack("<" + layout, self.read(struct.calcsize("<" + layout)))
        return values if len(values) > 1 else values[0]

    def packed(self, count, width):
        data = self.read((count * width + 7) // 8)
        at = (divmod(k * width, 8) for k in range(count))
        return [int.from_bytes(data[byte : byte + 9], "little") >> bit & (1 << width) - 1 for byte, bit in at]


def huffman_symbols(fields, count, rows):
    codes, code, previous = {}, 0, 0
    for length, symbol in sorted((length, symbol) for symbol, length in enumerate(fields.packed(count, 4))):
        code <<= length - previous
        codes[format(code, f"0{length}b")] = symbol
        code, previous = code + 1, length
    symbols = [None] * rows
    for stream, bits in enumerate(fields.packed(32 * -(-rows // 32768), 16)):
        row, seen = stream // 32 * 32768 + stream % 32, ""
        for bit in fields.packed(bits, 1):
            seen += str(bit)
            if seen in codes:
                symbols[row], row, seen = codes[seen], row + 32, ""
    return symbols


def value_of(key, kind):
    if kind == "float":
        return struct.unpack("<d", struct.pack("<Q", key ^ (1 << 63 if key >> 63 else 2**64 - 1)))[0]
    return key - 2**63


def chunk_values(fields, kind, rows):
    encoding, nulls = fields.take("BI")
    low, high = fields.take("QQ") if kind != "text" and nulls < rows else (0, 0)
    if kind == "float" and nulls < rows:
        fields.take("HH")
    if encoding == 0:
        null = fields.take("Q") if nulls else None
        symbols = fields.packed(rows, max(high - low, null or 0).bit_length())
        return [None if symbol == null else value_of(low + symbol, kind) for symbol in symbols]
    entries = fields.take("I")
    if kind == "text":
        values = [fields.read(size).decode() for size in fields.packed(entries, fields.take("B"))]
    else:
        values = [value_of(low + offset, kind) for offset in fields.packed(entries, (high - low).bit_length())]
    values += [None] * (nulls > 0)
    symbols = (
        fields.packed(rows, (len(values) - 1).bit_length())
        if encoding == 1
        else huffman_symbols(fields, len(values), rows)
    )
    return [values[symbol] for symbol in symbols]


def read_table(data, details=None):
    """Version 2 needs a list for the details of its columns."""
    fields = Fields(data)
    chain = 0

    def check_seal(start):
        nonlocal chain
        chain = xxhash.xxh3_64_intdigest(data[start : fields.tell()], chain)
        assert fields.take("Q") == chain

    signature, version, count, _ = fields.take("8sIII")
    assert (signature, version) == (b"\x89IBT\r\n\x1a\n", 1 if details is None else 2)
    heads = []
    for _ in range(count):
        heads.append((TYPES[fields.take("B")], fields.read(fields.take("I")).decode()))
        if version == 2:
            details.append((heads[-1][0], *fields.take("BB"), fields.read(fields.take("B")).decode()))
    check_seal(0)
    columns = {name: [] for _, name in heads}
    while rows := fields.take("I"):
        start = fields.tell() - 4
        entries = [fields.take("IQ") for _ in heads]
        check_seal(start)
        for (kind, name), (size, checksum) in zip(heads, entries, strict=True):
            chunk = Fields(fields.read(size))
            assert xxhash.xxh3_64_intdigest(chunk.getvalue()) == checksum
            columns[name] += chunk_values(chunk, kind, rows)
            assert chunk.read() == b""
    assert fields.take("Q") == len(columns[heads[0][1]])
    check_seal(fields.tell() - 12)
    assert fields.read() == b""
    return columns


def write_numbers(path, rows):
    values = np.random.default_rng(1).geometric(0.3, (1000, 2))
    Path(path).write_text("a,b\n" + "".join(f"{a},{b}\n" for a, b in values) * (rows // 1000))
    return values


SAMPLE = (
    "n,x,day,text\n"
    '-9223372036854775808,0.1,0001-01-01,"=SUM(A1), ""B"""\n'
    "9223372036854775807,-0.0,9999-12-31,007\n"
    ",5e-324,,NA\n"
    '3,,2024-02-29,"two\nlines"\n'
    "3,1.7976931348623157e+308,2024-02-29,\n"
)


def test_the_specification_reads_version_1():
    columns = read_table(VERSION_1.read_bytes())
    header, *rows = csv.reader(io.StringIO(succeed("unpack", str(VERSION_1), "-").decode()))
    assert header == list(columns)
    dates = {-719528: "0000-01-01", 0: "1970-01-01", 2932896: "9999-12-31"}
    columns["day"] = [dates[day] for day in columns["day"]]
    assert rows == [
        ["" if value is None else str(value) for value in row] for row in zip(*columns.values(), strict=True)
    ]


TYPED = "at,paid,cost,n\n1970-01-01 02:00:01.5+02:00,true,-0.05,1\n,false,12345678901234.50,2\n"


def test_the_specification_reads_version_2():
    details = []
    columns = read_table(VERSION_2.read_bytes(), details)
    assert columns == {"at": [1_500_000, None], "paid": [1, 0], "cost": [-5, 1234567890123450], "n": [1, 2]}
    assert details == [
        ("timestamp", 0, 0, "+02:00"),
        ("boolean", 0, 0, ""),
        ("decimal", 2, 0, ""),
        ("integer", 0, 0, ""),
    ]
    assert succeed("unpack", str(VERSION_2), "-").decode() == TYPED
    assert succeed("pack", "-", "-", "--types", "cost=decimal", input=TYPED.encode()) == VERSION_2.read_bytes()


def test_times_that_version_1_holds_as_text_stay_text():
    packed = succeed("pack", "-", "-", "--types", "at=text,paid=text", input=TYPED.encode())
    assert read_table(packed)["paid"] == ["true", "false"]
    # Recorded when these columns could only be text.
    assert xxhash.xxh3_64_hexdigest(packed) == "714c874f08ba524d"
    sql = "SELECT at FROM t WHERE paid = 'true' AND at > '1970'"
    assert succeed("query", "-", sql, input=packed) == b'at\n"1970-01-01 02:00:01.5+02:00"\n'


def test_the_specification_reads_what_pack_writes():
    columns = read_table(succeed("pack", "-", "-", input=SAMPLE.encode()))
    assert columns["n"] == [-(2**63), 2**63 - 1, None, 3, 3]
    assert list(map(repr, columns["x"])) == ["0.1", "-0.0", "5e-324", "None", "1.7976931348623157e+308"]
    assert columns["day"][3] == (datetime.date(2024, 2, 29) - datetime.date(1970, 1, 1)).days
    assert columns["text"] == ['=SUM(A1), "B"', "007", "NA", "two\nlines", None]


@pytest.mark.parametrize("text", [SAMPLE, "a,b\n", "a,b\n1,\n1,\n"], ids=["sample", "no rows", "no values"])
def test_round_trip(text):
    Path("in.csv").write_text(text)
    succeed("pack", "in.csv", "table.ibt", "--header")
    succeed("unpack", "table.ibt", "out.csv")
    assert list(csv.reader(io.StringIO(Path("out.csv").read_text()))) == list(csv.reader(io.StringIO(text)))


def test_public_files_survive_a_round_trip():
    paths = sorted(Path(os.environ.get("ISOBIT_TEST_DATA", "missing")).glob("csv/*.csv"))
    if not paths:
        pytest.skip("ISOBIT_TEST_DATA has no CSV files")
    for path in paths:
        packed = succeed("pack", str(path), "-")
        assert len(packed) < path.stat().st_size
        assert succeed("pack", "-", "-", input=succeed("unpack", "-", "-", input=packed)) == packed, path.name


def test_several_blocks_do_not_depend_on_the_threads():
    values = write_numbers("in.csv", 2_200_000)
    succeed("pack", "in.csv", "table.ibt")
    one_cpu = {min(os.sched_getaffinity(0))}
    assert (
        succeed("pack", "in.csv", "-", preexec_fn=lambda: os.sched_setaffinity(0, one_cpu))
        == Path("table.ibt").read_bytes()
    )
    assert succeed("unpack", "table.ibt", "-") == Path("in.csv").read_bytes()

    report = json.loads(succeed("info", "table.ibt", "--json"))
    assert (report["rows"], report["blocks"], report["bytes"]) == (2_200_000, 3, Path("table.ibt").stat().st_size)
    shares = np.unique(values[:, 0], return_counts=True)[1] / 1000
    column = report["columns"][0]
    assert column["entropy"] == pytest.approx(-np.sum(shares * np.log2(shares)), rel=1e-4)
    assert column["entropy"] < column["bits_per_row"] == 8 * column["bytes"] / report["rows"] < 1.05 * column["entropy"]
    assert (column["name"], column["type"], column["missing"], column["encodings"]) == ("a", "integer", 0, ["huffman"])
    assert f"{column['entropy']:.2f}  huffman" in succeed("info", "table.ibt").decode()


def test_memory_does_not_grow_with_the_file():
    def peak_kib(rows):
        write_numbers("in.csv", rows)
        script = (
            "import os, resource, subprocess, sys; os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2]); "
            "subprocess.run(sys.argv[1:], check=True); "
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        return int(subprocess.check_output([sys.executable, "-c", script, BINARY, "pack", "in.csv", "table.ibt"]))

    # On two CPUs, since more threads take longer to fill their buffers.
    # The rows in between would take 270 MiB as numbers.
    assert peak_kib(28_000_000) < peak_kib(12_000_000) + (100 << 10)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_killing_pack_leaves_the_old_file(how):
    Path("table.ibt").write_bytes(b"old")
    with subprocess.Popen([BINARY, "pack", "-", "table.ibt"], stdin=subprocess.PIPE) as process:
        # More than a pipe holds, so the output is open by the time that this returns.
        process.stdin.write(b"a,b\n" + b"1,2\n" * 1_000_000)
        process.stdin.flush()
        process.send_signal(how)
        assert process.wait(60) == -how
    assert Path("table.ibt").read_bytes() == b"old"


def test_failures_leave_the_old_file():
    Path("old").write_text("a\n1\n")
    Path("ragged.csv").write_text("a,b\n1,2\n1,2\n3,4,5\n")
    Path("cut.ibt").write_bytes(VERSION_1.read_bytes()[:-100])
    assert "line 4" in refused("pack", "ragged.csv", "old")
    assert "cut.ibt: block 2: the file is truncated" in refused("unpack", "cut.ibt", "old")
    assert "would replace the input" in refused("pack", "old", "./old")
    assert "table already" in refused("pack", "cut.ibt", "old")
    assert Path("old").read_text() == "a\n1\n"
    assert sorted(os.listdir()) == ["cut.ibt", "old", "ragged.csv"]


@pytest.mark.parametrize("command", [["info"], ["unpack", "out.csv"], ["query", "SELECT count(*) FROM t"]])
def test_damage_is_refused_naming_the_block(command):
    data = bytearray(VERSION_1.read_bytes())
    data[-30] ^= 1
    Path("damaged.ibt").write_bytes(data)
    Path("text.ibt").write_text("a,b\n1,2\n")
    assert "block 2, column 'größe': its checksum is wrong" in refused(command[0], "damaged.ibt", *command[1:])
    assert "not a .ibt table" in refused(command[0], "text.ibt", *command[1:])
