"""CSV and TSV files as people save them. The path "-" is standard input; gzip and .ibt are recognised by content."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from . import _core
from ._errors import choice, named, warn
from ._typing import DeviceLike, DTypeLike, FilePath, Progress

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._array import Array

COLUMN_TYPES = ("integer", "float", "date", "text", "boolean", "timestamp", "decimal")
_DATE_ORDERS = ("day_first", "month_first", "dmy", "mdy")


class CsvOptions(TypedDict, total=False):
    """The keywords of the functions that read CSV. Whatever is left out is worked out from the file."""

    #: One character. A space stands for any run of spaces and tabs.
    delimiter: str | None
    #: "." or ",". The other may then group thousands.
    decimal: str | None
    #: Without a header the columns are column1, column2 and so on.
    header: bool | None
    #: How many lines stand above the table.
    skip_lines: int | None
    #: How many lines stand below it, such as a row of totals. Blank ones do not count.
    skip_footer: int
    #: Skips the row after the header.
    units_row: bool
    #: A name that iconv knows, such as "windows-1250". A byte-order mark overrules it. The default is UTF-8.
    encoding: str | None
    #: "day_first" or "month_first"; or, as the command has them, "dmy" or "mdy".
    date_order: str | None
    #: "integer", "float", "decimal", "boolean", "date", "timestamp" or "text", by column name. A misfit is an error.
    types: Mapping[str, str]
    #: More spellings of a missing value.
    missing: Sequence[str]
    #: If false, '"' is an ordinary character.
    quotes: bool
    #: Reads a blank row as a row of missing values, instead of skipping it.
    keep_blank_rows: bool
    #: Reads rows that look like totals or footnotes as data, instead of refusing the file.
    keep_totals: bool
    #: Each row starts with a field that the header does not name, as R writes it.
    row_names: bool
    #: Inside quotes, a backslash stands before a quote or another backslash.
    backslash_escapes: bool
    #: Told of each decision that might surprise. By default each is a warning.
    on_note: Callable[[str], object] | None


class CsvColumn(NamedTuple):
    """A column's name, its type, as `CsvOptions.types` names it, and how many values it lacks."""

    name: str
    type: str
    missing: int


class CsvSchema(NamedTuple):
    """The number of rows, and the columns."""

    rows: int
    columns: list[CsvColumn]


class ColumnStats(NamedTuple):
    """Each float is the true value, rounded once. The sum of integers has every digit. `std` divides by n - 1."""

    name: str
    type: str
    count: int  # type: ignore[assignment]
    missing: int
    sum: float
    mean: float
    std: float
    min: float | None
    max: float | None
    histogram: tuple[int, ...]


class CsvStats(NamedTuple):
    """The number of rows, and the statistics of the columns of numbers by name."""

    rows: int
    columns: dict[str, ColumnStats]


def check_column_type(name: str) -> str:
    return COLUMN_TYPES[choice("a column type", name, COLUMN_TYPES)]


def packed_options(options: CsvOptions) -> dict[str, Any]:
    """Every field, as the compiled module reads them."""
    fields: dict[str, Any] = dict.fromkeys(CsvOptions.__annotations__) | {"quotes": True, "skip_footer": 0}
    if unknown := options.keys() - fields:
        raise TypeError(named(f"{min(unknown)!r} is not an option for CSV files; those are {', '.join(fields)}"))
    fields.update(options)
    for name in ("delimiter", "decimal"):
        if (value := fields[name]) is not None and not (isinstance(value, str) and len(value.encode()) == 1):
            raise ValueError(named(f"{name} must be one ASCII character, not {value!r}"))
    if (order := fields["date_order"]) is not None:
        fields["date_order"] = _DATE_ORDERS[choice("a date order", order, _DATE_ORDERS) % 2]
    fields["types"] = [(name, check_column_type(kind)) for name, kind in (fields["types"] or {}).items()]
    fields["missing"] = () if fields["missing"] is None else fields["missing"]
    fields["on_note"] = fields["on_note"] or warn
    return fields


def load_csv(
    file: FilePath,
    column: str | None = None,
    *,
    dtype: DTypeLike = None,
    device: DeviceLike = None,
    progress: Progress = None,
    **options: Unpack[CsvOptions],
) -> Array:
    """A file of numbers as a matrix, or one column as a vector. Each number is rounded once from its text.

    `dtype` may be int64, float32 or float64. By default it is int64 if every value is an integer and none is missing,
    and otherwise float64. A missing value becomes NaN. An integer that float64 would round is an error, unless a float
    type was asked for. CsvOptions lists the further keywords.
    """
    if column is None:
        return _core.load_csv(file, packed_options(options), dtype, device, progress)
    return _core.load_csv_column(file, column, packed_options(options), dtype, device, progress)


def csv_schema(file: FilePath, *, progress: Progress = None, **options: Unpack[CsvOptions]) -> CsvSchema:
    """The columns' names and types. It reads the whole file, since its last value can decide a type."""
    rows, columns = _core.csv_schema(file, packed_options(options), progress)
    return CsvSchema(rows, list(map(CsvColumn._make, columns)))


def csv_stats(
    file: FilePath, *, histogram_bins: int = 0, progress: Progress = None, **options: Unpack[CsvOptions]
) -> CsvStats:
    """Exact statistics of each column of numbers, in bounded memory. Histograms take one more pass over the file."""
    rows, columns = _core.csv_stats(file, packed_options(options), histogram_bins, progress)
    stats = {
        name: ColumnStats(name, kind, count, missing, int(digits) if digits else total, *rest)
        for name, kind, count, missing, total, digits, *rest in columns
    }
    return CsvStats(rows, stats)
