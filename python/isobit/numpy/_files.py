"""NumPy's files: .npy, .npz and text. A file that is written by name appears whole or not at all."""

from __future__ import annotations

import array
import codecs
import contextlib
import gzip
import io
import itertools
import os
import re
import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import isobit as ib

__all__ = ["load", "loadtxt", "save", "savetxt", "savez", "savez_compressed"]

_SPREADSHEET_ERROR = re.compile(r"#(N/A|DIV/0!|VALUE!|REF!|NUM!|NAME\?|NULL!)([,;\t]|$)")


def _is_name(file: Any) -> bool:
    return isinstance(file, (str, bytes, os.PathLike))


def _named(file: Any, suffix: str) -> Any:
    return os.fsdecode(file).removesuffix(suffix) + suffix if _is_name(file) else file


@contextlib.contextmanager
def _writing(file: Any) -> Iterator[Any]:
    if not _is_name(file):
        yield file
        return
    target = os.path.realpath(os.fsdecode(file))
    if os.path.exists(file) and not os.path.isfile(file):
        with open(file, "wb") as device:
            yield device
        return
    with tempfile.TemporaryDirectory(dir=os.path.dirname(target)) as folder:
        with open(draft := os.path.join(folder, "draft"), "wb") as stream:
            yield stream
        if os.path.exists(target):
            shutil.copymode(target, draft)
        os.replace(draft, target)


def _write_npy(stream: Any, values: Any) -> None:
    values = ib.asarray(values, device="cpu")
    if values.dtype == ib.bfloat16:
        raise ValueError("a .npy file cannot hold bfloat16; cast the array to float32")
    header = repr({"descr": f"<{values.dtype.kind}{values.itemsize}", "fortran_order": False, "shape": values.shape})
    header += " " * (-(len(header) + 11) % 64) + "\n"
    stream.write(b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode())
    flat = values.ravel()
    for start in range(0, flat.size, 1 << 20):
        stream.write(flat[start : start + (1 << 20)].tobytes())


def save(file: Any, arr: Any, allow_pickle: bool = False) -> None:
    """Adds .npy to a name that lacks it."""
    if _is_name(file):
        ib.save(_named(file, ".npy"), arr)
    else:
        _write_npy(file, arr)


def _save_archive(file: Any, unnamed: tuple[Any, ...], members: dict[str, Any], compression: int) -> None:
    members = dict(**members, **{f"arr_{number}": values for number, values in enumerate(unnamed)})
    with _writing(_named(file, ".npz")) as stream, zipfile.ZipFile(stream, "w", compression) as archive:
        for name, values in members.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                _write_npy(member, values)


def savez(file: Any, *args: Any, allow_pickle: bool = False, **kwds: Any) -> None:
    _save_archive(file, args, kwds, zipfile.ZIP_STORED)


def savez_compressed(file: Any, *args: Any, allow_pickle: bool = False, **kwds: Any) -> None:
    _save_archive(file, args, kwds, zipfile.ZIP_DEFLATED)


class NpzFile(Mapping[str, ib.Array]):
    """The arrays of a .npz archive, each read when it is asked for."""

    def __init__(self, file: Any) -> None:
        # Held open, it stays the same file if its name is given to another.
        self._stream = open(file, "rb")  # noqa: SIM115
        self._name = f"/proc/self/fd/{self._stream.fileno()}"
        self.files = ib.list_members(file)

    def __getitem__(self, key: str) -> ib.Array:
        if self._stream.closed:
            raise ValueError("the archive is closed")
        if key not in self.files:
            raise KeyError(f"{key} is not in the archive, which has {', '.join(self.files)}")
        return ib.load(self._name, key)

    def __contains__(self, key: object) -> bool:
        return key in self.files

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def __enter__(self) -> NpzFile:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        if hasattr(self, "_stream"):
            self._stream.close()

    __del__ = close


def _copy_one_array(source: Any, copy: Any) -> None:
    """Further arrays may follow it in the stream. The library checks what is copied."""
    start = source.read(8)
    length = source.read(2 if start[6:7] == b"\1" else 4)
    is_npy = start.startswith(b"\x93NUMPY")
    header = source.read(min(int.from_bytes(length, "little"), 1 << 20)) if is_npy else b""
    copy.write(start + length + header)
    size, shape = re.search(rb"'[<>|=][biuf](\d)'", header), re.search(rb"\(([\d, ]*)\)", header)
    left = int(size[1]) * ib.zeros([*map(int, re.findall(rb"\d+", shape[1]))]).size if size and shape else 1 << 62
    while piece := source.read(min(left, 1 << 24)):
        left -= copy.write(piece)
    copy.flush()


