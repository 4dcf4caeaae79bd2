#!/usr/bin/env python3
"""Checks that each folder includes only the folders below it, in C++ and in a GPU's source."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder of src/ may include itself, the public headers, the folders listed for it, and whatever those may include.
# A subfolder that is not listed is part of its parent.
LAYERS: dict[str, set[str]] = {
    "base": set(),
    "dialect": set(),
    "ir": {"base", "dialect"},
    "runtime": {"ir"},
    "runtime/cpu": {"runtime"},
    "runtime/gpu": {"runtime"},
    "runtime/vendor": {"base"},
    "runtime/drivers": {"runtime/gpu", "runtime/vendor"},
    "runtime/devices": {"runtime/cpu", "runtime/drivers"},
    "core": {"runtime/cpu", "runtime/gpu"},
    "runtime/exchange": {"ops/index", "runtime/vendor"},
    "runtime/native": {"io", "runtime/exchange", "ops/random", "ops/scatter"},
    "runtime/profile": {"io", "runtime/devices"},
    "ops/random": {"ops/sort"},
    "ops/scan": {"ops/reduce"},
    "ops/scatter": {"ops/scan", "ops/index"},
    "ops/sort": {"ops/reduce", "ops/index"},
    "ops/composed": {"ops/scatter"},
    "ops/linalg": {"ops/matmul"},
    "ops/rows": {"ops/reduce"},
    "ops/layers": {"ops/scatter", "ops/matmul", "ops/random", "ops/rows"},
    "io": {"core"},
    "csv": {"io"},
    "table": {"csv", "ops/reduce"},
    "image": {"ops/index"},
    "paths": {"io"},
    "media": {"paths", "image", "runtime/vendor"},
    "distributed": {"ops/reduce"},
    "distributed/mpi": set(),
    "registry": {"core"},
    "expression": {"core"},
    "verify": {"expression"},
    "diagnose": {"runtime/drivers", "io"},
}
# For a folder of src/ops that builds on no other.
PLAIN_OPERATION = {"core"}

# A folder's checks are compiled apart from it, so only programs that verify link what they use.
CHECKS = "checks.cpp"

# These see nothing of src/, but for the command's one view of the language that `verify` shares with it.
PUBLIC_ONLY = ("include", "cli", "python", "examples")
LANGUAGE = Path("cli/language.hpp")

# Its rows name the files that define their operations, wherever those lie.
TABLE = "ops.def"
SUFFIXES = {".c", ".cl", ".cpp", ".def", ".h", ".hpp", ".inc"}
# What the preprocessor includes, and the files that go into a GPU's source.
NAMED_FILE = re.compile(r'(?:include\s*<|"|(?:Needs:|\.h) )([\w/]+\.(?:hpp|h|cl|inc|def))\b')


def layer_of(path: Path) -> str:
    """Of a path within src/."""
    top, *below = path.parent.parts or ("",)
    inner = "/".join([top, *below[:1]])
    return inner if inner in LAYERS or top == "ops" else top


def reachable(layer: str) -> set[str]:
    return {layer}.union(*(reachable(below) for below in LAYERS.get(layer, PLAIN_OPERATION)))


def named_layers(root: Path, file: Path) -> Iterator[tuple[int, str]]:
    """Line numbers, and the folders of src/ that they lead to. As for the compiler, a neighbouring file comes first."""
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
        for name in NAMED_FILE.findall(line):
            target = next((base / name for base in (file.parent, root / "src") if (base / name).is_file()), None)
            if target is not None and target.is_relative_to(root / "src"):
                yield number, layer_of(target.relative_to(root / "src"))


def violations(root: Path) -> Iterator[str]:
    for folder in ("src", *PUBLIC_ONLY):
        for file in sorted(
            path for path in (root / folder).rglob("*") if path.suffix in SUFFIXES and path.name != TABLE
        ):
            layer = layer_of(file.relative_to(root / "src")) if folder == "src" else folder
            if folder == "src" and layer not in LAYERS and not layer.startswith("ops/"):
                yield f"{file.relative_to(root)}: add its folder to LAYERS in scripts/check_layers.py"
                continue
            allowed = reachable(layer) if folder == "src" else set()
            if folder == "src" and file.name == CHECKS:
                allowed.add("verify")
            if file == root / LANGUAGE:
                allowed.add("expression")
            for number, named in named_layers(root, file):
                if named not in allowed:
                    yield f"{file.relative_to(root)}:{number}: {layer} may not use src/{named}"


def main() -> int:
    found = list(violations(Path(__file__).resolve().parent.parent))
    for violation in found:
        print(violation, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
