"""Runs a Python program with isobit.torch enabled."""

from __future__ import annotations

import argparse
import contextlib
import os
import runpy
import sys

from .._devices import DeviceError
from ._record import open_trace, recording
from ._switch import RULES, enable

_LAUNCHERS = ("torch.distributed.run", "torch.distributed.launch")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m isobit.torch", description=__doc__, allow_abbrev=False)
    parser.add_argument("--accumulate", choices=RULES, default=RULES[0], help="the rule for products of half types")
    parser.add_argument("--device", help="compute the CPU's tensors there, such as opencl")
    parser.add_argument("--allow", action="append", default=[], metavar="NAMES", help="operators that may run natively")
    parser.add_argument("--record", metavar="FILE", help="write each operation's digests there, for `isobit diff`")
    parser.add_argument("--native", action="store_true", help="with --record: leave PyTorch's own kernels")
    parser.add_argument("-m", dest="is_module", action="store_true", help="the program is a module")
    parser.add_argument("program", nargs=argparse.REMAINDER, help="a script, and its own arguments")
    options = parser.parse_args()
    if not options.program:
        parser.error("a script is needed")
    program = options.program[0]
    if not options.is_module and not os.path.exists(program):
        parser.error(f"{program!r} does not exist")
    if program in _LAUNCHERS or os.path.basename(program) == "torchrun":
        parser.error("the launcher's ranks would run without Isobit. Write: torchrun ... -m isobit.torch train.py")
    if options.native and (not options.record or options.device or options.allow or options.accumulate != RULES[0]):
        parser.error("--native needs --record, and takes no options for Isobit's kernels")
    try:
        allowed = [name for names in options.allow for name in names.split(",")]
        if not options.native:
            enable(accumulate=options.accumulate, device=options.device, allow=allowed)
        trace = None if options.record is None else open_trace(options.record)
    except (ValueError, DeviceError, OSError) as error:
        parser.error(str(error))
    sys.argv = options.program
    with recording(trace) if trace else contextlib.nullcontext():
        run(program, options.is_module)


def run(program: str, is_module: bool) -> None:
    if is_module:
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    else:
        # As Python does for a script, in place of the current folder.
        sys.path[: 0 if getattr(sys.flags, "safe_path", False) else 1] = [os.path.dirname(os.path.realpath(program))]
        runpy.run_path(program, run_name="__main__")


if __name__ == "__main__":
    main()
