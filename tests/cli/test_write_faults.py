"""A full disk, a closed pipe and signals, for every command that writes."""

import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from driver import BINARY, refused, succeed
from gpu_samples import tool
from small_disk import small_disk

OLD = b"what was there before"
SQL = "SELECT a, b FROM t"


class Writer(NamedTuple):
    command: str
    # Split at spaces. OUT is the output, and @ the folder of inputs.
    arguments: str
    file: str
    # What to give as OUT, if it is not the file.
    target: str = ""


WRITERS = [
    Writer("eval", "arange(1000) -o OUT", "x.npy"),
    Writer("eval", "a a=@picture.npy -o OUT", "x.png"),
    Writer("eval", "1 --trace OUT", "trace.json"),
    Writer("pack", "@table.csv OUT", "x.ibt"),
    Writer("unpack", "@table.ibt OUT", "x.csv"),
    Writer("doctor", "--root @machine --save OUT", "isobit-snapshot.json", target="."),
    Writer("draw", "@shapes.svg OUT", "x.png"),
    Writer("draw", "@shapes.svg OUT", "x.jpg"),
    Writer("image blur", "@picture.npy OUT --sigma 1", "x.png"),
    Writer("image motion", "@picture.npy OUT --length 3", "x.jpg"),
    Writer("image convolve", "@picture.npy OUT --kernel @kernel.npy", "x.npy"),
    Writer("image resize", "@picture.npy OUT --width 20", "x.png"),
    Writer("image unwrap", "@picture.npy OUT --from ball", "x.png"),
    Writer("image cube", "@picture.npy OUT", "x.png"),
    Writer("image stereo", "@picture.npy @picture.npy OUT", "x.png"),
    Writer("image volume", "@picture.npy OUT", "x.png"),
    Writer("video", "@clip.y4m OUT", "x.y4m"),
    Writer("video", "@clip.y4m OUT --encoder software", "x.mp4"),
]

# The commands that write to standard output alone, apart from --trace, which they share with eval.
PRINTERS = {
    "diff": ["@picture.npy", "@picture.npy"],
    "stats": ["@table.csv"],
    "query": ["@table.ibt", SQL],
    "info": ["@table.ibt"],
    "devices": [],
    "verify": ["--device", "cpu", "--areas", "fusion"],
    "bench": ["--help"],
    "top": ["--once", "--json", "--root", "@machine"],
    "inspect": [BINARY],
    "occupancy": ["--arch", "sm_90", "--threads", "256", "--registers", "64"],
    "displays": ["--json", "--root", "@machine"],
    "completion": ["bash"],
}
STREAMS = [
    *([name, *arguments] for name, arguments in PRINTERS.items()),
    ["query", "@table.ibt", SQL, "--json"],
    ["eval", "arange(9999)", "--full"],
    ["eval", "arange(9)", "-o", "/dev/stdout"],
    ["pack", "@table.csv", "-"],
    ["unpack", "@table.ibt", "-"],
    ["doctor", "--root", "@machine"],
    ["draw", "@shapes.svg", "-"],
    ["image", "blur", "@picture.npy", "-", "--sigma", "1"],
    ["video", "@clip.y4m", "-"],
]

every_writer = pytest.mark.parametrize("writer", WRITERS, ids=lambda writer: f"{writer.command} {writer.file}")
every_stream = pytest.mark.parametrize("words", STREAMS, ids=lambda words: " ".join(words[:1] + words[1:][-1:])[:30])


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    np.save(folder / "picture.npy", np.random.default_rng(1).integers(0, 256, (16, 32, 3), np.uint8))
    np.save(folder / "kernel.npy", np.ones((3, 3), np.float32))
    (folder / "table.csv").write_text("a,b\n" + "".join(f"{k},{k * k}\n" for k in range(3000)))
    succeed("pack", folder / "table.csv", folder / "table.ibt")
    (folder / "shapes.svg").write_text('<svg width="40" height="40"><circle cx="20" cy="20" r="15"/></svg>')
    (folder / "clip.y4m").write_bytes(b"YUV4MPEG2 W32 H32 F25:1 C420jpeg\n" + (b"FRAME\n" + bytes(range(256)) * 6) * 3)
    for part in ("proc", "sys/class/drm", "sys/bus/pci/devices", "etc"):
        (folder / "machine" / part).mkdir(parents=True)
    tool("cc", "-shared", "-fPIC", Path(__file__).with_name("interrupt_writes.c"), "-o", folder / "interrupt.so")
    return folder


def start(words, inputs, environment=None, **options):
    return subprocess.run(
        [BINARY, *(word.replace("@", f"{inputs}/") if word != BINARY else word for word in words)],
        env=os.environ | {"ISOBIT_DEVICE": "cpu"} | (environment or {}),
        stderr=subprocess.PIPE,
        timeout=300,
        check=False,
        **{"stdout": subprocess.DEVNULL} | options,
    )


