"""isobit bench --machine: that its figures are there and fit together, not how large they are."""

import json

import pytest
from driver import devices_under_test, succeed


@pytest.mark.parametrize("device", devices_under_test())
def test_the_report_is_whole(device):
    report = json.loads(succeed("bench", "--machine", "--json", "--device", device))
    sizes = [one["bytes"] for one in report["working_sets"]]
    assert sizes == sorted(set(sizes))
    assert sizes[0] == 16 << 10
    assert all(one["gb_per_second"] > 0 for one in report["working_sets"])
    assert report["cache_bytes"] in [None, *sizes[:-1]]
    assert report["launch"]["round_trip_microseconds"] > 0
    if device == "cpu":
        assert report["memory_spaces"] == report["transfers"] == report["break_even"] == []
        return
    assert [space["name"] for space in report["memory_spaces"]] == ["global", "constant", "texture", "local"]
    assert [transfer["memory"] for transfer in report["transfers"]] == ["pageable", "pinned"]
    assert report["barriers"][0]["threads"] == 64
    for job in report["break_even"]:
        assert job["elements"] is job["elements_with_start_up"] is None or (
            job["elements"] <= min(job["largest_timed"], job["elements_with_start_up"])
        )
    assert bool(report["blocks"]) == ("NVIDIA" in report["model"])
    if blocks := report["blocks"]:
        assert len({block["multiprocessor"] for block in blocks}) == len(blocks) // 3
        assert min(block["start_microseconds"] for block in blocks) == 0
        assert all(block["end_microseconds"] - block["start_microseconds"] > 19.9 for block in blocks)


def test_the_text_ends_with_whether_the_device_pays():
    device = devices_under_test()[-1]
    text = succeed("bench", "--machine", "--device", device).decode()
    assert "working set" in text
    assert " pay" in text.splitlines()[-1]
