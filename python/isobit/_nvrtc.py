"""NVIDIA's compiler, where pip has installed it."""

import os
import sys


def wheel_folders() -> list[str]:
    """The library folders of the wheels for CUDA 13 and 12."""
    candidates = (
        os.path.join(entry, "nvidia", package, "lib")
        for entry in sys.path
        # Code must not be loaded from wherever the process happens to be.
        if isinstance(entry, str) and os.path.isabs(entry)
        for package in ("cu13", "cuda_nvrtc")
    )
    return [folder for folder in candidates if os.path.isdir(folder)]
