"""Starts the `isobit` command that the package carries."""

import os
import signal
import sys

from ._nvrtc import wheel_folders


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "bin", "isobit")
    environment = dict(os.environ)
    if folders := wheel_folders():
        environment["LD_LIBRARY_PATH"] = ":".join(filter(None, [environment.get("LD_LIBRARY_PATH"), *folders]))
    # Python ignores this signal, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        os.execve(program, ["isobit", *sys.argv[1:]], environment)
    except OSError as error:
        sys.exit(f"isobit: cannot start {program}: {error.strerror}")


if __name__ == "__main__":
    main()
