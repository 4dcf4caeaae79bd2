#!/usr/bin/env python3
"""Times the Gaussian blur and the cube map on a GPU beside CuPy, NPP and PyTorch, and prints Markdown."""

from __future__ import annotations

import argparse
import ctypes
import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1]))
from bridge import Device, Handle, load_library
from compare import heading, row, seconds_per_call
from workloads import Input

SIGMA = 2
RADIUS = 8


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.library = load_library(options.library)
        self.device = Device(self.library, options.device, options.tuning)

    def ours(self, operation: str, values: Input, size: int, shape: tuple[int, ...]) -> tuple[float, Input]:
        """The seconds for a call, and its result."""
        source = self.device.upload(values)

        def run(calls: int) -> Handle:
            device = self.device.handle.address
            address = self.library.ib_run(operation.encode(), device, source.address, None, -1, size, calls)
            return Handle(self.library, address, self.library.ib_free)

        result, array = np.empty(shape, values.dtype), run(1)
        if not self.library.ib_download(array.address, result.ctypes.data, result.nbytes):
            raise RuntimeError(self.library.ib_error().decode())
        return seconds_per_call(run), result


def timed(call: Callable[[], object], wait: Callable[[], object]) -> float:
    def run(calls: int) -> None:
        for _ in range(calls):
            call()
        wait()

    return seconds_per_call(run)


def report(work: str, peer: str, theirs: float, ours: float, difference: Any) -> None:
    """`difference` is between the two results, for inputs from 0 to 1."""
    if not (largest := float(np.abs(difference).max())) < 1e-3:
        sys.exit(f"{work}: Isobit and {peer} differ by {largest}")
    print(row([work, peer, f"{1e3 * theirs:.4g}", f"{1e3 * ours:.4g}", f"{theirs / ours:.2f}"]), flush=True)


class Pair(ctypes.Structure):
    """NppiSize and NppiPoint."""

    _fields_ = (("x", ctypes.c_int), ("y", ctypes.c_int))


class StreamContext(ctypes.Structure):
    _fields_ = (
        ("stream", ctypes.c_void_p),
        ("device_and_limits", ctypes.c_int * 4),
        ("shared_bytes", ctypes.c_size_t),
        ("capability_and_flags", ctypes.c_int * 4),
    )


def npp_blurs(path: str, cupy: Any, frames: Any, out: Any) -> dict[str, Callable[[], None]]:
    """NPP's two ways. It has no reflecting border for them, so they repeat the edge."""
    npp = ctypes.CDLL(path)
    facts = cupy.cuda.Device().attributes
    limits = (0, facts["MultiProcessorCount"], facts["MaxThreadsPerMultiProcessor"], facts["MaxThreadsPerBlock"])
    capability = (*divmod(int(cupy.cuda.Device().compute_capability), 10), 0, 0)
    context = StreamContext(None, limits, facts["MaxSharedMemoryPerBlock"], capability)
    curve = np.exp(-0.5 * (np.arange(-RADIUS, RADIUS + 1) / SIGMA) ** 2)
    weights, between = cupy.asarray(curve / curve.sum(), np.float32), cupy.empty_like(frames[0])
    size, step, replicate = Pair(frames.shape[2], frames.shape[1]), frames.strides[1], 2

    def address(array: Any) -> ctypes.c_void_p:
        return ctypes.c_void_p(array.data.ptr)

    def call(name: str, source: ctypes.c_void_p, target: ctypes.c_void_p, *kernel: object) -> None:
        function = getattr(npp, f"nppiFilter{name}Border_32f_C1R_Ctx")
        if status := function(source, step, size, Pair(0, 0), target, step, size, *kernel, replicate, context):
            raise RuntimeError(f"NPP's {name} filter failed with status {status}")

    pairs = [(address(frame), address(target)) for frame, target in zip(frames, out, strict=True)]

    def gauss() -> None:
        for source, target in pairs:
            call("GaussAdvanced", source, target, weights.size, address(weights))

    def two_passes() -> None:
        for source, target in pairs:
            call("Column", source, address(between), address(weights), weights.size, RADIUS)
            call("Row", address(between), target, address(weights), weights.size, RADIUS)

    return {"NPP, GaussAdvanced": gauss, "NPP, Column and Row": two_passes}


