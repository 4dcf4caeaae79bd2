import csv
import io
import json
import os
import pty
import select
import shutil
import signal
import subprocess
import termios
from pathlib import Path

import pytest
from driver import BINARY, refused, run, succeed
from gpu_samples import tool

AMD, I915, XE = "0000:03:00.0", "0000:00:02.0", "0000:0a:00.0"


def write(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())


def add_card(number, bus_id, vendor, driver, files):
    """Laid out as in sysfs, with its links."""
    device = Path("root/sys/devices/pci0000:00", bus_id)
    write(device, {"vendor": vendor, "device": "0x73bf", f"drm/card{number}/dev": "226:0", **files})
    (device / "driver").symlink_to(f"../../../bus/pci/drivers/{driver}")
    (device / f"drm/card{number}/device").symlink_to(f"../../../{bus_id}")
    Path("root/sys/class/drm").mkdir(parents=True, exist_ok=True)
    Path(f"root/sys/class/drm/card{number}").symlink_to(f"/sys/devices/pci0000:00/{bus_id}/drm/card{number}")
    return device


def add_client(pid, descriptor, bus_id, client, lines):
    text = f"pos:\t0\ndrm-pdev:\t{bus_id}\ndrm-client-id:\t{client}\n{lines}"
    write(f"root/proc/{pid}", {"comm": f"job{pid}", f"fdinfo/{descriptor}": text})


@pytest.fixture
def machine():
    monitor = {"temp1_input": 54000, "power1_average": 123_500_000, "power1_cap": 255_000_000, "fan1_input": 1500}
    monitor |= {"pwm1": 51, "freq1_input": 2_100_000_000, "freq2_input": 1_000_000_000}
    files = {"gpu_busy_percent": 73, "mem_busy_percent": 9, "mem_info_vram_used": 2**30, "mem_info_vram_total": 2**34}
    files["gpu_metrics"] = b"\x78\0\1\3".ljust(112, b"\0") + (1 | 1 << 33).to_bytes(8, "little")
    amd = add_card(0, AMD, "0x1002", "amdgpu", files | {f"hwmon/hwmon3/{name}": monitor[name] for name in monitor})
    card = {"gt_cur_freq_mhz": 350, "gt_max_freq_mhz": 1300, "gt/gt0/throttle_reason_pl1": 0}
    add_card(2, I915, "0x8086", "i915", {f"drm/card2/{name}": card[name] for name in card})
    files = {"tile0/gt0/freq0/cur_freq": 2400, "tile0/gt0/freq0/throttle/reason_thermal": 1}
    monitor = {"temp2_input": 48500, "energy1_input": 10**9, "power1_max": 0, "power2_max": 190_000_000}
    add_card(10, XE, "0x8086", "xe", files | {f"hwmon/hwmon1/{name}": monitor[name] for name in monitor})
    write("root/usr/share/misc", {"pci.ids": "#\n1002  AMD\n\t73a5  Other\n\t\t1 2  Sub\n\t73bf  Navi 21\n8086  Intel"})
    for descriptor in (4, 5):
        add_client(70, descriptor, AMD, 1, "drm-memory-vram:\t2048 KiB\ndrm-memory-gtt:\t9 KiB\ndrm-engine-gfx:\t5 ns")
    add_client(70, 6, AMD, 2, "drm-total-vram:\t9 MiB\ndrm-resident-vram:\t1 MiB")
    add_client(80, 3, I915, 1, "drm-total-system0:\t4096\ndrm-engine-render:\t1000 ns")
    return amd


def reading(**options):
    return json.loads(succeed("top", "--once", "--json", "--root", "root", **options))["gpus"]


def known(gpu):
    return {key: value for key, value in gpu.items() if value is not None}


def test_amd(machine):
    assert known(reading()[0]) == {
        **{"index": 0, "name": "Navi 21", "vendor": "AMD", "driver": "amdgpu", "bus_id": AMD},
        **{"load_percent": 73, "memory_load_percent": 9, "temperature_celsius": 54},
        **{"memory_used_bytes": 2**30, "memory_total_bytes": 2**34, "power_watts": 123.5, "power_limit_watts": 255},
        **{"clock_mhz": 2100, "memory_clock_mhz": 1000, "fan_percent": 20, "fan_rpm": 1500},
        "throttle_reasons": ["power_limit", "thermal"],
        "processes": [{"pid": 70, "name": "job70", "memory_bytes": 3 * 2**20, "load_percent": None}],
    }


