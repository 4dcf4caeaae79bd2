#!/usr/bin/env python3
"""Times what the registry's functions leave out, beside NumPy: operators, loops over small vectors, and lists."""

from __future__ import annotations

import timeit
from typing import Any

import isobit as ib
import numpy as np

CALLS = {
    "A view": "x.T",
    "A slice": "x[1:, ::2]",
    "An addition": "stored(x + x)",
    "Reading an element": "float(v[0])",
    "100 steps of an oscillator": "p, u = v, v\nfor _ in range(100): u = u - 0.01 * p; p = p + 0.01 * u\nfloat(p[0])",
    "100 steps that each read a norm": "p = v\nfor _ in range(100): p = p / float(xp.sum(p * p)) ** 0.5 + v",
    "`asarray` of 1,000 lists of 3": "xp.asarray(lists)",
    "`asarray` of 1,000 of NumPy's rows": "xp.asarray(rows)",
    "`tolist` of 1,000 x 3": "table.tolist()",
}


def microseconds(code: str, xp: Any) -> float:
    values = np.random.default_rng(1).normal(size=(1000, 3))
    given = {"x": values[:20], "v": values[0], "table": values}
    names = {name: xp.asarray(array, device="cpu") for name, array in given.items()}
    stored = ib.eval if xp is ib else np.asarray
    timer = timeit.Timer(
        code, globals={**names, "xp": xp, "stored": stored, "lists": values.tolist(), "rows": [*values]}
    )
    calls = max(int(0.002 / min(timer.repeat(3, 1))), 1)
    return 1e6 * min(timer.repeat(15, calls)) / calls


def main() -> None:
    print("| Work | Isobit, microseconds | NumPy | Ratio |\n|---|---|---|---|")
    for name, code in CALLS.items():
        ours, theirs = microseconds(code, ib), microseconds(code, np)
        print(f"| {name} | {ours:.3g} | {theirs:.3g} | {theirs / ours:.2f} |")


if __name__ == "__main__":
    main()
