"""That each reading is in its place. The sensors themselves are tested through the command."""

import isobit as ib
import pytest
from support import has_cuda


def test_a_recorded_machine(tmp_path):
    card = tmp_path / "sys/devices/pci0000:00/0000:03:00.0"
    files = {"vendor": "0x1002", "device": "0x73bf", "class": "0x030000", "gpu_busy_percent": 73, "mem_busy_percent": 9}
    files |= {"mem_info_vram_used": 5, "mem_info_vram_total": 6, "uevent": "DRIVER=amdgpu\nPCI_SLOT_NAME=0000:03:00.0"}
    monitor = {"temp1_input": 54000, "power1_average": 123_000_000, "power1_cap": 255_000_000, "fan1_input": 1500}
    for name, value in (files | {f"hwmon/hwmon3/{name}": value for name, value in monitor.items()}).items():
        (card / name).parent.mkdir(parents=True, exist_ok=True)
        (card / name).write_text(f"{value}\n")
    (card / "driver").symlink_to("../../../bus/pci/drivers/amdgpu")
    (tmp_path / "sys/class/drm/card0").mkdir(parents=True)
    (tmp_path / "sys/class/drm/card0/device").symlink_to("../../../devices/pci0000:00/0000:03:00.0")

    sensors = ib.GpuSensors(tmp_path)
    [gpu] = sensors.read()
    assert (gpu.vendor, gpu.driver, gpu.bus_id, gpu.problem) == ("AMD", "amdgpu", "0000:03:00.0", "")
    assert (gpu.load_percent, gpu.memory_load_percent, gpu.memory_used_bytes, gpu.memory_total_bytes) == (73, 9, 5, 6)
    assert (gpu.temperature_celsius, gpu.power_watts, gpu.power_limit_watts, gpu.fan_rpm) == (54, 123, 255, 1500)
    assert (gpu.clock_mhz, sensors.problems, sensors.read("0000:03:00.0")) == (None, [], gpu)
    with pytest.raises(ib.DeviceError, match="0000:04:00"):
        sensors.read("0000:04:00.0")
    with pytest.raises(OSError, match="absent"):
        ib.GpuSensors(tmp_path / "absent")


@pytest.mark.skipif(not has_cuda(), reason="needs CUDA")
def test_this_machines_gpu():
    device = ib.Device("cuda")
    gpu = ib.GpuSensors().read(device)
    assert (gpu.vendor, gpu.name) == ("NVIDIA", device.info.model)
    assert 0 < gpu.memory_used_bytes < gpu.memory_total_bytes
    assert all(process.pid > 0 for process in gpu.processes)
