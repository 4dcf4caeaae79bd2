"""Python's objects to and from the numbers that a table's column holds."""

from __future__ import annotations

import datetime
import decimal
import numbers
import re
import zoneinfo
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ._csv import check_column_type
from ._errors import named

_EPOCH = datetime.datetime(1970, 1, 1)
_MICROSECOND = datetime.timedelta(microseconds=1)
_FOUR_CENTURIES = datetime.timedelta(days=146097)
_MOST_PLACES = 18
_EXACT = decimal.Context(prec=decimal.MAX_PREC, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)

_CLASSES: list[tuple[type, str]] = [
    (str, "text"),
    (bool, "boolean"),
    (datetime.datetime, "timestamp"),
    (datetime.date, "date"),
    (decimal.Decimal, "decimal"),
    (numbers.Integral, "integer"),
]
# The other types that a column takes, with the widest column first.
_NARROWER = {"float": {"decimal", "integer", "boolean"}, "decimal": {"integer"}, "integer": {"boolean"}}


class Column(NamedTuple):
    """A column of a result. Its values are int, float, Decimal, bool, date, datetime or str, and None for a null."""

    name: str
    type: str
    values: list[Any]


def _time_zone(name: str) -> datetime.tzinfo | None:
    if re.fullmatch(r"[+-]\d\d:\d\d", name):
        return datetime.datetime.strptime(name, "%z").tzinfo
    try:
        return zoneinfo.ZoneInfo(name) if name else None
    except (KeyError, ValueError, OSError):
        # The moments are the same in any zone.
        return datetime.timezone.utc


def _calendar(unit: datetime.timedelta, show: Callable[[datetime.datetime], Any]) -> Callable[[int], Any]:
    def convert(count: int) -> Any:
        try:
            return show(_EPOCH + count * unit)
        except OverflowError:
            # Python has only the years 1 to 9999, so any other stays text. The calendar repeats every 400 years.
            cycles = 1 if count < 0 else -1
            near = show(_EPOCH + (count * unit + cycles * _FOUR_CENTURIES))
            return f"{near.year - 400 * cycles:04}{str(near)[4:]}"

    return convert


def _converter(kind: str, scale: int, zone: str) -> Callable[[int], Any] | None:
    if kind == "date":
        return _calendar(datetime.timedelta(days=1), datetime.datetime.date)
    if kind == "timestamp":
        if (clocks := _time_zone(zone)) is None:
            return _calendar(_MICROSECOND, lambda time: time)
        return _calendar(_MICROSECOND, lambda time: time.replace(tzinfo=datetime.timezone.utc).astimezone(clocks))
    if kind == "decimal":
        return lambda units: _EXACT.scaleb(units, -scale)
    return bool if kind == "boolean" else None


def unpacked_column(name: str, kind: str, held: Iterable[Any], missing: Iterable[int], scale: int, zone: str) -> Column:
    convert = _converter(kind, scale, zone)
    values = map(convert, held) if convert else held
    return Column(name, kind, [None if is_null else value for value, is_null in zip(values, missing, strict=True)])


def _refusal(name: str, problem: str) -> ValueError:
    return ValueError(named(f"column {name!r} {problem}"))


def _listed(name: str, given: Any) -> list[Any]:
    if isinstance(given, (str, bytes)):
        raise TypeError(named(f"column {name!r} must be a list of values, not one {type(given).__name__}"))
    if hasattr(given, "isna"):
        return [None if gap else value for value, gap in zip(given.tolist(), given.isna().tolist(), strict=True)]
    # NumPy lists times that are finer than Python's as plain integers.
    if re.fullmatch(r"(datetime|timedelta)64\[\d*[npfa]s\]", str(getattr(given, "dtype", ""))):
        coarse = given.astype(f"{given.dtype.kind}8[us]")
        if (coarse.astype(given.dtype).view("i8") != given.view("i8")).any():
            raise _refusal(name, "holds a time finer than a microsecond; round it first")
        given = coarse
    return list(given.tolist() if hasattr(given, "tolist") else given)


def _type_of(kind: type) -> str:
    other = "float" if hasattr(kind, "__float__") else kind.__name__
    return next((name for base, name in _CLASSES if issubclass(kind, base)), other)


def _chosen_type(name: str, values: list[Any], found: set[str]) -> str:
    choices = ("float", "decimal", "timestamp", "date", "text", "integer", "boolean")
    kind = next((choice for choice in choices if choice in found), "integer")
    for value in values if kind == "float" and len(found) > 1 else ():
        if isinstance(value, numbers.Integral) and float(value) != int(value):
            remedy = f"pass types={{{name!r}: 'float'}} to round it"
            raise _refusal(name, f"holds {value}, which would lose digits among its floats; {remedy}")
    return kind


def _scale_of(name: str, values: Iterable[Any]) -> int:
    scale = 0
    for value in values:
        exponent = value.as_tuple().exponent if isinstance(value, decimal.Decimal) else 0
        if not isinstance(exponent, int) or abs(exponent) > _MOST_PLACES:
            remedy = f"pass types={{{name!r}: 'float'}} to round it"
            raise _refusal(name, f"holds {value}, but a decimal is finite and has up to 18 digits; {remedy}")
        scale = max(scale, -exponent)
    return scale


def _zone_of(name: str, times: Iterable[Any]) -> str:
    """Their own, if they share one, and otherwise UTC."""
    zones = set()
    for time in times:
        if getattr(time, "nanosecond", 0):
            raise _refusal(name, f"holds {time}, which is finer than a microsecond; round it first")
        offset = re.sub(r"^(.\d\d)(\d\d)$", r"\1:\2", time.strftime("%z")) if time.tzinfo else ""
        zones.add(getattr(time.tzinfo, "key", None) or (offset if len(offset) <= 6 and offset != "+00:00" else "UTC"))
    if len(zones) > 1 and "" in zones:
        raise _refusal(name, "holds times both with and without a time zone")
    return "UTC" if len(zones) > 1 else "".join(zones)


def packed_column(name: str, given: Iterable[Any], kind: str | None) -> tuple[Any, ...]:
    values = _listed(name, given)
    found = set(map(_type_of, set(map(type, values)) - {type(None)}))
    kind = _chosen_type(name, values, found) if kind is None else check_column_type(kind)
    if misfits := found - {kind, *_NARROWER.get(kind, ())}:
        raise _refusal(name, f"is of type {kind}, but holds a value of type {min(misfits)}")
    present = (value for value in values if value is not None)
    scale = _scale_of(name, present) if kind == "decimal" else 0
    zone = _zone_of(name, present) if kind == "timestamp" else ""
    epoch = _EPOCH.replace(tzinfo=datetime.timezone.utc if zone else None)
    converters: dict[str, Callable[[Any], int]] = {
        "date": lambda day: day.toordinal() - epoch.toordinal(),
        "timestamp": lambda time: (time - epoch) // _MICROSECOND,
        "decimal": lambda number: int(_EXACT.scaleb(number, scale)),
        "boolean": int,
    }
    blank = "" if kind == "text" else 0
    convert = converters.get(kind)
    held = [blank if value is None else convert(value) if convert else value for value in values]
    return name, kind, held, [value is None for value in values], scale, zone
