"""Each rule of `isobit doctor` on a machine with its fault, and on the nearest machine without it."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest
from doctor_machine import (
    CUBIN,
    GTX_1080,
    H100,
    KERNEL,
    L40,
    LIB,
    PTX,
    RTX_4090,
    RTX_5090,
    ZSTD,
    Machine,
    address,
    fatbin,
    hip_bundle,
    section,
    uuid,
)

ERROR, WARNING, INFO = "error", "warning", "info"


@dataclass
class Scene:
    build: object
    rule: str
    severity: str
    says: tuple
    message: str


SCENES = []


def scene(rule, severity, *says, message=""):
    """`build(machine, faulty)` sets the scene. `message` is the error that a user would see in the faulty one."""

    def register(build):
        SCENES.append(pytest.param(Scene(build, rule, severity, says, message), id=build.__name__))
        return build

    return register


# The card and the module


@scene("no-gpu", INFO, "no GPU", message="CUDA driver version is insufficient for CUDA runtime version")
def no_gpu(m, faulty):
    m.without_nvidia()
    if not faulty:
        m.pci("0000:00:02.0", 0x8086, 0x46A6, 0x030000, "i915")


@scene("no-gpu", ERROR, "libapp.so uses CUDA")
def cuda_program_without_gpu(m, faulty):
    m.cuda_program(fatbin((CUBIN, 89, 0, 0)))
    if faulty:
        m.without_nvidia()


@scene("gpu-off-the-bus", ERROR, "Xid (PCI:0000:44:00): 79", "-lgc", message="GPU has fallen off the bus")
def xid_79(m, faulty):
    m.log(f"NVRM: Xid (PCI:0000:44:00): {'79, GPU has fallen off the bus' if faulty else '43, Ch 00000008'}")


@scene("gpu-off-the-bus", ERROR, "all ones")
def configuration_reads_ones(m, faulty):
    # A virtual function has no ids either.
    m.write(f"/sys/bus/pci/devices/{address(0)}/config", b"\xff" * 4 + (b"\xff" if faulty else b"\0") * 60)


@scene("gpu-off-the-bus", ERROR, "not responding")
def off_the_bus_in_this_boot(m, faulty):
    m.remove("/dev/kmsg")
    lines = ["Linux version 6.8.0", "NVRM: fallen off the bus and is not responding to commands."]
    m.write("/var/log/kern.log", "".join(f"May 1 box kernel: {line}\n" for line in (lines if faulty else lines[::-1])))


@scene(
    "driver-too-new",
    ERROR,
    "580",
    "595.58.03",
    message="NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.",
)
def pascal_with_595(m, faulty):
    m.gpus(GTX_1080)
    m.driver("595.58.03" if faulty else "580.95.05")
    m.log("NVRM:  supported through the NVIDIA 580.xx Legacy drivers.")
    if faulty:
        m.unload()


@scene(
    "nouveau-owns-gpu",
    ERROR,
    "blacklist nouveau",
    message="NVRM: The NVIDIA probe routine was not called for 3 device(s).",
)
def nouveau(m, faulty):
    if faulty:
        m.unload("nouveau")


@scene("other-driver-owns-gpu", ERROR, "vfio-pci")
def passed_through(m, faulty):
    if faulty:
        m.unload("vfio-pci")


@scene(
    "open-module-unsupported",
    ERROR,
    "Turing",
    "proprietary",
    message="installed in this system is not supported by open",
)
def open_module_on_pascal(m, faulty):
    m.gpus(GTX_1080)
    m.module("550.90.07", open_source=faulty)


@scene("open-module-unsupported", ERROR, "550.90.07")
def open_module_on_disk(m, faulty):
    m.gpus(GTX_1080)
    m.write(f"/lib/modules/{KERNEL}/modules.dep", "kernel/nvidia-drm.ko: kernel/nvidia.ko\nkernel/nvidia.ko:\n")
    licence = b"Dual MIT/GPL" if faulty else b"NVIDIA"
    m.elf(
        f"/lib/modules/{KERNEL}/kernel/nvidia.ko", section(".modinfo", b"version=550.90.07\0license=" + licence + b"\0")
    )
    if faulty:
        m.unload()


@scene("open-module-required", ERROR, "10de:2b85", "570-open", message="No devices were found")
def blackwell(m, faulty):
    m.gpus(RTX_5090)
    m.driver("570.124.06", open_source=not faulty)
    m.toolkit("12.8")
    if faulty:
        m.log("NVRM: GPU 0000:01:00.0: RmInitAdapter failed! (0x22:0x56:884)")


@scene("gpu-init-failed", ERROR, "Above 4G", message="RmInitAdapter failed! (0x22:0x56:884)")
def blackwell_on_the_open_module(m, faulty):
    blackwell(m, False)
    m.log("NVRM: GPU 0000:01:00.0: RmInitAdapter failed! (0x22:0x56:884)")
    m.answer(status=100 if faulty else 0)


@scene(
    "module-not-built",
    ERROR,
    "6.5.0-9",
    "make.log",
    "linux-headers",
    message="Error! Bad return status for module build on kernel: 6.14.4",
)
def new_kernel(m, faulty):
    m.write("/lib/modules/6.5.0-9/modules.dep", "updates/dkms/nvidia.ko.zst:\n")
    m.write("/var/lib/dkms/nvidia/470.256.02/build/make.log")
    if faulty:
        m.unload()
        m.write(f"/lib/modules/{KERNEL}/modules.dep", "kernel/drivers/video/fbdev/nvidia/nvidiafb.ko:\n")


@scene(
    "module-signature-rejected",
    ERROR,
    "Secure Boot is on",
    "mokutil --import",
    message="could not insert 'nvidia': Key was rejected by service",
)
def secure_boot(m, faulty):
    m.write("/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c", b"\6\0\0\0\1")
    m.write("/sys/kernel/security/lockdown", "none [integrity] confidentiality\n")
    if faulty:
        m.unload()


@scene("module-signature-rejected", ERROR, "sig_enforce")
def signatures_enforced(m, faulty):
    m.write("/proc/cmdline", "ro quiet module.sig_enforce=1\n")
    if faulty:
        m.unload()


@scene("driver-not-installed", ERROR, "not installed")
def fresh_install(m, faulty):
    if faulty:
        m.unload()
        m.remove(f"{LIB}/libnv*", f"{LIB}/libcuda*", "/etc/OpenCL/vendors/*")
        m.write(f"/lib/modules/{KERNEL}/modules.dep")


@scene("module-not-loaded", ERROR, "/etc/modprobe.d/prime.conf", "modprobe nvidia")
def blacklisted(m, faulty):
    m.write("/etc/modprobe.d/prime.conf", "blacklist nvidia\n")
    if faulty:
        m.unload()


@scene("gsp-firmware-failed", ERROR, "holds no gsp", message="RmInitAdapter: Cannot initialize GSP firmware RM")
def gsp(m, faulty):
    m.write("/lib/firmware/nvidia/535.54.03/gsp_ga10x.bin")
    m.log("NVRM: RmInitAdapter: Cannot initialize GSP firmware RM", "NVRM: RmInitAdapter failed! (0x62:0x65:1792)")
    m.answer(status=100 if faulty else 0)


@scene("gpu-not-claimed", WARNING, address(1))
def second_card_ignored(m, faulty):
    m.pci(address(1), 0x10DE, 0x2684 if faulty else 0x22BA, 0x030000 if faulty else 0x040300, None)


# Device nodes and the kernel log


@scene("slurm-no-gpu", ERROR, "--gres=gpu:1", message="invalid literal for int() with base 10: 'NoDevFiles'")
def no_gres(m, faulty):
    m.environment.update(SLURM_JOB_ID="7", CUDA_VISIBLE_DEVICES="NoDevFiles" if faulty else "0")


@scene("slurm-no-gpu", ERROR, "SLURM_JOB_GPUS")
def no_gres_under_a_cgroup(m, faulty):
    m.environment["SLURM_JOB_ID"] = "7"
    m.write("/sys/fs/cgroup/devices/devices.list", "c 195:255 rwm\n" + ("" if faulty else "c 195:0 rwm\n"))


@scene("container-without-gpu", ERROR, "--gpus all", "35", message="35")
def container_without_gpus(m, faulty):
    m.container()
    if faulty:
        m.remove("/dev/nvidia*", f"{LIB}/libnv*", f"{LIB}/libcuda*")


@scene(
    "device-cgroup-denies",
    ERROR,
    "daemon-reload",
    "create-dev-char-symlinks",
    message="Failed to initialize NVML: Unknown Error",
)
def daemon_reload(m, faulty):
    m.container()
    m.write("/sys/fs/cgroup/devices/devices.list", "c 195:* m\n" + ("" if faulty else "c 195:255 rw\nc 195:0 rw\n"))


@scene(
    "device-permissions", ERROR, "usermod -aG vglusers", message="Failed to initialize NVML: Insufficient Permissions"
)
def virtualgl(m, faulty):
    if faulty:
        m.deny("/dev/nvidiactl", "vglusers")


@scene("device-permissions", ERROR, "--group-add 109")
def group_unknown_in_container(m, faulty):
    m.container()
    if faulty:
        m.deny("/dev/nvidiactl", "")


@scene("device-nodes-missing", ERROR, "nvidia-modprobe -c 0 -u")
def no_nodes(m, faulty):
    m.remove("/dev/nvidia*")
    m.write("/usr/bin/nvidia-modprobe", mode=0o755 if faulty else 0o4755)


@scene(
    "uvm-missing",
    ERROR,
    "nvidia-modprobe -c 0 -u",
    "nvidia_uvm is not loaded",
    message="failed call to cuInit: CUDA_ERROR_UNKNOWN",
)
def no_uvm(m, faulty):
    m.remove("/dev/nvidia-uvm")
    m.write("/proc/modules", "nvidia 54296576 0 - Live 0x0\n")
    if not faulty:
        m.write("/usr/bin/nvidia-modprobe", mode=0o4755)


@scene(
    "uvm-broken-by-suspend",
    ERROR,
    "modprobe -r nvidia_uvm",
    message="CUDA unknown error - this may be due to an incorrectly set up environment",
)
def suspended(m, faulty):
    m.write("/sys/power/suspend_stats/success", "2\n")
    m.log("NVRM: Xid (PCI:0000:01:00): 13, Graphics Exception")
    m.answer(status=999 if faulty else 0)


@scene("xid-gpu-fault", ERROR, "Xid 119", "--gpu-reset", message="Xid 119")
def gsp_timeout(m, faulty):
    m.log(f"NVRM: Xid (0000:01:00): {119 if faulty else 63}, pid=77, name=python, Timeout")


@scene(
    "xid-program-fault",
    INFO,
    "Xid 31: a page fault",
    "Xid 999: not in our table",
    message="an illegal memory access was encountered",
)
def page_fault(m, faulty):
    m.log(*(f"NVRM: Xid (PCI:0000:01:00): {xid}, pid=77, Ch 8" for xid in ((31, 999) if faulty else (92, 45))))


# The driver's libraries

STUBS = "/usr/local/cuda/lib64/stubs"


@scene("stub-libcuda", ERROR, STUBS, "unset LD_LIBRARY_PATH", message="CUDA driver is a stub library")
def stub(m, faulty):
    m.write(f"{STUBS}/libcuda.so")
    m.link(f"{STUBS}/libcuda.so.1", "libcuda.so")
    m.environment["LD_LIBRARY_PATH"] = STUBS if faulty else f"{LIB}:{STUBS}"


@scene("stub-libcuda", ERROR, "/tmp/copy/libcuda.so.1", "RPATH")
def copied_stub_in_rpath(m, faulty):
    m.elf("/tmp/copy/libcuda.so.1", "int cuInit(int flags) { return 34; }")
    m.program(needs=["/tmp/copy/libcuda.so.1"], flags=["-Wl,--disable-new-dtags,-rpath,/tmp/copy"] * faulty)


@scene("stub-libcuda-so", ERROR, f"{STUBS}/libcuda.so", message="CUDA_ERROR_STUB_LIBRARY")
def stub_without_link(m, faulty):
    m.write(f"{STUBS}/libcuda.so")
    m.environment["LD_LIBRARY_PATH" if faulty else "LIBRARY_PATH"] = STUBS


@scene(
    "wsl-linux-driver",
    ERROR,
    "525.60.13",
    "/usr/lib/wsl/lib",
    message="Call to cuInit results in CUDA_ERROR_NO_DEVICE (100)",
)
def driver_in_wsl(m, faulty):
    m.wsl()
    if faulty:
        m.library(f"{LIB}/libcuda.so.1", "525.60.13")


@scene("wsl-linux-driver", WARNING, "may hide", "also holds")
def driver_behind_that_of_windows(m, faulty):
    m.wsl()
    m.write("/etc/ld.so.conf.d/ld.wsl.conf", "/usr/lib/wsl/lib\n")
    if faulty:
        m.library(f"{LIB}/libcuda.so.1", "525.60.13")


@scene("wsl-no-libcuda", WARNING, "libdxcore.so", "Windows driver")
def windows_supplies_nothing(m, faulty):
    m.wsl()
    if faulty:
        m.remove("/usr/lib/wsl/lib/libcuda*", "/usr/lib/wsl/lib/libnv*")


def compat(m, version):
    m.container()
    m.library("/usr/local/cuda/compat/libcuda.so.1", version)
    m.write("/etc/ld.so.conf.d/00-compat.conf", "/usr/local/cuda/compat\n")


@scene(
    "compat-libcuda-too-old",
    ERROR,
    "575.57.08",
    "580.105.08",
    "ldconfig",
    message="Error 803: system has unsupported display driver / cuda driver combination",
)
def old_compat(m, faulty):
    m.gpus(L40)
    m.driver("580.105.08" if faulty else "550.90.07")
    compat(m, "575.57.08")


@scene("compat-libcuda-unsupported", ERROR, "GeForce", "Upgrade the host", message="Error 804")
def compat_on_geforce(m, faulty):
    m.gpus(RTX_4090 if faulty else L40)
    compat(m, "575.57.08")


@scene("driver-library-stray", ERROR, "/opt/old", "470.57.02")
def stray_library(m, faulty):
    m.library("/opt/old/libcuda.so.1", "470.57.02" if faulty else "550.90.07")
    m.environment["LD_LIBRARY_PATH"] = "/opt/old"


@scene(
    "driver-packages-mixed", ERROR, "570.124.06", "570.124.04", "one release", message="NVML library version: 570.124"
)
def third_component(m, faulty):
    m.module("570.124.06")
    m.write(f"/var/lib/dkms/nvidia/570.124.06/{KERNEL}/x86_64/log/make.log")
    m.libraries("570.124.04" if faulty else "570.124.06")


@scene(
    "driver-version-mismatch",
    ERROR,
    "550.90.07",
    "550.107.02",
    "reboot",
    message="Failed to initialize NVML: Driver/library version mismatch",
)
def upgraded(m, faulty):
    m.libraries("550.107.02")
    m.write(f"/var/lib/dkms/nvidia/550.107.02/{KERNEL}/x86_64/log/make.log")
    m.log("NVRM: API mismatch: the client has the version 550.107.02, but")
    if not faulty:
        m.module("550.107.02")


@scene(
    "container-lacks-compute",
    ERROR,
    "compute,utility",
    message="ImportError: libcuda.so.1: cannot open shared object file",
)
def utility_only(m, faulty):
    m.container()
    if faulty:
        m.remove(f"{LIB}/libcuda*")


@scene("libcuda-missing", ERROR, "LD_LIBRARY_PATH=/usr/local/nvidia/lib64")
def off_the_path(m, faulty):
    m.remove(f"{LIB}/libcuda*")
    m.library("/usr/local/nvidia/lib64/libcuda.so.1", "550.90.07")
    if not faulty:
        m.environment["LD_LIBRARY_PATH"] = "/usr/local/nvidia/lib64"


# The mask


def job(m, ids, mask, nodes):
    m.gpus(*[L40] * 8)
    allowed = "".join(f"c 195:{minor} rwm\n" for minor in (*nodes, 255))
    m.write("/sys/fs/cgroup/devices/devices.list", allowed)
    m.environment.update(SLURM_JOB_ID="7", SLURM_JOB_GPUS=ids, CUDA_VISIBLE_DEVICES=mask)


@scene("slurm-container-unconstrained", ERROR, "ConstrainDevices=yes", message="no CUDA-capable device is detected")
def slurm_container(m, faulty):
    job(m, "5", "5" if faulty else "0", range(8))
    m.container()
    m.remove(*(f"/dev/nvidia{minor}" for minor in range(8) if minor != 5))


@scene(
    "slurm-global-ids",
    ERROR,
    "SLURM_JOB_GPUS=4,5",
    "CUDA_VISIBLE_DEVICES=0,1",
    message="RuntimeError: No CUDA GPUs are available",
)
def global_ids(m, faulty):
    job(m, "4,5", "4,5" if faulty else "0,1", (4, 5))


@scene(
    "slurm-allocation", INFO, f"entry '1' is CUDA device 1: physical GPU 5, NVIDIA L40, {uuid(5)}, bus id {address(5)}"
)
def constrained_job(m, faulty):
    if faulty:
        job(m, "4,5", "0,1", (4, 5))


@scene("slurm-allocation", INFO, "entry '6' is CUDA device 0: physical GPU 6", "holds physical GPU 6")
def unconstrained_job(m, faulty):
    if faulty:
        job(m, "6", "6", range(8))


@scene("mask-host-index", ERROR, "host's index", message="100")
def forwarded(m, faulty):
    m.gpus(RTX_4090, RTX_4090)
    m.container()
    m.remove("/dev/nvidia0")
    m.environment["CUDA_VISIBLE_DEVICES"] = "1" if faulty else "0"


def mask_scene(name, rule, severity, bad, good, *says, message=""):
    def build(m, faulty):
        m.gpus(RTX_4090, RTX_4090)
        m.environment["CUDA_VISIBLE_DEVICES"] = bad if faulty else good

    build.__name__ = name
    scene(rule, severity, *says, message=message)(build)


mask_scene("index", "mask-out-of-range", ERROR, "2", "1", "highest index is 1", message="cudaErrorNoDevice")
mask_scene("second_index", "mask-out-of-range", WARNING, "0,2", "1,0", "cut short", message="invalid device ordinal")
mask_scene("empty", "mask-empty", ERROR, "", "0,", "Ray", message="CUDA_ERROR_NO_DEVICE")
mask_scene("all", "mask-invalid", ERROR, "all", "0, 1", "NVIDIA_VISIBLE_DEVICES")
mask_scene("quotes", "mask-invalid", ERROR, '"0"', "+0", "quotes")
mask_scene("negative", "mask-invalid", ERROR, "-1", "-0", "negative")
mask_scene("repeated", "mask-invalid", ERROR, "0,1,0", "MIG-GPU-0a2b3c4d/13/0", "twice")
mask_scene("uuid", "mask-invalid", ERROR, "GPU-ffff", uuid(1)[:8], "nvidia-smi -L")
mask_scene("carriage_return", "mask-stray-characters", WARNING, "0\r", "MIG-1a2b", "Windows line ends")


@scene("mask-stray-characters", WARNING, "NVIDIA_VISIBLE_DEVICES", message="device error: unknown device id: 0\\r")
def carriage_return_for_container(m, faulty):
    m.environment["NVIDIA_VISIBLE_DEVICES"] = "0\r" if faulty else "all"


@scene("mask-refused", ERROR, "without the variable, CUDA finds 1 GPU")
def vanished_mig_instance(m, faulty):
    m.environment["CUDA_VISIBLE_DEVICES"] = "MIG-1a2b"
    m.answer(status=100 if faulty else 0)
    m.answer("cuda_unmasked")


# The driver's answers


@scene("cuda-crashes-or-hangs", ERROR, "hangs in cuInit", "--time-limit")
def hang(m, faulty):
    m.answer(outcome="timed_out" if faulty else "answered")


@scene(
    "fabric-manager-missing",
    ERROR,
    "550.90.07",
    "nvidia-fabricmanager",
    message="Error 802: system not yet initialized",
)
def nvswitch(m, faulty):
    m.gpus(H100, H100)
    m.pci("0000:07:00.0", 0x10DE, 0x22A3, 0x068000, "nvidia-nvswitch")
    m.write("/proc/1/comm", "systemd\n")
    m.write("/proc/812/comm", "sshd\n" if faulty else "nv-fabricmanage\n")


@scene("fabric-manager-needless", INFO, "harmless", message="WARNING Nothing to do [NV_WARN_NOTHING_TO_DO]")
def no_nvswitch(m, faulty):
    m.gpus(L40, L40)
    if faulty:
        m.write("/usr/bin/nv-fabricmanager")


@scene("mig-without-instance", ERROR, "-mig 0")
def mig(m, faulty):
    m.answer("nvml", gpus=[{"partitioned": True}])
    m.answer(status=100 if faulty else 0)


@scene("cuda-init-failed", ERROR, "cuInit gives 304", message="304")
def unexplained(m, faulty):
    m.answer(status=304 if faulty else 0)


@scene("nvml-fails", WARNING, "nvmlInit gives 999")
def only_nvml_fails(m, faulty):
    m.answer()
    m.answer("nvml", status=999 if faulty else 0)


@scene(
    "compute-prohibited", ERROR, "--compute-mode=DEFAULT", message="CUDA-capable device(s) is/are busy or unavailable"
)
def prohibited(m, faulty):
    m.answer(gpus=[{"prohibited": faulty}])


@scene(
    "display-watchdog",
    INFO,
    "stop display-manager",
    message="'cudaErrorLaunchTimeout': 'the launch timed out and was terminated'",
)
def desktop(m, faulty):
    m.answer(gpus=[{"watchdog": faulty}])


@scene("display-watchdog", WARNING, "8, Channel")
def watchdog_struck(m, faulty):
    m.answer(gpus=[{"watchdog": faulty}])
    m.log("NVRM: Xid (PCI:0000:01:00): 8, Channel 00000018")


@scene("cuda-ready", INFO, "RTX 4090, compute capability 8.9", "CUDA 12.4")
def cuda_answers(m, faulty):
    if faulty:
        m.answer(cuda_version=12040)


@scene("opencl-ready", INFO, "NVIDIA CUDA")
def opencl_answers(m, faulty):
    m.answer("opencl", platforms=["NVIDIA CUDA, with 1 device"] * faulty)


# The toolkit


@scene(
    "nvcc-shadowed",
    ERROR,
    "/usr/bin/nvcc is CUDA 12.0",
    "PATH=/usr/local/cuda/bin",
    message="Unsupported gpu architecture 'compute_100'",
)
def two_toolkits(m, faulty):
    blackwell(m, False)
    m.toolkit("12.0", "/usr")
    if faulty:
        m.environment["PATH"] = "/usr/bin:/usr/local/cuda/bin"


@scene(
    "toolkit-too-old-for-gpu",
    WARNING,
    "11.8",
    "sm_86",
    message="nvcc fatal   : Unsupported gpu architecture 'compute_89'",
)
def old_toolkit(m, faulty):
    m.toolkit("11.3" if faulty else "11.8")
    m.gcc(10)


@scene("toolkit-too-new-for-gpu", ERROR, "12.9", "sm_61", message="Unsupported gpu architecture 'compute_61'")
def new_toolkit(m, faulty):
    m.gpus(GTX_1080)
    m.driver("580.95.05")
    m.toolkit("13.0" if faulty else "12.9")


@scene("toolkit-too-new-for-driver", ERROR, "580 or later", message="cudaErrorInsufficientDriver")
def toolkit_above_driver(m, faulty):
    m.toolkit("13.0" if faulty else "12.2")


@scene(
    "host-compiler-too-new",
    ERROR,
    "gcc 13",
    "CUDAHOSTCXX=/usr/bin/g++-11",
    message="#error -- unsupported GNU version! gcc versions later than 12 are not supported!",
)
def new_gcc(m, faulty):
    m.toolkit("12.1")
    m.gcc(13)
    m.write("/usr/bin/g++-11")
    if not faulty:
        m.environment["NVCC_CCBIN"] = "g++-11"


@scene("host-compiler-too-new", ERROR, "up to gcc 17")
def limit_from_header(m, faulty):
    m.without_nvidia()
    m.toolkit("14.1")
    m.write("/usr/local/cuda-14.1/include/crt/host_config.h", "#if __GNUC__ > 17\n")
    m.remove("/usr/bin/gcc")
    m.write("/usr/bin/gcc")
    m.write(f"/usr/lib/gcc/x86_64-pc-linux-gnu/{18 if faulty else 17}.1.1/cc1")


# cuDNN, NVENC and OpenCL


@scene(
    "cudnn-shadowed",
    ERROR,
    "8.0.3",
    "8.3.2",
    "unset LD_LIBRARY_PATH",
    message="cuDNN version incompatibility: PyTorch was compiled against (8, 3, 2)",
)
def old_cudnn(m, faulty):
    m.elf("/opt/app/lib/libcudnn.so.8")
    m.write(
        "/opt/app/include/cudnn_version.h", "#define CUDNN_MAJOR 8\n#define CUDNN_MINOR 3\n#define CUDNN_PATCHLEVEL 2\n"
    )
    m.program(needs=["/opt/app/lib/libcudnn.so.8"], flags=["-Wl,--enable-new-dtags,-rpath,$ORIGIN/lib"])
    cudnn(m, "/opt/cudnn", "8.0.3" if faulty else "8.9.2")
    m.environment["LD_LIBRARY_PATH"] = "/opt/cudnn"


def cudnn(m, folder, version):
    for part in ("", *(f"_{name}_{use}" for name in ("ops", "cnn", "adv") for use in ("infer", "train"))):
        m.library(f"{folder}/libcudnn{part}.so.8", version)


@scene(
    "cudnn-mixed",
    ERROR,
    "libcudnn_cnn_infer",
    "8.8.1",
    "8.9.2",
    message="Could not load library libcudnn_cnn_infer.so.8.",
)
def two_cudnns(m, faulty):
    cudnn(m, LIB, "8.8.1")
    cudnn(m, "/opt/cudnn", "8.9.2")
    m.environment["LD_LIBRARY_PATH"] = "/opt/cudnn"
    if faulty:
        m.remove("/opt/cudnn/libcudnn_cnn_infer*")


@scene("nvenc-not-in-gpu", INFO, "H100", "libx264", message="OpenEncodeSessionEx failed: unsupported device (2)")
def no_encoder(m, faulty):
    m.gpus(H100 if faulty else L40)


@scene("nvenc-not-in-gpu", ERROR, "GT 1030")
def program_needs_encoder(m, faulty):
    m.gpus((0x1D01, "NVIDIA GeForce GT 1030", 61) if faulty else GTX_1080)
    m.elf("/tmp/libnvidia-encode.so.1")
    m.program(needs=["/tmp/libnvidia-encode.so.1"])


@scene(
    "nvenc-library-missing",
    WARNING,
    "video,compute,utility",
    "leads nowhere",
    message="Cannot load libnvidia-encode.so.1",
)
def no_video_capability(m, faulty):
    m.container()
    m.environment["NVIDIA_DRIVER_CAPABILITIES"] = "compute,utility" if faulty else "all"
    if faulty:
        m.remove(f"{LIB}/libnvidia-encode.so.*")


@scene("nvenc-link-dangling", WARNING, "docker build", message="/usr/bin/ld: cannot find -lnvidia-encode")
def docker_build(m, faulty):
    m.without_nvidia()
    m.container()
    if faulty:
        m.link(f"{LIB}/libnvidia-encode.so", "libnvidia-encode.so.1")


@scene("nvenc-link-missing", INFO, f"ln -s libnvcuvid.so.1 {LIB}/libnvcuvid.so", message="cannot find -lnvcuvid")
def no_linker_name(m, faulty):
    if faulty:
        m.remove(f"{LIB}/libnvcuvid.so")


def versioned(m, path, version, *functions):
    m.write("/tmp/versions", f"{version} {{ global: *; }};")
    source = "".join(f"void {name}(void) {{}}\n" for name in functions)
    m.elf(path, source, flags=[f"-Wl,--version-script={m.path('/tmp/versions')}"])


def calls(function):
    return f"void {function}(void); void run(void) {{ {function}(); }}"


@scene("opencl-loader-shadowed", WARNING, "OPENCL_1.0", LIB, message="libOpenCL.so.1: no version information available")
def toolkit_opencl(m, faulty):
    versioned(m, f"{LIB}/libOpenCL.so.1", "OPENCL_1.0", "clFinish")
    m.elf("/usr/local/cuda-12.4/lib64/libOpenCL.so.1", "void clFinish(void) {}")
    m.program(calls("clFinish"), needs=[f"{LIB}/libOpenCL.so.1"])
    m.environment["LD_LIBRARY_PATH"] = "/usr/local/cuda/lib64" if faulty else f"{LIB}:/usr/local/cuda/lib64"


@scene("opencl-vendor-file-missing", WARNING, "nvidia.icd", message="clGetPlatformIDs failed: PLATFORM_NOT_FOUND_KHR")
def no_icd(m, faulty):
    m.remove("/etc/OpenCL/vendors/nvidia.icd")
    if not faulty:
        m.environment["OCL_ICD_FILENAMES"] = "libnvidia-opencl.so.1"


@scene("opencl-vendor-file-missing", WARNING, "not every loader reads that")
def variable_ignored(m, faulty):
    no_icd(m, False)
    m.answer()
    m.answer("opencl", platforms=["Portable Computing Language" if faulty else "NVIDIA CUDA, with 1 device"])


@scene("opencl-vendor-file-broken", WARNING, "libnvidia-opencl.so.1\\x0d", message="-1001")
def icd_from_windows(m, faulty):
    m.write("/etc/OpenCL/vendors/nvidia.icd", "libnvidia-opencl.so.1" + "\r\n" * faulty)


@scene("opencl-crashes-or-hangs", ERROR, "crashes in clGetPlatformIDs")
def opencl_crash(m, faulty):
    m.answer("opencl", step="clGetPlatformIDs", outcome="crashed" if faulty else "answered")


# AMD, and the host


@scene("amd-gpu-unsupported", ERROR, "PITCAIRN", message="HSA_STATUS_ERROR_OUT_OF_RESOURCES")
def old_radeon(m, faulty):
    m.radeon(gfx=0 if faulty else 100302)
    m.log("kfd kfd: amdgpu: PITCAIRN  not supported in kfd" if faulty else "kfd kfd: amdgpu: added device 1002:73ff")


@scene("amd-kfd-missing", WARNING, "--device /dev/kfd")
def radeon_container(m, faulty):
    m.radeon()
    m.container()
    if faulty:
        m.remove("/dev/kfd")


@scene(
    "amd-kfd-permissions", ERROR, "usermod -aG render", message="Unable to open /dev/kfd read-write: Permission denied"
)
def not_in_render(m, faulty):
    m.radeon()
    if faulty:
        m.deny("/dev/kfd")


@scene("amd-kfd-permissions", ERROR, "renderD128", "Log out")
def joined_since_login(m, faulty):
    m.radeon()
    if faulty:
        m.deny("/dev/dri/renderD128", joined=True)


@scene("amd-no-code-object", ERROR, "gfx1032", "HSA_OVERRIDE_GFX_VERSION=10.3.0", message="hipErrorNoBinaryForGpu")
def rx_6600(m, faulty):
    m.radeon()
    m.program(section(".hip_fatbin", hip_bundle("gfx1030")))
    if not faulty:
        m.environment["HSA_OVERRIDE_GFX_VERSION"] = "10.3.0"


@scene(
    "docker-without-toolkit", WARNING, "nvidia-ctk runtime configure", message='could not select device driver "nvidia"'
)
def docker(m, faulty):
    m.write("/usr/bin/dockerd")
    if not faulty:
        m.write("/etc/cdi/nvidia.yaml")


@scene("acpi-interrupt-storm", WARNING, "gpe6E", "acpi_mask_gpe=0x6E", message="kworker/0:0+kacpid")
def storm(m, faulty):
    m.write("/proc/uptime", "864000.50 100.00\n")
    m.write("/sys/firmware/acpi/interrupts/gpe6E", f"{48211933 if faulty else 2419200}  EN     enabled      unmasked\n")
    m.write("/sys/firmware/acpi/interrupts/gpe6F", "48211933  EN     disabled      unmasked\n")
    m.write("/sys/firmware/acpi/interrupts/gpe_all", "98843066\n")


@scene("acpi-interrupt-storm", WARNING, "rises by 5000")
def storm_watched(m, faulty):
    m.facts["acpi_events"] = [{"name": "gpe17", "count": 48211933, "per_second": 5000 if faulty else 0}]


@scene("display-shown-disabled", INFO, "card0-DP-1", "harmless")
def lit_monitor(m, faulty):
    m.link("/sys/class/drm/card0/device", f"/sys/bus/pci/devices/{address(0)}")
    m.write("/sys/class/drm/card0-DP-1/status", "connected\n" if faulty else "disconnected\n")
    m.write("/sys/class/drm/card0-DP-1/enabled", "disabled\n")


# A program's libraries


@scene(
    "library-missing",
    ERROR,
    "libcublas.so.12",
    "LD_LIBRARY_PATH=/usr/local/cuda/lib64",
    message="error while loading shared libraries: libcublas.so.12",
)
def toolkit_off_the_path(m, faulty):
    m.elf("/usr/local/cuda-12.4/lib64/libcublas.so.12")
    m.program(needs=["/usr/local/cuda-12.4/lib64/libcublas.so.12"])
    if not faulty:
        m.write("/etc/ld.so.conf.d/cuda.conf", "/usr/local/cuda/lib64\n")


@scene("library-damaged", ERROR, "the file is empty")
def empty_library(m, faulty):
    copy = {"path": "/lib/libm.so.6", "problem": "/lib/libm.so.6: the file is empty" * faulty}
    m.facts["program"] = {"name": "app", "libraries": [{"name": "libm.so.6", "searched": True, "copies": [copy]}]}


@scene(
    "symbol-version-missing",
    ERROR,
    "GLIBCXX_3.4.30",
    "hides",
    message="version `GLIBCXX_3.4.30' not found (required by x)",
)
def old_libstdcxx(m, faulty):
    versioned(m, f"{LIB}/libstdc++.so.6", "GLIBCXX_3.4.30", "wait")
    versioned(m, "/opt/conda/lib/libstdc++.so.6", "GLIBCXX_3.4.29" if faulty else "GLIBCXX_3.4.30", "wait")
    m.program(calls("wait"), needs=[f"{LIB}/libstdc++.so.6"])
    m.environment["LD_LIBRARY_PATH"] = "/opt/conda/lib"


def wheel_and_toolkit(m, *functions):
    versioned(m, "/opt/app/lib/libnvJitLink.so.12", "libnvJitLink.so.12", "__nvJitLinkComplete_12_4")
    versioned(m, "/usr/local/cuda-12.1/lib64/libnvJitLink.so.12", "libnvJitLink.so.12", *functions)
    m.program(
        calls("__nvJitLinkComplete_12_4"),
        ["/opt/app/lib/libnvJitLink.so.12"],
        ["-Wl,--enable-new-dtags,-rpath,$ORIGIN/lib"],
    )


@scene(
    "symbol-missing",
    ERROR,
    "__nvJitLinkComplete_12_4",
    "cuda-12.1",
    message="undefined symbol: __nvJitLinkComplete_12_4, version libnvJitLink.so.12",
)
def old_nvjitlink(m, faulty):
    wheel_and_toolkit(m, "__nvJitLinkComplete_12_1")
    if faulty:
        m.environment["LD_LIBRARY_PATH"] = "/usr/local/cuda-12.1/lib64:"


@scene("bundled-library-shadowed", WARNING, "hides /opt/app/lib/libnvJitLink.so.12")
def other_nvjitlink(m, faulty):
    wheel_and_toolkit(m, "__nvJitLinkComplete_12_4", "__nvJitLinkComplete_12_5")
    if faulty:
        m.environment["LD_LIBRARY_PATH"] = "/usr/local/cuda-12.1/lib64"


@scene("symbol-versions-absent", WARNING, "NCURSES_6")
def unversioned(m, faulty):
    versioned(m, f"{LIB}/libtinfo.so.6", "NCURSES_6", "tputs")
    m.program(calls("tputs"), needs=[f"{LIB}/libtinfo.so.6"])
    if faulty:
        m.elf(f"{LIB}/libtinfo.so.6", "void tputs(void) {}")


SITE = "/opt/env/lib/python3.12/site-packages"


def package(m, name):
    m.write("/opt/env/pyvenv.cfg", "home = /usr/bin\n")
    m.write("/usr/bin/python3.12")
    m.link("/opt/env/bin/python3", "/usr/bin/python3.12")
    m.write(f"{SITE}/{name}/__init__.py")
    m.environment["PATH"] = f"/opt/env/bin:{m.environment['PATH']}"
    m.arguments = ["--python", name]


@scene("run-time-library-missing", WARNING, "libcudnn.so.9", message="Cannot dlopen some GPU libraries.")
def tensorflow(m, faulty):
    package(m, "tensorflow")
    m.elf(f"{SITE}/tensorflow/libtensorflow_framework.so.2")
    m.write(f"{SITE}/tensorflow/python/platform/build_info.py", "[('cuda_version', '12.5.1'), ('cudnn_version', '9')]")
    m.elf(f"{SITE}/nvidia/cuda_runtime/lib/libcudart.so.12")
    m.elf(f"{SITE}/nvidia/cublas/lib/libcublas.so.12")
    for part in (
        "",
        "_graph",
        "_ops",
        "_cnn",
        "_adv",
        "_engines_precompiled",
        "_engines_runtime_compiled",
        "_heuristic",
    ):
        if not faulty:
            m.write(f"{SITE}/nvidia/cudnn/lib/libcudnn{part}.so.9")


@scene("optional-library-missing", INFO, "libcutensor.so.2")
def cupy(m, faulty):
    package(m, "cupy")
    m.elf(f"{SITE}/cupy/_util.cpython-312-x86_64-linux-gnu.so")
    m.elf(f"{LIB}/libcutensor.so.2")
    m.elf(f"{SITE}/cupy_backends/cuda/libs/cutensor.cpython-312-x86_64-linux-gnu.so", needs=[f"{LIB}/libcutensor.so.2"])
    if faulty:
        m.remove(f"{LIB}/libcutensor.so.2")


@scene(
    "opencv-without-cuda",
    WARNING,
    "cv2.abi3.so",
    "WITH_CUDA=ON",
    message="(-216:No CUDA support) in function 'throw_no_cuda'",
)
def opencv(m, faulty):
    package(m, "cv2")
    line = "" if faulty else "  NVIDIA CUDA:   YES (ver 12.4)\\n"
    m.elf(f"{SITE}/cv2/cv2.abi3.so", f'const char build[] = "General configuration for OpenCV 4.10.0\\n{line}";')


@scene("program-libraries", INFO, f"libcuda.so.1, opened at run time: {LIB}/libcuda.so.1")
def opens_the_driver(m, faulty):
    if faulty:
        m.program('const char name[] = "libcuda.so.1";')


# A program's GPU code


@scene(
    "driver-too-old",
    ERROR,
    "515.48.07",
    "libcudart.so.12",
    "525 or later",
    message="CUDA driver version is insufficient for CUDA runtime version",
)
def shared_runtime(m, faulty):
    m.driver("515.48.07" if faulty else "525.60.13")
    m.remove("/usr/local/cuda*")
    m.elf(f"{LIB}/libcudart.so.12")
    m.program(needs=[f"{LIB}/libcudart.so.12"])


@scene("driver-too-old", ERROR, "built with CUDA 13.0", "580 or later")
def static_runtime(m, faulty):
    m.cuda_program(fatbin((CUBIN, 89, 0, 0), (PTX, 89, 90 if faulty else 88, 0)))


@scene(
    "compression-too-new",
    ERROR,
    "550 or later",
    "--compress-mode=speed",
    message="CUDA error: device kernel image is invalid",
)
def zstd(m, faulty):
    m.driver("535.104.05" if faulty else "550.54.14")
    m.cuda_program(fatbin((CUBIN, 89, 0, ZSTD)))


@scene(
    "ptx-too-new",
    ERROR,
    "PTX 9.2",
    "595 or later",
    message="the provided PTX was compiled with an unsupported toolchain.",
)
def new_ptx(m, faulty):
    m.driver("580.126.09")
    m.cuda_program(fatbin((CUBIN, 75 if faulty else 86, 0, 0), (PTX, 75, 92, 0)))


@scene(
    "no-kernel-image",
    ERROR,
    "sm_75",
    "-gencode=arch=compute_89,code=sm_89",
    message="no kernel image is available for execution on the device",
)
def other_architecture(m, faulty):
    m.cuda_program(fatbin((CUBIN, 75, 0, 0), (PTX, 90 if faulty else 75, 84, 0)))


@scene("no-kernel-image", WARNING, "CUDA_DISABLE_PTX_JIT=1")
def jit_disabled(m, faulty):
    m.cuda_program(fatbin((PTX, 75, 84, 0)))
    m.environment["CUDA_DISABLE_PTX_JIT"] = str(int(faulty))


@scene(
    "no-kernel-image",
    ERROR,
    "libtorch_cuda.so",
    "Install a build",
    message="sm_120 is not compatible with the current PyTorch installation",
)
def torch_before_blackwell(m, faulty):
    if faulty:
        blackwell(m, False)
    package(m, "torch")
    m.elf(
        f"{SITE}/torch/lib/libtorch_cuda.so",
        section(".nv_fatbin", fatbin((CUBIN, 86, 0, 0)) + fatbin((CUBIN, 90, 0, 0))),
    )
    m.elf(
        f"{SITE}/torch/_C.cpython-312.so",
        needs=[f"{SITE}/torch/lib/libtorch_cuda.so"],
        flags=["-Wl,-rpath,$ORIGIN/lib"],
    )


@scene("some-kernels-missing", WARNING, "1 of its 2 modules", message="invalid device function")
def one_object_differs(m, faulty):
    m.cuda_program(fatbin((CUBIN, 89, 0, 0)), fatbin((CUBIN, 70 if faulty else 80, 0, 0)))


@scene("ptx-compiler-missing", WARNING, "ptxjitcompiler", message="221")
def no_jit(m, faulty):
    m.remove(f"{LIB}/libnvidia-ptxjit*")
    m.cuda_program(fatbin((PTX if faulty else CUBIN, 89, 84, 0)))


@scene("program-code", INFO, "suits NVIDIA GeForce RTX 4090", "1 from PTX")
def runs_from_ptx(m, faulty):
    if faulty:
        m.cuda_program(fatbin((PTX, 75, 80, 0)))


# The environment


@scene("path-junk", WARNING, "no shell expanded", "carriage return", "is a file", "export PATH=/usr/bin")
def junk_in_path(m, faulty):
    m.environment["PATH"] = "/usr/bin:" + (
        "$CUDA_HOME/bin:/opt/bin\r:/usr/bin/gcc" if faulty else "~/bin:/mnt/c/Program Files/x:/gone"
    )


@scene("library-path-junk", WARNING, "~ that no shell", "assignment", "quotation mark")
def junk_in_library_path(m, faulty):
    m.environment["LD_LIBRARY_PATH"] = '~/lib:LD_LIBRARY_PATH=/lib:"/lib' if faulty else "$ORIGIN/lib:/usr/$LIB"


@scene("library-path-untidy", INFO, "empty entry", "'/usr/gone' does not exist")
def stray_colon(m, faulty):
    m.environment["LD_LIBRARY_PATH"] = "/usr/gone:" if faulty else LIB


@scene(
    "preload-broken",
    WARNING,
    "libtcmalloc.so.4",
    message="object 'libtcmalloc.so.4' from LD_PRELOAD cannot be preloaded",
)
def missing_preload(m, faulty):
    m.write("/etc/ld.so.preload", "libtcmalloc.so.4\n")
    if not faulty:
        m.library(f"{LIB}/libtcmalloc.so.4", "4.5.9")


@pytest.mark.parametrize("case", SCENES)
def test_fault_is_named_and_its_consequences_are_not(case, tmp_path):
    machine = Machine(tmp_path)
    case.build(machine, True)
    report = machine.examine()
    assert report.alarms == ({} if case.severity == INFO else {case.rule: case.severity})
    for words in case.says:
        assert words in report.text(case.rule)
    if case.message:
        assert f"what fits here: {case.rule}" in machine.examine("--explain", case.message).text("explanation")


@pytest.mark.parametrize("case", SCENES)
def test_healthy_machine_gets_no_alarm(case, tmp_path):
    machine = Machine(tmp_path)
    case.build(machine, False)
    report = machine.examine()
    assert report.alarms == {}
    assert case.rule not in report.findings


def test_every_documented_rule_has_a_scene():
    """tests/doctor holds the manual against the code."""
    manual = (Path(__file__).parents[2] / "docs" / "doctor.md").read_text()
    documented = set(re.findall(r"^\| `([a-z-]+)` \|.*\| (?:H100|CPU machine|fixture)[^|]*\|$", manual, re.MULTILINE))
    assert documented == {parameter.values[0].rule for parameter in SCENES}
