#!/usr/bin/env python3
"""Checks that each folder includes only the folders below it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder of src/ may include itself, the public headers, the folders listed for it, and whatever those may include.
LAYERS: dict[str, set[str]] = {
    "base": set(),
    "dialect": set(),
    "vendor": {"base"},
    "ir": {"base", "dialect"},
    "backend": {"ir"},
    "cpu": {"backend", "dialect"},
    "gpu": {"backend", "dialect"},
    "drivers": {"gpu", "vendor"},
    "devices": {"cpu", "drivers", "array"},
    "array": {"backend"},
    "exchange": {"array", "vendor"},
    "io": {"array"},
    "csv": {"io"},
    "linalg": {"array", "dialect"},
    "integrate": {"array", "dialect"},
    "random": {"array", "dialect"},
    "table": {"csv", "dialect"},
    "image": {"array", "dialect"},
    "paths": {"io", "dialect"},
    "media": {"paths", "image", "vendor"},
    "native": {"io", "exchange", "gpu"},
    "profile": {"io", "devices"},
    "distributed": {"array", "dialect"},
    "mpi": set(),
    "verify": {"ir"},
    "diagnose": {"drivers", "io"},
}

# These see nothing of src/.
PUBLIC_ONLY = ("include", "cli", "python", "examples")

SUFFIXES = {".c", ".cl", ".cpp", ".def", ".h", ".hpp", ".inc"}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def reachable(layer: str) -> set[str]:
    return {layer}.union(*(reachable(below) for below in LAYERS[layer]))


def included_layer(root: Path, file: Path, name: str) -> str | None:
    """The folder of src/ that an #include leads to, if any. As for the compiler, a neighbouring file comes first."""
    for base in (file.parent, root / "src"):
        target = (base / name).resolve()
        if target.is_file():
            return target.relative_to(root / "src").parts[0] if target.is_relative_to(root / "src") else None
    return None


def check_folder(root: Path, folder: Path, allowed: set[str]) -> Iterator[str]:
    for file in sorted(path for path in folder.rglob("*") if path.suffix in SUFFIXES):
        for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
            match = INCLUDE.match(line)
            layer = included_layer(root, file, match[1]) if match else None
            if layer is not None and layer not in allowed:
                yield f"{file.relative_to(root)}:{number}: {folder.relative_to(root)} may not include src/{layer}"


def violations(root: Path) -> Iterator[str]:
    for folder in sorted(path for path in (root / "src").iterdir() if path.is_dir()):
        if folder.name in LAYERS:
            yield from check_folder(root, folder, reachable(folder.name))
        else:
            yield f"src/{folder.name}: add this folder to LAYERS in scripts/check_layers.py"
    for name in PUBLIC_ONLY:
        yield from check_folder(root, root / name, set())


def main() -> int:
    found = list(violations(Path(__file__).resolve().parent.parent))
    for violation in found:
        print(violation, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
