"""Compressed tables that a device queries without unpacking them."""

from __future__ import annotations

import functools
import importlib
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

from . import _core
from ._column_values import Column, packed_column, unpacked_column
from ._conversion import asarray
from ._csv import CsvOptions, packed_options
from ._devices import Device, device_named
from ._errors import named, warn
from ._typing import ArrayLike, DeviceLike, FilePath, Progress

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._array import Array


@runtime_checkable
class ArrowSource(Protocol):
    """A table of pandas, Polars, pyarrow, DuckDB or another library that speaks Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class TableColumn(NamedTuple):
    """A column's name, type, number of nulls, bytes in the file, and the encodings that its blocks use."""

    name: str
    type: str
    missing: int
    bytes: int
    encodings: tuple[str, ...]


class _ArrowRows:
    _handle: object

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Every row, for Arrow's PyCapsule interface. As that allows, a requested schema is ignored."""
        return _core.arrow_stream(self._handle)

    def to_pandas(self) -> Any:
        """A DataFrame, through pyarrow. Integers and booleans that have nulls get pandas' nullable types."""
        pyarrow, pandas = map(importlib.import_module, ("pyarrow", "pandas"))
        rows = pyarrow.RecordBatchReader.from_stream(self).read_all()
        nullable = {pyarrow.int64(): pandas.Int64Dtype(), pyarrow.bool_(): pandas.BooleanDtype()}
        columns = [
            column.to_pandas(types_mapper=nullable.get if column.null_count else None) for column in rows.columns
        ]
        return pandas.concat(columns, axis=1).set_axis(rows.column_names, axis=1)


class QueryResult(_ArrowRows):
    """The rows of a query, in host memory. Iteration gives a tuple for each row, and `result[name]` a column's list."""

    def __init__(self, handle: object, rows: int, names: Iterable[str]) -> None:
        self._handle = handle
        self._rows = rows
        self._names = list(names)

    @functools.cached_property
    def columns(self) -> list[Column]:
        """The values as Python's objects, which are made when they are first asked for."""
        return [unpacked_column(*_core.result_column(self._handle, k)) for k in range(len(self._names))]

    def __len__(self) -> int:
        return self._rows

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return zip(*map(operator.attrgetter("values"), self.columns), strict=True)

    def __getitem__(self, name: str) -> list[Any]:
        for column in self.columns:
            if column.name == name:
                return column.values
        raise KeyError(f"{name!r} is not among the columns {self._names}")

    def __repr__(self) -> str:
        return f"<QueryResult of {len(self)} rows, with columns {self._names}>"

    def to_csv(self, *, guard_formulas: bool = True, on_note: Callable[[str], object] | None = None) -> str:
        """CSV with a header. `guard_formulas` puts an apostrophe before text that a spreadsheet would run.

        If it does, `on_note` is told, or else there is a warning.
        """
        text, notes = _core.result_to_csv(self._handle, guard_formulas)
        for note in notes:
            (on_note or warn)(note)
        return text