def compare_blurs(bench: Bench, options: argparse.Namespace) -> None:
    frames = np.random.default_rng(0).random((8, 2160 // options.shrink, 3840), np.float32)
    work = f"blur of eight {frames.shape[2]}x{frames.shape[1]}"
    ours, result = bench.ours("blur", frames[..., None], SIGMA, frames.shape)
    sigmas = (0, SIGMA, SIGMA)
    cupy, blur = importlib.import_module("cupy"), importlib.import_module("cupyx.scipy.ndimage").gaussian_filter
    data, wait = cupy.asarray(frames), cupy.cuda.Device().synchronize
    report(work, "CuPy", timed(lambda: blur(data, sigmas), wait), ours, blur(data, sigmas).get() - result)
    out = cupy.empty_like(data)
    try:
        contenders = npp_blurs(options.npp, cupy, data, out)
    except OSError as error:
        print(f"NPP is left out: {error}. Install nvidia-npp, and name its library with --npp.", file=sys.stderr)
        return
    for name, call in contenders.items():
        out.fill(0)
        theirs = timed(call, wait)
        report(work, name, theirs, ours, (out.get() - result)[:, RADIUS:-RADIUS, RADIUS:-RADIUS])


def strip_grid(torch: Any, width: int, side: int, device: str) -> tuple[Any, Any]:
    """Where each pixel of the map lies on a vertical strip of faces, and whether that is clear of their edges."""
    steps = (2 * torch.arange(width, dtype=torch.float64, device=device) + 1) * np.pi / width
    longitude, latitude = steps[None] - np.pi, np.pi / 2 - steps[: width // 2, None]
    x, z = latitude.cos() * longitude.sin(), latitude.cos() * longitude.cos()
    y = latitude.sin().expand_as(x)
    out, face = torch.stack([x, -x, y, -y, z, -z]).max(0)
    right = torch.stack([-z, z, x, x, x, -x]).gather(0, face[None])[0] / out
    down = torch.stack([-y, -y, z, -z, -y, -y]).gather(0, face[None])[0] / out
    inside = torch.maximum(right.abs(), down.abs()) < 1 - 2 / side
    return torch.stack([right, (2 * face + 1 + down) / 6 - 1], -1)[None].float(), inside.cpu().numpy()


def compare_cube_maps(bench: Bench, options: argparse.Namespace) -> None:
    width = 4096 // options.shrink // 4 * 4
    side = width // 4
    # Low contrast, so that the rounding of PyTorch's f32 grid stays far under what a wrong pixel would show.
    faces = np.random.default_rng(1).random((6, side, side, 3), np.float32) / 4
    ours, result = bench.ours("unwrap_cube", faces, width, (width // 2, width, 3))
    torch = importlib.import_module("torch")
    device, wait = "cuda", torch.cuda.synchronize
    grid, inside = strip_grid(torch, width, side, device)
    interleaved = torch.from_numpy(faces).to(device).reshape(1, 6 * side, side, 3).permute(0, 3, 1, 2)
    for name, strip in (("planes", interleaved.contiguous()), ("channels last", interleaved)):

        def sample(strip: Any = strip) -> Any:
            return torch.nn.functional.grid_sample(strip, grid, padding_mode="border", align_corners=False)

        difference = (sample()[0].permute(1, 2, 0).cpu().numpy() - result)[inside]
        report(f"RGB cube map to {width}x{width // 2}", f"grid_sample, {name}", timed(sample, wait), ours, difference)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cuda[:N] or opencl[:N] (default: cuda)")
    parser.add_argument("--only", choices=("blur", "cube"), help="only this workload")
    parser.add_argument("--shrink", type=int, default=1, choices=(1, 4, 16), help="divide the sizes by this")
    parser.add_argument("--npp", default="libnppif.so.13", help="NPP's filter library")
    parser.add_argument("--tuning", default="", help="as in ISOBIT_TUNING")
    default_library = Path(__file__).resolve().parents[2] / "build/bench/libisobit_bench.so"
    parser.add_argument("--library", type=Path, default=default_library, help="the built bridge.cpp")
    options = parser.parse_args()
    if not options.library.exists():
        parser.error(f"{options.library} does not exist; build it with `make bench`")
    bench = Bench(options)
    print(f"{bench.device.model}. Images are f32, and times in milliseconds.\n")
    print(heading(["Work", "Peer", "Peer's time", "Isobit", "Ratio"]))
    for name, compare in (("blur", compare_blurs), ("cube", compare_cube_maps)):
        if options.only in (None, name):
            compare(bench, options)


if __name__ == "__main__":
    try:
        main()
    except (ImportError, RuntimeError) as error:
        sys.exit(str(error))
