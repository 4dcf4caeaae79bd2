"""`isobit doctor` as a command: drivers in a child, the loader against the real one, snapshots and bad input."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from doctor_machine import H100, LIB, SNAPSHOT, Machine, Report, compile_c, doctor
from driver import BINARY, refused, run

DATA = Path(__file__).parents[1] / "doctor"
MAIN = "int main(void) { return 0; }"
LDCONFIG = shutil.which("ldconfig", path="/sbin:/usr/sbin")


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.fixture(scope="module")
def fake(tmp_path_factory):
    """An environment with the fake driver first on the loader's path."""
    folder = tmp_path_factory.mktemp("driver")
    compile_c(folder / "libcuda.so.1", (DATA / "fake_driver.c").read_text(), "-shared")
    return {"LD_LIBRARY_PATH": str(folder)}


def test_this_machine_gets_no_error_and_is_left_unchanged(tmp_path):
    report = doctor(env={"HOME": str(tmp_path), "TMPDIR": str(tmp_path)})
    assert "error" not in report.alarms.values()
    assert list(tmp_path.iterdir()) == []
    assert list(report.json) == ["findings", "not_checked"]
    assert {tuple(finding) for finding in report.json["findings"]} == {("id", "severity", "summary", "evidence", "fix")}


def test_text_gives_cause_evidence_and_fix(machine):
    result = run("doctor", "--root", machine.root, env={"CUDA_VISIBLE_DEVICES": "7"})
    assert result.returncode == 1
    assert result.stdout.decode() == (
        "error: CUDA_VISIBLE_DEVICES hides every GPU: index 7 is out of range [mask-out-of-range]\n"
        "  evidence: CUDA_VISIBLE_DEVICES='7'\n"
        "            this process can reach 1 GPU, so the highest index is 0\n"
        "  fix:      Unset it to use every GPU, or give indices counted from 0:\n"
        "            $ unset CUDA_VISIBLE_DEVICES\n\n"
        "not checked:\n"
        "  the answers of cuInit, NVML and OpenCL: no driver is called for another machine's files\n\n"
        "1 error, 0 warnings in what could be checked\n"
    )


def test_independent_faults_are_all_shown(machine):
    machine.libraries("550.107.02")
    machine.gcc(15)
    machine.environment["CUDA_VISIBLE_DEVICES"] = ""
    assert list(machine.examine().alarms) == ["driver-version-mismatch", "mask-empty", "host-compiler-too-new"]


def test_versions_beyond_the_tables_are_unknown(machine):
    machine.gpus((0x7777, "NVIDIA Future", 170))
    machine.driver("700.10.01")
    machine.toolkit("15.2")
    machine.gcc(21)
    report = machine.examine()
    assert report.alarms == {}
    assert "not in our tables" in report.not_checked
    assert "its CUDA version is unknown" in report.not_checked


def test_what_an_empty_root_lacks_is_not_checked(tmp_path):
    report = doctor("--root", tmp_path, env={})
    assert report.findings == {}
    for subject in ("PCI devices", "kernel module", "device nodes", "kernel log", "missing libraries", "cuInit"):
        assert subject in report.not_checked


def test_a_missing_file_is_absent_only_where_its_folder_exists(machine):
    machine.remove("/dev/nvidia-uvm")
    assert machine.examine().alarms == {"uvm-missing": "error"}
    machine.remove("/dev")
    report = machine.examine()
    assert report.alarms == {}
    assert "device nodes" in report.not_checked


def test_an_ordinary_user_meets_closed_nodes_and_an_unreadable_log():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        machine = Machine(folder)
        for path in ("/dev/nvidiactl", "/dev/kmsg"):
            machine.path(path).chmod(0)
        nobody = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        command = [shutil.copy(BINARY, folder), "doctor", "--json", "--root", machine.root]
        report = Report(subprocess.run(command, capture_output=True, env={}, cwd="/", check=False, **nobody))
    assert report.alarms == {"device-permissions": "error"}
    assert "/dev/kmsg: Permission denied" in report.not_checked


# Drivers


