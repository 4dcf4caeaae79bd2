"""The calls of the functions that are composed of others."""

from __future__ import annotations

from collections.abc import Iterator

from call import NUMBERS, WIDE, Call, alike


def floats() -> Iterator[Call]:
    yield from alike("trunc signbit", "x")
    yield from alike("reciprocal", "positive")
    yield from alike("copysign", "x, y")
    yield from alike("logaddexp nextafter", "x, y", WIDE)
    yield from alike("isclose allclose", "x, y, 0.0, 20.0", WIDE)
    yield from alike("nan_to_num", "gaps", WIDE)


def shaping() -> Iterator[Call]:
    yield from alike("diagonal tril triu", "matrix")
    yield from alike("diag", "line")
    yield from alike("hstack vstack dstack column_stack", "[x, y]", NUMBERS)
    yield Call("unstack", "xp.unstack(x[:9])", "tuple(x[:9])", "x[:9].unbind()")
    yield Call("split", "xp.split(x, [1])", torch="x.tensor_split([1])")
    yield Call("array_split", "xp.array_split(x, 2)", torch="x.tensor_split(2)")
    yield Call("broadcast_arrays", "xp.broadcast_arrays(x, y[0])", torch="xp.broadcast_tensors(x, y[0])")
    yield Call("meshgrid", "xp.add(*xp.meshgrid(line, line, indexing='xy'))")
    yield Call("tile", "xp.tile(x, (2, 1))")
    yield Call("repeat", "xp.repeat(x, 2, axis)", torch="x.repeat_interleave(2, axis)")
    yield Call("repeat", "xp.repeat(matrix, counts, 0)", torch="matrix.repeat_interleave(counts, 0)")
    yield Call("take_along_axis", "xp.take_along_axis(x, places, axis)", torch="x.gather(axis, places)")


def sets() -> Iterator[Call]:
    yield Call("unique", "xp.unique(few)")
    yield Call("unique_values", "xp.unique_values(vector)", "xp.unique(vector)", "xp.unique(vector)", WIDE)
    for part in ("counts", "inverse"):
        theirs = f"xp.unique(few, return_{part}=True)"
        yield Call(f"unique_{part}", f"xp.unique_{part}(few)", theirs, theirs)
    yield Call("unique_all", "xp.unique_all(few)", "xp.unique(few, True, True, True)", "")
    yield Call("isin", "xp.isin(bins, few[:100])")
    yield Call("bincount", "xp.bincount(few)")


def signals() -> Iterator[Call]:
    yield Call("diff", "xp.diff(x, 1, axis)")
    gradient = "xp.gradient(x, dim=axis)[0]"
    yield Call("derivative", "xp.derivative(x, 1, axis)", "xp.gradient(x, axis=axis)", gradient, WIDE)
    yield Call("trapezoid", "xp.trapezoid(x, axis=axis)", torch="xp.trapezoid(x, dim=axis)", types=WIDE)
    yield Call("interp", "xp.interp(vector, rising, 2 * rising)", torch="", types=WIDE)
    yield Call("polyval", "xp.polyval(line[:5], unit)", torch="", types=WIDE)
    yield from alike("convolve correlate", "vector, line[:9]", WIDE, "")
    yield Call("cumprod", "xp.cumprod(near_one, axis)", types=WIDE)
    theirs = "xp.cumprod(near_one, axis)"
    yield Call("cumulative_prod", "xp.cumulative_prod(near_one, axis=axis)", theirs, theirs, WIDE)
    for name, ufunc in (("cummax", "maximum"), ("cummin", "minimum")):
        yield Call(name, f"xp.{name}(x, axis)", f"xp.{ufunc}.accumulate(x, axis)", f"xp.{name}(x, axis).values", WIDE)


def summaries() -> Iterator[Call]:
    yield Call("percentile", "xp.percentile(x, 90, axis)", torch="xp.quantile(x, 0.9, axis)", types=WIDE)
    weighted = "(x * positive).sum(axis) / positive.sum(axis)"
    yield Call("average", "xp.average(x, axis, positive)", torch=weighted, types=WIDE)
    yield from alike("cov corrcoef", "series", WIDE, "xp.{}(series.double())")


def tensors() -> Iterator[Call]:
    yield from alike("outer kron", "line, line", WIDE)
    yield Call("cross", "xp.cross(triples, triples[:1])", torch="xp.linalg.cross(triples, triples[:1])", types=WIDE)
    yield Call("trace", "xp.trace(matrix)", types=WIDE)
    yield Call("einsum", "xp.einsum('ij,ij->i', matrix, slope)", types=WIDE)
    yield Call("einsum", "xp.einsum('ij,kj->ik', tall, square)", types=WIDE)
    yield Call("tensordot", "xp.tensordot(tall, square, 1)", types=WIDE)
    yield Call("matrix_power", "xp.linalg.matrix_power(definite, 5)", types=WIDE)
    theirs = "xp.linalg.norm(x, 1, axis)"
    yield Call("vector_norm", "xp.linalg.vector_norm(x, axis=axis, ord=1)", theirs, theirs, WIDE)
    theirs = "xp.linalg.norm(matrix, 1)"
    yield Call("matrix_norm", "xp.linalg.matrix_norm(matrix, ord=1)", theirs, theirs, WIDE)


COMPOSED_CALLS = [call for area in (floats, shaping, sets, signals, summaries, tensors) for call in area()]