def write(writer, inputs, folder, **options):
    if writer.file.endswith(".mp4") and not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not installed")
    output = str(folder / (writer.target or writer.file))
    arguments = [output if word == "OUT" else word for word in writer.arguments.split()]
    return start([*writer.command.split(), *arguments], inputs, **options)


def folder_with_old_file(writer, parent=Path()):
    folder = parent / "out"
    folder.mkdir()
    (folder / writer.file).write_bytes(OLD)
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def assert_reported(result, *words):
    message = result.stderr.decode()
    assert result.returncode == 1, message
    assert re.search("^isobit: .*" + ".*".join(words), message, re.MULTILINE), message


def commands_under(*group):
    listing = re.search(r"^Subcommands:\n(.*?)(\n\n|\Z)", succeed(*group, "--help").decode(), re.MULTILINE | re.DOTALL)
    if not listing:
        return {" ".join(group)}
    return {name for word in re.findall(r"^  (\S+)", listing[1], re.MULTILINE) for name in commands_under(*group, word)}


def test_no_command_is_left_out():
    assert commands_under() == {writer.command for writer in WRITERS} | PRINTERS.keys()
    for name in PRINTERS:
        usage = succeed(name, "--help").decode()
        assert not re.search(r"^  (?!--trace)(\S+ )?OUT|^  --save", usage, re.MULTILINE), f"{name} belongs in WRITERS"


def preloading(inputs, *, nameless_files):
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    environment = {"LD_PRELOAD": str(inputs / "interrupt.so"), "ASAN_OPTIONS": sanitizer}
    return environment if nameless_files else environment | {"NO_NAMELESS_FILES": "1"}


on_either_file_system = pytest.mark.parametrize("nameless_files", [True, False], ids=["local", "like NFS"])


@every_writer
def test_the_old_file_stays_unless_the_new_one_is_on_the_disk(writer, inputs):
    folder = folder_with_old_file(writer)
    result = write(writer, inputs, folder, environment=preloading(inputs, nameless_files=True) | {"FAILING_SYNC": "1"})
    assert_reported(result, "Input/output error")
    assert contents(folder) == {writer.file: OLD}


@every_writer
@on_either_file_system
def test_undisturbed_it_replaces_the_file(writer, inputs, nameless_files):
    folder = folder_with_old_file(writer)
    result = write(writer, inputs, folder, environment=preloading(inputs, nameless_files=nameless_files))
    assert contents(folder).keys() == {writer.file}
    assert len(contents(folder)[writer.file]) > 100, result.stderr


@every_writer
def test_a_full_disk(writer, inputs, tmp_path):
    with small_disk(tmp_path / "disk", "64k") as disk:
        folder = folder_with_old_file(writer, disk.path)
        disk.fill()
        assert_reported(write(writer, inputs, folder), writer.file, "(No space left|has only 0 free)")
        assert contents(folder) == {writer.file: OLD}


@every_writer
@on_either_file_system
def test_room_runs_out_midway(writer, inputs, nameless_files):
    folder = folder_with_old_file(writer)
    result = write(
        writer,
        inputs,
        folder,
        environment=preloading(inputs, nameless_files=nameless_files),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert_reported(result, writer.file, "File too large")
    assert contents(folder) == {writer.file: OLD}


@every_writer
@on_either_file_system
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_a_signal_during_the_write(writer, inputs, nameless_files, number):
    folder = folder_with_old_file(writer)
    interruption = {"INTERRUPT_FOLDER": str(folder.resolve()), "INTERRUPT_SIGNAL": str(int(number))}
    result = write(
        writer,
        inputs,
        folder,
        environment=preloading(inputs, nameless_files=nameless_files) | interruption,
        # A shell starts background jobs with SIGINT ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert result.returncode == -number, result.stderr
    if number == signal.SIGKILL and not nameless_files:
        # Nothing can remove this one.
        (unfinished,) = folder.glob(".isobit-*")
        unfinished.unlink()
    assert contents(folder) == {writer.file: OLD}


@every_stream
def test_standard_output_on_a_full_disk(words, inputs):
    with Path("/dev/full").open("wb") as full:
        assert_reported(start(words, inputs, stdout=full), "cannot write", "No space left")


@every_stream
def test_a_closed_pipe(words, inputs):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        # As `| head` expects.
        quiet = start(words, inputs, stdout=pipe)
        assert (quiet.returncode, quiet.stderr) == (-signal.SIGPIPE, b"")
        # Python ignores SIGPIPE, and then so does its child.
        assert_reported(start(words, inputs, stdout=pipe, restore_signals=False), "cannot write", "Broken pipe")


@pytest.mark.parametrize("old", ["", "old"])
def test_a_snapshot_that_cannot_be_saved_leaves_no_new_folder(old):
    Path("machine", "etc").mkdir(parents=True)
    Path("out", old).mkdir(parents=True)
    before = sorted(Path().rglob("*"))
    too_small = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))}
    refused("doctor", "--root", "machine", "--save", Path("out", old or "new/deeper"), **too_small)
    refused("doctor", "--root", "machine", "--save", Path("out", "new", "x" * 300))
    assert sorted(Path().rglob("*")) == before