def test_driver_answers_reach_the_report(fake):
    text = doctor(env={**fake, "CUDA_VISIBLE_DEVICES": "1"}).text("cuda-ready")
    assert "compute capability 9.0, GPU-10111213-1415-1617-1819-1a1b1c1d1e1f, bus id 0000:f1:00.0" in text
    assert "CUDA 99.0" in text
    printed = run("doctor", env=fake).stdout
    assert b"Fake \\x1b[31mGPU" in printed
    assert b"noise" not in printed


@pytest.mark.parametrize(("mask", "rule"), [("7", "mask-out-of-range"), ("", "mask-empty"), ("MIG-1", "mask-refused")])
def test_a_mask_is_confirmed_by_asking_without_it(fake, mask, rule):
    report = doctor(env={**fake, "CUDA_VISIBLE_DEVICES": mask})
    assert report.alarms[rule] == "error"
    assert "without the variable, CUDA finds 2 GPUs" in report.text(rule)


@pytest.mark.parametrize(("how", "words"), [("crash", "signal 11"), ("exit", "status 3"), ("hang", "within 2 s")])
@pytest.mark.parametrize(("name", "rule"), [("libcuda.so.1", "cuda"), ("libOpenCL.so.1", "opencl")])
def test_a_driver_that_crashes_or_hangs_is_a_finding(fake, tmp_path, how, words, name, rule):
    shutil.copy(Path(fake["LD_LIBRARY_PATH"]) / "libcuda.so.1", name)
    limit = ["--time-limit", "2"] * (how == "hang")
    report = doctor(*limit, env={"LD_LIBRARY_PATH": str(tmp_path), "FAKE_DRIVER": how})
    assert words in report.text(f"{rule}-crashes-or-hangs")
    assert os.listdir() == [name]


def test_a_stub_is_known_by_its_answer(tmp_path):
    compile_c(tmp_path / "libcuda.so.1", "int cuInit(void) { return 34; }", "-shared")
    assert "cuInit gives 34" in doctor(env={"LD_LIBRARY_PATH": str(tmp_path)}).text("stub-libcuda")


def test_root_calls_no_driver(fake, machine):
    assert doctor("--root", machine.root, env={**fake, "FAKE_DRIVER": "crash"}).alarms == {}


# The loader


def picks_of_doctor(program, environment):
    doctor(program, "--save", "saved", env=environment)
    libraries = json.loads(Path("saved", SNAPSHOT).read_text())["facts"]["program"]["libraries"]
    return {
        library["name"]: Path(library["copies"][0]["target"]).parts[-2:] if library["copies"] else None
        for library in libraries
        if not library["at_run_time"] and "ld-linux" not in library["name"] and "/" not in library["name"]
    }


def picks_of_loader(program, environment):
    listing = subprocess.run(
        [program], env={**environment, "LD_TRACE_LOADED_OBJECTS": "1"}, capture_output=True, text=True, check=False
    )
    return {
        name: None if path == "not" else Path(path).resolve().parts[-2:]
        for name, path in re.findall(r"^\t(\S+) => (\S+)", listing.stdout, re.MULTILINE)
        if "ld-linux" not in name
    }


@pytest.mark.parametrize("tags", ["--enable-new-dtags", "--disable-new-dtags"])
@pytest.mark.parametrize("library_path", ["", "{0}/foreign:{0}/other/"])
def test_search_agrees_with_the_real_loader(tmp_path, tags, library_path):
    for folder in ("own", "other", "foreign"):
        compile_c(f"{folder}/libinner.so", "", "-shared")
        compile_c(f"{folder}/libouter.so", "", "-shared", f"-L{folder}", "-linner")
    for file in Path("foreign").iterdir():
        file.write_bytes(file.read_bytes()[:18] + b"\x2b\0" + file.read_bytes()[20:])  # For SPARC.
    compile_c(
        "bin/app", MAIN, "-Lown", "-louter", "-lm", "-Wl,-rpath-link,own", f"-Wl,{tags},-rpath,${{ORIGIN}}/../own"
    )
    Path("link").symlink_to("bin/app")
    environment = {"LD_LIBRARY_PATH": library_path.format(tmp_path)}
    expected = picks_of_loader("./link", environment)
    assert {"libouter.so", "libinner.so", "libm.so.6"} <= set(expected)
    assert picks_of_doctor("./link", environment) == expected


