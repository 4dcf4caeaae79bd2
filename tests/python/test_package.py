"""A wheel, built from this checkout and installed in an empty environment elsewhere."""

import os
import re
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

import isobit as ib
import pytest
from support import BUILD_DIR, ROOT, need

# What the manylinux standard lets a wheel expect of any system.
EVERYWHERE = re.compile(r"lib(c|m|mvec|dl|rt|pthread|resolv|util|gcc_s|stdc\+\+|atomic|z)\.so")


def run(*command, **options):
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "LD_LIBRARY_PATH")}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    need("scikit_build_core")
    cache = (BUILD_DIR / "CMakeCache.txt").read_text()
    shared = dict(re.findall(r"^(CMAKE_CXX_COMPILER\w*|ISOBIT_WARNINGS_AS_ERRORS):\w+=(.*)$", cache, re.MULTILINE))
    if "ccache" not in shared.get("CMAKE_CXX_COMPILER_LAUNCHER", ""):
        pytest.skip("without ccache this would compile the whole library again")
    output = tmp_path_factory.mktemp("wheel")
    # Beside the usual build folder and with its settings, so that ccache has every file.
    with tempfile.TemporaryDirectory(prefix=f"{BUILD_DIR.name}-wheel-", dir=BUILD_DIR.parent) as folder:
        settings = [f"build-dir={folder}", *(f"cmake.define.{name}={value}" for name, value in shared.items())]
        options = ["--no-build-isolation", "--no-deps", *(f"--config-settings={setting}" for setting in settings)]
        run(sys.executable, "-m", "pip", "wheel", *options, "--wheel-dir", output, ROOT)
    [file] = output.glob("*.whl")
    return file


@pytest.fixture(scope="module")
def environment(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, symlinks=True)
    run(sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--no-index", wheel)
    return folder


def test_the_wheel_holds_the_package_and_nothing_else(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.split("/")[0] for name in names} == {"isobit", f"isobit-{ib.__version__}.dist-info"}
    assert {"isobit/py.typed", "isobit/_core.pyi", "isobit/torch/__main__.py"} <= set(names)
    assert not [name for name in names if "libmpi" in name or name.endswith((".a", ".hpp", ".pyc"))]


def test_the_package_and_the_command_agree(environment):
    code = "import isobit as ib; print(ib.__file__, ib.digest(ib.sum(ib.random.normal(1, 1000))))"
    location, digest = run(environment / "bin/python", "-c", code, cwd=environment).split()
    assert Path(location).is_relative_to(environment)
    assert digest == ib.digest(ib.sum(ib.random.normal(1, 1000)))
    assert run(environment / "bin/isobit", "eval", "sum(normal(1, 1000))", "--digest", cwd=environment) == digest


def test_it_runs_a_pytorch_script(environment):
    torch = need("torch")
    # A folder that a .pth file adds comes after the environment's own.
    [packages] = environment.glob("lib/*/site-packages")
    (link := packages / "pytorch.pth").write_text(str(Path(torch.__file__).parents[1]))
    try:
        output = run(environment / "bin/python", "-m", "isobit.torch", "examples/train_torch.py", cwd=ROOT)
    finally:
        link.unlink()
    assert f"examples/train_torch.py {output.splitlines()[-1]}" in re.sub(
        " +# ", " ", (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    )


def test_it_carries_the_libraries_that_a_system_may_lack(environment):
    [package] = environment.glob("lib/*/site-packages/isobit")
    for binary in (*package.glob("_core*.so"), package / "bin/isobit"):
        found = re.findall(r"(lib\S+) => (\S+)", run("ldd", binary))
        assert found
        for name, path in found:
            assert EVERYWHERE.match(name) or Path(path).resolve().is_relative_to(package), (name, path)


def test_nvrtc_is_looked_for_in_nvidias_wheels(environment):
    [packages] = environment.glob("lib/*/site-packages")
    folders = [packages / "nvidia/cu13/lib", packages / "nvidia/cuda_nvrtc/lib"]
    for folder in folders:
        folder.mkdir(parents=True)
    code = "import isobit; print(*isobit._nvrtc.wheel_folders())"
    assert run(environment / "bin/python", "-c", code).split() == list(map(str, folders))