def load(file: Any, mmap_mode: None = None, allow_pickle: bool = False, *, device: Any = None) -> Any:
    """An array, or for a .npz archive a mapping of them. Pickles are never read."""
    if mmap_mode is not None:
        raise NotImplementedError("load: mmap_mode is absent; ArrayFile reads a file a block at a time")
    if not _is_name(file):
        with tempfile.NamedTemporaryFile() as copy:
            _copy_one_array(file, copy)
            return load(copy.name, device=device)
    with open(file, "rb") as stream:
        is_archive = stream.read(2) == b"PK"
    return NpzFile(file) if is_archive else ib.load(file, device=device)


@contextlib.contextmanager
def _lines_of(file: Any, encoding: str | None) -> Iterator[Iterable[str]]:
    if not _is_name(file):
        yield (line.decode(encoding or "utf-8") if isinstance(line, bytes) else line for line in file)
        return
    with open(file, "rb") as stored:
        stream: Any = gzip.open(stored) if stored.peek(2).startswith(b"\x1f\x8b") else stored  # noqa: SIM115
        if stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            encoding = "utf-16"
        # Whatever cannot be decoded is in a comment or a header, or else is refused as no number.
        yield io.TextIOWrapper(stream, encoding or "utf-8", "replace")


def loadtxt(
    fname: Any,
    dtype: Any = float,
    comments: Any = "#",
    delimiter: str | None = None,
    *,
    skiprows: int = 0,
    usecols: Any = None,
    unpack: bool = False,
    ndmin: int = 0,
    encoding: str | None = None,
    max_rows: int | None = None,
) -> ib.Array:
    """NumPy's plain reader. `load_csv` works out a file's form by itself, and is much faster."""
    wanted = ib.dtype(dtype)
    code, stored = ("d", "float64") if wanted.kind == "f" else ("Q", "uint64") if wanted.kind == "u" else ("q", "int64")
    parse: Any = float if wanted.kind == "f" else int
    marks = [comments] if isinstance(comments, str) else comments or []
    columns = None if usecols is None else ib.ravel(usecols).tolist()
    values: Any = array.array(code)
    rows = width = 0
    with _lines_of(fname, encoding) as lines:
        for number, line in itertools.islice(enumerate(lines, 1), skiprows, None):
            if rows == max_rows:
                break
            text = line.removeprefix("\ufeff")
            if _SPREADSHEET_ERROR.match(text):
                raise ValueError(f"loadtxt: line {number} starts with a spreadsheet's error value, not a comment")
            for mark in marks:
                text = text.partition(mark)[0]
            if not text or text.isspace():
                continue
            fields = text.split(delimiter)
            try:
                fields = fields if columns is None else [fields[column] for column in columns]
                if rows and len(fields) != width:
                    raise ValueError(f"it has {len(fields)} columns, not {width}")
                values.extend(map(parse, fields))
            except (ValueError, IndexError, OverflowError) as error:
                raise ValueError(f"loadtxt: line {number}: {error!s:.200}") from None
            rows, width = rows + 1, len(fields)
    if rows == 0:
        warnings.warn("loadtxt: the input holds no data", stacklevel=2)
    table = ib.zeros((rows, width if rows else 1), wanted)
    table[...] = ib.frombuffer(values, stored).reshape(table.shape)
    table = table if ndmin == 2 else table.ravel() if ndmin == 1 and table.size == 1 else table.squeeze()
    return table.T if unpack else table


def savetxt(
    fname: Any,
    X: Any,
    fmt: Any = "%.18e",
    delimiter: str = " ",
    newline: str = "\n",
    header: str = "",
    footer: str = "",
    comments: str = "# ",
    encoding: str | None = None,
) -> None:
    table = ib.asarray(X, device="cpu")
    if table.ndim not in (1, 2):
        raise ValueError(f"savetxt: expected a vector or a matrix, not shape {table.shape}")
    table = table[:, None] if table.ndim == 1 else table
    formats = fmt if not isinstance(fmt, str) else [fmt] * (table.shape[1] if fmt.count("%") == 1 else 1)
    row_format = delimiter.join(formats)
    above, below = ([comments + line for line in text.split("\n") if text] for text in (header, footer))
    blocks = (table[start : start + 1024].tolist() for start in range(0, len(table), 1024))
    body = (row_format % tuple(row) for block in blocks for row in block)
    with contextlib.ExitStack() as stack:
        stream = stack.enter_context(_writing(fname))
        if _is_name(fname) and os.fsdecode(fname).endswith(".gz"):
            stream = stack.enter_context(gzip.GzipFile("", "wb", fileobj=stream, mtime=0))
        encode: Any = (
            str if isinstance(stream, io.TextIOBase) else codecs.getincrementalencoder(encoding or "utf-8")().encode
        )
        for line in itertools.chain(above, body, below):
            stream.write(encode(line + newline))