def test_search_agrees_with_the_real_loader_on_this_command():
    assert picks_of_doctor(BINARY, {}).items() >= picks_of_loader(BINARY, {}).items() != set()
    assert "error" not in doctor(BINARY, env={}).alarms.values()


def test_a_program_is_never_run_and_its_undefined_symbols_are_found(tmp_path):
    compile_c("libf.so", "void gone(void) {}", "-shared")
    source = '#include <stdio.h>\nvoid gone(void); int main(void) { fopen("ran", "w"); gone(); }'
    compile_c("app", source, "-L.", "-lf", "-Wl,-rpath,$ORIGIN")
    assert "symbol-missing" not in doctor("app", env={}).findings
    compile_c("libf.so", "", "-shared")
    assert "lacks the symbol gone" in doctor("app", env={}).text("symbol-missing")
    Path("libf.so").write_text("not a library")
    assert "not an ELF file" in doctor("app", env={}).text("library-damaged")
    assert not Path("ran").exists()


@pytest.mark.skipif(LDCONFIG is None or os.geteuid() != 0, reason="needs ldconfig -r")
@pytest.mark.parametrize("layout", ["new", "compat", "old"])
def test_the_cache_outranks_its_configuration(machine, layout):
    machine.elf("/opt/cached/libx.so.1")
    machine.write("/etc/ld.so.conf", "/opt/cached\n")
    subprocess.run([LDCONFIG, "-r", machine.root, "-X", "-c", layout], check=True, capture_output=True)
    machine.elf("/opt/added/liby.so.1")
    machine.write("/etc/ld.so.conf", "/opt/added\n")
    machine.program(needs=["/opt/cached/libx.so.1", "/opt/added/liby.so.1"])
    text = machine.examine().text("library-missing")
    assert "liby.so.1, which lies in /opt/added" in text
    assert "libx" not in text


def test_a_program_outside_the_root_keeps_its_own_libraries(machine):
    compile_c("here/libown.so", "", "-shared", "-nostdlib")
    compile_c("here/libapp.so", "", "-shared", "-nostdlib", "-Lhere", "-lown", "-Wl,-rpath,$ORIGIN")
    assert doctor("here/libapp.so", "--root", machine.root, env={}).alarms == {}
    shutil.copytree("here", machine.path("/opt/app"))
    text = doctor(machine.path("/opt/app/libapp.so"), "--root", machine.root, env={}).text("program-libraries")
    assert "libown.so: /opt/app/libown.so" in text


def test_a_root_without_the_c_library_was_copied_in_part(machine):
    compile_c("app", MAIN)
    report = doctor("app", "--root", machine.root, env={})
    assert report.alarms == {}
    assert "libc.so.6" in report.not_checked


def test_a_real_package_is_found_and_not_imported(tmp_path):
    environment = {"PATH": str(Path(sys.executable).parent)}
    report = doctor("--python", "numpy", env=environment)
    assert "error" not in report.alarms.values()
    assert "numpy holds no GPU code" in report.text("program-code")
    Path("pure").mkdir()
    Path("pure/__init__.py").write_text("open('imported', 'w')")
    assert "program-code" in doctor("--python", "pure", env={**environment, "PYTHONPATH": str(tmp_path)}).findings
    assert not Path("imported").exists()
    assert "'no_such_package' is not installed" in refused("doctor", "--python", "no_such_package", env=environment)


@pytest.mark.skipif(shutil.which("nvcc") is None, reason="the CUDA toolkit is not installed")
def test_a_program_from_nvcc_is_judged_against_a_snapshot():
    Path("k.cu").write_text("__global__ void k(int* p) { *p = 1; }\nint main() { k<<<1, 1>>>(0); }")
    subprocess.run(["nvcc", "-gencode=arch=compute_80,code=sm_80", "k.cu", "-o", "sm80"], check=True)
    report = doctor("sm80", "--root", DATA / "snapshots" / "h100")
    assert "sm80 holds sm_80" in report.text("no-kernel-image")
    assert "the libraries of sm80" in report.not_checked