def test_intel(machine):
    _, i915, xe = reading()
    assert known(i915) == {
        **{"index": 1, "name": "Intel GPU 8086:73bf", "vendor": "Intel", "driver": "i915", "bus_id": I915},
        **{"clock_mhz": 350, "max_clock_mhz": 1300, "throttle_reasons": []},
        "processes": [{"pid": 80, "name": "job80", "memory_bytes": 4096, "load_percent": None}],
    }
    assert (xe["temperature_celsius"], xe["clock_mhz"], xe["power_limit_watts"]) == (48.5, 2400, 190)
    assert (xe["throttle_reasons"], xe["power_watts"], xe["processes"]) == (["thermal"], None, [])


def test_text_and_csv(machine):
    text = succeed("top", "--once", "--root", "root").decode()
    assert "load 73%  memory 1024 / 16384 MiB  temperature 54 C  power 124 / 255 W" in text
    assert "load n/a  memory n/a  temperature n/a  power n/a" in text
    assert "job70" in text
    output = succeed("top", "--csv", "--count", "2", "--interval", "0.01", "--root", "root").decode()
    rows = list(csv.DictReader(io.StringIO(output)))
    assert [row["bus_id"] for row in rows] == [AMD, I915, XE] * 2
    assert [row["temperature_celsius"] for row in rows[:3]] == ["54.0", "", "48.5"]
    assert [row["throttle_reasons"] for row in rows[:3]] == ["power_limit thermal", "none", "thermal"]
    lines = succeed("top", "--json", "--count", "2", "--interval", "0.01", "--root", "root").splitlines()
    assert [len(json.loads(line)["gpus"]) for line in lines] == [3, 3]


def test_a_sleeping_gpu_is_left_asleep(machine):
    write(machine, {"power/runtime_status": "suspended"})
    gpu = reading()[0]
    assert "asleep" in gpu["problem"]
    assert gpu["temperature_celsius"] is None


def test_bad_files_are_missing_readings(machine):
    write(machine, {"gpu_busy_percent": "lots", "mem_info_vram_used": -1, "mem_info_vram_total": 10**30})
    write(machine, {"gpu_metrics": b"\x78\0\1\3"})
    temperature, power = machine / "hwmon/hwmon3/temp1_input", machine / "hwmon/hwmon3/power1_average"
    temperature.unlink()
    os.mkfifo(temperature)
    power.unlink()
    power.symlink_to(power.name)
    gpu = known(reading()[0])
    assert gpu["clock_mhz"] == 2100
    missing = {"load_percent", "memory_used_bytes", "memory_total_bytes", "temperature_celsius", "power_watts"}
    assert not (missing | {"throttle_reasons"}) & gpu.keys()


def test_names_stay_text(machine):
    write(machine, {"product_name": b'=cmd(),"\x1b[2J\xff'})
    write("root/proc/70", {"comm": "\x1b]0;title\a"})
    for options in [[], ["--json"], ["--csv"]]:
        output = succeed("top", "--once", "--root", "root", *options)
        assert output.isascii()
        assert b"\x1b" not in output
    assert next(csv.DictReader(io.StringIO(output.decode())))["name"] == "'=cmd(),\"\\x1b[2J\\xff"


def test_no_gpu():
    Path("root").mkdir()
    assert reading() == []
    assert succeed("top", "--root", "root") == b"No GPU was found.\n"


