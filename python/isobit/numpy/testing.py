"""The assertions that programs use most."""

from __future__ import annotations

from typing import Any

import isobit as ib

__all__ = ["assert_allclose", "assert_array_equal"]


def _require(holds: ib.Array, actual: ib.Array, desired: ib.Array, message: str) -> None:
    if not ib.all(holds):
        count = int(ib.count_nonzero(~holds))
        raise AssertionError(
            f"{count} of {holds.size} elements differ. {message}\nactual: {actual}\ndesired: {desired}"
        )


def _on_host(actual: Any, desired: Any) -> tuple[ib.Array, ib.Array]:
    a, b = ib.asarray(actual, device="cpu"), ib.asarray(desired, device="cpu")
    if a.ndim and b.ndim and a.shape != b.shape:
        raise AssertionError(f"the shapes {a.shape} and {b.shape} differ")
    return a, b


def assert_allclose(
    actual: Any, desired: Any, rtol: float = 1e-7, atol: float = 0, equal_nan: bool = True, err_msg: str = ""
) -> None:
    a, b = _on_host(actual, desired)
    _require(ib.isclose(a, b, rtol, atol, equal_nan), a, b, err_msg)


def assert_array_equal(actual: Any, desired: Any, err_msg: str = "") -> None:
    a, b = _on_host(actual, desired)
    _require((a == b) | (ib.isnan(a) & ib.isnan(b)), a, b, err_msg)