# --explain


def test_explain_keeps_only_the_causes_of_that_error(machine):
    machine.gcc(15)
    machine.environment["CUDA_VISIBLE_DEVICES"] = ""
    report = machine.examine("--explain", "RuntimeError: No CUDA GPUs\n  are available")
    assert list(report.findings) == ["mask-empty", "explanation"]
    assert "also reports host-compiler-too-new" in report.text("explanation")


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("no kernel image is available", "-gencode=arch=compute_90,code=sm_90"),
        ("209", "isobit doctor PROGRAM"),
        ("CUDA error: 222", "driver 550.90.07 supports CUDA 12.4"),
        ("nvml error 18", "different releases"),
        ("Unsupported gpu architecture 'compute_35'", "CUDA 12.4, which is too new for it"),
        ("invalid literal for int() with base 10: 'MIG-1a2b'", "The value is valid"),
        ("Xid 48", "double-bit"),
        ("a fault on line 35", "not one that we know"),
    ],
)
def test_explain_on_a_healthy_machine(machine, message, words):
    machine.gpus(H100)
    report = machine.examine("--explain", message)
    assert report.alarms == {}
    assert words in report.text("explanation")


# Snapshots


def test_a_snapshot_of_version_1_opens_for_ever():
    report = doctor("--root", DATA / "snapshots" / "h100", env={})
    assert "error" not in report.alarms.values()
    assert "NVIDIA H100 80GB HBM3, compute capability 9.0" in report.text("cuda-ready")
    report = doctor("--root", DATA / "snapshots" / "h100_sm80_mask7", env={})
    assert [name for name, severity in report.alarms.items() if severity == "error"] == [
        "mask-out-of-range",
        "no-kernel-image",
    ]


def test_a_snapshot_of_this_machine_replays(fake):
    options = [BINARY, "--explain", "100"]
    saved = doctor(*options, "--save", "new/folder", env={**fake, "CUDA_VISIBLE_DEVICES": "7"})
    assert "mask-out-of-range" in saved.alarms
    assert doctor(*options, "--root", "new/folder", env={}).json == saved.json
    assert doctor("--root", "new/folder", "--save", "again", env={}).json == doctor("--root", "again", env={}).json


def test_a_snapshot_names_nobody_and_keeps_no_secret(machine):
    machine.write("/etc/passwd", "nvidia:x:1000:1000::/home/nvidia:/bin/sh\nquser7:x:1001:1001::/data/q:/bin/sh\n")
    machine.write("/etc/hostname", "node-zq4.lab.example\n")
    machine.write("/home/zed/stubs/libcuda.so.1")
    machine.log("NVRM: Xid (PCI:0000:01:00): 31, pid=77, name=thesis.py, Ch 8", "audit: login by visitor9")
    machine.log("NVRM: loading NVIDIA UNIX Open Kernel Module  580.178.04  Release Build  (packer3@farm8)")
    environment = {
        "USER": "xj",
        "API_TOKEN": "tok-5f3a9c",
        "LD_LIBRARY_PATH": "/home/zed/stubs:/scratch/quser7_old/lib:/mnt/node-zq4/xj",
        "PATH": "/usr/bin:/opt/tok-5f3a9c:DB_PASSWORD=hunter22:https://me:pw9911@example.org",
    }
    assert (
        doctor("--root", machine.root, "--save", "saved", env=environment).alarms
        == doctor("--root", machine.root, env=environment).alarms
    )
    assert os.listdir("saved") == [SNAPSHOT]
    text = Path("saved", SNAPSHOT).read_text()
    for private in (
        "zed",
        "quser7",
        "zq4",
        "xj",
        "tok-5f3a9c",
        "API_TOKEN",
        "hunter22",
        "pw9911",
        "thesis",
        "farm8",
        "visitor9",
    ):
        assert not re.search(rf"(?<![a-z]){private}", text)
    assert "stub-libcuda" in doctor("--root", "saved").alarms


