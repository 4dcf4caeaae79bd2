"""Where the time goes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from . import _core
from ._typing import FilePath


class ProfileRow(NamedTuple):
    """The spans of one kind, device and name together. `kind` is "kernel", "transfer", "compilation" or "host".

    `bytes` is the least that had to be read and written. `share_of_bandwidth` is a kernel's bytes a second over those
    of a large copy on its device.
    """

    kind: str
    device: str
    name: str
    calls: int
    seconds: float
    longest_seconds: float
    bytes: float
    operations: float
    operations_per_byte: float | None
    share_of_bandwidth: float | None


class ProfileSpan(NamedTuple):
    """One launch, transfer, compilation or stretch of host work. `start` counts from the start of the profile."""

    kind: str
    device: str
    name: str
    track: str
    start: float
    seconds: float
    bytes: float
    operations: float


class Profile:
    """Records what all threads do on all devices during a `with` block, and holds the results after it.

    Elementwise operations are lazy, so call `eval` inside the block. With `measure_bandwidth`, its end times a copy on
    each device that ran a kernel, once in a process. Spans beyond `max_spans` count in `rows` alone.
    """

    def __init__(self, *, measure_bandwidth: bool = True, max_spans: int = 1_000_000) -> None:
        self._options = measure_bandwidth, max_spans
        self._profiler: object = None
        self._result: object = None

    def __enter__(self) -> Profile:
        if self._profiler is not None:
            raise ValueError("profile: this profile is running already")
        self._profiler, self._result = _core.start_profiler(*self._options), None
        return self

    def __exit__(self, *exception: object) -> None:
        profiler, self._profiler = self._profiler, None
        self._result = _core.stop_profiler(profiler)

    def _ended(self) -> object:
        if self._result is None:
            raise ValueError("profile: there are no results until the `with` block has ended")
        return self._result

    def _summary(self) -> tuple[Any, ...]:
        return _core.profile_summary(self._ended())

    @property
    def seconds(self) -> float:
        """From the start until all recorded work had ended."""
        return float(self._summary()[0])

    @property
    def rows(self) -> list[ProfileRow]:
        """By kind, and then the longest first."""
        return list(map(ProfileRow._make, self._summary()[1]))

    @property
    def bandwidths(self) -> dict[str, float]:
        """For each device that was measured, the bytes that a large copy reads plus writes in a second."""
        return dict(self._summary()[2])

    @property
    def spans(self) -> list[ProfileSpan]:
        """By start."""
        return list(map(ProfileSpan._make, _core.profile_spans(self._ended())))

    @property
    def dropped_spans(self) -> int:
        """How many there were beyond `max_spans`."""
        return int(self._summary()[3])

    def save_trace(self, path: FilePath) -> None:
        """Writes the spans in Chrome's trace event format, which Perfetto opens."""
        _core.save_trace(self._ended(), path)

    def __str__(self) -> str:
        return "Profile with no results yet" if self._result is None else _core.profile_text(self._result)


@contextmanager
def profile_range(name: str) -> Iterator[None]:
    """Names a block or a function in profiles and in Nsight. It does not wait for any device."""
    scope = _core.enter_range(name)
    try:
        yield
    finally:
        del scope
