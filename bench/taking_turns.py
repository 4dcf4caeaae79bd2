"""Times calls that are to be compared."""

import statistics
import time
from collections.abc import Callable
from typing import Any


def seconds(calls: list[Callable[[], Any]], wait: Callable[[], None], rounds: int) -> list[float]:
    """The median time of each call. They take turns, since a busy card slows down."""
    repeats = []
    for call in calls:
        call()
        wait()
        start = time.perf_counter()
        call()
        wait()
        repeats.append(max(1, min(200, round(0.004 / (time.perf_counter() - start)))))
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds):
        for call, count, taken in zip(calls, repeats, times, strict=True):
            call()
            wait()
            start = time.perf_counter()
            for _ in range(count):
                call()
            wait()
            taken.append((time.perf_counter() - start) / count)
    return [statistics.median(taken) for taken in times]