class Table(_ArrowRows):
    """An immutable table. A column goes to the device, still compressed, when it is first used, and stays there.

    `open` and the `from_` methods make one. Their `memory_bytes` is the most device memory for the table and the
    groups of a query, by default three quarters of a GPU's or half of the host's. What does not fit streams through
    on each query.
    """

    def __init__(self, handle: object) -> None:
        self._handle = handle
        device, rows, blocks, nbytes, columns = _core.table_facts(handle)
        self.device: Device = device_named(device)
        self.rows: int = rows
        self.blocks: int = blocks
        #: The size of the table as a file.
        self.nbytes: int = nbytes
        self.columns = list(map(TableColumn._make, columns))

    @staticmethod
    def open(file: FilePath, *, device: DeviceLike = None, memory_bytes: int = 0, progress: Progress = None) -> Table:
        """Opens a .ibt file, checks all of it, and keeps it open."""
        return Table(_core.open_table(file, device, memory_bytes, progress))

    @staticmethod
    def from_csv(
        file: FilePath,
        *,
        device: DeviceLike = None,
        memory_bytes: int = 0,
        progress: Progress = None,
        **options: Unpack[CsvOptions],
    ) -> Table:
        """Packs a CSV file into host memory, or opens a .ibt file. CsvOptions lists the further keywords."""
        return Table(_core.table_from_csv(file, packed_options(options), device, memory_bytes, progress))

    @staticmethod
    def from_arrow(
        source: ArrowSource, *, device: DeviceLike = None, memory_bytes: int = 0, progress: Progress = None
    ) -> Table:
        """Packs anything with `__arrow_c_stream__` into host memory, a batch at a time. `progress` is given rows."""
        if not isinstance(source, ArrowSource):
            raise TypeError(named(f"expected an object with __arrow_c_stream__, not {type(source).__name__}"))
        return Table(_core.table_from_arrow(source.__arrow_c_stream__(), device, memory_bytes, progress))

    @staticmethod
    def from_columns(
        columns: Mapping[str, Iterable[Any]],
        *,
        types: Mapping[str, str] | None = None,
        device: DeviceLike = None,
        memory_bytes: int = 0,
    ) -> Table:
        """Packs lists of the values that a `Column` has, or a DataFrame. `types` overrides a column's own.

        None is a null, and so is whatever pandas calls missing in one of its columns.
        """
        types = types or {}
        _check_names("types", types, columns)
        packed = [packed_column(name, values, types.get(name)) for name, values in columns.items()]
        return Table(_core.table_from_columns(packed, device, memory_bytes))

    @staticmethod
    def from_arrays(
        columns: Mapping[str, ArrayLike], *, missing: Mapping[str, ArrayLike] | None = None, memory_bytes: int = 0
    ) -> Table:
        """Packs vectors of numbers, for the device of the first. NaN is a value; masks in `missing` mark nulls."""
        missing = missing or {}
        _check_names("missing", missing, columns)
        masks = [asarray(missing[name]) if name in missing else None for name in columns]
        return Table(_core.table_from_arrays(list(columns), list(map(asarray, columns.values())), masks, memory_bytes))

    @property
    def resident_bytes(self) -> int:
        """The device memory that the columns hold now."""
        return _core.table_resident_bytes(self._handle)

    def query(self, sql: str) -> QueryResult:
        """Runs one SELECT statement, in which any name after FROM means this table."""
        return QueryResult(*_core.table_query(self._handle, sql))

    def column(self, name: str, fill: float | None = None) -> Array:
        """Decodes a column on the device: floats and decimals as float64, and all else as int64.

        That gives days or microseconds since 1970, and positions in `dictionary`.
        A null becomes `fill`. Without one it is NaN among floats, -1 among texts, and else an error.
        """
        return _core.table_column(self._handle, name, fill)

    def missing(self, name: str) -> Array:
        """Booleans, true where the column is null."""
        return _core.table_missing(self._handle, name)

    def dictionary(self, name: str) -> list[str]:
        """The distinct values of a text column, in the order of their bytes."""
        return list(_core.table_dictionary(self._handle, name))

    def entropy(self, name: str) -> float:
        """The bits per row that an ideal code for each block of the column would take, without its dictionary."""
        return _core.table_entropy(self._handle, name)

    def save(self, file: FilePath, *, progress: Progress = None) -> None:
        """Writes a .ibt file, whole or not at all. It refuses the table's own file, and another format's name."""
        _core.table_save(self._handle, file, progress)

    def save_csv(self, file: FilePath, *, progress: Progress = None) -> None:
        """Writes every row as CSV, in the same way and in bounded memory. The name may ask for .tsv, and for .gz."""
        _core.table_save_csv(self._handle, file, progress)

    def __len__(self) -> int:
        return self.rows

    def __repr__(self) -> str:
        return f"<Table of {self.rows} rows on {self.device}, with columns {[column.name for column in self.columns]}>"


def _check_names(argument: str, names: Iterable[str], columns: Mapping[str, object]) -> None:
    for name in names:
        if name not in columns:
            raise ValueError(named(f"{argument} names {name!r}, which is not a column"))


def pack(
    csv: FilePath | ArrowSource, output: FilePath, *, progress: Progress = None, **options: Unpack[CsvOptions]
) -> None:
    """Converts a CSV file, or what `Table.from_arrow` takes, to a .ibt file in bounded memory.

    The output is written as by `Table.save`.
    """
    if not isinstance(csv, ArrowSource):
        _core.pack(csv, output, packed_options(options), progress)
    elif options:
        raise TypeError(named(f"{min(options)!r} is an option for CSV files, not for {type(csv).__name__}"))
    else:
        _core.pack_arrow(csv.__arrow_c_stream__(), output, progress)


def check_sql(sql: str) -> None:
    """Raises the ValueError that `Table.query` would for a statement outside the subset, without a table."""
    _core.check_sql(sql)


def is_table_file(file: FilePath) -> bool:
    """Whether this is a regular file that starts as a .ibt file does."""
    return _core.is_table_file(file)