HEAD = '{"format": "isobit-doctor-snapshot", "version": '


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "not JSON"),
        (HEAD + '1, "facts": {"pci": [', "not JSON"),
        ("[" * 100_000 + "]" * 100_000, "not a snapshot"),
        (HEAD + '2, "facts": {}}', "version 2, which needs a newer isobit"),
        (HEAD + "1}", "facts must be present"),
        (HEAD + '1, "facts": {"pci": [{"vendor": "x"}]}}', "facts.pci[0].vendor must be an integer"),
        (HEAD + '1, "facts": {"cuda": {"status": 4294967296}}}', "within range"),
        (HEAD + '1, "facts": {"cuda": {"outcome": "fine"}}}', "facts.cuda.outcome must be a known word"),
    ],
    ids=range(8),
)
def test_a_bad_snapshot_is_refused(content, words):
    Path(SNAPSHOT).write_text(content)
    message = refused("doctor", "--root", ".")
    assert SNAPSHOT in message
    assert words in message


def test_a_snapshot_may_come_from_windows_or_from_a_later_release():
    Path(SNAPSHOT).write_bytes(b"\xef\xbb\xbf" + (HEAD + '1,\r\n"facts": {"pci": [], "later": [1]}}\r\n').encode())
    assert list(doctor("--root", ".").findings) == ["no-gpu"]


# Bad input


def test_bad_programs_are_refused():
    whole = Path(compile_c("app", MAIN)).read_bytes()
    compile_c("object.o", MAIN, "-c")
    files = {"empty": b"", "text": b"hello", "script": b"#!/bin/sh\n", "header": whole[:30], "half": whole[:5000]}
    for name, content in files.items():
        Path(name).write_bytes(content)
    Path("loop").symlink_to("loop")
    os.mkfifo("pipe")
    for name, words in {
        "./empty": "empty",
        "./text": "not an ELF file",
        "./script": "--python",
        "./header": "header",
        "./half": "half",
        "object.o": "isobit inspect",
        "loop": "symbolic links",
        "pipe": "pipe",
        "gone\x1b[2J": "No such file",
        ".": ".: ",
    }.items():
        assert words in refused("doctor", name)


def test_bad_options_are_refused():
    Path("file").touch()
    assert "cannot use gone as the root folder" in refused("doctor", "--root", "gone")
    assert "cannot make the folder file" in refused("doctor", "--root", ".", "--save", "file")
    for arguments in (
        ["a", "b"],
        ["a", "--python", "b"],
        ["--root", ""],
        ["--time-limit", "soon"],
        ["--time-limit", "0"],
    ):
        refused("doctor", *arguments, status=2)


def test_a_damaged_root_neither_hangs_nor_reaches_the_terminal(machine):
    machine.link(f"{LIB}/libcuda.so.1", "libcuda.so")
    machine.write("/etc/ld.so.conf.d/loop.conf", "include /etc/ld.so.conf /etc/ld.so.conf.d/*\n")
    machine.write("/etc/ld.so.cache", b"glibc-ld.so.cache1.1" + b"\xff" * 40)
    machine.write("/etc/OpenCL/vendors/\x1b[2J.icd", b"\x1b]0;title\x07\xff")
    machine.remove("/dev/kmsg")
    os.mkfifo(machine.path("/dev/kmsg"))
    report = doctor("--root", machine.root, env={})
    assert "libcuda.so.1 leads nowhere" in report.text("libcuda-missing")
    assert "ld.so.cache" in report.not_checked
    assert "kernel log" in report.not_checked
    machine.libraries("550.90.07")
    for options in ([], ["--json"]):
        printed = run("doctor", "--root", machine.root, *options, env={}).stdout
        assert b"[2J.icd" in printed
        assert b"\x1b" not in printed


def test_commands_keep_paths_as_text(machine):
    odd = "/opt/it's `touch made`"
    machine.write("/opt/stubs/libcuda.so.1")
    machine.environment["LD_LIBRARY_PATH"] = f"/opt/stubs/:{odd}"
    (command,) = (line[2:] for line in machine.examine().findings["stub-libcuda"]["fix"] if line.startswith("$ "))
    assert subprocess.check_output(["sh", "-c", f'{command}; printf %s "$LD_LIBRARY_PATH"'], text=True) == odd
    assert not Path("made").exists()