@pytest.fixture(scope="module")
def mock_nvml(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nvml")
    tool("cc", "-shared", "-fPIC", Path(__file__).with_name("mock_nvml.c"), "-o", folder / "libnvidia-ml.so.1")
    return os.environ | {"LD_LIBRARY_PATH": f"{folder}:{os.environ.get('LD_LIBRARY_PATH', folder)}"}


def test_nvml(mock_nvml):
    working, lost = json.loads(succeed("top", "--once", "--json", env=mock_nvml))["gpus"][:2]
    processes = working.pop("processes")
    assert known(working) == {
        **{"index": 0, "name": "Mock GPU", "vendor": "NVIDIA", "driver": "nvidia", "temperature_celsius": 61},
        **{"load_percent": 87, "memory_load_percent": 12, "memory_used_bytes": 3000, "memory_total_bytes": 8000},
        **{"power_watts": 250.5, "power_limit_watts": 400, "clock_mhz": 1410, "memory_clock_mhz": 1593},
        "throttle_reasons": ["power_limit", "thermal"],
    }
    assert [process["memory_bytes"] for process in processes] == [None, *range(1, 200)]
    assert (lost["problem"], lost["load_percent"]) == ("GPU is lost (NVML error 15)", None)


def test_nvml_that_does_not_start(mock_nvml):
    result = run("top", "--once", "--json", env=mock_nvml | {"MOCK_NVML_MISMATCH": "1"})
    assert result.returncode == 1
    assert b"version mismatch" in result.stderr
    assert "isobit doctor" in json.loads(result.stdout)["problems"][0]


def test_root_calls_no_driver(machine, mock_nvml):
    add_card(11, "0000:0b:00.0", "0x10de", "nvidia", {})
    write("root/proc/driver/nvidia/gpus/0000:0b:00.0", {"information": "Model: \t\t Tesla T4\nGPU UUID: \t GPU-1"})
    gpus = reading(env=mock_nvml)
    assert [gpu["vendor"] for gpu in gpus] == ["AMD", "Intel", "Intel", "NVIDIA"]
    assert (gpus[3]["name"], gpus[3]["uuid"], gpus[3]["load_percent"]) == ("Tesla T4", "GPU-1", None)


@pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="there is no NVIDIA driver")
def test_agrees_with_nvidia_smi():
    query = "--query-gpu=name,uuid,pci.bus_id,memory.total,clocks.max.graphics,temperature.gpu"
    rows = [line.split(", ") for line in tool("nvidia-smi", query, "--format=csv,noheader,nounits").splitlines()]
    gpus = [gpu for gpu in json.loads(succeed("top", "--once", "--json"))["gpus"] if gpu["driver"] == "nvidia"]
    for gpu, (name, uuid, bus_id, mebibytes, clock, temperature) in zip(gpus, rows, strict=True):
        assert (gpu["name"], gpu["uuid"], gpu["max_clock_mhz"]) == (name, uuid, int(clock))
        assert bus_id.lower().endswith(gpu["bus_id"])
        assert gpu["memory_total_bytes"] / 2**20 == pytest.approx(int(mebibytes), abs=1)
        assert gpu["temperature_celsius"] == pytest.approx(int(temperature), abs=5)


def read_until(terminal, wanted):
    seen = b""
    while wanted not in seen:
        assert select.select([terminal], [], [], 60)[0], seen
        seen += os.read(terminal, 65536)
        assert len(seen) < 10**7
    return seen


@pytest.mark.parametrize("ending", ["q", "signal"])
def test_the_live_screen_draws_history_and_restores_the_terminal(machine, ending):
    ours, theirs = pty.openpty()
    before = termios.tcgetattr(theirs)
    command = ["setsid", "--ctty", BINARY, "top", "--interval", "0.02", "--root", "root"]
    environment = os.environ | {"TERM": "xterm", "LC_ALL": "C.UTF-8"}
    write(machine, {"gpu_busy_percent": 0})
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=environment) as process:
        try:
            read_until(ours, b"Navi 21")
            assert termios.tcgetattr(theirs) != before
            write(machine, {"next": 100})
            (machine / "next").replace(machine / "gpu_busy_percent")
            read_until(ours, "▁██".encode())
            os.write(ours, b"q") if ending == "q" else process.terminate()
            read_until(ours, b"\x1b[?25h\x1b[?1049l")
            assert process.wait(60) == (0 if ending == "q" else -signal.SIGTERM)
        finally:
            process.kill()
    assert termios.tcgetattr(ours) == before
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--interval 0", 2, "from 0.01"),
        ("--interval nan", 2, "not 'nan'"),
        ("--count 0", 2, "whole number"),
        ("--csv --json", 2, "not both"),
        ("--root missing", 1, "cannot use missing as the root"),
        ("--root /bin/sh", 1, "Not a directory"),
    ],
)
def test_bad_requests(arguments, status, message):
    assert message in refused("top", *arguments.split(), status=status)
