"""A file system that can be filled or made read-only, mounted where only the test can see it."""

import contextlib
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

SCRIPT = (
    'mount -t tmpfs -o size="$1" none "$0" && echo && while read -r _; do mount -o remount,bind,ro "$0"; echo; done'
)


class SmallDisk:
    def __init__(self, holder: "subprocess.Popen[bytes]", mount_point: Path) -> None:
        self._holder = holder
        self.path = Path(f"/proc/{holder.pid}/root{mount_point}")

    def fill(self) -> None:
        with contextlib.suppress(OSError), (self.path / "filling").open("wb", buffering=0) as file:
            while True:
                file.write(bytes(4096))

    def make_read_only(self) -> None:
        assert self._holder.stdin
        assert self._holder.stdout
        self._holder.stdin.write(b"\n")
        self._holder.stdout.readline()


@contextlib.contextmanager
def small_disk(mount_point: Path, size: str) -> Iterator[SmallDisk]:
    if not shutil.which("unshare"):
        pytest.skip("unshare is not installed")
    mount_point.mkdir()
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", SCRIPT, str(mount_point), size]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as holder:
        assert holder.stdout
        if not holder.stdout.readline():
            pytest.skip("this user may not mount a file system")
        yield SmallDisk(holder, mount_point)
