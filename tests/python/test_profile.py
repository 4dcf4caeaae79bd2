"""Profiles, from Python."""

import json

import isobit as ib
import numpy as np
import pytest


@pytest.mark.parametrize("device", [status.info.name for status in ib.list_devices() if not status.problem])
def test_rows_spans_and_text(device):
    x = ib.asarray(np.ones((10, 100), np.float32), device=device)
    with ib.Profile() as profile, ib.profile_range("step"):
        ib.eval(x * x)
    (kernel,) = [row for row in profile.rows if row.kind == "kernel"]
    assert kernel[:4] == ("kernel", device, "map(multiply) float32", 1)
    assert (kernel.bytes, kernel.operations, kernel.operations_per_byte) == (8000, 1000, 0.125)
    assert kernel.share_of_bandwidth == 8000 / kernel.seconds / profile.bandwidths[device]
    assert 0 < kernel.seconds == kernel.longest_seconds < profile.seconds
    assert profile.spans[0][:4] == ("host", "", "step", "thread 1")
    assert profile.dropped_spans == 0
    assert "map(multiply) float32" in str(profile)


def test_names_stay_text(tmp_path):
    name = 'a "b" \\ c\n\x1b[2J é'

    @ib.profile_range(name)
    def step():
        pass

    with ib.Profile() as profile:
        step()
        step()
    assert [(row.name, row.calls) for row in profile.rows] == [(name, 2)]
    assert "\x1b" not in str(profile)
    profile.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text(encoding="utf-8"))["traceEvents"]
    assert [event["name"] for event in events if event["ph"] == "X"] == ['a "b" \\ c\\x0a\\x1b[2J é'] * 2


def test_an_exception_ends_it():
    profile = ib.Profile(measure_bandwidth=False, max_spans=0)

    def look_too_early():
        with profile:
            ib.eval(ib.arange(10) * 2)
            return profile.rows

    with pytest.raises(ValueError, match="no results until"):
        look_too_early()
    ib.eval(ib.arange(10) * 2)
    assert (profile.rows[0].calls, profile.spans, profile.dropped_spans, profile.bandwidths) == (1, [], 1, {})
    with profile, pytest.raises(ValueError, match="running already"):
        profile.__enter__()
    assert profile.rows == []
